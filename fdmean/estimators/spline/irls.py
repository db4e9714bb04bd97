"""Iteratively reweighted least squares (IRLS) for the targets and for the sources."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.convergence import Convergence
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.design import SplineDesign
from fdmean.estimators.spline.gaussian import Gaussian, Information
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.linearization import IRLS_TOLERANCE, MAX_IRLS_ITERATIONS
from fdmean.estimators.spline.likelihood.sample_reducer import SampleReducer, WorkingModels
from fdmean.estimators.spline.likelihood.working_mean import WORKING_MEAN_TOLERANCE
from fdmean.estimators.spline.priors.curve_prior import CurvePrior
from fdmean.estimators.spline.solver import Solver, SplineSolution, combine_information

MIN_ROWS_PER_MEAN_DF = 4  # With fewer, too little residual is left to update the covariance.


class IrlsResult(NamedTuple):
    """The last iteration's working models, information by target and solution."""

    working_models: WorkingModels
    information: list[Information]
    solution: SplineSolution
    convergence: Convergence


def run_target_irls(
    reducer: SampleReducer,
    design: SplineDesign,
    working_models: WorkingModels,
    prior: CurvePrior,
    solver: Solver,
) -> IrlsResult:
    """Solve and relinearize until the coefficients converge. An identity link needs one pass."""
    statistics = reducer.sample.statistics
    row_count = statistics.row_counts[: len(working_models)].sum()
    # Without events only Firth's adjustment bounds the curve, and short steps still move its band.
    is_eventless = not statistics.y_sd[: len(working_models)].any()
    tolerance = IRLS_TOLERANCE**2 if is_eventless else IRLS_TOLERANCE
    step_size = 1.0
    previous_distance = np.inf
    for iteration in range(MAX_IRLS_ITERATIONS):
        shrunk_models = _shrink_covariances(reducer, working_models)
        information = reducer.compute_information(design.basis, shrunk_models)
        solution = solver(design, combine_information(design, information), prior)
        posteriors = [
            solution.posterior.apply_linear_map(design.build_coefficient_contrast(target))
            for target in working_models
        ]
        distance = sum(
            model.linearization.compute_step_distance(
                posteriors[target], information[target].matrix
            )
            for target, model in working_models.items()
        )
        if distance > previous_distance and iteration > 1:
            step_size /= 2  # Damps an oscillation between two solutions.
        previous_distance = distance
        step_distance = step_size**2 * distance
        # The first linearization has the variance of independent rows, so it is never final.
        converged = design.scaling.family.is_identity or (
            iteration > 0 and step_distance < tolerance
        )
        if converged:
            break
        working_models = _relinearize(working_models, posteriors, information, step_size)
        mean_df = sum(model.mean_df for model in working_models.values())
        has_residual_df = MIN_ROWS_PER_MEAN_DF * mean_df < row_count
        # A short step leaves the residuals, and therefore the covariance, nearly unchanged.
        if (step_distance > WORKING_MEAN_TOLERANCE and has_residual_df) or is_eventless:
            working_models = reducer.update_covariances(design.basis, working_models)
    converged &= solution.mixture.converged
    converged &= all(model.converged for model in shrunk_models.values())
    return IrlsResult(shrunk_models, information, solution, Convergence(converged, iteration + 1))


def run_source_irls(
    reducer: SampleReducer, basis: SplineBasis, sources: WorkingModels
) -> tuple[list[Information], list[Convergence]]:
    """Return each source's information from all its rows, and its convergence.

    A source with a link whose working model came from a subsample is relinearized first.
    """
    information = dict(zip(sources, reducer.compute_information(basis, sources), strict=True))
    active = {
        group: model
        for group, model in sources.items()
        if not reducer.scalings[group].family.is_identity and model.cross_products is None
    }
    convergence = dict.fromkeys(sources, Convergence())
    for iteration in range(MAX_IRLS_ITERATIONS):
        for group, model in list(active.items()):
            linearization = model.linearization
            # Compared with all the rows, the subsample's posterior is a weak prior.
            prior = Gaussian(linearization.coefficients, sources[group].linearization.covariance)
            posterior = prior.update(information[group])
            converged = linearization.is_nearly_linear(posterior, information[group].matrix)
            convergence[group] = Convergence(converged, iteration + 1)
            if converged:
                del active[group]
            else:
                active[group] = replace(model, linearization=linearization.update(posterior))
        if not active:
            break
        information.update(zip(active, reducer.compute_information(basis, active), strict=True))
    return list(information.values()), list(convergence.values())


def _relinearize(
    working_models: WorkingModels,
    posteriors: Sequence[Gaussian],
    information: Sequence[Information],
    step_size: float,
) -> WorkingModels:
    """Return `working_models` moved toward `posteriors` by the fraction `step_size`."""
    return {
        target: replace(
            model,
            linearization=model.linearization.update(posteriors[target], step_size),
            mean_df=float(np.vdot(posteriors[target].covariance, information[target].matrix)),
            cross_products=None,
        )
        for target, model in working_models.items()
    }


def _shrink_covariances(reducer: SampleReducer, targets: WorkingModels) -> WorkingModels:
    """Shrink the shapes of several targets' covariances toward the pooled shape.

    Each keeps its scale, as in Welch's test. A target without events takes the others' covariance.
    """
    if len(targets) == 1:
        return targets
    statistics = reducer.sample.statistics.select_groups(list(targets))
    sizes = statistics.effective_sizes
    if not reducer.scalings[0].family.is_identity and statistics.y_sd.any():
        sizes = sizes * (statistics.y_sd > 0)
    separate = SubjectCovariance.concatenate([model.covariance for model in targets.values()])
    shrunk = SubjectCovariance(
        _shrink_to_pooled_shape(separate.random_covariance, sizes),
        _shrink_to_pooled_shape(separate.noise_variance, sizes),
    )
    return {
        target: replace(model, covariance=shrunk[target], cross_products=None)
        for target, model in targets.items()
    }


def _shrink_to_pooled_shape(values: Floats, effective_sizes: Floats) -> Floats:
    """Average each target's `values` (first axis) with the pooled values, rescaled to its norm."""
    pooled = np.average(values, axis=0, weights=effective_sizes)
    norms = np.linalg.norm(values.reshape(len(values), -1), axis=1)
    scales = np.where(effective_sizes > 0, norms / np.average(norms, weights=effective_sizes), 1.0)
    weights = effective_sizes / (effective_sizes + config.POOLED_COVARIANCE_PRIOR_COUNT)
    weights = weights.reshape(-1, *[1] * pooled.ndim)
    return weights * values + (1 - weights) * np.multiply.outer(scales, pooled)
