"""``method="local"``: the adaptive algorithm that suits the design, averaged over repeats."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fdmean.core.arrays import Floats
from fdmean.core.block import Block
from fdmean.core.sample import Sample, build_sample_from_block
from fdmean.inference.curve import NumericCurve
from fdmean.local.adaptive import BandwidthSelector, SelectedFits
from fdmean.local.options import Local
from fdmean.local.piecewise_fit import RegressionResult, average_repeats
from fdmean.local.report import LocalReport
from fdmean.local.stages import PreparedGroup
from fdmean.validation import check_integer


@dataclass(frozen=True, eq=False)
class LocalFit:
    """The average of each repeat's selected fit. Call it on times in [0, 1].

    Attributes
    ----------
    curve : NumericCurve
        The average as a piecewise polynomial, in the units of y.
    report : LocalReport
        The designs, bandwidths and degrees that were selected.
    choices : tuple of dict
        Each repeat's fits by stage: either "conventional", or "source" and "difference".
    """

    curve: NumericCurve
    report: LocalReport
    choices: tuple[SelectedFits, ...]

    def __call__(self, t: ArrayLike) -> Floats:
        return self.curve(np.asarray(t, dtype=float))

    def ols(self) -> list[RegressionResult]:
        """Return the statsmodels regression of every fitted interval, in the units of y.

        Returns
        -------
        list of RegressionResults
            Each has the attributes ``repeat`` (from 0), ``stage`` (a key of `choices`) and
            ``interval`` (a, b). ``params`` multiply the powers of (t - a) / (b - a). Summed within
            a repeat and averaged over repeats, they give the curve outside
            ``report.zero_stretches``.

        Examples
        --------
        >>> from fdmean.local import adaptive_common
        >>> subject, t = np.arange(20).repeat(8), np.tile(np.linspace(0, 1, 8), 20)
        >>> regression = adaptive_common((subject, t, t), repeats=1).ols()[0]
        >>> regression.repeat, regression.stage, regression.interval
        (0, 'conventional', (0.0, 0.5))
        """
        results = []
        for repeat_index, choice in enumerate(self.choices):
            for stage, fit in choice.items():
                for result in fit.ols():
                    result.repeat = repeat_index
                    result.stage = stage
                    results.append(result)
        return results


def fit_local(
    sample: Sample,
    options: Local,
    seed: int,
    progress: Callable[[Iterable[int]], Iterable[int]] = iter,
) -> LocalFit:
    """Estimate the mean of group 0 by Algorithm 3 or 4, with any other groups as sources.

    Parameters
    ----------
    sample : Sample
        The rows, with times in [0, 1]. For arrays, use `adaptive_common` or `adaptive_independent`.
    options : Local
        The design, degrees, bandwidths and number of repeats.
    seed : int
        The non-negative seed of the splits and draws.
    progress : callable, optional
        Wraps the iterable of repeats, for example in a progress bar.

    Returns
    -------
    LocalFit
        A function of time, in the units of y.

    Examples
    --------
    >>> from fdmean.core.sample import build_sample_from_arrays
    >>> subject, t = np.arange(20).repeat(8), np.tile(np.linspace(0, 1, 8), 20)
    >>> sample = build_sample_from_arrays(subject, t, 2 * t, np.zeros(160, int))
    >>> fit_local(sample, Local(repeats=2), seed=0)([0.25]).round(6).tolist()
    [0.5]
    """
    seed = check_integer("seed", seed, 0)
    target, sources = _prepare_groups(sample, options.design)
    selector = BandwidthSelector(target, sources, sample.group_count - 1, options)
    repeat_indices = progress(range(options.repeats))
    choices = tuple(selector.run_repeat((seed, repeat_index)) for repeat_index in repeat_indices)
    average = average_repeats([list(choice.values()) for choice in choices])
    source_design = None if sources is None else sources.design
    report = LocalReport.from_choices(choices, target.design, source_design)
    return LocalFit(NumericCurve(average), report, choices)


def _prepare_groups(
    sample: Sample, design: str | None
) -> tuple[PreparedGroup, PreparedGroup | None]:
    """Return the target and the pooled sources, or None. A `design` of None is detected."""
    block = sample.collect_block()
    common_design_mask = sample.statistics.is_common_design
    target_subject_count = int(sample.statistics.subject_counts[0])
    target_block = block.slice_subjects(0, target_subject_count)
    is_target_common = design == "common" if design else bool(common_design_mask[0])
    target = PreparedGroup.from_block(target_block, is_target_common)
    if sample.group_count == 1:
        return target, None
    source_block = block.slice_subjects(target_subject_count, len(block.group))
    if design:
        is_source_common = design == "common"
    else:
        is_source_common = bool(common_design_mask[1:].all()) and has_common_schedule(source_block)
    return target, PreparedGroup.from_block(source_block, is_source_common)


def has_common_schedule(block: Block) -> bool:
    """Return whether the subjects in `block` have a common design when their groups are pooled."""
    pooled_block = replace(block, group=np.zeros_like(block.group))
    statistics = build_sample_from_block(pooled_block).statistics
    return bool(statistics.is_common_design[0])
