"""The posterior of one curve, as a mixture over candidate priors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.gaussian import Gaussian
from fdmean.estimators.spline.priors.evidence import Component
from fdmean.estimators.spline.priors.local_features import compute_gap_covariance


@dataclass(frozen=True, eq=False)
class MixturePosterior:
    """Components that ignore the sources and components that borrow from them.

    In each list, the first component has no extension.
    """

    basis: SplineBasis
    times: Floats  # Of the target's rows.
    target_only: list[Component]
    borrowed: list[Component]  # Empty without sources.
    # For each coefficient, the probability that borrowing fails there whatever the rows show.
    departure_probabilities: Floats

    @property
    def components(self) -> list[Component]:
        """Those in `target_only`, then those in `borrowed`."""
        return self.target_only + self.borrowed

    @cached_property
    def probabilities(self) -> Floats:
        """The posterior probabilities of `components`."""
        return _compute_probabilities(self.components)

    @property
    def borrowing_probability(self) -> float:
        """The posterior probability of all the borrowed components."""
        return float(self.probabilities[len(self.target_only) :].sum())

    @property
    def feature_probability(self) -> float:
        """The posterior probability of a step, spike or episode in a curve that does not borrow."""
        return float(self.probabilities[1 : len(self.target_only)].sum())

    @property
    def converged(self) -> bool:
        """Whether the kernel weights of every component reached their mode."""
        return all(component.converged for component in self.components)

    def compute_moments(self) -> Gaussian:
        """Return the posterior mean, and its mean squared error as the covariance."""
        moments = _mix_posteriors(self.components)
        gap_covariance = compute_gap_covariance(self.basis, self.times, moments.mean)
        covariance = moments.covariance + self.feature_probability * gap_covariance
        covariance += self.compute_departure_covariance(moments.mean)
        return Gaussian(moments.mean, (covariance + covariance.T) / 2)

    def compute_prior_moments(self) -> Gaussian:
        """Return one Gaussian with the moments of the priors that the rows favor."""
        priors = [component.prior for component in self.components]
        return Gaussian.from_mixture(self.probabilities, priors)

    def compute_departure_covariance(self, estimate: Floats) -> Floats:
        """Return the error that `estimate` has if the target leaves the sources unobserved.

        The curve then follows the posterior without sources. No row can test this, so it widens
        the band and leaves the estimate unchanged.
        """
        target_only = _mix_posteriors(self.target_only)
        difference = target_only.mean - estimate
        squared_error = target_only.covariance + np.outer(difference, difference)
        scales = np.sqrt(self.borrowing_probability * self.departure_probabilities)
        return squared_error * np.outer(scales, scales)

    def compute_kernel_variances(self) -> dict[str, float]:
        """Return each kernel's posterior mean variance; with sources, in the target's deviation."""
        components = self.borrowed or self.target_only
        variances = [list(component.kernel_variances.values()) for component in components]
        means = _compute_probabilities(components) @ variances
        return dict(zip(components[0].kernel_variances, means.tolist(), strict=True))


def _compute_probabilities(components: list[Component]) -> Floats:
    from scipy.special import softmax

    return softmax([component.log_evidence for component in components])


def _mix_posteriors(components: list[Component]) -> Gaussian:
    posteriors = [component.posterior for component in components]
    return Gaussian.from_mixture(_compute_probabilities(components), posteriors)
