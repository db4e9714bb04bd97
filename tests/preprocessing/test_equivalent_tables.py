"""Tables that store the same data differently give the same curve."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from assertions import assert_fit_warning
from numpy.testing import assert_allclose, assert_array_equal
from visit_tables import (
    DAYS,
    METHODS,
    assert_same_curve,
    compute_true_mean,
    fit_clean_curve,
    fit_curve,
    replace_values,
    simulate_visits,
)

import fdmean
from fdmean.preprocessing import Columns, read_table


def round_trip_csv(table, **options):
    return pd.read_csv(io.StringIO(table.to_csv(index=False)), **options)


def pad_with_spaces(column):
    return column.astype(str).where(column.index % 3 > 0, " " + column.astype(str) + "\xa0")


TABLE_VARIANTS = {
    "shuffled": lambda frame: frame.sample(frac=1, random_state=1),
    "reversed": lambda frame: frame[::-1],
    "by time": lambda frame: frame.sort_values("t"),
    "repeated index": lambda frame: frame.set_axis(frame.index % 7),
    "multi-level index": lambda frame: frame.set_index([frame.index % 2, frame.index // 2]),
    "subject in the index": lambda frame: frame.set_index("subject"),
    "all but y in the index": lambda frame: frame.set_index(["group", "subject", "t"]),
    "in the index and a column": lambda frame: frame.set_index("subject", drop=False),
    "empty columns": lambda frame: frame.assign(note=np.nan, other=None),
    "text ids": lambda frame: frame.assign(
        subject=[f"P{997 * subject % 101}" for subject in frame.subject]
    ),
    "large ids": lambda frame: frame.assign(subject=2**62 - frame.subject),
    "negative ids": lambda frame: frame.assign(subject=frame.subject - 40),
    "mixed ids": lambda frame: frame.assign(
        subject=[str(subject) if index % 2 else subject for index, subject in frame.subject.items()]
    ),
    "categories": lambda frame: frame.astype(
        {"subject": "category", "t": "category", "group": pd.CategoricalDtype(list("zcba"))}
    ),
    "nullable": lambda frame: frame.convert_dtypes(),
    "Arrow types": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "decimals": lambda frame: frame.assign(y=[Decimal(y) for y in frame.y]),
    "header": lambda frame: frame.set_axis(["\ufeffSubject ", " GROUP", "T", " y "], axis=1),
    "stray spaces": lambda frame: frame.assign(
        subject=pad_with_spaces(frame.subject), group=pad_with_spaces(frame.group)
    ),
    "empty rows": lambda frame: frame.set_axis(2 * frame.index).reindex(range(2 * len(frame))),
    "numbers as text": lambda frame: round_trip_csv(frame, dtype=str),
    "footnote": lambda frame: pd.concat([frame, pd.DataFrame({"t": ["Source: clinic"]})]),
    "Polars": lambda frame: pytest.importorskip("polars").from_pandas(
        frame.astype({"group": "category"})
    ),
    "Arrow": lambda frame: pytest.importorskip("pyarrow").table(frame.to_dict("list")),
}


def test_valid_table_recovers_true_mean(method):
    assert_allclose(fit_clean_curve(method), compute_true_mean(DAYS), atol=0.4)


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_equivalent_table_gives_same_curve(variant, method):
    assert_same_curve(
        fit_curve(TABLE_VARIANTS[variant](simulate_visits()), method), fit_clean_curve(method)
    )


def test_nested_ids_give_same_curve(method):
    table = simulate_visits()
    table["subject"] -= table.groupby("group").subject.transform("min")
    assert_same_curve(fit_curve(table, method, nested=True), fit_clean_curve(method))


@pytest.mark.parametrize("dtype", [int, float, str, "Int64", "category"])
@pytest.mark.parametrize("target", [1, 1.0, "1", " 1 ", np.int8(1)])
def test_numeric_group_label_matches_in_any_type(dtype, target):
    table = simulate_visits()
    table["group"] = table.group.map({"a": 1, "b": 2, "c": 0}).astype(dtype)
    assert read_table(
        table, Columns(), targets=[target]
    ).sample.statistics.subject_counts.tolist() == [20, 30, 30]


@pytest.mark.parametrize("column", ["t", "y"])
@pytest.mark.parametrize("missing_value", [np.nan, "", " NA", "."])
def test_missing_value_is_equivalent_to_deleted_row(column, missing_value, method):
    missing_rows = [0, 1, 2, 3, 4, 5, 17, 200]  # All rows of the first subject, and two others.
    fit = fdmean.fit(
        replace_values(simulate_visits(), column, missing_rows, missing_value),
        "a",
        method=METHODS[method],
    )
    assert_same_curve(fit.predict(DAYS), fit_curve(simulate_visits().drop(missing_rows), method))
    assert fit.groups.dropped.tolist() == [7, 1, 0]
    assert fit.groups.subjects.tolist() == [19, 30, 30]


def test_labels_that_differ_in_case_stay_distinct(method):
    table = simulate_visits().replace({"group": {"a": "AA", "b": "Aa"}})
    with assert_fit_warning("similar-labels", "'AA', 'Aa'"):
        assert_same_curve(fit_curve(table, method, target="AA"), fit_clean_curve(method))


def test_ids_that_differ_in_case_stay_distinct():
    table = simulate_visits()
    table["subject"] = [f"{'pP'[subject % 2]}{subject // 2}" for subject in table.subject]
    with assert_fit_warning("similar-labels", "'subject'", "'P0', 'p0'") as records:
        assert table.fdmean.describe().subjects.sum() == 80
    assert records[0].filename == __file__


def test_accents_match_however_they_are_encoded():
    table = simulate_visits((4,))
    table["group"] = np.where(table.index % 2, "Ge\u0301nova", "G\xe9nova")
    assert table.fdmean.describe().index.tolist() == ["G\xe9nova"]


def test_table_without_group_column_is_one_group(method):
    target_rows = simulate_visits().query("group == 'a'")
    actual = fit_curve(target_rows.drop(columns="group"), method, target=None)
    assert_same_curve(actual, fit_curve(simulate_visits(), method, sources=[]))


def test_invalid_rows_in_unused_groups_are_ignored(method):
    table = replace_values(replace_values(simulate_visits(), "y", 400, "<0.5"), "t", 401, "Week 3")
    table = replace_values(table, "subject", 402, np.nan)
    assert_same_curve(
        fit_curve(table, method, sources="b"),
        fit_curve(simulate_visits().query("group != 'c'"), method),
    )


def test_rows_outside_domain_are_dropped_and_counted():
    table = simulate_visits()
    validated_data = read_table(table, Columns(), targets=["a"], domain=(10, 70))
    assert validated_data.dropped_by_reason == {
        "outside the domain": (~table.t.between(10, 70)).sum()
    }
    assert_allclose(validated_data.schema.time_axis.to_scaled([10, 40, 70]), [0, 0.5, 1])


def test_source_without_usable_rows_is_dropped():
    table = simulate_visits()
    table.loc[table.group == "b", "y"] = np.nan
    validated_data = read_table(table, Columns(), targets=["c"])
    assert (validated_data.schema.group_labels, validated_data.dropped_by_reason) == (
        ("c", "a"),
        {"missing y": 180},
    )
    assert_allclose(
        validated_data.sample.statistics.y_mean, table.groupby("group").y.mean()[["c", "a"]]
    )
    described = table.fdmean.describe()
    assert described.loc["b", ["subjects", "rows", "dropped"]].tolist() == [0, 0, 180]


def test_describe_agrees_with_pandas():
    table = simulate_visits().sample(frac=0.7, random_state=0)
    expected = table.groupby("group").agg(
        subjects=("subject", "nunique"), rows=("y", "size"), start=("t", "min"), end=("t", "max")
    )
    assert_array_equal(table.fdmean.describe()[expected.columns], expected)


@pytest.mark.parametrize(("targets", "expected"), [([], "cba"), (["b"], "bac")])
def test_groups_keep_table_order_only_without_targets(targets, expected):
    validated_data = read_table(simulate_visits()[::-1], Columns(), targets=targets)
    assert validated_data.schema.group_labels == tuple(expected)


@pytest.mark.parametrize("variant", ["objects", "shuffled", "stray spaces", "empty rows"])
def test_fit_does_not_modify_input_frame(variant):
    table = TABLE_VARIANTS[variant](simulate_visits())
    original = table.copy(deep=True)
    fdmean.fit(table, "a")
    pd.testing.assert_frame_equal(table, original)


def test_blocks_share_no_memory_with_the_frame():
    table = simulate_visits().assign(w=1.0, x=lambda frame: frame.y**2)
    validated_data = read_table(table, Columns(weights="w", covariates=("x",)), targets=["a"])
    for array in vars(validated_data.sample.collect_block()).values():
        for name in ("subject", "t", "y", "w", "x"):
            assert not np.shares_memory(array, table[name].to_numpy())
