"""Extract one group from validated data in which every group is a target."""

from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from fdmean.core.arrays import Floats, Ints, compute_offsets
from fdmean.core.block import Block
from fdmean.core.block_collection import BlockCollection
from fdmean.core.sample import Sample
from fdmean.preprocessing.parsing.covariates import Covariate
from fdmean.preprocessing.validated_data import ValidatedData

CONSTANT_TERM_TOLERANCE = 1e-13  # of a term's standard deviation, relative to its mean
MIN_LEVEL_FRACTION = 1e-12  # a smaller fraction of the rows is rounding error


def extract_group_data(
    validated_data: ValidatedData, group_index: int, blocks: BlockCollection
) -> ValidatedData:
    """Return the data of one group, whose rows are `blocks`.

    Covariates that are constant in the group, and levels that it lacks, are removed.
    """
    schema = validated_data.schema
    all_statistics = validated_data.sample.statistics
    statistics = all_statistics.select_groups([group_index])
    covariates, term_indices = _select_varying_covariates(
        schema.covariates, statistics.x_mean[0], statistics.x_sd[0]
    )
    if len(term_indices) < statistics.x_mean.size:
        blocks = blocks.map(partial(_select_terms, term_indices=term_indices))
        statistics = replace(
            statistics,
            x_mean=statistics.x_mean[:, term_indices],
            x_sd=statistics.x_sd[:, term_indices],
        )

    row_index = validated_data.row_index
    if row_index is not None:
        start, stop = compute_offsets(all_statistics.row_counts)[group_index : group_index + 2]
        row_index = row_index.select_rows(np.arange(start, stop))

    group_slice = slice(group_index, group_index + 1)
    missing_baseline_counts = validated_data.missing_baseline_counts
    if missing_baseline_counts is not None:
        missing_baseline_counts = missing_baseline_counts[group_slice]
    group_schema = replace(
        schema,
        columns=replace(
            schema.columns, covariates=tuple(covariate.name for covariate in covariates)
        ),
        group_labels=schema.group_labels[group_slice],
        covariates=covariates,
    )
    start_times, end_times = validated_data.time_ranges
    return replace(
        validated_data,
        sample=Sample(blocks, statistics),
        schema=group_schema,
        time_ranges=(start_times[group_slice], end_times[group_slice]),
        replicate_counts=validated_data.replicate_counts[group_slice],
        row_index=row_index,
        missing_baseline_counts=missing_baseline_counts,
    )


def _select_varying_covariates(
    covariates: tuple[Covariate, ...], term_means: Floats, term_sds: Floats
) -> tuple[tuple[Covariate, ...], Ints]:
    """Return the covariates that vary, and the indices of their terms in `Block.x`."""
    is_varying = term_sds > CONSTANT_TERM_TOLERANCE * np.abs(term_means)
    offsets = compute_offsets(np.array([len(covariate.terms) for covariate in covariates], np.intp))
    retained_covariates = []
    term_indices: list[int] = []
    for covariate, start, stop in zip(covariates, offsets, offsets[1:], strict=False):
        if not is_varying[start:stop].any():
            continue
        if not covariate.levels:
            retained_covariates.append(covariate)
            term_indices.append(start)
            continue
        dummy_means = term_means[start:stop]
        level_fractions = np.append(1 - dummy_means.sum(), dummy_means)
        is_present = level_fractions > MIN_LEVEL_FRACTION
        levels = tuple(compress(covariate.levels, is_present))
        retained_covariates.append(replace(covariate, levels=levels))
        # The first level present is the new reference. Level k has the term start + k - 1.
        term_indices.extend(start - 1 + np.flatnonzero(is_present)[1:])
    return tuple(retained_covariates), np.array(term_indices, np.intp)


def _select_terms(block: Block, term_indices: Ints) -> Block:
    return replace(block, x=block.x[:, term_indices])
