"""Coverage of the peak time when the peak lies between visits or knots."""

import numpy as np
import pandas as pd
import pytest

import fdmean

FINE_GRID = np.linspace(0, 1, 10001)
CASES = {
    "a narrow peak, at scattered visits": (
        lambda t: 2 * np.exp(-0.5 * ((t - 0.37) / 0.04) ** 2),
        lambda rng: rng.random((40, 8)),
    ),
    "a quick rise, between common visits": (
        lambda t: 6 * (np.exp(-3 * t) - np.exp(-18 * t)),
        lambda rng: np.tile(np.linspace(0, 1, 15), (40, 1)),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_peak_time_interval_coverage_without_sources(case):
    mean, sample_times = CASES[case]
    truth = FINE_GRID[mean(FINE_GRID).argmax()]
    covered = []
    for seed in range(80):
        rng = np.random.default_rng(seed)
        t = sample_times(rng)
        y = mean(t) + 0.5 * rng.normal(size=(40, 1)) + 0.5 * rng.normal(size=t.shape)
        subject = np.arange(40).repeat(t.shape[1])
        table = pd.DataFrame({"subject": subject, "group": "a", "t": t.ravel(), "y": y.ravel()})
        time = fdmean.fit(table, "a", domain=(0, 1)).peak().loc["time"]
        covered.append(time["lower"] <= truth <= time["upper"])
    assert np.mean(covered) >= 0.92
