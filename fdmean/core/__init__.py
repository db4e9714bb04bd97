"""Samples of subjects, families, scaling and linear algebra, on times in [0, 1]."""
