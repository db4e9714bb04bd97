"""The simulation of Cai, Kim and Pu (Section 4), for their estimator and for the default.

Writes paper_grid.csv beside this file: a row for each method and study size, and a column for
each replicate's integrated squared error. Columns past a method's replicate count are empty.
vignettes/paper.py draws it.
"""

import argparse
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import fdmean
from fdmean.simulation import target_mean

RESULTS_PATH = Path(__file__).with_suffix(".csv")
METHODS = ("local", "spline")
REPLICATE_COUNTS = {"local": 50, "spline": 15}
N_T = 50
MIDPOINTS = (np.arange(1000) + 0.5) / 1000


class Cell(NamedTuple):
    """One box of the paper's figures. The baseline has n_s = m_s = 0."""

    design: str
    m_t: int
    n_s: int
    m_s: int


GRID = [
    Cell(design, m_t, n_s, m_s)
    for design, m_t in product(("common", "independent"), (50, 10))
    for n_s, m_s in [(0, 0), *product((50, 100, 200, 400), range(m_t, m_t + 40, 10))]
]


def compute_error(method: str, cell: Cell, seed: int) -> float:
    """Return the squared error over [0, 1]. The target's rows do not depend on the sources."""
    table = fdmean.simulate(n_t=N_T, seed=seed, **cell._asdict())
    fit = fdmean.fit(table, "target", method=method, domain=(0, 1), seed=seed, progress=False)
    return float(np.mean((fit.predict(MIDPOINTS).to_numpy() - target_mean(MIDPOINTS)) ** 2))


def run_grid(
    cells: Iterable[Cell] = GRID, replicates: int | None = None, methods: Sequence[str] = METHODS
) -> pd.DataFrame:
    """Return the errors, with a row per method and cell and a column per seed.

    If `replicates` is None, each method uses its entry in `REPLICATE_COUNTS`.
    """
    jobs = list(product(methods, cells))
    errors = [
        [
            compute_error(method, cell, seed)
            for seed in range(replicates or REPLICATE_COUNTS[method])
        ]
        for method, cell in tqdm(jobs, disable=None, leave=False)
    ]
    keys = [(method, *cell) for method, cell in jobs]
    return pd.DataFrame(errors, pd.MultiIndex.from_tuples(keys, names=["method", *Cell._fields]))


def read_results() -> pd.DataFrame:
    """Return the committed result of `run_grid` on the full grid."""
    return pd.read_csv(RESULTS_PATH, index_col=["method", *Cell._fields]).rename(columns=int)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=METHODS, help="keep the other method's rows as they are")
    selected_method = parser.parse_args().only
    retained_errors = (
        [read_results().drop(selected_method, level="method")] if selected_method else []
    )
    errors = pd.concat(
        [*retained_errors, run_grid(methods=[selected_method] if selected_method else METHODS)]
    )
    errors.sort_index().to_csv(RESULTS_PATH, float_format="%.4g", lineterminator="\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
