"""Reading weights and covariates, in fitted tables and in the rows of new subjects."""

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose, assert_array_equal
from visit_tables import (
    DAYS,
    assert_same_curve,
    convert_table,
    fit_curve,
    replace_values,
    simulate_visits,
    to_dates,
)

import fdmean
from fdmean.preprocessing import Columns, read_subjects, read_table

COLUMNS = Columns(covariates=("age", "site"))


def build_table():
    visits = simulate_visits()
    return visits.assign(
        age=30.0 + visits.subject % 11, site=np.array(list("wuv"))[visits.subject % 3]
    )


def test_zero_weight_drops_the_subject():
    weighted = simulate_visits().assign(
        w=lambda frame: np.where(frame.subject.isin([3, 40]), 0, 1 + frame.subject % 3)
    )
    assert read_table(weighted, Columns(weights="w"), targets=["a"]).dropped_by_reason == {
        "zero weight": 12
    }
    positive_rows = weighted.query("w > 0")
    assert_same_curve(
        fit_curve(weighted, "spline", weights="w"), fit_curve(positive_rows, "spline", weights="w")
    )


@pytest.mark.parametrize("step", [1, -1])
def test_categories_become_indicators_against_first_sorted_level(step):
    validated_data = read_table(build_table()[::step], COLUMNS, targets=["a"])
    assert validated_data.schema.term_names == ("age", "site[v]", "site[w]")
    expected = np.column_stack(
        [build_table().age, build_table().site == "v", build_table().site == "w"]
    )
    assert_array_equal(validated_data.sample.collect_block().x, expected)


def test_categorical_dtype_sets_reference_level():
    categorical = build_table().astype({"site": pd.CategoricalDtype(list("xwvu"))})
    assert read_table(categorical, COLUMNS, targets=["a"]).schema.term_names == (
        "age",
        "site[v]",
        "site[u]",
    )


def test_numeric_text_is_a_numeric_covariate():
    validated_data = read_table(build_table().astype({"age": str}), COLUMNS, targets=["a"])
    assert_array_equal(validated_data.sample.collect_block().x[:, 0], build_table().age)


def test_text_and_categorical_covariates_in_every_library(library):
    data = (
        build_table()
        .astype({"age": str})
        .assign(site=lambda frame: pd.Categorical((frame.subject % 2).astype(str)))
    )
    assert read_table(convert_table(library, data), COLUMNS, targets=["a"]).schema.term_names == (
        "age",
        "site[1]",
    )


def test_source_only_levels_do_not_bias_target_curve():
    data = build_table()
    data["site"] = data.site.where(data.group == "a", "s" + data.subject.astype(str))
    data["y"] += 5 * (data.site == "v")
    fit = fdmean.fit(data, "a", covariates="site")
    level_fraction = (data.site[data.group == "a"] == "v").mean()
    assert_allclose(
        fit.predict(DAYS), fit_curve(simulate_visits(), "spline") + 5 * level_fraction, atol=0.2
    )


@pytest.mark.parametrize(
    ("build_column", "code", "values"),
    [
        (lambda frame: frame.y.where(frame.index != 7), "missing-covariate", ["1 row", "row 7 "]),
        (
            lambda frame: frame.site.where(frame.index != 300),
            "missing-covariate",
            ["1 row", "row 300 "],
        ),
        (lambda frame: replace_values(frame, "age", 7, ">89").age, "censored-value", ["'>89'"]),
        (lambda frame: frame.group, "constant-covariate", []),
        (lambda frame: 0.1 * (frame.group == "a"), "constant-covariate", []),
        (lambda frame: 12 * frame.age + 1, "collinear-covariate", []),
        (lambda frame: frame.site == "u", "collinear-covariate", []),
        (lambda frame: frame.age + frame.t / 365, "collinear-covariate", []),
        (lambda frame: "n" + frame.index.astype(str), "too-many-levels", [50]),
    ],
)
def test_invalid_covariate_is_rejected(build_column, code, values):
    with assert_data_error(code, "'x'", *values):
        fdmean.fit(build_table().assign(x=build_column), "a", covariates=["age", "site", "x"])


def test_comparison_covariate_must_vary_within_a_target():
    data = build_table().assign(
        x=lambda frame: frame.age * (frame.group == "b"), side=lambda frame: frame.group == "b"
    )
    assert read_table(data, Columns(covariates=("x",)), targets=["a", "b"]).schema.term_names == (
        "x",
    )
    with assert_data_error("constant-covariate", "'side'"):
        read_table(data, Columns(covariates=("side",)), targets=["a", "b"])


def test_new_subjects_are_encoded_with_fitted_schema():
    schema = read_table(
        build_table().assign(t=lambda frame: to_dates(frame.t)), COLUMNS, targets=["a"]
    ).schema
    times = ["2024-03-21", "2024-01-21", "2024-01-01", "never"]
    rows = pd.DataFrame({"Subject": list("qpqp"), "t": times, "y": [3, 2, 1, None]})
    block, ids = read_subjects(rows.assign(AGE=40, site="w"), schema)
    assert (ids.tolist(), block.row_counts.tolist()) == (["q", "p"], [2, 1])
    assert (block.t.tolist(), block.y.tolist()) == ([0, 1, 0.25], [1, 3, 2])
    assert block.x.tolist() == [[40, 0, 1]] * 3


@pytest.mark.parametrize(
    ("changes", "code", "values"),
    [
        ({"site": "z"}, "unknown-level", ["'z'", "'u', 'v', 'w'"]),
        ({"t": 99}, "time-out-of-range", [99, "domain="]),
        ({"y": np.nan}, "no-usable-rows", []),
        ({"group": list("aaabbb")}, "id-in-multiple-groups", ["'group'"]),
    ],
)
def test_invalid_new_subjects_are_rejected(changes, code, values):
    schema = read_table(build_table(), COLUMNS, targets=["a"]).schema
    with assert_data_error(code, *values):
        read_subjects(build_table().head(6).assign(**changes), schema)


@pytest.mark.parametrize(
    ("days", "shape"),
    [(None, np.square), (None, lambda t: np.sin(t / 20)), ([0, 20, 40, 60, 80], lambda t: t > 30)],
)
def test_covariate_collinear_with_time_is_rejected(days, shape):
    table = simulate_visits(days=days).assign(x=lambda frame: shape(frame.t))
    with assert_data_error("collinear-covariate", "'x'"):
        fdmean.fit(table, "a", covariates="x")


def test_step_covariate_is_estimated_from_irregular_visits():
    table = simulate_visits(sizes=(200,)).assign(
        x=lambda frame: frame.t > 30, y=lambda frame: frame.y + 5 * frame.x
    )
    effect = fdmean.fit(table, covariates="x").effects().estimate.item()
    assert effect == pytest.approx(5, abs=0.3)


def test_source_only_level_has_its_own_indicator():
    data = build_table()
    data.loc[(data.group == "b") & (data.subject % 2 == 0), "site"] = "z"
    block = read_table(data, COLUMNS, targets=["a"]).sample.collect_block()
    assert_array_equal(block.x[:, 1:], np.column_stack([data.site == level for level in "vwz"]))
    unshifted, shifted = (
        fdmean.fit(data.assign(y=data.y + shift * (data.site == "z")), "a", covariates="site")
        for shift in (0, 20)
    )
    assert shifted.effects().index.tolist() == ["site[v]", "site[w]"]
    assert_allclose(shifted.band(DAYS).estimate, unshifted.band(DAYS).estimate, atol=0.05)
    assert_allclose(shifted.band(DAYS).se, unshifted.band(DAYS).se, rtol=0.1)
    comparison = fdmean.compare(data, "a", "c", sources="b", covariates="site")
    assert comparison.effects().index.tolist() == ["site[v]", "site[w]"]
    with assert_data_error("unknown-level", "'site'", "'z'"):
        shifted.predict_subjects(data[:6].assign(site="z"))


def test_summary_states_type_of_each_covariate():
    data = build_table().assign(
        dose=lambda frame: (2.5 * (frame.subject % 4)).astype(str),
        ward=lambda frame: "00" + (frame.subject % 5).astype(str),
    )
    note = fdmean.fit(data, "a", covariates=["dose", "ward", "site"]).summary().notes["Covariates"]
    assert note == (
        "Read dose as a number, with one slope; ward as 5 levels, against 000; "
        "site as 3 levels, against u."
    )


@pytest.mark.parametrize("ordered", [False, True])
def test_parquet_reference_level_is_same_in_every_reader(tmp_path, ordered):
    dd, parquet = map(pytest.importorskip, ("dask.dataframe", "pyarrow.parquet"))
    dtypes = {
        "site": pd.CategoricalDtype(list("wuv"), ordered),
        "group": pd.CategoricalDtype(list("cab")),
    }
    build_table().astype(dtypes).to_parquet(file := tmp_path / "visits.parquet", row_group_size=100)
    split_frame = dd.read_parquet(file, split_row_groups=True)
    for data in (
        pd.read_parquet(file),
        parquet.read_table(file),
        dd.read_parquet(file),
        split_frame,
    ):
        schema = read_table(data, COLUMNS, targets=["a"]).schema
        assert (schema.term_names, schema.group_labels) == (
            ("age", "site[u]", "site[v]"),
            tuple("acb"),
        )


def test_more_than_200_covariate_columns_are_rejected():
    data = simulate_visits(sizes=(400,))
    rng = np.random.default_rng(0)
    factors = {f"x{index}": pd.Categorical(rng.integers(0, 50, len(data))) for index in range(5)}
    with assert_data_error("too-many-covariate-columns", 200, "'x0'"):
        fdmean.fit(data.assign(**factors), covariates=list(factors))
    reduced_columns = Columns(covariates=tuple(factors)[1:])
    assert (
        len(read_table(data.assign(**factors), reduced_columns, targets=[None]).schema.term_names)
        == 196
    )
