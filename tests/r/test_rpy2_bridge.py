"""R data frames as arguments of Python functions, and Python results as R objects."""

import datetime
from unittest.mock import Mock, create_autospec

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_names_values
from pandas.testing import assert_frame_equal
from rpy2 import rinterface, robjects
from rpy2.robjects import pandas2ri, r

import fdmean
from fdmean.estimators.spline.method import SplineModel
from fdmean.r import cache, entry

STUDY = fdmean.simulate(n_t=12, m_t=6, n_s=20, m_s=8)


@pytest.fixture
def r_frame():
    """STUDY as an R data frame."""
    fdmean.r.attach()
    return r("fd_simulate(n_t = 12, m_t = 6, n_s = 20, m_s = 8)")


def assert_tables_close(actual, expected):
    assert_frame_equal(actual, expected, rtol=0, atol=1e-10)


def test_r_data_frame_gives_the_same_results_as_pandas(r_frame):
    fit = fdmean.fit(STUDY, "target")
    assert_tables_close(fdmean.fit(r_frame, "target").band(), fit.band())
    assert_tables_close(
        fdmean.compare(r_frame, "s1", "s2").band(), fdmean.compare(STUDY, "s1", "s2").band()
    )
    assert_tables_close(
        fit.predict_subjects(r["head"](r_frame, 12), 0.5), fit.predict_subjects(STUDY[:12], 0.5)
    )


def test_r_data_frame_keeps_missing_values_and_time_zone(r_frame):
    tibble_with_na = r("""function(d) {
        d$y <- replace(as.integer(100 * d$y), 2, NA)
        d$t <- as.POSIXct("2021-03-01", "Europe/Paris") + 3600 * round(1000 * d$t)
        tibble::as_tibble(d)
    }""")(r_frame)
    groups = fdmean.fit(tibble_with_na, "target").groups
    assert groups["dropped"].tolist() == [1, 0, 0]
    assert str(groups["start"].dt.tz) == "Europe/Paris"


@pytest.mark.parametrize(
    ("statement", "options", "code", "values"),
    [
        ("d$y[3] <- Inf", {}, "infinite-value", ["'y'", "row 3"]),  # R numbers rows from 1.
        ("NULL", {"subject": "subjetc"}, "unknown-column", ["'subjetc'", "'subject'"]),
    ],
)
def test_error_for_r_data_names_r_rows_and_columns(r_frame, statement, options, code, values):
    data = r(f"function(d) {{ {statement}; d }}")(r_frame)
    with assert_data_error(code, *values):
        fdmean.fit(data, "target", **options)


def test_r_object_that_is_not_a_data_frame_is_a_data_error():
    with pytest.raises(fdmean.DataError) as exception_info:
        fdmean.fit(r("1:3"))
    assert_names_values(exception_info.value, "as.data.frame()")


def test_predict_subjects_rejects_an_id_in_two_groups_of_an_r_data_frame(r_frame):
    rows = r("function(d) { d$subject <- 1; d }")(r_frame)
    fit = fdmean.fit(STUDY, "target")
    with assert_data_error("id-in-multiple-groups"):
        fit.predict_subjects(rows)


def test_to_r_equals_the_r_fit_under_the_pandas_converter(r_frame):
    r_fit = r('fdmean(covid_curves(), "us-states")')
    with (robjects.default_converter + pandas2ri.converter).context():
        converted_fit = fdmean.r.to_r(fdmean.fit(fdmean.datasets.covid(), "us-states"))
        assert fdmean.fit(r_frame, "target").groups["rows"].iloc[0] == 72
    call_fields = 'c("formula", "call", "recipes", "response")'
    remove_call_fields = r(f"function(fit) `[<-`(fit, {call_fields}, NULL)")
    assert r["identical"](converted_fit, remove_call_fields(r_fit))[0]


@pytest.mark.parametrize(
    ("t", "r_class"),
    [
        (pd.to_timedelta(STUDY["t"], unit="D"), "difftime"),
        (pd.Timestamp("2021-03-01") + pd.to_timedelta(STUDY["t"], unit="D"), "POSIXct"),
        (pd.Period("2020-01", "M") + (STUDY["t"] * 30).astype(int), "Date"),
        ([datetime.date(2020, 1, 1 + int(30 * t)) for t in STUDY["t"]], "Date"),
    ],
)
def test_python_times_get_the_matching_r_class(t, r_class):
    fit = fdmean.fit(STUDY.assign(t=t), "target")
    r_fit = fdmean.r.to_r(fit)
    times = r["confint"](r_fit).rx2("t")
    assert r_class in times.rclass
    expected = fit.predict()
    if r_class == "Date":  # R's default times are then every day of the range.
        days = pd.date_range(expected.index[0], expected.index[-1])
        assert pd.to_datetime(list(r["format"](times))).tolist() == days.tolist()
        expected = fit.predict(days)
    np.testing.assert_allclose(r["predict"](r_fit, times), expected, atol=1e-8)


def test_fixed_utc_offset_gives_the_same_local_time_in_r():
    t = pd.Timestamp("2021-03-01T00:00+02:00") + pd.to_timedelta(STUDY["t"], unit="D")
    fit = fdmean.fit(STUDY.assign(t=t), "target")
    formatted_time = r('function(fit) format(fit$groups$end[1], "%H:%M")')(fdmean.r.to_r(fit))[0]
    assert formatted_time == fit.groups["end"].iloc[0].strftime("%H:%M")


def test_target_only_fit_is_computed_lazily_and_once(r_frame, monkeypatch):
    fit_target_only = create_autospec(
        SplineModel.fit_target_only, side_effect=SplineModel.fit_target_only
    )
    monkeypatch.setattr(SplineModel, "fit_target_only", fit_target_only)
    cache.load_from_bytes.cache_clear()
    entry.RESULT_CACHE.clear()
    fit = r["fdmean"](r_frame, "target")
    r["predict"](fit)
    r["confint"](fit, t=r_frame.rx2("t")[0])  # A band needs it only at times far from the rows.
    assert fit_target_only.call_count == 0
    r["summary"](fit)
    r["summary"](fit)
    assert fit_target_only.call_count == 1


def test_r_sends_a_fit_only_if_python_has_not_cached_it(r_frame, monkeypatch):
    target_fit = r["fdmean"](r_frame, "target")
    source_fit = r["fdmean"](r_frame, "s1")
    load_from_bytes = Mock(wraps=cache.load_from_bytes)
    monkeypatch.setattr(cache, "load_from_bytes", load_from_bytes)
    entry.RESULT_CACHE.clear()
    expected = list(r["predict"](target_fit))
    assert list(r["predict"](target_fit)) == expected
    assert load_from_bytes.call_count == 1
    assert list(r["predict"](source_fit)) != expected
    assert list(r["predict"](target_fit)) == expected
    assert load_from_bytes.call_count == 3
    entry.RESULT_CACHE.clear()
    assert list(r["predict"](target_fit)) == expected
    assert load_from_bytes.call_count == 4


def test_incompatible_rpy2_error_names_the_install_command(monkeypatch):
    def raise_symbol_error():
        raise Exception("symbol 'R_getVar' not found in library 'libR.so'")

    monkeypatch.setattr(rinterface, "initr", raise_symbol_error)
    with pytest.raises(ImportError, match='pip install rpy2 "rpy2-rinterface<'):
        fdmean.fit(robjects.DataFrame({"t": 1}))


def test_protocol_version_mismatch_is_an_error(r_frame, monkeypatch):
    monkeypatch.setattr(entry, "PROTOCOL_VERSION", 0)
    message = r("tryCatch(covid_curves(), fdmean_error = conditionMessage)")[0]
    assert_names_values(message, "version", "fd_setup()")
