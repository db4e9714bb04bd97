"""Sources that repeat the table's rows, or each other."""

import json

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from studies import compute_sine_mean, concat_groups, simulate_group

import fdmean
from fdmean.serialization.json_format import compute_checksum

VISITS = [0, 20, 40, 60, 80, 100]
TABLE = simulate_group("a", visits=VISITS)


def remove_moments(fit):
    """The JSON text that the previous release would have saved."""
    saved = json.loads(fit.to_json())
    del saved["state"]["setting"]["outcome_moments"]
    return json.dumps(saved | {"sha256": compute_checksum(saved["state"])})


@pytest.mark.parametrize("method", ["visits", "local", "spline"])
def test_fit_of_the_same_rows_is_rejected(method):
    source = fdmean.fit(TABLE, method=method)
    loaded = fdmean.from_json(source.to_json())
    old_with_rows = fdmean.from_json(remove_moments(source), source.to_arrays())
    for duplicate in (source, loaded, old_with_rows):
        with assert_data_error("self-borrowing", "itself"):
            fdmean.fit(TABLE, sources={"other": duplicate})
    with assert_data_error("self-borrowing", "twice"):
        fdmean.fit(concat_groups(TABLE, simulate_group("b", seed=1)), "b", sources=["a", loaded])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["visits", "local"])
def test_other_rows_with_the_same_label_and_design_are_accepted(method):
    source = fdmean.fit(simulate_group("a", visits=VISITS, seed=1), method=method)
    assert len(fdmean.fit(TABLE, sources=[source]).borrowing()) == 1


def test_binary_rows_are_rejected_unless_the_source_is_named():
    table = TABLE.assign(y=np.random.default_rng(0).integers(2, size=len(TABLE)))
    source = fdmean.fit(table, method="visits")
    with assert_data_error("self-borrowing"):
        fdmean.fit(table, sources=[source])
    assert len(fdmean.fit(table, sources={"other": source}).borrowing()) == 1


def test_old_file_without_moments_emits_a_warning():
    source = fdmean.from_json(remove_moments(fdmean.fit(TABLE, method="visits")))
    with assert_fit_warning("possible-self-borrowing"):
        fdmean.fit(TABLE, sources=[source])


def test_fits_of_one_table_by_two_methods_count_once():
    sources = {method: fdmean.fit(TABLE, method=method) for method in ("local", "visits")}
    fit = fdmean.fit(simulate_group("b", seed=1), sources=sources)
    assert list(fit.borrowing().index) == ["visits"]


@pytest.mark.parametrize("step", [1, -1])
def test_reference_with_standard_errors_is_kept_in_either_order(step):
    chart = pd.DataFrame({"t": VISITS, "y": compute_sine_mean(VISITS), "se": 0.05})
    sources = [fdmean.reference(chart, name="plain"), fdmean.reference(chart, se="se", name="full")]
    fit = fdmean.fit(TABLE, sources=sources[::step])
    assert list(fit.borrowing().index) == ["full"]
    pd.testing.assert_frame_equal(fit.band(), fdmean.fit(TABLE, sources=sources[1:]).band())
