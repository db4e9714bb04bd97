"""Local features: single curves that stationary kernels would blur or shrink."""

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.priors.candidate import Extensions
from fdmean.estimators.spline.priors.kernels import compute_distances


def build_local_features(basis: SplineBasis, times: Floats) -> Extensions:
    """Return a spike, an episode and a step wherever rows at scaled `times` could show them."""
    locations, row_counts = basis.bin_times(times)
    location_count = len(locations)
    offsets = np.arange(location_count) - np.arange(location_count)[:, None]
    steps = 1.0 * (offsets >= 0)
    if basis.is_periodic:  # A step is undone evenly over the rest of the cycle.
        offsets %= location_count
        steps = offsets / location_count
    has_enough_rows = row_counts >= config.MIN_SPIKE_ROWS
    spikes = (offsets == 0)[has_enough_rows]
    episodes = ((offsets >= 0) * config.EPISODE_DECAY ** np.abs(offsets))[has_enough_rows]
    cardinal_splines = basis.build_cardinal_splines(locations)
    kinds = [_build_extensions(values @ cardinal_splines) for values in (spikes, episodes, steps)]
    return Extensions.concatenate(kinds)


def build_bumps(basis: SplineBasis) -> Extensions:
    """Return a smooth bump at every second coefficient."""
    distances = compute_distances(basis.mixed_positions, basis.is_periodic)[::2]
    return _build_extensions(np.exp(-((distances / config.BUMP_LENGTH) ** 2) / 2))


def compute_gap_covariance(basis: SplineBasis, times: Floats, curve: Floats) -> Floats:
    """Return the error of joining the values of `curve` at `times` by straight lines.

    A feature has its corners at visits, but no row shows how the mean crosses the gaps. Each gap
    gets an independent error at its middle, the distance between a chord and a parabola.
    """
    locations, _ = basis.bin_times(times)
    period = basis.breaks[-1]
    edges = np.append(locations, locations[0] + period) if basis.is_periodic else locations
    positions = np.add(*basis.locate(edges))
    widths = np.diff(positions) % (len(basis.breaks) - 1)
    gaps = np.flatnonzero(widths > 2.5)  # Narrower gaps have no coefficient of their own.
    if len(locations) < 3 or not len(gaps):
        return np.zeros((basis.size, basis.size))
    values = basis.build_spline(curve)(locations)
    second_differences = np.abs(np.roll(values, 1) - 2 * values + np.roll(values, -1))
    if not basis.is_periodic:
        second_differences[[0, -1]] = second_differences[[1, -2]]
    errors = np.maximum(second_differences, np.roll(second_differences, -1))[gaps] / 8
    middles = (edges[gaps] + edges[gaps + 1]) / 2 % period
    gap_curves = basis.build_cardinal_splines(np.append(middles, locations))[: len(gaps)]
    # Remove what is left at the rows, where the error is already known.
    gap_curves -= basis.build_spline(gap_curves.T)(locations).T @ basis.build_cardinal_splines(
        locations
    )
    return gap_curves.T * errors**2 @ gap_curves


def _build_extensions(curves: Floats) -> Extensions:
    """Return one kind of feature from `curves` of height 1, (curve_count, size)."""
    odds = np.full(len(curves), config.FEATURE_ODDS / max(len(curves), 1))
    return Extensions(np.zeros_like(curves), config.FEATURE_SD * curves, odds)
