"""The results of an analysis by visit. They hold no rows and no subject-level values."""

from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.estimators.estimates import CovariateEffects, GroupContrast
from fdmean.inference.conditional_mean import ConditionalMean
from fdmean.inference.curve import NumericCurve


@dataclass(frozen=True, eq=False)
class MmrmArmFit:
    """One arm's estimates. The covariance factors of all arms share their columns."""

    curve: NumericCurve  # The population mean, linear between visits on the link scale.
    effects: CovariateEffects
    curve_at_average: NumericCurve  # The mean at the average covariates and baseline.
    x_center: Floats  # The average covariates.
    covariance_type: str  # "model" or "sandwich"
    converged: bool = True
    iteration_count: int = 0

    def build_conditional_mean(self, x: Floats, is_given: Bools) -> ConditionalMean:
        """Return the mean at `x`, (rows, columns). Columns not `is_given` stay at their average."""
        assert self.effects.covariance_factor is not None
        columns = np.flatnonzero(is_given)
        centered = (x - self.x_center)[:, columns]
        offset = centered @ self.effects.estimate[columns]
        offset_factor = centered @ self.effects.covariance_factor[columns]
        return ConditionalMean(self.curve, self.curve_at_average, offset, offset_factor)


@dataclass(frozen=True, eq=False)
class MmrmGroupFits:
    """The estimates of one or more arms from a joint fit."""

    fits: tuple[MmrmArmFit, ...]
    times: Floats  # (visits,), scaled to [0, 1].
    subject_counts: Ints  # (arms, visits)
    df: Floats  # (arms, arms, visits): of each difference, and on the diagonal of each mean
    # The fraction of `df` that joint tests retain. It is below 1 if the arms' variances differ.
    df_fraction: float

    def build_contrast(self, a: int, b: int) -> GroupContrast:
        """Return the contrast between the arms with indices `a` and `b`."""
        first_arm = self.fits[a]
        second_arm = self.fits[b]
        visit_df = self.df[a, b]
        joint_df = max(float(visit_df.max()) * self.df_fraction, 1.0)
        return GroupContrast(
            (first_arm.curve, second_arm.curve),
            joint_df,
            first_arm.effects,
            visit_df=visit_df,
            covariance_type=first_arm.covariance_type,
            converged=first_arm.converged,
            iteration_count=first_arm.iteration_count,
        )
