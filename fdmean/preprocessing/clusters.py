"""Number and validate the clusters: the labels of ``cluster=``, or the ids of a paired study."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from fdmean.core.arrays import Ints
from fdmean.core.block import Block, iter_groups
from fdmean.core.block_collection import merge_by_key
from fdmean.core.sample import Sample
from fdmean.exceptions import DataError
from fdmean.messages import format_argument, format_option
from fdmean.preprocessing.columns import Columns
from fdmean.preprocessing.parsing.labels import Label, LabelColumn


def hash_cluster_labels(column: LabelColumn) -> Ints:
    """Return a hash of each row's label that is equal in every partition. A missing label is 0."""
    label_texts = np.array([str(label) for label in column.to_list()], dtype=object)
    label_hashes = pd.util.hash_array(label_texts, categorize=False).view(np.int64)
    return np.append(label_hashes, 0)[column.codes]


def assign_cluster_ids(sample: Sample, target_count: int) -> tuple[Sample, Ints]:
    """Replace the cluster hashes of `sample` with consecutive ids.

    Return the new sample and the number of clusters that each pair of targets shares, with shape
    (target_count, target_count). Clusters that occur only in sources all get the id 0.
    """
    target_blocks = sample.slice_groups(0, target_count).blocks
    hashes_by_group = target_blocks.reduce(_list_hashes, partial(merge_by_key, merge=np.union1d))
    sorted_hashes = np.unique(np.concatenate(list(hashes_by_group.values())))
    membership = np.array(
        [np.isin(sorted_hashes, hashes_by_group[index]) for index in range(target_count)], float
    )
    cluster_counts = (membership @ membership.T).astype(np.intp)
    blocks = sample.blocks.map(partial(_replace_hashes, sorted_hashes=sorted_hashes))
    return Sample.from_blocks(blocks), cluster_counts


def check_clusters(cluster_counts: Ints, group_labels: tuple[Label, ...], columns: Columns) -> None:
    """Raise if a target has only one cluster, or if paired targets share no id."""
    counts_by_target = cluster_counts.diagonal()
    if columns.cluster is not None and counts_by_target.min() < 2:
        raise DataError(
            f"Group {group_labels[counts_by_target.argmin()]!r} lies within one cluster of "
            f"{columns.cluster!r}, so its mean is confounded with that cluster's. Each group "
            f"needs two or more. Name a smaller unit with {format_option('cluster')}.",
            code="single-cluster",
        )
    if columns.paired and not np.triu(cluster_counts, 1).any():
        raise DataError(
            f"With {format_argument('paired', True)}, a subject has the same id in each group, "
            f"but no id in column {columns.subject!r} has usable rows in two of those compared. "
            f"Name the column that identifies the pairs with {format_option('subject')}.",
            code="no-pairs",
        )


def _list_hashes(block: Block) -> dict[int, Ints]:
    """Return the distinct cluster hashes of each group in `block`."""
    return {index: np.unique(group_block.cluster_ids) for index, group_block in iter_groups(block)}


def _replace_hashes(block: Block, sorted_hashes: Ints) -> Block:
    """Replace each cluster hash with its index in `sorted_hashes`, or with 0 if it is absent."""
    indices = np.searchsorted(sorted_hashes, block.cluster_ids) % len(sorted_hashes)
    is_present = sorted_hashes[indices] == block.cluster_ids
    return replace(block, unit=np.where(is_present, indices, 0))
