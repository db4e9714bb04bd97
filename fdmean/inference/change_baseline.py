"""Find the baseline of a change score, at which groups are equal by construction."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block
from fdmean.core.sample import Sample
from fdmean.core.support import CommonSupport

_TIME_TOLERANCE = 1e-9  # on [0, 1]
_VALUE_TOLERANCE = 1e-9  # relative to the range of y
_MIN_BASELINE_FRACTION = 0.95  # of the subjects' first rows; the others may be mistyped


@dataclass(frozen=True, eq=False)
class ChangeBaseline:
    """The times at which y has one constant value in all the compared groups."""

    times: Floats  # ascending; of a range of baseline times, its ends and its scheduled times
    follow_up_start: Floats  # each group's first time that is not a baseline time

    def exclude_from(self, t: Floats) -> Floats:
        """Return `t` without the baseline times."""
        return t[~_match_times(t, self.times)]


class _VisitSummary(NamedTuple):
    """The range of y over all groups, and each group's subject count, at each candidate time."""

    minimum: Floats
    maximum: Floats
    subject_counts: Floats  # (groups, times)

    def merge(self, other: "_VisitSummary") -> "_VisitSummary":
        return _VisitSummary(
            minimum=np.minimum(self.minimum, other.minimum),
            maximum=np.maximum(self.maximum, other.maximum),
            subject_counts=self.subject_counts + other.subject_counts,
        )


class _FirstRowSummary(NamedTuple):
    """Sums over the subjects that have a second time."""

    subject_count: int
    midpoint_sum: float  # of the midpoints between each subject's first two times
    mode_counts: Counter[float]  # each block's most frequent first value, and its frequency

    def merge(self, other: "_FirstRowSummary") -> "_FirstRowSummary":
        return _FirstRowSummary(
            subject_count=self.subject_count + other.subject_count,
            midpoint_sum=self.midpoint_sum + other.midpoint_sum,
            mode_counts=self.mode_counts + other.mode_counts,
        )


class _BaselineMatches(NamedTuple):
    """How the subjects' first two rows agree with a candidate baseline value."""

    early_count: int  # of first rows before the cutoff time
    early_match_count: int  # of those that have the value
    second_match_count: int  # of second rows that have the value
    end: float  # the last time of an early first row that has the value

    def merge(self, other: "_BaselineMatches") -> "_BaselineMatches":
        return _BaselineMatches(
            early_count=self.early_count + other.early_count,
            early_match_count=self.early_match_count + other.early_match_count,
            second_match_count=self.second_match_count + other.second_match_count,
            end=max(self.end, other.end),
        )


def find_change_baseline(sample: Sample, support: CommonSupport) -> ChangeBaseline | None:
    """Find the times at which the groups in `sample` have the same y by construction.

    They are the constant visits, and the initial period in which subjects start at one value.
    """
    statistics = sample.statistics
    y_min = float(statistics.y_min.min())
    y_max = float(statistics.y_max.max())
    if support.period or y_min == y_max:
        return None
    times = _find_constant_visits(sample, support, y_min, y_max)
    period_end = _find_baseline_period_end(sample, y_min, y_max)
    if period_end >= support.start:
        scheduled_times = support.schedule[support.schedule <= period_end]
        times = np.unique(np.r_[times, support.start, scheduled_times, period_end])
    if not len(times):
        return None
    find_starts = partial(
        _find_follow_up_starts,
        baseline_times=times,
        period_end=period_end,
        group_count=sample.group_count,
    )
    baseline = ChangeBaseline(times, sample.blocks.reduce(find_starts, np.minimum))
    has_follow_up = baseline.follow_up_start.max() <= support.end
    has_visits = not len(support.schedule) or len(baseline.exclude_from(support.schedule))
    return baseline if has_follow_up and has_visits else None


def _find_constant_visits(
    sample: Sample, support: CommonSupport, y_min: float, y_max: float
) -> Floats:
    """Return the times of the baseline visits, at which every row of every group has the same y.

    Such a visit is a baseline if y takes values on both sides of the constant. A shared floor or
    ceiling, such as no events, is an observed outcome, unless only the first visit is constant.
    """
    statistics = sample.statistics
    candidates = np.union1d(support.schedule, support.start)
    summarize = partial(_summarize_visits, candidates=candidates, group_count=sample.group_count)
    visits = sample.blocks.reduce(summarize, _VisitSummary.merge)
    tolerance = _VALUE_TOLERANCE * (y_max - y_min)
    is_attended = (2 * visits.subject_counts > statistics.subject_counts[:, None]).all(axis=0)
    is_constant = is_attended & (visits.maximum - visits.minimum <= tolerance)
    is_only_first = (candidates == support.start) & (is_constant.sum() == 1)
    is_interior = (visits.minimum > y_min + tolerance) & (visits.maximum < y_max - tolerance)
    return candidates[is_constant & (is_interior | is_only_first)]


def _find_baseline_period_end(sample: Sample, y_min: float, y_max: float) -> float:
    """Return the last time of the subjects' first rows if they are a baseline, or -infinity.

    They are if nearly all have one value and precede the follow-up, in which that value is not
    usual. A floor or ceiling must hold without exception, since events can be rare at first.
    """
    tolerance = _VALUE_TOLERANCE * (y_max - y_min)
    summarize = partial(_summarize_first_rows, tolerance=tolerance)
    first_rows = sample.blocks.reduce(summarize, _FirstRowSummary.merge)
    if not first_rows.subject_count:
        return -np.inf
    [(value, mode_count)] = first_rows.mode_counts.most_common(1)
    if 2 * mode_count <= sample.statistics.subject_counts.sum():
        return -np.inf

    # A first row after the cutoff is the follow-up of a subject who has no baseline row.
    cutoff = first_rows.midpoint_sum / first_rows.subject_count
    count_matches = partial(_count_matches, value=value, tolerance=tolerance, cutoff=cutoff)
    matches = sample.blocks.reduce(count_matches, _BaselineMatches.merge)
    is_interior = y_min + tolerance < value < y_max - tolerance
    required_fraction = _MIN_BASELINE_FRACTION if is_interior else 1.0
    is_constant = matches.early_match_count >= required_fraction * matches.early_count
    precedes_follow_up = matches.early_match_count >= _MIN_BASELINE_FRACTION * mode_count
    is_usual_later = 2 * matches.second_match_count >= first_rows.subject_count
    return matches.end if is_constant and precedes_follow_up and not is_usual_later else -np.inf


def _find_first_two_rows(block: Block) -> tuple[Ints, Ints]:
    """Return the indices of the rows at the first and second times of subjects that have both."""
    visit_counts = block.sum_per_subject(block.is_new_time.astype(float))
    first_indices = block.start[:-1][visit_counts > 1]
    visit_indices = np.flatnonzero(block.is_new_time)
    return first_indices, visit_indices[np.searchsorted(visit_indices, first_indices, "right")]


def _summarize_first_rows(block: Block, tolerance: float) -> _FirstRowSummary:
    """Summarize the first rows in `block`, with y rounded to multiples of `tolerance`."""
    first_indices, second_indices = _find_first_two_rows(block)
    if not len(first_indices):
        return _FirstRowSummary(0, 0.0, Counter())
    rounded_values = np.rint(block.y[first_indices] / tolerance) * tolerance
    values, counts = np.unique(rounded_values, return_counts=True)
    midpoints = (block.t[first_indices] + block.t[second_indices]) / 2
    mode_counts = Counter({float(values[counts.argmax()]): int(counts.max())})
    return _FirstRowSummary(len(first_indices), float(midpoints.sum()), mode_counts)


def _count_matches(block: Block, value: float, tolerance: float, cutoff: float) -> _BaselineMatches:
    """Count the first rows before `cutoff`, and the first and second rows that equal `value`."""
    first_indices = block.start[:-1]
    early_indices = first_indices[block.t[first_indices] < cutoff]
    match_indices = early_indices[np.abs(block.y[early_indices] - value) <= tolerance]
    _, second_indices = _find_first_two_rows(block)
    return _BaselineMatches(
        early_count=len(early_indices),
        early_match_count=len(match_indices),
        second_match_count=int(np.sum(np.abs(block.y[second_indices] - value) <= tolerance)),
        end=float(block.t[match_indices].max(initial=-np.inf)),
    )


def _match_times(t: Floats, times: Floats) -> Bools:
    """Return whether each of `t` is in the ascending, non-empty `times`."""
    indices = np.searchsorted(times[:-1], t - _TIME_TOLERANCE)
    return np.abs(times[indices] - t) <= _TIME_TOLERANCE


def _summarize_visits(block: Block, candidates: Floats, group_count: int) -> _VisitSummary:
    """Summarize the rows of `block` that are at the ascending `candidates` times."""
    row_indices = np.flatnonzero(_match_times(block.t, candidates))
    visit_indices = np.searchsorted(candidates[:-1], block.t[row_indices] - _TIME_TOLERANCE)
    minimum = np.full(len(candidates), np.inf)
    maximum = np.full(len(candidates), -np.inf)
    np.minimum.at(minimum, visit_indices, block.y[row_indices])
    np.maximum.at(maximum, visit_indices, block.y[row_indices])
    cells = block.expand_to_rows(block.group)[row_indices] * len(candidates) + visit_indices
    counts = np.bincount(cells, block.is_new_time[row_indices], group_count * len(candidates))
    return _VisitSummary(minimum, maximum, counts.reshape(group_count, -1).astype(float))


def _find_follow_up_starts(
    block: Block, baseline_times: Floats, period_end: float, group_count: int
) -> Floats:
    """Return each group's first time in `block` after `period_end` and not in `baseline_times`."""
    starts = np.full(group_count, np.inf)
    is_follow_up = (block.t > period_end) & ~_match_times(block.t, baseline_times)
    np.minimum.at(starts, block.expand_to_rows(block.group)[is_follow_up], block.t[is_follow_up])
    return starts
