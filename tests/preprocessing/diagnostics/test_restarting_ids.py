"""Ids that restart in each site are refused, and the printed join separates the subjects."""

import warnings

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from misread_tables import capture_error, run_remedy
from visit_tables import convert_table

import fdmean

CODE = "restarting-ids"
PREFIX = "one id with"


def simulate_sites(seed=0, is_irregular=False, ids_per_site=20, visit_count=4):
    rng = np.random.default_rng(seed)
    subject_count = 3 * ids_per_site
    subjects = pd.DataFrame(
        {
            "site": np.repeat([1, 2, 3], ids_per_site),
            "subject": np.tile(np.arange(1, ids_per_site + 1), 3),
            "group": rng.choice(["active", "placebo"], subject_count),
            "age": rng.integers(20, 70, subject_count),
            "y": rng.normal(50, 6, subject_count),
        }
    )
    table = subjects.loc[subjects.index.repeat(visit_count)].reset_index(drop=True)
    table["t"] = np.tile(np.arange(visit_count), subject_count)
    if is_irregular:
        table["t"] = table["t"] + rng.random(len(table))
    return table.assign(y=table["y"] + rng.normal(0, 3, len(table)))


def count_subjects(table, **options):
    return fdmean.describe(table, **options)["subjects"].sum()


@pytest.mark.parametrize("options", [{}, {"nested": True}])
def test_remedy_gives_the_comparison_of_unique_ids(options):
    table = simulate_sites()
    error = capture_error(CODE, table, fdmean.compare, a="active", b="placebo", **options)
    assert "nested" not in str(error)
    unique_ids = table.assign(subject=100 * table["site"] + table["subject"])
    actual, expected = (
        fdmean.compare(data, "active", "placebo", **options).tests().loc["average"]
        for data in (run_remedy(error, PREFIX, table), unique_ids)
    )
    np.testing.assert_allclose(actual[["estimate", "se"]], expected[["estimate", "se"]], rtol=1e-5)


VARIANTS = {
    "site name alone": (["group", "age"], "Study Centre", {}),
    "investigator": (["group", "age"], "INVID", {}),
    "pooled site": (["group", "age"], "SITEGR1", {}),
    "ward": (["group", "age"], "ward", {}),
    "site as a covariate": (["group", "age"], "SITEID", {"covariates": "SITEID"}),
    "other name, by group": (["age"], "unit", {"nested": True}),
    "other name, by group, without nested": (["age"], "unit", {}),
}


@pytest.mark.parametrize("is_irregular", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_merged_subjects_are_refused(variant, is_irregular):
    dropped_columns, site_name, options = VARIANTS[variant]
    for seed in range(3):
        table = simulate_sites(seed, is_irregular).drop(columns=dropped_columns)
        table = table.rename(columns={"site": site_name})
        target = "active" if "group" in table else None
        error = capture_error(CODE, table, target=target, **options)
        assert f"value of {site_name!r}" in str(error)
        assert count_subjects(run_remedy(error, PREFIX, table)) == 60


def test_conflicting_ages_identify_a_site_column_of_any_name():
    table = simulate_sites().drop(columns="group").rename(columns={"site": "unit"})
    assert "each value of 'unit'" in str(capture_error(CODE, table))


def test_ids_that_restart_in_each_site_and_group_need_both_steps():
    table = simulate_sites()
    table["subject"] = table.groupby(["site", "group"]).cumcount() // 4
    error = capture_error(CODE, table, fdmean.describe)
    assert "and pass nested=True" in str(error)
    assert count_subjects(run_remedy(error, PREFIX, table), nested=True) == 60


def test_ids_that_restart_only_in_each_group_are_advised_nested():
    table = simulate_sites()
    table["subject"] = table.groupby("group").cumcount() // 4
    with assert_data_error("id-in-multiple-groups", "nested=True"):
        fdmean.describe(table)
    assert count_subjects(table, nested=True) == 60


def test_error_and_remedy_in_every_library(library):
    table = convert_table(library, simulate_sites(is_irregular=True).drop(columns="group"))
    error = capture_error(CODE, table)
    assert count_subjects(run_remedy(error, PREFIX, table)) == 60


def test_remedy_runs_when_the_ids_are_index_levels():
    table = simulate_sites(is_irregular=True).drop(columns="group").set_index(["site", "subject"])
    assert count_subjects(run_remedy(capture_error(CODE, table), PREFIX, table)) == 60


def test_unreadable_site_columns_are_ignored():
    table = simulate_sites().query("site == 1").assign(centre=lambda rows: [[]] * len(rows))
    assert count_subjects(pd.concat([table, table[["site"]]], axis=1)) == 20


def test_error_with_more_ids_than_are_sampled():
    capture_error(CODE, simulate_sites(ids_per_site=2500), fdmean.describe)


def test_skip_checks_keeps_the_ids():
    table = simulate_sites().drop(columns="group")
    assert count_subjects(table, skip_checks="restarting-ids") == 20


def repeat_rows(table, rng, column, levels):
    copies = [table.assign(**{column: level}) for level in levels]
    table = pd.concat(copies, ignore_index=True)
    return table.assign(y=table["y"] + rng.normal(0, 2, len(table)))


ORDINARY_TABLES = {
    "unique ids": lambda table, rng: table,
    "transfers": lambda table, rng: table.assign(site=table["site"] + (table["t"] >= 2)),
    "any clinic at each visit": lambda table, rng: table.assign(
        site=rng.integers(3, size=len(table))
    ).drop(columns="age"),
    "any clinic, no subject effect": lambda table, rng: table.assign(
        site=rng.integers(3, size=len(table)), y=rng.normal(size=len(table))
    ).drop(columns="age"),
    "body sites": lambda table, rng: repeat_rows(table, rng, "site", ["arm", "leg"]),
    "body sites without age": lambda table, rng: repeat_rows(
        table.drop(columns="age"), rng, "site", ["arm", "leg"]
    ),
    "eyes": lambda table, rng: repeat_rows(table, rng, "eye", ["left", "right"]),
    "replicates with current age": lambda table, rng: repeat_rows(
        table.assign(age=table["age"] + table["t"], weight=rng.integers(50, 90, len(table))),
        rng,
        "replicate",
        [1, 2],
    ),
}


@pytest.mark.parametrize("scenario", ORDINARY_TABLES)
def test_ordinary_tables_are_accepted(scenario):
    for seed in range(4):
        table = simulate_sites(seed, is_irregular=seed % 2, visit_count=6)
        table["subject"] = table.groupby("group").cumcount() // 6
        table = ORDINARY_TABLES[scenario](table, np.random.default_rng(seed))
        with warnings.catch_warnings(action="error"):
            assert count_subjects(table, nested=True) == 60


@pytest.mark.parametrize("name", ["lab", "trial"])
def test_warning_and_remedy_for_uncorrelated_series_in_a_column_of_any_name(name):
    for seed in range(5):
        table = simulate_sites(seed, ids_per_site=50).drop(columns=["group", "age"])
        table = table.rename(columns={"site": name})
        with assert_fit_warning(CODE, repr(name)) as records:
            assert count_subjects(table) == 50
        assert count_subjects(run_remedy(records[0].message, PREFIX, table)) == 150


def test_subjects_measured_at_several_ages_keep_their_ids():
    table = simulate_sites().drop(columns=["group", "age"]).rename(columns={"site": "age"})
    with warnings.catch_warnings(action="error"):
        assert count_subjects(table) == 20


def simulate_two_series(labels, correlation, seed):
    """Return 8 subjects whose levels in the two `labels` of "site" have this exact correlation."""
    rng = np.random.default_rng(seed)
    draws = rng.normal(size=(8, 2))
    orthonormal, _ = np.linalg.qr(draws - draws.mean(axis=0))
    levels = 10 * orthonormal @ np.linalg.cholesky([[1, correlation], [correlation, 1]]).T
    index = pd.MultiIndex.from_product([range(8), labels, range(5)], names=["subject", "site", "t"])
    return index.to_frame(index=False).assign(y=50 + levels.repeat(5) + rng.normal(0, 0.3, 80))


@pytest.mark.parametrize("labels", [["left arm", "right arm"], ["L", "R"], ["hip", "lumbar_spine"]])
def test_body_site_labels_are_one_subject_at_any_correlation(labels):
    with warnings.catch_warnings(action="error"):
        assert count_subjects(simulate_two_series(labels, 0, seed=0)) == 8


@pytest.mark.parametrize("seed", range(5))
def test_warning_for_correlated_series_in_a_small_study(seed):
    with assert_fit_warning(CODE, "'site'", "body sites"):
        assert count_subjects(simulate_two_series([1, 2], 0.9, seed)) == 8
