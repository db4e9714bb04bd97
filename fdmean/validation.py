"""Validation of the scalar arguments of public calls."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fdmean.exceptions import DataError
from fdmean.messages import format_literal, quote_value


def is_number(value: Any) -> bool:
    """Return whether `value` is a finite real number that a float can hold, and not a boolean."""
    try:
        return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    except OverflowError:
        return False


def check_integer(name: str, value: Any, minimum: int, maximum: float = math.inf) -> int:
    """Return the argument `name` as an int from `minimum` to `maximum`, inclusive.

    A whole `value` may be a float, because numbers from R are.
    """
    if is_number(value) and value == int(value) and minimum <= int(value) <= maximum:
        return int(value)
    if maximum == math.inf:
        allowed_range = f"of {minimum:,} or more"
    else:
        allowed_range = f"from {minimum:,} to {maximum:,}"
    raise DataError(
        f"{name} must be a whole number {allowed_range}, not {quote_value(value)}.",
        code="invalid-argument",
    )


def check_choice(name: str, value: Any, choices: Sequence[str]) -> str:
    """Return the argument `name`, whose `value` must be one of at least two `choices`."""
    if isinstance(value, str) and value in choices:
        return value
    *leading_choices, last_choice = (f'"{choice}"' for choice in choices)
    raise DataError(
        f"{name} must be {', '.join(leading_choices)} or {last_choice}, but it is "
        f"{quote_value(value)}.",
        code="invalid-argument",
    )


def require_boolean(name: str, value: Any) -> bool:
    """Return the argument `name` as a bool. Only booleans are valid, since "False" is truthy."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise DataError(
        f"{name} must be {format_literal(True)} or {format_literal(False)}, not "
        f"{quote_value(value)}.",
        code="invalid-argument",
    )


def check_level(level: Any) -> float:
    """Return the confidence `level` as a float. Raise `DataError` unless 0 < `level` < 1."""
    if not (is_number(level) and 0 < level < 1):
        raise DataError(
            f"level must lie between 0 and 1, such as 0.95, but it is {quote_value(level)}.",
            code="invalid-argument",
        )
    return float(level)


def ensure_list(value: Any) -> list[Any]:
    """Return a list-like `value` as a list, and any other `value` as a list of length one."""
    return list(value) if pd.api.types.is_list_like(value) else [value]
