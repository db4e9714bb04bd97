"""The tables of a model's effects, borrowing and cross-validation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fdmean.core.arrays import Ints
from fdmean.estimators.estimates import (
    BorrowingDiagnostics,
    CovariateEffects,
    CrossValidationResult,
)
from fdmean.exceptions import DataError
from fdmean.inference.curve import compute_symmetric_limits
from fdmean.inference.distributions import (
    compute_abs_t_statistic,
    compute_t_critical_value,
    compute_t_p_value,
)
from fdmean.plotting.fit_diagnostics import build_borrowing_spec
from fdmean.plotting.matplotlib_backend import draw_plot
from fdmean.preprocessing import TableSchema
from fdmean.reporting.labels import format_times
from fdmean.validation import check_level

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A source with a smaller share is set aside. With more than ten sources, the threshold is instead
# a tenth of an equal share.
_NEGLIGIBLE_SHARE_THRESHOLD = 0.01


class BorrowingTable(pd.DataFrame):
    """The table of `Fit.borrowing`. A table derived from it is an ordinary DataFrame."""

    def plot(self, ax: Axes | None = None, *, style: str = "colour") -> Axes:  # type: ignore[override]
        """Draw each source's share as a bar, the largest first.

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
        >>> fit = fdmean.fit(fdmean.simulate(n_s=30, m_s=10), "target")
        >>> ax = fit.borrowing().plot()
        """
        return draw_plot(build_borrowing_spec(self), ax, style)


def build_borrowing_table(borrowing: BorrowingDiagnostics, schema: TableSchema) -> BorrowingTable:
    """Return the table of `Fit.borrowing`, with each lag in the units of the time column."""
    time_axis = schema.time_axis
    lags = np.broadcast_to(borrowing.lag, borrowing.share.shape) * time_axis.width
    has_numeric_times = time_axis.time_type.kind in ("number", "period")
    source_count = len(borrowing.share)
    columns = {
        "share": borrowing.share,
        "distance": borrowing.distance,
        "roughness": borrowing.roughness,
        "set_aside": borrowing.share * max(source_count / 10, 1) < _NEGLIGIBLE_SHARE_THRESHOLD,
        "lag": lags if has_numeric_times else pd.to_timedelta(lags, "us"),
    }
    return BorrowingTable(columns, index=pd.Index(schema.group_labels[1:], name="source"))


def build_effects_table(
    effects: CovariateEffects, schema: TableSchema, level: float
) -> pd.DataFrame:
    """Return ``estimate, se, lower, upper, p_value`` for each reported term of `effects`."""
    critical_value = compute_t_critical_value(effects.df, check_level(level))
    lower, upper = compute_symmetric_limits(effects.estimate, effects.se, critical_value)
    statistics = compute_abs_t_statistic(effects.estimate, effects.se)
    columns = {
        "estimate": effects.estimate,
        "se": effects.se,
        "lower": lower,
        "upper": upper,
        "p_value": compute_t_p_value(effects.df, statistics),
    }
    term_indices, term_names = _select_reported_terms(effects, schema)
    return pd.DataFrame(columns).iloc[term_indices].set_axis(term_names)


def build_effects_covariance_table(effects: CovariateEffects, schema: TableSchema) -> pd.DataFrame:
    """Return the covariance matrix of the reported terms of `effects`."""
    term_indices, term_names = _select_reported_terms(effects, schema)
    if effects.covariance_factor is not None:
        covariance_factor = effects.covariance_factor[term_indices]
    elif len(term_names) <= 1:
        covariance_factor = effects.se[term_indices, None]
    else:
        raise DataError(
            "An older fdmean saved this comparison without the covariance of its effects. "
            "Compare again.",
            code="missing-effects-covariance",
        )
    covariance = covariance_factor @ covariance_factor.T
    return pd.DataFrame(covariance, index=term_names, columns=term_names)


def _select_reported_terms(effects: CovariateEffects, schema: TableSchema) -> tuple[Ints, pd.Index]:
    """Return the indices in `effects` of the terms to report, and their names.

    The target's covariate terms come first and the baseline slopes last. The terms in between are
    covariate levels that only the sources have, and are not reported.
    """
    slope_names = []
    if effects.baseline_times is not None:
        times = format_times(schema.time_axis, effects.baseline_times)
        slope_names = [f"baseline[{schema.columns.t} {time}]" for time in times]
    indices = np.append(np.arange(len(schema.term_names)), np.arange(-len(slope_names), 0))
    return indices, pd.Index([*schema.term_names, *slope_names], name="term")


def build_validation_table(
    result: CrossValidationResult, source_count: int, has_source_prior: bool = True
) -> pd.DataFrame:
    """Return the one-row table of `Fit.validate`.

    `has_source_prior` is false if the sources were too small for the fit to retain their prior.
    """
    difference = result.mse_with_sources - result.mse_without_sources
    margin = compute_t_critical_value(result.df, 0.95) * result.se
    if not source_count:
        verdict = "no sources"
    elif not has_source_prior:
        verdict = "sources too small to test"
    elif abs(difference) > margin:
        verdict = "sources help" if difference < 0 else "sources hurt"
    else:
        verdict = "no clear difference"
    row = {
        "with_sources": result.mse_with_sources,
        "without_sources": result.mse_without_sources,
        "difference": difference,
        "se": result.se,
        "lower": difference - margin,
        "upper": difference + margin,
        "subjects": result.subject_count,
        "folds": result.fold_count,
        "verdict": verdict,
    }
    return pd.DataFrame([row])
