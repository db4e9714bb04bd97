"""Choose the number of knots, before any model is fitted.

The kernels decide how smooth a curve is, so further knots cost only time. The basis is therefore
the coarsest that passes a lack-of-fit test on binned rows.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.block import Block
from fdmean.core.scaling import Scaling
from fdmean.estimators.spline import config
from fdmean.estimators.spline.basis import SplineBasis, wrap_times
from fdmean.estimators.spline.knots import build_basis
from fdmean.estimators.spline.likelihood.sample_reducer import SampleReducer
from fdmean.estimators.spline.time_scale import TimeScale

BIN_COUNT = 2048  # At least two for each knot interval of the finest basis.
_TEST_WIDTHS = (1, 8)  # In bins. Single bins show shocks at visits, and runs show a narrow peak.
MAX_TESTED_SOURCES = 4  # The largest sources are tested, on the subset of their subjects.
MAX_OPERATION_COUNT = 1.2e9  # Limits the group count times the cubed basis size, and so the time.


def choose_basis(
    reducer: SampleReducer,
    time_scale: TimeScale,
    measure_reference_detail: Callable[[SplineBasis], float],
) -> SplineBasis:
    """Return the coarsest basis that shows the groups' detail, or the finest that is affordable.

    `measure_reference_detail` returns the relative variance that a basis misses in the sources
    without rows.
    """
    interval_count = config.KNOT_INTERVAL_COUNT
    basis = build_basis(time_scale, interval_count)
    if basis.visits is not None:
        return basis

    statistics = reducer.sample.statistics
    target_count = reducer.target_count
    sampling_variance = 1 / np.median(statistics.effective_sizes[: target_count or None])
    sum_by_bin = partial(_sum_by_bin, time_scale, reducer.scalings)
    target_sums = reducer.sample.blocks.reduce(partial(sum_by_bin, np.arange(target_count)), np.add)
    by_size = np.argsort(-statistics.row_counts[target_count:], kind="stable")
    sources = target_count + by_size[:MAX_TESTED_SOURCES]
    source_sums = reducer.subset.reduce(partial(sum_by_bin, sources), np.add)
    # Detail that only a source shows matters less, unless every source is also a target.
    target_threshold = config.MISSED_DETAIL_FRACTION * sampling_variance
    source_threshold = sampling_variance if target_count else target_threshold

    while basis.visits is None and (
        any(_measure_missed_detail(basis, sums) > target_threshold for sums in target_sums)
        or any(_measure_missed_detail(basis, sums) > source_threshold for sums in source_sums)
        or measure_reference_detail(basis) > source_threshold
    ):
        interval_count *= 2
        finer_basis = build_basis(time_scale, interval_count)
        if reducer.sample.group_count * finer_basis.size**3 > MAX_OPERATION_COUNT:
            break
        basis = finer_basis
    return basis


def _sum_by_bin(
    time_scale: TimeScale, scalings: Sequence[Scaling], groups: Ints, block: Block
) -> Floats:
    """Return sums over the rows of each of `groups`, of shape (groups, 6, BIN_COUNT).

    The terms are 1, t, y, y less its subject's mean, and the squares of the last two. Only a
    subject's first row in a bin counts, so that the rows in a bin are independent.
    """
    sums = np.zeros((len(groups), 6, BIN_COUNT))
    for index, group in enumerate(groups):
        rows = block.slice_groups(group, group + 1)
        if not len(rows.t):
            continue
        t = wrap_times(rows.t, time_scale.nodes[-1]) if time_scale.is_periodic else rows.t
        position = np.interp(t, time_scale.nodes, time_scale.mixed)
        # An irrational offset keeps scheduled times off the edges of the bins.
        bins = (position * (BIN_COUNT - 1) + 1 / np.pi).astype(np.intp)
        is_repeat = np.append(False, bins[1:] == bins[:-1])
        is_repeat[rows.start[:-1]] = False
        bins[is_repeat] = BIN_COUNT
        y = rows.y - scalings[group].center
        if scalings[group].family.has_log_link:  # A log that is finite at 0 evens out the variance.
            y = np.log(rows.y / np.exp(scalings[group].center) + 0.1)
        within = y - rows.expand_to_rows(rows.sum_per_subject(y) / rows.row_counts)
        terms = (None, t, y, within, y**2, within**2)
        sums[index] = [np.bincount(bins, term, BIN_COUNT + 1)[:-1] for term in terms]
    return sums


def _measure_missed_detail(basis: SplineBasis, sums: Floats) -> float:
    """Return the variance of one group's mean that `basis` misses, over the variance of a row.

    It is 0 unless the F test for lack of fit rejects, either for y, which suits sparse rows, or for
    y less its subject's mean, which suits long series. `sums` is from `_sum_by_bin`.
    """
    sums = sums[:, sums[0] > 0]
    times = sums[1] / sums[0]
    if not basis.is_periodic:
        is_in_range = (times > basis.start - 1e-9) & (times < basis.end + 1e-9)
        sums = sums[:, is_in_range]
        times = times[is_in_range]
    row_counts = sums[0]
    is_replicated = row_counts > 1
    if not is_replicated.any() or not sums[4].any():
        return 0.0

    splines = basis.build_design_matrix(times).toarray()
    weighted = splines.T * row_counts
    gram = weighted @ splines
    inverse = np.linalg.inv(gram + 1e-8 * np.eye(basis.size))
    misfit_df_by_bin = 1 - (splines @ inverse * weighted.T).sum(axis=1)
    weights = misfit_df_by_bin[is_replicated]
    if weights.sum() < 1:
        return 0.0
    means = sums[2:4] / row_counts
    residuals = means - means @ weighted.T @ inverse @ splines.T
    fitted_df = len(times) - misfit_df_by_bin.sum()
    error_variances, error_df = _estimate_pure_error(sums[:, is_replicated], weights)
    error_variances = np.maximum(error_variances, 1e-6 * sums[4].sum() / row_counts.sum())
    test = partial(_test_lack_of_fit, residuals, row_counts, fitted_df, error_variances, error_df)
    return float(np.max([test(width) for width in _TEST_WIDTHS]) / error_variances[0])


def _test_lack_of_fit(
    residuals: Floats,
    row_counts: Floats,
    fitted_df: float,
    error_variances: Floats,
    error_df: float,
    width: int,
) -> Floats:
    """Return the excess variance in each row of `residuals`, or 0 where it is not significant.

    `residuals` are those of the bins' means, which are first averaged in runs of `width` bins.
    """
    from scipy.special import fdtrc

    starts = np.arange(0, len(row_counts), width)
    misfit_df = len(starts) - fitted_df
    if misfit_df < 1:
        return np.zeros(len(residuals))
    run_sums = np.add.reduceat(residuals * row_counts, starts, axis=1)
    misfit_variances = run_sums**2 @ (1 / np.add.reduceat(row_counts, starts)) / misfit_df
    # A few discrete rows can agree exactly by chance, so the misfit counts as two more errors.
    f_statistics = misfit_variances / (error_variances + 2 * misfit_variances / error_df)
    # Heavy tails reduce the degrees of freedom, so that an outlier is not taken for detail.
    squares = residuals**2 * row_counts
    kurtosis = (squares**2).mean(axis=1) / (squares.mean(axis=1) ** 2 + 1e-300)
    df_fractions = 2 / (2 + np.maximum(kurtosis - 3, 0) / width)
    p_values = fdtrc(df_fractions * misfit_df, df_fractions * error_df, f_statistics)
    excess_variances = (misfit_variances - error_variances) * misfit_df / row_counts.sum()
    return excess_variances * (p_values < config.LACK_OF_FIT_LEVEL)


def _estimate_pure_error(sums: Floats, weights: Floats) -> tuple[Floats, float]:
    """Return the two within-bin variances, averaged by `weights`, and Satterthwaite's df.

    Every bin in `sums` has at least two rows. Its weight is its share of the misfit, not of the
    rows, because the variance can differ by time: a baseline visit may hold most of the replicates
    and have no variance.
    """
    row_counts = sums[0]
    bin_df = row_counts - 1
    bin_variances = (sums[4:] - sums[2:4] ** 2 / row_counts) / bin_df
    fractions = weights / weights.sum()
    return bin_variances @ fractions, float(1 / (fractions**2 / bin_df).sum())
