"""Run the tests, R's included, in the development environment. Arguments go to pytest."""

import os
import sys

from environments import ROOT, run_in_development_environment

if __name__ == "__main__":
    os.chdir(ROOT)
    run_in_development_environment("python", "-m", "pytest", "--numprocesses=2", *sys.argv[1:])
