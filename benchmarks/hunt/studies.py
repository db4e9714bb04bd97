"""Draw a random study from a seed: its factor levels, its true visit means and one table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.problems import outcomes
from benchmarks.problems.means import evaluate_bump
from benchmarks.problems.outcomes import Marginal, TableSampler, make_log_normal_marginal
from benchmarks.problems.simulated import Arm, Outcome, draw_table, make_fixed_schedule


@dataclass(frozen=True)
class StudyFamily:
    """An outcome distribution whose mean runs from one of `low_means` to one of `high_means`."""

    marginal: Marginal
    low_means: tuple[float, ...]
    high_means: tuple[float, ...]
    add_exposure: Callable[[TableSampler], TableSampler] = lambda sampler: sampler


FAMILIES = {
    "normal": StudyFamily(outcomes.make_normal_marginal(1), (0,), (0.5, 2, 8)),
    "binary": StudyFamily(outcomes.to_binary, (0, 0.02, 0.2), (0.1, 0.4, 0.98)),
    "binomial": StudyFamily(
        outcomes.to_probability, (0, 0.1), (0.3, 0.9), partial(outcomes.with_trials, max_trials=15)
    ),
    "counts": StudyFamily(outcomes.to_poisson, (0, 0.1, 2), (0.5, 4, 30)),
    "overdispersed": StudyFamily(outcomes.make_negative_binomial_marginal(1), (0.1, 2), (4, 30)),
    "exposure": StudyFamily(
        make_log_normal_marginal(0.5),
        (0, 0.01),
        (0.03, 0.3),
        partial(outcomes.with_exposure, median_exposure=50),
    ),
    "log-normal": StudyFamily(make_log_normal_marginal(0.8), (1,), (1.5, 5, 40)),
    "mostly-zero": StudyFamily(make_log_normal_marginal(0.8, nonzero_fraction=0.25), (1,), (2, 10)),
}
SPREAD_SCHEDULES = {
    "3 visits": np.arange(3.0),
    "trial": np.array([0.0, 2, 4, 8, 12, 24]),
    "doubling": np.array([0.0, 1, 2, 4, 8, 16, 32, 64, 128]),
    "monthly": np.arange(13.0),
    "daily": np.arange(28.0),
    "60 days": np.arange(60.0),
}
CLUSTERED_SCHEDULES = {
    "two doses": np.array([0.0, 1, 2, 5, 42, 43, 44, 47, 200, 500]),
    "around surgery": np.array([-300.0, -100, -1, 0, 1, 2, 4, 60, 300]),
    "visit pairs": np.add.outer([0, 14, 28, 56, 84], [0, 0.03]).ravel(),
}
SCHEDULES = SPREAD_SCHEDULES | CLUSTERED_SCHEDULES
# Each maps the visit indices, the index of an event and the visit count to values in [0, 1].
SHAPES = {
    "flat": lambda index, event, count: 0 * index + 0.5,
    "trend": lambda index, event, count: index / (count - 1),
    "wave": lambda index, event, count: (1 + np.sin(9 * (index - event) / count)) / 2,
    "hill": lambda index, event, count: evaluate_bump(index, event, count / 8),
    "step up": lambda index, event, count: 1.0 * (index >= event),
    "step down": lambda index, event, count: 1.0 * (index < event),
    "spike": lambda index, event, count: (index >= event) * 0.3 ** np.abs(index - event),
    "decay": lambda index, event, count: 0.5**index,
    "late onset": lambda index, event, count: np.clip(1 - (count - 1 - index) / (count / 6), 0, 1),
}
COPULAS = {
    "none": outcomes.make_exchangeable_copula(0),
    "level": outcomes.make_exchangeable_copula(0.5),
    "strong level": outcomes.make_exchangeable_copula(0.9),
    "fading": outcomes.make_ar1_copula(0.8),
}
BASE_FACTORS = {
    "family": list(FAMILIES),
    "shape": list(SHAPES),
    "schedule": list(SPREAD_SCHEDULES),
    "subjects": ["12", "30", "100", "500"],
    "correlation": list(COPULAS),
    "dropout": ["none", "leaving", "missed visits"],
    "sources": ["none", "none", "one"],
}
FACTOR_NAMES = [*BASE_FACTORS, "shocks"]
CLUSTERED_PROBABILITY = 0.25
SHOCK_LEVELS = ["none", "none", "none", "none", "one visit", "every visit"]


@dataclass(frozen=True, eq=False)
class RandomStudy:
    """One simulated table with its design and its true means."""

    factors: dict[str, str]  # A level for each of `FACTOR_NAMES`.
    truth: pd.Series  # Indexed by visit time.
    table: pd.DataFrame


def draw_study(seed: int) -> RandomStudy:
    """Return the study of `seed`.

    Clustering and shocks have a separate random stream, so they leave the other factors unchanged.
    """
    rng = np.random.default_rng((seed, 2))
    factors = {name: str(rng.choice(levels)) for name, levels in BASE_FACTORS.items()}
    variant_rng = np.random.default_rng((seed, 3))
    if variant_rng.random() < CLUSTERED_PROBABILITY:
        factors["schedule"] = str(variant_rng.choice(list(CLUSTERED_SCHEDULES)))
    factors["shocks"] = str(variant_rng.choice(SHOCK_LEVELS))

    family = FAMILIES[factors["family"]]
    times = SCHEDULES[factors["schedule"]]
    visit_count = len(times)
    low_mean = rng.choice(family.low_means)
    high_mean = rng.choice(family.high_means)
    event_index = rng.integers(1, visit_count)
    shape = SHAPES[factors["shape"]](np.arange(visit_count), event_index, visit_count)
    shape = _add_shocks(variant_rng, shape, factors["shocks"])
    means = low_mean + (high_mean - low_mean) * shape

    schedule = make_fixed_schedule(times)
    arms = [Arm(lambda t: means + 0 * t, int(factors["subjects"]), schedule)]
    if factors["sources"] == "one":
        arms.append(Arm(lambda t: 0.7 * means + 0 * t, 100, schedule))
    outcome = outcomes.make_outcome(family.marginal, COPULAS[factors["correlation"]])
    outcome = _add_missingness(outcome, factors["dropout"], visit_count)
    sampler = family.add_exposure(partial(draw_table, arms, outcome))
    return RandomStudy(factors, pd.Series(means, times), sampler(seed))


def _add_shocks(rng: np.random.Generator, shape: np.ndarray, shock_level: str) -> np.ndarray:
    """Return `shape` with independent shifts at single visits, still within [0, 1]."""
    if shock_level == "every visit":
        return 0.7 * shape + 0.3 * rng.random(len(shape))
    shocked = shape.copy()
    if shock_level == "one visit":
        index = rng.integers(len(shape))
        shocked[index] = float(shape[index] < 0.5)
    return shocked


def _add_missingness(outcome: Outcome, pattern: str, visit_count: int) -> Outcome:
    """Remove values completely at random: 40% of subjects by the last visit, or 20% of visits."""
    if pattern == "leaving":
        hazard = 1 - 0.6 ** (1 / (visit_count - 1))
        return outcomes.add_dropout(outcome, lambda y, mean: hazard)
    missing_probability = 0.2 if pattern == "missed visits" else 0.0

    def draw_values(rng: np.random.Generator, t: np.ndarray, mean: np.ndarray) -> np.ndarray:
        is_missing = rng.random(t.shape) < missing_probability
        return np.where(is_missing, np.nan, outcome(rng, t, mean))

    return draw_values
