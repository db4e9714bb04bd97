"""Reduce the curves and bands of all draws to one score per problem and method."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.accuracy.methods import run_method
from benchmarks.problems import Problem


@dataclass(frozen=True)
class Score:
    """Averages over draws. All but `error` are NaN for a method that has no band."""

    error: float  # Mean squared error over the grid.
    coverage: float = np.nan  # Of the pointwise band, averaged over the grid.
    width: float = np.nan
    worst_coverage: float = np.nan  # At the time when the pointwise band covers least.
    worst_time: float = np.nan
    simultaneous: float = np.nan  # Share of draws whose simultaneous band holds the whole curve.
    simultaneous_width: float = np.nan


def compute_score(results: np.ndarray, problem: Problem) -> Score:
    """Score one method's `results`, of shape (draw_count, 5, time_count)."""
    estimate, lower, upper, simultaneous_lower, simultaneous_upper = results.swapaxes(0, 1)
    truth = problem.truth
    error = np.mean((estimate - truth) ** 2)
    if np.isnan(lower).all():
        return Score(error)
    coverage_by_time = ((lower <= truth) & (truth <= upper)).mean(axis=0)
    return Score(
        error,
        coverage=coverage_by_time.mean(),
        width=np.mean(upper - lower),
        worst_coverage=coverage_by_time.min(),
        worst_time=problem.grid[coverage_by_time.argmin()],
        simultaneous=((simultaneous_lower <= truth) & (truth <= simultaneous_upper))
        .all(axis=1)
        .mean(),
        simultaneous_width=np.mean(simultaneous_upper - simultaneous_lower),
    )


def evaluate_methods(
    problem: Problem, methods: Sequence[str], seeds: Iterable[int], cache: Path | None = None
) -> dict[str, Score]:
    """Score every method on the same draws."""
    results = np.array(
        [
            [run_method(method, table, problem, cache) for method in methods]
            for table in map(problem.draw, seeds)
        ]
    )
    return {
        method: compute_score(results[:, index], problem) for index, method in enumerate(methods)
    }
