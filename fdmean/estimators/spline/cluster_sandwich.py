"""The spline's sandwich covariance when the sampling unit is a cluster or a pair.

Scores are summed in cells (see `cluster_scores`), corrected for each cell's leverage, and added
within clusters before they are squared. For pairs, as in a crossover, the estimate itself also
uses the correlation between a cluster's cells.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.linalg import compute_psd_power
from fdmean.estimators.spline import config
from fdmean.estimators.spline.cluster_scores import (
    LEVEL,
    RESIDUAL,
    SHARED,
    ClusterScores,
    build_shared_curves,
)
from fdmean.estimators.spline.design import SplineDesign
from fdmean.estimators.spline.gaussian import Information
from fdmean.estimators.spline.likelihood.sample_reducer import SampleReducer, WorkingModels
from fdmean.estimators.spline.solver import SplineSolution
from fdmean.estimators.spline.subject_sandwich import (
    CoefficientUncertainty,
    compute_narrowing_weight,
)
from fdmean.inference.cluster_sums import MAX_CLUSTERS
from fdmean.inference.sandwich import (
    MAX_LEVERAGE,
    accumulate_meat,
    compute_cluster_df,
    compute_sandwich_correction,
    correct_scores_hc2,
)


@dataclass(frozen=True, eq=False)
class ClusteredFit:
    """The targets' scores by cluster, and the solution about which they are computed."""

    design: SplineDesign
    cluster_scores: ClusterScores
    coupling: Floats  # See `ClusterScores.estimate_coupling`.
    information: Information
    solution: SplineSolution

    @classmethod
    def from_independent_fit(
        cls,
        reducer: SampleReducer,
        design: SplineDesign,
        targets: WorkingModels,
        information: Information,
        solution: SplineSolution,
        solve: Callable[[Information], SplineSolution],
    ) -> ClusteredFit:
        """Start from the `solution` for independent subjects, and refit by `solve` for pairs."""
        statistics = reducer.sample.statistics.select_groups(list(targets))
        may_be_paired = (
            len(targets) > 1
            and statistics.subject_counts.max() <= statistics.cluster_counts.max() <= MAX_CLUSTERS
        )
        curves = build_shared_curves(targets, config.PAIR_COMPONENT_COUNT if may_be_paired else 0)
        scores = ClusterScores.from_reducer(
            reducer, design, targets, solution.posterior.mean, curves
        )
        independent_fit = cls(design, scores, scores.estimate_coupling(), information, solution)
        if not independent_fit.coupling.any():
            return independent_fit
        information += independent_fit._compute_pair_information()
        solution = solve(information)
        scores = ClusterScores.from_reducer(
            reducer, design, targets, solution.posterior.mean, curves
        )
        return cls(design, scores, independent_fit.coupling, information, solution)

    def compute_sandwich(self, model_covariance: Floats) -> CoefficientUncertainty:
        """Replace the sampling variance in `model_covariance` by that between the clusters."""
        basis = self.design.basis
        bread = self.solution.posterior.covariance
        level_scores, level_precision = self._compute_level_scores()
        has_rows = level_precision > 0
        level_variance = np.divide(
            1, level_precision, out=np.zeros_like(level_precision), where=has_rows
        )
        gains = level_scores @ bread
        leverage = np.minimum((gains * level_scores).sum(axis=2) * level_variance, MAX_LEVERAGE)
        cell_scores = correct_scores_hc2(self._compute_cell_scores(), leverage)
        total_scores = self._to_design_coefficients(cell_scores).sum(axis=1)
        covariance = self._correct_covariance(model_covariance, total_scores)

        # For the df, a cell of several subjects also has the variance between clusters.
        cell_means = cell_scores[:, :, : basis.size].sum(axis=2) * level_variance
        between_variance = (cell_means**2 - level_variance).sum(axis=0) / has_rows.sum(axis=0)
        has_several = (self.cluster_scores.subject_counts > 1).any(axis=0)
        cell_variance = level_variance + np.maximum(between_variance, 0) * has_several
        compute_df = partial(_compute_contrast_df, gains, cell_variance, leverage)
        mean_contrasts = self._contrasts[:, : basis.size]
        df = [compute_df(contrast, basis.averaging_weights) for contrast in mean_contrasts]
        effects_df = compute_df(mean_contrasts.sum(axis=0), basis.averaging_weights)

        factor = compute_psd_power(covariance)
        influence = total_scores @ bread @ np.linalg.pinv(factor, 1e-7, hermitian=True)
        return CoefficientUncertainty(factor, np.array(df), effects_df, compute_df, influence)

    @cached_property
    def _contrasts(self) -> Floats:
        """Each target's coefficient contrast, (targets, columns of [B, X], coefficients)."""
        targets = range(self.design.target_count)
        return np.array([self.design.build_coefficient_contrast(target) for target in targets])

    def _to_design_coefficients(self, scores: Floats) -> Floats:
        """Map the cells' `scores` from the columns of [B, X] to the design's coefficients."""
        return (scores.swapaxes(0, 1) @ self._contrasts).swapaxes(0, 1)

    def _compute_pair_information(self) -> Information:
        """Return the information that the coupling adds to that of independent subjects."""
        cells = self.cluster_scores
        coefficients = self.solution.posterior.mean
        loadings = np.einsum("ugkw,gwp->ugkp", cells.scores[:, :, SHARED], self._contrasts)
        loadings = loadings.reshape(len(loadings), -1, len(coefficients))
        coupled = self.coupling.reshape(len(loadings), loadings.shape[1], -1) @ loadings
        coupled = coupled.reshape(-1, len(coefficients))
        loadings = loadings.reshape(-1, len(coefficients))
        responses = loadings @ coefficients + cells.products[:, :, RESIDUAL, SHARED].ravel()
        return Information(coupled.T @ loadings, responses @ coupled)

    def _compute_cell_scores(self) -> Floats:
        """Return each cell's score with the coupling, (clusters, targets, columns of [B, X])."""
        cells = self.cluster_scores
        coupled = np.einsum("ugkhl,uhl->ugk", self.coupling, cells.products[:, :, RESIDUAL, SHARED])
        adjustment = np.einsum("ugk,ugkw->ugw", coupled, cells.scores[:, :, SHARED])
        return cells.scores[:, :, RESIDUAL] + adjustment

    def _compute_level_scores(self) -> tuple[Floats, Floats]:
        """Return what adding 1 to a cell's rows adds to its cluster's score, and 1' V^-1 1.

        The shapes are (clusters, targets, coefficients) and (clusters, targets).
        """
        cells = self.cluster_scores
        level_products = cells.products[:, :, LEVEL, SHARED]
        coupled = np.einsum("ugkhl,ugk->ughl", self.coupling, level_products)
        scores = self._to_design_coefficients(cells.scores[:, :, LEVEL])
        if self.coupling.any():
            for target, contrast in enumerate(self._contrasts):
                scores += coupled[:, :, target] @ cells.scores[:, target, SHARED] @ contrast
        adjustment = np.einsum("uggl,ugl->ug", coupled, level_products)
        return scores, cells.products[:, :, LEVEL, LEVEL] + adjustment

    def _correct_covariance(self, model_covariance: Floats, total_scores: Floats) -> Floats:
        """Return `model_covariance` corrected by `total_scores`, (clusters, coefficients)."""
        bread = self.solution.posterior.covariance
        sampling_covariance = bread @ self.information.matrix @ bread
        narrowing_weight = min(
            compute_narrowing_weight(self.design, contrast @ sampling_covariance @ contrast.T)
            for contrast in self._contrasts
        )
        excess_meat = accumulate_meat(total_scores) - self.information.matrix
        covariance = model_covariance + compute_sandwich_correction(
            compute_psd_power(bread), excess_meat, 1.0, narrowing_weight
        )
        if self.coupling.any() and self.design.scaling.family.is_identity:
            mean_contrasts = self._contrasts[:, : self.design.basis.size]
            difference_indices = np.flatnonzero(np.ptp(mean_contrasts, axis=0).any(axis=0))
            submatrix = np.ix_(difference_indices, difference_indices)
            covariance[submatrix] += _compute_shrinkage_correction(
                total_scores @ bread[:, difference_indices], sampling_covariance[submatrix]
            )
        return covariance


def _compute_shrinkage_correction(pair_errors: Floats, model_covariance: Floats) -> Floats:
    """Return variance to add where `pair_errors`, (pairs, coefficients), vary too little.

    Few pairs vary little in some direction by chance, and a test over all times finds it. The
    model does not know how similar paired subjects are, so it is rescaled to their total variance.
    """
    empirical_covariance = accumulate_meat(pair_errors)
    rescaled = model_covariance * empirical_covariance.trace() / model_covariance.trace()
    model_weight = config.MODEL_PRIOR_COUNT / (len(pair_errors) + config.MODEL_PRIOR_COUNT)
    return model_weight * compute_psd_power(rescaled - empirical_covariance, 1)


def _compute_contrast_df(
    gains: Floats, cell_variance: Floats, leverage: Floats, contrast: Floats, weights: Floats
) -> float:
    """Return the df of the weighted average of the rows of `contrast`.

    `gains`, (clusters, targets, coefficients), is the coefficients' response to a cell's level.
    """
    variances = (gains @ (weights @ contrast)) ** 2 * cell_variance + 1e-100
    mean_leverage = np.vdot(variances, leverage) / variances.sum()
    squared_sum = (variances.sum(axis=1) ** 2).sum()
    return float(compute_cluster_df(variances.sum(), squared_sum, mean_leverage))
