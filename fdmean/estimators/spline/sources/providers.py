"""Where a fit gets its basis and its sources: from its own table, or from a fit of all groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from fdmean.core.arrays import Ints
from fdmean.core.blas_threads import limit_blas_threads
from fdmean.core.families import Family
from fdmean.core.sample import Sample
from fdmean.estimators.estimates import ExternalMeans
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.design import SINGLE_CURVE_WEIGHTS, SplineDesign
from fdmean.estimators.spline.likelihood.sample_reducer import SampleReducer
from fdmean.estimators.spline.resolution import choose_basis
from fdmean.estimators.spline.single_subject import compute_pooled_sd
from fdmean.estimators.spline.sources.external_means import summarize_external_means
from fdmean.estimators.spline.sources.source_model import SourceModel, TargetSources
from fdmean.estimators.spline.sources.source_set import read_sources
from fdmean.estimators.spline.time_scale import TimeScale


class SourceProvider(Protocol):
    """The sources of one fit. They share its basis, so they take part in choosing it."""

    def choose_basis(self, reducer: SampleReducer, period: float | None) -> SplineBasis:
        """Return the basis for the targets of `reducer`."""

    def build_sources(self, reducer: SampleReducer, design: SplineDesign) -> TargetSources | None:
        """Return what the sources give the targets, or None if there are no sources."""

    def compute_source_sd(self, sample: Sample) -> float:
        """Return the pooled SD of y in the sources with rows, for the one target of `sample`."""


@dataclass(frozen=True, eq=False)
class TableSources:
    """The sample's groups after its targets, and any sources without rows."""

    external_means: Sequence[ExternalMeans] = ()

    def choose_basis(self, reducer: SampleReducer, period: float | None) -> SplineBasis:
        """Return a basis that resolves the visits and the detail of all the groups."""
        build_time_scale = partial(
            TimeScale.from_block,
            target_count=reducer.target_count,
            target_range=reducer.target_range,
            period=period,
            reference_times=[means.t for means in self.external_means],
        )
        time_scale = reducer.subset.reduce(build_time_scale, lambda only, _: only)

        def measure_reference_detail(basis: SplineBasis) -> float:
            design = SplineDesign(basis, reducer.scalings[0], SINGLE_CURVE_WEIGHTS)
            summaries = [summarize_external_means(means, design) for means in self.external_means]
            return max((summary.missed_variance for summary in summaries), default=0.0)

        return choose_basis(reducer, time_scale, measure_reference_detail)

    def build_sources(self, reducer: SampleReducer, design: SplineDesign) -> TargetSources | None:
        """Fit the population model to these sources."""
        groups = np.arange(reducer.target_count, reducer.sample.group_count)
        source_count = len(groups) + len(self.external_means)
        if not source_count:
            return None
        model = self.fit_model(reducer, design, groups)
        return model.build_target_sources(design.scaling.scale, np.ones(source_count, bool))

    def compute_source_sd(self, sample: Sample) -> float:
        """Return the pooled SD of y in the groups after the first."""
        return compute_pooled_sd(sample.statistics, np.arange(1, sample.group_count))

    def fit_model(self, reducer: SampleReducer, design: SplineDesign, groups: Ints) -> SourceModel:
        """Return the population model of `groups` and then the sources without rows."""
        references = [summarize_external_means(means, design) for means in self.external_means]
        return SourceModel(read_sources(reducer, design, groups, references))


NO_EXTERNAL_SOURCES = TableSources()


@dataclass(frozen=True, eq=False)
class SharedSources:
    """One population model of a table's groups, which serves each of them as a target."""

    basis: SplineBasis
    model: SourceModel
    source_groups: Ints  # Each source's group index, or -1 if it has no rows.
    source_sd: float  # The pooled SD of y in the sources with rows.
    target_group: int | None = None  # Which is left out of its own sources.

    def choose_basis(self, reducer: SampleReducer, period: float | None) -> SplineBasis:
        """Return the shared basis, with the target's own range."""
        start, end = reducer.target_range
        return replace(self.basis, start=start, end=end)

    def build_sources(self, reducer: SampleReducer, design: SplineDesign) -> TargetSources | None:
        """Return what all the other sources give the target."""
        is_included = self.source_groups != self.target_group
        if not is_included.any():
            return None
        return self.model.build_target_sources(design.scaling.scale, is_included)

    def compute_source_sd(self, sample: Sample) -> float:
        """Return `source_sd`, to which a target of one subject contributes nothing."""
        return self.source_sd


@limit_blas_threads
def fit_shared_sources(
    sample: Sample,
    groups: Ints,
    external_means: Sequence[ExternalMeans],
    family: Family,
    period: float | None,
) -> SharedSources:
    """Fit one population model to `groups` of `sample` and `external_means`, in a few passes."""
    reducer = SampleReducer(sample, 0, family, period is not None)
    sources = TableSources(external_means)
    basis = sources.choose_basis(reducer, period)
    design = SplineDesign(basis, replace(reducer.scalings[0], family=family), SINGLE_CURVE_WEIGHTS)
    source_groups = np.append(groups, np.full(len(external_means), -1))
    model = sources.fit_model(reducer, design, groups)
    return SharedSources(basis, model, source_groups, compute_pooled_sd(sample.statistics, groups))
