from functools import cache

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from assertions import assert_data_error, assert_fit_warning
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal
from studies import (
    compute_sine_mean,
    convert_to_dates,
    get_comparison,
    get_fit,
    simulate_group,
    simulate_study,
)

import fdmean

pytestmark = pytest.mark.filterwarnings("error::fdmean.FitWarning")


@cache
def get_adjusted_fit():
    table = simulate_study()
    number = pd.factorize(table["subject"])[0]
    table = table.assign(age=30 + number * 7 % 46, arm=np.where(number % 2, "drug", "control"))
    table["y"] += 0.1 * table["age"] - 2 * (table["arm"] == "drug")
    return fdmean.fit(table, "a", covariates=["age", "arm"])


@pytest.mark.parametrize("method", ["spline", "local"])
@pytest.mark.parametrize("pick", [lambda rows: rows, lambda rows: rows["t"]])
def test_fitted_values_line_up_with_their_rows(method, pick):
    rows = pd.DataFrame({"t": [3, 1, np.nan, 2, 50]}, index=[1, 2, 3, 3, 0])
    rows["fitted"] = get_fit(method).predict(pick(rows))
    assert_allclose(rows["fitted"], np.insert(get_fit(method).predict([3, 1, 2, 50]), 2, np.nan))


def test_missing_date_and_a_table_with_no_times_give_nan():
    result, rows = (
        fdmean.fit(convert_to_dates(simulate_study()), "a"),
        convert_to_dates(simulate_group("a", subjects=1)),
    )
    rows.loc[2, "t"] = pd.NaT
    assert result.predict(rows).isna().tolist() == [False, False, True, False, False, False]
    assert result.predict(rows.loc[[2]]).isna().all()
    assert result.predict(rows.head(0)).empty


def test_code_for_a_missing_time_gives_nan():
    rows = simulate_group("a", span=(10, 90))
    rows.loc[[3, 40], "t"] = 999
    fitted = fdmean.fit(rows, missing=[999]).predict(rows)
    assert fitted.index[fitted.isna()].tolist() == [3, 40]


def test_band_keeps_a_tables_index():
    rows = simulate_group("a", subjects=2).iloc[::-2]
    assert_allclose(
        rows.assign(fitted=get_fit().band(rows)["estimate"])["fitted"], get_fit().predict(rows)
    )


def test_covariates_are_used():
    rows = pd.DataFrame({"t": 50, "age": [30, 75, 30], "arm": ["control", "control", "drug"]})
    fitted, effects = get_adjusted_fit().predict(rows), get_adjusted_fit().effects()["estimate"]
    assert_allclose(fitted, compute_sine_mean(50) + np.array([3, 7.5, 1]), atol=0.35)
    assert_allclose(fitted[1:] - fitted[0], [45, 1] * effects)


def test_absent_covariates_stay_at_their_average_and_missing_ones_give_nan():
    rows = pd.DataFrame({"t": 50, "arm": ["control", "drug", None]})
    fitted = get_adjusted_fit().predict(rows)
    assert fitted.mean() == pytest.approx(
        get_adjusted_fit().predict(rows[["t"]])[0]
    )  # half take the drug
    assert fitted.isna().tolist() == [False, False, True]


@pytest.mark.parametrize("column", [{"arm": "placebo"}, {"age": "old"}, {"age": np.inf}])
def test_unknown_covariate_level_is_rejected(column):
    with assert_data_error("unknown-covariate-value", *column, *column.values()):
        get_adjusted_fit().predict(pd.DataFrame({"t": [50]} | column))


def test_ignored_covariates_emit_a_warning():
    rows = pd.DataFrame({"t": [50], "age": 75})
    for ask in (get_adjusted_fit().band, get_adjusted_fit().target_only.predict):
        with assert_fit_warning("covariates-ignored", "'age'"):
            ask(rows)
    slope = get_adjusted_fit().derivative()
    assert slope.predict(rows).item() == slope.predict(50).item()


def test_rows_of_another_group_emit_a_warning():
    for curve in (get_fit(), get_fit("local"), get_comparison().curves[0]):
        with assert_fit_warning("other-groups", "'stranger'", "'a'"):
            curve.predict(simulate_group("stranger", span=(10, 90)))
    assert len(get_comparison().predict(simulate_group("b", span=(10, 90)))) == 180


def test_dask_and_arrow_tables_give_the_same_values():
    rows = simulate_group("a", span=(10, 90)).assign(age=np.arange(180) / 3).iloc[7:]
    lazy = get_adjusted_fit().predict(dd.from_pandas(rows, npartitions=3))
    assert_series_equal(lazy.compute(scheduler="sync"), get_adjusted_fit().predict(rows))
    assert_allclose(
        get_adjusted_fit().predict(pa.Table.from_pandas(rows)), get_adjusted_fit().predict(rows)
    )


def test_standard_errors_use_the_covariates_of_each_row():
    table = fdmean.simulate(n_t=30, m_t=6, n_s=0)
    table = table.assign(age=table["subject"] % 7, dose=table["subject"] % 7 + table["subject"] % 3)
    fit = fdmean.fit(table, covariates=["age", "dose"])
    step, middle = np.array([30.0, -20.0]), table[["age", "dose"]].mean().to_numpy()
    rows = pd.DataFrame(
        [middle, middle + step, middle - step, [np.nan, 1]], columns=["age", "dose"]
    )
    rows = rows.assign(t=0.5)
    estimates, variance = fit.estimates(rows), fit.estimates(rows)["se"] ** 2
    np.testing.assert_allclose(estimates["estimate"], fit.predict(rows))
    band = fit.band(0.5)[estimates.columns]
    np.testing.assert_allclose(fit.estimates(rows[["t"]].head(1)), band)
    # The band also counts the error of the covariates' average, and a given row has none.
    assert 0.95 < estimates["se"][0] / band["se"][0] < 1
    # The covariance of the curve and the effects cancels between opposite steps.
    added = (variance[1] + variance[2]) / 2 - variance[0]
    assert added == pytest.approx(step @ fit.effects_covariance().to_numpy() @ step)
    assert fit.effects_covariance().iloc[0, 1] < 0
    assert estimates.iloc[3].isna().all()


@pytest.mark.parametrize("sources", [[], "s"])
def test_fitted_table_may_be_passed_back_with_its_baseline_rows(sources):
    target_rows, source_rows = (
        simulate_group(name, visits=[0, 20, 40, 70], seed=k) for k, name in enumerate("as")
    )
    fit = fdmean.fit(pd.concat([target_rows, source_rows]), "a", baseline=0, sources=sources)
    later, components = target_rows[target_rows["t"] > 0], fit.components(1)
    assert_series_equal(fit.predict(target_rows), fit.predict(later).reindex(target_rows.index))
    assert fit.predict_subjects(target_rows, 40).equals(fit.predict_subjects(later, 40))
    assert components.scores(target_rows).equals(components.scores(later))
