"""The public `Curve` class, which reports a numeric curve in the units of the input table."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
import pandas as pd

from fdmean.core.arrays import Bools, Floats
from fdmean.core.support import CommonSupport
from fdmean.exceptions import DataError
from fdmean.inference.curve import NumericCurve
from fdmean.inference.distributions import compute_t_critical_value, compute_t_p_value
from fdmean.inference.functionals import compute_band
from fdmean.inference.simultaneous import (
    ErrorDraws,
    MaxTDistribution,
    compute_band_multiplier,
    compute_joint_statistic,
    compute_null_statistic,
)
from fdmean.messages import format_option, get_phrase
from fdmean.plotting.curves import build_curve_spec
from fdmean.plotting.matplotlib_backend import draw_plot
from fdmean.preprocessing.new_subjects import compute_scaled_times
from fdmean.preprocessing.partition import TablePartition
from fdmean.reporting.labels import (
    format_group_name,
    format_outcome_name,
    format_percent,
    format_times,
    format_transformed_name,
)
from fdmean.reporting.time_domain import CurveDomain
from fdmean.reporting.transforms import Transform, apply_transform, build_estimate_columns
from fdmean.results import functional_tables, input_tables
from fdmean.state import FitMetadata
from fdmean.validation import check_level, is_number, require_boolean

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VISIT_TIME_TOLERANCE = 1e-6  # in scaled time


class Curve:
    """An estimated function of time with its uncertainty: a mean, a derivative or a contrast.

    `fdmean.fit` and `fdmean.compare` return curves; do not call the constructor. Times are passed
    and returned in the type of the table's time column, and ranges default to that of the target's
    rows. Intervals take the subject as the sampling unit. A curve is immutable.

    Examples
    --------
    >>> import fdmean, numpy as np
    >>> fit = fdmean.datasets.covid().fdmean.fit(target="us-states")
    >>> fit.band(["2020-04-18", "2020-06-20"], transform=np.expm1).shape
    (2, 8)
    >>> fit.derivative(per="week").name
    'Change in y per week'
    >>> bool(fit.change("2020-03-14", "2020-04-18")["lower"].item() > 0)
    True
    >>> fit.peak().loc["time", "estimate"].month, fit.crossing(0.5)["direction"].iloc[0]
    (4, 'up')
    >>> ax = fit.plot(layers=["target_only", "counts"], style="journal")
    """

    _curve: NumericCurve
    _metadata: FitMetadata
    _group_index: int | None  # None for a comparison of two groups
    _domain: CurveDomain
    _title: str
    _name: str
    # Maps scaled times to whether the shape there is determined by the sources alone.
    _detect_sources_only: Callable[[Floats], Bools] | None

    def __init__(
        self,
        curve: NumericCurve,
        metadata: FitMetadata,
        group_index: int | None,
        *,
        title: str | None = None,
        name: str | None = None,
        detect_sources_only: Callable[[Floats], Bools] | None = None,
    ) -> None:
        schema = metadata.schema
        if name is None:
            name = format_outcome_name(schema, curve.family)
        if title is None:
            title = f"Mean of {name}"
            if schema.columns.group is not None:
                title += f" in {format_group_name(schema, group_index or 0)}"
        vars(self).update(
            _curve=curve,
            _metadata=metadata,
            _group_index=group_index,
            _domain=_build_domain(curve, metadata, group_index),
            _title=title,
            _name=name,
            _detect_sources_only=detect_sources_only,
        )

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError(f"A result cannot be changed: attribute {name!r} is read-only.")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        start, end = format_times(self._domain.axis, self._domain.default_range)
        return f"<fdmean.Curve: {self._title}, from {start} to {end}>"

    @property
    def name(self) -> str:
        """The name of the curve's values.

        Returns
        -------
        str
            The label of a plot's y axis. For a derivative it includes the unit of time.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> fit.name, fit.derivative().name
        ('y', 'Change in y per unit of t')
        """
        return self._name

    @property
    def family(self) -> str:
        """The outcome family of the model.

        Returns
        -------
        str
            "gaussian", "binomial", "poisson" or "positive".

        Examples
        --------
        >>> import fdmean
        >>> fdmean.fit(fdmean.simulate(n_s=0), "target").family
        'gaussian'
        """
        return self._curve.family.kind

    def predict(self, t: Any = None) -> pd.Series:
        """Evaluate the curve at the given times.

        Parameters
        ----------
        t : scalar, array-like, Series or table, optional
            Times in the type of the time column, or a table with that column. The default is the
            times of `band`. A fit uses a table's covariates, and holds absent ones at their
            average.

        Returns
        -------
        Series
            One estimate for each time, in the curve's units, indexed by time. A table or a Series
            keeps its own index, with NaN where a value is missing. A Dask table gives a lazy
            Dask Series.

        Warns
        -----
        FitWarning
            If a time has no target rows nearby, or a table has rows of other groups.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> fit.predict([0.25, 0.75]).index.tolist()
        [0.25, 0.75]
        """
        if hasattr(t, "map_partitions"):
            return t.map_partitions(self.predict, meta=("estimate", float))

        def compute_columns(curve: Any, scaled_times: Floats) -> dict[str, Floats]:
            return {"estimate": curve(scaled_times)}

        return self._evaluate_columns(t, compute_columns)["estimate"]

    def estimates(self, t: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Evaluate the curve as `predict` does, with standard errors and pointwise limits.

        Parameters
        ----------
        t : scalar, array-like, Series or table, optional
            Times, or a table of times and covariates, as in `predict`.
        level : float, default 0.95
            The confidence level of each interval.

        Returns
        -------
        DataFrame
            ``estimate, se, lower, upper`` in the curve's units, with the index of `predict`.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> fit.estimates([0.25, 0.75], level=0.9).columns.tolist()
        ['estimate', 'se', 'lower', 'upper']
        """
        self._require_standard_errors("a standard error")
        level = check_level(level)

        def compute_columns(curve: Any, scaled_times: Floats) -> dict[str, Floats]:
            df = self._curve.compute_pointwise_df(scaled_times)
            critical_value = compute_t_critical_value(df, level)
            return build_estimate_columns(compute_band(curve, scaled_times, critical_value))

        return self._evaluate_columns(t, compute_columns)

    def band(
        self,
        t: Any = None,
        level: float = 0.95,
        simultaneous: bool = False,
        *,
        transform: Transform = None,
    ) -> pd.DataFrame:
        """Return the curve with a pointwise or simultaneous confidence band.

        Parameters
        ----------
        t : scalar, array-like or table, optional
            Times in the type of the time column, or a table with that column. The default is a
            fine grid, or the visits if there are at most five. The default times of a spline fit
            extend to the ends given in ``domain=``.
        level : float, default 0.95
            The confidence level.
        simultaneous : bool, default False
            Whether the band covers the whole curve at once, and any `t` beyond its range, with
            probability `level`. Otherwise each time is covered separately.
        transform : callable, optional
            A monotone function of arrays, applied to the estimate and its limits. ``np.exp``
            turns means of logs into geometric means, and their differences into ratios.

        Returns
        -------
        DataFrame
            One row for each time. A table keeps its index. The columns are:

            - ``t``: the time.
            - ``estimate, se, lower, upper``: in the curve's units, after any `transform`.
            - ``followed``: the number of subjects with rows both up to ``t`` and from ``t`` on.
            - ``extrapolated``: true where no target rows are nearby.
            - ``sources_only``: true where the sources alone determine the shape.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> pointwise = fit.band([0.25, 0.75])
        >>> simultaneous = fit.band([0.25, 0.75], simultaneous=True)
        >>> (simultaneous["upper"] > pointwise["upper"]).tolist()
        [True, True]
        """
        self._require_standard_errors("a band")
        level = check_level(level)
        schema = self._metadata.schema
        t = input_tables.convert_table(t, schema)
        times, scaled_times = self._domain.parse_times(t)
        if require_boolean("simultaneous", simultaneous):
            joint_quantile = self._get_max_t_distribution(scaled_times).compute_critical_value(
                level
            )
            critical_value = compute_band_multiplier(self._curve, scaled_times, joint_quantile)
        else:
            df = self._curve.compute_pointwise_df(scaled_times)
            critical_value = compute_t_critical_value(df, level)
        interval = compute_band(self._curve, scaled_times, critical_value)
        estimate_columns = build_estimate_columns(interval, transform)
        support_columns = self._build_support_columns(scaled_times)
        table = pd.DataFrame({"t": times, **estimate_columns, **support_columns})
        if isinstance(t, pd.DataFrame):
            input_tables.warn_if_other_groups(t, schema, self._group_index)
            self._warn_if_covariates_matter(t)
            table.index = t.index
        return table

    def visits(
        self, t: Any = None, level: float = 0.95, *, transform: Transform = None
    ) -> pd.DataFrame:
        """Return the estimate at each scheduled visit, as a table for a report.

        Parameters
        ----------
        t : scalar or array-like, optional
            The times to report. The default is the schedule of visits, so `t` is required if the
            subjects share no schedule.
        level : float, default 0.95
            The confidence level of each interval.
        transform : callable, optional
            A monotone function of arrays, as in `band`.

        Returns
        -------
        DataFrame
            One row for each time: ``t``; the number of ``subjects`` who attended, in both groups
            for a comparison; ``estimate, se`` in the curve's units; the degrees of freedom ``df``;
            and the pointwise limits ``lower, upper``. A comparison adds the ``p_value`` of no
            difference at that time, and ``p_adjusted``, which is adjusted for all times and agrees
            with the simultaneous band.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate("common", m_t=3, n_s=0), "target")
        >>> fit.visits()[["t", "subjects"]]
             t  subjects
        0  0.0        50
        1  0.5        50
        2  1.0        50
        """
        self._require_standard_errors("a table of visits")
        curve = self._curve
        times, scaled_times = self._parse_times(self._get_schedule() if t is None else t)
        df = curve.compute_pointwise_df(scaled_times)
        critical_value = compute_t_critical_value(df, check_level(level))
        interval = compute_band(curve, scaled_times, critical_value)
        subject_counts = sum(
            group_support.count_attending(scaled_times)
            for group_support in self._domain.support.groups
        )
        estimate_columns = build_estimate_columns(interval, transform)
        table = pd.DataFrame({"t": times, "subjects": subject_counts, **estimate_columns})
        table.insert(4, "df", df)
        if self._group_index is not None:
            return table

        null_se = interval.se * curve.compute_null_se_ratio(scaled_times)
        p_values = compute_t_p_value(df, compute_null_statistic(curve, interval.estimate, null_se))
        max_t_distribution = self._get_max_t_distribution(scaled_times)
        adjusted_p_values = [
            max_t_distribution.compute_p_value(statistic)
            for statistic in compute_joint_statistic(curve, scaled_times)
        ]
        return table.assign(p_value=p_values, p_adjusted=np.maximum(adjusted_p_values, p_values))

    def derivative(self, per: str | None = None) -> Curve:
        """Return the curve's rate of change as another curve.

        Parameters
        ----------
        per : str or number, optional
            The unit of time. For dates and durations it is a name such as "week", by default
            "day". For numeric times it is a number of the column's units, by default 1.

        Returns
        -------
        Curve
            The first derivative, in the curve's units per `per`.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> fit.derivative(per=0.1).name
        'Change in y per 0.1 units of t'
        """
        self._require_multiple_times("a derivative")
        time_axis = self._domain.axis
        domain_length, time_unit = time_axis.measure_span(per)
        if is_number(per):
            time_unit = f"{per:g} units of {time_axis.name}"
        elif not time_unit:
            time_unit = f"unit of {time_axis.name}"
        quantity = self._name
        if self._null_value is not None:
            # The name starts with a generated word, not a column's name, so it may be lowercased.
            quantity = f"the {quantity[0].lower()}{quantity[1:]}"
        return Curve(
            self._curve.differentiate(domain_length),
            self._metadata,
            self._group_index,
            title=f"{self._title}: rate of change per {time_unit}",
            name=f"Change in {quantity} per {time_unit}",
            detect_sources_only=self._detect_sources_only,
        )

    def change(
        self, a: Any = None, b: Any = None, *, level: float = 0.95, transform: Transform = None
    ) -> pd.DataFrame:
        """Estimate the curve at time `b` minus the curve at time `a`.

        Parameters
        ----------
        a, b : scalar, optional
            Two times in the type of the time column. The defaults are the ends of the observed
            range.
        level : float, default 0.95
            The confidence level.
        transform : callable, optional
            A monotone function of arrays, applied to the change. For an outcome on a log scale,
            ``np.exp`` gives the fold change.

        Returns
        -------
        DataFrame
            One row: the times ``start, end``; ``estimate, se, lower, upper`` in the curve's units;
            and the ``p_value`` of no change.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> fit.change(0.25, 0.75).columns.tolist()
        ['start', 'end', 'estimate', 'se', 'lower', 'upper', 'p_value']
        """
        self._require_multiple_times("a change and its interval")
        return functional_tables.build_change_table(self._domain, a, b, level, transform)

    def area(
        self,
        a: Any = None,
        b: Any = None,
        per: str | None = None,
        *,
        level: float = 0.95,
        transform: Transform = None,
    ) -> pd.DataFrame:
        """Estimate the integral of the curve from time `a` to time `b`.

        Parameters
        ----------
        a, b : scalar, optional
            The limits of integration, in the type of the time column. The defaults are the ends of
            the observed range, or of one cycle if the rows span less.
        per : str or number, optional
            The unit of time, as in `derivative`.
        level : float, default 0.95
            The confidence level.
        transform : callable, optional
            A monotone function of arrays, applied to the curve before integration.

        Returns
        -------
        DataFrame
            One row: the times ``start, end``; ``estimate, se, lower, upper`` in the curve's units
            times the unit of time; and, for dates and durations, that unit as ``per``. The
            ``p_value`` tests an average of zero, or of one for a ratio, before any `transform`. A
            mean that cannot be negative has no ``p_value``.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> fit.area(0.25, 0.75).columns.tolist()
        ['start', 'end', 'estimate', 'se', 'lower', 'upper', 'p_value']
        """
        self._require_multiple_times("an area")
        has_null_value = self._null_value is not None
        return functional_tables.build_area_table(
            self._domain, a, b, per, level, transform, has_null_value
        )

    def peak(
        self,
        between: Any = None,
        *,
        level: float = 0.95,
        lowest: bool = False,
        transform: Transform = None,
    ) -> pd.DataFrame:
        """Estimate the time and height of the curve's maximum or minimum.

        Parameters
        ----------
        between : pair of times, optional
            The range to search. The default is the observed range.
        level : float, default 0.95
            The confidence level.
        lowest : bool, default False
            Whether to find the minimum instead of the maximum.
        transform : callable, optional
            A monotone function of arrays, applied to the curve before the search.

        Returns
        -------
        DataFrame
            ``estimate, lower, upper`` in two rows: "time", in the type of the time column, and
            "height", in the curve's units. ``at_edge`` is true at an end of the range, where the
            curve may have no turning point. On a periodic curve, the time's ``lower`` exceeds its
            ``upper`` if the interval wraps around the end of the cycle.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate(n_s=0, mean=lambda t: -40 * (t - 0.5) ** 2)
        >>> peak = fdmean.fit(data, "target").peak()
        >>> round(float(peak.loc["time", "estimate"]), 1)
        0.5
        """
        self._require_multiple_times("a peak")
        return functional_tables.build_peak_table(
            self._domain, self._draws, between, level, lowest, transform
        )

    def crossing(self, value: float, between: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """Estimate the times at which the curve crosses a value.

        Parameters
        ----------
        value : float
            The threshold, in the curve's units.
        between : pair of times, optional
            The range to search. The default is the observed range.
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        DataFrame
            One row for each crossing, in time order. ``estimate, lower, upper`` are times. The
            limits enclose the times around the crossing at which the pointwise band contains
            `value`, and may wrap around a cycle as in `peak`. ``direction`` is "up" or "down".
            ``open_ended`` is true if the search range truncated the interval.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate(n_s=0, mean=lambda t: -40 * (t - 0.5) ** 2)
        >>> fdmean.fit(data, "target").crossing(-4)["direction"].tolist()
        ['up', 'down']
        """
        self._require_multiple_times("a crossing")
        return functional_tables.build_crossing_table(self._domain, value, between, level)

    def plot_data(
        self, *, level: float = 0.95, simultaneous: bool = False, transform: Transform = None
    ) -> dict[str, pd.DataFrame]:
        """Return the tables that `plot` draws, for use with another plotting library.

        Parameters
        ----------
        level, simultaneous, transform
            As in `band`.

        Returns
        -------
        dict of str to DataFrame
            - ``labels``: one row of titles, axis labels and the reference line.
            - ``curve``: the table of `band`.
            - ``followed``: ``t, followed``, the subject counts along the top of the plot.
            - ``fine_curve``: the band at closely spaced times. It is present only with at most
              five visits and a forecast or a borrowed shape to draw.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> list(fit.derivative().plot_data())
        ['labels', 'curve', 'followed']
        """
        simultaneous = require_boolean("simultaneous", simultaneous)
        curve_table = self._build_plotted_band(None, level, simultaneous, transform)
        tables = {
            "labels": self._build_labels(level, simultaneous, transform),
            "curve": curve_table,
            "followed": self._build_followed_table(),
        }
        line_times = self._get_line_times()
        if line_times is not None:
            fine_table = self._build_plotted_band(line_times, level, simultaneous, transform)
            tables["fine_curve"] = fine_table
        return tables

    def plot(
        self,
        ax: Axes | None = None,
        *,
        level: float = 0.95,
        simultaneous: bool = False,
        transform: Transform = None,
        layers: Any = None,
        style: str = "colour",
    ) -> Axes:
        """Draw the curve and its confidence band.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is a new figure. On axes that already show a curve,
            only this curve and its band are added, in another colour.
        level, simultaneous, transform
            As in `band`.
        layers : str or list of str, optional
            The additional layers: any of "rows", "sources", "target_only", "observed", "counts",
            "simultaneous", "windows" and "marks". The default is all of them.
        style : {"colour", "journal"}, default "colour"
            "journal" draws in greys and dashes, with no title and only the last three layers.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> fit.plot(layers=["rows"]).get_ylabel()
        'y'
        """
        tables = self.plot_data(level=level, simultaneous=simultaneous, transform=transform)
        return draw_plot(build_curve_spec(tables, layers, style), ax, style)

    # Preconditions

    def _require_standard_errors(self, feature: str) -> None:
        """Raise a `DataError` that names `feature` if the curve has no standard errors."""
        if self._curve.error_spline is None:
            raise DataError(
                f"{get_phrase('local')} gives the curve only, as in the paper. For {feature}, use "
                f"the default, {get_phrase('spline')}.",
                code="unsupported-by-method",
            )

    def _require_multiple_times(self, feature: str) -> None:
        """Raise a `DataError` that names `feature` unless there are standard errors over time."""
        if self._domain.is_single_visit:
            raise DataError(
                f"There is only one visit after the baseline, and {feature} would need two or "
                f"more. Use {get_phrase('call', name='visits')}.",
                code="single-visit",
            )
        self._require_standard_errors(feature)

    # Evaluation at times and at the rows of a table

    def _parse_times(self, t: Any) -> tuple[pd.Index, Floats]:
        """Return `t` in the column's type and scaled. Warn if a requested time is extrapolated."""
        times, scaled_times = self._domain.parse_times(t)
        if t is not None:
            self._domain.warn_if_extrapolated(scaled_times)
        return times, scaled_times

    def _get_schedule(self) -> pd.Index:
        """Return the scheduled visit times. Raise `DataError` if the subjects share none."""
        time_axis = self._domain.axis
        schedule = self._domain.support.schedule
        if not len(schedule):
            raise DataError(
                f"The result has no schedule of visits in {time_axis.name!r} that the subjects "
                f"share. Give {get_phrase('call', name='visits')} the times to report as "
                f"{format_option('t')}.",
                code="no-visit-schedule",
            )
        return time_axis.from_scaled(schedule)

    def _evaluate_columns(
        self, t: Any, compute_columns: Callable[[Any, Floats], dict[str, Floats]]
    ) -> pd.DataFrame:
        """Tabulate ``compute_columns(curve, scaled_times)`` at the times, Series or table `t`.

        A Series or a table keeps its index, and a row with a missing time gives NaN.
        """
        schema = self._metadata.schema
        t = input_tables.convert_table(t, schema)
        if not isinstance(t, pd.DataFrame | pd.Series):
            times, scaled_times = self._parse_times(t)
            return pd.DataFrame(compute_columns(self._curve, scaled_times), index=times)

        rows = t if isinstance(t, pd.DataFrame) else t.to_frame(self._domain.axis.name)
        partition = TablePartition(self._domain.get_time_column(rows).to_frame(), schema.columns)
        scaled_times = compute_scaled_times(partition, schema)
        has_time = ~np.isnan(scaled_times)
        self._domain.warn_if_extrapolated(scaled_times[has_time])
        input_tables.warn_if_other_groups(rows, schema, self._group_index)
        curve = self._condition_on_rows(rows[has_time])
        columns = compute_columns(curve, scaled_times[has_time])
        values = np.full((len(rows), len(columns)), np.nan)
        values[has_time] = np.column_stack(list(columns.values()))
        return pd.DataFrame(values, index=rows.index, columns=list(columns))

    def _condition_on_rows(self, rows: pd.DataFrame) -> Any:
        """Return the curve to evaluate at `rows`. Only `Fit` uses their covariates."""
        self._warn_if_covariates_matter(rows)
        return self._curve

    def _warn_if_covariates_matter(self, rows: pd.DataFrame) -> None:
        """Warn that the covariates in `rows` are ignored, unless their effects cancel.

        Additive effects cancel in a difference or a derivative of Gaussian means.
        """
        is_additive = self._curve.family.is_identity and self._curve.scale == "difference"
        if not (is_additive and self._null_value == 0):
            input_tables.warn_if_covariates_ignored(rows, self._metadata.schema)

    def _build_support_columns(self, scaled_times: Floats) -> dict[str, Any]:
        """Return the columns ``followed, extrapolated, sources_only`` of `band`."""
        support = self._domain.support
        if self._detect_sources_only is None:
            sources_only_mask = np.zeros(len(scaled_times), bool)
        else:
            sources_only_mask = self._detect_sources_only(scaled_times)
        return {
            "followed": support.count_followed(scaled_times),
            "extrapolated": support.is_extrapolated(scaled_times),
            "sources_only": sources_only_mask,
        }

    def _with_whole_days(self) -> Self:
        """Return a copy whose default times are whole days, as R's Date class requires."""
        result = copy(self)
        vars(result).update(_domain=replace(self._domain, has_whole_days=True))
        return result

    # Simultaneous inference

    @property
    def _null_value(self) -> float | None:
        """The value that means no effect: 1 for a ratio, 0 for a difference or a derivative."""
        if self._group_index is None or self._curve.derivative_order:
            return float(self._curve.is_ratio)
        return None

    @cached_property
    def _draws(self) -> ErrorDraws:
        """The seeded draws of the curve's error, shared by bands, p-values and peaks."""
        return ErrorDraws(self._curve, self._metadata.seed)

    @cached_property
    def _default_max_t_distribution(self) -> MaxTDistribution:
        """The distribution of the maximum absolute t statistic over the default range."""
        return MaxTDistribution.from_draws(self._draws, self._domain.display_grid)

    def _get_max_t_distribution(self, scaled_times: Floats) -> MaxTDistribution:
        """Return the distribution that calibrates a simultaneous band at `scaled_times`.

        If all the times are visits, the maximum is taken over the visits only. Otherwise it is
        taken over the default range and any times outside it.
        """
        visit_times = self._domain.support.visit_times
        if len(visit_times):
            matches = np.isclose(scaled_times[:, None], visit_times, 0, _VISIT_TIME_TOLERANCE)
            if matches.any(axis=1).all():
                return MaxTDistribution.from_draws(self._draws, visit_times)
        outside_times = self._domain.select_outside_range(scaled_times)
        return self._default_max_t_distribution.extend(self._draws, outside_times)

    # Plot tables

    def _build_plotted_band(
        self, t: pd.Index | None, level: float, simultaneous: bool, transform: Transform
    ) -> pd.DataFrame:
        """Return the `band` at `t`, without limits if the curve has no standard errors."""
        if self._curve.error_spline is not None or simultaneous:
            return self.band(t, level, simultaneous, transform=transform)
        _, scaled_times = self._domain.parse_times(t)
        line_table = self._build_line_table(self._curve, transform, t)
        return line_table.assign(**self._build_support_columns(scaled_times))

    def _build_line_table(
        self, curve: NumericCurve, transform: Transform, t: pd.Index | None
    ) -> pd.DataFrame:
        """Return ``t, estimate`` of `curve` at `t`, or at the default times for None."""
        times, scaled_times = self._domain.parse_times(t)
        estimates = apply_transform(transform, curve(scaled_times))
        return pd.DataFrame({"t": times, "estimate": estimates})

    def _build_followed_table(self) -> pd.DataFrame:
        """Return ``t, followed``: the number of subjects under follow-up at a few tick times."""
        domain = self._domain
        tick_times = domain.support.choose_tick_times(domain.grid[0], domain.grid[-1])
        times, scaled_times = domain.parse_times(domain.axis.from_scaled(tick_times).unique())
        return pd.DataFrame({"t": times, "followed": domain.support.count_followed(scaled_times)})

    def _get_line_times(self) -> pd.Index | None:
        """Return fine times if lines between the visits would hide a forecast or borrowed shape."""
        domain = self._domain
        if not len(domain.support.visit_times) or domain.is_single_visit:
            return None
        has_borrowed_shape = self._build_support_columns(domain.grid)["sources_only"].any()
        return domain.get_fine_times() if has_borrowed_shape or domain.is_extended else None

    def _build_labels(self, level: float, simultaneous: bool, transform: Transform) -> pd.DataFrame:
        """Return the one-row ``labels`` table of `plot_data`."""
        band_type = "simultaneous" if simultaneous else "pointwise"
        followed_label = "Subjects followed"
        if self._group_index is None:
            followed_label += ", in the smaller group"
        if self._null_value is None:
            reference = np.array([np.nan])
        else:
            reference = apply_transform(transform, np.array([self._null_value]))
        labels = {
            "title": self._title,
            "x": str(self._domain.axis.name),
            "y": format_transformed_name(self._name, transform),
            "curve": "Estimate",
            "band": f"{format_percent(check_level(level))} {band_type} band",
            "followed": followed_label,
            "reference": reference,
            "visits_only": [len(self._domain.support.visit_times) > 0],
        }
        return pd.DataFrame(labels)


def _build_domain(
    curve: NumericCurve, metadata: FitMetadata, group_index: int | None
) -> CurveDomain:
    """Return the domain of one group's `curve` or, for ``group_index=None``, of a contrast."""
    support = metadata.support
    # Only a smooth curve with standard errors is extrapolated to the ends set by domain=. The
    # curves of a comparison keep the range that its tests use.
    can_extrapolate = curve.error_spline is not None and curve.visit_df is None
    is_full_domain = can_extrapolate and len(support.groups) == 1
    if group_index is not None:
        support = CommonSupport(support.groups[group_index : group_index + 1])
    return CurveDomain(metadata.schema.time_axis, support, curve, is_full_domain=is_full_domain)
