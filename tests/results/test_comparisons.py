import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose
from studies import (
    compute_sine_mean,
    concat_groups,
    convert_to_dates,
    get_comparison,
    simulate_dropout_study,
    simulate_group,
)

import fdmean


def test_significant_window_covers_the_true_difference():
    (window,) = get_comparison().windows().itertuples()
    assert 45 < window.start < 70 < window.end < 95
    assert window.higher == "a"
    assert window.largest == pytest.approx(1, abs=0.25)
    assert "a is higher from" in " ".join(str(get_comparison()).split())


def test_difference_equals_the_difference_of_group_curves():
    a, b = (curve.predict([20, 70]) for curve in get_comparison().curves)
    assert_allclose(a - b, get_comparison().predict([20, 70]), atol=1e-9)


@pytest.mark.parametrize("visits", [6, [0, 40, 100]])
@pytest.mark.parametrize("seed", range(3))
def test_p_value_band_and_windows_agree_at_every_level(visits, seed):
    b = simulate_group("b", lambda t: compute_sine_mean(t) + t / 500, visits=visits, seed=seed + 10)
    result = fdmean.compare(
        convert_to_dates(concat_groups(simulate_group("a", visits=visits, seed=seed), b)), "a", "b"
    )
    p = result.p_value
    for alpha in (0.05, p * 0.999, min(p * 1.001, 0.9999)):
        band = result.band(level=1 - alpha, simultaneous=True)
        leaves = ((band["lower"] > 0) | (band["upper"] < 0)).any()
        assert leaves == (p < alpha) == (not result.windows(1 - alpha).empty)


def test_swapping_groups_negates_the_difference():
    table = concat_groups(
        simulate_group("a"), simulate_group("b", lambda t: compute_sine_mean(t) + 0.5, seed=1)
    )
    ab, ba = fdmean.compare(table, "a", "b"), table.fdmean.compare("b", "a")
    assert_allclose(ab.band()["lower"], -ba.band()["upper"], atol=1e-5)
    assert set(ab.windows()["higher"]) == set(ba.windows()["higher"]) == {"b"}
    assert (ab.windows()["largest"] < 0).all()


def test_default_range_is_the_overlap():
    table = concat_groups(
        simulate_group("a", visits=np.arange(0, 70, 10)),
        simulate_group("b", visits=np.arange(30, 101, 10)),
    )
    result = fdmean.compare(table, "a", "b")
    assert_allclose(result.band()["t"].iloc[[0, -1]], [30, 60])
    assert result.band([10, 45, 90])["extrapolated"].tolist() == [True, False, True]
    assert result.curves[1].band()["t"].max() == 100


def test_groups_that_do_not_overlap_are_rejected():
    table = concat_groups(
        simulate_group("a", visits=[0, 10, 20]), simulate_group("b", visits=[50, 60])
    )
    with assert_data_error("no-overlap", "'a'", "0 to 20", "'b'", "50 to 60"):
        fdmean.compare(table, "a", "b")


def test_third_group_is_used_only_when_named():
    table = concat_groups(
        simulate_group("a"), simulate_group("b", seed=1), simulate_group("c", seed=2)
    )
    assert fdmean.compare(table, "a", "b").groups.index.tolist() == ["a", "b"]
    assert fdmean.compare(table, "a", "b", sources="c").groups.index.tolist() == ["a", "b", "c"]


def test_equal_constants_do_not_differ():
    result = fdmean.compare(
        concat_groups(simulate_group("a"), simulate_group("b", seed=1)).assign(y=0.1), "a", "b"
    )
    assert result.p_value > 0.99
    assert result.windows().empty


def test_dropout_is_reported_for_the_group_that_has_it():
    stays = simulate_group("b", subjects=300, visits=[0, 2, 4, 8, 16, 40, 70, 100], seed=1)
    table = concat_groups(simulate_dropout_study(), stays)
    assert "Dropout" in fdmean.fit(table, "a", sources=[]).summary().notes
    for pair in ("ab", "ba"):
        gap = fdmean.from_json(fdmean.compare(table, *pair).to_json())
        note = gap.summary().notes["Dropout"]
        assert note.startswith("In a, from") and "In b" not in note
    assert "Dropout" not in get_comparison().summary().notes


@pytest.mark.parametrize("factor", [1.03, 1.3])
def test_ratio_equals_ratio_of_means_with_consistent_inference(factor):
    a = simulate_group("a", lambda t: 5 + compute_sine_mean(t))
    table = concat_groups(
        a, simulate_group("b", lambda t: factor * (5 + compute_sine_mean(t)), seed=1)
    )
    gap = fdmean.from_json(fdmean.compare(table, "a", "b", scale="ratio").to_json())
    first, second = (curve.predict([20, 70]) for curve in gap.curves)
    assert_allclose(gap.predict([20, 70]), first / second)
    wide = gap.band([20, 70], level=0.999)
    assert (wide["lower"] < 1 / factor).all() and (wide["upper"] > 1 / factor).all()
    assert (wide["upper"] / wide["lower"] < 1.2).all()
    assert (gap.scale, gap.plot_data()["labels"]["reference"].item()) == ("ratio", 1)
    for alpha in (0.05, gap.p_value * 0.999, gap.p_value * 1.001):
        band = gap.band(level=1 - max(alpha, 1e-6), simultaneous=True)
        leaves = ((band["lower"] > 1) | (band["upper"] < 1)).any()
        assert leaves == (gap.p_value < max(alpha, 1e-6))
    if factor > 1.1:
        (window,) = gap.windows().itertuples()
        assert (window.higher, window.largest) == ("b", gap.predict().min())
        assert "the ratio reaches 0.7" in " ".join(str(gap).split())


@pytest.mark.parametrize(
    ("scale", "code"),
    [("ratio", "ratio-near-zero"), ("odds", "odds-needs-binomial"), ("log", "invalid-argument")],
)
def test_unsuitable_scale_is_rejected(scale, code):
    with assert_data_error(code, scale):
        fdmean.compare(
            concat_groups(simulate_group("a"), simulate_group("b", seed=1)), "a", "b", scale=scale
        )


def test_gap_in_both_groups_is_named_once():
    a = simulate_group("a", visits=np.r_[0:31:2, 70:101:2])
    b = simulate_group("b", visits=np.r_[0:35:2, 76:101:2], seed=1)
    gaps = fdmean.compare(concat_groups(a, b), "a", "b").summary().notes["Gaps"]
    assert gaps.startswith("No rows lie near 33 to 73, so")


def test_each_side_is_marked_where_only_sources_have_rows():
    a, b = (
        simulate_group("a", visits=[0, 20, 100]),
        simulate_group("b", visits=[0, 40, 100], seed=1),
    )
    table = concat_groups(a, b, simulate_group("s", seed=2))
    for sources, marks in (("s", [False, False, True]), (None, [False] * 3)):
        side = fdmean.compare(table, "a", "b", sources=sources).curves[0]
        assert side.band([20, 40, 70])["sources_only"].tolist() == marks


def test_compared_curves_have_no_spurious_oscillation():
    rng, teeth = np.random.default_rng(0), []
    for _ in range(5):
        t, who = rng.uniform(size=480), np.arange(480) // 6
        y = 2 * t**2 + rng.normal(size=80)[who] + rng.normal(0, 0.5, 480)
        rows = pd.DataFrame({"subject": who, "group": who % 2, "t": t, "y": y})
        curve = fdmean.compare(rows, 0, 1).curves[0].predict(np.linspace(0.05, 0.95, 46))
        teeth.append(np.abs(np.diff(curve, 3)).max())
    assert np.median(teeth) < 0.1  # with each at its prior height, 0.5
