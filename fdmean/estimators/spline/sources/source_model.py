"""The population model of a set of sources, and the priors that it gives a target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from fdmean.core.arrays import Bools, Floats
from fdmean.core.convergence import Convergence
from fdmean.estimators.spline import config
from fdmean.estimators.spline.gaussian import Gaussian, Information
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.variance_components import SubjectPrior
from fdmean.estimators.spline.priors.kernels import build_curve_prior
from fdmean.estimators.spline.priors.source_prior import (
    SourcePrior,
    blend_variances,
    build_group_prior,
    compute_novelty,
)
from fdmean.estimators.spline.sources.disclosure import plan_disclosure, withhold_intervals
from fdmean.estimators.spline.sources.population import PopulationPosterior, fit_population
from fdmean.estimators.spline.sources.source_set import SourceSet
from fdmean.estimators.spline.sources.summary import compute_unit_ratios

MAX_REFITTED_SOURCES = 10  # Up to which a refit without the target costs little beside its own fit.
_JITTER = 1e-7  # A lone source's deviation. Without it, an exact source's system is singular.


@dataclass(frozen=True, eq=False)
class TargetSources:
    """What the sources give one target. Priors are in its standardized units."""

    prior: SourcePrior
    saved_prior: SourcePrior | None  # The same without what would show single subjects.
    subject_prior: SubjectPrior | None
    curves: Floats  # (sources, size) the sources' fitted coefficients, on the link scale
    weights: Floats  # (sources,) their fractions of the information about the population curve
    population_variances: dict[str, float]  # Of the population curve's kernels.
    convergence: Convergence


class SourceModel:
    """One fit of the population curve and of every source's deviation from it."""

    def __init__(self, sources: SourceSet) -> None:
        self._sources = sources
        basis = sources.basis
        summaries = sources.summaries
        self._scales = np.array([summary.scale for summary in summaries])
        self._centers = np.array([summary.center for summary in summaries])
        self._ratios = compute_unit_ratios(self._scales, sources.unit)
        information = [summary.information for summary in summaries]
        deviation_prior = build_group_prior(
            basis, sources.subject_covariance, sources.within_variance, len(summaries)
        )
        if len(summaries) == 1:  # A lone source's curve is the population curve.
            deviation_prior = replace(deviation_prior, kernels=0 * deviation_prior.kernels)
            jitter = Gaussian.from_covariance(_JITTER * np.eye(basis.size))
            information = [information[0].marginalize_offset(jitter)]
        self._posterior = fit_population(
            build_curve_prior(basis), deviation_prior, *self._convert_to_common_unit(information)
        )

        self._subject_counts = np.array([summary.interval_subject_counts for summary in summaries])
        self._row_counts = np.array([summary.interval_row_counts for summary in summaries])
        self._disclosure = plan_disclosure(self._subject_counts, self._row_counts)
        self._saved_posterior = self._posterior
        if self._disclosure.is_withheld.any():
            pairs = zip(information, self._disclosure.is_withheld, strict=True)
            information = [withhold_intervals(basis, *pair) for pair in pairs]
            arrays = self._convert_to_common_unit(information)
            self._saved_posterior = PopulationPosterior(self._posterior.weights, *arrays)

    def build_target_sources(self, target_scale: float, is_included: Bools) -> TargetSources:
        """Return what the included sources give a target whose y is divided by `target_scale`.

        Few sources are fitted again without the excluded ones. Many keep their kernel weights, and
        only the excluded sources' information is taken out of the population curve.
        """
        sources = self._sources
        if not is_included.all() and len(is_included) <= MAX_REFITTED_SOURCES:
            included = replace(sources, summaries=list(compress(sources.summaries, is_included)))
            return SourceModel(included).build_target_sources(
                target_scale, is_included[is_included]
            )

        factor = float(compute_unit_ratios(np.array(sources.unit), target_scale or 1.0))
        posterior = self._posterior
        prior = self._build_prior(posterior, is_included, is_included).rescale(factor)
        saved_prior = self._build_saved_prior(prior, is_included, factor)
        link_scales = (self._scales / self._ratios)[:, None]
        curves = link_scales * (posterior.population.mean + posterior.deviations)
        contributions = posterior.contributions[is_included]
        log_weights = posterior.weights.population + np.log(factor**2)
        return TargetSources(
            prior,
            saved_prior,
            self._build_subject_prior(factor, prior.source_count),
            (self._centers[:, None] + curves)[is_included],
            contributions / contributions.sum(),
            posterior.weights.population_prior.compute_variances(log_weights),
            Convergence.combine([sources.convergence, Convergence(posterior.weights.converged)]),
        )

    def _convert_to_common_unit(self, information: list[Information]) -> tuple[Floats, Floats]:
        """Return the stacked matrices and scores, for curves in the sources' common unit."""
        matrices = np.array([source.matrix for source in information])
        matrices /= self._ratios[:, None, None] ** 2
        return matrices, np.array([source.score for source in information]) / self._ratios[:, None]

    def _build_saved_prior(
        self, prior: SourcePrior, is_included: Bools, factor: float
    ) -> SourcePrior | None:
        """Return `prior` as it may be saved, or None if no source is large enough."""
        disclosure = self._disclosure
        if not disclosure.is_withheld.any() and disclosure.is_shown.all():
            return prior
        # Without the excluded sources, a small one can lose its cover. It is then left out whole.
        included_plan = plan_disclosure(
            self._subject_counts * is_included[:, None], self._row_counts
        )
        is_exposed = (included_plan.is_withheld & ~disclosure.is_withheld).any(axis=1)
        is_included = is_included & disclosure.has_remaining_rows & ~is_exposed
        if not is_included.any():
            return None
        is_shown = is_included & disclosure.is_shown
        return self._build_prior(self._saved_posterior, is_included, is_shown).rescale(factor)

    def _build_prior(
        self, posterior: PopulationPosterior, is_included: Bools, is_shown: Bools
    ) -> SourcePrior:
        """Return the prior from the included sources, with the deviations of the shown ones."""
        population = posterior.compute_population(is_included)
        weights = posterior.contributions * is_included
        weights /= weights.sum()
        covariance = population.covariance
        missing_se_fraction = 0.0
        for summary, weight, ratio in zip(
            self._sources.summaries, weights, self._ratios, strict=True
        ):
            missing_se_fraction += weight * summary.is_se_missing
            if summary.irreducible_error_factor is not None:
                error_factor = weight * ratio * summary.irreducible_error_factor
                covariance = covariance + error_factor @ error_factor.T

        source_count = int(is_included.sum())
        # The band's covariance is saved too, and has these deviations among its directions.
        is_censored = self._disclosure.is_shown[:, None]
        deviations = np.where(is_censored, self._saved_posterior.deviations, posterior.deviations)
        deviations = deviations[is_shown]
        deviations -= deviations.mean(axis=1, keepdims=True)
        between_covariance = deviations.T @ deviations / max(source_count - 1, 1)
        return SourcePrior(
            population.mean,
            covariance,
            between_covariance,
            self._sources.subject_covariance,
            self._sources.within_variance,
            posterior.weights.typical - posterior.weights.deviation_prior.mean,
            posterior.weights.log_scale_variance,
            source_count,
            float(missing_se_fraction),
        )

    def _build_subject_prior(self, factor: float, source_count: int) -> SubjectPrior | None:
        """Return the prior of the covariance of a target whose curves are `factor` times ours."""
        prior = self._sources.subject_prior
        if prior is None or prior.log_scale_variance is None:
            return prior
        covariance = SubjectCovariance(
            factor**2 * prior.covariance.random_covariance,
            factor**2 * prior.covariance.noise_variance,
        )
        log_scale_variance = blend_variances(
            source_count, config.TARGET_VARIANCE_LOG_SD, prior.log_scale_variance
        )
        return SubjectPrior(covariance, log_scale_variance, compute_novelty(source_count))
