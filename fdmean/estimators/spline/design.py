"""The layout of the spline model's coefficient vector, and the contrasts that select from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdmean.core.arrays import Floats, compute_offsets
from fdmean.core.scaling import Scaling
from fdmean.core.terms import ModelTerms
from fdmean.estimators.spline.basis import SplineBasis

EFFECTS_TERM = "effects"
SINGLE_CURVE_WEIGHTS = {"curve": (1.0,)}


@dataclass(frozen=True, eq=False)
class SplineDesign:
    """A coefficient vector that holds named curves on one basis, then the effects of x.

    `curve_weights` gives each curve's weight in every target's mean. A contrast is a matrix that
    multiplies the vector. `design[name]` is the contrast that selects a curve or EFFECTS_TERM.
    """

    basis: SplineBasis
    scaling: Scaling
    curve_weights: Mapping[str, tuple[float, ...]]
    x_terms: ModelTerms | None = None  # None if every column of x is a covariate.

    def __getitem__(self, name: str) -> Floats:
        return self._selection_contrasts[name]

    @property
    def target_count(self) -> int:
        """The number of groups whose means the design describes."""
        return len(next(iter(self.curve_weights.values())))

    @property
    def terms(self) -> ModelTerms:
        """The terms of x, and therefore of the effects."""
        return self.x_terms or ModelTerms.from_covariates(len(self.scaling.x_scale))

    def build_mean_contrast(self, target: int) -> Floats:
        """Return the contrast that gives the spline coefficients of the mean of `target`."""
        summands = [weights[target] * self[name] for name, weights in self.curve_weights.items()]
        return np.sum(summands, axis=0)

    def build_coefficient_contrast(self, target: int) -> Floats:
        """Return the contrast that gives the coefficients of [B, X] in the rows of `target`."""
        return np.concatenate([self.build_mean_contrast(target), self[EFFECTS_TERM]])

    @cached_property
    def _selection_contrasts(self) -> dict[str, Floats]:
        sizes = dict.fromkeys(self.curve_weights, self.basis.size)
        sizes[EFFECTS_TERM] = len(self.scaling.x_scale)
        offsets = compute_offsets(np.array(list(sizes.values())))
        contrasts = np.split(np.eye(offsets[-1]), offsets[1:-1])
        return dict(zip(sizes, contrasts, strict=True))
