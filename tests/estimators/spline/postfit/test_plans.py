import numpy as np
import pandas as pd
import pytest
from analysis_studies import concatenate_groups, simulate_group

import fdmean


@pytest.fixture(scope="module")
def data():
    return concatenate_groups(simulate_group("a", 0, 300, 10), simulate_group("b", 0, 200, 20))


@pytest.fixture(scope="module")
def plans(data):
    return fdmean.fit(data, "a").plan([20, 80, 320], [5, 10, 40])


def test_error_floor_is_between_subject_variance(plans):
    # A level and a slope, each of variance 0.49, average to 0.49 * (1 + 1/3) over time.
    target_only = plans[~plans["sources"]]
    np.testing.assert_allclose(
        target_only["floor"] * target_only["subjects"], 0.49 * 4 / 3, rtol=0.25
    )


@pytest.mark.parametrize("measure", ["error", "width", "detectable"])
def test_measures_decrease_with_subjects_and_visits(plans, measure):
    for _, rows in plans.groupby(["design", "sources"]):
        grid = np.log(rows.pivot(index="subjects", columns="visits", values=measure).to_numpy())
        assert (np.diff(grid, axis=0) < 0).all()
        assert (np.diff(grid, axis=1) < 0.05).all()


def test_plan_for_pilot_design_matches_pilot_band(data):
    fit = fdmean.fit(data, "a", sources=[])
    plan, band = fit.plan(300, 10, "independent").iloc[0], fit.band()
    assert plan["width"] == pytest.approx((band["upper"] - band["lower"]).mean(), rel=0.1)
    assert plan["detectable"] == pytest.approx(2.8 * fit.change()["se"].item(), rel=0.15)


def test_planned_width_matches_simulated_width_for_flat_mean():
    def fit_noise(seed, subjects):
        return fdmean.fit(
            simulate_group("a", seed, subjects, 5, mean=np.zeros_like, noise=3), domain=(0, 1)
        )

    bands = pd.concat(fit_noise(seed, 60).band() for seed in range(1, 21))
    width = fit_noise(0, 600).plan(60, 5, "independent")["width"].item()
    assert width == pytest.approx((bands["upper"] - bands["lower"]).mean(), rel=0.08)
