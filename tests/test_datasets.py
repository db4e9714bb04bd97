"""The shipped tables, against figures known from their sources."""

import numpy as np
import pandas as pd
import pytest

from fdmean import datasets

EXPECTED_SUBJECT_COUNTS = {
    "covid": {
        "africa": 55,
        "americas": 35,
        "asia": 47,
        "europe": 44,
        "oceania": 4,
        "us-states": 51,
    },
    "growth": {"boys": 100, "girls": 97},
    "pbc": {"men": 36, "women": 276},
    "weather": {"arctic": 3, "atlantic": 15, "continental": 12, "pacific": 5},
}


@pytest.mark.parametrize("name", datasets.__all__)
def test_dataset_is_a_complete_long_table_with_expected_groups(name):
    table = getattr(datasets, name)()
    assert list(table.columns[:4]) == ["subject", "group", "t", "y"]
    assert table.notna().all(axis=None)
    assert np.isfinite(table["y"]).all()
    assert not table.duplicated(["subject", "t"]).any()
    assert table.groupby("subject")["group"].nunique().eq(1).all()
    subject_counts = table.groupby("group")["subject"].nunique()
    assert subject_counts.to_dict() == EXPECTED_SUBJECT_COUNTS[name]


def test_modifying_a_dataset_does_not_affect_later_calls():
    table = datasets.pbc()
    table.loc[:, "y"] = 0.0
    assert datasets.pbc()["y"].std() > 1


def test_covid_has_every_subject_on_every_saturday():
    wide_table = datasets.covid().pivot(index="t", columns="subject", values="y")
    saturdays = pd.date_range("2020-03-07", "2020-07-25", freq="W-SAT")
    assert wide_table.index.tolist() == saturdays.tolist()
    assert wide_table.notna().all(axis=None)


def test_covid_us_totals_and_peak_match_published_figures():
    states = datasets.covid().query("group == 'us-states'")
    # About 330 million people and 147,000 deaths by 25 July 2020, peaking in New York in April.
    assert states.groupby("subject")["population"].first().sum() == pytest.approx(330e6, rel=0.01)
    assert states["deaths"].sum() == pytest.approx(147_000, rel=0.02)
    peak_row = states.loc[states["y"].idxmax()]
    assert (peak_row["subject"], peak_row["t"].month) == ("New York", 4)
    expected_rate = 1e5 * peak_row["deaths"] / peak_row["population"]
    assert np.expm1(peak_row["y"]) == pytest.approx(expected_rate)


def test_covid_negative_death_counts_have_zero_rate():
    corrected_rows = datasets.covid().query("deaths < 0")
    assert "Spain" in set(corrected_rows["subject"])
    assert corrected_rows[["rate", "y"]].eq(0).all(axis=None)


def test_pbc_is_log_bilirubin_by_years():
    # The second row of R's survival::pbcseq has day 192 and bili 21.3.
    table = datasets.pbc()
    assert table.loc[1, ["t", "y"]].tolist() == pytest.approx([192 / 365.25, np.log(21.3)])
    arm_sizes = table.groupby("treatment")["subject"].nunique()
    assert arm_sizes.to_dict() == {"penicillamine": 158, "placebo": 154}


def test_weather_is_warmest_in_summer_and_coldest_in_the_arctic():
    table = datasets.weather()
    assert table.loc[table.groupby("subject")["y"].idxmax(), "t"].between(180, 230).all()
    assert table.groupby("group")["y"].mean().idxmin() == "arctic"


def test_growth_is_length_in_centimetres_by_days():
    table = datasets.growth()
    assert table.query("t < 14")["y"].mean() == pytest.approx(50, abs=2)
    assert table.query("350 < t < 380")["y"].mean() == pytest.approx(74, abs=2)
