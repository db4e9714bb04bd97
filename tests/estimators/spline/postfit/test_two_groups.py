import numpy as np
import pytest
from analysis_studies import concatenate_groups, evaluate_sine, simulate_group

import fdmean

T = np.linspace(0.1, 0.9, 9)


@pytest.mark.parametrize("sources", [None, "c"])
def test_swapping_groups_negates_difference(sources):
    data = concatenate_groups(
        simulate_group("a", 0, 12, noise=1.5),
        simulate_group("b", 0, 40, common=True),
        simulate_group("c", 0, 60),
    )
    ab, ba = (fdmean.compare(data, *pair, sources=sources) for pair in ("ab", "ba"))
    np.testing.assert_allclose(ab.predict(T), -ba.predict(T), atol=1e-6)
    np.testing.assert_allclose(ab.band(T)["upper"], -ba.band(T)["lower"], atol=1e-5)
    assert ab.p_value == pytest.approx(ba.p_value, abs=1e-3)
    first, second = (curve.predict(T) for curve in ab.curves)
    np.testing.assert_allclose(first - second, ab.predict(T), atol=1e-9)


def test_shifted_copy_differs_by_shift():
    a = simulate_group("a", 1)
    b = a.assign(group="b", subject=a["subject"] + "b", y=a["y"] - 2)
    np.testing.assert_allclose(
        fdmean.compare(concatenate_groups(a, b), "a", "b").predict(T), 2, atol=0.01
    )


def test_average_difference_matches_welch_test():
    data = concatenate_groups(
        simulate_group("a", 2, 150, 12, common=True), simulate_group("b", 2, 100, 12, common=True)
    )
    means = data.groupby(["group", "subject"])["y"].mean().groupby("group")
    area = fdmean.compare(data, "a", "b").area(0, 1).iloc[0]
    assert area["se"] == pytest.approx(np.sqrt((means.var() / means.size()).sum()), rel=0.1)
    assert area["estimate"] == pytest.approx(-means.mean().diff().iloc[1], abs=0.03)


def test_global_test_size_and_power():
    def simulate_p_values(shift, draws):
        tables = (
            concatenate_groups(
                simulate_group("a", s, mean=lambda t: evaluate_sine(t) + shift),
                simulate_group("b", s),
            )
            for s in range(draws)
        )
        return np.array([fdmean.compare(data, "a", "b").p_value for data in tables])

    null = simulate_p_values(0.0, 160)
    assert np.mean(null < 0.05) <= 0.09
    assert np.mean(null < 0.5) >= 0.25
    assert np.mean(simulate_p_values(0.8, 30) < 0.05) >= 0.7


def test_different_schedules_cause_no_false_rejection():
    def evaluate_peak(t):
        return 5 * np.exp(-200 * (t - 0.5) ** 2)

    for seed in range(5):
        a = simulate_group("a", seed, 60, 6, evaluate_peak, common=True)
        assert (
            fdmean.compare(
                concatenate_groups(a, simulate_group("b", seed, 60, 10, evaluate_peak)), "a", "b"
            ).p_value
            > 0.02
        )


def test_covariate_adjustment_removes_confounded_difference():
    data = concatenate_groups(simulate_group("a", 3, 60), simulate_group("b", 3, 60))
    age = np.random.default_rng(0).normal(50, 8, 120).repeat(6) + 10 * (data["group"] == "a")
    data = data.assign(age=age, y=data["y"] + 0.2 * age)
    adjusted = fdmean.compare(data, "a", "b", covariates="age")
    assert fdmean.compare(data, "a", "b").p_value < 0.001 < 0.05 < adjusted.p_value
    assert adjusted.effects()["lower"].item() < 0.2 < adjusted.effects()["upper"].item()


def test_noise_free_data_give_exact_difference():
    a, b = (
        simulate_group("a", 0, common=True, visits=11),
        simulate_group("b", 0, common=True, visits=11),
    )
    data = concatenate_groups(
        a.assign(y=evaluate_sine(a["t"]) + a["t"]), b.assign(y=evaluate_sine(b["t"]))
    )
    np.testing.assert_allclose(fdmean.compare(data, "a", "b").predict(T), T, atol=0.01)
    same = fdmean.compare(data.assign(y=evaluate_sine(data["t"])), "a", "b")
    assert same.p_value > 0.5


def test_positive_family_average_difference_matches_welch_standard_error():
    """The model-based standard error alone is too large for these states."""
    states = fdmean.datasets.covid().query("group == 'us-states'")[["subject", "t", "y"]]
    labels = np.sort(np.asarray(states["subject"].unique()))
    ratios = []
    for seed in range(6):
        first_labels = np.random.default_rng(seed).choice(labels, 20, replace=False)
        data = states.assign(group=np.where(states["subject"].isin(first_labels), "a", "b"))
        comparison = fdmean.compare(data, "a", "b", family="positive")
        means = data.groupby(["group", "subject"], observed=True)["y"].mean().groupby("group")
        ratios.append(comparison.tests().loc["average", "se"] / np.hypot(*means.sem()))
    assert np.mean(ratios) == pytest.approx(1, abs=0.04)
