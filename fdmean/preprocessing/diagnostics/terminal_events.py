"""Detect a binary outcome whose rows end at each subject's first event.

The estimators treat a subject's missing visits as dropout. On such a table they return neither
the cumulative incidence nor the discrete hazard.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.block import Block
from fdmean.core.family_selection import has_two_values
from fdmean.core.group_statistics import GroupStatistics
from fdmean.exceptions import DataError
from fdmean.formatting import RowMatches
from fdmean.messages import format_literal, get_phrase
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.remedies import (
    format_joined_id,
    format_setup,
    list_raw_values,
    merge_raw_values,
)
from fdmean.preprocessing.row_validation import ReadPlan, RowValidator

TIME_BIN_COUNT = 64
MIN_EXPECTED_CONTINUATIONS = 4  # after a first event, if events did not affect follow-up
MAX_CONTINUATION_RATIO = 0.05  # observed over expected: allows for a few stray rows
MAX_P_VALUE = 1e-4
MAX_SCHEDULE_SIZE = 1_000  # distinct times
MAX_SCHEDULE_RATIO = 2  # distinct times over the most visits of one subject


class RiskCounts(NamedTuple):
    """Counts of the visits up to each subject's first event, with shape (targets, time bins)."""

    visits: Ints
    last_visits: Ints
    events: Ints
    last_visit_events: Ints


class Schedule(NamedTuple):
    """The distinct times of the visits, and the largest number of visits of one subject."""

    times: Floats  # truncated after `MAX_SCHEDULE_SIZE` + 1
    max_visit_count: int

    @staticmethod
    def from_block(block: Block) -> "Schedule":
        visit_counts = block.sum_per_subject(block.is_new_time.astype(float))
        return Schedule(np.unique(block.t)[: MAX_SCHEDULE_SIZE + 1], int(visit_counts.max()))

    def merge(self, other: "Schedule") -> "Schedule":
        times = np.union1d(self.times, other.times)[: MAX_SCHEDULE_SIZE + 1]
        return Schedule(times, max(self.max_visit_count, other.max_visit_count))

    @property
    def is_shared(self) -> bool:
        """Whether the subjects have about the same visit times."""
        return len(self.times) <= min(MAX_SCHEDULE_SIZE, MAX_SCHEDULE_RATIO * self.max_visit_count)


class EventRows(NamedTuple):
    """The rows of the targets that have the event."""

    matches: RowMatches
    raw_values: list[Any]  # of y, as the table stores them

    def merge(self, later: "EventRows") -> "EventRows":
        raw_values = merge_raw_values(self.raw_values, later.raw_values)
        return EventRows(self.matches.merge(later.matches), raw_values)


def check_terminal_events(context: DiagnosticContext) -> DiagnosticFindings:
    """Refuse a two-valued target if follow-up stops at the first occurrence of one value."""
    if not context.target_count:
        return
    statistics = context.sample.statistics.select_groups(range(context.target_count))
    y_min = float(statistics.y_min.min())
    y_max = float(statistics.y_max.max())
    if y_min == y_max or not has_two_values(statistics, y_min, y_max):
        return
    if context.columns.exposure is not None and y_max != 1:  # y is a rate, not a single trial.
        return
    blocks = context.sample.slice_groups(0, context.target_count).blocks
    for event_value in (y_max, y_min):
        count_visits = partial(_count_risk_visits, statistics=statistics, event_value=event_value)
        counts = blocks.reduce(count_visits, np.add)
        # Test all targets together, and then each alone.
        subsets = [counts, *counts.swapaxes(0, 1)] if context.target_count > 1 else [counts]
        if any(_ends_at_event(RiskCounts(*subset)) for subset in subsets):
            schedule = blocks.reduce(Schedule.from_block, Schedule.merge)
            yield _build_error(context, event_value, schedule)


def _count_risk_visits(block: Block, statistics: GroupStatistics, event_value: float) -> Ints:
    """Return the fields of `RiskCounts` as one array. Replicates count as one visit."""
    event_times = np.where(block.y == event_value, block.t, np.inf)
    first_event_times = block.expand_to_rows(np.minimum.reduceat(event_times, block.start[:-1]))
    is_at_risk = block.is_new_time & (block.t <= first_event_times)
    is_event = is_at_risk & (block.t == first_event_times)
    is_last = block.t == block.expand_to_rows(block.t[block.start[1:] - 1])

    group_indices = block.expand_to_rows(block.group)
    time_spans = np.where(statistics.end > statistics.start, statistics.end - statistics.start, 1)
    scaled_times = (block.t - statistics.start[group_indices]) / time_spans[group_indices]
    time_bins = np.rint(scaled_times * (TIME_BIN_COUNT - 1)).astype(np.intp)
    cells = group_indices * TIME_BIN_COUNT + time_bins
    target_count = len(time_spans)
    masks = is_at_risk, is_at_risk & is_last, is_event, is_event & is_last
    counts = [np.bincount(cells[mask], minlength=target_count * TIME_BIN_COUNT) for mask in masks]
    return np.reshape(counts, (len(masks), target_count, TIME_BIN_COUNT))


def _ends_at_event(counts: RiskCounts) -> bool:
    """Return whether first events are last visits more often than other visits at their times."""
    event_free_visits = np.maximum(counts.visits - counts.events, 1)
    event_free_continuations = (
        counts.visits - counts.last_visits - counts.events + counts.last_visit_events
    )
    expected = (counts.events * event_free_continuations / event_free_visits).sum()
    observed = (counts.events - counts.last_visit_events).sum()
    if expected < MIN_EXPECTED_CONTINUATIONS or observed > MAX_CONTINUATION_RATIO * expected:
        return False
    # The hypergeometric probability that these events are all last visits, with a union bound
    # over the choice of the events that continue.
    log_p_value = np.sum(
        _compute_log_binomial(counts.last_visits, counts.last_visit_events)
        - _compute_log_binomial(counts.visits, counts.last_visit_events)
    )
    can_continue = counts.last_visits < counts.visits
    log_p_value += _compute_log_binomial(counts.events[can_continue].sum(), observed)
    return bool(log_p_value < np.log(MAX_P_VALUE))


def _compute_log_binomial(total: Any, chosen: Any) -> Any:
    """Return the logarithm of the binomial coefficient, elementwise."""
    from scipy.special import gammaln

    return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)


def _find_event_rows(
    partition: TablePartition, plan: ReadPlan, target_indices: Ints, event_value: float
) -> EventRows:
    validator = RowValidator(partition, plan)
    is_target = validator.is_usable & np.isin(validator.group, target_indices)
    is_event = is_target & (validator.y == event_value)
    y_name = partition.columns.y
    raw_values = list_raw_values(partition.get_column(y_name)[is_event])
    return EventRows(partition.find_rows(is_event, y_name), raw_values)


def _build_error(context: DiagnosticContext, event_value: float, schedule: Schedule) -> DataError:
    columns = context.columns
    find_event_rows = partial(
        _find_event_rows,
        plan=context.plan,
        target_indices=context.group_indices[: context.target_count],
        event_value=event_value,
    )
    event_rows = context.table.reduce(find_event_rows, EventRows.merge)
    carry_forward = format_setup(context.table, columns.names) + get_phrase(
        "carry_forward",
        y=format_literal(columns.y),
        t=format_literal(columns.t),
        events=format_literal(event_rows.raw_values),
    )
    remedy = f"repeat each event at the later visits with {carry_forward}"
    if not schedule.is_shared:
        remedy = "use a survival estimator such as Kaplan-Meier, as the visits have no schedule"
    elif context.plan.time_type.time_format is not None:
        remedy = f"convert the text in {columns.t!r} to numbers or dates, and {remedy}"
    return DataError(
        f"Each subject's rows seem to end at its first {event_value:g} in column {columns.y!r}, "
        f"as in {event_rows.matches}. The missing visits would be treated as dropout, which gives "
        "neither the cumulative share nor the share at risk. For the cumulative share, of subjects "
        f"who have had the event by each time, {remedy}. For the share with the event among those "
        "still at risk at each visit, make each visit a subject of its own with "
        f"{format_joined_id(context.table, columns.t)}."
    )
