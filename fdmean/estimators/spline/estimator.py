"""The default estimator, from a sample to the targets' fits."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.blas_threads import limit_blas_threads
from fdmean.core.convergence import Convergence
from fdmean.core.families import Family
from fdmean.core.sample import Sample
from fdmean.estimators.estimates import VarianceComponent
from fdmean.estimators.spline import config
from fdmean.estimators.spline.cluster_sandwich import ClusteredFit
from fdmean.estimators.spline.design import SINGLE_CURVE_WEIGHTS, SplineDesign
from fdmean.estimators.spline.fitted import SplineFit
from fdmean.estimators.spline.irls import IrlsResult, run_target_irls
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.sample_reducer import SampleReducer
from fdmean.estimators.spline.likelihood.subject_detail import (
    SubjectDetail,
    estimate_subject_detail,
)
from fdmean.estimators.spline.likelihood.working_model import WorkingModel
from fdmean.estimators.spline.priors.curve_prior import CurvePrior
from fdmean.estimators.spline.priors.posterior import MixturePosterior
from fdmean.estimators.spline.single_subject import apply_source_sd
from fdmean.estimators.spline.solver import (
    Solver,
    SplineSolution,
    combine_information,
    solve_single_curve,
)
from fdmean.estimators.spline.sources.attribution import describe_borrowing
from fdmean.estimators.spline.sources.providers import NO_EXTERNAL_SOURCES, SourceProvider
from fdmean.estimators.spline.sources.source_model import TargetSources
from fdmean.estimators.spline.subject_sandwich import (
    CoefficientUncertainty,
    compute_subject_sandwich,
)
from fdmean.estimators.spline.target_fits import build_target_fits


class TargetFits(NamedTuple):
    """The targets' fits, with the design and the uncertainty that they share."""

    fits: list[SplineFit]
    design: SplineDesign
    uncertainty: CoefficientUncertainty


def fit_spline(
    sample: Sample,
    period: float | None = None,
    family: Family | None = None,
    source_provider: SourceProvider = NO_EXTERNAL_SOURCES,
) -> SplineFit:
    """Estimate the mean of group 0, borrowing from the other groups. `period` is in scaled time."""
    result = fit_targets(
        sample, SINGLE_CURVE_WEIGHTS, solve_single_curve, period, family, source_provider
    )
    return result.fits[0]


@limit_blas_threads
def fit_targets(
    sample: Sample,
    curve_weights: Mapping[str, tuple[float, ...]],
    solver: Solver,
    period: float | None,
    family: Family | None,
    source_provider: SourceProvider = NO_EXTERNAL_SOURCES,
) -> TargetFits:
    """Fit the first groups of `sample`, one for each weight that a curve has in `curve_weights`."""
    target_count = len(next(iter(curve_weights.values())))
    if sample.statistics.subject_counts[0] == 1:
        sample = apply_source_sd(sample, source_provider.compute_source_sd(sample))
    reducer = SampleReducer(sample, target_count, family, period is not None)
    basis = source_provider.choose_basis(reducer, period)
    design = SplineDesign(basis, reducer.scalings[0], curve_weights, reducer.terms)
    sources = source_provider.build_sources(reducer, design)
    if sources:
        targets = reducer.fit_target_models(
            basis, sources.prior.mean[:, None], sources.subject_prior
        )
    else:
        targets = reducer.fit_target_models(basis, np.zeros((basis.size, 0)), None)
    covariance = SubjectCovariance.concatenate([model.covariance for model in targets.values()])
    source_prior = sources.prior if sources else None
    prior = CurvePrior(basis, reducer.smoothing_times, source_prior, covariance)
    irls = run_target_irls(reducer, design, targets, prior, solver)

    solution, uncertainty, selection_ratios = _estimate_uncertainty(
        reducer, design, irls, prior, solver
    )
    convergence = irls.convergence
    if sources:
        convergence = Convergence.combine([convergence, sources.convergence])
    fits = build_target_fits(
        reducer,
        design,
        irls.working_models,
        solution.posterior.mean,
        uncertainty,
        selection_ratios,
        convergence,
    )
    if target_count == 1:
        working_model = irls.working_models[0]
        fit = _describe_fit(fits[0], design, solution, working_model, sources)
        detail = _estimate_detail(reducer, design, solution, working_model, fit)
        fits = [replace(fit, subject_detail=detail)]
    return TargetFits(fits, design, uncertainty)


def _describe_fit(
    fit: SplineFit,
    design: SplineDesign,
    solution: SplineSolution,
    working_model: WorkingModel,
    sources: TargetSources | None,
) -> SplineFit:
    """Return a single target's `fit` with its variance components and what it borrowed."""
    components = _list_variance_components(design, solution.mixture, working_model, sources)
    fit = replace(fit, variance_components=components)
    if sources is None:
        return fit
    borrowing = describe_borrowing(
        design.basis,
        sources.curves,
        sources.weights,
        fit.curve.mean.c,
        solution.posterior.apply_linear_map(design.build_mean_contrast(0)),
        solution.mixture.borrowing_probability,
    )
    return replace(fit, borrowing=borrowing, source_prior=sources.saved_prior)


def _estimate_detail(
    reducer: SampleReducer,
    design: SplineDesign,
    solution: SplineSolution,
    working_model: WorkingModel,
    fit: SplineFit,
) -> SubjectDetail | None:
    """Return a single target's detail, if it has enough subjects to save it and rows to show it."""
    statistics = reducer.sample.statistics
    mean_row_count = statistics.row_counts[0] / statistics.subject_counts[0]
    is_dense = mean_row_count > len(design.basis.random_knot_indices)
    if not is_dense or statistics.effective_sizes[0] < config.MIN_COVARIANCE_SUBJECTS:
        return None
    covariance = working_model.covariance
    explained_covariance = fit.subject_covariance.random_covariance - covariance.random_covariance
    estimate = partial(
        estimate_subject_detail,
        coefficients=design.build_coefficient_contrast(0) @ solution.posterior.mean,
        covariance=covariance,
        explained_covariance=explained_covariance[0],
    )
    return reducer.apply_to_target_subset(design.basis, working_model, estimate)


def _list_variance_components(
    design: SplineDesign,
    mixture: MixturePosterior,
    working_model: WorkingModel,
    sources: TargetSources | None,
) -> tuple[VarianceComponent, ...]:
    """Return the kernels that the model has at each level, with their SDs on the link scale."""
    curve_variances = mixture.compute_kernel_variances()
    by_level = {"curve": curve_variances}
    if sources:
        by_level = {"population": sources.population_variances, "deviation": curve_variances}
    noise_variance = float(working_model.covariance.noise_variance.mean())
    by_level["subject"] = working_model.kernel_variances | {"noise": noise_variance}
    return tuple(
        VarianceComponent(level, kernel, design.scaling.scale * variance**0.5)
        for level, variances in by_level.items()
        for kernel, variance in variances.items()
        if variance > 0
    )


def _estimate_uncertainty(
    reducer: SampleReducer,
    design: SplineDesign,
    irls: IrlsResult,
    prior: CurvePrior,
    solver: Solver,
) -> tuple[SplineSolution, CoefficientUncertainty, Floats]:
    """Return the final solution, its sandwich uncertainty, and each target's selection ratio.

    The solution is that of `irls` unless subjects are paired.
    """
    statistics = reducer.sample.statistics
    targets = irls.working_models
    solution = irls.solution
    clustered_fit = None
    if statistics.cluster_counts.any():
        information = combine_information(design, irls.information)
        clustered_fit = ClusteredFit.from_independent_fit(
            reducer,
            design,
            targets,
            information,
            solution,
            lambda updated: solver(design, updated, prior),
        )
        solution = clustered_fit.solution

    bread = solution.posterior.covariance
    contrasts = [design.build_coefficient_contrast(target) for target in targets]
    coefficients = [contrast @ solution.posterior.mean for contrast in contrasts]
    corrections = reducer.compute_dropout_corrections(design.basis, targets, coefficients)
    model_covariance = solution.model_covariance
    for contrast, correction in zip(contrasts, corrections, strict=True):
        gain = bread @ contrast.T
        model_covariance = model_covariance + gain @ correction.score_covariance @ gain.T

    subject_prior = targets[0].subject_prior
    if clustered_fit:
        uncertainty = clustered_fit.compute_sandwich(model_covariance)
    elif statistics.subject_counts[0] == 1:  # One subject's residuals give no sandwich.
        assert subject_prior
        uncertainty = CoefficientUncertainty.from_model(model_covariance, 1 + subject_prior.df)
    else:
        meats = reducer.compute_meats(design.basis, targets, coefficients)
        uncertainty = compute_subject_sandwich(
            design, reducer.visit_statistics, irls.information, meats, bread, model_covariance
        )
        # The sources help to estimate the variance, except that of trials, which the mean fixes.
        if subject_prior and len(targets) == 1 and not design.scaling.family.has_trials:
            uncertainty = replace(
                uncertainty,
                df=uncertainty.df + subject_prior.df,
                effects_df=uncertainty.effects_df + subject_prior.df,
            )
    selection_ratios = np.array([correction.selection_ratio for correction in corrections])
    return solution, uncertainty, selection_ratios
