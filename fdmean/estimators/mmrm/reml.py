"""Restricted maximum likelihood for an unstructured covariance, and Satterthwaite's rule.

The parameters are the covariance's own entries. With W a pattern's inverse covariance, Phi the
inverse of sum X'WX, P the residual projection and E, F two directions, the deviance has

    gradient            tr(PE) - y'PEPy
    expected Hessian    tr(PEPF)
    observed Hessian    2 y'PEPFPy - tr(PEPF).
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats, find_run_offsets
from fdmean.core.block_collection import add_tuples
from fdmean.core.convergence import NO_ITERATION, Convergence
from fdmean.core.linalg import compute_psd_power
from fdmean.estimators.mmrm.wide_data import WideData

MAX_REML_ITERATIONS = 60
MAX_STEP_HALVINGS = 30
DEVIANCE_TOLERANCE = 1e-8  # Converged when the predicted decrease in deviance is below this.
NEWTON_THRESHOLD = 1.0  # Below this predicted decrease, Newton steps replace Fisher scoring.


class GlsFit(NamedTuple):
    """Generalised least squares at one covariance."""

    covariance: Floats
    coefficients: Floats
    covariance_factor: Floats  # of Phi
    deviance: float
    convergence: Convergence = NO_ITERATION  # Of the iteration that chose the covariance.


@dataclass(frozen=True, eq=False)
class RemlFit:
    """The fit at the REML covariance, and the sensitivity of Phi to that covariance's error."""

    gls_fit: GlsFit
    # Derivatives of whitened Phi, of shape (parameters, coefficients, coefficients).
    covariance_jacobian: Floats
    correction_factor: Floats  # A factor of the Kenward-Roger correction to Phi.

    def compute_satterthwaite_df(self, contrasts: Floats) -> Floats:
        """Return the degrees of freedom of each row of `contrasts` (rows, coefficients)."""
        whitened = contrasts @ self.gls_fit.covariance_factor
        variance_gradients = (whitened @ self.covariance_jacobian * whitened).sum(axis=2)
        variances = (whitened**2).sum(axis=1)
        return variances**2 / (variance_gradients**2).sum(axis=0)


def fit_reml(wide_data: WideData) -> RemlFit:
    """Fit the compressed `wide_data`. Raise LinAlgError if the likelihood has no proper maximum."""
    chunks = list(wide_data.iter_chunks())
    directions = _build_parameter_directions(wide_data)
    gls_fit = _fit_gls(chunks, np.eye(wide_data.observed_mask.shape[1]))
    for iteration in range(MAX_REML_ITERATIONS):
        gradient, expected_hessian, observed_hessian, jacobian = _compute_derivatives(
            chunks, gls_fit, directions
        )
        step = np.linalg.solve(expected_hessian, gradient)
        predicted_decrease = abs(gradient @ step)
        if predicted_decrease < DEVIANCE_TOLERANCE:
            gls_fit = gls_fit._replace(convergence=Convergence(True, iteration + 1))
            return _build_reml_fit(chunks, gls_fit, directions, observed_hessian, jacobian)
        if predicted_decrease < NEWTON_THRESHOLD and np.linalg.eigvalsh(observed_hessian)[0] > 0:
            step = np.linalg.solve(observed_hessian, gradient)
        gls_fit = _backtrack_step(chunks, gls_fit, np.tensordot(step, directions, 1))
    raise np.linalg.LinAlgError(f"REML did not converge in {MAX_REML_ITERATIONS} iterations.")


def _build_parameter_directions(wide_data: WideData) -> Floats:
    """Return the covariance's derivative by each parameter: (parameters, visits, visits).

    The covariance of two visits that no subject shares is no parameter of the likelihood.
    """
    observed_mask = wide_data.observed_mask
    visit_count = observed_mask.shape[1]
    rows, columns = np.nonzero(np.triu(observed_mask.T @ observed_mask))
    parameters = np.arange(len(rows))
    directions = np.zeros((len(rows), visit_count, visit_count))
    directions[parameters, rows, columns] = 1
    directions[parameters, columns, rows] = 1
    return directions


def _build_reml_fit(
    chunks: list[WideData],
    gls_fit: GlsFit,
    directions: Floats,
    observed_hessian: Floats,
    jacobian: Floats,
) -> RemlFit:
    """Return the converged `gls_fit` with its Satterthwaite and Kenward-Roger terms."""
    # The parameters' covariance is 2 * parameter_factor.T @ parameter_factor.
    parameter_factor = np.linalg.inv(np.linalg.cholesky(observed_hessian))
    scaled_jacobian = np.tensordot(parameter_factor, jacobian, 1)
    scaled_directions = np.tensordot(parameter_factor, directions, 1)
    correction = sum(_sum_second_order_terms(chunk, gls_fit, scaled_directions) for chunk in chunks)
    correction -= np.tensordot(scaled_jacobian, scaled_jacobian, ((0, 1), (0, 1)))
    correction_factor = 2 * gls_fit.covariance_factor @ compute_psd_power(correction)
    return RemlFit(gls_fit, scaled_jacobian, correction_factor)


def _fit_gls(chunks: list[WideData], covariance: Floats) -> GlsFit:
    """Return the coefficients and the REML deviance at `covariance` (visits, visits)."""
    column_count = chunks[0].column_map.shape[1]
    gram = np.zeros((column_count, column_count))
    total_log_determinant = 0.0
    for chunk in chunks:
        augmented_design = chunk.build_design_array()
        pattern_indices = chunk.patterns[1]
        precisions, log_determinants = chunk.compute_precisions(covariance)
        weighted_design = precisions[pattern_indices] @ augmented_design
        gram += np.tensordot(augmented_design, weighted_design, ((0, 1), (0, 1)))
        total_log_determinant += float(chunk.weight @ log_determinants[pattern_indices])
    # The last column is y, so the last squared pivot is the residual sum of squares.
    cholesky = np.linalg.cholesky(gram)
    pivots = cholesky.diagonal()
    covariance_factor = np.linalg.inv(cholesky[:-1, :-1]).T
    coefficients = covariance_factor @ cholesky[-1, :-1]
    deviance = total_log_determinant + 2 * np.log(pivots[:-1]).sum() + pivots[-1] ** 2
    return GlsFit(covariance, coefficients, covariance_factor, deviance)


def _backtrack_step(chunks: list[WideData], start: GlsFit, step: Floats) -> GlsFit:
    """Halve `step` until the covariance is positive definite and the deviance is no higher."""
    rounding_tolerance = 1e-10 * sum(chunk.weight.sum() for chunk in chunks) * len(step)
    for halving_count in range(MAX_STEP_HALVINGS):
        try:
            candidate = _fit_gls(chunks, start.covariance - step / 2**halving_count)
        except np.linalg.LinAlgError:
            continue
        if candidate.deviance <= start.deviance + rounding_tolerance:
            return candidate
    raise np.linalg.LinAlgError("No step lowers the deviance.")


def _compute_derivatives(
    chunks: list[WideData], gls_fit: GlsFit, directions: Floats
) -> tuple[Floats, ...]:
    """Return the gradient, the expected and observed Hessians, and whitened Phi's Jacobian."""
    chunk_sums = (_sum_derivative_terms(chunk, gls_fit) for chunk in chunks)
    gradient, trace_terms, residual_terms, cross_products = reduce(add_tuples, chunk_sums)
    flat_directions = directions.reshape(len(directions), -1)
    directional_products = np.tensordot(directions, cross_products, ((1, 2), (0, 2)))
    jacobian = directional_products[:, :-1, :-1]
    coefficient_derivatives = directional_products[:, :-1, -1]

    def project_on_directions(terms: Floats) -> Floats:
        matrix = terms.transpose(0, 2, 3, 1).reshape(flat_directions.shape[1], -1)
        return flat_directions @ matrix @ flat_directions.T

    jacobian_products = np.tensordot(jacobian, jacobian, ((1, 2), (1, 2)))
    expected_hessian = project_on_directions(trace_terms) + jacobian_products
    coefficient_products = coefficient_derivatives @ coefficient_derivatives.T
    quadratic_form = project_on_directions(residual_terms) - coefficient_products
    observed_hessian = 2 * quadratic_form - expected_hessian
    return flat_directions @ gradient.ravel(), expected_hessian, observed_hessian, jacobian


def _sum_derivative_terms(chunk: WideData, gls_fit: GlsFit) -> tuple[Floats, ...]:
    """Return the gradient, trace, residual and cross-product terms of W [whitened X, residual]."""
    precisions, _ = chunk.compute_precisions(gls_fit.covariance)
    pattern_indices = chunk.patterns[1]
    pattern_starts = find_run_offsets(pattern_indices)[:-1]
    transform = np.eye(len(gls_fit.covariance_factor) + 1)
    transform[:-1] = np.column_stack([gls_fit.covariance_factor, -gls_fit.coefficients])
    weighted = precisions[pattern_indices] @ chunk.build_design_array() @ transform
    design = weighted[:, :, :-1]
    residuals = weighted[:, :, -1:]
    total_precisions = np.add.reduceat(chunk.weight, pattern_starts)[:, None, None] * precisions
    leverages = np.add.reduceat(design @ design.swapaxes(1, 2), pattern_starts)
    residual_products = np.add.reduceat(residuals * residuals.swapaxes(1, 2), pattern_starts)
    flat_weighted = weighted.reshape(len(pattern_indices), -1)
    return (
        (total_precisions - leverages - residual_products).sum(axis=0),
        np.tensordot(precisions, total_precisions - 2 * leverages, (0, 0)),
        np.tensordot(precisions, residual_products, (0, 0)),
        (flat_weighted.T @ flat_weighted).reshape(weighted.shape[1:] * 2),
    )


def _sum_second_order_terms(chunk: WideData, gls_fit: GlsFit, directions: Floats) -> Floats:
    """Return the whitened sum of X' W E W E W X over the `directions` E."""
    precisions, _ = chunk.compute_precisions(gls_fit.covariance)
    pattern_indices = chunk.patterns[1]
    direction_products = np.tensordot(directions, directions, (0, 0))
    inner_terms = np.tensordot(precisions, direction_products, ((1, 2), (1, 2)))
    design = chunk.build_design_array()[:, :, :-1]
    weighted = precisions[pattern_indices] @ design @ gls_fit.covariance_factor
    return np.tensordot(weighted, inner_terms[pattern_indices] @ weighted, ((0, 1), (0, 1)))
