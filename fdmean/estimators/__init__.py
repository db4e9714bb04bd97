"""The spline estimator, and the models with a mean for each visit."""
