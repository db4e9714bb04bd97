"""How often `validate` gives each verdict, and how often a fit reports dropout."""

from functools import partial

import numpy as np
import pandas as pd

import fdmean
from benchmarks.inference.case import Case, Metrics, Section, average_over_seeds
from benchmarks.problems import Problem, build_suite


def _build_problems() -> dict[str, Problem]:
    return build_suite("standard") | build_suite("extra")


def _measure_verdict(problem: Problem, seed: int) -> Metrics:
    verdict = fdmean.fit(problem.draw(seed), "target").validate()["verdict"].item()
    return {name: verdict == name for name in ("sources help", "sources hurt")}


def build_validation_cases() -> dict[str, Case]:
    """Return cases that count the verdicts of `validate`."""
    names = "paper-common-low", "paper-independent-low", "tiny-target", "useless-sources"
    problems = _build_problems()
    return {name: average_over_seeds(partial(_measure_verdict, problems[name])) for name in names}


def _add_random_dropout(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Truncate each subject's follow-up at a random time, independent of the outcome."""
    subject = pd.factorize(table["subject"])[0]
    follow_up_fractions = np.random.default_rng([seed, 1]).uniform(0.2, 1.3, subject.max() + 1)
    return table[table["t"] <= follow_up_fractions[subject] * table["t"].max()]


def _measure_dropout_report(problem: Problem, has_random_dropout: bool, seed: int) -> Metrics:
    table = problem.draw(seed)
    fit = fdmean.fit(_add_random_dropout(table, seed) if has_random_dropout else table, "target")
    return {"reported": "observed" in fit.plot_data()}


def build_dropout_cases() -> dict[str, Case]:
    """Return cases that count the fits whose plot shows the mean of the observed subjects."""
    problems = _build_problems()
    cases = {
        "dropout": average_over_seeds(partial(_measure_dropout_report, problems["dropout"], False))
    }
    for name in ("paper-common-low", "strong-subjects", "heavy-tails", "covid-us-20x4"):
        cases[f"{name}-complete"] = average_over_seeds(
            partial(_measure_dropout_report, problems[name], False)
        )
        cases[f"{name}-random"] = average_over_seeds(
            partial(_measure_dropout_report, problems[name], True)
        )
    return cases


VALIDATION = Section("Verdicts of validate()", build_validation_cases, 100)
DROPOUT = Section(
    "Fits that report a gap from the mean of those still observed", build_dropout_cases, 100
)
