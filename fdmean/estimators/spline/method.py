"""``method="spline"`` as an `Estimator` and a `FittedModel`."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

from fdmean.core.arrays import Bools, Floats, Ints, freeze_arrays
from fdmean.core.block import Block
from fdmean.core.sample import Sample
from fdmean.core.scaling import Scaling
from fdmean.estimators.base import (
    Estimator,
    Feature,
    FitProblem,
    FittedModel,
    GroupFitter,
    JointFit,
    PrincipalComponents,
    SubjectVariation,
    TargetFit,
)
from fdmean.estimators.estimates import (
    BorrowingDiagnostics,
    CovariateEffects,
    CrossValidationResult,
    DropoutDiagnostic,
    ExpectedPrecision,
    VarianceComponent,
)
from fdmean.estimators.spline.comparison import fit_spline_groups
from fdmean.estimators.spline.estimator import fit_spline
from fdmean.estimators.spline.fitted import SplineFit
from fdmean.estimators.spline.options import Spline
from fdmean.estimators.spline.postfit.cross_validation import run_cross_validation
from fdmean.estimators.spline.postfit.dropout import detect_dropout_gap
from fdmean.estimators.spline.postfit.prediction import (
    predict_subject_curves,
)
from fdmean.estimators.spline.postfit.principal_components import (
    compute_fpca,
    compute_subject_covariance_factor,
)
from fdmean.estimators.spline.postfit.study_planning import compute_expected_precision
from fdmean.estimators.spline.single_subject import fit_without_source_curves
from fdmean.estimators.spline.sources.providers import (
    SharedSources,
    SourceProvider,
    TableSources,
    fit_shared_sources,
)
from fdmean.estimators.spline.state import SplineState
from fdmean.exceptions import DataError
from fdmean.inference.conditional_mean import ConditionalMean
from fdmean.inference.curve import NumericCurve


class _SplineMethod:
    method: ClassVar[str] = "spline"
    scope: ClassVar[str] = "fits one penalised spline"
    features: ClassVar[frozenset[Feature]] = frozenset(Feature) - {
        Feature.SINGLE_VISIT,
        Feature.LOCAL_REGRESSIONS,
    }


@dataclass(frozen=True, eq=False)
class SplineModel(_SplineMethod, FittedModel):
    """A penalized spline with random subject curves."""

    state: SplineState

    @cached_property
    def fit(self) -> SplineFit:
        """Return the estimates on the standardized scale, on which the algorithms work."""
        return freeze_arrays(self.state.to_fit())

    @property
    def curve(self) -> NumericCurve:
        return self.state.curve

    @property
    def converged(self) -> bool:
        return self.state.converged

    @property
    def iteration_count(self) -> int:
        return self.state.iteration_count

    @property
    def effects(self) -> CovariateEffects:
        return self.fit.effects

    @property
    def scaling(self) -> Scaling:
        return self.state.scaling

    @property
    def borrowing(self) -> BorrowingDiagnostics:
        return self.state.borrowing

    @property
    def variance_components(self) -> tuple[VarianceComponent, ...]:
        return self.state.variance_components

    @property
    def has_source_prior(self) -> bool:
        return self.state.source_prior is not None

    def predict(self, x: Floats, is_given: Bools) -> ConditionalMean:
        return self.fit.build_conditional_mean(x, is_given)

    def fit_target_only(self, target: Sample, period: float | None, seed: int) -> NumericCurve:
        if target.statistics.subject_counts[0] == 1:
            return fit_without_source_curves(target, self.fit)
        return fit_spline(target, period, self.curve.family).curve

    def detect_dropout(self, target: Sample) -> DropoutDiagnostic | None:
        return detect_dropout_gap(target, self.fit)

    def compute_subject_variation(self, t: Floats) -> SubjectVariation:
        covariance = self.fit.subject_covariance
        noise_variance = float(covariance.noise_variance.mean())
        if detail := self.fit.subject_detail:
            noise_variance = min(noise_variance, detail.noise_variance)
        noise_fraction = noise_variance / covariance.total_variance[0]
        return SubjectVariation(compute_subject_covariance_factor(self.fit, t), 1 - noise_fraction)

    def predict_subjects(self, block: Block, t: Floats) -> tuple[Floats, Floats]:
        return predict_subject_curves(self.fit, block, t)

    def cross_validate(self, target: Sample, seed: int) -> CrossValidationResult:
        return run_cross_validation(target, self.fit, seed)

    def compute_components(self, start: float, end: float) -> PrincipalComponents:
        if not self.scaling.scale:
            raise DataError(
                "Every row has the same value, so the subjects do not differ.",
                code="constant-outcome",
            )
        return compute_fpca(self.fit, start, end)

    def compute_expected_precision(
        self, subject_count: int, visit_count: int, is_common_design: bool, use_sources: bool
    ) -> ExpectedPrecision:
        return compute_expected_precision(
            self.fit, subject_count, visit_count, is_common_design, use_sources
        )


@dataclass(frozen=True)
class SplineEstimator(_SplineMethod, Estimator):
    """The default estimator, which borrows shape from the sources through a prior."""

    options_class: ClassVar[type] = Spline
    options: Spline

    @property
    def period(self) -> object:
        return self.options.period

    def fit(self, problem: FitProblem) -> TargetFit:
        return TargetFit(_fit_target(problem, TableSources(problem.external_means)))

    def fit_groups(self, problem: FitProblem) -> JointFit:
        period = problem.schema.time_axis.period
        source_provider = TableSources(problem.external_means)
        with problem.track_passes(problem.sample) as sample:
            groups = fit_spline_groups(
                sample, problem.target_count, period, problem.family, source_provider
            )
        return JointFit([fit.curve for fit in groups.fits], groups.build_contrast)

    def prepare_group_fitter(self, problem: FitProblem, source_indices: Ints) -> GroupFitter:
        period = problem.schema.time_axis.period
        sources = fit_shared_sources(
            problem.sample, source_indices, problem.external_means, problem.family, period
        )
        return partial(_fit_with_shared_sources, sources)


def _fit_with_shared_sources(
    sources: SharedSources, group_index: int, problem: FitProblem
) -> SplineModel:
    """Fit the group at `group_index`, with a prior from all `sources` except that group."""
    return _fit_target(problem, replace(sources, target_group=group_index))


def _fit_target(problem: FitProblem, source_provider: SourceProvider) -> SplineModel:
    """Fit group 0 of `problem`, with the sources' prior from `source_provider`."""
    with problem.track_passes(problem.sample) as sample:
        fit = fit_spline(sample, problem.schema.time_axis.period, problem.family, source_provider)
    return SplineModel(SplineState.from_fit(fit))
