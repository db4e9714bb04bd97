"""The detail between subjects that dense rows show, in components, predictions and saved fits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdmean

TIMES = np.linspace(0, 1, 100)
PEAKS = np.exp(-0.5 * ((TIMES - np.array([[0.2], [0.45], [0.6], [0.8]])) / 0.025) ** 2)


def build_table(values, times=TIMES):
    subjects = np.repeat(np.arange(len(values)), len(times))
    return pd.DataFrame(
        {"subject": subjects, "t": np.tile(times, len(values)), "y": values.ravel()}
    )


def draw_curves(seed, subject_count):
    """Return the subjects' noise-free curves and their noisy rows."""
    rng = np.random.default_rng(seed)
    curves = rng.normal(5, [3, 1.8, 1, 0.5], (subject_count, 4)) @ PEAKS
    return curves, curves + rng.normal(0, 0.05, curves.shape)


def fit_values(values, times=TIMES):
    return fdmean.fit(build_table(values, times), family="gaussian")


@pytest.fixture(scope="module")
def fit():
    return fit_values(draw_curves(0, 80)[1])


def test_components_and_scores_match_those_of_the_sample(fit):
    curves, values = draw_curves(0, 80)
    eigenvalues, eigenvectors = np.linalg.eigh(np.cov(curves.T))
    expected_curves = eigenvectors[:, :-5:-1] * np.sqrt(len(TIMES))
    expected_scores = (curves - curves.mean(axis=0)) @ expected_curves / len(TIMES)
    components = fit.components(4)
    cosines = (components.predict(TIMES).to_numpy() * expected_curves).mean(axis=0)
    assert np.abs(cosines).min() > 0.97
    assert_allclose(components.variances, eigenvalues[:-5:-1] / len(TIMES), rtol=0.12)
    errors = components.scores(build_table(values)).to_numpy() * np.sign(cosines) - expected_scores
    assert (errors.std(axis=0) < 0.2 * expected_scores.std(axis=0)).all()


def test_first_component_of_counts_matches_that_of_their_means():
    rng = np.random.default_rng(0)
    means = 30 * np.exp(rng.normal(0, [0.5, 0.25, 0.15, 0.1], (80, 4)) @ PEAKS)
    eigenvalues, eigenvectors = np.linalg.eigh(np.cov(means.T))
    components = fdmean.fit(build_table(rng.poisson(means)), family="poisson").components(1)
    assert abs(np.corrcoef(components.predict(TIMES)["PC1"], eigenvectors[:, -1])[0, 1]) > 0.95
    assert components.variances.item() == pytest.approx(eigenvalues[-1] / len(TIMES), rel=0.25)


def test_more_than_eight_components_are_available_and_the_spurious_ones_are_small(fit):
    assert fit.components(12).shares.iloc[4:].sum() < 0.03


def test_predictions_follow_the_peaks_of_new_subjects(fit):
    curves, values = draw_curves(1, 20)
    predictions = fit.predict_subjects(build_table(values), TIMES)
    errors = predictions["estimate"] - curves.ravel()
    assert np.mean(errors**2) < 0.02 * curves.var(axis=0).mean()
    assert np.mean(np.abs(errors) < 2 * predictions["se"]) > 0.9


def test_loaded_fit_has_the_same_components_and_lends_the_detail(fit):
    loaded = fdmean.from_json(fit.to_json())
    assert loaded.components(4).curves.equals(fit.components(4).curves)
    factor = loaded.state.model.compute_subject_variation(np.array([0.2, 0.32])).covariance_factor
    peak_sd, trough_sd = np.linalg.norm(factor, axis=1)
    assert peak_sd > 2.2
    assert trough_sd < 0.4


def test_fewer_than_eight_subjects_save_no_detail():
    _, values = draw_curves(0, 7)
    assert fit_values(values).state.model.state.subject_detail is None


@pytest.mark.parametrize("visit_count", [5, 12, 60])
def test_levels_and_noise_give_no_detail(visit_count):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(40, 1)) + rng.normal(size=(40, visit_count))
        noisy_fit = fit_values(values, np.linspace(0, 1, visit_count))
        assert noisy_fit.state.model.state.subject_detail is None
