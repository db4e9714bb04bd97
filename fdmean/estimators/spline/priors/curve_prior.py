"""The prior of a target's curve: one candidate that ignores the sources, and those that borrow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.gaussian import Information
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.priors.borrowing import (
    build_borrowing_candidate,
    build_rescaled_candidate,
    estimate_other_amplitude,
)
from fdmean.estimators.spline.priors.candidate import Candidate, Extensions
from fdmean.estimators.spline.priors.evidence import (
    CandidateMode,
    Component,
    CurveLikelihood,
    average_over_weights,
    find_mode,
)
from fdmean.estimators.spline.priors.extension_search import search_extensions
from fdmean.estimators.spline.priors.kernels import build_deviation_prior, compute_distances
from fdmean.estimators.spline.priors.local_features import build_local_features
from fdmean.estimators.spline.priors.posterior import MixturePosterior
from fdmean.estimators.spline.priors.source_prior import SourcePrior


@dataclass(frozen=True, eq=False)
class CurvePrior:
    """A free level, a weighted sum of kernels, local features, and perhaps the sources' curve."""

    basis: SplineBasis
    times: Floats  # Of the target's rows.
    sources: SourcePrior | None
    subject_covariance: SubjectCovariance  # The target's.

    def update(
        self, information: Information, score_covariance: Floats | None = None
    ) -> MixturePosterior:
        """Return the posterior. `score_covariance` is as in `CurveLikelihood`."""
        likelihood = CurveLikelihood(information, score_covariance)
        target_only_mode = find_mode(likelihood, self._target_only_candidate)
        borrowed = self._fit_borrowing_candidates(likelihood, target_only_mode)
        best_log_evidence = max([-np.inf, *(component.log_evidence for component in borrowed)])
        target_only = _build_components(likelihood, target_only_mode, best_log_evidence)
        return MixturePosterior(
            self.basis, self.times, target_only, borrowed, self._departure_probabilities
        )

    def _fit_borrowing_candidates(
        self, likelihood: CurveLikelihood, target_only_mode: CandidateMode
    ) -> list[Component]:
        if self.sources is None:
            return []
        mode = find_mode(likelihood, self._borrowing_candidate)
        # This search is never cut short, because a lagged source fits badly until it is shifted.
        components = _build_components(likelihood, mode, -np.inf)
        amplitude = estimate_other_amplitude(
            self.sources.mean, likelihood, target_only_mode.posterior
        )
        if amplitude is None:
            return components
        candidate = build_rescaled_candidate(self.basis, self.sources, self._features, amplitude)
        best_log_evidence = max(component.log_evidence for component in components)
        mode = find_mode(likelihood, candidate)
        return components + _build_components(likelihood, mode, best_log_evidence)

    @cached_property
    def _features(self) -> Extensions:
        return build_local_features(self.basis, self.times)

    @cached_property
    def _target_only_candidate(self) -> Candidate:
        """The deviation's kernels at the scale of y, with the target's own subjects as a kernel.

        Rows say least along the directions in which subjects differ. Without that kernel, a mean
        that grows with its spread would be pulled low.
        """
        basis = self.basis
        linear_basis = basis.evaluate_linear_basis(basis.greville_abscissae)
        random_covariance = self.subject_covariance.random_covariance.mean(axis=0)
        subject_covariance = linear_basis @ random_covariance @ linear_basis.T
        kernel_prior = build_deviation_prior(basis, subject_covariance, within_variance=1.0)
        level = np.full((basis.size, basis.size), config.LEVEL_PRIOR_VARIANCE)
        return Candidate(np.zeros(basis.size), level, kernel_prior, self._features)

    @cached_property
    def _borrowing_candidate(self) -> Candidate:
        assert self.sources is not None
        return build_borrowing_candidate(self.basis, self.sources, self._features)

    @cached_property
    def _departure_probabilities(self) -> Floats:
        """See `MixturePosterior`. They rise with the distance from the target's nearest row."""
        basis = self.basis
        if self.sources is None:
            return np.zeros(basis.size)
        observed_indices = np.unique(basis.find_nearest_breaks(*basis.locate(self.times))) + 1
        distances = compute_distances(basis.elapsed_positions, basis.is_periodic)
        nearest = distances[:, observed_indices].min(axis=1) / config.DEPARTURE_LENGTH
        unobserved = -np.expm1(-(nearest**2) / 2) * config.DEPARTURE_PROBABILITY
        unverified = self.sources.missing_se_fraction * config.MISSING_SE_DEPARTURE_PROBABILITY
        return np.maximum(unobserved, unverified)


def _build_components(
    likelihood: CurveLikelihood, mode: CandidateMode, best_log_evidence: float
) -> list[Component]:
    """Return a candidate's component without extensions, and then those with them."""
    extended = search_extensions(likelihood, mode, best_log_evidence)
    best_log_evidence = max(
        [best_log_evidence, *(component.log_evidence for component in extended)]
    )
    return [average_over_weights(likelihood, mode, best_log_evidence), *extended]
