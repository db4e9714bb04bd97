"""The restoration of results from R's objects, and the caches that avoid repeating it.

An R object holds only a saved state and the target's rows. What a result computes lazily, such as
`target_only`, is therefore retained only while the restored result stays in a cache.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from fdmean.results.loading import from_json

_LRU_CACHE_SIZE = 8


class ResultNotCachedError(LookupError):
    """Raised for a token that does not identify the cached result. R then resends the result."""


class LastResultCache:
    """The last result that R sent, so that later requests can send a token in its place."""

    def __init__(self) -> None:
        self._result_by_token: dict[str, Any] = {}  # Has at most one entry.

    def store(self, token: str, saved: dict[str, Any]) -> None:
        """Replace the cached result by the one with the ``state`` and ``rows`` in `saved`."""
        self.clear()
        columns = saved["rows"] or {}
        rows = tuple((name, column.to_numpy().tobytes()) for name, column in columns.items())
        self._result_by_token[token] = load_from_bytes(saved["state"], rows)

    def get_result(self, token: str) -> Any:
        """Return the result that was stored under `token`, or raise `ResultNotCachedError`."""
        if token not in self._result_by_token:
            raise ResultNotCachedError(token)
        return self._result_by_token[token]

    def clear(self) -> None:
        """Remove the cached result."""
        self._result_by_token.clear()


@lru_cache(_LRU_CACHE_SIZE)
def load_from_bytes(state: bytes, rows: tuple[tuple[str, bytes], ...]) -> Any:
    """Return the result with the JSON `state`. `rows` pairs each column's name with its doubles."""
    arrays = {name: np.frombuffer(data) for name, data in rows}
    return from_json(state.decode(), arrays)


@lru_cache(_LRU_CACHE_SIZE)
def derive_curve(curve: Any, operation: str, argument: Any) -> Any:
    """Apply to `curve` one of the operations that an R curve records in its ``steps``.

    `argument` is the order of a derivative, or the 1-based index of a comparison's group.
    """
    if operation == "days":
        return curve._with_whole_days()
    if operation == "derivative":
        return curve.derivative(argument)
    if operation == "target_only":
        return curve.target_only
    return curve.curves[argument - 1]
