"""Algorithms 3 and 4 with their averaging, as ``method="local"`` runs them."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose
from statsmodels.regression.linear_model import OLS

from fdmean import Local, local, simulate
from fdmean.core.sample import build_sample_from_arrays
from fdmean.local.schedules import compute_trapezoid_weights
from fdmean.simulation import target_mean

TIMES = np.linspace(0.02, 0.98, 241)
REPEAT_COUNT = 5
parametrize_design = pytest.mark.parametrize("design", ["common", "independent"])


def fit_table(table, seed=0, repeats=REPEAT_COUNT, **options):
    group = table.group.replace("target", "")  # The target must sort first.
    sample = build_sample_from_arrays(table.subject, table.t, table.y, group)
    return local.fit_local(sample, Local(repeats=repeats, **options), seed)


def simulate_study(design, **overrides):
    return simulate(design, **{"n_t": 30, "m_t": 9, "n_s": 40, "m_s": 25} | overrides)


def compute_linear_mean(t):
    return 1 + 2 * t


def simulate_linear(design, noise=0.1, **overrides):
    """Return a study with a linear target mean, little noise and no subject deviations."""
    return simulate_study(design, mean=compute_linear_mean, process=None, noise=noise, **overrides)


def transform_column(table, group_prefix, column, transform):
    """Apply `transform` to `column` in the groups whose labels start with `group_prefix`."""
    values = table[column]
    selected_mask = table.group.str.startswith(group_prefix)
    return table.assign(**{column: values.mask(selected_mask, transform(values))})


def select_target(table):
    return table[table.group == "target"]


def compute_sine_mean(t):
    return 2 * np.sin(2 * np.pi * t)


def simulate_jittered_sine(visit_count, jitter_sd):
    rng = np.random.default_rng(0)
    scheduled_times = np.tile(np.linspace(0, 1, visit_count), 30)
    t = (scheduled_times + rng.normal(scale=jitter_sd, size=len(scheduled_times))).clip(0, 1)
    y = compute_sine_mean(t) + rng.normal(scale=0.4, size=len(t))
    return np.arange(30).repeat(visit_count), t, y


@parametrize_design
def test_sources_halve_the_error_of_a_sparse_target(design):
    def compute_mean_squared_error(n_s):
        fits = [fit_table(simulate(design, n_s=n_s, seed=seed), repeats=20) for seed in range(4)]
        return np.mean([(fit(TIMES) - target_mean(TIMES)) ** 2 for fit in fits])

    assert compute_mean_squared_error(200) < min(0.06, compute_mean_squared_error(0) / 2)


@parametrize_design
def test_noiseless_polynomial_is_recovered_and_ties_select_conventional_learning(design):
    fit = fit_table(simulate_study(design, mean=np.square, process=None, noise=0), degree=2)
    assert_allclose(fit(TIMES), TIMES**2, atol=1e-9)
    assert not fit.report.transfer.any()


@parametrize_design
def test_statsmodels_regressions_reproduce_the_curve(design):
    fit = fit_table(simulate_study(design))
    t = TIMES + 1e-4  # No time is on an edge.
    total = np.zeros(len(t))
    for regression in fit.ols():
        start, end = regression.interval
        positions = (t - start) / (end - start)
        total += np.polyval(regression.params[::-1], positions) * ((start <= t) & (t < end))
        assert (regression.stage != "conventional") == fit.report.transfer[regression.repeat]
        assert regression.nobs <= (80 if regression.stage == "source" else 15)
    fitted_mask = np.searchsorted(fit.report.zero_stretches.ravel(), t) % 2 == 0
    assert fitted_mask.mean() > 0.5
    assert fit.report.transfer.any()
    assert_allclose(total[fitted_mask] / REPEAT_COUNT, fit(t[fitted_mask]), atol=1e-9)


@parametrize_design
def test_curve_is_the_target_mean_if_statsmodels_returns_zeros(design, monkeypatch):
    """This shows that every coefficient of the curve comes from statsmodels."""
    table = simulate_study(design)
    monkeypatch.setattr(OLS, "fit", lambda model: Mock(params=np.zeros(model.exog.shape[1])))
    fit = fit_table(table)
    assert fit.report.transfer.any()
    assert_allclose(fit(TIMES), select_target(table).y.mean())


@parametrize_design
@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize(("scale", "origin"), [(1e-9, 0), (-3.7, 11), (100, 1e9)])
def test_curve_is_invariant_to_row_order_labels_and_units(design, is_binary, scale, origin):
    table = simulate_study(design)
    replicates = table.assign(y=table.y + 0.5).iloc[::7]
    table = pd.concat([table, replicates])
    if is_binary:
        table = table.assign(y=1.0 * (table.y > 1))
    transformed_table = table.sample(frac=1, random_state=0).assign(
        subject=lambda rows: rows.subject * 37 % 1009,
        group=lambda rows: rows.group.replace("s1", "s3"),
        t=lambda rows: ((rows.t * 7 + 1000) - 1000) / 7,
        y=lambda rows: scale * rows.y + origin,
    )
    transformed_curve = fit_table(transformed_table)(TIMES)
    assert_allclose((transformed_curve - origin) / scale, fit_table(table)(TIMES), atol=1e-6)


def test_curve_depends_on_the_seed():
    table = simulate_study("independent")
    differences = fit_table(table, seed=1)(TIMES) - fit_table(table, seed=0)(TIMES)
    assert np.abs(differences).max() > 0.01


def test_common_design_bandwidths_follow_each_stages_schedule():
    report = fit_table(simulate_study("common", m_s=40)).report
    assert set(report.target_intervals) == {3}
    assert set(report.source_intervals[report.transfer]) == {10}


def test_source_design_is_independent_without_one_shared_schedule():
    common_table = simulate_study("common", m_s=40)
    random_sources = simulate_study("independent").query("group != 'target'")
    with_random_sources = pd.concat([select_target(common_table), random_sources])
    with_two_schedules = transform_column(common_table, "s1", "t", np.square)
    for table in (with_random_sources, with_two_schedules):
        report = fit_table(table).report
        assert (report.design, report.source_design) == ("common", "independent")


def test_design_option_overrides_the_detected_design():
    table = simulate_study("common", m_s=40)
    assert fit_table(table, design="independent").report.design == "independent"


def test_uneven_schedule_leaves_no_interval_unfitted():
    table = simulate_linear("common", m_t=24, n_s=0)
    report = fit_table(table.assign(t=table.t**2)).report
    assert set(report.target_intervals) == {4}  # B = 45 / 23, and 24 / (4 B) = 3.07
    assert report.zero_intervals == 0


def test_trapezoid_weights_of_an_uneven_schedule():
    schedule = np.array([0, 0.2, 1])
    assert_allclose(compute_trapezoid_weights(schedule, schedule), [0.1, 0.5, 0.4])


def test_threshold_retains_a_tall_narrow_peak():
    def compute_peak(t):
        return 50 * np.exp(-(((t - 0.53) / 0.02) ** 2))

    table = simulate_study("common", mean=compute_peak, m_t=400, n_s=0)
    assert fit_table(table)(0.53) == pytest.approx(50, rel=0.1)


def test_interval_without_rows_takes_the_mean_and_is_reported():
    table = simulate_linear("independent", n_t=100, n_s=0).query("t < 0.25 or t > 0.5")
    fit = fit_table(table, bandwidth=1 / 4)
    assert fit(0.4) == pytest.approx(table.y.mean())
    assert_allclose(fit.report.zero_stretches, [[0.25, 0.5]], atol=1e-6)
    assert fit.report.zero_intervals == REPEAT_COUNT
    assert fit.report.zero_share.tolist() == [1]


def test_jittered_schedule_has_fewer_intervals_than_visits():
    table = simulate_study("common", m_t=12, n_s=0, process=None, noise=0.3)
    jitter = np.random.default_rng(0).normal(scale=2e-3, size=len(table))
    jittered_table = table.assign(t=(table.t + jitter).clip(0, 1))
    report = fit_table(jittered_table, design="independent").report
    assert report.target_intervals.max() < 12


@pytest.mark.parametrize("visit_count", [10, 12, 20])
def test_curve_is_accurate_between_jittered_visits(visit_count):
    fit = local.adaptive_independent(simulate_jittered_sine(visit_count, jitter_sd=2e-3))
    errors = fit(TIMES) - compute_sine_mean(TIMES)
    assert np.sqrt(np.mean(errors**2)) < 0.25


def test_curved_mean_is_fitted_at_each_of_five_visits():
    schedule = np.linspace(0, 1, 5)
    fit = local.adaptive_common(simulate_jittered_sine(5, jitter_sd=0))
    assert_allclose(fit(schedule), compute_sine_mean(schedule), atol=0.25)


def simulate_disjoint_time_ranges(design):
    table = transform_column(simulate_linear(design), "target", "t", lambda t: t / 3)
    return transform_column(table, "s", "t", lambda t: 1 - t / 2)


EDGE_CASES = {
    "two subjects": lambda design: simulate_linear(design, n_t=2),
    "two subjects, no sources": lambda design: simulate_linear(design, n_t=2, m_t=40, n_s=0),
    "two visits": lambda design: simulate_linear(design, m_t=2, m_s=2),
    "one visit": lambda design: (
        simulate_linear(design).groupby("subject").sample(1, random_state=0)
    ),
    "no noise": lambda design: simulate_linear(design, noise=0),
    "one-subject sources": lambda design: simulate_linear(design, n_s=1),
    "200 sources": lambda design: simulate_linear(
        design, n_s=2, source_means=[compute_linear_mean] * 200
    ),
    "narrow target range": lambda design: transform_column(
        simulate_linear(design), "target", "t", lambda t: t / 50
    ),
    "disjoint time ranges": simulate_disjoint_time_ranges,
    "sources at one time": lambda design: transform_column(
        simulate_linear(design), "s", "t", lambda t: 0.5
    ),
    "jittered times": lambda design: transform_column(
        simulate_linear(design), "", "t", lambda t: t * (1 - 1e-4 * (t.index % 7))
    ),
}


@parametrize_design
@pytest.mark.parametrize("case_name", EDGE_CASES)
def test_curve_is_bounded_and_fits_the_target_in_edge_cases(design, case_name):
    table = EDGE_CASES[case_name](design)
    fit = fit_table(table)
    target = select_target(table)
    assert np.abs(fit(np.linspace(0, 1, 500)) - 2).max() < 3
    assert np.mean((fit(target.t) - target.y) ** 2) < 0.1  # A flat curve scores 0.33 or more.


@parametrize_design
def test_transfer_is_not_selected_for_sources_on_another_scale(design):
    table = simulate_linear(design)
    fit = fit_table(transform_column(table, "s", "y", lambda y: 1e7 * y))
    assert not fit.report.transfer.any()
    assert_allclose(fit(TIMES), fit_table(select_target(table))(TIMES))


@parametrize_design
def test_constant_target_gives_a_constant_curve(design):
    table = transform_column(simulate_study(design), "target", "y", lambda y: 0.1)
    assert_allclose(fit_table(table)(TIMES), 0.1)


@parametrize_design
def test_array_functions_equal_fit_local(design):
    table = simulate_study(design)
    groups = table.groupby("group", sort=False)
    target, *sources = ((rows.subject, rows.t, rows.y) for _, rows in groups)
    fit = getattr(local, f"adaptive_{design}")(target, sources, repeats=REPEAT_COUNT, seed=3)
    assert_allclose(fit(TIMES), fit_table(table, seed=3)(TIMES))


def test_options_set_degrees_and_bandwidths():
    options = {"source_bandwidth": 1 / 12, "difference_bandwidth": [1], "difference_degree": 2.0}
    report = fit_table(simulate_study("independent"), bandwidth=1, repeats=3.0, **options).report
    assert set(report.source_intervals[report.transfer]) == {12}
    assert report.target_intervals.tolist() == [1] * 3
    assert report.degree.tolist() == [2 if is_transfer else 1 for is_transfer in report.transfer]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("degree", value) for value in (-1, 1.5, 6, "1", True, np.nan)),
        *(("bandwidth", value) for value in (0, 0.3, 4, [], "wide")),
        *(("repeats", value) for value in (0, 10**9, 10**400, np.inf)),
        ("source_bandwidth", 2.0**-17),
        ("difference_bandwidth", range(1, 10**12)),
        ("bandwidth", [1 / count for count in range(60_000, 60_004)]),
        ("design", "regular"),
    ],
)
def test_invalid_option_is_rejected_by_name(name, value):
    with assert_data_error("invalid-argument", name):
        Local(**{name: value})
