"""The tables for plots of observed rows: beside a fit, of an input table, and of residuals."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats, Ints
from fdmean.core.block import Block
from fdmean.core.sample import Sample
from fdmean.core.time_bins import compute_binned_means, compute_binned_sums
from fdmean.inference.distributions import compute_t_critical_value
from fdmean.preprocessing import TableSchema, ValidatedData
from fdmean.reporting.labels import format_transformed_name
from fdmean.reporting.time_domain import CurveDomain
from fdmean.reporting.transforms import Transform, apply_transform
from fdmean.results.retained_rows import RetainedRows
from fdmean.state import FitMetadata
from fdmean.validation import check_choice

_MAX_POINT_COUNT = 3000
_MAX_LINE_COUNT = 400
_MAX_POINTS_PER_LINE = 400
_MAX_BIN_COUNT = 20


def add_row_tables(
    tables: dict[str, pd.DataFrame],
    rows: RetainedRows,
    metadata: FitMetadata,
    domain: CurveDomain,
    transform: Transform,
) -> None:
    """Add to a fit's plot `tables` the ``sources``' binned means and any target ``rows``."""
    schema = metadata.schema
    start, end = domain.display_grid[[0, -1]]
    # With very many cycles, only one is drawn and the rows are folded into it.
    is_folded = end < domain.default_range[1]
    binned_means = compute_binned_means(
        rows.all_binned_sums, metadata.group_counts.is_common_design
    )
    bin_groups, bin_times, bin_means = binned_means.T
    # Sources that several fits share are binned over the whole domain, beyond the plotted range.
    tolerance = 0.01 * (end - start)
    is_visible = (bin_times > start - tolerance) & (bin_times < end + tolerance)
    if len(schema.group_labels) > 1 and not is_folded:
        mask = is_visible & (bin_groups > 0)
        tables["sources"] = _build_point_table(
            schema, bin_groups[mask], bin_times[mask], bin_means[mask], transform
        )
    if rows.target is None:
        return

    if _is_binary(rows.target.y) and not is_folded:  # Points at 0 and 1 would show no trend.
        mask = is_visible & (bin_groups == 0)
        scaled_times = bin_times[mask]
        values = bin_means[mask]
        legend_label = "Target's raw shares"
    else:
        row_indices, legend_label = _subsample_rows(len(rows.target.t))
        scaled_times = rows.target.t[row_indices]
        values = rows.target.y[row_indices]
    if is_folded:
        scaled_times = start + (scaled_times - start) % (end - start)
    group_indices = np.zeros(len(values))
    tables["rows"] = _build_point_table(schema, group_indices, scaled_times, values, transform)
    tables["labels"]["rows"] = legend_label


def build_trajectory_tables(
    validated_data: ValidatedData, transform: Transform
) -> dict[str, pd.DataFrame]:
    """Return the tables ``labels, groups, trajectories, means, visits`` of `fdmean.plot_data`."""
    sample = validated_data.sample
    schema = validated_data.schema
    labels = {
        "x": str(schema.columns.t),
        "y": format_transformed_name(str(schema.columns.y), transform),
    }
    groups = {
        "group": _format_group_labels(schema),
        "subjects": sample.statistics.subject_counts,
        "common": sample.statistics.is_common_design,
        "rank": schema.group_ranks,
    }
    binned_sums = compute_binned_sums(sample, 0.0, 1.0)
    binned_means = compute_binned_means(binned_sums, sample.statistics.is_common_design)
    bin_groups, bin_times, bin_means = binned_means.T
    return {
        "labels": pd.DataFrame([labels]),
        "groups": pd.DataFrame(groups),
        "trajectories": _build_subject_lines(sample, schema, transform),
        "means": _build_point_table(schema, bin_groups, bin_times, bin_means, transform),
        "visits": _build_row_count_table(binned_sums, schema),
    }


def build_residual_tables(
    block: Block, fitted: Floats, residuals: Floats, schema: TableSchema, against: str
) -> dict[str, pd.DataFrame]:
    """Return a subsample of ``rows`` as ``x, y``, their binned ``means``, and the ``labels``.

    `fitted` and `residuals` have a value for each row of `block`. `against` selects the x axis.
    """
    check_choice("against", against, ("time", "fitted"))
    x = block.t if against == "time" else fitted
    outcomes = block.y if block.exposure is None else block.y * block.exposure
    row_indices, legend_label = _subsample_rows(len(x))
    if _is_binary(outcomes):  # The residuals would form two uninformative stripes.
        row_indices = row_indices[:0]
    points = pd.DataFrame({"x": x[row_indices], "y": residuals[row_indices]})
    means = _compute_binned_residuals(block, x, residuals)
    if against == "time":
        points["x"] = schema.time_axis.from_scaled(points["x"])
        means["x"] = schema.time_axis.from_scaled(means["x"])
    labels = {
        "title": f"Residuals of {schema.columns.y}",
        "y": "Observed minus fitted",
        "rows": legend_label,
        "x": str(schema.time_axis.name) if against == "time" else f"Fitted {schema.columns.y}",
    }
    return {"rows": points, "means": means, "labels": pd.DataFrame([labels])}


def _is_binary(values: Floats) -> bool:
    """Return whether every value is 0 or 1."""
    return bool(np.isin(values, (0, 1)).all())


def _subsample_rows(row_count: int) -> tuple[Ints, str]:
    """Return the indices of a reproducible subsample of the target's rows, and its legend label."""
    sample_size = min(row_count, _MAX_POINT_COUNT)
    row_indices = np.random.default_rng(0).choice(row_count, sample_size, replace=False)
    if sample_size == row_count:
        return row_indices, "Target's rows"
    return row_indices, f"{sample_size:,} of its {row_count:,} rows"


def _build_subject_lines(sample: Sample, schema: TableSchema, transform: Transform) -> pd.DataFrame:
    """Return ``group, t, y, line`` for about `_MAX_LINE_COUNT` subjects, split among the groups."""
    subject_counts = sample.statistics.subject_counts
    if subject_counts.sum() <= _MAX_LINE_COUNT:
        subject_strides = np.ones_like(subject_counts)
    else:
        lines_per_group = max(_MAX_LINE_COUNT // sample.group_count, 1)
        subject_strides = _divide_rounding_up(subject_counts, lines_per_group)
    thinned_blocks = sample.blocks.map(partial(_thin_block, subject_strides=subject_strides))
    block = replace(sample, blocks=thinned_blocks).collect_block()
    row_groups = block.expand_to_rows(block.group)
    row_subjects = block.expand_to_rows(np.arange(len(block.group)))
    points = _build_point_table(schema, row_groups, block.t, block.y, transform)
    return points.assign(line=row_subjects[points.index])


def _thin_block(block: Block, subject_strides: Ints) -> Block:
    """Keep every ``subject_strides[group]``-th subject, with up to `_MAX_POINTS_PER_LINE` rows."""
    rank_in_group = np.arange(len(block.group)) - np.searchsorted(block.group, block.group)
    block = block.select_subjects(np.flatnonzero(rank_in_group % subject_strides[block.group] == 0))
    rank_in_subject = np.arange(len(block.t)) - block.expand_to_rows(block.start[:-1])
    row_strides = _divide_rounding_up(block.row_counts, _MAX_POINTS_PER_LINE)
    return block.filter_rows(rank_in_subject % block.expand_to_rows(row_strides) == 0)


def _divide_rounding_up(counts: Ints, divisor: int) -> Ints:
    """Return the ceiling of ``counts / divisor`` in integer arithmetic."""
    return -(-counts // divisor)


def _build_row_count_table(binned_sums: Floats, schema: TableSchema) -> pd.DataFrame:
    """Return ``group, t, rows``: the mean time and the row count of each nonempty bin."""
    group_indices, bin_indices = np.nonzero(binned_sums[0])
    row_counts, time_sums, _ = binned_sums[:, group_indices, bin_indices]
    points = _build_point_table(schema, group_indices, time_sums / row_counts, row_counts, None)
    return points.rename(columns={"y": "rows"})


def _format_group_labels(schema: TableSchema) -> pd.Index:
    """Return the group labels as text."""
    return pd.Index([str(label) for label in schema.group_labels])


def _build_point_table(
    schema: TableSchema,
    group_indices: np.ndarray,
    scaled_times: Floats,
    values: Floats,
    transform: Transform,
) -> pd.DataFrame:
    """Return ``group, t, y`` with the user's labels and times, without non-finite values."""
    # A transform that suits the curve may be undefined at a row, which is then not drawn.
    with np.errstate(all="ignore"):
        values = apply_transform(transform, values)
    if not schema.time_axis.period:
        scaled_times = np.clip(scaled_times, 0, 1)
    columns = {
        "group": _format_group_labels(schema)[group_indices.astype(np.intp)],
        "t": schema.time_axis.from_scaled(scaled_times),
        "y": values,
    }
    return pd.DataFrame(columns)[np.isfinite(values)]


def _compute_binned_residuals(block: Block, x: Floats, residuals: Floats) -> pd.DataFrame:
    """Return ``x, y, lower, upper``: weighted mean `residuals` in bins of `x`, with 95% limits.

    The limits use a sandwich variance with the subject as the sampling unit, and are NaN for a bin
    with one subject.
    """
    row_bins = _assign_bins(x)
    row_weights = block.expand_to_rows(block.weight)
    row_subjects = block.expand_to_rows(np.arange(len(block.weight)))
    bin_weights = np.bincount(row_bins, row_weights)
    mean_x = np.bincount(row_bins, row_weights * x) / bin_weights
    means = np.bincount(row_bins, row_weights * residuals) / bin_weights

    row_scores = pd.Series(row_weights * (residuals - means[row_bins]))
    squared_scores = row_scores.groupby([row_bins, row_subjects]).sum() ** 2
    bin_totals = squared_scores.groupby(level=0).agg(["sum", "size"])
    multipliers = [
        compute_t_critical_value(count - 1, 0.95) * np.sqrt(count / (count - 1))
        if count > 1
        else np.nan
        for count in bin_totals["size"].to_numpy(float)
    ]
    margins = multipliers * np.sqrt(bin_totals["sum"].to_numpy()) / bin_weights
    return pd.DataFrame(
        {"x": mean_x, "y": means, "lower": means - margins, "upper": means + margins}
    )


def _assign_bins(x: Floats) -> Ints:
    """Return consecutive bin indices: one bin per distinct value if few, else quantile bins."""
    edges = np.unique(x)
    if len(edges) > _MAX_BIN_COUNT:
        bin_count = int(np.clip(np.sqrt(len(x)) / 2, 2, _MAX_BIN_COUNT))
        edges = np.quantile(x, np.arange(bin_count) / bin_count, method="nearest")
    return np.unique(np.searchsorted(edges, x, side="right"), return_inverse=True)[1]
