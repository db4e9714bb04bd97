"""Sources without rows: the errors of external means, and fits that serve as sources."""

import numpy as np
from numpy.testing import assert_allclose
from spline_bases import build_irregular_basis
from studies import compute_sine_mean, get_fit, simulate_group

import fdmean
from fdmean.estimators.estimates import ExternalMeans
from fdmean.estimators.spline import config
from fdmean.estimators.spline.sources.external_means import (
    _build_error_model,
    compute_gls_information,
)


def test_external_information_equals_generalized_least_squares():
    rng = np.random.default_rng(0)
    design_matrix = rng.normal(size=(9, 4))
    means = rng.normal(size=9)
    shared_root = rng.normal(size=(9, 3))
    variances = rng.uniform(0.1, 2, 9)
    covariance = shared_root @ shared_root.T + np.diag(variances)
    weighted_design = np.linalg.solve(covariance, design_matrix)
    information = compute_gls_information(design_matrix, means, shared_root, variances)
    assert_allclose(information.matrix, design_matrix.T @ weighted_design)
    assert_allclose(information.score, means @ weighted_design)


def test_reference_errors_are_independent_unless_the_means_are_smooth():
    t = np.linspace(0, 1, 60)
    basis = build_irregular_basis()
    noise = np.random.default_rng(0).normal(size=(50, 60))
    reference = ExternalMeans(t, t, np.ones(60))

    def estimate_independent_share(means):
        return _build_error_model(reference, basis, means, reference.se).independent_variances

    assert np.mean([estimate_independent_share(means) for means in noise]) > 0.95
    assert np.max([estimate_independent_share(means.cumsum() / 5) for means in noise]) < 0.1


def test_fit_used_as_a_source_supplies_its_subject_covariance():
    def compute_mean(t):
        return compute_sine_mean(t) + 1.5 * np.exp(-(((t - 37) / 6) ** 2))

    target = simulate_group("a", compute_mean, 25, [0, 25, 50, 75, 100])
    source = simulate_group("s", lambda t: compute_mean(t) + 1, 150, 10, seed=1)
    source["y"] += np.random.default_rng(0).normal(size=150).repeat(10) * np.sin(source["t"] / 12)
    spline_fit = fdmean.fit(target, sources=fdmean.fit(source)).state.model.fit
    t = np.linspace(0, 100, 41)
    design_matrix = spline_fit.basis.build_design_matrix(t / 100).toarray()
    covariance = design_matrix @ spline_fit.source_prior.subject_covariance @ design_matrix.T
    leading_eigenvector = np.linalg.eigh(covariance)[1][:, -1]
    assert abs(np.corrcoef(leading_eigenvector, np.sin(t / 12))[0, 1]) > 0.98


def test_saved_fit_is_independent_of_the_kernel_configuration(monkeypatch):
    text = get_fit().to_json()
    longer_kernels = {
        name: kernel._replace(length=2 * kernel.length)
        for name, kernel in config.CURVE_KERNELS.items()
    }
    monkeypatch.setattr(config, "CURVE_KERNELS", longer_kernels)
    monkeypatch.setattr(config, "ROUGHNESS_SLOPE", 2 * config.ROUGHNESS_SLOPE)
    assert fdmean.from_json(text).to_json() == text
