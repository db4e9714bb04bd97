"""The covariance of a subject's rows: a random piecewise linear curve plus independent noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.linalg import invert_cholesky_factor
from fdmean.estimators.spline import config
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices

MIN_VARIANCE = 1e-6  # Of the noise in a standardized y. Exact data would break the solves.


@dataclass(frozen=True, eq=False)
class SubjectCovariance:
    """For one or more groups, the covariance V = Z G Z' + R of a subject's standardized rows.

    G is `random_covariance` and R is diagonal. Subjects are on the last axis of the results.
    """

    random_covariance: Floats  # (groups, random effects, random effects)
    noise_variance: Floats  # (groups, breaks of the basis): of the rows nearest to each break

    def __getitem__(self, group: int) -> SubjectCovariance:
        selection = slice(group, group + 1)
        return SubjectCovariance(self.random_covariance[selection], self.noise_variance[selection])

    @classmethod
    def concatenate(cls, covariances: list[SubjectCovariance]) -> SubjectCovariance:
        """Join `covariances` along the group axis."""
        return cls(
            np.concatenate([covariance.random_covariance for covariance in covariances]),
            np.concatenate([covariance.noise_variance for covariance in covariances]),
        )

    @property
    def total_variance(self) -> Floats:
        """Each group's variance of one row, averaged over time."""
        return self._knot_variances.mean(axis=1) + self.noise_variance.mean(axis=1)

    @property
    def within_variance(self) -> float:
        """The variance of a row about its subject's level, averaged over time and groups."""
        return float(self.total_variance.mean() - self.random_covariance.mean())

    def compute_row_precision(self, matrices: ModelMatrices) -> Floats:
        """Return the diagonal of R^-1, including the row weights."""
        return matrices.row_weight / self.compute_row_variance(matrices)

    def compute_row_variance(self, matrices: ModelMatrices) -> Floats:
        """Return each row's variance given its subject's random effects."""
        noise = self.noise_variance.take(matrices.group_break_index)
        if matrices.sampling_variance is None:
            return noise
        if not matrices.scalings[0].family.has_trials:
            return noise + matrices.sampling_variance
        # The mean determines one trial's total variance, of which the random effects are a part.
        interval_variances = (self._knot_variances[:, 1:] + self._knot_variances[:, :-1]) / 2
        row_index = matrices.interval_subject_index
        random_variance = matrices.expand_to_subjects(interval_variances).take(row_index)
        remainder = matrices.sampling_variance - (random_variance + noise) / matrices.trials
        min_remainder = config.MIN_SAMPLING_VARIANCE_FRACTION * matrices.sampling_variance
        return noise + np.maximum(remainder, min_remainder)

    def compute_conditional_factor(self, matrices: ModelMatrices, gram_band: Floats) -> Floats:
        """Return each subject's upper triangular U, with U'U = (G^-1 + Z' R^-1 Z)^-1.

        That is the random effects' covariance given the rows. `gram_band` is Z' R^-1 Z, from
        `ModelMatrices.compute_random_gram_band`.
        """
        precision = self.compute_conditional_precision(matrices, gram_band)
        return invert_cholesky_factor(precision[::-1, ::-1].copy())[::-1, ::-1]

    def compute_conditional_precision(self, matrices: ModelMatrices, gram_band: Floats) -> Floats:
        """Return G^-1 + Z' R^-1 Z, of shape (random effects, random effects, subjects)."""
        size = matrices.random_effect_count
        prior_precision = np.linalg.inv(self.random_covariance).reshape(matrices.group_count, -1)
        flattened = matrices.expand_to_subjects(prior_precision)
        left_squares, cross_products, right_squares = gram_band
        diagonal_step = size + 1
        flattened[:-1:diagonal_step] += left_squares
        flattened[1::diagonal_step] += cross_products
        flattened[size::diagonal_step] += cross_products
        flattened[diagonal_step::diagonal_step] += right_squares
        return flattened.reshape(size, size, -1)

    def predict_random_effects(
        self, matrices: ModelMatrices, residual: Floats
    ) -> tuple[Floats, Floats]:
        """Return the BLUPs, (random effects, subjects), and V^-1 `residual`, (rows,)."""
        precision = self.compute_row_precision(matrices)
        gram_band = matrices.compute_random_gram_band(precision)
        factor = self.compute_conditional_factor(matrices, gram_band)
        scores = sum_at_knots(matrices.compute_random_scores(precision * residual))
        whitened = np.einsum("abi,bi->ai", factor, scores)
        blups = np.einsum("abi,ai->bi", factor, whitened)
        row_index = matrices.interval_subject_index
        increments = np.diff(blups, axis=0).take(row_index)
        fitted = blups.take(row_index) + increments * matrices.random_design[1]
        return blups, precision * (residual - fitted)

    def compute_interpolation_variance(self) -> Floats:
        """Return the variance that linear interpolation between knots omits, (groups, intervals).

        A Brownian path whose second differences at the knots have variance v leaves v / 12 on
        average. Half of that is used, since a smooth path with the same differences leaves less.
        """
        contrasts = np.diff(np.eye(self.random_covariance.shape[1]), 2, axis=0)
        contrasts = np.concatenate([contrasts[:1], contrasts, contrasts[-1:]])
        knot_variances = (contrasts @ self.random_covariance * contrasts).sum(axis=2)
        return (knot_variances[:, :-1] + knot_variances[:, 1:]) / 2 / 24

    @property
    def _knot_variances(self) -> Floats:
        """The diagonal of each group's G."""
        return np.einsum("gaa->ga", self.random_covariance)


def sum_at_knots(interval_ends: Floats) -> Floats:
    """Sum values at intervals' left and right ends, (2, intervals, subjects), for each knot."""
    left, right = interval_ends
    sums = np.zeros((len(left) + 1, left.shape[1]))
    sums[:-1] = left
    sums[1:] += right
    return sums
