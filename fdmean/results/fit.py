"""The result of `fdmean.fit`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Bools, Floats, freeze_arrays
from fdmean.core.block import Block
from fdmean.core.sample import Sample
from fdmean.estimators.base import Feature
from fdmean.estimators.estimates import CovariateEffects
from fdmean.exceptions import DataError
from fdmean.inference.curve import NumericCurve
from fdmean.inference.distributions import compute_t_critical_value
from fdmean.inference.functionals import IntervalEstimate
from fdmean.messages import format_option, get_phrase
from fdmean.plotting.fit_diagnostics import build_residual_spec
from fdmean.plotting.matplotlib_backend import draw_plot
from fdmean.plotting.spec import PlotSpec
from fdmean.preprocessing.column_alignment import warn_about_misspelled_covariates
from fdmean.preprocessing.parsing.covariates import encode_terms
from fdmean.preprocessing.validated_data import RowIndex
from fdmean.reporting.fit_summary import FitSummaryData, summarize_fit
from fdmean.reporting.labels import format_times
from fdmean.reporting.summary import Summary
from fdmean.reporting.transforms import Transform, build_estimate_columns
from fdmean.results import estimate_tables, plan_tables, plot_tables
from fdmean.results.base import CurveResult
from fdmean.results.components import Components
from fdmean.results.curve import Curve
from fdmean.results.input_tables import read_target_subjects
from fdmean.results.retained_rows import RetainedRows
from fdmean.state import AuxiliaryCurves, FitState
from fdmean.validation import check_level

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A standard error below this fraction of the target-only one is attributed to the sources.
_BORROWED_SE_FRACTION = 0.8
# The number of times at which the summary measures how much of the range rests on the sources.
_SUMMARY_GRID_SIZE = 1000


class Fit(CurveResult):
    """The mean curve of a target group, from `fdmean.fit` or `fdmean.load`.

    A fit is a `Curve` with further methods for borrowing, diagnostics, individual subjects and
    study planning. Printing it shows `summary`.

    Examples
    --------
    >>> import fdmean
    >>> covid = fdmean.datasets.covid()
    >>> fit = covid.fdmean.fit(target="us-states")
    >>> fit.summary().title, fit.validate()["subjects"].item()
    ('Mean of y in us-states', 51)
    >>> spring = covid.loc[fit.fitted().index].query("t < '2020-05-01'")
    >>> len(fit.predict_subjects(spring, "2020-06-06")), fit.components(2).scores(spring).shape
    (51, (51, 2))
    >>> ax = fit.borrowing().plot()
    """

    _state: FitState
    _rows: RetainedRows | None
    _local_fits: Callable[[], list[Any]] | None

    def __init__(
        self,
        state: FitState,
        rows: RetainedRows | None = None,
        local_fits: Callable[[], list[Any]] | None = None,
    ) -> None:
        super().__init__(
            state.model.curve, state.metadata, 0, detect_sources_only=self._is_sources_only
        )
        self.__setstate__({"_state": state, "_rows": rows, "_local_fits": local_fits})

    @cached_property
    def target_only(self) -> Curve:
        """The curve that the same method fits to the target's rows alone.

        Returns
        -------
        Curve
            A curve on the same domain and in the same units. It is computed on first use.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=30, m_s=10), "target")
        >>> fit.target_only.band([0.5])["sources_only"].item()
        False
        """
        title = f"{self._title}, from its own rows alone"
        return Curve(self._target_only_curve, self._metadata, 0, title=title, name=self.name)

    def summary(self) -> Summary:
        """Summarize the estimand, the data, the method and the effect of borrowing.

        Returns
        -------
        Summary
            A printable object with a ``title``, ``notes`` by heading and ``tables`` by caption.

        Examples
        --------
        >>> import fdmean
        >>> fdmean.fit(fdmean.simulate(n_s=0), "target").summary().notes["Borrowing"]
        'None: there are no sources.'
        """
        return summarize_fit(self._build_summary_data())

    def borrowing(self) -> estimate_tables.BorrowingTable:
        """Return how much each source contributed, and how it differs from the target.

        Returns
        -------
        DataFrame
            One row for each ``source``. The table has a ``plot()`` method. The columns are:

            - ``share``: the source's fraction of the borrowed shape, times the posterior
              probability of borrowing.
            - ``distance``: the root mean square difference between the source's curve and the
              target's, on the link scale.
            - ``roughness``: the same after removing a straight line.
            - ``set_aside``: true if the share is negligible.
            - ``lag``: the source's delay relative to the target, in the time column's units.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=30, m_s=10), "target")
        >>> fit.borrowing().index.tolist()
        ['s1', 's2']
        """
        borrowing = self._state.model.borrowing
        return estimate_tables.build_borrowing_table(borrowing, self._metadata.schema)

    def variance_components(self) -> pd.DataFrame:
        """Return the standard deviation of each kernel at each level of the model.

        Returns
        -------
        DataFrame
            One row for each level and kernel, with these columns:

            - ``level``: "population" for the curve that the groups share and "deviation" for the
              target's difference from it, or "curve" without sources; then "subject".
            - ``kernel``: the kind of variation, such as "trend", "level" or "noise".
            - ``sd``: the root of its variance averaged over time, on the link scale.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=30, m_s=10), "target")
        >>> fit.variance_components()["level"].unique().tolist()
        ['population', 'deviation', 'subject']
        """
        components = self._state.model.variance_components
        if not components:
            raise DataError(
                "This fit was saved by an older fdmean, whose model had no variance components. "
                "Fit again from the table.",
                code="no-variance-components",
            )
        return pd.DataFrame(map(asdict, components))

    def fitted(self) -> pd.Series:
        """Return the group's mean at the time and covariates of each target row that was used.

        For a subject's own curve, use `predict_subjects`.

        Returns
        -------
        Series
            One value for each row, with the input table's index, in the units of y. With an
            exposure, it is the expected count.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate(n_s=0)
        >>> fdmean.fit(data, "target").fitted().index.equals(data.index)
        True
        """
        block, row_index = self._get_indexed_rows("Each fitted value")
        fitted_values, _ = self._compute_fitted_and_residuals(block)
        return row_index.to_series(fitted_values, "fitted")

    def residuals(self) -> pd.Series:
        """Return the y column minus `fitted`.

        Returns
        -------
        Series
            One value for each target row that was used, with the input table's index, in the
            units of y.

        Examples
        --------
        >>> import fdmean, numpy as np
        >>> data = fdmean.simulate(n_s=0)
        >>> fit = fdmean.fit(data, "target")
        >>> np.allclose(fit.fitted() + fit.residuals(), data["y"])
        True
        """
        block, row_index = self._get_indexed_rows("Each residual")
        _, residuals = self._compute_fitted_and_residuals(block)
        return row_index.to_series(residuals, "residual")

    def plot_residuals(
        self, ax: Axes | None = None, *, against: str = "time", style: str = "colour"
    ) -> Axes:
        """Draw the `residuals`, with their binned means and 95% intervals.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is a new figure.
        against : {"time", "fitted"}, default "time"
            The variable on the x axis.
        style : {"colour", "journal"}, default "colour"
            As in `plot`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> fit.plot_residuals(against="fitted").get_xlabel()
        'Fitted y'
        """
        return draw_plot(self._build_residual_spec(against), ax, style)

    def validate(self) -> pd.DataFrame:
        """Test by cross-validation over target subjects whether the sources reduce the error.

        Returns
        -------
        DataFrame
            One row, with these columns:

            - ``with_sources, without_sources``: mean squared errors on the held-out rows, in the
              squared units of y. Both include the variance between subjects.
            - ``difference``: the first minus the second, with its ``se`` and the 95% limits
              ``lower, upper``.
            - ``subjects, folds``: the numbers of subjects and of folds.
            - ``verdict``: "sources help", "sources hurt", "no clear difference", "no sources" or
              "sources too small to test".

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=30, m_s=10), "target")
        >>> fit.validate()["subjects"].item()
        50
        """
        model = self._state.model
        model.require(Feature.CROSS_VALIDATION)
        target = self._get_target_sample(get_phrase("call", name="validate"))
        if target.statistics.subject_counts[0] == 1:
            raise DataError(
                f"{get_phrase('call', name='validate')} holds out subjects, and the target has "
                f"only one. To see what the sources change, compare the fit with its target_only.",
                code="single-subject",
            )
        result = model.cross_validate(target, self._metadata.seed)
        source_count = len(self._metadata.schema.group_labels) - 1
        return estimate_tables.build_validation_table(result, source_count, model.has_source_prior)

    def predict_subjects(
        self, rows: Any, t: Any = None, *, level: float = 0.95, transform: Transform = None
    ) -> pd.DataFrame:
        """Predict each subject's own curve from its visits.

        Parameters
        ----------
        rows : table
            Visits of fitted or new subjects of the target, under the fit's column names.
        t : scalar or array-like, optional
            The times at which to predict. The default is the times of `band`.
        level : float, default 0.95
            The confidence level of each interval.
        transform : callable, optional
            A monotone function of arrays, as in `band`.

        Returns
        -------
        DataFrame
            ``subject, t, estimate, se, lower, upper``, with one row for each subject and time, in
            the curve's units. The interval is for the subject's smooth curve; a single new
            measurement varies more.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate(n_s=0)
        >>> fit = fdmean.fit(data, "target")
        >>> fit.predict_subjects(data[data["subject"] < 2], [0.25, 0.75])[["subject", "t"]]
           subject     t
        0        0  0.25
        1        0  0.75
        2        1  0.25
        3        1  0.75
        """
        model = self._state.model
        model.require(Feature.SUBJECT_CURVES)
        critical_value = compute_t_critical_value(self._curve.df, check_level(level))
        times, scaled_times = self._parse_times(t)
        block, subject_ids = read_target_subjects(rows, self._metadata.schema)
        estimates, se = map(np.ravel, model.predict_subjects(block, scaled_times))
        lower, upper = self._curve.family.compute_limits(estimates, se, critical_value)
        interval = IntervalEstimate(estimates, se, lower, upper)
        time_indices = np.tile(np.arange(len(times)), len(subject_ids))
        columns = {
            "subject": subject_ids.repeat(len(times)),
            "t": times.take(time_indices),
            **build_estimate_columns(interval, transform),
        }
        return pd.DataFrame(columns, copy=False)

    def components(self, k: int | None = None) -> Components:
        """Compute the functional principal components of the subjects' curves.

        Parameters
        ----------
        k : int, optional
            The number of components. The default is three, or all if there are fewer.

        Returns
        -------
        Components
            The first `k` components, on the scale of y.

        Examples
        --------
        >>> import fdmean
        >>> len(fdmean.fit(fdmean.simulate(n_s=0), "target").components(2).variances)
        2
        """
        self._state.model.require(Feature.COMPONENTS)
        title = f"Principal components{self._title.removeprefix('Mean')}"
        return Components(self._state.model, self._metadata.schema, self._domain, title, k)

    def plan(self, subjects: Any, visits: Any, design: Any = None) -> plan_tables.PlanTable:
        """Predict the precision of future studies of the target, with this fit as their pilot.

        Parameters
        ----------
        subjects : int or list of int
            The numbers of subjects to evaluate.
        visits : int or list of int
            The numbers of visits per subject to evaluate.
        design : {"common", "independent"}, optional
            "common" is one evenly spaced schedule, and "independent" is random times. The default
            is both.

        Returns
        -------
        DataFrame
            One row for each combination of ``design, subjects, visits``, with and without
            ``sources``. The table has a ``plot()`` method. The other columns are:

            - ``error``: the curve's expected mean squared error, in its squared units.
            - ``width``: the mean width of the 95% band, in the curve's units.
            - ``detectable``: the smallest change from the first to the last time that is detected
              with 80% power at the 5% level.
            - ``floor``: the error with very many visits.
            - ``enough_visits``: true if the error and width are within 25% of their minima, so
              that only more subjects would help.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> fit.plan([20, 80], 6, "common")["error"].is_monotonic_decreasing
        True
        """
        model = self._state.model
        model.require(Feature.PLANNING)
        cluster_column = self._metadata.schema.columns.cluster
        if cluster_column is not None:
            raise DataError(
                "A plan assumes independently sampled subjects, and would overstate the precision "
                f"of a study clustered by {cluster_column!r}. To plan for independent subjects, "
                f"fit again without {format_option('cluster')}.",
                code="clustered-plan",
            )
        return plan_tables.build_plan_table(model, subjects, visits, design, self.name)

    def local_fits(self) -> list[Any]:
        """Return the local regressions that make up a fit with ``method="local"``.

        Returns
        -------
        list of statsmodels RegressionResults
            The OLS result of each interval in the selected fits, with the extra attributes
            ``repeat``, ``stage`` and ``interval``. They are on the algorithm's scale, on which the
            domain is [0, 1].

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target", method=fdmean.Local(repeats=1))
        >>> hasattr(fit.local_fits()[0], "interval")
        True
        """
        self._state.model.require(Feature.LOCAL_REGRESSIONS)
        if self._local_fits is None:
            raise _build_no_rows_error(get_phrase("call", name="local_fits"))
        return self._local_fits()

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
            The tables of `Curve.plot_data` and, where there is something to draw:

            - ``target_only``: ``t, estimate`` without the sources.
            - ``observed``: ``t, estimate`` among the subjects still observed, under dropout.
            - ``rows``: ``group, t, y`` for up to 3,000 target rows, or binned proportions for a
              0/1 outcome.
            - ``sources``: ``group, t, y``, the sources' binned means.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=30, m_s=10), "target")
        >>> fit.plot_data()["rows"].shape
        (500, 3)
        """
        tables = super().plot_data(level=level, simultaneous=simultaneous, transform=transform)
        if len(self._metadata.schema.group_labels) > 1:
            tables["target_only"] = self._build_line_table(
                self._target_only_curve, transform, self._get_line_times()
            )
        if dropout := self._auxiliary_curves.dropout:
            times, _ = self._domain.restrict_to_rows().parse_times()
            tables["observed"] = self._build_line_table(dropout.observed_mean, transform, times)
        if self._rows is not None:
            plot_tables.add_row_tables(tables, self._rows, self._metadata, self._domain, transform)
        return tables

    def to_arrays(self) -> dict[str, Floats] | None:
        """Return the rows that `to_json` omits, for `fdmean.from_json`.

        The arrays contain the target's measurements, so protect them as you do the input table.

        Returns
        -------
        dict of str to ndarray, or None
            One-dimensional float arrays, or None for a fit that was loaded without rows.

        Examples
        --------
        >>> import fdmean
        >>> fdmean.fit(fdmean.simulate(n_s=0), "target").to_arrays()["y"].shape
        (500,)
        """
        return None if self._rows is None else self._rows.to_arrays(self._state)

    def _get_target_sample(self, operation: str) -> Sample:
        """Return the target's rows, or raise a `DataError` that names `operation`."""
        if self._rows is None or self._rows.sample is None:
            raise _build_no_rows_error(operation)
        return self._rows.sample

    def _get_indexed_rows(self, operation: str) -> tuple[Block, RowIndex]:
        """Return the target's rows and table index, or raise a `DataError` naming `operation`."""
        if self._rows is None or self._rows.target is None or self._rows.row_index is None:
            raise _build_no_rows_error(operation)
        return self._rows.target, self._rows.row_index

    def _compute_fitted_and_residuals(self, block: Block) -> tuple[Floats, Floats]:
        """Return the fitted value and the residual of each row, in the units of the y column."""
        term_mask = np.ones(len(self._metadata.schema.term_names), bool)
        means = self._condition_on_terms(block.x, term_mask)(block.t)
        exposure = 1.0 if block.exposure is None else block.exposure
        return means * exposure, (block.y - means) * exposure

    def _build_residual_spec(self, against: str) -> PlotSpec:
        """Return the plot specification of `plot_residuals`."""
        block = self._get_target_sample("A plot of residuals").collect_block()
        fitted_values, residuals = self._compute_fitted_and_residuals(block)
        tables = plot_tables.build_residual_tables(
            block, fitted_values, residuals, self._metadata.schema, against
        )
        return build_residual_spec(tables)

    def _build_summary_data(self) -> FitSummaryData:
        """Collect the values that the summary reports."""
        model = self._state.model
        grid = np.linspace(self._domain.grid[0], self._domain.grid[-1], _SUMMARY_GRID_SIZE)
        return FitSummaryData(
            title=self._title,
            name=self.name,
            metadata=self._metadata,
            domain=self._domain,
            auxiliary_curves=self._auxiliary_curves,
            sources_only_fraction=float(self._is_sources_only(grid).mean()),
            is_dropout_adjusted=model.supports(Feature.DROPOUT_ADJUSTMENT),
            has_family=model.supports(Feature.FAMILIES),
            method_notes=model.build_method_notes(partial(format_times, self._domain.axis)),
            covariance_type=model.covariance_type,
            borrowing=self.borrowing() if model.supports(Feature.BORROWING) else None,
            effects=self.effects() if model.supports(Feature.COVARIATES) else None,
        )

    def _condition_on_rows(self, rows: pd.DataFrame) -> Any:
        """Return the mean at the covariate values of `rows`, as a function of their times."""
        schema = self._metadata.schema
        warn_about_misspelled_covariates(rows, schema.columns)
        if not schema.covariates:
            return self._curve
        term_values, term_mask = encode_terms(rows, schema.covariates)
        return self._condition_on_terms(term_values, term_mask)

    def _condition_on_terms(self, term_values: Floats, term_mask: Bools) -> Any:
        """Return the mean at `term_values`, of shape (row_count, term_count).

        A term that is false in `term_mask` is held at its average.
        """
        if not term_mask.any():
            return self._curve
        return self._state.model.predict(term_values, term_mask)

    @property
    def _effects(self) -> CovariateEffects:
        return self._state.model.effects

    def _is_sources_only(self, scaled_times: Floats) -> Bools:
        """Return whether the sources alone determine the curve at each of `scaled_times`.

        That is the case where no target row is near, and borrowing moved the curve by more than
        one standard error or narrowed its band.
        """
        mask = self._metadata.is_observed_only_in_sources(scaled_times)
        if not mask.any():
            return mask
        candidate_times = scaled_times[mask]
        target_only = self._target_only_curve
        shift = np.abs(self._curve(candidate_times) - target_only(candidate_times))
        if self._curve.error_spline is None:
            mask[mask] = shift > 0
            return mask
        se = self._curve.compute_se(candidate_times)
        is_narrower = se < _BORROWED_SE_FRACTION * target_only.compute_se(candidate_times)
        mask[mask] = (shift > se) | is_narrower
        return mask

    @cached_property
    def _target_only_curve(self) -> NumericCurve:
        """The target-only curve: the saved one, or else a new fit to the target's rows."""
        if self._state.auxiliary_curves:
            return self._state.auxiliary_curves.target_only
        schema = self._metadata.schema
        if len(schema.group_labels) == 1:
            return self._curve
        target = self._get_target_sample("target_only")
        period = schema.time_axis.period
        return freeze_arrays(self._state.model.fit_target_only(target, period, self._metadata.seed))

    @cached_property
    def _auxiliary_curves(self) -> AuxiliaryCurves:
        """The target-only curve and the dropout diagnostic. Each costs a fit, so they are lazy."""
        if self._state.auxiliary_curves:
            return self._state.auxiliary_curves
        target_only = self._target_only_curve
        dropout = self._state.model.detect_dropout(self._get_target_sample("summary()"))
        return AuxiliaryCurves(target_only, dropout)

    @property
    def _complete_state(self) -> FitState:
        return replace(self._state, auxiliary_curves=self._auxiliary_curves)


def _build_no_rows_error(operation: str) -> DataError:
    """Return the error for an `operation` that needs rows which the fit has not retained."""
    return DataError(
        f"{operation} needs the rows, and {get_phrase('rowless')}. Fit again from a table in "
        "memory.",
        code="rows-unavailable",
    )
