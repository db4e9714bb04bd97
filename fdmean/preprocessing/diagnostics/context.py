"""The input and output types of a diagnostic."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fdmean.core.arrays import Ints
from fdmean.core.design_detection import count_replicates
from fdmean.core.sample import Sample
from fdmean.exceptions import DataError, FitWarning
from fdmean.preprocessing.backends.base import TableBackend
from fdmean.preprocessing.columns import Columns
from fdmean.preprocessing.diagnostics.outlier_detection import Outliers, find_outliers
from fdmean.preprocessing.parsing.labels import Label
from fdmean.preprocessing.row_validation import ReadPlan

# A diagnostic yields an error to reject the table, a warning to report on it, or nothing.
# `run_diagnostics` sets their `code` to the diagnostic's name.
DiagnosticFindings = Iterator[DataError | FitWarning]


@dataclass(frozen=True, eq=False)
class DiagnosticContext:
    """A table whose rows have been parsed and validated, before any is adjusted or rescaled."""

    table: TableBackend
    plan: ReadPlan
    sample: Sample  # the usable rows, with the numeric times of `plan.time_type`
    group_indices: Ints  # for each group of `sample`, its index in `plan.groups`
    target_count: int  # the first groups of `sample` are targets; 0 in `describe` and `plot`
    is_periodic: bool  # whether the method has a period
    family: str  # the argument `family=`, which may be "auto"

    @property
    def columns(self) -> Columns:
        """The role of each column."""
        return self.table.example_partition.columns

    @property
    def group_labels(self) -> tuple[Label, ...]:
        """The label of each group of `sample`."""
        return tuple(self.plan.groups[index] for index in self.group_indices)

    @cached_property
    def replicate_counts(self) -> Ints:
        """For each group of `sample`, the number of rows after the first at a subject's visit."""
        return count_replicates(self.sample.blocks, self.sample.group_count)

    @cached_property
    def outliers(self) -> dict[int, Outliers]:
        """The outliers by group of `sample`. Empty if there is no target."""
        return find_outliers(self.sample) if self.target_count else {}
