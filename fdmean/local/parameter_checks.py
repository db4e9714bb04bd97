"""Validation of the paper's parameters. Each function returns the value in its internal type."""

from typing import Any

import numpy as np

from fdmean.exceptions import DataError
from fdmean.messages import quote_value
from fdmean.validation import check_choice, check_integer, is_number

DESIGNS = ("common", "independent")
MAX_DEGREE = 5  # Above this, the normal equations of the local powers lose too many digits.
MAX_INTERVALS = 2**16
_INTEGER_TOLERANCE = 1e-6  # The relative distance of 1 / bandwidth from an integer.


def check_positive(name: str, value: Any, *, require_finite: bool = True) -> float:
    """Return the argument `name` as a positive float, which is finite if `require_finite`."""
    if not require_finite and isinstance(value, float) and value == np.inf:
        return np.inf
    if not (is_number(value) and value > 0):
        raise DataError(
            f"{name} must be a positive number, not {quote_value(value)}.", code="invalid-argument"
        )
    return float(value)


def check_design(value: Any, name: str = "design") -> str:
    """Return the argument `name`, whose `value` must be one of `DESIGNS`."""
    return check_choice(name, value, DESIGNS)


def check_degree(value: Any, name: str = "degree") -> int:
    """Return the argument `name` as a polynomial degree from 0 to `MAX_DEGREE`."""
    return check_integer(name, value, 0, MAX_DEGREE)


def count_intervals(bandwidth: Any, name: str = "bandwidth") -> int:
    """Return the number of intervals, 1 / `bandwidth`, which must be an integer."""
    reciprocal = 1 / check_positive(name, bandwidth)
    is_in_range = 1 <= reciprocal <= MAX_INTERVALS
    if is_in_range and abs(reciprocal - round(reciprocal)) <= _INTEGER_TOLERANCE * reciprocal:
        return round(reciprocal)
    raise DataError(
        f"{name} must be 1 over a whole number of intervals (1 to {MAX_INTERVALS:,}), "
        f"such as 1 / 8, not {quote_value(bandwidth)}.",
        code="invalid-argument",
    )
