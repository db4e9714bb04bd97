"""The numeric curve: an estimate on [0, 1] and, optionally, its uncertainty."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fdmean.core.arrays import ArrayFunction, Floats
from fdmean.core.families import GAUSSIAN, Family, shift_on_log_scale
from fdmean.exceptions import DataError
from fdmean.inference.delta_method import Jet
from fdmean.messages import format_choice, get_phrase

if TYPE_CHECKING:
    from scipy.interpolate import BSpline, PPoly

CONTRAST_SCALES = ("difference", "ratio", "odds")

_EVEN_GRID_SIZE = 201
_MAX_EXTRA_GRID_TIMES = 4000  # that a curve with short polynomial pieces adds to the even grid
_MAX_GRID_CYCLES = 40  # that a grid of this size can resolve
# The delta method holds for the log of a mean that is this many standard errors above zero.
_POSITIVE_MEAN_Z_THRESHOLD = 3.0
_TIME_TOLERANCE = 1e-9
_EPSILON = 1e-100  # turns 0 / 0 into its limit, 1


@dataclass(frozen=True, eq=False)
class NumericCurve:
    """A mean curve, a contrast of two mean curves, or a derivative of either.

    The splines are on the link scale, where the true curve is ``mean(t) + error_spline(t) @ z`` and
    z is multivariate t with `df` degrees of freedom. The methods return values in units of y, with
    errors by the delta method. `evaluate_errors` is a covariance factor: the sum of its squares is
    the variance, and a linear functional of it is the factor of that functional of the curve.
    """

    mean: BSpline | PPoly  # values of shape (times,)
    error_spline: BSpline | None = None  # values of shape (times, coordinates)
    df: float = np.inf
    family: Family = GAUSSIAN
    reference_curve: NumericCurve | None = None  # in a contrast, the second group's mean
    scale: str = "difference"  # of the contrast; one of CONTRAST_SCALES
    derivative_order: int = 0
    time_divisor: float = 1.0  # converts the derivative to the user's unit of time
    visit_df: Floats | None = None  # the degrees of freedom at each knot, if they differ
    correction_rank: int = 0  # the number of last error coordinates used only in joint inference
    # (intervals, 3): a start, an end, and a bound of the family that the limits reach between them
    bound_intervals: Floats | None = None

    def __call__(self, t: Floats) -> Floats:
        """Return the estimate at each time."""
        return self._evaluate_jet(t, with_errors=False).values[-1] / self.time_divisor

    def evaluate_errors(self, t: Floats, joint: bool = False) -> Floats:
        """Return the covariance factor at `t`, of shape (times, coordinates).

        Set `joint` for inference on all times at once, such as a simultaneous band.
        """
        errors = self._evaluate_jet(t, with_errors=True).errors[-1] / self.time_divisor
        if joint or not self.correction_rank:
            return errors
        return errors[..., : -self.correction_rank]

    def compute_se(self, t: Floats, joint: bool = False) -> Floats:
        """Return the standard error at each time. `joint` is as in `evaluate_errors`."""
        return np.linalg.norm(self.evaluate_errors(t, joint), axis=-1)

    def compute_pointwise_df(self, t: Floats) -> Floats | float:
        """Return the degrees of freedom of the estimate at each time."""
        if self.visit_df is None:
            return self.df
        visit_times = self._knots[: len(self.visit_df)]
        return 1 / np.interp(t, visit_times, 1 / self.visit_df)

    def compute_joint_df(self, t: Floats) -> Floats | float:
        """Return the pointwise degrees of freedom, rescaled so that their maximum is `df`."""
        if self.visit_df is None:
            return self.df
        return np.maximum(self.compute_pointwise_df(t) * (self.df / self.visit_df.max()), 1)

    def compute_weighted_df(self, t: Floats, weights: Floats) -> float:
        """Return the degrees of freedom of the sum of the estimates at `t` times `weights`.

        They are the variance-weighted harmonic mean of the joint degrees of freedom.
        """
        if self.visit_df is None:
            return self.df
        term_variances = np.ravel(weights * self.compute_se(t)) ** 2 + 1e-300  # never all zero
        return float(1 / np.average(1 / self.compute_joint_df(t), weights=term_variances))

    @property
    def required_error_spline(self) -> BSpline:
        """`error_spline`, for a curve that is known to have one."""
        if self.error_spline is None:
            raise ValueError("The curve has no uncertainty: its error_spline is None.")
        return self.error_spline

    @property
    def is_ratio(self) -> bool:
        """Whether the values are ratios, for which 1 means no difference."""
        return self.scale != "difference" and not self.derivative_order

    @property
    def max_change(self) -> float:
        """The largest possible difference between two values of the curve."""
        if self.derivative_order or self.is_ratio:
            return np.inf
        minimum, maximum = self.family.bounds
        return (maximum - minimum) * (1 if self.reference_curve is None else 2)

    def compute_null_se_ratio(
        self, t: Floats, functional: ArrayFunction = np.asarray
    ) -> Floats | float:
        """Return the standard error of a log ratio in a test of no difference, over its usual one.

        For a ratio N / D the test is of sqrt(N) = sqrt(D). On the log scale it would reject too
        often for skewed amounts, and too seldom for odds. `functional` is a linear map over the
        times `t`, such as an average. The result is 1 for a curve that is not a ratio.
        """
        if not self.is_ratio or self.reference_curve is None:
            return 1.0
        jet_a = self._evaluate_group_jet(self, t, with_errors=True)
        jet_b = self._evaluate_group_jet(self.reference_curve, t, with_errors=True)
        errors_a = jet_a.errors[0]
        errors_b = jet_b.errors[0]
        log_ratio_errors = functional(errors_a - errors_b)
        if self.scale == "odds":
            # N D = p (1 - p) q (1 - q), and d log(p (1 - p)) = -tanh(logit(p) / 2) d logit(p).
            errors_a = -np.tanh(jet_a.values[0] / 2)[..., None] * errors_a
            errors_b = -np.tanh(jet_b.values[0] / 2)[..., None] * errors_b
        log_product_errors = functional(errors_a + errors_b)
        # sqrt(N) - sqrt(D) = 2 (N D)^(1/4) sinh(log(N / D) / 4)
        quarter_log_ratio = functional(jet_a.values[0] - jet_b.values[0]) / 4 + _EPSILON
        product_weight = np.tanh(quarter_log_ratio)
        null_errors = log_ratio_errors + product_weight[..., None] * log_product_errors
        null_se = np.linalg.norm(null_errors, axis=-1) + _EPSILON
        log_ratio_se = np.linalg.norm(log_ratio_errors, axis=-1) + _EPSILON
        return quarter_log_ratio / product_weight * null_se / log_ratio_se

    def compute_limits(
        self,
        estimate: Floats,
        se: Floats,
        critical_value: Floats | float,
        t: Floats | None = None,
        functional: ArrayFunction = np.asarray,
    ) -> tuple[Floats, Floats]:
        """Return the lower and upper confidence limits of values, or of averages, of the curve.

        With `t` and `functional`, as in `compute_null_se_ratio`, a ratio's limits agree with the
        test of no difference.
        """
        if self.is_ratio:
            null_se_ratio = 1.0 if t is None else self.compute_null_se_ratio(t, functional)
            return _compute_ratio_limits(estimate, critical_value * se, null_se_ratio)
        if self.reference_curve is None and not self.derivative_order:
            lower, upper = self.family.compute_limits(estimate, se, critical_value)
            if t is None or functional is not np.asarray:
                return lower, upper
            return self._extend_to_bounds(lower, upper, t)
        return compute_symmetric_limits(estimate, se, critical_value, self.max_change / 2)

    def differentiate(self, span: float = 1.0) -> NumericCurve:
        """Return the derivative per unit of time, where [0, 1] is `span` units long."""
        if self.derivative_order and self.visit_df is not None:
            raise DataError(
                "A curve fitted by visit is linear between visits, so it has one slope only and no "
                f"second derivative. Use {format_choice('method', 'spline')} for a smooth curve.",
                code="derivative-order",
            )
        if self.derivative_order == 2:
            raise DataError(
                "The curve is piecewise cubic, so it has only two continuous derivatives. Use the "
                "first or the second derivative.",
                code="derivative-order",
            )
        return replace(
            self, derivative_order=self.derivative_order + 1, time_divisor=self.time_divisor * span
        )

    @property
    def period(self) -> float | None:
        """The length of the cycle, or None if the curve is not periodic."""
        return float(np.ptp(self._knots)) if self.mean.extrapolate == "periodic" else None

    def get_breakpoints(self, start: float, end: float) -> Floats:
        """Return `start`, the knots between `start` and `end`, and `end`."""
        knots = self._knots
        if period := self.period:
            first_cycle = (start - knots[0]) // period
            last_cycle = (end - knots[0]) // period
            cycles = np.arange(first_cycle, last_cycle + 1)
            knots = (period * cycles[:, None] + knots[:-1]).ravel()
        return np.r_[start, knots[(knots > start) & (knots < end)], end]

    def build_grid(self, start: float, end: float) -> Floats:
        """Return an even grid from `start` to `end`, with extra times in short polynomial pieces.

        If the range has more cycles than a grid can resolve, the grid covers only the first.
        """
        period = self.period
        if period and end - start > _MAX_GRID_CYCLES * period:
            end = start + period
        even_times = np.linspace(start, end, _EVEN_GRID_SIZE)
        spacing = even_times[1] - even_times[0]
        breakpoints = self.get_breakpoints(start, end)
        midpoints = (breakpoints[:-1] + breakpoints[1:]) / 2
        is_short_piece = np.diff(breakpoints) < 1.999 * spacing
        extra_times = np.union1d(breakpoints[:-1][is_short_piece], midpoints[is_short_piece])
        extra_times = extra_times[:: len(extra_times) // _MAX_EXTRA_GRID_TIMES + 1]
        grid_positions = (extra_times - start) / spacing
        is_off_grid = np.abs(grid_positions - np.rint(grid_positions)) > 1e-3
        return np.union1d(even_times, extra_times[is_off_grid])

    @property
    def _knots(self) -> Floats:
        """The distinct breakpoints of `mean` in its base interval."""
        if hasattr(self.mean, "x"):  # a PPoly
            return self.mean.x
        degree = self.mean.k
        return np.unique(self.mean.t[degree : len(self.mean.t) - degree])

    def _extend_to_bounds(self, lower: Floats, upper: Floats, t: Floats) -> tuple[Floats, Floats]:
        """Return the limits at `t`, extended to the bound of any of `bound_intervals` there."""
        if self.bound_intervals is None:
            return lower, upper
        for start, end, bound in self.bound_intervals:
            offsets = (t - start + _TIME_TOLERANCE) % (self.period or np.inf)
            is_inside = offsets <= end - start + 2 * _TIME_TOLERANCE
            lower = np.where(is_inside, np.minimum(lower, bound), lower)
            upper = np.where(is_inside, np.maximum(upper, bound), upper)
        return lower, upper

    def _evaluate_jet(self, t: Floats, with_errors: bool) -> Jet:
        """Return the mean or the contrast at `t`, with derivatives up to `derivative_order`."""
        jet = self._evaluate_group_jet(self, t, with_errors)
        if self.reference_curve is None:
            return jet
        difference = jet.subtract(self._evaluate_group_jet(self.reference_curve, t, with_errors))
        return difference if self.scale == "difference" else difference.apply_exp()

    def _evaluate_group_jet(self, group_curve: NumericCurve, t: Floats, with_errors: bool) -> Jet:
        """Return one group's mean on the scale where the contrast is a difference.

        That is the mean itself, its log for a ratio, or its logit for an odds ratio.
        """
        orders = range(self.derivative_order + 1)
        values = [group_curve.mean(t, order) for order in orders]
        if with_errors:
            errors = [group_curve.required_error_spline(t, order) for order in orders]
        else:
            errors = [np.empty((*np.shape(t), 0))] * len(orders)
        jet = Jet(values, errors)
        family = self.family
        if self.scale == "odds" or (self.scale == "ratio" and family.has_log_link):
            return jet
        if not family.is_identity:
            mean = family.inverse_link(values[0])
            jet = jet.apply_function(mean, family.inverse_link_derivatives(values[0]))
        if self.scale == "difference":
            return jet
        if family.is_identity:
            se = np.linalg.norm(group_curve.required_error_spline(t), axis=-1)
            _check_mean_is_positive(jet.values[0], se)
        return jet.apply_log()


def build_contrast(
    a: NumericCurve, b: NumericCurve, scale: str, df: float, visit_df: Floats | None = None
) -> NumericCurve:
    """Return the difference, ratio or odds ratio of mean `a` to mean `b`, according to `scale`.

    The two curves must share their family, basis and error coordinates.
    """
    if scale == "odds" and a.family.link_name != "logit":
        raise DataError(
            f"{format_choice('scale', 'odds')} needs a binomial outcome, but the family is "
            f"{a.family.name}. Use {format_choice('scale', 'ratio')}, or "
            f"{format_choice('family', 'binomial')} if y is a proportion or is binary.",
            code="odds-needs-binomial",
        )
    if scale != "difference" or not a.family.is_identity:
        return replace(a, df=df, reference_curve=b, scale=scale, visit_df=visit_df)
    mean = replace_coefficients(a.mean, a.mean.c - b.mean.c)
    errors = replace_coefficients(a.mean, a.required_error_spline.c - b.required_error_spline.c)
    return NumericCurve(mean, errors, df, visit_df=visit_df, correction_rank=a.correction_rank)


def compute_symmetric_limits(
    estimate: Floats, se: Floats, critical_value: Floats | float, max_magnitude: float = np.inf
) -> tuple[Floats, Floats]:
    """Return `estimate` minus and plus `critical_value` times `se`, within `max_magnitude` of 0."""
    lower = np.maximum(estimate - critical_value * se, -max_magnitude)
    upper = np.minimum(estimate + critical_value * se, max_magnitude)
    return lower, upper


def replace_coefficients(spline: BSpline, coefficients: Floats) -> BSpline:
    """Return a spline with the basis of `spline` and these `coefficients`."""
    return type(spline)(spline.t, coefficients, spline.k, spline.extrapolate)


def _check_mean_is_positive(mean: Floats, se: Floats) -> None:
    """Raise a DataError if a `mean` with the identity link is too close to zero for a ratio."""
    if (mean <= _POSITIVE_MEAN_Z_THRESHOLD * se).any():
        raise DataError(
            "A ratio needs both means to be clearly above zero, but at some of these times a mean "
            f"is less than {_POSITIVE_MEAN_Z_THRESHOLD:g} standard errors above it. Use "
            f"{format_choice('scale', 'difference')}; or, if y is never negative, "
            f"{format_choice('family', 'positive')}; or exclude those times with "
            f"{get_phrase('domain')}.",
            code="ratio-near-zero",
        )


def _compute_ratio_limits(
    estimate: Floats, half_width: Floats, null_se_ratio: Floats | float
) -> tuple[Floats, Floats]:
    """Return a ratio's limits on the log scale. `half_width` is in units of the ratio.

    For the limit on the side of 1, the standard error changes linearly from its usual value at
    `estimate` to `null_se_ratio` times that value at 1.
    """
    null_distance = np.abs(np.log(estimate)) * estimate
    inner_width = half_width * null_se_ratio
    np.divide(
        half_width * null_distance,
        null_distance + half_width - inner_width,
        out=inner_width,
        where=inner_width < null_distance,
    )
    lower_width = np.where(estimate > 1, inner_width, half_width)
    upper_width = np.where(estimate > 1, half_width, inner_width)
    with np.errstate(over="ignore"):
        return shift_on_log_scale(estimate, -lower_width), shift_on_log_scale(estimate, upper_width)
