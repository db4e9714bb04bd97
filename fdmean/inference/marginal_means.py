"""Marginal standardization: the average of the subjects' predicted means, with its errors."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.block import Block
from fdmean.core.sample import Sample
from fdmean.core.scaling import Scaling
from fdmean.inference.cluster_sums import ArrayTuple, BlockSums, reduce_over_clusters


class SubjectPredictions(NamedTuple):
    """A block's predicted means. Covariances are computed between cells, but not between sets."""

    weights: Floats  # Broadcasts to the shape of `means`.
    means: Floats  # (subjects, sets, cells), in units of y
    gradient_sum: Floats  # (sets, cells, predictors): the weighted sum of the means' derivatives


class MarginalAverage(NamedTuple):
    """Weighted means over subjects, on the standardized link scale."""

    estimate: Floats  # (sets, cells)
    gradient: Floats  # (sets, cells, predictors)
    sampling_covariance: Floats  # (sets, cells, cells): due to averaging over a finite sample
    influence_loadings: Floats  # (sets, cells, coordinates): its covariance with the fit's errors


def average_predictions(
    sample: Sample,
    scaling: Scaling,
    predict: Callable[[Scaling, Block], SubjectPredictions],
    influence: Floats | None = None,
    split: Callable[[Block], Iterable[Block]] | None = None,
    merges_clusters: bool = False,
) -> MarginalAverage:
    """Average `predict` over the subjects of `sample`, with clusters as the sampling units.

    `influence`, (clusters, coordinates), is each cluster's contribution to the fit's errors. A
    cluster's covariates can be associated with its residuals, as when a school's mean matters to
    a pupil. `split` and `merges_clusters` are those of `reduce_over_clusters`.
    """
    if scaling.family.is_identity:  # Standardized units avoid cancellation when y is far from 0.
        scaling = Scaling(0.0, 1.0, scaling.x_center, scaling.x_scale)
    sums, cross_products, influence_sums, gradient_sum = reduce_over_clusters(
        sample,
        partial(_weight_predictions, predict, scaling),
        partial(_summarize_clusters, influence),
        split,
        merges_clusters,
    )
    weight_sums, weighted_sums = np.split(sums, 2, axis=1)
    means = weighted_sums / weight_sums
    estimate = scaling.family.link(means) - scaling.center
    denominator = (weight_sums * scaling.compute_mean_derivative(estimate))[:, :, None]

    # Maps a cluster's [weights, weighted means] to its contribution to the error of `estimate`.
    identity = np.broadcast_to(np.eye(means.shape[1]), (*means.shape, means.shape[1]))
    centering = np.concatenate([-means[:, :, None] * identity, identity], axis=2) / denominator
    squared_weight_sums = cross_products.diagonal(axis1=1, axis2=2)[:, : means.shape[1]]
    bessel_factor = np.maximum(1 - squared_weight_sums / weight_sums**2, 1e-12)
    corrected = centering / np.sqrt(bessel_factor)[:, :, None]
    covariance = corrected @ cross_products @ corrected.swapaxes(1, 2)
    return MarginalAverage(
        estimate, gradient_sum / denominator, covariance, centering @ influence_sums
    )


def _weight_predictions(
    predict: Callable[[Scaling, Block], SubjectPredictions], scaling: Scaling, block: Block
) -> BlockSums:
    """Return each subject's [weights, weighted means], (subjects, sets, 2 * cells)."""
    weights, means, gradient_sum = predict(scaling, block)
    moments = np.concatenate([np.broadcast_to(weights, means.shape), weights * means], axis=2)
    return BlockSums((moments,), (gradient_sum,))


def _summarize_clusters(
    influence: Floats | None, cluster_ids: Ints | None, moments: Floats
) -> ArrayTuple:
    """Return the sum of the clusters' `moments`, and their products with self and `influence`."""
    by_set = moments.transpose(1, 2, 0)
    cluster_influence = np.zeros((len(moments), 0)) if influence is None else influence[cluster_ids]
    return moments.sum(axis=0), by_set @ by_set.swapaxes(1, 2), by_set @ cluster_influence
