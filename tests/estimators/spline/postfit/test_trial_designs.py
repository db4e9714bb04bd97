"""Baselines, clusters and pairs in the default estimator, restoredst the textbook analyses."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from assertions import assert_data_error
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import fdmean
from fdmean.serialization.json_format import serialize_state

T = np.arange(5.0)


def simulate_trial(seed, subjects, site=0.0, size=10):
    """Groups a and b in turn, in sites of `size`. A subject's baseline fades by 0.7 a visit."""
    rng = np.random.default_rng(seed)
    y = rng.standard_normal((subjects, len(T)))
    for visit in range(1, len(T)):
        y[:, visit] = 0.7 * y[:, visit - 1] + 0.6 * y[:, visit]
    subject = np.arange(subjects)
    y += site * rng.standard_normal((subjects // size, 1))[subject // size] + np.sqrt(T)
    rows = pd.DataFrame(
        {"subject": subject.repeat(len(T)), "t": np.resize(T, y.size), "y": y.ravel()}
    )
    rows["site"] = rows["subject"] // size
    return rows.assign(group=np.where(rows["site"] % 2, "b", "a"))


def get_baseline_values(rows):
    return rows.groupby(["group", "subject"])["y"].transform("first")


def compute_average_difference(rows, **options):
    return fdmean.compare(rows, "a", "b", **options).tests().loc["average"]


def test_baseline_adjustment_matches_ancova_at_each_visit():
    rows = simulate_trial(0, 300)
    rows["y"] += (
        (rows["group"] == "a") * 0.8 * 0.7 ** rows["t"]
    )  # only what the baseline exreferences
    comparison = fdmean.compare(rows, "a", "b", baseline=0)
    later = rows.assign(base=get_baseline_values(rows)).query("t > 0")
    fits = [smf.ols("y ~ group + base", visit_rows).fit() for _, visit_rows in later.groupby("t")]
    assert comparison.effects().index[0] == "baseline[t 1]"
    assert_allclose(
        comparison.effects()["estimate"], [ols.params["base"] for ols in fits], atol=0.01
    )
    # Smoothing moves an estimate by part of its standard error, and takes a little off that.
    se = np.array([ols.bse["group[T.b]"] for ols in fits])
    assert_allclose(
        comparison.visits()["estimate"], [-ols.params["group[T.b]"] for ols in fits], atol=0.05
    )
    assert_allclose(comparison.visits()["se"], 0.95 * se, rtol=0.1)
    assert comparison.p_value > 0.05 > fdmean.compare(rows, "a", "b").p_value


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "positive"])
def test_adjusted_curve_matches_marginal_mean_and_standard_error(family):
    rows, rng = simulate_trial(1, 400).drop(columns="group"), np.random.default_rng(0)
    rows["y"] = {
        "gaussian": rows["y"],
        "binomial": 1.0 * (rows["y"] > 1),
        "poisson": rng.poisson(np.exp(0.7 * rows["y"])),
        "positive": np.exp(0.7 * rows["y"]),
    }[family]
    rows["age"] = rows.groupby("subject")["y"].transform("first") + rng.normal(size=400).repeat(5)
    reference = rows.query("t > 0").groupby("t")["y"].agg(["mean", "sem"])
    for covariates in (), "age":
        actual = fdmean.fit(rows, baseline=0, family=family, covariates=covariates).visits()
        assert (abs(actual["estimate"] - reference["mean"].to_numpy()) < actual["se"]).all()
        assert_allclose(actual["se"].mean(), reference["sem"].mean(), rtol=0.15)


def test_adjusted_fit_round_trips_and_reports_excluded_subjects():
    rows = simulate_trial(2, 60).query("t > 0 or subject not in (0, 1, 10)")
    fit = fdmean.fit(rows, "a", baseline=0, cluster="site")
    restored = fdmean.from_json(serialize_state(fit.state), fit.to_arrays())
    assert restored.effects().equals(fit.effects())
    assert restored.target_only.band().equals(fit.target_only.band())
    assert rows.loc[fit.fitted().index].eval("t > 0 and subject > 1").all()
    assert fit.validate()["folds"].item() == 3
    with assert_data_error("clustered-plan", "'site'", "cluster="):
        fit.plan(20, 4)
    notes = fdmean.compare(rows, "a", "b", baseline=0, cluster="site").summary().notes
    assert "3 subjects (2 in a and 1 in b)" in notes["Baseline"]
    assert "site: 3 in a and 3 in b, none in both" in notes["Clusters"]


def test_equal_clusters_match_welch_test_of_cluster_means():
    rows = simulate_trial(3, 160, site=1.0)
    means = rows.groupby(["group", "site"])["y"].mean()
    actual, test = (
        compute_average_difference(rows, cluster="site"),
        stats.ttest_ind(means["a"], means["b"], equal_var=False),
    )
    assert actual["se"] == pytest.approx(np.sqrt(means.groupby("group").var().sum() / 8), rel=0.02)
    assert actual["df"] == pytest.approx(test.df, rel=0.03)
    assert actual["se"] > 2 * compute_average_difference(rows)["se"]


def test_crossed_clusters_match_paired_t_test_of_cluster_means():
    rows = simulate_trial(4, 120, site=1.0).assign(
        group=lambda d: np.where(d["subject"] % 2, "a", "b")
    )
    differences = rows.groupby(["site", "group"])["y"].mean().unstack().eval("a - b")
    actual = compute_average_difference(rows, cluster="site")
    assert actual["se"] == pytest.approx(differences.sem(), rel=0.05)
    assert actual["df"] == pytest.approx(11, rel=0.03)


@pytest.mark.parametrize(
    "options", [{}, {"baseline": 0}, {"covariates": "x"}, {"covariates": "x", "family": "positive"}]
)
def test_clustered_fit_matches_standard_error_of_cluster_means(options):
    rows = simulate_trial(5, 300, site=1.0).drop(columns="group").assign(y=lambda d: d["y"] + 9)
    rows["x"] = rows.groupby("site")["y"].transform("mean") + np.sin(rows["subject"]) / 3
    reference = rows.query("t == 3").groupby("site")["y"].mean().sem()
    assert fdmean.fit(rows, cluster="site", **options).band(3)["se"].item() == pytest.approx(
        reference, rel=0.12
    )


def test_unequal_clusters_and_cluster_covariates_reduce_degrees_of_freedom():
    rows = simulate_trial(6, 160, site=1.0).assign(x=lambda d: np.sin(d["site"]))
    even = compute_average_difference(rows, cluster="site")["df"]
    assert compute_average_difference(rows, cluster="site", covariates="x")["df"] == pytest.approx(
        even - 1, abs=1
    )
    assert (
        compute_average_difference(rows.query("site < 4 or subject % 10 < 2"), cluster="site")["df"]
        < 0.6 * even
    )


def simulate_crossover(seed, pairs):
    """Subjects whose own level is large beside what changes between their two periods."""
    rows = simulate_trial(seed, 2 * pairs, site=3.0, size=2)
    return rows.assign(group=np.where(rows["subject"] % 2, "a", "b"), subject=rows["site"])


def test_paired_comparison_matches_paired_t_test_with_incomplete_pairs():
    rows = simulate_crossover(7, 40)
    differences = rows.groupby(["subject", "group"])["y"].mean().unstack().eval("a - b")
    actual = compute_average_difference(rows, paired=True)
    assert actual["se"] == pytest.approx(differences.sem(), rel=0.05)
    assert actual["df"] == pytest.approx(39, rel=0.05)
    assert actual["se"] < compute_average_difference(rows, nested=True)["se"] / 3
    singles = rows.query("not (subject < 8 and group == 'a' or subject >= 32 and group == 'b')")
    actual, complete = compute_average_difference(singles, paired=True), differences[8:32]
    assert actual["se"] == pytest.approx(complete.sem(), rel=0.1)
    assert actual["estimate"] == pytest.approx(complete.mean(), abs=complete.sem() / 2)


def test_clusters_without_events_have_nonzero_upper_limit():
    rows = simulate_trial(8, 120)
    rows["y"] = 1.0 * (np.random.default_rng(0).random(len(rows)) < expit(rows["y"] - 3))
    rows["y"] *= rows["group"] == "a"
    upper = [
        fdmean.compare(rows, "a", "b", cluster=cluster).curves[1].band(2)["upper"].item()
        for cluster in (None, "site")
    ]
    assert upper[1] >= upper[0] > 3 / 300  # the rule of three, were all 300 rows independent


@pytest.mark.parametrize("options", [{"cluster": "site", "baseline": 0}, {"paired": True}])
def test_comparison_is_invariant_to_labels_row_order_and_dask(options):
    dd = pytest.importorskip("dask.dataframe")
    rows = (
        simulate_crossover(9, 20).iloc[7:]
        if "paired" in options
        else simulate_trial(9, 80, site=1.0)
    )
    other = rows.sample(frac=1, random_state=0).reset_index(drop=True)
    other = other.assign(site="s" + other["site"].astype(str), subject=999 - other["subject"])
    reference, partitioned = (
        fdmean.compare(data, "a", "b", **options).visits()
        for data in (rows, dd.from_pandas(other, npartitions=3))
    )
    assert_allclose(
        partitioned[["estimate", "se", "df"]], reference[["estimate", "se", "df"]], rtol=1e-5
    )


def test_difference_standard_error_excludes_bias_allowance():
    rows = simulate_trial(10, 40, size=1)
    rows["y"] += 3 * (rows["group"] == "a") * (rows["y"] - np.sqrt(rows["t"]))
    rows["y"] += (rows["group"] == "a") * 4 * np.sin(2 * rows["t"])
    comparison, means = (
        fdmean.compare(rows, "a", "b"),
        rows.groupby(["group", "subject"])["y"].mean(),
    )
    welch = np.hypot(means["a"].sem(), means["b"].sem())
    assert comparison.tests().loc["average", "se"] == pytest.approx(welch, rel=0.04)
    # An allowance for bias would be largest between the visits.
    assert (comparison.band(T[1:] - 0.5)["se"] < 1.1 * comparison.band(T)["se"].max()).all()


def test_binary_crossed_clusters_match_paired_standard_error():
    rows = simulate_trial(11, 300, site=3.0).assign(y=lambda d: 1.0 * (d["y"] > 1))
    rows["group"] = np.where(rows["subject"] % 2, "a", "b")
    differences = rows.groupby(["site", "group"])["y"].mean().unstack().eval("a - b")
    assert compute_average_difference(rows, cluster="site")["se"] == pytest.approx(
        differences.sem(), rel=0.1
    )


def simulate_pairs(differences):
    """Subjects whose second side is their first plus their row of `differences`."""
    rows = simulate_trial(12, len(differences), size=1)
    return pd.concat(
        [rows.assign(group="b"), rows.assign(group="a", y=rows["y"] + differences.ravel())]
    )


def test_highly_correlated_pairs_match_standard_error_of_differences():
    rng = np.random.default_rng(0)
    for differences in (
        rng.normal(size=(20, 5)),
        rng.normal(size=(20, 5)) / 9 + rng.normal(size=(20, 1)),
    ):
        actual = compute_average_difference(simulate_pairs(differences / 100), paired=True)
        assert 0.97 < actual["se"] / stats.sem(differences.mean(axis=1) / 100) < 1.2


def test_small_paired_variance_at_one_visit_is_moderated():
    differences = np.random.default_rng(1).normal(size=(12, 5))
    differences[:, 2] /= 3
    se = fdmean.compare(simulate_pairs(differences), "a", "b", paired=True).visits()["se"]
    assert se[2] > 1.25 * stats.sem(differences[:, 2])


def test_subject_level_covariates_match_ancova_standard_error():
    ratios, names = [], list("pqrsu")
    for seed in range(12):
        rows, x = (
            simulate_trial(seed, 24, site=2.0, size=1),
            np.random.default_rng([seed, 1]).random((24, 5)),
        )
        rows[names] = x[rows["subject"]]
        means = rows.groupby(["group", "subject"]).mean().reset_index()
        reference = smf.ols("y ~ group + " + " + ".join(names), means).fit().bse["group[T.b]"]
        ratios.append(compute_average_difference(rows, covariates=names)["se"] / reference)
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)
