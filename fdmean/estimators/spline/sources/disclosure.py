"""Keep the curves of single source subjects out of the prior that is saved with a fit."""

from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Bools, Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis
from fdmean.estimators.spline.gaussian import Information

_RANK_TOLERANCE = 1e-7  # Relative singular values of pseudo-observations below it are rounding.


class DisclosurePlan(NamedTuple):
    """Which parts of each source a saved prior may reflect."""

    is_withheld: Bools  # (sources, intervals): whether its rows there must be ignored
    has_remaining_rows: Bools  # (sources,)
    is_shown: Bools  # (sources,): whether its own deviation may be saved


def plan_disclosure(subject_counts: Floats, row_counts: Floats) -> DisclosurePlan:
    """Decide what may be saved, from `subject_counts` and `row_counts`, (sources, intervals).

    Where a source has only a subject or two, its rows count only if other such sources bring the
    total to the minimum, and then only through the population curve. A large source is no cover,
    because its own curve is saved and could be subtracted. The total is Kish's count, so subjects
    with few rows are little cover for one with many.
    """
    is_sparse = (subject_counts > 0) & (subject_counts < config.MIN_MEAN_SUBJECTS)
    sparse_rows = row_counts * is_sparse
    squares = sparse_rows**2 / np.where(is_sparse, subject_counts, 1)
    sparse_totals = sparse_rows.sum(axis=0) ** 2 / (squares.sum(axis=0) + 1e-300)
    is_withheld = is_sparse & (sparse_totals < config.MIN_MEAN_SUBJECTS)
    has_remaining_rows = ((subject_counts > 0) & ~is_withheld).any(axis=1)
    is_shown = has_remaining_rows & ~(is_sparse & ~is_withheld).any(axis=1)
    return DisclosurePlan(is_withheld, has_remaining_rows, is_shown)


def withhold_intervals(
    basis: SplineBasis, information: Information, is_withheld: Bools
) -> Information:
    """Return `information` with the coefficients of the withheld intervals projected out.

    The projection is exact. A vague prior on those coefficients would leave a scaled-down copy of
    the rows, which a reader of the file could scale up again.
    """
    if not is_withheld.any():
        return information
    by_knot_interval = np.repeat(is_withheld, np.diff(basis.random_knot_indices))
    is_affected = np.convolve(by_knot_interval, np.ones(4)) > 0  # Four B-splines cover an interval.
    design, response = information.to_pseudo_observations()
    augmented = np.column_stack([design * ~is_affected, response])
    affected_design = design[:, is_affected]
    coefficients = np.linalg.lstsq(affected_design, augmented, rcond=_RANK_TOLERANCE)[0]
    residuals = augmented - affected_design @ coefficients
    return Information.from_cross_products(residuals.T @ residuals)
