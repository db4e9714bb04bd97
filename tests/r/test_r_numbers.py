"""The tables that checks/numbers.R exports equal those of Python, to within 1e-10."""

from dataclasses import asdict
from functools import cache

import numpy as np
import pandas as pd
import pytest
from r_tools import ROUTES

import fdmean
from fdmean import datasets

STUDY = fdmean.simulate(n_t=12, m_t=6, n_s=20, m_s=8)
HOURS = pd.to_timedelta((STUDY["t"] * 2000).round(), unit="h")
DAYS = pd.date_range("2020-03-07", "2020-07-25")  # R's default grid for a Date column.


@cache
def fit_covid():
    return fdmean.fit(datasets.covid(), "us-states")


@cache
def compare_covid():
    return fdmean.compare(datasets.covid(), "us-states", "europe")


def fit_study(t=STUDY["t"], **options):
    return fdmean.fit(STUDY.assign(t=t), "target", **options)


def fit_local():
    method = fdmean.Local(degree=2, repeats=3, source_bandwidth=[1 / 2, 1 / 4])
    return fit_study(sources="s1", method=method, seed=3)


def tabulate_effects():
    pbc = datasets.pbc().assign(w=lambda table: 1 + table["subject"] % 3)
    columns = {"t": "day", "y": "albumin", "weights": "w", "covariates": ["age", "treatment"]}
    table = fdmean.fit(pbc, "men", domain=(None, 3000), **columns).effects()
    return table.assign(scale=table.columns.name).rename_axis(columns=None)


def tabulate_peak():
    table = fit_study().peak((0.2, 0.8), lowest=True)[["estimate", "lower", "upper"]]
    names = [f"{row}{end}" for row in table.index for end in ("", "_lower", "_upper")]
    return pd.DataFrame([table.to_numpy().ravel()], columns=names)


def tabulate_rates():
    rates = fdmean.rates("independent", n_t=400, m_t=5, n_s=1000, m_s=50, k=2, alpha_m=1.5)
    return pd.DataFrame([asdict(rates) | {"minimax": rates.minimax}])


def tabulate_band_with_time_zone():
    start = pd.Timestamp("2021-03-01", tz="America/New_York")
    noons = pd.DatetimeIndex(["2021-03-10 12:00", "2021-04-10 12:00"], tz=start.tz)
    return fit_study(start + HOURS).band(noons)


TABLE_FACTORIES = {
    "predict": lambda: {"estimate": fit_covid().predict(["2020-04-18", "2020-06-21"]).to_numpy()},
    "band": lambda: fit_covid().band(DAYS),
    "simultaneous": lambda: fit_covid().band(DAYS, level=0.9, simultaneous=True, transform=np.exp),
    "groups": lambda: fit_covid().groups,
    "describe": lambda: fdmean.describe(datasets.pbc()),
    "target_only": lambda: fit_covid().target_only.band(DAYS, level=0.5),
    "borrowing": lambda: fit_covid().borrowing(),
    "validate": lambda: fit_study().validate(),
    "variance_components": lambda: fit_study().variance_components(),
    "derivative": lambda: fit_covid().derivative("week").band(DAYS),
    "change": lambda: fit_covid().change(
        *pd.to_datetime(["2020-03-14", "2020-04-18"]), transform=np.exp
    ),
    "area": lambda: fit_covid().area(per="week", level=0.8),
    "peak": tabulate_peak,
    "crossing": lambda: fit_covid().crossing(0.5),
    "subjects": lambda: fit_study().predict_subjects(STUDY[STUDY["subject"] < 2], [0.25, 0.5]),
    "plan": lambda: fit_study().plan(20, [4, 8], "common"),
    "difference": lambda: compare_covid().band(DAYS, simultaneous=True),
    "p_value": lambda: {"p_value": [compare_covid().p_value]},
    "windows": lambda: compare_covid().windows(0.99),
    "group_curve": lambda: compare_covid().curves[1].band(DAYS, level=0.5),
    "rates": tabulate_rates,
    "simulate": lambda: fdmean.simulate(
        "common", n_t=3, m_t=4, n_s=2, m_s=5, seed=7, mean=np.sin, source_means=[np.cos]
    ),
    "weather": datasets.weather,
    "growth": datasets.growth,
    "periodic": lambda: fit_study(method=fdmean.Spline(period=1)).band(),
    "effects": tabulate_effects,
    "local": lambda: fit_local().predict().to_frame(),
    "local_fits": lambda: {
        "estimate": np.concatenate([f.params for f in fit_local().local_fits()])
    },
    "time_zone": tabulate_band_with_time_zone,
    "duration": lambda: fit_study(HOURS).area(per="week")[["estimate", "se"]],
}


def to_r_numbers(column):
    """Convert times to the numbers that R stores: days, or seconds for POSIXct."""
    if column.dtype.kind == "m":
        return column / pd.Timedelta(days=1)
    if column.dtype.kind != "M":
        return column
    unit = pd.Timedelta(seconds=1) if column.dt.tz else pd.Timedelta(days=1)
    return (column - pd.Timestamp(0, tz=column.dt.tz)) / unit


@pytest.mark.parametrize("name", TABLE_FACTORIES)
@pytest.mark.parametrize("route", ROUTES)
def test_r_table_equals_python_table(run_checks, route, name):
    directory = run_checks(route)
    assert (directory / f"{name}.outcome").read_text() == "passed\n"
    r_table = pd.read_csv(directory / f"{name}.csv", float_precision="round_trip")
    expected = pd.DataFrame(TABLE_FACTORIES[name]())
    expected = expected.reset_index(drop=expected.index.name is None)
    expected = expected.apply(to_r_numbers)
    assert len(expected)
    pd.testing.assert_frame_equal(r_table, expected, check_dtype=False, rtol=0, atol=1e-10)


@pytest.mark.parametrize("route", ROUTES)
def test_results_that_r_saved_load_in_python(run_checks, route):
    for name, expected in (("fit", fit_covid()), ("comparison", compare_covid())):
        loaded = fdmean.load(run_checks(route) / f"r-{name}.json")
        pd.testing.assert_frame_equal(loaded.band(), expected.band(), rtol=0, atol=1e-10)
        assert str(loaded) == str(expected)
