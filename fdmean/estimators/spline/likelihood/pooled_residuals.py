"""The residuals of many groups, whose subjects share one covariance up to two scales."""

from collections.abc import Sequence

import numpy as np

from fdmean.core.arrays import Floats, compute_offsets
from fdmean.estimators.spline import config
from fdmean.estimators.spline.likelihood.covariance import MIN_VARIANCE, SubjectCovariance
from fdmean.estimators.spline.likelihood.covariance_scores import CovarianceScores, GroupResiduals
from fdmean.estimators.spline.priors.kernel_weights import compute_curvature, compute_newton_step


class PooledResiduals:
    """The groups in `batches` as one group, with the interface of `GroupResiduals`.

    `variance_ratios` converts each group's standardized variances to the common unit. Each group
    has a log scale for its random effects and one for its noise. Every call of `compute_scores`
    takes a Newton step in those scales, and an EM step in their variance between groups.
    """

    def __init__(self, batches: Sequence[GroupResiduals], variance_ratios: Floats) -> None:
        self.matrices = batches[0].matrices  # For the basis and the family.
        self._batches = batches
        self._variance_ratios = variance_ratios
        self._log_scales = np.zeros((2, len(variance_ratios)))
        self._log_scale_variances = np.full((2, 1), config.SOURCE_VARIANCE_LOG_SD**2)

        subject_counts = np.concatenate([batch.subject_counts for batch in batches])
        variances = np.concatenate([batch.variances for batch in batches])
        row_counts = np.concatenate([batch.break_row_counts for batch in batches])
        squares = np.concatenate([batch.break_squares for batch in batches])
        log_variance = np.average(np.log(variances * variance_ratios), weights=subject_counts)
        self.subject_counts = subject_counts.sum(keepdims=True)
        self.variances = np.exp([log_variance])
        self.break_row_counts = row_counts.sum(axis=0, keepdims=True)
        self.break_squares = self.variances * (squares.T / variances).sum(axis=1)[None]

    @property
    def log_scale_variance(self) -> float:
        """The variance of a log scale between groups."""
        return float(self._log_scale_variances.mean())

    def scale_to_typical_group(self, common: SubjectCovariance) -> SubjectCovariance:
        """Return the `common` covariance at the groups' mean log scales."""
        random_scale, noise_scale = np.exp(self._log_scales.mean(axis=1))
        return SubjectCovariance(
            random_scale * common.random_covariance, noise_scale * common.noise_variance
        )

    def scale_to_batches(self, common: SubjectCovariance) -> list[SubjectCovariance]:
        """Return the covariances of each batch's groups, in their own standardized units."""
        random_scales, noise_scales = np.exp(self._log_scales) / self._variance_ratios
        random = random_scales[:, None, None] * common.random_covariance
        noise = np.maximum(noise_scales[:, None] * common.noise_variance, MIN_VARIANCE)
        group_counts = np.array([batch.matrices.group_count for batch in self._batches])
        splits = compute_offsets(group_counts)[1:-1]
        return list(map(SubjectCovariance, np.split(random, splits), np.split(noise, splits)))

    def compute_scores(self, covariance: SubjectCovariance) -> CovarianceScores:
        """Return the scores of the common `covariance`."""
        by_batch = self.scale_to_batches(covariance)
        batch_scores = map(GroupResiduals.compute_scores, self._batches, by_batch)
        scores = CovarianceScores(*map(np.concatenate, zip(*batch_scores, strict=True)))
        random_scales = np.exp(self._log_scales[:1]) / self._variance_ratios
        self._update_scales(SubjectCovariance.concatenate(by_batch), scores)
        return CovarianceScores(
            np.tensordot(random_scales, scores.observed, 1),
            np.tensordot(random_scales, scores.expected, 1),
            scores.observed_noise.sum(axis=0, keepdims=True),
            scores.expected_noise.sum(axis=0, keepdims=True),
        )

    def _update_scales(self, by_group: SubjectCovariance, scores: CovarianceScores) -> None:
        def sum_by_scale(random_terms: Floats, noise_terms: Floats) -> Floats:
            traces = (random_terms * by_group.random_covariance).sum(axis=(1, 2))
            return np.maximum([traces, noise_terms.sum(axis=1)], 1e-100)

        observed = sum_by_scale(scores.observed, scores.observed_noise)
        expected = sum_by_scale(scores.expected, scores.expected_noise)
        # The common covariance takes the part of the step that all groups share.
        observed *= expected.sum(axis=1, keepdims=True) / observed.sum(axis=1, keepdims=True)
        offsets = self._log_scales - self._log_scales.mean(axis=1, keepdims=True)
        step = compute_newton_step(
            offsets[..., None],
            self._log_scale_variances[..., None, None],
            observed[..., None],
            expected[..., None],
        )[..., 0]
        self._log_scales = self._log_scales + step

        precisions = compute_curvature(observed, expected) + 1 / self._log_scale_variances
        squares = ((offsets + step) ** 2 + 1 / precisions).sum(axis=1, keepdims=True)
        squares += config.SPREAD_PRIOR_COUNT * config.SOURCE_VARIANCE_LOG_SD**2
        self._log_scale_variances = squares / (config.SPREAD_PRIOR_COUNT + offsets.shape[1])
