"""Read a pandas DataFrame as a table with a single partition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from fdmean.core.arrays import Ints
from fdmean.core.block import split_block
from fdmean.core.block_collection import InMemoryBlocks
from fdmean.preprocessing.backends.base import AssembledTable
from fdmean.preprocessing.block_assembly import build_block
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.row_validation import ReadPlan, RowCheckResult, RowValidator
from fdmean.preprocessing.validated_data import RowIndex

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True, eq=False)
class PandasTable:
    """The `TableBackend` of a pandas DataFrame, all of which is `example_partition`."""

    example_partition: TablePartition
    pandas_conversion: str = ""

    def reduce(
        self,
        map_partition: Callable[[TablePartition], T],
        merge: Callable[[T, T], T],
        only_column: ColumnName | None = None,
    ) -> T:
        return map_partition(self.example_partition)

    def collect_and_apply(
        self, map_partition: Callable[[TablePartition], T], evaluate: Callable[[list[T]], U]
    ) -> U:
        return evaluate([map_partition(self.example_partition)])

    def get_dtype(self, name: ColumnName) -> Any:
        return self.example_partition.get_column(name).dtype

    def read_rows(self, plan: ReadPlan) -> tuple[RowCheckResult, AssembledTable | None]:
        partition = self.example_partition
        validator = RowValidator(partition, plan)
        row_checks = validator.result
        if row_checks.violations:
            return row_checks, None

        rows = validator.collect_rows()
        retained_mask = validator.retained_mask
        usable_mask = validator.is_usable
        del validator  # Its arrays would add to the peak memory of the sort.

        indexed_row_count = np.count_nonzero(rows.group < plan.indexed_group_count)
        block, _, subject_checks, order = build_block(rows, len(plan.groups), partition.columns)
        # The rows are now sorted by group, so those of the indexed groups come first.
        if order is None:
            positions: Ints = np.arange(indexed_row_count)
        else:
            positions = order[:indexed_row_count].copy()
        if retained_mask is not None:
            positions = np.flatnonzero(retained_mask)[positions]
            positions = positions[usable_mask[positions]]
        row_index = RowIndex(positions, partition.frame.index[positions])
        blocks = InMemoryBlocks(split_block(block))
        return row_checks, AssembledTable(blocks, subject_checks, row_index)
