"""Decide which extreme values of a column are sentinel values, such as 999 for "missing"."""

import re
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats, Ints, find_run_offsets
from fdmean.preprocessing.parsing.durations import MICROSECONDS_PER_UNIT
from fdmean.preprocessing.parsing.labels import Label, to_plain_label
from fdmean.preprocessing.parsing.time_type import TimeType

MAX_SENTINEL_COUNT = 6  # at each end of a column
TAIL_SIZE = 10  # the distinct values next to a sentinel, whose range is the scale of its distance
RETAINED_COUNT = MAX_SENTINEL_COUNT + TAIL_SIZE  # distinct values at each end of a column
MAX_CEILING_RATIO = 200  # of a ceiling, such as a timeout, to the largest value below it
MAX_RATING = 10  # Integers up to this value are a rating scale, which has no distant ceiling.
RATIO_TOLERANCE = 0.05  # relative, between the ratios of a dilution series with rounded values
# 99, 999.9, 997, -888, 777, and the limits of the 16-bit integers
TYPICAL_SENTINEL = re.compile(r"-?(?:9{2,}\d?(?:\.9+)?|([5-8])\1{2,}|3276[78]|65535)")
POSSIBLE_SENTINEL = re.compile(r"-?(?:[89]|9\.9+|9[5-8]|88|77|66)|-[1-7]")
# The date of a zero in spreadsheets, SAS and Unix, and the dates that databases use for "none"
SENTINEL_DATE = re.compile(r"1899-12-3[01]|(?:0001|1753|1800|1900|1960|1970)-01-01|[2-9][09]99-.*")

# Tests candidate values, given their row counts and the other values. All three arrays run inwards
# from the candidates' end of the column.
SentinelRule = Callable[[Floats, Ints, Floats], bool]


class ExtremeValues(NamedTuple):
    """The lowest and highest distinct values of a column, ascending, and their row counts."""

    values: Floats
    row_counts: Ints

    @staticmethod
    def from_values(values: Floats) -> "ExtremeValues":
        # The extremes of a subsample bound those of all values, so the middle need not be sorted.
        subsample = np.unique(values[::64])
        if len(subsample) > 2 * RETAINED_COUNT:
            is_low = values <= subsample[RETAINED_COUNT - 1]
            values = values[is_low | (values >= subsample[-RETAINED_COUNT])]
        sorted_values = np.sort(values)
        offsets = find_run_offsets(sorted_values)
        return ExtremeValues(sorted_values[offsets[:-1]], np.diff(offsets))._drop_middle()

    def merge(self, other: "ExtremeValues") -> "ExtremeValues":
        values, indices = np.unique(np.append(self.values, other.values), return_inverse=True)
        row_counts = np.bincount(indices, np.append(self.row_counts, other.row_counts))
        return ExtremeValues(values, row_counts.astype(np.intp))._drop_middle()

    def _drop_middle(self) -> "ExtremeValues":
        if len(self.values) <= 2 * RETAINED_COUNT:
            return self
        indices = np.r_[:RETAINED_COUNT, -RETAINED_COUNT:0]
        return ExtremeValues(self.values[indices], self.row_counts[indices])


def find_sentinels(
    extremes: ExtremeValues, are_sentinels: SentinelRule, value_type: TimeType
) -> dict[float, int]:
    """Return the row count of each sentinel value among `extremes`.

    Sentinels at one end can mask those at the other, so every pair of counts is tried.
    """
    values, row_counts = extremes
    max_counts = [
        MAX_SENTINEL_COUNT
        if row_counts[end] > 2 or has_sentinel_form(values[end], value_type)
        else 0
        for end in (0, -1)
    ]
    count_pairs = product(range(max_counts[0] + 1), range(max_counts[1] + 1))
    for low_count, high_count in sorted(count_pairs, key=sum, reverse=True):
        stop = len(values) - high_count
        if stop <= low_count:
            continue
        other_values = values[low_count:stop]
        if low_count and not are_sentinels(
            values[:low_count], row_counts[:low_count], other_values
        ):
            continue
        if high_count and not are_sentinels(
            values[stop:][::-1], row_counts[stop:][::-1], other_values[::-1]
        ):
            continue
        indices = np.r_[:low_count, stop : len(values)]
        return {values[index]: int(row_counts[index]) for index in indices}
    return {}


def has_sentinel_form(value: float, value_type: TimeType) -> bool:
    """Return whether `value` has the digits, or is one of the dates, that sentinels have."""
    if value_type.kind in ("timestamp", "date"):
        return bool(SENTINEL_DATE.fullmatch(str(to_missing_code(value, value_type))))
    return _is_typical_sentinel(value) or bool(POSSIBLE_SENTINEL.fullmatch(format_number(value)))


def are_outcome_sentinels(candidates: Floats, row_counts: Ints, other_values: Floats) -> bool:
    """Apply the `SentinelRule` for y."""
    if row_counts.sum() < 2:  # A single row is left to the outlier check.
        return False
    are_typical = all(_is_typical_sentinel(value) for value in candidates)
    if len(other_values) == 1:  # This is a binary outcome, unless the candidates have three digits.
        return are_typical and bool(np.abs(candidates).min() > 100)
    innermost = candidates[-1]
    if not are_typical and _is_next_geometric_term(innermost, other_values):
        return False

    distance = abs(innermost - other_values[0])
    other_range = abs(other_values[0] - other_values[-1])
    is_very_distant = len(other_values) >= TAIL_SIZE and distance > 10 * other_range
    # Any such repeated value is a sentinel, except 0, the most common value of many outcomes.
    if is_very_distant and row_counts.min() > 2 and candidates.all():
        return True
    if not all(has_sentinel_form(value, TimeType()) for value in candidates):
        return False
    if not are_typical and row_counts.max() < 2:
        return False
    is_negative_code = innermost <= -7 and candidates[0] < other_values[0]
    if is_negative_code and other_values[0] >= 0:  # such as -99 among costs
        return bool(len(other_values) >= TAIL_SIZE or distance > other_range)

    # A long tail or a ceiling has values close below it, and a coarse scale has steps as large.
    tail = other_values[:TAIL_SIZE]
    tail_range = abs(tail[0] - tail[-1])
    min_distance = max(
        tail_range if len(other_values) > TAIL_SIZE else tail_range / 2,
        other_range / 5,
        abs(innermost) / 8,
        2 * np.median(np.abs(np.diff(tail))),
    )
    return bool(distance >= min_distance and row_counts.sum() * distance >= 2.5 * tail_range)


def are_time_sentinels(
    candidates: Floats, row_counts: Ints, other_values: Floats, time_type: TimeType
) -> bool:
    """Apply the `SentinelRule` for t, which ignores `row_counts`."""
    innermost = candidates[-1]
    distance = abs(innermost - other_values[0])
    is_number = time_type.kind == "number"
    # Day 99 is a more plausible visit than day 999, so it must be more distant.
    min_range_fraction = 0.25 if is_number and abs(innermost) > 100 else 0.75
    if distance <= min_range_fraction * abs(other_values[0] - other_values[-1]):
        return False
    if time_type.kind in ("timestamp", "date"):
        are_sentinel_dates = all(has_sentinel_form(value, time_type) for value in candidates)
        return distance > MICROSECONDS_PER_UNIT["year"] and are_sentinel_dates
    return (
        is_number
        and distance > abs(innermost) / 5  # unlike the years 92, 95 and 99
        and _is_typical_sentinel(candidates[0])
        and all(_is_typical_sentinel(value) or value in (88, 97, 98) for value in candidates[1:])
    )


def is_ceiling(value: float, other_values: Floats) -> bool:
    """Return whether `value` is a round upper limit of ascending, non-negative `other_values`."""
    is_rating_scale = other_values[-1] <= MAX_RATING and _is_integer_scale(other_values)
    return (
        other_values[0] >= 0
        and other_values[-1] < value <= MAX_CEILING_RATIO * other_values[-1]
        and value == float(f"{value:.2g}")
        and not has_sentinel_form(value, TimeType())
        and not is_rating_scale
    )


def is_usual_ceiling(value: float, other_values: Floats) -> bool:
    """Return whether `value` is 100% or a usual timeout, and `other_values` are not scores."""
    is_timeout = value % 30 == 0 and not format_number(value).startswith("9")
    return (is_timeout or value == 100) and not _is_integer_scale(other_values)


def format_number(value: float) -> str:
    """Return `value` as an integer, or with the digits that single precision preserves."""
    return f"{value:.0f}" if value == round(value) else f"{value:.7g}"


def to_missing_code(value: float, value_type: TimeType) -> Label:
    """Return `value` as the argument ``missing=`` takes it: a number, or a date as text."""
    if value_type.kind == "number":
        return to_plain_label(float(format_number(value)))
    timestamp = value_type.from_numeric(np.array([value]))[0]
    date_text, _, _ = str(timestamp).partition(" ")
    return date_text


def _is_typical_sentinel(value: float) -> bool:
    return bool(TYPICAL_SENTINEL.fullmatch(format_number(value)))


def _is_integer_scale(values: Floats) -> bool:
    """Return whether the ascending `values` are integers within a short range, as scores are."""
    return bool((values == np.rint(values)).all() and values[-1] - values[0] < 2 * RETAINED_COUNT)


def _is_next_geometric_term(value: float, other_values: Floats) -> bool:
    """Return whether `value` extends descending `other_values` that are a series, such as 4, 2, 1.

    If three terms confirm the ratio, one term may be absent from the data.
    """
    terms = other_values[other_values > 0][:3]
    if len(terms) < 2 or value < terms[0]:
        return False
    ratios = terms[:-1] / terms[1:]
    is_confirmed = len(ratios) == 2 and np.isclose(ratios[0], ratios[1], rtol=RATIO_TOLERANCE)
    next_terms = terms[0] * ratios[0] ** np.arange(1, 3 if is_confirmed else 2)
    return bool(np.isclose(value, next_terms, rtol=RATIO_TOLERANCE, atol=0).any())
