"""The posterior of a design's coefficients, from the targets' information and the priors."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from fdmean.core.arrays import Floats
from fdmean.estimators.spline.design import EFFECTS_TERM, SplineDesign
from fdmean.estimators.spline.gaussian import Gaussian, Information
from fdmean.estimators.spline.priors.curve_prior import CurvePrior
from fdmean.estimators.spline.priors.posterior import MixturePosterior


class SplineSolution(NamedTuple):
    """A design's posterior, its model-based error covariance, and the mixture over curve priors."""

    posterior: Gaussian
    model_covariance: Floats
    mixture: MixturePosterior


Solver = Callable[[SplineDesign, Information, CurvePrior], SplineSolution]


def combine_information(design: SplineDesign, by_target: Sequence[Information]) -> Information:
    """Return the information on the design's coefficients, from each target's on [B, X]."""
    first, *remaining = (
        information.apply_linear_map(design.build_coefficient_contrast(target))
        for target, information in enumerate(by_target)
    )
    return sum(remaining, first)


def build_effects_prior(design: SplineDesign) -> Gaussian:
    """Return the effects' prior on the whole coefficient vector, with the curves fixed at 0."""
    covariance = design.terms.build_prior_covariance(design.scaling.family)
    return Gaussian.from_covariance(covariance).apply_linear_map(design[EFFECTS_TERM].T)


def solve_posterior(
    design: SplineDesign, information: Information, priors: Mapping[str, Gaussian | CurvePrior]
) -> tuple[Gaussian, MixturePosterior | None]:
    """Return the posterior moments of all coefficients, and the mixture posterior of one curve.

    `priors` has an entry for each curve. At most one is a `CurvePrior`; without one, the mixture
    posterior is None.
    """
    gaussian_prior = build_effects_prior(design)
    mixture_priors = {}
    for name, prior in priors.items():
        if isinstance(prior, Gaussian):
            gaussian_prior += prior.apply_linear_map(design[name].T)
        else:
            mixture_priors[name] = prior
    conditional = gaussian_prior.update(information)  # Given that the mixture's curve is 0.
    if not mixture_priors:
        return conditional, None
    ((name, mixture_prior),) = mixture_priors.items()
    embedding = design[name].T
    curve_information = information.marginalize_offset(gaussian_prior).apply_linear_map(embedding)
    mixture = mixture_prior.update(curve_information)
    # The derivative of the conditional posterior mean with respect to the curve's coefficients.
    sensitivity = embedding - conditional.covariance @ information.matrix @ embedding
    return conditional + mixture.compute_moments().apply_linear_map(sensitivity), mixture


def solve_single_curve(
    design: SplineDesign, information: Information, prior: CurvePrior
) -> SplineSolution:
    """Solve a design with one target. This is the `Solver` for SINGLE_CURVE_WEIGHTS."""
    posterior, mixture = solve_posterior(design, information, {"curve": prior})
    assert mixture
    return SplineSolution(posterior, posterior.covariance, mixture)
