"""The import graph follows docs/layout.md, including imports in functions and for type checking."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
METHOD_PACKAGES = ("fdmean.estimators.spline", "fdmean.estimators.mmrm", "fdmean.local")
# The only other modules that may import from those packages.
ALLOWED_IMPORTERS = {
    # They offer the options classes, construct the estimators and save the models.
    "fdmean",
    "fdmean.api",
    "fdmean.pipeline.options",
    "fdmean.pipeline.preparation",
    "fdmean.serialization.schema",
    # They offer the paper's simulation and convergence rates.
    "fdmean.simulation",
    "fdmean.r.calls",
}


def read_layer_ranks():
    """Return the row of each top-level module or package in the table of docs/layout.md."""
    page = (ROOT / "docs" / "layout.md").read_text(encoding="utf-8")
    table = page.partition("| In `fdmean/` |")[2].partition("\n\n")[0]
    first_cells = re.findall(r"^\| (`.+?) \|", table, re.MULTILINE)
    return {
        layer: rank
        for rank, cell in enumerate(first_cells)
        for layer in re.findall(r"`(\w+)(?:/|\.py)`", cell)
    }


def find_module_paths():
    """Return the path of each module by its dotted name."""
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in sorted((ROOT / "fdmean").rglob("*.py"))
    }


def iter_imported_modules(path):
    """Yield each module of the package that the file at `path` imports."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULE_PATHS)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                if submodule in MODULE_PATHS:
                    yield submodule
                elif node.module in MODULE_PATHS:
                    yield node.module


def get_layer(module):
    """Return the top-level name of `module`. The package and its command belong with the API."""
    return "api" if module in ("fdmean", "fdmean.__main__") else module.split(".")[1]


LAYER_RANKS = read_layer_ranks()
MODULE_PATHS = find_module_paths()
IMPORTS = {module: set(iter_imported_modules(path)) for module, path in MODULE_PATHS.items()}


def test_layout_page_lists_every_layer():
    assert set(LAYER_RANKS) == {get_layer(module) for module in MODULE_PATHS}


@pytest.mark.parametrize("layer", LAYER_RANKS)
def test_layer_imports_only_from_earlier_layers(layer):
    violations = [
        (module, imported_module)
        for module, imported_modules in IMPORTS.items()
        if module != "fdmean" and get_layer(module) == layer
        for imported_module in imported_modules
        if LAYER_RANKS[get_layer(imported_module)] > LAYER_RANKS[layer]
    ]
    assert violations == []


def test_import_graph_has_no_cycle():
    import_order = list(TopologicalSorter(IMPORTS).static_order())  # Raises CycleError.
    assert set(import_order) == set(MODULE_PATHS)


@pytest.mark.parametrize("package", METHOD_PACKAGES)
def test_other_modules_use_a_method_only_through_the_protocols(package):
    violations = [
        (module, imported_module)
        for module, imported_modules in IMPORTS.items()
        if module not in ALLOWED_IMPORTERS and not module.startswith(package)
        for imported_module in imported_modules
        if imported_module.startswith(package)
    ]
    assert violations == []
