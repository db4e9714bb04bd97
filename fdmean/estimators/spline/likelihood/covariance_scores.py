"""The derivatives of the subjects' likelihood with respect to their covariance."""

from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.linalg import sweep_in_place
from fdmean.estimators.spline import config
from fdmean.estimators.spline.likelihood.covariance import (
    MIN_VARIANCE,
    SubjectCovariance,
    sum_at_knots,
)
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices

MAX_USED_FRACTION = 0.9  # Of the degrees of freedom. It keeps a saturated mean's correction finite.


class CovarianceScores(NamedTuple):
    """The `observed` and `expected` terms of `compute_newton_step`, with a row for each group."""

    observed: Floats  # (groups, random effects, random effects): the sum of a a', a = Z' V^-1 r
    expected: Floats
    observed_noise: Floats  # (groups, breaks): for the log noise variance at each break
    expected_noise: Floats


class GroupResiduals:
    """The residuals of some groups, from means that used `mean_df` degrees of freedom each."""

    def __init__(self, matrices: ModelMatrices, residual: Floats, mean_df: Floats) -> None:
        if matrices.scalings[0].family.has_trials:
            residual = _inflate_to_binomial_variance(matrices, residual)
        elif matrices.has_link and matrices.sampling_variance is None:
            residual = _transform_to_logs(matrices, residual)
        block = matrices.block
        self.matrices = matrices
        self._residual = residual
        self._mean_df = mean_df
        self._group_weights = (matrices.group_indicator * block.weight).T
        self._subject_weights = block.expand_to_rows(block.weight)
        self._row_counts = matrices.sum_by_group(matrices.row_weight)
        self.subject_counts = self._group_weights.sum(axis=0)
        level_df = 1 + _count_between_subject_columns(matrices, self._group_weights)
        self._level_fractions = np.minimum(level_df / self.subject_counts, MAX_USED_FRACTION)
        self.variances = np.maximum(_average_by_group(matrices, residual**2), MIN_VARIANCE)
        row_weights = self._subject_weights * matrices.row_weight
        self.break_row_counts = matrices.sum_by_break(row_weights)
        self.break_squares = matrices.sum_by_break(row_weights * residual**2)

    def compute_scores(self, covariance: SubjectCovariance) -> CovarianceScores:
        """Return the scores at `covariance`, with the slow part of each mean fitted again.

        Refitting keeps dropout that depends on observed values from biasing the covariance.
        """
        matrices = self.matrices
        effect_count = matrices.random_effect_count
        inverse = np.linalg.inv(covariance.random_covariance)
        row_variance = covariance.compute_row_variance(matrices)
        precision = matrices.row_weight / row_variance
        gram_band = matrices.compute_random_gram_band(precision)
        conditional = covariance.compute_conditional_precision(matrices, gram_band)
        sweep_in_place(conditional, effect_count)
        conditional *= -1  # Now each subject's covariance of random effects given its rows.
        random_scores = sum_at_knots(matrices.compute_random_scores(precision * self._residual))
        blups = np.einsum("abi,bi->ai", conditional, random_scores)
        prior_total = self.subject_counts[:, None, None] * covariance.random_covariance
        expected = inverse @ (prior_total - self._sum_by_group(conditional)) @ inverse

        # Move the mean along Z by its generalized least squares step.
        mean_covariance = np.linalg.inv(expected + np.eye(effect_count))
        shift = mean_covariance @ inverse @ self._sum_by_group(blups)[:, :, None]
        shift_scores = matrices.expand_to_subjects((inverse @ shift)[:, :, 0])
        blups += np.einsum("abi,bi->ai", conditional, shift_scores)
        departures = blups - matrices.expand_to_subjects(shift[:, :, 0])
        observed = inverse @ self._sum_by_group(departures[:, None] * departures) @ inverse

        # As in REML, the degrees of freedom that the mean used are not expected in the residuals.
        used_df = np.maximum(self._mean_df, effect_count - np.einsum("gaa->g", mean_covariance))
        used_fractions = np.maximum(used_df / self._row_counts, 1 / self.subject_counts)
        retained_fractions = 1 - np.minimum(used_fractions, MAX_USED_FRACTION)[:, None]

        fitted, fitted_variance = self._evaluate_random_effects(blups, conditional)
        weights = self._subject_weights * precision
        squares = (self._residual - fitted) ** 2 / row_variance
        expected_squares = np.maximum(1 - precision * fitted_variance, 0)
        noise = covariance.noise_variance
        return CovarianceScores(
            observed,
            self._discount_mean_df(expected, retained_fractions),
            noise * matrices.sum_by_break(weights * squares),
            noise * matrices.sum_by_break(weights * expected_squares) * retained_fractions,
        )

    def _discount_mean_df(self, expected: Floats, retained_fractions: Floats) -> Floats:
        """Scale `expected` down. Covariates of whole subjects cost more along their levels."""
        level = expected.sum(axis=2)
        level_loss = np.maximum(retained_fractions + self._level_fractions[:, None] - 1, 0)
        along_level = level_loss * level / (level.sum(axis=1, keepdims=True) + 1e-100)
        return expected * retained_fractions[:, :, None] - along_level[:, :, None] * level[:, None]

    def _evaluate_random_effects(self, blups: Floats, conditional: Floats) -> tuple[Floats, Floats]:
        """Return the conditional mean and variance of Z b at each row."""
        index = self.matrices.interval_subject_index
        right = self.matrices.random_design[1]
        left = 1 - right
        mean = left * blups[:-1].take(index) + right * blups[1:].take(index)
        knot_variances = np.einsum("aai->ai", conditional)
        adjacent_covariances = np.einsum("aai->ai", conditional[1:, :-1])
        variance = left**2 * knot_variances[:-1].take(index)
        variance += 2 * left * right * adjacent_covariances.take(index)
        variance += right**2 * knot_variances[1:].take(index)
        return mean, variance

    def _sum_by_group(self, values: Floats) -> Floats:
        """Convert `values`, (..., subjects), to weighted sums of shape (groups, ...)."""
        sums = values.reshape(-1, len(self._group_weights)) @ self._group_weights
        return sums.T.reshape(-1, *values.shape[:-1])


def _average_by_group(matrices: ModelMatrices, values: Floats) -> Floats:
    """Return each group's mean of `values` under the working weights."""
    weights = matrices.working_weight
    return matrices.sum_by_group(weights * values) / matrices.sum_by_group(weights)


def _inflate_to_binomial_variance(matrices: ModelMatrices, residual: Floats) -> Floats:
    """Scale `residual` up in groups where it varies less than the trials imply.

    Early rows still show the subjects' whole variance, so half the shortfall in logs is enough.
    """
    assert matrices.sampling_variance is not None
    weights = matrices.row_weight / matrices.sampling_variance**2
    expected = matrices.sum_by_group(weights * matrices.sampling_variance)
    observed = matrices.sum_by_group(weights * residual**2) + 1e-100
    factors = np.clip(expected / observed, 1, 1 / config.MIN_SAMPLING_VARIANCE_FRACTION) ** 0.25
    return residual * np.repeat(factors, matrices.block.group_row_counts)


def _transform_to_logs(matrices: ModelMatrices, residual: Floats) -> Floats:
    """Return log residuals with the variance of `residual`. Their correlations are more stable."""
    row_counts = matrices.block.group_row_counts
    logs = np.log(np.maximum(1 + residual, 1e-12))
    logs -= np.repeat(_average_by_group(matrices, logs), row_counts)
    log_variances = _average_by_group(matrices, logs**2) + 1e-100
    variances = _average_by_group(matrices, residual**2) + 1e-100
    return logs * np.repeat(np.sqrt(variances / log_variances), row_counts)


def _count_between_subject_columns(matrices: ModelMatrices, group_weights: Floats) -> Floats:
    """Count each group's columns of x, by the fraction of their variance between subjects."""
    x = matrices.x_entries.T
    block = matrices.block
    row_counts = block.row_counts[:, None]
    sums = block.sum_per_subject(x)
    mean_squares = (group_weights.T @ sums) ** 2 / (group_weights.T @ row_counts)
    between = group_weights.T @ (sums**2 / row_counts) - mean_squares
    total = group_weights.T @ block.sum_per_subject(x**2) - mean_squares
    fractions = np.divide(between, total, out=np.zeros_like(total), where=total > MIN_VARIANCE)
    return fractions.sum(axis=1)
