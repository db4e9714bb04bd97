"""The paper's data-generating model."""

import numpy as np
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose

from fdmean import simulate
from fdmean.simulation import target_mean


def test_table_has_standard_columns_and_requested_sizes():
    table = simulate("independent", n_t=3.0, m_t=4, n_s=5, m_s=6)
    assert list(table) == ["subject", "group", "t", "y"]
    assert table.groupby("group").subject.nunique().to_dict() == {"target": 3, "s1": 5, "s2": 5}
    assert table.subject.nunique() == 13
    assert table.t.nunique() == 72


def test_default_means_equal_the_papers_formulas():
    table = simulate("common", n_t=1, m_t=3, n_s=1, m_s=3, process=None, noise=0)
    t = np.array([0, 0.5, 1])
    expected_target = np.array([2, np.cos(12.5) / 2, np.cos(25) + 2])
    expected_sources = [expected_target + t**2, expected_target + 1 - np.exp(t)]
    assert_allclose(target_mean(t), expected_target)
    assert_allclose(table.y, np.concatenate([expected_target, *expected_sources]))


def test_default_covariance_is_brownian_motion_plus_unit_noise():
    y = simulate("common", n_t=20_000, m_t=3, n_s=0).y.to_numpy().reshape(-1, 3)
    expected = np.minimum.outer([0, 0.5, 1], [0, 0.5, 1]) + np.eye(3)
    assert_allclose(np.cov(y.T), expected, atol=0.08)  # 4 standard errors


def test_target_rows_depend_on_the_seed_but_not_on_the_sources():
    target_only = simulate(n_s=0, m_s=0, seed=4)
    assert target_only.equals(simulate(seed=4).query("group == 'target'"))
    assert not target_only.equals(simulate(n_s=0, seed=5))


def test_custom_means_process_and_noise_are_summed():
    table = simulate(
        mean=np.sin,
        source_means=[lambda t: 7],
        process=lambda rng, t: t,
        noise=lambda rng, t: np.ones_like(t),
    )
    expected_means = np.where(table.group == "s1", 7, np.sin(table.t))
    assert_allclose(table.y - table.t - 1, expected_means)


@pytest.mark.parametrize(
    ("name", "value"), [("design", "even"), ("n_t", 0), ("noise", -1), ("mean", 3)]
)
def test_invalid_argument_is_rejected_by_name(name, value):
    with assert_data_error("invalid-argument", name):
        simulate(**{name: value})
