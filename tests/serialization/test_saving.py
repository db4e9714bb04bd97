"""Saving and loading results: round trips, corrupt files, privacy and reattached rows."""

import errno
import json
import os

import numpy as np
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.interpolate import BSpline
from studies import (
    compute_sine_mean,
    concat_groups,
    get_comparison,
    get_fit,
    simulate_group,
    simulate_study,
)
from write_fixtures import build_cases, compute_outputs

import fdmean
from fdmean import DataError
from fdmean.serialization.codec import pack_array, unpack_array
from fdmean.serialization.json_format import FORMAT_VERSION, compute_checksum


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.json"


def collect_floats(value):
    """Return every float in nested dictionaries, lists and arrays."""
    if isinstance(value, np.ndarray):
        return value.ravel().tolist() if value.dtype == float else []
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [number for item in items for number in collect_floats(item)]
    return [value] if isinstance(value, float) else []


def read_saved_state(result):
    """Return the "state" object of the JSON of `result`, with arrays decoded."""
    return json.loads(result.to_json(), object_hook=unpack_array)["state"]


def create_edited_json(edit_state):
    """Return the JSON of a fit, with `edit_state` applied to its state and a valid checksum."""
    document = json.loads(get_fit().to_json())
    edit_state(document["state"])
    return json.dumps(document | {"sha256": compute_checksum(document["state"])})


@pytest.mark.parametrize("numbers", [[1 / 3, 5e-324, -1e308], [[np.pi, np.inf], [np.nan, 0.1]]])
def test_array_round_trip_through_strict_json_is_exact(numbers):
    text = json.dumps(np.array(numbers), default=pack_array, allow_nan=False)
    assert_allclose(json.loads(text, object_hook=unpack_array), numbers, rtol=0)


def test_loaded_fit_gives_identical_outputs(path):
    get_fit().save(path)
    loaded = fdmean.load(path)
    for query in (
        lambda fit: fit.band(simultaneous=True),
        lambda fit: fit.target_only.band(),
        lambda fit: fit.derivative().band(),
        lambda fit: fit.peak(),
        lambda fit: fit.groups,
        lambda fit: fit.borrowing(),
        lambda fit: fit.plan(20, 4),
        lambda fit: fit.predict_subjects(simulate_group("a", subjects=2), 50),
    ):
        assert_frame_equal(query(loaded), query(get_fit()), check_exact=True)
    assert str(loaded) == str(get_fit())
    assert loaded.to_json() == path.read_text()
    assert set(loaded.plot_data()) == {"labels", "curve", "followed", "target_only"}


def test_local_fit_round_trip():
    loaded = fdmean.from_json(get_fit("local").to_json())
    assert loaded.predict().equals(get_fit("local").predict())
    assert str(loaded) == str(get_fit("local"))


def test_comparison_round_trip():
    assert fdmean.from_json(get_comparison().to_json()).p_value == get_comparison().p_value


def test_periodic_fit_round_trip():
    fit = fdmean.fit(simulate_study(), "a", method=fdmean.Spline(period=40))
    assert_frame_equal(fdmean.from_json(fit.to_json()).band(), fit.band())


def test_loaded_fit_rejects_methods_that_need_rows():
    with assert_data_error("rows-unavailable"):
        fdmean.from_json(get_fit().to_json()).validate()
    with assert_data_error("rows-unavailable"):
        fdmean.from_json(get_fit("local").to_json()).local_fits()


def test_rows_can_be_reattached_as_lists():
    rows = {name: array.tolist() for name, array in get_fit().to_arrays().items()}
    loaded = fdmean.from_json(get_fit().to_json(), rows)
    assert_frame_equal(loaded.validate(), get_fit().validate())
    for name, table in get_fit().plot_data().items():
        assert_frame_equal(loaded.plot_data()[name], table)
    other_fit = fdmean.fit(simulate_group("a", subjects=9))
    with assert_data_error("mismatched-rows"):
        fdmean.from_json(get_fit().to_json(), other_fit.to_arrays())


@pytest.mark.parametrize("method", ["spline", "local"])
def test_file_contains_no_subject_ids_or_rows(method):
    text = get_fit(method).to_json()
    table = simulate_study()
    numbers = collect_floats(json.loads(text, object_hook=unpack_array))
    assert "id-" not in text
    assert len(numbers) > 20
    assert not np.isin(table["y"], numbers).any()
    # Only each group's first and last time is saved.
    assert (np.isin(table["t"], numbers) | np.isin(table["t"] / 100, numbers)).sum() <= 4


def test_file_size_is_independent_of_subject_count():
    small_fit = fdmean.fit(simulate_group("a", subjects=2000))
    large_fit = fdmean.fit(simulate_group("a", subjects=20000))
    assert len(large_fit.to_json()) < 1.1 * len(small_fit.to_json())


@pytest.mark.parametrize(
    ("corrupt_text", "code"),
    [
        (lambda text: text[: len(text) // 2], "damaged-file"),
        (lambda text: "", "damaged-file"),
        (lambda text: "[1, 2]", "not-a-saved-fit"),
        (
            lambda text: text.replace(f'"version": {FORMAT_VERSION}', '"version": 999'),
            "newer-format",
        ),
        (lambda text: text.replace('"layout"', '"other"'), "damaged-file"),
        (lambda text: text.replace('"is": "curve"', '"is": "Unknown"'), "damaged-file"),
        (lambda text: text.replace('"base64": "', '"base64": "A'), "damaged-file"),
    ],
)
def test_corrupt_file_is_rejected_by_name(path, corrupt_text, code):
    path.write_text(corrupt_text(get_fit().to_json()))
    with assert_data_error(code, path.name):
        fdmean.load(path)


def test_failed_save_keeps_existing_file_and_leaves_no_temporary_file(path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match=r"fit\.json"):
        get_fit().save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_overwriting_a_file_preserves_its_permissions(path):
    path.touch(mode=0o600)
    get_fit().save(path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_changed_character_is_detected_or_has_no_effect():
    text = get_fit().to_json()
    rng = np.random.default_rng(0)
    rejection_count = 0
    for index in [*range(0, 3000, 29), *rng.integers(len(text), size=100)]:
        replacement = "2" if text[index] != "2" else "3"
        changed_text = text[:index] + replacement + text[index + 1 :]
        try:
            assert fdmean.from_json(changed_text).to_json() == text
        except DataError:
            rejection_count += 1
    assert rejection_count > 190


def test_whitespace_and_key_order_are_ignored():
    document = json.loads(get_fit().to_json())
    text = json.dumps(document, sort_keys=True, indent=4).replace("\n", "\r\n")
    assert fdmean.from_json(text).to_json() == get_fit().to_json()


def test_key_with_a_default_may_be_absent():
    text = create_edited_json(lambda state: state["setting"]["layout"]["columns"].pop("weights"))
    assert fdmean.from_json(text).to_json() == get_fit().to_json()


def test_unknown_key_is_reported_as_newer_format():
    text = create_edited_json(lambda state: state["model"]["fit"].update(novelty=1))
    with assert_data_error("newer-format", "novelty"):
        fdmean.from_json(text)


def test_documented_formula_reproduces_estimate_and_standard_error():
    state = read_saved_state(get_fit())
    axis = state["setting"]["layout"]["time_axis"]
    curve = state["model"]["fit"]["curve"]
    t = np.array([10.0, 50, 90])
    unit_times = (t - axis["start"]) / (axis["end"] - axis["start"])
    basis = BSpline.design_matrix(unit_times, curve["knots"], curve["degree"])
    assert_allclose(basis @ curve["coefficients"], get_fit().predict(t))
    se = np.linalg.norm(basis @ curve["covariance_root"], axis=1)
    assert_allclose(se, get_fit().band(t)["se"])


def test_saved_variances_are_in_units_of_y():
    model = read_saved_state(fdmean.fit(simulate_group("a", subjects=400)))["model"]["fit"]
    assert_allclose(model["noise_variance"].mean(), 0.3**2, rtol=0.2)
    assert_allclose(model["random_effect_covariance"].mean(), 0.3**2, rtol=0.2)


def test_non_finite_and_non_ascii_labels_are_saved_as_strict_json():
    table = simulate_study().assign(group=lambda rows: np.where(rows["group"] == "a", 1.5, np.inf))
    text = fdmean.fit(table.rename(columns={"y": "é"}), 1.5, y="é").to_json()
    json.loads(text.encode("ascii"), parse_constant=pytest.fail)
    assert list(fdmean.from_json(text).groups.index) == [1.5, "inf"]


def compute_oscillating_mean(t):
    return compute_sine_mean(t) + np.sin(t / 3)


def simulate_dense_source(label, seed, subjects=1):
    """Return a small source, observed so densely that its mean would reveal its subjects."""
    return simulate_group(label, compute_oscillating_mean, subjects, np.linspace(0, 100, 150), seed)


SMALL_SOURCES = {
    "one subject": lambda: [simulate_dense_source("p", 1)],
    "two subjects": lambda: [simulate_dense_source("p", 1, 2)],
    "two sources": lambda: [simulate_dense_source("p", 1), simulate_dense_source("q", 2)],
    "with sparse sources": lambda: [
        simulate_dense_source("p", 1),
        *(simulate_group(f"q{i}", subjects=1, visits=2, seed=i) for i in range(4)),
    ],
    "with large sources": lambda: [
        simulate_dense_source("p", 1),
        *(
            simulate_group(f"s{i}", subjects=40, visits=np.linspace(0, 100, 6), seed=i)
            for i in (2, 3)
        ),
    ],
    "dominant weight": lambda: [
        simulate_dense_source("p", 1).assign(w=1e4),
        simulate_group("p", subjects=9, visits=40).assign(
            subject=lambda rows: rows["subject"] + "+"
        ),
    ],
}


@pytest.mark.parametrize("name", SMALL_SOURCES)
def test_saved_prior_does_not_reveal_one_or_two_subjects(name):
    target = simulate_group("a", compute_oscillating_mean, 10, 3).assign(w=1.0)
    table = concat_groups(target, *SMALL_SOURCES[name]()).fillna({"w": 1})
    fit = fdmean.fit(table, "a", weights="w")
    loaded = fdmean.from_json(fit.to_json())
    model = read_saved_state(fit)["model"]["fit"]
    fit_without_source = fdmean.fit(table[table["group"] != "p"], "a", weights="w")
    assert (fit.predict([30, 50, 70]) - fit_without_source.predict([30, 50, 70])).abs().max() > 0.01
    assert_frame_equal(loaded.plan(20, 4, "common"), fit.plan(20, 4, "common"), check_exact=True)
    if name == "with large sources":
        t = np.linspace(0, 100, 200)
        prior = model["source_prior"]
        variances, directions = np.linalg.eigh(prior["between_covariance"])
        coefficients = np.column_stack([prior["mean"], directions * np.sqrt(np.abs(variances))])
        curves = BSpline(model["curve"]["knots"], coefficients, 3)(t / 100)
        terms = np.column_stack([np.sin(t / 3), np.vander(t / 100, 5)])
        amplitude = np.linalg.lstsq(terms, curves)[0][0]  # It is 1 in source "p".
        assert np.abs(amplitude).max() < 0.1
    else:
        assert model["source_prior"] is None
        assert not fit.plan(20, 4, "common")["sources"].any()
        assert fit.validate()["verdict"].item() == "sources too small to test"


def test_many_small_sources_are_saved_in_aggregate():
    sources = [simulate_dense_source(f"p{index}", index + 1) for index in range(12)]
    fit = fdmean.fit(concat_groups(simulate_group("a"), *sources), "a")
    assert fdmean.from_json(fit.to_json()).plan(20, 4)["sources"].any()


@pytest.mark.parametrize("method", ["spline", "local"])
@pytest.mark.parametrize("changed_group", ["a", "s"])
def test_rows_of_equal_shape_from_another_fit_are_rejected(method, changed_group):
    table = simulate_study()
    in_group = table["group"] == changed_group
    table.loc[in_group, "y"] = table.loc[in_group, "y"].to_numpy()[::-1]
    other_fit = fdmean.fit(table, "a", method=method, domain=(0, 100))
    with assert_data_error("mismatched-rows"):
        fdmean.from_json(get_fit(method).to_json(), other_fit.to_arrays())


def test_rows_without_a_fingerprint_are_matched_by_their_moments():
    def export_without_fingerprint(fit):
        return {name: array for name, array in fit.to_arrays().items() if name != "fit"}

    loaded = fdmean.from_json(get_fit().to_json(), export_without_fingerprint(get_fit()))
    assert loaded.validate().equals(get_fit().validate())
    other_fit = fdmean.fit(simulate_study().eval("y = y + 0.01"), "a", domain=(0, 100))
    with assert_data_error("mismatched-rows"):
        fdmean.from_json(get_fit().to_json(), export_without_fingerprint(other_fit))


@pytest.mark.parametrize("name", ["weights", "cycle", "binary", "without-rows", "adjusted"])
def test_loaded_fit_plans_and_predicts_exactly_like_the_fresh_fit(name):
    create_table, fit_table = build_cases()[name]
    table = create_table()
    fit = fit_table(table)
    loaded = fdmean.from_json(fit.to_json(), fit.to_arrays())
    assert compute_outputs(loaded, table, False) == compute_outputs(fit, table, False)
    assert loaded.to_json() == fit.to_json()
