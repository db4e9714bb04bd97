"""Run any command in the development environment.

Usage: python3 scripts/dev.py python -m benchmarks.speed
"""

import sys

from environments import run_in_development_environment

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    run_in_development_environment(*sys.argv[1:])
