"""Borrowing the sources' covariance, and their uncertainty."""

from dataclasses import replace

import numpy as np
import pytest
from support import simulation
from support.simulation import Group, evaluate_bump, make_random_schedule, simulate_table

import fdmean
from fdmean.core.sample import build_sample_from_arrays
from fdmean.estimators.spline.estimator import fit_spline
from fdmean.estimators.spline.postfit.prediction import predict_subject_curves
from fdmean.estimators.spline.sources import providers
from fdmean.estimators.spline.sources.source_set import read_sources

T = np.linspace(0, 1, 25)


def evaluate_sine(t):
    return np.sin(9 * t)


def simulate_group(rng, number, subjects, visits, mode=evaluate_sine, shift=0.0):
    """Return rows with a random intercept and multiple of `mode`, and the true curves on T."""
    t = np.tile(T, (subjects, 1)) if visits is None else rng.choice(T, (subjects, visits))
    level, size = rng.normal(size=(2, subjects, 1))

    def evaluate_curves(t):
        return 2 * t + level + (shift + size) * mode(t)

    y = evaluate_curves(t) + 0.1 * rng.normal(size=t.shape)
    rows = np.arange(subjects).repeat(t.shape[1]), t.ravel(), y.ravel(), np.full(t.size, number)
    return np.array(rows), evaluate_curves(T)


def fit_groups(*groups):
    return fit_spline(build_sample_from_arrays(*np.hstack(groups)))


def fit_with_and_without_source_covariance(*groups):
    """Return the fits with and without the covariance of the sources' subjects."""

    def read_sources_without_covariance(*arguments):
        return replace(read_sources(*arguments), subject_covariance=None, subject_prior=None)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(providers, "read_sources", read_sources_without_covariance)
        fit_without_covariance = fit_groups(*groups)
    return fit_groups(*groups), fit_without_covariance


@pytest.mark.parametrize(
    ("visits", "min_correlation"), [(None, 0.99), (5, 0.95)], ids=["dense", "sparse"]
)
def test_source_covariance_recovers_leading_eigenfunction(visits, min_correlation):
    rng = np.random.default_rng(1)
    fit = fit_groups(simulate_group(rng, 0, 10, 4)[0], simulate_group(rng, 1, 200, visits)[0])
    splines = fit.basis.build_design_matrix(T).toarray()
    centred = splines - splines.mean(axis=0)
    first = np.linalg.eigh(centred @ fit.source_prior.subject_covariance @ centred.T)[1][:, -1]
    assert abs(np.corrcoef(first, evaluate_sine(T))[0, 1]) > min_correlation


def test_dense_source_covariance_matches_sample_covariance():
    rng = np.random.default_rng(2)
    source, _ = simulate_group(
        rng, 1, 60, None, lambda t: np.sin(20 * t)
    )  # too fine for the random effects
    fit = fit_groups(simulate_group(rng, 0, 10, 4)[0], source)
    splines = fit.basis.build_design_matrix(T).toarray()
    estimated, sample = (
        splines @ fit.source_prior.subject_covariance @ splines.T,
        np.cov(source[2].reshape(60, -1).T),
    )
    between = ~np.eye(len(T), dtype=bool)  # a visit's own variance loses what may be noise
    estimated, sample = (
        covariance[between] / covariance[between].mean() - 1 for covariance in (estimated, sample)
    )
    assert np.linalg.norm(estimated - sample) < 0.15 * np.linalg.norm(sample)


def compute_error_ratios(mode, draw_count=8):
    """Return the error ratios, with over without the source covariance, of mean and subjects."""
    totals = np.zeros((2, 2))
    for seed in range(draw_count):
        rng = np.random.default_rng(seed)
        target, true_curves = simulate_group(rng, 0, 12, 3, mode, shift=0.7)
        source, _ = simulate_group(rng, 1, 80, None)
        block = build_sample_from_arrays(*target).collect_block()
        for index, fit in enumerate(fit_with_and_without_source_covariance(target, source)):
            subject_curves, _ = predict_subject_curves(fit, block, T)
            totals[index, 0] += np.var(fit.curve(T) - 2 * T - 0.7 * mode(T))
            totals[index, 1] += np.mean((subject_curves - true_curves) ** 2)
    return totals[0] / totals[1]


def test_matching_source_covariance_reduces_error():
    mean, subjects = compute_error_ratios(evaluate_sine)
    assert mean < 0.75
    assert subjects < 0.5


def test_mismatched_source_covariance_has_bounded_cost():
    # With so little noise, a covariance that stayed the sources' gives over ten times the error.
    mean, subjects = compute_error_ratios(lambda t: 3 * t - 1.5)
    assert mean < 1.25
    assert subjects < 2


@pytest.mark.parametrize(
    ("source_sizes", "has_covariance"), [((7,), False), ((3, 4), False), ((7, 7), True)], ids=str
)
def test_source_covariance_requires_eight_subjects_in_total(source_sizes, has_covariance):
    rng = np.random.default_rng(3)
    sources = [
        simulate_group(rng, number, size, None)[0] for number, size in enumerate(source_sizes, 1)
    ]
    fit = fit_groups(simulate_group(rng, 0, 10, 4)[0], *sources)
    assert (fit.source_prior.subject_covariance is not None) == has_covariance


def test_sources_do_not_flatten_peak_with_large_initial_variance():
    covid = fdmean.datasets.covid()  # in the first week, one European country has all the deaths
    visit_means = covid[covid["group"] == "europe"].groupby("t")["y"].agg(["mean", "sem"])[2:]
    difference = (
        fdmean.fit(covid, "europe").predict(visit_means.index).to_numpy() - visit_means["mean"]
    )
    assert (difference.abs() < 1.5 * visit_means["sem"]).all()


@pytest.mark.parametrize("times", [np.linspace(0, 1, 6), 2.0 ** np.arange(-7, 1)])
def test_source_on_same_schedule_does_not_widen_band_between_visits(times):
    def evaluate_mean(t):
        return np.log(t + 0.01 + 0.5 * (len(times) == 6))

    schedule = simulation.make_common_schedule(times)
    groups = [Group(evaluate_mean, subject_count, schedule) for subject_count in (6, 12)]
    table = simulate_table(groups, simulation.make_random_intercept_sampler(0.01, 0.03), 0)
    fit = fdmean.fit(table, "target")
    midpoint = times[-2:].mean()
    assert fit.band(midpoint)["se"].item() < 1.5 * fit.target_only.band(midpoint)["se"].item()


def compute_target_mse(groups, sample_outcome, draw_count):
    grid = simulation.INTERIOR_GRID
    tables = (simulate_table(groups, sample_outcome, seed) for seed in range(draw_count))
    estimates = np.array([fdmean.fit(table, "target").predict(grid) for table in tables])
    return np.mean((estimates - groups[0].mean(grid)) ** 2)


def test_drift_kernel_reduces_error_when_source_match_changes(monkeypatch):
    groups = [
        Group(lambda t: np.sin(30 * t) * np.tanh(20 * (0.5 - t)), 30, make_random_schedule(4)),
        Group(lambda t: -np.sin(30 * t), 60, make_random_schedule(20)),
        Group(lambda t: np.sin(30 * t), 60, make_random_schedule(20)),
    ]
    sample_outcome = simulation.make_gaussian_sampler(0.3)
    mse_with_drift = compute_target_mse(groups, sample_outcome, 6)
    monkeypatch.setattr("fdmean.estimators.spline.config.DRIFT_LENGTH", 1e6)
    assert mse_with_drift < 0.9 * compute_target_mse(groups, sample_outcome, 6)


def test_large_skewed_source_is_linearized_on_all_rows():
    def evaluate_mean(t):
        early_peaks = 1.5 * evaluate_bump(t, 0.15, 0.03) + 2.5 * evaluate_bump(t, 0.45, 0.06)
        return np.exp(0.5 * (early_peaks + 5 * evaluate_bump(t, 0.72, 0.02)))

    groups = [
        Group(evaluate_mean, 600, make_random_schedule(5)),
        Group(evaluate_mean, 12_000, make_random_schedule(6)),
    ]
    # Linearizing at the estimate from a subsample gives about twice this bound.
    assert compute_target_mse(groups, simulation.make_lognormal_sampler(1.3, 0.5), 3) < 0.2
