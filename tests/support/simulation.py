"""Simulate longitudinal tables from mean functions, visit schedules and outcome samplers.

A schedule maps `(rng, subject_count)` to times, and an outcome sampler maps `(rng, t, mean)` to
values. Times, means and values have shape (subjects, visits).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

INTERIOR_GRID = np.linspace(0.02, 0.98, 241)


class Group(NamedTuple):
    mean: Callable
    subject_count: int
    schedule: Callable


def simulate_table(groups, sample_outcome, seed):
    """Return the rows of `groups`, labelled "target", "s1", "s2", ..., without NaN outcomes."""
    rng = np.random.default_rng(seed)
    tables = []
    first_subject = 0
    for index, group in enumerate(groups):
        t = group.schedule(rng, group.subject_count)
        y = sample_outcome(rng, t, group.mean(t))
        subject = first_subject + np.arange(len(t)).repeat(t.shape[1])
        label = f"s{index}" if index else "target"
        columns = {"subject": subject, "group": label, "t": t.ravel(), "y": y.ravel()}
        tables.append(pd.DataFrame(columns))
        first_subject += len(t)
    return pd.concat(tables).dropna(subset="y", ignore_index=True)


def build_long_table(y, group="a", **columns):
    """Return `y`, of shape (subjects, visits), in long format with the broadcast `columns`."""
    subject = np.char.add(group, np.arange(len(y)).astype(str))[:, None]
    arrays = {"subject": subject, "t": np.arange(y.shape[1]), "y": y, **columns}
    flattened = {name: np.broadcast_to(array, y.shape).ravel() for name, array in arrays.items()}
    return pd.DataFrame(flattened).assign(group=group)


def make_common_schedule(times):
    return lambda rng, subject_count: np.tile(np.asarray(times, dtype=float), (subject_count, 1))


def make_random_schedule(visit_count):
    return lambda rng, subject_count: np.sort(rng.uniform(size=(subject_count, visit_count)))


def evaluate_bump(t, center, width):
    return np.exp(-0.5 * ((t - center) / width) ** 2)


def evaluate_kinked_oscillation(t):
    return t * np.cos(25 * t) + 4 * np.abs(t - 0.5)


def evaluate_recovery(t):
    return 3 * expit(12 * (t - 0.5)) - 1.5 * evaluate_bump(t, 0.2, 0.08)


def sample_brownian_motion(rng, t):
    increments = np.sqrt(np.diff(t, prepend=0.0)) * rng.standard_normal(t.shape)
    return increments.cumsum(axis=1)


def make_gaussian_sampler(noise_sd, sample_deviation=sample_brownian_motion):
    """Return a sampler of the mean plus a subject's deviation plus white noise."""

    def sample_outcome(rng, t, mean):
        return mean + sample_deviation(rng, t) + noise_sd * rng.standard_normal(t.shape)

    return sample_outcome


def make_random_intercept_sampler(noise_sd, intercept_sd=1.0):
    return make_gaussian_sampler(noise_sd, lambda rng, t: rng.normal(0, intercept_sd, (len(t), 1)))


def sample_exchangeable_scores(rng, t, correlation):
    """Return standard normal scores with one `correlation` between any two visits."""
    intercept = rng.standard_normal((len(t), 1))
    noise = rng.standard_normal(t.shape)
    return np.sqrt(correlation) * intercept + np.sqrt(1 - correlation) * noise


def sample_autoregressive_scores(rng, t, correlation):
    """Return standard normal AR(1) scores with `correlation` between consecutive visits."""
    scores = rng.standard_normal(t.shape)
    for visit in range(1, t.shape[1]):
        innovation = np.sqrt(1 - correlation**2) * scores[:, visit]
        scores[:, visit] = correlation * scores[:, visit - 1] + innovation
    return scores


def make_binary_sampler(correlation, sample_scores=sample_exchangeable_scores):
    return lambda rng, t, mean: (ndtr(-sample_scores(rng, t, correlation)) < mean).astype(float)


def make_lognormal_sampler(
    log_sd, correlation, sample_scores=sample_exchangeable_scores, nonzero_probability=1.0
):
    """Return a sampler of zero-inflated log-normal values whose expectation is the mean."""

    def sample_outcome(rng, t, mean):
        scores = sample_scores(rng, t, correlation)
        is_nonzero = rng.random(t.shape) < nonzero_probability
        return mean / nonzero_probability * np.exp(log_sd * scores - log_sd**2 / 2) * is_nonzero

    return sample_outcome


def add_dropout(sample_outcome, compute_hazard):
    """Return a sampler in which a visit is the last with probability `compute_hazard(y, mean)`."""

    def sample_with_dropout(rng, t, mean):
        y = sample_outcome(rng, t, mean)
        drops_out = rng.uniform(size=t.shape) < compute_hazard(y, mean)
        return np.where(drops_out.cumsum(axis=1) - drops_out > 0, np.nan, y)

    return sample_with_dropout


def make_related_sources(mean, schedule):
    """Return two groups of 60 subjects whose means differ smoothly from `mean`."""
    return [
        Group(lambda t: mean(t) + t**2, 60, schedule),
        Group(lambda t: mean(t) - np.expm1(t), 60, schedule),
    ]


def simulate_dropout_study(seed):
    """Return a target with mean `evaluate_recovery` and two sources; high values drop out."""

    def sample_deviation(rng, t):
        intercept, slope, amplitude = rng.standard_normal((3, len(t), 1))
        return intercept + slope * (2 * t - 1) + amplitude / 2 * np.cos(2 * np.pi * t)

    schedule = make_common_schedule(np.linspace(0, 1, 10))
    target = Group(evaluate_recovery, 50, schedule)
    sources = make_related_sources(evaluate_recovery, schedule)
    sample_outcome = add_dropout(
        make_gaussian_sampler(0.4, sample_deviation), lambda y, mean: expit(1.2 * (y - mean) - 2.5)
    )
    return simulate_table([target, *sources], sample_outcome, seed)


def simulate_lagged_sources(lag, subject_count, seed):
    """Return a sparse target that peaks at t = 0.5 and three sources that peak `lag` later."""
    target = Group(
        lambda t: 3 * evaluate_bump(t, 0.5, 0.08), subject_count, make_random_schedule(4)
    )
    source = Group(lambda t: 3 * evaluate_bump(t, 0.5 + lag, 0.08), 150, make_random_schedule(10))
    return simulate_table([target, *[source] * 3], make_random_intercept_sampler(0.5, 0.5), seed)


def simulate_unbalanced_table(rng, intercepts, row_counts, noise_sd):
    """Return `row_counts[i]` rows at uniform times around `intercepts[i]` for each subject i."""
    subject = np.arange(len(intercepts)).repeat(row_counts)
    t = rng.uniform(size=len(subject))
    y = rng.normal(intercepts[subject], noise_sd)
    return pd.DataFrame({"subject": subject, "group": "target", "t": t, "y": y})


def simulate_informative_visits(seed, with_control=False):
    """Return 300 subjects of mean 0 whose visit count increases with their intercept.

    The control group "s1" has the same visit counts, independent of its intercepts.
    """
    rng = np.random.default_rng(seed)
    intercepts, control_intercepts = rng.standard_normal((2, 300))
    row_counts = 1 + rng.poisson(2 * np.exp(intercepts))
    target = simulate_unbalanced_table(rng, intercepts, row_counts, 1.5)
    if not with_control:
        return target
    control = simulate_unbalanced_table(rng, control_intercepts, row_counts, 1.5)
    return pd.concat([target, control.assign(group="s1", subject=control["subject"] + 300)])
