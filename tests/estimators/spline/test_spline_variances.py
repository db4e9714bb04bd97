"""The subjects' covariance is recovered, and the band stays right when it cannot be."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from spline_bases import build_irregular_basis

import fdmean
from fdmean.core.sample import build_sample_from_arrays
from fdmean.core.scaling import Scaling
from fdmean.estimators.spline import config
from fdmean.estimators.spline.design import SINGLE_CURVE_WEIGHTS, SplineDesign
from fdmean.estimators.spline.estimator import fit_spline
from fdmean.estimators.spline.gaussian import Information
from fdmean.estimators.spline.subject_sandwich import compute_subject_sandwich


@pytest.mark.parametrize("common", [False, True])
@pytest.mark.parametrize("structured_only", [False, True])
def test_known_covariance_is_recovered(common, structured_only, monkeypatch):
    if structured_only:  # the kernel model must then converge fully
        monkeypatch.setattr(
            "fdmean.estimators.spline.config.STRUCTURED_COVARIANCE_PRIOR_COUNT", 1e9
        )
        monkeypatch.setattr(
            "fdmean.estimators.spline.likelihood.variance_components.TARGET_TOLERANCE", 1e-4
        )
    rng, shape = np.random.default_rng(0), (1000, 15)
    t = np.tile(np.linspace(0, 1, 15), (1000, 1)) if common else np.sort(rng.uniform(size=shape))
    level, slope = rng.normal(size=(2, 1000, 1))
    y = np.sin(5 * t) + 0.7 * level + 1.5 * slope * t + 0.3 * 3**t * rng.normal(size=shape)
    fit = fit_spline(build_sample_from_arrays(np.arange(1000).repeat(15), t.ravel(), y.ravel()))

    knots, unit = fit.basis.breaks[fit.basis.random_knot_indices], fit.scaling.scale**2
    truth = 0.49 + 2.25 * np.outer(knots, knots)
    # A variance from 1,000 subjects has a relative error of 4.5%.
    assert_allclose(unit * fit.subject_covariance.random_covariance[0], truth, rtol=0.12)
    noise_ratios = (
        unit * fit.subject_covariance.noise_variance[0] / (0.3 * 3**fit.basis.breaks) ** 2
    )
    # One break has few rows, so the ratios are averaged over each random-effect interval.
    by_interval = np.split(noise_ratios, fit.basis.random_knot_indices[1:-1])
    assert_allclose([ratios.mean() for ratios in by_interval], 1, rtol=0.2)


def compute_visit_standard_errors(y, weight):
    """Return the linearized standard error of each visit's weighted mean."""
    share = weight / weight.sum()
    return np.linalg.norm(share[:, None] * (y - share @ y), axis=0)


def build_long_table(y, **subjects):
    count, visits = y.shape
    columns = {"subject": np.arange(count), **subjects}
    rows = {name: values.repeat(visits) for name, values in columns.items()}
    return pd.DataFrame(rows | {"t": np.tile(np.arange(visits), count), "y": y.ravel()})


def simulate_misspecified_covariance(rng, count):
    """Return values and weights whose variance depends on the weight and on one visit."""
    weight = np.where(np.arange(count) % 4, 1.0, 6.0)
    y = rng.normal(size=(count, 1)) + rng.normal(size=(count, 22)) * (1 + 3 * (np.arange(22) == 9))
    # The mean is too jagged for smoothing to add anything.
    return y * np.sqrt(weight)[:, None] + 20 * np.cos(np.arange(22) ** 2), weight


def test_sandwich_matches_weighted_mean_under_misspecified_covariance():
    y, weight = simulate_misspecified_covariance(np.random.default_rng(1), 4000)
    band = fdmean.fit(build_long_table(y, w=weight), weights="w").band(np.arange(22))
    assert_allclose(band["estimate"], np.average(y, axis=0, weights=weight), atol=0.02)
    assert_allclose(band["se"], compute_visit_standard_errors(y, weight), rtol=0.1)


def test_sandwich_matches_weighted_difference():
    y, weight = simulate_misspecified_covariance(np.random.default_rng(2), 4000)
    first = np.arange(4000) < 1200
    table = build_long_table(
        y + 20 * np.sin(np.arange(22) ** 3) * first[:, None], w=weight, group=first
    )
    band = fdmean.compare(table, True, False, weights="w").band(np.arange(22))
    expected = np.hypot(
        *(compute_visit_standard_errors(y[mask], weight[mask]) for mask in (first, ~first))
    )
    assert_allclose(band["se"], expected, rtol=0.1)


def test_standard_error_under_dropout_includes_covariance_uncertainty():
    errors = []
    for rng in map(np.random.default_rng, range(40)):
        level = 0.8 * rng.normal(size=(300, 1)) + 0.6 * rng.normal(size=(300, 7))
        leaves = rng.random(level.shape) < 1 / (1 + np.exp(2.5 - 2.5 * level))
        y = np.where(leaves.cumsum(axis=1) - leaves, np.nan, np.exp(0.8 * level - 0.32))
        last = fdmean.fit(build_long_table(y).dropna()).band(6).iloc[0]
        errors.append((last["estimate"], last["se"]))
    estimate, se = np.transpose(errors)
    assert 0.85 < se.mean() / estimate.std() < 1.4


def test_fit_matches_visit_means_after_many_covariance_iterations():
    # With rare events the covariance needs many iterations, in which asymmetry could accumulate.
    table = pd.read_csv(Path(__file__).with_name("rare_events.csv"), index_col="subject")
    table = table.rename(columns=float).melt(var_name="t", value_name="y", ignore_index=False)
    table = table.dropna().reset_index().astype({"t": float})
    visits = table.groupby("t")["y"].agg(["mean", "sem", "size"])
    # Two pseudo-events keep the standard error positive at a visit without events.
    se = np.sqrt(visits["sem"] ** 2 + 2 / visits["size"] ** 2)
    estimates = fdmean.fit(table).predict(visits.index).to_numpy()
    assert ((estimates - visits["mean"]).abs() < 3 * se).all()


def test_sandwich_weight_depends_on_local_subject_count():
    """A hundred subjects whose scores are all zero, seen at every one of 20 times, or at two."""
    basis = build_irregular_basis()
    design = SplineDesign(basis, Scaling(0, 1, np.zeros(0), np.zeros(0)), SINGLE_CURVE_WEIGHTS)
    rows = Information(np.diag(1e6 * (np.arange(basis.size) < 20)), np.zeros(basis.size))
    bread = np.linalg.inv(rows.matrix + np.eye(basis.size))
    for visits, subjects in (20, 100), (2, 10):
        hundred = np.array([100])
        profile = SimpleNamespace(
            effective_sizes=hundred, subject_counts=hundred, row_counts=visits * hundred
        )
        root = compute_subject_sandwich(
            design, profile, [rows], [0 * bread], bread, bread
        ).covariance_factor
        left = config.MODEL_PRIOR_COUNT / (config.MODEL_PRIOR_COUNT + subjects)
        assert root[0] @ root[0] / bread[0, 0] == pytest.approx(left, 1e-3)
