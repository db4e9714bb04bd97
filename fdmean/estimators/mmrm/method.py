"""``method="visits"`` as an `Estimator` and a `FittedModel`."""

from dataclasses import dataclass
from typing import ClassVar

from fdmean.core.arrays import Bools, Floats
from fdmean.estimators.base import (
    Estimator,
    Feature,
    FitProblem,
    FittedModel,
    JointFit,
    TargetFit,
    VisitSchedule,
)
from fdmean.estimators.estimates import CovariateEffects
from fdmean.estimators.mmrm.estimator import fit_mmrm
from fdmean.estimators.mmrm.fitted import MmrmArmFit, MmrmGroupFits
from fdmean.estimators.mmrm.options import Visits
from fdmean.inference.conditional_mean import ConditionalMean
from fdmean.inference.curve import NumericCurve
from fdmean.messages import format_option, get_phrase


class _MmrmMethod:
    method: ClassVar[str] = "visits"
    scope: ClassVar[str] = "gives a mean for each visit, and neither smooths nor borrows"
    features: ClassVar[frozenset[Feature]] = frozenset(
        {
            Feature.BASELINE,
            Feature.CLUSTERS,
            Feature.FAMILIES,
            Feature.WEIGHTS,
            Feature.COVARIATES,
            Feature.DASK,
            Feature.SINGLE_VISIT,
            Feature.COMPARISON,
            Feature.DROPOUT_ADJUSTMENT,
        }
    )


@dataclass(frozen=True, eq=False)
class MmrmModel(_MmrmMethod, FittedModel):
    """One arm of a mixed model for repeated measures."""

    arm: MmrmArmFit

    @property
    def curve(self) -> NumericCurve:
        return self.arm.curve

    @property
    def converged(self) -> bool:
        return self.arm.converged

    @property
    def iteration_count(self) -> int:
        return self.arm.iteration_count

    @property
    def effects(self) -> CovariateEffects:
        return self.arm.effects

    @property
    def covariance_type(self) -> str:
        return self.arm.covariance_type

    def predict(self, x: Floats, is_given: Bools) -> ConditionalMean:
        return self.arm.build_conditional_mean(x, is_given)


@dataclass(frozen=True)
class MmrmEstimator(_MmrmMethod, Estimator):
    """The estimator with a free mean for each arm and visit."""

    options_class: ClassVar[type] = Visits
    options: Visits

    def format_remedy(self, feature: Feature) -> str:
        if feature in (Feature.SOURCES, Feature.EXTERNAL_SOURCES):
            return (
                f"Leave out {format_option('sources')}, or use the default, {get_phrase('spline')}."
            )
        return super().format_remedy(feature)

    def fit(self, problem: FitProblem) -> TargetFit:
        arms = self._fit_arms(problem)
        return TargetFit(MmrmModel(arms.fits[0]), VisitSchedule(arms.times, arms.subject_counts))

    def fit_groups(self, problem: FitProblem) -> JointFit:
        arms = self._fit_arms(problem)
        curves = [arm.curve for arm in arms.fits]
        return JointFit(curves, arms.build_contrast, VisitSchedule(arms.times, arms.subject_counts))

    def _fit_arms(self, problem: FitProblem) -> MmrmGroupFits:
        with problem.track_passes(problem.sample) as sample:
            return fit_mmrm(sample, problem.schema, problem.family, self.options)
