"""Invariance, borrowing safety and band coverage of the default estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import simulation
from support.simulation import Group, evaluate_bump, evaluate_recovery

import fdmean
from fdmean.core import block as blocks
from fdmean.core.block_collection import InMemoryBlocks
from fdmean.core.sample import Sample, build_sample_from_arrays
from fdmean.estimators.spline.estimator import fit_spline
from fdmean.simulation import target_mean

pytestmark = pytest.mark.filterwarnings("ignore::fdmean.FitWarning")

GRID = np.linspace(0.02, 0.98, 49)
COLUMNS = ["estimate", "se"]


def simulate_study(seed=0, design="independent", **options):
    return fdmean.simulate(design, seed=seed, **({"n_s": 60, "m_s": 20} | options))


def fit_target(table, **options):
    return fdmean.fit(table, "target", domain=(0, 1), **options)


def compute_mse(curve, truth=target_mean):
    return np.mean((curve.predict(GRID).to_numpy() - truth(GRID)) ** 2)


@pytest.mark.parametrize("subjects", [60, 400], ids=["all subjects", "a subset"])
@pytest.mark.parametrize("design", ["common", "independent"])
def test_fit_is_invariant_to_row_order_labels_and_units(design, subjects):
    table = simulate_study(design=design, n_s=subjects, m_s=12)
    changed = table.sample(frac=1, random_state=1).assign(
        subject=lambda d: (d["subject"] * 7919 % 1009).astype(str),
        group=lambda d: d["group"].replace({"s1": "z"}),
        t=lambda d: 7 * d["t"] + 100,
        y=lambda d: 50 - 3 * d["y"],
    )
    before = fit_target(table).band(GRID)
    after = fdmean.fit(changed, "target", domain=(100, 107)).band(7 * GRID + 100)
    assert_allclose((50 - after["estimate"]) / 3, before["estimate"], atol=1e-7)
    assert_allclose(after["se"] / 3, before["se"], rtol=1e-6)


@pytest.mark.parametrize("binary", [False, True])
def test_fit_is_invariant_to_block_size(binary):
    table = simulate_study(
        design="common" if binary else "independent", n_t=1200, m_t=4, n_s=400, m_s=10
    )
    y = table["y"] > 1 if binary else table["y"]
    unsplit = build_sample_from_arrays(table["subject"], table["t"], y, table["group"] != "target")
    split = Sample(
        InMemoryBlocks(blocks.split_block(unsplit.collect_block(), 700)), unsplit.statistics
    )
    assert_allclose(fit_spline(split).curve(GRID), fit_spline(unsplit).curve(GRID), atol=1e-8)


def test_target_only_equals_fit_without_source_rows():
    table = simulate_study()
    expected = fit_target(table[table["group"] == "target"]).band(GRID)[COLUMNS]
    assert_allclose(fit_target(table).target_only.band(GRID)[COLUMNS], expected, atol=1e-10)


def test_fit_is_invariant_to_weight_scale_within_group():
    table = simulate_study().assign(w=lambda d: 1 + d["subject"] % 3)
    scaled = table.assign(w=table["w"] * np.where(table["group"] == "target", 1e6, 1e-3))
    expected = fit_target(table, weights="w").band(GRID)[COLUMNS]
    assert_allclose(fit_target(scaled, weights="w").band(GRID)[COLUMNS], expected, atol=1e-8)
    equal = fit_target(table.assign(w=5), weights="w").band(GRID)[COLUMNS]
    assert_allclose(equal, fit_target(table).band(GRID)[COLUMNS], atol=1e-8)


def test_weighted_fit_estimates_weighted_mean():
    table = simulate_study(
        design="common", n_t=200, n_s=0, mean=np.zeros_like, process=None, noise=0.1
    )
    high = table["subject"] % 2
    result = fit_target(table.assign(y=table["y"] + 4 * high, w=1 + 2 * high), weights="w")
    assert_allclose(result.predict(GRID), 3, atol=0.03)


def test_dense_design_standard_error_matches_sample_mean():
    # The mean is too rough for smoothing to reduce the error of 400 subjects.
    table = simulate_study(design="common", n_t=400, m_t=15, n_s=0, noise=0.05)
    visits = table.groupby("t")["y"].agg(["mean", "sem"]).iloc[5:]
    band = fit_target(table).band(visits.index)
    assert_allclose(band["estimate"], visits["mean"], atol=0.02)
    assert_allclose(band["se"], visits["sem"], rtol=0.1)


def test_related_sources_reduce_error_and_bands_cover():
    errors = []
    is_covered = {False: [], True: []}  # keyed by `simultaneous`
    true_mean = target_mean(GRID)
    for seed in range(60):
        result = fit_target(simulate_study(seed, n_t=30, m_t=6))
        errors.append((compute_mse(result), compute_mse(result.target_only)))
        for simultaneous, draws in is_covered.items():
            band = result.band(GRID, simultaneous=simultaneous)
            draws.append((band["lower"] <= true_mean) & (true_mean <= band["upper"]))
    borrowing_error, target_only_error = np.mean(errors, axis=0)
    assert borrowing_error < 0.6 * target_only_error
    # One draw's coverage has a standard deviation near 0.1: the bounds are 3 standard errors.
    assert 0.92 < np.mean(is_covered[False]) < 0.99
    assert np.all(is_covered[True], axis=1).mean() > 0.88


def compute_borrowing_error_ratio(tables, domain, grid, true_mean):
    """Return the mean squared error on `grid` with sources divided by that without."""
    errors = np.zeros(2)
    for table in tables:
        result = fdmean.fit(table, "target", domain=domain)
        estimates = np.array([result.predict(grid), result.target_only.predict(grid)])
        errors += ((estimates - true_mean) ** 2).mean(axis=1)
    return errors[0] / errors[1]


def make_seasonal_source(slope):
    def evaluate_mean(t):
        return 1.5 * np.sin(4 * np.pi * t) + 0.6 * np.cos(10 * np.pi * t) + slope * t

    return Group(evaluate_mean, 60, SOURCE_SCHEDULE)


SOURCE_SCHEDULE = simulation.make_random_schedule(15)
MISLEADING_SOURCES = {
    "target-only-feature": (
        lambda t: evaluate_recovery(t) + 2 * evaluate_bump(t, 0.75, 0.04),
        simulation.make_related_sources(evaluate_recovery, SOURCE_SCHEDULE),
    ),
    "source-only-feature": (
        evaluate_recovery,
        simulation.make_related_sources(
            lambda t: evaluate_recovery(t) + evaluate_bump(t, 0.75, 0.04), SOURCE_SCHEDULE
        ),
    ),
    "one-good-source": (
        simulation.evaluate_kinked_oscillation,
        [
            Group(lambda t: simulation.evaluate_kinked_oscillation(t) + t**2, 60, SOURCE_SCHEDULE),
            *map(make_seasonal_source, (1, 1.5, 2)),
        ],
    ),
}


@pytest.mark.parametrize("name", MISLEADING_SOURCES)
def test_misleading_sources_increase_error_by_under_10_percent(name):
    mean, sources = MISLEADING_SOURCES[name]
    groups = [Group(mean, 30, simulation.make_random_schedule(6)), *sources]
    sample_outcome = simulation.make_gaussian_sampler(0.5)
    tables = (simulation.simulate_table(groups, sample_outcome, seed) for seed in range(60))
    grid = simulation.INTERIOR_GRID
    assert compute_borrowing_error_ratio(tables, (0, 1), grid, mean(grid)) < 1.1


def test_covid_sources_increase_error_by_under_10_percent():
    covid = fdmean.datasets.covid()[["subject", "group", "t", "y"]]
    covid = covid.astype({"subject": str, "group": str})
    covid["t"] = (covid["t"] - covid["t"].min()).dt.days
    is_target = covid["group"] == "us-states"
    curves = covid[is_target].pivot(index="subject", columns="t", values="y")
    times = curves.columns.to_numpy()
    values = curves.to_numpy()

    def resample_target(seed):
        rng = np.random.default_rng(seed)
        state_indices = rng.integers(len(values), size=20).repeat(4)
        time_indices = np.ravel([rng.choice(len(times), 4, replace=False) for _ in range(20)])
        columns = {
            "subject": [f"T{row // 4}" for row in range(80)],
            "group": "target",
            "t": times[time_indices],
            "y": values[state_indices, time_indices],
        }
        return pd.concat([pd.DataFrame(columns), covid[~is_target]], ignore_index=True)

    tables = map(resample_target, range(60))
    domain = (covid["t"].min(), covid["t"].max())
    assert compute_borrowing_error_ratio(tables, domain, times, values.mean(axis=0)) < 1.1


def test_unrelated_sources_get_negligible_share():
    means = [lambda t: target_mean(t) + t, lambda t: 2 * np.sin(17 * t), lambda t: np.cos(31 * t)]
    share = fit_target(simulate_study(source_means=means, n_s=150)).borrowing()["share"]
    assert share["s1"] > 0.8
    assert share[["s2", "s3"]].max() < 0.1


@pytest.mark.parametrize("factor", [1e-6, 0.3, 4, 1e6])
def test_rescaled_source_reduces_error(factor):
    errors = np.zeros(2)
    for seed in range(8):
        table = simulate_study(seed, m_t=5, n_s=200, source_means=[target_mean])
        result = fit_target(
            table.assign(y=table["y"] * np.where(table["group"] == "s1", factor, 1))
        )
        errors += compute_mse(result), compute_mse(result.target_only)
    assert errors[0] < 0.65 * errors[1]


def test_estimate_is_unbiased_under_dropout_at_random():
    last_time = simulation.INTERIOR_GRID[-1]
    estimates = []
    completer_means = []
    for seed in range(30):
        table = simulation.simulate_dropout_study(seed).query("group == 'target'")
        estimates.append(fit_target(table).predict(last_time).item())
        completer_means.append(table.query("t == 1")["y"].mean())
    assert np.mean(completer_means) - evaluate_recovery(last_time) < -0.5
    assert abs(np.mean(estimates) - evaluate_recovery(last_time)) < 0.15


def test_periodic_fit_and_derivative_are_periodic():
    def evaluate_cycle(t):
        return np.exp(np.sin(2 * np.pi * t / 0.25))

    result = fit_target(
        simulate_study(n_s=0, mean=evaluate_cycle, noise=0.3, process=None),
        method=fdmean.Spline(0.25),
    )
    start = np.linspace(0, 0.25, 9)
    for curve in (result, result.derivative()):
        first, third = (curve.band(start + shift)[COLUMNS] for shift in (0, 0.5))
        assert_allclose(third, first, atol=1e-7)
    assert_allclose(*result.derivative().predict([0.25 - 1e-9, 0.25 + 1e-9]), atol=1e-4)
    for curve in (result, result.derivative()):  # the standard errors are periodic too
        assert_allclose(*curve.band([0.25 - 1e-11, 0.25 + 1e-11])["se"], atol=1e-6)
    assert compute_mse(result, evaluate_cycle) < 0.005


def test_basis_is_refined_for_long_high_frequency_series():
    def evaluate_ripple(t):
        return np.sin(2 * np.pi * 45 * t)

    table = simulate_study(
        design="common", n_t=12, m_t=1500, n_s=0, mean=evaluate_ripple, process=None, noise=0.3
    )
    assert compute_mse(fit_target(table), evaluate_ripple) < 0.003


def test_interpolation_with_geometrically_spaced_visits():
    days = np.array([0, 1, 2, 4, 8, 16, 32, 64, 128, 365.0])
    noise = np.random.default_rng(0).normal(0, 0.1, (30, 10))
    y = np.log1p(days) + noise
    table = pd.DataFrame({"subject": np.arange(300) // 10, "t": np.tile(days, 30), "y": y.ravel()})
    between = np.array([0.5, 3, 12, 50, 100, 250])
    assert_allclose(fdmean.fit(table).predict(between), np.log1p(between), atol=0.12)


def test_single_subject_source_is_used_but_not_saved():
    table = simulate_study()
    table.loc[table["subject"] == table["subject"].max(), "group"] = "s3"
    groups = table["group"].replace("target", "a")
    result = fit_spline(build_sample_from_arrays(table["subject"], table["t"], table["y"], groups))
    assert result.source_prior.source_count == 2
    assert len(result.borrowing.share) == 3


@pytest.mark.parametrize("copies", [2, 10])
def test_replicates_are_equivalent_to_their_mean(copies):
    table = simulate_study(n_t=30, m_t=5, m_s=4)
    offsets = np.linspace(-0.1, 0.1, copies)
    repeated = pd.concat(table.assign(y=table["y"] + offset) for offset in offsets)
    # The offsets add a little to the spread of y, on which the priors are scaled.
    assert_allclose(
        fit_target(repeated).band(GRID)[COLUMNS], fit_target(table).band(GRID)[COLUMNS], atol=0.01
    )


def test_narrow_peak_is_resolved_with_5000_subjects():
    def evaluate_spike(t):
        return np.exp(-(((t - 0.5) / 0.008) ** 2))

    result = fit_target(
        simulate_study(n_t=5000, m_t=5, n_s=0, mean=evaluate_spike, process=None, noise=0.3)
    )
    # The initial basis reaches at most about 0.7.
    assert result.predict(0.5).item() > 0.8


def test_bias_is_small_when_variance_grows_with_mean():
    def sample_deviation(rng, t):
        return 4 * t**2 * rng.normal(0, 0.4, (len(t), 1))

    shortfalls = []
    for seed in range(20):
        table = simulate_study(
            seed,
            "common",
            n_t=10,
            n_s=0,
            mean=lambda t: 4 * t**2,
            process=sample_deviation,
            noise=0.05,
        )
        last = table.query("t == 1")["y"]
        shortfalls.append((last.mean() - fit_target(table).predict(1).item()) / last.sem())
    # A prior that ignores the between-subject variance has a bias of 0.7 standard errors.
    assert abs(np.mean(shortfalls)) < 0.45
