"""Compare one random study's fit with its sample means and its true means."""

from typing import Any

import numpy as np
import pandas as pd

import fdmean
from benchmarks.hunt.studies import RandomStudy, draw_study
from benchmarks.interpolation import compute_excursion, subdivide_gaps
from benchmarks.plain.estimands import INTERVAL_COLUMNS, fit_target

MIN_VISIT_SUBJECTS = 5


def compute_visit_means(rows: pd.DataFrame, family: str) -> pd.DataFrame:
    """Return the mean per unit of exposure ("plain") and its "se" at each well-attended visit.

    If the family has zeros, the variance counts two extra events, as in the Agresti-Coull interval.
    Otherwise a visit with no events, or only events, would have a standard error of zero.
    """
    y = rows["y"]
    times = rows["t"]
    exposure = rows.get("exposure", pd.Series(1.0, rows.index))
    subject_counts = y.groupby(times).size()
    total_exposure = exposure.groupby(times).sum()
    means = y.groupby(times).sum() / total_exposure
    residuals = y - times.map(means) * exposure
    sum_of_squares = (residuals**2).groupby(times).sum() * subject_counts / (subject_counts - 1)

    event_square: Any = float(family not in ("normal", "log-normal"))
    if family == "mostly-zero":
        positive_squares = y.where(y > 0) ** 2
        event_square = np.fmax(positive_squares.groupby(times).mean(), positive_squares.mean())
    standard_errors = np.sqrt(sum_of_squares + 2 * event_square) / total_exposure
    table = pd.DataFrame({"plain": means, "se": standard_errors})
    return table[subject_counts >= MIN_VISIT_SUBJECTS]


def fit_study(study: RandomStudy) -> tuple[fdmean.Fit, pd.DataFrame]:
    """Return the fit, and a table by visit of the sample mean, the truth and the fitted band."""
    family = study.factors["family"]
    visits = compute_visit_means(study.table[study.table["group"] == "target"], family)
    fit = fit_target(study.table, family)
    band = fit.band(visits.index.to_numpy())
    band_columns = {name: band[name].to_numpy() for name in INTERVAL_COLUMNS}
    return fit, visits.assign(truth=study.truth, **band_columns)


def find_sharpest_visit(truth: pd.Series) -> float:
    """Return the time of the largest absolute second difference of `truth`; the last, if tied."""
    curvature = np.abs(np.diff(np.pad(truth.to_numpy(), 1, "edge"), 2))
    is_largest = curvature >= curvature.max() * (1 - 1e-9)
    return truth.index[np.flatnonzero(is_largest)[-1]]


def measure_overshoot(fit: fdmean.Fit, visits: pd.DataFrame) -> float:
    """Return the curve's excursion from the range of the true and sample means, over that range.

    The divisor is at least four standard errors, because a flat mean has almost no range.
    """
    means = visits[["truth", "plain"]].to_numpy()
    curve = fit.predict(subdivide_gaps(visits.index.to_numpy()))
    return compute_excursion(curve, means) / max(np.ptp(means), 4 * visits["se"].median())


def score_study(seed: int) -> dict[str, Any]:
    """Return a study's factors and metrics, or its factors and the message of a `DataError`.

    "fit" and "truth" are the largest distances from a sample mean, in its standard errors.
    """
    study = draw_study(seed)
    record: dict[str, Any] = {"seed": seed, **study.factors}
    try:
        fit, visits = fit_study(study)
    except fdmean.DataError as error:
        return record | {"refusal": str(error)}
    fit_distances = ((visits["estimate"] - visits["plain"]).abs() / visits["se"]).fillna(np.inf)
    truth_distances = (visits["truth"] - visits["plain"]).abs() / visits["se"]
    sharpest = visits.loc[find_sharpest_visit(visits["truth"])]
    tolerance = 1e-3 * sharpest["se"]  # A band on a link scale never reaches a mean of zero.
    return record | {
        "fit": fit_distances.max(),
        "truth": truth_distances.max(),
        "at": fit_distances.idxmax(),
        "covered": sharpest["lower"] - tolerance
        <= sharpest["truth"]
        <= sharpest["upper"] + tolerance,
        "plain": abs(sharpest["plain"] - sharpest["truth"]) <= 1.96 * sharpest["se"],
        "overshoot": measure_overshoot(fit, visits),
    }
