"""Detect sources that repeat each other, or that were fitted to rows of the current table."""

import numpy as np

from fdmean.core.arrays import Bools, Floats
from fdmean.core.group_statistics import GroupStatistics
from fdmean.core.scaling import Scaling
from fdmean.core.subsampling import MAX_TARGET_SUBJECTS
from fdmean.exceptions import DataError
from fdmean.formatting import warn
from fdmean.messages import format_option, get_phrase
from fdmean.preprocessing import ValidatedData
from fdmean.preprocessing.parsing.labels import Label
from fdmean.preprocessing.reference import Reference
from fdmean.results.fit import Fit

NamedSource = tuple[Label | None, Fit | Reference]  # The name is None unless the user gave one.

_MOMENT_TOLERANCE = 1e-9  # Relative to the standard deviation of y.


def drop_duplicate_sources(sources: list[NamedSource]) -> list[NamedSource]:
    """Keep one of each set of duplicates: the first that has standard errors, or else the first."""
    retained: list[NamedSource] = []
    for name, source in sources:
        for index, (_, earlier_source) in enumerate(retained):
            if _is_duplicate(source, earlier_source):
                if _has_standard_errors(source) and not _has_standard_errors(earlier_source):
                    retained[index] = (name, source)
                break
        else:
            retained.append((name, source))
    return retained


def check_rows_are_new(
    fit: Fit, name: Label | None, data: ValidatedData, target_count: int
) -> None:
    """Raise a `DataError` if the source `fit` has the counts and moments of a group in `data`.

    `name` is the name that the user gave the fit, which overrides a match of labels.
    """
    statistics = data.sample.statistics
    fit_counts = fit.state.metadata.group_counts
    fit_label = fit.state.metadata.schema.group_labels[0]
    has_same_size = statistics.row_counts == fit_counts.row_counts[0]
    has_same_size &= statistics.subject_counts == fit_counts.subject_counts[0]
    has_same_label = np.array([label == fit_label for label in data.schema.group_labels])
    has_same_label &= name is None
    has_same_values = _match_values(fit, statistics)
    if has_same_values is None:
        if (has_same_size & has_same_label).any():
            _warn_of_possible_duplicate(fit_label)
        return

    # Counts and events can have equal moments by chance, so their label must match too.
    is_binary = (statistics.y_min == 0) & (statistics.y_max == 1)
    needs_label = is_binary | (not _has_identity_link(fit))
    is_match = has_same_size & has_same_values & (has_same_label | ~needs_label)
    if not is_match.any():
        return
    index = is_match.argmax()
    consequence = "would borrow from itself" if index < target_count else "would count twice"
    override = f" If they are others, name it: {get_phrase('named')}." if needs_label[index] else ""
    raise DataError(
        f"A fit in {format_option('sources')} was made from the rows of group "
        f"{data.schema.group_labels[index]!r} in this table, which {consequence}. "
        f"Take that fit out.{override}",
        code="self-borrowing",
    )


def _match_values(fit: Fit, statistics: GroupStatistics) -> Bools | None:
    """Return whether each group's y matches that of `fit`, or None if the fit saved too little."""
    moments = _get_moments(fit)
    if moments is not None:
        return _match_moments(statistics.y_mean, statistics.y_sd, moments)
    scaling = fit.state.model.scaling
    if scaling is None:
        return None
    return _match_link_mean(statistics, scaling, fit.state.metadata.group_counts.row_counts[0])


def _has_identity_link(fit: Fit) -> bool:
    return fit.state.model.curve.family.is_identity


def _has_standard_errors(source: Fit | Reference) -> bool:
    if isinstance(source, Reference):
        return source.se is not None
    return source.state.model.curve.error_spline is not None


def _is_duplicate(first: Fit | Reference, second: Fit | Reference) -> bool:
    """Return whether two sources hold the same data, which would count as two that agree."""
    if isinstance(first, Reference) and isinstance(second, Reference):
        has_same_times = np.array_equal(first.numeric_times, second.numeric_times)
        return has_same_times and np.array_equal(first.means, second.means)
    if isinstance(first, Fit) and isinstance(second, Fit):
        has_same_curve = np.array_equal(
            first._target_only_curve.mean.c, second._target_only_curve.mean.c
        )
        return has_same_curve or _have_same_rows(first, second)
    return False


def _have_same_rows(first: Fit, second: Fit) -> bool:
    """Return whether two Gaussian fits, by any methods, have equal counts, range and moments."""
    first_moments = _get_moments(first)
    second_moments = _get_moments(second)
    if first_moments is None or second_moments is None:
        return False
    if not (_has_identity_link(first) and _has_identity_link(second)):
        return False
    mean, sd = first_moments
    if np.isclose(sd**2, mean * (1 - mean)):  # A 0/1 outcome can match by chance.
        return False
    has_same_moments = bool(_match_moments(np.array(mean), np.array(sd), second_moments))
    return has_same_moments and _get_size_and_range(first) == _get_size_and_range(second)


def _get_size_and_range(fit: Fit) -> tuple[float, ...]:
    """Return the target's subject count, row count, and first and last numeric time."""
    counts = fit.state.metadata.group_counts
    return counts.subject_counts[0], counts.row_counts[0], counts.start[0], counts.end[0]


def _get_moments(fit: Fit) -> tuple[float, float] | None:
    """Return the mean and SD of the target's y, or None if an older saved fit lacks them."""
    if fit.state.metadata.outcome_moments:
        return fit.state.metadata.outcome_moments
    if fit._rows is not None and fit._rows.target is not None:
        return float(fit._rows.target.y.mean()), float(fit._rows.target.y.std())
    return None


def _match_moments(mean: Floats, sd: Floats, fit_moments: tuple[float, float]) -> Bools:
    """Return whether each `mean` and `sd` equal `fit_moments` to rounding."""
    fit_mean, fit_sd = fit_moments
    return np.hypot(mean - fit_mean, sd - fit_sd) <= _MOMENT_TOLERANCE * fit_sd


def _match_link_mean(statistics: GroupStatistics, scaling: Scaling, row_count: int) -> Bools:
    """Compare each group's mean with that at `scaling.center`, which adds half an event."""
    fit_mean = scaling.compute_mean(np.zeros(1))
    event_tolerance = (scaling.event_size + 2 * fit_mean) / scaling.typical_exposure
    tolerance = event_tolerance / min(row_count, MAX_TARGET_SUBJECTS)
    return np.abs(statistics.y_mean - fit_mean) <= tolerance


def _warn_of_possible_duplicate(label: Label) -> None:
    warn(
        f"A fit in {format_option('sources')} has the label and the numbers of subjects and rows "
        f"of group {label!r} in this table, and its file is too old to show whether the values "
        "are the same. If they are, take that fit out. If they are others, name it: "
        f"{get_phrase('named')}.",
        code="possible-self-borrowing",
    )
