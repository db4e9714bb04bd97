"""A target of one subject, whose variance comes from the sources' subjects."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from numpy.testing import assert_allclose
from scipy.stats import norm

import fdmean

TIMES = np.linspace(0, 1, 8)
MEAN = np.sin(3 * TIMES)


def build_table(sizes, seed=0, level_sd=1.0, family="gaussian"):
    """Return groups with `sizes` subjects, by label, that differ in level by `level_sd`."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(list(sizes), list(sizes.values()))
    latent = MEAN + level_sd * rng.normal(size=(len(groups), 1))
    noise = rng.normal(size=latent.shape)
    values = latent + 0.3 * noise
    if family == "poisson":
        values = rng.poisson(np.exp(latent))
    elif family == "binomial":
        values = latent + noise > 1
    subjects = np.repeat(np.arange(len(groups)), len(TIMES))
    columns = {"subject": subjects, "group": groups[subjects], "t": np.tile(TIMES, len(groups))}
    return pd.DataFrame(columns | {"y": 1.0 * values.ravel()})


SIZES = {"lone": 1, "b": 30, "c": 30}
TABLE = build_table(SIZES)


@pytest.mark.parametrize("level_sd", [1, 100])
def test_standard_error_is_the_sd_between_the_sources_subjects(level_sd):
    table = build_table(SIZES, level_sd=level_sd)
    source_means = table[table["group"] != "lone"].groupby(["group", "subject"])["y"].mean()
    expected_se = np.sqrt(source_means.groupby("group").var().mean())
    fit = fdmean.fit(table, "lone", family="gaussian")
    for curve in (fit, fit.target_only, fdmean.fit_all(table, family="gaussian")["lone"]):
        assert_allclose(curve.band(TIMES)["se"], expected_se, rtol=0.15)
        residuals = table["y"].to_numpy()[: len(TIMES)] - curve.predict(TIMES).to_numpy()
        assert abs(residuals.mean()) < 0.2 * level_sd
        assert residuals.std() < 0.6


@pytest.mark.parametrize(
    ("family", "expected"),
    [
        ("gaussian", MEAN),
        ("poisson", np.exp(MEAN + 0.5)),
        ("binomial", norm.cdf((MEAN - 1) / np.sqrt(2))),
    ],
)
def test_band_covers_the_mean_of_the_group(family, expected):
    is_covered = []
    for seed in range(20):
        table = build_table(SIZES, seed, family=family)
        band = fdmean.fit(table, "lone", family=family).band(TIMES)
        is_covered.append((band["lower"] <= expected) & (expected <= band["upper"]))
    assert np.mean(is_covered) > 0.85


def test_constant_subject_has_the_same_standard_error():
    constant_table = TABLE.assign(y=TABLE["y"].where(TABLE["group"] != "lone", 2.0))
    expected_se = fdmean.fit(TABLE, "lone").band(TIMES)["se"]
    assert_allclose(fdmean.fit(constant_table, "lone").band(TIMES)["se"], expected_se, rtol=0.1)


def test_summaries_report_the_source_of_the_variance():
    fits = fdmean.fit_all(TABLE)
    assert "sources' subjects" in fits["lone"].summary().notes["One subject"]
    assert "lone" in fits.summary().notes["One subject"]
    assert "One subject" not in fits["b"].summary().notes


@pytest.mark.parametrize("source_sizes", [{}, {"b": 7}, dict.fromkeys("bcdefghijk", 1)])
def test_target_is_refused_if_the_sources_give_no_variance(source_sizes):
    with assert_data_error("single-subject", "'lone'", 8):
        fdmean.fit(build_table({"lone": 1} | source_sizes), "lone")


def test_fit_all_skips_the_group_if_the_sources_give_no_variance():
    with assert_fit_warning("group-not-fitted", "'lone'"):
        assert list(fdmean.fit_all(build_table({"lone": 1, "b": 7}))) == ["b"]


def test_other_methods_comparisons_and_validation_are_refused():
    with assert_data_error("single-subject", "'lone'"):
        fdmean.fit(TABLE, "lone", method="local")
    with assert_data_error("single-subject", "'lone'"):
        fdmean.compare(TABLE, "lone", "b")
    with assert_data_error("single-subject", "validate()"):
        fdmean.fit(TABLE, "lone").validate()


def test_loaded_and_dask_fits_agree_with_the_fit_in_memory():
    fit = fdmean.fit(TABLE, "lone")
    dask_fit = fdmean.fit(dd.from_pandas(TABLE, npartitions=3), "lone")
    for other in (fdmean.from_json(fit.to_json()), dask_fit):
        assert_allclose(other.band(TIMES)["upper"], fit.band(TIMES)["upper"], rtol=1e-6)
        assert_allclose(other.target_only.predict(TIMES), fit.target_only.predict(TIMES), 1e-6)
