"""The automatic family: its stability, and the rows and codings that are rejected."""

import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error

import fdmean
from fdmean.core.family_selection import select_family
from fdmean.core.sample import build_sample_from_arrays

TREND = np.linspace(0, 1, 6)
OUTCOMES = {
    "depression score": (
        "gaussian",
        lambda rng, z: (np.array([12, 9, 7, 6, 5, 4]) + 5 * z).round().clip(0, 27),
    ),
    "pain score": ("gaussian", lambda rng, z: (6 - 3 * TREND + 2.2 * z).round().clip(0, 10)),
    "blood pressure": ("gaussian", lambda rng, z: (130 + 15 * z).round()),
    "normal near zero": ("gaussian", lambda rng, z: 2 + z),
    "binary": ("binomial", lambda rng, z: 1.0 * (z > 0.3)),
    "pure counts": ("poisson", lambda rng, z: 1.0 * rng.poisson(3, z.shape)),
    "mixed counts": ("poisson", lambda rng, z: 1.0 * rng.poisson(2 * np.exp(0.7 * z - TREND))),
    "depression inventory": (
        "gaussian",
        lambda rng, z: (23 - 12 * TREND + 11 * z).round().clip(0, 63),
    ),
    "integer change": ("gaussian", lambda rng, z: (3 + 2 * rng.normal(size=z.shape)).round()),
    "growing spread": ("gaussian", lambda rng, z: (1 + 14 * TREND) * (1 + 0.2 * z) + 0.4 * z),
    "event-free visits": ("poisson", lambda rng, z: simulate_counts(rng, z, [0, 0, 0, 0, 10, 20])),
    "large counts": ("poisson", lambda rng, z: simulate_counts(rng, z, 80 * 20**TREND)),
    "cost": ("positive", lambda rng, z: 900 * np.exp(z)),
    "rounded cost": ("positive", lambda rng, z: (900 * np.exp(z)).round()),
    "concentration": ("positive", lambda rng, z: np.exp(0.25 * z - 5 * TREND)),
}


def simulate_counts(rng, z, means):
    return 1.0 * rng.poisson(np.array(means) * rng.lognormal(0, 0.4, (len(z), 1)))


def simulate_table(outcome, seed=0, subject_count=100):
    rng = np.random.default_rng(seed)
    z = 0.8 * rng.normal(size=(subject_count, 1)) + 0.6 * rng.normal(size=(subject_count, 6))
    subject = np.repeat(np.arange(subject_count), 6)
    table = pd.DataFrame({"subject": subject, "t": np.tile(np.arange(6), subject_count)})
    table["group"] = np.where(subject % 2, "a", "b")
    return table.assign(y=OUTCOMES[outcome][1](rng, z).ravel())


def select_family_name(table):
    sample = build_sample_from_arrays(table["subject"], table["t"] / 5, table["y"])
    return select_family(sample.collect_block(), sample.statistics, [0]).kind


def apply_recoding(error, data):
    """Run the assignment to column y that the message of `error` suggests."""
    assignment = re.search(r"data\['y'\] = .*?\)(?=\. |\.$)", str(error)).group()
    exec(assignment, {"data": data})


CALLS = {
    "fit": lambda table, **options: fdmean.fit(table, "a", **options),
    "visits": lambda table, **options: fdmean.fit(table, "a", method="visits", **options),
    "compare": lambda table, **options: fdmean.compare(table, "a", "b", **options),
    "fit_all": lambda table, **options: fdmean.fit_all(table, **options)["a"],
    "dask": lambda table, **options: fdmean.fit(dd.from_pandas(table, 2), "a", **options),
}


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_selection_is_stable_over_seeds(outcome):
    selected = [select_family_name(simulate_table(outcome, seed)) for seed in range(40)]
    assert selected.count(OUTCOMES[outcome][0]) >= 38


@pytest.mark.parametrize("outcome", ["pure counts", "mixed counts", "event-free visits"])
def test_counts_are_poisson_with_12_subjects(outcome):
    selected = [select_family_name(simulate_table(outcome, seed, 12)) for seed in range(100)]
    assert selected.count("poisson") >= 85


def test_negative_corrections_are_rejected_in_5_percent_of_counts():
    table = simulate_table("event-free visits")
    table.loc[::20, "y"] = -1
    with assert_data_error("family-bounds", "30 rows"):
        CALLS["compare"](table, missing=[])


def test_outliers_do_not_select_a_log_link():
    table = simulate_table("blood pressure")
    table.loc[[7, 100], "y"] = 1500
    assert select_family_name(table) == "gaussian"


@pytest.mark.parametrize("call", CALLS)
def test_negative_corrections_among_counts_are_rejected(call):
    table = simulate_table("mixed counts")
    table.loc[[7, 20], "y"] = [-1, -2]
    with assert_data_error("family-bounds", "2 rows", "row 7 ", "row 20 ", 'family="gaussian"'):
        CALLS[call](table, missing=[])


def test_remedies_for_negative_corrections_work():
    table = simulate_table("cost")
    table.loc[7, "y"] = -0.01
    assert fdmean.fit(table, "a", family="gaussian").family == "gaussian"
    assert fdmean.fit(table.assign(y=table["y"].mask(table["y"] < 0)), "a").family == "positive"
    assert fdmean.fit(table, "a", domain=(2, 5)).family == "positive"


def test_stray_value_in_binary_outcome_is_rejected():
    table = simulate_table("binary")
    table.loc[7, "y"] = 2
    with assert_data_error("family-bounds", "above 1", "1 row", "row 7 "):
        fdmean.fit(table, "a")


def test_rare_counts_with_one_two_are_not_rejected():
    table = simulate_table("binary").assign(y=0)
    table.loc[::13, "y"] = 1
    table.loc[7, "y"] = 2
    assert fdmean.fit(table, "a").family == "poisson"


@pytest.mark.parametrize(
    ("outcome", "family"), [("binary", "binomial"), ("pure counts", "poisson")]
)
def test_imputed_fraction_does_not_change_family(outcome, family):
    table = simulate_table(outcome)
    table.loc[7, "y"] = 0.5
    assert fdmean.fit(table, "a").family == family


@pytest.mark.parametrize("call", CALLS)
def test_domain_does_not_change_family(call):
    table = simulate_table("concentration")
    assert select_family_name(table[table["t"] >= 4]) == "gaussian"
    assert CALLS[call](table, domain=(4, 5)).family == "positive"


@pytest.fixture
def trials_table():
    table = simulate_table("binary")
    rng = np.random.default_rng(1)
    table["trials"] = rng.integers(10, 30, len(table))
    return table.assign(y=rng.binomial(table["trials"], 0.4))


def test_successes_above_trials_are_rejected(trials_table):
    trials_table.loc[7, "y"] = trials_table.loc[7, "trials"] + 1
    with assert_data_error("family-bounds", "'trials'", "1 row", "row 7 "):
        fdmean.fit(trials_table, "a", exposure="trials")


@pytest.mark.parametrize("family", ["auto", "binomial"])
@pytest.mark.parametrize(("scale", "decimals"), [(1, 15), (1, 2), (100, 1)])
def test_proportions_of_trials_are_rejected(trials_table, family, scale, decimals):
    data = trials_table.assign(
        y=(scale * trials_table["y"] / trials_table["trials"]).round(decimals)
    )
    with assert_data_error("proportions", "'y'", "'trials'") as exception_info:
        fdmean.fit(data, "a", exposure="trials", family=family)
    apply_recoding(exception_info.value, data)
    fit = fdmean.fit(data, "a", exposure="trials", family=family)
    assert fit.predict(2).item() == pytest.approx(0.4, abs=0.03)


def test_amounts_with_exposure_are_not_rejected(trials_table):
    amounts = np.random.default_rng(0).gamma(2, 5, len(trials_table))
    assert fdmean.fit(trials_table.assign(y=amounts), "a", exposure="trials").family == "positive"


@pytest.mark.parametrize("call", CALLS)
def test_one_two_coding_is_rejected(call):
    table = simulate_table("binary")
    with assert_data_error("one-two-coding", "data['y'] - 1"):
        CALLS[call](table.assign(y=table["y"] + 1))


@pytest.mark.parametrize(
    ("non_event", "event"),
    [("no", "yes"), ("N", "Y"), ("not improved", "improved"), ("survived", "died")],
)
def test_advice_for_two_labels_codes_the_event_as_one(non_event, event):
    table = simulate_table("binary")
    data = table.assign(y=table["y"].map({0: non_event, 1: event}))
    with assert_data_error("binary-labels", non_event, event) as exception_info:
        fdmean.fit(data, "a")
    apply_recoding(exception_info.value, data)
    assert data["y"].tolist() == table["y"].tolist()


def test_advice_follows_category_order():
    table = simulate_table("binary")
    labels = pd.Categorical.from_codes(table["y"].astype(int), ["low", "high"])
    with assert_data_error("binary-labels", "{'high': 1, 'low': 0}"):
        fdmean.fit(table.assign(y=labels), "a")


@pytest.mark.parametrize(
    ("outcome", "scale"),
    [("blood pressure", "difference"), ("binary", "log odds ratio"), ("cost", "log ratio")],
)
def test_effects_name_their_scale(outcome, scale):
    table = simulate_table(outcome).assign(x=lambda rows: rows["subject"] % 7)
    effects = fdmean.fit(table, "a", covariates="x").effects()
    assert effects.columns.name == scale
    assert scale in str(effects)


@pytest.mark.parametrize(
    ("outcome", "scale", "is_marginal"),
    [("binary", "odds", True), ("cost", "difference", True), ("cost", "ratio", False)],
)
def test_summary_says_whether_contrast_is_marginal(outcome, scale, is_marginal):
    table = simulate_table(outcome).assign(x=lambda rows: rows["subject"] % 7)
    text = fdmean.compare(table, "a", "b", covariates="x", scale=scale).summary().notes["Estimate"]
    assert ("marginal" in text) == is_marginal
    assert ("at equal x" in text) != is_marginal


@pytest.mark.parametrize(
    ("method", "variance"),
    [("spline", "the mean plus a multiple of its square"), ("visits", "proportional to the mean")],
)
def test_summary_names_variance_function(method, variance):
    comparison = fdmean.compare(simulate_table("mixed counts"), "a", "b", method=method)
    assert f"working variance is {variance}." in comparison.summary().notes["Family"]
