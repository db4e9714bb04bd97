"""Convert the model's standardized coefficients to each arm's curve, in the units of the data."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.convergence import NO_ITERATION, Convergence
from fdmean.core.terms import BASELINE, COVARIATES
from fdmean.estimators.estimates import EXACT_VALUE_SE, CovariateEffects
from fdmean.estimators.mmrm.design import CELL_MEANS, MmrmDesign
from fdmean.estimators.mmrm.fitted import MmrmArmFit, MmrmGroupFits
from fdmean.estimators.mmrm.marginal_means import MarginalMeans
from fdmean.inference.curve import NumericCurve

HALF_EVENT_VARIANCE = 2.0  # On the link scale, of a mean that is estimated from half an event.


class MmrmSolution(NamedTuple):
    """The standardized estimates at the modeled visits, with their uncertainty."""

    coefficients: Floats
    covariance_factor: Floats  # A factor of the coefficients' covariance.
    correction_factor: Floats  # A factor of the covariance that joint inference over visits adds.
    means: MarginalMeans
    df: Floats  # For each row of `build_contrast_matrix`.
    df_fraction: float  # As in `MmrmGroupFits`.
    covariance_type: str  # "model" or "sandwich"
    convergence: Convergence = NO_ITERATION

    @classmethod
    def build_empty(cls, design: MmrmDesign) -> MmrmSolution:
        """Return the solution for a `design` without modeled visits."""
        empty_factor = np.zeros((design.coefficient_count, 0))
        return cls(
            coefficients=np.zeros(design.coefficient_count),
            covariance_factor=empty_factor,
            correction_factor=empty_factor,
            means=MarginalMeans(np.zeros(0), empty_factor.T, np.zeros((0, 0))),
            df=np.ones(design.coefficient_count),
            df_fraction=1.0,
            covariance_type="model" if design.scaling.family.is_identity else "sandwich",
        )


def build_contrast_matrix(design: MmrmDesign, means: MarginalMeans) -> Floats:
    """Return the gradient of each quantity that needs df: (contrasts, coefficients).

    Each pair of arms a <= b has a row per modeled visit: a's mean if a == b, and otherwise the
    difference of their means. The coefficients other than the cell means follow.
    """
    mean_derivatives = design.scaling.compute_mean_derivative(means.estimate)
    cell_gradients = mean_derivatives[:, None] * means.gradient
    arm_gradients = np.array(np.split(cell_gradients, design.arm_count))
    first_arms, second_arms = np.triu_indices(design.arm_count)
    is_difference = (first_arms != second_arms)[:, None, None]
    pair_gradients = arm_gradients[first_arms] - arm_gradients[second_arms] * is_difference
    effect_gradients = np.eye(design.coefficient_count)[len(means.estimate) :]
    return np.vstack([*pair_gradients, effect_gradients])


def build_group_fits(design: MmrmDesign, solution: MmrmSolution) -> MmrmGroupFits:
    """Return each arm's curves and the effects, whose covariance factors share their columns.

    Each array named `*_table` has the estimates in its first column. Four covariance factors
    follow: of the constant cells, of averaging over the sample, of the coefficients, and of the
    correction for joint inference.
    """
    if design.visit_count == 1:  # Joint inference over one visit is pointwise.
        no_correction = solution.correction_factor[:, :0]
        solution = solution._replace(correction_factor=no_correction, df_fraction=1.0)
    means = solution.means
    scale = design.scaling.scale or 1.0
    cell_count = len(means.estimate)
    correction_rank = solution.correction_factor.shape[1]
    constant_factor = _build_constant_cell_factor(design, scale)
    sampling_start = 1 + constant_factor.shape[2]
    sampling_stop = sampling_start + means.sampling_factor.shape[1]

    padding = np.zeros((design.coefficient_count, sampling_stop - 1))
    coefficient_table = scale * np.column_stack(
        [solution.coefficients, padding, solution.covariance_factor, solution.correction_factor]
    )
    marginal_table = means.gradient @ coefficient_table
    marginal_table[:, 0] = scale * means.estimate
    marginal_table[:, sampling_start:sampling_stop] = scale * means.sampling_factor
    effect_table = coefficient_table[cell_count:].copy()
    effect_table[:, effect_table.shape[1] - correction_rank :] = 0  # Effects are pointwise.
    pair_df, effect_df = _unpack_df(design, solution.df)

    def build_curve(arm: int, cell_table: Floats) -> NumericCurve:
        visit_table = _expand_to_all_visits(design, arm, cell_table)
        visit_table[:, 1:sampling_start] = constant_factor[arm]
        return _interpolate_visits(design, visit_table, pair_df[arm, arm], correction_rank)

    effects = _build_effects(design, effect_table, effect_df)
    fits = tuple(
        MmrmArmFit(
            curve=build_curve(arm, marginal_table),
            effects=effects,
            curve_at_average=build_curve(arm, coefficient_table[:cell_count]),
            x_center=design.scaling.x_center[design.x_terms[COVARIATES].columns],
            covariance_type=solution.covariance_type,
            converged=solution.convergence.converged,
            iteration_count=solution.convergence.iteration_count,
        )
        for arm in range(design.arm_count)
    )
    statistics = design.visit_statistics
    return MmrmGroupFits(
        fits, statistics.times, statistics.subject_counts, pair_df, solution.df_fraction
    )


def _build_constant_cell_factor(design: MmrmDesign, scale: float) -> Floats:
    """Return a covariance factor for the cells with constant y: (arms, visits, such cells).

    They have no residuals, so each gets an independent error: that of half an event at a bound of
    the family, and otherwise a negligible fraction of the outcome's `scale`.
    """
    exact_se = EXACT_VALUE_SE * scale * ~design.is_modeled
    se = np.where(design.is_at_boundary, np.sqrt(HALF_EVENT_VARIANCE), exact_se).ravel()
    return np.diag(se)[:, se > 0].reshape(design.arm_count, design.visit_count, -1)


def _unpack_df(design: MmrmDesign, contrast_df: Floats) -> tuple[Floats, Floats]:
    """Split the df of `build_contrast_matrix` into an (arms, arms, visits) array and the effects'.

    A visit that is not modeled gets the largest df of those that are.
    """
    first_arms, second_arms = np.triu_indices(design.arm_count)
    pair_count = len(first_arms)
    visit_df, effect_df = np.split(contrast_df, [pair_count * design.modeled_visit_count])
    fallback_df = design.visit_statistics.subject_counts.min() - 1
    pair_df = np.empty((design.arm_count, design.arm_count, design.visit_count))
    for a, b, modeled_df in zip(
        first_arms, second_arms, np.split(visit_df, pair_count), strict=True
    ):
        pair_df[a, b] = modeled_df.max() if len(modeled_df) else fallback_df
        pair_df[a, b, design.is_modeled] = modeled_df
        pair_df[b, a] = pair_df[a, b]
    return pair_df, effect_df


def _expand_to_all_visits(design: MmrmDesign, arm: int, cell_table: Floats) -> Floats:
    """Return the rows of `cell_table` for `arm`, uncentered, with a row for every visit.

    Where y is constant, the estimate is the link of that value and the other columns are zero.
    """
    visit_table = np.zeros((design.visit_count, cell_table.shape[1]))
    visit_table[design.is_modeled] = np.split(cell_table, design.arm_count)[arm]
    visit_table[design.is_modeled, 0] += design.scaling.center
    is_constant = ~design.is_modeled | design.is_at_boundary[arm]
    constant_values = design.constant_values[arm, is_constant]
    visit_table[is_constant] = 0
    visit_table[is_constant, 0] = design.scaling.family.link(constant_values)
    return visit_table


def _interpolate_visits(
    design: MmrmDesign, visit_table: Floats, visit_df: Floats, correction_rank: int
) -> NumericCurve:
    """Return the curve that is linear between visits on the link scale, or constant for one visit.

    `visit_table` has a row for each visit: the estimate, and then its covariance factor.
    """
    from scipy.interpolate import BSpline

    if design.visit_count > 1:
        knots = np.pad(design.visit_statistics.times, 1, "edge")
        degree = 1
    else:
        knots = np.array([0.0, 1.0])
        degree = 0
    return NumericCurve(
        BSpline(knots, visit_table[:, 0], degree),
        BSpline(knots, visit_table[:, 1:], degree),
        float(visit_df.max()),
        design.scaling.family,
        visit_df=visit_df,
        correction_rank=correction_rank,
    )


def _build_effects(design: MmrmDesign, effect_table: Floats, df: Floats) -> CovariateEffects:
    """Return the covariates' effects, followed by the baseline's slope at each visit.

    `effect_table` and `df` have a row for each coefficient other than the cell means.
    """
    coefficient_terms = design.coefficient_terms
    covariate_columns = coefficient_terms[COVARIATES].columns
    baseline_columns = coefficient_terms[BASELINE].columns
    scales = np.full(design.coefficient_count, design.baseline_scale)
    scales[covariate_columns] = design.scaling.x_scale[design.x_terms[COVARIATES].columns]
    coefficient_indices = np.r_[covariate_columns, baseline_columns]
    row_indices = coefficient_indices - coefficient_terms[CELL_MEANS].width
    unscaled_table = effect_table[row_indices] / scales[coefficient_indices, None]
    estimate = unscaled_table[:, 0]
    covariance_factor = unscaled_table[:, 1:]
    se = np.linalg.norm(covariance_factor, axis=1)
    modeled_times = design.visit_statistics.times[design.is_modeled]
    baseline_times = modeled_times if coefficient_terms[BASELINE].width else None
    return CovariateEffects(estimate, se, df[row_indices], covariance_factor, baseline_times)
