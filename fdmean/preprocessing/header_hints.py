"""Suggest why a table lacks a requested column, for the end of an error message.

Each hint is empty or starts with a space.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from fdmean.messages import format_argument, format_literal, get_phrase
from fdmean.preprocessing.parsing.column_names import normalize_name
from fdmean.preprocessing.parsing.visit_labels import group_by_stem

SEPARATORS = (";", "\t", "|", ",", " ")
MIN_FIELDS_PER_COLUMN = 3  # A header that was not split holds at least a subject, t and y.


def format_misread_file_hint(name: Any, column_names: Sequence[Any], head: pd.DataFrame) -> str:
    """Return the hint for a file that was read with the wrong separator or header row.

    `name` is the requested column, and `head` has the rows in which to search for it.
    """
    if any(isinstance(column_name, tuple) for column_name in column_names):
        return " The header has several levels: flatten it to one name for each column."
    if isinstance(name, str) and _contains_field(head, name):
        return (
            f" {name!r} appears in one of the first rows, so a title may have been read as "
            f"the header: read the file again with {get_phrase('skip')}."
        )
    if separator := _detect_separator(name, column_names):
        return (
            " The file seems to have been read with the wrong separator: "
            f"read it again with {format_argument('sep', separator)}."
        )
    unnamed_count = sum(str(column_name).startswith("Unnamed:") for column_name in column_names)
    if len(column_names) == 1 or 2 * unnamed_count > len(column_names):
        return f" If a title was read as the header, read the file again with {get_phrase('skip')}."
    return ""


def format_wide_table_hint(
    column_names: Sequence[Any], t_name: Any, y_name: Any, pandas_expression: str
) -> str:
    """Return the hint for a table with numbered columns, such as week1, week2 and week3.

    The suggested call names its new columns `t_name` and `y_name`. It is a method call on
    `pandas_expression`, the code for the table as a pandas DataFrame.
    """
    labels_by_stem = group_by_stem(map(str, column_names))
    visit_labels = max(labels_by_stem.values(), key=len, default=[])
    time_columns = [name for name in column_names if str(name) in visit_labels]
    extra_instruction = ""
    if len(time_columns) < 2:
        time_columns = _find_numbered_columns(column_names)
        extra_instruction = f", and replace the names in column {t_name!r} by their times"
    if not time_columns:
        return ""
    id_columns = [name for name in column_names if name not in time_columns]
    melt_call = get_phrase(
        "lengthen",
        table=pandas_expression,
        kept=format_literal(id_columns),
        t=format_literal(t_name),
        y=format_literal(y_name),
    )
    return (
        " If the table is wide, with a column for each time, make it long with "
        f"{melt_call}{extra_instruction}. If its first row of data was read as the header, read "
        f"the file again with {get_phrase('no_header')}."
    )


def _contains_field(rows: pd.DataFrame, name: str) -> bool:
    """Return whether `name` is a delimited field of any cell or index label of `rows`."""
    for index_label, row in zip(rows.index, rows.to_numpy(dtype=object), strict=True):
        index_values = index_label if isinstance(index_label, tuple) else (index_label,)
        for cell in (*index_values, *row):
            if normalize_name(name) in map(normalize_name, re.split("[;\t|,]", str(cell))):
                return True
    return False


def _detect_separator(name: Any, column_names: Sequence[Any]) -> str | None:
    """Return the separator at which the header should have been split, if there is one."""
    for separator in SEPARATORS:
        fields = [
            normalize_name(field)
            for column_name in column_names
            for field in str(column_name).split(separator)
        ]
        is_unsplit = len(fields) >= MIN_FIELDS_PER_COLUMN * len(column_names) > 0
        # A single column name with spaces in it is more likely a title.
        is_single_delimited_name = len(column_names) == 1 and separator != " "
        if is_unsplit and (normalize_name(name) in fields or is_single_delimited_name):
            return separator
    return None


def _find_numbered_columns(column_names: Sequence[Any]) -> list[Any]:
    """Return the names that differ from another name only in their numbers."""
    patterns = [re.sub(r"[\d.]*\d", "#", str(name)) for name in column_names]
    pattern_counts = Counter(pattern for pattern in patterns if "#" in pattern)
    return [
        name
        for name, pattern in zip(column_names, patterns, strict=True)
        if pattern_counts[pattern] > 1
    ]
