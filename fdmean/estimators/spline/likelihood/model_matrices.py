"""A block's standardized rows as sparse model matrices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise, starmap

import numpy as np

from fdmean.core.arrays import Floats, Ints, find_run_offsets
from fdmean.core.block import Block
from fdmean.core.scaling import Scaling
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.likelihood.linearization import LinearizationPoint

SPLINE_ENTRY_COUNT = 4  # The cubic B-splines that are nonzero at any time.
MAX_LINEAR_PREDICTOR = 25.0  # In magnitude, about the center. It prevents overflow.


class ModelMatrices:
    """A block of a few groups, as the matrices W = [B, X, y] and Z.

    B is the mean's basis and Z the random effects'. `entries`, of shape (entries, rows), holds each
    row's nonzero B-splines, then x, then y. The argument `scalings` is indexed by group. Results by
    group have the groups on the first axis, in the block's order. With a link, call `linearize`.
    """

    def __init__(self, block: Block, basis: SplineBasis, scalings: Sequence[Scaling]) -> None:
        row_count = len(block.t)
        self.block = block
        self.basis = basis
        self.group_offsets = find_run_offsets(block.group)
        self.group_count = len(self.group_offsets) - 1
        self.subject_count = len(block.weight)
        self.random_effect_count = len(basis.random_knot_indices)
        self.column_count = basis.size + block.x.shape[1] + 1
        self.scalings = [scalings[group] for group in block.group[self.group_offsets[:-1]]]
        self.has_link = not self.scalings[0].family.is_identity
        self.knot_interval, self.interval_fraction = basis.locate(block.t)
        self.entries = np.empty((SPLINE_ENTRY_COUNT + block.x.shape[1] + 1, row_count))
        basis.evaluate_nonzero_splines(
            self.knot_interval, self.interval_fraction, out=self.entries[:SPLINE_ENTRY_COUNT]
        )
        self.row_weight = np.ones(row_count)  # Below 1 at exact times and in capped subjects.
        # `linearize` sets these: the working response's variance due to counting events, and the
        # derivative of the mean.
        self.sampling_variance: Floats | None = None
        self.inverse_link_slope = np.ones(row_count)

        group_rows = starmap(slice, pairwise(block.start[self.group_offsets]))
        for rows, scaling in zip(group_rows, self.scalings, strict=True):
            self.x_entries[:, rows] = ((block.x[rows] - scaling.x_center) / scaling.x_scale).T
            self.entries[-1, rows] = (block.y[rows] - scaling.center) / (scaling.scale or 1.0)
            if scaling.exact_times:
                self.row_weight[rows][np.isin(block.t[rows], scaling.exact_times)] = 0
        group_caps = np.array([scaling.max_effective_visits for scaling in self.scalings])
        visit_caps = self.expand_to_subjects(group_caps)
        if (block.row_counts > visit_caps).any():
            self.row_weight *= block.expand_to_rows(np.minimum(visit_caps / block.row_counts, 1))

    def linearize(self, points: Sequence[LinearizationPoint]) -> ModelMatrices:
        """Return the matrices with y replaced by the working response at each group's point."""
        if not self.has_link:
            return self
        family = self.scalings[0].family
        by_group = [
            (scaling.center, scaling.event_size, scaling.max_linear_predictor)
            for scaling in self.scalings
        ]
        by_row = np.repeat(np.transpose(by_group), self.block.group_row_counts, axis=1)
        center, event_size, ceiling = by_row
        centered = self.compute_linear_predictor(np.array([point.coefficients for point in points]))
        # A residual cannot fall below -1. If the covariance predicts less, the mean would diverge.
        ceiling = np.minimum(ceiling, MAX_LINEAR_PREDICTOR)
        predictor = center + np.clip(centered, -MAX_LINEAR_PREDICTOR, ceiling)
        slope, curvature, _ = family.inverse_link_derivatives(predictor)
        response = predictor - center + (self.block.y - family.inverse_link(predictor)) / slope

        linearized = copy(self)
        linearized.inverse_link_slope = slope
        if event_size.any():
            sampling_variance = event_size / (slope * self.trials)
            linearized.sampling_variance = sampling_variance
            # Firth's adjustment, from Jeffreys's prior, adds half an event where there are none.
            # The curve's variance is that at the previous point, and varies inversely with `slope`.
            previous_coefficients = np.array([point.previous_coefficients for point in points])
            previous_predictor = center + self.compute_linear_predictor(previous_coefficients)
            previous_slope = family.inverse_link_derivatives(previous_predictor)[0]
            slope_ratio = np.minimum(previous_slope / slope, math.e)
            adjustment = self._compute_curve_variance(points) * slope_ratio / 2 * curvature / slope
            response += adjustment * sampling_variance / (1 + sampling_variance)
        linearized.entries = np.vstack([self.entries[:-1], response])
        return linearized

    @property
    def x_entries(self) -> Floats:
        """A view of the standardized x, (columns of x, rows)."""
        return self.entries[SPLINE_ENTRY_COUNT:-1]

    @property
    def trials(self) -> Floats | float:
        """Each row's exposure, or 1 if there is none."""
        return 1.0 if self.block.exposure is None else self.block.exposure

    @property
    def working_weight(self) -> Floats:
        """Approximate row precisions, for use without a subject covariance."""
        if self.sampling_variance is None:
            return self.row_weight
        return self.row_weight / (1 + self.sampling_variance)

    @property
    def typical_sampling_variance(self) -> Floats:
        """Each group's `sampling_variance` in a row of average precision."""
        return self.sum_by_group(self.row_weight) / self.sum_by_group(self.working_weight) - 1

    @cached_property
    def group_indicator(self) -> Floats:
        """The (groups, subjects) matrix that is 1 where the subject is in the group."""
        return np.repeat(np.eye(self.group_count), np.diff(self.group_offsets), axis=1)

    @cached_property
    def column_indices(self) -> Ints:
        """The column of W that holds each entry of a row, of shape (entries, knot intervals)."""
        size = self.basis.size
        first_columns = np.r_[:SPLINE_ENTRY_COUNT, size : self.column_count][:, None]
        is_spline = first_columns < SPLINE_ENTRY_COUNT
        knot_intervals = np.arange(len(self.basis.breaks) - 1)
        return (first_columns + is_spline * knot_intervals).astype(np.int32)

    @cached_property
    def random_design(self) -> tuple[Ints, Floats]:
        """Each row's interval between the random effects' knots, and its Z at the right knot."""
        return self.basis.locate_random_intervals(self.knot_interval, self.interval_fraction)

    @cached_property
    def interval_subject_index(self) -> Ints:
        """Each row's index in a flattened array of shape (random-effect intervals, subjects)."""
        subject_index = self.block.expand_to_rows(np.arange(self.subject_count))
        return self.random_design[0] * self.subject_count + subject_index

    @cached_property
    def nearest_break(self) -> Ints:
        """The index of the break of the basis that is nearest to each row."""
        return self.basis.find_nearest_breaks(self.knot_interval, self.interval_fraction)

    @cached_property
    def group_break_index(self) -> Ints:
        """Each row's index in a flattened array of shape (groups, breaks)."""
        offsets = np.arange(self.group_count) * len(self.basis.breaks)
        return self.nearest_break + np.repeat(offsets, self.block.group_row_counts)

    def sum_by_break(self, values: Floats) -> Floats:
        """Sum `values` over the rows nearest to each break, to the shape (groups, breaks)."""
        size = self.group_count * len(self.basis.breaks)
        sums = np.bincount(self.group_break_index, values, size)
        return np.asarray(sums, float).reshape(self.group_count, -1)

    def sum_by_group(self, values: Floats) -> Floats:
        """Sum `values` over each group's rows, weighted by subject."""
        return self.group_indicator @ (self.block.weight * self.block.sum_per_subject(values))

    def expand_to_subjects(self, values: Floats) -> Floats:
        """Repeat `values`, (groups, k), to the shape (k, subjects)."""
        return values.T.repeat(self.group_offsets[1:] - self.group_offsets[:-1], axis=-1)

    def sum_by_interval(self, values: Floats | None) -> Floats:
        """Sum `values`, or count rows if it is None, to (random-effect intervals, subjects)."""
        size = (self.random_effect_count - 1) * self.subject_count
        sums = np.bincount(self.interval_subject_index, values, size)
        return np.asarray(sums, float).reshape(-1, self.subject_count)

    def compute_random_scores(self, values: Floats) -> Floats:
        """Return Z' `values` at each interval's left and right knots, (2, intervals, subjects)."""
        right = self.sum_by_interval(values * self.random_design[1])
        left = self.sum_by_interval(values) - right
        return np.array([left, right])

    def compute_random_gram_band(self, values: Floats) -> Floats:
        """Return Z' diag(`values`) Z as left^2, left * right, right^2: (3, intervals, subjects)."""
        cross_products, right_squares = self.compute_random_scores(values * self.random_design[1])
        left_squares = self.sum_by_interval(values) - 2 * cross_products - right_squares
        return np.array([left_squares, cross_products, right_squares])

    def sum_products_by_interval(self, weights: Floats) -> tuple[Ints, Ints, Floats]:
        """Return the groups and knot intervals that have rows, and the weighted entry products.

        The products have the shape (pairs of entries, intervals), in upper triangular order.
        """
        interval_count = self.column_indices.shape[1]
        keys = self._group_interval_index
        narrow_keys = keys.astype(np.min_scalar_type(self.group_count * interval_count))
        order = narrow_keys.argsort(kind="stable")  # Narrow integers get a radix sort.
        buffer = self.entries * np.sqrt(weights)
        entries = buffer.take(order, axis=1, mode="clip")
        sorted_keys = keys.take(order)
        starts = find_run_offsets(sorted_keys)[:-1]
        sums = []
        for index, entry in enumerate(entries):
            products = np.multiply(entry, entries[index:], out=buffer[index:])
            sums.append(np.add.reduceat(products, starts, axis=1))
        group, knot_interval = np.divmod(sorted_keys[starts], interval_count)
        return group, knot_interval, np.concatenate(sums)

    def compute_subject_products(
        self, values: Floats, band_start: Ints | int = 0, full_width: int = 0
    ) -> Floats:
        """Return W_i' `values`_i, of shape (subjects, columns of W, columns of `values`).

        `values` may be the band of a matrix with `full_width` columns, which in each row starts at
        the column `band_start`.
        """
        full_width = full_width or values.shape[1]
        subject_size = full_width * self.column_count
        sums = np.zeros(self.subject_count * subject_size)
        products = np.empty(len(values))
        subject_offsets = self.block.expand_to_rows(np.arange(self.subject_count) * subject_size)
        fixed_indices = subject_offsets + band_start * self.column_count
        spline_indices = fixed_indices + self.knot_interval
        for value_index, value_column in enumerate(values.T):
            for entry, column in enumerate(self.column_indices[:, 0].tolist()):
                np.multiply(value_column, self.entries[entry], out=products)
                indices = spline_indices if entry < SPLINE_ENTRY_COUNT else fixed_indices
                np.add.at(sums[value_index * self.column_count + column :], indices, products)
        return sums.reshape(-1, full_width, self.column_count).swapaxes(1, 2)

    def compute_linear_predictor(self, coefficients: Floats) -> Floats:
        """Return [B, X] b for each row, where `coefficients` has each group's b as a row."""
        row_coefficients = self._expand_to_rows(coefficients[:, self.column_indices[:-1]])
        return np.einsum("er,er->r", self.entries[:-1], row_coefficients)

    def compute_residuals(self, coefficients: Floats) -> Floats:
        """Return the response minus `compute_linear_predictor`."""
        return self.entries[-1] - self.compute_linear_predictor(coefficients)

    def _compute_curve_variance(self, points: Sequence[LinearizationPoint]) -> Floats:
        """Return the variance of each group's curve at each of its rows."""
        splines = self.entries[:SPLINE_ENTRY_COUNT]
        columns = self.column_indices[:SPLINE_ENTRY_COUNT]
        by_interval = np.array([point.covariance[columns[:, None], columns] for point in points])
        products = np.einsum("abr,br->ar", self._expand_to_rows(by_interval), splines)
        return np.maximum(np.einsum("ar,ar->r", products, splines), 0)

    def _expand_to_rows(self, values: Floats) -> Floats:
        """Look up `values`, (groups, ..., knot intervals), for each row, giving (..., rows)."""
        flattened = np.concatenate(values, axis=-1)
        return flattened.take(self._group_interval_index, axis=-1, mode="clip")

    @cached_property
    def _group_interval_index(self) -> Ints:
        """Each row's index in a flattened array of shape (groups, knot intervals)."""
        offsets = np.arange(self.group_count) * self.column_indices.shape[1]
        return self.knot_interval + np.repeat(offsets, self.block.group_row_counts)
