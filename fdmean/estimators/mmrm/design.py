"""The model's terms, and the conversion of a block of subjects to `WideData`.

The coefficients are each arm's mean at each visit, then the baseline's slope at each visit, then
the covariates' effects. All are standardized, and on the link scale.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block, split_block
from fdmean.core.scaling import Scaling
from fdmean.core.terms import BASELINE, COVARIATES, Averaging, ModelTerms, Term
from fdmean.estimators.mmrm.visit_statistics import VisitStatistics, find_visit_index
from fdmean.estimators.mmrm.wide_data import WideData

# One coefficient for each arm and visit, with a flat prior.
CELL_MEANS = Term("cell means", Averaging.NONE, link_prior_sd=np.inf)

MAX_CHUNK_ENTRIES = 2**22  # Limit on the size of the largest array computed from one chunk.


@dataclass(frozen=True, eq=False)
class MmrmDesign:
    """The visits, terms and scaling that all blocks of one fit share."""

    visit_statistics: VisitStatistics
    scaling: Scaling
    # For each arm, the factor that makes its weights sum to its effective number of subjects.
    weight_normalizers: Floats
    x_terms: ModelTerms  # The covariates and any baseline, which has one column.
    baseline_scale: float  # By which the baseline was divided; 1 without a baseline.
    is_pooled: bool = False  # Whether the mean is a pooled rate: total y over total exposure.

    @property
    def has_baseline(self) -> bool:
        return self.x_terms[BASELINE].width > 0

    @property
    def arm_count(self) -> int:
        return len(self.weight_normalizers)

    @property
    def visit_count(self) -> int:
        return len(self.visit_statistics.times)

    @property
    def modeled_visit_count(self) -> int:
        return int(self.is_modeled.sum())

    @property
    def coefficient_count(self) -> int:
        return self.coefficient_terms.column_count

    @cached_property
    def coefficient_terms(self) -> ModelTerms:
        """The terms of the coefficient vector. The baseline has a slope at each modeled visit."""
        visit_count = self.modeled_visit_count
        return (
            ModelTerms()
            .with_term(CELL_MEANS, self.arm_count * visit_count)
            .with_term(BASELINE, self.x_terms[BASELINE].width * visit_count)
            .with_term(COVARIATES, self.x_terms[COVARIATES].width)
        )

    @cached_property
    def is_at_boundary(self) -> Bools:
        """Whether all y are at one bound of the family, as with no events: (arms, visits)."""
        lower_bound, upper_bound = self.scaling.family.bounds
        statistics = self.visit_statistics
        return (statistics.y_max == lower_bound) | (statistics.y_min == upper_bound)

    @cached_property
    def is_modeled(self) -> Bools:
        """Whether y varies within some arm at each visit. Only such visits have coefficients."""
        return (self.visit_statistics.y_min < self.visit_statistics.y_max).any(axis=0)

    @cached_property
    def constant_values(self) -> Floats:
        """The mean of each cell in which y is constant: (arms, visits).

        A mean at a bound of the family is moved inward by half an event, so its link is finite.
        """
        statistics = self.visit_statistics
        half_event = (self.scaling.event_size or 1.0) / statistics.exposure_sums / 2
        is_at_lower_bound = statistics.y_max == self.scaling.family.bounds[0]
        inward_shift = np.where(is_at_lower_bound, half_event, -half_event)
        return statistics.y_min + self.is_at_boundary * inward_shift

    @cached_property
    def column_map(self) -> Ints:
        """The column of `WideData.values` for each entry of [X, y]: (visits, coefficients + 1).

        Those columns are a zero, the arm indicators, any baseline, the covariates, and y. Both y
        and a time-varying covariate have a column for each modeled visit.
        """
        visit_count = self.modeled_visit_count
        # The arm indicators and the baseline interact with the visit: elsewhere they map to zero.
        interacting_count = self.arm_count + self.has_baseline
        identity = np.eye(visit_count, dtype=np.intp)
        index_blocks = [np.kron(1 + np.arange(interacting_count), identity)]
        next_column = 1 + interacting_count
        visit_offsets = np.arange(visit_count)[:, None]
        for is_time_invariant in self._is_time_invariant_covariate:
            if is_time_invariant:
                index_blocks.append(np.full_like(visit_offsets, next_column))
                next_column += 1
            else:
                index_blocks.append(next_column + visit_offsets)
                next_column += visit_count
        y_indices = next_column + visit_offsets
        return np.hstack([*index_blocks, y_indices])

    @property
    def _is_time_invariant_covariate(self) -> Bools:
        return self.visit_statistics.is_time_invariant[self.x_terms[COVARIATES].columns]

    def iter_chunks(self, block: Block) -> Iterator[Block]:
        """Split `block` so that a square matrix per subject stays within `MAX_CHUNK_ENTRIES`."""
        matrix_size = max(self.coefficient_count, self.visit_count * self.arm_count)
        subjects_per_chunk = max(MAX_CHUNK_ENTRIES // matrix_size**2, 1)
        rows_per_chunk = math.ceil(subjects_per_chunk * len(block.t) / len(block.group))
        yield from split_block(block, rows_per_chunk)

    def standardize_covariates(self, block: Block) -> Floats:
        """Return `block.x` centered and scaled, of shape (rows, columns)."""
        return (block.x - self.scaling.x_center) / self.scaling.x_scale

    def normalize_weights(self, block: Block) -> Floats:
        """Return the subjects' weights, scaled to sum to each arm's effective size."""
        return block.weight * self.weight_normalizers[block.group]

    def compute_relative_exposure(self, block: Block) -> Floats:
        """Return exposure over the subject's mean for all visits: (subjects, modeled visits)."""
        assert block.exposure is not None
        subject_count = len(block.group)
        wide_indices = self._compute_wide_indices(block)
        flat_sums = np.bincount(wide_indices, block.exposure, subject_count * self.visit_count)
        exposure_sums = flat_sums.reshape(subject_count, self.visit_count)
        return exposure_sums[:, self.is_modeled] / exposure_sums.mean(axis=1, keepdims=True)

    def _compute_wide_indices(self, block: Block) -> Ints:
        """Return each row's index in a flattened (subjects, visits) array."""
        subject_offsets = block.expand_to_rows(np.arange(len(block.group)) * self.visit_count)
        return subject_offsets + find_visit_index(block.t, self.visit_statistics.times)

    def build_wide_data(self, block: Block) -> WideData:
        """Return a row for each subject of `block`, averaging its replicates at each visit.

        For a pooled rate, the values end with the columns of `compute_relative_exposure`.
        """
        scaling = self.scaling
        shape = (len(block.group), self.visit_count)
        wide_indices = self._compute_wide_indices(block)
        exposure = np.ones(len(block.t)) if block.exposure is None else block.exposure
        exposure_sums = np.bincount(wide_indices, exposure, math.prod(shape))
        replicate_weights = exposure / exposure_sums[wide_indices]

        def average_by_visit(values: Floats) -> Floats:
            means = np.bincount(wide_indices, values * replicate_weights, len(exposure_sums))
            return means.reshape(shape)[:, self.is_modeled]

        if scaling.family.is_identity:
            y = average_by_visit((block.y - scaling.center) / scaling.scale)
        else:
            is_at_boundary = self.is_at_boundary[block.group][:, self.is_modeled]
            boundary_values = self.constant_values[block.group][:, self.is_modeled]
            y = np.where(is_at_boundary, boundary_values, average_by_visit(block.y))

        x = self.standardize_covariates(block)
        first_rows = block.start[:-1]
        zero_and_arm_indicators = np.eye(self.arm_count + 1)[1 + block.group]
        baseline = x[first_rows, self.x_terms[BASELINE].columns]
        columns = [zero_and_arm_indicators, baseline]
        covariates = x.T[self.x_terms[COVARIATES].columns]
        for values, is_invariant in zip(covariates, self._is_time_invariant_covariate, strict=True):
            columns.append(values[first_rows, None] if is_invariant else average_by_visit(values))
        columns.append(y)
        if self.is_pooled:
            columns.append(self.compute_relative_exposure(block))
        return WideData(
            arm=block.group,
            observed_mask=exposure_sums.reshape(shape)[:, self.is_modeled] > 0,
            weight=self.normalize_weights(block),
            values=np.hstack(columns),
            column_map=self.column_map,
        )

    def build_working_array(self, wide_data: WideData, coefficients: Floats) -> Floats:
        """Return the weighted X and Pearson residuals: (rows, visits, coefficients + 1).

        The links are canonical, or for a positive outcome as for counts, so the variance function
        is the derivative of the inverse link.
        """
        linear_predictor = wide_data.compute_linear_predictor(coefficients)
        linear_predictor *= wide_data.observed_mask
        if self.scaling.family.is_identity:
            mean = linear_predictor
            sd = np.ones(1)
        else:
            mean = self.scaling.compute_mean(linear_predictor)
            sd = np.sqrt(self.scaling.compute_mean_derivative(linear_predictor))
        working = wide_data.build_design_array(sd)
        y = working[:, :, -1] / sd
        working[:, :, -1] = (y - wide_data.observed_mask * mean) / sd
        if self.is_pooled:
            relative_exposure = wide_data.values[:, -self.modeled_visit_count :]
            working *= np.sqrt(relative_exposure)[:, :, None]
        return working
