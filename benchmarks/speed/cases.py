"""The rows of the speed table, each with a problem, an fdmean call and an mgcv model."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.options import filter_names
from benchmarks.problems import Problem, build_suite, outcomes
from benchmarks.problems.means import evaluate_paper_mean, make_related_sources
from benchmarks.problems.simulated import (
    Arm,
    Schedule,
    build_problem,
    make_random_schedule,
    make_regular_schedule,
)


@dataclass(frozen=True)
class TimingCase:
    """A problem, fdmean's `method` and mgcv's `model`. `every_group` selects `fit_all`."""

    problem: Problem
    method: str = "spline"
    model: str = "difference"
    every_group: bool = False


def make_million_row_arms(schedule: Schedule) -> list[Arm]:
    """Return 50,000 subjects, which give a million rows at 20 visits each."""
    return [
        Arm(evaluate_paper_mean, 2_000, schedule),
        *make_related_sources(evaluate_paper_mean, 24_000, schedule),
    ]


def build_binary_problem(arms: list[Arm]) -> Problem:
    """Return a problem of correlated binary outcomes, whose log odds are half the arms' means."""
    arms = [replace(arm, mean=lambda t, mean=arm.mean: expit(mean(t) / 2)) for arm in arms]
    events = outcomes.make_outcome(outcomes.to_binary, outcomes.make_exchangeable_copula(0.4))
    return replace(build_problem(*arms, outcome=events), family="binomial")


def build_twenty_group_problem() -> Problem:
    """Return a problem with 19 related sources."""
    sources = (
        Arm(
            lambda t, index=index: evaluate_paper_mean(t) + np.sin(index + 2 * t),
            100,
            make_random_schedule(10),
        )
        for index in range(19)
    )
    return build_problem(Arm(evaluate_paper_mean, 50, make_random_schedule(10)), *sources)


def build_timing_cases(covid_file: Path | None) -> dict[str, TimingCase]:
    """Return the cases by name. `covid_file` adds the COVID cohorts."""
    standard = build_suite("standard", covid_file)
    small = standard["paper-independent-low"]
    irregular = build_problem(*make_million_row_arms(make_random_schedule(20)))
    cohorts = [name for name, problem in standard.items() if problem.real]
    return {
        name: TimingCase(standard[name]) for name in filter_names(standard, ["paper-*"]) + cohorts
    } | {
        "subject-effects": TimingCase(small, model="subjects"),
        "million-irregular": TimingCase(irregular),
        "million-common": TimingCase(
            build_problem(*make_million_row_arms(make_regular_schedule(20)))
        ),
        "twenty-groups": TimingCase(build_twenty_group_problem()),
        "twenty-groups-all": TimingCase(build_twenty_group_problem(), every_group=True),
        "binary": TimingCase(
            build_binary_problem(
                [
                    Arm(evaluate_paper_mean, 50, make_random_schedule(10)),
                    *make_related_sources(evaluate_paper_mean, 200, make_random_schedule(40)),
                ]
            )
        ),
        "binary-million": TimingCase(
            build_binary_problem(make_million_row_arms(make_random_schedule(20)))
        ),
        "local-paper": TimingCase(small, method="local"),
        "local-million": TimingCase(irregular, method="local"),
    }
