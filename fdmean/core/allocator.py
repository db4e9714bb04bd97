"""A workaround for the cost of temporary arrays under glibc's memory allocator."""

from functools import cache

import numpy as np

_ALLOCATION_BYTES = 16 * 2**20  # glibc raises its threshold only for blocks of up to 32 MB


@cache
def raise_mmap_threshold() -> None:
    """Allocate and free one large array, once in each process.

    glibc returns each freed block above its mmap threshold to the system, and raises the threshold
    to that block's size. At the initial threshold, a small fit spends a quarter of its time on page
    faults. With other allocators this function has no effect.
    """
    np.empty(_ALLOCATION_BYTES, dtype=np.uint8)
