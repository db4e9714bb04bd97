"""Paths and subprocess helpers for the tests that run R."""

import os
import re
import subprocess
import sys
from pathlib import Path

TEST_DIRECTORY = Path(__file__).parent
ROOT = TEST_DIRECTORY.parents[1]
# R calls Python from the installed package through reticulate, or from inside Python through rpy2.
ROUTES = ["package", "rpy2"]


def run_command(*command, cwd=None, **environment_variables):
    """Return the output of a command that must succeed. R uses this Python and this checkout."""
    defaults = {"RETICULATE_PYTHON": sys.executable, "PYTHONPATH": str(ROOT), "LC_ALL": "C.UTF-8"}
    process = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | defaults | environment_variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    assert process.returncode == 0, process.stdout
    return process.stdout


def find_r_blocks(markdown):
    blocks = re.findall(r"^``` ?r\n(.*?)^```", markdown, re.DOTALL | re.MULTILINE)
    assert blocks
    return blocks


def read_manual_examples():
    manual = (ROOT / "docs" / "r.md").read_text(encoding="utf-8")
    return "\n".join(find_r_blocks(manual))
