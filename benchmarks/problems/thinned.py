"""Problems resampled from complete cohorts, whose true mean is the full group's average."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.problems.problem import Problem

DESIGNS = ("random", "schedule", "early")
FOLLOW_UP_FRACTIONS = {"random": 1, "early": 0.65}
Thinning = tuple[pd.DataFrame, str, int, int]  # The first four arguments of `thin_cohort`.


def thin_cohort(
    cohort: pd.DataFrame, target: str, subject_count: int, visit_count: int, design: str = "random"
) -> Problem:
    """Return a problem that resamples `subject_count` subjects of the group `target`.

    The "random" design keeps `visit_count` random times of each subject, and "early" takes them
    from the first 65% of the times. "schedule" keeps the first time and `visit_count` more at equal
    steps. Other groups keep all their rows. The target must have no missed visits, or its average
    would not be the mean of the resampled population.
    """
    table = cohort[["subject", "group", "t", "y"]].astype({"subject": str, "group": str})
    if pd.api.types.is_datetime64_any_dtype(table["t"]):
        table["t"] = (table["t"] - table["t"].min()).dt.days
    is_target = table["group"] == target
    source_rows = table[~is_target]
    curves = table[is_target].pivot(index="subject", columns="t", values="y")
    times = curves.columns.to_numpy()
    values = curves.to_numpy()
    if np.isnan(values).any():
        raise ValueError(f"Group {target!r} has missed visits, so its true mean is unknown.")

    def draw_time_indices(rng: np.random.Generator) -> np.ndarray:
        if design == "schedule":
            return np.linspace(0, len(times) - 1, visit_count + 1).round().astype(int)
        eligible_count = int(FOLLOW_UP_FRACTIONS[design] * len(times))
        return rng.choice(eligible_count, visit_count, replace=False)

    def draw(seed: int) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        subject_indices = rng.integers(len(values), size=subject_count)
        time_indices = np.ravel([draw_time_indices(rng) for _ in subject_indices])
        rows_per_subject = len(time_indices) // subject_count
        target_columns = {
            "subject": [f"T{row // rows_per_subject}" for row in range(len(time_indices))],
            "group": "target",
            "t": times[time_indices],
            "y": values[subject_indices.repeat(rows_per_subject), time_indices],
        }
        return pd.concat([pd.DataFrame(target_columns), source_rows], ignore_index=True)

    domain = float(table["t"].min()), float(table["t"].max())
    return Problem(draw, times.astype(float), values.mean(axis=0), domain, real=True)


def thin_in_all_designs(cohorts: dict[str, Thinning]) -> dict[str, Problem]:
    """Return a problem named "COHORT/DESIGN" for each cohort and each of `DESIGNS`."""
    return {
        f"{name}/{design}": thin_cohort(*thinning, design)
        for name, thinning in cohorts.items()
        for design in DESIGNS
    }


def load_covid_cohorts(path: Path) -> dict[str, Thinning]:
    """Read four cohorts from a CSV of place, group, week, population, cases and deaths."""
    weekly = pd.read_csv(path, parse_dates=["week"])
    weekly = weekly.rename(columns={"place": "subject", "week": "t"})

    def with_log_rate(column: str) -> pd.DataFrame:
        counts = weekly[column].clip(lower=0)  # Reporting corrections make a few counts negative.
        return weekly.assign(y=np.log1p(counts / weekly["population"] * 100_000))

    cases = with_log_rate("cases")
    deaths = with_log_rate("deaths")
    return {
        "us-cases-20x4": (cases, "us-states", 20, 4),
        "us-cases-50x12": (cases, "us-states", 50, 12),
        "us-deaths-20x4": (deaths, "us-states", 20, 4),
        "africa-cases-20x6": (cases, "africa", 20, 6),
    }
