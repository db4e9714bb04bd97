"""The mixture prior on the spline coefficients, and its posterior."""
