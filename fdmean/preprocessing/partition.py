"""Read the columns of one partition: a pandas DataFrame, or one part of a Dask DataFrame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Bools, Ints
from fdmean.formatting import MAX_EXAMPLES, RowMatches
from fdmean.messages import quote_value
from fdmean.preprocessing.backends.arrow_conversion import convert_dictionary
from fdmean.preprocessing.columns import ColumnName, Columns
from fdmean.preprocessing.parsing.labels import LabelColumn, parse_ids, parse_labels, to_plain_label
from fdmean.preprocessing.parsing.missing_codes import mask_missing_codes
from fdmean.preprocessing.parsing.numeric import NumericColumn, parse_numeric_column

SINGLE_GROUP_LABEL = "all"
MAX_DISPLAYED_ID_LENGTH = 60
MAX_DISPLAYED_INTEGER = 1e16  # A larger float is shown with an exponent, not with all its digits.


@dataclass(frozen=True, eq=False)
class TablePartition:
    """Rows of the user's table, with their parsed columns. `frame` is never modified."""

    frame: pd.DataFrame
    columns: Columns

    @property
    def unique_names(self) -> list[ColumnName]:
        """The names that `get_column` accepts: unduplicated columns, and named index levels."""
        column_names = self.frame.columns.drop_duplicates(keep=False).tolist()
        return column_names + [name for name in self.frame.index.names if name is not None]

    def get_column(self, name: ColumnName) -> pd.Series:
        """Return the column or index level `name`."""
        if name in self.frame.columns:
            return convert_dictionary(self.frame[name])
        return convert_dictionary(pd.Series(self.frame.index.get_level_values(name), name=name))

    @cached_property
    def groups(self) -> LabelColumn:
        """The group labels, which are all `SINGLE_GROUP_LABEL` if there is no group column."""
        if self.columns.group is None:
            codes = np.zeros(len(self.frame), np.int8)
            return LabelColumn(codes, np.array([SINGLE_GROUP_LABEL], dtype=object))
        return parse_labels(self.get_column(self.columns.group)).shrink_codes()

    @cached_property
    def subjects(self) -> LabelColumn:
        """The subject ids."""
        return parse_ids(self.get_column(self.columns.subject))

    @cached_property
    def y(self) -> NumericColumn:
        """The outcomes as floats, with the declared missing-value codes masked."""
        column = mask_missing_codes(self.get_column(self.columns.y), self.columns.y_codes)
        return parse_numeric_column(column)

    @cached_property
    def t(self) -> pd.Series:
        """The unparsed times, with the declared missing-value codes masked."""
        return mask_missing_codes(self.get_column(self.columns.t), self.columns.t_codes)

    def take_rows(self, indices: Ints) -> pd.DataFrame:
        """Return the rows at `indices`, without the columns whose rows pyarrow cannot select."""
        is_indexable = [_is_indexable(column) for _, column in self.frame.items()]
        frame = self.frame if all(is_indexable) else self.frame.loc[:, is_indexable]
        return frame.iloc[indices]

    def find_rows(self, row_mask: Bools, name: ColumnName) -> RowMatches:
        """Count the rows in `row_mask`, and describe the first few by their value in `name`."""
        positions = np.flatnonzero(row_mask)
        examples = tuple(self.describe_row(position, name) for position in positions[:MAX_EXAMPLES])
        return RowMatches(len(positions), examples)

    def describe_row(self, position: int, name: ColumnName) -> str:
        """Return text such as "row 3 (subject 7) has 'abc'" for a value of column `name`."""
        index_label: Any = self.frame.index[position]
        if isinstance(index_label, tuple):
            index_label = tuple(map(to_plain_label, index_label))
        else:
            index_label = to_plain_label(index_label)
        description = f"row {quote_value(index_label)}"
        subject_code = self.subjects.codes[position]
        if subject_code >= 0:
            subject_id = str(to_plain_label(self.subjects.values[subject_code]))
            description += f" (subject {subject_id[:MAX_DISPLAYED_ID_LENGTH]})"
        value = self.get_column(name).iloc[position]
        if pd.isna(value):
            return description
        is_large_float = isinstance(value, float) and abs(value) >= MAX_DISPLAYED_INTEGER
        displayed_value = float(value) if is_large_float else to_plain_label(value)
        return f"{description} has {quote_value(displayed_value)}"


def _is_indexable(column: pd.Series) -> bool:
    """Return False for an Arrow type without a `take` kernel, such as string_view."""
    try:
        column.array[:1].take(np.arange(min(len(column), 1)))
    except NotImplementedError:
        return False
    return True
