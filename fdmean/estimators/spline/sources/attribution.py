"""Describe what each source contributed to a fitted curve. Nothing here changes the estimate."""

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.estimates import BorrowingDiagnostics
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.gaussian import Gaussian
from fdmean.estimators.spline.priors.lags import LAG_STEP, list_lags, shift_curves

NO_BORROWING = BorrowingDiagnostics(*np.zeros((4, 0)))

_SHAPE_DF = 16  # The independent values that a fitted shape is taken to have.
_MIN_RELATIVE_ERROR = 0.01  # Of a shape's variance, which keeps similar sources' shares even.
_SELECTION_Z = 2.0  # Standard errors of correlation, below which a source gets no share.
_LASSO_ITERATIONS = 6
_LAG_BATCH_SIZE = 64  # Sources that are shifted at once, which bounds the memory.


def describe_borrowing(
    basis: SplineBasis,
    source_curves: Floats,
    source_weights: Floats,
    target_curve: Floats,
    posterior: Gaussian,
    borrowing_probability: float,
) -> BorrowingDiagnostics:
    """Compare the sources with the target.

    `source_curves`, (sources, size), and `target_curve` are coefficients on the link scale.
    `posterior` is the target's standardized curve, and `source_weights` are the sources' fractions
    of the information about the population curve.
    """
    shape = _remove_trends(basis, posterior.mean)
    shape_covariance = _remove_trends(basis, _remove_trends(basis, posterior.covariance).T)
    shape_error = max(float(shape_covariance.diagonal() @ basis.averaging_weights), 1e-12)
    shares = _compute_shares(basis, source_curves, source_weights, shape, shape_error)
    batches = np.array_split(source_curves, -(-len(source_curves) // _LAG_BATCH_SIZE))
    lags = [_estimate_lags(basis, curves, shape, shape_error) for curves in batches]
    differences = source_curves - target_curve
    return BorrowingDiagnostics(
        share=borrowing_probability * shares,
        distance=_compute_rms(basis, differences),
        roughness=_compute_rms(basis, _remove_trends(basis, differences)),
        lag=np.concatenate(lags),
    )


def _compute_shares(
    basis: SplineBasis, curves: Floats, weights: Floats, shape: Floats, shape_error: float
) -> Floats:
    """Return each source's fraction of `shape`, by a lasso on the sources' shapes.

    The penalty is the correlation that the error of `shape` can have with an unrelated source. The
    lasso is solved by reweighted ridge regressions, which leave similar sources in proportion to
    `weights`. One common factor then undoes its shrinkage.
    """
    root_weights = np.sqrt(basis.averaging_weights)
    source_shapes = _remove_trends(basis, curves)
    design = source_shapes / (_compute_rms(basis, source_shapes)[:, None] + 1e-12) * root_weights
    size = float(_compute_rms(basis, shape)) + 1e-12
    response = shape / size * root_weights
    relative_error = shape_error / size**2 + _MIN_RELATIVE_ERROR
    ridge = _SELECTION_Z * np.sqrt(relative_error / _SHAPE_DF) * np.eye(basis.size)
    amplitudes = (weights + 1 / len(weights)) / 2
    for _ in range(_LASSO_ITERATIONS):
        variances = np.abs(amplitudes)
        gram = design.T * variances @ design + ridge
        amplitudes = variances * (design @ np.linalg.solve(gram, response))
    fitted = amplitudes @ design
    # The added error keeps a fit that the lasso has all but removed from being scaled up again.
    factor = fitted @ response / (fitted @ fitted + _MIN_RELATIVE_ERROR)
    shares = factor * np.abs(amplitudes)
    return shares / max(shares.sum(), 1)


def _estimate_lags(basis: SplineBasis, curves: Floats, shape: Floats, shape_error: float) -> Floats:
    """Return how much later than `shape` each of `curves` runs, as a posterior mean."""
    from scipy.special import softmax

    weights = basis.averaging_weights
    lags, probabilities = list_lags(LAG_STEP / 2)
    shifted = _remove_trends(basis, shift_curves(basis, curves, -lags))
    explained = np.maximum(shifted @ (shape * weights), 0) ** 2 / (shifted**2 @ weights + 1e-100)
    misfit = np.maximum(shape**2 @ weights - explained, 0) + shape_error
    posterior = softmax(np.log(probabilities) - _SHAPE_DF / 2 * np.log(misfit), axis=1)
    position_slopes = np.gradient(basis.elapsed_positions) / np.gradient(basis.greville_abscissae)
    return posterior @ lags / (weights @ position_slopes)


def _remove_trends(basis: SplineBasis, curves: Floats) -> Floats:
    """Return `curves`, (..., size), minus their least squares lines over the target's range."""
    weights = basis.averaging_weights
    centered = curves - (curves @ weights)[..., None]
    if basis.is_periodic:
        return centered
    line = basis.elapsed_positions - basis.elapsed_positions @ weights
    slopes = centered @ (line * weights) / (line**2 @ weights)
    return centered - slopes[..., None] * line


def _compute_rms(basis: SplineBasis, curves: Floats) -> Floats:
    """Return the root mean square of each of `curves` over the target's range."""
    return np.sqrt(curves**2 @ basis.averaging_weights)
