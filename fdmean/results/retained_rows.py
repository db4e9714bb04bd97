"""The part of a fit that is never saved: the target's rows and the groups' binned sums."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.core.block import Block
from fdmean.core.sample import Sample, build_sample_from_block
from fdmean.core.time_bins import TIME_BIN_COUNT, compute_binned_sums
from fdmean.exceptions import DataError
from fdmean.preprocessing.validated_data import RowIndex, ValidatedData
from fdmean.state import FitState

# The fields of Block that to_arrays exports, if they are not None. Stored R objects use these keys.
_BLOCK_FIELDS = ("weight", "start", "t", "y", "x", "exposure", "unit", "baseline")
_MATCH_TOLERANCE = 1e-11  # relative


@dataclass(frozen=True, eq=False)
class RetainedRows:
    """The rows that a fit keeps for cross-validation, residuals and plots."""

    target: Block | None  # None if the rows are distributed, as in a Dask table
    binned_sums: Floats  # shape (3, group_count, bin_count); see compute_binned_sums
    row_index: RowIndex | None = None  # the position of each target row in the input table
    extra_binned_sums: tuple[Floats, ...] = ()  # of further sources, which several fits may share

    @classmethod
    def from_data(cls, validated_data: ValidatedData, in_memory: bool = True) -> RetainedRows:
        """Bin all groups, and keep the rows of group 0 if `in_memory` and they are in memory."""
        sample = validated_data.sample
        time_axis = validated_data.schema.time_axis
        start, end = time_axis.extend_to_domain(
            sample.statistics.start[0], sample.statistics.end[0]
        )
        binned_sums = compute_binned_sums(sample, start, end)
        if not (in_memory and validated_data.is_in_memory):
            return cls(None, binned_sums)
        # Copy the arrays, because views would keep the sources' rows in memory.
        target = deepcopy(sample.slice_groups(0, 1).collect_block())
        return cls(target, binned_sums, validated_data.row_index)

    def append_binned_sums(self, *binned_sums: Floats) -> RetainedRows:
        """Return a copy that also holds the `binned_sums` of further sources."""
        return replace(self, extra_binned_sums=self.extra_binned_sums + binned_sums)

    @property
    def all_binned_sums(self) -> Floats:
        """The binned sums of the target and all its sources."""
        return np.concatenate([self.binned_sums, *self.extra_binned_sums], axis=1)

    @cached_property
    def sample(self) -> Sample | None:
        """The target's rows as a one-group sample, or None if they were not kept."""
        return None if self.target is None else build_sample_from_block(self.target)

    def to_arrays(self, state: FitState) -> dict[str, Floats]:
        """Return the rows as one-dimensional float arrays, with a fingerprint of `state`."""
        arrays: dict[str, Any] = {
            "fit": _compute_fingerprint(state),
            "trends": self.all_binned_sums,
        }
        if self.target is not None:
            arrays |= {name: getattr(self.target, name) for name in _BLOCK_FIELDS}
        if self.row_index is not None:
            arrays["position"] = self.row_index.positions
        return {
            name: values.astype(float).ravel()
            for name, values in arrays.items()
            if values is not None
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], state: FitState) -> RetainedRows:
        """Invert `to_arrays`. Raise `DataError` if `arrays` do not belong to `state`."""
        arrays = {name: np.array(values, dtype=float, ndmin=1) for name, values in arrays.items()}
        if not _is_from_same_fit(arrays, state):
            raise DataError(
                "These rows belong to another fit. Give the fit's own to_arrays().",
                code="mismatched-rows",
            )
        group_count = len(state.metadata.group_counts.row_counts)
        binned_sums = arrays["trends"].reshape(3, group_count, -1)
        if "t" not in arrays:
            return cls(None, binned_sums)
        target = _restore_block(arrays, state.metadata.schema.columns.is_pooled)
        if "position" not in arrays:
            return cls(target, binned_sums)
        positions = arrays["position"].astype(np.intp)
        return cls(target, binned_sums, RowIndex(positions, pd.Index(positions)))


def _restore_block(arrays: Mapping[str, Floats], is_pooled: bool) -> Block:
    """Rebuild the target's block from the flat float `arrays` of `RetainedRows.to_arrays`."""
    row_count = len(arrays["t"])
    term_count = len(arrays["x"]) // row_count
    return Block(
        group=np.zeros(len(arrays["weight"]), np.intp),
        weight=arrays["weight"],
        start=arrays["start"].astype(np.intp),
        t=arrays["t"],
        y=arrays["y"],
        x=arrays["x"].reshape(row_count, term_count),
        exposure=arrays.get("exposure"),
        unit=arrays["unit"].astype(np.intp) if "unit" in arrays else None,
        baseline=arrays.get("baseline"),
        is_pooled=is_pooled,
    )


def _compute_fingerprint(state: FitState) -> Floats:
    """Return the fitted curve at eight fixed times, which identifies the fit that rows belong to.

    A hash of the rows is not saved instead, because it would let a reader confirm guessed values.
    """
    support = state.metadata.support
    fractions = np.sqrt(np.arange(1, 9) / 9)
    return state.model.curve(support.start + (support.end - support.start) * fractions)


def _is_from_same_fit(arrays: Mapping[str, Floats], state: FitState) -> bool:
    """Return whether the counts, time range and fingerprint in `arrays` match `state`.

    Arrays of format version 1 have no fingerprint, so the moments of y are compared instead.
    """
    group_counts = state.metadata.group_counts
    support = state.metadata.support
    binned_sums = arrays.get("trends", np.empty(0))
    if len(binned_sums) != 3 * len(group_counts.row_counts) * TIME_BIN_COUNT:
        return False
    row_count, _, y_sum = binned_sums.reshape(3, -1, TIME_BIN_COUNT)[:, 0].sum(axis=1)
    checks: list[tuple[Any, Any]] = [(row_count, group_counts.row_counts[0])]
    if "t" in arrays:
        scaled_times = arrays["t"]
        weights = arrays["weight"]
        checks += [
            (len(scaled_times), row_count),
            (len(weights), group_counts.subject_counts[0]),
            (weights.sum() ** 2 / (weights @ weights), group_counts.effective_sizes[0]),
            ([scaled_times.min(), scaled_times.max()], [support.start, support.end]),
        ]
    if "fit" in arrays:
        checks.append((arrays["fit"], _compute_fingerprint(state)))
    elif (scaling := state.model.scaling) is not None:
        y_sd = arrays["y"].std() if "y" in arrays else scaling.scale
        checks.append(([y_sum / row_count, y_sd], [scaling.center, scaling.scale]))
    return all(
        np.abs(np.subtract(actual, expected)).max() <= _MATCH_TOLERANCE * np.abs(expected).max()
        for actual, expected in checks
    )
