"""Rebuild the vignettes' pages and figures in the development environment.

Usage: python3 scripts/vignettes.py [NAME ...]
"""

import os
import sys

from environments import ROOT, run_in_development_environment

if __name__ == "__main__":
    os.chdir(ROOT)
    run_in_development_environment("python", "-m", "vignettes.render", *sys.argv[1:])
