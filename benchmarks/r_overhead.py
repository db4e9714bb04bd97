"""Measure the extra time of a call from R over Python: python -m benchmarks.r_overhead

R and Python calls are interleaved in one process, each on its own copy of the table, and the
minimum CPU time of each is kept. The exit status is 1 if any call takes over 0.3 s extra.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable

import fdmean
from benchmarks.markdown import format_table
from benchmarks.speed.r_package import ROOT, install_r_package
from benchmarks.speed.timing import measure_best_times

MAX_OVERHEAD_SECONDS = 0.3
MILLION_ROW_SIZES = {"n_t": 2_000, "m_t": 20, "n_s": 24_000, "m_s": 20}
# The sizes for fdmean.simulate, whether the subject ids are text, and the number of repeats.
STUDIES = {
    "16,500 rows": ({}, False, 60),
    "1,000,000 rows": (MILLION_ROW_SIZES, False, 7),
    "1,000,000 rows, text ids": (MILLION_ROW_SIZES, True, 7),
}

# The R function that both bridges pass to `time_studies`. It returns a study's two R calls.
MAKE_R_CALLS = """
function(sizes, has_text_ids) {
  study <- do.call(fd_simulate, sizes)
  if (has_text_ids) study$subject <- paste0("id", study$subject)
  fit <- fdmean(study, "target")
  list(
    function() invisible(length(fdmean(study, "target"))),
    function() invisible(length(predict(fit, 0.5)))
  )
}
"""
RETICULATE_SCRIPT = f"""
library(fdmean, lib.loc = commandArgs(TRUE))
invisible(fd_rates("common", 1, 1))
writeLines(reticulate::import("benchmarks.r_overhead")$time_studies({MAKE_R_CALLS}))
"""


def time_study(
    make_r_calls: Callable, sizes: dict, has_text_ids: bool, repeats: int
) -> dict[str, list[float]]:
    """Return the seconds from Python and from R, for "fit" and for "predict"."""
    table = fdmean.simulate(**sizes)
    if has_text_ids:
        table["subject"] = "id" + table["subject"].astype(str)
    fit = fdmean.fit(table, "target")
    r_fit, r_predict = make_r_calls(sizes, has_text_ids)
    call_pairs = {
        "fit": [lambda: fdmean.fit(table, "target"), r_fit],
        "predict": [lambda: fit.predict(0.5), r_predict],
    }
    return {
        name: measure_best_times(calls, repeats, time.process_time).tolist()
        for name, calls in call_pairs.items()
    }


def time_studies(make_r_calls: Callable) -> str:
    """Return the times of all `STUDIES` as JSON."""
    return json.dumps({name: time_study(make_r_calls, *study) for name, study in STUDIES.items()})


def time_with_reticulate() -> str:
    """Run `time_studies` in an R process that embeds Python."""
    with install_r_package() as library:
        script = library / "overhead.R"
        script.write_text(RETICULATE_SCRIPT)
        return subprocess.check_output(["Rscript", script, library], cwd=ROOT, text=True)


def time_with_rpy2() -> str:
    """Run `time_studies` in this process, with an embedded R."""
    from rpy2 import robjects

    fdmean.r.attach()
    make_r_calls = robjects.r(MAKE_R_CALLS)
    to_r_list = robjects.r["list"]
    return time_studies(lambda sizes, has_text_ids: make_r_calls(to_r_list(**sizes), has_text_ids))


def main() -> int:
    rows = []
    max_overhead = 0.0
    for bridge, measure in {"R package": time_with_reticulate, "rpy2": time_with_rpy2}.items():
        for study, calls in json.loads(measure()).items():
            for call, (python_seconds, r_seconds) in calls.items():
                overhead = r_seconds - python_seconds
                cells = (
                    f"{1e3 * seconds:.1f}" for seconds in (python_seconds, r_seconds, overhead)
                )
                rows.append([bridge, study, call, *cells])
                max_overhead = max(max_overhead, overhead)
    print(format_table(["Route", "Study", "Call", "Python (ms)", "R (ms)", "Extra (ms)"], rows))
    return int(max_overhead > MAX_OVERHEAD_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
