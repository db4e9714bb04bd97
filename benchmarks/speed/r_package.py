"""This checkout's R package, installed for the length of a benchmark."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]


@contextmanager
def install_r_package() -> Iterator[Path]:
    """Yield a temporary R library in which this checkout's R package is installed."""
    with tempfile.TemporaryDirectory() as library:
        install = ["R", "CMD", "INSTALL", "--no-docs", f"--library={library}", "r"]
        subprocess.run(install, cwd=ROOT, check=True, capture_output=True)
        yield Path(library)
