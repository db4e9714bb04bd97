"""Fit random studies, and print by kind how often the fit is far from the visits' plain means."""

import argparse
from collections.abc import Iterator

import pandas as pd
from scipy.stats import binom

from benchmarks import markdown, workers
from benchmarks.hunt.scoring import fit_study, score_study
from benchmarks.hunt.studies import FACTOR_NAMES, draw_study
from benchmarks.interpolation import MAX_OVERSHOOT

DISTANCE_THRESHOLD = 3  # In standard errors of the sample mean.
MAX_LISTED_STUDIES = 15
METRICS = ["fit", "truth", "at", "covered", "plain", "overshoot", "refusal"]
HEADER = [
    "kind",
    "studies",
    "fit far",
    "truth far",
    "coverage",
    "plain coverage",
    "out of range",
    "beyond chance",
]
LEGEND = (
    '"Far" is the share of studies in which the fit, or the true mean, is over '
    f"{DISTANCE_THRESHOLD} "
    "standard errors from the plain mean at some visit. A kind is beyond chance if the fit is far "
    "more often than the truth (sign test, p < 0.01). "
    "Coverage is that of the 95% band at the visit "
    "where the true mean bends most, and of the plain mean with 1.96 standard errors there. "
    '"Out of range" is the share in which the curve, at or between visits, leaves the range of the '
    f"true and plain means by over {MAX_OVERSHOOT:.0%} of that range."
)


def format_row(name: str, studies: pd.DataFrame) -> list[str]:
    """Return the cells under `HEADER` for a subset of the studies."""
    is_fit_far = studies["fit"] > DISTANCE_THRESHOLD
    is_truth_far = studies["truth"] > DISTANCE_THRESHOLD
    fit_only_count = (is_fit_far & ~is_truth_far).sum()
    discordant_count = (is_fit_far != is_truth_far).sum()
    p_value = binom.sf(fit_only_count - 1, discordant_count, 0.5)
    is_out_of_range = studies["overshoot"] > MAX_OVERSHOOT
    indicators = is_fit_far, is_truth_far, studies["covered"], studies["plain"], is_out_of_range
    rates = (f"{indicator.mean():.1%}" for indicator in indicators)
    return [name, str(len(studies)), *rates, "yes" if p_value < 0.01 else ""]


def format_largest(studies: pd.DataFrame, metric: str) -> str:
    """Return a table of the studies with the largest values of `metric`."""
    columns = ["seed", *FACTOR_NAMES, "at", "fit", "truth", "overshoot"]
    largest = studies.nlargest(MAX_LISTED_STUDIES, metric)[columns].round(2)
    return markdown.format_table(columns, largest.astype(str).itertuples(index=False))


def format_sections(studies: pd.DataFrame) -> Iterator[str]:
    """Yield the report's tables and headings."""
    fitted = studies[studies["refusal"].isna()]
    rows = [format_row("all", fitted)]
    for factor in FACTOR_NAMES:
        rows += [format_row(f"{factor}: {level}", group) for level, group in fitted.groupby(factor)]
    for levels, group in fitted.groupby(["family", "shape"]):
        cells = format_row(", ".join(levels), group)
        if cells[-1]:
            rows.append(cells)
    yield markdown.format_table(HEADER, rows)
    yield LEGEND
    yield "### The farthest fits (see one with --show SEED)"
    yield format_largest(fitted, "fit")
    yield "### The largest overshoots"
    yield format_largest(fitted, "overshoot")

    refused = studies.dropna(subset="refusal")
    if len(refused):
        listed = refused.head(MAX_LISTED_STUDIES)
        yield f"### {len(refused)} refused"
        yield "\n".join(f"- {study.seed}: {study.refusal}" for study in listed.itertuples())


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", type=int, metavar="SEED", help="print one study, visit by visit")
    workers.add_options(parser, draws=2000)
    options = parser.parse_args(argv)
    if options.show is not None:
        study = draw_study(options.show)
        _, visits = fit_study(study)
        print(study.factors, visits.round(4).to_string(), sep="\n")
        return
    seeds = workers.get_seeds(options)
    records = workers.map_jobs(score_study, seeds, options.workers)
    studies = pd.DataFrame(records, columns=["seed", *FACTOR_NAMES, *METRICS])
    heading = f"## Random studies, seeds {seeds[0]} to {seeds[-1]}"
    print(heading, *format_sections(studies), sep="\n\n")


if __name__ == "__main__":
    main()
