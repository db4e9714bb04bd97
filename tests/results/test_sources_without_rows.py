"""Saved fits and references as sources."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from numpy.testing import assert_allclose
from studies import (
    FIXTURE_DIRECTORY,
    compute_sine_mean,
    concat_groups,
    convert_to_dates,
    simulate_group,
)

import fdmean

GRID = np.linspace(0, 100, 41)
SCHEDULE = [0, 25, 50, 75, 100]


def compute_peaked_mean(t):
    """Return the sine mean plus a narrow peak at t = 37, between two times of `SCHEDULE`."""
    return compute_sine_mean(t) + 1.5 * np.exp(-(((np.asarray(t) - 37) / 6) ** 2))


def simulate_target(mean=compute_peaked_mean):
    return simulate_group("a", mean, 25, SCHEDULE)


def simulate_source():
    return simulate_group("s", lambda t: compute_peaked_mean(t) + 1, 150, 10, seed=1)


@cache
def get_saved_source():
    return fdmean.from_json(fdmean.fit(simulate_source()).to_json())


def create_reference(se=0.02, mean=compute_peaked_mean, t=GRID):
    table = pd.DataFrame({"t": t, "y": mean(t), "se": se})
    return table.fdmean.reference(se=None if se is None else "se")


def compute_rmse(fit, mean=compute_peaked_mean):
    return np.sqrt(np.mean((fit.band(GRID)["estimate"] - mean(GRID)) ** 2))


def assert_covers_sine_mean(band):
    expected = compute_sine_mean(GRID)
    assert ((band["lower"] < expected) & (expected < band["upper"])).all()


def test_borrowing_from_a_saved_fit_matches_borrowing_from_its_rows():
    expected = fdmean.fit(concat_groups(simulate_target(), simulate_source()), "a").band(GRID)
    fit = fdmean.fit(simulate_target(), sources=get_saved_source())
    assert compute_rmse(fit) < compute_rmse(fit.target_only) / 3
    assert (fit.band(GRID)["estimate"] - expected["estimate"]).abs().max() < expected["se"].min()
    assert_allclose(fit.band(GRID)["se"], expected["se"], rtol=0.3)


def test_fit_by_visit_can_be_a_source():
    source = fdmean.fit(simulate_group("s", compute_peaked_mean, 100, GRID[::3]), method="visits")
    assert compute_rmse(fdmean.fit(simulate_target(), sources=source)) < 0.15


def test_borrowing_is_not_transitive():
    table = simulate_group("b", compute_peaked_mean, 25, SCHEDULE, seed=5)
    borrower = fdmean.fit(table, sources=get_saved_source())
    assert borrower.predict(37).item() > 3
    assert fdmean.fit(simulate_target(), sources=borrower).predict(37).item() < 2.1


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_source_rows_are_never_counted_twice(family):
    table = concat_groups(simulate_target(), simulate_source())
    if family == "poisson":
        table["y"] = np.floor(np.exp(table["y"]))
    fit = fdmean.fit(table, "s", sources=[], family=family)
    with assert_data_error("self-borrowing", "'s'", "twice"):
        fdmean.fit(table, "a", sources=["s", fit])
    with assert_data_error("self-borrowing", "'s'", "itself"):
        fdmean.fit(table, "s", sources=fit)
    assert len(fdmean.fit(table, "a", sources=[fit, fit]).borrowing()) == 1


@pytest.mark.parametrize("name", ["weights", "dropout", "local", "constant"])
def test_format_1_file_can_be_a_source(name):
    table = simulate_target(compute_sine_mean)
    if name == "local":
        table = convert_to_dates(table)
    fit = fdmean.fit(table, sources=fdmean.load(FIXTURE_DIRECTORY / "v1" / f"{name}.json"))
    assert (fit.borrowing()["share"].item() > 0.3) == (name != "constant")
    assert list(fit.borrowing().index) == ["a (2)"]


@pytest.mark.parametrize("unit", [1e-4, 0.1, 1, 10, 1e4])
def test_reference_may_have_other_units_and_a_wider_range(unit):
    reference = create_reference(
        0.02 * unit, lambda t: unit * (9 + compute_peaked_mean(t)), np.linspace(-50, 300, 141)
    )
    fit = fdmean.fit(simulate_target(), sources=reference)
    assert compute_rmse(fit) < 0.12
    assert fit.band(300)["extrapolated"].item()
    with assert_data_error("time-out-of-range", 300):
        fdmean.fit(simulate_target(), sources=reference, domain=(0, 100)).band(300)


def test_source_uncertainty_propagates_to_the_standard_error():
    def compute_peak_se(source):
        return fdmean.fit(simulate_target(), sources=source).band(37)["se"].item()

    # No row is near the peak, so both variances include that of a departure from the source.
    precise_variance = compute_peak_se(create_reference(0.02)) ** 2
    assert compute_peak_se(create_reference(0.5)) ** 2 > precise_variance + 0.5**2
    small_table = simulate_group("s", compute_peaked_mean, 15, 5, seed=2)
    small_source = fdmean.fit(small_table, domain=(0, 100))
    assert compute_peak_se(small_source) > small_source.band(37)["se"].item()


@pytest.mark.parametrize("se", [None, 0.0])
def test_band_covers_the_mean_with_a_wrong_reference_without_standard_errors(se):
    fit = fdmean.fit(simulate_target(compute_sine_mean), sources=create_reference(se))
    band = fit.band(GRID)
    assert band["estimate"].max() > 2.5  # The estimate has the reference's spurious peak.
    assert_covers_sine_mean(band)
    assert "standard errors" in fit.summary().notes["No rows"]


def test_compared_curves_cover_the_mean_with_a_wrong_reference_without_standard_errors():
    group_b = simulate_group("b", compute_sine_mean, 25, SCHEDULE, seed=3)
    table = concat_groups(simulate_target(compute_sine_mean), group_b)
    comparison = fdmean.compare(table, "a", "b", sources=create_reference(None))
    assert_covers_sine_mean(comparison.curves[0].band(GRID))
    expected_se = fdmean.compare(table, "a", "b").band()["se"]
    assert_allclose(comparison.band()["se"], expected_se, rtol=0.05)


@pytest.mark.parametrize(("family", "unit"), [("poisson", 1000), ("binomial", 100)])
def test_reference_is_converted_to_the_link_scale_of_the_target(family, unit):
    def compute_probability(t):
        return np.exp(compute_peaked_mean(t) - 3.6)

    table = simulate_group("a", subjects=60, visits=SCHEDULE).assign(n=50)
    table["y"] = np.random.default_rng(0).binomial(50, compute_probability(table["t"]))
    reference = create_reference(0.002 * unit, lambda t: unit * compute_probability(t))
    fit = fdmean.fit(table, sources=reference, exposure="n", family=family)
    assert compute_rmse(fit, compute_probability) < 0.015
    assert compute_rmse(fit.target_only, compute_probability) / 5 > 0.015


def test_reference_with_zero_means_works_with_a_log_link():
    table = simulate_target().assign(y=lambda rows: np.exp(rows["y"]))
    reference = create_reference(
        0.01, lambda t: np.exp(compute_peaked_mean(t)) * (t <= 100), np.linspace(0, 150, 61)
    )
    fit = fdmean.fit(table, sources=reference, family="positive")
    assert_allclose(fit.predict(37), 1.1 * np.exp(compute_peaked_mean(37)), rtol=0.25)


def compute_periodic_mean(t):
    return np.sin(2 * np.pi * t / 25) + np.cos(6 * np.pi * t / 25)


def simulate_periodic_study():
    """Return a target's table, and the fit with period 25 of a source from later cycles."""
    table = simulate_group("a", compute_periodic_mean, 25, [0, 5, 12, 18, 71, 100])
    source_table = simulate_group("s", compute_periodic_mean, 100, 10, seed=1, span=(200, 250))
    return table, fdmean.fit(source_table, method=fdmean.Spline(period=25))


def test_periodic_source_is_repeated_for_a_target_without_a_period():
    table, source_fit = simulate_periodic_study()
    assert compute_rmse(fdmean.fit(table, sources=source_fit), compute_periodic_mean) < 0.2


def test_periodic_sources_are_aligned_by_phase():
    table, source_fit = simulate_periodic_study()
    reference = create_reference(mean=compute_periodic_mean, t=np.linspace(500, 525, 30))
    for source in (source_fit, reference):
        fit = fdmean.fit(table, sources=source, method=fdmean.Spline(period=25))
        assert compute_rmse(fit, compute_periodic_mean) < 0.2
    with assert_data_error("source-period", "'s'", 0.5):
        fdmean.fit(table, sources=source_fit, method=fdmean.Spline(period=50))


def test_source_times_are_matched_by_type_and_unit():
    days = np.arange(101)
    daily_means = convert_to_dates(pd.DataFrame({"t": days, "y": compute_peaked_mean(days)}))
    date_reference = fdmean.reference(daily_means.assign(t=daily_means["t"].dt.strftime("%F")))
    date_target = convert_to_dates(simulate_target())
    assert fdmean.fit(date_target, sources=date_reference).predict("2024-02-07").item() > 3

    day_labels = [f"Day {7 * t:g}" for t in GRID[::2]]
    day_means = pd.DataFrame({"t": day_labels, "y": compute_peaked_mean(GRID[::2])})
    week_target = simulate_target().assign(t=lambda rows: rows["t"].map("Week {:g}".format))
    assert fdmean.fit(week_target, sources=fdmean.reference(day_means)).predict(37).item() > 3

    with assert_data_error("source-times", "'reference'", "timestamps", "'t'"):
        fdmean.fit(simulate_target(), sources=date_reference)
    with assert_data_error("source-times", "'s'", "numbers"):
        fdmean.fit(date_target, sources=get_saved_source())
    with assert_fit_warning("no-overlap", 200, 300):
        fdmean.fit(simulate_target(), sources=create_reference(t=GRID + 200))


def test_external_sources_and_groups_appear_together_in_tables_and_files():
    table = concat_groups(
        simulate_target(),
        simulate_group("b", compute_peaked_mean, seed=3),
        simulate_group("unused", seed=4),
    )
    table["age"] = pd.factorize(table["subject"])[0] % 7
    sources = {"hospital": get_saved_source(), "": "b", "<WHO>": create_reference(None)}
    fit = fdmean.fit(table, "a", sources=sources, covariates="age")
    assert list(fit.borrowing().index) == ["b", "hospital", "<WHO>"]
    assert list(fit.groups["design"]) == ["common", "independent", "fit", "reference, no se"]
    assert set(fit.plot_data()["sources"]["group"]) == {"b", "hospital", "<WHO>"}
    assert "<WHO>" not in fit._repr_html_()
    loaded = fdmean.from_json(fit.to_json(), fit.to_arrays())
    assert str(loaded) == str(fit)
    assert loaded.validate().equals(fit.validate())
    comparison = fdmean.compare(table, "a", "b", sources=create_reference())
    assert "reference" in comparison.summary().notes["Data"]
    assert compute_rmse(comparison.curves[0]) < 0.15


@pytest.mark.parametrize(
    ("columns", "se", "code", "values"),
    [
        ({"t": [1, 1, 2], "y": [1, 2, 3]}, None, "reference-repeated-time", ["'t'", 1.0]),
        ({"t": [1, 2], "y": [1, None]}, None, "reference-single-time", ["'t'"]),
        ({"t": [1, 2], "y": [1, 2], "s": [1, -1]}, "s", "invalid-standard-error", ["row 1", -1]),
        (
            {"t": [1, 2], "y": [1, 2], "s": [None, 1]},
            "s",
            "invalid-standard-error",
            ["row 0", "NaN"],
        ),
        ({"t": [1, 2], "y": [1, 2]}, "s", "unknown-column", ["'s'", "'t', 'y'", "se="]),
        ({"t": [1, 2], "y": [1, "high"]}, None, "word-value", ["'y'", "high"]),
    ],
)
def test_invalid_reference_table_is_rejected(columns, se, code, values):
    with assert_data_error(code, *values):
        fdmean.reference(pd.DataFrame(columns), se=se)


def test_reference_columns_stay_aligned_after_sorting_and_dropping_rows():
    ages = pd.Index([9, 0, 1, 5], name="age")
    table = pd.DataFrame({"y": [3, None, 1, 2], "se": [0.3, None, 0.1, 0.2]}, ages)
    reference = fdmean.reference(table, t="age", se="se")
    assert_allclose(reference.numeric_times, [1, 5, 9])
    assert_allclose(reference.means, [1, 2, 3])
    assert_allclose(reference.se, [0.1, 0.2, 0.3])


def test_unusable_sources_are_rejected():
    for sources, options, code in (
        (get_saved_source().target_only, {}, "invalid-source"),
        (simulate_source(), {}, "invalid-source"),
        ([simulate_source()], {}, "invalid-source"),
        (get_saved_source(), {"method": "local"}, "unsupported-by-method"),
        (create_reference(t=GRID + 200), {"domain": (0, 100)}, "source-range"),
    ):
        with assert_data_error(code):
            fdmean.fit(simulate_target(), sources=sources, **options)
