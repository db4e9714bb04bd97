"""The minimax rates of mean squared error, and when sources can improve them."""

from dataclasses import dataclass

from fdmean.local.parameter_checks import check_design, check_positive
from fdmean.validation import check_integer


@dataclass(frozen=True)
class Rates:
    """Orders of magnitude of the mean squared error, without constants or logarithms.

    Attributes
    ----------
    conventional : float
        The rate from the target alone.
    transfer : float
        The rate of transfer learning (Algorithm 2). It is infinite without sources.
    regime : {"low", "high"}
        "low" if the target has fewer visits per subject than `transition`.
    helps : bool
        Whether sources can improve the rate: the regime is low, the differences are smoother than
        the means, and `transfer` is below `conventional`.
    transition : float
        The visits per subject, n_t ^ (1 / (2 alpha_m)), beyond which only more subjects help.
    """

    conventional: float
    transfer: float
    regime: str
    helps: bool
    transition: float

    @property
    def minimax(self) -> float:
        """The best rate of any estimator: the smaller of `conventional` and `transfer`."""
        return min(self.conventional, self.transfer)


def rates(
    design: str,
    *,
    n_t: int,
    m_t: float,
    n_s: int = 0,
    m_s: float = 0,
    k: int = 1,
    alpha_m: float = 1.0,
    alpha_delta: float = 2.0,
) -> Rates:
    """Return the rates of Cai, Kim and Pu (Section 1.2) for a study of a given size.

    They show how the error scales. For the error to expect in a real study, use ``Fit.plan``.

    Parameters
    ----------
    design : {"common", "independent"}
        "common" if subjects share a schedule, or "independent" if their times are random.
    n_t : int
        The number of subjects in the target.
    m_t : float
        The target's visits per subject.
    n_s : int, default 0
        The number of subjects in each source. 0 means that there are no sources.
    m_s : float, default 0
        The sources' visits per subject, which must be positive if there are sources.
    k : int, default 1
        The number of sources.
    alpha_m, alpha_delta : float, default 1.0 and 2.0
        The Hölder smoothness of the means and of their differences, which is about their number
        of derivatives.

    Returns
    -------
    Rates
        The rates with and without transfer, the regime, and whether the sources help.

    Examples
    --------
    >>> sparse = rates("common", n_t=400, m_t=5, n_s=1000, m_s=50, k=2)
    >>> round(sparse.conventional, 4), round(sparse.transfer, 4), sparse.regime, sparse.helps
    (0.0425, 0.005, 'low', True)
    """
    design = check_design(design)
    n_t = check_integer("n_t", n_t, 1)
    m_t = check_positive("m_t", m_t)
    k = check_integer("k", k, 0)
    n_s = check_integer("n_s", n_s, 0)
    alpha_m = check_positive("alpha_m", alpha_m)
    alpha_delta = check_positive("alpha_delta", alpha_delta)

    conventional_rate = _compute_rate(design, n_t, m_t, alpha_m)
    transfer_rate = float("inf")
    if k and n_s:
        m_s = check_positive("m_s", m_s)
        difference_rate = _compute_rate(design, n_t, m_t, alpha_delta)
        source_rate = _compute_rate(design, k * n_s, m_s, alpha_m)
        transfer_rate = difference_rate + source_rate
    transition = n_t ** (1 / (2 * alpha_m))
    is_low_regime = m_t < transition * (1 - 1e-12)  # Equality up to rounding is the high regime.
    helps = is_low_regime and alpha_delta > alpha_m and transfer_rate < conventional_rate
    regime = "low" if is_low_regime else "high"
    return Rates(conventional_rate, transfer_rate, regime, helps, transition)


def _compute_rate(design: str, subject_count: int, visit_count: float, alpha: float) -> float:
    """Return the minimax rate for one sample's mean, whose Hölder smoothness is `alpha`."""
    if design == "common":
        smoothing_rate = visit_count ** (-2 * alpha)
    else:
        smoothing_rate = (visit_count * subject_count) ** (-2 * alpha / (2 * alpha + 1))
    return smoothing_rate + 1 / subject_count
