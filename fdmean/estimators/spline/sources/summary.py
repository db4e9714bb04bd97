"""What one source says about its curve, and the units in which sources are combined."""

from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.estimators.spline import config
from fdmean.estimators.spline.gaussian import Information


@dataclass(frozen=True, eq=False)
class SourceSummary:
    """One source, whether it was read from rows or given as means."""

    information: Information  # On the coefficients of (linear predictor - center) / scale.
    center: float
    scale: float
    subject_count: float
    interval_subject_counts: Floats  # In each interval between the random effects' knots.
    interval_row_counts: Floats  # In the same intervals. Without rows, one for each subject.
    # The remaining fields apply to sources without rows.
    missed_variance: float = 0.0  # Of the standardized means, that the basis cannot represent.
    subject_covariance: Floats | None = None  # Of coefficients, over the variance of a row.
    is_se_missing: bool = False
    # (size, rank): a factor of the errors that smoothing cannot reduce.
    irreducible_error_factor: Floats | None = None


def choose_unit(scales: Floats) -> float:
    """Return the lower median of the positive `scales`, or 1 if there are none."""
    positive_scales = np.sort(scales[scales > 0])
    if not len(positive_scales):
        return 1.0
    return float(positive_scales[(len(positive_scales) - 1) // 2])


def compute_unit_ratios(scales: Floats, unit: float) -> Floats:
    """Return the factors that convert curves standardized by `scales` to multiples of `unit`.

    A group whose scale is far from `unit` is taken to be in other units, and stays standardized.
    """
    ratios = scales / unit
    is_other_unit = (ratios > config.MAX_UNIT_RATIO) | (ratios < 1 / config.MAX_UNIT_RATIO)
    return np.select([ratios == 0, is_other_unit], [1 / config.MAX_UNIT_RATIO, 1.0], ratios)
