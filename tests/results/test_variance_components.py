"""The table of `Fit.variance_components`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error

import fdmean


def build_table(scale=1.0):
    """Return 300 subjects whose levels have SD 2 and whose noise has SD 0.5, times `scale`."""
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(300), 6)
    t = np.tile(np.arange(6), 300)
    y = np.sin(t) + rng.normal(0, 2, 300)[subjects] + rng.normal(0, 0.5, len(t))
    return pd.DataFrame({"subject": subjects, "t": t, "y": scale * y})


@pytest.mark.parametrize("scale", [1, 1000])
def test_subject_components_estimate_the_simulated_sds(scale):
    table = fdmean.fit(build_table(scale)).variance_components()
    assert table["level"].unique().tolist() == ["curve", "subject"]
    sd = table.set_index(["level", "kernel"])["sd"]
    assert sd["subject", "level"] == pytest.approx(2 * scale, rel=0.15)
    assert sd["subject", "noise"] == pytest.approx(0.5 * scale, rel=0.15)


def test_loaded_fit_has_the_same_table():
    fit = fdmean.fit(fdmean.simulate(n_s=30, m_s=10), "target")
    table = fit.variance_components()
    assert table["level"].unique().tolist() == ["population", "deviation", "subject"]
    assert fdmean.from_json(fit.to_json()).variance_components().equals(table)


@pytest.mark.parametrize("method", ["visits", "local"])
def test_other_methods_are_refused(method):
    fit = fdmean.fit(build_table(), method=method)
    with assert_data_error("unsupported-by-method", "variance components", 'method="spline"'):
        fit.variance_components()


def test_fit_saved_without_them_is_refused():
    state = fdmean.fit(build_table()).state
    model = replace(state.model, state=replace(state.model.state, variance_components=()))
    with assert_data_error("no-variance-components"):
        fdmean.Fit(replace(state, model=model)).variance_components()
