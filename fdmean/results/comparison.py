"""The result of `fdmean.compare`."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats, find_run_offsets
from fdmean.estimators.estimates import CovariateEffects
from fdmean.exceptions import DataError
from fdmean.inference import contrast_tests
from fdmean.inference.curve import build_contrast
from fdmean.inference.distributions import adjust_sidak
from fdmean.inference.functionals import build_quadrature
from fdmean.inference.simultaneous import MaxTDistribution, compute_joint_statistic
from fdmean.messages import format_option, quote_value
from fdmean.plotting.curves import build_curve_pair_spec
from fdmean.plotting.matplotlib_backend import draw_plot
from fdmean.reporting.comparison_summary import ComparisonSummaryData, summarize_comparison
from fdmean.reporting.labels import (
    format_group_name,
    format_outcome_name,
    format_percent,
    format_transformed_name,
)
from fdmean.reporting.summary import Summary
from fdmean.reporting.transforms import Transform
from fdmean.results import plan_tables
from fdmean.results.base import CurveResult
from fdmean.results.curve import Curve
from fdmean.state import ComparisonState
from fdmean.validation import check_level

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The title and the name of the contrast on each scale.
_LABEL_TEMPLATES = {
    "difference": ("Mean of {y}: {a} minus {b}", "Difference in {y}"),
    "ratio": ("Mean of {y}: {a} over {b}", "Ratio of {y}"),
    "odds": ("Odds of {y}: {a} over {b}", "Odds ratio of {y}"),
}


class Comparison(CurveResult):
    """The mean curve of group a minus that of group b, or their ratio, from `fdmean.compare`.

    A comparison is a `Curve` whose default range is where both groups have rows. These three
    statements always agree: ``p_value < 1 - level``; ``band(level=level, simultaneous=True)``
    excludes zero, or one for a ratio, at some time; and ``windows(level)`` is not empty.

    Examples
    --------
    >>> import fdmean
    >>> comparison = fdmean.datasets.covid().fdmean.compare("us-states", "africa")
    >>> bool(comparison.tests().loc["parallel", "p_value"] < 0.05)
    True
    >>> comparison.windows()["higher"].iloc[-1]
    'us-states'
    >>> ax = comparison.plot_curves()
    """

    _state: ComparisonState

    def __init__(self, state: ComparisonState) -> None:
        schema = state.metadata.schema
        contrast = state.contrast
        curve = build_contrast(*contrast.curves, state.scale, contrast.df, contrast.visit_df)
        fields = {
            "y": format_outcome_name(schema, curve.family),
            "a": format_group_name(schema, 0),
            "b": format_group_name(schema, 1),
        }
        title, name = (template.format(**fields) for template in _LABEL_TEMPLATES[state.scale])
        super().__init__(curve, state.metadata, None, title=title, name=name)
        self.__setstate__({"_state": state})
        self.predict()  # Raises DataError for a ratio of means that are not clearly positive.

    @property
    def scale(self) -> str:
        """The type of contrast between the groups.

        Returns
        -------
        str
            "difference", "ratio" or "odds".

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare(data, "target", "s1").scale
        'difference'
        """
        return self._state.scale

    @cached_property
    def curves(self) -> tuple[Curve, Curve]:
        """The mean curves of the two groups.

        Returns
        -------
        tuple of Curve
            The curves of a and of b, in the units of y.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare(data, "target", "s1").curves[1]
        <fdmean.Curve: Mean of y in s1, from 0 to 1>
        """
        curve_a, curve_b = self._state.contrast.curves
        detect_sources_only = self._metadata.is_observed_only_in_sources
        return (
            Curve(curve_a, self._metadata, 0, detect_sources_only=detect_sources_only),
            Curve(curve_b, self._metadata, 1, detect_sources_only=detect_sources_only),
        )

    @cached_property
    def p_value(self) -> float:
        """The p-value of the hypothesis that the two mean curves are equal at every time.

        Returns
        -------
        float
            The p-value of the maximum absolute t statistic over the default times.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare(data, "target", "s2").p_value < 0.05
        True
        """
        _, scaled_times = self._domain.parse_times()
        max_statistic = float(compute_joint_statistic(self._curve, scaled_times).max())
        return self._get_max_t_distribution(scaled_times).compute_p_value(max_statistic)

    def tests(self, level: float = 0.95) -> pd.DataFrame:
        """Test whether the curves are equal, parallel, or equal on average.

        The three p-values are not adjusted for one another, so choose one test before seeing the
        data. The tests exclude the baseline of a change score.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level of the interval for the average.

        Returns
        -------
        DataFrame
            Three rows, indexed by ``test``, each with a ``p_value``:

            - "equal": the curves are equal at every time, as in `p_value`.
            - "parallel": the difference, or ratio, is constant. It is NaN for a single visit.
            - "average": the contrast is null on average over the scheduled visits or, without a
              schedule, over time. Only this row has ``estimate, se, df, lower, upper``, in the
              contrast's units. The average ratio is the ratio of the two groups' averages, and
              the average odds ratio is the Mantel-Haenszel one.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare(data, "target", "s1").tests().index.tolist()
        ['equal', 'parallel', 'average']
        """
        test_count = self._state.effective_test_count
        adjusted_level = check_level(level) ** (1 / test_count)
        scaled_times, weights = self._build_averaging_rule()
        average = contrast_tests.run_average_test(
            self._curve, scaled_times, weights, adjusted_level
        )
        average = average._replace(p_value=adjust_sidak(average.p_value, test_count))
        if self._domain.is_single_visit or len(scaled_times) == 1:
            parallel_p_value = np.nan
        else:
            parallel_p_value = adjust_sidak(self._parallel_p_value, test_count)
        rows = [{"p_value": self.p_value}, {"p_value": parallel_p_value}, average._asdict()]
        index = pd.Index(["equal", "parallel", "average"], name="test")
        return pd.DataFrame(rows, index=index, columns=average._fields)

    def windows(self, level: float = 0.95) -> pd.DataFrame:
        """Return the time intervals in which the simultaneous band excludes equal means.

        The groups may differ at other times too.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level of the simultaneous band.

        Returns
        -------
        DataFrame
            One row for each interval: the times ``start, end``, the label of the ``higher`` group,
            and the ``largest`` difference, in the units of y, or the most extreme ratio.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare(data, "target", "s2").windows()["higher"].iloc[-1]
        'target'
        """
        band = self.band(level=level, simultaneous=True)
        null_value = float(self._curve.is_ratio)
        # The sign is 1 where a is higher, -1 where b is higher, and 0 elsewhere.
        signs = np.select([band["lower"] > null_value, band["upper"] < null_value], [1, -1], 0)
        run_offsets = find_run_offsets(signs)
        run_starts = run_offsets[:-1]
        run_signs = signs[run_starts]
        signed_estimates = band["estimate"].to_numpy() * signs
        run_extremes = np.maximum.reduceat(signed_estimates, run_starts) * run_signs
        is_window = run_signs != 0
        times = pd.Index(band["t"])
        labels = pd.Index(self._metadata.schema.group_labels[:2])
        columns = {
            "start": times[run_starts[is_window]],
            "end": times[run_offsets[1:][is_window] - 1],
            "higher": labels[np.where(run_signs[is_window] > 0, 0, 1)],
            "largest": run_extremes[is_window],
        }
        return pd.DataFrame(columns)

    def plan(
        self,
        subjects: Any = None,
        difference: Any = None,
        *,
        at: Any = None,
        power: float = 0.8,
        level: float = 0.95,
    ) -> plan_tables.PowerTable:
        """Compute the power or sample size of a two-arm study, with this comparison as its pilot.

        The study has this comparison's visits, variances, dropout, adjustments and cluster sizes.
        Group b keeps its curve, and group a differs from it by `difference` at every time.

        Parameters
        ----------
        subjects : int or list of int, optional
            The number of subjects in each group. The default is the smallest that gives `power`.
        difference : float or list of float
            The effect to detect: a difference in the units of y or, on another `scale`, a ratio.
        at : scalar, optional
            The time of the two-sided test. The default is the "average" test of `tests`.
        power : float, default 0.8
            The power to attain, if `subjects` is not given.
        level : float, default 0.95
            One minus the significance level.

        Returns
        -------
        DataFrame
            One row for each combination of ``subjects, difference``, with the expected ``se``, in
            the units of `difference`, and the ``power``. The table has a ``plot()`` method.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare(data, "target", "s1").plan(difference=0.4)["power"].item() >= 0.8
        True
        """
        if at is None:
            scaled_times, weights = self._build_averaging_rule()
        else:
            _, scaled_times = self._parse_times(at)
            weights = np.ones(1)
        if len(scaled_times) != len(weights):
            raise DataError(
                f"{format_option('at')} must be one time, but it is {quote_value(at)}.",
                code="invalid-argument",
            )
        pilot = plan_tables.build_pilot_comparison(self._state, scaled_times, weights)
        return plan_tables.build_power_table(
            pilot, subjects, difference, power, check_level(level), self.name
        )

    def summary(self) -> Summary:
        """Summarize whether the groups differ, when, and by how much.

        Returns
        -------
        Summary
            A printable object with a ``title``, ``notes`` by heading and ``tables`` by caption.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare(data, "target", "s1").summary().title
        'Mean of y: target minus s1'
        """
        averaged_times, _ = self._build_averaging_rule()
        summary_data = ComparisonSummaryData(
            title=self._title,
            state=self._state,
            domain=self._domain,
            averaged_time_count=len(averaged_times),
            tests=self.tests(),
            windows=None if self._domain.is_single_visit else self.windows(),
            effects=self.effects(),
        )
        return summarize_comparison(summary_data)

    def plot_data(
        self, *, level: float = 0.95, simultaneous: bool = False, transform: Transform = None
    ) -> dict[str, pd.DataFrame]:
        """Return the tables that `plot` and `plot_curves` draw.

        Parameters
        ----------
        level, simultaneous, transform
            As in `band`.

        Returns
        -------
        dict of str to DataFrame
            The tables of `Curve.plot_data`, and:

            - ``windows``: the table of `windows`.
            - ``outer``: the simultaneous band, unless `simultaneous` is true.
            - ``curves``: each group's `Curve.band`, with its label in ``group``.
            - ``fine_curves``: the same at closely spaced times. It is present only with at most
              five visits and a borrowed shape to draw.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare(data, "target", "s1").plot_data()["curves"].shape
        (8, 9)
        """
        schema = self._metadata.schema
        tables = super().plot_data(level=level, simultaneous=simultaneous, transform=transform)
        tables["windows"] = self.windows(level)
        if not simultaneous:
            tables["outer"] = self.band(level=level, simultaneous=True, transform=transform)
        curves = dict(zip(map(str, schema.group_labels[:2]), self.curves, strict=True))
        bands = [
            curve.band(None, level, simultaneous, transform=transform).assign(group=name)
            for name, curve in curves.items()
        ]
        tables["curves"] = pd.concat(bands, ignore_index=True)
        tables |= build_fine_curves(curves, level, simultaneous, transform)
        ranks = schema.group_ranks or (0, 1)
        tables["labels"] = tables["labels"].assign(
            outer=f"{format_percent(check_level(level))} simultaneous band",
            curves_y=format_transformed_name(self.curves[0].name, transform),
            rank_a=ranks[0],
            rank_b=ranks[1],
        )
        return tables

    def plot_curves(
        self, ax: Axes | None = None, *, layers: Any = None, style: str = "colour", **options: Any
    ) -> Axes:
        """Draw both groups' curves and bands, and shade the `windows`.

        Parameters
        ----------
        ax, layers, style
            As in `plot`.
        **options
            ``level``, ``simultaneous`` and ``transform``, as in `band`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate("common", m_t=4, n_s=30, m_s=4)
        >>> fdmean.compare(data, "target", "s1").plot_curves(level=0.9).get_ylabel()
        'y'
        """
        spec = build_curve_pair_spec(self.plot_data(**options), layers, style)
        return draw_plot(spec, ax, style)

    @property
    def _effects(self) -> CovariateEffects:
        return self._state.contrast.effects

    def _get_max_t_distribution(self, scaled_times: Floats) -> MaxTDistribution:
        """Return the distribution of `Curve`, adjusted for the comparisons made together."""
        distribution = super()._get_max_t_distribution(scaled_times)
        visit_times = self._domain.support.visit_times
        follow_up_times = self._exclude_baseline(visit_times)
        is_over_visits = distribution.time_count == len(visit_times)
        if is_over_visits and len(follow_up_times) < len(visit_times):
            # The baseline of a change score is not tested, so it adds no multiplicity.
            distribution = MaxTDistribution.from_draws(self._draws, follow_up_times)
        return replace(distribution, effective_test_count=self._state.effective_test_count)

    @property
    def _tested_errors(self) -> Floats:
        """The contrast's covariance factor at the times that `p_value` tests, a row per time."""
        _, scaled_times = self._domain.parse_times()
        return self._curve.evaluate_errors(self._exclude_baseline(scaled_times), joint=True)

    def _build_averaging_rule(self) -> tuple[Floats, Floats]:
        """Return the scaled times and weights of the average: over the visits, or over time."""
        visit_times = self._exclude_baseline(self._domain.support.schedule)
        if len(visit_times):
            return visit_times, np.full(len(visit_times), 1 / len(visit_times))
        scaled_times, weights = build_quadrature(self._curve, *self._get_tested_range())
        return scaled_times, weights[0]

    def _get_tested_range(self) -> tuple[float, float]:
        """Return the scaled default range, from the first follow-up time if y is a change score."""
        start, end = self._domain.parse_search_range(None)
        if baseline := self._metadata.change_baseline:
            start = max(start, float(baseline.follow_up_start.max()))
        return start, end

    def _exclude_baseline(self, scaled_times: Floats) -> Floats:
        """Return `scaled_times` without the baseline, if y is a change score."""
        baseline = self._metadata.change_baseline
        return baseline.exclude_from(scaled_times) if baseline else scaled_times

    @cached_property
    def _parallel_p_value(self) -> float:
        """The p-value of a constant contrast, before adjustment for other comparisons."""
        tested_times = self._exclude_baseline(self._domain.support.schedule)
        if len(tested_times) < 2:
            tested_times = self._curve.build_grid(*self._get_tested_range())
        averaged_times, weights = self._build_averaging_rule()
        return contrast_tests.run_parallelism_test(
            self._draws, tested_times, averaged_times, weights
        )


def build_fine_curves(
    curves: dict[str, Curve], level: float, simultaneous: bool, transform: Transform
) -> dict[str, pd.DataFrame]:
    """Return the plot table ``fine_curves``, or no table if lines between the visits suffice."""
    if all(curve._get_line_times() is None for curve in curves.values()):
        return {}
    bands = []
    for name, curve in curves.items():
        band = curve.band(curve._domain.get_fine_times(), level, simultaneous, transform=transform)
        bands.append(band.assign(group=name))
    return {"fine_curves": pd.concat(bands, ignore_index=True)}
