"""The steps from the arguments of a public call to its result, for any estimator."""
