"""The covariance that is pooled over the sources' subjects."""

import numpy as np
from numpy.testing import assert_allclose

from fdmean.core.families import GAUSSIAN
from fdmean.core.sample import build_sample_from_arrays
from fdmean.estimators.spline.likelihood.sample_reducer import SampleReducer
from fdmean.estimators.spline.sources.providers import NO_EXTERNAL_SOURCES


def test_pooled_covariance_is_recovered_across_groups_of_different_scales():
    rng = np.random.default_rng(0)
    group_scales = np.geomspace(0.3, 3, 16)
    shape = (len(group_scales), 200, 9)  # Groups, subjects, visits.
    group, subject, visit = np.indices(shape)
    t = visit / visit.max()
    level, slope = rng.normal(size=(2, *shape[:2], 1))
    errors = 0.7 * level + 1.5 * slope * t + 0.4 * rng.normal(size=shape)
    y = np.sin(5 * t + group) + group_scales[group] * errors
    sample = build_sample_from_arrays(subject.ravel(), t.ravel(), y.ravel(), group.ravel())
    reducer = SampleReducer(sample, 0, GAUSSIAN, False)
    basis = NO_EXTERNAL_SOURCES.choose_basis(reducer, None)
    y_variances = np.array([scaling.scale**2 for scaling in reducer.scalings])
    pooled = reducer.fit_source_models(basis, np.arange(len(group_scales)), y_variances)

    # Nine visits hardly separate eight random effects from noise, so their sum is compared.
    visits = t[0, 0]
    random_design = basis.evaluate_linear_basis(visits)
    visit_breaks = np.abs(visits[:, None] - basis.breaks).argmin(axis=1)
    expected_covariance = 0.7**2 + 1.5**2 * np.outer(visits, visits) + 0.4**2 * np.eye(len(visits))
    for model, y_variance, scale in zip(pooled.models, y_variances, group_scales, strict=True):
        noise_variance = model.covariance.noise_variance[0, visit_breaks]
        covariance = random_design @ model.covariance.random_covariance[0] @ random_design.T
        covariance += np.diag(noise_variance)
        ratios = covariance * y_variance / scale**2 / expected_covariance
        # A group's scale rests on its 200 subjects, with a relative error of about 7%. The shape
        # rests on all 3,200.
        assert_allclose(ratios.mean(), 1, rtol=0.3)
        assert_allclose(ratios, ratios.mean(), rtol=0.12)
        assert_allclose(noise_variance.mean() * y_variance / scale**2, 0.4**2, rtol=0.3)
