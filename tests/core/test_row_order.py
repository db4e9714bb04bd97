"""Sorting rows into the order of a block."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fdmean.core.row_order import order_rows

ROW_COUNT = 2000
TIME_GENERATORS = {
    "uniform": lambda rng: rng.random(ROW_COUNT),
    "tied": lambda rng: rng.integers(0, 4, ROW_COUNT).astype(float),
    "extreme outlier": lambda rng: np.append(rng.random(ROW_COUNT - 1), 1e18),
    "constant": lambda rng: np.zeros(ROW_COUNT),
}
INPUT_ORDERS = ["shuffled", "sorted", "by subject", "by time", "in two halves"]


@pytest.mark.parametrize("time_pattern", TIME_GENERATORS)
@pytest.mark.parametrize("input_order", INPUT_ORDERS)
@pytest.mark.parametrize("subject_code_step", [1, 2**45])
def test_order_equals_lexsort(time_pattern, input_order, subject_code_step):
    rng = np.random.default_rng(0)
    group = rng.integers(0, 3, ROW_COUNT)
    subject = rng.integers(0, 40, ROW_COUNT) * subject_code_step
    t = TIME_GENERATORS[time_pattern](rng)
    y = rng.normal(size=ROW_COUNT)
    sort_keys = {
        "shuffled": (np.arange(ROW_COUNT),),
        "sorted": (y, t, subject, group),
        "by subject": (y, t, group, subject),
        "by time": (t, subject, group),
        "in two halves": (y, t, subject, group, np.arange(ROW_COUNT) % 2),
    }
    permutation = np.lexsort(sort_keys[input_order])
    columns = [column[permutation] for column in (group, subject, t, y)]

    order, offsets = order_rows(*columns)

    if input_order == "sorted":
        assert order is None
    table = np.array(columns, dtype=float)
    sorted_table = table if order is None else table[:, order]
    assert_array_equal(sorted_table, table[:, np.lexsort(table[::-1])])
    assert_array_equal(offsets[:-1], np.unique(sorted_table[:2], axis=1, return_index=True)[1])
