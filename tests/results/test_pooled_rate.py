"""`weights` naming the `exposure` column estimates total events over total exposure."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdmean

METHODS = ["spline", "visits"]
POOLED = {"exposure": "population", "weights": "population"}


def simulate_regions(seed=0, region_count=40, groups="ab"):
    """Low-rate regions are larger and grow, so no fixed subject weight gives the pooled rate."""
    rng = np.random.default_rng(seed)
    subject, t = np.divmod(np.arange(len(groups) * region_count * 6), 6)
    level = rng.uniform(-1, 1, subject.max() + 1)[subject]
    population = np.rint(2000 * np.exp(-level * t / 4))
    events = rng.binomial(population.astype(int), 0.1 * np.exp(0.7 * level))
    group = np.array(list(groups))[subject // region_count]
    columns = {"subject": subject, "group": group, "t": t, "y": events, "population": population}
    return pd.DataFrame(columns | {"state": subject // 2, "x": rng.normal(size=len(t))})


def compute_pooled_rate(table, group):
    totals = table[table["group"] == group].groupby("t")[["y", "population"]].sum()
    return (totals["y"] / totals["population"]).to_numpy()


@pytest.mark.parametrize(("method", "tolerance"), [("spline", 0.025), ("visits", 1e-4)])
@pytest.mark.parametrize("family", ["auto", "binomial", "positive", "gaussian"])
def test_fit_is_total_events_over_total_exposure(method, tolerance, family):
    table = simulate_regions(region_count=600)
    fit = fdmean.fit(table, "a", method=method, family=family, **POOLED)
    assert_allclose(fit.visits()["estimate"], compute_pooled_rate(table, "a"), rtol=tolerance)


@pytest.mark.parametrize("method", METHODS)
def test_subjects_without_exposure_do_not_count(method):
    table = simulate_regions()
    table.loc[(table["t"] > 2) & (table["population"] > 2500), ["y", "population"]] = 0
    fit = fdmean.fit(table, "a", method=method, **POOLED)
    assert_allclose(fit.visits()["estimate"], compute_pooled_rate(table, "a"), rtol=0.05)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("options", [{}, {"cluster": "state"}, {"covariates": "x"}])
def test_comparison_has_the_standard_error_of_a_ratio_estimator(method, options):
    table = simulate_regions()
    result = fdmean.compare(table, "a", "b", method=method, **POOLED, **options)
    rates = {group: compute_pooled_rate(table, group) for group in "ab"}
    rate = np.where(table["group"] == "a", rates["a"][table["t"]], rates["b"][table["t"]])
    total = table.groupby(["group", "t"])["population"].transform("sum")
    influence = (table["y"] - rate * table["population"]) / total / 6
    se = np.linalg.norm(influence.groupby(table[options.get("cluster", "subject")]).sum())
    average = result.tests().loc["average"]
    assert average["estimate"] == pytest.approx(np.mean(rates["a"] - rates["b"]), abs=0.2 * se)
    assert average["se"] == pytest.approx(1.05 * se, rel=0.15)


def test_fit_all_and_saved_fits_are_pooled():
    table = simulate_regions(region_count=600)
    for group, fit in fdmean.fit_all(table, **POOLED).items():
        loaded = fdmean.from_json(fit.to_json())
        expected = compute_pooled_rate(table, group)
        assert_allclose(loaded.visits()["estimate"], expected, rtol=0.025)
        assert_allclose(fit.target_only.predict(range(6)), expected, rtol=0.025)
        assert "total y over total population" in loaded.summary().notes["Rate"]


@pytest.mark.parametrize("method", METHODS)
def test_dask_matches_pandas(method):
    dd = pytest.importorskip("dask.dataframe")
    table = simulate_regions(groups="a")
    expected = fdmean.fit(table, "a", method=method, **POOLED)
    fit = fdmean.fit(dd.from_pandas(table, 3), "a", method=method, **POOLED)
    assert_allclose(fit.visits(), expected.visits(), rtol=1e-5)


def test_summary_of_a_mean_of_rates_prints_the_pooled_rate():
    table = simulate_regions()
    totals = table.groupby("group")[["y", "population"]].sum()
    pooled = (totals["y"] / totals["population"]).map("{:.3g}".format)
    fit = fdmean.fit(table, "a", exposure="population")
    note = fdmean.from_json(fit.to_json()).summary().notes["Rate"]
    assert pooled["a"] in note
    assert "weights=" in note
    for result in (
        fdmean.compare(table, "a", "b", exposure="population"),
        fdmean.compare_all(table, exposure="population"),
        fdmean.fit_all(table, exposure="population"),
    ):
        assert all(rate in result.summary().notes["Rate"] for rate in pooled)


def test_summary_omits_a_pooled_rate_that_agrees():
    fit = fdmean.fit(simulate_regions().assign(population=5000), "a", exposure="population")
    note = fit.summary().notes["Rate"]
    assert "mean of the subjects' rates" in note
    assert "pooled" not in note
