"""The effective number of tests when several contrasts of the same curves are tested."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.inference.curve import NumericCurve
from fdmean.inference.simultaneous import DRAW_COUNT, ErrorDraws

_ALPHA = 0.05  # the level at which the count is exact; it changes little with the level
_MAX_TIME_COUNT = 64  # enough to estimate the dependence between two tests


def estimate_effective_test_count(
    contrast_errors: Sequence[Floats], group_curves: Sequence[NumericCurve], seed: int
) -> float:
    """Return the number of independent tests with the same familywise error rate as these.

    Each test is a max-t test of a contrast of `group_curves`. Its entry in `contrast_errors` has
    shape (times, coordinates). With this count, Sidak's correction equals Dunnett's or Tukey's.
    """
    if len(contrast_errors) == 1:
        return 1.0
    draws = ErrorDraws(replace(group_curves[0], df=np.inf), seed, tuple(group_curves))
    ranks = []
    for errors in contrast_errors:
        stride = len(errors) // _MAX_TIME_COUNT + 1
        max_statistics = draws.compute_max_t_from_errors(errors[::stride])
        ranks.append(np.argsort(np.argsort(-max_statistics)))
    per_test_alpha = (1 + np.quantile(np.min(ranks, axis=0), _ALPHA)) / DRAW_COUNT
    test_count = np.log1p(-_ALPHA) / np.log1p(-per_test_alpha)
    return float(np.clip(test_count, 1, len(contrast_errors)))
