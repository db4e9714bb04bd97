"""Create the other scripts' environments in .environments/, using only the standard library."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENTS_DIRECTORY = ROOT / ".environments"
IS_WINDOWS = os.name == "nt"
MICROMAMBA_PREFIX = ENVIRONMENTS_DIRECTORY / "micromamba"
MICROMAMBA = MICROMAMBA_PREFIX / ("Library/bin/micromamba.exe" if IS_WINDOWS else "bin/micromamba")
PIP_INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check")
# Test workers run in parallel, so each gets one BLAS thread. The Agg backend opens no windows.
TEST_VARIABLES = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MPLBACKEND": "Agg"}

# micromamba is not on PyPI, but py-rattler, the conda project's installer library, is.
FETCH_MICROMAMBA = """
import asyncio, os, sys, rattler

async def fetch():
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba >=2,<3"], virtual_packages=system)
    await rattler.install(records, sys.argv[1], show_progress=False)

asyncio.run(fetch())
os._exit(0)  # A normal exit can crash while rattler's threads are still shutting down.
"""


def run_command(*command: str | Path, **variables: str) -> None:
    """Run `command` with extra environment `variables`, and exit with its status if it fails."""
    status = subprocess.call(command, env=os.environ | variables)
    if status > 0:
        sys.exit(status)
    if status < 0:
        sys.exit(f"{command[0]} was stopped by signal {-status}")


def ensure_virtual_environment(name: str, *requirements: str | Path) -> Path:
    """Install `requirements` in the virtual environment `name`, and return its interpreter."""
    directory = ENVIRONMENTS_DIRECTORY / name
    ready_marker = directory / "ready"
    if not ready_marker.exists():
        print(f"Setting up {directory}", file=sys.stderr)
        venv.create(directory, clear=True, with_pip=True, symlinks=not IS_WINDOWS)
        ready_marker.touch()
    python = directory / ("Scripts/python.exe" if IS_WINDOWS else "bin/python")
    run_command(python, *PIP_INSTALL, *requirements)
    return python


def get_conda_python(prefix: Path) -> Path:
    """Return the interpreter of the conda environment at `prefix`."""
    return prefix / ("python.exe" if IS_WINDOWS else "bin/python")


def run_micromamba(*arguments: str | Path, **variables: str) -> None:
    """Run micromamba, fetching it from conda-forge on first use."""
    if not MICROMAMBA.exists():
        python = ensure_virtual_environment("rattler", "py-rattler>=0.30,<0.31")
        run_command(python, "-c", FETCH_MICROMAMBA, MICROMAMBA_PREFIX)
    package_cache = ENVIRONMENTS_DIRECTORY / "packages"
    run_command(MICROMAMBA, *arguments, MAMBA_ROOT_PREFIX=str(package_cache), **variables)


def create_conda_environment(prefix: Path, *specifications: str | Path) -> None:
    """Create an environment at `prefix` from conda-forge, ignoring the user's channels."""
    channel = ("--override-channels", "--channel", "conda-forge")
    run_micromamba("create", "--yes", "--quiet", *channel, "--prefix", prefix, *specifications)


def run_in_development_environment(*command: str) -> None:
    """Run `command` with R, the development tools, an editable fdmean and one BLAS thread.

    The environment is rebuilt whenever environment.yml or setup.cfg changes.
    """
    prefix = ENVIRONMENTS_DIRECTORY / "development"
    environment_file = ROOT / "environment.yml"
    specification = environment_file.read_bytes() + (ROOT / "setup.cfg").read_bytes()
    build_record = prefix / "built-from"
    if not build_record.exists() or build_record.read_bytes() != specification:
        print(f"Setting up {prefix} (about 3.5 GB)", file=sys.stderr)
        create_conda_environment(prefix, "--file", environment_file)
        install = (*PIP_INSTALL, "--no-index", "--no-build-isolation", "--editable", ROOT)
        run_micromamba("run", "--prefix", prefix, "python", *install)
        build_record.write_bytes(specification)
    # reticulate activates a conda Python through a conda executable, which may not be on PATH.
    r_variables = {
        "RETICULATE_PYTHON": str(get_conda_python(prefix)),
        "RETICULATE_CONDA": str(MICROMAMBA),
    }
    run_micromamba("run", "--prefix", prefix, *command, **r_variables, **TEST_VARIABLES)
