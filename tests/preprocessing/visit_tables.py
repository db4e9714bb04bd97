"""Simulate a small valid table with a known mean curve, and compare fits of its variants."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdmean

DAYS = np.array([3.0, 20.0, 41.0, 60.0, 77.0])
FIRST_DAY = pd.Timestamp("2024-01-01")
METHODS = {"spline": "spline", "local": fdmean.Local(repeats=2)}


def compute_true_mean(day):
    return 10 + 2 * np.sin(day / 20)


def simulate_visits(sizes=(20, 30, 30), count=6, seed=0, noise=0.3, days=None):
    """Simulate groups "a", "b", ... of `sizes` subjects, each group one unit above the previous.

    Each subject has `count` visits on random integer days from 0 to 80, unless `days` is given.
    """
    rng = np.random.default_rng(seed)
    group_index = np.repeat(np.arange(len(sizes)), sizes)
    subject_count = len(group_index)
    if days is None:
        days = np.sort([rng.choice(81, count, replace=False) for _ in group_index], axis=1)
    days = np.broadcast_to(days, (subject_count, np.shape(days)[-1])).astype(float)
    subject_effects = noise * rng.normal(size=(subject_count, 1))
    y = compute_true_mean(days) + group_index[:, None] + subject_effects
    y = y + noise * rng.normal(size=days.shape)
    subject = np.repeat(np.arange(subject_count), days.shape[1])
    labels = np.array([chr(97 + k) if k < 26 else f"g{k}" for k in range(len(sizes))])
    group = labels[group_index][subject]
    return pd.DataFrame({"subject": subject, "group": group, "t": days.ravel(), "y": y.ravel()})


def to_dates(days):
    return FIRST_DAY + pd.to_timedelta(days, unit="D")


def replace_values(table, column, rows, value):
    """Return a copy with `value` in `rows` of `column`, whose dtype is widened to hold it."""
    dtype = object if isinstance(value, str) or table[column].dtype.kind == "O" else float
    table = table.astype({column: dtype})
    table.loc[rows, column] = value
    return table


def fit_curve(table, method, target="a", at=DAYS, **options):
    return fdmean.fit(table, target, method=METHODS[method], **options).predict(at).to_numpy()


@cache
def fit_clean_curve(method):
    return fit_curve(simulate_visits(), method)


def assert_same_curve(actual, expected):
    # The inputs differ only by rounding, but the search for the smoothing can magnify it.
    assert_allclose(actual, expected, rtol=1e-6)


def get_error_message(table, call=fdmean.fit, **options):
    with pytest.raises(fdmean.DataError) as caught:
        call(table, **options)
    return str(caught.value)


def convert_table(library, table):
    """Return the rows in a table of `library`, shuffled so that subjects span partitions."""
    table = table.sample(frac=1, random_state=0).reset_index(drop=True)
    if library == "dask":
        return pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=3)
    if library == "polars":
        return pytest.importorskip("polars").from_pandas(table)
    if library == "arrow":
        return pytest.importorskip("pyarrow").table(table)
    return table
