"""`fit_all`, which fits every group as a target."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning, assert_names_values
from matplotlib import pyplot
from studies import compute_sine_mean, concat_groups, convert_to_dates, simulate_group

import fdmean

TIMES = [10, 45, 90]
# With this many groups, the sources' kernel weights are not refitted for each target.
SHARED_POOL_GROUP_COUNT = 12


def simulate_groups(group_count=3, **options):
    """Return groups "g0", "g1" and so on, with 20 subjects each and similar means."""
    means = [
        lambda t, phase=phase: compute_sine_mean(t) + np.sin(phase + t / 40) / 2
        for phase in range(group_count)
    ]
    groups = [
        simulate_group(f"g{index}", mean, 20, seed=index, **options)
        for index, mean in enumerate(means)
    ]
    return concat_groups(*groups)


@cache
def get_fits():
    return simulate_groups().fdmean.fit_all()


def assert_bands_close(actual_fit, expected_fit, tolerance=1e-6, t=TIMES):
    """Assert that estimates and standard errors differ by under `tolerance` standard errors."""
    actual = actual_fit.band(t)[["estimate", "se"]]
    expected = expected_fit.band(t)[["estimate", "se"]]
    assert ((actual - expected).abs().max(axis=1) < tolerance * expected["se"]).all()


def test_each_fit_matches_the_single_fit():
    single_fit = fdmean.fit(simulate_groups(), "g1")
    fit = get_fits()["g1"]
    assert list(get_fits()) == ["g0", "g1", "g2"]
    # The sources' pooled subject covariance includes the target only in `fit_all`.
    assert_bands_close(fit, single_fit, 0.1)
    assert re.sub(r"[\d.]+", "", str(fit)).split() == re.sub(r"[\d.]+", "", str(single_fit)).split()
    pd.testing.assert_frame_equal(fit.groups, single_fit.groups)
    tolerance = 0.1 * single_fit.band()["se"].max()
    pd.testing.assert_series_equal(fit.residuals(), single_fit.residuals(), atol=tolerance)
    loaded = fdmean.from_json(fit.to_json(), fit.to_arrays())
    assert set(loaded.plot_data()["sources"]["group"]) == {"g0", "g2"}


def test_many_groups_with_different_units_match_single_fits():
    rescaled_group = simulate_group("large", seed=9).assign(y=lambda rows: 5 * rows["y"])
    table = concat_groups(simulate_groups(SHARED_POOL_GROUP_COUNT), rescaled_group)
    fits = fdmean.fit_all(table)
    assert_bands_close(fits["g2"], fdmean.fit(table, "g2"), 0.25)
    assert_bands_close(fits["large"], fdmean.fit(table, "large"), 0.25)


# `fit_all` measures smoothness over the domain, a single fit mostly over its target's range.
@pytest.mark.parametrize("group_count", [4, SHARED_POOL_GROUP_COUNT])
def test_target_with_a_narrow_time_range_matches_single_fit(group_count):
    early_group = simulate_group("early", seed=9, span=(0, 40))
    table = concat_groups(simulate_groups(group_count), early_group)
    fit = fdmean.fit_all(table)["early"]
    assert_bands_close(fit, fdmean.fit(table, "early"), 0.5, [5, 20, 45, 90])


def test_sources_option_accepts_labels_and_references():
    t = np.arange(101)
    reference = fdmean.reference(pd.DataFrame({"t": t, "y": compute_sine_mean(t)}))
    table = simulate_groups(2)
    fits = fdmean.fit_all(table, sources=["g0", reference])
    assert list(fits.borrowing().index) == [("g0", "reference"), ("g1", "g0"), ("g1", "reference")]
    assert_bands_close(fits["g1"], fdmean.fit(table, "g1", sources=["g0", reference]), 0.1)
    assert fdmean.fit_all(table, sources=[]).summary().notes["Borrowing"].startswith("None")


def test_family_and_covariate_terms_are_chosen_per_group():
    table = simulate_groups(2)
    subject_index = pd.factorize(table["subject"])[0]
    in_second_group = table["group"] == "g1"
    table["site"] = np.array(["a", "b", "c"])[np.maximum(subject_index % 3, in_second_group)]
    table["dose"] = np.where(in_second_group, 1, subject_index % 5)
    table["w"] = 1 + subject_index % 2
    table["y"] = table["y"].mask(in_second_group, np.exp(3 * table["y"]))
    fits = fdmean.fit_all(table, covariates=["site", "dose"], weights="w", sources=[])
    assert list(fits.groups["family"]) == ["gaussian", "positive"]
    assert list(fits["g0"].effects().index) == ["site[b]", "site[c]", "dose"]
    domain = table["t"].agg(["min", "max"])
    single_fit = fdmean.fit(table, "g1", covariates="site", weights="w", sources=[], domain=domain)
    pd.testing.assert_frame_equal(fits["g1"].effects(), single_fit.effects())


def test_fit_with_baseline_and_clusters_matches_single_fit():
    table = simulate_groups(2, visits=[0, 10, 45, 70, 90])
    table["site"] = pd.factorize(table["subject"])[0] // 3
    single_fit = fdmean.fit(table, "g1", baseline=0, cluster="site")
    fits = fdmean.fit_all(table, baseline=0, cluster="site")
    assert "cluster" in fits.summary().notes["Estimate"]
    assert_bands_close(fits["g1"], single_fit, 0.25)
    assert fits["g1"].residuals().index.equals(single_fit.residuals().index)


def test_unfittable_group_is_reported_and_remains_a_source():
    empty_group = simulate_group("empty").assign(y=np.nan)
    single_row = simulate_group("lone", subjects=1).head(1)
    table = concat_groups(empty_group, simulate_groups(1), single_row)
    with assert_fit_warning("group-not-fitted") as records:
        fits = fdmean.fit_all(table)
    assert_names_values(records[0].message, "'lone'", "one distinct time")
    assert_names_values(records[1].message, "'empty'")
    assert list(fits) == ["g0"]
    assert list(fits["g0"].borrowing().index) == ["lone"]
    with pytest.raises(KeyError, match="'g0'"):
        fits["lone"]


def test_table_without_a_fittable_group_is_rejected():
    with assert_data_error("single-subject", "'lone'"):
        fdmean.fit_all(simulate_group("lone", subjects=1))


def test_local_method_is_rejected():
    with assert_data_error("unsupported-by-method", "local"):
        fdmean.fit_all(simulate_groups(), method="local")


def test_band_concatenates_the_bands_of_all_groups():
    fits = get_fits()
    band = fits.band(TIMES, simultaneous=True)
    assert list(band["group"]) == [label for label in fits for _ in TIMES]
    group_band = band[band["group"] == "g2"].drop(columns="group").reset_index(drop=True)
    assert group_band.equals(fits["g2"].band(TIMES, simultaneous=True))


def test_plot_has_one_panel_per_requested_group():
    figure = get_fits().plot(["g2", "g0"], style="journal")
    assert [ax.get_title() for ax in figure.axes] == ["g2", "g0"]
    assert len(figure.legends) == 1
    pyplot.close(figure)


def test_fits_round_trip_through_one_file_without_subject_ids(tmp_path):
    path = tmp_path / "all.json"
    get_fits().save(path)
    loaded = fdmean.load(path)
    assert loaded.band().equals(get_fits().band())
    assert str(loaded) == str(get_fits())
    assert "id-g" not in path.read_text()


def test_dask_matches_pandas_with_pass_count_independent_of_group_count(monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    from dask.callbacks import Callback

    from fdmean.preprocessing.backends import dask_blocks

    def fit_and_count_passes(table):
        passes = []
        with Callback(start=passes.append):
            return fdmean.fit_all(dd.from_pandas(table, 3)), len(passes)

    _, two_group_pass_count = fit_and_count_passes(convert_to_dates(simulate_groups(2)))
    _, four_group_pass_count = fit_and_count_passes(convert_to_dates(simulate_groups(4)))
    assert two_group_pass_count == four_group_pass_count

    table = concat_groups(simulate_groups(2), simulate_group("g05", subjects=60))
    monkeypatch.setattr(dask_blocks, "PARTITION_ROW_COUNT", 300)  # Group "g05" has 360 rows.
    dask_fits, _ = fit_and_count_passes(table)
    for label, pandas_fit in fdmean.fit_all(table).items():
        assert_bands_close(dask_fits[label], pandas_fit)
        assert_bands_close(dask_fits[label].target_only, pandas_fit.target_only)
