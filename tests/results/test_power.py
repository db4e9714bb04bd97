"""A comparison's plan."""

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose

import fdmean


def simulate_trial(subject_counts, seed=0):
    """Return arms "a" and "b" with equal means and complete visits at weeks 0, 1, 2, 4 and 6."""
    rng = np.random.default_rng(seed)
    weeks = [0, 1, 2, 4, 6]
    arms = np.repeat(["a", "b"], subject_counts)
    subject = np.arange(len(arms)).repeat(len(weeks))
    y = rng.normal(size=len(arms))[subject] + rng.normal(0, 0.7, len(subject))
    t = np.tile(weeks, len(arms))
    return pd.DataFrame({"subject": subject, "group": arms[subject], "t": t, "y": y})


ROWS = simulate_trial((15, 45))


def compare_by_visit(rows=ROWS, **options):
    return fdmean.compare(rows, "a", "b", method="visits", **options)


@pytest.mark.parametrize("at", [None, 6])
def test_power_matches_two_sample_t_test(at):
    from statsmodels.stats.power import TTestIndPower

    values = (
        (ROWS if at is None else ROWS[ROWS["t"] == at]).groupby(["group", "subject"])["y"].mean()
    )
    sd = np.sqrt(((values - values.groupby("group").transform("mean")) ** 2).sum() / 58)
    comparison = fdmean.from_json(compare_by_visit().to_json())
    plan = comparison.plan([6, 40], [-1, 0.5], at=at, level=0.9)
    expected = TTestIndPower().power(plan["difference"].abs() / sd, plan["subjects"], 0.1)
    assert_allclose(plan["power"], expected, atol=1e-3)
    needed = comparison.plan(difference=0.5, at=at, power=0.9)["subjects"].item()
    assert needed == np.ceil(TTestIndPower().solve_power(0.5 / sd, None, 0.05, 0.9))
    labels = [text.get_text() for text in plan.plot().get_legend().get_texts()]
    assert labels == ["Difference in y of -1", "Difference in y of 0.5"]


@pytest.mark.parametrize(("scale", "difference"), [("difference", 0.3), ("ratio", 2), ("odds", 3)])
def test_binomial_variance_follows_the_stated_difference(scale, difference):
    rows = simulate_trial((300, 300), seed=1).assign(y=lambda rows: (rows["y"] > 0.4).astype(int))
    q = rows.query("group == 'b' and t == 6")["y"].mean()
    p = {"difference": q + 0.3, "ratio": 2 * q, "odds": 3 * q / (1 + 2 * q)}[scale]
    shares = np.array([p, q])
    slope = {"difference": 1, "ratio": 2 / shares, "odds": 3 / shares / (1 - shares)}[scale]
    se = np.sqrt((slope**2 * shares * (1 - shares)).sum() / 50)
    plan = compare_by_visit(rows, scale=scale).plan(50, difference, at=6)
    assert plan["se"].item() == pytest.approx(se, rel=0.005)


@pytest.mark.parametrize("method", ["spline", "visits"])
def test_plan_at_pilot_size_uses_pilot_se_and_cluster_degrees_of_freedom(method):
    rows = simulate_trial((40, 40), seed=2)
    rows["site"] = rows["subject"] // 10
    rows["y"] += np.random.default_rng(0).normal(0, 0.5, 8)[rows["site"]]
    comparison = fdmean.compare(rows, "a", "b", method=method, cluster="site")
    se = comparison.tests().loc["average", "se"]
    plan = comparison.plan(40, 2.8 * se)
    assert plan["se"].item() == pytest.approx(se)
    assert plan["power"].item() == pytest.approx(0.648, abs=0.005)  # on 6 degrees of freedom


@pytest.mark.parametrize(
    ("options", "code", "value"),
    [
        ({"subjects": 20}, "invalid-argument", "difference="),
        ({"subjects": 1, "difference": 0.1}, "invalid-argument", "subjects"),
        ({"difference": 0}, "unattainable-power", 0.8),
        ({"difference": 0.1, "power": 80}, "invalid-argument", 80),
        ({"difference": 0.1, "at": [1, 2]}, "invalid-argument", "at="),
        ({"difference": 0.9}, "difference-out-of-range", 0.9),
    ],
)
def test_invalid_plan_is_rejected(options, code, value):
    with assert_data_error(code, value):
        compare_by_visit(ROWS.assign(y=ROWS["y"] > 0)).plan(**options)
