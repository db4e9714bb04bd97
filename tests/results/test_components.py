"""Functional principal components."""

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from numpy.testing import assert_allclose
from studies import get_fit, simulate_group

import fdmean

SCORE_SD = np.array([2.0, 1.0])


def evaluate_eigenfunctions(t):
    """Return two periodic functions that are orthonormal on [0, 1], shape (len(t), 2)."""
    return np.column_stack([np.ones_like(t), np.sqrt(2) * np.sin(2 * np.pi * t)])


def simulate_components(subject_count=300, visit_count=6):
    """Return a table and its subjects' true scores, shape (subject_count, 2)."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(subject_count, 2)) * SCORE_SD
    t = rng.random(subject_count * visit_count)
    subject_index = np.arange(subject_count).repeat(visit_count)
    deviations = (evaluate_eigenfunctions(t) * scores[subject_index]).sum(axis=1)
    y = np.cos(2 * np.pi * t) + deviations + rng.normal(0, 0.3, len(t))
    return pd.DataFrame({"subject": subject_index, "t": t, "y": y}), scores


@pytest.mark.parametrize("method", ["spline", fdmean.Spline(period=1)])
def test_known_components_and_scores_are_recovered(method):
    table, scores = simulate_components()
    components = fdmean.fit(table, method=method).components(2)
    expected = evaluate_eigenfunctions(components.curves.index.to_numpy())
    signs = np.sign((components.curves * expected).sum()).to_numpy()
    assert np.sqrt(((components.curves * signs - expected) ** 2).mean()).max() < 0.12
    assert_allclose(components.variances, scores.var(axis=0), rtol=0.1)
    assert_allclose(components.shares, [0.8, 0.2], atol=0.04)
    assert ((components.scores(table) * signs - scores).std() < 0.3).all()


def test_components_are_smooth_orthonormal_and_reconstruct_subjects():
    table, _ = simulate_components(60)
    fit = fdmean.fit(table)
    components = fit.components(6)
    t = np.linspace(table["t"].min(), table["t"].max(), 801)
    curves = components.predict(t).to_numpy()
    assert_allclose(curves.T @ curves / len(t), np.eye(6), atol=0.03)
    curvature = np.abs(np.diff(curves[:, 1], 2))
    assert curvature.max() < 5 * curvature.mean()
    reconstructed = fit.predict(t).to_numpy() + components.scores(table).to_numpy() @ curves.T
    predicted = fit.predict_subjects(table, t)["estimate"].to_numpy().reshape(reconstructed.shape)
    assert np.std(reconstructed - predicted) < 0.05 * predicted.std()


def test_components_with_a_log_link_are_on_the_outcome_scale():
    covid = fdmean.datasets.covid()
    states = covid[covid["group"] == "us-states"]
    wide = states.pivot(index="subject", columns="t", values="y")
    eigenvalues, eigenvectors = np.linalg.eigh(wide.cov())
    components = fdmean.fit(states, family="positive").components(2)
    assert_allclose(components.variances, eigenvalues[:-3:-1] / wide.shape[1], rtol=0.2)
    first_scores = components.scores(states).loc[wide.index, "PC1"]
    assert abs(np.corrcoef(first_scores, wide @ eigenvectors[:, -1])[0, 1]) > 0.97


def test_loaded_fit_computes_and_plots_components():
    components = fdmean.from_json(get_fit().to_json()).components()
    assert components.curves.equals(get_fit().components(3).curves)
    legend = [text.get_text() for text in components.plot().get_legend().get_texts()]
    assert legend == [f"{name} ({share:.1%})" for name, share in components.shares.items()]
    assert f"{components.shares.sum():.1%}" in str(components)
    with assert_fit_warning("other-groups", "'s'"):
        components.scores(simulate_group("s"))


@pytest.mark.parametrize("component_count", [0, 1.5, 1000])
def test_invalid_component_count_is_rejected(component_count):
    with assert_data_error("invalid-argument", "k "):
        get_fit().components(component_count)


def test_constant_outcome_has_no_components():
    with assert_data_error("constant-outcome"):
        fdmean.fit(simulate_group("a").assign(y=7.0)).components()
