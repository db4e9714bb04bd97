"""List the groups of a table, and match the requested targets and sources to them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from fdmean.exceptions import DataError
from fdmean.formatting import format_list, format_suggestion
from fdmean.messages import format_option, quote_value
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.parsing.labels import (
    Label,
    parse_labels,
    sort_labels,
    to_plain_label,
    unify_label_types,
)
from fdmean.preprocessing.partition import TablePartition

MAX_GROUP_COUNT = 2_000
SAMPLED_ROW_COUNT = 20_000
# The key in `DataFrame.attrs` of haven's value labels, a dict from each code as text to its label.
GROUP_LABELS_ATTRIBUTE = "fdmean.group_labels"


def list_groups(partition: TablePartition) -> list[Label]:
    """Return the group labels in order of appearance. A list over the limit may be incomplete."""
    row_count = len(partition.frame)
    if partition.columns.group is not None and row_count > 5 * SAMPLED_ROW_COUNT:
        # Testing a sample first avoids hashing millions of distinct labels only to raise an error.
        column = partition.get_column(partition.columns.group)
        sampled_labels = parse_labels(column.iloc[:: row_count // SAMPLED_ROW_COUNT])
        if len(sampled_labels.values) > MAX_GROUP_COUNT:
            return sampled_labels.to_list()
    return partition.groups.to_list()


def merge_group_lists(earlier: list[Label], later: list[Label]) -> list[Label]:
    """Return the distinct labels of two partitions, truncated just above the limit."""
    distinct_labels = dict.fromkeys(unify_label_types(earlier + later))
    return list(distinct_labels)[: MAX_GROUP_COUNT + 1]


def check_group_count(labels: list[Label], column_name: ColumnName | None) -> None:
    """Raise if there are more than `MAX_GROUP_COUNT` group `labels`."""
    if len(labels) > MAX_GROUP_COUNT:
        raise DataError(
            f"Column {column_name!r} has more than {MAX_GROUP_COUNT:,} groups, which is the limit. "
            f"If it identifies subjects, pass it as {format_option('subject')}, and name the "
            f"column of cohorts with {format_option('group')}.",
            code="too-many-groups",
        )


def choose_groups(
    labels: list[Label], targets: Sequence[Any], sources: Any, partition: TablePartition, dtype: Any
) -> list[Label]:
    """Return the `labels` of the `targets`, followed by those of the `sources` in sorted order.

    With `sources` None, every other group is a source. `dtype` is that of the group column.
    """
    target_labels = [_match_target(target, labels, partition) for target in targets]
    if len(set(target_labels)) < len(target_labels):
        raise DataError(
            f"Group {target_labels[0]!r} cannot be compared with itself. Name two groups.",
            code="duplicate-target",
        )
    if sources is None:
        return target_labels + sort_labels(set(labels) - set(target_labels), dtype)
    source_list = sources if pd.api.types.is_list_like(sources) else [sources]
    source_labels = {match_group(source, labels, partition, "source") for source in source_list}
    for label in target_labels:
        if label in source_labels:
            raise DataError(
                f"Group {label!r} is a target and a source. Take it out of "
                f"{format_option('sources')}.",
                code="target-is-source",
            )
    return target_labels + sort_labels(source_labels, dtype)


def match_group(requested: Any, labels: list[Label], partition: TablePartition, role: str) -> Label:
    """Return the element of `labels` that `requested` denotes. `role` names it in an error.

    `requested` may have outer spaces, be a number written as text, or be a value label's code.
    """
    requested_label = to_plain_label(requested)
    if requested_label not in labels:
        value_labels = partition.frame.attrs.get(GROUP_LABELS_ATTRIBUTE, {})
        requested_label = to_plain_label(value_labels.get(str(requested_label), requested_label))
    if requested_label in labels:
        return labels[labels.index(requested_label)]
    for convert in (str, _convert_numeric_text):
        matches = [label for label in labels if convert(label) == convert(requested_label)]
        if len(matches) == 1:
            return matches[0]

    if partition.columns.group is None:
        raise DataError(
            f"The {role} {quote_value(requested_label)} cannot be found in a table that is a "
            f"single group. Name the column of groups with {format_option('group')}.",
            code="unknown-group",
        )
    sorted_labels = sort_labels(labels)
    raise DataError(
        f"The {role} {quote_value(requested_label)} is not a group in column "
        f"{partition.columns.group!r}.{format_suggestion(requested_label, sorted_labels)} "
        f"The groups are: {format_list(sorted_labels)}.",
        code="unknown-group",
    )


def _match_target(target: Any, labels: list[Label], partition: TablePartition) -> Label:
    """Return the label of `target`. None denotes the table's only group."""
    if pd.api.types.is_list_like(target):
        raise DataError(
            f"A target is one group, not {quote_value(target)}. Fit each in turn, "
            "or give them one label to pool them.",
            code="multiple-targets",
        )
    if target is not None:
        return match_group(target, labels, partition, "target")
    if len(labels) > 1:
        raise DataError(
            f"Column {partition.columns.group!r} has {len(labels):,} groups: "
            f"{format_list(sort_labels(labels))}. Name the one to estimate with "
            f"{format_option('target')}.",
            code="missing-target",
        )
    return labels[0]


def _convert_numeric_text(label: Label) -> Label:
    """Return text such as "1.0" as a number, and any other label unchanged."""
    if isinstance(label, str):
        with suppress(ValueError):
            return to_plain_label(float(label))
    return label
