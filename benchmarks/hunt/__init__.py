"""Random studies with a known mean, in search of kinds in which the default fit is wrong."""
