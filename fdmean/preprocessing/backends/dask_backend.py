"""Read a Dask DataFrame by the same steps as a pandas one, as tasks on the active scheduler."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import dask
import pandas as pd
from dask.delayed import Delayed, delayed

from fdmean.core.block import Block
from fdmean.core.block_collection import merge_by_key
from fdmean.preprocessing.backends.base import AssembledTable
from fdmean.preprocessing.backends.dask_blocks import PARTITION_ROW_COUNT, DaskBlocks
from fdmean.preprocessing.backends.dask_tasks import FAN_IN, map_delayed, reduce_delayed
from fdmean.preprocessing.backends.heap_reservation import reserve_heap
from fdmean.preprocessing.backends.shuffle_codec import ShuffleCodec
from fdmean.preprocessing.block_assembly import SubjectCheckResult, build_block
from fdmean.preprocessing.columns import ColumnName, Columns
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.row_validation import ReadPlan, RowCheckResult, RowValidator

T = TypeVar("T")
U = TypeVar("U")
# Buckets of subjects are assigned to partitions by hash, so more buckets give more even sizes.
BUCKETS_PER_PARTITION = 64


class _RowScan(NamedTuple):
    """The result of the validation pass, with the facts that the shuffle needs."""

    row_checks: RowCheckResult
    row_count: int
    has_integer_ids: bool  # In every partition.

    def merge(self, later: "_RowScan") -> "_RowScan":
        return _RowScan(
            self.row_checks.merge(later.row_checks),
            self.row_count + later.row_count,
            self.has_integer_ids and later.has_integer_ids,
        )


@dataclass(frozen=True, eq=False)
class DaskTable:
    """The `TableBackend` of a Dask DataFrame.

    Dtypes are read from the partitions. The declared ones can be wrong: `dd.to_numeric` declares
    int64 for floats, and `dd.to_datetime` declares no time zone for text with offsets.
    """

    full_frame: Any
    columns: Columns
    pandas_conversion: str = ""  # Dask has the pandas methods that the remedies use.

    @cached_property
    def frame(self) -> Any:
        """The columns in use, selected so that Dask reads no others."""
        names = dict.fromkeys(self.columns.names)
        return self.full_frame[[name for name in names if name in self.full_frame.columns]]

    @property
    def example_partition(self) -> TablePartition:
        return TablePartition(self.full_frame._meta, self.columns)

    def reduce(
        self,
        map_partition: Callable[[TablePartition], T],
        merge: Callable[[T, T], T],
        only_column: ColumnName | None = None,
    ) -> T:
        if only_column in self.frame.columns:
            frames = self.frame[[only_column]].to_delayed()
        else:
            frames = self._delayed_frames
        return reduce_delayed(self._map_frames(map_partition, frames), merge).compute()

    def collect_and_apply(
        self, map_partition: Callable[[TablePartition], T], evaluate: Callable[[list[T]], U]
    ) -> U:
        def evaluate_frame(frame: Any) -> U:
            partial_results = self._map_frames(map_partition, frame.to_delayed())
            return delayed(evaluate, pure=False)(partial_results).compute()

        try:
            return evaluate_frame(self.full_frame)
        except ValueError:  # An unused column may fail to compute, as in `dd.to_numeric` on text.
            readable_names = [name for name in self.full_frame.columns if self._is_readable(name)]
            if len(readable_names) == len(self.full_frame.columns):
                raise
        return evaluate_frame(self.full_frame[readable_names])

    def get_dtype(self, name: ColumnName) -> Any:
        if name not in self._dtypes:
            self._dtypes.update(self._compute_dtypes([name]))
        return self._dtypes[name]

    def read_rows(self, plan: ReadPlan) -> tuple[RowCheckResult, AssembledTable | None]:
        scan = self.reduce(partial(_scan_rows, plan=plan), _RowScan.merge)
        if scan.row_checks.violations:
            return scan.row_checks, None
        return scan.row_checks, self._shuffle_into_blocks(plan, scan)

    def _shuffle_into_blocks(self, plan: ReadPlan, scan: _RowScan) -> AssembledTable:
        """Move each subject's rows to one partition, and persist a block for each partition."""
        min_partition_count = min(self.frame.npartitions, FAN_IN)
        partition_count = max(math.ceil(scan.row_count / PARTITION_ROW_COUNT), min_partition_count)
        bucket_count = BUCKETS_PER_PARTITION * partition_count
        codec = ShuffleCodec(plan, self.columns, scan.has_integer_ids, bucket_count)

        pack = partial(_apply_to_frame, map_partition=codec.pack, columns=self.columns)
        packed = self.frame.map_partitions(pack, meta=codec.build_meta(), enforce_metadata=False)
        shuffled = packed.shuffle("bucket", npartitions=partition_count, ignore_index=True)
        assembled = map_delayed(partial(_assemble_partition, codec=codec), shuffled.to_delayed())

        blocks = map_delayed(itemgetter(0), assembled)
        partition_checks = map_delayed(itemgetter(1), assembled)
        subject_checks = reduce_delayed(partition_checks, SubjectCheckResult.merge)
        subject_checks, *blocks = dask.persist(subject_checks, *blocks)
        return AssembledTable(DaskBlocks(tuple(blocks)), subject_checks.compute(), None)

    @cached_property
    def _delayed_frames(self) -> list[Delayed]:
        return self.frame.to_delayed()

    def _map_frames(
        self, map_partition: Callable[[TablePartition], T], frames: list[Delayed]
    ) -> list[Delayed]:
        map_frame = partial(_apply_to_frame, map_partition=map_partition, columns=self.columns)
        return map_delayed(map_frame, frames)

    def _is_readable(self, name: ColumnName) -> bool:
        """Return whether Dask can compute column `name`. One in use has been computed already."""
        if name in self.columns.names:
            return True
        try:
            dask.compute(*map_delayed(len, self.full_frame[[name]].to_delayed()))
        except ValueError:
            return False
        return True

    @cached_property
    def _dtypes(self) -> dict[ColumnName, Any]:
        """The computed dtypes, starting with those that every fit needs, which share one pass."""
        names = self.columns.group, self.columns.t, *self.columns.covariates
        return self._compute_dtypes([name for name in names if name is not None])

    def _compute_dtypes(self, names: list[ColumnName]) -> dict[ColumnName, Any]:
        """Return the common dtype over all partitions of each column in `names`."""
        selected = self.frame[[name for name in self.frame.columns if name in names]]
        dtypes = self._map_frames(partial(_get_dtypes, names=names), selected.to_delayed())
        return reduce_delayed(dtypes, partial(merge_by_key, merge=_merge_dtypes)).compute()


@reserve_heap()
def _apply_to_frame(
    frame: pd.DataFrame, map_partition: Callable[[TablePartition], T], columns: Columns
) -> T:
    return map_partition(TablePartition(frame, columns))


def _scan_rows(partition: TablePartition, plan: ReadPlan) -> _RowScan:
    row_checks = RowValidator(partition, plan).result
    id_dtype = partition.get_column(partition.columns.subject).dtype
    return _RowScan(row_checks, len(partition.frame), has_integer_ids=id_dtype.kind == "i")


@reserve_heap()
def _assemble_partition(
    packed: pd.DataFrame, codec: ShuffleCodec
) -> tuple[Block, SubjectCheckResult]:
    assembled = build_block(codec.unpack(packed), len(codec.plan.groups), codec.columns)
    return assembled.block, assembled.subject_checks


def _get_dtypes(partition: TablePartition, names: list[ColumnName]) -> dict[ColumnName, Any]:
    return {name: partition.get_column(name).dtype for name in names}


def _merge_dtypes(left: Any, right: Any) -> Any:
    """Return the dtype of the concatenation of two partitions with dtypes `left` and `right`."""
    if isinstance(left, pd.CategoricalDtype) and isinstance(right, pd.CategoricalDtype):
        if left.categories.equals(right.categories):
            return left
        return pd.CategoricalDtype(_merge_categories(left.categories, right.categories))
    if left == right:
        return left
    return pd.concat([pd.Series(dtype=left), pd.Series(dtype=right)]).dtype


def _merge_categories(left: pd.Index, right: pd.Index) -> pd.Index:
    """Return the union, sorted if both are sorted and otherwise in order of appearance.

    Categories that were inferred for each partition are sorted. Those from a file keep its order.
    """
    union = left.append(right).unique()
    are_sorted = left.is_monotonic_increasing and right.is_monotonic_increasing
    return union.sort_values() if are_sorted else union
