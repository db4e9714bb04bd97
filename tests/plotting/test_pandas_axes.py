"""Curves on axes that already show a pandas time series."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from studies import convert_to_dates, simulate_group

import fdmean


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def get_line(ax, role):
    return next(line for line in ax.lines if line.get_label() == f"_{role}")


@pytest.mark.filterwarnings("ignore:Period.*deprecated")
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("frequency", ["6h", "D", "B", "W-SAT", "MS", "ME", "QS"])
def test_curve_lines_up_with_a_pandas_time_series(frequency, zone):
    dates = pd.date_range("2024-01-01", periods=9, freq=frequency, tz=zone)
    table = simulate_group("a", visits=np.arange(9))
    table["t"] = dates[table["t"].astype(int)]
    ax = pd.Series(1.0, dates[:5]).plot(ax=pyplot.subplots()[1])
    reference = pd.Series(1.0, dates).plot(ax=pyplot.subplots()[1])
    expected = reference.lines[0].get_xydata()[[0, -1], 0]
    x = get_line(fdmean.fit(table).plot(ax), "estimate").get_xdata()
    assert_allclose(x[[0, -1]], expected, rtol=0, atol=1e-6)
    assert (np.diff(x) >= 0).all()
    assert ax.get_xlim()[1] >= expected[1]
    ax.figure.canvas.draw()


def test_curve_lines_up_with_pandas_durations():
    table = convert_to_dates(simulate_group("a", visits=np.arange(9)))
    table["t"] -= table["t"].min()
    ax = pd.Series(1.0, pd.timedelta_range(0, periods=9, freq="D")).plot(ax=pyplot.subplots()[1])
    expected = ax.lines[0].get_xydata()[[0, -1], 0]
    assert_allclose(get_line(fdmean.fit(table).plot(ax), "estimate").get_xdata()[[0, -1]], expected)
