"""Regenerate r/man and r/NAMESPACE from the roxygen comments in r/R.

Usage: python3 scripts/r_docs.py
"""

import os

from environments import ROOT, run_in_development_environment

if __name__ == "__main__":
    os.chdir(ROOT)
    run_in_development_environment("Rscript", "-e", 'roxygen2::roxygenize("r")')
