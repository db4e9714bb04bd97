"""The power of a two-arm study with the design of a pilot comparison and another sample size.

Each arm's contribution to the variance is the pilot's, scaled by the ratio of subject counts. So
the visits, dropout, covariate adjustment and cluster sizes are all those of the pilot.
"""

from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.families import GAUSSIAN, POSITIVE, Family
from fdmean.exceptions import DataError
from fdmean.inference.curve import NumericCurve
from fdmean.inference.distributions import compute_chi_squared_quantiles, compute_t_critical_value
from fdmean.inference.ratios import compute_log_ratio_weights

_QUANTILE_COUNT = 500  # for integrating over the distribution of the estimated variance


@dataclass(frozen=True, eq=False)
class PilotComparison:
    """Two groups' curves, and the weighted mean of their contrast that a study will test."""

    curves: tuple[NumericCurve, NumericCurve]
    scale: str
    t: Floats
    weights: Floats  # of the times `t`
    subject_counts: Floats  # in each arm
    clusters_per_subject: float  # the total number of clusters, over the subjects in one arm
    model_df: int  # the degrees of freedom used by the means and covariates

    def plan_study(self, difference: float) -> "PlannedStudy":
        """Return a study whose contrast is `difference` throughout, with the second arm unchanged.

        `difference` is on `scale`, so it can be a ratio or an odds ratio.
        """
        family = self.curves[0].family
        test_link = self._get_test_link()
        effect = difference if self.scale == "difference" else float(np.log(difference))
        mean_b = self.curves[1](self.t)
        mean_a = test_link.inverse_link(test_link.link(mean_b) + effect)
        minimum, maximum = family.bounds
        if not ((minimum < mean_a) & (mean_a < maximum)).all():
            raise DataError(
                f"A difference of {difference:g} would take the first group's mean out of the "
                f"range of a {family.kind} outcome, {minimum:g} to {maximum:g}. Use a smaller "
                "difference.",
                code="difference-out-of-range",
            )
        weights = compute_log_ratio_weights(family, self.scale, (mean_a, mean_b), self.weights)
        errors_a = self._compute_arm_errors(self.curves[0], mean_a, weights)
        errors_b = self._compute_arm_errors(self.curves[1], mean_b, weights)
        contrast_errors = errors_a - errors_b
        arm_variances = np.abs([errors_a @ contrast_errors, errors_b @ contrast_errors])
        return PlannedStudy(self, effect, float(self.subject_counts @ arm_variances))

    def _get_test_link(self) -> Family:
        """Return a family whose link turns the contrast into a difference."""
        if self.scale == "odds":
            return self.curves[0].family
        return GAUSSIAN if self.scale == "difference" else POSITIVE

    def _compute_arm_errors(self, curve: NumericCurve, mean: Floats, weights: Floats) -> Floats:
        """Return the covariance factor of an arm's average on the test scale, at a new `mean`."""
        sd_ratio = np.sqrt(curve.family.variance(mean) / curve.family.variance(curve(self.t)))
        test_link = self._get_test_link()
        mean_derivative = test_link.inverse_link_derivatives(test_link.link(mean))[0]
        return weights * sd_ratio / mean_derivative @ curve.evaluate_errors(self.t)


@dataclass(frozen=True, eq=False)
class PlannedStudy:
    """The true effect on the scale of the test, and its variance with one subject in each arm."""

    pilot: PilotComparison
    effect: float
    variance: float

    def compute_se(self, subject_count: int) -> float:
        """Return the standard error of the effect with `subject_count` subjects in each arm."""
        return float(np.sqrt(self.variance / subject_count))

    def compute_power(self, subject_count: int, level: float) -> float:
        """Return the power of the two-sided t test with `subject_count` subjects in each arm."""
        from scipy.special import ndtr

        df = max(self.pilot.clusters_per_subject * subject_count - self.pilot.model_df, 1)
        noncentrality = abs(self.effect) / max(self.compute_se(subject_count), 1e-300)
        # scipy's noncentral t distribution can return NaN, so integrate over the estimated se.
        se_ratios = np.sqrt(compute_chi_squared_quantiles(df, _QUANTILE_COUNT) / df)
        thresholds = compute_t_critical_value(df, level) * se_ratios
        return float(np.mean(ndtr(noncentrality - thresholds) + ndtr(-noncentrality - thresholds)))
