"""A Dask table gives the same curves and errors as the equivalent pandas frame."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from visit_tables import (
    DAYS,
    assert_same_curve,
    fit_clean_curve,
    replace_values,
    simulate_visits,
    to_dates,
)

import fdmean
from fdmean.preprocessing import Columns, describe_groups, read_table

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")
dask_blocks = pytest.importorskip("fdmean.preprocessing.backends.dask_blocks")


@pytest.fixture(scope="module")
def workers():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as local_cluster,
        distributed.Client(local_cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(workers):
    with dask.config.set(scheduler=workers), workers.as_current():
        yield workers


def shuffle_rows(table):
    """Return the rows in an order that spreads each subject over the partitions."""
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


def to_dask(table):
    return dd.from_pandas(table, npartitions=3, sort=False)


def test_curve_on_cluster_matches_pandas(client):
    table = simulate_visits().assign(subject=lambda frame: "né " + frame["subject"].astype(str))
    fit = fdmean.fit(to_dask(shuffle_rows(table)), "a")
    expected = fdmean.fit(simulate_visits(), "a")
    assert_same_curve(fit.band(DAYS)[["estimate", "se"]], expected.band(DAYS)[["estimate", "se"]])
    assert_same_curve(fit.target_only.predict(DAYS), expected.target_only.predict(DAYS))
    pd.testing.assert_frame_equal(fit.groups, expected.groups)


def test_poisson_fit_with_covariate_on_cluster_matches_pandas(client):
    table = simulate_visits().assign(
        x=lambda frame: frame.index % 5, y=lambda frame: (frame["y"] > frame["y"].median()) * 3.0
    )
    fit, expected = (
        fdmean.fit(data, "a", covariates="x", family="poisson")
        for data in (to_dask(shuffle_rows(table)), table)
    )
    assert_same_curve(fit.band(DAYS)[["estimate", "se"]], expected.band(DAYS)[["estimate", "se"]])


def test_error_on_cluster_names_row(client):
    with assert_data_error("infinite-value", "'y'", "1 row", "row 7 "):
        fdmean.fit(to_dask(replace_values(simulate_visits(), "y", 7, np.inf)), "a")


def test_reduced_block_stays_on_worker(client):
    blocks = read_table(to_dask(simulate_visits()), Columns(), targets=["a"]).sample.blocks
    reduced_blocks = blocks.reduce_to_block(lambda block: block)
    ((row_count, process_id),) = reduced_blocks.reduce(
        lambda block: [(len(block.t), os.getpid())], list.__add__
    )
    assert row_count == 480
    assert process_id in client.run(os.getpid).values()


def test_fit_survives_terminated_worker(client, monkeypatch):
    passes = []
    killed_ids = []
    reduce = dask_blocks.DaskBlocks.reduce

    def reduce_and_kill(blocks, map_block, merge):
        passes.append(map_block)
        if len(passes) == 4:  # Validation has finished and estimation has begun.
            (worker_address, *_), *_ = client.who_has(
                distributed.futures_of(blocks.partitions)
            ).values()
            killed_ids.append(client.run(os.getpid)[worker_address])
            os.kill(killed_ids[0], signal.SIGTERM)
        return reduce(blocks, map_block, merge)

    monkeypatch.setattr(dask_blocks.DaskBlocks, "reduce", reduce_and_kill)
    fit = fdmean.fit(to_dask(shuffle_rows(simulate_visits())), "a")
    assert killed_ids[0] not in client.run(os.getpid, on_error="ignore").values()
    assert_same_curve(fit.predict(DAYS), fit_clean_curve("spline"))


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
def test_text_and_missing_values_on_local_scheduler_match_pandas(scheduler):
    table = replace_values(replace_values(simulate_visits(), "y", [3, 300], np.nan), "y", 200, 1e4)
    table = table.assign(
        w=table.subject % 4,
        site=np.array(list("uvw"))[table.subject % 3],
        subject="P" + table.subject.astype(str) + np.where(table.index % 2, " ", ""),
        t=to_dates(table.t).dt.strftime("%d/%m/%Y"),
    )
    options = {"weights": "w", "covariates": "site", "sources": "b"}
    with dask.config.set(scheduler=scheduler):
        fit = fdmean.fit(to_dask(shuffle_rows(table).set_index("subject")), "a", **options)
    expected = fdmean.fit(table, "a", **options)
    assert_same_curve(fit.predict(to_dates(DAYS)), expected.predict(to_dates(DAYS)))
    pd.testing.assert_frame_equal(fit.groups, expected.groups)


def test_empty_partitions_and_unknown_categories():
    frame = to_dask(simulate_visits()).query("subject < 30").astype({"group": "category"})
    expected = describe_groups(simulate_visits().query("subject < 30"), Columns())
    pd.testing.assert_frame_equal(describe_groups(frame, Columns()), expected)


def test_one_partition_determines_date_format_for_all():
    table = simulate_visits(days=[0, 1, 2, 31, 32, 33])
    table.loc[479, "t"] = 50
    frame = to_dask(table.assign(t=to_dates(table.t).dt.strftime("%d/%m/%Y")))
    assert describe_groups(frame, Columns()).end["a"] == pd.Timestamp("2024-02-03")


INVALID_TABLE_BUILDERS = {
    "infinite": lambda frame: replace_values(frame, "y", [5, 170, 171, 400], np.inf),
    "text": lambda frame: replace_values(frame, "y", [170, 400], "<0.5"),
    "named visit": lambda frame: replace_values(frame, "t", 400, "Week 3"),
    "two violations": lambda frame: replace_values(
        replace_values(frame, "y", 5, np.inf), "subject", 400, np.nan
    ),
    "crossover": lambda frame: replace_values(frame, "group", [5, 400], "d"),
    "weights": lambda frame: replace_values(frame, "w", [5, 400], 2),
    "ambiguous dates": lambda frame: frame.assign(t=to_dates(frame.t % 12).dt.strftime("%d/%m/%Y")),
    "missing column": lambda frame: frame.rename(columns={"y": "value"}),
    "one subject without sources": lambda frame: frame[frame.subject == 19],
}


@pytest.mark.parametrize("case", INVALID_TABLE_BUILDERS)
def test_error_message_matches_pandas(case):
    table = INVALID_TABLE_BUILDERS[case](shuffle_rows(simulate_visits().assign(w=1.0)))
    messages = []
    for data in (table, to_dask(table)):
        with pytest.raises(fdmean.DataError) as exception_info:
            fdmean.fit(data, "a", weights="w")
        messages.append((exception_info.value.code, str(exception_info.value)))
    assert messages[0] == messages[1]


def test_outlier_warning_names_row():
    with assert_fit_warning("outliers", "row 7 (subject 1)"):
        read_table(
            to_dask(replace_values(simulate_visits(), "y", 7, 1e4)), Columns(), targets=["a"]
        )


def test_local_method_rejects_dask_table():
    with assert_data_error("unsupported-by-method", 'method="local"', "Dask"):
        fdmean.fit(to_dask(simulate_visits()), "a", method="local")


def test_fit_with_row_subset_matches_pandas():
    table = fdmean.simulate("independent", n_t=900, m_t=120, n_s=20, m_s=10, seed=0)
    with dask.config.set(scheduler="synchronous"):
        fit = fdmean.fit(to_dask(table), "target")
    assert_same_curve(fit.band()["estimate"], fdmean.fit(table, "target").band()["estimate"])
