"""A candidate prior for one curve: a Gaussian with unknown weights and optional additions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline.priors.kernel_weights import KernelPrior


class Extensions(NamedTuple):
    """Alternative additions to a curve, each ``offset + direction * z`` with z standard normal."""

    offsets: Floats  # (extension_count, size)
    directions: Floats  # (extension_count, size)
    odds: Floats  # (extension_count,) the prior odds of each against none

    @classmethod
    def concatenate(cls, parts: Sequence[Extensions]) -> Extensions:
        """Return the extensions of all `parts`."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Candidate:
    """The prior N(mean, fixed_covariance + weighted kernels), which `extensions` may add to."""

    mean: Floats
    fixed_covariance: Floats
    kernel_prior: KernelPrior
    extensions: Extensions
    log_odds: float = 0.0  # Against the other candidates.
    extension_count: int = 0  # Already added to `mean` and `fixed_covariance`.

    def build_covariance(self, log_weights: Floats) -> Floats:
        """Return the prior covariance for each row of `log_weights`."""
        return self.fixed_covariance + self.kernel_prior.build_covariance(log_weights)

    def add_extension(self, index: int) -> Candidate:
        """Return the candidate that includes the extension at `index`.

        A set of q extensions has q! times the product of their odds, so that the number present
        has a geometric prior. At most one of them has an offset.
        """
        offsets, directions, odds = self.extensions
        is_remaining = np.arange(len(odds)) != index
        if offsets[index].any():
            is_remaining &= ~offsets.any(axis=1)
        count = self.extension_count + 1
        remaining_odds = odds[is_remaining] * (count + 1) / count
        return replace(
            self,
            mean=self.mean + offsets[index],
            fixed_covariance=self.fixed_covariance + np.outer(directions[index], directions[index]),
            extensions=Extensions(offsets[is_remaining], directions[is_remaining], remaining_odds),
            log_odds=self.log_odds + np.log(odds[index]),
            extension_count=count,
        )
