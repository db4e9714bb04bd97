"""Detect NONMEM event records, such as doses, whose y is a placeholder and not an observation."""

from contextlib import suppress
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from fdmean.core.arrays import Bools, Floats
from fdmean.core.block_collection import merge_by_key
from fdmean.exceptions import DataError
from fdmean.formatting import RowMatches
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.parsing.column_names import normalize_name
from fdmean.preprocessing.parsing.numeric import parse_numeric_column
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.remedies import format_row_filter, list_raw_values, merge_raw_values
from fdmean.preprocessing.row_validation import ReadPlan, RowValidator

FLAG_NAMES = ("evid", "mdv")
AMOUNT_NAME = "amt"  # Marks the doses in a table that has no flag column.
MAX_SHORT_CODE = {"evid": 9, "mdv": 1}
MIN_LONG_CODE = 100  # NONMEM has MDV 100 and 101, and rxode2 has EVID 101, 10101 and others.


class FlagSummary(NamedTuple):
    """The usable rows that one column marks as event records, and those that it does not."""

    flagged_rows: RowMatches
    flagged_nonzero_count: int  # flagged rows whose y is not 0
    unflagged_count: int
    unflagged_nonzero_count: int
    has_invalid_code: bool
    raw_values: list[Any]  # of the flagged rows, as the table stores them

    def merge(self, later: "FlagSummary") -> "FlagSummary":
        """Return the summary of this partition and a `later` one."""
        return FlagSummary(
            self.flagged_rows.merge(later.flagged_rows),
            self.flagged_nonzero_count + later.flagged_nonzero_count,
            self.unflagged_count + later.unflagged_count,
            self.unflagged_nonzero_count + later.unflagged_nonzero_count,
            self.has_invalid_code or later.has_invalid_code,
            merge_raw_values(self.raw_values, later.raw_values),
        )


def check_dose_rows(context: DiagnosticContext) -> DiagnosticFindings:
    """Refuse a table in which observations and event records both have a value of y."""
    names = [
        name
        for name in context.table.example_partition.unique_names
        if normalize_name(name) in (*FLAG_NAMES, AMOUNT_NAME) and name not in context.columns.names
    ]
    if not names:
        return
    summarize = partial(_summarize_flags, plan=context.plan, names=names)
    summaries = context.table.collect_and_apply(summarize, _merge_summaries)
    markers = [name for name in summaries if _is_event_marker(name, summaries[name])]
    flag_markers = [name for name in markers if normalize_name(name) in FLAG_NAMES]
    markers = flag_markers or markers
    if not markers:
        return
    causes = ", and ".join(
        f"column {name!r} marks {summaries[name].flagged_rows}" for name in markers
    )
    excluded_values = {name: summaries[name].raw_values for name in markers}
    yield DataError(
        f"Column {context.columns.y!r} has values in NONMEM records that are not observations, "
        f"such as doses: {causes}. Remove these rows with "
        f"{format_row_filter(context.table, excluded_values)}."
    )


def _summarize_flags(
    partition: TablePartition, plan: ReadPlan, names: list[ColumnName]
) -> dict[ColumnName, FlagSummary]:
    """Return the summary of each of the columns `names` that can be parsed as numbers."""
    is_usable = RowValidator(partition, plan).is_usable
    is_nonzero = partition.y.values != 0
    summaries = {}
    for name in names:
        with suppress(DataError):  # An unused column may have any type.
            column = partition.get_column(name)
            codes = parse_numeric_column(column).values
            is_flagged = is_usable & (codes > 0)
            is_unflagged = is_usable & ~is_flagged
            summaries[name] = FlagSummary(
                flagged_rows=partition.find_rows(is_flagged, name),
                flagged_nonzero_count=int(np.count_nonzero(is_flagged & is_nonzero)),
                unflagged_count=int(np.count_nonzero(is_unflagged)),
                unflagged_nonzero_count=int(np.count_nonzero(is_unflagged & is_nonzero)),
                has_invalid_code=not _mark_valid_codes(name, codes[is_flagged]).all(),
                raw_values=list_raw_values(column[is_flagged]),
            )
    return summaries


def _merge_summaries(
    partition_summaries: list[dict[ColumnName, FlagSummary]],
) -> dict[ColumnName, FlagSummary]:
    return reduce(partial(merge_by_key, merge=FlagSummary.merge), partition_summaries)


def _mark_valid_codes(name: ColumnName, codes: Floats) -> Bools:
    """Mark the positive `codes` that NONMEM-style software writes in column `name`."""
    if normalize_name(name) == AMOUNT_NAME:
        return np.isfinite(codes)
    is_in_range = (codes <= MAX_SHORT_CODE[normalize_name(name)]) | (codes >= MIN_LONG_CODE)
    return is_in_range & (codes == np.floor(codes))


def _is_event_marker(name: ColumnName, summary: FlagSummary) -> bool:
    """Return whether column `name` separates event records from observations."""
    has_both_kinds = summary.flagged_rows.row_count and summary.unflagged_count
    if summary.has_invalid_code or not has_both_kinds:
        return False
    if normalize_name(name) in FLAG_NAMES:
        return True
    # Observations may also list an amount, so it marks doses only if their y is always 0.
    are_observations_nonzero = summary.unflagged_nonzero_count > summary.unflagged_count / 2
    return are_observations_nonzero and not summary.flagged_nonzero_count
