"""Input validation of baseline=, cluster= and paired=."""

import numpy as np
import pytest
from assertions import assert_data_error
from visit_tables import convert_table, replace_values, simulate_visits, to_dates

import fdmean
from fdmean.preprocessing import Columns, read_table

TRIAL = simulate_visits((12, 14), days=[-7, 0, 20, 40, 80]).eval("site = subject % 5")
BASELINE_VALUES = TRIAL["y"].where(TRIAL["t"] == 0).groupby(TRIAL["subject"]).transform("max")
PAIRED_TRIAL = TRIAL.assign(subject=TRIAL["subject"] - 12 * (TRIAL["group"] == "b"))


def read_trial(table, baseline=None, domain=None, **columns):
    return read_table(table, Columns(**columns), targets="ab", baseline=baseline, domain=domain)


@pytest.mark.parametrize("library", ["pandas", "dask"])
def test_baseline_extraction_when_two_subjects_have_no_baseline(library):
    is_removed = (TRIAL["subject"] < 2) & (TRIAL["t"] == 0)
    data = read_trial(convert_table(library, TRIAL[~is_removed]), baseline=0)
    assert data.build_group_counts(2).missing_baseline_counts.tolist() == [2, 0]
    assert data.dropped_by_reason == {"no baseline": 6, "up to the baseline": 50}
    assert data.schema.time_axis.from_scaled([0, 1]).tolist() == [20, 80]

    block = data.sample.collect_block()
    actual = zip(block.baseline, block.y[block.start[:-1]], strict=True)
    values_by_time = TRIAL.query("subject >= 2").pivot(index="subject", columns="t", values="y")
    expected = zip(values_by_time[0], values_by_time[20], strict=True)
    assert sorted(actual) == sorted(expected)


def test_baseline_as_a_date_or_outside_the_domain():
    expected = read_trial(TRIAL, baseline=0).sample.collect_block().baseline
    with_dates = read_trial(TRIAL.assign(t=to_dates(TRIAL["t"])), baseline="2024-01-01")
    with_domain = read_trial(TRIAL, baseline=0, domain=(20, 40))
    for data in (with_dates, with_domain):
        np.testing.assert_array_equal(data.sample.collect_block().baseline, expected)


@pytest.mark.parametrize("library", ["pandas", "dask"])
def test_cluster_counts_within_and_across_groups(library):
    clustered = read_trial(convert_table(library, TRIAL), cluster="site")
    assert clustered.cluster_counts.tolist() == [[5, 5], [5, 5]]
    assert sorted(np.bincount(clustered.sample.collect_block().unit)) == [5, 5, 5, 5, 6]
    paired = read_trial(convert_table(library, PAIRED_TRIAL), paired=True)
    assert paired.cluster_counts.tolist() == [[12, 12], [12, 14]]


# The table, the options, the error's code and the values that its message names
INVALID_CALLS = {
    "baseline without rows": (TRIAL, {"baseline": 1}, "missing-baseline", ["12 subjects", "'a'"]),
    "baseline at the last time": (TRIAL, {"baseline": 80}, "no-follow-up", ["baseline=80"]),
    "one follow-up time in one group": (
        TRIAL.query("t < 80 or group == 'b'"),
        {"baseline": 20},
        "single-time",
        ["'a'", "baseline"],
    ),
    "column as baseline": (TRIAL, {"baseline": "site"}, "invalid-baseline", ["'site'"]),
    "two baselines": (TRIAL, {"baseline": [0, 20]}, "invalid-baseline", ["[0, 20]"]),
    "change scores": (
        TRIAL.assign(y=TRIAL["y"] - BASELINE_VALUES),
        {"baseline": 0},
        "constant-baseline",
        ["baseline="],
    ),
    "baseline on a cycle": (
        TRIAL,
        {"baseline": 0, "method": fdmean.Spline(period=30)},
        "periodic-baseline",
        ["baseline="],
    ),
    "baseline as covariate": (
        TRIAL.assign(x=BASELINE_VALUES),
        {"covariates": "x"},
        "baseline-copies",
        ["'x'", "baseline="],
    ),
    "rescaled baseline as covariate": (
        TRIAL.assign(x=(9 * BASELINE_VALUES).round(2)),
        {"covariates": "x"},
        "baseline-copies",
        ["'x'"],
    ),
    "missing cluster": (
        replace_values(TRIAL, "site", 3, np.nan),
        {"cluster": "site"},
        "missing-cluster",
        ["'site'", "row 3"],
    ),
    "subject in two clusters": (
        replace_values(TRIAL, "site", 3, 9),
        {"cluster": "site"},
        "id-in-multiple-clusters",
        ["1 subject"],
    ),
    "pair in two clusters": (
        PAIRED_TRIAL,
        {"cluster": "site", "paired": True},
        "id-in-multiple-clusters",
        ["12 subjects"],
    ),
    "one cluster": (TRIAL, {"cluster": "group"}, "single-cluster", ["'a'", "'group'"]),
    "no pairs": (TRIAL, {"paired": True}, "no-pairs", ["'subject'"]),
    "undeclared pairs": (PAIRED_TRIAL, {}, "id-in-multiple-groups", ["paired=True"]),
    "paired and nested": (
        PAIRED_TRIAL,
        {"paired": True, "nested": True},
        "conflicting-options",
        ["paired=True", "nested=True"],
    ),
}


@pytest.mark.parametrize("case", INVALID_CALLS)
def test_error_for_invalid_call(case):
    table, options, code, values = INVALID_CALLS[case]
    with assert_data_error(code, *values):
        fdmean.compare(table, "a", "b", **options)


def test_baseline_covariate_is_accepted_without_the_baseline_rows():
    follow_up = TRIAL.assign(x=BASELINE_VALUES).query("t > 0")
    assert read_trial(follow_up, covariates="x").schema.term_names == ("x",)
