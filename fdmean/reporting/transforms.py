"""Applying the ``transform`` argument to values and interval estimates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fdmean.core.arrays import ArrayFunction, Floats
from fdmean.exceptions import DataError
from fdmean.inference.functionals import IntervalEstimate, transform_estimate
from fdmean.messages import get_phrase, quote_value

Transform = Callable[[Any], Any] | None


def wrap_transform(transform: Transform) -> ArrayFunction | None:
    """Wrap the user's `transform` so that it receives a copy of its input and returns floats."""
    if transform is None:
        return None

    def call_transform(values: Floats) -> Floats:
        try:
            return np.asarray(transform(np.array(values)), dtype=np.float64)
        except TypeError as error:
            raise DataError(
                f"transform must be {get_phrase('function')}, such as {get_phrase('exp')}, "
                f"but it is {quote_value(transform)}.",
                code="invalid-argument",
            ) from error

    return call_transform


def apply_transform(transform: Transform, values: Floats) -> Floats:
    """Return ``transform(values)`` as floats, or `values` if `transform` is None."""
    wrapped_transform = wrap_transform(transform)
    return np.asarray(values) if wrapped_transform is None else wrapped_transform(values)


def build_estimate_columns(
    interval: IntervalEstimate, transform: Transform = None
) -> dict[str, Any]:
    """Return the columns ``estimate, se, lower, upper`` of `interval` after `transform`."""
    return transform_estimate(interval, wrap_transform(transform))._asdict()
