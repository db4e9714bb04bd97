"""The data-generating model of Cai, Kim and Pu (Section 4), as a long table."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fdmean.core.arrays import Floats
from fdmean.exceptions import DataError
from fdmean.local.parameter_checks import check_design, check_positive
from fdmean.messages import get_phrase
from fdmean.validation import check_integer

Mean = Callable[[Floats], Floats | float]
Process = Callable[[np.random.Generator, Floats], Floats]


class _SimulatedGroup(NamedTuple):
    """The label, mean function and size of one group."""

    label: str
    mean: Mean
    subject_count: int
    visit_count: int


def target_mean(t: ArrayLike) -> Floats:
    """Return the paper's target mean, t cos(25 t) + 4 |t - 1/2|.

    Parameters
    ----------
    t : array_like
        Times in [0, 1].

    Returns
    -------
    ndarray
        The mean, with the shape of `t`.

    Examples
    --------
    >>> target_mean([0, 0.5]).round(3).tolist()
    [2.0, 0.499]
    """
    t = np.asarray(t, dtype=float)
    return t * np.cos(25 * t) + 4 * np.abs(t - 0.5)


def brownian_motion(rng: np.random.Generator, t: Floats) -> Floats:
    """Draw a path of standard Brownian motion for each subject.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of the increments.
    t : ndarray of shape (subject_count, visit_count)
        Non-negative times, ascending within each row.

    Returns
    -------
    ndarray of shape (subject_count, visit_count)
        The paths, which are 0 at time 0.

    Examples
    --------
    >>> brownian_motion(np.random.default_rng(0), np.array([[0, 0.5, 1]])).shape
    (1, 3)
    """
    increment_sds = np.sqrt(np.diff(t, prepend=0.0))
    return rng.normal(scale=increment_sds).cumsum(axis=1)


def simulate(
    design: str = "independent",
    *,
    n_t: int = 50,
    m_t: int = 10,
    n_s: int = 200,
    m_s: int = 40,
    seed: int | None = 0,
    mean: Mean = target_mean,
    source_means: Sequence[Mean] | None = None,
    process: Process | None = brownian_motion,
    noise: float | Process = 1.0,
) -> pd.DataFrame:
    """Simulate a study in which y is the group's mean, plus the subject's deviation, plus noise.

    Parameters
    ----------
    design : {"independent", "common"}, default "independent"
        "common" for equally spaced visits from 0 to 1, or "independent" for uniform random times.
    n_t, m_t : int, default 50 and 10
        The target's number of subjects, and its visits per subject.
    n_s, m_s : int, default 200 and 40
        The same for each source. With ``n_s=0`` there are no sources.
    seed : int or None, default 0
        The random seed, or None for a new table each time. The target's rows do not depend on the
        sources' settings.
    mean : callable, default `target_mean`
        The target's mean, as a function of an array of times.
    source_means : sequence of callable, optional
        One such function for each source. The default is the paper's pair:
        ``mean(t) + t**2`` and ``mean(t) - (exp(t) - 1)``.
    process : callable or None, default `brownian_motion`
        The subjects' deviations from their mean: ``process(rng, t)`` takes and returns an array of
        shape (subject_count, visit_count). None means no deviations.
    noise : float or callable, default 1.0
        The standard deviation of Gaussian noise, or a function like `process`.

    Returns
    -------
    DataFrame
        A row for each visit, with the columns ``subject`` (unique across groups), ``group``
        ("target", "s1", "s2", ...), ``t`` (in [0, 1]) and ``y``.

    Examples
    --------
    >>> simulate("common", n_t=3, m_t=4, n_s=5, m_s=6).groupby("group").size().to_dict()
    {'s1': 30, 's2': 30, 'target': 12}
    """
    design = check_design(design)
    n_t = check_integer("n_t", n_t, 1)
    m_t = check_integer("m_t", m_t, 1)
    n_s = check_integer("n_s", n_s, 0)
    groups = [_SimulatedGroup("target", mean, n_t, m_t)]
    if n_s:
        m_s = check_integer("m_s", m_s, 1)
        if source_means is None:
            source_means = _build_paper_source_means(mean)
        for source_number, source_mean in enumerate(source_means, 1):
            groups.append(_SimulatedGroup(f"s{source_number}", source_mean, n_s, m_s))
    if not all(callable(group.mean) for group in groups):
        raise DataError(
            f"mean and each of source_means must be a function of time, like {get_phrase('sin')}.",
            code="invalid-argument",
        )
    if not callable(noise) and noise != 0:
        check_positive("noise", noise)
    if seed is not None:
        seed = check_integer("seed", seed, 0)

    rng = np.random.default_rng(seed)
    tables = []
    first_subject_id = 0
    for group in groups:
        t, y = _simulate_group(rng, group, design, process, noise)
        subject_ids = first_subject_id + np.arange(group.subject_count).repeat(group.visit_count)
        columns = {"subject": subject_ids, "group": group.label, "t": t.ravel(), "y": y.ravel()}
        tables.append(pd.DataFrame(columns))
        first_subject_id += group.subject_count
    return pd.concat(tables, ignore_index=True)


def _simulate_group(
    rng: np.random.Generator,
    group: _SimulatedGroup,
    design: str,
    process: Process | None,
    noise: float | Process,
) -> tuple[Floats, Floats]:
    """Return the times and values of `group`, each of shape (subject_count, visit_count)."""
    shape = group.subject_count, group.visit_count
    if design == "common":
        t = np.tile(np.linspace(0, 1, group.visit_count), (group.subject_count, 1))
    else:
        t = np.sort(rng.random(shape))
    y = np.zeros(shape) + group.mean(t)  # The mean may return a scalar.
    if process is not None:
        y = y + process(rng, t)
    y += noise(rng, t) if callable(noise) else rng.normal(scale=noise, size=shape)
    return t, y


def _build_paper_source_means(mean: Mean) -> list[Mean]:
    """Return the means of the paper's two sources, given the target's `mean`."""
    return [lambda t: mean(t) + t**2, lambda t: mean(t) - np.expm1(t)]
