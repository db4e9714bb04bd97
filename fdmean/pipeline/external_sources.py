"""Attach the fits and references in ``sources=`` to a table, as means on its time axis."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.core.block import Block
from fdmean.core.sample import Sample, build_sample_from_arrays
from fdmean.core.source_support import compute_source_support
from fdmean.core.support import SourceSupport
from fdmean.core.time_bins import compute_binned_sums
from fdmean.estimators.estimates import ExternalMeans
from fdmean.exceptions import DataError
from fdmean.formatting import warn
from fdmean.messages import format_option, get_phrase, quote_value
from fdmean.pipeline.duplicate_sources import (
    NamedSource,
    check_rows_are_new,
    drop_duplicate_sources,
)
from fdmean.pipeline.source_conversion import ExternalSource, convert_external_source
from fdmean.preprocessing import GroupCounts, TimeAxis, ValidatedData
from fdmean.preprocessing.parsing.labels import Label, to_plain_label
from fdmean.preprocessing.parsing.time_arguments import parse_domain
from fdmean.preprocessing.reference import Reference
from fdmean.reporting.labels import format_times
from fdmean.results.curve import Curve
from fdmean.results.fit import Fit
from fdmean.results.retained_rows import RetainedRows
from fdmean.state import FitMetadata
from fdmean.validation import ensure_list

NamedSources = list[NamedSource]


def split_sources(sources: Any) -> tuple[list[Any] | None, NamedSources]:
    """Split the argument `sources` into group labels, and fits and references with their names.

    The labels are None if `sources` is None, which selects the call's default.
    """
    if sources is None:
        return None, []
    labels = []
    named_sources: NamedSources = []
    for name, source in _iter_source_arguments(sources):
        if isinstance(source, Fit | Reference):
            named_sources.append((None if name in (None, "") else to_plain_label(name), source))
        elif isinstance(source, Curve):
            raise DataError(
                f"A source is a group's label, a fit or a {get_phrase('reference')}, not a "
                "comparison or a curve made from a fit. Pass the fit itself: it lends its own "
                "rows' curve.",
                code="invalid-source",
            )
        elif _is_table(source):
            raise DataError(
                f"{format_option('sources')} takes no table. Put its rows in the main table as a "
                f"group, or make a table of means a source with {get_phrase('reference')}.",
                code="invalid-source",
            )
        else:
            labels.append(source)
    return labels, named_sources


def _iter_source_arguments(sources: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each source with its key in a mapping, or with None if it is not in a mapping."""
    is_single_item = isinstance(sources, Mapping) or _is_table(sources)
    for item in [sources] if is_single_item else ensure_list(sources):
        if isinstance(item, Mapping):
            yield from item.items()
        else:
            yield None, item


def _is_table(source: Any) -> bool:
    return hasattr(source, "columns")


@dataclass(frozen=True, eq=False)
class ExternalSources:
    """The sources without rows. In every result they follow the table's groups."""

    sources: tuple[ExternalSource, ...]
    time_axis: TimeAxis

    @property
    def means(self) -> list[ExternalMeans]:
        """Return each source's means at scaled times."""
        return [
            replace(source.means, t=self._scale_times(source.means.t)) for source in self.sources
        ]

    def extend_metadata(self, metadata: FitMetadata) -> FitMetadata:
        """Append these sources to the `metadata` of the table's groups."""
        if not self.sources:
            return metadata
        labels = metadata.schema.group_labels + tuple(source.name for source in self.sources)
        intervals = [
            compute_source_support(sample, metadata.support).intervals
            for sample in self._iter_samples(0.0)
        ]
        if metadata.source_support:
            intervals.append(metadata.source_support.intervals)
        return replace(
            metadata,
            schema=replace(metadata.schema, group_labels=labels),
            group_counts=metadata.group_counts.append_groups(self._build_group_counts()),
            source_support=SourceSupport(np.concatenate(intervals), self.time_axis.period),
        )

    def extend_retained_rows(self, rows: RetainedRows, start: float, end: float) -> RetainedRows:
        """Append these sources' means to `rows`, binned over the scaled `start` to `end`."""
        start, end = self.time_axis.extend_to_domain(start, end)
        binned_sums = [
            compute_binned_sums(sample, start, end) for sample in self._iter_samples(start)
        ]
        return rows.append_binned_sums(*binned_sums)

    def _scale_times(self, numeric_times: Floats) -> Floats:
        """Scale `numeric_times`. On a periodic axis, the result may lie outside [0, 1]."""
        if self.time_axis.period:
            return (numeric_times - self.time_axis.start) / self.time_axis.width
        return self.time_axis.scale_numeric_times(numeric_times)

    def _build_group_counts(self) -> GroupCounts:
        source_count = len(self.sources)
        return GroupCounts(
            subject_counts=np.array([source.subject_count for source in self.sources]),
            row_counts=np.array([source.row_count for source in self.sources]),
            dropped_counts=np.zeros(source_count, dtype=int),
            start=np.array([source.means.t[0] for source in self.sources]),
            end=np.array([source.means.t[-1] for source in self.sources]),
            is_common_design=np.ones(source_count, dtype=bool),
            effective_sizes=np.empty(0),  # Only targets have one.
            external_kinds=tuple(source.kind for source in self.sources),
        )

    def _iter_samples(self, cycle_start: float) -> Iterator[Sample]:
        """Yield each source as one subject. Periodic times wrap to the cycle from `cycle_start`."""
        period = self.time_axis.period
        for means in self.means:
            times = cycle_start + (means.t - cycle_start) % period if period else means.t
            yield build_sample_from_arrays(np.zeros(len(times)), times, means.y)


def attach_external_sources(
    data: ValidatedData, named_sources: NamedSources, target_count: int, domain: Any
) -> tuple[ValidatedData, ExternalSources]:
    """Check and convert `named_sources`, and return `data` on a time axis that includes them.

    `domain` is the public argument. An end that it sets is not extended.
    """
    time_axis = data.schema.time_axis
    domain_start, domain_end = parse_domain(domain, time_axis.time_type, time_axis.name)
    explicit_ends = (bool(np.isfinite(domain_start)), bool(np.isfinite(domain_end)))
    if not time_axis.period:
        time_axis = replace(time_axis, explicit_ends=explicit_ends)
        data = replace(data, schema=replace(data.schema, time_axis=time_axis))

    used_names = list(data.schema.group_labels)
    sources = []
    for given_name, source in drop_duplicate_sources(named_sources):
        if isinstance(source, Fit):
            check_rows_are_new(source, given_name, data, target_count)
        preferred_name = _get_default_name(source) if given_name is None else given_name
        name = _make_name_unique(preferred_name, used_names)
        used_names.append(name)
        sources.append(convert_external_source(source, name, time_axis, (domain_start, domain_end)))

    if sources and not time_axis.period:
        earliest_time = min(time_axis.start, *(source.means.t[0] for source in sources))
        latest_time = max(time_axis.end, *(source.means.t[-1] for source in sources))
        start = domain_start if explicit_ends[0] else earliest_time
        end = domain_end if explicit_ends[1] else latest_time
        data = _with_time_axis(data, replace(time_axis, start=float(start), end=float(end)))
        for converted_source in sources:
            _warn_if_disjoint(converted_source, data, target_count)
    return data, ExternalSources(tuple(sources), data.schema.time_axis)


def _get_default_name(source: Fit | Reference) -> Label:
    if isinstance(source, Reference):
        return source.name
    schema = source.state.metadata.schema
    return "saved fit" if schema.columns.group is None else schema.group_labels[0]


def _make_name_unique(name: Label, used_names: list[Label]) -> Label:
    """Return `name`, followed by "(2)", "(3)", ... if its text is in `used_names`."""
    used_texts = {str(used_name) for used_name in used_names}
    if str(name) not in used_texts:
        return name
    candidates = (f"{name} ({number})" for number in count(2))
    return next(candidate for candidate in candidates if candidate not in used_texts)


def _warn_if_disjoint(source: ExternalSource, data: ValidatedData, target_count: int) -> None:
    """Warn if the times of `source` do not overlap those of the targets."""
    time_axis = data.schema.time_axis
    group_starts, group_ends = data.time_ranges
    source_range = source.means.t[[0, -1]]
    is_later = source_range[0] >= group_ends[:target_count].max()
    is_earlier = source_range[1] <= group_starts[:target_count].min()
    if is_later or is_earlier:
        start_text, end_text = format_times(time_axis, time_axis.scale_numeric_times(source_range))
        warn(
            f"The source {quote_value(source.name)} runs from {start_text} to {end_text}, and so "
            f"shares no interval of {time_axis.name!r} with the rows to be fitted. Check that both "
            "count time in the same unit, from the same start.",
            code="no-overlap",
        )


def _with_time_axis(data: ValidatedData, time_axis: TimeAxis) -> ValidatedData:
    """Return `data` with its scaled times converted to the wider `time_axis`."""
    old_axis = data.schema.time_axis
    if old_axis == time_axis:
        return data
    shift = (old_axis.start - time_axis.start) / time_axis.width
    factor = old_axis.width / time_axis.width
    statistics = replace(
        data.sample.statistics,
        start=_rescale_times(data.sample.statistics.start, shift, factor),
        end=_rescale_times(data.sample.statistics.end, shift, factor),
    )
    blocks = data.sample.blocks.map(partial(_rescale_block, shift=shift, factor=factor))
    schema = replace(data.schema, time_axis=time_axis)
    return replace(data, sample=Sample(blocks, statistics), schema=schema)


def _rescale_block(block: Block, shift: float, factor: float) -> Block:
    return replace(block, t=_rescale_times(block.t, shift, factor))


def _rescale_times(scaled_times: Floats, shift: float, factor: float) -> Floats:
    """Apply the linear map, and prevent rounding from exceeding 1."""
    return np.minimum(shift + factor * scaled_times, 1.0)
