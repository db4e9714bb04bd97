"""Terms for subjects' visit intensity and exposure, where those are associated with the outcome.

Generalized least squares weights a subject with m visits by 1 / (a + b / m). With 1 / m as a
covariate, the fitted level is the unweighted mean over subjects again. Dropout also reduces m, and
must be left to the covariance, so under dropout the term is the time between visits in follow-up.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.block import Block
from fdmean.core.block_collection import BlockCollection
from fdmean.core.family_selection import bin_rows_by_time
from fdmean.core.sample import Sample
from fdmean.core.terms import EXPOSURE, VISIT_INTENSITY, ModelTerms, Term
from fdmean.estimators.spline import config


@dataclass(frozen=True, eq=False)
class VisitIntensityColumn:
    """Each subject's time between visits, relative to its group's visit intensity."""

    term: Term
    times: Floats
    cumulative_intensity: Floats  # The Nelson-Aalen estimate of expected visits by each time.
    has_dropout: bool

    def evaluate(self, block: Block) -> Floats:
        """Return the value for each subject of `block`."""
        visit_counts = _count_visits(block)
        if not self.has_dropout:
            return 1 / visit_counts
        first_times, last_times = _get_follow_up(block)
        at_first = np.interp(first_times, self.times, self.cumulative_intensity)
        at_last = np.interp(last_times, self.times, self.cumulative_intensity)
        return (1 + at_last - at_first) / visit_counts


@dataclass(frozen=True, eq=False)
class ExposureColumn:
    """The log of each subject's mean exposure, which affects its weight as its visits do."""

    term: Term

    def evaluate(self, block: Block) -> Floats:
        """Return the value for each subject of `block`."""
        assert block.exposure is not None
        return np.log(block.sum_per_subject(block.exposure) / block.row_counts)


IntensityColumn = VisitIntensityColumn | ExposureColumn


def add_intensity_terms(
    sample: Sample, subset: BlockCollection, target_count: int, terms: ModelTerms
) -> tuple[Sample, ModelTerms]:
    """Return `sample` and `terms` with a centered column for each term that a target needs.

    The need is tested on `subset`. If there is none, `sample` itself is returned.
    """
    statistics = sample.statistics
    if statistics.is_pooled.any():  # Rows are then weighted by exposure, so no term is needed.
        return sample, terms
    normalizers = (statistics.effective_sizes / statistics.weight_sums)[:target_count]
    columns = subset.reduce(partial(_select_columns, normalizers), list.__add__)
    if not columns:
        return sample, terms
    sums = sample.blocks.reduce(partial(_sum_columns, columns), np.add)
    means = sums / np.array([statistics.weight_sums[column.term.group] for column in columns])
    blocks = sample.blocks.map(partial(_append_columns, columns, means))
    for column in columns:
        terms = terms.with_term(column.term, 1)
    return Sample.from_blocks(blocks), terms


def compute_association_z(a: Floats, b: Floats, weights: Floats) -> float:
    """Return the robust z statistic of the covariance of `a` and `b`, with frequency `weights`."""
    products = (a - np.average(a, weights=weights)) * (b - np.average(b, weights=weights))
    if np.ptp(a) <= 1e-9 or not products.any():
        return 0.0
    return float(weights @ products / np.sqrt(weights @ products**2))


def _select_columns(normalizers: Floats, block: Block) -> list[IntensityColumn]:
    """Return the columns that are associated with the subjects' levels, for each target."""
    selected = []
    for target, normalizer in enumerate(normalizers):
        rows = block.slice_groups(target, target + 1)
        rows = replace(rows, weight=normalizer * rows.weight)
        visit_counts = _count_visits(rows)
        if not np.ptp(visit_counts) and rows.exposure is None:
            continue
        time_bins, bin_means = bin_rows_by_time(rows)
        levels = rows.sum_per_subject(rows.y - bin_means[time_bins]) / rows.row_counts
        candidates: list[tuple[IntensityColumn, Floats]] = []
        if np.ptp(visit_counts):
            candidates.append(_estimate_visit_intensity(rows, target, visit_counts, time_bins))
        if rows.exposure is not None:
            exposure_column = ExposureColumn(replace(EXPOSURE, group=target))
            candidates.append((exposure_column, exposure_column.evaluate(rows)))
        for column, test_values in candidates:
            z = compute_association_z(test_values, levels, rows.weight)
            if abs(z) > config.INFORMATIVE_Z_THRESHOLD:
                selected.append(column)
    return selected


def _estimate_visit_intensity(
    block: Block, target: int, visit_counts: Floats, time_bins: Ints
) -> tuple[VisitIntensityColumn, Floats]:
    """Return the column for `target`, and the subjects' values by which to test its need."""
    is_return_visit = block.is_new_time.copy()
    is_return_visit[block.start[:-1]] = False
    times, return_counts = np.unique(block.t[is_return_visit], return_counts=True)
    first_times, last_times = _get_follow_up(block)
    entered_counts = np.searchsorted(np.sort(first_times), times)
    exited_counts = np.searchsorted(np.sort(last_times), times)
    cumulative_intensity = np.cumsum(return_counts / (entered_counts - exited_counts))
    column = VisitIntensityColumn(
        replace(VISIT_INTENSITY, group=target),
        np.append(block.t.min(), times),
        np.append(0, cumulative_intensity),
        has_dropout=True,
    )
    # Observed minus expected visits during follow-up. Dropout alone does not change this.
    excess_visits = visit_counts * (1 - column.evaluate(block))
    if _has_dropout(block, visit_counts, excess_visits, time_bins):
        return column, excess_visits
    column = replace(column, has_dropout=False)
    return column, column.evaluate(block)


def _has_dropout(
    block: Block, visit_counts: Floats, excess_visits: Floats, time_bins: Ints
) -> bool:
    """Return whether dropout is a cause of the differences in `visit_counts`."""
    # Under dropout, subjects with few visits have them early. A shared baseline is uninformative.
    is_follow_up = block.t > block.t.min()
    bin_sums = block.sum_per_subject(1.0 * is_follow_up * time_bins)
    follow_up_counts = block.sum_per_subject(1.0 * is_follow_up)
    is_followed = follow_up_counts > 0
    mean_bins = bin_sums[is_followed] / follow_up_counts[is_followed]
    followed_counts = visit_counts[is_followed]
    z = compute_association_z(mean_bins, np.log(followed_counts), block.weight[is_followed])
    # With few visits that test has no power, but follow-up explains most of their variation.
    is_explained = excess_visits.std() < visit_counts.std() / 2 or not np.ptp(followed_counts)
    return abs(z) > config.INFORMATIVE_Z_THRESHOLD or bool(is_explained)


def _count_visits(block: Block) -> Floats:
    """Return each subject's number of distinct times."""
    return block.sum_per_subject(1.0 * block.is_new_time)


def _get_follow_up(block: Block) -> tuple[Floats, Floats]:
    """Return each subject's first and last time."""
    return block.t[block.start[:-1]], block.t[block.start[1:] - 1]


def _sum_columns(columns: list[IntensityColumn], block: Block) -> Floats:
    """Return each column's weighted sum over the subjects of its group."""
    sums = [
        (block.weight * (block.group == column.term.group)) @ column.evaluate(block)
        for column in columns
    ]
    return np.array(sums)


def _append_columns(columns: list[IntensityColumn], means: Floats, block: Block) -> Block:
    """Append `columns` to x, centered by `means` and zero outside their groups."""
    is_in_group = np.array([block.group == column.term.group for column in columns])
    values = np.array([column.evaluate(block) for column in columns])
    centered = is_in_group * (values - means[:, None])
    return replace(block, x=np.column_stack([block.x, block.expand_to_rows(centered.T)]))
