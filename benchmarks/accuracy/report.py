"""A suite's scores as Markdown. A comparison appears when its methods were run."""

from collections.abc import Callable, Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd

from benchmarks import markdown
from benchmarks.accuracy.methods import DEFAULT_METHOD, MGCV_METHODS, TARGET_ONLY_METHOD
from benchmarks.accuracy.scores import Score

Scores = dict[str, dict[str, Score]]  # By problem, then by method.

BEST_MGCV = "best mgcv"


def compute_error_ratios(errors: pd.DataFrame) -> pd.DataFrame:
    """Return the default method's error over each other method's, with a row per problem."""
    if DEFAULT_METHOD not in errors:
        return errors[[]]
    if set(MGCV_METHODS) <= set(errors):
        errors = errors.assign(**{BEST_MGCV: errors[list(MGCV_METHODS)].min(axis=1)})
    return errors.drop(columns=DEFAULT_METHOD).rdiv(errors[DEFAULT_METHOD], axis=0)


def format_error_table(errors: pd.DataFrame, ratios: pd.DataFrame) -> str:
    """Return a table of each problem's errors and its main ratios."""
    main_ratios = ratios.filter([TARGET_ONLY_METHOD, BEST_MGCV]).add_prefix(f"{DEFAULT_METHOD} / ")
    cells = errors.map("{:.3g}".format).join(main_ratios.map("{:.2f}".format))
    return markdown.format_table(["Problem", *cells], cells.itertuples())


def format_ratio_table(ratios: pd.DataFrame) -> str:
    """Return a table of the geometric mean and the maximum of each error ratio."""
    rows = (
        [name, f"{np.exp(np.log(ratio).mean()):.3f}", f"{ratio.max():.2f} ({ratio.idxmax()})"]
        for name, ratio in ratios.items()
    )
    return markdown.format_table(
        [f"Error of {DEFAULT_METHOD} over", "Geometric mean", "Worst"], rows
    )


def format_losses(ratios: pd.DataFrame) -> str:
    """Return a list of the problems on which another method has the smaller error."""
    lines = [
        f"- {problem}: "
        + ", ".join(f"{ratio:.2f} times {name}" for name, ratio in worse_ratios.items())
        for problem, row in ratios.drop(columns=BEST_MGCV, errors="ignore").iterrows()
        if len(worse_ratios := row[row > 1.005])  # Smaller gaps would print as 1.00.
    ]
    return "\n".join(lines) or "None."


def format_band_table(
    scores: Scores, methods: list[str], format_cell: Callable[[Score], str]
) -> str:
    """Return a table of `format_cell(score)` by problem and method."""
    rows = (
        [name, *(format_cell(row[method]) for method in methods)] for name, row in scores.items()
    )
    return markdown.format_table(["Problem", *methods], rows)


def format_pointwise_cell(score: Score) -> str:
    worst = f"{score.worst_coverage:.0%} at {score.worst_time:.3g}"
    return f"{score.coverage:.1%}, {score.width:.3g} ({worst})"


def format_simultaneous_cell(score: Score) -> str:
    return f"{score.simultaneous:.0%}, {score.simultaneous_width:.3g}"


def format_coverage_table(
    coverage: pd.DataFrame, simultaneous_coverage: pd.DataFrame, real: list[str]
) -> str:
    """Return a table of each method's mean and minimum coverage over problems."""

    def format_mean(rates: pd.Series) -> str:
        return f"{rates.mean():.1%}"

    def format_minimum(rates: pd.Series) -> str:
        return f"{rates.min():.1%} ({rates.idxmin()})"

    measures = [
        ("Pointwise, mean", format_mean, coverage),
        ("Pointwise, lowest simulated", format_minimum, coverage.drop(real)),
        ("Pointwise, lowest real", format_minimum, coverage.loc[real]),
        ("Simultaneous, mean of simulated", format_mean, simultaneous_coverage.drop(real)),
        ("Simultaneous, lowest simulated", format_minimum, simultaneous_coverage.drop(real)),
        ("Simultaneous, lowest real", format_minimum, simultaneous_coverage.loc[real]),
    ]
    rows = ([name, *subset.apply(summarise)] for name, summarise, subset in measures if len(subset))
    return markdown.format_table(["Coverage", *coverage], rows)


def format_sections(scores: Scores, real: list[str]) -> Iterator[str]:
    """Yield headings and tables. `real` names the problems resampled from measured data."""

    def get_field(name: str) -> pd.DataFrame:
        columns = {
            problem: {method: asdict(score)[name] for method, score in row.items()}
            for problem, row in scores.items()
        }
        return pd.DataFrame(columns).T.dropna(axis=1, how="all")

    errors = get_field("error")
    coverage = get_field("coverage")
    ratios = compute_error_ratios(errors)
    yield "### Mean squared error"
    yield format_error_table(errors, ratios)
    if not ratios.empty:
        yield format_ratio_table(ratios)
        yield f"### Where {DEFAULT_METHOD} loses"
        yield format_losses(ratios)
    if not coverage.empty:
        yield "### Pointwise 95% bands: coverage, width (lowest coverage and its time)"
        yield format_band_table(scores, list(coverage), format_pointwise_cell)
        yield "### Simultaneous 95% bands: coverage, width"
        yield format_band_table(scores, list(coverage), format_simultaneous_cell)
        yield "### Coverage over all problems"
        yield format_coverage_table(coverage, get_field("simultaneous"), real)
