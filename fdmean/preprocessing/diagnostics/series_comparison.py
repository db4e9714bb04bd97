"""Compare the series of one id, to decide whether they belong to one subject or to several.

A series is the rows of one id, in one group, with one value of a candidate site column. The
comparisons take `rows` with the integer codes `subject` and `site`, and with `t` and `residual`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fdmean.core.arrays import Ints

MIN_SHARED_TIME_FRACTION = 0.25  # of the visits of ids with overlapping series
MIN_VARIANCE_RATIO = 2  # between an id's series, over that within a series
MAX_MATCH_PROBABILITY = 0.01  # that different subjects all agree in a demographic column
Z_THRESHOLD = 3
TIME_BIN_COUNT = 8  # for the mean that is subtracted from y


class SeriesCorrelation(NamedTuple):
    """The correlation between the mean residuals of two series of one id."""

    estimate: float
    null_se: float  # its standard error if the series are independent

    @property
    def is_significant(self) -> bool:
        return self.estimate > Z_THRESHOLD * self.null_se


def compute_rank_residuals(rows: pd.DataFrame) -> pd.Series:
    """Return the ranks of the column `y` of `rows`, minus their mean by `group` and bin of `t`."""
    bin_count = min(TIME_BIN_COUNT, len(rows) // (5 * rows["group"].nunique()) + 1)
    time_bins = np.ceil(rows["t"].rank(pct=True) * bin_count)
    ranks = rows["y"].rank(pct=True)
    return ranks - ranks.groupby([rows["group"], time_bins]).transform("mean")


def select_overlapping_series(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of subjects whose series overlap in time. A transfer has no overlap."""
    spans = rows.groupby(["subject", "site"])["t"].agg(["min", "max"])
    if not (spans["max"] > spans["min"]).mean() > 0.5:  # The column describes visits.
        return rows.iloc[:0]
    spans = spans.sort_values(["min", "max"])
    previous_end = spans["max"].groupby("subject").cummax().groupby("subject").shift()
    overlapping_subjects = spans.index.get_level_values("subject")[spans["min"] < previous_end]
    return rows[rows["subject"].isin(overlapping_subjects)]


def has_shared_times(rows: pd.DataFrame) -> bool:
    """Return whether subjects are often in two sites at the same time."""
    site_counts = rows.groupby(["subject", "t"])["site"].nunique()
    return bool((site_counts > 1).mean() >= MIN_SHARED_TIME_FRACTION)


def has_matching_values(rows: pd.DataFrame, codes: Ints) -> bool:
    """Return whether all series of each id agree in `codes`, which chance cannot explain."""
    by_subject = pd.Series(codes[rows.index], rows["subject"]).groupby("subject")
    if not (by_subject.nunique() == 1).all():
        return False
    match_probability = (by_subject.first().value_counts(normalize=True) ** 2).sum()
    return bool(match_probability**by_subject.ngroups < MAX_MATCH_PROBABILITY)


def compute_series_correlation(rows: pd.DataFrame) -> SeriesCorrelation:
    """Estimate the intraclass correlation of the series within ids."""
    series_means = _center_by_site(rows).groupby([rows["subject"], rows["site"]]).mean()
    by_subject = series_means.groupby("subject")
    pair_count = (by_subject.size() * (by_subject.size() - 1)).sum() / 2
    sum_of_squares = (series_means**2).sum()
    null_se = 1 / np.sqrt(pair_count)
    if not sum_of_squares:
        return SeriesCorrelation(0.0, null_se)
    covariance = ((by_subject.sum() ** 2).sum() - sum_of_squares) / 2 / pair_count
    correlation = covariance / (sum_of_squares / len(series_means))
    return SeriesCorrelation(correlation, null_se)


def has_different_levels(rows: pd.DataFrame) -> bool:
    """Return whether y varies more between an id's series than within them, by a nested ANOVA."""
    residuals = _center_by_site(rows)
    by_series = residuals.groupby([rows["subject"], rows["site"]])
    series_means = by_series.transform("mean")
    subject_means = residuals.groupby(rows["subject"]).transform("mean")
    between_df = by_series.ngroups - rows["subject"].nunique()
    within_df = len(rows) - by_series.ngroups
    between_variance = ((series_means - subject_means) ** 2).sum() / between_df
    within_variance = ((residuals - series_means) ** 2).sum() / within_df
    critical_ratio = np.exp(Z_THRESHOLD * np.sqrt(2 / between_df + 2 / within_df))
    return bool(between_variance > max(MIN_VARIANCE_RATIO, critical_ratio) * within_variance)


def _center_by_site(rows: pd.DataFrame) -> pd.Series:
    return rows["residual"] - rows.groupby("site")["residual"].transform("mean")
