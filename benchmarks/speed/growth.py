"""How time and memory grow with the table: `python -m benchmarks.speed.growth`.

Each study is fitted at one size and at ten times that size. Memory is the peak that tracemalloc
sees during the larger fit, as a multiple of the table's own size.
"""

import argparse
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import fdmean
from benchmarks import markdown
from benchmarks.options import filter_names, require_matches
from benchmarks.problems import FIRST_SEED
from benchmarks.problems.means import evaluate_seasonal, make_related_sources
from benchmarks.problems.simulated import (
    Arm,
    draw_table,
    make_gaussian_outcome,
    make_random_schedule,
    make_regular_schedule,
)
from benchmarks.speed.calls import TABLE_CALLS, simulate_three_arms
from benchmarks.speed.timing import CLOCKS, add_options, measure_best_times


def make_three_arms(subject_count: int, schedule) -> list[Arm]:
    return [
        Arm(evaluate_seasonal, subject_count // 5, schedule),
        *make_related_sources(evaluate_seasonal, 2 * subject_count // 5, schedule),
    ]


def make_many_arms(group_count: int) -> list[Arm]:
    """Return `group_count` related groups of 25 subjects."""
    return [
        Arm(
            lambda t, index=index: evaluate_seasonal(t) + np.sin(index + 2 * t),
            25,
            make_random_schedule(8),
        )
        for index in range(group_count)
    ]


SHAPES = {
    "20 irregular visits each": lambda scale: make_three_arms(
        50_000 * scale, make_random_schedule(20)
    ),
    "20 common visits each": lambda scale: make_three_arms(
        50_000 * scale, make_regular_schedule(20)
    ),
    "Two visits each": lambda scale: make_three_arms(100_000 * scale, make_random_schedule(2)),
    "50 long series": lambda scale: make_three_arms(50, make_random_schedule(10_000 * scale)),
    "200, then 2,000 groups": lambda scale: make_many_arms(200 * scale),
}
FEATURES = [name for name in TABLE_CALLS if name not in ("fit", "describe", "fit, local")]
HEADER = ["Study", "Rows", "Time (s)", "Rows", "Time (s)", "Ratio", "Memory / table"]


def run_fit(table: pd.DataFrame) -> None:
    fdmean.fit(table, "target", progress=False).band()


def run_components(table: pd.DataFrame) -> None:
    fdmean.fit(table, "a").components().scores(table[table["group"] == "a"])


def build_studies() -> dict[str, tuple[Callable[[int], pd.DataFrame], Callable]]:
    """Return (draw, job) pairs by name. `draw(scale)` returns the table on which `job` runs."""

    def draw_shape(name: str, scale: int) -> pd.DataFrame:
        return draw_table(SHAPES[name](scale), make_gaussian_outcome(), FIRST_SEED)

    jobs = {name: TABLE_CALLS[name] for name in FEATURES} | {"components, scores": run_components}
    return {name: (partial(draw_shape, name), run_fit) for name in SHAPES} | {
        name: (lambda scale: simulate_three_arms(13_000 * scale), job) for name, job in jobs.items()
    }


def measure_memory(job: Callable, table: pd.DataFrame) -> float:
    """Return the peak allocation of `job(table)` as a multiple of the table's size."""
    tracemalloc.start()
    job(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / table.memory_usage(deep=True).sum()


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    studies = build_studies()
    rows = []
    add_options(parser, repeats=3)
    options = parser.parse_args(argv)
    require_matches(parser, studies, options.rows)
    warnings.simplefilter("ignore", fdmean.FitWarning)
    for name in filter_names(studies, options.rows):
        draw, job = studies[name]
        small = draw(1)
        large = draw(10)
        jobs = [partial(job, small), partial(job, large)]
        small_seconds, large_seconds = measure_best_times(
            jobs, options.repeats, CLOCKS[options.clock]
        )
        cells = f"{len(small):,}", f"{small_seconds:.2f}", f"{len(large):,}", f"{large_seconds:.2f}"
        rows.append(
            [
                name,
                *cells,
                f"{large_seconds / small_seconds:.1f}",
                f"{measure_memory(job, large):.1f}",
            ]
        )
    print(markdown.format_table(HEADER, rows))


if __name__ == "__main__":
    main()
