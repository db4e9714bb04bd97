"""Search for the steps, spikes, lags and other extensions that a candidate prior needs."""

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline.gaussian import Gaussian
from fdmean.estimators.spline.priors.candidate import Candidate
from fdmean.estimators.spline.priors.evidence import (
    CandidateMode,
    Component,
    ConditionalPosterior,
    CurveLikelihood,
    find_mode,
)

MAX_EXTENSIONS = 6
# The posterior odds of an extension from which the kernel weights are estimated again for it. They
# are low because, until then, rough kernels explain part of the same rows.
PROMISING_ODDS = 0.02
NEGLIGIBLE_LOG_ODDS = -10.0  # Against the best candidate, below which the search is not refined.


def search_extensions(
    likelihood: CurveLikelihood, mode: CandidateMode, best_log_evidence: float
) -> list[Component]:
    """Return the components of the candidate in `mode` with one extension, with two, and so on.

    There are too many sets to visit. Each component mixes over its last extension, and the next
    one keeps the most probable of those.
    """
    components: list[Component] = []
    while len(components) < MAX_EXTENSIONS and len(mode.candidate.extensions.odds):
        candidate = mode.candidate
        updates = _RankOneUpdates(likelihood, candidate, mode.log_weights, mode.posterior)
        best_index = int(updates.log_odds.argmax())
        best_log_odds = updates.log_odds[best_index]
        optimistic_evidence = mode.log_evidence + 2 * max(best_log_odds, 0)
        is_negligible = optimistic_evidence < best_log_evidence + NEGLIGIBLE_LOG_ODDS
        if is_negligible or best_log_odds < np.log(PROMISING_ODDS):
            return [*components, updates.build_component(mode.log_evidence, mode.converged)]

        previous_evidence = mode.log_evidence
        mode = find_mode(likelihood, candidate.add_extension(best_index), mode.log_weights)
        covariance = candidate.build_covariance(mode.log_weights)
        posterior = likelihood.compute_posterior(candidate.mean, covariance)
        updates = _RankOneUpdates(likelihood, candidate, mode.log_weights, posterior)
        unextended_evidence = mode.log_evidence - updates.log_odds[best_index]
        components.append(updates.build_component(unextended_evidence, mode.converged))
        if mode.log_evidence < previous_evidence + np.log(PROMISING_ODDS):
            break
    return components


class _RankOneUpdates:
    """What each extension of `candidate` changes in `posterior`, for fixed `log_weights`."""

    def __init__(
        self,
        likelihood: CurveLikelihood,
        candidate: Candidate,
        log_weights: Floats,
        posterior: ConditionalPosterior,
    ) -> None:
        self._candidate = candidate
        self._log_weights = log_weights
        self._posterior = posterior
        offsets, directions, odds = candidate.extensions
        marginal_information = posterior.gain @ likelihood.information.matrix
        residual_scores = posterior.residual_score - offsets @ marginal_information
        offset_gains = ((residual_scores + posterior.residual_score) * offsets).sum(axis=1)
        height_scores = (residual_scores * directions).sum(axis=1)
        height_information = (directions @ marginal_information * directions).sum(axis=1)
        self._height_variances = 1 / (1 + np.maximum(height_information, 0))
        self._heights = height_scores * self._height_variances
        squared_scores = height_scores**2
        if likelihood.score_covariance is not None:
            loadings = directions @ posterior.gain
            squared_scores += (loadings @ likelihood.score_covariance * loadings).sum(axis=1)
        height_gains = squared_scores * self._height_variances + np.log(self._height_variances)
        self.log_odds = np.log(odds) + (offset_gains + height_gains) / 2

    def build_component(self, unextended_log_evidence: float, converged: bool) -> Component:
        """Return the mixture over all the extensions."""
        from scipy.special import softmax

        candidate = self._candidate
        offsets, directions, _ = candidate.extensions
        probabilities = softmax(self.log_odds)

        def sum_directions(variances: Floats) -> Gaussian:
            return Gaussian.from_covariance(directions.T * (probabilities * variances) @ directions)

        additions = offsets + self._heights[:, None] * directions
        addition = Gaussian.from_points(probabilities, additions)
        addition += sum_directions(self._height_variances)
        posterior = Gaussian(self._posterior.mean, self._posterior.covariance)
        posterior += addition.apply_linear_map(self._posterior.gain.T)
        prior = Gaussian(candidate.mean, candidate.build_covariance(self._log_weights))
        prior += Gaussian.from_points(probabilities, offsets)
        prior += sum_directions(self._heights**2 + self._height_variances)
        return Component(
            float(unextended_log_evidence + np.logaddexp.reduce(self.log_odds)),
            posterior,
            prior,
            candidate.kernel_prior.compute_variances(self._log_weights),
            converged,
        )
