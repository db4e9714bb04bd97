"""Report sentinel values in y and t that ``missing=`` does not declare."""

from functools import partial

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.core.block import Block
from fdmean.core.block_collection import merge_by_key
from fdmean.exceptions import DataError, FitWarning
from fdmean.formatting import format_count, format_list
from fdmean.messages import format_argument
from fdmean.preprocessing.backends.base import TableBackend
from fdmean.preprocessing.columns import Columns
from fdmean.preprocessing.diagnostics import sentinel_rules
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.diagnostics.sentinel_rules import ExtremeValues
from fdmean.preprocessing.parsing.labels import Label, to_plain_label
from fdmean.preprocessing.parsing.time_type import TimeType
from fdmean.preprocessing.partition import TablePartition

ALL_GROUPS = -1  # in place of a group index
OTHER_ROLE = {"t": "y", "y": "t"}
NEAR_RANGE_FRACTION = 0.25  # A code this close to a column's range may be a real value of it.

SentinelCounts = dict[Label, int]  # the row count of each sentinel, as `missing=` takes it


def check_sentinel_values(context: DiagnosticContext) -> DiagnosticFindings:
    """Refuse sentinel values in y and t. Only warn for a column with other declared codes."""
    columns = context.columns
    declared_codes = {"y": columns.y_codes, "t": columns.t_codes}
    if columns.y_codes == () and columns.t_codes == ():
        return
    statistics = context.sample.statistics
    time_range = np.array([statistics.start.min(), statistics.end.max()])
    outcome_extremes, time_extremes = _collect_extremes(context, time_range)
    value_ranges = {"y": outcome_extremes[0].values, "t": time_range}

    outcome_sentinels, ceilings = _find_outcome_sentinels(
        [] if columns.y_codes == () else outcome_extremes
    )
    time_sentinels = _find_time_sentinels(
        [] if columns.t_codes == () else time_extremes, context.plan.time_type
    )
    sentinels = {"y": outcome_sentinels, "t": time_sentinels}
    if outcome_sentinels or time_sentinels:
        is_undeclared = any(sentinels[role] and declared_codes[role] is None for role in sentinels)
        category = DataError if is_undeclared else FitWarning
        yield category(_format_message(sentinels, value_ranges, columns))
    for value, row_count in ceilings.items():
        yield _build_ceiling_warning(value, row_count, columns)
    if columns.y_codes and columns.y_codes == columns.t_codes:
        yield from _check_shared_codes(context.table, value_ranges)


def _collect_extremes(
    context: DiagnosticContext, time_range: Floats
) -> tuple[list[ExtremeValues], list[ExtremeValues]]:
    """Return the extremes of y and of t: for all groups together, and then for each target.

    Those of t are omitted if no first or last time has the form of a sentinel.
    """
    statistics = context.sample.statistics
    target_count = context.target_count if context.sample.group_count > 1 else 0
    limit_times = {*time_range, *statistics.start[:target_count], *statistics.end[:target_count]}
    includes_times = any(
        sentinel_rules.has_sentinel_form(time, context.plan.time_type) for time in limit_times
    )
    extremes = context.sample.blocks.reduce(
        partial(_summarize_block, target_count=target_count, includes_times=includes_times),
        partial(merge_by_key, merge=ExtremeValues.merge),
    )
    keys = sorted(extremes)
    outcome_extremes = [extremes[role, index] for role, index in keys if role == "y"]
    time_extremes = [extremes[role, index] for role, index in keys if role == "t"]
    return outcome_extremes, time_extremes


def _summarize_block(
    block: Block, target_count: int, includes_times: bool
) -> dict[tuple[str, int], ExtremeValues]:
    """Return the extremes by role and group index. With an exposure, y is the count."""
    extremes = {}
    for index in (ALL_GROUPS, *range(target_count)):
        group_block = block if index == ALL_GROUPS else block.slice_groups(index, index + 1)
        if not len(group_block.t):
            continue
        outcomes = group_block.y
        if group_block.exposure is not None:
            outcomes = (outcomes * group_block.exposure).round(6)
        extremes["y", index] = ExtremeValues.from_values(outcomes)
        if includes_times:
            extremes["t", index] = ExtremeValues.from_values(group_block.t)
    return extremes


def _find_outcome_sentinels(
    extremes_by_group: list[ExtremeValues],
) -> tuple[SentinelCounts, dict[float, int]]:
    """Return the row counts of the sentinels in y, and of the ceilings that may be sentinels."""
    number_type = TimeType()
    sentinels: SentinelCounts = {}
    ceilings: dict[float, int] = {}
    for extremes in extremes_by_group:
        row_counts = sentinel_rules.find_sentinels(
            extremes, sentinel_rules.are_outcome_sentinels, number_type
        )
        other_values = extremes.values[~np.isin(extremes.values, list(row_counts))]
        for value, row_count in row_counts.items():
            if not sentinel_rules.is_ceiling(value, other_values):
                sentinels.setdefault(sentinel_rules.to_missing_code(value, number_type), row_count)
            elif not sentinel_rules.is_usual_ceiling(value, other_values):
                ceilings.setdefault(value, row_count)
    return sentinels, ceilings


def _find_time_sentinels(
    extremes_by_group: list[ExtremeValues], time_type: TimeType
) -> SentinelCounts:
    rule = partial(sentinel_rules.are_time_sentinels, time_type=time_type)
    sentinels: SentinelCounts = {}
    for extremes in extremes_by_group:
        for value, row_count in sentinel_rules.find_sentinels(extremes, rule, time_type).items():
            sentinels.setdefault(sentinel_rules.to_missing_code(value, time_type), row_count)
    return sentinels


def _build_ceiling_warning(value: float, row_count: int, columns: Columns) -> FitWarning:
    codes = {"y": [*map(to_plain_label, columns.y_codes or ()), to_plain_label(value)]}
    if columns.t_codes is not None:
        codes["t"] = list(map(to_plain_label, columns.t_codes))
    return FitWarning(
        f"Column {columns.y!r} has {sentinel_rules.format_number(value)} in "
        f"{format_count(row_count, 'row')}, far above its other values. It is kept as a real upper "
        "limit, such as a timeout. If it is a code for a missing value, pass "
        f"{format_argument('missing', codes)}."
    )


def _is_within_range(code: Label, sorted_values: Floats, margin_fraction: float = 0.0) -> bool:
    """Return whether `code` is in the range of `sorted_values`, widened by `margin_fraction`."""
    if isinstance(code, str):
        return False
    margin = margin_fraction * (sorted_values[-1] - sorted_values[0])
    return bool(sorted_values[0] - margin <= code <= sorted_values[-1] + margin)


def _format_message(
    sentinels: dict[str, SentinelCounts], value_ranges: dict[str, Floats], columns: Columns
) -> str:
    """Name the `sentinels` of each role, and the ``missing=`` argument that drops them."""
    names = {"y": columns.y, "t": columns.t}
    declared_codes = {"y": columns.y_codes or (), "t": columns.t_codes or ()}
    causes = " ".join(
        f"Column {names[role]!r} has {format_list(list(row_counts))} in "
        f"{format_count(sum(row_counts.values()), 'row')}, far from its other values."
        for role, row_counts in sentinels.items()
        if row_counts
    )
    codes = {role: [*map(to_plain_label, declared_codes[role]), *sentinels[role]] for role in names}
    # One list applies to both columns, so it must not contain a real value of either.
    needs_separate_lists = any(
        code not in codes[other_role] and _is_within_range(code, value_ranges[other_role])
        for role, other_role in OTHER_ROLE.items()
        for code in codes[role]
    )
    missing = codes if needs_separate_lists else list(dict.fromkeys(codes["y"] + codes["t"]))
    message = (
        f"{causes} That looks like a code for a missing value. "
        f"To leave these rows out, pass {format_argument('missing', missing)}."
    )
    if any(declared_codes.values()):
        return message
    return f"{message} If they are real values, pass {format_argument('missing', [])}."


def _check_shared_codes(table: TableBackend, value_ranges: dict[str, Floats]) -> DiagnosticFindings:
    """Warn if a code occurs in both columns, and may be real in one: score 9 and week 9."""
    columns = table.example_partition.columns
    names = {"y": columns.y, "t": columns.t}
    present_codes = table.reduce(_list_present_codes, partial(merge_by_key, merge=set.union))
    for code in sorted(present_codes["y"] & present_codes["t"]):
        for role, other_role in OTHER_ROLE.items():
            if _is_within_range(code, value_ranges[role], NEAR_RANGE_FRACTION):
                yield FitWarning(
                    f"Rows with {code} in column {names[role]!r} were left out too, though that is "
                    "near its other values. To keep them, pass "
                    f"{format_argument('missing', {other_role: [code]})}."
                )


def _list_present_codes(partition: TablePartition) -> dict[str, set[Label]]:
    """Return the declared numeric codes that occur in y and in t, by role."""
    columns = partition.columns
    numeric_codes = [code for code in columns.y_codes or () if not isinstance(code, str)]
    present_codes = {}
    for role, name in (("y", columns.y), ("t", columns.t)):
        values = pd.to_numeric(partition.get_column(name), errors="coerce")
        present_codes[role] = {
            to_plain_label(code) for code in numeric_codes if (values == code).any()
        }
    return present_codes
