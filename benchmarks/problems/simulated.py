"""Building blocks of simulated studies: schedules, subject effects, outcomes and arms.

Times and outcomes are arrays of shape (subject_count, visit_count).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.problems.problem import Problem

MeanFunction = Callable[[np.ndarray], np.ndarray]  # (t)
Schedule = Callable[[Generator, int], np.ndarray]  # (rng, subject_count)
SubjectEffect = Callable[[Generator, np.ndarray], np.ndarray]  # (rng, t)
Outcome = Callable[[Generator, np.ndarray, np.ndarray], np.ndarray]  # (rng, t, mean)

INTERIOR_GRID = np.linspace(0.02, 0.98, 241)


def make_fixed_schedule(times: Sequence[float]) -> Schedule:
    """Return a schedule that observes every subject at `times`."""
    return lambda rng, subject_count: np.tile(np.asarray(times, dtype=float), (subject_count, 1))


def make_regular_schedule(visit_count: int) -> Schedule:
    """Return a fixed schedule of `visit_count` equally spaced times on [0, 1]."""
    return make_fixed_schedule(np.linspace(0, 1, visit_count))


def make_random_schedule(visit_count: int, start: float = 0.0, end: float = 1.0) -> Schedule:
    """Return a schedule of `visit_count` independent uniform times for each subject."""
    return lambda rng, subject_count: np.sort(rng.uniform(start, end, (subject_count, visit_count)))


def draw_random_walk(rng: Generator, t: np.ndarray) -> np.ndarray:
    """Return one path of standard Brownian motion for each subject."""
    increments = np.sqrt(np.diff(t, prepend=0.0)) * rng.standard_normal(t.shape)
    return increments.cumsum(axis=1)


def draw_smooth_effects(rng: Generator, t: np.ndarray) -> np.ndarray:
    """Return a random intercept plus a random slope and a random cosine for each subject."""
    intercept, slope, amplitude = rng.standard_normal((3, t.shape[0], 1))
    return intercept + slope * (2 * t - 1) + amplitude / 2 * np.cos(2 * np.pi * t)


def make_gaussian_outcome(
    noise_sd: float = 1.0, subject_effect: SubjectEffect = draw_random_walk
) -> Outcome:
    """Return an outcome that adds `subject_effect` and independent noise to the mean."""

    def draw_values(rng: Generator, t: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return mean + subject_effect(rng, t) + noise_sd * rng.standard_normal(t.shape)

    return draw_values


@dataclass(frozen=True)
class Arm:
    """One group of a simulated study."""

    mean: MeanFunction
    subject_count: int
    schedule: Schedule


def draw_table(arms: Sequence[Arm], outcome: Outcome, seed: int) -> pd.DataFrame:
    """Simulate `arms` as the groups "target", "s1", "s2" and so on, omitting NaN outcomes."""
    rng = np.random.default_rng(seed)
    arm_times = []
    arm_values = []
    for arm in arms:
        t = arm.schedule(rng, arm.subject_count)
        arm_times.append(t)
        arm_values.append(outcome(rng, t, arm.mean(t)))
    visit_counts = np.concatenate([np.full(len(t), t.shape[1]) for t in arm_times])
    labels = np.array(["target", *(f"s{index}" for index in range(1, len(arms)))], dtype=object)
    table = pd.DataFrame(
        {
            "subject": np.arange(len(visit_counts)).repeat(visit_counts),
            "group": labels.repeat([t.size for t in arm_times]),
            "t": np.concatenate(arm_times, axis=None),
            "y": np.concatenate(arm_values, axis=None),
        }
    )
    return table.dropna(subset="y", ignore_index=True)


def build_problem(
    *arms: Arm,
    outcome: Outcome | None = None,
    grid: np.ndarray = INTERIOR_GRID,
    domain: tuple[float, float] = (0.0, 1.0),
) -> Problem:
    """Return the problem of estimating the first arm's mean at the times `grid`."""
    draw = partial(draw_table, arms, outcome or make_gaussian_outcome())
    return Problem(draw, grid, arms[0].mean(grid), domain, real=False)
