"""Compare the default fit with a textbook interval in ordinary studies, and print Markdown."""

import argparse

import numpy as np

from benchmarks import markdown, workers
from benchmarks.options import filter_names, require_matches
from benchmarks.plain.cases import ESTIMANDS
from benchmarks.plain.estimands import Estimand
from benchmarks.plain.evaluation import compute_intervals

HEADER = ["mean / truth", "error / plain", "width / plain", "coverage", "plain coverage"]
MIN_COVERAGE = 0.88
MAX_COVERAGE_SHORTFALL = 0.04
MAX_ERROR_RATIO = 1.25
MAX_WIDTH_RATIO = 1.5
LEGEND = (
    f"A miss is coverage under {MIN_COVERAGE:.0%} and over {100 * MAX_COVERAGE_SHORTFALL:.0f} "
    f"points under the plain interval's, a root mean squared error over {MAX_ERROR_RATIO} times "
    f"the plain one, or a median width over {MAX_WIDTH_RATIO} times. Comparisons are judged on "
    "coverage alone, and so is dropout, against 85%."
)


def format_row(estimand: Estimand, intervals: np.ndarray) -> list[str]:
    """Return the cells under `HEADER` and the misses. `intervals` has shape (draw_count, 2, 3)."""
    errors, lower, upper = (intervals - estimand.truth).T
    coverage, plain_coverage = ((lower <= 0) & (upper >= 0)).mean(axis=1)
    error_ratio = np.divide(*np.sqrt(np.nanmean(errors**2, axis=1)))
    width_ratio = np.divide(*np.nanmedian(upper - lower, axis=1))
    failure_count = int(np.isnan(intervals[:, 0]).any(axis=1).sum())

    has_ratios = estimand.min_coverage is None
    default_threshold = min(MIN_COVERAGE, plain_coverage - MAX_COVERAGE_SHORTFALL)
    checks = {
        "coverage": coverage < (estimand.min_coverage or default_threshold) - 1e-9,
        "error": has_ratios and error_ratio > MAX_ERROR_RATIO,
        "width": has_ratios and width_ratio > MAX_WIDTH_RATIO,
        f"{failure_count} unanswered": failure_count > 0,
    }
    return [
        f"{1 + np.nanmean(errors[0]) / estimand.truth:.2f}" if estimand.truth else "",
        f"{error_ratio:.2f}" if has_ratios else "",
        f"{width_ratio:.2f}" if has_ratios else "",
        f"{coverage:.1%}",
        f"{plain_coverage:.1%}",
        ", ".join(name for name, is_missed in checks.items() if is_missed),
    ]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--names", nargs="+", default=["*"], help="names, or patterns: 'dropout-*'")
    workers.add_options(parser, draws=200)
    options = parser.parse_args(argv)
    require_matches(parser, ESTIMANDS, options.names)
    names = filter_names(ESTIMANDS, options.names)
    seeds = workers.get_seeds(options)

    jobs = [(name, seed) for name in names for seed in seeds]
    results = workers.map_jobs(compute_intervals, jobs, options.workers)
    intervals = np.reshape(results, (len(names), len(seeds), 2, 3))
    rows = ([name, *format_row(ESTIMANDS[name], intervals[i])] for i, name in enumerate(names))
    table = markdown.format_table(["question", *HEADER, "misses"], rows)
    print(f"## Plain answers, seeds {seeds[0]} to {seeds[-1]}", table, LEGEND, sep="\n\n")


if __name__ == "__main__":
    main()
