"""Measure the error and the time of method="local" on the paper's four simulations."""

import argparse
from functools import partial
from time import process_time
from timeit import repeat

import numpy as np

import fdmean
from benchmarks import markdown, mgcv
from benchmarks.options import filter_names
from benchmarks.problems import FIRST_SEED, Problem, build_suite

HEADER = ("Problem", "With sources", "Without", "Seconds", "mgcv seconds", "Ratio")


def fit_local(problem: Problem, table, sources=None):
    return fdmean.fit(table, "target", sources=sources, method="local", domain=problem.domain)


def format_error(problem: Problem, draw_count: int, sources) -> str:
    """Return the mean squared error on the problem's grid, with its Monte Carlo standard error."""
    errors = []
    for seed in range(FIRST_SEED, FIRST_SEED + draw_count):
        estimate = fit_local(problem, problem.draw(seed), sources).predict(problem.grid)
        errors.append(np.mean((estimate - problem.truth) ** 2))
    return f"{np.mean(errors):.4f} ({np.std(errors, ddof=1) / np.sqrt(draw_count):.4f})"


def measure_seconds(job) -> float:
    """Return the minimum CPU seconds of seven calls of `job`."""
    return min(repeat(job, timer=process_time, repeat=7, number=1))


def format_timings(problem: Problem) -> list[str]:
    """Return the CPU seconds of method="local" and of mgcv, and their ratio."""
    table = problem.draw(FIRST_SEED)
    local_seconds = measure_seconds(partial(fit_local, problem, table))
    mgcv_seconds = measure_seconds(partial(mgcv.fit, "difference", mgcv.to_frame(table)))
    return [f"{local_seconds:.3f}", f"{mgcv_seconds:.3f}", f"{local_seconds / mgcv_seconds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=30, help="tables per problem (default 30)")
    draw_count = parser.parse_args().draws
    problems = build_suite("standard")
    rows = []
    for name in filter_names(problems, ["paper-*"]):
        errors = [format_error(problems[name], draw_count, sources) for sources in (None, [])]
        rows.append([name, *errors, *format_timings(problems[name])])
    print(markdown.format_table(HEADER, rows))


if __name__ == "__main__":
    main()
