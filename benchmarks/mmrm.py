"""Compare method="visits" with the R package mmrm, and regenerate the reference values.

mmrm is not in the development environment. Install r-mmrm from conda-forge into another, and pass
its Rscript as --rscript.
"""

import argparse
import io
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import fdmean
from benchmarks.markdown import format_table
from benchmarks.problems.trials import load_btheb, simulate_trial

VIGNETTE_TABLE = Path(__file__).parents[1] / "vignettes" / "trial.csv"
REFERENCE_PATH = Path(__file__).parents[1] / "tests" / "estimators" / "mmrm" / "mmrm.csv"
MMRM_COVARIANCE_TYPES = {
    "auto": "Asymptotic",
    "sandwich": "Empirical-Bias-Reduced",
    "joint": "Kenward-Roger-Linear",
}
MEASURES = ["estimate", "se", "df"]


class ReferenceStudy(NamedTuple):
    """A table's loader, and the options with which both packages analyse it."""

    load: Callable[[], pd.DataFrame]
    baseline: int | None = 0
    covariates: tuple[str, ...] = ()
    errors: str = "auto"


_simulate_treated_trial = partial(simulate_trial, effect=1.0)
STUDIES = {
    "BtheB": ReferenceStudy(load_btheb),
    "BtheB-covariates": ReferenceStudy(load_btheb, covariates=("drug", "length")),
    "small": ReferenceStudy(partial(_simulate_treated_trial, 1, (10, 10), dropout_rate=0.15)),
    "no-baseline": ReferenceStudy(partial(_simulate_treated_trial, 2, (25, 40)), None, ("age",)),
    "missed-visits": ReferenceStudy(
        partial(_simulate_treated_trial, 3, (40, 40), 6, missed_rate=0.2), 0, ("age", "sex", "dose")
    ),
    "unequal-spreads": ReferenceStudy(partial(_simulate_treated_trial, 4, (50, 50), sd_ratio=2)),
    "sandwich": ReferenceStudy(
        partial(_simulate_treated_trial, 5, (12, 30)), 0, ("age",), "sandwich"
    ),
    "600x8": ReferenceStudy(partial(_simulate_treated_trial, 6, (300, 300), 8, dropout_rate=0.05)),
}


def compute_fdmean_contrasts(study: ReferenceStudy, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the first arm minus the last at each visit, followed by the covariate effects."""
    comparison = _compare(study, rows)
    effects = comparison.effects().assign(df=comparison.state.contrast.effects.df)
    covariate_effects = effects.head(len(study.covariates))
    return pd.concat([comparison.visits(), covariate_effects], ignore_index=True)[MEASURES]


def _compare(
    study: ReferenceStudy, rows: pd.DataFrame, method: str | None = None
) -> fdmean.Comparison:
    options = {"baseline": study.baseline, "covariates": study.covariates}
    arms = sorted(rows["group"].unique())
    return fdmean.compare(rows, *arms, method=method or fdmean.Visits(study.errors), **options)


def run_mmrm(study: ReferenceStudy, rows: pd.DataFrame, rscript: str, repeats: int) -> pd.DataFrame:
    """Return mmrm's contrasts and its minimum time over `repeats` runs of mmrm.R in `rscript`."""
    terms = "".join(f" + {name}" for name in study.covariates)
    if study.baseline is not None:
        baselines = rows[rows["t"] == study.baseline].set_index("subject")["y"]
        rows = rows[rows["t"] > study.baseline].join(baselines.rename("baseline"), "subject")
        terms += " + visit:baseline"
    covariance_type = MMRM_COVARIANCE_TYPES[study.errors]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "rows.csv")
        rows.rename(columns={"t": "visit"}).to_csv(path, index=False)
        script = Path(__file__).with_suffix(".R")
        command = [rscript, script, path, terms, covariance_type, str(repeats)]
        output = subprocess.check_output(command, text=True)
    return pd.read_csv(io.StringIO(output))


def load_vignette_trial() -> pd.DataFrame:
    """Return the three arms of vignettes/trial.py, with the default column names."""
    names = {"patient": "subject", "arm": "group", "week": "t", "pain": "y"}
    return pd.read_csv(VIGNETTE_TABLE).rename(columns=names)


def format_row(study: ReferenceStudy, rows: pd.DataFrame, reference: pd.DataFrame) -> list[str]:
    """Return the largest relative errors from mmrm's `reference`, then the three methods' times."""
    relative_errors = compute_fdmean_contrasts(study, rows) / reference[MEASURES] - 1
    cells = [f"{error:.3%}" for error in relative_errors.abs().max()]
    cells.append(f"{reference['seconds'][0]:.2f}")
    for method in (None, "spline"):
        seconds = timeit.repeat(partial(_compare, study, rows, method), number=1, repeat=20)
        cells.append(f"{min(seconds):.3f}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--repeats", type=int, default=3, help="of which the quickest is timed")
    options = parser.parse_args()

    references = {}
    report_rows = []
    for name, study in STUDIES.items():
        rows = study.load()
        references[name] = run_mmrm(study, rows, options.rscript, options.repeats)
        report_rows.append([name, *format_row(study, rows, references[name])])
    untimed_studies = {
        "joint": STUDIES["small"]._replace(errors="joint"),  # For the simultaneous band.
        "three-arms": ReferenceStudy(load_vignette_trial, 0, ("age",)),
    }
    for name, study in untimed_studies.items():
        references[name] = run_mmrm(study, study.load(), options.rscript, repeats=1)

    reference_table = pd.concat(references, names=["study"]).droplevel(1).drop(columns="seconds")
    reference_table.to_csv(REFERENCE_PATH, float_format="%.7g")
    print(format_table(["study", *MEASURES, "mmrm, s", "by visit, s", "default, s"], report_rows))


if __name__ == "__main__":
    main()
