"""Sort validated rows into a block of subjects, and run the checks that need all their rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block
from fdmean.core.row_order import order_rows
from fdmean.preprocessing.clusters import hash_cluster_labels
from fdmean.preprocessing.columns import Columns
from fdmean.preprocessing.parsing.labels import LabelColumn, find_case_variants, to_plain_label
from fdmean.preprocessing.row_validation import ValidatedRows


class InvalidSubjects(NamedTuple):
    """The number of subjects that failed a check, and the id among them that sorts first."""

    subject_count: int = 0
    first_id: str = ""

    @classmethod
    def from_ids(cls, ids: np.ndarray) -> "InvalidSubjects":
        id_texts = (str(to_plain_label(subject_id)) for subject_id in ids.tolist())
        return cls(len(ids), min(id_texts, default=""))

    def merge(self, other: "InvalidSubjects") -> "InvalidSubjects":
        if not (self.subject_count and other.subject_count):
            return self if self.subject_count else other
        subject_count = self.subject_count + other.subject_count
        return InvalidSubjects(subject_count, min(self.first_id, other.first_id))


class SubjectCheckResult(NamedTuple):
    """The results of the checks on complete subjects."""

    subject_counts: Ints  # The number of usable subjects in each group.
    in_multiple_groups: InvalidSubjects
    with_varying_weight: InvalidSubjects
    case_variants: list[list[str]]  # Sets of ids that are equal after `normalize_label`.
    in_multiple_clusters: InvalidSubjects

    def merge(self, other: "SubjectCheckResult") -> "SubjectCheckResult":
        """Combine with the result for other subjects, keeping one example of case variants."""
        return SubjectCheckResult(
            self.subject_counts + other.subject_counts,
            self.in_multiple_groups.merge(other.in_multiple_groups),
            self.with_varying_weight.merge(other.with_varying_weight),
            sorted(self.case_variants + other.case_variants)[:1],
            self.in_multiple_clusters.merge(other.in_multiple_clusters),
        )


class AssembledBlock(NamedTuple):
    """A block of the usable subjects, with what was learned while building it."""

    block: Block  # Has numeric times, and shares no memory with the user's frame.
    ids: LabelColumn  # One for each of the block's subjects.
    subject_checks: SubjectCheckResult
    order: Ints | None  # The permutation that sorted all input rows; None if they were sorted.


def build_block(rows: ValidatedRows, group_count: int, columns: Columns) -> AssembledBlock:
    """Build a block from `rows`, which must include every row of each of their subjects.

    `rows` is sorted in place and cannot be used again. Subjects of zero weight, and those whose
    group index is `group_count` (the unused groups), are checked and then left out.
    """
    order, offsets = _sort_rows(rows)
    # From here on, `rows.group` and `rows.subject` have one entry for each subject.
    codes, ids = rows.subject
    is_in_used_group = rows.group < group_count
    weights, has_varying_weight = _reduce_weights(rows.weight, offsets, columns.is_pooled)
    cluster_ids, has_varying_cluster = _reduce_clusters(rows, offsets, is_in_used_group, columns)
    is_usable = is_in_used_group & (weights > 0)

    groups = rows.group.astype(np.intp)
    block = Block(groups, weights, offsets, rows.t, rows.y, rows.x, rows.exposure)
    block = replace(block, is_pooled=columns.is_pooled)
    if cluster_ids is not None:
        block = replace(block, unit=cluster_ids)
    usable_codes = codes
    if not is_usable.all():
        block = block.select_subjects(np.flatnonzero(is_usable))
        usable_codes = codes[is_usable]

    groups_per_id = np.bincount(codes, minlength=len(ids))
    may_share_ids = columns.nested or columns.paired
    shared_ids = ids[:0] if may_share_ids else ids[groups_per_id > 1]
    varying_weight_ids = ids[codes[has_varying_weight & is_in_used_group]]
    varying_cluster_ids = ids[np.unique(codes[has_varying_cluster & is_usable])]
    text_ids = ids[groups_per_id > 0].tolist() if ids.dtype == object else []
    subject_checks = SubjectCheckResult(
        subject_counts=np.bincount(block.group, minlength=group_count),
        in_multiple_groups=InvalidSubjects.from_ids(shared_ids),
        with_varying_weight=InvalidSubjects.from_ids(varying_weight_ids),
        case_variants=find_case_variants(text_ids),
        in_multiple_clusters=InvalidSubjects.from_ids(varying_cluster_ids),
    )
    return AssembledBlock(block, LabelColumn(usable_codes, ids), subject_checks, order)


def _reduce_weights(
    row_weights: Floats | None, offsets: Ints, is_pooled: bool
) -> tuple[Floats, Bools]:
    """Return each subject's weight, and whether its rows disagree on it.

    For a pooled rate the row weights are exposures, and the subject's weight is their sum.
    """
    subject_count = len(offsets) - 1
    if row_weights is None or not subject_count:
        return np.ones(subject_count), np.zeros(subject_count, bool)
    if is_pooled:
        return np.add.reduceat(row_weights, offsets[:-1]), np.zeros(subject_count, bool)
    return _reduce_constant_column(row_weights, offsets)


def _reduce_clusters(
    rows: ValidatedRows, offsets: Ints, is_in_used_group: Bools, columns: Columns
) -> tuple[Ints | None, Bools]:
    """Return each subject's cluster id (None if unclustered), and whether it has several.

    Without a cluster column, the entries of a paired id in different groups form a cluster.
    """
    codes, ids = rows.subject
    if rows.cluster is None or not len(codes):
        pair_ids = hash_cluster_labels(rows.subject) if columns.paired else None
        return pair_ids, np.zeros(len(codes), bool)
    cluster_ids, has_varying_cluster = _reduce_constant_column(rows.cluster, offsets)
    if columns.paired:  # An id must have the same cluster in every group.
        cluster_by_code = np.zeros(len(ids), np.int64)
        cluster_by_code[codes[is_in_used_group]] = cluster_ids[is_in_used_group]
        has_varying_cluster |= cluster_ids != cluster_by_code[codes]
    return cluster_ids, has_varying_cluster


def _reduce_constant_column(values: np.ndarray, offsets: Ints) -> tuple[np.ndarray, Bools]:
    """Return each subject's maximum of `values`, and whether any of its values is smaller."""
    maxima = np.maximum.reduceat(values, offsets[:-1])
    minima = np.minimum.reduceat(values, offsets[:-1])
    return maxima, maxima > minima


def _sort_rows(rows: ValidatedRows) -> tuple[Ints | None, Ints]:
    """Replace the columns by sorted copies. Return the permutation and the subjects' row offsets.

    `rows.group` and `rows.subject` are reduced to one entry for each subject. Each old column is
    released before the next is copied, which keeps the peak memory low.
    """
    order: Ints | None = None
    offsets: Ints = np.zeros(1, dtype=np.intp)
    if len(rows.t):
        order, offsets = order_rows(rows.group, rows.subject.codes, rows.t, rows.y)

    def copy_sorted(values: np.ndarray) -> np.ndarray:
        return values.copy() if order is None or not values.size else values.take(order, axis=0)

    first_rows = offsets[:-1] if order is None else order[offsets[:-1]]
    rows.group = rows.group[first_rows]
    rows.subject = LabelColumn(rows.subject.codes[first_rows], rows.subject.values)
    rows.t = copy_sorted(rows.t)
    rows.y = copy_sorted(rows.y)
    rows.x = copy_sorted(rows.x)
    rows.weight = None if rows.weight is None else copy_sorted(rows.weight)
    rows.exposure = None if rows.exposure is None else copy_sorted(rows.exposure)
    rows.cluster = None if rows.cluster is None else copy_sorted(rows.cluster)
    return order, offsets
