"""The standardization of one group's outcome and covariates, and its family."""

from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.families import GAUSSIAN, Family
from fdmean.core.group_statistics import GroupStatistics


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map from a group's standardized model to the user's units.

    The linear predictor is ``center + scale * standardized``, and the covariates are
    ``x_center + x_scale * standardized_x``.
    """

    center: float
    scale: float  # 1 unless the link is the identity; then the sd of y, which can be 0
    x_center: Floats
    x_scale: Floats
    family: Family = GAUSSIAN
    event_size: float = 0.0  # in units of y times exposure; 0 if y does not consist of events
    typical_exposure: float = 1.0  # the harmonic mean over rows
    # With a log link: the standardized linear predictor of the highest y, or of one event.
    max_linear_predictor: float = np.inf
    max_effective_visits: float = np.inf  # a subject with more rows is down-weighted to this many
    exact_times: tuple[float, ...] = ()  # times at which every subject has the same value

    @classmethod
    def from_statistics(cls, statistics: GroupStatistics, groups: range) -> "Scaling":
        """Return one Gaussian scaling for `groups`, which are weighted by their effective sizes."""
        sizes = statistics.effective_sizes[groups]
        weights = sizes / sizes.sum()
        center, scale = _pool_moments(statistics.y_mean[groups], statistics.y_sd[groups], weights)
        x_center, x_sd = _pool_moments(statistics.x_mean[groups], statistics.x_sd[groups], weights)
        return cls(float(center), float(scale), x_center, np.where(x_sd > 0, x_sd, 1.0))

    def compute_mean(self, standardized: Floats) -> Floats:
        """Return the mean of y at a `standardized` linear predictor."""
        return self.family.inverse_link(self.center + self.scale * standardized)

    def compute_mean_derivative(self, standardized: Floats) -> Floats:
        """Return the derivative of `compute_mean` at `standardized`."""
        linear_predictor = self.center + self.scale * standardized
        return self.scale * self.family.inverse_link_derivatives(linear_predictor)[0]


def _pool_moments(means: Floats, sds: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the mean and sd of a mixture of groups (the first axis), whose `weights` sum to 1."""
    offsets = means - means[0]  # so that equal means give a variance of exactly 0
    mean_offset = weights @ offsets
    variance = weights @ (sds**2 + (offsets - mean_offset) ** 2)
    return means[0] + mean_offset, np.sqrt(variance)
