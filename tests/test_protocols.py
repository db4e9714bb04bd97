"""What holds for every method: features, convergence, and independence from serialization."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from pandas.testing import assert_frame_equal

import fdmean
from fdmean.estimators.base import Feature
from fdmean.estimators.spline.estimator import fit_spline
from fdmean.estimators.spline.state import SplineState
from fdmean.pipeline.options import ESTIMATOR_CLASSES
from fdmean.preprocessing import Columns, read_table
from fdmean.serialization import schema


def simulate_trial(seed=0):
    """Return three arms of 24 subjects at five visits, with a Gaussian y and a count."""
    rng = np.random.default_rng(seed)
    subject, t = np.divmod(np.arange(360), 5)
    age = rng.normal(50, 10, 72)[subject]
    level = rng.normal(size=72)[subject]
    return pd.DataFrame(
        {
            "subject": subject,
            "group": np.array(["a", "b", "c"])[subject % 3],
            "site": subject // 6,
            "t": t,
            "age": age,
            "y": 7.3 * (np.sin(t) + level + rng.normal(size=360)) + 0.2 * age,
            "events": rng.poisson(np.exp(0.6 * t + 0.3 * level)),
        }
    )


TRIAL = simulate_trial()
METHODS = [estimator_class.method for estimator_class in ESTIMATOR_CLASSES]
FEATURES_BY_METHOD = {
    estimator_class.method: estimator_class.features for estimator_class in ESTIMATOR_CLASSES
}


def fit_trial(method, **options):
    return fdmean.fit(TRIAL, "a", method=method, **options)


FEATURE_CALLS = {
    Feature.BASELINE: lambda method: fit_trial(method, baseline=0),
    Feature.CLUSTERS: lambda method: fit_trial(method, cluster="site"),
    Feature.FAMILIES: lambda method: fit_trial(method, y="events", family="poisson"),
    Feature.WEIGHTS: lambda method: fit_trial(method, weights="age"),
    Feature.COVARIATES: lambda method: fit_trial(method, covariates="age").effects(),
    Feature.SOURCES: lambda method: fit_trial(method, sources="b").target_only,
    Feature.EXTERNAL_SOURCES: lambda method: fit_trial(
        method, sources=fdmean.reference(pd.DataFrame({"t": range(5), "y": np.sin(range(5))}))
    ),
    Feature.DASK: lambda method: fdmean.fit(dd.from_pandas(TRIAL, 2), "a", method=method),
    Feature.COMPARISON: lambda method: fdmean.compare(TRIAL, "a", "b", method=method),
    Feature.ALL_GROUPS: lambda method: fdmean.fit_all(TRIAL, method=method),
    Feature.BORROWING: lambda method: fit_trial(method).borrowing(),
    Feature.CROSS_VALIDATION: lambda method: fit_trial(method).validate(),
    Feature.SUBJECT_CURVES: lambda method: fit_trial(method).predict_subjects(TRIAL[:5]),
    Feature.COMPONENTS: lambda method: fit_trial(method).components(),
    Feature.PLANNING: lambda method: fit_trial(method).plan(10, 3, "common"),
    Feature.LOCAL_REGRESSIONS: lambda method: fit_trial(method).local_fits(),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("feature", FEATURE_CALLS)
def test_declared_feature_works_and_any_other_is_rejected(method, feature):
    if feature in FEATURES_BY_METHOD[method]:
        assert FEATURE_CALLS[feature](method) is not None
    else:
        with assert_data_error("unsupported-by-method", f'method="{method}"'):
            FEATURE_CALLS[feature](method)


COUNT_CALLS = {
    "fit": lambda: fdmean.fit(TRIAL, "a", y="events", family="poisson"),
    "fit_all": lambda: fdmean.fit_all(TRIAL, y="events", family="poisson"),
    "compare": lambda: fdmean.compare(TRIAL, "a", "b", y="events", family="poisson"),
    "compare_all": lambda: fdmean.compare_all(TRIAL, y="events", family="poisson"),
}


@pytest.mark.parametrize("call", COUNT_CALLS)
def test_converged_result_reports_its_iterations_without_warning(call):
    with warnings.catch_warnings():
        warnings.simplefilter("error", fdmean.FitWarning)
        result = COUNT_CALLS[call]()
    assert result.converged is True
    assert result.iteration_count > 1


@pytest.mark.parametrize("call", COUNT_CALLS)
def test_result_at_iteration_limit_warns_and_saves_its_status(monkeypatch, call):
    monkeypatch.setattr("fdmean.estimators.spline.irls.MAX_IRLS_ITERATIONS", 1)
    with assert_fit_warning("not-converged", "'a'", "1 iteration"):
        result = COUNT_CALLS[call]()
    for checked_result in (result, fdmean.from_json(result.to_json())):
        assert checked_result.converged is False
        assert checked_result.iteration_count == 1


@pytest.mark.parametrize("method", METHODS)
def test_fitting_does_not_use_the_saved_schema(monkeypatch, method):
    expected_curve = fit_trial(method).predict()
    for kind in list(schema.CODECS):
        monkeypatch.delitem(schema.CODECS, kind)
    assert fit_trial(method).predict().equals(expected_curve)


@pytest.mark.parametrize("method", ["spline", "visits"])
@pytest.mark.parametrize(
    "options",
    [
        {"covariates": "age"},
        {"covariates": "age", "baseline": 0},
        {"covariates": "age", "cluster": "site"},
        {"covariates": "age", "y": "events"},
    ],
    ids=str,
)
def test_loaded_fit_equals_fresh_fit_exactly(method, options):
    fit = fit_trial(method, **options)
    loaded_fit = fdmean.from_json(fit.to_json(), fit.to_arrays())
    assert loaded_fit.to_json() == fit.to_json()
    assert_frame_equal(
        loaded_fit.band(simultaneous=True), fit.band(simultaneous=True), check_exact=True
    )
    assert_frame_equal(loaded_fit.effects(), fit.effects(), check_exact=True)
    np.testing.assert_array_equal(loaded_fit.fitted(), fit.fitted())
    if Feature.CROSS_VALIDATION in FEATURES_BY_METHOD[method]:
        assert_frame_equal(loaded_fit.validate(), fit.validate(), check_exact=True)


@pytest.mark.parametrize("cluster", [None, "site"])
def test_spline_state_conversion_is_exact_to_rounding(cluster):
    data = read_table(TRIAL, Columns(covariates=("age",), cluster=cluster), targets=["a"])
    fit = fit_spline(data.sample)
    restored_fit = SplineState.from_fit(fit).to_fit()
    for get_values in (
        lambda fit: fit.coefficients,
        lambda fit: fit.covariance_factor,
        lambda fit: fit.effects.estimate,
        lambda fit: fit.effects.se,
        lambda fit: fit.effects.df,
        lambda fit: fit.basis.breaks,
        lambda fit: fit.basis.random_knot_indices,
        lambda fit: fit.subject_covariance.random_covariance,
        lambda fit: fit.subject_covariance.noise_variance,
        lambda fit: fit.source_prior.mean,
        lambda fit: fit.source_prior.covariance,
        lambda fit: fit.source_prior.between_covariance,
        lambda fit: fit.source_prior.subject_covariance,
        lambda fit: fit.source_prior.within_variance,
        lambda fit: fit.source_prior.log_weight_offsets,
        lambda fit: fit.source_prior.log_scale_variance,
        lambda fit: fit.source_prior.source_count,
    ):
        np.testing.assert_allclose(get_values(restored_fit), get_values(fit), 1e-12, 1e-14)
