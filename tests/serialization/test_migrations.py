"""Fits of formats 1 and 2 keep their meaning in the current model."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from studies import FIXTURE_DIRECTORY, get_fit, simulate_group

import fdmean
from fdmean.serialization.codec import unpack_array

# What the last release of format 2 gave for these fixtures as sources, and as components.
RELEASED_USES = json.loads((FIXTURE_DIRECTORY / "released_uses.json").read_text())


def parse_saved_state(text):
    return json.loads(text, object_hook=unpack_array)["state"]


def read_model_before_and_after_migration(fixture_name):
    path = FIXTURE_DIRECTORY / f"v2/{fixture_name}.json"
    texts = [path.read_text(), fdmean.load(path).to_json()]
    return [parse_saved_state(text)["model"]["fit"] for text in texts]


def collect_curves(value):
    """Return every object of kind "curve" in plain data, ordered by its keys' path."""
    if isinstance(value, dict) and value["is"] == "curve":
        return [value]
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    items = value if isinstance(value, list) else []
    return [curve for item in items for curve in collect_curves(item)]


@pytest.mark.parametrize("name", ["weights", "local", "dropout", "clusters", "visits", "fits"])
def test_stored_curves_are_unchanged(name):
    path = FIXTURE_DIRECTORY / f"v2/{name}.json"
    released_curves = collect_curves(parse_saved_state(path.read_text()))
    migrated_curves = collect_curves(parse_saved_state(fdmean.load(path).to_json()))
    assert released_curves
    for released, migrated in zip(released_curves, migrated_curves, strict=True):
        for key, value in released.items():
            assert_array_equal(migrated[key], value)


@pytest.mark.parametrize("name", ["baseline", "cycle"])
def test_noise_variance_is_assigned_to_the_breaks_of_its_interval(name):
    released, migrated = read_model_before_and_after_migration(name)
    breaks = released["curve"]["knots"][3:-3]
    knots = released["random_effect_knots"]
    by_interval = released["noise_variance"]
    by_break = migrated["noise_variance"]
    is_knot = np.isin(breaks, knots)
    assert np.ptp(by_interval) > 0
    assert_allclose(by_break[~is_knot], by_interval[np.searchsorted(knots, breaks[~is_knot]) - 1])
    assert_allclose(by_break[is_knot][1:-1], (by_interval[1:] + by_interval[:-1]) / 2)
    end_values = by_interval[[0, -1]]
    assert_allclose(by_break[[0, -1]], end_values.mean() if name == "cycle" else end_values)


@pytest.mark.parametrize("name", ["weights", "without-rows"])
def test_templates_become_a_mean_and_covariances(name):
    released, migrated = (
        model["source_prior"] for model in read_model_before_and_after_migration(name)
    )
    weights = released["template_sets"][-1]
    templates = released["templates"].T
    templates = templates - templates.mean(axis=1, keepdims=True)
    mean = np.average(templates, axis=0, weights=weights)
    assert_allclose(migrated["mean"], mean, atol=1e-12)
    between_covariance = sum(np.outer(deviation, deviation) for deviation in templates - mean) / 2
    assert_allclose(migrated["between_covariance"], between_covariance, atol=1e-12)

    loadings = released["shared_error_loadings"]
    covariance = np.einsum("a,air,b,bjr->ij", weights, loadings, weights, loadings)
    covariance += np.einsum("a,aij->ij", weights**2, released["template_covariances"])
    assert_allclose(migrated["covariance"], covariance, atol=1e-12)
    assert_allclose(migrated["missing_se_fraction"], weights @ released["unproven"])
    assert migrated["source_count"] == 3


def test_migrated_prior_has_one_offset_for_each_kernel():
    _, migrated = read_model_before_and_after_migration("spline")
    current = parse_saved_state(get_fit().to_json())["model"]["fit"]
    offsets = migrated["source_prior"]["log_weight_offsets"]
    assert offsets.shape == current["source_prior"]["log_weight_offsets"].shape


@pytest.mark.parametrize("version", [1, 2])
def test_outcome_moments_are_recovered_from_the_standardization(version):
    state = fdmean.load(FIXTURE_DIRECTORY / f"v{version}/constant.json").state
    assert state.metadata.outcome_moments == (7, 0)


@pytest.mark.parametrize("fixture_name", RELEASED_USES)
def test_migrated_fit_serves_as_a_source(fixture_name):
    source = fdmean.load(FIXTURE_DIRECTORY / f"{fixture_name}.json")
    table = simulate_group("new", subjects=10, visits=3, seed=9)
    if fixture_name.endswith("weights"):
        table["y"] *= 10
    fit = fdmean.fit(table, "new", sources=[source])
    band = fit.band([30, 50, 70, 90])  # Near the rows. In a gap, the current band is wider.
    released = RELEASED_USES[fixture_name]
    assert fit.borrowing()["share"].item() > 0.5
    assert np.abs((band["estimate"] - released["estimate"]) / released["se"]).max() < 0.75
    assert_allclose(band["se"], released["se"], rtol=1 / 3)


@pytest.mark.parametrize("fixture_name", RELEASED_USES)
def test_migrated_fit_gives_its_released_first_component(fixture_name):
    components = fdmean.load(FIXTURE_DIRECTORY / f"{fixture_name}.json").components(1)
    expected = RELEASED_USES[fixture_name]["component_variance"]
    assert_allclose(components.variances, expected, rtol=1e-6)
