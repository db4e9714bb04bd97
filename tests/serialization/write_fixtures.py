"""Save a result of each kind, with the outputs that it must always reproduce.

Run it once for each format version: PYTHONPATH=tests python tests/serialization/write_fixtures.py.
It adds the JSON files and the R objects that the version's directory lacks, so it needs R.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from studies import (
    FIXTURE_DIRECTORY,
    compute_sine_mean,
    concat_groups,
    convert_to_dates,
    simulate_dropout_study,
    simulate_group,
    simulate_study,
)

import fdmean
from fdmean.serialization.json_format import FORMAT_VERSION

BAND_COLUMNS = ["estimate", "se", "lower", "upper"]
NUMBER_PATTERN = re.compile(r"\d+(?:[.,]\d+)*")
TRIAL_SCHEDULE = [0, 20, 40, 70, 100]
ROOT = Path(__file__).parents[2]
# The cases that are saved in the current format. Together they contain every kind of the schema.
CURRENT_CASE_NAMES = (
    "spline",
    "local",
    "cycle",
    "dropout",
    "exposure",
    "adjusted",
    "change-comparison",
    "dense",
    "clusters",
    "visits",
    "visits-odds",
    "without-rows",
    "fits",
    "comparisons",
)


def simulate_dose_study():
    table = convert_to_dates(simulate_study())
    return table.assign(dose=np.arange(len(table)) % 3)


def simulate_survey():
    """Return three sources, weights, two kinds of covariate, and a few missing values."""
    sources = [
        simulate_group(f"s{i}", lambda t, i=i: compute_sine_mean(t + 10 * i), 25, seed=i + 3)
        for i in range(3)
    ]
    table = concat_groups(simulate_group("a", subjects=40), *sources)
    subject_index = pd.factorize(table["subject"])[0]
    table["weight"] = 1 + subject_index % 4
    table["age"] = 30 + subject_index * 7 % 41
    table["site"] = np.array(["north", "south", "west"])[subject_index % 3]
    table["y"] = 120 + 10 * table["y"] + 0.2 * table["age"] + 3 * (table["site"] == "south")
    return table.assign(y=table["y"].mask(table.index % 50 == 7))


def simulate_periodic_study():
    def compute_periodic_mean(t):
        return np.sin(2 * np.pi * t / 24)

    target = simulate_group("a", compute_periodic_mean, span=(0, 60))
    source = simulate_group("s", compute_periodic_mean, 50, seed=1, span=(0, 60))
    return concat_groups(target, source)


def simulate_binary_study():
    return simulate_study().assign(y=lambda rows: (rows["y"] > 1.8).astype(int))


def simulate_count_study():
    table = simulate_study().assign(years=lambda rows: 0.5 + rows.index % 4)
    return table.assign(y=np.floor(table["years"] * np.exp(table["y"] - 1)))


def simulate_positive_study():
    return simulate_study().assign(y=lambda rows: np.exp(3 * rows["y"]))


def simulate_change_from_baseline():
    table = simulate_group("a", visits=TRIAL_SCHEDULE)
    return table.assign(y=table["y"] - table.groupby("subject")["y"].transform("first"))


def simulate_dense_group():
    """Return subjects whose own waves are too short for the random effects."""
    table = simulate_group("a", subjects=40, visits=np.linspace(0, 100, 30))
    amplitudes = np.sin(pd.factorize(table["subject"])[0])
    return table.assign(y=table["y"] + amplitudes * np.sin(table["t"] / 3))


def simulate_trial_of_changes():
    table = simulate_trial()
    return table.assign(y=table["y"] - table.groupby("subject")["y"].transform("first"))


def simulate_two_groups_with_dropout():
    group_a = simulate_dropout_study()
    group_s = group_a.assign(group="s", subject=group_a["subject"] + "s")
    return concat_groups(group_a, group_s)


def simulate_trial():
    """Return three small arms on a schedule, in sites that span them, with a few missed visits."""
    arms = [
        simulate_group(
            label, lambda t, i=i: (1 + i / 5) * compute_sine_mean(t), 16, TRIAL_SCHEDULE, seed=i
        )
        for i, label in enumerate("asb")
    ]
    table = concat_groups(*arms)
    subject_index = pd.factorize(table["subject"])[0]
    table = table.assign(site=subject_index % 8, age=30 + subject_index * 7 % 41)
    return table[table.index % 35 != 34]


def simulate_binary_trial():
    table = simulate_trial()
    is_event = table["y"] > 1.1 * compute_sine_mean(table["t"])
    return table.assign(y=is_event.astype(int))


def simulate_crossover_trial():
    return simulate_trial().assign(subject=lambda rows: rows["subject"].str.replace("-s-", "-a-"))


def fit_with_external_sources(table):
    """Return a fit that borrows from a fit, and from references with and without `se`."""
    means = table[table["group"] == "b"].groupby("t")["y"].agg(["mean", "sem"])
    sources = [
        fdmean.fit(table, "s", sources=[]),
        fdmean.reference(means, t="t", y="mean", se="sem", name="chart"),
        fdmean.reference(means + 1, t="t", y="mean", name="sketch"),
    ]
    return fdmean.fit(table, "a", sources=sources)


def build_cases():
    """Return, by fixture name, a function that creates a table and one that fits that table."""
    fit = partial(fdmean.fit, target="a")
    compare = partial(fdmean.compare, a="a", b="s")
    periodic_spline = fdmean.Spline(period=24)
    format_1_cases = {
        "spline": (simulate_dose_study, partial(fit, covariates="dose")),
        "local": (simulate_dose_study, partial(fit, method="local")),
        "comparison": (simulate_dose_study, partial(compare, covariates="dose")),
        "weights": (simulate_survey, partial(fit, weights="weight")),
        "covariates": (simulate_survey, partial(fit, covariates=["age", "site"], sources="s0")),
        "cycle": (simulate_periodic_study, partial(fit, method=periodic_spline)),
        "cycle-comparison": (simulate_periodic_study, partial(compare, method=periodic_spline)),
        "dropout": (simulate_dropout_study, fit),
        "constant": (lambda: simulate_group("a").assign(y=7.0), fit),
    }
    format_2_cases = {
        "binary": (simulate_binary_study, fit),
        "binary-comparison": (simulate_binary_study, compare),
        "exposure": (simulate_count_study, partial(fit, exposure="years")),
        "positive": (simulate_positive_study, fit),
        "dropout-comparison": (simulate_two_groups_with_dropout, compare),
        "ratio": (simulate_count_study, partial(compare, exposure="years", scale="ratio")),
        "baseline": (simulate_change_from_baseline, fit),
        "adjusted": (simulate_trial, partial(fit, baseline=0, covariates="age", sources=[])),
        "clusters": (simulate_trial, partial(compare, baseline=0, cluster="site")),
        "pairs": (simulate_crossover_trial, partial(compare, paired=True)),
        "visits": (simulate_trial, partial(fit, baseline=0, covariates="age", method="visits")),
        "visits-comparison": (simulate_trial, partial(compare, baseline=0, method="visits")),
        "visits-odds": (
            simulate_binary_trial,
            partial(compare, method="visits", scale="odds", cluster="site"),
        ),
        "one-visit": (lambda: simulate_trial().query("t <= 20"), partial(compare, baseline=0)),
        "without-rows": (simulate_trial, fit_with_external_sources),
        "fits": (lambda: simulate_trial().query("group != 'b'"), fdmean.fit_all),
        "comparisons": (
            simulate_trial,
            partial(fdmean.compare_all, reference="a", method="visits"),
        ),
    }
    format_3_cases = {
        "change-comparison": (simulate_trial_of_changes, compare),
        "dense": (simulate_dense_group, fit),
    }
    return format_1_cases | format_2_cases | format_3_cases


def choose_times(result):
    """Return four times within the range of the first group of `result`."""
    start, end = result.groups[["start", "end"]].iloc[0]
    return [start + (end - start) * fraction for fraction in (0.03, 0.2, 0.55, 0.97)]


def compute_interval_outputs(result, t):
    """Return the tables that every result with standard errors has, by name."""
    outputs = {
        "band": result.band(t)[BAND_COLUMNS],
        "followed": result.band(t)[["followed", "extrapolated"]].astype(float),
        "simultaneous": result.band(t, simultaneous=True)[BAND_COLUMNS],
    }
    if t[1] < t[2]:
        outputs["change"] = result.change(t[1], t[2])[BAND_COLUMNS]
        outputs["area"] = result.area(t[1], t[2])[BAND_COLUMNS]
    if result.state.method == "visits":
        outputs["visits"] = result.visits()
    outputs["effects"] = result.effects()[BAND_COLUMNS]
    return outputs


def compute_spline_fit_outputs(fit, table, t):
    """Return the exact and the approximate tables of a spline fit, by name."""
    subject_ids = [f"id-{fit.groups.index[0]}-{index}" for index in range(2)]
    predictions = fit.predict_subjects(table[table["subject"].isin(subject_ids)], t)
    plan = fit.plan(40, [6, 12])  # One call, because the two designs share most of the work.
    assert np.isfinite(plan["detectable"]).all()
    exact = {
        "target_only_band": fit.target_only.band(t)[BAND_COLUMNS],
        "borrowing": fit.borrowing()[["share", "distance", "roughness"]],
        "subjects": predictions["estimate"],
    }
    if (observed := fit.plot_data().get("observed")) is not None:
        exact["observed"] = observed["estimate"].iloc[[0, -1]]
    approximate = {
        "subjects": predictions["se"],
        "plan": plan.loc[plan["visits"] == 12, ["error", "width"]],
    }
    return exact, approximate


def compute_comparison_outputs(comparison, t):
    """Return the tables that only a comparison has, by name."""
    return {
        "p_value": pd.Series([comparison.p_value]),
        "average": comparison.tests().loc["average"],
        "curves": pd.concat([curve.band(t)[BAND_COLUMNS] for curve in comparison.curves]),
    }


def compute_outputs(result, table, is_local):
    """Return nested lists of numbers by kind and name.

    Those of kind "same" must never change. Those of kind "about" may, as the estimator improves.
    """
    if isinstance(result, Mapping):
        outputs = {"same": {}, "about": {}}
        for key, member in result.items():
            for kind, tables in compute_outputs(member, table, is_local).items():
                outputs[kind] |= {f"{key}: {name}": values for name, values in tables.items()}
        return outputs

    t = choose_times(result)
    is_fit = isinstance(result, fdmean.Fit)
    exact = {"predict": result.predict(t), "groups": result.groups[["subjects", "rows", "dropped"]]}
    approximate = {}
    if is_fit:
        exact["target_only"] = result.target_only.predict(t)
    if not is_local:
        exact |= compute_interval_outputs(result, t)
        if not is_fit:
            exact |= compute_comparison_outputs(result, t)
        elif result.state.method == "visits":
            exact["rows"] = result.estimates(table.query("subject == 'id-a-0' and t > 0"))
        else:
            spline_outputs, approximate = compute_spline_fit_outputs(result, table, t)
            exact |= spline_outputs
    return {
        kind: {name: values.to_numpy().tolist() for name, values in tables.items()}
        for kind, tables in (("same", exact), ("about", approximate))
    }


def extract_summary_values(result, is_local):
    """Return the labels and numbers that the summary must contain, however it is worded."""
    summary = result.summary()
    notes = [summary.notes.get(topic, "") for topic in ("Data", "Cycle", "Dropout", "Left out")]
    terms = [] if is_local or not hasattr(result, "effects") else list(result.effects().index)
    return sorted({*NUMBER_PATTERN.findall(" ".join(notes)), *result.groups.index, *terms})


def write_r_objects(output_path):
    """Install the R package in a temporary library, and save its objects to `output_path`."""
    with tempfile.TemporaryDirectory() as library_directory:
        environment = os.environ | {
            "R_LIBS": library_directory,
            "RETICULATE_PYTHON": sys.executable,
            "PYTHONPATH": str(ROOT),
        }
        install_command = ["R", "CMD", "INSTALL", "--no-docs", "-l", library_directory, ROOT / "r"]
        subprocess.run(install_command, env=environment, check=True)
        script_path = Path(__file__).with_name("write_r_objects.R")
        subprocess.run(["Rscript", script_path, output_path], env=environment, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replace", action="store_true", help="only for an unreleased version")
    replace = parser.parse_args().replace
    output_directory = FIXTURE_DIRECTORY / f"v{FORMAT_VERSION}"
    output_directory.mkdir(exist_ok=True)
    for name in CURRENT_CASE_NAMES:
        create_table, fit_table = build_cases()[name]
        table = create_table()
        result_path = output_directory / f"{name}.json"
        expected_path = output_directory / f"{name}.expected.json"
        if replace or not result_path.exists():
            fit_table(table).save(result_path)
        if replace or not expected_path.exists():
            result = fdmean.load(result_path)
            is_local = name == "local"
            expected = compute_outputs(result, table, is_local)
            expected["facts"] = extract_summary_values(result, is_local)
            expected_path.write_text(json.dumps(expected, indent=1) + "\n")
    objects_path = output_directory / "objects.rds"
    if replace or not objects_path.exists():
        write_r_objects(objects_path)


if __name__ == "__main__":
    main()
