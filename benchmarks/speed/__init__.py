"""Time from table to curve, for fdmean beside mgcv: `python -m benchmarks.speed`."""
