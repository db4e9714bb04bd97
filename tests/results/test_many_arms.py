"""`compare_all`: one model, and one chance of a false alarm."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose
from scipy import stats

import fdmean

SHIFTS = {"placebo": 0.0, "low": 0.15, "middle": 0.45, "high": 0.9}


def simulate_trial(subjects=40, noise=0.05):
    """Subjects are nearly parallel, so that their means say all there is."""
    rng, t = np.random.default_rng(3), np.tile(np.arange(4.0), 4 * subjects)
    who = np.arange(4 * subjects).repeat(4)
    rows = pd.DataFrame({"subject": who, "group": np.array(list(SHIFTS))[who % 4], "t": t})
    level = rng.standard_normal((subjects, 4))
    level = stats.zscore(level).ravel()[who] + rows["group"].map(SHIFTS)
    return rows.assign(y=5 + np.sin(t) + level + noise * rng.standard_normal(len(t)))


TRIAL = simulate_trial()
MEANS = {name: rows.groupby("subject")["y"].mean() for name, rows in TRIAL.groupby("group")}


@cache
def compare_with_placebo(method="spline"):
    return TRIAL.fdmean.compare_all("placebo", method=method)


@pytest.mark.parametrize("method", ["spline", "visits"])
def test_comparison_with_a_reference_matches_dunnett_test(method):
    arms = compare_with_placebo(method)
    assert list(arms) == ["high", "low", "middle"]
    theirs = stats.dunnett(*(MEANS[name] for name in arms), control=MEANS["placebo"])
    average = arms.tests().query("test == 'average'")
    assert_allclose(average["estimate"], [SHIFTS[name] for name in arms], atol=0.02)
    assert average["p_value"].iloc[2] == pytest.approx(theirs.pvalue[2], rel=0.15)
    assert_allclose(average["lower"], theirs.confidence_interval().low, atol=0.02)
    assert 2.3 < arms.state.comparisons[0].effective_test_count < 2.9  # Dunnett's is 2.6


def test_all_pairs_comparison_matches_tukey_test():
    pairs = fdmean.compare_all(TRIAL, groups=list(SHIFTS))
    assert list(pairs)[:2] == [("placebo", "low"), ("placebo", "middle")]
    theirs = stats.tukey_hsd(*(MEANS[name] for name in SHIFTS)).confidence_interval()
    average = pairs.tests().query("test == 'average'")
    assert_allclose(average["upper"], theirs.high[np.triu_indices(4, 1)], atol=0.02)
    assert 4 < pairs.state.comparisons[0].effective_test_count < 5.5  # Tukey's is 4.9


def test_p_values_bands_and_windows_agree_and_allow_for_the_others():
    arms = compare_with_placebo()
    middle, alone = arms["middle"], fdmean.compare(TRIAL, "middle", "placebo")
    assert middle.p_value > 2 * alone.p_value
    assert arms.p_value == arms["high"].p_value < 0.01
    for factor, clear in (1.02, True), (0.98, False):
        assert bool(len(middle.windows(1 - factor * middle.p_value))) == clear
    visits = arms.visits().set_index(["a", "b"]).sort_index()
    assert visits.loc[("middle", "placebo"), "p_adjusted"].min() == middle.p_value
    assert arms.windows()["a"].tolist() == ["high"]
    assert "allow for all 3 comparisons" in middle.summary().notes["Allowance"]
    assert "clearly so for high minus placebo." in arms.summary().notes["Test"]


def test_order_of_the_groups_changes_no_estimate():
    rows = simulate_trial(10, noise=0.5).query("t < 3 or subject % 3 > 0")
    actual, expected = (
        fdmean.compare_all(rows, "low", groups=groups)["high"].visits()[["estimate", "se", "df"]]
        for groups in (["high", "middle", "placebo"], ["placebo", "low", "middle", "high"])
    )
    assert_allclose(actual, expected, rtol=1e-5)


def test_two_groups_are_one_plain_comparison():
    (only,) = fdmean.compare_all(TRIAL, "placebo", groups=["low", "placebo"]).values()
    assert only.tests().equals(fdmean.compare(TRIAL, "low", "placebo").tests())


def test_compare_all_accepts_compare_options_and_round_trips(tmp_path):
    rows = simulate_trial(12, noise=0.5).assign(site=lambda d: d["subject"] // 8)
    options = {"baseline": 0, "cluster": "site", "scale": "ratio", "family": "positive"}
    arms = fdmean.compare_all(rows, "placebo", sources="middle", **options)
    assert list(arms) == ["high", "low"]
    assert arms["low"].groups.index.tolist() == ["low", "placebo", "middle"]
    arms.save(tmp_path / "arms.json")
    loaded = fdmean.load(tmp_path / "arms.json")
    assert loaded.visits().equals(arms.visits())
    assert str(loaded) == str(arms)
    assert fdmean.from_json(arms["low"].to_json()).p_value == arms["low"].p_value


def test_plots_name_what_they_draw():
    arms = compare_with_placebo()

    def get_legend_labels(ax):
        return [text.get_text() for text in ax.get_legend().get_texts()]

    assert get_legend_labels(arms.plot(which=["low", "high"])) == [
        "low minus placebo",
        "high minus placebo",
    ]
    assert get_legend_labels(arms.plot_curves(style="journal")) == sorted(SHIFTS)


def test_invalid_groups_are_rejected():
    with assert_data_error("unknown-group", "reference", "'none'"):
        fdmean.compare_all(TRIAL, "none")
    with assert_data_error("group-count", 2, 12, "13 groups"):
        fdmean.compare_all(TRIAL.assign(group=TRIAL["subject"] % 13))
    with assert_data_error("group-count", "1 group", "'low'"):
        fdmean.compare_all(TRIAL, groups=["low", "low"])
    with pytest.raises(KeyError, match="There are: 'high', 'low', 'middle'"):
        compare_with_placebo()["placebo"]
