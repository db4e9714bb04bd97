"""Coverage of the intervals for slopes, changes, areas, peaks and crossings."""

from functools import partial

import numpy as np

import fdmean
from benchmarks.inference.case import Case, Metrics, Section, average_over_seeds, compute_coverage
from benchmarks.problems.means import (
    evaluate_bump,
    evaluate_damped_cosine,
    evaluate_dose_response,
    evaluate_recovery,
    make_related_sources,
)
from benchmarks.problems.simulated import (
    Arm,
    MeanFunction,
    draw_table,
    make_gaussian_outcome,
    make_random_schedule,
    make_regular_schedule,
)

START = 0.05
END = 0.95
DENSE_GRID = np.linspace(START, END, 9001)


def _measure_coverage(arms: list[Arm], seed: int) -> Metrics:
    """Return the coverage of each summary's interval in one simulated study."""
    mean = arms[0].mean
    fit = fdmean.fit(draw_table(arms, make_gaussian_outcome(0.5), seed), "target", domain=(0, 1))
    values = mean(DENSE_GRID)
    t = DENSE_GRID[::200]
    peak = fit.peak((START, END))
    level = (values.max() + values.min()) / 2
    true_times = DENSE_GRID[np.flatnonzero(np.diff(values > level))]
    crossings = fit.crossing(level, (START, END))
    return {
        "slope": compute_coverage(fit.derivative().band(t), np.gradient(values, DENSE_GRID)[::200]),
        "change": compute_coverage(fit.change(0.2, 0.8), mean(0.8) - mean(0.2)),
        "area": compute_coverage(fit.area(START, END), values.mean() * (END - START)),
        "peak time": compute_coverage(peak.loc["time"], DENSE_GRID[values.argmax()]),
        "peak height": compute_coverage(peak.loc["height"], values.max()),
        "crossing": np.mean([compute_coverage(crossings, time) > 0 for time in true_times]),
    }


def build_cases() -> dict[str, Case]:
    """Return a case for each mean function, with and without sources."""
    means: dict[str, MeanFunction] = {
        "sine": lambda t: np.sin(2 * np.pi * t),
        "hill": lambda t: 2 * evaluate_bump(t, 0.45, 0.15),
        "spike": lambda t: 3 * evaluate_bump(t, 0.6, 0.06) + t,
        "dose": evaluate_dose_response,
        "trough": lambda t: -evaluate_recovery(t),
        "ringing": lambda t: -evaluate_damped_cosine(t),
    }
    cases = {}
    for index, (name, mean) in enumerate(means.items()):
        target = Arm(mean, 40, make_regular_schedule(15) if index % 2 else make_random_schedule(6))
        cases[name] = average_over_seeds(partial(_measure_coverage, [target]))
        sources = make_related_sources(mean, 80, make_random_schedule(15))
        cases[f"{name}-sources"] = average_over_seeds(
            partial(_measure_coverage, [target, *sources])
        )
    return cases


SUMMARIES = Section("Coverage of 95% intervals", build_cases, 200)
