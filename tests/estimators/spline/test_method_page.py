"""The kernels, constants and code names in docs/method.md match the source."""

import pkgutil
import re
from fractions import Fraction
from pathlib import Path

from fdmean.estimators.spline import config

ROOT = Path(__file__).parents[3]
METHOD_PAGE = (ROOT / "docs/method.md").read_text(encoding="utf-8")


def read_table_rows(heading):
    """Return the cells of each body row of the table in the section `heading`."""
    section = METHOD_PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]


def list_constants():
    """Return the values of each numeric constant in `config`, with one key for each dict entry."""
    constants = {}
    for name, value in vars(config).items():
        if not name.isupper() or name == "CURVE_KERNELS":
            continue
        if isinstance(value, dict):
            constants |= {f'{name}["{key}"]': [entry] for key, entry in value.items()}
        else:
            constants[name] = list(value) if isinstance(value, tuple) else [value]
    return constants


def test_table_of_priors_matches_config():
    documented = {
        name.strip("`"): [float(Fraction(number)) for number in values.split(",")]
        for name, values, _ in read_table_rows("Priors")
        if values
    }
    assert documented == list_constants()


def test_table_of_kernels_matches_config():
    documented = {}
    for name, level, form, time_scale, length, roughness in read_table_rows("Kernels"):
        if "population" in level:
            shape = re.match(r"\w+", form)[0].lower()
            documented[name.strip("`")] = (shape, time_scale, float(length), float(roughness))
    assert documented == config.CURVE_KERNELS


def test_constants_named_in_prose_exist():
    names = set(re.findall(r"`([A-Z]+(?:_[A-Z]+)+)`", METHOD_PAGE))
    assert names
    assert names <= set(vars(config))


def test_code_names_in_symbol_table_resolve():
    for symbol, code in read_table_rows("From symbols to code"):
        dotted_names = re.findall(r"`(\w+(?:\.\w+)+)`", code)
        assert dotted_names, symbol
        for name in dotted_names:
            pkgutil.resolve_name(f"fdmean.estimators.spline.{name}")
