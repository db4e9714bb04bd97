"""The ``code`` attribute of errors and warnings."""

import ast
import pickle
from pathlib import Path

import pytest

from fdmean import DataError, FitWarning

PACKAGE_DIRECTORY = Path(__file__).parents[1] / "fdmean"
# `run_diagnostics` gives each finding of these modules its diagnostic's name as the code.
DIAGNOSTICS_DIRECTORY = PACKAGE_DIRECTORY / "preprocessing" / "diagnostics"


def find_calls_without_code(source):
    """Return the line numbers in `source` that create an error or a warning without ``code=``."""
    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in ("DataError", "FitWarning", "warn")
        and "code" not in [keyword.arg for keyword in node.keywords]
    ]


def test_scan_finds_only_calls_without_code():
    source = 'DataError("a")\nDataError("b", code="b")\nwarn("c")\nFitWarning("d")'
    assert find_calls_without_code(source) == [1, 3, 4]


def test_every_error_and_warning_in_the_package_has_a_code():
    locations = [
        f"{path}:{line_number}"
        for path in PACKAGE_DIRECTORY.rglob("*.py")
        if path.parent != DIAGNOSTICS_DIRECTORY or path.name == "__init__.py"
        for line_number in find_calls_without_code(path.read_text(encoding="utf-8"))
    ]
    assert locations == []


@pytest.mark.parametrize("exception_class", [DataError, FitWarning])
def test_code_and_message_survive_pickling(exception_class):
    restored = pickle.loads(pickle.dumps(exception_class("message", code="midnight")))
    assert type(restored) is exception_class
    assert restored.code == "midnight"
    assert str(restored) == "message"


@pytest.mark.parametrize("exception_class", [DataError, FitWarning])
def test_code_is_optional(exception_class):
    assert exception_class("message").code is None
