"""Score `fit` and `compare` on clustered and long schedules, and print Markdown."""

import argparse

import pandas as pd
from scipy.stats import binom

from benchmarks import markdown, workers
from benchmarks.interpolation import MAX_OVERSHOOT
from benchmarks.options import filter_names, require_matches
from benchmarks.schedules.scoring import score_draw
from benchmarks.schedules.studies import STUDIES

MIN_COVERAGE = 0.9
MAX_ERROR_RATIO = 1.3
METRICS = ["error", "plain_error", "coverage", "overshoot", "false_alarm", "failed"]
HEADER = ["study", "error / plain", "coverage", "overshoot", "false alarms", "misses"]
LEGEND = (
    f"At the visits, a miss is coverage under {MIN_COVERAGE:.0%} or a squared error over "
    f"{MAX_ERROR_RATIO} times that of the plain means. Between visits, it is a curve that leaves "
    f"the range of the means by over {MAX_OVERSHOOT:.0%} of that range. For equal groups, it is a "
    "false alarm rate above 5% (binomial test, p < 0.01)."
)


def format_row(draws: pd.DataFrame) -> list[str]:
    """Return the cells that follow a study's name. `draws` has a column for each of `METRICS`."""
    means = draws.mean()
    error_ratio = means["error"] / means["plain_error"]
    alarms = draws["false_alarm"].dropna()
    failure_count = int(draws["failed"].sum())
    checks = {
        "error": error_ratio > MAX_ERROR_RATIO,
        "coverage": means["coverage"] < MIN_COVERAGE,
        "overshoot": means["overshoot"] > MAX_OVERSHOOT,
        "false alarms": binom.sf(alarms.sum() - 1, len(alarms), 0.05) < 0.01,
        f"{failure_count} failed": failure_count > 0,
    }
    return [
        f"{error_ratio:.2f}",
        f"{means['coverage']:.1%}",
        f"{means['overshoot']:.2f}",
        f"{alarms.mean():.1%}" if len(alarms) else "",
        ", ".join(name for name, is_missed in checks.items() if is_missed),
    ]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--names",
        nargs="+",
        default=["*"],
        help="CALL/SCHEDULE/FAMILY, or patterns: 'fit/*/poisson'",
    )
    workers.add_options(parser, draws=100)
    options = parser.parse_args(argv)
    require_matches(parser, STUDIES, options.names)
    seeds = workers.get_seeds(options)

    jobs = [(name, seed) for name in filter_names(STUDIES, options.names) for seed in seeds]
    metrics = workers.map_jobs(score_draw, jobs, options.workers)
    draws = pd.DataFrame(metrics, index=[name for name, _ in jobs], columns=METRICS)
    rows = [[name, *format_row(group)] for name, group in draws.groupby(level=0, sort=False)]
    heading = f"## Clustered and long schedules, seeds {seeds[0]} to {seeds[-1]}"
    print(heading, markdown.format_table(HEADER, rows), LEGEND, sep="\n\n")


if __name__ == "__main__":
    main()
