"""Detect a covariate that is a copy of y at one visit."""

from functools import partial

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block
from fdmean.exceptions import DataError
from fdmean.messages import format_option
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings

MIN_SQUARED_CORRELATION = 0.999  # with y, of a copy that was rounded or rescaled
MIN_ROW_COUNT = 10  # With fewer, two binary columns can agree by chance.
CONSTANT_TOLERANCE = 1e-9  # of a variance, relative to the squared mean


def check_baseline_copies(context: DiagnosticContext) -> DiagnosticFindings:
    """Refuse a covariate that equals y at the first visit, at time zero or at the baseline.

    It would explain those rows exactly, which biases its slope towards 1.
    """
    covariates = context.plan.covariates
    baseline_time = context.plan.baseline
    if not (context.target_count and covariates):
        return
    targets = context.sample.slice_groups(0, context.target_count)
    covariate_by_term = [covariate.name for covariate in covariates for _ in covariate.terms]
    sum_moments = partial(
        _sum_moments,
        times=[float(targets.statistics.start.min()), baseline_time or 0.0],
        x_center=targets.statistics.x_mean[0, : len(covariate_by_term)],
        y_center=float(targets.statistics.y_mean[0]),
    )
    is_copy = _mark_copied_terms(targets.blocks.reduce(sum_moments, np.add))
    if not is_copy.any():
        return
    remedy = "keep the baseline"
    if baseline_time is None:
        remedy = f"give the time of that visit as {format_option('baseline')}"
    yield DataError(
        f"Covariate {covariate_by_term[is_copy.argmax()]!r} repeats each subject's value at one "
        "visit, and the rows of that visit are in the table too, which would bias its effect. "
        f"Take it out of {format_option('covariates')}, and {remedy}."
    )


def _sum_moments(block: Block, times: list[float], x_center: Floats, y_center: float) -> Floats:
    """Return the sums of 1, x, y, x², y² and xy, with shape (6, row sets, terms).

    x is a subject's mean of a term. The row sets are the rows at each of `times`, the subjects'
    first rows, and their last rows.
    """
    centered_terms = block.x[:, : len(x_center)] - x_center
    subject_means = block.sum_per_subject(centered_terms) / block.row_counts[:, None]
    row_sets: list[Ints] = [np.flatnonzero(block.t == time) for time in times]
    row_sets += [block.start[:-1], block.start[1:] - 1]
    sums = []
    for row_indices in row_sets:
        x = subject_means[np.searchsorted(block.start, row_indices, "right") - 1]
        y = block.y[row_indices, None] - y_center
        moments = np.broadcast_arrays(np.ones_like(y), x, y, x * x, y * y, x * y)
        sums.append(np.sum(moments, axis=1))
    return np.stack(sums, axis=1)


def _mark_copied_terms(moment_sums: Floats) -> Bools:
    """Mark the terms that are a linear function of y in some row set other than the last rows."""
    row_counts, x_sums, y_sums, xx_sums, yy_sums, xy_sums = moment_sums
    # These three omit a common factor of 1 / row_counts².
    x_variances = row_counts * xx_sums - x_sums**2
    y_variances = row_counts * yy_sums - y_sums**2
    covariances = row_counts * xy_sums - x_sums * y_sums
    is_linear = covariances**2 > MIN_SQUARED_CORRELATION * x_variances * y_variances
    is_linear &= x_variances > CONSTANT_TOLERANCE * x_sums**2
    is_linear &= y_variances > CONSTANT_TOLERANCE * y_sums**2
    is_copy = (is_linear & (row_counts >= MIN_ROW_COUNT))[:-1].any(axis=0)
    # If a term also determines the last rows, y has no noise for it to copy.
    return is_copy & ~is_linear[-1]
