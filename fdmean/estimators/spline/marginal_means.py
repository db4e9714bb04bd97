"""Convert spline curves at the average of x to population means.

A curve or an effect is an augmented array here. Its last axis holds the estimate, followed by the
row of a covariance factor.
"""

from functools import partial

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.baseline_term import compute_weight_normalizers
from fdmean.core.block import Block, iter_groups
from fdmean.core.sample import Sample
from fdmean.core.scaling import Scaling
from fdmean.core.terms import BASELINE, ModelTerms, Term
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.inference.cluster_sums import (
    ArrayTuple,
    BlockSums,
    count_clusters,
    reduce_over_clusters,
)
from fdmean.inference.marginal_means import SubjectPredictions, average_predictions

LEVEL_COUNT = 17  # Levels at which a non-collapsible link is averaged. Other links need one.


def compute_marginal_means(
    sample: Sample,
    scaling: Scaling,
    terms: ModelTerms,
    curves: Floats,
    effects: Floats,
    influence: Floats | None = None,
    baseline_basis: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Return standardized `curves` averaged over x in `sample`, and the average's independent SE.

    `curves` is (curves, basis size, augmented) and `effects` is (columns of x, augmented), with
    zeros for terms that are not averaged. `influence` is that of `CoefficientUncertainty`.
    `baseline_basis`, (basis size, knots), gives the baseline's slope at each spline coefficient.
    """
    coefficients = curves.reshape(-1, curves.shape[2])
    baseline = terms[BASELINE]
    normalizers = compute_weight_normalizers(sample.statistics)
    if baseline_basis is None:  # The average depends only on the level, so it is interpolated.
        level_count = 1 if scaling.family.collapsible_scale else LEVEL_COUNT
        levels = np.linspace(coefficients[:, 0].min(), coefficients[:, 0].max(), level_count)
        interpolation = np.transpose(
            [np.interp(coefficients[:, 0], levels, values) for values in np.eye(level_count)]
        )
        slopes = np.zeros((level_count, curves.shape[2]))
    else:
        levels = coefficients[:, 0]
        interpolation = np.eye(len(levels))
        slopes = np.tile(baseline_basis @ effects[baseline.columns], (len(curves), 1))
        if scaling.family.has_log_link:
            # Otherwise one group's high rate could be combined with another's extreme baseline.
            rates = np.exp(curves[:, :, 0].mean(axis=1))
            normalizers = compute_weight_normalizers(sample.statistics, rates)
    constant_effects = np.delete(effects, baseline.columns, axis=0)
    constant_effects = np.repeat(constant_effects[:, None], len(levels), axis=1)
    level_effects = np.concatenate([constant_effects, slopes[None]])

    predictor_coefficients = np.vstack([levels, level_effects[:, :, 0]])
    predict = partial(_predict_subjects, normalizers, baseline, predictor_coefficients)
    average = average_predictions(sample, scaling, predict, influence, merges_clusters=True)
    gradient = average.gradient[:, 0]
    loadings = average.influence_loadings[:, 0]
    independent_variance = average.sampling_covariance[:, 0, 0] - (loadings**2).sum(axis=1)
    independent_se = interpolation @ np.sqrt(np.maximum(independent_variance, 0))

    level_factor = np.einsum("px,xpk->pk", gradient[:, 1:], level_effects[:, :, 1:])
    level_factor[:, : loadings.shape[1]] += loadings
    factor = interpolation @ gradient[:, :1] * coefficients[:, 1:] + interpolation @ level_factor
    estimate = coefficients[:, 0] + interpolation @ (average.estimate[:, 0] - levels)
    averaged = np.column_stack([estimate, factor])
    return averaged.reshape(curves.shape), independent_se.reshape(len(curves), -1)


def _predict_subjects(
    normalizers: Floats, baseline: Term, coefficients: Floats, scaling: Scaling, block: Block
) -> SubjectPredictions:
    """Return each subject's mean at each level.

    `coefficients` is (predictors, levels). The predictors are 1, x without the baseline's columns,
    and the baseline.
    """
    weights = block.weight * normalizers[block.group]
    x = (block.x - scaling.x_center) / scaling.x_scale
    baseline_values = x[:, baseline.columns].sum(axis=1)  # Its linear B-splines sum to 1.
    x = np.column_stack([np.ones(len(x)), np.delete(x, baseline.columns, axis=1), baseline_values])
    subject_x = block.sum_per_subject(x) / block.row_counts[:, None]
    if scaling.family.collapsible_scale or np.allclose(x, block.expand_to_rows(subject_x)):
        linear_predictor = subject_x @ coefficients
        means = scaling.compute_mean(linear_predictor)
        weighted_x = subject_x.T * weights
    else:
        linear_predictor = x @ coefficients
        mean_sums = block.sum_per_subject(scaling.compute_mean(linear_predictor))
        means = mean_sums / block.row_counts[:, None]
        weighted_x = x.T * block.expand_to_rows(weights / block.row_counts)
    gradient_sum = weighted_x @ scaling.compute_mean_derivative(linear_predictor)
    return SubjectPredictions(weights[:, None, None], means[:, :, None], gradient_sum.T[:, None])


def compute_log_calibration(
    sample: Sample,
    basis: SplineBasis,
    scaling: Scaling,
    baseline: Term,
    curves: Floats,
    effects: Floats,
    selection_ratios: Floats,
) -> Floats:
    """Return the augmented log of the factor that converts log-link `curves` to marginal means.

    The average of exp(x' effects) explodes if a skewed covariate is not quite log-linear. The ratio
    of observed to fitted means estimates the same factor, and is stable. The fitted means include
    the `baseline` term. Each target's ratio is divided by its `selection_ratios`, the part due to
    dropout. The ratios are then pooled, which randomization justifies. The last entry of the
    result is the ratio's independent SE.
    """
    statistics = sample.statistics
    coefficients = np.array([np.vstack([curve, effects[baseline.columns]]) for curve in curves])
    sum_block = partial(_sum_calibration_block, basis, scaling, baseline, coefficients[:, :, 0])
    sums, cross_products, cluster_counts, gradient = reduce_over_clusters(
        sample, sum_block, _summarize_calibration, merges_clusters=True
    )
    observed, fitted = sums.T
    # Half an event keeps the ratio of a group without events above zero.
    event_rate = scaling.event_size / scaling.typical_exposure
    observed = np.maximum(observed, event_rate * statistics.weight_sums / statistics.row_counts / 2)
    ratios = observed / fitted
    group_weights = statistics.effective_sizes
    if baseline.width:
        group_weights = group_weights * (fitted / statistics.weight_sums)
    contributions = ratios / selection_ratios * group_weights / group_weights.sum()
    fractions = contributions / contributions.sum()

    residual_contrast = np.column_stack([np.ones(len(ratios)), -ratios])
    variances = np.einsum("ga,gab,gb->g", residual_contrast, cross_products, residual_contrast)
    sizes = cluster_counts if count_clusters(statistics) else statistics.effective_sizes
    variances = variances / observed**2 * (sizes / np.maximum(sizes - 1, 1))

    log_factor = -np.einsum("g,gj,gjk->k", fractions / fitted, gradient, coefficients)
    log_factor[0] = np.log(contributions.sum())
    log_factor[-1] = np.sqrt(fractions**2 @ variances)
    return log_factor


def _sum_calibration_block(
    basis: SplineBasis, scaling: Scaling, baseline: Term, coefficients: Floats, block: Block
) -> BlockSums:
    """Return the weighted observed and fitted means, (subjects, targets, 2), and their gradient."""
    subject_means = np.zeros((len(block.weight), len(coefficients), 2))
    gradient = np.zeros(coefficients.shape)
    average_curve = coefficients.mean(axis=0)[: basis.size]
    event_rate = scaling.event_size / scaling.typical_exposure
    for target, rows in iter_groups(block):
        exposure = np.ones(len(rows.t)) if rows.exposure is None else rows.exposure
        weights = exposure / rows.expand_to_rows(rows.sum_per_subject(exposure))
        splines = basis.build_design_matrix(rows.t)
        # Events allowing, a subject observed only while the curve is low gets no less weight.
        expected = rows.sum_per_subject(weights * scaling.compute_mean(splines @ average_curve))
        subject_weights = rows.weight * (np.exp(scaling.center) + event_rate)
        weights *= rows.expand_to_rows(subject_weights / (expected + event_rate))

        curve, slopes = np.split(coefficients[target], [basis.size])
        baseline_x = rows.x[:, baseline.columns]
        fitted = weights * scaling.compute_mean(splines @ curve + baseline_x @ slopes)
        gradient[target] = np.append(fitted @ splines, fitted @ baseline_x)
        is_in_target = block.group == target
        subject_means[is_in_target, target, 0] = rows.sum_per_subject(weights * rows.y)
        subject_means[is_in_target, target, 1] = rows.sum_per_subject(fitted)
    return BlockSums((subject_means,), (gradient,))


def _summarize_calibration(_cluster_ids: Ints | None, means: Floats) -> ArrayTuple:
    """Return each target's sums of `means`, their cross products, and its number of clusters."""
    cluster_counts = np.count_nonzero(means[:, :, 1], axis=0).astype(float)
    return means.sum(axis=0), np.einsum("uga,ugb->gab", means, means), cluster_counts
