"""Error and coverage of fdmean and mgcv on the same draws: `python -m benchmarks.accuracy`."""
