"""A case maps a range of seeds to named metrics, and a section is a table of cases."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

Metrics = dict[str, float]
Case = Callable[[range], Metrics]


@dataclass(frozen=True)
class Section:
    """One table of the report. Metrics are proportions, except those in `ratio_metrics`."""

    title: str
    build_cases: Callable[[], dict[str, Case]]
    draw_count: int
    ratio_metrics: tuple[str, ...] = ()


def average_over_seeds(measure: Callable[[int], Metrics]) -> Case:
    """Return a case that averages each metric of `measure(seed)` over the seeds that report it."""
    return lambda seeds: pd.DataFrame(map(measure, seeds)).astype(float).mean().to_dict()


def compute_coverage(limits: pd.DataFrame | pd.Series, truth: np.ndarray | float) -> float:
    """Return the proportion of the intervals in `limits` that contain `truth`."""
    return float(np.mean((limits["lower"] <= truth) & (truth <= limits["upper"])))
