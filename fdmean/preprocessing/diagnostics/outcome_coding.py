"""Detect events that are coded in a way that would be read as another quantity."""

from functools import partial

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.block import Block
from fdmean.core.families import FAMILIES
from fdmean.core.family_selection import has_two_values, mark_fractions
from fdmean.exceptions import DataError
from fdmean.messages import format_literal, get_phrase
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.remedies import format_assignment

# By the value that stands for all trials
SCALE_NAMES = {1: "proportions", 100: "percentages"}
MIN_FRACTION_COUNT = 3  # One or two fractions among counts can match by chance.
MAX_MISMATCH_RATIO = 0.1  # mismatched rows over fractional rows: allows for typing errors
MAX_DECIMALS = 6
# In successes. Without this limit, any amount under 100 with a large exposure is a percentage.
MAX_PERCENT_ERROR = 0.25


def check_one_two_coding(context: DiagnosticContext) -> DiagnosticFindings:
    """Refuse an outcome that holds only 1 and 2, whose ratios would be those of the codes.

    A named family other than the binomial declares that the values are numbers.
    """
    if not context.target_count or context.columns.exposure is not None:
        return
    named_family = FAMILIES.get(context.family)
    if named_family is not None and not named_family.has_trials:
        return
    statistics = context.sample.statistics.select_groups(range(context.target_count))
    if has_two_values(statistics, 1, 2) and statistics.y_sd.any():
        y_name = context.columns.y
        column = get_phrase("column", column=format_literal(y_name))
        yield DataError(
            f"Column {y_name!r} holds only 1 and 2, which look like the codes of a binary outcome. "
            "Means and ratios would be those of the codes. If 2 is the event, recode it with "
            f"{format_assignment(context.table, y_name, f'{column} - 1')}. If 1 is the event, "
            f"recode it with {format_assignment(context.table, y_name, f'2 - {column}')}."
        )


def check_proportions(context: DiagnosticContext) -> DiagnosticFindings:
    """Refuse proportions or percentages of the exposure, which would be divided by it again.

    A named family that is not discrete declares that the values are amounts.
    """
    y_name = context.columns.y
    exposure_name = context.columns.exposure
    if exposure_name is None or not context.target_count:
        return
    named_family = FAMILIES.get(context.family)
    if named_family is not None and not named_family.is_discrete:
        return
    has_trials = named_family is not None and named_family.has_trials
    blocks = context.sample.slice_groups(0, context.target_count).blocks
    fraction_count = blocks.reduce(_count_fractions, np.add)
    if fraction_count < MIN_FRACTION_COUNT:
        return
    for scale, scale_name in SCALE_NAMES.items():
        # Successes are integers, so the binomial family needs no further evidence of proportions.
        requires_multiples = not (has_trials and scale == 1)
        count_mismatches = partial(
            _count_mismatches, scale=scale, requires_multiples=requires_multiples
        )
        if blocks.reduce(count_mismatches, np.add) > MAX_MISMATCH_RATIO * fraction_count:
            continue
        successes = get_phrase(
            "successes",
            y=format_literal(y_name),
            trials=format_literal(exposure_name),
            divisor="" if scale == 1 else f" / {scale}",
        )
        yield DataError(
            f"Column {y_name!r} seems to hold {scale_name} of the trials in {exposure_name!r}: "
            f"{fraction_count:,} of its values are not integers. With an exposure, the outcome is "
            "a count, so it would be divided by the trials again. Replace the column with the "
            "number of successes, "
            f"{format_assignment(context.table, y_name, successes, [exposure_name])}."
        )


def _count_fractions(block: Block) -> int:
    """Count the rows whose outcome, before division by the exposure, is not an integer."""
    assert block.exposure is not None
    return int(mark_fractions(block.y * block.exposure).sum())


def _count_mismatches(block: Block, scale: int, requires_multiples: bool) -> int:
    """Count the rows whose outcome over `scale` cannot be a proportion of the exposure.

    With `requires_multiples`, it must be a whole number of successes, up to rounding.
    """
    assert block.exposure is not None
    trials = block.exposure
    outcomes = block.y * trials
    is_match = outcomes <= scale * (1 + 1e-9)
    if requires_multiples:
        successes = outcomes / scale * trials
        rounded_successes = np.rint(successes)
        tolerance = _infer_precision(outcomes) / scale * trials
        if scale == 100:
            tolerance = np.minimum(tolerance, MAX_PERCENT_ERROR)
        is_match &= np.abs(successes - rounded_successes) <= tolerance
        is_match &= (rounded_successes > 0) | (outcomes == 0)
        is_match &= ~mark_fractions(trials)
    return int(np.count_nonzero(~is_match))


def _infer_precision(values: Floats) -> Floats:
    """Return the unit of each value's last decimal, which bounds its rounding or truncation error.

    Every value is taken to have between 1 and `MAX_DECIMALS` decimals.
    """
    precision = np.full(len(values), 10.0**-MAX_DECIMALS)
    for decimals in range(MAX_DECIMALS - 1, 0, -1):
        # The tolerance allows for single precision.
        is_rounded = np.isclose(values, values.round(decimals), rtol=1e-7, atol=0)
        precision[is_rounded] = 10.0**-decimals
    return precision
