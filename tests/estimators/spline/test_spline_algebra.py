"""The structured linear algebra against dense reference formulas."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from spline_bases import build_irregular_basis, build_schedule_basis, sample_positive_definite

from fdmean.core.block import Block
from fdmean.core.linalg import invert_cholesky_factor, sweep_in_place
from fdmean.core.scaling import Scaling
from fdmean.core.terms import EFFECT_PRIOR_VARIANCE
from fdmean.estimators.spline.design import SplineDesign
from fdmean.estimators.spline.gaussian import Gaussian, Information
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.cross_products import (
    collapse_identical_designs,
    compute_cross_products,
    compute_meat,
)
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices
from fdmean.estimators.spline.solver import solve_posterior

BASES = {
    "even": build_irregular_basis(),
    "part of the domain": build_irregular_basis(0.2, 0.5),
    "skewed": build_irregular_basis(power=4),
    "periodic": build_irregular_basis(period=0.3),
    "clustered visits": build_schedule_basis([0, 0.01, 0.03, 0.5, 0.51, 1]),
}
EVEN = BASES["even"]


def sample_block(rng, groups, covariates=2):
    visits = rng.integers(1, 9, len(groups))
    t = np.concatenate([np.sort(rng.uniform(size=count)) for count in visits])
    columns = t, rng.normal(size=len(t)), rng.normal(size=(len(t), covariates))
    weight = rng.uniform(0.5, 2, len(groups))
    return Block(np.array(groups), weight, np.append(0, visits.cumsum()), *columns)


def build_model_matrices(block, basis):
    count = block.x.shape[1]
    return ModelMatrices(block, basis, [Scaling(0.0, 1.0, np.zeros(count), np.ones(count))] * 2)


def sample_covariance(rng, basis, groups):
    rank = len(basis.random_knot_indices)
    noise_variance = rng.uniform(0.2, 2, (groups, len(basis.breaks)))
    return SubjectCovariance(sample_positive_definite(rng, groups, rank), noise_variance)


def iterate_dense_subjects(block, basis, covariance):
    """Yield each subject's group, weight, dense matrix [B, x, y] and marginal covariance."""
    knots = basis.breaks[basis.random_knot_indices]
    for i, group in enumerate(block.group):
        subject = block.slice_subjects(i, i + 1)
        t = subject.t % basis.breaks[-1] if basis.is_periodic else subject.t
        z = np.column_stack([np.interp(t, knots, hat) for hat in np.eye(len(knots))])
        nearest_break = np.abs(t[:, None] - basis.breaks).argmin(axis=1)
        if basis.is_periodic:
            nearest_break %= len(basis.breaks) - 1
        noise = covariance.noise_variance[group, nearest_break]
        w = np.column_stack(
            [basis.build_spline(np.eye(basis.size))(subject.t), subject.x, subject.y]
        )
        yield (
            group,
            block.weight[i],
            w,
            z @ covariance.random_covariance[group] @ z.T + np.diag(noise),
        )


def test_sweep_and_inverse_cholesky_match_lapack():
    matrices = sample_positive_definite(np.random.default_rng(0), 7, 5)
    swept = matrices.transpose(1, 2, 0).copy()
    pivots = sweep_in_place(swept, 5)
    assert_allclose(-swept.transpose(2, 0, 1), np.linalg.inv(matrices), atol=1e-12)
    assert_allclose(pivots.prod(axis=0), np.linalg.det(matrices))
    factors = invert_cholesky_factor(matrices.transpose(1, 2, 0).copy()).transpose(2, 0, 1)
    assert_allclose(factors, np.linalg.inv(np.linalg.cholesky(matrices)), atol=1e-12)


@pytest.mark.parametrize("basis", BASES.values(), ids=BASES)
def test_cross_products_match_generalized_least_squares(basis):
    rng = np.random.default_rng(1)
    block, covariance = sample_block(rng, [0] * 70 + [1] * 5), sample_covariance(rng, basis, 2)
    expected = np.zeros((2, basis.size + 3, basis.size + 3))
    for group, weight, w, v in iterate_dense_subjects(block, basis, covariance):
        expected[group] += weight * w.T @ np.linalg.solve(v, w)
    assert_allclose(
        compute_cross_products(build_model_matrices(block, basis), covariance), expected, atol=1e-8
    )


def test_meat_is_sum_of_score_outer_products():
    rng = np.random.default_rng(2)
    block, covariance = sample_block(rng, [0] * 12), sample_covariance(rng, EVEN, 1)
    coefficients = rng.normal(size=EVEN.size + 2)
    scores = np.array(
        [
            weight * w[:, :-1].T @ np.linalg.solve(v, w[:, -1] - w[:, :-1] @ coefficients)
            for _, weight, w, v in iterate_dense_subjects(block, EVEN, covariance)
        ]
    )
    actual = compute_meat(build_model_matrices(block, EVEN), covariance, coefficients)
    assert_allclose(actual, scores.T @ scores, atol=1e-8)


@pytest.mark.parametrize("covariates", [0, 2])
def test_collapsing_identical_designs_preserves_cross_products(covariates):
    rng = np.random.default_rng(3)
    block = sample_block(rng, [0] * 4, covariates).select_subjects(
        rng.permutation(np.arange(20) % 4)
    )
    block = replace(block, weight=rng.uniform(1, 3, 20), y=rng.normal(size=len(block.t)))
    covariance = sample_covariance(rng, EVEN, 1)
    assert len(collapse_identical_designs(block).weight) == 4
    uncollapsed, collapsed = (
        compute_cross_products(build_model_matrices(b, EVEN), covariance)[0]
        for b in (block, collapse_identical_designs(block))
    )
    assert_allclose(collapsed[:-1], uncollapsed[:-1], atol=1e-9)
    jittered = replace(block, t=block.t * np.linspace(0.99, 1, len(block.t)))
    assert collapse_identical_designs(jittered) is jittered


def test_distinct_designs_with_equal_sums_are_not_collapsed():
    t, x = np.full(8, 0.5), np.tile([0.0, 1.0, 1.0, 0.0], 2)[:, None]
    block = Block(np.zeros(4, int), np.ones(4), np.arange(5) * 2, t, np.arange(8.0), x)
    assert collapse_identical_designs(block) is block


class SingleComponentMixture:
    """A mixture stub that makes `solve_posterior` marginalize the other terms."""

    def __init__(self, prior):
        self.prior = prior

    def update(self, rows):
        return SimpleNamespace(compute_moments=lambda: self.prior.update(rows))


def test_marginalized_terms_recover_joint_posterior():
    rng, size = np.random.default_rng(4), EVEN.size
    design = SplineDesign(
        EVEN, Scaling(0.0, 1.0, np.zeros(2), np.ones(2)), {"a": (1.0,), "b": (1.0,)}
    )
    rows = Information.from_cross_products(sample_positive_definite(rng, 2 * size + 3))
    a, b = (Gaussian(rng.normal(size=size), sample_positive_definite(rng, size)) for _ in "ab")
    precision = np.linalg.inv(
        block_diag(a.covariance, b.covariance, EFFECT_PRIOR_VARIANCE * np.eye(2))
    )
    covariance = np.linalg.inv(rows.matrix + precision)
    mean = covariance @ (rows.score + precision @ np.r_[a.mean, b.mean, 0, 0])
    for priors in ({"a": a, "b": b}, {"a": a, "b": SingleComponentMixture(b)}):
        actual = solve_posterior(design, rows, priors)[0]
        assert_allclose(actual.covariance, covariance, atol=1e-12)
        assert_allclose(actual.mean, mean, atol=1e-12)
