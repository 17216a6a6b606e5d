"""Imports go one way, in the order of the table in docs/method.md."""

import ast
from functools import cache

import networkx as nx
import pytest
from support import ROOT

LEARNER = [
    *("budget", "compilations", "compiling", "tuning", "data", "hypothesis", "exact"),
    *("search", "heuristic", "invention", "counting", "schedule", "results", "request", "curriculum"),
    *("diagnosis", "plans", "run", "sensors", "chance", "labelling", "holdout", "learners"),
]
MAY_IMPORT = {
    "model": [],
    "analysis": ["model"],  # The judge shares no code with the learner.
    "formats": ["model", "analysis"],
    "learn": ["model", "analysis"],
    "verdicts": ["model", "analysis", "learn"],
    "suggestions": ["model", "analysis", "learn", "verdicts"],
    "asking": ["model", "analysis", "formats", "learn", "suggestions", "verdicts"],
    "fitting": ["model", "analysis", "learn", "suggestions", "verdicts", "asking"],
    "rl": ["model", "analysis", "formats", "learn", "suggestions", "verdicts", "asking", "fitting"],
}
INTERPRETER = "rmlearn.model.running"


def imports(path):
    """Those inside functions count, and so do those that are only for type checking."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@cache
def import_graph():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ROOT.glob("rmlearn/**/*.py")
    }
    graph = nx.DiGraph()
    graph.add_nodes_from(paths)
    for module, path in paths.items():
        imported = (name if name in paths else name.rpartition(".")[0] for name in imports(path))
        graph.add_edges_from((module, name) for name in imported if name in paths)
    return graph


def modules_in(package):
    return [module for module in import_graph() if f"{module}.".startswith(f"{package}.")]


def imported_from(parent, child):
    """The children of the parent that this one imports."""
    modules = modules_in(f"{parent}.{child}")
    assert modules
    imported = (name for _, name in import_graph().edges(modules) if name.startswith(f"{parent}."))
    return {name.removeprefix(f"{parent}.").partition(".")[0] for name in imported}


def test_no_modules_import_each_other_in_a_circle():
    assert next(nx.simple_cycles(import_graph()), None) is None


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_packages_import_only_those_before_them(package):
    assert imported_from("rmlearn", package) <= {package, *MAY_IMPORT[package]}


@pytest.mark.parametrize("layer", LEARNER)
def test_the_learners_layers_import_only_those_before_them(layer):
    allowed = LEARNER[: LEARNER.index(layer) + 1]
    assert imported_from("rmlearn.learn", layer) <= set(allowed)


def test_the_learner_never_imports_the_verifiers_interpreter():
    assert not [module for module in modules_in("rmlearn.learn") if import_graph().has_edge(module, INTERPRETER)]


@pytest.mark.parametrize("layer", ["data", "hypothesis", "exact", "heuristic"])
def test_what_judges_candidates_does_not_reach_that_interpreter_through_other_modules(layer):
    ways = nx.shortest_path(import_graph(), target=INTERPRETER)
    assert not [ways[module] for module in modules_in(f"rmlearn.learn.{layer}") if module in ways]


def test_no_test_imports_another():
    assert not [path for path in ROOT.glob("tests/**/*.py") for name in imports(path) if name.startswith("test_")]
