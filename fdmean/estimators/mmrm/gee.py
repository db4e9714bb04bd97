"""Estimating equations for a mean with a link, under an unstructured working covariance."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.block import Block
from fdmean.core.block_collection import add_tuples
from fdmean.core.convergence import Convergence
from fdmean.core.sample import Sample
from fdmean.estimators.mmrm.design import MmrmDesign
from fdmean.estimators.mmrm.reml import GlsFit
from fdmean.exceptions import DataError
from fdmean.messages import get_phrase

MAX_GEE_ITERATIONS = 200
MAX_COVARIANCE_UPDATES = 20  # In a very small study the covariance and the means can oscillate.
STEP_TOLERANCE = 1e-3  # In standard errors of the coefficients.
MAX_STEP = 2.0  # On the link scale.
COVARIANCE_TOLERANCE = 0.003  # Below this relative change the working covariance is fixed.


def fit_gee(sample: Sample, design: MmrmDesign) -> GlsFit:
    """Alternate Fisher scoring for the coefficients with EM steps for the working covariance.

    A pooled rate has an independence working covariance, so that rows are weighted by exposure.
    """
    visit_count = len(design.column_map)
    # Effects, but not means, have a weak prior, which keeps them finite.
    ridge = np.zeros(design.coefficient_count)
    for term in design.coefficient_terms:
        ridge[term.columns] = 1 / term.link_prior_sd**2
    coefficients = _compute_initial_coefficients(design)
    covariance: Floats = np.eye(visit_count)
    damping = 1.0
    previous_step = np.zeros(design.coefficient_count)
    is_updating_covariance = True
    for iteration in range(MAX_GEE_ITERATIONS):
        sum_block = partial(
            _sum_estimating_equations,
            design=design,
            coefficients=coefficients,
            covariance=covariance,
        )
        gram, covariance_score, subject_count = sample.blocks.reduce(sum_block, add_tuples)
        covariance_factor = np.linalg.inv(np.linalg.cholesky(gram[:-1, :-1] + np.diag(ridge))).T
        whitened_score = covariance_factor.T @ (gram[:-1, -1] - ridge * coefficients)
        step = covariance_factor @ whitened_score
        if np.linalg.norm(whitened_score) < STEP_TOLERANCE and not is_updating_covariance:
            convergence = Convergence(True, iteration + 1)
            return GlsFit(covariance, coefficients + step, covariance_factor, np.nan, convergence)

        is_oscillating = step @ previous_step < -(previous_step @ previous_step) / 2
        damping = damping / 2 if is_oscillating else min(1.5 * damping, 1)
        coefficients = coefficients + damping * step / max(abs(step).max() / MAX_STEP, 1)
        previous_step = step
        if is_updating_covariance:
            updated = covariance + covariance @ covariance_score @ covariance / subject_count
            updated = _shrink_to_exchangeable(updated, subject_count)
            if design.is_pooled:
                updated = updated.diagonal().mean() * np.eye(visit_count)
            change = np.abs(updated - covariance).max() / updated.diagonal().mean()
            covariance = updated
            is_updating_covariance = (
                change > COVARIANCE_TOLERANCE and iteration < MAX_COVARIANCE_UPDATES
            )
    raise DataError(
        f"The marginal model of {get_phrase('visits')} does not converge on these rows, as can "
        f"happen with few events or a few huge values. Use the default, {get_phrase('spline')}, "
        "or fewer covariates.",
        code="gee-not-converged",
    )


def _compute_initial_coefficients(design: MmrmDesign) -> Floats:
    """Return the observed visit means on the standardized link scale, and zero effects."""
    statistics = design.visit_statistics
    observed_means = statistics.outcome_sums / statistics.exposure_sums
    means = np.where(design.is_at_boundary, design.constant_values, observed_means)
    link_means = design.scaling.family.link(means[:, design.is_modeled]) - design.scaling.center
    link_means /= design.scaling.scale
    return np.pad(link_means.ravel(), (0, design.coefficient_count - link_means.size))


def _shrink_to_exchangeable(covariance: Floats, subject_count: float) -> Floats:
    """Return `covariance` with one pseudo-subject per visit, whose visits are exchangeable.

    Two visits with few events can agree exactly, which would make the covariance singular.
    """
    visit_count = len(covariance)
    variance = covariance.diagonal().mean()
    pair_count = max(visit_count * (visit_count - 1), 1)
    off_diagonal = (covariance.sum() - visit_count * variance) / pair_count
    off_diagonal = np.clip(off_diagonal, 0, variance * (1 - 1 / subject_count))
    exchangeable = off_diagonal + (variance - off_diagonal) * np.eye(visit_count)
    total = subject_count * (covariance + covariance.T) / 2 + visit_count * exchangeable
    return total / (subject_count + visit_count)


def _sum_estimating_equations(
    block: Block, design: MmrmDesign, coefficients: Floats, covariance: Floats
) -> tuple:
    """Return the normal equations, the sum of W (rr' - covariance) W, and the total weight."""
    distinct, multiplicities = design.build_wide_data(block).collapse_duplicates()
    wide_data = replace(distinct, weight=distinct.weight * multiplicities)
    chunk_sums = []
    for chunk in wide_data.iter_chunks():
        working = design.build_working_array(chunk, coefficients)
        precisions = chunk.compute_precisions(covariance)[0][chunk.patterns[1]]
        weighted = precisions @ working
        gram = np.tensordot(working * chunk.weight[:, None, None], weighted, ((0, 1), (0, 1)))
        residual_products = weighted[:, :, -1].T * chunk.weight @ weighted[:, :, -1]
        covariance_score = residual_products - np.tensordot(chunk.weight, precisions, 1)
        chunk_sums.append((gram, covariance_score, chunk.weight.sum()))
    return reduce(add_tuples, chunk_sums)
