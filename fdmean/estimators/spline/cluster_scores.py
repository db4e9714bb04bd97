"""Scores summed by cluster and target, and the correlation between a pair's subjects.

A cell is one cluster's subjects in one target. A pair is a cluster whose cells have one subject.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.linalg import compute_psd_power
from fdmean.estimators.spline import config
from fdmean.estimators.spline.design import SplineDesign
from fdmean.estimators.spline.likelihood import pooled_rate
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices
from fdmean.estimators.spline.likelihood.sample_reducer import SampleReducer, WorkingModels
from fdmean.inference.cluster_sums import count_clusters, sum_by_cluster

# The columns of F in `ClusterScores`.
RESIDUAL = 0
LEVEL = 1
SHARED = slice(2, None)


@dataclass(frozen=True, eq=False)
class ClusterScores:
    """Weighted sums over each cell's subjects. The first two axes are (clusters, targets).

    F has a column of residuals, one of ones, and one for each curve that a pair may share.
    """

    scores: Floats  # F' V^-1 [B, X]
    products: Floats  # F' V^-1 F
    weight_sums: Floats
    subject_counts: Floats

    @classmethod
    def from_reducer(
        cls,
        reducer: SampleReducer,
        design: SplineDesign,
        targets: WorkingModels,
        coefficients: Floats,
        shared_curves: Sequence[Floats],
    ) -> ClusterScores:
        """Sum over the targets' rows, with residuals about the design's `coefficients`."""
        cluster_count = count_clusters(reducer.sample.statistics)
        by_target = [design.build_coefficient_contrast(target) @ coefficients for target in targets]
        if reducer.is_pooled:
            transforms = reducer.compute_score_transforms(design.basis, targets)
            tasks = [
                partial(_sum_pooled_cells, transforms[target], by_target[target], cluster_count)
                for target in targets
            ]
        else:
            tasks = [
                partial(
                    _sum_cells,
                    model.covariance,
                    by_target[target],
                    shared_curves[target],
                    cluster_count,
                )
                for target, model in targets.items()
            ]
        sums = np.stack(reducer.sum_over_targets(design.basis, targets, tasks), axis=1)
        width = len(by_target[0])
        return cls(sums[..., :width], sums[..., width:-1], sums[..., 0, -1], sums[..., 1, -1])

    def estimate_coupling(self) -> Floats:
        """Return each cluster's K, for which its precision is V^-1 + V^-1 S K S' V^-1.

        V is block diagonal and S holds the shared curves. The covariance between two cells is
        S P S', with a diagonal P. K has shape (clusters, targets, curves, targets, curves), and is
        zero unless the clusters are pairs.
        """
        curve_products = self.products[:, :, SHARED, SHARED]
        cluster_count, target_count, curve_count, _ = curve_products.shape
        shape = cluster_count, target_count, curve_count, target_count, curve_count
        pair_count = np.count_nonzero(self.subject_counts.sum(axis=1) > 1)
        if not curve_count or self.subject_counts.max() > 1 or pair_count < config.MIN_PAIRS:
            return np.zeros(shape)
        root_weights = np.sqrt(np.where(self.weight_sums > 0, self.weight_sums, 1.0))
        correlations = self._estimate_correlations(root_weights)
        scales = np.repeat(root_weights, curve_count, axis=1)
        between = np.kron(1 - np.eye(target_count), np.diag(correlations))
        between = between / scales[:, None] / scales[..., None]
        within = np.einsum("ugkl,gh->ugkhl", curve_products, np.eye(target_count))
        system = np.eye(target_count * curve_count) + between @ within.reshape(between.shape)
        return -np.linalg.solve(system, between).reshape(shape)

    def _estimate_correlations(self, root_weights: Floats) -> Floats:
        """Return the moment estimate in [0, 1] of each shared curve's correlation within pairs."""
        curve_products = self.products[:, :, SHARED, SHARED]
        scores = self.products[:, :, RESIDUAL, SHARED] / root_weights[:, :, None]
        information = curve_products / root_weights[:, :, None, None]
        # Relative to the same subjects' squared scores, a correlation near 1 is far more precise.
        is_pair = self.subject_counts.sum(axis=1) > 1
        squared_scores = (scores[is_pair] ** 2).sum(axis=(0, 1)) + 1e-100
        calibration = np.einsum("ugkk->k", curve_products[is_pair]) / squared_scores
        observed = calibration * _sum_products_between_cells(scores)
        return np.linalg.lstsq(_sum_products_between_cells(information), observed)[0].clip(0, 1)


def build_shared_curves(targets: WorkingModels, curve_count: int) -> list[Floats]:
    """Return the subjects' principal components in each target's scale, (knots, curve_count).

    The directions are the leading eigenvectors of the targets' mean random-effect covariance. Each
    target multiplies them by the square root of its own covariance.
    """
    covariances = np.concatenate([model.covariance.random_covariance for model in targets.values()])
    _, eigenvectors = np.linalg.eigh(covariances.mean(axis=0))
    leading_eigenvectors = eigenvectors[:, ::-1][:, :curve_count]
    return list(compute_psd_power(covariances) @ leading_eigenvectors)


def _sum_products_between_cells(values: Floats) -> Floats:
    """Sum the products of `values`, (clusters, targets, ...), over a cluster's distinct cells."""
    return (values.sum(axis=1) ** 2 - (values**2).sum(axis=1)).sum(axis=0)


def _sum_cells(
    covariance: SubjectCovariance,
    coefficients: Floats,
    shared_curves: Floats,
    cluster_count: int,
    matrices: ModelMatrices,
) -> Floats:
    """Return the fields of one target's `ClusterScores`, concatenated along the last axis."""
    block = matrices.block
    interval, fraction = matrices.random_design
    curves = shared_curves[interval] + np.diff(shared_curves, axis=0)[interval] * fraction[:, None]
    residual = matrices.compute_residuals(coefficients[None])
    columns = np.column_stack([residual, np.ones(len(residual)), curves])
    solved = np.column_stack(
        [covariance.predict_random_effects(matrices, column)[1] for column in columns.T]
    )
    scores = matrices.compute_subject_products(solved)[:, :-1].swapaxes(1, 2)
    products = block.sum_per_subject(solved[:, :, None] * columns[:, None])
    sums = np.concatenate([scores, products, np.ones((*products.shape[:2], 1))], axis=2)
    sums *= block.weight[:, None, None]
    sums[:, 1, -1] = 1  # The subject count is not weighted.
    return sum_by_cluster(block.cluster_ids, sums, cluster_count)


def _sum_pooled_cells(
    transform: Floats, coefficients: Floats, cluster_count: int, matrices: ModelMatrices
) -> Floats:
    """Return `_sum_cells` for a pooled rate. F has no shared curves, so cells are not coupled."""
    residual = matrices.compute_residuals(coefficients[None])
    columns = np.column_stack([residual, np.ones(len(residual))])
    scores = pooled_rate.compute_subject_scores(matrices, transform, columns)
    products = np.zeros((matrices.subject_count, 2, 2))
    products[:, :, LEVEL] = scores[:, :, : matrices.basis.size].sum(axis=2)  # The basis sums to 1.
    sizes = np.column_stack([matrices.block.weight, np.ones(matrices.subject_count)])
    sums = np.concatenate([scores, products, sizes[:, :, None]], axis=2)
    return sum_by_cluster(matrices.block.cluster_ids, sums, cluster_count)
