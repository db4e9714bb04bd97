"""The default times of bands, plots and peaks."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from studies import compute_sine_mean, concat_groups, simulate_group

import fdmean


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def get_line(ax, role):
    return next(line for line in ax.lines if line.get_label() == f"_{role}")


def create_short_study(visits=6):
    return concat_groups(
        simulate_group("a", visits=visits, span=(10, 60)),
        simulate_group("s", compute_sine_mean, 80, 10, seed=1),
    )


def test_band_and_plot_extend_to_an_explicit_domain():
    table = create_short_study()
    fit = fdmean.fit(table, "a", domain=(None, 100))
    first_time = table.loc[table["group"] == "a", "t"].min()
    for curve in (fit, fit.target_only, fit.derivative(), fdmean.from_json(fit.to_json())):
        band = curve.band()
        assert_allclose(band["t"].iloc[[0, -1]], [first_time, 100])
        assert band["extrapolated"].iloc[-1]
    assert get_line(fit.plot(), "estimate").get_xdata().max() == 100
    assert fit.plot_data()["sources"]["t"].max() > 90
    assert fdmean.fit_all(table, domain=(0, 100))["a"].band()["t"].max() == 100


def test_summaries_and_other_results_keep_the_range_of_the_rows():
    table = create_short_study()
    fit = fdmean.fit(table, "a", domain=(0, 100))
    assert fit.area()["end"].item() < 60
    assert fit.components().curves.index.max() < 60
    assert fdmean.fit(table, "a").band()["t"].max() < 60
    assert fdmean.compare(table, "a", "s", domain=(0, 100)).band()["t"].max() < 60
    by_visit = fdmean.fit(simulate_group("a", visits=[0, 30, 60]), method="visits", domain=(0, 100))
    assert_allclose(by_visit.band()["t"], [0, 30, 60])


def test_forecast_from_few_visits_has_no_visit_marker():
    fit = fdmean.fit(create_short_study([0, 30, 60]), "a", domain=(0, 100))
    assert_allclose(fit.band()["t"], [0, 30, 60, 100])
    line, markers = (line for line in fit.plot().lines if line.get_label() == "_estimate")
    assert line.get_xdata().max() == 100
    assert_allclose(markers.get_xdata(), [0, 30, 60])


def test_wide_forecast_band_does_not_flatten_the_curve():
    table = simulate_group("a", visits=[0, 20, 40])
    table["y"] = np.random.default_rng(0).poisson(np.exp(table["y"]))
    fit = fdmean.fit(table, domain=(0, 200))
    band = fit.band()
    assert band["estimate"].max() < fit.plot().get_ylim()[1] < band["upper"].max() / 2


def test_plot_shows_the_shape_borrowed_between_visits():
    table = create_short_study([0, 10, 100])
    fit = fdmean.fit(table, "a")
    x, y = get_line(fit.plot(), "estimate").get_data()
    assert_allclose(np.interp(50, x, y), fit.band(50)["estimate"].item(), atol=0.01)
    assert np.interp(50, x, y) > 1.5
    assert_allclose(fit.band()["t"], [0, 10, 100])
    assert "fine_curve" not in fdmean.fit(table, "a", sources=[]).plot_data()


def test_plots_of_compared_groups_show_the_borrowed_shape():
    sparse_groups = [
        simulate_group(label, visits=[0, 10, 100], seed=seed) for seed, label in enumerate("bc", 2)
    ]
    table = concat_groups(create_short_study([0, 10, 100]), *sparse_groups)
    pair = fdmean.compare(table, "a", "b", sources=["s"])
    arms = fdmean.compare_all(table, groups=["a", "b", "c"], sources=["s"])
    for result in (pair, arms):
        assert get_line(result.plot_curves(), "estimate").get_ydata().max() > 1.5


@pytest.mark.parametrize("span", [(-0.17, 1.17), (0.8, 3.1), (-0.4, 0.5)])
def test_times_on_a_cycle_are_within_the_plotted_range(span):
    table = simulate_group("a", lambda t: np.cos(2 * np.pi * (t - 0.2)), visits=12, span=span)
    fit = fdmean.fit(table, method=fdmean.Spline(period=1))
    peak, trough = (fit.peak(lowest=lowest).loc["time"] for lowest in (False, True))
    times = [*peak.iloc[:3], *trough.iloc[:3], *fit.crossing(0)["estimate"]]
    assert pd.Series(times).between(*fit.band()["t"].iloc[[0, -1]]).all()
    assert_allclose([peak["estimate"] % 1, trough["estimate"] % 1], [0.2, 0.7], atol=0.04)
