"""Run a benchmark's draws in several processes."""

import argparse
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.problems import FIRST_SEED


def add_options(parser: argparse.ArgumentParser, draws: int) -> None:
    """Add --draws, whose default is `draws`, --first-seed and --workers to `parser`."""
    parser.add_argument("--draws", type=int, default=draws, help=f"default {draws}")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--workers", type=int, default=1, help="processes (default 1)")


def get_seeds(options: argparse.Namespace) -> range:
    """Return the seeds that --first-seed and --draws select."""
    return range(options.first_seed, options.first_seed + options.draws)


def map_jobs(function: Callable[[Any], Any], jobs: Sequence[Any], worker_count: int) -> list[Any]:
    """Return `function(job)` for each job, in order, with one BLAS thread per process.

    `function` and `jobs` must be picklable, so `function` cannot be in a package's `__main__`.
    """
    run_job = partial(_call_without_warnings, function)
    show_progress = partial(tqdm, total=len(jobs), disable=None, leave=False)
    if worker_count == 1:
        with threadpool_limits(1):
            return list(show_progress(map(run_job, jobs)))
    with ProcessPoolExecutor(worker_count, get_context("spawn"), threadpool_limits, (1,)) as pool:
        return list(show_progress(pool.map(run_job, jobs, chunksize=5)))


def _call_without_warnings(function: Callable[[Any], Any], job: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return function(job)
