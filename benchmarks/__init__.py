"""Long comparisons that the tests do not run: accuracy, speed and the paper's simulations."""
