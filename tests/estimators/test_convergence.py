"""Each estimator reports whether its iteration converged, and its iteration count."""

import numpy as np
import pandas as pd
import pytest

import fdmean
from fdmean.core.families import GAUSSIAN, POISSON
from fdmean.core.sample import build_sample_from_arrays
from fdmean.estimators.spline import irls
from fdmean.estimators.spline.estimator import fit_spline


def simulate_counts():
    rng = np.random.default_rng(0)
    subject = np.arange(40).repeat(4)
    t = np.tile(np.linspace(0, 1, 4), 40)
    y = rng.poisson(np.exp(1 + t + rng.normal(0, 0.4, 40)[subject])).astype(float)
    return subject, t, y


def test_identity_link_converges_in_one_iteration():
    fit = fit_spline(build_sample_from_arrays(*simulate_counts()), family=GAUSSIAN)
    assert (fit.converged, fit.iteration_count) == (True, 1)


def test_irls_is_not_converged_when_limited_to_fewer_iterations_than_it_needs(monkeypatch):
    sample = build_sample_from_arrays(*simulate_counts())
    fit = fit_spline(sample, family=POISSON)
    assert fit.converged
    limit = fit.iteration_count - 1
    monkeypatch.setattr(irls, "MAX_IRLS_ITERATIONS", limit)
    truncated_fit = fit_spline(sample, family=POISSON)
    assert (truncated_fit.converged, truncated_fit.iteration_count) == (False, limit)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_mmrm_reports_reml_and_gee_iterations(family):
    subject, t, y = simulate_counts()
    table = pd.DataFrame({"subject": subject, "group": subject % 2, "t": t, "y": y})
    contrast = fdmean.compare(table, 0, 1, method="visits", family=family).state.contrast
    assert contrast.converged
    assert contrast.iteration_count > 1
