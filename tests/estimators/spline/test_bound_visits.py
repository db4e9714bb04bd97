"""The limits at a scheduled visit whose rows are all at a bound of the family."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fdmean

TIMES = np.array([0, 2, 4, 8, 12, 16.0])
RATES = np.array([0, 0.3, 0.4, 0.4, 0.3, 0.3])


def build_table(values, times=TIMES, group="a"):
    subjects = np.repeat([f"{group}{index}" for index in range(len(values))], len(times))
    columns = {"subject": subjects, "group": group, "t": np.tile(times, len(values))}
    return pd.DataFrame(columns | {"y": 1.0 * values.ravel()})


def draw_events(seed, subject_count=30, rates=RATES):
    return np.random.default_rng(seed).random((subject_count, len(rates))) < rates


@pytest.mark.parametrize("subject_count", [30, 100])
@pytest.mark.parametrize("visit", [0, 2, 5])
def test_only_the_visit_without_events_has_a_lower_limit_of_zero(subject_count, visit):
    for seed in range(4):
        events = draw_events(seed, subject_count, np.roll(RATES, visit))
        band = fdmean.fit(build_table(events)).band(TIMES)
        assert np.flatnonzero(band["lower"] == 0).tolist() == [visit]
        assert band["estimate"].iloc[visit] < 3 / subject_count  # The exact one-sided limit.


@pytest.mark.parametrize("scale", [1, 100])
def test_only_the_visit_with_all_events_has_the_maximum_as_upper_limit(scale):
    for seed in range(4):
        band = fdmean.fit(build_table(scale * ~draw_events(seed))).band(TIMES)
        assert np.flatnonzero(band["upper"] == scale).tolist() == [0]


def test_lower_limit_of_counts_is_zero_between_consecutive_visits_without_events():
    counts = np.random.default_rng(0).poisson([0, 0, 2, 2, 2, 2], (20, 6))
    band = fdmean.fit(build_table(counts), family="poisson").band([0, 1, 2, 4])
    assert (band["lower"] == 0).tolist() == [True, True, True, False]


def test_dense_visits_without_events_by_chance_keep_a_positive_lower_limit():
    times = np.arange(40.0)
    is_zero = []
    for seed in range(8):
        events = draw_events(seed, 15, np.full(40, 0.1))
        lower = fdmean.fit(build_table(events, times)).band(times)["lower"].to_numpy()
        is_zero.extend(lower[~events.any(axis=0)] == 0)
    assert np.mean(is_zero) < 0.15


def test_lower_limit_is_zero_if_the_sources_have_no_event_either():
    table = pd.concat(build_table(draw_events(seed), group=f"g{seed}-") for seed in range(6))
    fits = [fdmean.fit(table, "g0-"), *fdmean.fit_all(table).values()]
    assert [fit.band(0)["lower"].item() for fit in fits] == [0] * 7


def test_an_event_outside_the_subsample_counts():
    events = draw_events(0, 6000)
    events[:2, 0] = True
    assert fdmean.fit(build_table(events)).state.model.curve.bound_intervals is None


def test_limit_is_zero_after_saving_with_dask_and_in_a_comparison():
    table = build_table(draw_events(0))
    fit = fdmean.fit(table)
    both_groups = pd.concat([table, build_table(draw_events(1), group="b")])
    curves = [
        fdmean.from_json(fit.to_json()),
        fdmean.fit(dd.from_pandas(table, npartitions=2)),
        fdmean.compare(both_groups, "a", "b").curves[0],
    ]
    assert [curve.band(0)["lower"].item() for curve in curves] == [0, 0, 0]
