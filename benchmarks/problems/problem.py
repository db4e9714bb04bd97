"""The interface of a benchmark problem."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

FIRST_SEED = 7000


@dataclass(frozen=True, eq=False)
class Problem:
    """A source of random tables whose target mean is known.

    `draw(seed)` gives a table with columns subject, group, t and y, in which the group to
    estimate is called "target". `truth` is that group's mean at the times `grid`, which lie in
    `domain`. A `real` problem is cut from measured data. In a binomial or Poisson `family`, a
    column `exposure` may give the trials or the time at risk, and the mean is then per unit of it.
    """

    draw: Callable[[int], pd.DataFrame]
    grid: np.ndarray
    truth: np.ndarray
    domain: tuple[float, float]
    real: bool
    family: str = "gaussian"


def get_fit_options(table: pd.DataFrame, family: str) -> dict[str, str]:
    """Return the `exposure` and `family` keywords that `fit` cannot infer from `table`."""
    if "exposure" not in table:
        return {}
    return {"exposure": "exposure"} | ({"family": family} if family == "binomial" else {})
