"""Each group's working model: the point at which it is linearized, and its subjects' covariance."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Bools, Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.likelihood.covariance import MIN_VARIANCE, SubjectCovariance
from fdmean.estimators.spline.likelihood.covariance_scores import GroupResiduals
from fdmean.estimators.spline.likelihood.cross_products import compute_cross_products
from fdmean.estimators.spline.likelihood.detailed_covariance import (
    count_rows_by_interval,
    count_subjects_by_interval,
    estimate_detailed_covariance,
)
from fdmean.estimators.spline.likelihood.linearization import LinearizationPoint
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices
from fdmean.estimators.spline.likelihood.pooled_residuals import PooledResiduals
from fdmean.estimators.spline.likelihood.variance_components import (
    SOURCE_TOLERANCE,
    CovarianceEstimate,
    SubjectPrior,
    estimate_covariance,
    estimate_target_covariance,
    replace_eventless_groups,
)
from fdmean.estimators.spline.likelihood.working_mean import WorkingMeans, fit_working_means


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """What is needed to reduce one group's rows to an information matrix and a score."""

    linearization: LinearizationPoint
    mean_df: float  # The degrees of freedom that its mean used.
    covariance: SubjectCovariance
    cross_products: Floats | None  # None until they are computed from all the rows.
    subject_prior: SubjectPrior | None = None  # Under which a target's covariance is estimated.
    kernel_variances: dict[str, float] = field(default_factory=dict)  # Of a target's subjects.
    converged: bool = True  # Whether the estimate of `covariance` did.

    def with_covariance(self, estimate: CovarianceEstimate, index: int) -> "WorkingModel":
        """Return the model with the covariance of the group at `index` in `estimate`."""
        return replace(
            self,
            covariance=estimate.covariance[index],
            cross_products=None,
            kernel_variances=estimate.kernel_variances[index],
            converged=estimate.converged,
        )


class SubsetBatch(NamedTuple):
    """Some groups of the subset, which have the same link."""

    matrices: ModelMatrices
    is_complete: Bools  # Whether each group has all its rows here.


class PooledWorkingModels(NamedTuple):
    """The sources' working models, and what their subjects have in common."""

    models: list[WorkingModel]
    subject_prior: SubjectPrior  # In the sources' common unit.
    detailed_covariance: Floats  # From `estimate_detailed_covariance`.
    within_variance: float  # Of a row about its subject's level, including sampling variance.
    interval_subject_counts: Floats  # From `count_subjects_by_interval`.
    interval_row_counts: Floats  # From `count_rows_by_interval`.


def fit_target_models(
    batch: SubsetBatch, unpenalized_curves: Floats, subject_prior: SubjectPrior | None
) -> list[WorkingModel]:
    """Fit each group separately. Its first mean may follow `unpenalized_curves`, (size, any)."""
    means = fit_working_means(batch.matrices, unpenalized_curves, are_targets=True)
    estimate = estimate_target_covariance(
        means.matrices, means.residual, means.mean_df, subject_prior
    )
    models = _build_models(means, estimate.covariance, batch.is_complete, estimate.converged)
    return [
        replace(model, subject_prior=subject_prior, kernel_variances=variances)
        for model, variances in zip(models, estimate.kernel_variances, strict=True)
    ]


def fit_source_models(
    batches: Sequence[SubsetBatch], variance_ratios: Floats
) -> PooledWorkingModels:
    """Fit all the groups with one pooled covariance. See `PooledResiduals` for the ratios."""
    no_curves = np.zeros((batches[0].matrices.basis.size, 0))
    batch_means = [
        fit_working_means(batch.matrices, no_curves, are_targets=False) for batch in batches
    ]
    residuals = PooledResiduals(
        [GroupResiduals(means.matrices, means.residual, means.mean_df) for means in batch_means],
        variance_ratios,
    )
    estimate = estimate_covariance(residuals, config.SOURCE_STRUCTURE_PRIOR_COUNT, SOURCE_TOLERANCE)
    linearized = [means.matrices for means in batch_means]
    scaled = residuals.scale_to_batches(estimate.covariance)
    covariances = list(map(replace_eventless_groups, linearized, scaled))
    models = []
    for batch, means, covariance in zip(batches, batch_means, covariances, strict=True):
        models += _build_models(means, covariance, batch.is_complete, estimate.converged)

    typical = residuals.scale_to_typical_group(estimate.covariance)
    batch_residuals = [means.residual for means in batch_means]
    sampling_variances = [matrices.typical_sampling_variance for matrices in linearized]
    within_variance = typical.within_variance + np.median(np.concatenate(sampling_variances))
    return PooledWorkingModels(
        models,
        SubjectPrior(typical, residuals.log_scale_variance),
        estimate_detailed_covariance(linearized, covariances, batch_residuals, typical),
        float(np.clip(within_variance, MIN_VARIANCE, 1)),
        np.concatenate(list(map(count_subjects_by_interval, linearized))),
        np.concatenate(list(map(count_rows_by_interval, linearized))),
    )


def _build_models(
    means: WorkingMeans, covariance: SubjectCovariance, is_complete: Bools, converged: bool
) -> list[WorkingModel]:
    cross_products: Floats = np.zeros(0)
    if is_complete.any():
        cross_products = compute_cross_products(means.matrices, covariance)
    return [
        WorkingModel(
            point,
            means.mean_df[group],
            covariance[group],
            cross_products[group] if is_complete[group] else None,
            converged=converged,
        )
        for group, point in enumerate(means.points)
    ]
