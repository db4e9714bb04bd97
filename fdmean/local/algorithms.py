"""The paper's algorithms, one function each, for data in arrays.

A sample is a triple ``(subject, t, y)`` of equally long arrays, in any order, with t in [0, 1].
Every result is a function of time, whose ``ols()`` returns the underlying statsmodels regressions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fdmean.core.arrays import Floats
from fdmean.core.sample import Sample, build_sample_from_arrays
from fdmean.exceptions import DataError
from fdmean.local import schedules
from fdmean.local.estimator import LocalFit, fit_local, has_common_schedule
from fdmean.local.grid import IntervalGrid
from fdmean.local.options import Local
from fdmean.local.parameter_checks import (
    check_degree,
    check_design,
    check_positive,
    count_intervals,
)
from fdmean.local.piecewise_fit import PiecewiseFit, RegressionResult, fit_piecewise_polynomial
from fdmean.local.screening import build_normal_equations, solve_normal_equations
from fdmean.local.stages import SOURCE_STREAM, TARGET_STREAM, RandomStreamKey, draw_training_rows
from fdmean.local.subject_order import sort_subjects_canonically
from fdmean.validation import check_integer

ArraySample = tuple[ArrayLike, ArrayLike, ArrayLike]


@dataclass(frozen=True, eq=False)
class TransferFit:
    """The output of Algorithm 2. Call it on times in [0, 1] to get the sum of its two fits.

    Attributes
    ----------
    source : PiecewiseFit
        The mean of the pooled sources.
    difference : PiecewiseFit
        The target's difference from `source`.
    """

    source: PiecewiseFit
    difference: PiecewiseFit

    def __call__(self, t: ArrayLike) -> Floats:
        return self.source(t) + self.difference(t)

    def ols(self) -> list[RegressionResult]:
        """Return the statsmodels regressions of both fits.

        Returns
        -------
        list of RegressionResults
            Those of ``source.ols()``, followed by those of ``difference.ols()``.

        Examples
        --------
        >>> subject, t = np.arange(9), np.linspace(0, 1, 9)
        >>> fit = transfer_learning((subject, t, 2 * t), [(subject, t, t)], 1 / 2, 1)
        >>> [regression.interval for regression in fit.ols()]
        [(0.0, 0.5), (0.5, 1.0), (0.0, 1.0)]
        """
        return self.source.ols() + self.difference.ols()


def local_polynomial(
    sample: ArraySample,
    bandwidth: float,
    degree: int = 1,
    threshold: float = np.inf,
    *,
    design: str | None = None,
    seed: int = 0,
) -> PiecewiseFit:
    """Run Algorithm 1, A(D, b, d, M): randomized local polynomial regression with thresholding.

    In each interval, draw one row from each subject and fit a polynomial by least squares.

    Parameters
    ----------
    sample : tuple of array_like
        ``(subject, t, y)``, each of shape (row_count,), with t in [0, 1].
    bandwidth : float
        The length b of the intervals, which is 1 over a whole number.
    degree : int, default 1
        The degree d, from 0 to 5.
    threshold : float, default inf
        M, in the units of y. A polynomial that exceeds it in absolute value is replaced by zero,
        as is one that the rows do not determine.
    design : {"common", "independent"}, optional
        "common" thins closely spaced visits before the draw. By default, the design is detected.
    seed : int, default 0
        The seed of the draw.

    Returns
    -------
    PiecewiseFit
        A function of time, in the units of y.

    Examples
    --------
    >>> subject, t = np.arange(8), np.linspace(0, 1, 8)
    >>> fit = local_polynomial((subject, t, 1 + 2 * t), bandwidth=1 / 2)
    >>> fit([0.25, 0.75]).round(6).tolist(), len(fit.ols())
    ([1.5, 2.5], 2)
    """
    key = check_integer("seed", seed, 0), TARGET_STREAM
    return _fit_pooled_samples([sample], bandwidth, degree, threshold, design, key)


def conventional_learning(
    target: ArraySample,
    bandwidth: float,
    degree: int = 1,
    threshold: float = np.inf,
    *,
    design: str | None = None,
    seed: int = 0,
) -> PiecewiseFit:
    """Run A_CL(b_t, d_t, M_t), which is `local_polynomial` on the target alone.

    Parameters
    ----------
    target : tuple of array_like
        ``(subject, t, y)``, each of shape (row_count,), with t in [0, 1].
    bandwidth, degree, threshold, design, seed
        As in `local_polynomial`.

    Returns
    -------
    PiecewiseFit
        A function of time, in the units of y.

    Examples
    --------
    >>> subject, t = np.arange(8), np.linspace(0, 1, 8)
    >>> conventional_learning((subject, t, t**2), bandwidth=1, degree=2)([0.5]).round(6).tolist()
    [0.25]
    """
    return local_polynomial(target, bandwidth, degree, threshold, design=design, seed=seed)


def transfer_learning(
    target: ArraySample,
    sources: Sequence[ArraySample],
    source_bandwidth: float,
    difference_bandwidth: float,
    source_degree: int = 1,
    difference_degree: int = 1,
    source_threshold: float = np.inf,
    difference_threshold: float = np.inf,
    *,
    design: str | None = None,
    seed: int = 0,
) -> TransferFit:
    """Run Algorithm 2, A_TL(b_s, b_delta, d_s, d_delta, M_s, M_delta).

    Run `local_polynomial` on the pooled sources, and then on the target's residuals from that fit.

    Parameters
    ----------
    target : tuple of array_like
        ``(subject, t, y)``, each of shape (row_count,), with t in [0, 1].
    sources : sequence of tuple
        At least one such sample. Equal ids in different samples are different subjects.
    source_bandwidth, difference_bandwidth : float
        b_s and b_delta, each 1 over a whole number.
    source_degree, difference_degree : int, default 1
        d_s and d_delta, from 0 to 5.
    source_threshold, difference_threshold : float, default inf
        M_s and M_delta, in the units of y.
    design, seed
        As in `local_polynomial`, for both runs.

    Returns
    -------
    TransferFit
        A function of time, in the units of y.

    Examples
    --------
    >>> subject, t = np.arange(9), np.linspace(0, 1, 9)
    >>> kink = abs(t - 0.5)
    >>> fit = transfer_learning((subject, t, kink + t), [(subject, t, kink)], 1 / 2, 1)
    >>> fit([0.25, 1]).round(6).tolist()
    [0.5, 1.5]
    """
    if not len(sources):
        raise DataError(
            "sources is empty. Give at least one sample, or use conventional_learning.",
            code="no-sources",
        )
    seed = check_integer("seed", seed, 0)
    source_fit = _fit_pooled_samples(
        sources, source_bandwidth, source_degree, source_threshold, design, (seed, SOURCE_STREAM)
    )
    difference_fit = _fit_pooled_samples(
        [target],
        difference_bandwidth,
        difference_degree,
        difference_threshold,
        design,
        (seed, TARGET_STREAM),
        source_fit,
    )
    return TransferFit(source_fit, difference_fit)


def adaptive_common(
    target: ArraySample, sources: Sequence[ArraySample] = (), *, seed: int = 0, **options: Any
) -> LocalFit:
    """Run Algorithm 3, A_ALC, and average it over repeats (Theorem 2.4).

    Each repeat fits conventional and transfer learning to half of the target's subjects, at the
    bandwidths of Theorem 2.2, and selects the fit that better predicts the other half.

    Parameters
    ----------
    target : tuple of array_like
        ``(subject, t, y)``, each of shape (row_count,), with t in [0, 1].
    sources : sequence of tuple, optional
        One such sample for each source.
    seed : int, default 0
        The seed of the splits and draws.
    **options
        Those of `Local`, except ``design``. ``repeats=1`` runs the algorithm once.

    Returns
    -------
    LocalFit
        A function of time, in the units of y. Its ``report`` has what each repeat selected.

    Examples
    --------
    >>> subject, t = np.arange(20).repeat(8), np.tile(np.linspace(0, 1, 8), 20)
    >>> adaptive_common((subject, t, t**2), degree=2)([0.5]).round(6).tolist()
    [0.25]
    """
    sample = _build_sample([target, *sources])
    return fit_local(sample, Local(design="common", **options), seed)


def adaptive_independent(
    target: ArraySample, sources: Sequence[ArraySample] = (), *, seed: int = 0, **options: Any
) -> LocalFit:
    """Run Algorithm 4, A_ALI, and average it over repeats (Theorem 3.4).

    It is like `adaptive_common`, but the held-out half also selects the bandwidths, from among
    1, 1/2, 1/4, ...

    Parameters
    ----------
    target : tuple of array_like
        ``(subject, t, y)``, each of shape (row_count,), with t in [0, 1].
    sources : sequence of tuple, optional
        One such sample for each source.
    seed : int, default 0
        The seed of the splits and draws.
    **options
        Those of `Local`, except ``design``. ``repeats=1`` runs the algorithm once.

    Returns
    -------
    LocalFit
        A function of time, in the units of y. Its ``report`` has what each repeat selected.

    Examples
    --------
    >>> subject, t = np.arange(20).repeat(4), np.random.default_rng(0).random(80)
    >>> adaptive_independent((subject, t, 1 + 2 * t), repeats=2)([0.5]).round(6).tolist()
    [2.0]
    """
    sample = _build_sample([target, *sources])
    return fit_local(sample, Local(design="independent", **options), seed)


def _fit_pooled_samples(
    samples: Sequence[ArraySample],
    bandwidth: float,
    degree: int,
    threshold: float,
    design: str | None,
    key: RandomStreamKey,
    source_fit: PiecewiseFit | None = None,
) -> PiecewiseFit:
    """Run Algorithm 1 with the draw `key` on the pooled `samples`, minus any `source_fit`."""
    block = _build_sample(samples).collect_block()
    grid = IntervalGrid(count_intervals(bandwidth))
    degree = check_degree(degree)
    threshold = check_positive("threshold", threshold, require_finite=False)
    block = sort_subjects_canonically(block)
    if design is None:
        is_common_design = has_common_schedule(block)
    else:
        is_common_design = check_design(design) == "common"
    if is_common_design:
        block = schedules.thin_crowded_visits(block, schedules.find_schedule(block))
    draw_rows = partial(draw_training_rows, block, grid, key, source_fit=source_fit)
    t, y = draw_rows()
    moments, cross_products = build_normal_equations(grid, t, y[:, None], degree)
    _, retained_mask = solve_normal_equations(moments, cross_products, threshold)
    return fit_piecewise_polynomial(grid, draw_rows, degree, retained_mask[:, 0])


def _build_sample(samples: Sequence[ArraySample]) -> Sample:
    """Validate `samples`, and combine them as groups 0, 1, ... of one `Sample`."""
    validated_samples = [_validate_sample(sample) for sample in samples]
    row_counts = [len(t) for _, t, _ in validated_samples]
    group = np.repeat(np.arange(len(validated_samples)), row_counts)
    subject, t, y = map(np.concatenate, zip(*validated_samples, strict=True))
    return build_sample_from_arrays(subject, t, y, group)


def _validate_sample(sample: ArraySample) -> tuple[np.ndarray, Floats, Floats]:
    """Return the integer subject codes, times and values of `sample`, or raise `DataError`."""
    shapes = [np.shape(column) for column in sample]
    has_three_equal_shapes = len(shapes) == 3 and len(set(shapes)) == 1
    if not has_three_equal_shapes or len(shapes[0]) != 1 or shapes[0] == (0,):
        raise DataError(
            "A sample must be (subject, t, y): three non-empty arrays of one length. "
            "Sources are a list of such samples, even if there is only one.",
            code="invalid-sample",
        )
    t = np.asarray(sample[1], dtype=float)
    y = np.asarray(sample[2], dtype=float)
    valid_mask = (t >= 0) & (t <= 1) & np.isfinite(y)
    if not valid_mask.all():
        invalid_rows = np.flatnonzero(~valid_mask)
        raise DataError(
            f"t must lie in [0, 1] and y be finite, unlike rows {invalid_rows[:5].tolist()}. "
            "Rescale t and drop missing values, or use fdmean.fit, which does both.",
            code="invalid-sample",
        )
    _, subject_codes = np.unique(np.asarray(sample[0]), return_inverse=True)
    return subject_codes, t, y
