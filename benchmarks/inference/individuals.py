"""Coverage of predicted subject curves, and their error relative to a linear mixed model."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.interpolate import BSpline
from statsmodels.regression.mixed_linear_model import MixedLM

import fdmean
from benchmarks.inference.case import Case, Metrics, Section, average_over_seeds, compute_coverage
from benchmarks.problems.means import evaluate_dose_response, evaluate_growth, evaluate_paper_mean
from benchmarks.problems.simulated import (
    MeanFunction,
    SubjectEffect,
    draw_random_walk,
    draw_smooth_effects,
)

GRID = np.linspace(0, 1, 201)
SCORED_INDICES = slice(5, -5, 10)
NEW_SUBJECT_COUNT = 30  # subjects kept out of the fit


def draw_random_lines(rng: Generator, t: np.ndarray) -> np.ndarray:
    """Return a random intercept and slope for each subject, as the mixed model assumes."""
    intercept, slope = rng.standard_normal((2, len(t), 1))
    return intercept + slope * t


def _predict_with_mixed_model(
    rows: pd.DataFrame, training_count: int, basis_size: int
) -> np.ndarray:
    """Return every subject's best linear prediction, from a model of the first `training_count`."""
    knots = np.r_[0, 0, 0, np.linspace(0, 1, basis_size - 2), 1, 1, 1]
    basis = BSpline(knots, np.eye(basis_size), 3)
    t, y = (
        rows[name].to_numpy().reshape(training_count + NEW_SUBJECT_COUNT, -1) for name in ("t", "y")
    )
    random_design = np.stack([np.ones_like(t), t], axis=2)
    model = MixedLM(
        y[:training_count].ravel(),
        basis(t[:training_count].ravel()),
        np.arange(training_count).repeat(t.shape[1]),
        random_design[:training_count].reshape(-1, 2),
    ).fit()
    cross_covariance = random_design @ model.cov_re
    noise_covariance = model.scale * np.eye(t.shape[1])
    marginal_covariance = cross_covariance @ random_design.swapaxes(1, 2) + noise_covariance
    prediction_weights = np.linalg.solve(marginal_covariance, cross_covariance).swapaxes(1, 2)
    residuals = y - basis(t) @ model.fe_params
    intercepts, slopes = (prediction_weights @ residuals[..., None]).swapaxes(0, 1)
    scored_times = GRID[SCORED_INDICES]
    return basis(scored_times) @ model.fe_params + intercepts + slopes * scored_times


def _measure_predictions(
    mean: MeanFunction,
    basis_size: int,
    subject_effect: SubjectEffect,
    training_count: int,
    visit_count: int,
    seed: int,
) -> Metrics:
    rng = np.random.default_rng(seed)
    subject_count = training_count + NEW_SUBJECT_COUNT
    curves = mean(GRID) + subject_effect(rng, np.tile(GRID, (subject_count, 1)))
    subject = np.arange(subject_count).repeat(visit_count)
    time_index = rng.integers(len(GRID), size=subject_count * visit_count)
    y = curves[subject, time_index] + 0.5 * rng.standard_normal(len(subject))
    rows = pd.DataFrame({"subject": subject, "t": GRID[time_index], "y": y})
    fit = fdmean.fit(rows[subject < training_count], domain=(0, 1))
    predictions = fit.predict_subjects(rows, GRID[SCORED_INDICES]).sort_values(["subject", "t"])
    truth = curves[:, SCORED_INDICES].ravel()
    is_training = (predictions["subject"] < training_count).to_numpy()
    mixed_model_predictions = _predict_with_mixed_model(rows, training_count, basis_size).ravel()
    return {
        "old": compute_coverage(predictions[is_training], truth[is_training]),
        "new": compute_coverage(predictions[~is_training], truth[~is_training]),
        "fdmean_error": np.mean((predictions["estimate"] - truth) ** 2),
        "mixed_model_error": np.mean((mixed_model_predictions - truth) ** 2),
    }


def _run_case(settings: tuple, seeds: range) -> Metrics:
    metrics = average_over_seeds(partial(_measure_predictions, *settings))(seeds)
    ratio = metrics.pop("fdmean_error") / metrics.pop("mixed_model_error")
    return metrics | {"error / MixedLM": ratio}


def build_cases() -> dict[str, Case]:
    """Return the cases by name, such as "lines-50x5" for 50 subjects with 5 visits each."""

    def evaluate_sine(t: np.ndarray) -> np.ndarray:
        return np.sin(2 * np.pi * t)

    studies = {
        "lines-50x5": (evaluate_sine, 6, draw_random_lines, 50, 5),
        "lines-100x8": (evaluate_sine, 6, draw_random_lines, 100, 8),
        "lines-25x4": (evaluate_dose_response, 8, draw_random_lines, 25, 4),
        "walks-50x5": (evaluate_paper_mean, 14, draw_random_walk, 50, 5),
        "walks-50x20": (evaluate_sine, 6, draw_random_walk, 50, 20),
        "curves-60x4": (evaluate_growth, 8, draw_smooth_effects, 60, 4),
    }
    return {name: partial(_run_case, settings) for name, settings in studies.items()}


INDIVIDUALS = Section("Coverage of subjects' true curves", build_cases, 40, ("error / MixedLM",))
