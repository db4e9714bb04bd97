"""Define the interface through which every type of table is read."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

from fdmean.core.block_collection import BlockCollection
from fdmean.preprocessing.block_assembly import SubjectCheckResult
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.row_validation import ReadPlan, RowCheckResult
from fdmean.preprocessing.validated_data import RowIndex

T = TypeVar("T")
U = TypeVar("U")


class AssembledTable(NamedTuple):
    """The usable rows of a table, in blocks of complete subjects with numeric times."""

    blocks: BlockCollection
    subject_checks: SubjectCheckResult
    row_index: RowIndex | None  # None for a Dask table, whose rows have no global position.


class TableBackend(Protocol):
    """A partitioned table. One subject's rows may be in several partitions."""

    @property
    def example_partition(self) -> TablePartition:
        """A partition with the table's columns and possibly no rows. See also `get_dtype`."""

    @property
    def pandas_conversion(self) -> str:
        """The statement that a printed remedy starts with, if the table needs converting."""

    def reduce(
        self,
        map_partition: Callable[[TablePartition], T],
        merge: Callable[[T, T], T],
        only_column: ColumnName | None = None,
    ) -> T:
        """Apply `map_partition` to every partition, and `merge` the results in row order.

        If `only_column` is given, the partitions may lack all other columns.
        """

    def collect_and_apply(
        self, map_partition: Callable[[TablePartition], T], evaluate: Callable[[list[T]], U]
    ) -> U:
        """Return `evaluate` of the list of every partition's small `map_partition` result.

        The partitions include the columns that the fit does not use.
        """

    def get_dtype(self, name: ColumnName) -> Any:
        """Return the dtype of column `name`, with all its categories if it is categorical."""

    def read_rows(self, plan: ReadPlan) -> tuple[RowCheckResult, AssembledTable | None]:
        """Validate every row, and assemble the usable ones into blocks.

        The assembled table is None if, and only if, a row violates a validation rule.
        """
