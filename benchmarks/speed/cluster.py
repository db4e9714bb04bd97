"""Fit a Parquet table on two Dask workers of 2 GB each: `python -m benchmarks.speed.cluster`.

Each file holds one visit of many subjects, as a registry that grows by date would, so that every
subject is spread over 20 partitions.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import fdmean
from benchmarks.problems.means import evaluate_seasonal
from benchmarks.problems.simulated import INTERIOR_GRID

VISIT_COUNT = 20
FILE_ROWS = 1_000_000


def write_partitions(directory: Path, row_count: int) -> None:
    """Write `row_count` rows to Parquet files in `directory`, with one visit in each file."""
    subject_count = row_count // VISIT_COUNT
    rng = np.random.default_rng(0)
    for first_subject in range(0, subject_count, FILE_ROWS):
        subject = np.arange(first_subject, min(first_subject + FILE_ROWS, subject_count))
        intercepts = rng.standard_normal(len(subject))
        group_codes = np.minimum(subject % 25, 1 + subject % 2)
        group = pd.Categorical.from_codes(group_codes, ["target", "s1", "s2"])
        for visit in range(VISIT_COUNT):
            t = (visit + rng.uniform(size=len(subject))) / VISIT_COUNT
            y = (
                evaluate_seasonal(t)
                + group_codes * t**2
                + intercepts
                + rng.standard_normal(len(subject))
            )
            table = pd.DataFrame({"subject": subject, "group": group, "t": t, "y": y})
            table.to_parquet(directory / f"{visit}-{first_subject}.parquet")


def get_peak_gigabytes() -> float:
    """Return this process's peak resident memory in GB."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts kilobytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    row_count = parser.parse_args().rows
    worker_options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB"}
    with (
        tempfile.TemporaryDirectory() as directory,
        LocalCluster(**worker_options, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        write_partitions(Path(directory), row_count)
        start = time.perf_counter()
        initial_cpu_seconds = sum(client.run(time.process_time).values())
        fit = fdmean.fit(dd.read_parquet(directory), "target", domain=(0, 1))
        seconds = time.perf_counter() - start
        cpu_seconds = sum(client.run(time.process_time).values()) - initial_cpu_seconds
        worker_peak = max(client.run(get_peak_gigabytes).values())
    error = np.sqrt(np.mean((fit.predict(INTERIOR_GRID) - evaluate_seasonal(INTERIOR_GRID)) ** 2))
    print(
        f"{row_count:,} rows in {seconds:.0f} s, with {cpu_seconds:.0f} s of worker CPU time. "
        f"Peak memory: {worker_peak:.1f} GB on a worker, "
        f"{get_peak_gigabytes():.1f} GB on the client. Root mean square error {error:.4f}."
    )


if __name__ == "__main__":
    main()
