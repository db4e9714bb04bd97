"""Distinguish a column that identifies a measurement from a flag that was computed from y.

Among replicates, a flag such as "y is above 12" or "the maximum of the visit" also separates high
rows from low ones. Unlike a design column, it never puts a lower row above an upper row of the
same visit, and the two are often nearly equal.
"""

import numpy as np
import pandas as pd

MIN_BALANCED_FRACTION = 0.85  # of a level's visits, that have its median number of rows
MIN_COMPLETE_FRACTION = 0.6  # of the replicated visits, that have both levels in a balanced design
MIN_DISTINCT_VALUES = 3  # of y in each level; a level with fewer may be a recoding of y
MIN_SEPARATION = 6  # the mean difference over the standard deviation of a level's rows at one visit
MIN_SEPARATION_DF = 3
# The mean margin between the levels over its standard deviation. The margin between the two
# largest of some replicates is between exponential and half-normal, which gives 1 to 1.3.
MIN_MARGIN_RATIO = 1.4
MARGIN_RATIO_ALLOWANCE = 2.5  # for sampling error; it is divided by the square root of the visits
MAX_MARGIN_THRESHOLD = 2
MIN_EXPECTED_INCOMPLETE = 8  # visits that would lack a level if levels were assigned at random
MAX_INCOMPLETE_RATIO = 0.25  # observed over expected


def is_design_column(rows: pd.DataFrame, visit_count: int, has_measure_name: bool) -> bool:
    """Return whether the boolean `is_upper` of `rows`, beside `visit` and `y`, is by design.

    The rows of the upper level have the higher mean, and some visits have both levels.
    `visit_count` is the number of replicated visits, including those with neither level.
    """
    is_balanced = _has_balanced_levels(rows, visit_count)
    if not is_balanced and rows.groupby("is_upper")["y"].nunique().min() < MIN_DISTINCT_VALUES:
        return False
    if _has_separated_levels(rows):
        return True
    margins = _compute_margins(rows)
    has_inversion = bool((margins < 0).any())
    if has_measure_name and (has_inversion or is_balanced):
        return True
    # The margins of a skewed outcome are stable only in ranks.
    rank_margins = _compute_margins(rows.assign(y=rows["y"].rank()))
    is_independent_of_y = has_inversion or _is_stable(margins) or _is_stable(rank_margins)
    return is_independent_of_y and (is_balanced or _has_both_levels_by_design(rows))


def _has_balanced_levels(rows: pd.DataFrame, visit_count: int) -> bool:
    """Return whether most visits have both levels, each with its usual number of rows."""
    row_counts = rows.groupby(["visit", "is_upper"]).size().unstack()
    min_visit_count = MIN_COMPLETE_FRACTION * visit_count
    usual_visit_counts = (row_counts == row_counts.median()).sum()
    min_usual_counts = np.maximum(MIN_BALANCED_FRACTION * row_counts.count(), min_visit_count)
    is_complete = len(row_counts.dropna()) >= min_visit_count
    return bool(is_complete and (usual_visit_counts >= min_usual_counts).all())


def _has_separated_levels(rows: pd.DataFrame) -> bool:
    """Return whether the levels differ far more than the duplicates within one level."""
    cells = rows.groupby(["visit", "is_upper"])["y"]
    within_df = len(rows) - cells.ngroups
    if within_df < MIN_SEPARATION_DF:
        return False
    within_sd = np.sqrt(((rows["y"] - cells.transform("mean")) ** 2).sum() / within_df)
    cell_means = cells.mean().unstack()
    return bool((cell_means[True] - cell_means[False]).mean() > MIN_SEPARATION * within_sd)


def _compute_margins(rows: pd.DataFrame) -> pd.Series:
    """Return the smallest upper y minus the largest lower y, for each visit with both levels."""
    cells = rows.groupby(["visit", "is_upper"])["y"]
    return (cells.min().unstack()[True] - cells.max().unstack()[False]).dropna()


def _is_stable(margins: pd.Series) -> bool:
    """Return whether the `margins` stay further from zero than those between replicates do."""
    threshold = MIN_MARGIN_RATIO + MARGIN_RATIO_ALLOWANCE / np.sqrt(len(margins))
    return bool(margins.mean() > min(threshold, MAX_MARGIN_THRESHOLD) * margins.std())


def _has_both_levels_by_design(rows: pd.DataFrame) -> bool:
    """Return whether far fewer visits lack a level than if each row's level were random."""
    by_visit = rows.groupby("visit")["is_upper"]
    row_counts = by_visit.size()
    is_replicated = row_counts > 1
    upper_fraction = rows["is_upper"].mean()
    incomplete_probabilities = upper_fraction**row_counts + (1 - upper_fraction) ** row_counts
    expected = incomplete_probabilities[is_replicated].sum()
    observed = (by_visit.nunique() == 1)[is_replicated].sum()
    return bool(expected >= MIN_EXPECTED_INCOMPLETE and observed <= MAX_INCOMPLETE_RATIO * expected)
