"""Fit every group of a table, reading the table and each source only once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.block import Block
from fdmean.core.block_collection import BlockCollection, InMemoryBlocks
from fdmean.core.families import Family
from fdmean.core.sample import Sample
from fdmean.core.source_support import build_source_support_lookup
from fdmean.core.time_bins import compute_binned_sums
from fdmean.estimators.base import Estimator, Feature, FitProblem, GroupFitter
from fdmean.exceptions import DataError
from fdmean.formatting import format_list, warn
from fdmean.pipeline.external_sources import ExternalSources, attach_external_sources
from fdmean.pipeline.metadata import build_metadata
from fdmean.pipeline.options import FitOptions
from fdmean.pipeline.outcome_family import (
    check_family_bounds,
    get_named_family,
    select_group_families,
)
from fdmean.pipeline.single_group import compute_auxiliary_curves, warn_not_converged
from fdmean.preprocessing import ValidatedData
from fdmean.preprocessing.diagnostics.outlier_detection import drop_outliers, find_outliers
from fdmean.preprocessing.group_extraction import extract_group_data
from fdmean.preprocessing.reader import check_targets, read_all_groups
from fdmean.reporting.extrapolation_check import warn_if_mean_exceeds_data
from fdmean.reporting.progress import show_progress
from fdmean.results.fit import Fit
from fdmean.results.fits import Fits
from fdmean.results.retained_rows import RetainedRows
from fdmean.state import FitMetadata, FitState

_TargetReader = Callable[[int, BlockCollection], ValidatedData]  # From a group's index and rows.


def fit_all_groups(table: Any, options: FitOptions) -> Fits:
    """Return the fit of every group of `table` that is a valid target."""
    options.estimator.require(Feature.ALL_GROUPS)
    options.check_features(table)
    data, source_indices = read_all_groups(
        table,
        options.columns,
        options.source_labels,
        options.domain,
        options.estimator.period,
        options.baseline,
        options.family,
    )
    data, external_sources = attach_external_sources(
        data, options.external_sources, data.sample.group_count, options.domain
    )
    sample = data.sample
    # Tasks are sent to the workers that hold the rows, so they must not refer to the rows.
    data_without_rows = replace(data, sample=Sample(InMemoryBlocks(()), sample.statistics))
    source_sizes = sample.statistics.effective_sizes[source_indices]
    read_target = partial(_read_as_target, data_without_rows, source_sizes)
    families = _select_target_families(table, data, read_target, options.family)
    task = _GroupFitTask(
        read_target=read_target,
        estimator=options.estimator,
        families=families,
        fitters=_prepare_fitters(data, families, source_indices, external_sources, options),
        source_indices=source_indices,
        has_external_sources=bool(options.external_sources),
        is_in_memory=data.is_in_memory,
        requested_family=options.family,
        seed=options.seed,
    )
    task_results = sample.map_groups(task)
    source_groups = _SourceGroups(data, source_indices)

    fits = []
    group_indices = show_progress(range(sample.group_count), options.progress, "Fitting")
    for group_index, task_result in zip(group_indices, task_results, strict=True):
        if task_result is None:
            continue
        state, rows = task_result
        metadata = source_groups.extend_metadata(group_index, state.metadata)
        metadata = external_sources.extend_metadata(metadata)
        rows = source_groups.extend_retained_rows(group_index, rows)
        support = metadata.support
        rows = external_sources.extend_retained_rows(rows, support.start, support.end)
        y_max = sample.statistics.y_max[group_index:]
        warn_if_mean_exceeds_data(metadata, y_max, [state.model.curve])
        fits.append(Fit(replace(state, metadata=metadata), rows))

    unconverged_states = [fit.state for fit in fits if not fit.state.converged]
    if unconverged_states:
        labels = [state.metadata.schema.group_labels[0] for state in unconverged_states]
        warn_not_converged(labels, max(state.iteration_count for state in unconverged_states))
    return Fits(fits)


def _select_target_families(
    table: Any, data: ValidatedData, read_target: _TargetReader, requested_family: str
) -> dict[int, Family]:
    """Return the family of each valid target by its group index, and warn about the others."""
    group_count = data.sample.group_count
    named_family = get_named_family(requested_family, data, group_count)
    families = [named_family] * group_count if named_family else select_group_families(table, data)

    check_results = data.sample.map_groups(partial(_find_target_error, read_target))
    errors = {index: error for index, error in enumerate(check_results) if error is not None}
    if len(errors) == group_count:
        raise errors[0]
    _warn_about_unfitted_groups(data, errors)

    target_families = {
        index: family for index, family in enumerate(families) if index not in errors
    }
    for index, family in target_families.items():
        check_family_bounds(table, data, [index], family)
    return target_families


def _read_as_target(
    data_without_rows: ValidatedData,
    source_sizes: Floats,
    group_index: int,
    blocks: BlockCollection,
) -> ValidatedData:
    """Return the group at `group_index`, whose rows are `blocks`, as a validated single target."""
    data = extract_group_data(data_without_rows, group_index, blocks)
    return check_targets(data, 1, source_sizes=source_sizes)


def _find_target_error(
    read_target: _TargetReader, group_index: int, blocks: BlockCollection
) -> DataError | None:
    """Return the reason why the group at `group_index` cannot be a target, or None."""
    try:
        read_target(group_index, blocks)
    except DataError as error:
        return error
    return None


def _warn_about_unfitted_groups(data: ValidatedData, errors: dict[int, DataError]) -> None:
    """Warn about the groups with `errors`, by group index, and about groups without usable rows."""
    if errors:
        invalid_labels = [data.schema.group_labels[index] for index in errors]
        first_error = next(iter(errors.values()))
        warn(
            f"There is no fit for {format_list(invalid_labels)}. {first_error}",
            code="group-not-fitted",
        )
    labels_with_rows = set(data.schema.group_labels)
    empty_labels = [label for label in data.requested_groups if label not in labels_with_rows]
    if empty_labels:
        warn(
            f"There is no usable row, and so no fit, for {format_list(empty_labels)}.",
            code="group-not-fitted",
        )


def _prepare_fitters(
    data: ValidatedData,
    families: dict[int, Family],
    source_indices: Ints,
    external_sources: ExternalSources,
    options: FitOptions,
) -> dict[Family, GroupFitter]:
    """Read the sources once for each distinct family. The result is empty without sources."""
    if not len(source_indices) and not options.external_sources:
        return {}
    source_sample = _build_source_sample(data.sample)
    fitters = {}
    for family in dict.fromkeys(families.values()):
        problem = FitProblem(
            source_sample,
            data.schema,
            family,
            options.seed,
            target_count=0,
            external_means=external_sources.means,
        )
        fitters[family] = options.estimator.prepare_group_fitter(problem, source_indices)
    return fitters


def _build_source_sample(sample: Sample) -> Sample:
    """Return `sample` without what only a target keeps: clusters, baselines and outliers."""
    blocks = sample.blocks.map(_drop_clusters_and_baseline)
    outliers = find_outliers(sample)
    if not outliers:
        return replace(sample, blocks=blocks)
    blocks = blocks.map(partial(drop_outliers, outliers=outliers))
    return Sample.from_blocks(blocks)


def _drop_clusters_and_baseline(block: Block) -> Block:
    return replace(block, unit=None, baseline=None)


@dataclass(frozen=True, eq=False)
class _GroupFitTask:
    """Fits one group from its own rows, on the worker that holds them."""

    read_target: _TargetReader
    estimator: Estimator
    families: dict[int, Family]  # By group index. An invalid target has no entry.
    fitters: dict[Family, GroupFitter]  # Empty without sources.
    source_indices: Ints
    has_external_sources: bool
    is_in_memory: bool
    requested_family: str
    seed: int

    def __call__(
        self, group_index: int, blocks: BlockCollection
    ) -> tuple[FitState, RetainedRows] | None:
        """Return the group's fit with metadata that omits the sources, or None if it is invalid."""
        if group_index not in self.families:
            return None
        family = self.families[group_index]
        data = self.read_target(group_index, blocks)
        metadata = build_metadata(data, 1, self.seed, self.requested_family)
        problem = FitProblem(data.sample, data.schema, family, self.seed)
        if self.fitters:
            model = self.fitters[family](group_index, problem)
        else:
            model = self.estimator.fit(problem).model

        auxiliary_curves = None
        if not self.is_in_memory:
            has_other_groups = bool((self.source_indices != group_index).any())
            has_sources = has_other_groups or self.has_external_sources
            auxiliary_curves = compute_auxiliary_curves(model, metadata, data.sample, has_sources)
        rows = RetainedRows.from_data(data, self.is_in_memory)
        return FitState(metadata, model, auxiliary_curves), rows


class _SourceGroups:
    """Adds the table's source groups to a fit that was made from the target's rows alone."""

    def __init__(self, data: ValidatedData, source_indices: Ints) -> None:
        self._schema = data.schema
        self._group_counts = data.build_group_counts()
        self._source_indices = source_indices
        self._binned_sums = compute_binned_sums(data.sample, 0.0, 1.0)[:, source_indices]
        self._get_source_support = build_source_support_lookup(
            data.sample, source_indices, data.schema.time_axis.period
        )

    def extend_metadata(self, group_index: int, metadata: FitMetadata) -> FitMetadata:
        """Append every source except the target, at `group_index`, to the target's `metadata`."""
        other_indices = self._source_indices[self._source_indices != group_index]
        labels = [self._schema.group_labels[index] for index in other_indices.tolist()]
        ranks = [self._schema.group_ranks[index] for index in other_indices.tolist()]
        schema = replace(
            metadata.schema,
            group_labels=(*metadata.schema.group_labels, *labels),
            group_ranks=(self._schema.group_ranks[group_index], *ranks),
        )
        return replace(
            metadata,
            schema=schema,
            group_counts=metadata.group_counts.append_groups(self._group_counts, other_indices),
            source_support=self._get_source_support(group_index, metadata.support),
        )

    def extend_retained_rows(self, group_index: int, rows: RetainedRows) -> RetainedRows:
        """Append the binned sums of every source except the target, as views that fits share."""
        preceding_count = np.count_nonzero(self._source_indices < group_index)
        following_start = np.count_nonzero(self._source_indices <= group_index)
        return rows.append_binned_sums(
            self._binned_sums[:, :preceding_count], self._binned_sums[:, following_start:]
        )
