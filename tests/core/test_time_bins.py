"""Raw means in time bins."""

import numpy as np
import pytest

from fdmean.core.sample import build_sample_from_arrays
from fdmean.core.time_bins import compute_binned_means, compute_binned_sums


@pytest.mark.parametrize("is_common_design", [True, False])
def test_binned_means_of_a_line_are_on_the_line_and_within_the_range(is_common_design):
    t = np.random.default_rng(0).random(300)
    sample = build_sample_from_arrays(np.arange(300) // 5, t, 2 * t)
    binned_sums = compute_binned_sums(sample, 0.2, 0.7)
    _, mean_t, mean_y = compute_binned_means(binned_sums, np.array([is_common_design])).T
    assert len(mean_t) >= 3
    assert np.allclose(mean_y, 2 * mean_t)
    assert 0.199 < mean_t.min() < mean_t.max() < 0.701
