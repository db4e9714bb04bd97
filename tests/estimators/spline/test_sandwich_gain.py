"""The sandwich does not amplify an outlier beyond its effect on a plain mean."""

import numpy as np
import pytest
from studies import simulate_group

import fdmean


@pytest.mark.parametrize("seed", range(3))
def test_se_at_one_large_count_is_below_that_of_the_plain_mean_of_nearby_rows(seed):
    table = simulate_group("a", subjects=60)
    table["y"] = np.random.default_rng(seed).poisson(3, len(table))
    table.loc[7, "y"] = 25
    distances = (table["t"] - table.loc[7, "t"]).abs()
    nearby_counts = table.loc[distances.nsmallest(7).index, "y"]  # About one knot interval.
    fit = fdmean.fit(table, missing=[], skip_checks=["outliers"])
    assert fit.band()["se"].max() < nearby_counts.sem()
