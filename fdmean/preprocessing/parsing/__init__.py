"""Parse columns of numbers, times, labels and covariates."""
