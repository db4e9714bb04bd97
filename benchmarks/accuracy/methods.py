"""The methods under comparison, each as a function from a table to a curve with bands."""

import hashlib
import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd

import fdmean
from benchmarks import mgcv
from benchmarks.problems import Problem
from benchmarks.problems.problem import get_fit_options
from fdmean.exceptions import FitWarning

# A method returns five rows over the problem's grid: the estimate, the pointwise 95% limits and
# the simultaneous 95% limits. A method without a band gives NaN limits.
Method = Callable[[pd.DataFrame, Problem], np.ndarray]

DEFAULT_METHOD = "spline"
TARGET_ONLY_METHOD = "target-only"


def compute_bands(curve, grid: np.ndarray) -> np.ndarray:
    """Return the five rows of a `Method` for `curve` at the times `grid`."""
    pointwise = curve.band(grid)[["estimate", "lower", "upper"]]
    simultaneous = curve.band(grid, simultaneous=True)[["lower", "upper"]]
    return np.hstack([pointwise, simultaneous]).T


def fit_default(table: pd.DataFrame, problem: Problem) -> fdmean.Fit:
    return fdmean.fit(
        table, "target", domain=problem.domain, **get_fit_options(table, problem.family)
    )


def run_spline(table: pd.DataFrame, problem: Problem) -> np.ndarray:
    return compute_bands(fit_default(table, problem), problem.grid)


def run_target_only(table: pd.DataFrame, problem: Problem) -> np.ndarray:
    return compute_bands(fit_default(table, problem).target_only, problem.grid)


def run_with_external_sources(
    convert_source: Callable, table: pd.DataFrame, problem: Problem
) -> np.ndarray:
    """Fit the target's rows, with each source converted to an external one by `convert_source`."""
    is_target = table["group"] == "target"
    options = get_fit_options(table, problem.family)
    sources = [
        convert_source(rows, options)
        for _, rows in table[~is_target].groupby("group", observed=True)
    ]
    fit = fdmean.fit(table[is_target], sources=sources, domain=problem.domain, **options)
    return compute_bands(fit, problem.grid)


_SOURCE_FIT_CACHE: dict[bytes, fdmean.Fit] = {}


def to_saved_fit(rows: pd.DataFrame, options: dict[str, str]) -> fdmean.Fit:
    """Return a fit of `rows`, saved and reloaded.

    Fits are cached, because a thinned cohort has the same sources in every draw.
    """
    key = hashlib.sha256(rows[["t", "y"]].to_numpy(float).tobytes()).digest()
    if key not in _SOURCE_FIT_CACHE:
        if len(_SOURCE_FIT_CACHE) > 50:
            _SOURCE_FIT_CACHE.clear()
        _SOURCE_FIT_CACHE[key] = fdmean.from_json(fdmean.fit(rows, **options).to_json())
    return _SOURCE_FIT_CACHE[key]


def to_reference(rows: pd.DataFrame, options: dict[str, str], se: str | None) -> fdmean.Reference:
    """Return a reference from sample means at each visit, or in 60 bins if times are irregular."""
    rows = rows.assign(y=rows["y"] / rows.get("exposure", 1))
    is_scheduled = 2 * rows["t"].nunique() <= len(rows)
    means = rows.groupby(rows["t"].to_numpy() if is_scheduled else pd.cut(rows["t"], 60)).agg(
        t=("t", "mean"), y=("y", "mean"), se=("y", "sem")
    )
    return fdmean.reference(means.dropna(), se=se, missing=[])


def run_fit_all(table: pd.DataFrame, problem: Problem) -> np.ndarray:
    fits = fdmean.fit_all(table, domain=problem.domain, **get_fit_options(table, problem.family))
    return compute_bands(fits["target"], problem.grid)


def run_local(table: pd.DataFrame, problem: Problem) -> np.ndarray:
    fit = fdmean.fit(table, "target", domain=problem.domain, method="local", progress=False)
    return np.vstack([fit.predict(problem.grid), np.full((4, len(problem.grid)), np.nan)])


def run_mgcv(model: str, table: pd.DataFrame, problem: Problem) -> np.ndarray:
    """Return the five rows of a `Method` for one of `mgcv.MODELS`."""
    family_option = {} if problem.family == "gaussian" else {"family": problem.family}
    fitted = mgcv.fit(model, mgcv.to_frame(table), **family_option)
    estimate, se = mgcv.predict_target_mean(fitted, problem.grid)
    pointwise_critical = NormalDist().inv_cdf(0.975)
    simultaneous_critical = mgcv.compute_critical_value(fitted, problem.grid)
    return estimate + np.outer(
        [0, -pointwise_critical, pointwise_critical, -simultaneous_critical, simultaneous_critical],
        se,
    )


MGCV_METHODS: dict[str, Method] = {
    f"mgcv-{model}": partial(run_mgcv, model) for model in mgcv.MODELS
}
STANDARD_METHODS: dict[str, Method] = {
    DEFAULT_METHOD: run_spline,
    TARGET_ONLY_METHOD: run_target_only,
    "local": run_local,
    **MGCV_METHODS,
}
# Other ways to the same sources, run only when they are named.
EXTERNAL_SOURCE_METHODS: dict[str, Method] = {
    "saved-fits": partial(run_with_external_sources, to_saved_fit),
    "charts": partial(run_with_external_sources, partial(to_reference, se="se")),
    "charts-no-se": partial(run_with_external_sources, partial(to_reference, se=None)),
    "fit-all": run_fit_all,
}
METHODS = STANDARD_METHODS | EXTERNAL_SOURCE_METHODS


def run_method(
    method: str, table: pd.DataFrame, problem: Problem, cache: Path | None
) -> np.ndarray:
    """Apply `method` to `table`, caching the results of mgcv and local in the directory `cache`.

    The key is a digest of the table and the grid, so a changed problem is always recomputed.
    """
    compute = partial(METHODS[method], table, problem)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitWarning)
        if cache is None or method in (
            DEFAULT_METHOD,
            TARGET_ONLY_METHOD,
            *EXTERNAL_SOURCE_METHODS,
        ):
            return compute()
        key_values = np.concatenate([table["t"], table["y"], problem.grid])
        path = cache / method / f"{hashlib.sha256(key_values.tobytes()).hexdigest()[:24]}.npy"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary_path = path.with_suffix(f".{os.getpid()}.npy")
            np.save(temporary_path, compute())
            temporary_path.replace(path)
        return np.load(path)
