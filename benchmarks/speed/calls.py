"""Time every public call, from Python and from R: `python -m benchmarks.speed.calls`.

The study is a trial of three arms, small and large. A call on a result gets a fresh one each time,
so it pays for whatever that had left until first use. calls.R has the same calls by the same names.
"""

import argparse
import io
import subprocess
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import fdmean
from benchmarks import markdown
from benchmarks.options import filter_names, require_matches
from benchmarks.problems.trials import simulate_trial
from benchmarks.speed.r_package import install_r_package
from benchmarks.speed.timing import CLOCKS, add_options

SIZES = (100, 43_000)  # subjects in an arm


def simulate_three_arms(arm_size: int) -> pd.DataFrame:
    """Return a trial with up to nine visits and dropout. A `pair` has a subject in each arm."""
    rows = simulate_trial(0, (arm_size,) * 3, follow_up_count=8, dropout_rate=0.05, effect=1.0)
    site = rows["subject"] // max(arm_size // 200, 10)
    extra_columns = {
        "site": site,
        "pair": rows["subject"] % arm_size,
        "event": 1.0 * (rows["y"] > 18),
    }
    return rows.drop(columns="dose").assign(
        **extra_columns, count=np.floor(np.exp(rows["y"] / 2 - 8))
    )


def render_figure(ax) -> None:
    """Render the figure of `ax` to a PNG in memory, and close it."""
    np.ravel(ax)[0].figure.savefig(io.BytesIO(), format="png")
    plt.close("all")


def build_reference() -> fdmean.Reference:
    """Return a reference curve with the trial's control mean."""
    weeks = np.arange(25.0)
    return fdmean.reference(pd.DataFrame({"t": weeks, "y": 20 - np.sqrt(weeks)}))


fit = partial(fdmean.fit, target="a")
compare = partial(fdmean.compare, a="a", b="b")
TABLE_CALLS: dict[str, Callable] = {
    "describe": fdmean.describe,
    "fit": fit,
    "fit, binary": partial(fit, y="event"),
    "fit, counts": partial(fit, y="count", family="poisson"),
    "fit, covariates": partial(fit, covariates=["age", "sex"]),
    "fit, from a chart": lambda table: fit(table, sources=build_reference()),
    "fit, local": partial(fit, method="local"),
    "fit_all": fdmean.fit_all,
    "compare": lambda table: compare(table).p_value,
    "compare, baseline": lambda table: compare(table, baseline=0).p_value,
    "compare, cluster": lambda table: compare(table, cluster="site").p_value,
    "compare, paired": lambda table: compare(table, subject="pair", paired=True).p_value,
    "compare, visits": lambda table: compare(table, baseline=0, method="visits").p_value,
    "compare, visits, binary": lambda table: compare(table, y="event", method="visits").p_value,
    "compare_all": lambda table: fdmean.compare_all(table).p_value,
}


def list_calls(table: pd.DataFrame, path: Path) -> dict[str, tuple[Callable, Callable]]:
    """Return (setup, call) pairs by name. `call(setup(table))` is run, and only `call` is timed."""
    first_subjects = table[table["subject"] < 30]
    table_calls = TABLE_CALLS | {
        "plot of the table": lambda table: render_figure(fdmean.plot(table))
    }
    fit_calls = {
        "band": lambda fit: fit.band(),
        "band, simultaneous": lambda fit: fit.band(simultaneous=True),
        "summary": str,
        "visits": lambda fit: fit.visits(),
        "derivative, change, area": lambda fit: (
            fit.derivative().band(),
            fit.change(0, 12),
            fit.area(0, 12),
        ),
        "peak, crossing": lambda fit: (fit.peak(), fit.crossing(18)),
        "fitted, residuals": lambda fit: (fit.fitted(), fit.residuals()),
        "predict_subjects, 30": lambda fit: fit.predict_subjects(first_subjects),
        "components, 30 scores": lambda fit: fit.components().scores(first_subjects),
        "validate": lambda fit: fit.validate(),
        "plan, 24 designs": lambda fit: fit.plan([20, 50, 100], [2, 4, 8, 16]),
        "plot": lambda fit: render_figure(fit.plot()),
        "save, load": lambda fit: (fit.save(path), fdmean.load(path)),
    }
    comparison_calls = {
        "tests, windows": lambda comparison: (comparison.tests(), comparison.windows()),
        "summary of a comparison": str,
        "power": lambda comparison: comparison.plan([20, 50, 100], 1.0),
    }
    call_groups = (lambda table: table, table_calls), (fit, fit_calls), (compare, comparison_calls)
    return {name: (setup, call) for setup, calls in call_groups for name, call in calls.items()}


def time_python_calls(
    table: pd.DataFrame, directory: Path, options: argparse.Namespace
) -> pd.Series:
    """Return the minimum seconds of each call that `options.rows` selects."""
    calls = list_calls(table, directory / "fit.json")
    clock = CLOCKS[options.clock]

    def measure_seconds(setup: Callable, call: Callable) -> float:
        argument = setup(table)
        start = clock()
        call(argument)
        return clock() - start

    names = filter_names(calls, options.rows)
    runs = range(options.repeats)
    return pd.Series({name: min(measure_seconds(*calls[name]) for _ in runs) for name in names})


def time_r_calls(
    table: pd.DataFrame, directory: Path, options: argparse.Namespace, names: list[str]
) -> pd.Series:
    """Return the minimum seconds of the calls `names` in calls.R."""
    table.to_csv(directory / "table.csv", index=False)
    script = Path(__file__).with_suffix(".R")
    command = ["Rscript", script, directory, str(options.repeats), options.clock, *names]
    return pd.Series(np.array(subprocess.check_output(command).split(), float), names)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser, repeats=3)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="subjects in an arm")
    options = parser.parse_args(argv)
    columns = {}
    require_matches(parser, list_calls(simulate_three_arms(2), Path()), options.rows)
    warnings.simplefilter("ignore", fdmean.FitWarning)
    with install_r_package() as directory:
        for table in map(simulate_three_arms, options.sizes):
            python_seconds = columns[f"{len(table):,} rows, Python"] = time_python_calls(
                table, directory, options
            )
            columns[f"{len(table):,} rows, R"] = time_r_calls(
                table, directory, options, list(python_seconds.index)
            )
    cells = (1000 * pd.DataFrame(columns)).map("{:,.0f}".format)
    print(markdown.format_table(["Call", *columns], cells.itertuples()))
    print(f"\nMilliseconds. Best of {options.repeats} runs, {options.clock} time.")


if __name__ == "__main__":
    main()
