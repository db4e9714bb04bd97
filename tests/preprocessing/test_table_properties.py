"""Property-based tests of fitting arbitrary small tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from visit_tables import METHODS, simulate_visits

import fdmean

pytestmark = pytest.mark.filterwarnings("ignore::fdmean.FitWarning")
parametrize_methods = pytest.mark.parametrize("method_name", METHODS)


def configure_examples(example_count):
    return settings(max_examples=example_count, derandomize=True, database=None, deadline=None)


def predict_across_range(fit, method_name):
    """Return the curve at the target's first, middle and last time."""
    start, end = fit.groups.loc["a", ["start", "end"]]
    times = [start, start + (end - start) * 0.47, end]
    if method_name == "spline":
        assert np.isfinite(fit.band(times)[["se", "lower", "upper"]]).all(axis=None)
    return fit.predict(times).to_numpy()


def fit_and_predict(table, method_name):
    return predict_across_range(fdmean.fit(table, "a", method=METHODS[method_name]), method_name)


NUMBERS = st.one_of(st.integers(0, 4), st.floats(-1e3, 1e3), st.floats(-1e12, 1e12))
UNUSUAL_VALUES = st.sampled_from(
    [None, np.nan, np.inf, pd.NA, "", "x", " 1", "1,5", "2024-01-02", "01/02/03", True, -(2**31)]
)
VALID_TABLES = st.builds(
    simulate_visits,
    sizes=st.lists(st.integers(3, 8), min_size=1, max_size=3),
    count=st.integers(2, 5),
    seed=st.integers(0, 1000),
    days=st.sampled_from([None, [0, 10, 30, 80]]),
)


@st.composite
def draw_small_table(draw):
    row = st.tuples(st.integers(0, 3), st.sampled_from("aab"), NUMBERS, NUMBERS, NUMBERS)
    rows = draw(st.lists(row, min_size=draw(st.sampled_from([2, 6, 12])), max_size=20))
    table = pd.DataFrame(rows, columns=["subject", "group", "t", "y", "x"])
    return table.assign(w=table.subject + draw(st.sampled_from([0, 1e-3, 1])))


def assert_finite_curve_or_data_error(table, method_name, **options):
    try:
        fit = fdmean.fit(table, "a", method=METHODS[method_name], nested=True, **options)
    except fdmean.DataError:
        return
    assert np.isfinite(predict_across_range(fit, method_name)).all()


@parametrize_methods
@configure_examples(100)
@given(table=draw_small_table())
def test_arbitrary_numbers_give_finite_curve_or_data_error(method_name, table):
    assert_finite_curve_or_data_error(table, method_name)


@configure_examples(100)
@given(table=draw_small_table(), data=st.data())
def test_invalid_cells_give_finite_curve_or_data_error(table, data):
    table = table.astype(object)
    cells = st.tuples(st.integers(0, len(table) - 1), st.integers(0, 5), UNUSUAL_VALUES)
    for row, column, value in data.draw(st.lists(cells, max_size=2)):
        table.iloc[row, column] = value
    options = data.draw(st.sampled_from([{}, {"weights": "w"}, {"covariates": "x"}]))
    assert_finite_curve_or_data_error(table, "spline", **options)


@parametrize_methods
@configure_examples(20)
@given(table=VALID_TABLES, seed=st.integers(0, 1000))
def test_curve_is_invariant_to_row_order_and_relabeling(method_name, table, seed):
    rng = np.random.default_rng(seed)
    transformed = table.assign(subject=rng.permutation(100)[table.subject]).sample(
        frac=1, random_state=rng
    )
    transformed = transformed.replace({"group": {"b": "z"}})
    assert_allclose(
        fit_and_predict(transformed, method_name), fit_and_predict(table, method_name), rtol=1e-6
    )


@parametrize_methods
@configure_examples(20)
@given(table=VALID_TABLES, shifts=st.tuples(*[st.floats(-1e3, 1e3)] * 2), power=st.floats(-6, 6))
def test_curve_is_equivariant_to_units_of_t_and_y(method_name, table, shifts, power):
    scale = 10**power
    transformed = table.assign(t=(table.t + shifts[0]) / scale, y=(table.y + shifts[1]) * scale)
    assert_allclose(
        fit_and_predict(transformed, method_name) / scale - shifts[1],
        fit_and_predict(table, method_name),
        rtol=1e-6,
    )


@parametrize_methods
@configure_examples(10)
@given(table=VALID_TABLES, seed=st.integers(0, 1000))
def test_curve_is_invariant_to_rows_with_missing_y(method_name, table, seed):
    missing_rows = table.sample(5, random_state=seed).assign(y=np.nan, t=lambda frame: 3 * frame.t)
    assert_allclose(
        fit_and_predict(pd.concat([missing_rows, table]), method_name),
        fit_and_predict(table, method_name),
        rtol=1e-12,
    )
