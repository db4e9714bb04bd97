"""Files of every format version give the results that they gave when they were written."""

import json
import re

import numpy as np
import pytest
from assertions import assert_data_error
from numpy.testing import assert_allclose
from studies import FIXTURE_DIRECTORY
from write_fixtures import CURRENT_CASE_NAMES, build_cases, compute_outputs

import fdmean
from fdmean.serialization.json_format import FORMAT_VERSION
from fdmean.serialization.schema import CODECS

FIXTURE_PATHS = [
    path.with_name(path.name.replace(".expected", ""))
    for path in sorted(FIXTURE_DIRECTORY.glob("*/*.expected.json"))
]
# Outputs that are computed from a saved state by a different definition than at its release.
CHANGED_OUTPUTS = json.loads((FIXTURE_DIRECTORY / "changed_answers.json").read_text())
# Formats 1 and 2 had a step in the noise variance at each random-effect knot. The migration gives
# the rows nearest to such a knot the mean of both sides, which moves the subjects' predictions.
MIGRATED_PREDICTIONS = json.loads((FIXTURE_DIRECTORY / "migrated_predictions.json").read_text())
RELATIVE_TOLERANCES = {"same": 1e-9, "about": 1 / 3}


@pytest.mark.parametrize("path", FIXTURE_PATHS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_saved_file_reproduces_recorded_outputs(path):
    result = fdmean.load(path)
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    fixture_name = f"{path.parent.name}/{path.stem}"
    expected["same"] |= CHANGED_OUTPUTS.get(fixture_name, {})
    expected["same"] |= MIGRATED_PREDICTIONS.get(fixture_name, {})
    create_table, _ = build_cases()[path.stem]
    actual = compute_outputs(result, create_table(), is_local=path.stem == "local")
    for kind, tolerance in RELATIVE_TOLERANCES.items():
        for name, values in expected[kind].items():
            assert_allclose(actual[kind][name], values, tolerance, 1e-12, err_msg=name)
    summary = " ".join(str(result).split())
    assert [value for value in expected["facts"] if value not in summary] == []
    assert str(fdmean.from_json(result.to_json())) == str(result)


def test_fixtures_of_current_format_contain_every_kind():
    paths = [path for path in FIXTURE_PATHS if path.parent.name == f"v{FORMAT_VERSION}"]
    assert {path.stem for path in paths} == set(CURRENT_CASE_NAMES)
    kinds = {kind for path in paths for kind in re.findall(r'"is": "(\w+)"', path.read_text())}
    assert kinds == set(CODECS)


@pytest.mark.parametrize("fixture_name", MIGRATED_PREDICTIONS)
def test_migrated_subject_predictions_are_close_to_released_ones(fixture_name):
    released = json.loads((FIXTURE_DIRECTORY / f"{fixture_name}.expected.json").read_text())
    for name, estimates in MIGRATED_PREDICTIONS[fixture_name].items():
        z_scores = np.subtract(estimates, released["same"][name]) / released["about"][name]
        assert np.abs(z_scores).max() < 0.1


@pytest.mark.parametrize("kind", ["spline", "local", "comparison"])
def test_format_1_file_reproduces_released_values(kind):
    result = fdmean.load(FIXTURE_DIRECTORY / f"v1/{kind}.json")
    t = ["2024-01-15", "2024-02-20", "2024-03-30"]
    queries = {
        "estimate": lambda: result.predict(t),
        "upper": lambda: result.band(t)["upper"],
        "effects": lambda: result.effects()["lower"],
        "target_only": lambda: result.target_only.predict(t),
    }
    released_values = json.loads((FIXTURE_DIRECTORY / "v1/expected.json").read_text())
    for name, expected in released_values[kind].items():
        assert_allclose(queries[name](), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("original", "replacement"),
    [
        ('"layout"', '"layoutA"'),
        ('"is": "BSpline"', '"is": "BSplineA"'),
        ('"hats"', '"hatsA"'),
        ('"base64": "', '"base64": "A'),
    ],
)
def test_corrupt_format_1_file_is_rejected(original, replacement):
    text = (FIXTURE_DIRECTORY / "v1/spline.json").read_text()
    with assert_data_error("damaged-file"):
        fdmean.from_json(text.replace(original, replacement))


def test_file_with_options_beyond_current_limits_loads():
    text = (FIXTURE_DIRECTORY / "v1/local.json").read_text()
    text = text.replace('"repeats": 20', '"repeats": 20000')
    assert fdmean.from_json(text).state.model.options.repeats == 20000
