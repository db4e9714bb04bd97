"""The result of `Fit.components`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from fdmean.estimators.base import FittedModel
from fdmean.plotting.components import build_components_spec
from fdmean.plotting.matplotlib_backend import draw_plot
from fdmean.preprocessing import TableSchema
from fdmean.reporting.components_summary import summarize_components
from fdmean.reporting.summary import Summary, SummaryMixin
from fdmean.reporting.time_domain import CurveDomain
from fdmean.results.input_tables import read_target_subjects
from fdmean.validation import check_integer

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_COMPONENT_COUNT = 3


class Components(SummaryMixin):
    """The functional principal components of a group's subjects, from `Fit.components`.

    A subject's curve is approximately the mean plus the sum of its scores times `curves`. Each
    component has mean square 1 over the target's range, so scores are in the units of y.

    Examples
    --------
    >>> import fdmean
    >>> components = fdmean.fit(fdmean.simulate(n_s=0), "target").components(2)
    >>> components.shares.index.tolist()
    ['PC1', 'PC2']
    """

    def __init__(
        self, model: FittedModel, schema: TableSchema, domain: CurveDomain, title: str, k: Any
    ) -> None:
        start, end = domain.parse_search_range(None)
        first_cycle_end = start + (model.curve.period or 1.0)
        self._fpca = model.compute_components(start, min(end, first_cycle_end))
        available_count = len(self._fpca.variances)
        if k is None:
            self._count = min(_DEFAULT_COMPONENT_COUNT, available_count)
        else:
            self._count = check_integer("k", k, 1, available_count)
        self._names = [f"PC{index + 1}" for index in range(self._count)]
        self._schema = schema
        self._domain = domain.restrict_to_rows()
        self._title = title

    @property
    def curves(self) -> pd.DataFrame:
        """The components at the default times of `Curve.band`, within the observed range.

        Returns
        -------
        DataFrame
            Shape (time_count, k), indexed by time, with the unitless columns ``PC1, PC2, ...``.

        Examples
        --------
        >>> import fdmean
        >>> components = fdmean.fit(fdmean.simulate(n_s=0), "target").components(2)
        >>> components.curves.columns.tolist()
        ['PC1', 'PC2']
        """
        return self.predict()

    @property
    def variances(self) -> pd.Series:
        """The population variance of each component's scores.

        Returns
        -------
        Series
            Length k, indexed by ``component``, in the squared units of y.

        Examples
        --------
        >>> import fdmean
        >>> components = fdmean.fit(fdmean.simulate(n_s=0), "target").components(2)
        >>> components.variances.is_monotonic_decreasing
        True
        """
        index = pd.Index(self._names, name="component")
        return pd.Series(self._fpca.variances[: self._count], index=index, name="variance")

    @property
    def shares(self) -> pd.Series:
        """Each component's fraction of the variance between subjects' curves.

        Returns
        -------
        Series
            Length k, indexed by ``component``. The denominator is the variance of all components,
            and excludes measurement noise.

        Examples
        --------
        >>> import fdmean
        >>> components = fdmean.fit(fdmean.simulate(n_s=0), "target").components(2)
        >>> bool(components.shares["PC1"] > 0.5)
        True
        """
        return (self.variances / self._fpca.variances.sum()).rename("share")

    def predict(self, t: Any = None) -> pd.DataFrame:
        """Evaluate the components at the given times.

        Parameters
        ----------
        t : scalar or array-like, optional
            Times in the type of the time column. The default is the times of `curves`.

        Returns
        -------
        DataFrame
            Shape (time_count, k), indexed by time, with the unitless columns ``PC1, PC2, ...``.

        Examples
        --------
        >>> import fdmean
        >>> components = fdmean.fit(fdmean.simulate(n_s=0), "target").components(2)
        >>> components.predict([0.25, 0.5, 0.75]).shape
        (3, 2)
        """
        times, scaled_times = self._domain.parse_times(t)
        if t is not None:
            self._domain.warn_if_extrapolated(scaled_times)
        values = self._fpca(scaled_times)[:, : self._count]
        return pd.DataFrame(values, index=times, columns=self._names)

    def scores(self, rows: Any) -> pd.DataFrame:
        """Predict each subject's scores from its visits.

        Parameters
        ----------
        rows : table
            Visits of fitted or new subjects of the target, under the fit's column names.

        Returns
        -------
        DataFrame
            Shape (subject_count, k), indexed by subject, in the units of y. The scores are
            conditional expectations, so those of a subject with few visits are shrunk toward zero.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate(n_s=0)
        >>> fdmean.fit(data, "target").components(2).scores(data).shape
        (50, 2)
        """
        block, subject_ids = read_target_subjects(rows, self._schema)
        scores = self._fpca.predict_scores(block)[:, : self._count]
        return pd.DataFrame(scores, index=subject_ids, columns=self._names)

    def summary(self) -> Summary:
        """Summarize the components' variances and shares.

        Returns
        -------
        Summary
            A printable object with a ``title``, ``notes`` by heading and ``tables`` by caption.

        Examples
        --------
        >>> import fdmean
        >>> fdmean.fit(fdmean.simulate(n_s=0), "target").components().summary().title
        'Principal components of y in target'
        """
        return summarize_components(self._title, self._domain, self.variances, self.shares)

    def plot_data(self) -> dict[str, pd.DataFrame]:
        """Return the tables that `plot` draws, for use with another plotting library.

        Returns
        -------
        dict of str to DataFrame
            ``labels`` has one row with the ``title`` and the label ``x``. ``curves`` has
            ``t, component, value, share``, with one row for each component and time.

        Examples
        --------
        >>> import fdmean
        >>> components = fdmean.fit(fdmean.simulate(n_s=0), "target").components(2)
        >>> components.plot_data()["curves"].columns.tolist()
        ['t', 'component', 'value', 'share']
        """
        wide_curves = self.curves.rename_axis("t").reset_index()
        curves = wide_curves.melt("t", var_name="component")
        curves["share"] = curves["component"].map(self.shares)
        labels = {"title": self._title, "x": str(self._domain.axis.name)}
        return {"labels": pd.DataFrame([labels]), "curves": curves}

    def plot(self, ax: Axes | None = None, *, style: str = "colour") -> Axes:
        """Draw the components over time.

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
        >>> fdmean.fit(fdmean.simulate(n_s=0), "target").components().plot().get_xlabel()
        't'
        """
        return draw_plot(build_components_spec(self.plot_data()), ax, style)
