"""The result of `fdmean.compare_all`."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from fdmean.core.arrays import freeze_arrays
from fdmean.exceptions import DataError
from fdmean.formatting import format_list
from fdmean.messages import format_option
from fdmean.plotting.curves import build_multi_curve_spec
from fdmean.plotting.matplotlib_backend import draw_plot
from fdmean.plotting.spec import PlotSpec
from fdmean.preprocessing.parsing.labels import Label
from fdmean.reporting.comparison_summary import format_pair_name, summarize_comparisons
from fdmean.reporting.summary import Summary
from fdmean.reporting.transforms import Transform
from fdmean.results.base import ResultMapping
from fdmean.results.comparison import Comparison, build_fine_curves
from fdmean.results.curve import Curve
from fdmean.state import ComparisonsState
from fdmean.validation import ensure_list

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Comparisons(ResultMapping[Comparison]):
    """A read-only mapping of comparisons in one model, from `fdmean.compare_all` or `fdmean.load`.

    The keys are the groups that were compared with the reference or, without a reference, pairs
    ``(a, b)``. In each `Comparison`, ``p_value``, ``tests()``, ``p_adjusted``, ``windows()`` and
    the simultaneous band are adjusted for all the comparisons. Pointwise intervals and a single
    visit's ``p_value`` are not.

    Examples
    --------
    >>> import fdmean
    >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
    >>> comparisons = fdmean.compare_all(data, "target")
    >>> list(comparisons), comparisons["s1"].summary().title
    (['s1', 's2'], 'Mean of y: s1 minus target')
    """

    _state: ComparisonsState
    _key_error_template = "There is no comparison {key}. There are: {valid_keys}."
    _label_columns = ("a", "b")

    def __init__(self, state: ComparisonsState) -> None:
        self._state = freeze_arrays(state)
        self._results = {}
        for comparison_state in state.comparisons:
            labels = comparison_state.metadata.schema.group_labels[:2]
            key = labels[0] if state.has_reference else labels
            self._results[key] = Comparison(comparison_state)

    @property
    def family(self) -> str:
        """The outcome family, which all the groups share.

        Returns
        -------
        str
            "gaussian", "binomial", "poisson" or "positive".

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare_all(data, "target").family
        'gaussian'
        """
        return self._first_result.family

    @property
    def p_value(self) -> float:
        """The p-value of the hypothesis that all the mean curves are equal.

        Returns
        -------
        float
            The minimum of the comparisons' adjusted p-values.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> bool(fdmean.compare_all(data, "target").p_value < 0.05)
        True
        """
        return min(comparison.p_value for comparison in self.values())

    @cached_property
    def curves(self) -> dict[Label, Curve]:
        """The mean curve of each group.

        Returns
        -------
        dict of label to Curve
            The curves in the units of y, in the order of `groups`.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare_all(data, "target").curves["s2"]
        <fdmean.Curve: Mean of y in s2, from 0 to 1>
        """
        curves: dict[Label, Curve] = {}
        for comparison in self.values():
            labels = comparison.state.metadata.schema.group_labels[:2]
            curves.update(zip(labels, comparison.curves, strict=True))
        return {label: curves[label] for label in self.groups.index.tolist() if label in curves}

    def visits(
        self, t: Any = None, level: float = 0.95, *, transform: Transform = None
    ) -> pd.DataFrame:
        """Return every comparison's `Curve.visits` in one table.

        Parameters
        ----------
        t, level, transform
            As in `Curve.visits`.

        Returns
        -------
        DataFrame
            One row for each comparison and time: the groups ``a, b``, then the columns of
            `Curve.visits`. ``p_adjusted`` is adjusted for all the times and all the comparisons.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare_all(data, "target").visits().shape
        (8, 11)
        """
        return self._concatenate_tables(
            lambda comparison: comparison.visits(t, level, transform=transform)
        )

    def tests(self, level: float = 0.95) -> pd.DataFrame:
        """Return every comparison's `Comparison.tests` in one table.

        Parameters
        ----------
        level : float, default 0.95
            The joint confidence level of the intervals for the averages.

        Returns
        -------
        DataFrame
            Three rows for each comparison: the groups ``a, b``, the name of the ``test``, then the
            columns of `Comparison.tests`.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare_all(data, "target").tests().columns.tolist()[:3]
        ['a', 'b', 'test']
        """
        return self._concatenate_tables(lambda comparison: comparison.tests(level).reset_index())

    def windows(self, level: float = 0.95) -> pd.DataFrame:
        """Return every comparison's `Comparison.windows` in one table.

        Parameters
        ----------
        level : float, default 0.95
            The joint confidence level of the simultaneous bands.

        Returns
        -------
        DataFrame
            One row for each window: the groups ``a, b``, then the columns of `Comparison.windows`.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare_all(data, "target").windows().columns.tolist()
        ['a', 'b', 'start', 'end', 'higher', 'largest']
        """
        return self._concatenate_tables(lambda comparison: comparison.windows(level))

    def effects(self, level: float = 0.95) -> pd.DataFrame:
        """Return the effects of the covariates and of the baseline, which all the groups share.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level of each interval.

        Returns
        -------
        DataFrame
            ``estimate, se, lower, upper, p_value`` on the link scale, with one row for each
            ``term``, as in `Comparison.effects`.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> data["age"] = 20 + data["subject"] % 30
        >>> fdmean.compare_all(data, "target", covariates=["age"]).effects().index.tolist()
        ['age']
        """
        return self._first_result.effects(level)

    def summary(self) -> Summary:
        """Summarize whether any groups differ, which ones, and by how much.

        Returns
        -------
        Summary
            A printable object with a ``title``, ``notes`` by heading and ``tables`` by caption.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare_all(data, "target").summary().title
        'Mean of y: 3 groups, each against target'
        """
        test_tables = [comparison.tests() for comparison in self.values()]
        return summarize_comparisons(
            self._state, self._first_result._domain, self.p_value, test_tables, self.effects()
        )

    def plot(self, ax: Axes | None = None, *, style: str = "colour", **options: Any) -> Axes:
        """Draw the comparisons with their bands.

        Parameters
        ----------
        ax, style
            As in `Curve.plot`.
        **options
            ``which`` is a key or a list of the keys to draw, by default all. ``level``,
            ``simultaneous`` and ``transform`` are as in `Curve.band`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare_all(data, "target").plot(which="s1").get_ylabel()
        'Difference in y'
        """
        return draw_plot(self._build_plot_spec(False, **options), ax, style)

    def plot_curves(self, ax: Axes | None = None, *, style: str = "colour", **options: Any) -> Axes:
        """Draw the groups' mean curves with their bands.

        Parameters
        ----------
        ax, style
            As in `Curve.plot`.
        **options
            As in `plot`, except that ``which`` is a group or a list of groups.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare_all(data, "target").plot_curves(which=["s1", "s2"]).get_ylabel()
        'y'
        """
        return draw_plot(self._build_plot_spec(True, **options), ax, style)

    def _with_whole_days(self) -> Comparisons:
        """Return a copy whose default times are whole days, as R's Date class requires."""
        result = copy(self)
        result._results = {key: comparison._with_whole_days() for key, comparison in self.items()}
        return result

    def _build_plot_spec(
        self,
        show_groups: bool,
        which: Any = None,
        level: float = 0.95,
        simultaneous: bool = False,
        transform: Transform = None,
    ) -> PlotSpec:
        """Return the plot of the groups' curves if `show_groups`, or else of the comparisons."""
        curves: Mapping[Any, Curve] = self.curves if show_groups else self
        valid_keys = list(curves)
        keys = _select_keys(which, valid_keys)
        schema = self._state.metadata.schema
        # The rank determines the colour, so that a group has the same colour in both plots.
        ranks = dict(zip(schema.group_labels, schema.group_ranks, strict=False))
        bands = []
        for key in keys:
            band = curves[key].band(None, level, simultaneous, transform=transform)
            name = str(key) if show_groups else format_pair_name(self[key].state)
            bands.append(band.assign(group=name, rank=ranks.get(key, valid_keys.index(key))))

        first_curve = curves[keys[0]]
        labels = first_curve._build_labels(level, simultaneous, transform)
        quantity = f"Mean of {first_curve.name}" if show_groups else first_curve.name
        labels["title"] = f"{quantity}, with {labels['band'].item()}s"
        tables = {"labels": labels, "curves": pd.concat(bands)}
        if show_groups:
            selected_curves = {str(key): curves[key] for key in keys}
            tables |= build_fine_curves(selected_curves, level, simultaneous, transform)
        return build_multi_curve_spec(tables)


def _select_keys(which: Any, valid_keys: list[Any]) -> list[Any]:
    """Return the argument `which` as a nonempty list of `valid_keys`. None selects them all."""
    if which is None:
        return valid_keys
    is_single_pair = isinstance(which, tuple) and which in valid_keys
    keys = [which] if is_single_pair else ensure_list(which)
    if not keys or any(key not in valid_keys for key in keys):
        raise DataError(
            f"{format_option('which')} takes some of these: {format_list(valid_keys)}.",
            code="invalid-argument",
        )
    return keys
