"""The tables of a curve's changes, areas, peaks and crossings. `Curve` documents their columns."""

from typing import Any

import numpy as np
import pandas as pd

from fdmean.exceptions import DataError
from fdmean.inference import functionals
from fdmean.inference.distributions import compute_abs_t_statistic, compute_t_p_value
from fdmean.inference.simultaneous import ErrorDraws, compute_null_statistic
from fdmean.messages import quote_value
from fdmean.reporting.time_domain import CurveDomain
from fdmean.reporting.transforms import Transform, build_estimate_columns, wrap_transform
from fdmean.validation import check_level, is_number, require_boolean


def build_change_table(
    domain: CurveDomain, a: Any, b: Any, level: float, transform: Transform
) -> pd.DataFrame:
    """Return the one-row table of ``domain.curve`` at time `b` minus its value at time `a`."""
    curve = domain.curve
    observed_range = (domain.support.start, domain.support.end)
    start_time, end_time, start, end = domain.parse_endpoints(a, b, observed_range)
    change = functionals.compute_change(curve, start, end, check_level(level))
    df = curve.compute_weighted_df(np.array([start, end]), np.ones(2))
    p_value = compute_t_p_value(df, compute_abs_t_statistic(change.estimate, change.se))
    columns = build_estimate_columns(change, transform)
    return pd.DataFrame({"start": start_time, "end": end_time, **columns, "p_value": p_value})


def build_area_table(
    domain: CurveDomain,
    a: Any,
    b: Any,
    per: str | None,
    level: float,
    transform: Transform,
    has_null_value: bool,
) -> pd.DataFrame:
    """Return the one-row table of the integral of ``domain.curve`` from time `a` to time `b`.

    `has_null_value` is true for a comparison or a derivative. The table has a p-value for those
    curves and for a Gaussian mean; other means cannot be negative, so zero is no useful null.
    """
    curve = domain.curve
    domain_length, time_unit = domain.axis.measure_span(per)
    start_time, end_time, start, end = domain.parse_endpoints(a, b, domain.default_range)
    level = check_level(level)
    average = functionals.compute_average(curve, start, end, level, wrap_transform(transform))
    area = average.scale_by(domain_length * (end - start))
    table = pd.DataFrame({"start": start_time, "end": end_time, **build_estimate_columns(area)})
    if time_unit:
        table["per"] = time_unit
    if not has_null_value and not curve.family.is_identity:
        return table
    if transform is not None:  # The test is of the untransformed average.
        average = functionals.compute_average(curve, start, end, level)
    df = curve.compute_weighted_df(*functionals.build_quadrature(curve, start, end))
    statistic = compute_null_statistic(curve, average.estimate, average.se)
    table["p_value"] = compute_t_p_value(df, statistic)
    return table


def build_peak_table(
    domain: CurveDomain,
    draws: ErrorDraws,
    between: Any,
    level: float,
    lowest: bool,
    transform: Transform,
) -> pd.DataFrame:
    """Return the time and height of the maximum, or the `lowest` point, of the curve of `draws`."""
    start, end = domain.parse_search_range(between)
    level = check_level(level)
    sign = -1.0 if require_boolean("lowest", lowest) else 1.0
    peak = functionals.find_peak(draws, start, end, level, sign, wrap_transform(transform))
    if between is None:  # An explicit range was checked when it was parsed.
        domain.warn_if_extrapolated(np.array([peak.time.estimate]))
    time_table = domain.build_time_table([peak.time], None if between is None else start)
    rows = [list(time_table.iloc[0]), peak.height]
    table = pd.DataFrame(rows, index=["time", "height"], columns=time_table.columns)
    return table.assign(at_edge=peak.is_at_edge)


def build_crossing_table(
    domain: CurveDomain, value: float, between: Any, level: float
) -> pd.DataFrame:
    """Return a row for each time at which ``domain.curve`` crosses `value`, in time order."""
    start, end = domain.parse_search_range(between)
    if not is_number(value):
        raise DataError(
            f"value must be one number in the curve's units, but it is {quote_value(value)}.",
            code="invalid-argument",
        )
    level = check_level(level)
    crossings = functionals.find_crossings(domain.curve, float(value), start, end, level)
    intervals = [crossing.time for crossing in crossings]
    table = domain.build_time_table(intervals, None if between is None else start)
    table["direction"] = np.where([crossing.is_rising for crossing in crossings], "up", "down")
    table["open_ended"] = np.array([crossing.is_open_ended for crossing in crossings], dtype=bool)
    return table.sort_values("estimate", ignore_index=True)
