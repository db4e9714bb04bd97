"""The noise variance as a function of time, with a kernel weight for each break of the basis."""

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.likelihood.covariance import MIN_VARIANCE
from fdmean.estimators.spline.likelihood.covariance_scores import CovarianceScores, GroupResiduals
from fdmean.estimators.spline.likelihood.pooled_residuals import PooledResiduals
from fdmean.estimators.spline.priors.kernel_weights import compute_newton_step, measure_step
from fdmean.estimators.spline.priors.kernels import compute_distances


class NoiseModel:
    """A normal prior on the log noise variances: a level, a slow trend and effects of visits.

    `median` is the prior median, (groups, breaks), and `level_sd` the SD of its log scale.
    """

    def __init__(
        self, residuals: GroupResiduals | PooledResiduals, median: Floats, level_sd: float
    ) -> None:
        basis = residuals.matrices.basis
        self._observed_breaks = np.flatnonzero(residuals.break_row_counts.any(axis=0))
        break_count = len(self._observed_breaks)
        self.median = median
        self._covariance = np.full((break_count, break_count), level_sd**2)
        if residuals.matrices.sampling_variance is not None:
            # Events would raise the noise where they occur, and so lose their weight.
            self.median = np.broadcast_to(median.mean(axis=1, keepdims=True), median.shape)
            return
        positions = basis.mixed_positions[1:-1][self._observed_breaks]
        distances = compute_distances(positions, basis.is_periodic) / config.NOISE_TREND_LENGTH
        trend = config.NOISE_TREND_SD**2 * np.exp(-distances)
        visit_effects = self._estimate_visit_variances(residuals)[:, None] * np.eye(break_count)
        self._covariance = self._covariance + trend + visit_effects

    def update(self, noise: Floats, scores: CovarianceScores) -> tuple[Floats, Floats]:
        """Return `noise` after one Newton step, and each group's relative change.

        Breaks without rows are interpolated.
        """
        breaks = self._observed_breaks
        observed = scores.observed_noise[:, breaks]
        expected = scores.expected_noise[:, breaks]
        offsets = np.log(noise / self.median)[:, breaks]
        step = compute_newton_step(offsets, self._covariance, observed, expected)
        step = np.maximum(step, np.log(MIN_VARIANCE / noise[:, breaks]))
        all_breaks = np.arange(noise.shape[1])
        offsets = np.array([np.interp(all_breaks, breaks, row) for row in offsets + step])
        change = np.sqrt(measure_step(step, observed, expected) / (expected.sum(axis=1) + 1))
        return np.maximum(self.median * np.exp(offsets), MIN_VARIANCE), change

    def _estimate_visit_variances(self, residuals: GroupResiduals | PooledResiduals) -> Floats:
        """Return the prior variance of each break's own effect on the log noise.

        It is 0 unless the variance of the residuals there differs significantly from the rest.
        """
        row_counts = residuals.break_row_counts[:, self._observed_breaks] + 1e-100
        squares = residuals.break_squares[:, self._observed_breaks]
        log_variances = np.log(squares / row_counts + MIN_VARIANCE)
        log_variances -= np.average(log_variances, axis=1, weights=row_counts, keepdims=True)
        excess = log_variances**2 - config.NOISE_Z_THRESHOLD**2 * 2 / row_counts
        has_enough_rows = row_counts > config.MIN_SPIKE_ROWS - 1e-9
        return has_enough_rows * np.maximum(excess, 0)
