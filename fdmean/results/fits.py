"""The result of `fdmean.fit_all`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from fdmean.exceptions import DataError
from fdmean.formatting import format_list
from fdmean.messages import format_option
from fdmean.plotting.matplotlib_backend import draw_panels
from fdmean.plotting.panels import MAX_PANELS, PanelGridSpec, build_curve_panels
from fdmean.reporting.fit_summary import MAX_SUMMARIZED_FITS, summarize_fits
from fdmean.reporting.summary import Summary
from fdmean.results.base import ResultMapping
from fdmean.results.fit import Fit
from fdmean.state import FitsState
from fdmean.validation import ensure_list, require_boolean

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Fits(ResultMapping[Fit]):
    """A read-only mapping from group label to `Fit`, from `fdmean.fit_all` or `fdmean.load`.

    Groups that borrow from one another do not have independent errors. To test whether two
    differ, use `fdmean.compare`. A simultaneous `band` covers one group's curve, not all of them.

    Examples
    --------
    >>> import fdmean
    >>> fits = fdmean.fit_all(fdmean.simulate(n_s=30, m_s=10))
    >>> sorted(fits), fits["s1"].summary().title
    (['s1', 's2', 'target'], 'Mean of y in s1')
    """

    _key_error_template = "{key} has no fit. The groups are: {valid_keys}."
    _label_columns = ("group",)

    def __init__(self, fits: Iterable[Fit]) -> None:
        self._results = {fit.state.metadata.schema.group_labels[0]: fit for fit in fits}
        self._state = FitsState(tuple(fit.state for fit in self.values()))

    @property
    def groups(self) -> pd.DataFrame:
        """The `fdmean.describe` table of the fitted groups.

        Returns
        -------
        DataFrame
            One row for each fitted group, with the columns of `Fit.groups` and its ``family``.

        Examples
        --------
        >>> import fdmean
        >>> fits = fdmean.fit_all(fdmean.simulate(n_s=30, m_s=10))
        >>> fits.groups.loc["target", ["subjects", "family"]].tolist() == [50, "gaussian"]
        True
        """
        rows = [fit.groups.iloc[:1].assign(family=fit.family) for fit in self.values()]
        return pd.concat(rows)

    def borrowing(self) -> pd.DataFrame:
        """Return every group's `Fit.borrowing` in one table.

        Returns
        -------
        DataFrame
            The columns of `Fit.borrowing`, indexed by ``group`` and ``source``.

        Examples
        --------
        >>> import fdmean
        >>> fits = fdmean.fit_all(fdmean.simulate(n_s=30, m_s=10))
        >>> fits.borrowing().loc["target"].index.tolist()
        ['s1', 's2']
        """
        tables = {label: pd.DataFrame(fit.borrowing()) for label, fit in self.items()}
        return pd.concat(tables, names=["group"])

    def summary(self) -> Summary:
        """Summarize the data and, for up to 30 groups, the effect of borrowing.

        Returns
        -------
        Summary
            A printable object with a ``title``, ``notes`` by heading and ``tables`` by caption.

        Examples
        --------
        >>> import fdmean
        >>> fdmean.fit_all(fdmean.simulate(n_s=30, m_s=10)).summary().title
        'Mean of y in 3 groups'
        """
        fits = list(self.values())
        displayed_fits = [fit._build_summary_data() for fit in fits[:MAX_SUMMARIZED_FITS]]
        return summarize_fits([fit.state.metadata for fit in fits], displayed_fits)

    def plot(
        self, groups: Any = None, *, style: str = "colour", same_scale: bool = True, **options: Any
    ) -> Figure:
        """Draw a panel for each group on a new figure.

        Parameters
        ----------
        groups : label or list of labels, optional
            The groups to draw, at most 100. The default is all of them.
        style : {"colour", "journal"}, default "colour"
            As in `Curve.plot`.
        same_scale : bool, default True
            Whether all panels share the range of the y axis.
        **options
            ``level``, ``simultaneous``, ``transform`` and ``layers``, as in `Curve.plot`. The
            default layers are "rows", "target_only" and "marks".

        Returns
        -------
        matplotlib.figure.Figure
            The new figure.

        Examples
        --------
        >>> import fdmean
        >>> fits = fdmean.fit_all(fdmean.simulate(n_s=30, m_s=10))
        >>> figure = fits.plot(["target", "s1"], same_scale=False)
        """
        return draw_panels(self._build_panels(groups, style, same_scale, **options), style)

    @property
    def _complete_state(self) -> FitsState:
        return FitsState(tuple(fit._complete_state for fit in self.values()))

    def _build_panels(
        self, groups: Any, style: str, same_scale: bool, layers: Any = None, **options: Any
    ) -> PanelGridSpec:
        """Validate the arguments of `plot` and return its specification."""
        labels = list(self) if groups is None else ensure_list(groups)
        has_unknown_label = any(label not in self for label in labels)
        if has_unknown_label or not 0 < len(labels) <= MAX_PANELS:
            raise DataError(
                f"{format_option('groups')} takes from 1 to {MAX_PANELS} of these to draw: "
                f"{format_list(list(self))}.",
                code="invalid-argument",
            )
        tables = {str(label): self[label].plot_data(**options) for label in labels}
        return build_curve_panels(tables, layers, style, require_boolean("same_scale", same_scale))
