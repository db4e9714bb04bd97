"""Format the statements that an error prints for the user to paste, in Python or in R.

The statements modify a table named ``data``. In Python they use the methods that pandas and Dask
share, so a Polars or Arrow table is first converted to pandas.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fdmean.messages import format_literal, get_phrase
from fdmean.preprocessing.backends.base import TableBackend
from fdmean.preprocessing.columns import ColumnName


def list_raw_values(column: pd.Series) -> list[Any]:
    """Return the distinct values as Python scalars that compare equal to the stored ones."""
    values = [
        value.item() if isinstance(value, np.generic) else value
        for value in column.drop_duplicates().tolist()
    ]
    return sorted(values, key=str)


def merge_raw_values(earlier: list[Any], later: list[Any]) -> list[Any]:
    """Return the union of two results of `list_raw_values`."""
    return sorted({*earlier, *later}, key=str)


def format_setup(table: TableBackend, names: Sequence[ColumnName]) -> str:
    """Return the statements after which ``data[name]`` is a Series for each of `names`.

    The result is empty, or ends in a separator. It is always empty for an R table.
    """
    frame = table.example_partition.frame
    has_index_level = any(name not in frame.columns for name in names)
    return table.pandas_conversion + (get_phrase("reset_index") if has_index_level else "")


def format_assignment(
    table: TableBackend, name: ColumnName, expression: str, inputs: Sequence[ColumnName] = ()
) -> str:
    """Return code that sets column `name` to `expression`, which reads `name` and `inputs`."""
    assignment = get_phrase("assign", column=format_literal(name), expression=expression)
    return format_setup(table, [name, *inputs]) + assignment


def format_row_filter(table: TableBackend, excluded_values: dict[ColumnName, list[Any]]) -> str:
    """Return code that removes the rows with any of `excluded_values` in their columns."""
    conditions = [
        get_phrase("not_in", column=format_literal(name), values=format_literal(values))
        for name, values in excluded_values.items()
    ]
    row_filter = get_phrase("filter_rows", condition=" & ".join(conditions))
    return format_setup(table, list(excluded_values)) + row_filter


def format_joined_id(table: TableBackend, prefix_column: ColumnName) -> str:
    """Return code that prefixes each subject id with the row's value in `prefix_column`."""
    subject_column = table.example_partition.columns.subject
    joined_ids = get_phrase(
        "join_id", subject=format_literal(subject_column), prefix=format_literal(prefix_column)
    )
    return format_assignment(table, subject_column, joined_ids, [prefix_column])
