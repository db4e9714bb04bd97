"""No saved array reproduces one source subject.

One subject gets a random signature on top of its smooth curve. Each saved array is reduced to the
curves that a reader could extract, their smooth part is removed, and the rest is correlated with
the signature. The correlation ignores scale, because a reader can magnify a faint copy.
"""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline

import fdmean
from fdmean.serialization.codec import unpack_array

TIMES = np.linspace(0, 1, 43)
SMOOTH_MODES = np.cos(np.pi * np.outer(np.arange(8), TIMES))
EARLY_VISIT_COUNT = 6  # The visits in the first interval of the random effects.
MAX_CORRELATION = 0.7  # Unrelated arrays reach about 0.5, and an unguarded one about 1.
COVARIANCE_KEYS = ["covariance", "between_covariance", "subject_covariance"]

pytestmark = pytest.mark.filterwarnings("ignore::fdmean.FitWarning")


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


def simulate_curves(rng, subject_count):
    """Return smooth random curves plus noise of SD 0.1, (subject_count, visits)."""
    smooth_curves = 0.4 * rng.normal(size=(subject_count, len(SMOOTH_MODES))) @ SMOOTH_MODES
    return 10 + np.sin(5 * TIMES) + smooth_curves + rng.normal(0, 0.1, smooth_curves.shape)


def simulate_marked_source(rng, subject_count, signature_sd=3.0):
    """Return a source's curves, and the signature that is part of the first one."""
    curves = simulate_curves(rng, subject_count)
    signature = rng.normal(0, signature_sd, len(TIMES))
    curves[0] += signature
    return curves, signature


def build_table(rng, **source_curves):
    """Return a long table of the sources and a sparse group "target". NaN is a missed visit."""
    target_curves = simulate_curves(rng, 20)
    target_curves[rng.random(target_curves.shape) > 0.1] = np.nan
    tables = []
    for label, curves in {"target": target_curves, **source_curves}.items():
        subject_ids = np.repeat([f"{label}-{index}" for index in range(len(curves))], len(TIMES))
        times = np.tile(TIMES, len(curves))
        columns = {"subject": subject_ids, "group": label, "t": times, "y": curves.ravel()}
        tables.append(pd.DataFrame(columns).dropna())
    return pd.concat(tables, ignore_index=True)


def read_saved_model(fit):
    return json.loads(fit.to_json(), object_hook=unpack_array)["state"]["model"]["fit"]


def fit_and_read_model(rng, **source_curves):
    return read_saved_model(fdmean.fit(build_table(rng, **source_curves), "target"))


def compute_correlations(model, signature, first_visit=0):
    """Return each saved array's largest absolute correlation with `signature`, by key."""
    times = TIMES[first_visit:]
    modes = SMOOTH_MODES[:, first_visit:].T
    projection = np.eye(len(times)) - modes @ np.linalg.pinv(modes)
    design = projection @ BSpline.design_matrix(times, model["curve"]["knots"], 3, True).toarray()
    knots = model["random_effect_knots"]
    linear_design = np.column_stack([np.interp(times, knots, row) for row in np.eye(len(knots))])

    def extract_eigenvectors(basis, covariance):
        eigenvalues, eigenvectors = np.linalg.eigh(basis @ covariance @ basis.T)
        return eigenvectors.T[-3:][eigenvalues[-3:] > 1e-12 * np.trace(covariance)]

    root = model["curve"]["covariance_root"]
    random_covariance = model["random_effect_covariance"]
    curves = {
        "covariance_root": extract_eigenvectors(design, root @ root.T),
        "random_effects": extract_eigenvectors(projection @ linear_design, random_covariance),
    }
    if prior := model["source_prior"]:
        curves["mean"] = [design @ prior["mean"]]
        for key in COVARIANCE_KEYS:
            if prior[key] is not None:
                curves[key] = extract_eigenvectors(design, prior[key])
    rough_signature = projection @ signature[first_visit:]
    return {
        key: max((abs(np.corrcoef(row, rough_signature)[0, 1]) for row in rows), default=0)
        for key, rows in curves.items()
    }


def assert_signature_hidden(model, signature, first_visit=0, group_mean_keys=()):
    """Check every array except `group_mean_keys`, which may hold a mean of three or more."""
    correlations = compute_correlations(model, signature, first_visit)
    leaks = {key: value for key, value in correlations.items() if value > MAX_CORRELATION}
    assert set(leaks) <= set(group_mean_keys), leaks


def test_source_with_one_subject_after_first_visit_is_not_saved(rng):
    curves, signature = simulate_marked_source(rng, 3)
    curves[1:, 1:] = np.nan
    model = fit_and_read_model(rng, marked=curves)
    assert model["source_prior"] is None
    assert_signature_hidden(model, signature)


@pytest.mark.parametrize(
    ("subject_count", "signature_sd"), [(8, 3), (8, 0.6), (30, 0.6), (60, 0.3)]
)
def test_outlying_subject_is_not_an_eigenvector(rng, subject_count, signature_sd):
    curves, signature = simulate_marked_source(rng, subject_count, signature_sd)
    model = fit_and_read_model(rng, marked=curves)
    assert model["source_prior"]["subject_covariance"] is not None
    assert_signature_hidden(model, signature, group_mean_keys=["mean", "between_covariance"])


@pytest.mark.parametrize("subject_count", [1, 2])
def test_source_of_one_or_two_subjects_is_omitted_beside_a_large_source(rng, subject_count):
    curves, signature = simulate_marked_source(rng, subject_count)
    model = fit_and_read_model(rng, marked=curves, large=simulate_curves(rng, 30))
    assert model["source_prior"]["source_count"] == 1
    assert_signature_hidden(model, signature)


def test_many_tiny_sources_are_saved_only_through_the_population_curve(rng):
    curves, signature = simulate_marked_source(rng, 6)
    tiny_sources = {f"tiny{index}": curve[None] for index, curve in enumerate(curves)}
    model = fit_and_read_model(rng, **tiny_sources, large=simulate_curves(rng, 30))
    prior = model["source_prior"]
    assert prior["source_count"] == 7
    assert np.linalg.matrix_rank(prior["between_covariance"]) == 1
    assert_signature_hidden(model, signature)


def test_tiny_sources_with_few_rows_do_not_hide_one_with_many(rng):
    curves = simulate_curves(rng, 3)
    curves[1:, np.arange(len(TIMES)) % 6 != 3] = np.nan
    model = fit_and_read_model(rng, dense=curves[:1], sparse=curves[1:2], other=curves[2:])
    assert model["source_prior"] is None


@pytest.mark.parametrize("has_other_source", [False, True])
def test_subject_followed_longer_than_the_rest_is_withheld(rng, has_other_source):
    curves, signature = simulate_marked_source(rng, 30, signature_sd=6)
    curves[1:, EARLY_VISIT_COUNT:] = np.nan
    other_sources = {"large": simulate_curves(rng, 30)} if has_other_source else {}
    model = fit_and_read_model(rng, marked=curves, **other_sources)
    assert model["source_prior"]["source_count"] == 1 + has_other_source
    assert_signature_hidden(model, signature, EARLY_VISIT_COUNT)


def test_late_visits_of_four_subjects_stay_out_of_the_subject_covariance(rng):
    curves = simulate_curves(rng, 30)
    signature = rng.normal(0, 1, len(TIMES))
    curves[:4] += np.outer([1, -1, 1, -1], signature)
    curves[4:, EARLY_VISIT_COUNT:] = np.nan
    assert_signature_hidden(fit_and_read_model(rng, marked=curves), signature, EARLY_VISIT_COUNT)


@pytest.mark.parametrize("large_source_count", [2, 10])
def test_fit_all_omits_a_tiny_source_whose_only_cover_is_the_target(rng, large_source_count):
    curves, signature = simulate_marked_source(rng, 1)
    sources = {f"large{index}": simulate_curves(rng, 10) for index in range(large_source_count)}
    fits = fdmean.fit_all(build_table(rng, marked=curves, pair=simulate_curves(rng, 2), **sources))
    covered_model = read_saved_model(fits["large0"])
    exposed_model = read_saved_model(fits["pair"])
    assert covered_model["source_prior"]["source_count"] == large_source_count + 2
    assert exposed_model["source_prior"]["source_count"] == large_source_count + 1
    assert_signature_hidden(covered_model, signature)
    assert_signature_hidden(exposed_model, signature)
