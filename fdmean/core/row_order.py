"""Sort rows into the order of a block: by group, subject, t and y."""

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints, expand_runs, find_run_offsets
from fdmean.core.block import BLOCK_ROW_COUNT

_KEY_BITS = 63  # of a non-negative int64
_MIN_TIME_BITS = 12  # with fewer, too many rows would tie and need the slower lexsort
_MAX_TIME_BITS = 40


def order_rows(group: Ints, subject: Ints, t: Floats, y: Floats) -> tuple[Ints | None, Ints]:
    """Return the permutation that sorts the rows, and the subjects' offsets in the sorted rows.

    `group` and `subject` are small non-negative codes, which together identify a subject. There
    must be at least one row. The permutation is None if the rows are in a block's order already.
    """
    code_count = int(subject.max()) + 1
    is_new_subject = (subject[1:] != subject[:-1]) | (group[1:] != group[:-1])
    has_long_runs = 2 * np.count_nonzero(is_new_subject) < len(t)
    if has_long_runs and _is_sorted_within_runs(is_new_subject, t, y):
        offsets = np.concatenate(([0], np.flatnonzero(is_new_subject) + 1, [len(t)]))
        run_groups = group[offsets[:-1]]
        run_keys = run_groups.astype(np.int64) * code_count + subject[offsets[:-1]]
        run_keys.sort(kind="stable")
        if (run_keys[1:] != run_keys[:-1]).all():  # each subject is one run
            if (run_groups[1:] >= run_groups[:-1]).all():
                return None, offsets
            return expand_runs(offsets, np.argsort(run_groups, kind="stable"))
    subject_keys = group.astype(np.int64)
    subject_keys *= code_count
    subject_keys += subject
    return _sort_packed_keys(subject_keys, t, y)


def _is_sorted_within_runs(is_new_subject: Bools, t: Floats, y: Floats) -> bool:
    """Return whether each run of a subject's rows is sorted by (t, y).

    `is_new_subject` has an entry for each row after the first.
    """
    if not (is_new_subject | (t[1:] >= t[:-1])).all():
        return False
    tie_indices = np.flatnonzero(~(is_new_subject | (t[1:] > t[:-1])))
    return bool((y[tie_indices + 1] >= y[tie_indices]).all())


def _sort_packed_keys(keys: Ints, t: Floats, y: Floats) -> tuple[Ints, Ints]:
    """Return the order by (`keys`, `t`, `y`) and the offsets of equal keys. Overwrites `keys`.

    The subject key, the rounded time and the row index are packed into one integer, because
    sorting integers in place is faster than argsort.
    """
    row_count = len(t)
    row_bits = row_count.bit_length()
    if _KEY_BITS - row_bits - int(keys.max()).bit_length() < _MIN_TIME_BITS:
        keys[:] = np.unique(keys, return_inverse=True)[1]
    time_bits = min(_KEY_BITS - row_bits - int(keys.max()).bit_length(), _MAX_TIME_BITS)
    min_time = t.min()
    time_span = t.max() - min_time or 1.0
    for start in range(0, row_count, BLOCK_ROW_COUNT):
        stop = min(start + BLOCK_ROW_COUNT, row_count)
        time_codes = (t[start:stop] - min_time) / time_span * (2**time_bits - 1)
        chunk = keys[start:stop]
        chunk <<= time_bits
        chunk |= time_codes.astype(np.int64)
        chunk <<= row_bits
        chunk |= np.arange(start, stop)
    keys.sort()
    order = keys & (2**row_bits - 1)
    keys >>= row_bits
    # Rows with the same subject and rounded time are ordered by their exact t and y.
    is_tied = keys[1:] == keys[:-1]
    if is_tied.any():
        tie_indices = np.flatnonzero(np.append(is_tied, False) | np.append(False, is_tied))
        tied_rows = order[tie_indices]
        order[tie_indices] = tied_rows[np.lexsort((y[tied_rows], t[tied_rows], keys[tie_indices]))]
    keys >>= time_bits
    return order, find_run_offsets(keys)
