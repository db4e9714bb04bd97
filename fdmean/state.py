"""The dataclasses that hold a result's state. They contain no subject ids and no rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fdmean.core.arrays import Bools, Floats
from fdmean.core.support import CommonSupport, SourceSupport
from fdmean.estimators.base import FittedModel
from fdmean.estimators.estimates import DropoutDiagnostic, GroupContrast
from fdmean.inference.change_baseline import ChangeBaseline
from fdmean.inference.curve import NumericCurve
from fdmean.preprocessing import GroupCounts, TableSchema


@dataclass(frozen=True, eq=False)
class FitMetadata:
    """A description of the table that a result came from. Targets precede sources."""

    schema: TableSchema
    group_counts: GroupCounts
    support: CommonSupport  # Of the targets.
    dropped_by_reason: tuple[tuple[str, int], ...]  # Each reason with its number of rows.
    seed: int
    # The fields below are also None if the fit was migrated from a format that lacked them.
    requested_family: str | None = None  # The argument family=: "auto" or a name.
    source_support: SourceSupport | None = None  # None without sources.
    change_baseline: ChangeBaseline | None = None  # Of compared groups, if y is a change score.
    crude_rates: Floats | None = None  # The targets' `compute_crude_rates`, for a mean of rates.
    outcome_moments: tuple[float, float] | None = None  # Mean and SD of a single target's y.

    def select_pair(self, a: int, b: int) -> FitMetadata:
        """Return the metadata of the targets at indices `a` and `b`, and of all sources."""
        pair = [a, b]
        all_labels = self.schema.group_labels
        all_ranks = self.schema.group_ranks  # External sources have no rank.
        indices = [*pair, *range(len(self.support.groups), len(all_labels))]
        labels = tuple(all_labels[index] for index in indices)
        ranks = tuple(all_ranks[index] for index in indices if index < len(all_ranks))
        change_baseline = self.change_baseline
        if change_baseline:
            follow_up_start = change_baseline.follow_up_start[pair]
            change_baseline = replace(change_baseline, follow_up_start=follow_up_start)
        return replace(
            self,
            schema=replace(self.schema, group_labels=labels, group_ranks=ranks),
            group_counts=self.group_counts.select_groups(indices, pair),
            support=CommonSupport((self.support.groups[a], self.support.groups[b])),
            change_baseline=change_baseline,
            crude_rates=None if self.crude_rates is None else self.crude_rates[pair],
        )

    def is_observed_only_in_sources(self, t: Floats) -> Bools:
        """Return whether each scaled time has source rows around it and no target row nearby."""
        has_sources = len(self.schema.group_labels) > len(self.support.groups)
        if not has_sources:
            return np.zeros(len(t), dtype=bool)
        unobserved_mask = self.support.is_unobserved(t)
        if self.source_support is None:
            return unobserved_mask
        return unobserved_mask & self.source_support.contains(t)

    def build_group_table(self) -> pd.DataFrame:
        """Return the `describe` table of the rows that were used."""
        return self.group_counts.to_frame(self.schema)


@dataclass(frozen=True, eq=False)
class AuxiliaryCurves:
    """The curves shown beside a fit. They need the target's rows, so a saved fit includes them."""

    target_only: NumericCurve
    dropout: DropoutDiagnostic | None


@dataclass(frozen=True, eq=False)
class FitState:
    """The state of a `Fit`."""

    metadata: FitMetadata
    model: FittedModel
    auxiliary_curves: AuxiliaryCurves | None = None  # None while retained rows can give them.

    @property
    def method(self) -> str:
        """Return the name of the method, as ``method=`` takes it."""
        return self.model.method

    @property
    def converged(self) -> bool:
        """Return whether the model's iterations met their tolerance."""
        return self.model.converged

    @property
    def iteration_count(self) -> int:
        """Return the length of the model's longest iteration."""
        return self.model.iteration_count


@dataclass(frozen=True, eq=False)
class FitsState:
    """The state of a `Fits`."""

    fits: tuple[FitState, ...]

    @property
    def converged(self) -> bool:
        """Return whether every fit converged."""
        return all(fit.converged for fit in self.fits)

    @property
    def iteration_count(self) -> int:
        """Return the largest iteration count of any fit."""
        return max(fit.iteration_count for fit in self.fits)


@dataclass(frozen=True, eq=False)
class ComparisonState:
    """The state of a `Comparison`."""

    metadata: FitMetadata
    contrast: GroupContrast
    method: str
    scale: str = "difference"
    comparison_count: int = 1  # The comparisons that were made together, including this one.
    effective_test_count: float = 1.0  # The equivalent number of independent comparisons.

    @property
    def converged(self) -> bool:
        """Return whether the joint model's iterations met their tolerance."""
        return self.contrast.converged

    @property
    def iteration_count(self) -> int:
        """Return the length of the joint model's longest iteration."""
        return self.contrast.iteration_count


@dataclass(frozen=True, eq=False)
class ComparisonsState:
    """The state of a `Comparisons`, which come from one joint model."""

    metadata: FitMetadata  # Of all the groups.
    comparisons: tuple[ComparisonState, ...]
    has_reference: bool  # False if all pairs were compared.

    @property
    def converged(self) -> bool:
        """Return whether the joint model's iterations met their tolerance."""
        return self.comparisons[0].converged

    @property
    def iteration_count(self) -> int:
        """Return the length of the joint model's longest iteration."""
        return self.comparisons[0].iteration_count
