"""The mean at given covariate values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.inference.curve import NumericCurve


@dataclass(frozen=True, eq=False)
class ConditionalMean:
    """The mean for some rows' covariates. Its methods take one scaled time for each row."""

    population_curve: NumericCurve  # Supplies the rule for confidence limits.
    curve_at_average: NumericCurve  # The mean at the average covariates.
    offset: Floats  # (rows,): what each row's covariates add on the link scale
    offset_factor: Floats  # (rows, coordinates): its errors, on the curve's coordinates

    def __call__(self, t: Floats) -> Floats:
        """Return each row's mean, in units of y."""
        return self.curve_at_average.family.inverse_link(self._compute_linear_predictor(t))

    def compute_se(self, t: Floats) -> Floats:
        """Return the pointwise standard error of each row's mean, in units of y."""
        curve = self.curve_at_average
        factor = curve.required_error_spline(t) + self.offset_factor
        pointwise_factor = factor[:, : factor.shape[1] - curve.correction_rank]
        derivative = curve.family.inverse_link_derivatives(self._compute_linear_predictor(t))[0]
        return derivative * np.linalg.norm(pointwise_factor, axis=1)

    def compute_limits(
        self, estimate: Floats, se: Floats, critical_value: Any, *times: Any
    ) -> tuple[Floats, Floats]:
        """Return the lower and upper confidence limits, as the population curve computes them."""
        return self.population_curve.compute_limits(estimate, se, critical_value, *times)

    def _compute_linear_predictor(self, t: Floats) -> Floats:
        return self.curve_at_average.mean(t) + self.offset
