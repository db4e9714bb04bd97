import numpy as np
from analysis_studies import build_dense_matrices, simulate_group

from fdmean.core.sample import build_sample_from_arrays
from fdmean.estimators.spline.estimator import fit_spline
from fdmean.estimators.spline.postfit.prediction import predict_subject_curves


def test_subject_prediction_matches_conditional_normal_distribution():
    data = simulate_group("a", 0, 40)
    fit = fit_spline(
        build_sample_from_arrays(np.arange(40).repeat(6), data["t"].values, data["y"].values)
    )
    observed_times = np.array([0.1, 0.33, 0.8])
    y = np.array([1.0, 2.5, -0.4])
    t = np.array([0.2, 0.5, 0.95])
    block = build_sample_from_arrays(np.zeros(3, int), observed_times, y).collect_block()
    (estimate,), (se,) = predict_subject_curves(fit, block, t)

    (b, z, noise), (b_new, z_new, _) = (
        build_dense_matrices(fit, observed_times),
        build_dense_matrices(fit, t),
    )
    curve, centre, scale = (
        fit.subject_covariance.random_covariance[0],
        fit.scaling.center,
        fit.scaling.scale,
    )
    gain = z_new @ curve @ z.T @ np.linalg.inv(z @ curve @ z.T + np.diag(noise))
    expected = fit.curve(t) + gain @ (y - centre - scale * b @ fit.coefficients)
    conditional_variance = np.diag((z_new - gain @ z) @ curve @ z_new.T)
    mean_variance = (((b_new - gain @ b) @ fit.covariance_factor) ** 2).sum(axis=1)
    interpolation_variance = fit.subject_covariance.compute_interpolation_variance()[
        0, fit.basis.locate_random_intervals(*fit.basis.locate(t))[0]
    ]
    np.testing.assert_allclose(estimate, expected, atol=1e-7)
    np.testing.assert_allclose(
        se,
        scale * np.sqrt(conditional_variance + mean_variance + interpolation_variance),
        rtol=1e-6,
    )
