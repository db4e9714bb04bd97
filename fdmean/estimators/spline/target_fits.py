"""Build each target's `SplineFit` from the posterior of a design.

Curves and effects are augmented arrays. Along the last axis they hold the estimate, the posterior's
covariance factor, and further error coordinates: one per target for its exact values, one per
target for its within-group average, and a last one for the pooled average.
"""

from dataclasses import replace

import numpy as np

from fdmean.core.arrays import Bools, Floats
from fdmean.core.convergence import Convergence
from fdmean.core.scaling import Scaling
from fdmean.core.terms import BASELINE, COVARIATES, Averaging
from fdmean.estimators.estimates import EXACT_VALUE_SE, CovariateEffects
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.bound_visits import find_bound_intervals
from fdmean.estimators.spline.design import EFFECTS_TERM, SplineDesign
from fdmean.estimators.spline.fitted import SplineFit
from fdmean.estimators.spline.likelihood.sample_reducer import SampleReducer, WorkingModels
from fdmean.estimators.spline.marginal_means import compute_log_calibration, compute_marginal_means
from fdmean.estimators.spline.subject_sandwich import CoefficientUncertainty
from fdmean.inference.curve import NumericCurve

_POOLED_COORDINATE = -1


def build_target_fits(
    reducer: SampleReducer,
    design: SplineDesign,
    targets: WorkingModels,
    coefficients: Floats,
    uncertainty: CoefficientUncertainty,
    selection_ratios: Floats,
    convergence: Convergence,
) -> list[SplineFit]:
    """Return each target's fit, on shared error coordinates.

    `selection_ratios` holds each target's `DropoutCorrection.selection_ratio`.
    """
    basis = design.basis
    further_coordinates = np.zeros((len(coefficients), 2 * len(targets) + 1))
    augmented = np.column_stack([coefficients, uncertainty.covariance_factor, further_coordinates])
    curves = np.array([design.build_mean_contrast(target) @ augmented for target in targets])
    effects = design[EFFECTS_TERM] @ augmented
    curves, level_variances = _average_within_groups(reducer, design, curves, effects)
    conditional_curves, marginal_curves = _average_over_targets(
        reducer, design, curves, effects, uncertainty.influence, selection_ratios
    )
    reported_effects = _build_effects(reducer, design, effects, uncertainty.effects_df)
    baseline_covariance = _compute_baseline_covariance(reducer, design, effects)
    covariates = design.terms[COVARIATES].columns

    fits = []
    for target, working_model in targets.items():
        scaling = replace(
            reducer.scalings[target],
            x_center=reducer.scalings[target].x_center[covariates],
            x_scale=reducer.scalings[target].x_scale[covariates],
            max_linear_predictor=np.inf,  # It is one subject's value, which a fit must not hold.
        )
        if scaling.exact_times:
            coordinate = _POOLED_COORDINATE - 1 - len(targets) - target
            exact_values = reducer.exact_values[target]
            for curve in (conditional_curves[target], marginal_curves[target]):
                _constrain_exact_values(
                    basis, scaling, reducer.target_times, exact_values, curve, coordinate
                )
        population_curve = NumericCurve(
            basis.build_spline(scaling.center + scaling.scale * marginal_curves[target, :, 0]),
            basis.build_spline(scaling.scale * marginal_curves[target, :, 1:]),
            float(uncertainty.df[target]),
            scaling.family,
        )
        bound_intervals = find_bound_intervals(reducer, basis, target, population_curve)
        # A fit keeps only the covariates, so variance explained by other terms is between subjects.
        random_covariance = working_model.covariance.random_covariance
        random_covariance = random_covariance + level_variances[target] + baseline_covariance
        model = np.concatenate([conditional_curves[target], effects[covariates]])
        fit = SplineFit(
            curve=replace(population_curve, bound_intervals=bound_intervals),
            effects=reported_effects,
            basis=basis,
            scaling=scaling,
            coefficients=model[:, 0],
            covariance_factor=model[:, 1:],
            subject_covariance=replace(
                working_model.covariance, random_covariance=random_covariance
            ),
            converged=convergence.converged,
            iteration_count=convergence.iteration_count,
        )
        fits.append(fit)
    return fits


def _average_within_groups(
    reducer: SampleReducer, design: SplineDesign, curves: Floats, effects: Floats
) -> tuple[Floats, Floats]:
    """Return `curves` averaged over the within-group terms, and the variance that those explain."""
    curves = curves.copy()
    explained_variances = np.zeros(len(curves))
    for term in design.terms.select(Averaging.WITHIN_GROUP):
        target = term.group
        assert target is not None
        group_sample = reducer.sample.slice_groups(target, target + 1)
        term_effects = effects * design.terms.build_mask(term)[:, None]
        [curves[target]], [se] = compute_marginal_means(
            group_sample, design.scaling, design.terms, curves[[target]], term_effects
        )
        coordinate = _POOLED_COORDINATE - 1 - target
        curves[target, :, coordinate] = np.hypot(curves[target, :, coordinate], se)
        explained_variances[target] += se.mean() ** 2 * group_sample.statistics.effective_sizes[0]
    return curves, explained_variances


def _average_over_targets(
    reducer: SampleReducer,
    design: SplineDesign,
    curves: Floats,
    effects: Floats,
    influence: Floats | None,
    selection_ratios: Floats,
) -> tuple[Floats, Floats]:
    """Return `curves` averaged over the baseline, and over both the baseline and the covariates."""
    terms = design.terms
    sample = reducer.sample.slice_groups(0, len(curves))
    baseline_basis = None
    if reducer.baseline_basis:
        abscissae = design.basis.greville_abscissae
        baseline_basis = reducer.baseline_basis.evaluate_linear_basis(abscissae)

    def average_over(column_mask: Bools) -> Floats:
        if not column_mask.any():
            return curves.copy()
        selected_effects = effects * column_mask[:, None]
        averaged, se = compute_marginal_means(
            sample, design.scaling, terms, curves, selected_effects, influence, baseline_basis
        )
        averaged[:, :, _POOLED_COORDINATE] = se
        return averaged

    by_time_mask = terms.build_mask(*terms.select(Averaging.POOLED_BY_TIME))
    pooled_mask = terms.build_mask(*terms.select(Averaging.POOLED))
    conditional = average_over(by_time_mask)
    if design.scaling.family.has_log_link and (pooled_mask | by_time_mask).any():
        log_factor = compute_log_calibration(
            sample, design.basis, design.scaling, terms[BASELINE], curves, effects, selection_ratios
        )
        marginal = conditional + log_factor
        marginal[:, :, _POOLED_COORDINATE] = np.hypot(
            conditional[:, :, _POOLED_COORDINATE], log_factor[_POOLED_COORDINATE]
        )
        return conditional, marginal
    if pooled_mask.any():
        return conditional, average_over(pooled_mask | by_time_mask)
    return conditional, conditional.copy()


def _build_effects(
    reducer: SampleReducer, design: SplineDesign, effects: Floats, df: float
) -> CovariateEffects:
    """Return the covariates' effects and the baseline's slopes, in the units of the data."""
    terms = design.terms
    x_scale = design.scaling.x_scale.copy()
    baseline_times = None
    if reducer.baseline_basis:
        x_scale[terms[BASELINE].columns] = reducer.baseline_basis.scale
        baseline_times = reducer.baseline_basis.knots
    rescaled = (design.scaling.scale / x_scale)[:, None] * effects
    reported = rescaled[terms.build_mask(terms[COVARIATES], terms[BASELINE])]
    factor = reported[:, 1:]
    se = np.linalg.norm(factor, axis=1)
    return CovariateEffects(reported[:, 0], se, df, factor, baseline_times)


def _compute_baseline_covariance(
    reducer: SampleReducer, design: SplineDesign, effects: Floats
) -> Floats | float:
    """Return the covariance that the baseline explains at the knots of the random effects."""
    if not reducer.baseline_basis:
        return 0.0
    knots = design.basis.breaks[design.basis.random_knot_indices]
    knot_slopes = effects[design.terms[BASELINE].columns, 0]
    slopes = reducer.baseline_basis.evaluate_linear_basis(knots) @ knot_slopes
    return np.outer(slopes, slopes)


def _constrain_exact_values(
    basis: SplineBasis,
    scaling: Scaling,
    visit_times: Floats,
    exact_values: Floats,
    curve: Floats,
    coordinate: int,
) -> None:
    """Make `curve` pass through the exact values, in place, and keep it at other `visit_times`.

    `exact_values` holds the values and their SEs, (2, exact times). The SEs go in `coordinate`.
    """
    exact_times = np.array(scaling.exact_times)
    values, se = exact_values
    required = np.zeros((len(values), curve.shape[1]))
    required[:, 0] = (scaling.family.link(values) - scaling.center) / scaling.scale
    required[:, coordinate] = EXACT_VALUE_SE + se / scaling.compute_mean_derivative(required[:, 0])
    other_times = basis.bin_times(visit_times[~np.isin(visit_times, exact_times)])[0]
    cardinal_splines = basis.build_cardinal_splines(np.append(exact_times, other_times))
    cardinal_splines = cardinal_splines[: len(exact_times)].T
    discrepancy = required - basis.build_spline(curve)(exact_times)
    collocation = basis.build_spline(cardinal_splines)(exact_times)
    curve += cardinal_splines @ np.linalg.lstsq(collocation, discrepancy, 1e-3)[0]
