"""Time fdmean and its peers from a table in memory to a curve with standard errors.

fdmean and mgcv get the same table, grid and number of threads. After one untimed run each, they
take turns, and the table gives best times. method="local" has no standard errors to compute.
"""

import platform
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

from threadpoolctl import threadpool_limits
from tqdm import tqdm

import fdmean
from benchmarks import markdown, mgcv, mmrm
from benchmarks.options import create_parser, filter_names, require_matches
from benchmarks.problems import FIRST_SEED
from benchmarks.speed.cases import TimingCase, build_timing_cases
from benchmarks.speed.timing import CLOCKS, add_options, measure_best_times

HEADER = ["Work", "Rows", "Peer", "fdmean (ms)", "Peer (ms)", "Times as fast"]
TRIALS = {"trial-spline": "spline", "trial-visits": "visits"}
PEERS = {"difference": "bam", "subjects": "bam, subject effects"}


def format_cells(
    row_count: int, peer: str, fdmean_seconds: float, peer_seconds: float
) -> list[str]:
    """Return the cells under `HEADER` that follow the name."""
    return [
        f"{row_count:,}",
        peer,
        f"{1000 * fdmean_seconds:,.1f}",
        f"{1000 * peer_seconds:,.1f}",
        f"{peer_seconds / fdmean_seconds:.3g}",
    ]


def time_case(case: TimingCase, repeats: int, clock: Callable[[], float]) -> list[str]:
    """Time fdmean and mgcv on one draw of `case`, and return the row's cells."""
    problem = case.problem
    options = {"domain": case.problem.domain, "progress": False}
    table = problem.draw(FIRST_SEED)
    frame = mgcv.to_frame(table)

    def run_fdmean() -> None:
        if case.every_group:
            fdmean.fit_all(table, **options).band(problem.grid)
        else:
            fit = fdmean.fit(table, "target", method=case.method, **options)
            (fit.predict if case.method == "local" else fit.band)(problem.grid)

    def run_mgcv() -> None:
        predict_means = mgcv.predict_group_means if case.every_group else mgcv.predict_target_mean
        family_option = {} if problem.family == "gaussian" else {"family": problem.family}
        predict_means(mgcv.fit(case.model, frame, **family_option), problem.grid)

    return format_cells(
        len(table), PEERS[case.model], *measure_best_times([run_fdmean, run_mgcv], repeats, clock)
    )


def time_trials(names: list[str], rscript: str, repeats: int, clock: Callable) -> list[list[str]]:
    """Return rows for two arms of 300 with dropout. mmrm is timed in its own process."""
    study = mmrm.STUDIES["600x8"]
    table = study.load()

    def run_fdmean(method: str) -> None:
        fdmean.compare(table, "a", "b", baseline=study.baseline, method=method).visits()

    peer_seconds = mmrm.run_mmrm(study, table, rscript, repeats)["seconds"][0]
    method_seconds = measure_best_times(
        [partial(run_fdmean, TRIALS[name]) for name in names], repeats, clock
    )
    return [
        [name, *format_cells(len(table), "mmrm", fdmean_seconds, peer_seconds)]
        for name, fdmean_seconds in zip(names, method_seconds, strict=True)
    ]


def describe_software() -> str:
    """Return the machine type and the versions of Python, R and their libraries."""
    python_packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pandas"))
    r_versions = mgcv.get_r_session()(
        "sprintf('R %s, mgcv %s, %s', getRversion(), packageVersion('mgcv'),"
        " basename(extSoftVersion()['BLAS']))"
    )[0]
    return (
        f"{platform.machine()}; Python {platform.python_version()}, {python_packages}; {r_versions}"
    )


def main(argv: list[str] | None = None) -> None:
    parser = create_parser(__doc__)
    add_options(parser, repeats=5)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--mmrm", help="an Rscript that has mmrm; without it, no trial is timed")
    options = parser.parse_args(argv)
    cases = build_timing_cases(options.covid_file)
    trials = TRIALS if options.mmrm else {}
    require_matches(parser, cases | trials, options.rows)

    timing = (options.repeats, CLOCKS[options.clock])
    names = filter_names(trials, options.rows)
    # Before R starts here, since its variables would mislead another R.
    trial_rows = time_trials(names, options.mmrm, *timing) if names else []
    software = describe_software()  # Starts R, so that the thread limit reaches its BLAS too.
    with threadpool_limits(options.threads), warnings.catch_warnings():
        warnings.simplefilter("ignore", fdmean.FitWarning)
        rows = [
            [name, *time_case(cases[name], *timing)]
            for name in tqdm(filter_names(cases, options.rows), disable=None, leave=False)
        ]
    print(markdown.format_table(HEADER, rows + trial_rows))
    print(
        f"\nBest of {options.repeats} runs, {options.clock} time, "
        f"{options.threads} thread(s). {software}."
    )


if __name__ == "__main__":
    main()
