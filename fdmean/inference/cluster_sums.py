"""Sums within clusters, whose subjects may be in different blocks.

A pair is a cluster. In a sample without clusters, each subject is its own.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.block import Block
from fdmean.core.block_collection import add_tuples
from fdmean.core.group_statistics import GroupStatistics
from fdmean.core.sample import Sample

# The spline merges more clusters than this into this many, which bounds memory. A sandwich stays
# valid, and gains a noise of 0.7% in its standard errors.
MAX_CLUSTERS = 10_000
_BATCH_CLUSTER_COUNT = 2048  # Clusters summarized at a time.

ArrayTuple = tuple[Floats, ...]


class BlockSums(NamedTuple):
    """A block's contribution to `reduce_over_clusters`."""

    by_subject: ArrayTuple  # Arrays of shape (subjects, ...), to be summed within clusters.
    totals: ArrayTuple = ()  # Arrays that are already summed over the block's subjects.


class _ClusterSums(NamedTuple):
    cluster_ids: Ints
    by_cluster: ArrayTuple
    totals: ArrayTuple


def count_clusters(statistics: GroupStatistics) -> int:
    """Return the number of clusters, at most MAX_CLUSTERS, or 0 if the sample has none."""
    return min(int(statistics.cluster_counts.max()), MAX_CLUSTERS)


def sum_by_cluster(cluster_ids: Ints, values: Floats, cluster_count: int) -> Floats:
    """Sum `values`, (subjects, ...), to (cluster_count, ...), by ID modulo `cluster_count`."""
    from scipy.sparse import csc_array

    subject_count = len(cluster_ids)
    membership = csc_array(
        (np.ones(subject_count), cluster_ids % cluster_count, np.arange(subject_count + 1)),
        shape=(cluster_count, subject_count),
    )
    sums = membership @ values.reshape(subject_count, -1)
    return sums.reshape(cluster_count, *values.shape[1:])


def reduce_over_clusters(
    sample: Sample,
    map_block: Callable[[Block], BlockSums],
    summarize: Callable[..., ArrayTuple],
    split: Callable[[Block], Iterable[Block]] | None = None,
    merges_clusters: bool = False,
) -> ArrayTuple:
    """Return the sum of `summarize` over all clusters, followed by the sums of the blocks' totals.

    `summarize(cluster_ids, *arrays)` receives a batch of clusters, with the `by_subject` arrays of
    `map_block` summed within each. `cluster_ids` is None if the sample has no clusters. `split`
    divides a block to bound memory. If `merges_clusters`, IDs are taken modulo `count_clusters`.
    """
    cluster_count = count_clusters(sample.statistics)
    if not cluster_count:
        summarize_block = partial(_summarize_subjects, map_block, summarize, split)
        return sample.blocks.reduce(summarize_block, add_tuples)
    modulus = cluster_count if merges_clusters else None
    sums = sample.blocks.reduce(partial(_sum_block, map_block, split, modulus), _merge_sums)
    summaries = []
    for start in range(0, len(sums.cluster_ids), _BATCH_CLUSTER_COUNT):
        batch = slice(start, start + _BATCH_CLUSTER_COUNT)
        arrays = [array[batch] for array in sums.by_cluster]
        summaries.append(summarize(sums.cluster_ids[batch], *arrays))
    return *reduce(add_tuples, summaries), *sums.totals


def _summarize_subjects(
    map_block: Callable[[Block], BlockSums],
    summarize: Callable[..., ArrayTuple],
    split: Callable[[Block], Iterable[Block]] | None,
    block: Block,
) -> ArrayTuple:
    """Summarize a block without clusters directly, since it holds all its subjects' rows."""
    chunk_sums = map(map_block, split(block) if split else [block])
    summaries = ((*summarize(None, *sums.by_subject), *sums.totals) for sums in chunk_sums)
    return reduce(add_tuples, summaries)


def _sum_block(
    map_block: Callable[[Block], BlockSums],
    split: Callable[[Block], Iterable[Block]] | None,
    modulus: int | None,
    block: Block,
) -> _ClusterSums:
    """Return the sums of `map_block` within the clusters that occur in `block`.

    `split` divides the block into chunks, to limit memory. With a `modulus`, clusters whose ids
    have the same remainder are merged.
    """
    chunk_sums = []
    for chunk in split(block) if split else [block]:
        cluster_ids = chunk.cluster_ids % modulus if modulus else chunk.cluster_ids
        chunk_sums.append(_collapse_clusters(cluster_ids, *map_block(chunk)))
    return _merge_sums(*chunk_sums)


def _merge_sums(*partial_sums: _ClusterSums) -> _ClusterSums:
    """Add `partial_sums`, matching their clusters by ID."""
    cluster_ids, by_cluster, totals = zip(*partial_sums, strict=True)
    arrays = tuple(map(np.concatenate, zip(*by_cluster, strict=True)))
    return _collapse_clusters(np.concatenate(cluster_ids), arrays, reduce(add_tuples, totals))


def _collapse_clusters(cluster_ids: Ints, arrays: ArrayTuple, totals: ArrayTuple) -> _ClusterSums:
    """Sum the rows of `arrays` that have equal `cluster_ids`."""
    unique_ids, indices = np.unique(cluster_ids, return_inverse=True)
    sums = tuple(sum_by_cluster(indices, array, len(unique_ids)) for array in arrays)
    return _ClusterSums(unique_ids, sums, totals)
