"""Summarize each arm at each visit, and reject a table without a shared visit schedule."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block
from fdmean.core.sample import Sample
from fdmean.core.terms import Term
from fdmean.exceptions import DataError
from fdmean.formatting import format_count, format_list
from fdmean.messages import get_phrase
from fdmean.preprocessing import TableSchema

MAX_VISITS = 30  # The covariance then has 465 parameters.
TIME_TOLERANCE = 1e-9  # Scaled times closer than this differ only by rounding.
# Of the visits between each subject's first and last, a schedule has at least this fraction.
MIN_ATTENDANCE_FRACTION = 0.5


@dataclass(frozen=True, eq=False)
class VisitStatistics:
    """Statistics of each cell. Arrays have shape (arms, visits) unless noted."""

    times: Floats  # (visits,), scaled to [0, 1].
    subject_counts: Ints
    exposure_sums: Floats  # Row counts if there is no exposure column.
    outcome_sums: Floats  # Sums of y times exposure.
    y_min: Floats
    y_max: Floats
    baseline_min: Floats  # Of the standardized baseline; infinite without a baseline.
    baseline_max: Floats
    is_time_invariant: Bools  # For each column of x, whether it is constant within every subject.
    expected_visit_count: int  # Visits from each subject's first to its last, summed.


def find_visit_index(t: Floats, times: Floats) -> Ints:
    """Return the index of the nearest of the sorted visit `times` to each of `t`."""
    midpoints = (times[1:] + times[:-1]) / 2
    return np.searchsorted(midpoints, t)


def compute_visit_statistics(
    sample: Sample, schema: TableSchema, baseline: Term
) -> VisitStatistics:
    """Return the statistics of `sample`. Raise `DataError` if its times are no usable schedule.

    `baseline` locates the baseline's column in x, and has no columns if there is no baseline.
    """
    times = sample.blocks.reduce(
        lambda block: _find_distinct_times(block.t),
        lambda left, right: _find_distinct_times(np.append(left, right)),
    )
    if len(times) > MAX_VISITS:
        if not sample.statistics.is_common_design.all():
            raise _build_irregular_times_error(schema)
        raise DataError(
            f"Column {schema.columns.t!r} has more than {MAX_VISITS} visits, which is the limit "
            f"of {get_phrase('visits')}. Use the default, {get_phrase('spline')}, or keep fewer "
            "visits.",
            code="too-many-visits",
        )
    summarize_block = partial(
        _summarize_block, times=times, arm_count=sample.group_count, baseline=baseline
    )
    statistics = sample.blocks.reduce(summarize_block, _merge_statistics)
    if statistics.subject_counts.sum() < MIN_ATTENDANCE_FRACTION * statistics.expected_visit_count:
        raise _build_irregular_times_error(schema)
    _check_subject_counts(statistics, schema)
    return statistics


def build_singular_covariance_error(statistics: VisitStatistics, subject_count: int) -> DataError:
    """Return the error for a covariance that `subject_count` subjects cannot identify."""
    return DataError(
        f"{get_phrase('visits')} cannot estimate the covariance of "
        f"{format_count(len(statistics.times), 'visit')} from these "
        f"{format_count(subject_count, 'subject')}: there are too many visits for the subjects who "
        "complete them, or one visit's values are a linear function of the others'. Use the "
        f"default, {get_phrase('spline')}, or keep fewer visits.",
        code="singular-visit-covariance",
    )


def _build_irregular_times_error(schema: TableSchema) -> DataError:
    return DataError(
        f"{get_phrase('visits')} needs a schedule that the subjects share, and the times in column "
        f"{schema.columns.t!r} are irregular. Give each row the time of its planned visit, or use "
        f"the default, {get_phrase('spline')}, which takes any times.",
        code="irregular-times",
    )


def _check_subject_counts(statistics: VisitStatistics, schema: TableSchema) -> None:
    """Raise `DataError` if an arm has fewer than two subjects at a visit."""
    for label, subject_counts in zip(schema.group_labels, statistics.subject_counts, strict=False):
        sparse_times = statistics.times[subject_counts < 2]
        if not len(sparse_times):
            continue
        time_labels = [str(t) for t in schema.time_axis.from_scaled(sparse_times)]
        raise DataError(
            f"{get_phrase('visits')} needs two subjects or more of each group at every visit, "
            f"and {label!r} has fewer at {schema.columns.t} = "
            f"{format_list(time_labels, limit=5, as_prose=True)}. Give an unscheduled "
            "visit the time of a planned one, leave late visits out with "
            f"{get_phrase('domain')}, or use the default, {get_phrase('spline')}.",
            code="too-few-subjects-at-visit",
        )


def _find_distinct_times(t: Floats) -> Floats:
    """Return the sorted distinct values of `t`, truncated to one more than `MAX_VISITS`."""
    sorted_times = np.unique(t)
    is_distinct = np.diff(sorted_times, prepend=-1) > TIME_TOLERANCE
    return sorted_times[is_distinct][: MAX_VISITS + 1]


def _summarize_block(
    block: Block, times: Floats, arm_count: int, baseline: Term
) -> VisitStatistics:
    """Return the statistics of the subjects in `block` at the visit `times`."""
    shape = (arm_count, len(times))
    visit_indices = find_visit_index(block.t, times)
    cell_indices = block.expand_to_rows(block.group) * len(times) + visit_indices

    def sum_by_cell(values: Floats | Bools) -> Floats:
        return np.bincount(cell_indices, values, arm_count * len(times)).reshape(shape)

    def compute_range_by_cell(values: Floats) -> tuple[Floats, Floats]:
        minima = np.full(shape, np.inf)
        maxima = np.full(shape, -np.inf)
        np.minimum.at(minima.ravel(), cell_indices, values)
        np.maximum.at(maxima.ravel(), cell_indices, values)
        return minima, maxima

    first_rows = block.start[:-1]
    last_rows = block.start[1:] - 1
    # A subject with replicate rows at a visit is counted once.
    is_first_replicate = np.diff(visit_indices, prepend=-1) > 0
    is_first_replicate[first_rows] = True
    exposure = np.ones(len(block.t)) if block.exposure is None else block.exposure
    y_min, y_max = compute_range_by_cell(block.y)
    baseline_min = np.full(shape, np.inf)
    baseline_max = np.full(shape, -np.inf)
    if baseline.width:
        baseline_min, baseline_max = compute_range_by_cell(block.x[:, baseline.columns][:, 0])
    return VisitStatistics(
        times=times,
        subject_counts=sum_by_cell(is_first_replicate).astype(np.intp),
        exposure_sums=sum_by_cell(exposure),
        outcome_sums=sum_by_cell(exposure * block.y),
        y_min=y_min,
        y_max=y_max,
        baseline_min=baseline_min,
        baseline_max=baseline_max,
        is_time_invariant=np.all(block.x == block.expand_to_rows(block.x[first_rows]), axis=0),
        expected_visit_count=int((visit_indices[last_rows] - visit_indices[first_rows] + 1).sum()),
    )


def _merge_statistics(left: VisitStatistics, right: VisitStatistics) -> VisitStatistics:
    """Return the statistics of two disjoint sets of subjects together."""
    return VisitStatistics(
        times=left.times,
        subject_counts=left.subject_counts + right.subject_counts,
        exposure_sums=left.exposure_sums + right.exposure_sums,
        outcome_sums=left.outcome_sums + right.outcome_sums,
        y_min=np.minimum(left.y_min, right.y_min),
        y_max=np.maximum(left.y_max, right.y_max),
        baseline_min=np.minimum(left.baseline_min, right.baseline_min),
        baseline_max=np.maximum(left.baseline_max, right.baseline_max),
        is_time_invariant=left.is_time_invariant & right.is_time_invariant,
        expected_visit_count=left.expected_visit_count + right.expected_visit_count,
    )
