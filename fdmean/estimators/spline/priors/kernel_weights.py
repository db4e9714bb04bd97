"""Covariances that are weighted sums of kernels, and the Newton step that estimates the weights.

The population curve, a group's deviation from it and a subject's residuals each have a covariance
``sum_k exp(log_weights[k]) * kernels[k]``, with a normal prior on the log weights.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdmean.core.arrays import Floats

MAX_LOG_STEP = 2.0  # Bounds a Newton step, because the likelihood is flat far from its mode.


@dataclass(frozen=True, eq=False)
class KernelPrior:
    """Named kernels, and the normal prior on their log weights."""

    names: tuple[str, ...]
    kernels: Floats  # (kernel_count, size, size)
    mean: Floats  # (kernel_count,), or (group_count, kernel_count)
    covariance: Floats  # (kernel_count, kernel_count)

    @cached_property
    def precision(self) -> Floats:
        """The inverse of `covariance`."""
        return np.linalg.inv(self.covariance)

    def append_kernel(
        self, name: str, kernel: Floats, log_weight: Floats | float, sd: float
    ) -> KernelPrior:
        """Return the prior with one more kernel, whose log weight is independent of the rest."""
        covariance = np.pad(self.covariance, (0, 1))
        covariance[-1, -1] = sd**2
        mean = np.insert(self.mean, len(self.names), log_weight, axis=-1)
        kernels = np.concatenate([self.kernels, kernel[None]])
        return KernelPrior((*self.names, name), kernels, mean, covariance)

    def build_covariance(self, log_weights: Floats) -> Floats:
        """Return the weighted sum of the kernels, for each row of `log_weights`."""
        size = self.kernels.shape[1]
        entries = np.exp(log_weights) @ self.kernels.reshape(-1, size * size)
        return entries.reshape(*log_weights.shape[:-1], size, size)

    def compute_traces(self, log_weights: Floats, matrices: Floats) -> Floats:
        """Return ``weight_k * trace(kernel_k @ matrix)`` for each kernel and symmetric matrix."""
        entries = matrices.reshape(*matrices.shape[:-2], -1)
        traces = entries @ self.kernels.reshape(len(self.kernels), -1).T
        return np.exp(log_weights) * np.maximum(traces, 0)

    def compute_variances(self, log_weights: Floats) -> dict[str, float]:
        """Return the mean variance of each weighted kernel, by name."""
        variances = np.exp(log_weights) * np.einsum("kaa->ka", self.kernels).mean(axis=1)
        return dict(zip(self.names, variances.tolist(), strict=True))

    def compute_log_density(self, log_weights: Floats) -> Floats:
        """Return the log prior density of each row of `log_weights`, omitting powers of 2 pi."""
        offsets = log_weights - self.mean
        squared_distances = (offsets @ self.precision * offsets).sum(axis=-1)
        return -(np.linalg.slogdet(self.covariance)[1] + squared_distances) / 2


def compute_newton_step(
    offsets: Floats, prior_covariance: Floats, observed: Floats, expected: Floats
) -> Floats:
    """Return one damped Newton step toward the posterior mode of some log weights.

    For residuals r with covariance V and a weighted kernel K, `observed` is r' V^-1 K V^-1 r and
    `expected` is its expectation, trace(V^-1 K). Half their difference is the gradient of the log
    likelihood. `offsets` are the current log weights minus their prior mean. All three have the
    shape (..., kernel_count), whose leading axes index independent problems.
    """
    gradient = (observed - expected) / 2
    curvature = compute_curvature(observed, expected)
    system = np.eye(offsets.shape[-1]) + prior_covariance * curvature[..., None, :]
    right_side = prior_covariance @ gradient[..., None] - offsets[..., None]
    step = np.linalg.solve(system, right_side)[..., 0]
    return step.clip(-MAX_LOG_STEP, MAX_LOG_STEP)


def compute_curvature(observed: Floats, expected: Floats) -> Floats:
    """Return the diagonal curvature of the log likelihood that `compute_newton_step` assumes."""
    return (observed + expected) / 4


def measure_step(step: Floats, observed: Floats, expected: Floats) -> Floats:
    """Return the squared length of `step` in the metric of the likelihood, as a chi-squared."""
    return (step**2 * compute_curvature(observed, expected)).sum(axis=-1)
