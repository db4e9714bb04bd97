"""A spline fit in the units of the data, which is the form that a result holds and saves.

A fresh result and a loaded one derive the standardized `SplineFit` from the same values, so their
answers agree to the last digit.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.scaling import Scaling
from fdmean.estimators.estimates import BorrowingDiagnostics, CovariateEffects, VarianceComponent
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.fitted import SplineFit
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.subject_detail import SubjectDetail
from fdmean.estimators.spline.priors.source_prior import SourcePrior
from fdmean.inference.curve import NumericCurve


@dataclass(frozen=True, eq=False)
class SplineState:
    """One target's estimates, in the units of the linear predictor and of the covariates."""

    curve: NumericCurve  # The population mean.
    covariate_effects: Floats  # (term_count,)
    effects_factor: Floats  # (term_count, rank), on the error coordinates of the curves.
    scaling: Scaling
    time_range: tuple[float, float]  # Of the target's rows.
    time_warps: Floats
    visit_times: Floats | None  # As `SplineBasis.visits`.
    random_effect_knots: Floats
    random_effect_covariance: Floats  # (knot_count, knot_count)
    noise_variance: Floats  # One value for each break of the basis.
    borrowing: BorrowingDiagnostics
    source_prior: SourcePrior | None
    curve_at_average: NumericCurve | None = None  # At average covariates; None without any.
    effects_with_baseline: CovariateEffects | None = None  # None without a baseline.
    variance_components: tuple[VarianceComponent, ...] = ()
    subject_detail: SubjectDetail | None = None
    converged: bool = True
    iteration_count: int = 0

    @classmethod
    def from_fit(cls, fit: SplineFit) -> SplineState:
        """Convert a standardized `fit` to the units of the data."""
        basis = fit.basis
        scaling = fit.scaling
        y_scale = scaling.scale or 1.0
        term_count = len(scaling.x_scale)

        curve_at_average = None
        if term_count:
            mean = scaling.center + scaling.scale * fit.coefficients[: basis.size]
            curve_factor = scaling.scale * fit.covariance_factor[: basis.size]
            curve_at_average = NumericCurve(
                basis.build_spline(mean), basis.build_spline(curve_factor)
            )
        effect_scales = scaling.scale / scaling.x_scale
        effects_factor = fit.covariance_factor[basis.size :] * effect_scales[:, None]
        random_covariance = fit.subject_covariance.random_covariance[0] * y_scale**2
        return cls(
            curve=fit.curve,
            covariate_effects=fit.effects.estimate[:term_count].copy(),
            effects_factor=np.ascontiguousarray(effects_factor),
            scaling=scaling,
            time_range=(basis.start, basis.end),
            time_warps=basis.warps,
            visit_times=basis.visits,
            random_effect_knots=basis.breaks[basis.random_knot_indices],
            random_effect_covariance=np.ascontiguousarray(random_covariance),
            noise_variance=fit.subject_covariance.noise_variance[0] * y_scale**2,
            borrowing=fit.borrowing,
            source_prior=fit.source_prior and _make_contiguous(fit.source_prior.rescale(y_scale)),
            curve_at_average=curve_at_average,
            effects_with_baseline=None if fit.effects.baseline_times is None else fit.effects,
            variance_components=fit.variance_components,
            subject_detail=fit.subject_detail and fit.subject_detail.rescale(y_scale),
            converged=fit.converged,
            iteration_count=fit.iteration_count,
        )

    def to_fit(self) -> SplineFit:
        """Convert the estimates to the standardized scale. This reverses `from_fit`."""
        curve = self.curve_at_average or self.curve
        y_scale = self.scaling.scale or 1.0
        effect_scales = y_scale / self.scaling.x_scale
        coefficients = np.append(
            (curve.mean.c - self.scaling.center) / y_scale, self.covariate_effects / effect_scales
        )
        covariance_factor = np.vstack(
            [curve.required_error_spline.c / y_scale, self.effects_factor / effect_scales[:, None]]
        )
        subject_covariance = SubjectCovariance(
            self.random_effect_covariance[None] / y_scale**2, self.noise_variance[None] / y_scale**2
        )
        return SplineFit(
            curve=self.curve,
            effects=self.effects_with_baseline or self._build_effects(),
            basis=self._build_basis(),
            scaling=self.scaling,
            coefficients=coefficients,
            covariance_factor=covariance_factor,
            subject_covariance=subject_covariance,
            borrowing=self.borrowing,
            source_prior=self.source_prior and self.source_prior.rescale(1 / y_scale),
            variance_components=self.variance_components,
            subject_detail=self.subject_detail and self.subject_detail.rescale(1 / y_scale),
            converged=self.converged,
            iteration_count=self.iteration_count,
        )

    def _build_effects(self) -> CovariateEffects:
        """Return the covariates' effects, with the curve's degrees of freedom."""
        se = np.linalg.norm(self.effects_factor, axis=1)
        return CovariateEffects(self.covariate_effects, se, self.curve.df, self.effects_factor)

    def _build_basis(self) -> SplineBasis:
        """Return the basis whose breaks are the interior knots of the curve."""
        spline = self.curve.mean
        breaks = spline.t[spline.k : -spline.k]
        random_knot_indices = np.searchsorted(breaks, self.random_effect_knots)
        start, end = self.time_range
        is_periodic = spline.extrapolate == "periodic"
        return SplineBasis(
            breaks, self.time_warps, random_knot_indices, start, end, is_periodic, self.visit_times
        )


def _make_contiguous(prior: SourcePrior) -> SourcePrior:
    """Return `prior` with row-major arrays, as when loaded. Memory layout affects rounding."""
    arrays = {name: value for name, value in vars(prior).items() if isinstance(value, np.ndarray)}
    contiguous_arrays: dict[str, Any] = {
        name: np.ascontiguousarray(array) for name, array in arrays.items()
    }
    return replace(prior, **contiguous_arrays)
