"""The coefficients at which IRLS linearizes the link, and their update."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline.gaussian import Gaussian

MAX_IRLS_ITERATIONS = 40
IRLS_TOLERANCE = 0.03  # The chi-squared length of a step below which IRLS has converged.
# The root mean square step on the link scale below which a source ignores the link's curvature.
LINEARITY_TOLERANCE = 0.1


@dataclass(frozen=True, eq=False)
class LinearizationPoint:
    """One group's standardized coefficients in an IRLS iteration."""

    coefficients: Floats
    previous_coefficients: Floats
    covariance: Floats  # The posterior covariance when linearized at `previous_coefficients`.

    @classmethod
    def from_coefficients(cls, coefficients: Floats) -> LinearizationPoint:
        """Return the point at `coefficients`, which are treated as known."""
        size = len(coefficients)
        return cls(coefficients, coefficients, np.broadcast_to(0.0, (size, size)))

    def update(self, posterior: Gaussian, step_size: float = 1.0) -> LinearizationPoint:
        """Step toward `posterior`. A long step is cut to about its log, as a log link needs."""
        step = step_size * np.arcsinh(posterior.mean - self.coefficients)
        return LinearizationPoint(self.coefficients + step, self.coefficients, posterior.covariance)

    def compute_step_distance(self, posterior: Gaussian, information_matrix: Floats) -> float:
        """Return the chi-squared distance from this point to the mean of `posterior`."""
        step = posterior.mean - self.coefficients
        return float(step @ information_matrix @ step)

    def is_nearly_linear(self, posterior: Gaussian, information_matrix: Floats) -> bool:
        """Return whether the step to the mean of `posterior` is within LINEARITY_TOLERANCE."""
        step = posterior.mean - self.coefficients
        mean_square = np.average(step**2, weights=information_matrix.diagonal() + 1e-100)
        return bool(mean_square < LINEARITY_TOLERANCE**2)
