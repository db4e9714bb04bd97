"""The fast paths for parsing long columns of labels and integer ids."""

import numpy as np
import pandas as pd
import pytest

from fdmean.preprocessing.parsing.labels import MIN_RUN_LENGTH_ROWS, parse_ids, parse_labels


@pytest.mark.parametrize("dtype", [object, "string", "string[python]"])
def test_run_length_path_gives_each_row_its_label(dtype):
    run_labels = ["b", None, "a", "b ", "c", None]
    run_lengths = [MIN_RUN_LENGTH_ROWS, 2, 1, 30, 1, 1]
    codes, values = parse_labels(pd.Series(run_labels, dtype=dtype).repeat(run_lengths))
    assert values.tolist() == ["b", "a", "c"]
    assert np.array_equal(codes, np.repeat([0, -1, 1, 0, 2, -1], run_lengths))


@pytest.mark.parametrize("offset", [0, 1, 10**6, 2**63 - 4, -3])
def test_integer_ids_keep_their_values_at_any_offset(offset):
    column = pd.Series(offset + np.array([3, 0, 0, 1, 3]))
    codes, values = parse_ids(column)
    assert values[codes].tolist() == column.tolist()
    assert codes.min() >= 0
