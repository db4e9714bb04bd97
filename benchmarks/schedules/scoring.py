"""Score one draw of a study against the sample means at its visits."""

import numpy as np
import pandas as pd

import fdmean
from benchmarks.inference.case import Metrics, compute_coverage
from benchmarks.interpolation import POINTS_PER_GAP, compute_excursion, subdivide_gaps
from benchmarks.problems.problem import get_fit_options
from benchmarks.schedules.studies import STUDIES, ScheduleStudy

CONTROL_RESPONSE_FRACTION = 0.4  # Of the target's rise above its lowest mean.


def compute_sample_means(table: pd.DataFrame, group: str) -> pd.Series:
    """Return the mean of `group` per unit of exposure, indexed by visit."""
    rows = table[table["group"] == group]
    rates = rows["y"] / rows.get("exposure", 1)
    return rates.groupby(rows["visit"]).mean()


def score_curve(
    curve: fdmean.Fit | fdmean.Comparison,
    visit_times: np.ndarray,
    true_means: np.ndarray,
    sample_means: pd.Series,
) -> Metrics:
    """Return errors and coverage at the visits in `sample_means`, and the overshoot between."""
    band = curve.band(subdivide_gaps(visit_times))
    visits = sample_means.index.to_numpy()
    visit_band = band.iloc[POINTS_PER_GAP * visits]
    expected = true_means[visits]
    excursion = compute_excursion(band["estimate"], np.append(true_means, sample_means))
    return {
        "error": np.mean((visit_band["estimate"].to_numpy() - expected) ** 2),
        "plain_error": np.mean((sample_means.to_numpy() - expected) ** 2),
        "coverage": compute_coverage(visit_band, expected),
        "overshoot": excursion / np.ptp(true_means),
    }


def _get_options(study: ScheduleStudy, table: pd.DataFrame) -> dict:
    """Return the keywords for `fit` or `compare`. The domain includes every scheduled time."""
    times = np.append(study.design.times, table["t"])
    options = {"family": study.family, "domain": (times.min(), times.max()), "progress": False}
    return options | get_fit_options(table, study.family)


def _compare_groups(study: ScheduleStudy, table: pd.DataFrame) -> fdmean.Comparison:
    sources = ["source"] if study.design.source_subject_count else []
    return fdmean.compare(table, "target", "control", sources=sources, **_get_options(study, table))


def score_fit(study: ScheduleStudy, seed: int) -> Metrics:
    """Return the metrics of `score_curve` for the target's mean."""
    table = study.draw(seed)
    fit = fdmean.fit(table, "target", **_get_options(study, table))
    sample_means = compute_sample_means(table, "target")
    return score_curve(fit, study.design.times, study.true_means, sample_means)


def score_comparison(study: ScheduleStudy, seed: int) -> Metrics:
    """Test two equal groups, then score the difference from a control with a weaker response."""
    null_p_value = _compare_groups(study, study.draw(seed)).p_value

    lowest_mean = study.true_means.min()
    control_means = lowest_mean + CONTROL_RESPONSE_FRACTION * (study.true_means - lowest_mean)
    table = study.draw(seed, control_means)
    differences = compute_sample_means(table, "target") - compute_sample_means(table, "control")
    comparison = _compare_groups(study, table)
    true_differences = study.true_means - control_means
    metrics = score_curve(comparison, study.design.times, true_differences, differences)
    return metrics | {"false_alarm": float(null_p_value < 0.05)}


def score_draw(job: tuple[str, int]) -> Metrics:
    """Return the metrics for a (study name, seed) pair, or only "failed" if the call raises."""
    name, seed = job
    study = STUDIES[name]
    score = score_comparison if study.is_comparison else score_fit
    try:
        return score(study, seed) | {"failed": 0}
    except (fdmean.DataError, np.linalg.LinAlgError):
        return {"failed": 1}
