"""Find outliers: isolated values far from their group and from the rows nearest in time.

A group's statistics show whether it can have an outlier, so a sample without any needs no pass
over the rows. Otherwise one pass collects each such group's extremes and the moments of its other
rows. If an extreme is distant, another pass tests whether its neighbors in time are distant too.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block, iter_groups
from fdmean.core.block_collection import merge_by_key
from fdmean.core.group_statistics import GroupStatistics
from fdmean.core.moments import RunningMoments
from fdmean.core.sample import Sample

OUTLIER_Z_THRESHOLD = 12.0  # in standard deviations of the other rows
MIN_DISTANCE_RATIO = 3.0  # an outlier's distance from the mean over that of any other row
MIN_TAIL_DISTANCE_RATIO = 100.0  # the same, in the long upper tail of counts or costs
MIN_ROW_COUNT = 5
MIN_RELIABLE_ROW_COUNT = 20  # With fewer, the standard deviation is uncertain: the threshold rises.
# A neighbor supports a candidate if it exceeds both of these distances from the mean.
NEIGHBOR_Z_THRESHOLD = 4.0
NEIGHBOR_DISTANCE_FRACTION = 0.05  # of the candidate's distance


class Outliers(NamedTuple):
    """The times and values of some rows of one group."""

    t: Floats
    y: Floats

    def select_rows(self, mask: Bools) -> "Outliers":
        return Outliers(self.t[mask], self.y[mask])

    def match_each_outlier(self, t: Floats, y: Floats) -> list[Bools]:
        """Return, for each outlier, the mask of the rows (`t`, `y`) that equal it."""
        return [(t == time) & (y == value) for time, value in zip(self.t, self.y, strict=True)]

    def match_rows(self, t: Floats, y: Floats) -> Bools:
        """Mark the rows (`t`, `y`) that equal any outlier."""
        return np.logical_or.reduce(self.match_each_outlier(t, y))


class _ExtremeRows(NamedTuple):
    """A group's `tail_size` lowest and highest rows, and the moments of its other rows."""

    t: Floats
    y: Floats
    inner_moments: RunningMoments | None
    tail_size: int


class _Candidates(NamedTuple):
    """The rows that are outliers unless their neighbors in time support them."""

    rows: Outliers
    center: float  # the mean of the other rows
    support_thresholds: Floats  # the signed distance from `center` that a neighbor must reach


def find_outliers(sample: Sample) -> dict[int, Outliers]:
    """Return the outliers of each group that has any, by group index."""
    candidates = _find_candidates(sample)
    if not candidates:
        return {}
    neighbors_by_group = sample.blocks.reduce(
        partial(_summarize_neighbors, candidates=candidates),
        partial(merge_by_key, merge=_merge_neighbors),
    )
    outliers = {}
    for group_index, neighbors in neighbors_by_group.items():
        is_isolated = ~_mark_supported(neighbors)
        if is_isolated.any():
            outliers[group_index] = candidates[group_index].rows.select_rows(is_isolated)
    if not outliers:
        return {}

    # One event in a short exposure is a high rate but no error, so the count must be large too.
    event_counts_by_group = sample.blocks.reduce(
        partial(_compute_event_counts, outliers=outliers), partial(merge_by_key, merge=np.maximum)
    )
    for group_index, event_counts in event_counts_by_group.items():
        is_large = event_counts[:-1] > MIN_DISTANCE_RATIO * max(event_counts[-1], 1)
        outliers[group_index] = outliers[group_index].select_rows(is_large)
    return {group_index: rows for group_index, rows in outliers.items() if len(rows.t)}


def drop_outliers(block: Block, outliers: dict[int, Outliers]) -> Block:
    """Return `block` without the rows in `outliers`, whose keys are group indices."""
    group_masks = [
        outliers[group_index].match_rows(group_block.t, group_block.y)
        if group_index in outliers
        else np.zeros(len(group_block.t), dtype=bool)
        for group_index, group_block in iter_groups(block)
    ]
    is_outlier = np.concatenate(group_masks)
    return block.filter_rows(~is_outlier) if is_outlier.any() else block


def _find_candidates(sample: Sample) -> dict[int, _Candidates]:
    """Return the distant rows of each group that has any."""
    # The number of outliers allowed on each side of a group. More than that are not isolated.
    row_counts = sample.statistics.row_counts
    tail_sizes = np.clip(row_counts // 20, 1, np.clip(row_counts // 2000, 5, 25))
    tail_sizes[~_mark_possible_groups(sample.statistics, tail_sizes)] = 0
    if not tail_sizes.any():
        return {}
    extremes_by_group = sample.blocks.reduce(
        partial(_collect_extremes, tail_sizes=tail_sizes),
        partial(merge_by_key, merge=_merge_extremes),
    )
    return {
        group_index: candidates
        for group_index, extremes in extremes_by_group.items()
        if (candidates := _select_distant_rows(extremes))
    }


def _mark_possible_groups(statistics: GroupStatistics, tail_sizes: Ints) -> Bools:
    """Mark the groups whose largest z-score allows `tail_sizes` outliers that mask each other."""
    max_distances = np.maximum(
        statistics.y_max - statistics.y_mean, statistics.y_mean - statistics.y_min
    )
    tail_fractions = tail_sizes / statistics.row_counts
    min_squared_z = 0.9 * (1 - tail_fractions) / (OUTLIER_Z_THRESHOLD**-2 + tail_fractions)
    is_distant = max_distances**2 > min_squared_z * statistics.y_sd**2
    return (statistics.row_counts >= MIN_ROW_COUNT) & is_distant


def _collect_extremes(block: Block, tail_sizes: Ints) -> dict[int, _ExtremeRows]:
    return {
        index: _split_extremes(group_block.t, group_block.y, None, int(tail_sizes[index]))
        for index, group_block in iter_groups(block)
        if tail_sizes[index]
    }


def _split_extremes(
    t: Floats, y: Floats, inner_moments: RunningMoments | None, tail_size: int
) -> _ExtremeRows:
    """Keep the `tail_size` rows at each end of `y`, and add the others to `inner_moments`."""
    if len(y) <= 2 * tail_size:
        return _ExtremeRows(t, y, inner_moments, tail_size)
    sorted_values = np.sort(y)
    lower_cutoff = sorted_values[tail_size - 1]
    upper_cutoff = sorted_values[-tail_size]
    # The choice among tied rows is arbitrary: a row that is tied with an inner one is no outlier.
    lowest = np.append(np.flatnonzero(y < lower_cutoff), np.flatnonzero(y == lower_cutoff))
    highest = np.append(np.flatnonzero(y > upper_cutoff), np.flatnonzero(y == upper_cutoff)[::-1])
    indices = np.append(lowest[:tail_size], highest[:tail_size])
    new_moments = RunningMoments.from_values(sorted_values[tail_size:-tail_size])
    return _ExtremeRows(t[indices], y[indices], new_moments.merge(inner_moments), tail_size)


def _merge_extremes(earlier: _ExtremeRows, later: _ExtremeRows) -> _ExtremeRows:
    inner_moments = later.inner_moments
    if earlier.inner_moments:
        inner_moments = earlier.inner_moments.merge(later.inner_moments)
    t = np.append(earlier.t, later.t)
    y = np.append(earlier.y, later.y)
    return _split_extremes(t, y, inner_moments, earlier.tail_size)


def _select_distant_rows(extremes: _ExtremeRows) -> _Candidates | None:
    """Add the extremes to the inner rows, nearest first. Return those left when one is distant."""
    moments = extremes.inner_moments
    assert moments is not None  # A group of `MIN_ROW_COUNT` rows has inner ones.
    order = np.argsort(np.abs(extremes.y - moments.mean), kind="stable")
    for rank, value in enumerate(extremes.y[order]):
        scale = _estimate_scale(moments, value)
        z_threshold = OUTLIER_Z_THRESHOLD * max(1, MIN_RELIABLE_ROW_COUNT / moments.row_count)
        max_inner_distance = max(moments.maximum - moments.mean, moments.mean - moments.minimum)
        min_distance = max(
            z_threshold * scale, _choose_distance_ratio(moments, value) * max_inner_distance
        )
        if abs(value - moments.mean) > min_distance:
            rows = Outliers(extremes.t[order[rank:]], extremes.y[order[rank:]])
            deviations = rows.y - moments.mean
            thresholds = np.maximum(
                NEIGHBOR_Z_THRESHOLD * scale, NEIGHBOR_DISTANCE_FRACTION * np.abs(deviations)
            )
            return _Candidates(rows, moments.mean, np.copysign(thresholds, deviations))
        moments = moments.merge(RunningMoments(1, value, 0.0, value, value))
    return None


def _choose_distance_ratio(moments: RunningMoments, value: float) -> float:
    """Return the multiple of the other rows' largest distance that `value` must exceed."""
    lower_range = moments.mean - moments.minimum
    upper_range = moments.maximum - moments.mean
    sd = np.sqrt(moments.sum_of_squares / moments.row_count)
    is_right_skewed = lower_range < 1.5 * sd and upper_range > 1.5 * lower_range
    is_in_tail = is_right_skewed and value > moments.mean
    return MIN_TAIL_DISTANCE_RATIO if is_in_tail else MIN_DISTANCE_RATIO


def _estimate_scale(moments: RunningMoments, value: float) -> float:
    """Return the standard deviation, or a larger scale if most rows have the same value."""
    value_range = moments.maximum - moments.minimum
    if value_range == 0:  # If all other rows are 0, any `value` could be a rare event.
        return abs(moments.minimum) or abs(value)
    sd = np.sqrt(moments.sum_of_squares / moments.row_count)
    # The mean of rare events or small counts is much less than one deviation from their bound.
    is_at_bound = min(moments.mean - moments.minimum, moments.maximum - moments.mean) < sd / 2
    return max(sd, value_range / 2) if is_at_bound else sd


def _summarize_neighbors(block: Block, candidates: dict[int, _Candidates]) -> dict[int, Floats]:
    """Return an array of shape (candidates, 3, 3) for each group of `block` with candidates.

    Axis 1 is the nearest time before, at and after the candidate's. Axis 2 holds the distance to
    that time, its number of rows, and the number of those that support the candidate.
    """
    neighbors_by_group: dict[int, Floats] = {}
    for group_index, group_block in iter_groups(block):
        if group_index not in candidates:
            continue
        rows, center, thresholds = candidates[group_index]
        neighbors = np.zeros((len(thresholds), 3, 3))
        for candidate_index, (time, threshold) in enumerate(zip(rows.t, thresholds, strict=True)):
            distances = np.abs(group_block.t - time)
            is_supporting = (group_block.y - center) / threshold >= 1
            side_masks = group_block.t < time, group_block.t == time, group_block.t > time
            for side_index, side_mask in enumerate(side_masks):
                min_distance = distances.min(where=side_mask, initial=np.inf)
                is_nearest = side_mask & (distances == min_distance)
                support_count = (is_nearest & is_supporting).sum()
                summary = min_distance, is_nearest.sum(), support_count
                neighbors[candidate_index, side_index] = summary
        neighbors_by_group[group_index] = neighbors
    return neighbors_by_group


def _merge_neighbors(earlier: Floats, later: Floats) -> Floats:
    """Keep the nearer time of two neighbor summaries, and add their counts if they are tied."""
    min_distances = np.minimum(earlier[..., :1], later[..., :1])
    earlier_counts = earlier[..., 1:] * (earlier[..., :1] == min_distances)
    later_counts = later[..., 1:] * (later[..., :1] == min_distances)
    return np.concatenate((min_distances, earlier_counts + later_counts), axis=-1)


def _mark_supported(neighbors: Floats) -> Bools:
    """Mark the candidates that half of the other rows at their time support.

    A candidate that is alone at its time needs that support at the previous or the next time.
    """
    candidate_row = np.array([0, 1, 0])
    row_counts = neighbors[..., 1] - candidate_row
    support_counts = neighbors[..., 2] - candidate_row
    is_supported = (row_counts > 0) & (2 * support_counts >= row_counts)
    return np.where(row_counts[:, 1] > 0, is_supported[:, 1], is_supported.any(axis=1))


def _compute_event_counts(block: Block, outliers: dict[int, Outliers]) -> dict[int, Floats]:
    """Return each outlier's event count, followed by the largest of the group's other rows.

    The result is empty without an exposure.
    """
    counts_by_group = {}
    for group_index, group_block in iter_groups(block):
        if group_index not in outliers or group_block.exposure is None:
            continue
        event_counts = group_block.y * group_block.exposure
        masks = outliers[group_index].match_each_outlier(group_block.t, group_block.y)
        masks.append(~np.logical_or.reduce(masks))
        counts_by_group[group_index] = np.array(
            [event_counts.max(where=mask, initial=0) for mask in masks]
        )
    return counts_by_group
