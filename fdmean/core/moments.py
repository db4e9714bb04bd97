"""The mean, sum of squares and range of values, in a form that merges without loss of precision."""

from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats


class RunningMoments(NamedTuple):
    """The moments and range of a non-empty set of values."""

    row_count: int
    mean: float
    sum_of_squares: float  # about the mean; exactly 0 for constant values
    minimum: float
    maximum: float

    @staticmethod
    def from_values(values: Floats) -> "RunningMoments":
        """Return the moments of a non-empty one-dimensional array."""
        minimum = float(values.min())
        maximum = float(values.max())
        mean = float(values.sum()) / len(values)
        mean = min(max(mean, minimum), maximum)  # removes the rounding error of a constant's mean
        deviations = values - mean
        sum_of_squares = float(np.einsum("i,i", deviations, deviations))
        return RunningMoments(len(values), mean, sum_of_squares, minimum, maximum)

    def merge(self, other: "RunningMoments | None") -> "RunningMoments":
        """Return the moments of both sets, by Chan's pairwise update. None is the empty set."""
        if other is None:
            return self
        row_count = self.row_count + other.row_count
        mean_difference = other.mean - self.mean
        between_squares = mean_difference**2 * (self.row_count / row_count * other.row_count)
        return RunningMoments(
            row_count=row_count,
            mean=self.mean + mean_difference * (other.row_count / row_count),
            sum_of_squares=self.sum_of_squares + other.sum_of_squares + between_squares,
            minimum=min(self.minimum, other.minimum),
            maximum=max(self.maximum, other.maximum),
        )
