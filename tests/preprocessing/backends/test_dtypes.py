"""Dask, Polars and Arrow tables give the result of the equivalent pandas frame."""

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from pandas.testing import assert_frame_equal
from visit_tables import DAYS, assert_same_curve, simulate_visits, to_dates

import fdmean

pa = pytest.importorskip("pyarrow")
pl = pytest.importorskip("polars")

ALL_ROLES = {"covariates": ["age", "arm"], "weights": "w", "cluster": "ward", "exposure": "days"}


@pytest.fixture
def dd():
    dask = pytest.importorskip("dask")
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield pytest.importorskip("dask.dataframe")


def build_table():
    """Return a table with a column for every role, in which every numeric role has fractions."""
    table = simulate_visits(sizes=(20, 20))
    return table.assign(
        subject=100 + table.subject // 4 + (1 + table.subject % 4) / 10,
        group=table.group.map({"a": 1.25, "b": 1.5}),
        t=table.t + 0.5,
        age=30 + table.subject % 7 / 4,
        arm=pd.Categorical(np.where(table.subject % 3, "drug", "placebo"), ["placebo", "drug"]),
        w=1 + table.subject % 3 / 4,
        ward=table.subject % 10 / 4,
        days=1 + table.subject % 2 / 2,
    )


def assert_same_fit(data, expected_data, target=1.25, **options):
    actual = fdmean.fit(data, target, **options)
    expected = fdmean.fit(expected_data, target, **options)
    assert_frame_equal(actual.groups, expected.groups)
    assert_frame_equal(actual.band(), expected.band(), rtol=1e-5)
    if "covariates" in options:
        assert_frame_equal(actual.effects(), expected.effects(), rtol=1e-5)
    return actual


def test_dask_to_numeric_keeps_fractional_ids(dd):
    dask_frame = dd.from_pandas(build_table().astype({"subject": str}), npartitions=3)
    dask_frame["subject"] = dd.to_numeric(dask_frame["subject"])
    assert fdmean.describe(dask_frame).subjects.tolist() == [20, 20]


@pytest.mark.parametrize("declared", ["int64", "object", "datetime64[ns]"])
def test_dask_declared_dtypes_are_ignored_in_every_role(dd, declared):
    table = build_table()
    meta = dict.fromkeys(table.columns, declared)
    dask_frame = dd.from_pandas(table, npartitions=3).map_partitions(
        pd.DataFrame.copy, meta=meta, enforce_metadata=False
    )
    fit = assert_same_fit(dask_frame, table, **ALL_ROLES)
    assert fit.effects().index.tolist() == ["age", "arm[drug]"]


@pytest.mark.parametrize("last_offset", ["+01:00", "+02:00"])
def test_dask_to_datetime_keeps_offsets(dd, last_offset):
    table = simulate_visits(sizes=(20,))
    offsets = np.where(table.index < len(table) // 2, "+01:00", last_offset)
    table["t"] = to_dates(table.t).dt.strftime("%Y-%m-%dT09:00") + offsets
    dask_frame = dd.from_pandas(table, npartitions=2)
    dask_frame["t"] = dd.to_datetime(dask_frame["t"])
    fit = assert_same_fit(dask_frame, dask_frame.compute(), "a")
    assert fit.groups.start.item() == pd.to_datetime(table.t, utc=True).min()


def test_dask_partitions_with_numbers_and_text_share_labels(dd):
    table = simulate_visits(sizes=(20, 20)).sample(frac=1, random_state=0)
    table["group"] = table.group.map({"a": 1, "b": 2})
    table["site"] = 1 + table.subject % 3
    as_text = table.astype({"subject": str, "group": str, "site": str})
    partitions = [table[:100], as_text[100:]]
    dask_frame = dd.from_map(pd.DataFrame.copy, partitions, meta=table[:0], enforce_metadata=False)
    assert_same_fit(dask_frame, as_text, "1", covariates="site")


def encode_dictionaries(table):
    """Return `table` with its categoricals as pandas ArrowDtype dictionary columns."""
    return pa.table(table).to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)


@pytest.mark.filterwarnings("error::fdmean.FitWarning")
def test_arrow_dictionaries_are_categoricals_in_every_role():
    table = build_table()
    categorical = table.astype(dict.fromkeys(table.columns.drop("age"), "category"))
    categorical["group"] = categorical.group.cat.reorder_categories([1.5, 1.25])
    data = encode_dictionaries(categorical)
    fit = assert_same_fit(data, categorical, **ALL_ROLES)
    assert fit.effects().index.tolist() == ["age", "arm[drug]"]
    assert fdmean.describe(data).index.tolist() == [1.5, 1.25]
    assert_same_curve(fit.predict(data[:6]), fit.predict(table[:6]))


def test_arrow_dictionary_of_timestamps_keeps_its_zone():
    table = simulate_visits().assign(
        t=lambda frame: to_dates(frame.t).dt.tz_localize("Europe/Paris")
    )
    data = table.assign(t=pd.arrays.ArrowExtensionArray(pa.array(table.t).dictionary_encode()))
    assert_same_fit(data, table, "a")
    assert_same_fit(pa.table(data).replace_schema_metadata(), table, "a")


def test_dask_arrow_dictionary_keeps_its_order(dd):
    dask_frame = dd.from_pandas(encode_dictionaries(build_table()), npartitions=3)
    assert fdmean.fit(dask_frame, 1.25, covariates="arm").effects().index.tolist() == ["arm[drug]"]


def build_unconvertible_arrays(row_count):
    """Return Arrow arrays that pandas cannot represent, or cannot hash or index."""
    ones = pa.array([1] * row_count)
    return {
        "nanoseconds": ones.cast(pa.time64("ns")),
        "far_date": pa.array([2**30] * row_count, pa.int32()).cast(pa.date32()),
        "far_timestamp": pa.array([2**50] * row_count).cast(pa.timestamp("ms")),
        "unknown_zone": ones.cast(pa.timestamp("ms", "Nowhere/City")),
        "null_category": pa.array([None] * row_count, pa.string()).dictionary_encode("encode"),
        "view": pa.array(["x"] * row_count, pa.string_view()),
        "bytes": pa.array([b"\xff"] * row_count),
        "nested": pa.array([{"a": [1]}] * row_count),
        "null": pa.nulls(row_count),
    }


def load_with_unused_columns(table, backend, tmp_path, request):
    """Return `table` in `backend`, with further columns that cannot be parsed or converted."""
    with_notes = table.assign(note=["1"] * (len(table) - 1) + ["see notes"])
    if backend == "polars-csv":
        with_notes.to_csv(tmp_path / "visits.csv", index=False)
        return pl.scan_csv(tmp_path / "visits.csv")
    if backend == "dask":
        dd = request.getfixturevalue("dd")
        dask_frame = dd.from_pandas(with_notes, npartitions=3)
        return dask_frame.assign(note=dd.to_numeric(dask_frame.note))
    arrays = build_unconvertible_arrays(len(table))
    if backend == "pandas":
        return table.assign(
            **{name: pd.arrays.ArrowExtensionArray(array) for name, array in arrays.items()}
        )
    if backend == "polars":
        del arrays["unknown_zone"]  # Polars cannot hold it.
        return pl.from_pandas(table).hstack(pl.from_arrow(pa.table(arrays)))
    data = pa.table(table)
    for name, array in arrays.items():
        data = data.append_column(name, array)
    return data.combine_chunks().to_batches()[0] if backend == "arrow-batch" else data


BACKENDS = ["arrow", "arrow-batch", "polars", "polars-csv", "dask", "pandas"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_unused_columns_do_not_change_the_fit(backend, tmp_path, request):
    # Replicates make the check for stacked outcomes read every column.
    table = pd.concat([simulate_visits(days=DAYS, seed=seed) for seed in (0, 1)], ignore_index=True)
    data = load_with_unused_columns(table, backend, tmp_path, request)
    assert_same_curve(fdmean.fit(data, "a").predict(DAYS), fdmean.fit(table, "a").predict(DAYS))


@pytest.mark.parametrize("backend", BACKENDS)
def test_diagnostics_read_the_convertible_unused_columns(backend, tmp_path, request):
    weight = simulate_visits().assign(param="weight")
    height = weight.assign(param="height", y=weight.y + 100)
    table = pd.concat([weight, height], ignore_index=True)
    data = load_with_unused_columns(table, backend, tmp_path, request)
    with assert_data_error("stacked-outcomes", "'weight'", "'param'"):
        fdmean.fit(data, "a")


@pytest.mark.parametrize("backend", BACKENDS)
def test_dose_flags_are_read_beside_unconvertible_columns(backend, tmp_path, request):
    observations = simulate_visits().assign(EVID=0)
    doses = observations.drop_duplicates("subject").assign(EVID=1, t=-1.0, y=0.0)
    table = pd.concat([doses, observations], ignore_index=True)
    data = load_with_unused_columns(table, backend, tmp_path, request)
    with assert_data_error("dose-rows", "'EVID'"):
        fdmean.fit(data, "a")


def test_unconvertible_arrow_column_in_use_is_named(tmp_path, request):
    data = load_with_unused_columns(simulate_visits(), "arrow", tmp_path, request)
    with assert_data_error("unconvertible-column", "'nanoseconds'", "time64"):
        fdmean.fit(data, "a", t="Nanoseconds")


def test_unparsable_polars_column_in_use_keeps_the_polars_error(tmp_path, request):
    data = load_with_unused_columns(simulate_visits(), "polars-csv", tmp_path, request)
    with pytest.raises(pl.exceptions.ComputeError, match="see notes"):
        fdmean.fit(data, "a", covariates="note")
