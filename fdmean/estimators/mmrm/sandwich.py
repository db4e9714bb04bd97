"""Bell and McCaffrey's bias-reduced sandwich, with Welch's degrees of freedom.

In coordinates where the total information is the identity, a cluster has the score u and the
information H. The covariance is the sum of the squares of (I - H)^(-1/2) u. The jackknife's,
which is Mancl and DeRouen's, is that of (I - H)^(-1) u.
"""

from functools import partial

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.block import Block
from fdmean.core.linalg import compute_psd_power
from fdmean.core.sample import Sample
from fdmean.estimators.mmrm.design import MmrmDesign
from fdmean.estimators.mmrm.reml import GlsFit
from fdmean.inference.cluster_sums import ArrayTuple, BlockSums, reduce_over_clusters
from fdmean.inference.sandwich import (
    BiasReduction,
    accumulate_meat,
    compute_cluster_df,
    compute_welch_df,
)


def compute_bias_reduced_sandwich(
    sample: Sample, design: MmrmDesign, gls_fit: GlsFit, contrasts: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return factors of the covariance and of the jackknife's excess, and the df of `contrasts`."""
    factor = gls_fit.covariance_factor
    whitened_contrasts = contrasts @ factor
    information, jackknife_meat, stratum_meats, *stratum_sums = reduce_over_clusters(
        sample,
        partial(_compute_subject_scores, design, gls_fit),
        partial(_summarize_clusters, whitened_contrasts),
        design.iter_chunks,
    )
    variance_sums, squared_variance_sums, information_sums, leverage_sums = stratum_sums
    mean_leverage = leverage_sums / np.maximum(information_sums, 1e-300)
    stratum_df = compute_cluster_df(variance_sums, squared_variance_sums, mean_leverage)
    stratum_variances = (whitened_contrasts @ stratum_meats * whitened_contrasts).sum(axis=2)
    df = compute_welch_df(stratum_variances + 1e-12 * information_sums, stratum_df)

    meat = stratum_meats.sum(axis=0)
    # The prior's share of the information is uncertainty that no residual shows, as when a factor
    # level has no events.
    prior_information = np.eye(len(information)) - information
    covariance_factor = factor @ compute_psd_power(meat + prior_information)
    correction_factor = factor @ compute_psd_power(jackknife_meat - meat)
    return covariance_factor, correction_factor, np.maximum(df, 1)


def _compute_subject_scores(design: MmrmDesign, gls_fit: GlsFit, block: Block) -> BlockSums:
    """Return each subject's u, H, arm indicator, and [weight, number of identical subjects]."""
    wide_data = design.build_wide_data(block)
    multiplicities = np.ones_like(wide_data.arm)
    if block.unit is None:
        wide_data, multiplicities = wide_data.collapse_duplicates()
    working = design.build_working_array(wide_data, gls_fit.coefficients)
    working[:, :, :-1] = working[:, :, :-1] @ gls_fit.covariance_factor
    precisions, _ = wide_data.compute_precisions(gls_fit.covariance)
    _, pattern_indices = wide_data.patterns
    weighted_precisions = wide_data.weight[:, None, None] * precisions[pattern_indices]
    products = working.swapaxes(1, 2) @ (weighted_precisions @ working)
    scores = products[:, :-1, -1]
    information = products[:, :-1, :-1]
    arm_indicator = np.eye(design.arm_count)[wide_data.arm]
    sizes = np.column_stack([wide_data.weight, multiplicities])
    return BlockSums((scores, information, arm_indicator, sizes))


def _summarize_clusters(
    contrasts: Floats,
    _cluster_ids: Ints | None,
    scores: Floats,
    leverage: Floats,
    arm_counts: Floats,
    sizes: Floats,
) -> ArrayTuple:
    """Return the information, the jackknife's meat, and by stratum the meat and the sums for df.

    There is a stratum for each arm, and one for the clusters that span arms.
    """
    bias_reduction = BiasReduction(leverage)
    corrected_scores = bias_reduction.correct_scores(scores)
    jackknife_scores = bias_reduction.correct_scores(corrected_scores)

    weights, multiplicities = sizes.T / arm_counts.sum(axis=1)
    spans_arms = np.count_nonzero(arm_counts, axis=1) > 1
    strata = np.vstack([(arm_counts.T > 0) & ~spans_arms, spans_arms]) * multiplicities
    projected = leverage @ contrasts.T
    contrast_information = np.einsum("uik,ki->uk", projected, contrasts)
    contrast_leverage = np.einsum("uik,uik->uk", projected, projected)
    variances = contrast_information * weights[:, None]  # A weight enters a variance twice.
    return (
        np.tensordot(multiplicities, leverage, 1),
        accumulate_meat(jackknife_scores, multiplicities),
        accumulate_meat(corrected_scores, strata),
        strata @ variances,
        strata @ variances**2,
        strata @ contrast_information,
        strata @ contrast_leverage,
    )
