"""Ratios are drawn on a log axis, and other curves on a linear one."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from support.trials import simulate_events

import fdmean


@pytest.mark.parametrize("method", ["spline", "visits"])
def test_ratio_axis_is_logarithmic_and_contains_the_estimates(method):
    table = simulate_events([2] * 3 + [0] * 5, 3)
    options = {"scale": "ratio", "family": "poisson", "method": method}
    result = fdmean.compare(table, "a", "b", **options)
    for plottable in (result, fdmean.compare_all(table, "b", **options)):
        ax = plottable.plot(Figure().subplots())
        low, high = ax.get_ylim()
        assert ax.get_yscale() == "log"
        assert 0.02 < low < min(result.predict().min(), 1)
        assert result.predict().max() < high
    assert result.plot_curves(Figure().subplots()).get_yscale() == "linear"
    assert result.plot(Figure().subplots(), transform=np.log1p).get_yscale() == "linear"


def test_difference_is_linear_unless_exponentiated():
    result = fdmean.compare(simulate_events([2] * 6, 0.3), "a", "b", family="gaussian")
    assert result.plot(Figure().subplots()).get_yscale() == "linear"
    assert result.plot(Figure().subplots(), transform=np.exp).get_yscale() == "log"
    assert result.plot(Figure().subplots(), transform=lambda y: y + 1).get_yscale() == "linear"


def test_narrow_ratio_axis_has_several_ticks():
    table = simulate_events([20] * 8, 1.1)
    ax = fdmean.compare(table, "a", "b", scale="ratio", family="poisson").plot(Figure().subplots())
    low, high = ax.get_ylim()
    assert sum(low <= tick <= high for tick in ax.get_yticks()) >= 3
