"""Reading counts with an exposure as rates."""

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose, assert_array_equal
from visit_tables import DAYS, compute_true_mean, fit_curve, replace_values, simulate_visits

import fdmean
from fdmean.core.block import concatenate_blocks, split_block
from fdmean.preprocessing import Columns, read_table

COLUMNS = Columns(exposure="days")


def simulate_counts():
    table = simulate_visits()
    rng = np.random.default_rng(0)
    days = rng.uniform(20, 200, len(table))
    return table.assign(days=days, y=rng.poisson(table.y * days))


def list_rates_and_exposures(block):
    return sorted(zip(block.y, block.exposure, strict=True))


def test_spline_curve_estimates_rate():
    assert_allclose(
        fit_curve(simulate_counts(), "spline", exposure="days"), compute_true_mean(DAYS), atol=0.5
    )


def test_local_method_fits_rates():
    rates = simulate_counts().assign(y=lambda frame: frame.y / frame.days)
    assert_allclose(
        fit_curve(simulate_counts(), "local", exposure="days"), fit_curve(rates, "local")
    )


@pytest.mark.parametrize("uses_dask", [False, True])
def test_each_rate_keeps_its_exposure(uses_dask):
    table = data = simulate_counts().sample(frac=1, random_state=0)
    if uses_dask:
        data = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=3, sort=False)
    block = read_table(data, COLUMNS, targets=["b"], sources="c").sample.collect_block()
    used_rows = table[table.group != "a"]
    assert list_rates_and_exposures(block) == sorted(
        zip(used_rows.y / used_rows.days, used_rows.days, strict=True)
    )
    assert list_rates_and_exposures(
        concatenate_blocks(split_block(block, 50)[::-1])
    ) == list_rates_and_exposures(block)
    assert list_rates_and_exposures(block.filter_rows(block.y > 12)) == [
        row for row in list_rates_and_exposures(block) if row[0] > 12
    ]


def test_rows_without_exposure_are_dropped_and_counted():
    table = replace_values(replace_values(simulate_counts(), "days", [1, 2], np.nan), "days", 3, 0)
    validated_data = read_table(replace_values(table, "y", 3, 0), COLUMNS, targets=["a"])
    assert validated_data.dropped_by_reason == {"missing days": 2, "zero days": 1}


@pytest.mark.parametrize(
    ("column", "value", "code"),
    [
        ("days", 0, "zero-exposure"),
        ("days", -1, "negative-exposure"),
        ("days", np.inf, "infinite-value"),
        ("y", -1, "negative-count"),
    ],
)
def test_invalid_count_or_exposure_is_rejected(column, value, code):
    with assert_data_error(code, repr(column), "row 7 ", "NaN"):
        fdmean.describe(replace_values(simulate_counts(), column, 7, value), exposure="days")
    corrected = replace_values(simulate_counts(), column, 7, np.nan)
    assert fdmean.describe(corrected, exposure="days").dropped.sum() == 1


def test_plots_show_rates():
    table = simulate_counts()
    actual = fdmean.plot_data(table, exposure="days")["means"]
    rates = fdmean.plot_data(table.assign(y=table.y / table.days))["means"]
    pd.testing.assert_frame_equal(actual, rates)


def test_loaded_fit_keeps_exposure():
    fit = fdmean.fit(simulate_counts(), "a", exposure="days")
    loaded = fdmean.from_json(fit.to_json(), fit.to_arrays())
    assert_array_equal(loaded.to_arrays()["exposure"], simulate_counts().days[:120])
    predictions = loaded.predict_subjects(simulate_counts()[:6], DAYS)
    assert_allclose(predictions.estimate, compute_true_mean(DAYS), atol=1)


@pytest.mark.parametrize(
    ("days", "count", "outlier_count"),
    [(1e6, 12e6, 0), (1e-3, 1, 0), (100, 1e6, 1)],
    ids=["large", "brief", "typo"],
)
def test_outlier_needs_extreme_rate_and_extreme_count(days, count, outlier_count):
    table = replace_values(replace_values(simulate_counts(), "days", 200, days), "y", 200, count)
    assert (
        sum(read_table(table, COLUMNS, targets=["a"]).dropped_by_reason.values()) == outlier_count
    )
