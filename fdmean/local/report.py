"""The record of what each repeat selected, from which a fit's summary is written."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints, find_run_offsets
from fdmean.local.adaptive import SelectedFits
from fdmean.local.piecewise_fit import PiecewiseFit, merge_breakpoints


@dataclass(frozen=True, eq=False)
class LocalReport:
    """The designs, bandwidths and degrees that an adaptive algorithm selected.

    y is centered, so an interval that is set to zero takes the mean of the target or the sources.

    Attributes
    ----------
    design : {"common", "independent"}
        The target's design, which selects Algorithm 3 or Algorithm 4.
    source_design : {"common", "independent"} or None
        The design of the pooled sources, or None if there are none.
    transfer : ndarray of bool, of shape (repeats,)
        Whether transfer learning was selected.
    target_intervals : ndarray of int, of shape (repeats,)
        1 / b_delta where `transfer` is true, and otherwise 1 / b_t.
    source_intervals : ndarray of int, of shape (repeats,)
        1 / b_s where `transfer` is true, and otherwise 0.
    degree : ndarray of int, of shape (repeats,)
        The degree of the fit to the target. For a tiny target it is lower than requested.
    zero_intervals : int
        The number of intervals that were set to zero, over all repeats and stages.
    zero_stretches : ndarray of shape (range_count, 2)
        The endpoints of the ranges within [0, 1] in which some repeat was set to zero.
    zero_share : ndarray of shape (range_count,)
        The largest fraction of repeats that were set to zero at one time in each of those ranges.
    """

    design: str
    source_design: str | None
    transfer: Bools
    target_intervals: Ints
    source_intervals: Ints
    degree: Ints
    zero_intervals: int
    zero_stretches: Floats
    zero_share: Floats

    @classmethod
    def from_choices(
        cls, choices: Sequence[SelectedFits], design: str, source_design: str | None
    ) -> "LocalReport":
        """Summarize `choices`, which has the selected fits of each repeat."""
        target_fits = [choice.get("difference") or choice["conventional"] for choice in choices]
        all_fits = [fit for choice in choices for fit in choice.values()]
        source_fits = [choice.get("source") for choice in choices]
        source_interval_counts = np.array(
            [0 if fit is None else fit.grid.interval_count for fit in source_fits]
        )
        zero_ranges, zero_fractions = _find_zero_ranges(choices, merge_breakpoints(all_fits))
        return cls(
            design=design,
            source_design=source_design,
            transfer=source_interval_counts > 0,
            target_intervals=np.array([fit.grid.interval_count for fit in target_fits]),
            source_intervals=source_interval_counts,
            degree=np.array([fit.degree for fit in target_fits]),
            zero_intervals=sum(int((~fit.kept).sum()) for fit in all_fits),
            zero_stretches=zero_ranges,
            zero_share=zero_fractions,
        )


def _find_zero_ranges(choices: Sequence[SelectedFits], breaks: Floats) -> tuple[Floats, Floats]:
    """Return `LocalReport.zero_stretches` and `zero_share`. `breaks` are those of all the fits."""
    piece_starts = breaks[:-1]
    zero_masks = []
    for choice in choices:
        stage_masks = [_is_set_to_zero(fit, piece_starts) for fit in choice.values()]
        zero_masks.append(np.any(stage_masks, axis=0))
    zero_fractions = np.mean(zero_masks, axis=0)
    run_offsets = find_run_offsets(zero_fractions > 0)
    max_fractions = np.maximum.reduceat(zero_fractions, run_offsets[:-1])
    run_ranges = np.column_stack((breaks[run_offsets[:-1]], breaks[run_offsets[1:]]))
    zero_run_mask = max_fractions > 0
    return run_ranges[zero_run_mask], max_fractions[zero_run_mask]


def _is_set_to_zero(fit: PiecewiseFit, t: Floats) -> Bools:
    """Return whether each time `t` is outside the grid of `fit`, or in an interval set to zero."""
    padded_retained_mask = np.concatenate(([False], fit.kept, [False]))
    return ~padded_retained_mask[np.searchsorted(fit.grid.breaks, t, side="right")]
