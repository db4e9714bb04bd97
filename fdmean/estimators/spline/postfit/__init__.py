"""Analyses of a spline fit: validation, dropout, prediction, components and planning."""
