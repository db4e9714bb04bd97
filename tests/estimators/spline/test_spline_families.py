"""Family detection, estimation under a link function, and groups without events."""

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose
from scipy.special import expit
from support.simulation import build_long_table

import fdmean

VISITS = np.arange(6)
COLUMNS = ["estimate", "se", "lower", "upper"]


def simulate_outcome(kind, subjects=80, seed=0):
    rng = np.random.default_rng(seed)
    level = rng.normal(size=(subjects, 1))
    z, wave = 0.7 * (level + rng.normal(size=(subjects, 6))), np.sin(2.0 * VISITS)
    return (
        1.0
        * {
            "binary": z + wave > 0.5,
            "counts": rng.poisson(np.exp(0.6 * level + wave)),
            "skewed": np.exp(0.8 * z + wave),
            "mostly zero": np.exp(0.6 * z + wave) * (rng.random(z.shape) < 0.3),
            "concentration": np.exp(0.25 * z - VISITS),
            "continuous": z + wave,
            "shifted to zero": z + wave - (z + wave).min(),
            "blood pressure": np.rint(130 + 15 * z),
            "score": np.clip(np.rint(6 + 2 * level + z), 0, 10),
        }[kind]
    )


FAMILIES = {"binary": "binomial", "counts": "poisson"}
FAMILIES |= dict.fromkeys(("skewed", "mostly zero", "concentration"), "positive")
GAUSSIAN_KINDS = dict.fromkeys(
    ("continuous", "shifted to zero", "blood pressure", "score"), "gaussian"
)


@pytest.mark.parametrize(("kind", "family"), (FAMILIES | GAUSSIAN_KINDS).items())
def test_family_is_detected(kind, family):
    assert {
        fdmean.fit(build_long_table(simulate_outcome(kind, seed=seed))).family for seed in range(3)
    } == {family}


@pytest.mark.parametrize("kind", FAMILIES)
def test_large_study_matches_visit_means_and_standard_errors(kind):
    y = simulate_outcome(kind, 3000)
    band, se = fdmean.fit(build_long_table(y)).band(VISITS), y.std(axis=0) / np.sqrt(len(y))
    assert_allclose((band["estimate"] - y.mean(axis=0)) / se, 0, atol=1)
    # With a link the sandwich only ever widens the band.
    assert (band["se"] / se).between(0.8, 1.35).all()


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_effects_match_statsmodels_gee(family):
    import statsmodels.api as sm

    rng = np.random.default_rng(1)
    x, level = rng.normal(size=(2, 1500, 1))
    link = np.sin(2.0 * VISITS) + 0.5 * x + 0.6 * level - 1
    y = rng.random(link.shape) < expit(link) if family == "binomial" else rng.poisson(np.exp(link))
    table = build_long_table(1.0 * y, x=x)
    gee_fit = sm.GEE.from_formula(
        "y ~ C(t) + x", "subject", table, family=getattr(sm.families, family.capitalize())()
    ).fit()
    effect = fdmean.fit(table, covariates="x").effects().loc["x"]
    # The two weigh subjects by different working covariances.
    assert effect["estimate"] == pytest.approx(gee_fit.params["x"], abs=gee_fit.bse["x"])
    assert effect["se"] == pytest.approx(gee_fit.bse["x"], rel=0.25)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_covariate_adjusted_curve_is_marginal_mean(family):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(2000, 1))
    link = np.sin(2.0 * VISITS) + x * (2 if family == "binomial" else 0.8) - 2
    y = rng.random(link.shape) < expit(link) if family == "binomial" else rng.poisson(np.exp(link))
    table = build_long_table(1.0 * y, x=x)
    fit, se = fdmean.fit(table, covariates="x"), y.std(axis=0) / np.sqrt(len(y))
    assert_allclose((fit.predict(VISITS) - y.mean(axis=0)) / se, 0, atol=1.5)
    assert_allclose(fit.band(VISITS)["se"], se, rtol=0.2)
    assert_allclose(fit.predict(table).groupby(table["t"]).mean(), fit.predict(VISITS), rtol=0.02)


@pytest.mark.parametrize("kind", ["skewed", "mostly zero"])
def test_positive_family_is_scale_equivariant(kind):
    y = simulate_outcome(kind)
    before, after = (
        fdmean.fit(build_long_table(unit * y)).band(VISITS)[COLUMNS] / unit for unit in (1, 1e4)
    )
    assert_allclose(after, before, rtol=1e-5)


def test_binomial_complement_mirrors_curve():
    y = simulate_outcome("binary")
    yes, no = (fdmean.fit(build_long_table(values)).band(VISITS) for values in (y, 1 - y))
    assert_allclose(1 - no[["estimate", "upper"]], yes[["estimate", "lower"]], atol=1e-6)


def test_exposure_unit_scales_rate():
    years = np.random.default_rng(3).uniform(0.5, 2, (80, 6))
    before, after = (
        unit
        * fdmean.fit(
            build_long_table(simulate_outcome("counts"), e=unit * years), exposure="e"
        ).band(VISITS)[COLUMNS]
        for unit in (1, 365)
    )
    assert_allclose(after, before, rtol=1e-5)


@pytest.mark.parametrize("subjects", [10, 60, 1000])
def test_zero_events_upper_limit_is_near_rule_of_three(subjects):
    band = fdmean.fit(build_long_table(np.zeros((subjects, 28)))).band()
    assert (band["lower"] == 0).all() and band["estimate"].max() < 1 / subjects
    assert (subjects * band["upper"]).between(2, 5).all()


@pytest.mark.parametrize("visits", [10, 50])
@pytest.mark.parametrize("family", ["poisson", "positive"])
def test_all_zero_counts_or_amounts_have_small_upper_limit(family, visits):
    band = fdmean.fit(build_long_table(np.zeros((20, visits))), family=family).band()
    assert band["estimate"].max() < 1 / 20 and band["upper"].between(0.1, 0.5).all()


def test_all_zero_target_stays_near_zero_with_nonzero_source():
    counts = np.random.default_rng(0).poisson(1, (50, 10))
    fit = fdmean.fit(
        pd.concat([build_long_table(np.zeros((20, 10))), build_long_table(1.0 * counts, "b")]), "a"
    )
    assert fit.family == "poisson" and fit.band()["upper"].max() < 0.25


@pytest.mark.parametrize("scale", ["difference", "ratio", "odds"])
def test_late_onset_differs_from_group_without_events(scale):
    onset = np.arange(28) >= 23 + np.arange(60)[:, None] % 5
    table = pd.concat(
        [
            build_long_table(1.0 * onset * (np.arange(60) < 12)[:, None]),
            build_long_table(0.0 * onset, "b"),
        ]
    )
    last = fdmean.compare(table, "a", "b", scale=scale).band(27).iloc[0]
    assert (scale != "difference") < last["lower"] < last["upper"] < np.inf
    if scale == "difference":
        assert last["estimate"] == pytest.approx(0.2, abs=0.04)
        assert fdmean.compare(table, "a", "b").p_value < 0.02  # Fisher's, times 28 days, is 0.008


def test_source_reduces_error_on_link_scale():
    def simulate_counts(rng, label, subjects, visits, size):
        t = rng.random((subjects, visits))
        return build_long_table(1.0 * rng.poisson(size * np.exp(1.5 * np.sin(20 * t))), label, t=t)

    errors, t = np.zeros(2), np.linspace(0.05, 0.95, 50)
    for rng in map(np.random.default_rng, range(5)):
        table = pd.concat(
            [simulate_counts(rng, "a", 20, 4, 1), simulate_counts(rng, "s", 100, 10, 20)]
        )
        fit = fdmean.fit(table, "a", domain=(0, 1))
        truth = np.exp(1.5 * np.sin(20 * t))
        errors += [np.mean((curve.predict(t) - truth) ** 2) for curve in (fit, fit.target_only)]
    assert errors[0] < 0.3 * errors[1]


def test_out_of_range_source_does_not_change_family():
    table = pd.concat(
        [
            build_long_table(simulate_outcome("binary")),
            build_long_table(simulate_outcome("continuous", seed=1), "s"),
        ]
    )
    assert fdmean.fit(table, "a").family == "binomial"


@pytest.mark.parametrize("kind", ["binary", "counts", "skewed"])
def test_subject_predictions_and_plans_are_on_response_scale(kind):
    y = simulate_outcome(kind, 200)
    fit = fdmean.fit(build_long_table(y))
    predictions = fit.predict_subjects(build_long_table(y), 3)
    assert predictions["lower"].min() >= 0 and predictions["upper"].max() <= (
        1 if kind == "binary" else np.inf
    )
    assert predictions["estimate"].mean() == pytest.approx(y[:, 3].mean(), rel=0.1)
    assert (
        np.corrcoef(
            predictions["estimate"],
            pd.Series(y.mean(axis=1))[predictions["subject"].str[1:].astype(int)],
        )[0, 1]
        > 0.8
    )
    plan = fit.plan(200, 6, "common").iloc[0]
    assert plan["detectable"] == pytest.approx(2.8 * fit.change()["se"].item(), rel=0.25)


@pytest.mark.parametrize(
    ("family", "y", "code", "remedy"),
    [
        ("binomial", 3.0, "family-bounds", "exposure="),
        ("poisson", -1.0, "family-bounds", 'family="gaussian"'),
        ("positive", -1.0, "family-bounds", 'family="gaussian"'),
        ("gamma", 1.0, "invalid-argument", '"positive"'),
    ],
)
def test_family_incompatible_with_outcome_is_rejected(family, y, code, remedy):
    with assert_data_error(code, remedy):
        fdmean.fit(build_long_table(y * simulate_outcome("binary")), family=family)


def test_skewed_covariate_keeps_marginal_mean():
    rng = np.random.default_rng(1)
    y = np.exp(rng.normal(size=(400, 1)) + 0.3 * rng.normal(size=(400, 7)))
    band = fdmean.fit(build_long_table(y[:, 1:], baseline=y[:, :1]), covariates="baseline").band(
        VISITS
    )
    assert_allclose(band["estimate"], y[:, 1:].mean(axis=0), rtol=0.06)
    assert_allclose(band["se"], y[:, 1:].std(axis=0) / 20, rtol=0.25)


def test_subjects_are_weighted_equally_regardless_of_exposure():
    rng = np.random.default_rng(0)
    years = np.exp(rng.normal(3, 1.2, (1000, 1)))
    rate = 0.45 / np.sqrt(years)
    fit = fdmean.fit(
        build_long_table(1.0 * rng.poisson(years * rate, (1000, 6)), e=years), exposure="e"
    )
    assert_allclose(fit.predict(VISITS), rate.mean(), rtol=0.07)


def test_binary_mean_is_unbiased_under_dropout():
    rng, shape = np.random.default_rng(0), (4000, 6)
    y = 0.8 * rng.normal(size=(4000, 1)) + 0.5 * rng.normal(size=shape) > 0.5
    drops_out = rng.random(shape) < 0.05 + 0.4 * y
    table = build_long_table(np.where(drops_out.cumsum(axis=1) - drops_out, np.nan, y)).dropna()
    assert table.query("t == 5")["y"].mean() < 0.15
    assert fdmean.fit(table).predict(5).item() == pytest.approx(y[:, 5].mean(), abs=0.03)


def test_a_visit_at_which_all_have_the_event_may_be_certain():
    y = np.random.default_rng(0).random((60, 6)) < [1, 0.7, 0.6, 0.5, 0.5, 0.4]
    assert fdmean.fit(build_long_table(1.0 * y)).band(0)["upper"].item() == 1


@pytest.mark.parametrize("share", [0.25, 1])
def test_skewed_subject_interval_coverage_and_width(share):
    rng, shape = np.random.default_rng(0), (300, 6)
    mean = np.exp(0.9 * rng.normal(size=300))
    y = mean[:, None] * rng.lognormal(-0.245, 0.7, shape) * (rng.random(shape) < share) / share
    predictions = fdmean.fit(build_long_table(y)).predict_subjects(build_long_table(y), 3)
    truth = mean[predictions["subject"].str[1:].astype(int)]
    assert ((predictions["lower"] < truth) & (truth < predictions["upper"])).mean() > 0.88
    assert predictions["upper"].median() < 6 * np.median(truth)


@pytest.mark.parametrize("method", ["spline", "visits"])
def test_percentage_outcome_scales_results_by_100(method):
    age = np.arange(30)[:, None] % 7
    a, b = (
        build_long_table(simulate_outcome("binary", 30, seed), name, age=age)
        for seed, name in enumerate("ab")
    )
    table = pd.concat([a.assign(y=a["y"] * (a["t"] != 5)), b])

    def compute_results(top):
        rows, options = table.assign(y=top * table["y"]), {"method": method, "covariates": "age"}
        fit = fdmean.from_json(fdmean.fit(rows, "a", **options).to_json())
        comparison = fdmean.compare(rows, "a", "b", family="binomial", **options)
        odds = fdmean.compare(rows, "a", "b", scale="odds", baseline=0, **options)
        assert fit.family == comparison.family == odds.family == "binomial"
        scaled = [fit.band(), fit.change(), fit.estimates(a), comparison.visits()]
        if method == "spline":
            chart = pd.DataFrame({"t": VISITS, "y": top * expit(np.sin(2.0 * VISITS))})
            reference_fit = fdmean.fit(rows, "a", sources=fdmean.reference(chart, t="t", y="y"))
            scaled += [fit.predict_subjects(rows[:12]), reference_fit.band()]
            scaled += [fdmean.fit_all(rows)["b"].band()]
        actual = [frame[COLUMNS] / top for frame in scaled] + [
            fit.effects(),
            odds.visits()[COLUMNS],
        ]
        return [*actual, odds.plan(50, 2.0), comparison.plan(50, top / 10)["power"]]

    for actual, expected in zip(compute_results(100), compute_results(1), strict=True):
        assert_allclose(actual, expected, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(("value", "other"), [(0, 100), (100, 0)])
def test_constant_target_infers_percentage_scale_from_sources(value, other):
    target = build_long_table(np.full((20, 6), value))
    table = pd.concat([target, build_long_table(100 * simulate_outcome("binary"), "s")])
    band = fdmean.fit(table, "a").band()
    assert band["lower"].between(0, 100).all() and band["upper"].between(0, 100).all()
    assert (band["upper"] - band["lower"]).between(1, 40).all()
    assert (np.abs(band["estimate"] - value) < np.abs(band["estimate"] - other) / 10).all()
    assert fdmean.fit(target.assign(y=100), "a").family == "gaussian"
