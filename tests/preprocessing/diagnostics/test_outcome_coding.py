"""Proportions of trials and recoded binary outcomes raise errors whose remedies run."""

import numpy as np
import pytest
from misread_tables import capture_error, run_remedy
from visit_tables import convert_table, simulate_visits

import fdmean


def simulate_proportions():
    rng = np.random.default_rng(0)
    table = simulate_visits((80,), days=[0, 2, 4, 8, 12])
    trials = rng.integers(10, 30, len(table))
    return table.assign(trials=trials, y=rng.binomial(trials, 0.4) / trials)


def simulate_events():
    table = simulate_visits((40,), days=[0, 2, 4, 8, 12])
    return table.assign(y=np.random.default_rng(0).binomial(1, 0.3, len(table)))


INEXACT_PROPORTIONS = {
    "mistyped row": lambda y: y.mask(y.index == 3, 0.123456),
    "one decimal": lambda y: y.round(1),
    "truncated": lambda y: np.floor(100 * y) / 100,
    "single precision": lambda y: y.round(2).astype("float32"),
    "mistyped percentage": lambda y: (100 * y).round(1).mask(y.index == 3, 0.1),
}


@pytest.mark.parametrize("family", ["auto", "binomial"])
@pytest.mark.parametrize("scenario", INEXACT_PROPORTIONS)
def test_remedy_for_inexact_proportions_gives_the_true_mean(scenario, family):
    table = simulate_proportions()
    table["y"] = INEXACT_PROPORTIONS[scenario](table["y"])
    options = {"exposure": "trials", "family": family}
    successes = run_remedy(capture_error("proportions", table, **options), "successes,", table)
    assert fdmean.fit(successes, **options).predict(4).item() == pytest.approx(0.4, abs=0.03)


def test_arbitrary_fractions_raise_only_with_the_binomial_family():
    table = simulate_proportions()
    table["y"] = np.random.default_rng(0).beta(4, 6, len(table))
    capture_error("proportions", table, exposure="trials", family="binomial")
    assert fdmean.fit(table, exposure="trials").family == "positive"


def test_rounded_fractions_are_amounts_with_the_positive_family():
    table = simulate_proportions().round(1)
    assert fdmean.fit(table, exposure="trials", family="positive").family == "positive"


def test_remedy_for_proportions_in_every_library(library):
    table = convert_table(library, simulate_proportions())
    error = capture_error("proportions", table, exposure="trials")
    fit = fdmean.fit(run_remedy(error, "successes,", table), exposure="trials")
    assert fit.predict(4).item() == pytest.approx(0.4, abs=0.03)


@pytest.mark.filterwarnings("ignore::UserWarning:dask")
@pytest.mark.parametrize(
    ("values", "code", "prefix"),
    [
        ([1, 2], "one-two-coding", "2 is the event, recode it with"),
        ([2, 1], "one-two-coding", "1 is the event, recode it with"),
        (["no", "yes"], "binary-labels", "0, with"),
        (["normal", "abnormal"], "binary-labels", "0, with"),
    ],
)
def test_remedy_for_a_recoded_binary_outcome_in_every_library(library, values, code, prefix):
    events = simulate_events()
    table = convert_table(library, events.assign(y=np.array(values)[events.y]))
    fit = fdmean.fit(run_remedy(capture_error(code, table), prefix, table))
    np.testing.assert_allclose(fit.predict(4), fdmean.fit(events).predict(4), rtol=1e-6)


def test_one_two_coding_is_numeric_with_the_gaussian_family():
    table = simulate_events().eval("y = y + 1")
    fit = fdmean.fit(table, family="gaussian")
    assert fit.predict(table["t"].unique()).mean() == pytest.approx(table["y"].mean(), abs=0.02)
    capture_error("one-two-coding", table, family="binomial")
