"""The public namespace, the accessor, and the options that the public functions share."""

import inspect
import pickle
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pytest
from assertions import assert_data_error
from pandas.testing import assert_frame_equal

import fdmean
from fdmean.core.sample import build_sample_from_arrays
from fdmean.reporting import progress

TABLE = fdmean.simulate("independent", n_t=20, m_t=6, n_s=30, m_s=10)
DEFERRED_LIBRARIES = [
    "statsmodels",
    "matplotlib",
    "rpy2",
    "dask",
    "tqdm",
    "scipy.stats",
    "scipy.interpolate",
]


def test_import_does_not_load_slow_libraries():
    code = f"import sys, fdmean; print([x for x in {DEFERRED_LIBRARIES} if x in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_dir_lists_public_names_without_internal_modules():
    listed_names = {name for name in dir(fdmean) if not name.startswith("__")}
    assert listed_names == set(fdmean.__all__)
    assert not listed_names & {"api", "core", "pipeline", "state"}


def test_accessor_matches_function_and_leaves_table_unchanged():
    column_names = {"subject": "id", "group": "arm", "t": "day", "y": "score"}
    table = TABLE.rename(columns=column_names)
    original_table = table.copy()
    accessor_fit = table.fdmean.fit("target", **column_names)
    assert_frame_equal(accessor_fit.band(), fdmean.fit(TABLE, "target").band())
    assert table.fdmean.describe(**column_names)["rows"].sum() == len(table)
    assert_frame_equal(table, original_table)


@pytest.mark.parametrize(
    "name", ["describe", "plot", "fit", "fit_all", "compare", "compare_all", "reference"]
)
def test_accessor_method_has_the_parameters_of_its_function(name):
    _, *expected_parameters = inspect.signature(getattr(fdmean, name)).parameters.values()
    method = getattr(TABLE.fdmean, name)
    assert list(inspect.signature(method).parameters.values()) == expected_parameters
    assert "Parameters" in method.__doc__


@pytest.mark.parametrize(
    ("name", "options"),
    [("spline", fdmean.Spline()), ("local", fdmean.Local())],
)
def test_method_name_and_float_seed_equal_default_options_and_integer_seed(name, options):
    fit_by_name = fdmean.fit(TABLE, "target", method=name, seed=3.0)
    assert fit_by_name.to_json() == fdmean.fit(TABLE, "target", method=options, seed=3).to_json()


def test_period_is_in_units_of_the_time_column():
    fit = fdmean.fit(TABLE.assign(t=48 * TABLE["t"]), "target", method=fdmean.Spline(period=24))
    assert np.ptp(fit.predict([7, 31]).to_numpy()) < 1e-9


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("method", "gam"),
        ("method", fdmean.Spline),
        ("family", "gamma"),
        ("seed", 1.5),
        ("seed", -1),
        ("seed", None),
    ],
)
def test_invalid_option_is_rejected(option, value):
    with assert_data_error("invalid-argument", option, repr(value)):
        fdmean.fit(TABLE, "target", **{option: value})


def test_negative_period_is_rejected():
    with assert_data_error("invalid-duration", -1):
        fdmean.fit(TABLE, "target", method=fdmean.Spline(period=-1))


def test_dask_fit_has_auxiliary_curves_but_no_rows():
    dask_fit = fdmean.fit(dd.from_pandas(TABLE, npartitions=3), "target")
    pandas_fit = fdmean.fit(TABLE, "target")
    assert_frame_equal(dask_fit.target_only.band(), pandas_fit.target_only.band(), rtol=1e-6)
    assert set(pandas_fit.plot_data()) - set(dask_fit.plot_data()) == {"rows"}
    assert str(fdmean.from_json(dask_fit.to_json(), dask_fit.to_arrays())) == str(dask_fit)
    with assert_data_error("rows-unavailable", "Dask"):
        dask_fit.validate()


@pytest.mark.parametrize("method", ["spline", "local"])
@pytest.mark.parametrize(
    ("progress_option", "is_terminal", "is_slow", "expects_progress"),
    [
        (True, False, False, True),
        (False, True, True, False),
        (None, False, True, False),
        (None, True, False, False),
        (None, True, True, True),
    ],
)
def test_progress_is_shown_on_request_or_for_slow_work_in_a_terminal(
    capsys, monkeypatch, method, progress_option, is_terminal, is_slow, expects_progress
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0 if is_slow else 1e6)
    fdmean.fit(TABLE, "target", method=method, progress=progress_option)
    assert ("Fitting" in capsys.readouterr().err) == expects_progress


def test_pickled_sample_omits_its_progress_counter():
    sample = build_sample_from_arrays([0, 0, 1], [0, 1, 0.5], [1, 2, 3])
    with progress.show_pass_progress(sample, True) as tracked_sample:
        assert isinstance(pickle.loads(pickle.dumps(tracked_sample)).blocks, type(sample.blocks))
