"""NONMEM event records are refused, and the printed filter leaves the observations."""

import numpy as np
import pandas as pd
import pytest
from misread_tables import capture_error, run_remedy
from visit_tables import convert_table, simulate_visits

import fdmean

CODE = "dose-rows"
OBSERVATION_COUNT = 160


def simulate_nonmem_table(seed=0):
    rng = np.random.default_rng(seed)
    subjects = np.arange(40)
    times = rng.uniform(1, 120, OBSERVATION_COUNT).round(1)
    scale = rng.lognormal(0, 0.2, 40).repeat(4)
    concentration = scale * (20 + times / 12) * rng.lognormal(0, 0.1, len(times))
    observations = pd.DataFrame({"subject": subjects.repeat(4), "t": times, "y": concentration})
    doses = pd.DataFrame({"subject": subjects.repeat(10), "t": np.tile(np.arange(10) * 12.0, 40)})
    return pd.concat(
        [observations.assign(AMT=0, EVID=0, MDV=0), doses.assign(y=0.0, AMT=100, EVID=1, MDV=1)],
        ignore_index=True,
    )


def assert_only_observations(table):
    assert fdmean.describe(table)["rows"].tolist() == [OBSERVATION_COUNT]


def test_remedy_gives_the_mean_concentration():
    table = simulate_nonmem_table()
    error = capture_error(CODE, table)
    assert "column 'EVID' marks 400 rows: row 160 (subject 0) has 1" in str(error)
    assert "column 'MDV' marks 400 rows" in str(error)
    fit = fdmean.fit(run_remedy(error, "rows with", table))
    np.testing.assert_allclose(fit.predict([24, 72]), [22.5, 26.6], rtol=0.1)


VARIANTS = {
    "evid": lambda table: table.drop(columns=["MDV", "AMT"]).rename(columns=str.lower),
    " Mdv": lambda table: table.drop(columns="EVID").rename(columns={"MDV": " Mdv"}),
    "AMT": lambda table: table.drop(columns=["EVID", "MDV"]),
}
ENCODINGS = {
    "integer": lambda flag: flag,
    "text with dots": lambda flag: flag.map({0: ".", 1: " 1"}),
    "missing for observations": lambda flag: flag.where(flag > 0),
    "boolean": lambda flag: flag > 0,
    "categorical": lambda flag: flag.astype("category"),
    "nullable": lambda flag: flag.astype("Int64").where(flag > 0),
    "several codes": lambda flag: flag * np.resize([1, 2, 4, 101], len(flag)),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_each_marker_column_is_named(name):
    table = VARIANTS[name](simulate_nonmem_table())
    error = capture_error(CODE, table)
    assert f"column {name!r} marks" in str(error)
    assert_only_observations(run_remedy(error, "rows with", table))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_remedy_matches_the_stored_values(encoding):
    table = simulate_nonmem_table().drop(columns=["MDV", "AMT"])
    table["EVID"] = ENCODINGS[encoding](table["EVID"])
    assert_only_observations(run_remedy(capture_error(CODE, table), "rows with", table))


def test_remedy_also_removes_observations_excluded_by_mdv():
    table = simulate_nonmem_table()
    table.loc[:4, "MDV"] = 1
    assert len(run_remedy(capture_error(CODE, table), "rows with", table)) == OBSERVATION_COUNT - 5


def test_error_and_remedy_in_every_library(library):
    table = convert_table(library, simulate_nonmem_table())
    error = capture_error(CODE, table)
    assert "column 'MDV' marks 400 rows" in str(error)
    assert_only_observations(run_remedy(error, "rows with", table))


def test_flag_in_the_index_beside_a_duplicated_column_name():
    table = simulate_nonmem_table().drop(columns="MDV")
    table = pd.concat([table, table[["AMT"]]], axis=1).set_index("EVID")
    assert_only_observations(run_remedy(capture_error(CODE, table), "rows with", table))


def test_dose_rows_without_y_are_accepted():
    table = simulate_nonmem_table()
    assert_only_observations(table.assign(y=table["y"].where(table["MDV"] == 0)))


@pytest.mark.parametrize(
    "column",
    [
        {"EVID": 0, "MDV": 0},
        {"EVID": 1},
        {"evid": lambda table: np.arange(len(table))},
        {"mdv": lambda table: table["t"] / 7},
        {"mdv": "positive"},
        {"mdv": lambda table: [[]] * len(table)},
        {"amt": lambda table: table["subject"] % 3 * 50},
    ],
)
def test_unrelated_columns_with_flag_names_are_accepted(column):
    assert fdmean.describe(simulate_visits().assign(**column))["rows"].sum() == len(
        simulate_visits()
    )


def test_remedy_for_a_lazy_polars_frame():
    table = convert_table("polars", simulate_nonmem_table()).lazy()
    assert_only_observations(run_remedy(capture_error(CODE, table), "rows with", table))
