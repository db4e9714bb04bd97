"""The ratio of the precision that `plan` predicts from pilots to that of the simulated study."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import norm

import fdmean
from benchmarks.inference.case import Case, Metrics, Section
from benchmarks.problems.means import evaluate_paper_mean, make_related_sources
from benchmarks.problems.simulated import (
    Arm,
    draw_table,
    make_gaussian_outcome,
    make_random_schedule,
    make_regular_schedule,
)

SCHEDULES = {"common": make_regular_schedule, "independent": make_random_schedule}
MEASURES = ("error", "width", "detectable")
PILOT_SIZE = 50, 10
PLANNED_SIZES = (20, 5), (50, 10), (150, 30)
DRAWS_PER_PILOT = 6
GRID = np.linspace(0, 1, 201)


def _fit_study(
    design: str, subject_count: int, visit_count: int, has_sources: bool, seed: int
) -> fdmean.Fit:
    schedule = SCHEDULES[design]
    arms = [
        Arm(evaluate_paper_mean, subject_count, schedule(visit_count)),
        *make_related_sources(evaluate_paper_mean, 200, schedule(40))[: 2 * has_sources],
    ]
    return fdmean.fit(draw_table(arms, make_gaussian_outcome(), seed), "target", domain=(0, 1))


@cache
def _fit_pilot(design: str, has_sources: bool, seed: int) -> fdmean.Fit:
    return _fit_study(design, *PILOT_SIZE, has_sources, seed)


def _measure_fit(fit: fdmean.Fit) -> Metrics:
    band = fit.band(GRID)
    change = fit.change(0, 1).iloc[0]
    return {
        "error": np.mean((band["estimate"] - evaluate_paper_mean(GRID)) ** 2),
        "width": np.mean(band["upper"] - band["lower"]),
        "change": change["estimate"],
        "margin": change["upper"] - change["estimate"],
    }


def _compute_detectable_change(outcomes: pd.DataFrame) -> float:
    """Return the change that is detected with 80% power, by a normal approximation."""
    margin = outcomes["margin"].to_numpy()
    sd = outcomes["change"].std()
    return brentq(lambda size: norm.cdf((size - margin) / sd).mean() - 0.8, 0, 100)


def _run_case(
    design: str, subject_count: int, visit_count: int, has_sources: bool, seeds: range
) -> Metrics:
    pilots = (_fit_pilot(design, has_sources, seed) for seed in seeds[::DRAWS_PER_PILOT])
    plans = pd.concat(pilot.plan(subject_count, visit_count, design) for pilot in pilots)
    predicted = plans.loc[plans["sources"] == has_sources, list(MEASURES)].median()
    outcomes = pd.DataFrame(
        _measure_fit(_fit_study(design, subject_count, visit_count, has_sources, seed + 10**6))
        for seed in seeds
    )
    simulated = dict(outcomes.mean()) | {"detectable": _compute_detectable_change(outcomes)}
    return {name: predicted[name] / simulated[name] for name in MEASURES}


def build_cases() -> dict[str, Case]:
    return {
        f"{design}-{subject_count}x{visit_count}" + "-sources" * has_sources: partial(
            _run_case, design, subject_count, visit_count, has_sources
        )
        for design in SCHEDULES
        for subject_count, visit_count in PLANNED_SIZES
        for has_sources in (True, False)
    }


PLANS = Section(
    "The median plan from pilots of 50 x 10, over simulation", build_cases, 100, MEASURES
)
