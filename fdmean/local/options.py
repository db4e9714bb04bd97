"""The options of ``method="local"``."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fdmean.exceptions import DataError
from fdmean.local.parameter_checks import check_degree, check_design, count_intervals
from fdmean.validation import check_integer

Bandwidths = float | Sequence[float] | None

MAX_BANDWIDTHS = 32  # In one list.
MAX_REPEATS = 10_000
MAX_TOTAL_INTERVALS = 2**22  # The repeats times the intervals of all the specified bandwidths.
_BANDWIDTH_FIELDS = ("bandwidth", "source_bandwidth", "difference_bandwidth")


@dataclass(frozen=True, kw_only=True)
class Local:
    """Options of the adaptive local polynomial estimator of Cai, Kim and Pu, for ``method=``.

    Parameters
    ----------
    degree : int, default 1
        The degree, from 0 to 5, of the polynomials fitted to the target's mean or to the sources'
        (d_t and d_s).
    repeats : int, default 20
        The number of random splits of the target to average (r_max), up to 10,000.
    design : {"common", "independent"}, optional
        "common" for Algorithm 3 or "independent" for Algorithm 4. By default, it is detected
        separately for the target and for the pooled sources.
    difference_degree : int, optional
        The degree of the polynomials fitted to the target's difference from the sources (d_delta).
        The default is `degree`.
    bandwidth, source_bandwidth, difference_bandwidth : float or sequence of float, optional
        b_t, b_s and b_delta: 1 over a number of intervals, or a list of these to choose among.
        The default is the rule of Theorem 2.2 for a common design, and otherwise 1, 1/2, 1/4, ...
        The limits are 65,536 intervals, 32 in a list, and 4,194,304 intervals over all repeats.

    Examples
    --------
    >>> Local(degree=2, repeats=50, source_bandwidth=[1 / 16, 1 / 32]).source_bandwidth
    (0.0625, 0.03125)
    """

    degree: int = 1
    repeats: int = 20
    design: str | None = None
    difference_degree: int | None = None
    bandwidth: Bandwidths = None
    source_bandwidth: Bandwidths = None
    difference_bandwidth: Bandwidths = None

    def __post_init__(self) -> None:
        set_field = partial(object.__setattr__, self)  # The dataclass is frozen.
        set_field("degree", check_degree(self.degree))
        set_field("repeats", check_integer("repeats", self.repeats, 1, MAX_REPEATS))
        if self.design is not None:
            check_design(self.design)
        if self.difference_degree is not None:
            difference_degree = check_degree(self.difference_degree, "difference_degree")
            set_field("difference_degree", difference_degree)
        total_interval_count = 0
        for name in _BANDWIDTH_FIELDS:
            if getattr(self, name) is not None:
                interval_counts = _parse_interval_counts(getattr(self, name), name)
                set_field(name, tuple(1 / count for count in interval_counts))
                total_interval_count += self.repeats * sum(interval_counts)
        if total_interval_count > MAX_TOTAL_INTERVALS:
            raise DataError(
                f"These bandwidths and repeats make {total_interval_count:,} intervals, and the "
                f"limit is {MAX_TOTAL_INTERVALS:,}. Give wider or fewer bandwidths, or fewer "
                "repeats.",
                code="invalid-argument",
            )


def _parse_interval_counts(bandwidths: Any, name: str) -> list[int]:
    """Return the distinct interval counts, ascending, for the `bandwidths` in the option `name`."""
    is_sequence = isinstance(bandwidths, Sized) and np.iterable(bandwidths)
    if is_sequence and len(bandwidths) > MAX_BANDWIDTHS:
        raise DataError(
            f"{name} takes at most {MAX_BANDWIDTHS} values, not {len(bandwidths):,}.",
            code="invalid-argument",
        )
    values = np.ravel(bandwidths).tolist()
    if not values:
        raise DataError(
            f"{name} is empty. Give at least one bandwidth, or omit it.", code="invalid-argument"
        )
    return sorted({count_intervals(value, name) for value in values})
