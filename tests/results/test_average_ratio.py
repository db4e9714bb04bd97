"""The average ratio is a ratio of averages in every family."""

import numpy as np
import pytest
from support.trials import simulate_events

import fdmean

METHODS = ["spline", "visits"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_visits_without_events_do_not_dilute_the_ratio(method, family):
    table = simulate_events([0.2] * 3 + [0] * 5, 4, subject_count=150, binary=family == "binomial")
    result = fdmean.compare(table, "a", "b", scale="ratio", family=family, method=method)
    totals = table.groupby("group")["y"].sum()
    average = result.tests().loc["average"]
    assert average["estimate"] == pytest.approx(totals["a"] / totals["b"], rel=0.05)
    assert average["lower"] > 2
    assert "ratio of the two averages" in result.summary().notes["Average"]


def test_standard_error_is_that_of_the_ratio_of_subject_totals():
    table = simulate_events([0.5, 2, 8], 1.5)
    result = fdmean.compare(table, "a", "b", scale="ratio", family="poisson", method="visits")
    totals = table.groupby(["group", "subject"])["y"].sum().groupby("group")
    ratio = totals.mean()["a"] / totals.mean()["b"]
    average = result.tests().loc["average"]
    assert average["estimate"] == pytest.approx(ratio, rel=1e-4)
    assert average["se"] == pytest.approx(ratio * np.hypot(*totals.sem() / totals.mean()), rel=0.01)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("family", ["auto", "poisson", "positive", "gaussian"])
@pytest.mark.parametrize("multiplier", [1, 40])
def test_average_ratio_does_not_depend_on_count_size_or_family(method, family, multiplier):
    table = simulate_events([20, 20, 20, 50, 100], 1)
    table["y"] *= multiplier * np.where((table["group"] == "a") & (table["t"] > 2), 4, 1)
    result = fdmean.compare(table, "a", "b", scale="ratio", family=family, method=method)
    totals = table.groupby("group")["y"].sum()
    expected = totals["a"] / totals["b"]  # The geometric mean is 45% lower.
    assert result.tests().loc["average", "estimate"] == pytest.approx(expected, rel=0.02)


def test_odds_ratio_is_mantel_haenszel():
    table = simulate_events([0.05, 0.2, 0.4], 2, binary=True)
    result = fdmean.compare(table, "a", "b", scale="odds", method="visits")
    p, q = table.pivot_table("y", "group", "t").to_numpy()
    expected = (p @ (1 - q)) / (q @ (1 - p))
    assert result.tests().loc["average", "estimate"] == pytest.approx(expected, rel=0.02)


def test_visits_without_events_do_not_reject_a_constant_ratio():
    table = simulate_events([3] * 2 + [0] * 12, 20)
    result = fdmean.compare(table, "a", "b", scale="ratio", family="poisson", method="visits")
    # The visits without events have ratio 1 with a log standard error of 2.
    assert result.tests().loc["parallel", "p_value"] > 0.002


@pytest.mark.parametrize("method", METHODS)
def test_plan_reproduces_the_standard_error_of_the_average(method):
    table = simulate_events([2] * 3 + [0] * 5, 2)
    result = fdmean.compare(table, "a", "b", scale="ratio", family="poisson", method=method)
    average = result.tests().loc["average"]
    planned = result.plan(60, average["estimate"])
    assert planned["se"].item() == pytest.approx(average["se"], rel=0.1)
