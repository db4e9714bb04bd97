"""The results, invariances and input errors of method="visits"."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from numpy.testing import assert_allclose
from support.trials import simulate_family_trial, simulate_multisite_trial, simulate_trial

import fdmean
from fdmean.estimators.mmrm import design, wide_data

MEASURES = ["estimate", "se", "df"]


def compare_by_visit(rows, method="visits", **options):
    return fdmean.compare(rows, "a", "b", method=method, **options)


def test_curve_interpolates_visits_and_round_trips():
    comparison = compare_by_visit(
        simulate_trial(0, (20, 20), 8, effect=1), baseline=0, covariates="sex"
    )
    table, loaded = comparison.visits(), fdmean.from_json(comparison.to_json())
    assert comparison.band()["t"].tolist() == table["t"].tolist() == [1, 2, 4, 6, 8, 12, 16, 24]
    assert_allclose(comparison.band()["lower"], table["lower"])
    y, t = table["estimate"].to_numpy(), table["t"].to_numpy()
    assert comparison.area()["estimate"].item() == pytest.approx(np.diff(t) @ (y[1:] + y[:-1]) / 2)
    assert comparison.change(1, 24)["estimate"].item() == pytest.approx(y[-1] - y[0])
    assert comparison.derivative().predict(3).item() == pytest.approx((y[2] - y[1]) / 2)
    assert comparison.peak().loc["height", "estimate"] == pytest.approx(y.max(), abs=1e-3)
    assert loaded.visits().equals(table) and loaded.tests().equals(comparison.tests())
    assert str(loaded) == str(comparison) and "Satterthwaite" in str(comparison)
    assert list(loaded.effects().index[[0, 1, -1]]) == ["sex[m]", "baseline[t 1]", "baseline[t 24]"]
    with assert_data_error("derivative-order", 'method="spline"'):
        comparison.derivative().derivative()


def test_adjusted_p_values_agree_with_the_simultaneous_band():
    comparison = compare_by_visit(simulate_trial(1, (12, 12), dropout=0.2, effect=1), baseline=0)
    table = comparison.visits()
    assert table["df"].max() > 1.3 * table["df"].min()
    assert table["p_adjusted"].min() == comparison.p_value
    for visit, p in table["p_adjusted"].items():
        below, above = (
            comparison.band(level=1 - p * f, simultaneous=True)["lower"] for f in (0.99, 1.01)
        )
        assert below[visit] < 0 < above[visit]


def test_fit_predicts_rows_and_rejects_spline_only_methods():
    rows = simulate_trial(2, (40, 10), dropout=0).eval("y = y + age / 10")
    fit = fdmean.fit(rows, "a", method="visits", covariates="age")
    target_rows = rows.query("group == 'a'")
    assert fit.groups.index.tolist() == ["a"]
    assert_allclose(fit.residuals().groupby(target_rows["t"]).mean(), 0, atol=1e-9)
    assert_allclose(fit.predict(target_rows), fit.fitted())
    ends = fit.estimates(pd.DataFrame({"t": 2, "age": [target_rows["age"].mean(), 1e6]}))
    assert ends["se"][0] < fit.estimates(2)["se"].item()
    assert_allclose(ends.iloc[1, :2] / 1e6, fit.effects().iloc[0, :2], rtol=1e-3)
    assert fdmean.from_json(fit.to_json()).predict(target_rows).equals(fit.predict(target_rows))
    for call in (fit.validate, fit.borrowing, partial(fit.plan, 20, 4)):
        with assert_data_error("unsupported-by-method", 'method="visits"'):
            call()


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_result_is_invariant_to_row_order_units_and_chunks(family, monkeypatch):
    draw = partial(simulate_multisite_trial, subjects=(60, 60), missed=0.1)
    rows = draw(3) if family == "gaussian" else simulate_family_trial(family, 3, draw)
    options = {"baseline": 0, "covariates": ["age", "dose"]}
    transformed_rows = (
        rows.sample(frac=1, random_state=0).eval("age = 1000 + 12 * age").eval("t = 7 * t")
    )
    expected = [
        compare_by_visit(rows, cluster=c, **options).visits()[MEASURES] for c in (None, "site")
    ]
    monkeypatch.setattr(wide_data, "MAX_CHUNK_ENTRIES", 5000)
    monkeypatch.setattr(design, "MAX_CHUNK_ENTRIES", 5000)
    for cluster, table in zip((None, "site"), expected, strict=True):
        assert_allclose(
            compare_by_visit(transformed_rows, cluster=cluster, **options).visits()[MEASURES],
            table,
            1e-6,
        )


def test_dask_table_matches_pandas():
    frames = pytest.importorskip("dask.dataframe")
    rows = simulate_multisite_trial(4)
    for options in ({}, {"cluster": "site"}):
        expected, actual = (
            compare_by_visit(table, baseline=0, **options).visits()
            for table in (rows, frames.from_pandas(rows, npartitions=3))
        )
        assert_allclose(actual, expected, rtol=1e-6)


def test_replicates_at_one_visit_are_averaged():
    rows = simulate_trial(5)
    noise = np.random.default_rng(0).normal(0, 0.3, len(rows))
    replicated_rows = pd.concat(
        [rows.assign(y=rows["y"] + noise), rows.assign(y=rows["y"] - noise)]
    )
    assert_allclose(
        compare_by_visit(replicated_rows).visits(), compare_by_visit(rows).visits(), rtol=1e-6
    )


def test_constant_visit_has_zero_standard_error():
    rows = simulate_trial(6)
    rows["y"] -= rows.groupby("subject")["y"].transform("first")
    actual, later = compare_by_visit(rows).visits(), compare_by_visit(rows[rows["t"] > 0]).visits()
    assert (actual["estimate"][0], actual["p_value"][0]) == (0, 1)
    assert_allclose(actual[MEASURES][1:], later[MEASURES], rtol=1e-6)
    assert (compare_by_visit(rows.assign(y=3.5)).tests()["p_value"] > 0.99).all()


def test_visit_without_events_is_near_rule_of_three():
    rows = simulate_family_trial(
        "binomial", 7, partial(simulate_trial, subjects=(50, 50), dropout=0)
    )
    rows.loc[(rows["group"] == "a") & (rows["t"] == 6), "y"] = 0
    last = compare_by_visit(rows).curves[0].visits().iloc[-1]
    assert last["lower"] == 0 and last["estimate"] == pytest.approx(0.01, rel=0.01)
    assert last["upper"] == pytest.approx(3 / 50, rel=0.1)


def test_auto_selects_sandwich_for_small_high_variance_arm():
    rows = simulate_trial(8, (12, 60), spread=3)
    with assert_fit_warning("unequal-variances", 'errors="model"'):
        comparison = compare_by_visit(rows, baseline=0)
    model = compare_by_visit(rows, fdmean.Visits("model"), baseline=0)
    assert comparison.visits().equals(
        compare_by_visit(rows, fdmean.Visits("sandwich"), baseline=0).visits()
    )
    assert (comparison.visits()["se"] > 1.4 * model.visits()["se"]).all()
    assert "sandwich" in str(comparison) and "sandwich" not in str(model)


def test_unequal_variances_reduce_joint_degrees_of_freedom():
    comparison = compare_by_visit(simulate_trial(9, (20, 20), dropout=0, spread=3), baseline=0)
    assert_allclose(comparison.visits()["df"], 37)
    assert 22 < comparison.tests().loc["average", "df"] < 31


def jitter_times(rows, days):
    return rows.assign(t=7 * rows["t"] + np.random.default_rng(0).choice(days, len(rows)))


@pytest.mark.parametrize(
    ("rows", "options", "code", "named_values"),
    [
        (jitter_times(simulate_trial(), np.linspace(0, 3, 99)), {}, "irregular-times", ["'t'"]),
        (jitter_times(simulate_trial(), [0, 1, 2]), {}, "irregular-times", ["'t'"]),
        (
            simulate_trial().query("t < 6 or group == 'a'"),
            {},
            "too-few-subjects-at-visit",
            ["'b'", "t = 6"],
        ),
        (
            simulate_trial(0, (4, 4), 8, 0),
            {},
            "singular-visit-covariance",
            ["9 visits", "8 subjects"],
        ),
        (
            simulate_trial(0, (20, 20), 8, 0).query("t < 24 or subject % 20 < 3"),
            {},
            "singular-visit-covariance",
            ["9 visits", "40 subjects"],
        ),
        (
            pd.concat(simulate_trial(dropout=0).eval(f"t = t + {k}") for k in range(0, 70, 10)),
            {},
            "too-many-visits",
            ["'t'", 30],
        ),
        (simulate_trial(0, (9, 9, 9)), {"sources": "c"}, "unsupported-by-method", ["sources="]),
        (
            simulate_trial(),
            {"method": fdmean.Visits("model"), "weights": "age"},
            "model-errors-unsupported",
            ['errors="model"'],
        ),
    ],
)
def test_unsupported_design_is_rejected(rows, options, code, named_values):
    with assert_data_error(code, *named_values):
        compare_by_visit(rows, **options)


def test_level_without_events_has_finite_effect_with_large_standard_error():
    rows = simulate_family_trial("binomial", 10)
    rows.loc[rows["sex"] == "m", "y"] = 0
    effect = compare_by_visit(rows, covariates="sex").effects().iloc[0]
    assert -15 < effect["estimate"] < -3 and effect["se"] > 1
