"""The public result classes, which report in the units of the input table."""
