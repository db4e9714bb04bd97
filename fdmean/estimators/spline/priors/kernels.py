"""The kernels of mean curves and of subjects' curves. docs/method.md tabulates them."""

from functools import lru_cache

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.priors.kernel_weights import KernelPrior

SUBJECT_SHAPES = "subject shapes"  # The name of the subjects' covariance as a curve's kernel.


@lru_cache(maxsize=4)
def build_curve_prior(basis: SplineBasis) -> KernelPrior:
    """Return `config.CURVE_KERNELS` as covariances of coefficients, with their vague prior.

    Each kernel is centered and has mean variance 1. The log weights fall with roughness, and share
    an unknown scale and an unknown rate of that fall.
    """
    specifications = config.CURVE_KERNELS.values()
    kernels = np.array([_build_curve_kernel(basis, kernel) for kernel in specifications])
    roughness = np.array([kernel.roughness for kernel in specifications])
    mean = config.TREND_LOG_WEIGHT - config.ROUGHNESS_SLOPE * roughness
    tilt = config.ROUGHNESS_SLOPE_SD * (roughness - roughness[1])
    covariance = config.LOG_SCALE_SD**2 + np.outer(tilt, tilt)
    covariance += config.LOG_WEIGHT_SD**2 * np.eye(len(kernels))
    return KernelPrior(tuple(config.CURVE_KERNELS), standardize_kernels(kernels), mean, covariance)


def build_deviation_prior(
    basis: SplineBasis, subject_covariance: Floats | None, within_variance: float
) -> KernelPrior:
    """Return the kernels of a group's deviation: the curve's, and the shapes of its subjects.

    `subject_covariance` is that of the subjects' spline coefficients, on any scale. The weights
    are in proportion to `within_variance`, the variance of a row about its subject's level.
    """
    if subject_covariance is None:
        subject_covariance = np.zeros((basis.size, basis.size))
    prior = build_curve_prior(basis).append_kernel(
        SUBJECT_SHAPES,
        standardize_kernels(subject_covariance),
        np.log(config.SUBJECT_SHAPE_WEIGHT),
        config.LOG_SCALE_SD,
    )
    mean = prior.mean + np.log(within_variance)
    return KernelPrior(prior.names, prior.kernels, mean, prior.covariance)


@lru_cache(maxsize=4)
def build_subject_kernels(basis: SplineBasis) -> dict[str, Floats]:
    """Return covariances of a subject's random effects by name, each with mean variance 1.

    The first is a constant level.
    """
    times = basis.breaks[basis.random_knot_indices]
    if basis.is_periodic:
        position = times / times[-1]
        trends = {
            f"quarter {quarter + 1}": 1 + np.cos(2 * np.pi * (position - quarter / 4))
            for quarter in range(4)
        }
        paths = {"wave": np.cos(2 * np.pi * np.subtract.outer(position, position))}
    else:
        position = np.linspace(0, 1, len(times))
        trends = {
            "slope from start": times,
            "slope about middle": times - 0.5,
            "slope to end": 1 - position,
            "acceleration": position**2,
            "level after start": 1.0 * (position > 0),
            "onset": np.exp(-position / config.SUBJECT_ONSET_LENGTH),
        }
        paths = {"random walk": np.minimum.outer(position, position)}
    distances = compute_distances(position, basis.is_periodic)
    kernels = {
        "level": np.ones_like(distances),
        **{name: np.outer(trend, trend) for name, trend in trends.items()},
        **paths,
        "smooth path": np.exp(-((distances / config.SUBJECT_SMOOTH_LENGTH) ** 2) / 2),
        "rough path": np.exp(-distances / config.SUBJECT_ROUGH_LENGTH),
    }
    return {name: kernel / kernel.diagonal().mean() for name, kernel in kernels.items()}


def compute_distances(positions: Floats, is_periodic: bool) -> Floats:
    """Return the distances between `positions` in [0, 1]; on a cycle, the chords between them."""
    distances = np.abs(np.subtract.outer(positions, positions))
    return np.abs(np.sin(np.pi * distances)) / np.pi if is_periodic else distances


def standardize_kernels(kernels: Floats) -> Floats:
    """Remove the level from `kernels`, (..., size, size), and scale each to mean variance 1.

    A kernel that is only a level becomes zero.
    """
    centered = kernels - kernels.mean(axis=-1, keepdims=True)
    centered -= centered.mean(axis=-2, keepdims=True)
    variances = np.einsum("...aa->...a", centered).mean(axis=-1)
    min_variances = 1e-9 * np.einsum("...aa->...a", kernels).mean(axis=-1) + 1e-300
    return centered / np.maximum(variances, min_variances)[..., None, None]


def _build_curve_kernel(basis: SplineBasis, kernel: config.CurveKernel) -> Floats:
    if kernel.shape == "independent":
        return _build_visit_kernel(basis)
    is_elapsed = kernel.time_scale == "elapsed"
    positions = basis.elapsed_positions if is_elapsed else basis.mixed_positions
    distances = compute_distances(positions, basis.is_periodic) / kernel.length
    return np.exp(-(distances**2) / 2 if kernel.shape == "gaussian" else -distances)


def _build_visit_kernel(basis: SplineBasis) -> Floats:
    """Return the covariance of independent effects at the visits.

    Without a schedule, the effects are at the coefficients where visits crowd together.
    """
    if basis.visits is not None:
        visit_curves = basis.build_cardinal_splines(basis.visits)
        return visit_curves.T @ visit_curves
    densities = np.gradient(basis.mixed_positions) / np.gradient(basis.elapsed_positions)
    is_crowded = densities > config.WIDE_GAP_RATIO
    is_same_coefficient = compute_distances(basis.mixed_positions, basis.is_periodic) < 1e-9
    return 1.0 * (is_same_coefficient & is_crowded & is_crowded[:, None])
