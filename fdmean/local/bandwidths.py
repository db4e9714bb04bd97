"""The paper's rules for the bandwidth b, which is 1 over the number of intervals."""

from math import ceil, log

from fdmean.local.parameter_checks import check_degree, check_positive
from fdmean.validation import check_integer

# The finest grid of Algorithm 4. Each doubling costs another pass over the rows in every repeat.
MAX_DYADIC_INTERVALS = 2**13


def common_bandwidth(m: int, degree: int = 1, B: float = 1.0) -> float:
    """Return the bandwidth of Theorem 2.2, ``1 / ceil(m / (2 B (degree + 1)))``.

    Parameters
    ----------
    m : int
        The visits per subject: m_t for b_t and b_delta, or m_s for b_s.
    degree : int, default 1
        The degree of the local polynomials, from 0 to 5.
    B : float, default 1.0
        An upper bound on `m` times the schedule's largest gap. It is 1 for an even schedule.

    Returns
    -------
    float
        The bandwidth, as a fraction of the time range.

    Examples
    --------
    >>> common_bandwidth(40)
    0.1
    """
    B = check_positive("B", B)
    degree = check_degree(degree)
    m = check_integer("m", m, 1)
    visits_per_interval = 2 * B * (degree + 1)
    return 1 / _round_up(m / visits_per_interval)


def independent_bandwidth(
    m: float,
    n: int,
    alpha: float,
    *,
    L: float = 1.0,
    B: float = 1.0,
    k: int = 1,
    n_s: int = 1,
) -> float:
    """Return a bandwidth of Theorem 3.2.

    The number of intervals is the larger of ``2 B k m`` and
    ``(L^2 k m n / log(k n n_s)^2) ^ (1 / (2 alpha + 1))``, rounded up.

    Parameters
    ----------
    m : float
        The visits per subject: the target's for b_t and b_delta, or one source's for b_s.
    n : int
        The number of subjects in the same group, at least 2.
    alpha, L : float
        The Hölder exponent and constant: of the means for b_t and b_s, or of their differences
        for b_delta.
    B : float, default 1.0
        An upper bound on the density of the times. It is 1 for uniform times.
    k : int, default 1
        The number of sources, for b_s only.
    n_s : int, default 1
        The number of subjects in one source, for b_delta only.

    Returns
    -------
    float
        The bandwidth, as a fraction of the time range.

    Examples
    --------
    >>> independent_bandwidth(10, 50, alpha=1)  # b_t
    0.05
    >>> independent_bandwidth(40, 200, alpha=1, k=2)  # b_s
    0.00625
    >>> independent_bandwidth(10, 50, alpha=2, n_s=200)  # b_delta
    0.05
    """
    m = check_positive("m", m)
    k = check_integer("k", k, 1)
    n = check_integer("n", n, 2)
    n_s = check_integer("n_s", n_s, 1)
    L = check_positive("L", L)
    alpha = check_positive("alpha", alpha)
    B = check_positive("B", B)
    pooled_visits = m * k
    information = L**2 * pooled_visits * n / log(k * n * n_s) ** 2
    balanced_count = information ** (1 / (2 * alpha + 1))  # Balances squared bias and variance.
    return 1 / _round_up(max(balanced_count, 2 * B * pooled_visits))


def list_dyadic_counts(row_count: int) -> list[int]:
    """Return the interval counts that Algorithm 4 tries: 1, 2, 4, ... up to `row_count`."""
    max_count = min(max(row_count, 1), MAX_DYADIC_INTERVALS)
    return [2**exponent for exponent in range(max_count.bit_length())]


def _round_up(interval_count: float) -> int:
    """Return the ceiling of `interval_count`, with a tolerance for rounding error in B."""
    return ceil(interval_count * (1 - 1e-6))
