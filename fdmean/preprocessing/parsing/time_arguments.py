"""Parse the times that the user passes as arguments."""

from typing import Any

import numpy as np
import pandas as pd

from fdmean.exceptions import DataError
from fdmean.messages import format_option, quote_value
from fdmean.preprocessing.parsing.time_type import TimeType


def to_flat_index(times: Any, name: Any) -> pd.Index:
    """Convert one time, or an array or sequence of times, to an index called `name`."""
    if isinstance(times, int | float):
        times = np.array([times])
    elif isinstance(times, np.ndarray):
        times = times.ravel()
    elif not isinstance(times, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        times = pd.Series(list(times) if pd.api.types.is_list_like(times) else [times])
    if times.dtype == np.float16:  # pandas has no index of half precision.
        times = times.astype(float)
    return pd.Index(times, name=name)


def parse_domain(domain: Any, time_type: TimeType, name: Any) -> tuple[float, float]:
    """Return the numeric start and end of ``domain=`` for the time column `name`.

    An end that is None, and so is left to the data, is returned as infinite.
    """
    if domain is None:
        return -np.inf, np.inf

    def parse_end(time: Any, default: float) -> float:
        if time is None:
            return default
        return float(time_type.to_numeric(to_flat_index(time, name))[0])

    ends = list(domain) if pd.api.types.is_list_like(domain) else []
    if len(ends) == 2:
        start = parse_end(ends[0], default=-np.inf)
        end = parse_end(ends[1], default=np.inf)
        if start < end:
            return start, end
    raise DataError(
        f"{format_option('domain')} takes two times, the earlier one first, not "
        f"{quote_value(domain)}.",
        code="invalid-domain",
    )
