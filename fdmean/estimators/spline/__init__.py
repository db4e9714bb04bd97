"""The default estimator: a multilevel spline model of a population, its groups and subjects."""
