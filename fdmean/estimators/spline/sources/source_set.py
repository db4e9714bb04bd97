"""All the sources on one basis and in one unit, each reduced to its information."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.convergence import NO_ITERATION, Convergence
from fdmean.core.linalg import compute_psd_power
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.design import EFFECTS_TERM, SINGLE_CURVE_WEIGHTS, SplineDesign
from fdmean.estimators.spline.irls import run_source_irls
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.sample_reducer import SampleReducer
from fdmean.estimators.spline.likelihood.variance_components import SubjectPrior
from fdmean.estimators.spline.likelihood.working_model import PooledWorkingModels
from fdmean.estimators.spline.solver import build_effects_prior
from fdmean.estimators.spline.sources.summary import SourceSummary, choose_unit, compute_unit_ratios

_MIN_NOISE_FRACTION = 0.02  # Of a row's variance, in a covariance that comes from references.


@dataclass(frozen=True, eq=False)
class SourceSet:
    """The sources' summaries, and what their subjects have in common."""

    basis: SplineBasis
    summaries: list[SourceSummary]
    unit: float  # On the link scale. The variances below are in its square.
    within_variance: float  # Of a row about its subject's level.
    # Both are None if there are too few subjects for them to be saved.
    subject_covariance: Floats | None  # Of spline coefficients, over the variance of a row.
    subject_prior: SubjectPrior | None
    convergence: Convergence = NO_ITERATION


def read_sources(
    reducer: SampleReducer,
    design: SplineDesign,
    groups: Ints,
    references: Sequence[SourceSummary],
) -> SourceSet:
    """Summarize `groups` of the sample, and append the sources without rows in `references`."""
    basis = design.basis
    scales = np.array([reducer.scalings[group].scale for group in groups])
    unit = choose_unit(np.append(scales, [reference.scale for reference in references]))
    covariances = [(source.subject_count, source.subject_covariance) for source in references]
    if not len(groups):
        covariance = _average_covariances(covariances)
        subject_prior = _project_covariance(basis, covariance)
        within_variance = config.REFERENCE_WITHIN_VARIANCE
        return SourceSet(basis, list(references), unit, within_variance, covariance, subject_prior)

    pooled = reducer.fit_source_models(basis, groups, compute_unit_ratios(scales, unit) ** 2)
    summaries, convergence = _summarize_groups(reducer, design, groups, pooled)
    subject_count = sum(summary.subject_count for summary in summaries)
    covariance = _average_covariances([*covariances, (subject_count, pooled.detailed_covariance)])
    subject_prior = _project_covariance(basis, covariance)
    if subject_count >= config.MIN_COVARIANCE_SUBJECTS:
        subject_prior = pooled.subject_prior
    return SourceSet(
        basis,
        [*summaries, *references],
        unit,
        pooled.within_variance,
        covariance,
        subject_prior,
        convergence,
    )


def _summarize_groups(
    reducer: SampleReducer, design: SplineDesign, groups: Ints, pooled: PooledWorkingModels
) -> tuple[list[SourceSummary], Convergence]:
    """Return each group's information from all its rows, with its own effects integrated out."""
    models = dict(zip(groups.tolist(), pooled.models, strict=True))
    by_group, outcomes = run_source_irls(reducer, design.basis, models)
    source_design = SplineDesign(design.basis, design.scaling, SINGLE_CURVE_WEIGHTS)
    if len(source_design[EFFECTS_TERM]):
        effects_prior = build_effects_prior(source_design)
        by_group = [
            information.marginalize_offset(effects_prior).apply_linear_map(source_design["curve"].T)
            for information in by_group
        ]
    summaries = [
        SourceSummary(
            by_group[index],
            reducer.scalings[group].center,
            reducer.scalings[group].scale,
            reducer.sample.statistics.effective_sizes[group],
            pooled.interval_subject_counts[index],
            pooled.interval_row_counts[index],
        )
        for index, group in enumerate(groups)
    ]
    return summaries, Convergence.combine([*outcomes, Convergence(pooled.models[0].converged)])


def _average_covariances(covariances: Sequence[tuple[float, Floats | None]]) -> Floats | None:
    """Return the positive part of the mean of those (count, covariance) that may be saved."""
    eligible = [
        (count, covariance)
        for count, covariance in covariances
        if covariance is not None and count >= config.MIN_COVARIANCE_SUBJECTS
    ]
    if not eligible:
        return None
    counts, matrices = zip(*eligible, strict=True)
    return compute_psd_power(np.average(matrices, axis=0, weights=counts), 1)


def _project_covariance(basis: SplineBasis, covariance: Floats | None) -> SubjectPrior | None:
    """Return a prior of unknown scale, from the subjects' relative `covariance` of coefficients."""
    if covariance is None:
        return None
    projection = np.linalg.pinv(basis.evaluate_linear_basis(basis.greville_abscissae))
    noise_fraction = max(1 - covariance.diagonal().mean(), _MIN_NOISE_FRACTION)
    noise = np.full((1, len(basis.breaks)), noise_fraction)
    random = projection @ covariance @ projection.T
    return SubjectPrior(SubjectCovariance(random[None], noise), log_scale_variance=None)
