"""The sandwich's corrections and degrees of freedom, against their textbook forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import fractional_matrix_power
from scipy.stats import ttest_ind

from fdmean.inference.sandwich import BiasReduction, compute_cluster_df, compute_welch_df


def test_welch_df_matches_the_two_sample_t_test():
    rng = np.random.default_rng(0)
    a = rng.normal(0, 1, 7)
    b = rng.normal(0, 3, 12)
    variances = np.array([a.var(ddof=1) / 7, b.var(ddof=1) / 12])
    expected = ttest_ind(a, b, equal_var=False).df
    assert compute_welch_df(variances, np.array([6, 11])) == pytest.approx(expected)


def test_cluster_df_of_equal_clusters_is_their_count_less_one():
    variances = np.full(10, 0.3)
    assert compute_cluster_df(variances.sum(), (variances**2).sum(), 1 / 10) == pytest.approx(9)


@pytest.mark.parametrize("max_leverage", [0.02, 0.8])
def test_bias_reduction_multiplies_by_the_inverse_root(max_leverage):
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    leverage = rotation * (max_leverage * np.array([1, 0.5, 0])) @ rotation.T
    score = rng.normal(size=3)
    expected = fractional_matrix_power(np.eye(3) - leverage, -0.5) @ score
    corrected = BiasReduction(leverage[None]).correct_scores(score[None])[0]
    assert_allclose(corrected, expected, atol=1e-3 * np.linalg.norm(score))
