"""Build the Dask task graphs for map and reduce."""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any, TypeVar

from dask.delayed import Delayed, delayed

T = TypeVar("T")
FAN_IN = 8  # The number of partial results that one task merges.


def map_delayed(function: Callable[[Any], Any], arguments: Iterable[Any]) -> list[Delayed]:
    """Return one task for each of `arguments`, which applies `function` to it."""
    build_task = delayed(function, pure=False)
    return [build_task(argument) for argument in arguments]


def reduce_delayed(tasks: list[Delayed], merge: Callable[[T, T], T]) -> Delayed:
    """Merge the results of `tasks` in order, in a tree, so that no task holds all of them."""
    while len(tasks) > 1:
        batches = [tasks[start : start + FAN_IN] for start in range(0, len(tasks), FAN_IN)]
        tasks = map_delayed(partial(merge_results, merge=merge), batches)
    return tasks[0]


def merge_results(partial_results: list[T | None], merge: Callable[[T, T], T]) -> T | None:
    """Merge the `partial_results` that are not None. Return None if there are none."""
    present_results = [result for result in partial_results if result is not None]
    return reduce(merge, present_results) if present_results else None
