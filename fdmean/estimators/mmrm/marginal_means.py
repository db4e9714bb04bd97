"""Each arm's mean at each visit, over the covariates and baselines of all the arms' subjects."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.block import Block
from fdmean.core.linalg import compute_psd_power
from fdmean.core.sample import Sample
from fdmean.core.scaling import Scaling
from fdmean.core.terms import BASELINE, COVARIATES
from fdmean.estimators.mmrm.design import CELL_MEANS, MmrmDesign
from fdmean.inference.marginal_means import SubjectPredictions, average_predictions


class MarginalMeans(NamedTuple):
    """Means on the standardized link scale, with a row for each cell: each arm's visits in turn."""

    estimate: Floats
    gradient: Floats  # (cells, coefficients)
    sampling_factor: Floats  # A factor of the covariance due to averaging over a finite sample.


def compute_arm_marginal_means(
    sample: Sample, design: MmrmDesign, coefficients: Floats
) -> MarginalMeans:
    """Return the marginal means under the standardized `coefficients`."""
    coefficient_terms = design.coefficient_terms
    cell_count = coefficient_terms[CELL_MEANS].width
    if cell_count == design.coefficient_count:
        return MarginalMeans(coefficients, np.eye(cell_count), np.zeros((cell_count, 0)))
    predict = partial(_predict_subjects, design, coefficients)
    average = average_predictions(sample, design.scaling, predict, split=design.iter_chunks)

    level_gradient, x_gradient = np.split(average.gradient[0], [1], axis=1)
    gradient = np.zeros((cell_count, design.coefficient_count))
    gradient[:, coefficient_terms[CELL_MEANS].columns] = level_gradient * np.eye(cell_count)
    covariate_gradient = x_gradient[:, design.x_terms[COVARIATES].columns]
    gradient[:, coefficient_terms[COVARIATES].columns] = covariate_gradient
    if design.has_baseline:
        visit_indicator = np.tile(np.eye(design.modeled_visit_count), (design.arm_count, 1))
        baseline_gradient = x_gradient[:, design.x_terms[BASELINE].columns]
        gradient[:, coefficient_terms[BASELINE].columns] = visit_indicator * baseline_gradient
    sampling_factor = compute_psd_power(average.sampling_covariance[0])
    return MarginalMeans(average.estimate[0], gradient, sampling_factor)


def _predict_subjects(
    design: MmrmDesign, coefficients: Floats, scaling: Scaling, block: Block
) -> SubjectPredictions:
    """Return each subject's mean in every cell. The predictors are 1 and the columns of x."""
    visit_count = design.modeled_visit_count
    subject_count = len(block.weight)
    coefficient_terms = design.coefficient_terms
    baseline_columns = design.x_terms[BASELINE].columns
    levels = coefficients[coefficient_terms[CELL_MEANS].columns].reshape(-1, visit_count)
    effects = np.zeros((visit_count, design.x_terms.column_count))
    covariate_effects = coefficients[coefficient_terms[COVARIATES].columns]
    effects[:, design.x_terms[COVARIATES].columns] = covariate_effects

    x = block.sum_per_subject(design.standardize_covariates(block)) / block.row_counts[:, None]
    x = np.repeat(x[:, None], visit_count, axis=1)  # (subjects, visits, columns)
    weights = np.repeat(design.normalize_weights(block)[:, None], visit_count, axis=1)
    if design.is_pooled:
        weights *= design.compute_relative_exposure(block)
    if design.has_baseline:
        effects[:, baseline_columns] = coefficients[coefficient_terms[BASELINE].columns, None]
    if design.has_baseline and scaling.family.has_log_link:
        # A log link must not be extrapolated. With these weights, the arms' means average to that
        # of the subjects in their own arms. A dropout counts as the nearest subject who remained.
        weights *= np.exp(levels)[block.group]
        minima = design.visit_statistics.baseline_min[:, design.is_modeled][block.group, :, None]
        maxima = design.visit_statistics.baseline_max[:, design.is_modeled][block.group, :, None]
        x[:, :, baseline_columns] = x[:, :, baseline_columns].clip(minima, maxima)

    linear_predictor = levels + np.einsum("ivx,vx->iv", x, effects)[:, None]
    weighted_derivative = weights[:, None] * scaling.compute_mean_derivative(linear_predictor)
    predictors = np.concatenate([np.ones((subject_count, visit_count, 1)), x], axis=2)
    gradient_sum = np.einsum("iav,ivx->avx", weighted_derivative, predictors)
    return SubjectPredictions(
        np.tile(weights, design.arm_count)[:, None],
        scaling.compute_mean(linear_predictor).reshape(subject_count, 1, -1),
        gradient_sum.reshape(1, levels.size, -1),
    )
