"""The stored results of the paper's grid are complete and reproducible."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import paper_grid


def test_the_stored_grid_is_complete():
    stored = paper_grid.read_results()
    assert stored.shape == (2 * 2 * 2 * 17, 50)
    for method, replicate_count in paper_grid.REPLICATE_COUNTS.items():
        assert ((stored.loc[method] > 0).sum(axis=1) == replicate_count).all()
    expected = {(method, *cell) for method in paper_grid.METHODS for cell in paper_grid.GRID}
    assert set(stored.index) == expected


@pytest.mark.parametrize("method", paper_grid.METHODS)
def test_a_reduced_grid_reproduces_stored_errors(method):
    cells = [cell for cell in paper_grid.GRID if cell.n_s == 0 or cell.n_s == 100]
    cells = [cell for cell in cells if cell.m_s in (0, cell.m_t, cell.m_t + 30)]
    fresh = paper_grid.run_grid(cells, replicates=4, methods=[method])
    stored = paper_grid.read_results().loc[fresh.index, fresh.columns]
    # Another platform's rounding can tip a choice of bandwidth, so single errors need not match.
    renew = f"Run python -m benchmarks.paper_grid --only {method}"
    assert_allclose(fresh.mean(axis=1), stored.mean(axis=1), rtol=0.15, err_msg=renew)
    assert np.median(np.abs(fresh / stored - 1)) < 0.05, renew
