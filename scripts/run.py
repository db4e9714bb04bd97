"""Install fdmean in an environment of its own, and fit a thinned COVID curve."""

import sys

from environments import ROOT, ensure_virtual_environment, run_command

if __name__ == "__main__":
    run_command(
        ensure_virtual_environment("run", "--editable", ROOT), "-m", "fdmean", *sys.argv[1:]
    )
