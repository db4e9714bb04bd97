"""Samplers of the tables from which the estimands are computed."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from benchmarks.problems.means import evaluate_bump
from benchmarks.problems.outcomes import TableSampler
from benchmarks.problems.simulated import (
    Arm,
    MeanFunction,
    Outcome,
    draw_table,
    make_fixed_schedule,
    make_gaussian_outcome,
    make_random_schedule,
)


def make_scheduled_sampler(
    times: ArrayLike, means: ArrayLike, subject_count: int, outcome: Outcome
) -> TableSampler:
    """Return a sampler of one group with the given `means` at the fixed `times`."""
    arm = Arm(lambda t: np.broadcast_to(means, t.shape), subject_count, make_fixed_schedule(times))
    return partial(draw_table, [arm], outcome)


def make_irregular_sampler(
    mean: MeanFunction, subject_count: int, visit_count: int, outcome: Outcome
) -> TableSampler:
    """Return a sampler of one group with `visit_count` random times per subject."""
    return partial(
        draw_table, [Arm(mean, subject_count, make_random_schedule(visit_count))], outcome
    )


def make_random_intercept_outcome(noise_sd: float, intercept_sd: float = 1.0) -> Outcome:
    """Return a Gaussian outcome with a random intercept for each subject."""
    return make_gaussian_outcome(noise_sd, lambda rng, t: rng.normal(0, intercept_sd, (len(t), 1)))


def normalize_to_baseline(outcome: Outcome, operation: np.ufunc, scale: float = 1.0) -> Outcome:
    """Return the outcome `scale * operation(y, baseline)`, with the first value as baseline."""

    def draw_values(rng: np.random.Generator, t: np.ndarray, mean: np.ndarray) -> np.ndarray:
        y = outcome(rng, t, mean)
        return scale * operation(y, y[:, :1])

    return draw_values


def _draw_unbalanced_table(
    rng: np.random.Generator, intercepts: np.ndarray, row_counts: ArrayLike, noise_sd: float
):
    """Return a table with `row_counts` rows at random times for the subjects with `intercepts`."""
    subject = np.arange(len(intercepts)).repeat(row_counts)
    columns = {"t": rng.uniform(size=len(subject)), "y": rng.normal(intercepts[subject], noise_sd)}
    return pd.DataFrame({"subject": subject, "group": "target"} | columns)


def make_informative_visit_sampler(
    subject_count: int, noise_sd: float, has_control: bool = False
) -> TableSampler:
    """Return a sampler with mean 0 in which subjects with higher intercepts have more visits.

    If `has_control` is true, a group "s1" has the same row counts, independent of its intercepts.
    """

    def draw(seed: int) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        intercepts, control_intercepts = rng.standard_normal((2, subject_count))
        row_counts = 1 + rng.poisson(2 * np.exp(intercepts))
        table = _draw_unbalanced_table(rng, intercepts, row_counts, noise_sd)
        if not has_control:
            return table
        control_rows = _draw_unbalanced_table(rng, control_intercepts, row_counts, noise_sd).assign(
            group="s1"
        )
        return pd.concat(
            [table, control_rows.assign(subject=control_rows["subject"] + subject_count)]
        )

    return draw


def make_dominant_subject_sampler(
    subject_count: int, row_count: int, row_ratio: int
) -> TableSampler:
    """Return a sampler with mean 0 in which one subject has `row_ratio` times the others' rows."""

    def draw(seed: int) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        row_counts = [row_count * row_ratio] + [row_count] * (subject_count - 1)
        return _draw_unbalanced_table(rng, rng.standard_normal(subject_count), row_counts, 1.0)

    return draw


def with_covariate(draw: TableSampler, effect: float) -> TableSampler:
    """Add a standard normal covariate `x` per subject. The population mean is unchanged."""

    def draw_with_covariate(seed: int) -> pd.DataFrame:
        rows = draw(seed)
        x = np.random.default_rng((seed, 1)).standard_normal(len(rows))[rows["subject"]]
        return rows.assign(x=x, y=rows["y"] + effect * x)

    return draw_with_covariate


def make_shifted_source_sampler(shift: float, subject_count: int, width: float) -> TableSampler:
    """Return a sampler whose target peaks at 0.5, and whose three sources peak `shift` later."""
    target = Arm(lambda t: 3 * evaluate_bump(t, 0.5, width), subject_count, make_random_schedule(4))
    source = Arm(lambda t: 3 * evaluate_bump(t, 0.5 + shift, width), 150, make_random_schedule(10))
    return partial(
        draw_table, [target, source, source, source], make_random_intercept_outcome(0.5, 0.5)
    )
