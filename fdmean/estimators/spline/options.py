"""The default estimator's options."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np


@dataclass(frozen=True)
class Spline:
    """Options of ``method="spline"``, the default. Smoothness is estimated from the data.

    Parameters
    ----------
    period : number, Timedelta or str, optional
        The length of the cycle of a periodic curve. For numeric times, it is a number in the units
        of `t`. For dates and durations, it is a Timedelta or a unit such as ``"year"`` or
        ``"day"``. By default the curve is not periodic.

    Examples
    --------
    >>> import fdmean
    >>> fdmean.Spline(period=24)
    Spline(period=24)
    """

    period: float | str | timedelta | np.timedelta64 | None = None
