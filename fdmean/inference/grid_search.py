"""Find the maximum or a root of a vectorized function by repeated grid refinement."""

import numpy as np

from fdmean.core.arrays import ArrayFunction, Floats

SEARCH_GRID_SIZE = 65

_SUBDIVISION_COUNT = 8
_MAXIMUM_ITERATION_COUNT = 3
_ROOT_ITERATION_COUNT = 6


def refine_grid(grid: Floats) -> Floats:
    """Return `grid` with each step divided into _SUBDIVISION_COUNT equal steps."""
    positions = np.arange((len(grid) - 1) * _SUBDIVISION_COUNT + 1) / _SUBDIVISION_COUNT
    return np.interp(positions, np.arange(len(grid)), grid)


def find_maximum(function: ArrayFunction, grid: Floats) -> float:
    """Return the time that maximizes `function`, searching around the best time of `grid`."""
    for _ in range(_MAXIMUM_ITERATION_COUNT):
        best_index = int(np.argmax(function(grid)))
        best_time = float(grid[best_index])
        left = grid[max(best_index - 1, 0)]
        right = grid[min(best_index + 1, len(grid) - 1)]
        grid = np.linspace(left, right, SEARCH_GRID_SIZE)
    return best_time


def find_root(function: ArrayFunction, start: float, end: float) -> float:
    """Return the sign change of `function` that is nearest to `start`, or `end` if there is none.

    `end` can be less than `start`.
    """
    for _ in range(_ROOT_ITERATION_COUNT):
        grid = np.linspace(start, end, SEARCH_GRID_SIZE)
        signs = np.sign(function(grid))
        changed_indices = np.flatnonzero(signs != signs[0])
        if not len(changed_indices):
            break
        start = grid[changed_indices[0] - 1]
        end = grid[changed_indices[0]]
    return float(end)
