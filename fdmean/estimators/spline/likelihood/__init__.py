"""Reduce the rows of a sample to an information matrix and a score."""
