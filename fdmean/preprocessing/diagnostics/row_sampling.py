"""Helpers for the diagnostics that search every column in a sample of the rows."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdmean.exceptions import DataError
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.parsing.labels import LabelColumn, parse_labels
from fdmean.preprocessing.partition import TablePartition


class SampledRows(NamedTuple):
    """The same rows of a table, in two forms."""

    parsed: pd.DataFrame  # the columns that a diagnostic derives
    raw: pd.DataFrame  # every column, as the table stores it


def concatenate_samples(samples: list[SampledRows]) -> SampledRows:
    """Join the samples of all partitions. The index of `parsed` is then the row position."""
    parsed = pd.concat([sample.parsed for sample in samples], ignore_index=True)
    return SampledRows(parsed, pd.concat([sample.raw for sample in samples]))


def hash_subject_ids(subjects: LabelColumn) -> np.ndarray:
    """Return a hash of each distinct id that is equal in all partitions, whatever their dtypes."""
    ids = subjects.values
    ids = ids.astype(str).astype(object) if ids.dtype == object else ids.astype(float)
    return pd.util.hash_array(ids)


def read_label_columns(partition: TablePartition) -> dict[ColumnName, LabelColumn]:
    """Return every column and named index level that can be parsed as labels."""
    label_columns = {}
    for name in partition.unique_names:
        with suppress(DataError):  # An unused column may have any type.
            label_columns[name] = parse_labels(partition.get_column(name))
    return label_columns
