"""Small seeded studies for the tests of the analyses."""

import numpy as np
import pandas as pd


def evaluate_sine(t):
    return np.sin(2 * np.pi * t)


def simulate_group(label, seed, subjects=25, visits=6, mean=evaluate_sine, common=False, noise=0.5):
    """Return subjects with a random level and slope about `mean`."""
    rng = np.random.default_rng([seed, *label.encode()])
    t = np.sort(rng.uniform(size=(subjects, visits)))
    if common:
        t = np.tile(np.linspace(0, 1, visits), (subjects, 1))
    level, slope = 0.7 * rng.standard_normal((2, subjects, 1))
    y = mean(t) + level + slope * t + noise * rng.standard_normal(t.shape)
    ids = np.repeat([f"{label}{i}" for i in range(subjects)], visits)
    return pd.DataFrame({"subject": ids, "group": label, "t": t.ravel(), "y": y.ravel()})


def concatenate_groups(*groups):
    return pd.concat(groups, ignore_index=True)


def build_dense_matrices(fit, t):
    """Return the dense mean basis, random-effect basis and noise variances at `t`."""
    basis = fit.basis
    knots = basis.breaks[basis.random_knot_indices]
    random_basis = np.column_stack([np.interp(t, knots, row) for row in np.eye(len(knots))])
    nearest_break = np.abs(t[:, None] - basis.breaks).argmin(axis=1)
    return (
        basis.build_spline(np.eye(basis.size))(t),
        random_basis,
        fit.subject_covariance.noise_variance[0, nearest_break],
    )
