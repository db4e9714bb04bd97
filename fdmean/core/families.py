"""Outcome families: the link, variance function, range and confidence limits of each.

To add a family, subclass `Family` or `LogLinkFamily` and put an instance in `FAMILIES`. Other
modules use a family's attributes and methods, and never test which family it is.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fdmean.core.arrays import Floats

LinkDerivatives = tuple[Floats, Floats, Floats]

# Up to this step, relative to the mean, a positive mean's upper limit is on the log scale.
_MAX_LOG_STEP = 2.0
# A limit this many times closer to a bound than the estimate is set to the bound. The ratio is
# about that of the lower limit after one event.
_BOUNDARY_RATIO = 40


@dataclass(frozen=True)
class Family(ABC):
    """The relation between the mean of y and the linear predictor on which it is fitted.

    Attributes
    ----------
    kind : str
        The value of the ``family=`` option, which results report.
    link_name : str
        The link function, such as "identity", "logit" or "log".
    effect_scale : str
        The scale on which covariate effects are additive.
    collapsible_scale : str or None
        The contrast scale on which marginal and conditional effects are equal, if there is one.
    is_discrete : bool
        Whether y times the exposure is a count of events.
    has_trials : bool
        Whether the exposure is a number of trials, so that the mean is a proportion and
        determines the variance of one trial.
    spline_variance_description, gee_variance_description : str
        The working variance of the spline and of the GEE estimator, as summaries print it.
    """

    kind: ClassVar[str]
    link_name: ClassVar[str]
    effect_scale: ClassVar[str]
    collapsible_scale: ClassVar[str | None] = None
    is_discrete: ClassVar[bool] = False
    has_trials: ClassVar[bool] = False
    spline_variance_description: ClassVar[str]
    gee_variance_description: ClassVar[str]

    @property
    def name(self) -> str:
        """The key in `FAMILIES`, under which the family is saved."""
        return self.kind

    @property
    def is_identity(self) -> bool:
        """Whether the link is the identity, so that the model is linear in y."""
        return self.link_name == "identity"

    @property
    def has_log_link(self) -> bool:
        """Whether the link is the logarithm, so that effects are multiplicative."""
        return self.link_name == "log"

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """The minimum and maximum of the mean."""

    @abstractmethod
    def link(self, mean: Floats) -> Floats:
        """Return the linear predictor at `mean`."""

    @abstractmethod
    def inverse_link(self, linear_predictor: Floats) -> Floats:
        """Return the mean at `linear_predictor`."""

    @abstractmethod
    def inverse_link_derivatives(self, linear_predictor: Floats) -> LinkDerivatives:
        """Return the first three derivatives of the inverse link at `linear_predictor`."""

    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """Return the variance of y at `mean`, up to a constant factor."""

    @abstractmethod
    def shift_mean(self, mean: Floats, step: Floats) -> Floats:
        """Return `mean` moved on the variance-stabilizing scale, to first order by `step` in y."""

    def compute_event_size(self, amounts: Floats, weights: Floats) -> float:
        """Return the size of one event in units of y times exposure, or 0 if there are no events.

        `amounts` is y times exposure in each row, and `weights` the rows' weights. The size sets
        the sampling variance, and half of it keeps a mean away from `bounds`.
        """
        return 1.0

    def constrain_prediction(
        self, estimate: Floats, population_mean: Floats, link_se: Floats, between_variance: Floats
    ) -> tuple[Floats, Floats]:
        """Return a subject's prediction within `bounds`, and its standard error, in units of y.

        `estimate` is the best linear prediction, which can be outside `bounds`. `link_se` is its
        standard error on the link scale for an average subject, whose mean is `population_mean`.
        `between_variance` is the variance between subjects on the link scale.
        """
        estimate = np.clip(estimate, *self.bounds)
        mean_derivative = self.inverse_link_derivatives(self.link(population_mean))[0]
        variance_ratio = self.variance(estimate) / self.variance(population_mean)
        # The floor keeps the standard error positive for an estimate at a bound.
        variance_ratio = np.maximum(variance_ratio, link_se / 2)
        return estimate, mean_derivative * link_se * np.sqrt(variance_ratio)

    def contains(self, minimum: float, maximum: float) -> bool:
        """Return whether values from `minimum` to `maximum` are within `bounds`."""
        lower_bound, upper_bound = self.bounds
        return bool(lower_bound <= minimum and maximum <= upper_bound)

    def compute_limits(
        self, estimate: Floats, se: Floats, critical_value: Floats | float
    ) -> tuple[Floats, Floats]:
        """Return the lower and upper confidence limits of a mean, within `bounds`.

        `estimate` and `se` are in units of y. The limits are `critical_value` standard errors to
        each side on the scale of `shift_mean`.
        """
        half_width = critical_value * se
        with np.errstate(over="ignore"):
            lower = self.shift_mean(estimate, -half_width)
            upper = self.shift_mean(estimate, half_width)
        # This close to a bound, a limit only reflects the half event that the fit adds.
        minimum, maximum = self.bounds
        lower = np.where(_BOUNDARY_RATIO * (lower - minimum) < estimate - minimum, minimum, lower)
        upper = np.where(_BOUNDARY_RATIO * (maximum - upper) < maximum - estimate, maximum, upper)
        return np.minimum(lower, estimate), np.maximum(upper, estimate)


class GaussianFamily(Family):
    """An unbounded outcome with the identity link and symmetric limits."""

    kind = "gaussian"
    link_name = "identity"
    effect_scale = "difference"
    collapsible_scale = "difference"
    spline_variance_description = "constant"
    gee_variance_description = "constant"

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def link(self, mean: Floats) -> Floats:
        return np.asarray(mean)

    def inverse_link(self, linear_predictor: Floats) -> Floats:
        return np.asarray(linear_predictor)

    def inverse_link_derivatives(self, linear_predictor: Floats) -> LinkDerivatives:
        first = np.ones_like(linear_predictor)
        return first, np.zeros_like(first), np.zeros_like(first)

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def shift_mean(self, mean: Floats, step: Floats) -> Floats:
        return np.add(mean, step)

    def compute_event_size(self, amounts: Floats, weights: Floats) -> float:
        return 0.0

    def constrain_prediction(
        self, estimate: Floats, population_mean: Floats, link_se: Floats, between_variance: Floats
    ) -> tuple[Floats, Floats]:
        return estimate, link_se


@dataclass(frozen=True)
class BinomialFamily(Family):
    """Events out of trials, with the logit link and limits on the arcsine square root scale."""

    scale: float = 1.0  # the value of y for an event: 1 for a proportion, 100 for a percentage

    kind = "binomial"
    link_name = "logit"
    effect_scale = "log odds ratio"
    is_discrete = True
    has_trials = True
    spline_variance_description = "mean * (1 - mean) plus a multiple of its square"
    gee_variance_description = "proportional to mean * (1 - mean)"

    @property
    def name(self) -> str:
        return "percent" if self.scale == 100 else self.kind

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, self.scale

    def link(self, mean: Floats) -> Floats:
        from scipy.special import logit

        return logit(mean / self.scale)

    def inverse_link(self, linear_predictor: Floats) -> Floats:
        from scipy.special import expit

        return self.scale * expit(linear_predictor)

    def inverse_link_derivatives(self, linear_predictor: Floats) -> LinkDerivatives:
        from scipy.special import expit

        probability = expit(linear_predictor)
        complement = expit(-linear_predictor)  # 1 - probability would round to 0 in the tail
        unit_variance = probability * complement
        first = self.scale * unit_variance
        return first, first * (complement - probability), first * (1 - 6 * unit_variance)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean / self.scale)

    def shift_mean(self, mean: Floats, step: Floats) -> Floats:
        proportion = np.clip(mean / self.scale, 0, 1)
        sd = np.sqrt(proportion * (1 - proportion))
        angle = np.arcsin(np.sqrt(proportion)) + _divide_or_zero(step / self.scale, 2 * sd)
        return self.scale * np.sin(np.clip(angle, 0, np.pi / 2)) ** 2

    def compute_event_size(self, amounts: Floats, weights: Floats) -> float:
        return self.scale


class LogLinkFamily(Family):
    """The base class of non-negative outcomes with the log link."""

    link_name = "log"
    effect_scale = "log ratio"
    collapsible_scale = "ratio"
    gee_variance_description = "proportional to the mean"

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, np.inf

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def inverse_link(self, linear_predictor: Floats) -> Floats:
        return np.exp(linear_predictor)

    def inverse_link_derivatives(self, linear_predictor: Floats) -> LinkDerivatives:
        mean = np.exp(linear_predictor)
        return mean, mean, mean


class PoissonFamily(LogLinkFamily):
    """Counts or rates, with limits on the square root scale."""

    kind = "poisson"
    is_discrete = True
    spline_variance_description = "the mean plus a multiple of its square"

    def variance(self, mean: Floats) -> Floats:
        return mean

    def shift_mean(self, mean: Floats, step: Floats) -> Floats:
        return _shift_on_sqrt_scale(mean, step)


class PositiveFamily(LogLinkFamily):
    """Non-negative amounts whose standard deviation is proportional to the mean.

    The upper limit is on the log scale. The lower limit is on the square root scale, so that it
    can reach zero.
    """

    kind = "positive"
    spline_variance_description = (
        "proportional to the squared mean, plus a multiple of the mean if there are zeros"
    )

    def variance(self, mean: Floats) -> Floats:
        return mean**2

    def shift_mean(self, mean: Floats, step: Floats) -> Floats:
        # Far from the data, the error of a log curve comes from the prior alone. Exponentiating
        # all of it would give enormous limits, so the rest of a large step is linear.
        log_step = np.minimum(step, _MAX_LOG_STEP * mean)
        linear_factor = 1 + _divide_or_zero(step - log_step, mean)
        increased = shift_on_log_scale(mean, log_step) * linear_factor
        return np.where(step > 0, increased, _shift_on_sqrt_scale(mean, step))

    def compute_event_size(self, amounts: Floats, weights: Floats) -> float:
        is_positive = amounts > 0
        if not is_positive.any():
            return 1.0
        # A zero is a row without an event. The fewer zeros, the less they add to the variance.
        mean_log_amount = np.average(np.log(amounts[is_positive]), weights=weights[is_positive])
        zero_fraction = np.average(~is_positive, weights=weights)
        return float(np.exp(mean_log_amount) * zero_fraction)

    def constrain_prediction(
        self, estimate: Floats, population_mean: Floats, link_se: Floats, between_variance: Floats
    ) -> tuple[Floats, Floats]:
        # The error is proportional to the estimate, as for a log-normal subject level.
        estimate = np.maximum(estimate, population_mean * np.minimum(link_se, 1) / 10)
        second_moment = 1 + np.maximum(between_variance - link_se**2, 0)
        return estimate, estimate * np.sqrt(np.log1p(link_se**2 / second_moment))


def shift_on_log_scale(value: Floats, step: Floats) -> Floats:
    """Return the positive `value` moved on the log scale, to first order by `step`."""
    return value * np.exp(_divide_or_zero(step, value))


def _shift_on_sqrt_scale(value: Floats, step: Floats) -> Floats:
    """Return `value` moved on the square root scale, to first order by `step`, but not below 0."""
    root = np.sqrt(value)
    return np.maximum(root + _divide_or_zero(step, 2 * root), 0) ** 2


def _divide_or_zero(numerator: Floats, denominator: Floats) -> Floats:
    """Return the quotient, or 0 where `denominator` is 0 because a mean was rounded to a bound."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


GAUSSIAN: Family = GaussianFamily()
BINOMIAL: Family = BinomialFamily()
PERCENT: Family = BinomialFamily(scale=100.0)
POISSON: Family = PoissonFamily()
POSITIVE: Family = PositiveFamily()

FAMILIES = {family.name: family for family in (GAUSSIAN, BINOMIAL, PERCENT, POISSON, POSITIVE)}


def list_family_kinds() -> list[str]:
    """Return the families that the ``family=`` option can name."""
    return list(dict.fromkeys(family.kind for family in FAMILIES.values()))
