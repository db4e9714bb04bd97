"""The sandwich estimator's meat, its small-sample corrections and its degrees of freedom.

The corrections for leverage differ statistically, so each estimator names the one that it uses:

- `correct_meat_hc1`: one average leverage for a group. The spline, for independent subjects.
- `correct_scores_hc2`: one leverage for each score. The spline, for clusters and pairs.
- `BiasReduction`: a leverage matrix for each cluster (CR2, or CR3 if applied twice). The MMRM.
"""

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.linalg import compute_psd_power

MAX_LEVERAGE = 0.75  # Keeps a scalar correction finite for a fit that interpolates every row.
# A cluster that alone determines a coefficient has leverage 1, and no residual, in that direction.
_MAX_MATRIX_LEVERAGE = 0.99
_SERIES_LEVERAGE_THRESHOLD = 0.05  # Below it, I + H / 2 is within 0.1% of (I - H)^(-1/2).
_MIN_DENOMINATOR = 1e-300


def accumulate_meat(scores: Floats, weights: Floats | None = None) -> Floats:
    """Return the sum of the outer products of `scores`, (clusters, coefficients).

    `weights` has shape (..., clusters), and the result (..., coefficients, coefficients).
    """
    if weights is None:
        return scores.T @ scores
    return scores.T * weights[..., None, :] @ scores


def correct_meat_hc1(meat: Floats, average_leverage: float) -> Floats:
    """Return `meat` divided by 1 - `average_leverage`."""
    return meat / (1 - min(average_leverage, MAX_LEVERAGE))


def correct_scores_hc2(scores: Floats, leverage: Floats) -> Floats:
    """Return `scores`, (..., coefficients), divided by sqrt(1 - `leverage`), of shape (...)."""
    return scores / np.sqrt(1 - np.minimum(leverage, MAX_LEVERAGE))[..., None]


class BiasReduction:
    """Bell and McCaffrey's correction, which multiplies each cluster's score by (I - H)^(-1/2).

    `leverage` holds each cluster's information H, (clusters, coefficients, coefficients), in
    coordinates where the total information is the identity.
    """

    def __init__(self, leverage: Floats) -> None:
        self._leverage = leverage
        squared_norms = np.einsum("uij,uij->u", leverage, leverage)
        self._is_large = squared_norms > _SERIES_LEVERAGE_THRESHOLD**2
        eigenvalues, self._eigenvectors = np.linalg.eigh(leverage[self._is_large])
        self._inflation = 1 / np.sqrt(1 - np.minimum(eigenvalues, _MAX_MATRIX_LEVERAGE))

    def correct_scores(self, scores: Floats) -> Floats:
        """Return the corrected `scores`, (clusters, coefficients)."""
        corrected = scores + (self._leverage @ scores[:, :, None])[:, :, 0] / 2
        rotated = (scores[self._is_large, None] @ self._eigenvectors)[:, 0] * self._inflation
        corrected[self._is_large] = (self._eigenvectors @ rotated[:, :, None])[:, :, 0]
        return corrected


def compute_sandwich_correction(
    bread_factor: Floats, excess_meat: Floats, widening_weight: float, narrowing_weight: float
) -> Floats:
    """Return the term that moves a model-based covariance toward the sandwich.

    `bread_factor` is the bread's symmetric root, and `excess_meat` is meat minus information.
    Directions of positive and negative excess get `widening_weight` and `narrowing_weight`.
    """
    whitened = bread_factor @ excess_meat @ bread_factor
    if widening_weight == narrowing_weight:
        return bread_factor @ (widening_weight * whitened) @ bread_factor
    positive_part = compute_psd_power(whitened, 1)
    weighted = widening_weight * positive_part + narrowing_weight * (whitened - positive_part)
    return bread_factor @ weighted @ bread_factor


def compute_welch_df(variances: Floats, df: Floats) -> Floats:
    """Return the Welch-Satterthwaite df of the sum of independent `variances` along axis 0."""
    denominator = (variances**2 / df).sum(axis=0)
    return variances.sum(axis=0) ** 2 / np.maximum(denominator, _MIN_DENOMINATOR)


def compute_cluster_df(
    variance_sum: Floats | float,
    squared_variance_sum: Floats | float,
    mean_leverage: Floats | float,
) -> Floats:
    """Return Kish's effective number of clusters times 1 - `mean_leverage`, and at least 1.

    The sums are of the clusters' contributions to a contrast's variance, and of their squares.
    Equal clusters give their number, less one for each mean and covariate that they determine.
    """
    effective_count = variance_sum**2 / np.maximum(squared_variance_sum, _MIN_DENOMINATOR)
    return np.maximum(effective_count * (1 - mean_leverage), 1.0)
