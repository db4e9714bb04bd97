"""Under a log link, one subject's baseline or covariate must not carry an adjusted mean."""

import warnings

import numpy as np
import pandas as pd
import pytest
from assertions import assert_fit_warning

import fdmean


def simulate_counts(outlier):
    """Counts in proportion to each subject's own rate. One subject of b has this rate."""
    rate = np.r_[np.tile([1, 2, 4, 8, 16], 4)[:-1], outlier]
    y = np.random.default_rng(0).poisson(rate.repeat(4))
    subject, t = np.divmod(np.arange(80), 4)
    group = np.where(subject < 10, "a", "b")
    return pd.DataFrame({"subject": subject, "group": group, "t": t, "y": y})


@pytest.mark.parametrize("method", ["spline", "visits"])
def test_adjusted_mean_above_the_data_emits_a_warning(method):
    def compare(outlier):
        rows = simulate_counts(outlier)
        rows["x"] = np.log(rows.groupby("subject")["y"].transform("mean") + 1)
        fdmean.compare(rows, "a", "b", covariates="x", family="poisson", method=method)

    with assert_fit_warning("mean-exceeds-data", "'a'"):
        compare(700)
    with warnings.catch_warnings(action="error"):
        compare(30)


def simulate_skewed_trial(seed, leaving=0.0):
    """Eight subjects an arm, whose rates differ by factors."""
    rng = np.random.default_rng(seed)
    y = rng.poisson(np.exp(rng.normal(0, 1.5, (16, 1))) * rng.gamma(1, 1, (16, 4)))
    subject, t = np.indices(y.shape).reshape(2, -1)
    stays = np.column_stack([np.ones((16, 2)), rng.uniform(size=(16, 2)) > leaving]).cumprod(1)
    table = pd.DataFrame({"subject": subject, "group": subject // 8, "t": t, "y": y.ravel()})
    return table[stays.ravel() > 0]


@pytest.mark.parametrize(
    ("method", "seed", "leaving"), [("spline", 8, 0), ("visits", 3, 0), ("visits", 65, 0.2)]
)
def test_means_adjusted_for_a_skewed_baseline_average_to_the_plain_one(method, seed, leaving):
    """One baseline is far above the other arm's. In the last case, that subject also leaves."""
    rows = simulate_skewed_trial(seed, leaving)
    comparison = fdmean.compare(rows, 0, 1, baseline=0, family="poisson", missing=[], method=method)
    adjusted = np.mean([curve.predict([1, 2, 3]) for curve in comparison.curves])
    assert adjusted == pytest.approx(rows.query("t > 0")["y"].mean(), rel=0.25)


def simulate_influential_subject():
    """The subject with the highest baseline has no event at time 1, and 56 at time 3."""
    return fdmean.compare(simulate_skewed_trial(12), 0, 1, baseline=0, family="poisson", missing=[])


def test_influence_of_one_subject_on_a_visit_slope_is_bounded():
    comparison = simulate_influential_subject()
    assert comparison.effects()["estimate"].max() < 1.25
    assert comparison.curves[0].predict().max() < 56 / 2


def test_log_mean_stops_rising_when_no_residual_can_be_low_enough(monkeypatch):
    monkeypatch.setattr("fdmean.core.baseline_term.BASELINE_STEP_PRIOR_SD", 50.0)
    assert simulate_influential_subject().curves[0].predict().max() < 56


def test_fit_does_not_keep_the_highest_value():
    fit = fdmean.fit(simulate_counts(30), "a", family="poisson")
    assert fit.state.model.fit.scaling.max_linear_predictor == np.inf
    assert "ceiling" not in fit.to_json()


@pytest.mark.parametrize("term", [{"baseline": 0}, {"covariates": "x"}])
@pytest.mark.parametrize("method", ["spline", "visits"])
def test_adjusted_mean_includes_dropouts_with_a_high_baseline(method, term):
    rng = np.random.default_rng(0)
    y = rng.poisson(10 * np.exp(rng.normal(0, 0.8, (400, 1)) + 0.8 * np.arange(4)))
    leaves = (y[:, 0] > 10) & (rng.uniform(size=400) < 0.7)
    subject, t = np.indices(y.shape).reshape(2, -1)
    rows = pd.DataFrame({"subject": subject, "t": t, "y": y.ravel()})[~leaves[subject] | (t < 2)]
    rows = rows.assign(x=np.log(y[rows["subject"], 0] + 0.5))[rows["t"] >= ("covariates" in term)]
    fit = fdmean.fit(rows, family="poisson", method=method, missing=[], **term)
    assert fit.predict([1, 3]).to_numpy() == pytest.approx(y.mean(axis=0)[[1, 3]], rel=0.07)
