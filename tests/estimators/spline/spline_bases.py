"""Bases and random matrices for the unit tests of the spline's modules."""

import numpy as np

from fdmean.core.sample import build_sample_from_arrays
from fdmean.estimators.spline.knots import build_basis
from fdmean.estimators.spline.time_scale import TimeScale


def build_time_scale(times, period=None):
    """Return the time scale of one target observed at scaled `times`, (subjects, visits)."""
    subjects = np.arange(len(times)).repeat(times.shape[1])
    sample = build_sample_from_arrays(subjects, times.ravel(), np.zeros(times.size))
    target_range = (times.min(), times.max())
    return TimeScale.from_block(sample.collect_block(), 1, target_range, period)


def build_schedule_basis(visits, period=None):
    """Return the basis for subjects who are all observed at the scaled times `visits`."""
    return build_basis(build_time_scale(np.tile(visits, (4, 1)), period))


def build_irregular_basis(start=0.0, end=1.0, power=1.0, period=None):
    """Return the basis for random times in [`start`, `end`], skewed early if `power` > 1."""
    fractions = np.random.default_rng(0).uniform(size=(200, 8))
    fractions[0, :2] = 0, 1
    return build_basis(build_time_scale(start + (end - start) * fractions**power, period))


def sample_positive_definite(rng, *shape):
    """Return positive definite matrices of shape (*shape, shape[-1])."""
    factor = rng.normal(size=(*shape, shape[-1]))
    return factor @ factor.swapaxes(-1, -2) + np.eye(shape[-1])
