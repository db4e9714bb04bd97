"""Resolve the column names that the user gave against a table's header."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fdmean.exceptions import DataError
from fdmean.formatting import format_list, format_suggestion
from fdmean.messages import format_argument, format_option, get_phrase
from fdmean.preprocessing.header_hints import (
    format_misread_file_hint,
    format_wide_table_hint,
)
from fdmean.preprocessing.parsing.column_names import normalize_name

ColumnName = str | int
MissingCodes = tuple[float | str, ...] | None  # Values that mean missing; None if not declared.


@dataclass(frozen=True)
class Columns:
    """The column that has each role, and the options that affect how the columns are read."""

    subject: ColumnName = "subject"
    group: ColumnName | None = "group"  # None if the table is a single group.
    t: ColumnName = "t"
    y: ColumnName = "y"
    weights: ColumnName | None = None
    covariates: tuple[ColumnName, ...] = ()
    nested: bool = False  # Whether an id in several groups is a different subject in each.
    exposure: ColumnName | None = None
    y_codes: MissingCodes = None
    t_codes: MissingCodes = None
    cluster: ColumnName | None = None
    paired: bool = False  # Whether an id in several groups is one subject.
    skip_checks: tuple[str, ...] = ()  # The names of the diagnostics that are turned off.

    def __post_init__(self) -> None:
        """Accept None, one name or any sequence of names as `covariates`."""
        covariates: Any = () if self.covariates is None else self.covariates
        names = tuple(covariates) if pd.api.types.is_list_like(covariates) else (covariates,)
        object.__setattr__(self, "covariates", names)

    @property
    def is_pooled(self) -> bool:
        """Whether `weights` names the `exposure` column, which requests the pooled rate."""
        return self.exposure is not None and self.weights == self.exposure

    @property
    def names(self) -> list[ColumnName]:
        """The names of the columns in use, once for each role that a column has."""
        names = self.subject, self.group, self.t, self.y, self.weights, self.exposure, self.cluster
        return [name for name in (*names, *self.covariates) if name is not None]


@dataclass(frozen=True)
class TableHeader:
    """A table's column names and named index levels."""

    columns: list[Any]
    index_levels: list[Any]
    read_head: Callable[[], pd.DataFrame]  # Returns the first rows; called only for an error.
    grouped_by: Sequence[str] = ()  # The grouping columns of an R tibble.
    pandas_expression: str = "data"  # The code for the table as a pandas or Dask DataFrame.

    def resolve_columns(self, requested: Columns, requires_group: bool) -> Columns:
        """Return `requested` with each name spelled as in the table.

        Unless `requires_group`, a table without the default group column is a single group.
        """
        has_default_group = isinstance(requested.group, str) and requested.group == Columns.group
        is_group_optional = has_default_group and not requires_group
        lacks_group = is_group_optional and not self._find_matches(requested.group)

        def resolve_optional(name: ColumnName | None, role: str) -> ColumnName | None:
            return None if name is None else self.resolve_column(name, role, requested)

        resolved = replace(
            requested,
            subject=self.resolve_column(requested.subject, "subject", requested),
            t=self.resolve_column(requested.t, "t", requested),
            y=self.resolve_column(requested.y, "y", requested),
            group=None if lacks_group else resolve_optional(requested.group, "group"),
            weights=resolve_optional(requested.weights, "weights"),
            exposure=resolve_optional(requested.exposure, "exposure"),
            cluster=resolve_optional(requested.cluster, "cluster"),
            covariates=tuple(
                self.resolve_column(name, "covariates", requested) for name in requested.covariates
            ),
        )
        unused_grouping = [name for name in self.grouped_by if name not in resolved.names]
        if unused_grouping and lacks_group:
            raise DataError(
                f"The table is grouped by {format_list(unused_grouping)}, but no column of groups "
                f"is named. Pass {format_argument('group', unused_grouping[0])} to keep the groups "
                f"apart, or {format_argument('group', None)} to pool them.",
                code="grouped-table",
            )
        if resolved.names.count(resolved.y) > 1:
            raise DataError(
                f"Column {resolved.y!r} is given as y and in another role as well. "
                "Name a different column for each.",
                code="outcome-column-reused",
            )
        return resolved

    def resolve_column(self, name: Any, role: str, requested: Columns) -> ColumnName:
        """Return the table's spelling of `name`, which was passed as the argument `role`."""
        if not isinstance(name, str | int | np.integer):
            raise DataError(
                f"{format_option(role)} takes the name of a column, not a {type(name).__name__}. "
                "Put the values in the table and pass the column's name.",
                code="invalid-column-name",
            )
        matches = self._find_matches(name)
        if not matches:
            raise self._build_unknown_column_error(name, role, requested)
        if len(matches) > 1:
            raise DataError(
                f"The table has duplicate column names: {format_list(matches)} all match "
                f"{format_argument(role, name)}. Drop or rename all but one.",
                code="duplicate-columns",
            )
        (match,) = matches
        if f"{match}.1" in self.columns and f"{match}.2" not in self.columns:
            raise DataError(
                f"The table has a column {match!r} and also a '{match}.1', which is how "
                f"{get_phrase('library')} renames a duplicate column name. Drop or rename the one "
                "you do not mean.",
                code="duplicate-columns",
            )
        return match

    def _find_matches(self, name: Any) -> list[Any]:
        """Return the names that match `name`: exactly if any do, and columns before levels."""
        for to_key in (lambda text: text, normalize_name):
            for candidates in (self.columns, self.index_levels):
                key = to_key(name)
                if matches := [candidate for candidate in candidates if to_key(candidate) == key]:
                    return matches
        return []

    def _build_unknown_column_error(self, name: Any, role: str, requested: Columns) -> DataError:
        names = self.columns + self.index_levels
        head = self.read_head()
        # The subject is resolved first. Once it is found the header is known to be the right row,
        # and a cell such as "T" in the first rows is only a value.
        if role != "subject":
            head = head.iloc[:0]
        hint = format_misread_file_hint(name, self.columns, head)
        suggestion = "" if hint else format_suggestion(name, names)
        if not hint and role in ("subject", "t", "y"):
            hint = format_wide_table_hint(
                self.columns, requested.t, requested.y, self.pandas_expression
            )
        return DataError(
            f"The table has no column {name!r}.{suggestion} "
            f"Its columns are: {format_list(names) or 'none'}. Name the right one with "
            f"{format_option(role)}.{hint}",
            code="unknown-column",
        )
