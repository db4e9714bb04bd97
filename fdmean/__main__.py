"""Estimate a COVID curve for states that report every fourth week, and save its figure.

The packaged table is weekly. It is thinned here, so that the held-out weeks can evaluate the fit.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import fdmean

TARGET = "17 states"


def split_example_data() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the training rows and the held-out rows.

    Every third state in alphabetical order becomes the target, and keeps every fourth week.
    """
    covid = fdmean.datasets.covid()
    states = np.unique(covid.loc[covid["group"] == "us-states", "subject"])
    is_target = covid["subject"].isin(states[::3])
    training_weeks = np.unique(covid["t"])[::4]
    is_held_out = is_target & ~covid["t"].isin(training_weeks)
    table = covid.assign(group=covid["group"].mask(is_target, TARGET))
    return table[~is_held_out], table[is_held_out]


def parse_figure_path() -> Path:
    """Return the figure's path from the command line, or exit if its directory is missing."""
    parser = argparse.ArgumentParser(prog="python -m fdmean", description=__doc__)
    parser.add_argument(
        "figure", nargs="?", type=Path, default="us-states.png", help="default: %(default)s"
    )
    figure_path: Path = parser.parse_args().figure
    if not figure_path.parent.is_dir():
        parser.error(f"there is no directory {figure_path.parent}")
    return figure_path


def save_figure(
    curves: dict[str, fdmean.Curve],
    training_means: pd.Series,
    held_out_means: pd.Series,
    figure_path: Path,
) -> None:
    """Draw each of the two `curves` in its own panel, with the weekly means."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.5), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for ax, (title, curve) in zip(panels, curves.items(), strict=True):
        curve.plot(ax, layers=[]).set(title=title, xlabel="Week ending", ylabel="")
        markers = ax.plot(training_means, "ko", zorder=9)
        markers += ax.plot(held_out_means, "ko", mfc="none", zorder=9)
    labels = ["Mean of a week that was kept", "Mean of a week that was held back"]
    figure.legend(markers, labels, loc="outside lower center", ncols=2, frameon=False)
    figure.supylabel("log(1 + weekly deaths per 100,000)", fontsize="medium")
    figure.savefig(figure_path, dpi=150)


def main() -> None:
    """Fit the example, print its summary and held-out errors, and save its figure."""
    figure_path = parse_figure_path()
    training_rows, held_out_rows = split_example_data()
    fit = fdmean.fit(training_rows, TARGET)
    print(
        "The data are thinned for this example: every third US state in the alphabet keeps only\n"
        "every fourth week. The other states and the continents keep all 21 weeks.\n"
    )
    print(fit.summary())

    target_rows = training_rows[training_rows["group"] == TARGET]
    training_means = target_rows.groupby("t")["y"].mean()
    held_out_means = held_out_rows.groupby("t")["y"].mean()
    curves = {"Without sources": fit.target_only, "With sources": fit}
    week_count = len(held_out_means)
    print(f"\nRoot mean squared distance from the means of the {week_count} weeks held back")
    for title, curve in curves.items():
        errors = curve.predict(held_out_means.index) - held_out_means
        print(f"{title:16} {np.sqrt(np.mean(errors**2)):.3f}")

    save_figure(curves, training_means, held_out_means, figure_path)
    print(f"\nThe figure is in {figure_path.resolve()}")


if __name__ == "__main__":
    main()
