"""Check the mixed model's assumption of equal variances across arms."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.mmrm.reml import GlsFit
from fdmean.estimators.mmrm.wide_data import WideData

MAX_VARIANCE_RATIO = 1.25  # At this ratio a 5% test rejects 8% of true null hypotheses.
Z_THRESHOLD = 3.0  # Arms of equal variance exceed this with probability 0.003.


class VarianceRatios(NamedTuple):
    """Each arm's residual variance as a multiple of the shared one."""

    ratios: Floats
    subject_counts: Floats
    effective_visit_count: float  # the number of independent visits that would show a ratio as well

    @property
    def df_fraction(self) -> float:
        """Return Satterthwaite's df of the pooled covariance as a fraction of its nominal df."""
        df = self.subject_counts - 1
        return float((df @ self.ratios) ** 2 / (df @ self.ratios**2) / df.sum())

    def is_pooling_misleading(self, mean_visit_sizes: Floats) -> bool:
        """Return whether variances differ significantly and pooling misstates a contrast's.

        `mean_visit_sizes` has each arm's mean number of subjects at a visit.
        """
        pooled_ratio = np.average(self.ratios, weights=mean_visit_sizes - 1)
        is_misstated = False
        is_significant = False
        for pair in map(list, combinations(range(len(self.ratios)), 2)):
            ratios = self.ratios[pair]
            contrast_ratio = np.average(ratios, weights=1 / mean_visit_sizes[pair])
            is_misstated |= abs(np.log(contrast_ratio / pooled_ratio)) > np.log(MAX_VARIANCE_RATIO)
            se = np.sqrt((2 / (self.subject_counts[pair] - 1) / self.effective_visit_count).sum())
            is_significant |= abs(np.log(ratios[0] / ratios[1])) > Z_THRESHOLD * se
        return is_misstated and is_significant


def estimate_variance_ratios(
    wide_data: WideData, gls_fit: GlsFit, subject_counts: Floats
) -> VarianceRatios:
    """Return each arm's mean squared standardized residual, relative to the pooled value."""
    variances = gls_fit.covariance.diagonal()
    residual_contrast = np.append(-gls_fit.coefficients, 1)
    squared_residuals = np.concatenate(
        [
            (chunk.build_design_array() @ residual_contrast) ** 2 @ (1 / variances)
            for chunk in wide_data.iter_chunks()
        ]
    )
    observed_mask = wide_data.observed_mask
    row_counts = np.bincount(wide_data.arm, wide_data.weight * observed_mask.sum(axis=1))
    residual_df = row_counts * (1 - 1 / subject_counts)
    ratios = np.bincount(wide_data.arm, squared_residuals) / residual_df + 1e-12
    pooled_ratio = np.average(ratios, weights=subject_counts - 1)

    correlation = gls_fit.covariance / np.sqrt(np.outer(variances, variances))
    pair_counts = observed_mask.T * wide_data.weight @ observed_mask
    squared_correlation_sum = (pair_counts * correlation**2).sum()
    effective_visit_count = row_counts.sum() ** 2 / subject_counts.sum() / squared_correlation_sum
    return VarianceRatios(ratios / pooled_ratio, subject_counts, float(effective_visit_count))
