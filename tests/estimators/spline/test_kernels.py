"""The kernels of mean curves and of subjects' curves are valid covariances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from spline_bases import build_irregular_basis, build_schedule_basis

from fdmean.estimators.spline.priors.kernels import (
    build_curve_prior,
    build_subject_kernels,
    standardize_kernels,
)

PERIOD = 0.4
PERIODIC_BASES = {
    "irregular cycle": build_irregular_basis(period=PERIOD),
    "clustered cycle": build_schedule_basis([0.02, 0.021, 0.1, 0.25, 0.251], PERIOD),
}
BASES = {
    "irregular": build_irregular_basis(),
    "part of the domain": build_irregular_basis(0.2, 0.5),
    "skewed": build_irregular_basis(power=4),
    "clustered": build_schedule_basis([0, 0.001, 0.01, 0.5, 0.501, 1]),
    **PERIODIC_BASES,
}


@pytest.mark.parametrize("basis", BASES.values(), ids=BASES)
def test_kernels_are_symmetric_and_positive_semidefinite(basis):
    for kernel in (*build_curve_prior(basis).kernels, *build_subject_kernels(basis).values()):
        assert_allclose(kernel, kernel.T, atol=1e-12)
        assert np.linalg.eigvalsh(kernel).min() > -1e-9


@pytest.mark.parametrize("basis", BASES.values(), ids=BASES)
def test_curve_kernels_are_centered_with_unit_variance(basis):
    prior = build_curve_prior(basis)
    for name, kernel in zip(prior.names, prior.kernels, strict=True):
        has_visit_effects = basis.visits is not None or basis is BASES["skewed"]  # Crowded times.
        is_absent = name == "visit effects" and not has_visit_effects
        assert_allclose(kernel.mean(axis=0), 0, atol=1e-12)
        assert kernel.diagonal().mean() == pytest.approx(0 if is_absent else 1)


@pytest.mark.parametrize("basis", PERIODIC_BASES.values(), ids=PERIODIC_BASES)
def test_kernels_are_periodic_on_a_cycle(basis):
    # A cubic spline is periodic if its last three coefficients repeat its first three.
    curve_kernels = build_curve_prior(basis).kernels
    assert_allclose(curve_kernels[:, -3:], curve_kernels[:, :3], atol=1e-9)
    for kernel in build_subject_kernels(basis).values():
        assert_allclose(kernel[-1], kernel[0], atol=1e-9)


def test_constant_kernel_is_standardized_to_zero():
    assert_allclose(standardize_kernels(np.full((7, 7), 0.3)), 0, atol=1e-6)
