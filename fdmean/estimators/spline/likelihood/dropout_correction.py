"""The error that an estimated covariance adds to the mean under selective dropout.

The mean then depends on how the covariance extrapolates the dropouts' values. The sandwich treats
the covariance as known, and can be half of what it should be. The extrapolation is also linear,
which is only approximately right for events and skewed amounts.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.block import Block, concatenate_blocks
from fdmean.core.family_selection import bin_rows_by_time
from fdmean.estimators.spline import config
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.cross_products import compute_subject_scores
from fdmean.estimators.spline.likelihood.intensity_terms import compute_association_z
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices
from fdmean.estimators.spline.likelihood.variance_components import estimate_target_covariance
from fdmean.estimators.spline.likelihood.working_model import WorkingModel

SUBSAMPLE_COUNT = 15
# A subsample has half of the group's subjects, within these limits.
MIN_SUBSAMPLE_SIZE = 8
MAX_SUBSAMPLE_SIZE = 64  # Enough for a stable covariance.


class DropoutCorrection(NamedTuple):
    """One group's adjustments for dropout that depends on the outcome."""

    score_covariance: Floats  # Of the total score, over estimates of the subject covariance.
    selection_ratio: float  # Observed over fitted mean under a log link: 1 + the mean residual.

    @classmethod
    def build_neutral(cls, coefficient_count: int) -> DropoutCorrection:
        """Return the correction that changes nothing."""
        return cls(np.zeros((coefficient_count, coefficient_count)), 1.0)


def compute_dropout_correction(
    matrices: ModelMatrices, model: WorkingModel, coefficients: Floats, subject_keys: Floats
) -> DropoutCorrection:
    """Return one group's correction, from covariances that are estimated on subsamples.

    It is neutral unless the subjects' residuals are associated with their last visit times.
    `subject_keys` orders the subjects independently of row order and labels.
    """
    block = matrices.block
    linearized = matrices.linearize([model.linearization])
    residual = linearized.compute_residuals(coefficients[None])
    damped_residual = np.arcsinh(residual * np.sqrt(matrices.row_weight))
    levels = block.sum_per_subject(damped_residual) / block.row_counts
    z = compute_association_z(block.t[block.start[1:] - 1], levels, block.weight)
    if abs(z) < config.INFORMATIVE_Z_THRESHOLD or matrices.subject_count < 2 * MIN_SUBSAMPLE_SIZE:
        return DropoutCorrection.build_neutral(len(coefficients))

    subsample_size = min(matrices.subject_count // 2, MAX_SUBSAMPLE_SIZE)
    size_ratio = matrices.subject_count / subsample_size
    subsamples = _draw_subsamples(block, subject_keys, subsample_size)
    covariances = _estimate_covariances(subsamples, matrices, model, coefficients, size_ratio)
    total_scores = [
        compute_subject_scores(linearized, covariances[index], residual).sum(axis=0)
        for index in range(SUBSAMPLE_COUNT)
    ]
    score_covariance = np.cov(total_scores, rowvar=False) / (size_ratio - 1)
    if linearized.has_link:
        time_bins, bin_means = bin_rows_by_time(replace(block, y=residual))
        extrapolated = compute_subject_scores(linearized, model.covariance, bin_means[time_bins])
        bias = config.DROPOUT_BIAS_FRACTION * extrapolated.sum(axis=0)
        score_covariance += np.outer(bias, bias)

    residual_sums = block.sum_per_subject(residual * linearized.working_weight)
    weight_sums = block.sum_per_subject(linearized.working_weight) + 1e-100
    mean_residual = float(np.average(residual_sums / weight_sums, weights=block.weight))
    return DropoutCorrection(score_covariance, 1 + mean_residual)


def _draw_subsamples(block: Block, subject_keys: Floats, subsample_size: int) -> Block:
    """Return SUBSAMPLE_COUNT subsamples as the groups of one block, weighted up to `block`."""
    ranks = np.argsort(np.argsort(subject_keys))
    size_ratio = len(ranks) / subsample_size
    # A weight that stands for many identical subjects varies only as its square root.
    weight_sd = np.minimum(block.weight, np.sqrt(block.weight))
    rng = np.random.default_rng(0)
    subsamples = []
    for index in range(SUBSAMPLE_COUNT):
        is_drawn = rng.permutation(len(ranks))[ranks] < subsample_size
        weights = block.weight + weight_sd * (size_ratio * is_drawn - 1)
        reweighted = replace(block, group=np.full(len(weights), index), weight=weights)
        subsamples.append(reweighted.select_subjects(np.flatnonzero(weights)))
    return concatenate_blocks(subsamples)


def _estimate_covariances(
    subsamples: Block,
    matrices: ModelMatrices,
    model: WorkingModel,
    coefficients: Floats,
    size_ratio: float,
) -> SubjectCovariance:
    """Return each subsample's covariance. `size_ratio` is the group's size over a subsample's."""
    stacked = ModelMatrices(subsamples, matrices.basis, matrices.scalings * SUBSAMPLE_COUNT)
    stacked = stacked.linearize([model.linearization] * SUBSAMPLE_COUNT)
    residual = stacked.compute_residuals(np.tile(coefficients, (SUBSAMPLE_COUNT, 1)))
    mean_df = np.full(SUBSAMPLE_COUNT, size_ratio * model.mean_df)
    return estimate_target_covariance(stacked, residual, mean_df, model.subject_prior).covariance
