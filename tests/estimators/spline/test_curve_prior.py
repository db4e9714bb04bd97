"""What borrowing does to a target's estimate and band."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from support.simulation import build_long_table

import fdmean
from fdmean.estimators.spline import config


def sample_errors(rng, shape):
    """Return a random intercept plus noise, of `shape` (subjects, visits)."""
    return rng.normal(0, 0.5, (shape[0], 1)) + rng.normal(0, 0.5, shape)


def test_departure_probability_widens_band_only_where_target_has_no_rows(monkeypatch):
    rng = np.random.default_rng(0)
    means = 2 * np.sin(np.arange(21) / 4)
    target = build_long_table(means[:9] + sample_errors(rng, (20, 9)), "target")
    source = build_long_table(means + sample_errors(rng, (150, 21)), "source")
    table = pd.concat([target, source])
    times = [2, 5, 16, 20]
    band = fdmean.fit(table, "target").band(times)
    monkeypatch.setattr(config, "DEPARTURE_PROBABILITY", 0.0)
    band_without_departure = fdmean.fit(table, "target").band(times)

    se_ratios = (band["se"] / band_without_departure["se"]).to_numpy()
    assert_allclose(band["estimate"], band_without_departure["estimate"], atol=1e-8)
    assert_allclose(se_ratios[:2], 1, atol=0.02)
    assert (se_ratios[2:] > 1.2).all()


def test_fit_all_on_30_small_groups_beats_target_only_and_covers():
    def evaluate_mean(t, level, slope):
        return level + slope * t + np.sin(7 * t) + np.exp(-(((t - 0.6) / 0.1) ** 2))

    rng = np.random.default_rng(0)
    grid = np.linspace(0.1, 0.9, 17)
    parameters = {f"g{index}-": rng.normal(0, [1, 0.4]) for index in range(30)}
    tables = []
    for label, (level, slope) in parameters.items():
        t = rng.uniform(size=(8, 4))
        y = evaluate_mean(t, level, slope) + sample_errors(rng, t.shape)
        tables.append(build_long_table(y, label, t=t))
    fits = fdmean.fit_all(pd.concat(tables))

    errors = []
    target_only_errors = []
    is_covered = []
    for label, (level, slope) in parameters.items():
        expected = evaluate_mean(grid, level, slope)
        band = fits[label].band(grid)
        errors.append(band["estimate"] - expected)
        target_only_errors.append(fits[label].target_only.band(grid)["estimate"] - expected)
        is_covered.append((band["lower"] < expected) & (expected < band["upper"]))
    assert np.mean(np.square(errors)) < 0.7 * np.mean(np.square(target_only_errors))
    assert np.mean(is_covered) > 0.87
    # Coverage must not come from a band that is too wide.
    mean_variance = np.mean(fits.band(grid)["se"] ** 2)
    assert mean_variance < 2.5 * np.mean(np.square(errors))
