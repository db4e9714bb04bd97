"""R is slow to start, so each R job runs once per session and is shared by all xdist workers."""

import fcntl
import os
import sys

import pytest
from r_tools import ROOT, TEST_DIRECTORY, read_manual_examples, run_command

import fdmean

SOURCE_UNDER_RPY2 = """
import sys, fdmean
from rpy2 import robjects
fdmean.r.attach()
robjects.r["source"](sys.argv[1])
"""


@pytest.fixture(scope="session")
def run_once(tmp_path_factory):
    """A function that calls `job(output_directory)` once per `name`, and returns the directory.

    Other workers wait on a file lock until the first has finished.
    """
    base_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base_directory = base_directory.parent

    def run_job(name, job):
        output_directory = base_directory / f"r-{name}"
        output_directory.mkdir(exist_ok=True)
        with (output_directory / "lock").open("w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            if not (output_directory / "started").exists():
                (output_directory / "started").touch()
                job(output_directory)
                (output_directory / "done").touch()
        assert (output_directory / "done").exists(), f"The job {name!r} failed in an earlier test."
        return output_directory

    return run_job


@pytest.fixture(scope="session")
def r_library(run_once):
    """The directory of an R library in which the R package is installed."""

    def install_package(directory):
        options = ["--no-docs", "--no-test-load", "-l", directory]
        run_command("R", "CMD", "INSTALL", *options, ROOT / "r")

    return run_once("library", install_package)


@pytest.fixture(scope="session")
def run_checks(run_once, r_library):
    """A function that runs the files in checks/ by one of `ROUTES`, and returns their directory."""

    def run_route(route):
        def run_script(directory):
            write_check_inputs(directory)
            command = [sys.executable, "-c", SOURCE_UNDER_RPY2] if route == "rpy2" else ["Rscript"]
            run_command(
                *command,
                TEST_DIRECTORY / "run_checks.R",
                cwd=directory,
                R_TEST_DIRECTORY=str(TEST_DIRECTORY),
                R_LIBS=str(r_library),  # Under rpy2, only the manual's library() call uses it.
                TZ="Asia/Tokyo",
            )

        return run_once(route, run_script)

    return run_route


def write_check_inputs(directory):
    covid = fdmean.datasets.covid()
    fdmean.fit(covid, "us-states").save(directory / "python-fit.json")
    fdmean.compare(covid, "us-states", "europe").save(directory / "python-comparison.json")
    (directory / "manual.R").write_text(read_manual_examples(), encoding="utf-8")
