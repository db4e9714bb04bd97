"""Boolean options reject other types, since a string such as "False" is truthy."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error

import fdmean


@cache
def build_table():
    rng = np.random.default_rng(0)
    subject, t = np.divmod(np.arange(120), 5)
    y = t + rng.normal(size=len(t))
    return pd.DataFrame(
        {"subject": subject, "group": np.where(subject % 2, "a", "b"), "t": t, "y": y}
    )


@cache
def build_result(function, *arguments):
    return function(build_table(), *arguments)


TABLE_CALLS = [
    (fdmean.fit, ("a",), ["nested", "progress"]),
    (fdmean.fit_all, (), ["nested", "progress"]),
    (fdmean.compare, ("a", "b"), ["nested", "paired", "progress"]),
    (fdmean.compare_all, (), ["nested", "paired", "progress"]),
    (fdmean.describe, (), ["nested"]),
    (fdmean.plot, (), ["nested"]),
    (fdmean.plot_data, (), ["nested"]),
]
RESULT_METHODS = [
    ((fdmean.fit, "a"), "band", "simultaneous"),
    ((fdmean.fit, "a"), "plot", "simultaneous"),
    ((fdmean.fit, "a"), "plot_data", "simultaneous"),
    ((fdmean.fit, "a"), "peak", "lowest"),
    ((fdmean.compare, "a", "b"), "plot_curves", "simultaneous"),
    ((fdmean.fit_all,), "band", "simultaneous"),
    ((fdmean.fit_all,), "plot", "same_scale"),
    ((fdmean.compare_all,), "plot", "simultaneous"),
]


@pytest.mark.parametrize(("function", "arguments", "options"), TABLE_CALLS)
@pytest.mark.parametrize("value", ["False", 1, np.nan, [True]], ids=repr)
def test_table_calls_reject_non_booleans(function, arguments, options, value):
    for option in options:
        with assert_data_error("invalid-argument", option, repr(value)):
            function(build_table(), *arguments, **{option: value})


@pytest.mark.parametrize(("call", "method", "option"), RESULT_METHODS)
@pytest.mark.parametrize("value", ["False", 0, None], ids=repr)
def test_result_methods_reject_non_booleans(call, method, option, value):
    with assert_data_error("invalid-argument", option, repr(value)):
        getattr(build_result(*call), method)(**{option: value})


def test_numpy_booleans_are_accepted():
    restarted_ids = build_table().assign(subject=lambda table: table.subject // 2)
    fit = fdmean.fit(restarted_ids, "a", nested=np.True_, progress=np.False_)
    assert fit.groups.subjects.tolist() == [12, 12]
    pd.testing.assert_frame_equal(fit.band(simultaneous=np.True_), fit.band(simultaneous=True))
    with assert_data_error("id-in-multiple-groups", "nested=True"):
        fdmean.fit(restarted_ids, "a", nested=np.False_)
