"""Reading and checking the tables that users pass to a result's methods."""

from typing import Any

import pandas as pd

from fdmean.core.block import Block
from fdmean.formatting import format_list, warn
from fdmean.preprocessing import TableSchema, read_subjects
from fdmean.preprocessing.backends.dispatch import is_convertible_table, to_pandas
from fdmean.preprocessing.column_alignment import align_columns
from fdmean.preprocessing.parsing.labels import parse_labels


def convert_table(value: Any, schema: TableSchema) -> Any:
    """Return a table as a DataFrame with the column names of `schema`, and other input as is."""
    if is_convertible_table(value):
        value = to_pandas(value, schema.columns)
    if isinstance(value, pd.DataFrame):
        return align_columns(value, schema.columns)
    return value


def read_target_subjects(rows: Any, schema: TableSchema) -> tuple[Block, pd.Index]:
    """Return the table `rows` as a block of subjects of the target group, and their ids."""
    rows = convert_table(rows, schema)
    block, subject_ids = read_subjects(rows, schema)
    warn_if_other_groups(rows, schema, 0)
    return block, subject_ids


def warn_if_other_groups(rows: pd.DataFrame, schema: TableSchema, group_index: int | None) -> None:
    """Warn if the group column of `rows` names a group other than the one at `group_index`.

    `group_index` is None for a comparison, which belongs to no single group.
    """
    if group_index is None or schema.columns.group not in rows:
        return
    fitted_label = schema.group_labels[group_index]
    labels = parse_labels(rows[schema.columns.group]).to_list()
    other_labels = [label for label in labels if label not in (fitted_label, str(fitted_label))]
    if other_labels:
        warn(
            f"These rows include subjects of {format_list(other_labels)}, but the estimates come "
            f"from the mean of {fitted_label!r}. Pass its rows only, or fit each group as the "
            "target.",
            code="other-groups",
        )


def warn_if_covariates_ignored(rows: pd.DataFrame, schema: TableSchema) -> None:
    """Warn if `rows` has covariate columns, for a caller that uses only the time column."""
    covariates = [name for name in schema.columns.covariates if name in rows]
    if covariates:
        warn(
            f"These values are at the average of {format_list(covariates)}, not at each row's own. "
            "Only a fit's predict() uses a table's covariates. Pass the times alone.",
            code="covariates-ignored",
        )
