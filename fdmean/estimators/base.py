"""The protocols that every method implements: `Estimator` and `FittedModel`.

Code outside a method's own package uses only these protocols. It asks whether a method `supports` a
`Feature`, and never which method it holds. A method subclasses both protocols and overrides the
operations of its features; the others raise its "unsupported-by-method" error.

All times are scaled to [0, 1].
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar, NamedTuple, Protocol

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block
from fdmean.core.families import Family
from fdmean.core.sample import Sample
from fdmean.core.scaling import Scaling
from fdmean.estimators.estimates import (
    BorrowingDiagnostics,
    CovariateEffects,
    CrossValidationResult,
    DropoutDiagnostic,
    ExpectedPrecision,
    ExternalMeans,
    GroupContrast,
    VarianceComponent,
)
from fdmean.exceptions import DataError
from fdmean.inference.conditional_mean import ConditionalMean
from fdmean.inference.curve import NumericCurve
from fdmean.messages import get_phrase
from fdmean.preprocessing import TableSchema


class Feature(Enum):
    """An input or a result that a method may support. The value names it in error messages."""

    # Inputs
    BASELINE = "a baseline"
    CLUSTERS = "clusters"
    FAMILIES = "a family other than the Gaussian"
    WEIGHTS = "weights"
    COVARIATES = "covariates"
    SOURCES = "sources"
    EXTERNAL_SOURCES = "a fit or a reference as a source"
    DASK = "a Dask table"
    SINGLE_VISIT = "a single visit after the baseline"
    SINGLE_SUBJECT = "a target of one subject"
    # Results
    COMPARISON = "a comparison"
    ALL_GROUPS = "a fit of all groups"
    DROPOUT_ADJUSTMENT = "a mean that is adjusted for dropout"
    BORROWING = "borrowing by source"
    CROSS_VALIDATION = "cross-validation"
    SUBJECT_CURVES = "subjects' own curves"
    COMPONENTS = "principal components"
    VARIANCE_COMPONENTS = "variance components"
    PLANNING = "study planning"
    LOCAL_REGRESSIONS = "local regressions"


class Method(Protocol):
    """What an estimator and its fitted models share: the method's name and features."""

    method: ClassVar[str]  # The value of ``method=``.
    features: ClassVar[frozenset[Feature]]
    scope: ClassVar[str]  # Completes 'method="..." ' in an error: what the method gives.

    def supports(self, feature: Feature) -> bool:
        """Return whether the method supports `feature`."""
        return feature in self.features

    def require(self, feature: Feature) -> None:
        """Raise a `DataError` unless the method supports `feature`."""
        if not self.supports(feature):
            raise self.build_unsupported_error(feature)

    def build_unsupported_error(self, feature: Feature) -> DataError:
        """Return the error for a request of `feature`, which the method does not support."""
        return DataError(
            f"{get_phrase(self.method)} {self.scope}. {self.format_remedy(feature)}",
            code="unsupported-by-method",
        )

    def format_remedy(self, feature: Feature) -> str:
        """Return a sentence that tells the user how to get the unsupported `feature`."""
        if feature is Feature.LOCAL_REGRESSIONS:
            return f"For {feature.value}, use {get_phrase('local')}."
        if feature is Feature.ALL_GROUPS:
            return (
                f"{get_phrase('call', name='fit_all')} needs {get_phrase('spline')}. With another "
                "method, fit each group in turn."
            )
        return f"For {feature.value}, use the default, {get_phrase('spline')}."


class PrincipalComponents(Protocol):
    """Functional principal components with mean square 1, in decreasing order of variance."""

    @property
    def variances(self) -> Floats:
        """Return the variance of each component's scores."""

    def __call__(self, t: Floats) -> Floats:
        """Return the components at `t`, with shape (time_count, component_count)."""

    def predict_scores(self, block: Block) -> Floats:
        """Return the expected scores, with shape (subject_count, component_count)."""


class SubjectVariation(NamedTuple):
    """How the subjects' curves vary about the group's mean."""

    covariance_factor: Floats  # (time_count, rank), in the units of y.
    between_variance_fraction: float  # The fraction of a row's variance that is not noise.


class FittedModel(Method, Protocol):
    """One target group's estimates. A model holds no rows, so it can be saved."""

    @property
    def curve(self) -> NumericCurve:
        """Return the population mean curve."""

    @property
    def converged(self) -> bool:
        """Return whether every iteration met its tolerance."""

    @property
    def iteration_count(self) -> int:
        """Return the length of the longest iteration, or 0 if there was none."""

    @property
    def effects(self) -> CovariateEffects:
        """Return the effects of the covariates and the baseline, on the link scale."""
        raise self.build_unsupported_error(Feature.COVARIATES)

    @property
    def covariance_type(self) -> str | None:
        """Return "model" or "sandwich" if the method has a choice of standard errors."""
        return None

    @property
    def scaling(self) -> Scaling | None:
        """Return the standardization of y, if the model retains one."""
        return None

    @property
    def borrowing(self) -> BorrowingDiagnostics:
        """Return each source's share of the borrowed shape, and its distance from the target."""
        raise self.build_unsupported_error(Feature.BORROWING)

    @property
    def variance_components(self) -> tuple[VarianceComponent, ...]:
        """Return the SD of each kernel at each level. It is empty if they were not saved."""
        raise self.build_unsupported_error(Feature.VARIANCE_COMPONENTS)

    @property
    def has_source_prior(self) -> bool:
        """Return whether the model retains a prior from the sources, for use with other rows."""
        return False

    def predict(self, x: Floats, is_given: Bools) -> ConditionalMean:
        """Return the mean for covariate terms `x`, of shape (row_count, term_count).

        A term that is False in `is_given` is held at its average.
        """
        raise self.build_unsupported_error(Feature.COVARIATES)

    def fit_target_only(self, target: Sample, period: float | None, seed: int) -> NumericCurve:
        """Return the curve that the same method and options give without sources."""
        raise self.build_unsupported_error(Feature.SOURCES)

    def detect_dropout(self, target: Sample) -> DropoutDiagnostic | None:
        """Return where the curve differs from the mean of the observed subjects, if anywhere."""
        return None

    def build_method_notes(self, format_times: Callable[[Floats], list[str]]) -> dict[str, str]:
        """Return summary notes, by heading, on choices that only this method makes."""
        return {}

    def get_regression_options(self) -> Any:
        """Return the value of ``method=`` that reproduces the model's local regressions."""
        raise self.build_unsupported_error(Feature.LOCAL_REGRESSIONS)

    def compute_subject_variation(self, t: Floats) -> SubjectVariation | None:
        """Return the variation between subjects at `t`, if the model has subject curves."""
        return None

    def predict_subjects(self, block: Block, t: Floats) -> tuple[Floats, Floats]:
        """Return the subjects' curves and standard errors, each (subject_count, time_count)."""
        raise self.build_unsupported_error(Feature.SUBJECT_CURVES)

    def cross_validate(self, target: Sample, seed: int) -> CrossValidationResult:
        """Return the error on held-out subjects of `target`, with and without the sources."""
        raise self.build_unsupported_error(Feature.CROSS_VALIDATION)

    def compute_components(self, start: float, end: float) -> PrincipalComponents:
        """Return the principal components of the subjects' curves from `start` to `end`."""
        raise self.build_unsupported_error(Feature.COMPONENTS)

    def compute_expected_precision(
        self, subject_count: int, visit_count: int, is_common_design: bool, use_sources: bool
    ) -> ExpectedPrecision:
        """Return the precision that a future study of the target can expect."""
        raise self.build_unsupported_error(Feature.PLANNING)


@dataclass(frozen=True, eq=False)
class FitProblem:
    """The input of an estimator. The first `target_count` groups are targets, the rest sources."""

    sample: Sample
    schema: TableSchema
    family: Family
    seed: int
    target_count: int = 1
    external_means: Sequence[ExternalMeans] = ()
    # An estimator reports progress through one of these: by steps, or by passes over the rows.
    track_steps: Callable[[Iterable[int]], Iterable[int]] = iter
    track_passes: Callable[[Sample], AbstractContextManager[Sample]] = nullcontext


class VisitSchedule(NamedTuple):
    """The only times at which a method estimated means."""

    times: Floats
    subject_counts: Ints  # (target_count, visit_count)


class TargetFit(NamedTuple):
    """The output of `Estimator.fit`."""

    model: FittedModel
    schedule: VisitSchedule | None = None
    # Returns the statsmodels results of `Feature.LOCAL_REGRESSIONS`. It holds rows.
    get_local_regressions: Callable[[], list[Any]] | None = None


class JointFit(NamedTuple):
    """The output of `Estimator.fit_groups`: curves whose errors share their coordinates."""

    curves: list[NumericCurve]
    build_contrast: Callable[[int, int], GroupContrast]  # From two targets' indices.
    schedule: VisitSchedule | None = None


# From a group's index among all groups, and a problem with only its rows, to its model.
GroupFitter = Callable[[int, FitProblem], FittedModel]


class Estimator(Method, Protocol):
    """A method with its options."""

    options_class: ClassVar[type]  # The public class that ``method=`` accepts.

    def __init__(self, options: Any) -> None:
        """Store `options`, an instance of `options_class`."""

    @property
    def period(self) -> Any:
        """Return the length of the curve's cycle as the user gave it, or None."""
        return None

    def fit(self, problem: FitProblem) -> TargetFit:
        """Estimate the mean curve of group 0."""

    def fit_groups(self, problem: FitProblem) -> JointFit:
        """Estimate the mean curves of all targets in one model."""
        raise self.build_unsupported_error(Feature.COMPARISON)

    def prepare_group_fitter(self, problem: FitProblem, source_indices: Ints) -> GroupFitter:
        """Read the groups at `source_indices` once, as sources for every other group.

        `problem` has no targets. The returned function is picklable and holds no rows.
        """
        raise self.build_unsupported_error(Feature.ALL_GROUPS)
