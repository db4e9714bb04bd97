"""Detect dates stored as numbers, such as 20240131, 202405 and 2024.05, whose steps are uneven."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.block import Block
from fdmean.exceptions import DataError
from fdmean.messages import format_literal, get_phrase
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.remedies import format_assignment

MIN_YEAR = 1900
MAX_YEAR = 2099
MAX_WEEK = 53


class IntegerDateFormat(NamedTuple):
    name: str
    year_multiplier: int
    max_suffix: int  # the maximum of the last two digits


INTEGER_DATE_FORMATS = (
    IntegerDateFormat("YYYYMMDD", 10_000, 31),
    IntegerDateFormat("YYYYMM or YYYYWW", 100, MAX_WEEK),
)


def check_coded_dates(context: DiagnosticContext) -> DiagnosticFindings:
    """Refuse numeric times that are dates, if they span more than one month or year."""
    if context.plan.time_type.kind != "number":
        return
    blocks = context.sample.blocks
    name = context.columns.t
    start = float(context.sample.statistics.start.min())
    end = float(context.sample.statistics.end.max())

    for date_format in INTEGER_DATE_FORMATS:
        multiplier = date_format.year_multiplier
        has_valid_years = start // multiplier >= MIN_YEAR and end // multiplier <= MAX_YEAR
        if not (has_valid_years and start // 100 < end // 100):
            continue
        if blocks.reduce(partial(_has_date_format, date_format=date_format), min):
            week_remedy = ""
            if date_format.max_suffix == MAX_WEEK:
                week_remedy = f" For ISO weeks, use {_format_week_remedy(context, multiplier)}."
            yield DataError(
                f"Column {name!r} seems to hold dates written as {date_format.name} numbers, such "
                f"as {start:.0f}. Convert it with {get_phrase('to_dates')}.{week_remedy} If they "
                "are plain numbers, subtract the first from each."
            )

    if MIN_YEAR <= start // 1 < end // 1 <= MAX_YEAR:
        hundredths = blocks.reduce(_list_hundredths, np.union1d)
        # Decimal years that include the first days of January also include later months.
        if np.isin(hundredths, np.arange(1, MAX_WEEK + 1)).all() and hundredths.min() <= 2:
            yield DataError(
                f"Column {name!r} seems to hold weeks or months written as YYYY.WW or YYYY.MM "
                f"numbers, such as {start:.2f}. For ISO weeks, use "
                f"{_format_week_remedy(context, 1)}. For months, put '-' in place of '-W'."
            )


def _format_week_remedy(context: DiagnosticContext, divisor: int) -> str:
    """Return the code that converts the times, which are YYYY.WW * `divisor`, to ISO weeks."""
    name = context.columns.t
    scaling = "" if divisor == 1 else f" / {divisor}"
    iso_weeks = get_phrase("to_iso_weeks", column=format_literal(name), scaling=scaling)
    return format_assignment(context.table, name, iso_weeks)


def _list_hundredths(block: Block) -> Floats:
    """Return the distinct fractions of t, in hundredths. Rounding allows for single precision."""
    return np.unique(np.round(block.t % 1 * 100, 1))


def _has_date_format(block: Block, date_format: IntegerDateFormat) -> bool:
    suffixes = block.t % 100
    months = block.t % date_format.year_multiplier // 100
    has_valid_suffixes = np.isin(suffixes, np.arange(1, date_format.max_suffix + 1)).all()
    return bool(has_valid_suffixes and months.max() <= 12)
