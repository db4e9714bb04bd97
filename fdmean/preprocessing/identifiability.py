"""Check that the effect of every covariate term can be estimated from the targets."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.polynomial.legendre import legvander

from fdmean.core.arrays import Floats
from fdmean.core.block import Block, iter_groups
from fdmean.core.group_statistics import GroupStatistics
from fdmean.core.sample import Sample
from fdmean.exceptions import DataError
from fdmean.messages import format_option
from fdmean.preprocessing.parsing.covariates import Covariate, build_constant_covariate_error

CONSTANT_TOLERANCE = 1e-13  # The largest ratio of a constant term's SD to its mean.
COLLINEARITY_TOLERANCE = 1e-10  # The largest unexplained variance fraction of a collinear term.
MAX_TIME_DEGREE = 12  # Of the polynomial in time that stands in for the fitted curve.
ROWS_PER_TIME_DEGREE = 8  # With fewer rows, the polynomial could reproduce any covariate.


def check_identifiability(targets: Sample, covariates: tuple[Covariate, ...]) -> None:
    """Reject a term that is constant, or collinear with the curves and the preceding terms."""
    terms = [term for covariate in covariates for term in covariate.terms]
    covariate_names = [covariate.name for covariate in covariates for _ in covariate.terms]
    statistics = replace(  # Leave out the columns of the levels that only sources have.
        targets.statistics,
        x_mean=targets.statistics.x_mean[:, : len(terms)],
        x_sd=targets.statistics.x_sd[:, : len(terms)],
    )
    magnitudes = np.abs(statistics.x_mean).max(axis=0)
    is_constant = statistics.x_sd.max(axis=0) <= CONSTANT_TOLERANCE * magnitudes
    if is_constant.any():
        raise build_constant_covariate_error(covariate_names[is_constant.argmax()])

    row_count = int(statistics.row_counts.sum())
    degree = int(np.clip(row_count // ROWS_PER_TIME_DEGREE, 1, MAX_TIME_DEGREE))
    map_block = partial(_compute_cross_products, statistics=statistics, degree=degree)
    cross_products = targets.blocks.reduce(map_block, np.add)
    # Sweep out the columns in order. Each pivot is its column's residual sum of squares.
    first_term_index = targets.group_count + degree
    for index in range(len(cross_products)):
        pivot = cross_products[index, index]
        if pivot > COLLINEARITY_TOLERANCE * row_count:
            pivot_row = cross_products[index]
            cross_products = cross_products - np.outer(pivot_row, pivot_row / pivot)
        elif index >= first_term_index:
            term_index = index - first_term_index
            raise DataError(
                f"Covariate {terms[term_index]!r} is collinear in the target with a curve in "
                "time or with the covariates before it, so its effect cannot be estimated. "
                f"Take {covariate_names[term_index]!r} out of {format_option('covariates')}.",
                code="collinear-covariate",
            )


def _compute_cross_products(block: Block, statistics: GroupStatistics, degree: int) -> Floats:
    """Return X'X for group indicators, Legendre polynomials in time and standardized terms."""
    group_count = len(statistics.row_counts)
    term_sd = statistics.x_sd.max(axis=0)
    start = statistics.start.min()
    width = statistics.end.max() - start or 1.0
    column_count = group_count + degree + len(term_sd)
    cross_products = np.zeros((column_count, column_count))
    for group_index, group_block in iter_groups(block):
        indicator = np.eye(group_count)[group_index]
        indicators = np.broadcast_to(indicator, (len(group_block.t), group_count))
        polynomials = legvander(2 * (group_block.t - start) / width - 1, degree)[:, 1:]
        centered_terms = group_block.x[:, : len(term_sd)] - statistics.x_mean[group_index]
        design = np.column_stack((indicators, polynomials, centered_terms / term_sd))
        cross_products += design.T @ design
    return cross_products
