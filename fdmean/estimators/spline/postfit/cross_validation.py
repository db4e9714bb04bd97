"""Cross-validation of borrowing, on held-out target subjects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.blas_threads import limit_blas_threads
from fdmean.core.block import Block
from fdmean.core.sample import Sample
from fdmean.core.subsampling import compute_subject_keys
from fdmean.estimators.estimates import CrossValidationResult
from fdmean.estimators.spline.design import SINGLE_CURVE_WEIGHTS, SplineDesign
from fdmean.estimators.spline.fitted import SplineFit
from fdmean.estimators.spline.gaussian import Information
from fdmean.estimators.spline.likelihood.cross_products import (
    compute_cross_products,
    iter_subject_chunks,
)
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices
from fdmean.estimators.spline.likelihood.replicates import merge_replicates
from fdmean.estimators.spline.solver import solve_single_curve

MAX_FOLDS = 10


@limit_blas_threads
def run_cross_validation(target: Sample, fit: SplineFit, seed: int) -> CrossValidationResult:
    """Refit `target` without each fold of clusters, both with and without the sources of `fit`.

    The subject covariance stays that of `fit`, so a refit only sums the other folds' information.
    """
    block = target.collect_block()
    subject_count = len(block.weight)
    cluster_ids = np.arange(subject_count) if block.unit is None else block.unit
    cluster_weights = np.bincount(cluster_ids, block.weight)
    cluster_keys = np.bincount(cluster_ids, compute_subject_keys(block, target.statistics))
    fold_count = min(MAX_FOLDS, len(cluster_weights))
    # Ordering clusters by their data makes the folds independent of row order and labels.
    cluster_order = np.lexsort((cluster_weights, cluster_keys))
    cluster_folds = np.empty(len(cluster_order), np.intp)
    permutation = np.random.default_rng(seed).permutation(len(cluster_order))
    cluster_folds[cluster_order] = permutation % fold_count
    folds = [np.flatnonzero(cluster_folds[cluster_ids] == fold) for fold in range(fold_count)]

    weights = block.weight / block.weight.sum()
    block = replace(block, weight=weights * target.statistics.effective_sizes[0])
    losses = _compute_held_out_losses(merge_replicates(block, fit.basis), fit, folds)

    improvements = losses[1] - losses[0]
    cluster_scores = np.bincount(cluster_ids, weights * (improvements - weights @ improvements))
    effective_size = float(cluster_weights.sum() ** 2 / (cluster_weights @ cluster_weights))
    df = max(effective_size - 1, 1.0)
    se = float(np.linalg.norm(cluster_scores) * np.sqrt(effective_size / df))
    with_sources, without_sources = (losses @ weights).tolist()
    return CrossValidationResult(with_sources, without_sources, se, df, subject_count, fold_count)


def _compute_held_out_losses(block: Block, fit: SplineFit, folds: Sequence[Ints]) -> Floats:
    """Return each subject's loss with and without sources, (2, subjects). `folds` index them."""
    fold_chunks = [
        list(map(fit.build_matrices, iter_subject_chunks(block.select_subjects(subjects))))
        for subjects in folds
    ]
    fold_products = [
        sum(compute_cross_products(matrices, fit.subject_covariance)[0] for matrices in chunks)
        for chunks in fold_chunks
    ]
    design = SplineDesign(fit.basis, fit.scaling, SINGLE_CURVE_WEIGHTS)
    priors = [fit.build_curve_prior(block.t, borrow) for borrow in (True, False)]
    losses = np.empty((len(priors), len(block.weight)))
    for fold, (subjects, chunks) in enumerate(zip(folds, fold_chunks, strict=True)):
        training_products = np.delete(np.array(fold_products), fold, axis=0).sum(axis=0)
        information = Information.from_cross_products(training_products)
        for prior_index, prior in enumerate(priors):
            coefficients = solve_single_curve(design, information, prior).posterior.mean
            chunk_losses = [_compute_subject_mse(matrices, coefficients) for matrices in chunks]
            losses[prior_index, subjects] = np.concatenate(chunk_losses)
    return losses


def _compute_subject_mse(matrices: ModelMatrices, coefficients: Floats) -> Floats:
    """Return each subject's mean squared error about the mean that `coefficients` give."""
    block = matrices.block
    means = matrices.scalings[0].compute_mean(matrices.compute_linear_predictor(coefficients[None]))
    return block.sum_per_subject((block.y - means) ** 2) / block.row_counts
