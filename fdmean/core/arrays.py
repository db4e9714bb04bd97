"""Array type aliases, and helpers for arrays that consist of consecutive runs."""

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
ArrayFunction = Callable[[Floats], Floats]
T = TypeVar("T")

# The knots and coefficients of a scipy BSpline (t, c) or PPoly (x, c).
_SPLINE_ARRAY_NAMES = ("t", "c", "x")


def freeze_arrays(value: T) -> T:
    """Make every array in nested dataclasses, splines, tuples and dicts read-only, in place."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, tuple):
        for item in value:
            freeze_arrays(item)
    elif isinstance(value, dict):
        freeze_arrays(tuple(value.values()))
    elif is_dataclass(value):
        freeze_arrays(vars(value))
    elif hasattr(value, "extrapolate"):
        for name in _SPLINE_ARRAY_NAMES:
            freeze_arrays(getattr(value, name, None))
    return value


def compute_offsets(sizes: Ints) -> Ints:
    """Return the start index of each consecutive run of these `sizes`, and then their total."""
    return np.concatenate(([0], np.cumsum(sizes)))


def find_run_offsets(values: NDArray[Any]) -> Ints:
    """Return the start index of each run of equal `values` (non-empty), and then their length."""
    change_indices = np.flatnonzero(values[1:] != values[:-1]) + 1
    return np.concatenate(([0], change_indices, [len(values)]))


def expand_runs(offsets: Ints, run_indices: Ints) -> tuple[Ints, Ints]:
    """Return the element indices of the selected runs, concatenated, and the runs' new offsets.

    Run i covers the elements from ``offsets[i]`` up to ``offsets[i + 1]``.
    """
    sizes = offsets[run_indices + 1] - offsets[run_indices]
    new_offsets = compute_offsets(sizes)
    element_indices = np.repeat(offsets[run_indices] - new_offsets[:-1], sizes)
    element_indices += np.arange(new_offsets[-1])
    return element_indices, new_offsets


def select_rows(table: Floats, row_indices: Ints) -> Floats:
    """Return ``table[row_indices]``, in constant time if `table` has no columns."""
    if not table.size:
        return np.empty((len(row_indices), *table.shape[1:]))
    return table.take(row_indices, axis=0)
