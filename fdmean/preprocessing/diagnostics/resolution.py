"""Detect values of y so close together that the squares of their differences underflow."""

from fdmean.exceptions import DataError
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.parsing.numeric import MAX_MAGNITUDE


def check_resolution(context: DiagnosticContext) -> DiagnosticFindings:
    """Refuse a group whose range of y is positive, but too small to square."""
    y_ranges = context.sample.statistics.y_max - context.sample.statistics.y_min
    if ((y_ranges > 0) & (y_ranges < 1 / MAX_MAGNITUDE)).any():
        yield DataError(
            f"Column {context.columns.y!r} varies by less than {1 / MAX_MAGNITUDE:g} within a "
            "group. Use a smaller unit, or take logarithms."
        )
