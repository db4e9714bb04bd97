"""The differences between groups' mean curves.

Two groups are m + d/2 and m - d/2. Smoothing each group separately would give two different biases,
and so a spurious difference. Here the midline m is integrated out and d has its own smoothness, so
equal means give d = 0 however the groups are sampled. More groups have further, orthogonal
differences with one smoothness, so that no group or pair is special.

A posterior band for d would give a test with low power: most of its width allows for curvature
that the rows cannot detect, and that is never evidence against d = 0. So d is undersmoothed, which
leaves little bias, and its errors are sampling errors only.
"""

from dataclasses import dataclass, replace

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.families import Family
from fdmean.core.sample import Sample
from fdmean.estimators.estimates import DropoutDiagnostic, GroupContrast
from fdmean.estimators.spline import config
from fdmean.estimators.spline.design import SplineDesign
from fdmean.estimators.spline.estimator import fit_targets
from fdmean.estimators.spline.fitted import SplineFit
from fdmean.estimators.spline.gaussian import Gaussian, Information
from fdmean.estimators.spline.postfit.dropout import detect_dropout_gap
from fdmean.estimators.spline.priors.curve_prior import CurvePrior
from fdmean.estimators.spline.solver import SplineSolution, build_effects_prior, solve_posterior
from fdmean.estimators.spline.sources.providers import NO_EXTERNAL_SOURCES, SourceProvider
from fdmean.estimators.spline.subject_sandwich import CoefficientUncertainty

MIDLINE = "midline"


@dataclass(frozen=True, eq=False)
class SplineGroupFits:
    """Any number of groups, fitted together."""

    fits: list[SplineFit]
    dropout: list[DropoutDiagnostic | None]
    design: SplineDesign
    uncertainty: CoefficientUncertainty

    def build_contrast(self, a: int, b: int) -> GroupContrast:
        """Return the contrast between the groups with indices `a` and `b`."""
        difference = self.design.build_mean_contrast(a) - self.design.build_mean_contrast(b)
        df = self.uncertainty.compute_welch_df(difference, self.design.basis.averaging_weights)
        return GroupContrast(
            curves=(self.fits[a].curve, self.fits[b].curve),
            df=df,
            effects=self.fits[a].effects,
            dropout=(self.dropout[a], self.dropout[b]),
            converged=self.fits[a].converged,
            iteration_count=self.fits[a].iteration_count,
        )


def fit_spline_groups(
    sample: Sample,
    target_count: int,
    period: float | None = None,
    family: Family | None = None,
    source_provider: SourceProvider = NO_EXTERNAL_SOURCES,
) -> SplineGroupFits:
    """Fit the first `target_count` groups with shared effects. Other groups inform the midline."""
    from scipy.linalg import helmert

    curve_weights = {
        f"difference {index}": tuple(weights / np.sqrt(2))
        for index, weights in enumerate(helmert(target_count))
    }
    curve_weights[MIDLINE] = (1.0,) * target_count
    fits, design, uncertainty = fit_targets(
        sample, curve_weights, _solve_differences, period, family, source_provider
    )
    dropout = [
        detect_dropout_gap(sample.slice_groups(target, target + 1), fit)
        for target, fit in enumerate(fits)
    ]
    return SplineGroupFits(fits, dropout, design, uncertainty)


def _solve_differences(
    design: SplineDesign, information: Information, prior: CurvePrior
) -> SplineSolution:
    """Estimate the midline's prior as if the curves were parallel, and then the differences'."""
    difference_names = [name for name in design.curve_weights if name != MIDLINE]
    size = design.basis.size
    level_prior = Gaussian.from_covariance(np.full((size, size), config.LEVEL_PRIOR_VARIANCE))
    parallel_priors = dict.fromkeys(difference_names, level_prior) | {MIDLINE: prior}
    _, midline_mixture = solve_posterior(design, information, parallel_priors)
    assert midline_mixture
    midline_prior = midline_mixture.compute_prior_moments()

    nuisance_prior = build_effects_prior(design) + midline_prior.apply_linear_map(design[MIDLINE].T)
    for name in difference_names:
        nuisance_prior += level_prior.apply_linear_map(design[name].T)
    shape_information = information.marginalize_offset(nuisance_prior)
    difference_prior = _estimate_difference_prior(design, shape_information, prior)
    priors = dict.fromkeys(difference_names, difference_prior) | {MIDLINE: midline_prior}
    posterior, _ = solve_posterior(design, information, priors)

    # The posterior covariance allows for the differences' smoothing bias, which is removed here.
    bias_operator = np.eye(len(information.score)) - posterior.covariance @ information.matrix
    bias_covariance = sum(
        difference_prior.apply_linear_map(bias_operator @ design[name].T).covariance
        for name in difference_names
    )
    midline_departure = midline_mixture.compute_departure_covariance(
        design[MIDLINE] @ posterior.mean
    )
    departure_covariance = design[MIDLINE].T @ midline_departure @ design[MIDLINE]
    model_covariance = posterior.covariance - bias_covariance + departure_covariance
    return SplineSolution(posterior, model_covariance, midline_mixture)


def _estimate_difference_prior(
    design: SplineDesign, information: Information, prior: CurvePrior
) -> Gaussian:
    """Return an undersmoothing prior, averaged over the groups' departures from the midline."""
    target_only_prior = replace(prior, sources=None)
    departure_count = design.target_count if design.target_count > 2 else 1  # Two are opposite.
    covariances: list[Floats] = []
    for target in range(departure_count):
        departure = design.build_mean_contrast(target) - design[MIDLINE]
        embedding = departure.T / np.linalg.norm(departure[0])
        mixture = target_only_prior.update(information.apply_linear_map(embedding))
        # The test does not allow for the search for local features, so only clear ones are kept.
        has_feature = mixture.feature_probability > config.FEATURE_PROBABILITY_THRESHOLD
        selected = mixture.compute_prior_moments() if has_feature else mixture.target_only[0].prior
        covariances.append(selected.covariance)
    return Gaussian.from_covariance(config.UNDERSMOOTHING_FACTOR * np.mean(covariances, axis=0))
