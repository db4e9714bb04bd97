"""Simulate randomized trials with a visit schedule."""

import numpy as np
import pandas as pd
from scipy.special import expit

WEEKS = np.array([0, 1, 2, 4, 6, 8, 12, 16, 24])


def simulate_trial(
    seed=0, subjects=(30, 30), visits=4, dropout=0.1, missed=0.0, spread=1.0, effect=0.0
):
    """Return arms "a", "b", ...; arm "a" has the `effect` and `spread` times the deviations.

    The dropout hazard increases with the last value. The stored reference values depend on these
    draws, so this uses `RandomState`, whose stream is stable across NumPy releases.
    """
    rng = np.random.RandomState(seed)
    t = WEEKS[: visits + 1]
    subject_count = sum(subjects)
    shape = (subject_count, len(t))
    arm = np.repeat(list("abcd")[: len(subjects)], subjects)
    age = rng.normal(50, 10, subject_count)
    sex = rng.choice(["f", "m"], subject_count)
    dose = rng.normal(size=shape)
    deviation = rng.normal(size=(subject_count, 1)) + 0.4 * rng.normal(size=shape).cumsum(axis=1)
    deviation += 0.6 * rng.normal(size=shape)

    hazard = 2 * dropout * expit(deviation[:, 1:-1])
    is_observed = rng.uniform(size=shape) >= missed
    is_observed[:, 2:] &= (rng.uniform(size=hazard.shape) > hazard).cumprod(axis=1) > 0
    is_observed[:, 0] = True

    is_treated = np.outer(arm == "a", t > 0)
    y = 20 - np.sqrt(t) + deviation * np.where(is_treated, spread, 1) + effect * is_treated
    subject, visit = np.nonzero(is_observed)
    columns = {"subject": subject, "group": arm[subject], "t": t[visit], "y": y[is_observed]}
    covariates = {"age": age[subject], "sex": sex[subject], "dose": dose[is_observed]}
    return pd.DataFrame(columns | covariates)


def simulate_family_trial(family, seed, simulate=simulate_trial):
    """Return `simulate(seed)` with outcomes of `family` whose mean depends on the original y."""
    rows = simulate(seed)
    rng = np.random.default_rng([seed, 1])
    latent = rows["y"] - 20 + 0.9 * np.sqrt(rows["t"])
    if family == "binomial":
        return rows.assign(y=rng.binomial(1, expit(1.2 * latent - 0.3)))
    mean = 3 * np.exp(latent / 2)
    return rows.assign(y=rng.poisson(mean) if family == "poisson" else rng.gamma(4, mean / 4))


def simulate_multisite_trial(seed, **options):
    """Return a trial in six unequal sites, with an intercept and a slope per site and arm."""
    rows = simulate_trial(seed, **options)
    rng = np.random.default_rng([seed, 2])
    sizes = np.linspace(1, 3, 6)
    subject = rows["subject"].to_numpy()
    site = rng.choice(6, subject.max() + 1, p=sizes / sizes.sum())[subject]
    cell = site + 6 * (rows["group"] == "b").to_numpy()
    intercept, slope = rng.normal(0, 0.5, (2, 12))[:, cell]
    return rows.assign(site=site, y=rows["y"] + intercept + slope * rows["t"] / 6)


def simulate_events(means, ratio, seed=0, subject_count=60, binary=False):
    """Return counts or binary outcomes: arm "b" has the visit `means`, "a" `ratio` times them."""
    rng = np.random.default_rng(seed)
    subject, t = np.divmod(np.arange(2 * subject_count * len(means)), len(means))
    is_treated = subject < subject_count
    mean = np.array(means)[t] * np.where(is_treated, ratio, 1)
    y = rng.binomial(1, mean) if binary else rng.poisson(mean)
    group = np.where(is_treated, "a", "b")
    return pd.DataFrame({"subject": subject, "group": group, "t": t, "y": y})
