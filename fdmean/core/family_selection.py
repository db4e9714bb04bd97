"""The rule by which ``family="auto"`` selects a family from the values of the outcome.

Events out of trials, which includes 0 and 1, are binomial. Any other outcome is Gaussian unless
zero limits its distribution, which is shown by one of:

1. an exposure;
2. right-skewed residuals that are large relative to the mean;
3. a variance that increases with a mean that changes many-fold;
4. counts that are often zero, or small with Poisson noise.

It then has a log link, with the Poisson family for counts and the positive family for amounts.

Negative values select the Gaussian family if they are common, or as frequent as a Gaussian tail
predicts. Otherwise they are ignored, like a few other exceptions, so the selected family may
exclude some of the values. The caller must check its bounds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block import Block, iter_groups
from fdmean.core.families import BINOMIAL, GAUSSIAN, PERCENT, POISSON, POSITIVE, Family
from fdmean.core.group_statistics import GroupStatistics

# A few rows must not decide the family. "A few" is 2% of the rows, or 3 rows if that is more, but
# never over 10%. Negative values among counts are exceptions up to that 10%.
EXCEPTION_FRACTION = 0.02
EXCEPTION_ROWS = 3
MAX_EXCEPTION_FRACTION = 0.1
# Values are capped this many sd above the mean. That limits an outlier but keeps a skewed tail.
OUTLIER_SD = 4.0
# One-sided test levels for the number of negative values under a Gaussian, and of values above 1
# under a Poisson. A rejection refuses the table. The second is lower since rare counts are usual.
GAUSSIAN_TAIL_LEVEL = 0.02
POISSON_TAIL_LEVEL = 1e-3

# Questionnaire scores with a floor have a skewness up to 0.9, and a log-normal with sd 0.6 has 2.
MIN_SKEWNESS = 1.0
# With a smaller coefficient of variation, zero is over 2.5 sd away and does not limit the values.
MIN_VARIATION = 0.4
# Over a smaller ratio of the largest to the smallest mean, a constant variance is adequate.
MIN_MEAN_RATIO = 8.0

# Dispersion is a variance over the mean. That of Poisson noise is 1, and these limits allow for
# its sampling error in 60 rows. Within subjects, most rating scales are below the lower limit.
MIN_POISSON_DISPERSION = 0.6
MAX_POISSON_DISPERSION = 1.6
# Above this dispersion, Poisson noise is under a tenth of the variance of large integers.
MAX_COUNT_DISPERSION = 10.0
# Above this mean, Poisson counts have a skewness under 0.3 and are close to Gaussian.
MAX_SMALL_COUNT = 12.0
# The floor of a questionnaire score usually holds a smaller fraction of the rows.
MIN_ZERO_FRACTION = 0.25
# Below this event proportion the logit and log links nearly agree, so either family is suitable.
COMMON_EVENT_PROPORTION = 0.25

MAX_TIME_BINS = 32  # in each group; the rows of a bin are taken to share a mean
MIN_BIN_ROWS = 10  # on average

_ROUNDING_TOLERANCE = 1e-9  # relative


@dataclass(frozen=True, eq=False)
class _Moments:
    """The moments of y about the means of its time bins."""

    bins: Ints  # (rows,) each row's time bin
    bin_means: Floats  # (bins,)
    bin_variances: Floats  # (bins,)
    mean: float
    variance: float
    skewness: float

    @property
    def variation(self) -> float:
        """The coefficient of variation of the residuals."""
        return float(np.sqrt(self.variance) / self.mean)


def select_family(block: Block, statistics: GroupStatistics, targets: Sequence[int]) -> Family:
    """Select the family of the `targets`, of whose subjects `block` is a weighted subset.

    The other groups in `statistics` matter only if the targets are constant at 0 or 100.
    """
    target_statistics = statistics.select_groups(targets)
    has_percent_codes = is_percent_coded(target_statistics) or is_percent_coded(statistics)
    if block.exposure is None and has_percent_codes:
        return PERCENT
    if not (target_statistics.y_min.any() or target_statistics.y_max.any()):
        return _select_from_range(statistics)

    negative_fraction = _compute_row_fraction(block, block.y < 0)
    if negative_fraction > MAX_EXCEPTION_FRACTION:
        return GAUSSIAN
    tolerance = _compute_tolerance(int(target_statistics.row_counts.sum()))
    clipped_block = replace(block, y=np.maximum(block.y, 0))
    family = _select_for_nonnegative(clipped_block, target_statistics, tolerance)
    if family.is_identity or not negative_fraction:
        return family
    if not family.is_discrete and negative_fraction > tolerance:
        return GAUSSIAN
    return GAUSSIAN if _are_negatives_gaussian(block, family) else family


def mark_fractions(values: Floats) -> Bools:
    """Mark the values that differ from an integer by more than rounding error."""
    return ~np.isclose(values, np.rint(values), rtol=_ROUNDING_TOLERANCE, atol=0)


def is_percent_coded(statistics: GroupStatistics) -> bool:
    """Return whether no and yes are coded as 0 and 100."""
    return has_two_values(statistics, 0, 100)


def has_two_values(statistics: GroupStatistics, low: float, high: float) -> bool:
    """Return whether the groups together hold both `low` and `high`, and no other value."""
    if (statistics.y_min.min(), statistics.y_max.max()) != (low, high):
        return False
    # Only a distribution on the two ends of a range attains this variance.
    largest_variance = (statistics.y_mean - low) * (high - statistics.y_mean)
    return bool(np.allclose(statistics.y_sd**2, largest_variance, rtol=_ROUNDING_TOLERANCE, atol=0))


def bin_rows_by_time(block: Block) -> tuple[Ints, Floats]:
    """Return each row's time bin within its group, and each bin's mean. A visit is never split."""
    group_bins = []
    for group_index, group_block in iter_groups(block):
        bin_count = np.clip(len(group_block.t) // MIN_BIN_ROWS, 1, MAX_TIME_BINS)
        rank = np.searchsorted(np.sort(group_block.t), group_block.t)
        group_bins.append(group_index * MAX_TIME_BINS + rank * bin_count // len(group_block.t))
    bins = np.concatenate(group_bins)
    bins = np.cumsum(np.bincount(bins) > 0)[bins] - 1
    weight = block.expand_to_rows(block.weight)
    return bins, np.bincount(bins, weight * block.y) / np.bincount(bins, weight)


def _select_for_nonnegative(block: Block, statistics: GroupStatistics, tolerance: float) -> Family:
    """Select the family of non-negative values, ignoring a `tolerance` fraction of exceptions."""
    counts = block.y if block.exposure is None else block.y * block.exposure
    is_integer = _compute_row_fraction(block, mark_fractions(counts)) <= tolerance
    log_family = POISSON if is_integer else POSITIVE
    if block.exposure is not None:
        has_trials = is_integer and _has_trials(block, statistics, tolerance)
        return BINOMIAL if has_trials else log_family
    if is_integer and _is_binary(block, statistics, tolerance):
        return BINOMIAL
    if _is_mostly_binary_percent(block, tolerance):
        return PERCENT
    if 0 < _compute_row_fraction(block, block.y > 0) <= 2 * tolerance:
        return log_family  # The only non-zero values would be capped as outliers.

    block = _cap_outliers(block, tolerance)
    moments = _compute_moments(block)
    if moments.variance <= (_ROUNDING_TOLERANCE * moments.mean) ** 2:
        return GAUSSIAN
    dispersion, df = _compute_within_dispersion(block, moments)
    # In a small table, the dispersion must also be two standard errors below 1 to exclude counts.
    is_count = is_integer and dispersion > min(MIN_POISSON_DISPERSION, 1 - 2 * np.sqrt(2 / df))
    is_skewed = moments.skewness > MIN_SKEWNESS and moments.variation > MIN_VARIATION
    needs_log_link = (
        is_skewed
        or _has_power_variance(moments, power=1 if is_count else 2)
        or (is_count and _are_small_counts(block, moments, dispersion))
    )
    if not needs_log_link:
        return GAUSSIAN
    has_small_values = _compute_row_fraction(block, block.y < MAX_SMALL_COUNT) > tolerance
    is_rounded_amount = dispersion > MAX_COUNT_DISPERSION and not has_small_values
    return POISSON if is_count and not is_rounded_amount else POSITIVE


def _compute_tolerance(row_count: int) -> float:
    """Return the fraction of `row_count` rows that may be exceptions."""
    fraction = max(EXCEPTION_FRACTION, (EXCEPTION_ROWS + 0.5) / row_count)  # 0.5 avoids ties
    return min(fraction, MAX_EXCEPTION_FRACTION)


def _select_from_range(statistics: GroupStatistics) -> Family:
    """Select by the range of all groups, for targets that are zero throughout."""
    if statistics.y_min.min() < 0:
        return GAUSSIAN
    return BINOMIAL if statistics.y_max.max() <= 1 else POISSON


def _compute_row_fraction(block: Block, row_mask: Bools) -> float:
    """Return the weighted fraction of the rows that are in `row_mask`."""
    return _compute_mean(block, row_mask.astype(float))


def _compute_mean(block: Block, values: Floats) -> float:
    """Return the mean of `values` over rows, with the subjects' weights."""
    return float(np.average(values, weights=block.expand_to_rows(block.weight)))


def _has_trials(block: Block, statistics: GroupStatistics, tolerance: float) -> bool:
    """Return whether the exposure is a number of trials that limits the integer counts."""
    assert block.exposure is not None
    if _compute_row_fraction(block, mark_fractions(block.exposure)) > tolerance:
        return False
    if _compute_row_fraction(block, block.y > 1) > tolerance:
        return False
    if statistics.y_max.max() <= 1:
        return _compute_row_fraction(block, block.y > 0.5) > tolerance
    if (block.exposure == 1).all():
        return _is_binary(block, statistics, tolerance)
    return _compute_mean(block, np.minimum(block.y, 1)) > COMMON_EVENT_PROPORTION


def _is_binary(block: Block, statistics: GroupStatistics, tolerance: float) -> bool:
    """Return whether integers are 0 or 1, apart from fewer rows than rare counts would have."""
    from scipy.special import pdtr

    if statistics.y_max.max() <= 1:
        return True
    excess_fraction = _compute_row_fraction(block, block.y > 1)
    zero_fraction = _compute_row_fraction(block, block.y == 0)
    if excess_fraction > tolerance or not zero_fraction:
        return False
    # The fraction above 1 of the Poisson distribution that has this fraction of zeros.
    expected_fraction = 1 - zero_fraction * (1 - np.log(zero_fraction))
    row_count = statistics.row_counts.sum()
    probability = pdtr(np.rint(excess_fraction * row_count), expected_fraction * row_count)
    return bool(probability < POISSON_TAIL_LEVEL and excess_fraction < expected_fraction / 2)


def _is_mostly_binary_percent(block: Block, tolerance: float) -> bool:
    """Return whether 0 and 100 are both common, and all but a few rows hold one of them."""
    zero_fraction = _compute_row_fraction(block, block.y == 0)
    hundred_fraction = _compute_row_fraction(block, block.y == 100)
    return min(zero_fraction, hundred_fraction) > tolerance >= 1 - zero_fraction - hundred_fraction


def _cap_outliers(block: Block, tolerance: float) -> Block:
    """Return `block` with y capped at `OUTLIER_SD` sd above the mean.

    The mean and sd are winsorized at the largest `tolerance` fraction, so that outliers do not
    raise the cap. No value below that fraction changes.
    """
    order = np.argsort(block.y)
    cumulative_weight = np.cumsum(block.expand_to_rows(block.weight)[order])
    quantile_weight = (1 - tolerance - _ROUNDING_TOLERANCE) * cumulative_weight[-1]
    quantile = block.y[order[np.searchsorted(cumulative_weight, quantile_weight)]]
    winsorized = np.minimum(block.y, quantile)
    mean = _compute_mean(block, winsorized)
    sd = np.sqrt(_compute_mean(block, (winsorized - mean) ** 2))
    return replace(block, y=np.minimum(block.y, max(quantile, mean + OUTLIER_SD * sd)))


def _compute_moments(block: Block) -> _Moments:
    """Return the moments of y about the means of its time bins, with the subjects' weights."""
    bins, bin_means = bin_rows_by_time(block)
    weight = block.expand_to_rows(block.weight)
    residual = block.y - bin_means[bins]
    variance = _compute_mean(block, residual**2)
    standardized = residual / (np.sqrt(variance) or 1.0)
    return _Moments(
        bins=bins,
        bin_means=bin_means,
        bin_variances=np.bincount(bins, weight * residual**2) / np.bincount(bins, weight),
        mean=_compute_mean(block, block.y),
        variance=variance,
        skewness=_compute_mean(block, standardized**2 * standardized),
    )


def _compute_within_dispersion(block: Block, moments: _Moments) -> tuple[float, float]:
    """Return the variance of y within subjects, relative to that of Poisson counts, and its df.

    Given a subject's total, Poisson counts are multinomial, in proportion to the bins' means. If
    too few subjects have repeated rows, return the dispersion about the bins' means instead.
    """
    row_means = moments.bin_means[moments.bins]
    expected_totals = block.expand_to_rows(block.sum_per_subject(row_means))
    proportions = row_means / np.where(expected_totals > 0, expected_totals, 1)
    fitted = proportions * block.expand_to_rows(block.sum_per_subject(block.y))
    df_fractions = 1 - 1 / np.bincount(moments.bins)  # Each bin's mean uses a degree of freedom.
    poisson_variances = fitted * (1 - proportions) * df_fractions[moments.bins]
    df = float(np.sum(1 - proportions[fitted > 0]))
    if np.count_nonzero(poisson_variances) < MIN_BIN_ROWS:
        return moments.variance / moments.mean, float(len(block.y))
    residual_variance = _compute_mean(block, (block.y - fitted) ** 2)
    return residual_variance / _compute_mean(block, poisson_variances), df


def _has_power_variance(moments: _Moments, power: int) -> bool:
    """Return whether the mean changes many-fold, with a variance that follows mean ** `power`.

    The variance must be closer to proportional to that power than to constant, on the log scale.
    """
    has_variation = moments.bin_variances > (_ROUNDING_TOLERANCE * moments.bin_means) ** 2
    means = moments.bin_means[has_variation]
    if len(means) < 2 or means.max() < MIN_MEAN_RATIO * means.min():
        return False
    log_variances = np.log(moments.bin_variances[has_variation])
    return bool(np.var(log_variances - power * np.log(means)) < np.var(log_variances))


def _are_small_counts(block: Block, moments: _Moments, within_dispersion: float) -> bool:
    """Return whether integers are often zero, or are small and have Poisson noise."""
    if _compute_row_fraction(block, block.y == 0) > MIN_ZERO_FRACTION:
        return True
    if moments.mean >= MAX_SMALL_COUNT or within_dispersion > MAX_POISSON_DISPERSION:
        return False
    if moments.variance < MAX_POISSON_DISPERSION * moments.mean:
        return True
    # Subjects differ in their means. Negative binomial counts then have a skewness above their
    # coefficient of variation, whereas a score with a floor has about half of it.
    return moments.skewness > moments.variation


def _are_negatives_gaussian(block: Block, family: Family) -> bool:
    """Return whether the negative values are as frequent as Gaussian time bins would make them.

    `family` is the one that the other values select.
    """
    from scipy.special import ndtr, pdtr, pdtrc

    moments = _compute_moments(block)
    # Events are not Gaussian if they have trials, an exposure or a mean that changes many-fold.
    has_varying_mean = moments.bin_means.max() > MIN_MEAN_RATIO * moments.bin_means.min()
    is_rate = block.exposure is not None
    if family.is_discrete and (family.has_trials or is_rate or has_varying_mean):
        return False
    limit = 0.0 if mark_fractions(block.y).any() else -0.5  # below which y is recorded as negative
    has_variation = moments.bin_variances > 0
    bin_sd = np.sqrt(moments.bin_variances[has_variation])
    probabilities = ndtr((limit - moments.bin_means[has_variation]) / bin_sd)
    expected_count = np.bincount(moments.bins)[has_variation] @ probabilities
    negative_count = np.count_nonzero(block.y < 0)
    lower_tail = pdtr(negative_count, expected_count)
    upper_tail = pdtrc(negative_count - 1, expected_count)
    return bool(min(lower_tail, upper_tail) > GAUSSIAN_TAIL_LEVEL)
