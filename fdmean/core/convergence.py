"""The outcome of an iterative algorithm."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Convergence(NamedTuple):
    """Whether an iteration met its tolerance before its limit, and how many iterations it ran.

    The defaults describe a result that needed no iteration.
    """

    converged: bool = True
    iteration_count: int = 0

    @classmethod
    def combine(cls, outcomes: Iterable[Convergence]) -> Convergence:
        """Return whether all `outcomes` converged, with the largest of their iteration counts."""
        flags, iteration_counts = zip(cls(), *outcomes, strict=True)
        return cls(all(flags), max(iteration_counts))


NO_ITERATION = Convergence()
