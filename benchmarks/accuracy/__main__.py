"""Score fdmean and mgcv on the same draws, and print the tables as Markdown."""

from pathlib import Path

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.accuracy.methods import (
    DEFAULT_METHOD,
    EXTERNAL_SOURCE_METHODS,
    METHODS,
    STANDARD_METHODS,
    TARGET_ONLY_METHOD,
)
from benchmarks.accuracy.report import format_sections
from benchmarks.accuracy.scores import evaluate_methods
from benchmarks.options import create_parser, filter_names, require_matches
from benchmarks.problems import FIRST_SEED, RDATASETS_SUITES, SUITES, build_suite

# The sweep asks only whether borrowing is safe, and one mgcv model takes a family.
METHODS_BY_SUITE = {
    "sweep": (DEFAULT_METHOD, TARGET_ONLY_METHOD),
    "families": (DEFAULT_METHOD, TARGET_ONLY_METHOD, "mgcv-subjects", *EXTERNAL_SOURCE_METHODS),
}


def main(argv: list[str] | None = None) -> None:
    parser = create_parser(__doc__)
    simulated_suites = [name for name in SUITES if name not in RDATASETS_SUITES]
    parser.add_argument(
        "--suites",
        nargs="+",
        choices=SUITES,
        default=simulated_suites,
        help="default: the simulated ones",
    )
    parser.add_argument("--problems", nargs="+", default=["*"], help="names, or patterns: 'us-*'")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(STANDARD_METHODS))
    parser.add_argument("--draws", type=int, default=60)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--cache", type=Path, help="folder that keeps mgcv's and local's results")
    options = parser.parse_args(argv)
    seeds = range(options.first_seed, options.first_seed + options.draws)

    suites = {name: build_suite(name, options.covid_file) for name in options.suites}
    require_matches(parser, [name for suite in suites.values() for name in suite], options.problems)

    for suite_name, problems in suites.items():
        names = filter_names(problems, options.problems)
        methods = [
            method
            for method in options.methods
            if method in METHODS_BY_SUITE.get(suite_name, METHODS)
        ]
        if names and methods:
            scores = {
                name: evaluate_methods(problems[name], methods, seeds, options.cache)
                for name in tqdm(names, desc=suite_name, disable=None, leave=False)
            }
            heading = f"## The {suite_name} suite, seeds {seeds[0]} to {seeds[-1]}"
            real_names = [name for name in names if problems[name].real]
            print(heading, *format_sections(scores, real_names), sep="\n\n", end="\n\n", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
