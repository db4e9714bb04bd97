"""Simultaneous inference on a curve, from the simulated distribution of its maximum t statistic."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.inference.curve import NumericCurve
from fdmean.inference.distributions import (
    adjust_sidak,
    compute_abs_t_statistic,
    compute_chi_squared_quantiles,
    compute_t_critical_value,
    compute_t_p_value,
    invert_t_p_value,
)

# Simulated p-values are multiples of 1/10,001, so none ties with a round level such as 0.05.
DRAW_COUNT = 10_000

_DRAWS_PER_STRATUM = 10  # of the chi-squared distribution
_TIMES_PER_CHUNK = 32
_VARIANCE_TOLERANCE = 1e-8  # of a standardized error component, summed over all times
_MIN_P_VALUE = 1e-100  # that the t quantile function inverts reliably


def compute_null_statistic(curve: NumericCurve, value: Floats, se: Floats) -> Floats:
    """Return the absolute t statistic for no difference, on the log scale if `curve` is a ratio."""
    if curve.is_ratio:
        return compute_abs_t_statistic(np.log(value), se / value)
    return compute_abs_t_statistic(value, se)


def compute_joint_statistic(curve: NumericCurve, t: Floats) -> Floats:
    """Return the statistic for no difference at each time, on the scale of `MaxTDistribution`."""
    null_se = curve.compute_se(t, joint=True) * curve.compute_null_se_ratio(t)
    statistic = compute_null_statistic(curve, curve(t), null_se)
    return convert_to_common_df(curve, t, statistic)


def convert_to_common_df(curve: NumericCurve, t: Floats, statistic: Floats) -> Floats:
    """Convert `statistic` from each time's degrees of freedom to `curve.df`, at equal p-values."""
    if curve.visit_df is None:
        return statistic
    p_value = compute_t_p_value(curve.compute_joint_df(t), statistic)
    return invert_t_p_value(curve.df, np.maximum(p_value, _MIN_P_VALUE))


def compute_band_multiplier(
    curve: NumericCurve, t: Floats, critical_value: float
) -> Floats | float:
    """Return a simultaneous band's half-width at each time, in pointwise standard errors.

    `critical_value` is that of a `MaxTDistribution`, on `curve.df` degrees of freedom.
    """
    if curve.visit_df is None:
        return critical_value
    se_ratio = compute_abs_t_statistic(curve.compute_se(t, joint=True), curve.compute_se(t))
    p_value = compute_t_p_value(curve.df, critical_value)
    return se_ratio * invert_t_p_value(curve.compute_joint_df(t), p_value)


@dataclass(frozen=True, eq=False)
class ErrorDraws:
    """DRAW_COUNT seeded draws of the true curve minus its estimate."""

    curve: NumericCurve
    seed: int
    # Curves on the same error coordinates, if the draws must serve all of them.
    joint_curves: tuple[NumericCurve, ...] = ()

    def iter_chunks(self, t: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield consecutive chunks of `t`, each with its errors of shape (times, DRAW_COUNT)."""
        for start in range(0, len(t), _TIMES_PER_CHUNK):
            times = t[start : start + _TIMES_PER_CHUNK]
            errors = self.curve.evaluate_errors(times, joint=True)
            yield times, errors @ self._rotation @ self._standard_draws

    def compute_max_t(self, t: Floats) -> Floats:
        """Return each draw's largest absolute standardized error over the times `t`."""
        return self.compute_max_t_from_errors(self.curve.evaluate_errors(t, joint=True))

    def compute_max_t_from_errors(self, errors: Floats) -> Floats:
        """Return each draw's largest absolute standardized error over functionals of the curve.

        `errors` is their covariance factor, of shape (functionals, coordinates).
        """
        se = np.linalg.norm(errors, axis=1, keepdims=True)
        standardized = np.divide(errors, se, out=np.zeros_like(errors), where=se > 0)
        loadings = standardized @ self._rotation
        draws = self._standard_draws
        if len(loadings) > len(draws):
            # Smooth errors on a fine grid have low rank, so use their principal components.
            variances, components = np.linalg.eigh(loadings.T @ loadings)
            components = components[:, variances > _VARIANCE_TOLERANCE]
            loadings = loadings @ components
            draws = components.T @ draws
        maxima = np.zeros(DRAW_COUNT)
        for start in range(0, len(loadings), _TIMES_PER_CHUNK):
            statistics = loadings[start : start + _TIMES_PER_CHUNK] @ draws
            np.abs(statistics, out=statistics)
            np.maximum(maxima, statistics.max(axis=0), out=maxima)
        return maxima

    @cached_property
    def _rotation(self) -> Floats:
        """The (coordinates, coefficients) matrix from `_standard_draws` to error coordinates.

        It turns the coefficients' covariance factor into the symmetric square root, which depends
        on the covariance alone. So two fits whose error coordinates differ by a rotation, as after
        a change of units, have the same draws.
        """
        curves = self.joint_curves or (self.curve, self.curve.reference_curve)
        factor = np.vstack([curve.required_error_spline.c for curve in curves if curve])
        left_vectors, _, right_vectors = np.linalg.svd(factor, full_matrices=False)
        return (left_vectors @ right_vectors).T

    @cached_property
    def _standard_draws(self) -> Floats:
        """Standard multivariate t draws, of shape (coefficients, DRAW_COUNT)."""
        rng = np.random.default_rng(self.seed)
        draws = rng.standard_normal((self._rotation.shape[1], DRAW_COUNT))
        df = self.curve.df
        if np.isfinite(df):
            # Stratified chi-squared values give less simulation error than random ones.
            chi_squared = compute_chi_squared_quantiles(df, DRAW_COUNT // _DRAWS_PER_STRATUM)
            draws *= np.tile(np.sqrt(df / chi_squared), _DRAWS_PER_STRATUM)
        return draws


@dataclass(frozen=True, eq=False)
class MaxTDistribution:
    """The distribution of the largest absolute standardized error over a set of times.

    It is simulated, and clipped to two exact bounds: the pointwise distribution and Bonferroni's.
    ``compute_p_value(s) < 1 - level`` if and only if ``s > compute_critical_value(level)``.
    """

    max_statistics: Floats  # (DRAW_COUNT,)
    time_count: int
    df: float
    effective_test_count: float = 1.0  # the maximum is also over this many independent curves

    @classmethod
    def from_draws(cls, draws: ErrorDraws, t: Floats) -> MaxTDistribution:
        """Return the distribution of the maximum over the times `t`."""
        return cls(draws.compute_max_t(t), len(t), draws.curve.df)

    def extend(self, draws: ErrorDraws, t: Floats) -> MaxTDistribution:
        """Return the distribution of one curve's maximum over the present times and `t`."""
        max_statistics = np.maximum(self.max_statistics, draws.compute_max_t(t))
        return MaxTDistribution(max_statistics, self.time_count + len(t), self.df)

    def compute_critical_value(self, level: float) -> float:
        """Return the half-width, in standard errors, of a simultaneous band at `level`."""
        curve_level = level ** (1 / self.effective_test_count)
        attainable_p_values = np.arange(1, DRAW_COUNT + 1) / (DRAW_COUNT + 1)
        tail_count = np.count_nonzero(attainable_p_values < 1 - curve_level)
        simulated = np.sort(self.max_statistics)[-tail_count] if tail_count else np.inf
        pointwise = compute_t_critical_value(self.df, curve_level)
        bonferroni = compute_t_critical_value(self.df, 1 - (1 - curve_level) / self.time_count)
        return float(np.clip(simulated, pointwise, bonferroni))

    def compute_p_value(self, statistic: float) -> float:
        """Return the probability that the maximum is at least `statistic`."""
        simulated = (1 + np.count_nonzero(self.max_statistics >= statistic)) / (DRAW_COUNT + 1)
        pointwise = float(compute_t_p_value(self.df, statistic))
        p_value = float(np.clip(simulated, pointwise, self.time_count * pointwise))
        return adjust_sidak(p_value, self.effective_test_count)
