"""Reports each `run_check()` in checks/ as a test, for each route."""

import re

import pytest
from r_tools import ROUTES, TEST_DIRECTORY

CHECK_NAMES = [
    name
    for path in sorted((TEST_DIRECTORY / "checks").glob("*.R"))
    for name in re.findall(r'^run_check\(\s*"(.+?)",', path.read_text(), re.MULTILINE)
]


def test_check_names_are_unique():
    """A check's name is also the name of its outcome file."""
    assert len(set(CHECK_NAMES)) == len(CHECK_NAMES) > 0


@pytest.mark.parametrize("name", CHECK_NAMES)
@pytest.mark.parametrize("route", ROUTES)
def test_r_check_passes(run_checks, route, name):
    outcome = (run_checks(route) / f"{name}.outcome").read_text(encoding="utf-8")
    assert outcome == "passed\n", outcome
