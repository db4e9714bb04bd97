"""The numeric curve, and its bands, functionals, tests and power."""
