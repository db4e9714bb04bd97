"""Stacked measurements are refused whatever share of their rows is duplicated."""

import numpy as np
import pandas as pd
import pytest
from misread_tables import capture_error
from visit_tables import convert_table, simulate_visits

import fdmean

CODE = "stacked-outcomes"


def duplicate_rows(table, probability, rng, noise_sd, max_copies=1):
    copy_counts = 1 + rng.binomial(max_copies, probability, len(table))
    table = table.loc[table.index.repeat(copy_counts)].reset_index(drop=True)
    return table.assign(y=table["y"] + rng.normal(0, noise_sd, len(table)))


def simulate_growth(probability, noise_sd=0.5, max_copies=1):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"subject": np.arange(100).repeat(6), "t": rng.uniform(2, 12, 600)})
    score = rng.normal(size=100).repeat(6)
    height = table.assign(param="height", y=(75 + 6.2 * table["t"]) * (1 + 0.04 * score))
    weight = table.assign(param="weight", y=(7 + 2.7 * table["t"]) * (1 + 0.12 * score))
    stacked = pd.concat([height, weight], ignore_index=True)
    return duplicate_rows(stacked, probability, rng, noise_sd, max_copies)


@pytest.mark.parametrize("name", ["param", "kind"])
@pytest.mark.parametrize("noise_sd", [0, 0.5])
@pytest.mark.parametrize(("probability", "max_copies"), [(0.3, 1), (0.5, 1), (0.7, 1), (0.6, 10)])
def test_error_names_the_measurement_column_despite_duplicates(
    probability, max_copies, noise_sd, name
):
    table = simulate_growth(probability, noise_sd, max_copies).rename(columns={"param": name})
    assert f"'weight' in column {name!r}" in str(capture_error(CODE, table))


def test_one_measurement_gives_its_true_mean():
    table = simulate_growth(0.3)
    assert "'param'" in str(capture_error(CODE, table))
    fit = fdmean.fit(table[table["param"] == "height"])
    assert fit.predict([7.0]).item() == pytest.approx(118.4, abs=1.5)


def test_error_in_every_library(library):
    assert "column 'param'" in str(
        capture_error(CODE, convert_table(library, simulate_growth(0.3)))
    )


@pytest.mark.parametrize("probability", [0.3, 0.5, 0.7])
def test_duplicates_without_a_measurement_column(probability):
    table = simulate_growth(probability).drop(columns="param")
    assert "no column" in str(capture_error(CODE, table))


def test_one_measurement_at_only_some_visits():
    table = simulate_growth(0.8)
    table = table[(table["param"] == "weight") | (table["t"] % 1 < 0.35)]
    assert "column 'param'" in str(capture_error(CODE, table))


@pytest.mark.parametrize(("name", "shift"), [("side", 2), ("PARAMCD", 0.4)])
def test_noisy_measurements_with_close_means(name, shift):
    table = simulate_visits()
    levels = [table.assign(**{name: "a"}), table.assign(**{name: "b"}, y=table["y"] + shift)]
    stacked = pd.concat(levels, ignore_index=True)
    table = duplicate_rows(stacked, 0.4, np.random.default_rng(0), noise_sd=0.6)
    assert f"column {name!r}" in str(capture_error(CODE, table, fdmean.describe))


def mark_visit_maximum(table):
    return table["y"] == table.groupby(["subject", "t"])["y"].transform("max")


DERIVED_COLUMNS = {
    "replicate number": lambda table: table.assign(n=table.groupby(["subject", "t"]).cumcount()),
    "threshold": lambda table: table.assign(high=table["y"] > 12),
    "threshold named outcome": lambda table: table.assign(outcome=table["y"] > 12),
    "visit maximum": lambda table: table.assign(best=mark_visit_maximum(table)),
    "label of a binary y": lambda table: table.assign(outcome=table["y"] > 12, y=table["y"] > 12),
    "detection flag": lambda table: table.assign(
        detected=table["y"] > 12, y=table["y"].where(table["y"] > 12, 0)
    ),
}


@pytest.mark.filterwarnings("error::fdmean.FitWarning")
@pytest.mark.parametrize("max_copies", [2, 6])
@pytest.mark.parametrize("scenario", DERIVED_COLUMNS)
def test_unequal_numbers_of_replicates_are_accepted(scenario, max_copies):
    for seed, sizes in enumerate([(5,), (5,), (5,), (20, 30, 30)]):
        rng = np.random.default_rng(seed)
        table = simulate_visits(sizes, seed=seed)
        table = duplicate_rows(table, 0.5, rng, noise_sd=3, max_copies=max_copies)
        table = DERIVED_COLUMNS[scenario](table)
        assert fdmean.describe(table)["rows"].sum() == len(table)
