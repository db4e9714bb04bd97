"""The kinds of estimand, each with an interval from fdmean and one from a textbook method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import fdmean
from benchmarks.problems.outcomes import TableSampler
from benchmarks.problems.problem import get_fit_options

IntervalMethod = Callable[[pd.DataFrame], Any]  # Returns an estimate and its 95% limits.
INTERVAL_COLUMNS = ["estimate", "lower", "upper"]


@dataclass(frozen=True)
class Estimand:
    """One number to estimate. If `min_coverage` is set, error and width are not assessed."""

    draw: TableSampler
    truth: float
    compute_fitted: IntervalMethod
    compute_plain: IntervalMethod
    min_coverage: float | None = None


def compute_textbook_interval(values: pd.Series, exposure: pd.Series | None = None) -> np.ndarray:
    """Return Wilson's interval for binary `values`, or else Student's for a mean or a ratio."""
    if exposure is None and values.isin([0, 1]).all():
        limits = stats.binomtest(int(values.sum()), len(values)).proportion_ci(method="wilson")
        return np.array([values.mean(), *limits])
    denominators = np.ones(len(values)) if exposure is None else exposure.to_numpy()
    mean = values.sum() / denominators.sum()
    critical_value = stats.t.isf(0.025, len(values) - 1)
    margin = critical_value * stats.sem(values - mean * denominators) / denominators.mean()
    return mean + np.array([0, -margin, margin])


def fit_target(table: pd.DataFrame, family: str = "", **options: Any) -> fdmean.Fit:
    """Return the default fit of the group "target"."""
    return fdmean.fit(table, "target", progress=False, **get_fit_options(table, family), **options)


def define_visit_mean(
    draw: TableSampler, t: float, truth: float, min_coverage: float | None = None, **options: Any
) -> Estimand:
    """Return the mean at time `t`, compared with the sample mean there."""

    def compute_fitted(table: pd.DataFrame) -> pd.DataFrame:
        return fit_target(table, **options).band([t])[INTERVAL_COLUMNS]

    def compute_plain(table: pd.DataFrame) -> np.ndarray:
        rows = table[table["t"] == t]
        return compute_textbook_interval(rows["y"], rows.get("exposure"))

    return Estimand(draw, truth, compute_fitted, compute_plain, min_coverage)


def define_change(draw: TableSampler, start: float, end: float, truth: float) -> Estimand:
    """Return the change from `start` to `end`, compared with the paired t interval."""

    def compute_fitted(table: pd.DataFrame) -> pd.DataFrame:
        return fit_target(table).change(start, end)[INTERVAL_COLUMNS]

    def compute_plain(table: pd.DataFrame) -> np.ndarray:
        y = table.set_index(["t", "subject"])["y"]
        return compute_textbook_interval(y[end] - y[start])

    return Estimand(draw, truth, compute_fitted, compute_plain)


def define_average(draw: TableSampler, truth: float, since: float = -np.inf) -> Estimand:
    """Return a mean that is constant from time `since`, compared with the mean of subject means."""

    def compute_fitted(table: pd.DataFrame) -> pd.DataFrame:
        start = max(since, table["t"].min())
        end = table["t"].max()
        return fit_target(table).area(start, end)[INTERVAL_COLUMNS] / (end - start)

    def compute_plain(table: pd.DataFrame) -> np.ndarray:
        subject_means = table[table["t"] >= since].groupby("subject")["y"].mean()
        return compute_textbook_interval(subject_means)

    return Estimand(draw, truth, compute_fitted, compute_plain)


def define_peak_time(draw: TableSampler, truth: float) -> Estimand:
    """Return the time of the peak, compared with that of the fit without sources."""

    def make_method(sources: list | None) -> IntervalMethod:
        return lambda table: fit_target(table, sources=sources).peak().loc["time", INTERVAL_COLUMNS]

    return Estimand(draw, truth, make_method(None), make_method([]))


def define_null_difference(draw: TableSampler) -> Estimand:
    """Return the difference of two equal groups, compared with Welch's test on subject means."""

    def compute_fitted(table: pd.DataFrame) -> pd.Series:
        # At its farthest from zero, the simultaneous band excludes zero if and only if p < 0.05.
        band = fdmean.compare(table, "target", "s1", progress=False).band(simultaneous=True)
        farthest_index = np.maximum(band["lower"], -band["upper"]).idxmax()
        return band.loc[farthest_index, INTERVAL_COLUMNS]

    def compute_plain(table: pd.DataFrame) -> list[float]:
        means = table.groupby(["group", "subject"])["y"].mean()
        limits = stats.ttest_ind(
            means["target"], means["s1"], equal_var=False
        ).confidence_interval()
        return [means["target"].mean() - means["s1"].mean(), *limits]

    return Estimand(draw, 0.0, compute_fitted, compute_plain, min_coverage=0.88)
