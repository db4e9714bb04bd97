"""Coverage of the derivative's band, averaged over smooth and rough mean functions."""

import numpy as np
from support import simulation

import fdmean

GRID = np.linspace(0.05, 0.95, 30)
MEANS = [
    lambda t: np.sin(2 * np.pi * t),
    lambda t: 6 * (np.exp(-3 * t) - np.exp(-18 * t)),
    lambda t: 3 * np.exp(-2.5 * t) * np.cos(18 * t),
    simulation.evaluate_kinked_oscillation,
    simulation.evaluate_recovery,
]


def compute_derivative_coverage(mean):
    group = simulation.Group(mean, 40, simulation.make_random_schedule(6))
    derivative = (mean(GRID + 1e-6) - mean(GRID - 1e-6)) / 2e-6
    is_covered = []
    for seed in range(48):
        table = simulation.simulate_table([group], simulation.make_gaussian_sampler(0.5), seed)
        band = fdmean.fit(table, domain=(0, 1)).derivative().band(GRID)
        is_covered.append((band["lower"] <= derivative) & (derivative <= band["upper"]))
    return np.mean(is_covered)


def test_derivative_band_coverage_is_near_nominal():
    coverage = np.array([compute_derivative_coverage(mean) for mean in MEANS])
    assert coverage.min() > 0.9
    # The prior allows more curvature than the sine has, so only the average has an upper bound.
    assert coverage.mean() < 0.995
