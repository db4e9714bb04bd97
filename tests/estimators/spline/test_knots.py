"""The time scale, and the knots that are placed on it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear
from spline_bases import build_schedule_basis, build_time_scale

from fdmean.estimators.spline.knots import build_basis

CLUSTERED_VISITS = np.array([0, 2, 5, 30, 200, 201, 204, 400, 800]) / 800
RANDOM_TIMES = np.random.default_rng(0).uniform(size=(50, 6))
DESIGNS = {
    "clustered": np.tile(CLUSTERED_VISITS, (5, 1)),
    "irregular": RANDOM_TIMES,
    "skewed": RANDOM_TIMES**5,
    "part of the domain": 0.3 + 0.1 * RANDOM_TIMES,
}


@pytest.mark.parametrize("period", [None, 0.35])
@pytest.mark.parametrize("times", DESIGNS.values(), ids=DESIGNS)
def test_time_scale_and_knots_are_strictly_increasing(times, period):
    time_scale = build_time_scale(times, period)
    basis = build_basis(time_scale)
    for values in (time_scale.elapsed, time_scale.mixed):
        assert (np.diff(values) > 0).all()
        assert_allclose(values[[0, -1]], [0, 1])
    for values in (basis.breaks, basis.random_knot_indices, *basis.warps):
        assert (np.diff(values) > 0).all()
    assert_allclose(basis.breaks[[0, -1]], [0, period or 1])


def test_mixed_scale_is_the_mean_of_time_and_visit_number():
    time_scale = build_time_scale(DESIGNS["clustered"])
    visit_numbers = np.linspace(0, 1, len(CLUSTERED_VISITS))
    positions = time_scale.interpolate(time_scale.mixed, CLUSTERED_VISITS)
    assert_allclose(positions, (CLUSTERED_VISITS + visit_numbers) / 2, atol=1e-9)


@pytest.mark.parametrize("period", [None, 0.35])
@pytest.mark.parametrize("visits", [CLUSTERED_VISITS, np.linspace(0, 1, 60)], ids=len)
def test_every_scheduled_visit_is_a_knot(visits, period):
    if period:
        visits = 0.9 * period * visits
    breaks = build_schedule_basis(visits, period).breaks
    assert np.abs(visits[:, None] - breaks).min(axis=1).max() < 1e-12


@pytest.mark.parametrize("pair_count", [1, 20])
@pytest.mark.parametrize("relative_gap", [1e-4, 0.05])
def test_basis_can_jump_between_close_visits_without_overshoot(pair_count, relative_gap):
    pair_starts = np.arange(1, pair_count + 1)
    pairs = np.add.outer(pair_starts, [0, relative_gap]).ravel() / (pair_count + 1)
    visits = np.concatenate([[0], pairs, [1]])
    values = np.concatenate([[0], np.tile([0, 1], pair_count), [1]])
    design_matrix = build_schedule_basis(visits).build_design_matrix(visits).toarray()
    # A spline stays within the range of its coefficients.
    solution = lsq_linear(design_matrix, values, bounds=(0, 1), method="bvls")
    assert_allclose(design_matrix @ solution.x, values, atol=1e-3)


@pytest.mark.parametrize("period", [None, 0.35])
@pytest.mark.parametrize("times", DESIGNS.values(), ids=DESIGNS)
def test_basis_is_invariant_to_subject_and_row_order(times, period):
    rng = np.random.default_rng(1)
    shuffled_times = rng.permuted(rng.permutation(times), axis=1)
    expected = build_basis(build_time_scale(times, period))
    actual = build_basis(build_time_scale(shuffled_times, period))
    assert_allclose(actual.breaks, expected.breaks, atol=1e-9)
    assert_allclose(actual.warps, expected.warps, atol=1e-9)
