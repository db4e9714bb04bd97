"""Results on a link scale. A Gaussian fit's splines stand in as logits or logs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import expit
from studies import get_comparison, simulate_group, simulate_study

import fdmean
from fdmean.core.families import FAMILIES
from fdmean.inference.curve import replace_coefficients

INVERSES = {"binomial": expit, "poisson": np.exp, "positive": np.exp}


def attach_link(plain, family, asked="auto"):
    state, spline = plain.state, plain.state.model.state
    curve, scaling = (
        replace(component, family=FAMILIES[family]) for component in (spline.curve, spline.scaling)
    )
    spline = replace(spline, curve=curve, scaling=scaling)
    metadata = replace(state.metadata, requested_family=asked)
    auxiliary_curves = fdmean.from_json(plain.to_json()).state.auxiliary_curves
    target_only = replace(auxiliary_curves.target_only, family=FAMILIES[family])
    model, auxiliary_curves = (
        replace(state.model, state=spline),
        replace(auxiliary_curves, target_only=target_only),
    )
    linked = fdmean.Fit(
        replace(state, model=model, metadata=metadata, auxiliary_curves=auxiliary_curves)
    )
    return fdmean.from_json(linked.to_json())


def create_link_comparison(family, scale, noise=1):
    state = get_comparison().state
    curves = tuple(
        replace(
            curve,
            family=FAMILIES[family],
            error_spline=replace_coefficients(curve.mean, noise * curve.error_spline.c),
        )
        for curve in state.contrast.curves
    )
    linked = replace(state, contrast=replace(state.contrast, curves=curves), scale=scale)
    return fdmean.from_json(fdmean.Comparison(linked).to_json())


@pytest.fixture(scope="module")
def plain():
    table = simulate_study().assign(dose=lambda rows: np.arange(len(rows)) % 3)
    return fdmean.fit(table.assign(y=table["y"] + 0.3 * table["dose"]), "a", covariates="dose")


@pytest.mark.parametrize("family", INVERSES)
def test_fit_outputs_are_on_the_outcome_scale(plain, family):
    fit, inverse = attach_link(plain, family), INVERSES[family]
    rows = pd.DataFrame({"t": [20, 60], "dose": [0, 2]})
    assert fit.family == fit.target_only.family == family
    assert_allclose(fit.predict(rows), inverse(plain.predict(rows)))
    for compute_table in (
        lambda result, **options: result.band(**options),
        lambda result, **options: result.area(20, 80, **options),
    ):
        actual, expected = compute_table(fit), compute_table(plain, transform=inverse)
        assert_allclose(actual[["estimate", "se"]], expected[["estimate", "se"]], rtol=1e-5)
    assert_allclose(fit.peak()["estimate"], plain.peak(transform=inverse)["estimate"], rtol=1e-6)
    assert_allclose(fit.crossing(inverse(1))["estimate"], plain.crossing(1)["estimate"])
    assert_allclose(fit.change(20, 60)["estimate"], np.diff(fit.predict([20, 60])))
    assert fit.effects().equals(plain.effects())


def test_subjects_limits_are_those_of_its_family():
    counts = simulate_group("a").assign(y=lambda rows: np.rint(np.exp(rows["y"])))
    predictions = fdmean.fit(counts, family="poisson").predict_subjects(counts[:12], 50)
    assert_allclose(
        predictions["lower"] ** 0.5 + predictions["upper"] ** 0.5,
        2 * predictions["estimate"] ** 0.5,
    )


def test_summary_names_the_family_and_the_scale_of_effects(plain):
    chosen = attach_link(plain, "binomial").summary().notes["Family"]
    given = attach_link(plain, "poisson", "poisson").summary().notes["Family"]
    assert chosen.startswith("Binomial, chosen automatically.") and "log odds" in chosen
    assert given.startswith("Poisson, as given.") and "log ratio" in given


@pytest.mark.parametrize("family", INVERSES)
@pytest.mark.parametrize("scale", ["difference", "ratio", "odds"])
def test_p_value_band_and_windows_agree_on_every_scale(family, scale):
    if scale == "odds" and family != "binomial":
        with assert_data_error("odds-needs-binomial", "odds"):
            create_link_comparison(family, scale)
        return
    gap, equal = create_link_comparison(family, scale), float(scale != "difference")
    band = gap.band(simultaneous=True)
    (window,) = gap.windows().query("higher == 'a' and end > 60").itertuples()
    assert gap.p_value < 0.001 and window.start < 70 < window.end
    assert (band["lower"][band["t"].between(window.start, window.end)] > equal).all()
    assert window.largest == gap.predict().max()
    assert gap.family == family and "nan" not in str(gap)


def test_extreme_limit_does_not_flatten_the_plot_of_a_ratio():
    gap = create_link_comparison("poisson", "ratio", noise=20)
    assert gap.band()["upper"].max() > 100
    estimates = gap.predict()
    assert estimates.max() < gap.plot().get_ylim()[1] < 20
    # The caller's axes also hold the legend, above the curve.
    axis_limits = gap.plot(Figure().subplots()).get_ylim()
    assert estimates.max() < axis_limits[1]
    assert np.ptp(np.log(estimates)) > 0.2 * np.ptp(np.log(axis_limits))
