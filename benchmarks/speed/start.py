"""Time a new process from its start to its first printed fit: `python -m benchmarks.speed.start`.

Each reads the table of `paper-independent-low` from a CSV file. As after an installation, Python
finds its bytecode compiled, and R starts it from a virtual environment: activating a conda one
would take seconds.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
import venv
from functools import partial

from benchmarks import markdown
from benchmarks.problems import FIRST_SEED, build_suite
from benchmarks.speed.r_package import ROOT, install_r_package
from benchmarks.speed.timing import measure_best_times

READ_CSV = "rows <- read.csv(commandArgs(TRUE)[1])"
SCRIPTS = {
    "Python, only pandas": "import sys, pandas; pandas.read_csv(sys.argv[1])",
    "Python, fdmean": (
        "import sys, pandas, fdmean; print(fdmean.fit(pandas.read_csv(sys.argv[1]), 'target'))"
    ),
    "Rscript, mgcv": (
        f"{READ_CSV}; source('benchmarks/mgcv.R'); summary(fit_difference(rows)$model)"
    ),
    "Rscript, fdmean": (
        f"{READ_CSV}; library(fdmean, lib.loc = commandArgs(TRUE)[2]); fdmean(rows, 'target')"
    ),
}
CLOCKS = {
    "wall": time.perf_counter,
    "cpu": lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    options = parser.parse_args()
    with install_r_package() as directory:
        path = directory / "table.csv"
        build_suite("standard")["paper-independent-low"].draw(FIRST_SEED).to_csv(path, index=False)
        venv.create(directory / "python", system_site_packages=True, symlinks=True)
        variables = os.environ | {
            "RETICULATE_PYTHON": str(directory / "python" / "bin" / "python"),
            "PYTHONPYCACHEPREFIX": str(directory / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
        }

        def run_script(name: str) -> None:
            interpreter = [sys.executable, "-c"] if name.startswith("Python") else ["Rscript", "-e"]
            subprocess.check_output(
                [*interpreter, SCRIPTS[name], path, directory], cwd=ROOT, env=variables
            )

        jobs = [partial(run_script, name) for name in SCRIPTS]
        times = measure_best_times(jobs, options.repeats, CLOCKS[options.clock])
    rows = [[name, f"{seconds:.2f}"] for name, seconds in zip(SCRIPTS, times, strict=True)]
    print(markdown.format_table(["Process", "Time (s)"], rows))


if __name__ == "__main__":
    main()
