"""Algorithms 3 and 4, which differ only in their candidates and their test weights.

A candidate fits one response. Response 0 is the target's y, for conventional learning. Response s
is y minus the fit of ``source_stages[s - 1]``, for transfer learning.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fdmean.core.arrays import Bools, Floats
from fdmean.local import schedules
from fdmean.local.grid import IntervalGrid, RowPartition
from fdmean.local.options import Bandwidths, Local
from fdmean.local.parameter_checks import MAX_DEGREE
from fdmean.local.piecewise_fit import PiecewiseFit, fit_piecewise_polynomial
from fdmean.local.screening import build_normal_equations, solve_normal_equations
from fdmean.local.stages import (
    SOURCE_STREAM,
    SPLIT_STREAM,
    TARGET_STREAM,
    PreparedGroup,
    RandomStreamKey,
    SourceStage,
    draw_training_rows,
)

MAX_SHORT_SCHEDULE_VISITS = 5
# Rounding changes a mean loss by less than this times sd(y) times the largest absolute response.
LOSS_TOLERANCE = 1e-12

# One repeat's fits by stage: either "conventional", or "source" and "difference".
SelectedFits = dict[str, PiecewiseFit]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fit to the target's training subjects, with its loss on the test subjects."""

    loss: float
    response_index: int
    grid: IntervalGrid
    degree: int
    retained_mask: Bools  # The intervals that were not set to zero.


class BandwidthSelector:
    """The selection, on held-out subjects, among conventional and transfer fits at all bandwidths.

    `source_count` is the number of groups that are pooled in `sources`, the paper's K.
    """

    def __init__(
        self,
        target: PreparedGroup,
        sources: PreparedGroup | None,
        source_count: int,
        options: Local,
    ) -> None:
        self.target = target
        self.training_count = (target.subject_count + 1) // 2
        self.source_stages: list[SourceStage] = []
        # For each response, the n in its threshold of log(n) standard deviations.
        self._threshold_sample_sizes = [float(self.training_count)]
        # For each model, which is a grid and a degree, the responses to which it is fitted.
        self._responses_by_model = dict.fromkeys(
            self._list_target_models(options.bandwidth, options.degree), slice(0, 1)
        )
        if sources is not None:
            self._add_transfer_candidates(sources, source_count, options)
        self._partitions = {
            grid: RowPartition(target.block, grid) for grid, _ in self._responses_by_model
        }
        if target.schedule is None:
            self._row_weights: Floats = np.ones(len(target.block.t))
        else:
            self._row_weights = schedules.compute_trapezoid_weights(target.schedule, target.block.t)

    def _list_target_models(
        self, bandwidths: Bandwidths, requested_degree: int
    ) -> list[tuple[IntervalGrid, int]]:
        """Return the pairs of a grid and a degree to try on the target, coarsest first."""
        target = self.target
        degree = target.limit_degree(requested_degree, self.training_count)
        grids = target.build_candidate_grids(bandwidths, degree, self.training_count)
        models = [(grid, degree) for grid in grids]
        if bandwidths is not None or target.schedule is None:
            return models
        if grids[0].interval_count == 1 or target.distinct_time_count <= MAX_SHORT_SCHEDULE_VISITS:
            # Theorem 2.2 is too coarse for a short schedule, so try single curved polynomials too.
            max_degree = target.limit_degree(MAX_DEGREE, self.training_count)
            single_interval = replace(grids[0], interval_count=1)
            for higher_degree in range(degree + 1, max_degree + 1):
                models.append((single_interval, higher_degree))
        return models

    def _add_transfer_candidates(
        self, sources: PreparedGroup, source_count: int, options: Local
    ) -> None:
        """Add a stage and a response for each grid of `sources`, and the models that fit them."""
        mean_source_size = sources.subject_count / source_count
        source_degree = sources.limit_degree(options.degree, sources.subject_count)
        max_magnitude = np.abs(sources.block.y).max()
        threshold = float(sources.compute_threshold(mean_source_size, max_magnitude))
        source_grids = sources.build_candidate_grids(
            options.source_bandwidth, source_degree, sources.subject_count
        )
        for grid in source_grids:
            stage = SourceStage(sources, grid, source_degree, threshold, self.target.block.t)
            self.source_stages.append(stage)
            self._threshold_sample_sizes.append(self.training_count * mean_source_size)

        difference_degree = options.difference_degree
        if difference_degree is None:
            difference_degree = options.degree
        response_count = 1 + len(self.source_stages)
        for model in self._list_target_models(options.difference_bandwidth, difference_degree):
            first_response = 0 if model in self._responses_by_model else 1
            self._responses_by_model[model] = slice(first_response, response_count)

    def run_repeat(self, key: RandomStreamKey) -> SelectedFits:
        """Split the target by `key`, screen every candidate, and refit the best by statsmodels."""
        block = self.target.block
        split_rng = np.random.default_rng((*key, SPLIT_STREAM))
        subject_ranks = split_rng.permutation(self.target.subject_count)
        training_subject_mask = subject_ranks < self.training_count
        responses, source_fits = self._build_responses(key)
        best = self._select_candidate(responses, block.expand_to_rows(training_subject_mask), key)

        source_fit = None
        if best.response_index:
            source_fit = _refit_by_statsmodels(source_fits[best.response_index - 1])
        draw_key = (*key, TARGET_STREAM, best.grid.interval_count)
        draw_rows = partial(
            draw_training_rows, block, best.grid, draw_key, training_subject_mask, source_fit
        )
        target_fit = fit_piecewise_polynomial(best.grid, draw_rows, best.degree, best.retained_mask)
        if source_fit is None:
            return {"conventional": replace(target_fit, level=self.target.level)}
        difference_fit = replace(target_fit, level=self.target.level - source_fit.level)
        return {"source": source_fit, "difference": difference_fit}

    def _build_responses(self, key: RandomStreamKey) -> tuple[Floats, list[PiecewiseFit]]:
        """Return the responses, of shape (response_count, row_count), and each stage's fit."""
        responses = np.tile(self.target.block.y, (1 + len(self.source_stages), 1))
        source_fits = []
        for response_index, stage in enumerate(self.source_stages, 1):
            source_fit, source_values = stage.fit((*key, SOURCE_STREAM, stage.grid.interval_count))
            source_fits.append(source_fit)
            responses[response_index] -= source_values
        return responses, source_fits

    def _select_candidate(
        self, responses: Floats, training_row_mask: Bools, key: RandomStreamKey
    ) -> Candidate:
        """Return the candidate with the least loss on the rows outside `training_row_mask`.

        Ties go to conventional learning, and then to the coarser fit.
        """
        max_magnitudes = np.abs(responses).max(axis=1)
        thresholds = np.array(
            list(map(self.target.compute_threshold, self._threshold_sample_sizes, max_magnitudes))
        )
        t = self.target.block.t
        y = np.ascontiguousarray(responses.T)
        test_t = t[~training_row_mask]
        test_y = y[~training_row_mask]
        test_weights = self._row_weights[~training_row_mask]
        loss_tolerances = LOSS_TOLERANCE * test_weights.sum() * self.target.sd * max_magnitudes

        candidates = []
        for (grid, degree), columns in self._responses_by_model.items():
            rng = np.random.default_rng((*key, TARGET_STREAM, grid.interval_count))
            drawn_rows = self._partitions[grid].draw_rows(rng)
            training_rows = drawn_rows[training_row_mask[drawn_rows]]
            training_y = y.take(training_rows, axis=0)[:, columns]
            equations = build_normal_equations(grid, t[training_rows], training_y, degree)
            coefficients, retained_mask = solve_normal_equations(*equations, thresholds[columns])
            stacked_coefficients = coefficients.reshape(-1, training_y.shape[1])
            errors = grid.build_basis(test_t, degree) @ stacked_coefficients
            errors -= test_y[:, columns]
            # Adding its tolerance prevents a response from winning by rounding error.
            losses = test_weights @ np.square(errors, out=errors) + loss_tolerances[columns]
            candidates += [
                Candidate(loss, columns.start + offset, grid, degree, retained_mask[:, offset])
                for offset, loss in enumerate(losses.tolist())
            ]

        max_tied_loss = min(candidate.loss for candidate in candidates) + loss_tolerances[0]
        tied_candidates = [candidate for candidate in candidates if candidate.loss <= max_tied_loss]
        return min(tied_candidates, key=lambda candidate: candidate.response_index)


def _refit_by_statsmodels(screening_fit: PiecewiseFit) -> PiecewiseFit:
    """Return `screening_fit` with the coefficients that statsmodels fits to the same rows."""
    statsmodels_fit = fit_piecewise_polynomial(
        screening_fit.grid, screening_fit.rows, screening_fit.degree, screening_fit.kept
    )
    return replace(statsmodels_fit, level=screening_fit.level)
