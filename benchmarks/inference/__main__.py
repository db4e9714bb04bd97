"""Measure error rates, coverage and power through the public calls, and print Markdown."""

import argparse
import warnings

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.inference.by_visit import PLANNED_POWER, VISIT_ALARMS, VISIT_POWER
from benchmarks.inference.case import Metrics, Section
from benchmarks.inference.checks import DROPOUT, VALIDATION
from benchmarks.inference.comparisons import ALARMS, COVARIATES, POWER
from benchmarks.inference.individuals import INDIVIDUALS
from benchmarks.inference.plans import PLANS
from benchmarks.inference.summaries import SUMMARIES
from benchmarks.inference.trials import ARMS, PAIRS, TRIALS
from benchmarks.markdown import format_table
from benchmarks.options import filter_names, require_matches
from benchmarks.problems import FIRST_SEED

SECTIONS = {
    "alarms": ALARMS,
    "power": POWER,
    "trials": TRIALS,
    "pairs": PAIRS,
    "arms": ARMS,
    "covariates": COVARIATES,
    "summaries": SUMMARIES,
    "individuals": INDIVIDUALS,
    "plans": PLANS,
    "validation": VALIDATION,
    "dropout": DROPOUT,
    "visit-alarms": VISIT_ALARMS,
    "visit-power": VISIT_POWER,
    "promises": PLANNED_POWER,
}


def format_section(section: Section, results: dict[str, Metrics]) -> str:
    """Return a table of `results`, with a row per case and a column per metric."""
    columns = list(next(iter(results.values())))
    rows = [
        [
            name,
            *(
                format(row[key], ".2f" if key in section.ratio_metrics else ".1%")
                for key in columns
            ),
        ]
        for name, row in results.items()
    ]
    return format_table(["case", *columns], rows)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--cases", nargs="+", default=["*"], help="names, or patterns: 'common-*'")
    parser.add_argument("--draws", type=int, help="by default, each part has its own number")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    options = parser.parse_args(argv)
    cases_by_section = {SECTIONS[name]: SECTIONS[name].build_cases() for name in options.parts}
    require_matches(
        parser, [name for cases in cases_by_section.values() for name in cases], options.cases
    )

    for section, cases in cases_by_section.items():
        seeds = range(
            options.first_seed, options.first_seed + (options.draws or section.draw_count)
        )
        if names := filter_names(cases, options.cases):
            with warnings.catch_warnings(action="ignore"):
                results = {
                    name: cases[name](seeds) for name in tqdm(names, disable=None, leave=False)
                }
            heading = f"## {section.title}, seeds {seeds[0]} to {seeds[-1]}"
            print(heading, format_section(section, results), sep="\n\n", end="\n\n", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
