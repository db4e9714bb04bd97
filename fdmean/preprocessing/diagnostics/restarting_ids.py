"""Detect subject ids that restart in each site, so that one id covers several subjects.

A series is the rows of one id, in one group, with one value of a candidate site column. Series of
one id that overlap in time are different subjects, or parts of one subject, such as its two eyes.
"""

import re
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdmean.core.arrays import Ints
from fdmean.exceptions import DataError, FitWarning
from fdmean.messages import format_argument
from fdmean.preprocessing.backends.base import TableBackend
from fdmean.preprocessing.clusters import hash_cluster_labels
from fdmean.preprocessing.columns import ColumnName, Columns
from fdmean.preprocessing.diagnostics import series_comparison
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.diagnostics.row_sampling import (
    SampledRows,
    concatenate_samples,
    hash_subject_ids,
    read_label_columns,
)
from fdmean.preprocessing.parsing.column_names import is_demographic_name, is_site_name
from fdmean.preprocessing.parsing.labels import LabelColumn, parse_labels
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.remedies import format_joined_id
from fdmean.preprocessing.row_validation import ReadPlan, RowValidator

MAX_SAMPLED_IDS = 2_000
MIN_IDS_PER_SITE = 2  # on average; a column with fewer describes a row or a subject
MIN_CONFLICT_FRACTION = 0.1  # of the subjects; fewer conflicts may be typing errors
# From this correlation between an id's series, one subject is more plausible than several.
MIN_SUBJECT_CORRELATION = 0.4
# Without a site's name, a warning needs the correlation plus 1.5 standard errors to be below this.
MAX_CORRELATION_BOUND = 0.5
BODY_SITE = re.compile(
    r"[lr]|(.*[\W_])?(left|right|arm|forearm|leg|thigh|hand|foot|eye|ear|knee|hip|spine)([\W_].*)?",
    re.I,
)


class RestartingIds(NamedTuple):
    """A column within whose values the ids seem to restart."""

    site_column: ColumnName
    is_error: bool  # whether the evidence suffices for an error, and not only for a warning
    example_rows: str
    needs_nested: bool  # whether the ids also restart in each group of a site


def check_restarting_ids(context: DiagnosticContext) -> DiagnosticFindings:
    """Refuse, or warn of, a table in which one id covers subjects of different sites."""
    if context.columns.nested or context.replicate_counts.any() or _has_id_in_two_sites(context):
        yield from find_restarting_ids(context.table, context.plan)


def find_restarting_ids(table: TableBackend, plan: ReadPlan) -> DiagnosticFindings:
    """Search every column for the site, in a sample of the ids."""
    columns = table.example_partition.columns
    finding = table.collect_and_apply(
        partial(_sample_ids, plan=plan), partial(_find_site_column, columns=columns)
    )
    if finding is None:
        return
    nested_step = f", and pass {format_argument('nested', True)}" if finding.needs_nested else ""
    category = DataError if finding.is_error else FitWarning
    yield category(
        f"The ids in column {columns.subject!r} seem to restart for each value of "
        f"{finding.site_column!r}: {finding.example_rows}, over the same range of times. If these "
        "are different subjects, which would be merged, join the two columns into one id with "
        f"{format_joined_id(table, finding.site_column)}{nested_step}. If they are parts of one "
        "subject, such as two body sites, keep the ids."
    )


def _has_id_in_two_sites(context: DiagnosticContext) -> bool:
    """Test only the columns that are named like a site, to spare most tables the full search."""
    columns = context.columns
    names = [
        name
        for name in context.table.example_partition.unique_names
        if is_site_name(name) and name not in (columns.subject, columns.group)
    ]
    if not names:
        return False
    return context.table.collect_and_apply(partial(_hash_sites, names=names), _has_varying_site)


def _hash_sites(partition: TablePartition, names: list[ColumnName]) -> pd.DataFrame:
    """Return the hashes `id` and `site`, of all columns `names`, for the rows of sampled ids."""
    indices, id_hashes = _select_sampled_rows(partition)
    site_hashes = np.zeros(len(indices), np.int64)
    for name in names:
        with suppress(DataError):  # An unused column may have any type.
            labels = parse_labels(partition.get_column(name).iloc[indices])
            site_hashes = 31 * site_hashes + hash_cluster_labels(labels)
    return pd.DataFrame({"id": id_hashes, "site": site_hashes})


def _has_varying_site(partition_hashes: list[pd.DataFrame]) -> bool:
    hashes = pd.concat(partition_hashes)
    return not _is_constant_within(pd.factorize(hashes["id"])[0], pd.factorize(hashes["site"])[0])


def _select_sampled_rows(partition: TablePartition) -> tuple[Ints, np.ndarray]:
    """Return the row indices and id hashes of the ids whose hashes are the smallest.

    An id among the table's smallest is among those of every partition that has it.
    """
    codes = partition.subjects.codes
    hashes = hash_subject_ids(partition.subjects)
    present_codes = np.flatnonzero(np.bincount(codes + 1, minlength=len(hashes) + 1)[1:])
    sampled_codes = present_codes[np.argsort(hashes[present_codes])[:MAX_SAMPLED_IDS]]
    is_sampled = np.zeros(len(hashes) + 1, bool)  # The last element is for missing ids, code -1.
    is_sampled[sampled_codes] = True
    indices = np.flatnonzero(is_sampled[codes])
    return indices, hashes[codes[indices]]


def _sample_ids(partition: TablePartition, plan: ReadPlan) -> SampledRows:
    """Return the rows of sampled ids that have a y, parsed as id, group, t, y and is_usable."""
    indices, id_hashes = _select_sampled_rows(partition)
    sampled = TablePartition(partition.take_rows(indices), partition.columns)
    validator = RowValidator(sampled, plan)
    rows = pd.DataFrame(
        {
            "id": id_hashes,
            "group": hash_cluster_labels(sampled.groups),
            "t": validator.t.values,
            "y": validator.y,
            "is_usable": validator.is_usable,
        }
    )
    has_value = ~sampled.y.is_missing
    return SampledRows(rows[has_value], sampled.frame[has_value])


def _merge_id_samples(samples: list[SampledRows]) -> SampledRows:
    """Keep the ids that every partition sampled. Code `id`, `group` and their pair, `subject`."""
    rows, frame = concatenate_samples(samples)
    rows["id"] = pd.factorize(rows["id"], sort=True)[0]
    is_sampled = (rows["id"] < MAX_SAMPLED_IDS).to_numpy()
    rows = rows[is_sampled].reset_index(drop=True)
    rows["group"] = pd.factorize(rows["group"], sort=True)[0]
    rows["subject"] = _combine_codes(rows["id"], rows["group"])
    return SampledRows(rows, frame[is_sampled])


def _find_site_column(samples: list[SampledRows], columns: Columns) -> RestartingIds | None:
    """Return the first column with evidence for an error, or else the first for a warning."""
    rows, frame = _merge_id_samples(samples)
    if not rows["is_usable"].any():
        return None
    rows["residual"] = series_comparison.compute_rank_residuals(rows[rows["is_usable"]])
    partition = TablePartition(frame, columns)
    label_columns = read_label_columns(partition)
    excluded_names = columns.subject, columns.group, columns.t, columns.y
    candidate_names = sorted(
        (
            name
            for name in label_columns
            if name not in excluded_names and not is_demographic_name(name)
        ),
        key=lambda name: (not is_site_name(name), len(label_columns[name].values)),
    )
    first_warning = None
    for name in candidate_names:
        finding = _find_restarts_in_column(partition, rows, label_columns, name)
        if finding is not None and finding.is_error:
            return finding
        first_warning = first_warning or finding
    return first_warning


def _find_restarts_in_column(
    partition: TablePartition,
    rows: pd.DataFrame,
    label_columns: dict[ColumnName, LabelColumn],
    name: ColumnName,
) -> RestartingIds | None:
    """Return the evidence that the ids restart within the values of column `name`, if any."""
    sites = label_columns[name]
    if _is_constant_within(rows["subject"], sites.codes):
        return None
    joined_ids = _combine_codes(rows["id"], sites.codes)
    if joined_ids.max() + 1 < MIN_IDS_PER_SITE * len(sites.values):
        return None
    site_rows = rows.assign(site=sites.codes)[rows["is_usable"] & (sites.codes >= 0)]
    series_rows = series_comparison.select_overlapping_series(site_rows)
    if series_rows.empty:
        return None

    demographics = [
        column.codes
        for other_name, column in label_columns.items()
        if is_demographic_name(other_name)
    ]
    has_id_in_two_groups = not _is_constant_within(rows["id"], rows["group"])
    explains_groups = has_id_in_two_groups and _is_constant_within(joined_ids, rows["group"])
    explains_demographics = any(
        _is_constant_within(joined_ids, codes) and _has_many_conflicts(rows["subject"], codes)
        for codes in demographics
    )
    category = _classify_series(
        series_rows,
        sites,
        demographics,
        has_site_name=is_site_name(name),
        explains_conflict=explains_groups or explains_demographics,
    )
    if category is None:
        return None
    allows_shared_ids = partition.columns.nested or partition.columns.paired
    return RestartingIds(
        site_column=name,
        is_error=category is DataError,
        example_rows=_format_example_rows(partition, series_rows, name),
        needs_nested=has_id_in_two_groups and not (explains_groups or allows_shared_ids),
    )


def _classify_series(
    rows: pd.DataFrame,
    sites: LabelColumn,
    demographics: list[Ints],
    has_site_name: bool,
    explains_conflict: bool,
) -> type[DataError | FitWarning] | None:
    """Return how to report the overlapping series in `rows`, or None if each id is one subject.

    `explains_conflict` is whether an id's group, sex or age varies, but never within one site.
    """
    if has_site_name and explains_conflict:
        return DataError
    correlation = series_comparison.compute_series_correlation(rows)
    is_one_subject = (
        correlation.is_significant
        or all(BODY_SITE.fullmatch(str(label)) for label in sites.values)
        or any(series_comparison.has_matching_values(rows, codes) for codes in demographics)
    )
    if is_one_subject:
        return None
    if explains_conflict:
        return DataError
    has_different_levels = series_comparison.has_different_levels(rows)
    if has_site_name and (has_different_levels or series_comparison.has_shared_times(rows)):
        # In a small study, even a high correlation is not significant.
        return DataError if correlation.estimate < MIN_SUBJECT_CORRELATION else FitWarning
    is_uncorrelated = correlation.estimate + 1.5 * correlation.null_se < MAX_CORRELATION_BOUND
    return FitWarning if has_different_levels and is_uncorrelated else None


def _combine_codes(first_codes: Ints | pd.Series, second_codes: Ints | pd.Series) -> Ints:
    """Return a code for each distinct pair of codes. A missing value, -1, is a value."""
    shifted_codes = np.asarray(second_codes, np.int64) + 1
    radix = shifted_codes.max(initial=0) + 1
    return pd.factorize(np.asarray(first_codes, np.int64) * radix + shifted_codes)[0]


def _count_distinct(keys: Ints | pd.Series, codes: Ints | pd.Series) -> Ints:
    """Return the number of distinct `codes`, other than missing ones, for each value of `keys`."""
    is_first = ~pd.Index(_combine_codes(keys, codes)).duplicated()
    return np.bincount(np.asarray(keys)[is_first & (np.asarray(codes) >= 0)])


def _is_constant_within(keys: Ints | pd.Series, codes: Ints | pd.Series) -> bool:
    """Return whether `codes` are constant within each value of `keys`."""
    return bool((_count_distinct(keys, codes) <= 1).all())


def _has_many_conflicts(keys: pd.Series, codes: Ints) -> bool:
    """Return whether `codes` vary within too many values of `keys` to be typing errors."""
    conflict_count = np.count_nonzero(_count_distinct(keys, codes) > 1)
    return bool(conflict_count >= max(2, MIN_CONFLICT_FRACTION * keys.nunique()))


def _format_example_rows(partition: TablePartition, rows: pd.DataFrame, name: ColumnName) -> str:
    """Describe the first row in each of two sites, for one subject."""
    subject_rows = rows[rows["subject"] == rows["subject"].iloc[0]]
    indices = subject_rows.drop_duplicates("site").index[:2]
    return "; ".join(partition.describe_row(index, name) for index in indices)
