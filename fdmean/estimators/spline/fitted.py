"""One target's fitted spline model."""

from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Bools, Floats
from fdmean.core.block import Block
from fdmean.core.scaling import Scaling
from fdmean.estimators.estimates import BorrowingDiagnostics, CovariateEffects, VarianceComponent
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.linearization import LinearizationPoint
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices
from fdmean.estimators.spline.likelihood.subject_detail import SubjectDetail
from fdmean.estimators.spline.priors.curve_prior import CurvePrior
from fdmean.estimators.spline.priors.source_prior import SourcePrior
from fdmean.estimators.spline.sources.attribution import NO_BORROWING
from fdmean.inference.conditional_mean import ConditionalMean
from fdmean.inference.curve import NumericCurve


@dataclass(frozen=True, eq=False)
class SplineFit:
    """One target's complete state. It holds no rows and nothing about any single subject."""

    curve: NumericCurve  # The population mean.
    effects: CovariateEffects
    basis: SplineBasis
    scaling: Scaling
    coefficients: Floats  # Standardized: the curve at average covariates, then their effects.
    covariance_factor: Floats  # (coefficients, error coordinates)
    subject_covariance: SubjectCovariance
    borrowing: BorrowingDiagnostics = NO_BORROWING
    source_prior: SourcePrior | None = None
    variance_components: tuple[VarianceComponent, ...] = ()  # Empty for a fit saved without them.
    subject_detail: SubjectDetail | None = None  # None unless the rows show any.
    converged: bool = True  # Whether every iteration converged, for the targets and the sources.
    iteration_count: int = 0  # Of the longest IRLS loop; 0 for a fit saved without it.

    def build_matrices(self, block: Block) -> ModelMatrices:
        """Return the model matrices of target rows `block`, linearized at the fit."""
        matrices = ModelMatrices(block, self.basis, [self.scaling])
        return matrices.linearize([LinearizationPoint.from_coefficients(self.coefficients)])

    def build_curve_prior(self, times: Floats, borrow: bool) -> CurvePrior:
        """Return the fit's prior for target rows at scaled `times`, with sources if `borrow`."""
        source_prior = self.source_prior if borrow else None
        return CurvePrior(self.basis, times, source_prior, self.subject_covariance)

    def build_conditional_mean(self, x: Floats, is_given: Bools) -> ConditionalMean:
        """Return the mean at `x`, (rows, columns). Columns not `is_given` stay at their average."""
        scaling = self.scaling
        size = self.basis.size
        coefficients = scaling.scale * self.coefficients
        factor = scaling.scale * self.covariance_factor
        curve_at_average = NumericCurve(
            self.basis.build_spline(scaling.center + coefficients[:size]),
            self.basis.build_spline(factor[:size]),
            family=scaling.family,
        )
        columns = np.flatnonzero(is_given)
        standardized = (x[:, columns] - scaling.x_center[columns]) / scaling.x_scale[columns]
        offset = standardized @ coefficients[size + columns]
        offset_factor = standardized @ factor[size + columns]
        return ConditionalMean(self.curve, curve_at_average, offset, offset_factor)
