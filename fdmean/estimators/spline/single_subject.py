"""A target of one subject, whose variance between subjects is that of the sources."""

from dataclasses import replace

import numpy as np

from fdmean.core.arrays import Ints
from fdmean.core.blas_threads import limit_blas_threads
from fdmean.core.group_statistics import GroupStatistics
from fdmean.core.linalg import compute_psd_power
from fdmean.core.sample import Sample
from fdmean.estimators.spline.design import SINGLE_CURVE_WEIGHTS, SplineDesign
from fdmean.estimators.spline.fitted import SplineFit
from fdmean.estimators.spline.gaussian import Information
from fdmean.estimators.spline.likelihood.cross_products import compute_cross_products
from fdmean.estimators.spline.likelihood.replicates import merge_replicates
from fdmean.estimators.spline.solver import solve_single_curve
from fdmean.inference.curve import NumericCurve


def compute_pooled_sd(statistics: GroupStatistics, groups: Ints) -> float:
    """Return the SD of y within `groups`, each weighted by its number of subjects less one."""
    weights = statistics.subject_counts[groups] - 1
    return float(np.sqrt(weights @ statistics.y_sd[groups] ** 2 / max(int(weights.sum()), 1)))


def apply_source_sd(sample: Sample, source_sd: float) -> Sample:
    """Return `sample` with an SD of at least `source_sd` for group 0.

    The priors are relative to that SD, and one subject's own omits the variance between subjects.
    """
    y_sd = sample.statistics.y_sd.copy()
    y_sd[0] = max(y_sd[0], source_sd)
    return replace(sample, statistics=replace(sample.statistics, y_sd=y_sd))


@limit_blas_threads
def fit_without_source_curves(target: Sample, fit: SplineFit) -> NumericCurve:
    """Smooth the subject in `target` under the covariance of `fit`, with no borrowed shape."""
    basis = fit.basis
    scaling = fit.scaling
    block = merge_replicates(replace(target.collect_block(), weight=np.ones(1)), basis)
    cross_products = compute_cross_products(fit.build_matrices(block), fit.subject_covariance)[0]
    design = SplineDesign(basis, scaling, SINGLE_CURVE_WEIGHTS)
    prior = fit.build_curve_prior(block.t, borrow=False)
    solution = solve_single_curve(design, Information.from_cross_products(cross_products), prior)
    posterior = solution.posterior.apply_linear_map(design.build_mean_contrast(0))
    return NumericCurve(
        basis.build_spline(scaling.center + scaling.scale * posterior.mean),
        basis.build_spline(scaling.scale * compute_psd_power(posterior.covariance)),
        fit.curve.df,
        scaling.family,
    )
