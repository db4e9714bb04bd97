"""Subjects in wide format, and their compression by pattern of observed visits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints, find_run_offsets

MAX_CHUNK_ENTRIES = 2**21  # Limit on the size of the largest array computed from one chunk.
_ROW_FIELDS = ("arm", "observed_mask", "weight", "values")


@dataclass(frozen=True, eq=False)
class WideData:
    """A row for each subject, or for several subjects after `reduce_by_pattern`.

    `values[row, column_map]` is that row's design matrix X, with y as its last column.
    """

    arm: Ints  # (rows,)
    observed_mask: Bools  # (rows, visits)
    weight: Floats  # (rows,): the weighted number of subjects that each row represents.
    values: Floats  # (rows, columns)
    column_map: Ints  # (visits, coefficients + 1): indices of columns of `values`.

    def build_design_array(self, factor: Floats | float = 1.0) -> Floats:
        """Return `factor` times [X, y], (rows, visits, coefficients + 1), zero at missed visits."""
        design_array = self.values.take(self.column_map, axis=1)
        design_array *= (self.observed_mask * factor)[:, :, None]
        return design_array

    def compute_linear_predictor(self, coefficients: Floats) -> Floats:
        """Return X times `coefficients`, of shape (rows, visits), including missed visits."""
        column_indicators = np.eye(self.values.shape[1])[:, self.column_map[:, :-1]]
        return self.values @ (column_indicators @ coefficients)

    def collapse_duplicates(self) -> tuple[WideData, Ints]:
        """Return the distinct rows and their multiplicities. A binary outcome has few of them."""
        rows = np.column_stack([self.pattern_codes, self.weight, self.values])
        row_bytes = np.ascontiguousarray(rows).view((np.void, rows[0].nbytes)).ravel()
        _, first_indices, multiplicities = np.unique(
            row_bytes, return_index=True, return_counts=True
        )
        return self.select_subjects(first_indices), multiplicities

    def select_subjects(self, indices: Ints | slice) -> WideData:
        """Return the rows at `indices`."""
        return replace(self, **{name: getattr(self, name)[indices] for name in _ROW_FIELDS})

    def apply_weights(self) -> WideData:
        """Return a copy whose `values` are multiplied by the square root of `weight`."""
        return replace(self, values=self.values * np.sqrt(self.weight)[:, None])

    def iter_chunks(self) -> Iterator[WideData]:
        """Yield consecutive rows, in chunks whose arrays stay within `MAX_CHUNK_ENTRIES`."""
        entries_per_row = max(self.column_map.shape) * self.column_map.shape[1]
        chunk_size = max(MAX_CHUNK_ENTRIES // entries_per_row, 1)
        for start in range(0, len(self.arm), chunk_size):
            yield self.select_subjects(slice(start, start + chunk_size))

    @cached_property
    def pattern_codes(self) -> Ints:
        """Each row's `observed_mask` as an integer with one bit per visit."""
        return self.observed_mask @ (1 << np.arange(self.observed_mask.shape[1]))

    @cached_property
    def patterns(self) -> tuple[Bools, Ints]:
        """The observed visit pairs, (patterns, visits, visits), and each row's pattern index."""
        _, first_indices, pattern_indices = np.unique(
            self.pattern_codes, return_index=True, return_inverse=True
        )
        pattern_masks = self.observed_mask[first_indices]
        return pattern_masks[:, :, None] & pattern_masks[:, None, :], pattern_indices

    def compute_precisions(self, covariance: Floats) -> tuple[Floats, Floats]:
        """Return the inverse and the log determinant of `covariance` at each pattern's visits.

        The inverses have shape (patterns, visits, visits), and are zero at missed visits.
        """
        pair_masks, _ = self.patterns
        padded_covariances = np.where(pair_masks, covariance, np.eye(len(covariance)))
        cholesky_factors = np.linalg.cholesky(padded_covariances)
        inverse_factors = np.linalg.inv(cholesky_factors)
        precisions = pair_masks * (inverse_factors.swapaxes(1, 2) @ inverse_factors)
        log_determinants = 2 * np.log(cholesky_factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return precisions, log_determinants


def reduce_by_pattern(parts: Sequence[WideData]) -> WideData:
    """Concatenate `parts`, and compress each pattern and arm to at most one row per column.

    Each part must come from `apply_weights`. The compression preserves the cross-products of
    `values`, which determine a Gaussian likelihood. The result is sorted by pattern.
    """
    fields = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _ROW_FIELDS}
    wide_data = replace(parts[0], **fields)
    stratum_codes = wide_data.pattern_codes * (wide_data.arm.max() + 1) + wide_data.arm
    order = np.argsort(stratum_codes, kind="stable")
    wide_data = wide_data.select_subjects(order)
    stratum_offsets = find_run_offsets(stratum_codes[order])

    column_count = wide_data.values.shape[1]
    retained_mask = np.ones(len(order), dtype=bool)
    for stratum in np.flatnonzero(np.diff(stratum_offsets) > column_count):
        start, stop = stratum_offsets[stratum : stratum + 2]
        retained = slice(start, start + column_count)
        wide_data.values[retained] = np.linalg.qr(wide_data.values[start:stop], "r")
        wide_data.weight[retained] = wide_data.weight[start:stop].sum() / column_count
        retained_mask[retained.stop : stop] = False
    return wide_data.select_subjects(np.flatnonzero(retained_mask))
