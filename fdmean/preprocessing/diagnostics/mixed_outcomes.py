"""Distinguish replicates from different measurements that are stacked in one column of y.

Replicates are exchangeable. Stacked measurements differ in the same direction at most visits, and
by more than subjects differ from each other.
"""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fdmean.exceptions import DataError
from fdmean.messages import format_option
from fdmean.preprocessing.columns import ColumnName, Columns
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.diagnostics.design_columns import is_design_column
from fdmean.preprocessing.diagnostics.row_sampling import (
    SampledRows,
    concatenate_samples,
    hash_subject_ids,
    read_label_columns,
)
from fdmean.preprocessing.parsing.labels import LabelColumn
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.row_validation import ReadPlan, RowValidator

MIN_REPLICATED_VISITS = 5
SAMPLED_ROW_COUNT = 30_000
MAX_CONDITION_VALUES = 10  # A numeric covariate with more, such as a baseline, is not a condition.
MIN_PAIRED_FRACTION = 0.25  # of the replicated visits, that must have both of two measurements
MIN_ROW_COUNT_FRACTION = 0.15  # of the replicated visits, for a row count to be tested by rank
MAX_TIME_BINS = 10
MIN_VISITS_PER_BIN = 10
MEASURE_NAME = re.compile(
    r"param.*|.*test(cd|_?name)|variable|analyte|outcome|measure|metric", re.I
)
TIME_OF_DAY = re.compile(
    r"\d* ?[ap]\.?m\.?|morning|noon|afternoon|evening|night|\d\d?:\d\d.*", re.I
)


class PairedDifference(NamedTuple):
    """The difference between two measurements, over the visits that have both."""

    visit_count: int
    lower_mean: float
    upper_mean: float
    paired_effect_size: float  # the mean difference over the standard deviation of the differences
    between_effect_size: float  # the mean difference over the standard deviation between subjects


def check_mixed_outcomes(context: DiagnosticContext) -> DiagnosticFindings:
    """Refuse a table whose rows at one visit differ systematically."""
    if context.replicate_counts.sum() < MIN_REPLICATED_VISITS:
        return
    row_count = int(context.sample.statistics.row_counts.sum())
    stride = row_count // SAMPLED_ROW_COUNT + 1
    sample_visits = partial(_sample_visits, plan=context.plan, stride=stride)
    describe = partial(_describe_mixed_outcomes, columns=context.columns, plan=context.plan)
    if description := context.table.collect_and_apply(sample_visits, describe):
        yield DataError(
            f"Column {context.columns.y!r} seems to hold different measurements: at one visit, "
            f"{description}"
        )


def _sample_visits(partition: TablePartition, plan: ReadPlan, stride: int) -> SampledRows:
    """Return all rows of about one visit in `stride`, parsed as `visit`, `group`, `t` and `y`."""
    validator = RowValidator(partition, plan)
    indices = np.flatnonzero(validator.is_usable)
    rows = pd.DataFrame(
        {
            "subject": hash_subject_ids(partition.subjects)[partition.subjects.codes[indices]],
            "group": validator.group[indices],
            "t": validator.t.values[indices],
        }
    )
    rows["visit"] = pd.util.hash_pandas_object(rows, index=False)
    rows["y"] = validator.y[indices]
    is_sampled = rows["visit"].to_numpy() % stride == 0
    return SampledRows(rows[is_sampled], partition.take_rows(indices[is_sampled]))


def _describe_mixed_outcomes(
    samples: list[SampledRows], columns: Columns, plan: ReadPlan
) -> str | None:
    """Return the evidence of mixed outcomes and the remedy, or None if there is no evidence."""
    rows, frame = concatenate_samples(samples)
    label_columns = read_label_columns(TablePartition(frame, columns))
    rows = _select_replicated_visits(rows, label_columns, plan)
    if rows["visit"].nunique() < MIN_REPLICATED_VISITS:
        return None

    # Prefer a column that is named like a measurement, and then text to its numeric codes.
    candidate_names = sorted(
        (name for name in label_columns if name != columns.y),
        key=lambda name: (not _is_measure_name(name), label_columns[name].values.dtype != object),
    )
    for name in candidate_names:
        if description := _describe_level_difference(rows, label_columns[name], name):
            return description

    for covariate in plan.covariates:
        codes = pd.Series(label_columns[covariate.name].codes[rows.index], rows.index)
        if codes.groupby(rows["visit"]).nunique().max() > 1:
            return None  # A covariate that varies within visits may explain the difference.
    difference = _find_rank_difference(rows)
    if difference is None:
        return None
    return (
        f"one row averages {difference.lower_mean:.4g} and another {difference.upper_mean:.4g}, "
        "and no column tells them apart. Keep the rows of one measurement. If they are "
        "replicates, replace each visit's rows by their mean."
    )


def _select_replicated_visits(
    rows: pd.DataFrame, label_columns: dict[ColumnName, LabelColumn], plan: ReadPlan
) -> pd.DataFrame:
    """Split the visits by discrete covariates and times of day. Return those with several rows.

    The curve is meant to average over such conditions, as over morning and evening readings.
    """
    conditions = [
        label_columns[covariate.name]
        for covariate in plan.covariates
        if covariate.levels or len(label_columns[covariate.name].values) <= MAX_CONDITION_VALUES
    ]
    conditions += [column for column in label_columns.values() if _is_time_of_day_column(column)]
    keys = [rows["visit"].to_numpy(), *(column.codes for column in conditions)]
    rows = rows.assign(visit=rows.groupby(keys).ngroup())
    return rows[rows["visit"].duplicated(keep=False)]


def _is_measure_name(name: ColumnName) -> bool:
    return bool(MEASURE_NAME.fullmatch(str(name)))


def _is_time_of_day_column(column: LabelColumn) -> bool:
    return all(TIME_OF_DAY.fullmatch(str(value)) for value in column.values)


def _describe_level_difference(
    rows: pd.DataFrame, column: LabelColumn, name: ColumnName
) -> str | None:
    """Describe two levels of `column` that identify different measurements, if it has any."""
    rows = rows.assign(level=column.codes[rows.index])
    visit_count = rows["visit"].nunique()
    min_visit_count = max(MIN_REPLICATED_VISITS, MIN_PAIRED_FRACTION * visit_count)
    paired_means = _select_level_pair(rows, min_visit_count)
    if paired_means is None:
        return None
    difference = _compute_paired_difference(rows, paired_means)
    t_statistic = difference.paired_effect_size * np.sqrt(difference.visit_count)
    is_significant = t_statistic > 4 + 20 / difference.visit_count
    has_measure_name = _is_measure_name(name)
    if not (is_significant and (difference.between_effect_size > 1 or has_measure_name)):
        return None

    lower_level, upper_level = paired_means.columns
    pair_rows = rows[rows["level"].isin([lower_level, upper_level])]
    pair_rows = pair_rows.assign(is_upper=pair_rows["level"] == upper_level)
    if not is_design_column(pair_rows, visit_count, has_measure_name):
        return None
    labels = column.to_list()
    return (
        f"rows with {labels[lower_level]!r} in column {name!r} average "
        f"{difference.lower_mean:.4g}, and those with {labels[upper_level]!r} "
        f"{difference.upper_mean:.4g}. Keep the rows of one value of {name!r}. To estimate their "
        f"average on purpose, add that column to {format_option('covariates')}."
    )


def _select_level_pair(rows: pd.DataFrame, min_visit_count: float) -> pd.DataFrame | None:
    """Return the mean y by visit of the two levels that differ most, with the lower one first.

    Only levels that share at least `min_visit_count` visits are compared.
    """
    level_row_counts = np.bincount(rows["level"] + 1)[1:]  # A missing label has the code -1.
    frequent_levels = np.flatnonzero(level_row_counts >= min_visit_count)
    if len(frequent_levels) < 2:
        return None
    frequent_rows = rows[rows["level"].isin(frequent_levels)]
    means = frequent_rows.groupby(["visit", "level"])["y"].mean().unstack()
    level_means = means.mean().sort_values(kind="stable")
    means = means[level_means.index]

    is_observed = means.notna().to_numpy(float)
    is_comparable = np.triu(is_observed.T @ is_observed >= min_visit_count, 1)
    lower_indices, upper_indices = np.nonzero(is_comparable)
    if not len(lower_indices):
        return None
    differences = level_means.to_numpy()[upper_indices] - level_means.to_numpy()[lower_indices]
    pair_index = differences.argmax()
    return means.iloc[:, [lower_indices[pair_index], upper_indices[pair_index]]].dropna()


def _find_rank_difference(rows: pd.DataFrame) -> PairedDifference | None:
    """Return a consistent difference between two consecutive order statistics of the visits.

    Such differences between replicates are often near zero. Each common row count is tested.
    """
    visit_sizes = rows.groupby("visit")["y"].transform("size").to_numpy()
    distinct_sizes, row_counts = np.unique(visit_sizes, return_counts=True)
    visit_counts = row_counts / distinct_sizes
    is_common = visit_counts >= MIN_ROW_COUNT_FRACTION * visit_counts.sum()
    is_common[np.argmax(row_counts)] = True
    for visit_size in distinct_sizes[is_common & (visit_counts >= 2 * MIN_REPLICATED_VISITS)]:
        difference = _compute_widest_spacing(rows[visit_sizes == visit_size], visit_size)
        is_consistent = difference.paired_effect_size > 2.2 + 15 / difference.visit_count
        if is_consistent and difference.between_effect_size > 1.5:
            return difference
    return None


def _compute_widest_spacing(rows: pd.DataFrame, visit_size: int) -> PairedDifference:
    """Compare the consecutive order statistics that differ most, in visits of `visit_size` rows."""
    sorted_rows = rows.sort_values(["visit", "y"])
    order_statistics = pd.DataFrame(
        sorted_rows["y"].to_numpy().reshape(-1, visit_size), sorted_rows["visit"].iloc[::visit_size]
    )
    spacings = order_statistics.diff(axis=1).iloc[:, 1:]
    widest_index = int(np.argmax(spacings.mean() - 2 * spacings.std()))
    paired_values = order_statistics.iloc[:, widest_index : widest_index + 2]
    return _compute_paired_difference(rows, paired_values)


def _compute_paired_difference(rows: pd.DataFrame, paired_values: pd.DataFrame) -> PairedDifference:
    """Compare the two columns of `paired_values`, whose index holds visits of `rows`."""
    visit_count = len(paired_values)
    visits = rows.drop_duplicates("visit").set_index("visit").loc[paired_values.index]
    bin_count = min(visit_count // MIN_VISITS_PER_BIN, MAX_TIME_BINS)
    time_bins = (visits["t"].rank(method="min", pct=True) * bin_count).astype(int)
    cells = paired_values.groupby([visits["group"], time_bins])
    between_squares = ((paired_values - cells.transform("mean")) ** 2).to_numpy().sum()
    between_df = 2 * (visit_count - cells.ngroups)

    lower_values, upper_values = paired_values.to_numpy().T
    differences = upper_values - lower_values
    with np.errstate(all="ignore"):
        return PairedDifference(
            visit_count=visit_count,
            lower_mean=lower_values.mean(),
            upper_mean=upper_values.mean(),
            paired_effect_size=differences.mean() / differences.std(ddof=1),
            between_effect_size=differences.mean() / np.sqrt(between_squares / between_df),
        )
