"""A group's likelihood for its mean, as sums over subjects.

With W = [B, X, y], a subject's covariance V_i and its weight w_i, the cross products are the sum of
w_i W_i' V_i^-1 W_i. Their last column is the score, and the rest is the information matrix.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, starmap

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats, select_rows
from fdmean.core.block import Block
from fdmean.estimators.spline.likelihood.covariance import SubjectCovariance
from fdmean.estimators.spline.likelihood.model_matrices import ModelMatrices
from fdmean.inference.sandwich import accumulate_meat

CHUNK_SUBJECT_COUNT = 1024  # Subjects whose model matrices are built at a time.
# Subjects multiplied in place at a time, so that the largest array is not allocated twice.
_BATCH_SUBJECT_COUNT = 32
_MAX_DISTINCT_FRACTION = 0.75  # With more distinct designs per subject, collapsing saves no time.


def compute_gram_matrices(matrices: ModelMatrices, precision: Floats) -> Floats:
    """Return each group's cross products for independent rows with `precision`."""
    row_weights = precision * matrices.block.expand_to_rows(matrices.block.weight)
    group, knot_interval, sums = matrices.sum_products_by_interval(row_weights)
    columns = matrices.column_indices[:, knot_interval]
    width = matrices.column_count
    indices = [
        (group * width + column) * width + columns[entry:] for entry, column in enumerate(columns)
    ]
    flat_indices = np.concatenate(indices, axis=None)
    flattened = np.bincount(flat_indices, sums.ravel(), matrices.group_count * width**2)
    upper_triangle = np.asarray(flattened, float).reshape(-1, width, width)
    return upper_triangle + upper_triangle.swapaxes(1, 2) * (1 - np.eye(width))


def compute_cross_products(matrices: ModelMatrices, covariance: SubjectCovariance) -> Floats:
    """Return each group's cross products under `covariance`, by Woodbury's identity."""
    precision = covariance.compute_row_precision(matrices)
    gram_band = matrices.compute_random_gram_band(precision)
    factor = covariance.compute_conditional_factor(matrices, gram_band).transpose(2, 0, 1)
    root_weights = matrices.block.expand_to_rows(np.sqrt(matrices.block.weight))
    loadings = compute_random_cross_products(matrices, precision * root_weights)
    for start in range(0, matrices.subject_count, _BATCH_SUBJECT_COUNT):
        batch = slice(start, start + _BATCH_SUBJECT_COUNT)
        loadings[batch] = np.ascontiguousarray(factor[batch]) @ loadings[batch]
    cross_products = compute_gram_matrices(matrices, precision)
    # `factor` is upper triangular, so a knot's loadings are zero before the previous knot.
    first_columns = [0, *matrices.basis.random_knot_indices[:-1].tolist()]
    for group, (start, stop) in enumerate(pairwise(matrices.group_offsets.tolist())):
        for knot, first_column in enumerate(first_columns):
            nonzero = loadings[start:stop, knot, first_column:]
            cross_products[group, first_column:, first_column:] -= nonzero.T @ nonzero
    return cross_products


def compute_random_cross_products(matrices: ModelMatrices, precision: Floats) -> Floats:
    """Return Z_i' diag(`precision`) W_i, of shape (subjects, random effects, columns of W)."""
    interval, fraction = matrices.random_design
    weighted = np.array([1 - fraction, fraction]) * precision
    products = matrices.compute_subject_products(weighted.T, interval, matrices.random_effect_count)
    return products.swapaxes(1, 2)


def compute_subject_scores(
    matrices: ModelMatrices, covariance: SubjectCovariance, residual: Floats
) -> Floats:
    """Return each subject's score w_i [B, X]_i' V_i^-1 r_i, (subjects, coefficients)."""
    _, solved_residual = covariance.predict_random_effects(matrices, residual)
    scores = matrices.compute_subject_products(solved_residual[:, None])[:, :-1, 0]
    return scores * matrices.block.weight[:, None]


def compute_meat(
    matrices: ModelMatrices, covariance: SubjectCovariance, coefficients: Floats
) -> Floats:
    """Return one group's sum of squared subject scores about `coefficients`."""
    residual = matrices.compute_residuals(coefficients[None])
    return accumulate_meat(compute_subject_scores(matrices, covariance, residual))


def iter_subject_chunks(block: Block) -> Iterator[Block]:
    """Split `block` into nearly equal chunks of at most CHUNK_SUBJECT_COUNT subjects."""
    chunk_count = -(-len(block.weight) // CHUNK_SUBJECT_COUNT)
    offsets = np.linspace(0, len(block.weight), chunk_count + 1).astype(np.intp)
    return starmap(block.slice_subjects, pairwise(offsets.tolist()))


def collapse_identical_designs(block: Block) -> Block:
    """Replace one group's subjects with equal times and x by one with their total weight.

    Its y is their weighted mean, so the cross products change only in the last diagonal entry.
    `block` itself is returned if few subjects share a design.
    """
    max_design_count = _MAX_DISTINCT_FRACTION * len(block.weight)
    if block.exposure is not None or len(pd.unique(block.t[block.start[:-1]])) > max_design_count:
        return block
    row_hashes = 1 / (block.t + np.pi / 4)
    if block.x.size:
        row_hashes *= 1 + block.x @ np.sqrt(np.pi + np.arange(block.x.shape[1]))
    design_ids = pd.factorize(block.sum_per_subject(row_hashes))[0]
    first_subjects = np.flatnonzero(np.diff(np.maximum.accumulate(design_ids), prepend=-1))
    if len(first_subjects) > max_design_count:
        return block

    # Different designs can have equal hashes, so the match is verified.
    if (block.row_counts[first_subjects][design_ids] != block.row_counts).any():
        return block
    designs = block.select_subjects(first_subjects)
    row_shifts = block.expand_to_rows(designs.start[design_ids] - block.start[:-1])
    design_rows = row_shifts + np.arange(len(block.t))
    if (designs.t.take(design_rows) != block.t).any():
        return block
    if (select_rows(designs.x, design_rows) != block.x).any():
        return block

    design_weights = np.bincount(design_ids, block.weight)
    fractions = block.expand_to_rows(block.weight / design_weights[design_ids])
    origin = block.y[0]  # Subtracting it avoids cancellation.
    means = origin + np.bincount(design_rows, (block.y - origin) * fractions)
    return replace(designs, weight=design_weights, y=means)
