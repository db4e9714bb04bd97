"""The basis is refined for detail in the mean, and not for unequal variances."""

import numpy as np
import pandas as pd
import pytest

from fdmean.estimators.spline import config, resolution
from fdmean.estimators.spline.estimator import fit_spline
from fdmean.preprocessing import Columns, read_table

COARSEST_SIZE = config.KNOT_INTERVAL_COUNT + 3


@pytest.fixture(autouse=True)
def limit_to_one_refinement(monkeypatch):
    monkeypatch.setattr(resolution, "MAX_OPERATION_COUNT", (2 * COARSEST_SIZE) ** 3)


def fit_basis_size(subject, t, y):
    table = pd.DataFrame({"subject": subject, "group": "a", "t": t, "y": y})
    return fit_spline(read_table(table, Columns(), targets=["a"]).sample).basis.size


@pytest.mark.parametrize("baseline_sd", [0, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_exact_baseline_with_small_variance_keeps_the_coarsest_basis(baseline_sd, seed):
    rng = np.random.default_rng(seed)
    subject, visit = np.divmod(np.arange(60 * 4), 4)
    t = 4 * visit + (visit > 0) * rng.uniform(-1, 1, len(visit))
    y = rng.normal(0, np.where(visit > 0, 1, baseline_sd))
    assert fit_basis_size(subject, t, y) <= COARSEST_SIZE


def test_thirty_waves_at_random_times_refine_the_basis():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(100), 15)
    t = rng.uniform(0, 1, len(subject))
    y = np.sin(2 * np.pi * 30 * t) + rng.normal(0, 0.5, len(t))
    assert fit_basis_size(subject, t, y) > COARSEST_SIZE
