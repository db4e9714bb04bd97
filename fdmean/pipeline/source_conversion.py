"""Convert a fit or a reference to means at numeric times of another table."""

from dataclasses import dataclass, replace

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.core.support import GroupSupport
from fdmean.estimators.estimates import ExternalMeans
from fdmean.exceptions import DataError
from fdmean.inference.curve import NumericCurve
from fdmean.messages import format_option, get_phrase
from fdmean.preprocessing import TimeAxis, TimeType
from fdmean.preprocessing.parsing.durations import MICROSECONDS_PER_UNIT
from fdmean.preprocessing.parsing.labels import Label
from fdmean.preprocessing.parsing.time_axis import is_outside_range
from fdmean.preprocessing.parsing.visit_labels import LABEL_FORMAT_UNITS
from fdmean.preprocessing.reference import Reference
from fdmean.results.fit import Fit

MAX_REPEATED_CYCLES = 40  # Of a periodic source, over the range of a target that is not periodic.
MAX_FILLED_GAP_FRACTION = 1 / 64  # Of the source's range: shorter gaps count as observed.


@dataclass(frozen=True, eq=False)
class ExternalSource:
    """A source without rows. Its times are numeric times of the table, not scaled times."""

    name: Label
    kind: str  # "fit" or "reference", followed by ", no se" without standard errors.
    means: ExternalMeans
    subject_count: int = 0
    row_count: int = 0


def convert_external_source(
    source: Fit | Reference, name: Label, time_axis: TimeAxis, domain: tuple[float, float]
) -> ExternalSource:
    """Return the part of `source` within `domain`, in numeric times. A cycle uses all of it."""
    if isinstance(source, Fit):
        converted = _convert_fit(source, name, time_axis)
    else:
        converted = _convert_reference(source, name, time_axis)
    return converted if time_axis.period else _restrict_to_domain(converted, *domain)


def _convert_reference(reference: Reference, name: Label, time_axis: TimeAxis) -> ExternalSource:
    kind = "reference, no se" if reference.se is None else "reference"
    numeric_times = _convert_times(reference.numeric_times, reference.time_type, name, time_axis)
    return ExternalSource(name, kind, ExternalMeans(numeric_times, reference.means, reference.se))


def _convert_fit(fit: Fit, name: Label, time_axis: TimeAxis) -> ExternalSource:
    """Evaluate the target-only curve of `fit` where it had rows, so nothing is borrowed twice."""
    metadata = fit.state.metadata
    curve = fit._target_only_curve
    source_axis = metadata.schema.time_axis
    support = metadata.support.groups[0]
    if not support.span:
        raise DataError(
            f"The source {name!r} has only one visit, and a source needs two or more.",
            code="single-visit",
        )
    scaled_times = _select_observed_times(curve, support)
    # Round to the resolution of the source's time type.
    scaled_times = np.unique(source_axis.to_scaled(source_axis.from_scaled(scaled_times)))
    source_times = source_axis.start + source_axis.width * scaled_times
    numeric_times = _convert_times(source_times, source_axis.time_type, name, time_axis)
    if source_axis.period:
        period = source_axis.period * float(np.ptp(numeric_times) / np.ptp(scaled_times))
        if time_axis.period:
            _check_same_period(period, name, time_axis.period * time_axis.width)
        else:
            indices, numeric_times = _repeat_cycle(numeric_times, period, name, time_axis)
            scaled_times = scaled_times[indices]

    group_counts = metadata.group_counts
    means = ExternalMeans(numeric_times, curve(scaled_times), has_link=not curve.family.is_identity)
    if curve.error_spline is not None:
        covariance_factor = curve.evaluate_errors(scaled_times)
        means = replace(
            means,
            se=np.linalg.norm(covariance_factor, axis=1),
            covariance_factor=covariance_factor,
            subject_count=float(group_counts.effective_sizes[0]),
        )
    variation = fit.state.model.compute_subject_variation(scaled_times)
    if variation is not None:
        means = replace(
            means,
            subject_covariance_factor=variation.covariance_factor,
            between_variance_fraction=variation.between_variance_fraction,
        )
    kind = "fit, no se" if curve.error_spline is None else "fit"
    subject_count = int(group_counts.subject_counts[0])
    return ExternalSource(name, kind, means, subject_count, int(group_counts.row_counts[0]))


def _select_observed_times(curve: NumericCurve, support: GroupSupport) -> Floats:
    """Return scaled times, in any order, at which rows support `curve`."""
    if len(support.visit_times):
        return support.visit_times
    grid = curve.build_grid(support.start, support.start + support.span)
    observed_times = support.observed_times
    if observed_times is None:
        return grid[~support.is_extrapolated(grid)]
    # The observed times are stored coarsely, so grid points between close ones count too.
    next_indices = np.searchsorted(observed_times, grid).clip(1, len(observed_times) - 1)
    gap_widths = np.diff(observed_times)[next_indices - 1]
    is_in_short_gap = gap_widths < support.span * MAX_FILLED_GAP_FRACTION
    return np.append(observed_times, grid[is_in_short_gap & (grid < observed_times[-1])])


def _check_same_period(source_period: float, name: Label, target_period: float) -> None:
    """Raise a `DataError` if the two periods, in numeric time, differ."""
    if not np.isclose(source_period, target_period, rtol=1e-3):
        raise DataError(
            f"The source {name!r} repeats with another period than this fit: "
            f"{source_period / target_period:.3g} times as long. Use one period for both.",
            code="source-period",
        )


def _repeat_cycle(
    numeric_times: Floats, period: float, name: Label, time_axis: TimeAxis
) -> tuple[Ints, Floats]:
    """Repeat one cycle's `numeric_times` over the range of `time_axis`.

    Return each repeated time's index in `numeric_times`, and the repeated times in ascending order.
    """
    offsets = np.array([time_axis.start, time_axis.end]) - numeric_times[0]
    first_cycle, last_cycle = offsets // period
    if last_cycle - first_cycle > MAX_REPEATED_CYCLES:
        raise DataError(
            f"The source {name!r} repeats {last_cycle - first_cycle:,.0f} times over these rows. "
            f"Fit them as a cycle too, with {get_phrase('cycle', period='...')}.",
            code="source-period",
        )
    cycle_starts = period * np.arange(first_cycle, last_cycle + 1)
    times, flat_indices = np.unique(np.add.outer(cycle_starts, numeric_times), return_index=True)
    is_inside = ~is_outside_range(times, time_axis.start, time_axis.end)
    return flat_indices[is_inside] % len(numeric_times), times[is_inside]


def _convert_times(
    source_times: Floats, source_type: TimeType, name: Label, time_axis: TimeAxis
) -> Floats:
    """Convert the numeric times of a source, of `source_type`, to those of `time_axis`."""
    target_type = time_axis.time_type
    kinds = {source_type.kind, target_type.kind}
    if len(kinds) > 1 and kinds != {"date", "timestamp"}:
        raise DataError(
            f"The times of the source {name!r} are {source_type.kind}s, but those in column "
            f"{time_axis.name!r} are {target_type.kind}s. Give both the same kind of time, counted "
            "from the same start.",
            code="source-times",
        )
    try:
        numeric_times = target_type.to_numeric(source_type.from_numeric(source_times))
    except DataError as error:
        raise DataError(
            f"The times of the source {name!r} do not suit the table. {error}", code="source-times"
        ) from None
    # Visit labels such as "Week 4" and "Day 28" count in their own units.
    source_unit = LABEL_FORMAT_UNITS.get(source_type.time_format or "")
    target_unit = LABEL_FORMAT_UNITS.get(target_type.time_format or "")
    if not (source_unit and target_unit):
        return numeric_times
    return numeric_times * (MICROSECONDS_PER_UNIT[source_unit] / MICROSECONDS_PER_UNIT[target_unit])


def _restrict_to_domain(source: ExternalSource, start: float, end: float) -> ExternalSource:
    """Drop the means of `source` outside the numeric times from `start` to `end`."""
    means = source.means
    is_inside = ~is_outside_range(means.t, start, end)
    if len(np.unique(means.t[is_inside])) < 2:
        raise DataError(
            f"The source {source.name!r} has fewer than two times within the fit's range. Check "
            f"that its times have the table's unit, and any {format_option('domain')}.",
            code="source-range",
        )

    def select_rows(values: Floats | None) -> Floats | None:
        return None if values is None else values[is_inside]

    restricted_means = replace(
        means,
        t=means.t[is_inside],
        y=means.y[is_inside],
        se=select_rows(means.se),
        covariance_factor=select_rows(means.covariance_factor),
        subject_covariance_factor=select_rows(means.subject_covariance_factor),
    )
    return replace(source, means=restricted_means)
