"""The constant baseline of a change score is excluded from the tests."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdmean


def simulate_change_scores(weeks=(0, 4, 8, 12), effects=(-4, 0), jitter=0.0, seed=1):
    rng, tables = np.random.default_rng(seed), []
    subject, visit = np.divmod(np.arange(60 * len(weeks)), len(weeks))
    t = np.array(weeks)[visit]
    for group, effect in zip("abc", effects, strict=False):
        values = rng.normal(0, 3, len(t)) + effect * (t > 0)
        columns = {"subject": [f"{group}{index}" for index in subject], "group": group}
        columns["t"] = t + (t != 0) * rng.uniform(-jitter, jitter, len(t))
        tables.append(pd.DataFrame(columns | {"y": values - values[t == 0][subject]}))
    return pd.concat(tables, ignore_index=True)


@pytest.mark.parametrize("weeks", [(0, 4, 8, 12), (-4, 0, 4, 8)])
def test_visits_method_matches_the_table_without_baseline_rows(weeks):
    table = simulate_change_scores(weeks, effects=(-1, 0))
    result = fdmean.compare(table, "a", "b", method="visits")
    expected = fdmean.compare(table[table["t"] != 0], "a", "b", method="visits")
    assert_allclose(result.tests().loc["average"], expected.tests().loc["average"], rtol=1e-5)
    assert_allclose(result.tests()["p_value"], expected.tests()["p_value"], atol=0.015)
    assert_allclose(result.plan(40, 2), expected.plan(40, 2), rtol=1e-5)
    assert result._get_max_t_distribution(result._domain.support.visit_times).time_count == 3


@pytest.mark.parametrize("jitter", [0, 1])
@pytest.mark.parametrize("constant", [0, 100])
def test_spline_matches_the_table_without_baseline_rows(jitter, constant):
    table = simulate_change_scores(jitter=jitter).eval(f"y = y + {constant}")
    result = fdmean.compare(table, "a", "b")
    expected = fdmean.compare(table[table["t"] > 0], "a", "b")
    averages = [comparison.tests().loc["average", "estimate"] for comparison in (result, expected)]
    assert averages[0] == pytest.approx(averages[1], rel=0.04)
    assert result.tests().loc["parallel", "p_value"] > 0.001
    assert result.plan(40, 2)["se"].item() == pytest.approx(expected.plan(40, 2)["se"].item(), 0.1)


def stagger_baseline_days(table):
    offsets = np.random.default_rng(0).integers(0, 3, len(table))
    return table.assign(t=table["t"] - offsets * (table["t"] == 0))


BASELINE_VARIANTS = {
    "staggered": stagger_baseline_days,
    "mistyped": lambda table: table.assign(y=table["y"].mask(table.index == 0, 0.4)),
    "missing": lambda table: stagger_baseline_days(table).drop(index=table.index[::40]),
    "dask": lambda table: dd.from_pandas(stagger_baseline_days(table), 3),
}


@pytest.mark.parametrize("method", ["spline", "visits"])
@pytest.mark.parametrize("variant", BASELINE_VARIANTS)
def test_baseline_in_each_subjects_first_row_is_excluded(variant, method):
    table = simulate_change_scores((0, 28, 56, 84))
    result = fdmean.compare(BASELINE_VARIANTS[variant](table), "a", "b", method=method)
    expected = fdmean.compare(table[table["t"] > 0], "a", "b", method=method).tests()
    tests = fdmean.from_json(result.to_json()).tests()
    expected_average = expected.loc["average", "estimate"]
    assert tests.loc["average", "estimate"] == pytest.approx(expected_average, rel=0.05)
    assert tests.loc["parallel", "p_value"] > 0.001


def test_first_rows_throughout_the_range_are_not_a_baseline_period():
    table = simulate_change_scores()
    table["t"] += table.index // 4 % 60
    assert "Baseline" not in fdmean.compare(table, "a", "b").summary().notes


def test_rare_events_at_the_first_visit_are_an_outcome():
    table = simulate_change_scores(effects=(8, 6))
    table["y"] = 1.0 * ((table["y"] > 2) | (table.index == 0))
    assert "Baseline" not in fdmean.compare(table, "a", "b", method="visits").summary().notes


def test_summary_and_saved_result_exclude_the_baseline():
    result = fdmean.compare(simulate_change_scores(), "a", "b")
    notes = fdmean.from_json(result.to_json()).summary().notes
    assert notes["Average"].startswith("Over the 3 visits")
    assert "t = 0" in notes["Baseline"]


def test_one_follow_up_visit_has_no_parallel_test():
    tests = fdmean.compare(simulate_change_scores((0, 4)), "a", "b", method="visits").tests()
    assert np.isnan(tests.loc["parallel", "p_value"])


def test_compare_all_excludes_the_baseline():
    table = simulate_change_scores(effects=(-4, 0, -2))
    result = fdmean.compare_all(table, "b", method="visits")
    expected = fdmean.compare_all(table[table["t"] > 0], "b", method="visits")
    assert_allclose(result.tests()["estimate"], expected.tests()["estimate"], rtol=1e-5)


def test_floor_that_all_subjects_reach_is_an_outcome():
    table = simulate_change_scores().eval("t = 12 - t").eval("y = abs(y)")
    notes = fdmean.compare(table, "a", "b", method="visits", family="gaussian").summary().notes
    assert notes["Average"].startswith("Over the 4 visits")


@pytest.mark.parametrize(("last_zero_week", "visit_count"), [(0, 3), (4, 4)])
def test_floor_is_a_baseline_only_if_confined_to_the_first_visit(last_zero_week, visit_count):
    table = simulate_change_scores()
    table["y"] = table["y"].abs() * (table["t"] > last_zero_week)
    notes = fdmean.compare(table, "a", "b", method="visits", family="gaussian").summary().notes
    assert notes["Average"].startswith(f"Over the {visit_count} visits")
