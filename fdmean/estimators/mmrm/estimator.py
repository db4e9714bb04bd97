"""Estimate each arm's mean at each visit, by REML or GEE."""

from functools import partial

import numpy as np

from fdmean.core.baseline_term import BaselineBasis
from fdmean.core.blas_threads import limit_blas_threads
from fdmean.core.families import Family
from fdmean.core.sample import Sample
from fdmean.core.scaling import Scaling
from fdmean.core.scaling_selection import choose_scalings
from fdmean.core.subsampling import subsample_groups
from fdmean.core.terms import BASELINE, ModelTerms
from fdmean.estimators.mmrm.design import MmrmDesign
from fdmean.estimators.mmrm.fitted import MmrmGroupFits
from fdmean.estimators.mmrm.gee import fit_gee
from fdmean.estimators.mmrm.heteroscedasticity import estimate_variance_ratios
from fdmean.estimators.mmrm.marginal_means import compute_arm_marginal_means
from fdmean.estimators.mmrm.options import Visits
from fdmean.estimators.mmrm.reml import GlsFit, RemlFit, fit_reml
from fdmean.estimators.mmrm.sandwich import compute_bias_reduced_sandwich
from fdmean.estimators.mmrm.solution import MmrmSolution, build_contrast_matrix, build_group_fits
from fdmean.estimators.mmrm.visit_statistics import (
    build_singular_covariance_error,
    compute_visit_statistics,
)
from fdmean.estimators.mmrm.wide_data import reduce_by_pattern
from fdmean.exceptions import DataError
from fdmean.formatting import warn
from fdmean.messages import format_choice, get_phrase
from fdmean.preprocessing import TableSchema

# Limit on visits times coefficients: the Hessian needs a square matrix of that dimension.
MAX_CROSS_PRODUCT_SIZE = 6000


@limit_blas_threads
def fit_mmrm(
    sample: Sample, schema: TableSchema, family: Family | None, options: Visits
) -> MmrmGroupFits:
    """Fit all groups of `sample` as arms. If `family` is None, select it from their rows."""
    sample, design = _build_design(sample, schema, family)
    columns = schema.columns
    is_gaussian = design.scaling.family.is_identity
    supports_model_errors = (
        is_gaussian and columns.weights is None and columns.cluster is None and not columns.paired
    )
    if options.errors == "model" and not supports_model_errors:
        raise DataError(
            f"{format_choice('errors', 'model')} holds only for a Gaussian outcome without "
            "weights, clusters or pairs. Leave it out, or pass "
            f"{format_choice('family', 'gaussian')}.",
            code="model-errors-unsupported",
        )
    if not design.is_modeled.any():
        return build_group_fits(design, MmrmSolution.build_empty(design))
    try:
        if not is_gaussian or design.is_pooled:
            gee_fit = fit_gee(sample, design)
            return build_group_fits(design, _build_sandwich_solution(sample, design, gee_fit))
        wide_data = sample.blocks.reduce(
            lambda block: reduce_by_pattern([design.build_wide_data(block).apply_weights()]),
            lambda *partial_results: reduce_by_pattern(partial_results),
        )
        reml_fit = fit_reml(wide_data)
    except np.linalg.LinAlgError:
        subject_count = int(sample.statistics.subject_counts.sum())
        raise build_singular_covariance_error(design.visit_statistics, subject_count) from None

    if supports_model_errors and options.errors != "sandwich":
        effective_sizes = sample.statistics.effective_sizes
        variance_ratios = estimate_variance_ratios(wide_data, reml_fit.gls_fit, effective_sizes)
        mean_visit_sizes = design.visit_statistics.subject_counts.mean(axis=1)
        if options.errors == "model" or not variance_ratios.is_pooling_misleading(mean_visit_sizes):
            solution = _build_model_solution(sample, design, reml_fit, variance_ratios.df_fraction)
            return build_group_fits(design, solution)
        warn(
            "The groups clearly differ in spread, so one shared covariance would misstate the "
            "errors. They come from the sandwich instead. For the mixed model's own, pass "
            f"{get_phrase('by_visit', errors='model')}.",
            code="unequal-variances",
        )
    return build_group_fits(design, _build_sandwich_solution(sample, design, reml_fit.gls_fit))


def _build_model_solution(
    sample: Sample, design: MmrmDesign, reml_fit: RemlFit, df_fraction: float
) -> MmrmSolution:
    """Return the solution with model-based standard errors and Satterthwaite's df."""
    gls_fit = reml_fit.gls_fit
    means = compute_arm_marginal_means(sample, design, gls_fit.coefficients)
    df = reml_fit.compute_satterthwaite_df(build_contrast_matrix(design, means))
    # The correction allows for the covariance's estimation error, which unequal variances enlarge.
    correction_factor = reml_fit.correction_factor / np.sqrt(df_fraction)
    return MmrmSolution(
        gls_fit.coefficients,
        gls_fit.covariance_factor,
        correction_factor,
        means,
        df,
        df_fraction,
        "model",
        gls_fit.convergence,
    )


def _build_sandwich_solution(sample: Sample, design: MmrmDesign, gls_fit: GlsFit) -> MmrmSolution:
    """Return the solution with bias-reduced sandwich standard errors and Welch's df."""
    means = compute_arm_marginal_means(sample, design, gls_fit.coefficients)
    contrasts = build_contrast_matrix(design, means)
    covariance_factor, correction_factor, df = compute_bias_reduced_sandwich(
        sample, design, gls_fit, contrasts
    )
    return MmrmSolution(
        gls_fit.coefficients,
        covariance_factor,
        correction_factor,
        means,
        df,
        1.0,
        "sandwich",
        gls_fit.convergence,
    )


def _choose_scaling(sample: Sample, family: Family | None) -> Scaling:
    """Return the scaling that all arms share, including its family."""
    statistics = sample.statistics
    arm_count = sample.group_count
    may_have_link = statistics.y_min.min() >= 0 if family is None else not family.is_identity
    if not may_have_link:
        return Scaling.from_statistics(statistics, range(arm_count))
    choose = partial(
        choose_scalings,
        statistics=statistics,
        target_count=arm_count,
        family=family,
        is_periodic=False,
    )
    return subsample_groups(sample, arm_count).reduce(choose, lambda first, _: first)[0][0]


def _build_design(
    sample: Sample, schema: TableSchema, family: Family | None
) -> tuple[Sample, MmrmDesign]:
    """Return `sample` with any baseline as a column of x, and the model's design."""
    arm_count = sample.group_count
    statistics = sample.statistics
    scaling = _choose_scaling(sample, family)
    x_terms = ModelTerms.from_covariates(len(scaling.x_scale))
    baseline_scale = 1.0
    if (statistics.baseline_range > 0).any():
        # One knot gives one column.
        baseline_basis = BaselineBasis.from_sample(sample, scaling, np.zeros(1))
        sample = baseline_basis.extend_sample(sample)
        scaling = baseline_basis.extend_scaling(scaling)
        x_terms = baseline_basis.extend_terms(x_terms)
        baseline_scale = baseline_basis.scale
    visit_statistics = compute_visit_statistics(sample, schema, x_terms[BASELINE])
    weight_scales = statistics.effective_sizes / statistics.weight_sums
    design = MmrmDesign(
        visit_statistics, scaling, weight_scales, x_terms, baseline_scale, schema.columns.is_pooled
    )

    visit_count = len(design.column_map)
    subject_count = int(statistics.subject_counts.sum())
    if subject_count - arm_count - design.has_baseline < visit_count:
        raise build_singular_covariance_error(design.visit_statistics, subject_count)
    if visit_count * design.coefficient_count > MAX_CROSS_PRODUCT_SIZE:
        raise DataError(
            f"{visit_count} visits and {design.coefficient_count} coefficients are too many for "
            f"{get_phrase('visits')}: their product may be {MAX_CROSS_PRODUCT_SIZE:,} at most. "
            "Keep fewer visits or terms.",
            code="too-many-coefficients",
        )
    return sample, design
