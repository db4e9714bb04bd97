"""Estimate the source curves from which the prior is built."""
