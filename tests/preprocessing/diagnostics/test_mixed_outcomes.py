"""Replicates at one visit are counted, and different measurements at one visit raise an error."""

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from misread_tables import capture_error
from numpy.testing import assert_allclose
from visit_tables import (
    DAYS,
    METHODS,
    compute_true_mean,
    convert_table,
    fit_clean_curve,
    fit_curve,
    simulate_visits,
)

import fdmean

CODE = "stacked-outcomes"


def stack_copies(shifts, column="side", labels="abcdefghij", noise=0.3, seed=0, **options):
    """Return one noisy copy of a table for each of the `shifts` of y, labeled in `column`."""
    table = simulate_visits(**options)
    rng = np.random.default_rng(seed)
    copies = [
        table.assign(y=table.y + shift + noise * rng.normal(size=len(table)), **{column: label})
        for shift, label in zip(shifts, labels, strict=False)
    ]
    return pd.concat(copies, ignore_index=True)


def simulate_blood_pressures(**options):
    return stack_copies([0, 50], "PARAMCD", ["DIABP", "SYSBP"], **options)


def test_error_names_the_text_column_and_one_level_gives_its_curve(method):
    table = simulate_blood_pressures(noise=0)
    table["PARAMN"] = 1 + (table.PARAMCD == "SYSBP")
    with assert_data_error(CODE, "'DIABP' in column 'PARAMCD'", 11.92):
        fdmean.fit(table[table.columns[::-1]], "a", method=METHODS[method])
    assert_allclose(fit_curve(table[table.PARAMCD == "DIABP"], method), fit_clean_curve(method))


def test_measurement_column_as_covariate_gives_the_average():
    curve = fit_curve(simulate_blood_pressures(), "spline", covariates="PARAMCD")
    assert_allclose(curve, compute_true_mean(DAYS) + 25, atol=0.5)


def test_same_error_in_every_library(library):
    table = simulate_blood_pressures()
    expected = capture_error(CODE, table, target="a")
    assert str(capture_error(CODE, convert_table(library, table), target="a")) == str(expected)


STACKED_TABLES = {
    "three with missing rows": lambda: stack_copies([0, 3, 9]).sample(frac=0.9, random_state=0),
    "with replicates": lambda: stack_copies([0, 0, 5, 5], labels="aabb"),
    "index level": lambda: stack_copies([0, 5], labels=[1, 2]).set_index("side"),
    "large": lambda: stack_copies([0, 5], sizes=(4000,)),
    "small": lambda: stack_copies([0, 5], sizes=(4,), count=3).assign(notes=[[]] * 24),
    "in one source": lambda: stack_copies([0, 5]).query("side == 'a' or group == 'c'"),
    "skewed": lambda: stack_copies([0, 5]).eval("y = exp(y)"),
}


@pytest.mark.parametrize("scenario", STACKED_TABLES)
def test_error_names_the_measurement_column(scenario):
    with assert_data_error(CODE, "column 'side'"):
        fdmean.describe(STACKED_TABLES[scenario]())


def test_measurements_with_close_means_are_detected_by_column_name():
    with assert_data_error(CODE, "'PARAMCD'"):
        fdmean.describe(stack_copies([0, 0.2], "PARAMCD"))


def test_measurements_are_detected_beside_a_baseline_covariate():
    table = simulate_blood_pressures()
    table["base"] = table.groupby(["subject", "PARAMCD"]).y.transform("first")
    with assert_data_error(CODE, "'PARAMCD'"):
        fdmean.fit(table, "a", covariates="base")


def test_measurements_are_detected_without_a_measurement_column():
    table = simulate_blood_pressures().drop(columns="PARAMCD")
    with assert_data_error(CODE, "no column"):
        fdmean.fit(table, "a")
    visit_means = table.groupby(["subject", "group", "t"]).mean()
    assert_allclose(fit_curve(visit_means, "spline"), compute_true_mean(DAYS) + 25, atol=0.5)


def simulate_binary_replicates(seed):
    table = stack_copies([0] * 8, noise=5, seed=seed).eval("y = y > 11")
    return table.assign(label=table.y.map({True: "yes", False: "no"}))


def simulate_maximum_flag(replicate_count, seed):
    table = stack_copies([0] * replicate_count, noise=3, seed=seed)
    is_maximum = table.y == table.groupby(["subject", "t"]).y.transform("max")
    return table.assign(ANL01FL=np.where(is_maximum, "Y", "N"))


REPLICATED_TABLES = {
    "two": lambda seed: stack_copies([0, 0], "variable", seed=seed),
    "ten": lambda seed: stack_copies([0] * 10, seed=seed, sizes=(5,)),
    "few visits": lambda seed: stack_copies([0, 0], seed=seed, sizes=(3,), count=4),
    "exact copies": lambda seed: stack_copies([0, 0], noise=0, seed=seed),
    "higher first reading": lambda seed: stack_copies([0.2, 0, 0], seed=seed),
    "morning and evening": lambda seed: stack_copies([0, 3], labels=["AM", "PM"], seed=seed),
    "threshold flag": lambda seed: stack_copies([0] * 3, noise=3, seed=seed).eval("high = y > 12"),
    "flag of the maximum of 2": lambda seed: simulate_maximum_flag(2, seed),
    "flag of the maximum of 8": lambda seed: simulate_maximum_flag(8, seed),
    "events": simulate_binary_replicates,
}


@pytest.mark.filterwarnings("error::fdmean.FitWarning")
@pytest.mark.parametrize("scenario", REPLICATED_TABLES)
def test_replicates_are_counted_and_add_no_visits(scenario):
    for seed in range(5):
        table = REPLICATED_TABLES[scenario](seed)
        visit_counts = table.drop_duplicates(["subject", "t"]).groupby("group").size()
        groups = fdmean.describe(table)
        assert groups.replicates.tolist() == (groups.rows - visit_counts).tolist()
        assert groups.visits.tolist() == (visit_counts / groups.subjects).tolist()


def test_summary_of_a_restored_fit_reports_replicates():
    summary = fdmean.from_json(fdmean.fit(stack_copies([0, 0]), "a").to_json()).summary()
    assert summary.notes["Replicates"].startswith("480 rows of 960")
    assert summary.tables["Groups"].visits.tolist() == ["6"] * 3
    assert "Replicates" not in fdmean.fit(simulate_visits(), "a").summary().notes
