"""The schedules, the outcome families, and a study for each combination of the two."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.problems import outcomes
from benchmarks.problems.simulated import Arm, draw_table, make_fixed_schedule

SUBJECT_CORRELATION = 0.55
TRIALS_PER_ROW = 12


@dataclass(frozen=True, eq=False)
class VisitDesign:
    """Scheduled times, and the response at each on a scale from 0 (lowest) to 1 (highest)."""

    times: np.ndarray
    response: np.ndarray
    subject_count: int = 36
    jitter: float = 0.0  # The largest timing error, as a fraction of the gap to the nearest visit.
    source_subject_count: int = 0  # With a source, the target attends only every second visit.


@dataclass(frozen=True)
class OutcomeFamily:
    """A distribution, and its means at responses of 0 and 1."""

    marginal: outcomes.Marginal
    lowest_mean: float
    highest_mean: float


FAMILIES = {
    "gaussian": OutcomeFamily(outcomes.make_normal_marginal(1.1), 12, 16.5),
    "positive": OutcomeFamily(outcomes.make_log_normal_marginal(0.55), 20, 110),
    "poisson": OutcomeFamily(outcomes.to_poisson, 2, 11),
    "binomial": OutcomeFamily(outcomes.to_probability, 0.15, 0.7),
}


def build_dose_design(dose_days: list[int], follow_up_days: list[int]) -> VisitDesign:
    """Return visits 0, 1, 2 and 6 days after each dose, with a brief reaction, and later visits."""
    dose_visits = np.add.outer(dose_days, [0.0, 1, 2, 6]).ravel()
    reactions = np.outer(np.linspace(0.75, 1, len(dose_days)), [0, 1, 0.55, 0.05]).ravel()
    times = np.append(dose_visits, follow_up_days)
    response = np.append(reactions, np.zeros(len(follow_up_days)))
    order = times.argsort()
    return VisitDesign(times[order], response[order])


def build_designs() -> dict[str, VisitDesign]:
    """Return the visit designs by name."""
    two_doses = build_dose_design([0, 21], [120, 300])
    surgery_days = np.array([-270.0, -90, -2, 0, 1, 3, 5, 42, 150, 400])
    surgery_response = np.array([0, 0, 0, 1, 0.85, 0.5, 0.3, 0, 0, 0])
    infusion_days = np.add.outer([0, 10, 20, 40, 60], [0, 1 / 24]).ravel()
    meal_test_days = np.add.outer([0, 120], np.array([0, 20, 45, 90, 150]) / 1440).ravel()
    meal_response = np.array([0, 0.7, 1, 0.5, 0.1, 0, 0.5, 0.7, 0.3, 0])

    years = np.arange(48.0)
    alternating = np.where(years < 26, 0.7 + 0.3 * (-1) ** years, 0.7 * (47 - years) / 21)
    weeks = np.arange(70.0)
    shocks = np.random.default_rng(31).normal(0, 0.07, len(weeks))
    weekly_response = np.clip(0.5 + 0.3 * np.cos(weeks / 9) + shocks, 0, 1)
    days = np.arange(560.0)
    return {
        "two-doses": two_doses,
        "two-doses-jittered": replace(two_doses, jitter=0.08),
        "two-doses-with-source": replace(two_doses, subject_count=14, source_subject_count=160),
        "booster": build_dose_design([0, 240], [35, 420, 800]),
        "surgery": VisitDesign(surgery_days, surgery_response),
        "before-and-after-doses": VisitDesign(infusion_days, np.tile([0, 0.5], 5)),
        "meal-tests": VisitDesign(meal_test_days, meal_response),
        "alternating-years": VisitDesign(years, alternating, subject_count=8),
        "weekly-shocks": VisitDesign(weeks, weekly_response, subject_count=28),
        "weekends": VisitDesign(days, 0.45 * (days % 7 < 2), subject_count=16),
    }


@dataclass(frozen=True, eq=False)
class ScheduleStudy:
    """A design and a family. A comparison adds a group "control" with the target's means."""

    design: VisitDesign
    family: str
    is_comparison: bool

    @property
    def true_means(self) -> np.ndarray:
        """Return the mean at each visit, per trial in the binomial family."""
        family = FAMILIES[self.family]
        mean_range = family.highest_mean - family.lowest_mean
        return family.lowest_mean + mean_range * self.design.response

    def draw(self, seed: int, control_means: np.ndarray | None = None) -> pd.DataFrame:
        """Return a table with a `visit` index. `control_means` replaces the control's means."""
        design = self.design
        groups = {"target": (self.true_means, design.subject_count)}
        if self.is_comparison:
            means = self.true_means if control_means is None else control_means
            groups["control"] = (means, design.subject_count)
        if design.source_subject_count:
            groups["source"] = (self.true_means, design.source_subject_count)

        schedule = make_fixed_schedule(design.times)
        arms = [
            Arm(lambda t, m=means: m + 0 * t, size, schedule) for means, size in groups.values()
        ]
        copula = outcomes.make_exchangeable_copula(SUBJECT_CORRELATION)
        table = draw_table(
            arms, outcomes.make_outcome(FAMILIES[self.family].marginal, copula), seed
        )
        table["group"] = np.array(list(groups))[pd.factorize(table["group"])[0]]
        table["visit"] = np.searchsorted(design.times, table["t"])

        rng = np.random.default_rng((seed, 1))
        if self.family == "binomial":
            table["y"] = rng.binomial(TRIALS_PER_ROW, table["y"])
            table["exposure"] = TRIALS_PER_ROW
        gaps = np.diff(design.times, prepend=-np.inf, append=np.inf)
        max_errors = design.jitter * np.minimum(gaps[:-1], gaps[1:])
        table["t"] += max_errors[table["visit"]] * rng.uniform(-1, 1, len(table))
        if not design.source_subject_count:
            return table
        is_attended = (table["visit"] % 2 == 0) | (table["visit"] == len(design.times) - 1)
        return table[is_attended | (table["group"] == "source")]


STUDIES = {
    f"{call}/{name}/{family}": ScheduleStudy(design, family, call == "compare")
    for call, (name, design), family in product(
        ("fit", "compare"), build_designs().items(), FAMILIES
    )
}
