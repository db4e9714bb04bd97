"""Work around the way in which Dask's workers configure glibc's memory allocator.

Dask sets ``MALLOC_TRIM_THRESHOLD_`` so that a worker returns the free end of its heap to the
operating system at once. Every temporary array then faults in fresh pages, which doubles the time
of a pass over the rows. Nothing here affects a result.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

RESERVED_BYTES = 48 * 2**20  # More than a pass needs, and within one of glibc's 64 MB heaps.
CHUNK_BYTES = 2**16  # Small enough to be allocated on the heap, and not by mmap.


@contextmanager
def reserve_heap() -> Iterator[None]:
    """Keep `RESERVED_BYTES` of the heap free for the temporary arrays of a task.

    The heap is grown by many small chunks, and all but the last are freed. That one occupies the
    end of the heap, so the allocator cannot trim the free memory before it.
    """
    chunks = [np.empty(CHUNK_BYTES, np.uint8) for _ in range(RESERVED_BYTES // CHUNK_BYTES)]
    last_chunk = chunks[-1]
    del chunks
    yield
    del last_chunk
