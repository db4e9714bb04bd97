"""Binary rows that end at the first event are refused, and both remedies give the true share."""

import numpy as np
import pandas as pd
import pytest
from misread_tables import capture_error, run_remedy
from visit_tables import convert_table

import fdmean
from fdmean.preprocessing import Columns, read_table

CODE = "terminal-events"
TIMES = np.array([0, 2, 4, 8, 12, 16, 20, 24.0])
CUMULATIVE_SHARE = 1 - np.exp(-24 / 20)
SHARE_AT_RISK = 1 - np.exp(-4 / 20)
CUMULATIVE_PREFIX = "later visits with"
AT_RISK_PREFIX = "of its own with"


def build_long_table(values, times=TIMES):
    subject_count, visit_count = values.shape
    subjects = np.arange(subject_count).repeat(visit_count)
    times = np.broadcast_to(times, values.shape).ravel()
    return pd.DataFrame({"subject": subjects, "t": times, "y": values.ravel()}).dropna()


def apply_dropout(rng, values, probability):
    """Remove all visits after one at which the subject leaves, with this probability."""
    has_left = np.cumsum(rng.random(values.shape) < probability, axis=1) > 0
    values = values.astype(float)
    values[:, 1:][has_left[:, :-1]] = np.nan
    return values


def simulate_terminal_events(subject_count=200, seed=0, dropout=0.0, times=TIMES):
    rng = np.random.default_rng(seed)
    has_event = rng.exponential(20, (subject_count, 1)) <= times
    return build_long_table(apply_dropout(rng, has_event, np.where(has_event, 1, dropout)), times)


@pytest.mark.parametrize("dropout", [0, 0.08])
def test_both_remedies_give_the_true_share(dropout):
    table = simulate_terminal_events(3000, dropout=dropout)
    error = capture_error(CODE, table)
    cumulative = fdmean.fit(run_remedy(error, CUMULATIVE_PREFIX, table))
    assert cumulative.predict([24]).item() == pytest.approx(CUMULATIVE_SHARE, abs=0.03)
    at_risk = fdmean.fit(run_remedy(error, AT_RISK_PREFIX, table))
    assert at_risk.predict([20]).item() == pytest.approx(SHARE_AT_RISK, abs=0.035)


RECODINGS = {
    "percent": lambda table: table.assign(y=100 * table["y"]),
    "survival status": lambda table: table.assign(y=1 + table["y"]),
    "event-free indicator": lambda table: table.assign(y=1 - table["y"]),
    "boolean": lambda table: table.assign(y=table["y"] > 0),
    "text": lambda table: table.assign(y=table["y"].astype(str)),
    "dates": lambda table: table.assign(t=pd.to_datetime(table["t"], unit="D")),
}


@pytest.mark.parametrize("recoding", RECODINGS)
def test_carry_forward_completes_the_table(recoding):
    table = RECODINGS[recoding](simulate_terminal_events())
    completed = run_remedy(capture_error(CODE, table), CUMULATIVE_PREFIX, table)
    assert (completed.groupby("subject")["t"].nunique() == len(TIMES)).all()
    assert len(completed) == 200 * len(TIMES)


def test_error_and_remedies_in_every_library(library):
    table = convert_table(library, simulate_terminal_events())
    error = capture_error(CODE, table)
    assert "end at its first 1 in column 'y'" in str(error)
    completed = fdmean.describe(run_remedy(error, CUMULATIVE_PREFIX, table))
    assert completed["rows"].sum() == 200 * len(TIMES)
    assert fdmean.describe(run_remedy(error, AT_RISK_PREFIX, table))["visits"].item() == 1


@pytest.mark.parametrize("seed", range(5))
def test_small_studies_are_refused(seed):
    capture_error(CODE, simulate_terminal_events(25, seed))


def test_error_despite_one_row_after_an_event():
    table = simulate_terminal_events()
    stray_row = table[(table["y"] == 1) & (table["t"] == 4)].head(1).assign(t=8.0)
    capture_error(CODE, pd.concat([table, stray_row]))


def test_one_arm_of_a_comparison_is_refused():
    complete = build_long_table(1.0 * (np.random.default_rng(0).random((200, 8)) < 0.3))
    table = pd.concat([simulate_terminal_events().assign(group="a"), complete.assign(group="b")])
    capture_error(CODE, table, fdmean.compare, a="a", b="b", nested=True)


def test_remedies_run_when_the_ids_are_index_levels():
    table = simulate_terminal_events().set_index(["subject", "t"])
    error = capture_error(CODE, table)
    assert len(run_remedy(error, CUMULATIVE_PREFIX, table)) == 200 * len(TIMES)
    assert run_remedy(error, AT_RISK_PREFIX, table)["subject"].is_unique


def test_single_trials_are_refused_and_person_time_is_accepted():
    table = simulate_terminal_events().assign(trials=1, days=28.0)
    capture_error(CODE, table, exposure="trials")
    assert fdmean.fit(table, exposure="days").family == "poisson"


def test_irregular_visits_get_no_carry_forward_code():
    times = np.sort(np.random.default_rng(1).uniform(0, 24, (200, 6)), axis=1)
    message = str(capture_error(CODE, simulate_terminal_events(times=times)))
    assert "Kaplan-Meier" in message
    assert CUMULATIVE_PREFIX not in message


def simulate_ordinary_table(scenario, subject_count, rng):
    shape = subject_count, len(TIMES)
    recurrent = rng.normal(size=(subject_count, 1)) + rng.normal(size=shape) > 0.7
    absorbing = rng.exponential(20, (subject_count, 1)) <= TIMES
    values = {
        "dropout": lambda: apply_dropout(rng, recurrent, 0.25),
        "dropout after events": lambda: apply_dropout(rng, recurrent, 0.05 + 0.3 * recurrent),
        "rare events": lambda: apply_dropout(rng, rng.random(shape) < 0.01, 0.15),
        "absorbing state": lambda: apply_dropout(rng, absorbing, 0.1),
        "events at the last visit": lambda: 1.0 * (recurrent & (TIMES == 24)),
        "one visit each": lambda: np.where(
            rng.integers(8, size=(subject_count, 1)) == np.arange(8), absorbing, np.nan
        ),
    }
    return build_long_table(values[scenario](), times=7 * TIMES)


@pytest.mark.parametrize(
    "scenario",
    [
        "dropout",
        "dropout after events",
        "rare events",
        "absorbing state",
        "events at the last visit",
        "one visit each",
    ],
)
@pytest.mark.filterwarnings("ignore::fdmean.FitWarning")
def test_ordinary_binary_tables_are_accepted(scenario):
    rng = np.random.default_rng(0)
    for subject_count in [10, 30, 100, 500] * 3:
        table = simulate_ordinary_table(scenario, subject_count, rng)
        data = read_table(table, Columns(), targets=[None])
        assert data.sample.statistics.row_counts.sum() == len(table)
