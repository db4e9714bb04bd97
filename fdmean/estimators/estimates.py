"""The plain data that pass between the estimators and the rest of the package."""

from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.inference.curve import NumericCurve

# Standardized SE of a value shared by all subjects. It keeps rounding from being significant.
EXACT_VALUE_SE = 1e-9


@dataclass(frozen=True, eq=False)
class CovariateEffects:
    """Effects on the link scale, per unit of each covariate column, then any baseline slopes."""

    estimate: Floats
    se: Floats
    df: Floats | float  # A scalar applies to every effect.
    covariance_factor: Floats | None = None  # None in a comparison saved without it.
    baseline_times: Floats | None = None  # The scaled time of each baseline slope.


@dataclass(frozen=True, eq=False)
class DropoutDiagnostic:
    """The mean of the observed subjects, and the scaled times at which it differs from the fit."""

    observed_mean: NumericCurve
    start: float
    end: float
    max_gap_time: float


@dataclass(frozen=True, eq=False)
class GroupContrast:
    """Two curves on shared error coordinates, at both groups' average covariates."""

    curves: tuple[NumericCurve, NumericCurve]
    df: float  # Degrees of freedom of their difference.
    effects: CovariateEffects
    dropout: tuple[DropoutDiagnostic | None, ...] = (None, None)  # One entry for each group.
    visit_df: Floats | None = None  # MMRM only: the difference's degrees of freedom by visit.
    covariance_type: str | None = None  # MMRM only: "model" or "sandwich".
    converged: bool = True
    iteration_count: int = 0


@dataclass(frozen=True, eq=False)
class BorrowingDiagnostics:
    """What the target borrowed. Each array has one entry for each source."""

    share: Floats  # Of the borrowed shape.
    distance: Floats  # Root mean square difference from the target's curve, on the link scale.
    roughness: Floats  # The same after removing a straight line.
    lag: Floats | float = np.nan  # The source's delay relative to the target, in scaled time.


@dataclass(frozen=True)
class VarianceComponent:
    """One kernel's part in one level of a hierarchical model."""

    level: str
    kernel: str
    sd: float  # Root mean variance over time, on the link scale.


@dataclass(frozen=True)
class CrossValidationResult:
    """Mean squared errors on held-out subjects, weighted by the subjects' weights."""

    mse_with_sources: float
    mse_without_sources: float
    se: float  # Of their difference.
    df: float
    subject_count: int
    fold_count: int


@dataclass(frozen=True)
class ExpectedPrecision:
    """Averages over the pilot study's range of times, in units of y or their square."""

    mean_squared_error: float  # Of the curve.
    band_width: float  # Of the pointwise 95% band.
    detectable_change: float  # From the first to the last time, by a 5% test with 80% power.


@dataclass(frozen=True, eq=False)
class ExternalMeans:
    """A source without rows: its mean of y at ascending times.

    Factors have a row for each time. A field is None if it is unknown.
    """

    t: Floats
    y: Floats
    se: Floats | None = None
    covariance_factor: Floats | None = None  # Of the means' errors.
    subject_count: float | None = None
    subject_covariance_factor: Floats | None = None  # Of the subjects' curves, at any scale.
    between_variance_fraction: float | None = None  # Of a row's variance: the part not from noise.
    has_link: bool = False  # Whether a link function kept `y` strictly inside its range.
