import numpy as np
import pandas as pd
import pytest
from analysis_studies import concatenate_groups, simulate_group

import fdmean

ERRORS = ["with_sources", "without_sources", "se"]


def evaluate_fast_sine(t):
    return 2 * np.sin(10 * np.pi * t)


@pytest.fixture(scope="module")
def data():
    return concatenate_groups(
        simulate_group("a", 0, 70, 1, evaluate_fast_sine),
        simulate_group("b", 0, 150, 20, evaluate_fast_sine),
    )


def test_verdict_distinguishes_related_and_unrelated_sources(data):
    assert fdmean.fit(data, "a").validate()["verdict"].item() == "sources help"
    for seed in range(5):
        unrelated = concatenate_groups(
            simulate_group("a", seed), simulate_group("b", seed, 100, 20, evaluate_fast_sine)
        )
        assert fdmean.fit(unrelated, "a").validate()["verdict"].item() != "sources help"


def test_validation_is_invariant_to_row_order_labels_and_units(data):
    other = data.sample(frac=1, random_state=0)
    other = other.assign(
        subject=pd.factorize(other["subject"])[0], t=3 + 40 * other["t"], y=7 - 10 * other["y"]
    )
    original, changed = (fdmean.fit(rows, "a").validate()[ERRORS] for rows in (data, other))
    np.testing.assert_allclose(changed, 100 * original, rtol=1e-4)


def test_validation_error_matches_leave_one_subject_out():
    rows = simulate_group("a", 1, 10, 12, common=True)
    losses = []
    for subject, subject_rows in rows.groupby("subject"):
        curve = fdmean.fit(rows[rows["subject"] != subject]).predict(subject_rows["t"])
        losses.append(np.mean((subject_rows["y"].to_numpy() - curve) ** 2))
    validation = fdmean.fit(rows).validate()["without_sources"].item()
    assert validation == pytest.approx(np.mean(losses), rel=0.02)


def test_validation_with_weights_covariates_and_period(data):
    rng, subject = np.random.default_rng(0), pd.factorize(data["subject"])[0]
    rows = data.assign(w=1 + subject % 3, x=rng.normal(size=len(data)))
    rows["y"] += 3 * rows["x"]
    options = {"weights": "w", "covariates": "x", "method": fdmean.Spline(period=0.6)}
    validation, scaled = (
        fdmean.fit(rows.assign(w=k * rows["w"]), "a", **options).validate()[ERRORS] for k in (1, 50)
    )
    np.testing.assert_allclose(validation, scaled, rtol=1e-5)
    assert validation["with_sources"].item() < 2  # the covariate alone has variance 9


@pytest.mark.filterwarnings("ignore::fdmean.FitWarning")
def test_two_subjects_give_two_folds():
    validation = (
        fdmean.fit(
            concatenate_groups(simulate_group("a", 0, 2, 8), simulate_group("b", 0, 50)), "a"
        )
        .validate()
        .iloc[0]
    )
    assert validation["folds"] == 2
    assert validation["lower"] < validation["difference"] < validation["upper"] < np.inf
