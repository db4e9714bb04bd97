"""The planning tables: the precision of one group's curve, and the power of a two-arm test."""

from __future__ import annotations

from bisect import bisect_left
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.estimators.base import FittedModel
from fdmean.exceptions import DataError
from fdmean.inference.power import PilotComparison, PlannedStudy
from fdmean.messages import format_option, quote_value
from fdmean.plotting.fit_diagnostics import build_plan_spec
from fdmean.plotting.matplotlib_backend import draw_plot
from fdmean.plotting.power import build_power_spec
from fdmean.reporting.progress import show_progress
from fdmean.state import ComparisonState
from fdmean.validation import check_integer, ensure_list, is_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DESIGNS = ("common", "independent")
_MAX_SUBJECT_COUNT = 10**7
_MAX_VISIT_COUNT = 1000
# The number of visits at which the error floor is evaluated.
_DENSE_VISIT_COUNT = 200
# A study has enough visits if its error and band width are within this factor of their minima.
_ENOUGH_VISITS_RATIO = 1.25


class PlanTable(pd.DataFrame):
    """The table of `Fit.plan`. A table derived from it is an ordinary DataFrame."""

    def plot(  # type: ignore[override]
        self, ax: Axes | None = None, *, measure: str = "error", style: str = "colour"
    ) -> Axes:
        """Draw a measure against the number of visits, and circle the first with enough visits.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is a new figure.
        measure : {"error", "width", "detectable"}, default "error"
            The column to draw.
        style : {"colour", "journal"}, default "colour"
            As in `Curve.plot`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> ax = fit.plan(20, [4, 8], "common").plot(measure="width")
        """
        return draw_plot(build_plan_spec(self, measure, self.attrs["y"]), ax, style)


class PowerTable(pd.DataFrame):
    """The table of `Comparison.plan`. A table derived from it is an ordinary DataFrame."""

    def plot(self, ax: Axes | None = None, *, style: str = "colour") -> Axes:  # type: ignore[override]
        """Draw the power against the number of subjects, with a line for each difference.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is a new figure.
        style : {"colour", "journal"}, default "colour"
            As in `Curve.plot`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> comparison = fdmean.compare(data, "target", "s1")
        >>> ax = comparison.plan([20, 40, 80], difference=[0.3, 0.5]).plot()
        """
        return draw_plot(build_power_spec(self, self.attrs["y"]), ax, style)


def build_plan_table(
    pilot: FittedModel, subjects: Any, visits: Any, design: Any, outcome_name: str
) -> PlanTable:
    """Validate the arguments of `Fit.plan` and return its table."""
    designs = _DESIGNS if design is None else ensure_list(design)
    if not designs or any(name not in _DESIGNS for name in designs):
        raise DataError(
            f'design must be "common" or "independent", but it is {quote_value(design)}.',
            code="invalid-argument",
        )
    subject_counts = _parse_counts("subjects", subjects, 2, _MAX_SUBJECT_COUNT)
    # A common schedule of one visit does not identify a curve.
    min_visit_count = 2 if set(designs) == {"common"} else 1
    visit_counts = _parse_counts("visits", visits, min_visit_count, _MAX_VISIT_COUNT)
    source_options = [True, False] if pilot.has_source_prior else [False]

    scenarios = list(product(designs, subject_counts, source_options))
    rows = []
    for design_name, subject_count, uses_sources in show_progress(scenarios, None, "Planning"):
        rows += _build_plan_rows(pilot, design_name, subject_count, visit_counts, uses_sources)
    table = PlanTable(rows)
    table.attrs["y"] = outcome_name
    return table


def _build_plan_rows(
    pilot: FittedModel, design: str, subject_count: int, visit_counts: list[int], uses_sources: bool
) -> list[dict[str, Any]]:
    """Return the plan's row for each of `visit_counts` that is valid under `design`."""
    is_common = design == "common"
    visit_counts = [count for count in visit_counts if count > 1 or not is_common]
    precisions = {
        count: pilot.compute_expected_precision(subject_count, count, is_common, uses_sources)
        for count in {*visit_counts, _DENSE_VISIT_COUNT}
    }
    min_error = min(precision.mean_squared_error for precision in precisions.values())
    min_width = min(precision.band_width for precision in precisions.values())
    rows = []
    for visit_count in visit_counts:
        precision = precisions[visit_count]
        # A short schedule can have a small error by chance, so its band must be narrow too.
        has_enough_visits = (
            precision.mean_squared_error <= _ENOUGH_VISITS_RATIO * min_error
            and precision.band_width <= _ENOUGH_VISITS_RATIO * min_width
        )
        rows.append(
            {
                "design": design,
                "subjects": subject_count,
                "visits": visit_count,
                "sources": uses_sources,
                "error": precision.mean_squared_error,
                "width": precision.band_width,
                "detectable": precision.detectable_change,
                "floor": min_error,
                "enough_visits": has_enough_visits,
            }
        )
    return rows


def _parse_counts(name: str, values: Any, minimum: int, maximum: int) -> list[int]:
    """Return the argument `name`, one integer or several, as a sorted list without duplicates."""
    # An empty list is checked as if it were a value, so that check_integer rejects it.
    candidates = ensure_list(values) or [values]
    return sorted({check_integer(name, value, minimum, maximum) for value in candidates})


def build_pilot_comparison(
    state: ComparisonState, scaled_times: Floats, weights: Floats
) -> PilotComparison:
    """Return `state` as a pilot for a test of the contrast's weighted mean over `scaled_times`."""
    metadata = state.metadata
    schema = metadata.schema
    subject_counts = metadata.group_counts.subject_counts[:2].astype(float)
    cluster_counts = metadata.group_counts.cluster_counts
    if cluster_counts is None:
        # Each subject is a cluster. Dropouts contribute no degrees of freedom.
        arm_cluster_counts = [
            weights @ group_support.count_attending(scaled_times)
            for group_support in metadata.support.groups
        ]
        shared_cluster_count = 0
    else:
        arm_cluster_counts = list(cluster_counts.diagonal())
        shared_cluster_count = cluster_counts[0, 1]
    clusters_per_subject = float(
        np.sum(arm_cluster_counts / subject_counts) - shared_cluster_count / subject_counts.mean()
    )

    # Paired arms estimate one mean difference, and independent arms estimate two means.
    model_df = 1 if shared_cluster_count else 2
    if schema.baseline_time is not None:
        model_df += 1
    if schema.columns.cluster is None:
        model_df += len(schema.term_names)
    return PilotComparison(
        state.contrast.curves,
        state.scale,
        scaled_times,
        weights,
        subject_counts,
        clusters_per_subject,
        model_df,
    )


def build_power_table(
    pilot: PilotComparison,
    subjects: Any,
    difference: Any,
    power: Any,
    level: float,
    contrast_name: str,
) -> PowerTable:
    """Validate the arguments of `Comparison.plan` and return its table."""
    is_ratio = pilot.scale != "difference"
    effect_sizes = _parse_effect_sizes(difference, is_ratio)
    if not (is_number(power) and 0 < power < 1):
        raise DataError(
            f"power must lie between 0 and 1, such as 0.8, but it is {quote_value(power)}.",
            code="invalid-argument",
        )
    requested_counts = []
    if subjects is not None:
        requested_counts = _parse_counts("subjects", subjects, 2, _MAX_SUBJECT_COUNT)

    rows = []
    for effect_size in effect_sizes:
        study = pilot.plan_study(effect_size)
        subject_counts = requested_counts or [_find_sample_size(study, effect_size, power, level)]
        for subject_count in subject_counts:
            se = study.compute_se(subject_count)
            if is_ratio:  # Convert from the log scale by the delta method.
                se *= effect_size
            rows.append((subject_count, effect_size, se, study.compute_power(subject_count, level)))
    table = PowerTable(rows, columns=["subjects", "difference", "se", "power"])
    table.attrs["y"] = contrast_name
    return table


def _parse_effect_sizes(difference: Any, is_ratio: bool) -> list[float]:
    """Return `difference`, one number or several, as a sorted list without duplicates."""
    values = ensure_list(difference)
    if not values or not all(is_number(value) and (value > 0 or not is_ratio) for value in values):
        expected = "a ratio above zero" if is_ratio else "a number in the units of the outcome"
        raise DataError(
            f"State the {format_option('difference')} that the study should detect: {expected}, or "
            f"several. It is {quote_value(difference)}.",
            code="invalid-argument",
        )
    return sorted(set(map(float, values)))


def _find_sample_size(study: PlannedStudy, effect_size: float, power: float, level: float) -> int:
    """Return the smallest number of subjects per arm, at least 2, that attains `power`."""
    compute_power = partial(study.compute_power, level=level)
    subject_count = bisect_left(range(_MAX_SUBJECT_COUNT + 1), power, lo=2, key=compute_power)
    if subject_count > _MAX_SUBJECT_COUNT:
        raise DataError(
            f"No study of up to {_MAX_SUBJECT_COUNT:,} subjects in each group has a power of "
            f"{power:g} against a difference of {effect_size:g}. State a larger one.",
            code="unattainable-power",
        )
    return subject_count
