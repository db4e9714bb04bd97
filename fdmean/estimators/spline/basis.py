"""The cubic B-spline basis for mean curves, and the linear one for the subjects' random effects."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fdmean.core.arrays import Floats, Ints

if TYPE_CHECKING:
    from scipy.interpolate import BSpline
    from scipy.sparse import csr_array

# Fractions of a knot interval at which a B-spline is sampled to recover its cubic.
_INTERPOLATION_NODES = np.linspace(0.125, 0.875, 4)
# (power, B-spline): the four cubics on an interval between evenly spaced knots.
_UNIFORM_POLYNOMIALS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_CARDINAL_RIDGE = 1e-3  # Bounds a cardinal spline where the basis cannot separate two times.


@dataclass(frozen=True, eq=False)
class SplineBasis:
    """Cubic B-splines on `breaks`, which cover the scaled times [0, 1] or one period.

    A time warp gives each coefficient a position in [0, 1], against which smoothness is measured.
    The first is elapsed time and the last is the mixed scale of `TimeScale`.
    """

    breaks: Floats  # (knot intervals + 1,)
    warps: Floats  # (1 or 2, size)
    random_knot_indices: Ints  # The indices in `breaks` of the random effects' knots.
    start: float  # Of the target's range.
    end: float
    is_periodic: bool
    visits: Floats | None = None  # The scheduled times of all groups, if each of them is a break.

    @property
    def size(self) -> int:
        """The number of B-splines."""
        return len(self.breaks) + 2

    @property
    def elapsed_positions(self) -> Floats:
        """Each coefficient's position in elapsed time."""
        return self.warps[0]

    @property
    def mixed_positions(self) -> Floats:
        """Each coefficient's position on the scale that is half time and half visit number."""
        return self.warps[-1]

    @cached_property
    def knots(self) -> Floats:
        """`breaks`, with three further knots at each end."""
        return _extend_breaks(self.breaks, 3, self.is_periodic)

    @cached_property
    def greville_abscissae(self) -> Floats:
        """The coefficients of the identity function, which serve as the B-splines' times."""
        return compute_greville_abscissae(self.breaks, self.is_periodic)

    @cached_property
    def averaging_weights(self) -> Floats:
        """Weights that average a curve's coefficients over the target's range, or one period."""
        start, end = (0, self.breaks[-1]) if self.is_periodic else (self.start, self.end)
        midpoints = (self.knots[1:-2] + self.knots[2:-1]) / 2
        return np.diff(np.clip(midpoints, start, end)) / (end - start)

    def build_spline(self, coefficients: Floats) -> BSpline:
        """Return the cubic spline with `coefficients`, of shape (size, ...)."""
        from scipy.interpolate import BSpline

        coefficients = np.ascontiguousarray(coefficients)
        extrapolate = "periodic" if self.is_periodic else True
        return BSpline.construct_fast(self.knots, coefficients, 3, extrapolate)

    def build_design_matrix(self, t: Floats) -> csr_array:
        """Return the B-splines at the scaled times `t`, as a sparse (times, size) matrix."""
        spline = self.build_spline(np.zeros(self.size))
        return spline.design_matrix(t, spline.t, spline.k, spline.extrapolate)

    def to_knot_position(self, t: Floats) -> Floats:
        """Convert scaled times to fractional indices in `breaks`, which continue over cycles."""
        interval_count = len(self.breaks) - 1
        if self._is_uniform:
            return t * (interval_count / self.breaks[-1])
        indices = np.arange(interval_count + 1.0)
        if not self.is_periodic:
            return np.interp(t, self.breaks, indices)
        cycles, phases = np.divmod(t, self.breaks[-1])
        return cycles * interval_count + np.interp(phases, self.breaks, indices)

    def from_knot_position(self, position: Floats) -> Floats:
        """Convert fractional indices in `breaks` to scaled times."""
        return np.interp(position, np.arange(len(self.breaks)), self.breaks)

    def find_nearest_breaks(self, knot_interval: Ints, fraction: Floats) -> Ints:
        """Return the index of the break nearest to each located time, modulo a cycle."""
        indices = knot_interval + (fraction > 0.501)
        return indices % (len(self.breaks) - 1) if self.is_periodic else indices

    def bin_times(self, times: Floats) -> tuple[Floats, Ints]:
        """Return the mean and the number of the `times` nearest to each break that has any."""
        knot_interval, fraction = self.locate(times)
        indices = self.find_nearest_breaks(knot_interval, fraction)
        offsets = fraction - (indices != knot_interval)
        counts = np.bincount(indices)
        occupied = np.flatnonzero(counts)
        positions = occupied + np.bincount(indices, offsets)[occupied] / counts[occupied]
        return self.from_knot_position(positions), counts[occupied]

    def build_cardinal_splines(self, times: Floats) -> Floats:
        """Return coefficients, (times, size), of curves that are 1 at only one of `times`.

        They are 0 at the others and nearly linear in between, as closely as the basis allows.
        """
        curves = self._build_linear_interpolants(times)
        free_count = self.size - 3 * self.is_periodic  # A cycle repeats its first three.
        expansion = np.eye(free_count)[np.arange(self.size) % free_count]
        collocation = self.build_spline(expansion)(times)
        identity = np.eye(len(times))
        misfit = identity - curves[:, :free_count] @ collocation.T
        gram = collocation @ collocation.T + _CARDINAL_RIDGE * identity
        return curves + misfit @ np.linalg.solve(gram, collocation) @ expansion.T

    def _build_linear_interpolants(self, times: Floats) -> Floats:
        """Return coefficients, (times, size), that are linear between `times` and 1 at only one."""
        time_count = len(times)
        order = np.argsort(times)
        nodes = times[order]
        abscissae = self.greville_abscissae
        if self.is_periodic:
            period = self.breaks[-1]
            nodes = np.append(nodes, nodes[0] + period)
            abscissae = nodes[0] + (abscissae - nodes[0]) % period
        positions = np.interp(abscissae, nodes, np.arange(len(nodes)))
        distances = np.abs(positions - np.argsort(order)[:, None])
        wrapped = self.is_periodic * np.maximum(distances + 1 - time_count, 0)
        return np.maximum(1 - distances, 0) + wrapped

    def evaluate_linear_basis(self, t: Floats) -> Floats:
        """Return the random effects' linear B-splines at `t`, (times, random effects)."""
        location = self.locate(t if self.is_periodic else t.clip(0, 1))
        interval, fraction = self.locate_random_intervals(*location)
        distances = np.abs(np.c_[interval + fraction] - range(len(self.random_knot_indices)))
        return np.maximum(1 - distances, 0)

    def locate(self, t: Floats) -> tuple[Ints, Floats]:
        """Return each time's knot interval, and the fraction of that interval before the time."""
        position = self.to_knot_position(wrap_times(t, self.breaks[-1]) if self.is_periodic else t)
        # A time on a break belongs to the interval on its right, whichever way it was rounded.
        knot_interval = np.minimum((position + 1e-6).astype(np.intp), len(self.breaks) - 2)
        return knot_interval, position - knot_interval

    def evaluate_nonzero_splines(self, knot_interval: Ints, fraction: Floats, out: Floats) -> None:
        """Write the four nonzero B-splines at each located time to `out`, of shape (4, times)."""
        powers = np.empty((4, len(knot_interval)))
        powers[0] = 1
        powers[1] = fraction
        np.multiply(fraction, fraction, out=powers[2])
        np.multiply(powers[2], fraction, out=powers[3])
        if self._is_uniform:
            np.matmul(_UNIFORM_POLYNOMIALS.T, powers, out=out)
        else:
            polynomials = self._polynomials.take(knot_interval, axis=2, mode="clip")
            np.einsum("pr,pjr->jr", powers, polynomials, out=out)

    def locate_random_intervals(self, knot_interval: Ints, fraction: Floats) -> tuple[Ints, Floats]:
        """Convert the result of `locate` to the intervals between the random effects' knots."""
        intervals, offsets, slopes = self._random_interval_map
        random_fraction = offsets.take(knot_interval) + slopes.take(knot_interval) * fraction
        return intervals.take(knot_interval), random_fraction

    @cached_property
    def _is_uniform(self) -> bool:
        return bool(np.ptp(np.diff(self.breaks)) < 1e-12 * self.breaks[-1])

    @cached_property
    def _polynomials(self) -> Floats:
        """The nonzero B-splines as cubics in the fraction, (power, B-spline, knot interval)."""
        widths = np.diff(self.breaks)
        times = self.breaks[:-1, None] + widths[:, None] * _INTERPOLATION_NODES
        values = self.build_spline(np.eye(self.size))(times)
        nonzero_indices = np.arange(len(widths))[:, None, None] + np.arange(4)
        nonzero_values = np.take_along_axis(values, nonzero_indices, axis=2)
        inverse_vandermonde = np.linalg.inv(np.vander(_INTERPOLATION_NODES, increasing=True))
        return np.moveaxis(inverse_vandermonde @ nonzero_values, 0, 2).copy()

    @cached_property
    def _random_interval_map(self) -> tuple[Ints, Floats, Floats]:
        """By knot interval: its random-effect interval, and its start and width as fractions."""
        knots = self.breaks[self.random_knot_indices]
        intervals = np.repeat(np.arange(len(knots) - 1), np.diff(self.random_knot_indices))
        widths = np.diff(knots)[intervals]
        offsets = (self.breaks[:-1] - knots[intervals]) / widths
        return intervals, offsets, np.diff(self.breaks) / widths


def wrap_times(t: Floats, period: float) -> Floats:
    """Return `t` modulo `period`. A time within rounding of a multiple of `period` becomes 0."""
    return t - period * np.floor(t / period + 1e-9)


def compute_greville_abscissae(breaks: Floats, is_periodic: bool) -> Floats:
    """Return the mean of each cubic B-spline's three interior knots."""
    knots = _extend_breaks(breaks, 2, is_periodic)
    return (knots[:-2] + knots[1:-1] + knots[2:]) / 3


def _extend_breaks(breaks: Floats, count: int, is_periodic: bool) -> Floats:
    """Add `count` knots at each end: those of the adjacent cycles, or at the outermost spacings."""
    if is_periodic:
        before = breaks[-count - 1 : -1] - breaks[-1]
        after = breaks[1 : count + 1] + breaks[-1]
    else:
        steps = np.arange(1, count + 1)
        before = breaks[0] - (breaks[1] - breaks[0]) * steps[::-1]
        after = breaks[-1] + (breaks[-1] - breaks[-2]) * steps
    return np.concatenate([before, breaks, after])
