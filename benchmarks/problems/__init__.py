"""Benchmark problems with a known target mean, grouped into suites."""

from pathlib import Path

from benchmarks.problems.extra import build_extra_suite, build_sweep_suite
from benchmarks.problems.families import build_family_suite
from benchmarks.problems.held_out import build_held_out_suite
from benchmarks.problems.panels import build_panel_suite
from benchmarks.problems.problem import FIRST_SEED, Problem
from benchmarks.problems.standard import build_standard_suite
from benchmarks.problems.thinned import load_covid_cohorts, thin_cohort, thin_in_all_designs

__all__ = ["FIRST_SEED", "RDATASETS_SUITES", "SUITES", "Problem", "build_suite"]

SUITES = {
    "standard": build_standard_suite,
    "extra": build_extra_suite,
    "sweep": build_sweep_suite,
    "families": build_family_suite,
    "panels": build_panel_suite,
    "held_out": build_held_out_suite,
}
RDATASETS_SUITES = ("panels", "held_out")


def build_suite(suite_name: str, covid_file: Path | None = None) -> dict[str, Problem]:
    """Return a suite's problems by name. `covid_file` extends "standard" and "panels"."""
    problems = SUITES[suite_name]()
    if suite_name == "standard" and covid_file:
        for name, thinning in load_covid_cohorts(covid_file).items():
            problems[name] = thin_cohort(*thinning)
    if suite_name == "panels" and covid_file:
        problems |= thin_in_all_designs(load_covid_cohorts(covid_file))
    return problems
