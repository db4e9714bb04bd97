"""Timers and options shared by the speed benchmarks."""

import argparse
import time
from collections.abc import Callable, Sequence

import numpy as np

Clock = Callable[[], float]
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def add_options(parser: argparse.ArgumentParser, repeats: int) -> None:
    """Add --rows, --clock and --repeats, whose default is `repeats`, to `parser`."""
    parser.add_argument("--rows", nargs="+", default=["*"], help="names, or patterns such as 'a*'")
    parser.add_argument("--repeats", type=int, default=repeats)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu suits a busy machine")


def time_call(job: Callable, clock: Clock) -> float:
    """Return the seconds that `job()` takes on `clock`."""
    start = clock()
    job()
    return clock() - start


def measure_best_times(
    jobs: Sequence[Callable], repeats: int, clock: Clock = time.perf_counter
) -> np.ndarray:
    """Return each job's minimum seconds over `repeats` runs, after one warm-up run.

    The jobs are interleaved, so that a change in machine load affects all of them.
    """
    for job in jobs:
        job()
    seconds = [[time_call(job, clock) for job in jobs] for _ in range(repeats)]
    return np.min(seconds, axis=0)
