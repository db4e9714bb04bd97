"""Outcomes with any marginal distribution and a Gaussian copula between a subject's visits.

A `Copula` draws correlated standard normal scores. A `Marginal` converts them to values with given
means. Arrays have shape (subject_count, visit_count).
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import stats
from scipy.special import expit, ndtr

from benchmarks.problems.simulated import Outcome

Marginal = Callable[[Generator, np.ndarray, np.ndarray], np.ndarray]  # (rng, scores, mean)
Copula = Callable[[Generator, np.ndarray], np.ndarray]  # (rng, t)
TableSampler = Callable[[int], pd.DataFrame]  # (seed)


def make_exchangeable_copula(correlation: float) -> Copula:
    """Return a copula with the same `correlation` between every two visits."""

    def draw_scores(rng: Generator, t: np.ndarray) -> np.ndarray:
        intercepts = rng.standard_normal((len(t), 1))
        noise = rng.standard_normal(t.shape)
        return np.sqrt(correlation) * intercepts + np.sqrt(1 - correlation) * noise

    return draw_scores


def make_ar1_copula(correlation: float) -> Copula:
    """Return an autoregressive copula with `correlation` between consecutive visits."""
    innovation_sd = np.sqrt(1 - correlation**2)

    def draw_scores(rng: Generator, t: np.ndarray) -> np.ndarray:
        scores = rng.standard_normal(t.shape)
        for visit in range(1, scores.shape[1]):
            scores[:, visit] = correlation * scores[:, visit - 1] + innovation_sd * scores[:, visit]
        return scores

    return draw_scores


def make_outcome(marginal: Marginal, copula: Copula) -> Outcome:
    """Return the outcome that applies `marginal` to the scores of `copula`."""
    return lambda rng, t, mean: marginal(rng, copula(rng, t), mean)


def make_normal_marginal(sd: float) -> Marginal:
    """Return a normal distribution with standard deviation `sd`."""
    return lambda rng, scores, mean: mean + sd * scores


def to_binary(rng: Generator, scores: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return 1 with probability `mean`, and otherwise 0."""
    return (ndtr(-scores) < mean).astype(float)


def to_probability(rng: Generator, scores: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return probit-normal probabilities that average to `mean`, for `with_trials`."""
    return ndtr(np.sqrt(1.25) * stats.norm.ppf(mean) + 0.5 * scores)


def to_poisson(rng: Generator, scores: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return Poisson counts with the given `mean`."""
    return stats.poisson.ppf(ndtr(scores), mean)


def make_negative_binomial_marginal(size: float) -> Marginal:
    """Return a distribution of counts with variance mean + mean^2 / `size`."""

    def draw_counts(rng: Generator, scores: np.ndarray, mean: np.ndarray) -> np.ndarray:
        rates = mean * stats.gamma.ppf(ndtr(scores), size) / size
        return rng.poisson(rates).astype(float)

    return draw_counts


def make_log_normal_marginal(log_sd: float, nonzero_fraction: float = 1.0) -> Marginal:
    """Return a distribution that is log-normal with probability `nonzero_fraction`, or else 0."""

    def draw_values(rng: Generator, scores: np.ndarray, mean: np.ndarray) -> np.ndarray:
        is_nonzero = rng.random(scores.shape) < nonzero_fraction
        return mean / nonzero_fraction * np.exp(log_sd * scores - log_sd**2 / 2) * is_nonzero

    return draw_values


def add_dropout(
    outcome: Outcome, hazard: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> Outcome:
    """Make each visit a subject's last with probability `hazard(y, mean)`; later values are NaN."""

    def draw_values(rng: Generator, t: np.ndarray, mean: np.ndarray) -> np.ndarray:
        y = outcome(rng, t, mean)
        drops_out = rng.uniform(size=t.shape) < hazard(y, mean)
        has_dropped_out = drops_out.cumsum(axis=1) - drops_out > 0
        return np.where(has_dropped_out, np.nan, y)

    return draw_values


def compute_dropout_probability(y: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return a hazard for positive `y`: about 0.1 at the mean, and 0.25 at twice the mean."""
    return expit(1.5 * np.log(y / mean) - 2.2)


def with_trials(sampler: TableSampler, max_trials: int) -> TableSampler:
    """Convert each row's probability to successes in 1 to `max_trials` trials, its `exposure`."""

    def draw(seed: int) -> pd.DataFrame:
        rows = sampler(seed)
        rng = np.random.default_rng((seed, 1))
        trial_counts = rng.integers(1, max_trials + 1, len(rows))
        return rows.assign(y=rng.binomial(trial_counts, rows["y"]), exposure=trial_counts)

    return draw


def with_exposure(sampler: TableSampler, median_exposure: float) -> TableSampler:
    """Convert each row's rate to a count, over an `exposure` that varies by subject and row."""

    def draw(seed: int) -> pd.DataFrame:
        rows = sampler(seed)
        rng = np.random.default_rng((seed, 1))
        subject_index = pd.factorize(rows["subject"])[0]
        exposure = median_exposure * rng.lognormal(0, 0.5, subject_index.max() + 1)[subject_index]
        exposure *= rng.uniform(0.7, 1.3, len(rows))
        return rows.assign(y=rng.poisson(exposure * rows["y"]), exposure=exposure)

    return draw
