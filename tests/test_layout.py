"""Imports go one way, in the order of the table in docs/method.md."""

import ast

import pytest
from support import ROOT

LEARNER = [
    *("budget", "compilations", "compiling", "tuning", "data", "hypothesis", "exact"),
    *("search", "heuristic", "invention", "schedule"),
]
MAY_IMPORT = {
    "model": [],
    "analysis": ["model"],  # The judge shares no code with the learner.
    "formats": ["model", "analysis"],
    "learn": ["model", "analysis"],
    "suggestions": ["model", "analysis", "learn"],
    "verdicts": ["model", "analysis", "learn", "suggestions"],
    "asking": ["model", "analysis", "formats", "learn", "suggestions", "verdicts"],
    "fitting": ["model", "analysis", "learn", "suggestions", "verdicts", "asking"],
    "rl": ["model", "analysis", "formats", "learn", "suggestions", "verdicts", "asking", "fitting"],
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def imported_from(prefix, place):
    """The names just below the prefix that the module or package at this place imports."""
    paths = [*place.rglob("*.py"), *place.parent.glob(f"{place.name}.py")]
    assert paths
    return {name[len(prefix)] for path in paths for name in imports(path) if name[: len(prefix)] == prefix != name}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_packages_import_only_those_before_them(package):
    assert imported_from(["rmlearn"], ROOT / "rmlearn" / package) <= {package, *MAY_IMPORT[package]}


@pytest.mark.parametrize("layer", LEARNER)
def test_the_learners_layers_import_only_those_before_them(layer):
    allowed = LEARNER[: LEARNER.index(layer) + 1]
    assert imported_from(["rmlearn", "learn"], ROOT / "rmlearn" / "learn" / layer) <= set(allowed)


def test_no_test_imports_another():
    assert not [path for path in ROOT.glob("tests/**/*.py") for name in imports(path) if name[0].startswith("test_")]
