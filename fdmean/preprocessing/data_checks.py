"""Raise the errors for invalid rows, subjects and targets. These checks cannot be skipped."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.exceptions import DataError
from fdmean.formatting import format_count, raise_validation_error
from fdmean.messages import format_argument, format_literal, format_option, get_phrase
from fdmean.preprocessing.backends.base import TableBackend
from fdmean.preprocessing.block_assembly import SubjectCheckResult
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.parsing.binary_labels import order_binary_labels
from fdmean.preprocessing.parsing.labels import Label, parse_labels, warn_about_case_variants
from fdmean.preprocessing.parsing.numeric import WORD_VALUE_RULE, factorize_text, parse_numbers
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.remedies import format_assignment
from fdmean.preprocessing.row_validation import RowCheckResult
from fdmean.preprocessing.validated_data import ValidatedData

MIN_SOURCE_DF = 7  # Between the sources' subjects, for a target of one subject.
MIN_DOMAIN_FRACTION = 1e-6  # that the times of a target must span
MAX_LISTED_VALUES = 3


def check_rows(table: TableBackend, row_checks: RowCheckResult) -> None:
    """Raise for one of the violations in `row_checks`, if there are any."""
    y_name = table.example_partition.columns.y
    if WORD_VALUE_RULE.format_for_column(y_name) in row_checks.violations:
        _reject_binary_labels(table)
    raise_validation_error(row_checks.violations)


def check_subjects(table: TableBackend, subject_checks: SubjectCheckResult) -> None:
    """Raise if a subject's group, cluster or weight varies. Warn of ids that differ in case."""
    columns = table.example_partition.columns
    conflict = subject_checks.in_multiple_groups
    if conflict.subject_count and columns.group is not None:
        raise DataError(
            f"Column {columns.subject!r} has {format_count(conflict.subject_count, 'id')} in more "
            f"than one group of {columns.group!r}, such as {conflict.first_id!r}: "
            f"{_format_conflicting_rows(table, conflict.first_id, columns.group)}. If ids restart "
            f"in each group, pass {format_argument('nested', True)}. If it is one subject, as in "
            f"a crossover trial, compare the groups with {format_argument('paired', True)}; for a "
            "fit, keep it in one group, and give what changes as a covariate. If a label is "
            "mistyped, correct it.",
            code="id-in-multiple-groups",
        )
    conflict = subject_checks.in_multiple_clusters
    if conflict.subject_count and columns.cluster is not None:
        raise DataError(
            f"Column {columns.cluster!r} varies within "
            f"{format_count(conflict.subject_count, 'subject')}: "
            f"{_format_conflicting_rows(table, conflict.first_id, columns.cluster)}. If ids "
            "restart in each cluster, join the two columns into one id. If a subject moved, give "
            "all of its rows the cluster in which it was sampled or randomised.",
            code="id-in-multiple-clusters",
        )
    conflict = subject_checks.with_varying_weight
    if conflict.subject_count and columns.weights is not None:
        raise DataError(
            f"Column {columns.weights!r} varies within "
            f"{format_count(conflict.subject_count, 'subject')}: "
            f"{_format_conflicting_rows(table, conflict.first_id, columns.weights)}. A sampling "
            "weight belongs to the subject: give all of its rows the same one. For a pooled rate, "
            f"name the same column as {format_option('exposure')} too.",
            code="varying-weight",
        )
    warn_about_case_variants(subject_checks.case_variants, columns.subject)


def build_no_rows_error(description: str, row_checks: RowCheckResult, groups: slice) -> DataError:
    """Return the error for `groups` that have no usable row. It starts with `description`."""
    reasons = [
        f"{row_counts[groups].sum():,} {reason}"
        for reason, row_counts in sorted(row_checks.dropped_counts.items())
        if row_counts[groups].any()
    ]
    details = f" ({', '.join(reasons)})" if reasons else ""
    return DataError(
        f"{description} has no usable row{details}. Check the columns named and any filter, "
        f"{format_option('domain')} or {format_option('weights')}.",
        code="no-usable-rows",
    )


@contextmanager
def add_shifted_columns_hint(table: TableBackend) -> Iterator[None]:
    """Extend a `DataError` if the table has an unnamed index and an empty last column.

    `pd.read_csv` returns such a table if the lines of a file end in a separator.
    """
    try:
        yield
    except DataError as error:
        frame = table.example_partition.frame
        has_index = len(frame) and not isinstance(frame.index, pd.RangeIndex)
        if has_index and not any(frame.index.names) and frame.iloc[:, -1].isna().all():
            error.args = (
                f"{error} If a file's lines end in a separator, which shifts its columns, "
                f"read it again with {get_phrase('no_index')}.",
            )
        raise


def check_subject_count(
    validated_data: ValidatedData, group_index: int, source_sizes: Floats | None
) -> None:
    """Raise if the target at `group_index` has only one subject, and no source gives a variance.

    `source_sizes` holds the sources' effective sizes, or is None if their variance cannot be used.
    """
    schema = validated_data.schema
    if validated_data.sample.statistics.subject_counts[group_index] > 1:
        return
    requirement = "two or more"
    if source_sizes is not None:
        if (source_sizes - 1).sum() >= MIN_SOURCE_DF:
            return
        requirement += (
            f", or the variance of source groups in the table: one of {MIN_SOURCE_DF + 1} "
            f"subjects, or several with {MIN_SOURCE_DF} in all besides the first of each"
        )
    raise DataError(
        f"The target {schema.group_labels[group_index]!r} has only one subject, and a mean over "
        f"subjects needs {requirement}. Check that column {schema.columns.subject!r} identifies "
        "the subjects, or pool groups.",
        code="single-subject",
    )


def check_time_range(validated_data: ValidatedData, group_index: int) -> None:
    """Raise if the target at `group_index` has one time, or spans a tiny part of the domain."""
    schema = validated_data.schema
    target = f"The target {schema.group_labels[group_index]!r}"
    start_times, end_times = validated_data.time_ranges
    has_single_time = start_times[group_index] == end_times[group_index]
    if has_single_time and schema.baseline_time is not None:
        raise DataError(
            f"{target} has only one time after the baseline, and a curve needs two or more. For "
            f"an analysis of covariance, fit or compare with {get_phrase('visits')}, and keep "
            "only that visit and the baseline in every group.",
            code="single-time",
        )
    if has_single_time:
        raise DataError(
            f"{target} has only one distinct time, and a curve needs two or more. "
            f"Check that column {schema.columns.t!r} holds the times of the visits.",
            code="single-time",
        )
    statistics = validated_data.sample.statistics
    if statistics.end[group_index] - statistics.start[group_index] < MIN_DOMAIN_FRACTION:
        domain_start, domain_end = schema.time_axis.from_scaled([0, 1])
        raise DataError(
            f"{target} covers less than a millionth of the range of times, {domain_start} to "
            f"{domain_end}. Check that every group has the same unit in column "
            f"{schema.columns.t!r}, or set {format_option('domain')}.",
            code="narrow-time-range",
        )


def check_baseline_variation(validated_data: ValidatedData, target_count: int) -> None:
    """Raise if there is a baseline, and its value is constant within every target."""
    is_varying = validated_data.sample.statistics.baseline_range[:target_count].any()
    if validated_data.schema.baseline_time is not None and not is_varying:
        raise DataError(
            "Every subject of a group has the same value at the baseline, so it cannot be a "
            f"covariate. Leave out {format_option('baseline')}, or give values in place of their "
            "changes.",
            code="constant-baseline",
        )


def _reject_binary_labels(table: TableBackend) -> None:
    """Raise, with the code that recodes them, if y consists of two non-numeric labels."""
    labels = table.reduce(_list_outcome_texts, _merge_outcome_texts)
    if len(labels) != 2 or not np.isnan(parse_numbers(pd.Series(labels))).all():
        return
    y_name = table.example_partition.columns.y
    dtype = table.get_dtype(y_name)
    categories = dtype.categories if isinstance(dtype, pd.CategoricalDtype) else []
    non_event, event = order_binary_labels(labels, [str(category) for category in categories])
    recoding = get_phrase(
        "recode", column=format_literal(y_name), scores=format_literal({event: 1, non_event: 0})
    )
    raise DataError(
        f"Column {y_name!r} holds two labels, {non_event!r} and {event!r}. To estimate the share "
        f"of {event!r}, make it 1 and the other 0, with "
        f"{format_assignment(table, y_name, recoding)}.",
        code="binary-labels",
    )


def _list_outcome_texts(partition: TablePartition) -> list[str]:
    """Return the first few distinct values of y, as sorted text."""
    outcomes = partition.get_column(partition.columns.y)[~partition.y.is_missing]
    return sorted(set(factorize_text(outcomes).values))[:MAX_LISTED_VALUES]


def _merge_outcome_texts(earlier: list[str], later: list[str]) -> list[str]:
    return sorted({*earlier, *later})[:MAX_LISTED_VALUES]


def _format_conflicting_rows(table: TableBackend, subject_id: str, name: ColumnName) -> str:
    """Describe the first row in which the subject has each of its values of column `name`."""
    describe_rows = partial(_describe_first_rows, subject_id=subject_id, name=name)
    descriptions = table.reduce(describe_rows, _merge_first_rows)
    return "; ".join(list(descriptions.values())[:MAX_LISTED_VALUES])


def _describe_first_rows(
    partition: TablePartition, subject_id: str, name: ColumnName
) -> dict[Label, str]:
    subjects = partition.subjects
    subject_codes = [
        code for code, label in enumerate(subjects.to_list()) if str(label) == subject_id
    ]
    row_indices = np.flatnonzero(np.isin(subjects.codes, subject_codes) & ~partition.y.is_missing)
    column = parse_labels(partition.get_column(name).iloc[row_indices])
    return {
        label: partition.describe_row(row_indices[np.argmax(column.codes == code)], name)
        for code, label in enumerate(column.to_list()[:MAX_LISTED_VALUES])
    }


def _merge_first_rows(earlier: dict[Label, str], later: dict[Label, str]) -> dict[Label, str]:
    return earlier | {label: text for label, text in later.items() if label not in earlier}
