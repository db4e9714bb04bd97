"""The spline estimator's passes over a sample. Each maps the blocks and merges the results."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import TypeVar

import numpy as np

from fdmean.core.arrays import Floats, Ints, find_run_offsets
from fdmean.core.baseline_term import BaselineBasis
from fdmean.core.block import Block, iter_groups
from fdmean.core.block_collection import merge_by_key
from fdmean.core.families import Family
from fdmean.core.group_statistics import GroupStatistics
from fdmean.core.sample import Sample
from fdmean.core.scaling import Scaling
from fdmean.core.scaling_selection import choose_scalings
from fdmean.core.subsampling import compute_subject_keys, subsample_groups
from fdmean.core.terms import Averaging, ModelTerms
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.gaussian import Information
from fdmean.estimators.spline.likelihood import pooled_rate
from fdmean.estimators.spline.likelihood.cross_products import (
    collapse_identical_designs,
    compute_cross_products,
    compute_meat,
    iter_subject_chunks,
)
from fdmean.estimators.spline.likelihood.dropout_correction import (
    DropoutCorrection,
    compute_dropout_correction,
)
from fdmean.estimators.spline.likelihood.intensity_terms import add_intensity_terms
from fdmean.estimators.spline.likelihood.linearization import LinearizationPoint
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices
from fdmean.estimators.spline.likelihood.replicates import merge_replicates
from fdmean.estimators.spline.likelihood.variance_components import (
    CovarianceEstimate,
    SubjectPrior,
    estimate_target_covariance,
)
from fdmean.estimators.spline.likelihood.working_model import (
    PooledWorkingModels,
    SubsetBatch,
    WorkingModel,
    fit_source_models,
    fit_target_models,
)

# Working models are fitted in batches of about this size, which spreads the overhead of a call.
BATCH_SUBJECT_COUNT = 1024
BATCH_GROUP_COUNT = 32

WorkingModels = dict[int, WorkingModel]  # By group index. All are targets, or all are sources.
T = TypeVar("T")
GroupTask = Callable[[ModelMatrices], Floats]  # Returns a sum over some subjects of one group.


class SampleReducer:
    """A sample whose first `target_count` groups are targets, with the model's terms added to x.

    If `family` is None, it is selected from the targets' rows. `subset` is a bounded subsample of
    every group, from which the working models are estimated.
    """

    def __init__(
        self, sample: Sample, target_count: int, family: Family | None, is_periodic: bool
    ) -> None:
        self.target_count = target_count
        self.subset = subsample_groups(sample, target_count)
        terms = ModelTerms.from_covariates(sample.statistics.x_mean.shape[1])
        self.sample, self.terms = add_intensity_terms(sample, self.subset, target_count, terms)
        if self.intensity_term_groups:
            self.subset = subsample_groups(self.sample, target_count)
        statistics = self.sample.statistics
        choose = partial(
            choose_scalings,
            statistics=statistics,
            target_count=target_count,
            family=family,
            is_periodic=is_periodic,
        )
        self.scalings, self.exact_values = self.subset.reduce(choose, lambda only, _: only)
        self.is_pooled = bool(statistics.is_pooled.any())
        self.baseline_basis: BaselineBasis | None = None
        if target_count and np.isfinite(statistics.baseline_range[0]):
            self._add_baseline_term()
        normalizers = statistics.effective_sizes / statistics.weight_sums
        self._builder = _MatrixBuilder(self.scalings, normalizers, statistics.row_counts)

    @property
    def intensity_term_groups(self) -> list[int | None]:
        """The target of each visit intensity or exposure term."""
        return [term.group for term in self.terms.select(Averaging.WITHIN_GROUP)]

    @property
    def target_range(self) -> tuple[float, float]:
        """The targets' first and last scaled times, or the whole domain if there is no target."""
        if not self.target_count:
            return 0.0, 1.0
        statistics = self.sample.statistics
        start = statistics.start[: self.target_count].min()
        end = statistics.end[: self.target_count].max()
        return float(start), float(end)

    @cached_property
    def target_times(self) -> Floats:
        """The scaled time of each target visit in the subset."""
        return self.subset.reduce(partial(_collect_visit_times, self.target_count), np.append)

    @property
    def visit_statistics(self) -> GroupStatistics:
        """The sample's statistics, with a subject's replicates at one time counted as one row.

        The fraction of replicates is taken from the subset.
        """
        statistics = self.sample.statistics
        count_rows = partial(_count_rows, self.sample.group_count)
        visit_counts, row_counts = self.subset.reduce(count_rows, np.add)
        return replace(statistics, row_counts=statistics.row_counts * visit_counts // row_counts)

    @cached_property
    def smoothing_times(self) -> Floats:
        """`target_times` without the times that are exact in every target."""
        exact_times = [set(scaling.exact_times) for scaling in self.scalings[: self.target_count]]
        is_exact = np.isin(self.target_times, list(set.intersection(*exact_times)))
        return self.target_times[~is_exact]

    def fit_target_models(
        self, basis: SplineBasis, unpenalized_curves: Floats, subject_prior: SubjectPrior | None
    ) -> WorkingModels:
        """Fit the targets on the subset. See `working_model.fit_target_models`."""
        groups = np.arange(self.target_count)
        build_batches = partial(self._builder.build_batches, basis=basis, groups=groups)

        def fit_block(block: Block) -> list[WorkingModel]:
            return [
                model
                for batch in build_batches(block)
                for model in fit_target_models(batch, unpenalized_curves, subject_prior)
            ]

        models: list[WorkingModel] = self.subset.reduce(fit_block, list.__add__)
        return dict(enumerate(models))

    def fit_source_models(
        self, basis: SplineBasis, groups: Ints, variance_ratios: Floats
    ) -> PooledWorkingModels:
        """Fit the ascending `groups` on the subset. See `working_model.fit_source_models`."""
        build_batches = partial(self._builder.build_batches, basis=basis, groups=groups)

        def fit_block(block: Block) -> PooledWorkingModels:
            return fit_source_models(build_batches(block), variance_ratios)

        return self.subset.reduce(fit_block, lambda only, _: only)

    def update_covariances(self, basis: SplineBasis, targets: WorkingModels) -> WorkingModels:
        """Re-estimate the covariances of `targets` from the residuals at their linearizations."""
        estimate_block = partial(_estimate_covariances, basis, self._builder, targets)
        estimate = self.subset.reduce(estimate_block, lambda only, _: only)
        return {
            target: model.with_covariance(estimate, target) for target, model in targets.items()
        }

    def compute_information(self, basis: SplineBasis, models: WorkingModels) -> list[Information]:
        """Return each group's information from all its rows, reusing any cached cross products."""
        if self.is_pooled:
            moments = self._sum_pooled_moments(basis, models)
            pooled_products = map(pooled_rate.convert_to_cross_products, moments)
            return list(map(Information.from_cross_products, pooled_products))
        tasks = {
            group: partial(compute_cross_products, covariance=model.covariance)
            for group, model in models.items()
            if model.cross_products is None
        }
        sums = self._run_tasks(basis, models, tasks, collapses_designs=True)
        cross_products = [
            sums[group][0] if model.cross_products is None else model.cross_products
            for group, model in models.items()
        ]
        return list(map(Information.from_cross_products, cross_products))

    def compute_meats(
        self, basis: SplineBasis, targets: WorkingModels, coefficients: Sequence[Floats]
    ) -> list[Floats]:
        """Return each target's sum of squared subject scores about its `coefficients`."""
        if self.is_pooled:
            transforms = self.compute_score_transforms(basis, targets)
            tasks = [
                partial(pooled_rate.compute_meat, transform=transform, coefficients=values)
                for transform, values in zip(transforms, coefficients, strict=True)
            ]
        else:
            tasks = [
                partial(compute_meat, covariance=model.covariance, coefficients=values)
                for model, values in zip(targets.values(), coefficients, strict=True)
            ]
        return self.sum_over_targets(basis, targets, tasks)

    def compute_score_transforms(self, basis: SplineBasis, targets: WorkingModels) -> list[Floats]:
        """Return each target's `pooled_rate.compute_score_transform`."""
        moments = self._sum_pooled_moments(basis, targets)
        return list(map(pooled_rate.compute_score_transform, moments))

    def sum_over_targets(
        self, basis: SplineBasis, targets: WorkingModels, tasks: Sequence[GroupTask]
    ) -> list[Floats]:
        """Return the sum of each target's task over all its rows."""
        sums = self._run_tasks(basis, targets, dict(zip(targets, tasks, strict=True)))
        return [sums[target] for target in targets]

    def compute_dropout_corrections(
        self, basis: SplineBasis, targets: WorkingModels, coefficients: Sequence[Floats]
    ) -> list[DropoutCorrection]:
        """Return each target's correction for the error of its estimated covariance."""
        if self.is_pooled:  # A pooled rate's row weights do not depend on the covariance.
            return [DropoutCorrection.build_neutral(len(values)) for values in coefficients]
        statistics = self.sample.statistics
        compute = partial(
            _compute_dropout_corrections, basis, self._builder, statistics, targets, coefficients
        )
        return self.subset.reduce(compute, list.__add__)

    def apply_to_target_subset(
        self, basis: SplineBasis, model: WorkingModel, function: Callable[[ModelMatrices], T]
    ) -> T:
        """Return `function` of the matrices of group 0 in the subset, linearized as in `model`."""
        builder = self._builder

        def apply(block: Block) -> T:
            matrices = builder.build_matrices(block.slice_groups(0, 1), basis)
            return function(matrices.linearize([model.linearization]))

        return self.subset.reduce(apply, lambda only, _: only)

    def _add_baseline_term(self) -> None:
        """Add the baseline's columns to the terms, the sample, the subset and the scalings."""
        targets = self.sample.slice_groups(0, self.target_count)
        baseline_basis = BaselineBasis.from_sample(targets, self.scalings[0], self.target_times)
        self.baseline_basis = baseline_basis
        self.terms = baseline_basis.extend_terms(self.terms)
        self.sample = baseline_basis.extend_sample(self.sample)
        self.subset = self.subset.map(baseline_basis.append_columns)
        self.scalings = list(map(baseline_basis.extend_scaling, self.scalings))

    def _sum_pooled_moments(self, basis: SplineBasis, models: WorkingModels) -> list[Floats]:
        """Return each group's `pooled_rate.compute_moments` over all its rows."""
        tasks = {
            group: partial(pooled_rate.compute_moments, covariance=model.covariance)
            for group, model in models.items()
        }
        sums = self._run_tasks(basis, models, tasks)
        return [sums[group] for group in models]

    def _run_tasks(
        self,
        basis: SplineBasis,
        models: WorkingModels,
        tasks: Mapping[int, GroupTask],
        collapses_designs: bool = False,
    ) -> dict[int, Floats]:
        """Sum each group's task over all its rows, in one pass, or in none if there is no task."""
        if not tasks:
            return {}
        linearizations = {group: models[group].linearization for group in tasks}
        run = partial(_run_on_block, basis, self._builder, linearizations, tasks, collapses_designs)
        return self.sample.blocks.reduce(run, partial(merge_by_key, merge=np.add))


@dataclass(frozen=True, eq=False)
class _MatrixBuilder:
    """The part of a `SampleReducer` that a worker needs to convert blocks to model matrices."""

    scalings: Sequence[Scaling]
    weight_normalizers: Floats  # Make each group's weights sum to its effective size.
    row_counts: Ints  # Of each group in the whole sample.

    def build_matrices(self, block: Block, basis: SplineBasis) -> ModelMatrices:
        """Return the matrices of `block`, with normalized weights and merged replicates."""
        block = replace(block, weight=block.weight * self.weight_normalizers[block.group])
        return ModelMatrices(merge_replicates(block, basis), basis, self.scalings)

    def build_batches(self, block: Block, basis: SplineBasis, groups: Ints) -> list[SubsetBatch]:
        """Return the matrices of `groups` in the subset `block`, a few groups at a time."""
        selected = block.select_subjects(np.flatnonzero(np.isin(block.group, groups)))
        batches = []
        for batch in self._iter_batches(selected):
            is_complete = batch.group_row_counts == self.row_counts[np.unique(batch.group)]
            batches.append(SubsetBatch(self.build_matrices(batch, basis), is_complete))
        return batches

    def _iter_batches(self, block: Block) -> Iterator[Block]:
        """Split `block` into batches of whole groups that have the same link."""
        offsets = find_run_offsets(block.group)
        starts = offsets[:-1]
        is_identity = [self.scalings[group].family.is_identity for group in block.group[starts]]
        batch_ids = starts // BATCH_SUBJECT_COUNT + np.arange(len(starts)) // BATCH_GROUP_COUNT
        boundaries = offsets[find_run_offsets(2 * batch_ids + is_identity)]
        return (block.slice_subjects(start, stop) for start, stop in pairwise(boundaries))


def _count_rows(group_count: int, block: Block) -> Ints:
    """Return each group's number of visits and of rows, (2, groups)."""
    groups = block.expand_to_rows(block.group)
    visit_counts = np.bincount(groups[block.is_new_time], minlength=group_count)
    return np.array([visit_counts, np.bincount(groups, minlength=group_count)])


def _collect_visit_times(target_count: int, block: Block) -> Floats:
    target_rows = block.slice_groups(0, target_count)
    return target_rows.t[target_rows.is_new_time]


def _estimate_covariances(
    basis: SplineBasis, builder: _MatrixBuilder, targets: WorkingModels, block: Block
) -> CovarianceEstimate:
    """Estimate the targets' covariances from their residuals in the subset `block`."""
    linearizations = [model.linearization for model in targets.values()]
    matrices = builder.build_matrices(block.slice_groups(0, len(targets)), basis)
    matrices = matrices.linearize(linearizations)
    coefficients = np.array([linearization.coefficients for linearization in linearizations])
    residual = matrices.compute_residuals(coefficients)
    mean_df = np.array([model.mean_df for model in targets.values()])
    return estimate_target_covariance(matrices, residual, mean_df, targets[0].subject_prior)


def _compute_dropout_corrections(
    basis: SplineBasis,
    builder: _MatrixBuilder,
    statistics: GroupStatistics,
    targets: WorkingModels,
    coefficients: Sequence[Floats],
    block: Block,
) -> list[DropoutCorrection]:
    """Return each target's correction from the subset `block`, rescaled to the full sample."""
    corrections = []
    for target, model in targets.items():
        matrices = builder.build_matrices(block.slice_groups(target, target + 1), basis)
        subject_keys = compute_subject_keys(matrices.block, statistics)
        correction = compute_dropout_correction(matrices, model, coefficients[target], subject_keys)
        size_ratio = statistics.effective_sizes[target] / matrices.block.weight.sum()
        score_covariance = size_ratio**2 * correction.score_covariance
        corrections.append(correction._replace(score_covariance=score_covariance))
    return corrections


def _run_on_block(
    basis: SplineBasis,
    builder: _MatrixBuilder,
    linearizations: Mapping[int, LinearizationPoint],
    tasks: Mapping[int, GroupTask],
    collapses_designs: bool,
    block: Block,
) -> dict[int, Floats]:
    """Return the sum of each group's task over its rows in `block`."""
    sums = {}
    for group, group_block in iter_groups(block):
        if group not in tasks:
            continue
        rows = collapse_identical_designs(group_block) if collapses_designs else group_block
        chunk_sums = []
        for chunk in iter_subject_chunks(rows):
            matrices = builder.build_matrices(chunk, basis).linearize([linearizations[group]])
            chunk_sums.append(tasks[group](matrices))
        sums[group] = np.sum(chunk_sums, axis=0)
    return sums
