"""Small simulated studies with a known mean, for the tests of results, plots and saving."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import fdmean

START_DATE = pd.Timestamp("2024-01-01")
FIXTURE_DIRECTORY = Path(__file__).parent / "results" / "fixtures"


def compute_sine_mean(t):
    """Return a half sine wave on [0, 100], with a maximum of 2 at t = 50."""
    return 2 * np.sin(np.pi * np.asarray(t) / 100)


def simulate_group(label, mean=compute_sine_mean, subjects=30, visits=6, seed=0, span=(0, 100)):
    """Return one group's rows, with random intercepts and noise of standard deviation 0.3.

    `visits` is the number of uniform random times in `span` per subject, or a common schedule.
    """
    rng = np.random.default_rng(seed)
    t = rng.uniform(*span, (subjects, visits)) if np.isscalar(visits) else [visits] * subjects
    t = np.array(t, dtype=float)
    y = mean(t) + rng.normal(0, 0.3, (subjects, 1)) + rng.normal(0, 0.3, t.shape)
    subject_ids = [f"id-{label}-{index}" for index in range(subjects) for _ in range(t.shape[1])]
    return pd.DataFrame({"subject": subject_ids, "group": label, "t": t.ravel(), "y": y.ravel()})


def concat_groups(*groups):
    return pd.concat(groups, ignore_index=True)


def simulate_study():
    """Return a target "a" and a larger source "s" whose mean is higher by 1."""
    source = simulate_group("s", lambda t: compute_sine_mean(t) + 1, 80, 10, seed=1)
    return concat_groups(simulate_group("a"), source)


def simulate_dropout_study():
    """Return one group on a skewed schedule, whose subjects drop out after a high value."""
    table = simulate_group("a", subjects=300, visits=[0, 2, 4, 8, 16, 40, 70, 100])
    is_high = table["y"] - compute_sine_mean(table["t"]) > 0.35
    earlier_high_count = is_high.groupby(table["subject"]).cumsum() - is_high
    return table[earlier_high_count == 0]


def simulate_events(means, ratio, seed=0, subject_count=60, binary=False):
    rng = np.random.default_rng(seed)
    subject, t = np.divmod(np.arange(2 * subject_count * len(means)), len(means))
    is_treated = subject < subject_count
    mean = np.array(means)[t] * np.where(is_treated, ratio, 1)
    y = rng.binomial(1, mean) if binary else rng.poisson(mean)
    group = np.where(is_treated, "a", "b")
    return pd.DataFrame({"subject": subject, "group": group, "t": t, "y": y})


def convert_to_dates(table):
    """Return `table` with column "t" as timestamps, counting days from `START_DATE`."""
    return table.assign(t=START_DATE + pd.to_timedelta(table["t"], unit="D"))


@cache
def get_fit(method="spline"):
    """Return the cached fit of group "a" in `simulate_study()`."""
    return fdmean.fit(simulate_study(), "a", method=method, domain=(0, 100))


@cache
def get_comparison():
    """Return a cached comparison: "b" is 1 lower than "a" at t = 70, and equal before t = 40."""

    def compute_lower_mean(t):
        return compute_sine_mean(t) - np.exp(-(((t - 70) / 12) ** 2))

    group_a = simulate_group("a", subjects=60, visits=10)
    group_b = simulate_group("b", compute_lower_mean, 60, 10, seed=2)
    return fdmean.compare(concat_groups(group_a, group_b), "a", "b")
