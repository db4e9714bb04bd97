"""Each subject's baseline as a covariate whose slope is piecewise linear in time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.block import Block
from fdmean.core.group_statistics import GroupStatistics
from fdmean.core.sample import Sample
from fdmean.core.scaling import Scaling
from fdmean.core.terms import BASELINE, ModelTerms

MAX_BASELINE_KNOTS = 4  # The slope fades smoothly, and each knot costs some precision.
# Prior SD of the change in a standardized slope from knot to knot, under a link. With independent
# slopes, one extreme subject could determine each.
BASELINE_STEP_PRIOR_SD = 0.25


@dataclass(frozen=True, eq=False)
class BaselineBasis:
    """The baseline term's columns: the standardized baseline times a linear B-spline per knot."""

    knots: Floats
    offset: float | None  # If given, the baseline enters as log(baseline + offset).
    center: float = 0.0
    scale: float = 1.0

    @classmethod
    def from_sample(cls, targets: Sample, scaling: Scaling, times: Floats) -> BaselineBasis:
        """Choose knots among the scaled `times`, and standardize over all subjects of `targets`."""
        knots = np.unique(times)
        if len(knots) > MAX_BASELINE_KNOTS:
            probabilities = np.linspace(0, 1, MAX_BASELINE_KNOTS)
            knots = np.unique(np.quantile(times, probabilities, method="nearest"))
        offset = None
        if scaling.family.has_log_link:
            # The second bound applies to an outcome without zeros, whose event size is 0.
            half_event = scaling.event_size / scaling.typical_exposure / 2
            offset = max(half_event, np.exp(scaling.center) / 100)
        # A provisional center avoids cancellation in the variance.
        is_on_link_scale = offset is not None or scaling.family.is_identity
        provisional = cls(knots, offset, scaling.center if is_on_link_scale else 0.0)
        normalizers = compute_weight_normalizers(targets.statistics)
        sum_moments = partial(provisional._sum_moments, normalizers)
        mean, mean_square = targets.blocks.reduce(sum_moments, np.add)
        return cls(knots, offset, provisional.center + mean, np.sqrt(mean_square - mean**2))

    def evaluate_linear_basis(self, t: Floats) -> Floats:
        """Return the linear B-splines at `t`, (times, knots). They are constant past the knots."""
        knot_values = np.eye(len(self.knots))
        return np.column_stack([np.interp(t, self.knots, values) for values in knot_values])

    def append_columns(self, block: Block) -> Block:
        """Return `block` with the term's columns appended to x."""
        baseline = block.expand_to_rows(self._standardize(block))
        columns = baseline[:, None] * self.evaluate_linear_basis(block.t)
        return replace(block, x=np.column_stack([block.x, columns]))

    def extend_terms(self, terms: ModelTerms) -> ModelTerms:
        """Return `terms` followed by the baseline term."""
        term = replace(BASELINE, link_step_sd=BASELINE_STEP_PRIOR_SD)
        return terms.with_term(term, len(self.knots))

    def extend_sample(self, sample: Sample) -> Sample:
        """Return `sample` with the term's columns appended to x."""
        x_mean, x_sd = self._pad_moments(sample.statistics.x_mean, sample.statistics.x_sd)
        statistics = replace(sample.statistics, x_mean=x_mean, x_sd=x_sd)
        return Sample(sample.blocks.map(self.append_columns), statistics)

    def extend_scaling(self, scaling: Scaling) -> Scaling:
        """Return `scaling` extended to the term's columns, which are already standardized."""
        x_center, x_scale = self._pad_moments(scaling.x_center, scaling.x_scale)
        return replace(scaling, x_center=x_center, x_scale=x_scale)

    def _standardize(self, block: Block) -> Floats:
        """Return each subject's standardized baseline. It is 0 for a source, which has none."""
        assert block.baseline is not None
        values = block.baseline if self.offset is None else np.log(block.baseline + self.offset)
        return np.nan_to_num((values - self.center) / self.scale)

    def _pad_moments(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """Append a mean of 0 and an SD of 1 for each knot, along the last axis."""
        zeros = np.zeros((*mean.shape[:-1], len(self.knots)))
        return np.concatenate([mean, zeros], -1), np.concatenate([sd, zeros + 1], -1)

    def _sum_moments(self, normalizers: Floats, block: Block) -> Floats:
        """Return the weighted sums of the standardized baseline and of its square."""
        weights = block.weight * normalizers[block.group]
        return weights @ self._standardize(block)[:, None] ** [1, 2]


def compute_weight_normalizers(
    statistics: GroupStatistics, group_factors: Floats | float = 1.0
) -> Floats:
    """Return each group's multiplier that makes the weights of all subjects sum to 1.

    A group's total weight is proportional to its effective size times its `group_factors`.
    """
    group_weights = group_factors * statistics.effective_sizes
    return group_weights / group_weights.sum() / statistics.weight_sums
