"""The result of reading a table: the sample, and the names, types and counts that describe it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block_collection import InMemoryBlocks
from fdmean.core.sample import Sample
from fdmean.preprocessing.columns import Columns
from fdmean.preprocessing.parsing.covariates import Covariate
from fdmean.preprocessing.parsing.labels import Label
from fdmean.preprocessing.parsing.time_axis import TimeAxis

# The fields of `GroupCounts` that always have one element for each group
_GROUP_FIELDS = (
    "subject_counts",
    "row_counts",
    "dropped_counts",
    "start",
    "end",
    "is_common_design",
)


@dataclass(frozen=True)
class TableSchema:
    """The names and types of a table, without any of its rows."""

    columns: Columns
    group_labels: tuple[Label, ...]  # by group index
    time_axis: TimeAxis
    covariates: tuple[Covariate, ...] = ()
    # Each group's rank among all the groups of the table. It determines the group's plot color.
    group_ranks: tuple[int, ...] = ()
    baseline_time: float | None = None  # a numeric time of `time_axis.time_type`

    @property
    def term_names(self) -> tuple[str, ...]:
        """The names of the first columns of `Block.x`. Any others are levels that targets lack."""
        return tuple(term for covariate in self.covariates for term in covariate.terms)


@dataclass(frozen=True, eq=False)
class GroupCounts:
    """The size and time range of each group. The targets come first."""

    subject_counts: Ints
    row_counts: Ints
    dropped_counts: Ints
    start: Floats  # numeric times of the schema's time type
    end: Floats
    is_common_design: Bools
    effective_sizes: Floats  # of the targets only
    # The rows after the first at a subject's visit. None if no group has any.
    replicate_counts: Ints | None = None
    # The clusters or paired ids that each pair of targets shares: (target_count, target_count).
    cluster_counts: Ints | None = None
    # For each target, the subjects that were dropped because they have no baseline.
    missing_baseline_counts: Ints | None = None
    external_kinds: tuple[str, ...] = ()  # the kinds of the last groups: fits or references

    def append_groups(
        self, other: "GroupCounts", group_indices: Any = slice(None)
    ) -> "GroupCounts":
        """Return these groups, followed by the groups of `other` at `group_indices`."""
        arrays: dict[str, Any] = {
            name: np.append(getattr(self, name), getattr(other, name)[group_indices])
            for name in _GROUP_FIELDS
        }
        if self.replicate_counts is not None or other.replicate_counts is not None:
            arrays["replicate_counts"] = np.append(
                self._get_replicate_counts(), other._get_replicate_counts()[group_indices]
            )
        return replace(self, **arrays, external_kinds=other.external_kinds)

    def select_groups(self, group_indices: list[int], target_indices: list[int]) -> "GroupCounts":
        """Return the counts of `group_indices`, which start with `target_indices`."""
        indices_by_field: dict[str, Any] = {
            **dict.fromkeys(_GROUP_FIELDS, group_indices),
            "replicate_counts": group_indices,
            "effective_sizes": target_indices,
            "missing_baseline_counts": target_indices,
            "cluster_counts": np.ix_(target_indices, target_indices),
        }
        arrays = {
            name: getattr(self, name)[indices]
            for name, indices in indices_by_field.items()
            if getattr(self, name) is not None
        }
        return replace(self, **arrays)

    def to_frame(self, schema: TableSchema) -> pd.DataFrame:
        """Return one row per group: subjects, rows, dropped, visits, start, end and design.

        The column "replicates" follows if any group has replicates.
        """
        designs = np.where(self.is_common_design, "common", "independent").tolist()
        table_group_count = len(designs) - len(self.external_kinds)
        visit_counts = self.row_counts - self._get_replicate_counts()
        time_type = schema.time_axis.time_type
        columns = {
            "subjects": self.subject_counts,
            "rows": self.row_counts,
            "dropped": self.dropped_counts,
            "visits": visit_counts / np.where(self.subject_counts, self.subject_counts, np.nan),
            "start": time_type.from_numeric(self.start),
            "end": time_type.from_numeric(self.end),
            "design": [*designs[:table_group_count], *self.external_kinds],
        }
        if self.replicate_counts is not None:
            columns["replicates"] = self.replicate_counts
        return pd.DataFrame(columns, index=pd.Index(schema.group_labels, name="group"))

    def _get_replicate_counts(self) -> Ints:
        """Return `replicate_counts`, with zeros in place of None."""
        if self.replicate_counts is None:
            return np.zeros_like(self.row_counts)
        return self.replicate_counts


@dataclass(frozen=True, eq=False)
class RowIndex:
    """The position and index label, in the input table, of each row of the first groups."""

    positions: Ints
    labels: pd.Index

    def select_rows(self, indices: Ints) -> "RowIndex":
        """Return the entries at `indices`, in that order."""
        return RowIndex(self.positions[indices], self.labels[indices])

    def to_series(self, values: Floats, name: str) -> pd.Series:
        """Return `values`, one per row, in the order of the input table and under its index."""
        table_order = np.argsort(self.positions)
        return pd.Series(values[table_order], self.labels[table_order], name=name)


@dataclass(frozen=True, eq=False)
class ValidatedData:
    """A table that passed input validation, with its times scaled to [0, 1]."""

    sample: Sample
    schema: TableSchema
    dropped_counts: dict[str, Ints]  # row counts by reason, for each of `requested_groups`
    requested_groups: tuple[Label, ...]  # including groups that have no usable row
    time_ranges: tuple[Floats, Floats]  # each group's first and last numeric time, before scaling
    replicate_counts: Ints  # in each group, the rows after the first at a subject's visit
    row_index: RowIndex | None  # None for a table that is not in memory
    cluster_counts: Ints | None = None  # as in `GroupCounts`
    missing_baseline_counts: Ints | None = None  # as in `GroupCounts`

    @property
    def is_in_memory(self) -> bool:
        """Whether the rows are in this process, and not in Dask partitions."""
        return isinstance(self.sample.blocks, InMemoryBlocks)

    @property
    def is_single_visit(self) -> bool:
        """Whether there is a baseline, and all the remaining rows have the same time."""
        start_times, end_times = self.time_ranges
        return self.schema.baseline_time is not None and start_times.min() == end_times.max()

    @property
    def dropped_by_reason(self) -> dict[str, int]:
        """The number of rows dropped for each reason."""
        return {
            reason: int(self.dropped_counts[reason].sum()) for reason in sorted(self.dropped_counts)
        }

    def count_dropped_by_group(self) -> dict[Label, int]:
        """Return the number of rows dropped from each of `requested_groups`."""
        zeros = np.zeros(len(self.requested_groups), dtype=np.int64)
        totals = sum(self.dropped_counts.values(), zeros)
        return dict(zip(self.requested_groups, totals.tolist(), strict=True))

    def build_group_counts(self, target_count: int = 0) -> GroupCounts:
        """Return the counts of the sample's groups, whose first `target_count` are targets."""
        statistics = self.sample.statistics
        dropped_by_group = self.count_dropped_by_group()
        start_times, end_times = self.time_ranges
        return GroupCounts(
            subject_counts=statistics.subject_counts,
            row_counts=statistics.row_counts,
            dropped_counts=np.array(
                [dropped_by_group[label] for label in self.schema.group_labels]
            ),
            start=start_times,
            end=end_times,
            is_common_design=statistics.is_common_design,
            effective_sizes=statistics.effective_sizes[:target_count],
            replicate_counts=self.replicate_counts if self.replicate_counts.any() else None,
            cluster_counts=self.cluster_counts,
            missing_baseline_counts=self.missing_baseline_counts,
        )
