import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from studies import (
    compute_sine_mean,
    concat_groups,
    convert_to_dates,
    get_comparison,
    get_fit,
    simulate_group,
    simulate_study,
)

import fdmean
from fdmean.estimators.estimates import BorrowingDiagnostics
from fdmean.estimators.spline.postfit.cross_validation import CrossValidationResult
from fdmean.results import estimate_tables


def get_summary_text(result):
    return " ".join(str(result).split())


def compute_wave_mean(t):
    return 2 * np.sin(t / 5)


def test_groups_is_the_describe_table():
    assert_frame_equal(get_fit().groups, simulate_study().fdmean.describe(), check_exact=True)


@pytest.mark.parametrize("method", ["spline", "local"])
def test_target_only_is_the_fit_without_sources(method):
    alone = fdmean.fit(simulate_study(), "a", sources=[], method=method, domain=(0, 100))
    assert_allclose(get_fit(method).target_only.predict([10, 50, 90]), alone.predict([10, 50, 90]))


def test_fit_keeps_no_view_of_the_large_table_and_can_be_pickled():
    fields = vars(get_fit()._rows.target).values()
    arrays = [values for values in fields if isinstance(values, np.ndarray)]
    assert arrays and all(values.base is None for values in arrays)
    assert_frame_equal(pickle.loads(pickle.dumps(get_fit())).band(), get_fit().band())


def test_summary_distinguishes_similar_and_dissimilar_sources():
    target, good = (
        simulate_group("a", compute_wave_mean, 15, 4),
        simulate_group("good", compute_wave_mean, 150, 12, seed=1),
    )
    result = fdmean.fit(
        concat_groups(target, good, simulate_group("bad", lambda t: np.cos(t / 2), seed=2)), "a"
    )
    assert result.borrowing()["set_aside"].to_dict() == {"good": False, "bad": True}
    assert "% narrower than from the target alone, assuming that" in get_summary_text(result)
    assert "Set aside: bad." in get_summary_text(result)
    # One study's held-out difference is about as large as its own error, so several are pooled.
    studies = [
        concat_groups(simulate_group("a", compute_wave_mean, 15, 4, seed=10 * k), good)
        for k in range(6)
    ]
    differences = [fdmean.fit(study, "a").validate()["difference"].item() for study in studies]
    assert np.mean(differences) < -0.02


def test_summary_says_when_borrowing_changed_nothing():
    result = fdmean.fit(
        concat_groups(
            simulate_group("a", subjects=100), simulate_group("s", compute_wave_mean, seed=1)
        ),
        "a",
    )
    assert "The band is about as wide as from the target alone" in get_summary_text(result)


def test_one_group_needs_no_name():
    result = fdmean.fit(simulate_group("a").drop(columns="group"))
    assert get_summary_text(result).startswith("Mean of y Estimate")
    assert "there are no sources" in get_summary_text(result)
    assert "None " not in get_summary_text(result)
    assert result.borrowing().empty
    assert result.validate()["verdict"].item() == "no sources"


def test_summary_counts_effective_subjects_and_rows_left_out():
    table = simulate_group("a", subjects=20).assign(w=np.repeat([1.0, 3.0], 60))
    table.loc[[0, 7], "y"] = np.nan
    text = get_summary_text(fdmean.fit(table, weights="w"))
    assert "16.0 effective subjects" in text  # 40^2 / 100
    assert "Left out 2 rows" in text


def test_dropout_is_named_and_drawn():
    rng = np.random.default_rng(0)
    t, slope = np.arange(8.0), rng.normal(size=(300, 1))
    y = slope * t + rng.normal(0, 0.2, (300, 8))
    stays = np.cumsum(np.column_stack([np.zeros(300), y[:, :-1] > 1]), axis=1) == 0
    subject, visit = np.nonzero(stays)
    result = fdmean.fit(pd.DataFrame({"subject": subject, "t": t[visit], "y": y[stays]}))
    assert "parts from the mean of those still observed" in get_summary_text(result)
    assert result.plot_data()["observed"]["estimate"].iloc[-1] < result.predict(7).item() - 2
    assert "observed" not in get_fit().plot_data()


def test_labels_appear_as_typed_in_the_notebook_view():
    table = (
        simulate_study().replace({"group": {"a": "<b>", "s": "$x_1$"}}).rename(columns={"y": "<i>"})
    )
    html = fdmean.fit(table, "<b>", y="<i>")._repr_html_()
    assert "<b>" not in html
    assert "<i>" not in html
    assert all(text in html for text in ("&lt;b&gt;", "$x_1$", "mathjax_ignore"))


def test_effects_are_recovered():
    table = simulate_study()
    number = pd.factorize(table["subject"])[0]
    table = table.assign(age=number % 7, arm=np.where(number % 2, "drug", "control"))
    table["y"] += 0.5 * table["age"] - 2 * (table["arm"] == "drug")
    result = fdmean.fit(table, "a", covariates=["age", "arm"])
    effects = result.effects(level=0.999)
    assert ((effects["lower"] < [0.5, -2]) & (effects["upper"] > [0.5, -2])).all()
    assert (effects["p_value"] < 1e-6).all()
    assert "average age and arm" in get_summary_text(result)
    assert get_fit().effects().empty


@pytest.mark.parametrize(
    ("error", "verdict"),
    [(0.7, "sources help"), (0.9, "no clear difference"), (1.3, "sources hurt")],
)
def test_validation_verdict_agrees_with_its_interval(error, verdict):
    diagnostics = CrossValidationResult(error, 1.0, se=0.1, df=29, subject_count=30, fold_count=10)
    assert (
        estimate_tables.build_validation_table(diagnostics, source_count=1)["verdict"].item()
        == verdict
    )


def test_each_subject_gets_its_own_curve():
    t = np.array([20.0, 40, 60])
    rows = pd.DataFrame(
        {
            "subject": ["low", "high"] * 3,
            "t": t.repeat(2),
            "y": compute_sine_mean(t.repeat(2)) + [-0.6, 0.6] * 3,
        }
    )
    curves = get_fit().predict_subjects(rows, [30, 50]).set_index(["subject", "t"])
    gap = curves["estimate"] - get_fit().predict([30, 50]).reindex(curves.index, level="t")
    assert gap["high"].between(0.2, 0.7).all()
    assert gap["low"].between(-0.7, -0.2).all()
    assert len(get_fit().predict_subjects(rows)) == 2 * len(get_fit().band())


def test_plan_reports_the_sufficient_visit_count():
    plan = get_fit().plan([20.0, 80.0], [2, 100], "independent")
    assert len(plan) == 8
    alone = plan[~plan["sources"]].set_index(["subjects", "visits"])
    assert alone["enough_visits"].tolist() == [False, True, False, True]
    assert alone.loc[(80, 100), "error"] < 0.5 * alone.loc[(20, 100), "error"]
    assert set(get_fit().plan(20, 4)["design"]) == {"common", "independent"}


def test_visits_are_not_enough_while_more_would_narrow_the_band():
    spread = np.repeat(np.linspace(-2, 2, 30), 6)
    pilot = fdmean.fit(
        simulate_group("a", lambda t: t / 50).assign(y=lambda rows: rows["y"] + spread)
    )
    few, many = pilot.plan(10, [3, 50], "common").itertuples()
    assert few.error < 1.25 * few.floor and few.width > 1.5 * many.width
    assert (few.enough_visits, many.enough_visits) == (False, True)


@pytest.mark.parametrize(
    "arguments", [(1, 4), (20.5, 4), ([], 4), (20, 0), (20, 10**6), (20, 1, "common"), (20, 4, "x")]
)
def test_impossible_plans_are_rejected(arguments):
    with assert_data_error("invalid-argument"):
        get_fit().plan(*arguments)


def test_local_method_supports_only_point_estimates():
    local = get_fit("local")
    assert "Transfer won in" in get_summary_text(local)
    assert local.local_fits()[0].params.shape == (2,)
    refused = [local.band, local.derivative, local.change, local.area, local.peak, local.validate]
    refused += [local.borrowing, local.effects, lambda: local.crossing(1), lambda: local.plan(9, 4)]
    for call in [
        *refused,
        local.target_only.band,
        lambda: local.predict_subjects(simulate_group("a")),
    ]:
        with assert_data_error("unsupported-by-method", 'method="spline"'):
            call()
    with assert_data_error("unsupported-by-method", 'method="local"'):
        get_fit().local_fits()


@pytest.mark.parametrize("kind", [int, str])
def test_groups_that_are_codes_are_named_with_their_column(kind):
    table = concat_groups(
        simulate_group(kind(1)), simulate_group(kind(2), lambda t: compute_sine_mean(t) + 2, seed=1)
    )
    table = table.rename(columns={"group": "Diet"})
    assert get_summary_text(fdmean.fit(table, 1, group="Diet")).startswith("Mean of y in Diet 1 ")
    gap = get_summary_text(fdmean.compare(table, 1, 2, group="Diet"))
    assert "Diet 1 minus Diet 2" in gap and "band, Diet 2 is higher from" in gap


@pytest.mark.filterwarnings("error")
def test_predicting_source_subjects_emits_a_warning():
    table = simulate_study().astype({"group": "category"})
    assert len(get_fit().predict_subjects(table[table["group"] == "a"], 50)) == 30
    with assert_fit_warning("other-groups", "'s'", "'a'"):
        get_fit().predict_subjects(table, 50)


def compute_peaked_mean(t):
    return compute_sine_mean(t) + 2 * np.exp(-(((np.asarray(t) - 50) / 4) ** 2))


def test_shape_that_only_the_sources_show_is_marked():
    visits = np.linspace(0, 100, 6)
    table = concat_groups(
        simulate_group("a", visits=visits),
        simulate_group("s", compute_peaked_mean, 100, 20, seed=1),
    )
    result = fdmean.fit(table, "a", domain=(0, 100))
    assert (
        result.predict(50).item() > compute_sine_mean(50) + 1
    )  # The sources' bump is taken on trust.
    for curve in (result, result.derivative(), fdmean.from_json(result.to_json())):
        assert curve.band([50, 46, *visits])["sources_only"].tolist() == [True] * 2 + [False] * 6
    assert "helped" not in get_summary_text(result)
    assert "rests on the sources alone" in get_summary_text(result)
    legend = result.plot(Figure().subplots()).get_legend().get_texts()
    assert legend[-1].get_text() == "Shape from the sources alone"
    for curve in (result.target_only, fdmean.fit(table, "a", sources=[]), get_fit()):
        assert not curve.band()["sources_only"].any()


@pytest.mark.parametrize(("more", "marked"), [([], False), ([50], True)])
def test_shared_schedule_is_not_flagged_as_sources_only(more, marked):
    visits = [0, 20, 40, 60, 80, 100]
    table = concat_groups(
        simulate_group("a", compute_sine_mean, 4, visits),
        simulate_group("s", compute_sine_mean, 300, visits + more, seed=1),
    )
    sides = fdmean.compare(
        concat_groups(table, simulate_group("b", compute_sine_mean, 4, visits, 2)),
        "a",
        "b",
        sources="s",
    )
    for curve in (fdmean.fit(table, "a"), fdmean.fit_all(table)["a"], sides.curves[0]):
        marks = curve.band([10, 30, 45, 50, 70, 90])["sources_only"]
        assert marks.tolist() == [False, False, marked, marked, False, False]
    assert ("sources alone" in get_summary_text(fdmean.fit(table, "a"))) == marked


def test_times_beyond_target_rows_are_flagged_as_sources_only():
    table = concat_groups(
        simulate_group("a", compute_wave_mean, span=(0, 50)),
        simulate_group("s", compute_wave_mean, 150, 12, seed=1),
    )
    assert fdmean.fit(table, "a").band([25, 80])["sources_only"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("shares", "aside"), [([0.05], [0]), ([0.9, 0.04, 0.009], [0, 0, 1]), ([0.008] * 50, [0] * 50)]
)
def test_set_aside_flag_requires_a_negligible_share(shares, aside):
    layout = replace(get_fit().state.metadata.schema, group_labels=tuple(range(len(shares) + 1)))
    diagnostics = BorrowingDiagnostics(*[np.array(shares)] * 3)
    assert estimate_tables.build_borrowing_table(diagnostics, layout)["set_aside"].tolist() == aside


def test_lag_is_in_the_users_units():
    table, diagnostics = (
        simulate_group("a", visits=[0, 50, 100]),
        BorrowingDiagnostics(*[np.ones(1)] * 3, np.array([0.07])),
    )
    for rows, lag in ((table, 7), (convert_to_dates(table), pd.Timedelta(days=7))):
        layout = replace(fdmean.fit(rows).state.metadata.schema, group_labels=("a", "s"))
        assert estimate_tables.build_borrowing_table(diagnostics, layout)[
            "lag"
        ].item() / lag == pytest.approx(1)


@pytest.mark.parametrize("method", ["spline", "local"])
def test_subject_counts_reflect_late_entry(method):
    ages = np.arange(6, 19, 2)
    cohorts = [
        simulate_group(f"c{i}", subjects=5 + 10 * i, visits=ages[i : i + 3]) for i in range(5)
    ]
    result = fdmean.fit(concat_groups(*cohorts).drop(columns="group"), method=method)
    counts = result.plot_data()["followed"]
    assert_allclose(counts["t"], ages, atol=1e-3)
    assert counts["followed"].tolist() == [5, 20, 45, 75, 105, 80, 45]


def test_subject_counts_are_positioned_at_visits():
    visits = np.array([0, 3, 16, 32, 49, 66, 82, 100])
    table = concat_groups(
        *(simulate_group(i, subjects=4, visits=visits[: i + 2], seed=i) for i in range(7))
    )
    counts = fdmean.fit(table.drop(columns="group")).plot_data()["followed"]
    assert_allclose(counts["t"], np.delete(visits, 1), atol=0.01)
    assert counts["followed"].tolist() == [28, 24, 20, 16, 12, 8, 4]


@pytest.mark.parametrize("method", ["spline", "local"])
def test_largest_seed_works_and_larger_ones_are_rejected(method):
    result = fdmean.fit(simulate_group("a"), method=method, seed=2**64)
    assert fdmean.from_json(result.to_json()).predict().equals(result.predict())
    for seed in (2**64 + 1, 10**400):
        with assert_data_error("invalid-argument", "seed"):
            fdmean.fit(simulate_group("a"), method=method, seed=seed)
    with assert_data_error("invalid-argument", "value"):
        get_fit().crossing(10**400)


@pytest.mark.parametrize("copy", [lambda fit: fit, lambda fit: pickle.loads(pickle.dumps(fit))])
def test_results_are_immutable(copy):
    result, comparison = copy(fdmean.fit(simulate_study(), "a")), copy(get_comparison())
    state = result.state
    assert "Mean of y" in str(result) and result.state is state and state.auxiliary_curves is None
    for instance, name in (
        (result, "target_only"),
        (comparison, "p_value"),
        (result.derivative(), "other"),
    ):
        with pytest.raises(AttributeError, match="cannot be changed"):
            setattr(instance, name, 0)
        with pytest.raises(AttributeError, match="cannot be changed"):
            delattr(instance, name)
    model, pair = state.model.fit, comparison.state.contrast.curves
    for array in (
        model.curve.mean.c,
        model.borrowing.share,
        pair[1].error_spline.c,
        state.metadata.group_counts.row_counts,
    ):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    result.predict().index.name = "mine"
    assert result.predict().index.name == "t"
