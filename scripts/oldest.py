"""Run the quick tests on the oldest Python and library versions that setup.cfg allows.

Arguments go to pytest.
"""

import os
import sys
from configparser import ConfigParser

from environments import (
    ENVIRONMENTS_DIRECTORY,
    PIP_INSTALL,
    ROOT,
    TEST_VARIABLES,
    create_conda_environment,
    get_conda_python,
    run_command,
)

TEST_PACKAGES = ("pytest", "pytest-xdist", "hypothesis", "polars", "pyarrow")
# These tests need R, a cluster or build tools, or are slow.
EXCLUDED_TESTS = ("*/r", "*cluster*", "*dask*", "*test_docs*", "*packaging*", "*vignettes*")
# Long simulations, which the development environment runs.
SIMULATION_TESTS = (
    "*test_spline_plain*",
    "*test_spline_fits*",
    "*test_spline_peaks*",
    "*test_spline_slopes*",
    "*test_two_groups*",
)


def main() -> None:
    os.chdir(ROOT)
    setup = ConfigParser()
    setup.read("setup.cfg")

    prefix = ENVIRONMENTS_DIRECTORY / "oldest"
    python_version = setup["options"]["python_requires"].replace(">=", "=")
    create_conda_environment(prefix, "pip", f"python{python_version}")
    python = get_conda_python(prefix)

    requirements = setup["options"]["install_requires"].split()
    requirements.append(setup["options.extras_require"]["dask"])
    oldest_versions = [requirement.replace(">=", "~=") for requirement in requirements]
    run_command(python, *PIP_INSTALL, *oldest_versions, *TEST_PACKAGES)

    pytest_options = ["--numprocesses=2", "--override-ini=testpaths=tests fdmean"]
    ignored_patterns = EXCLUDED_TESTS + SIMULATION_TESTS
    pytest_options += [f"--ignore-glob={ROOT}/{pattern}" for pattern in ignored_patterns]
    run_command(python, "-m", "pytest", *pytest_options, *sys.argv[1:], **TEST_VARIABLES)


if __name__ == "__main__":
    main()
