"""Saved files that another program parsed and wrote again."""

import json

import numpy as np
import pytest
from assertions import assert_data_error
from studies import FIXTURE_DIRECTORY, get_comparison, get_fit, simulate_study

import fdmean
from fdmean.serialization.codec import encode
from fdmean.serialization.json_format import compute_checksum

FORMAT_2_PATHS = sorted(
    path for path in FIXTURE_DIRECTORY.glob("v2/*.json") if "expected" not in path.name
)


def parse_like_javascript(text):
    value = float(text)
    return int(value) if value.is_integer() else value


def drop_decimal_points(text):
    return json.dumps(json.loads(text, parse_float=parse_like_javascript))


def add_decimal_points(text):
    return json.dumps(json.loads(text, parse_int=float))


def fit_with_numeric_options():
    table = simulate_study().replace({"group": {"a": 1.0, "s": 2.5}})
    return fdmean.fit(table, 1, method=fdmean.Local(bandwidth=1, repeats=2), missing=[-99])


@pytest.mark.parametrize("path", FORMAT_2_PATHS, ids=lambda path: path.stem)
def test_released_file_loads_with_integral_floats_written_as_integers(path):
    rewritten = drop_decimal_points(path.read_text())
    assert fdmean.from_json(rewritten).to_json() == fdmean.load(path).to_json()


@pytest.mark.parametrize("create_result", [get_fit, get_comparison, fit_with_numeric_options])
def test_new_file_loads_with_integral_floats_written_as_integers(create_result):
    text = create_result().to_json()
    assert fdmean.from_json(drop_decimal_points(text)).to_json() == text


def test_checksum_is_independent_of_decimal_points():
    state = {"is": "curve", "unlisted_key": 1.0, "knots": np.array([-0.0, 0.5, 2.0])}
    rewritten_state = state | {"unlisted_key": 1, "knots": {"of": "float", "values": [0, 0.5, 2]}}
    assert compute_checksum(rewritten_state) == compute_checksum(state)
    assert compute_checksum(2**60) != compute_checksum(2**60 + 1)


def test_file_loads_with_integers_written_as_floats():
    text = get_fit().to_json()
    assert fdmean.from_json(add_decimal_points(text)).to_json() == text


def test_negative_zero_is_read_from_jq_and_never_written():
    document = json.loads(get_fit().to_json())
    document["state"]["setting"]["layout"]["time_axis"]["start"] = -0.0
    text = json.dumps(document | {"sha256": compute_checksum(document["state"])})
    rewritten = text.replace('"start": -0.0', '"start": -0')
    assert rewritten != text
    assert fdmean.from_json(rewritten).to_json() == get_fit().to_json()
    assert not np.signbit(encode(np.array([-0.0]), {})).any()


@pytest.mark.parametrize("end", [101, 100.00000000000001, "100", True])
def test_changed_value_in_rewritten_file_fails_checksum(end):
    document = json.loads(drop_decimal_points(get_fit().to_json()))
    document["state"]["setting"]["layout"]["time_axis"]["end"] = end
    with assert_data_error("damaged-file", "checksum"):
        fdmean.from_json(json.dumps(document))
