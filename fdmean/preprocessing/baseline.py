"""Reduce each target subject's baseline rows to one value, which adjusts its later rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block
from fdmean.core.sample import Sample
from fdmean.exceptions import DataError
from fdmean.formatting import format_count
from fdmean.messages import format_argument, format_option, quote_value
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.parsing.labels import Label
from fdmean.preprocessing.parsing.time_axis import TIME_TOLERANCE
from fdmean.preprocessing.parsing.time_type import TimeType


class BaselineCounts(NamedTuple):
    """Counts for each group. They are zero for sources."""

    subjects_with_baseline: Ints  # among those with follow-up rows
    subjects_without_baseline: Ints  # among those with follow-up rows
    rows_without_baseline: Ints  # the follow-up rows of those subjects
    rows_up_to_baseline: Ints


def parse_baseline_time(baseline: Any, time_type: TimeType, column_name: ColumnName) -> float:
    """Convert the argument ``baseline=`` to a numeric time of `time_type`."""
    option = format_option("baseline")
    if not (pd.api.types.is_list_like(baseline) or isinstance(baseline, bool | np.bool_)):
        try:
            numeric_time = float(time_type.to_numeric(pd.Index([baseline], name=column_name))[0])
        except DataError as error:
            raise DataError(
                f"{option} takes a time, not a column. {error}", code="invalid-baseline"
            ) from None
        if np.isfinite(numeric_time):
            return numeric_time
    raise DataError(
        f"{option} takes one time in {column_name!r}, not {quote_value(baseline)}.",
        code="invalid-baseline",
    )


class BaselineExtractor:
    """Separate the rows at the numeric time `baseline_time` from the follow-up rows.

    The first `target_count` groups of `sample` are targets. Sources keep all their rows.
    """

    def __init__(self, baseline_time: float, sample: Sample, target_count: int) -> None:
        self.baseline_time = baseline_time
        self.target_count = target_count
        self.group_count = sample.group_count
        time_span = sample.statistics.end[:target_count].max() - sample.statistics.start.min()
        self.tolerance = TIME_TOLERANCE * time_span

    def compute_values(self, block: Block) -> Floats:
        """Return each subject's mean y at the baseline: NaN in a source, or without such a row."""
        row_weights = 1.0 * (np.abs(block.t - self.baseline_time) <= self.tolerance)
        row_weights *= block.expand_to_rows(block.group < self.target_count)
        if block.exposure is not None:
            row_weights *= block.exposure
        with np.errstate(invalid="ignore"):
            return block.sum_per_subject(row_weights * block.y) / block.sum_per_subject(row_weights)

    def mark_retained_rows(self, block: Block) -> Bools:
        """Mark the follow-up rows of target subjects with a baseline, and all rows of sources."""
        has_baseline = block.expand_to_rows(np.isfinite(self.compute_values(block)))
        is_source = block.expand_to_rows(block.group >= self.target_count)
        return (self._mark_follow_up(block) & has_baseline) | is_source

    def extract_values(self, block: Block) -> Block:
        """Return the retained rows of `block`, with the baseline values in `Block.baseline`."""
        with_baseline = replace(block, baseline=self.compute_values(block))
        return with_baseline.filter_rows(self.mark_retained_rows(block))

    def count_by_group(self, block: Block) -> Ints:
        """Return the fields of `BaselineCounts` as one array of shape (4, group_count)."""
        is_target = block.group < self.target_count
        follow_up_counts = block.sum_per_subject(1.0 * self._mark_follow_up(block)) * is_target
        has_follow_up = follow_up_counts > 0
        has_baseline = np.isfinite(self.compute_values(block))
        counts_by_subject = (
            has_baseline & has_follow_up,
            ~has_baseline & has_follow_up,
            follow_up_counts * ~has_baseline,
            (block.row_counts - follow_up_counts) * is_target,
        )
        return np.array(
            [np.bincount(block.group, counts, self.group_count) for counts in counts_by_subject],
            np.intp,
        )

    def _mark_follow_up(self, block: Block) -> Bools:
        return block.t > self.baseline_time + self.tolerance


def check_baselines(
    counts: BaselineCounts, target_labels: Sequence[Label], baseline: Any, time_column: ColumnName
) -> None:
    """Raise if a target has no follow-up, or most of its subjects have no row at `baseline`."""
    argument = format_argument("baseline", baseline)
    for group_index, label in enumerate(target_labels):
        present_count = counts.subjects_with_baseline[group_index]
        absent_count = counts.subjects_without_baseline[group_index]
        subject_count = present_count + absent_count
        if not subject_count:
            raise DataError(
                f"Group {label!r} has no row after {argument}. Give the time of the visit before "
                f"treatment, as it is written in column {time_column!r}.",
                code="no-follow-up",
            )
        if present_count < absent_count:
            verb = "has" if present_count == 1 else "have"
            raise DataError(
                f"Of {format_count(subject_count, 'subject')} in group {label!r}, "
                f"{present_count:,} {verb} a value at {argument}. Give a time at which most "
                "subjects have a row. If their first visits differ, measure column "
                f"{time_column!r} from each subject's first visit.",
                code="missing-baseline",
            )
