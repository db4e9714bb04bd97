"""Match a new table's columns to those of a fitted table, by the rules that fitting uses."""

import difflib
from collections.abc import Hashable, Sequence

import pandas as pd

from fdmean.exceptions import DataError
from fdmean.formatting import format_list, warn
from fdmean.preprocessing.columns import ColumnName, Columns
from fdmean.preprocessing.parsing.column_names import normalize_name

MIN_TYPO_SIMILARITY = 0.8  # "agee" is a likely typo for "age", and "stage" is not


def align_columns(frame: pd.DataFrame, fitted: Columns) -> pd.DataFrame:
    """Return `frame` with its time, group and covariate columns under their fitted names.

    Letter case and extra spaces are ignored, and a named index level counts as a column.
    """
    aligned = frame.copy(deep=False)
    for name in (fitted.t, fitted.group, *fitted.covariates):
        if name is None or (match := _find_column(frame, name, fitted)) is None:
            continue
        if match not in frame:
            aligned[name] = frame.index.get_level_values(match)
        elif match != name:
            aligned = aligned.rename(columns={match: name})
    return aligned


def warn_about_misspelled_covariates(frame: pd.DataFrame, fitted: Columns) -> None:
    """Warn for each covariate that an aligned `frame` lacks, if a column has a similar name."""
    unused_names = {
        normalize_name(name): name for name in frame.columns if name not in fitted.names
    }
    for name in fitted.covariates:
        if name in frame:
            continue
        similar_names = difflib.get_close_matches(
            normalize_name(name), unused_names, n=1, cutoff=MIN_TYPO_SIMILARITY
        )
        if similar_names:
            similar_name = unused_names[similar_names[0]]
            warn(
                f"The table has no column {name!r}, so that covariate is held at its average. If "
                f"column {similar_name!r} holds it, rename that column to {name!r}.",
                code="misspelled-covariate",
            )


def _find_column(frame: pd.DataFrame, name: ColumnName, fitted: Columns) -> Hashable | None:
    """Return the label of the column or index level that matches `name`, or None.

    An exact match takes precedence over a normalized one, and a column over an index level.
    """
    index_levels = [level for level in frame.index.names if level is not None]
    label_lists: list[Sequence[Hashable]] = [frame.columns.tolist(), index_levels]

    def is_normalized_match(label: Hashable) -> bool:
        return normalize_name(label) == normalize_name(name) and label not in fitted.names

    exact_matches: list[list[Hashable]] = [
        [label for label in labels if label == name] for labels in label_lists
    ]
    normalized_matches = [list(filter(is_normalized_match, labels)) for labels in label_lists]
    matches = next((labels for labels in exact_matches + normalized_matches if labels), [])
    if len(matches) > 1:
        raise DataError(
            f"The table has duplicate column names: {format_list(matches)} all match {name!r}. "
            "Drop or rename all but one.",
            code="duplicate-columns",
        )
    return matches[0] if matches else None
