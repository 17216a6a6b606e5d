"""The exports that other programs run or compute with."""

import ast
import json
import math
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from machine_samples import AWKWARD, any_order, chain_of, patrol, worlds
from raw_steps import KILN, KILN_STEPS
from strategies import PROPOSITIONS, parallel_hierarchy
from support import all_labels, library

import rmlearn
from rmlearn import Library, Runner
from rmlearn.formats import python_module
from rmlearn.model.machines import Tariff


def module_of(world, **options):
    exec(rmlearn.export(world, "python", **options), module := {})
    return module


def potentials(world, **options):
    return json.loads(rmlearn.export(world, "json", shaping=True, **options))["shaping"]["potentials"][world.root]


def test_export_covers_a_task_and_what_it_calls(crafting):
    exported = rmlearn.from_json(rmlearn.export(crafting.library, "json", task="nails"))
    assert (exported.root, list(exported.machines)) == ("nails", ["ingot", "nails"])


@pytest.mark.parametrize(
    ("name", "format"), [("m.mmd", "mermaid"), ("m.py", "python"), ("m.icarte", "icarte"), ("m.txt", "text")]
)
def test_the_name_of_the_file_chooses_the_format(cli, tmp_path, name, format):
    rmlearn.save(patrol(), "m.json")
    assert cli("export", "m.json", "-o", name).exit_code == 0
    assert (tmp_path / name).read_text(encoding="utf-8") == rmlearn.export(patrol(), format)


def assert_module_runs_like_the_runner(world):
    theirs, ours = module_of(world)["Runner"](), Runner(world)
    assert theirs.n_states == ours.n_states
    for state in range(ours.n_states):
        for label in all_labels(PROPOSITIONS):
            assert theirs.transition(state, label) == ours.transition(state, label)


@given(worlds)
def test_the_python_module_runs_like_the_runner(world):
    assert_module_runs_like_the_runner(world)


def test_the_python_module_runs_a_hierarchy_as_it_would_its_table(monkeypatch):
    monkeypatch.setattr(python_module, "_MOST_EDGES_IN_A_TABLE", -1)
    for seed in range(25):
        assert_module_runs_like_the_runner(parallel_hierarchy(seed))


def test_the_python_module_needs_no_flat_machine():
    world = any_order(30)
    top = replace(world.machines["top"], tariff=Tariff(-1, 20, -5))
    world = replace(world, machines={**world.machines, "top": top})
    assert len(rmlearn.export(world, "python")) < 20_000
    theirs, ours = module_of(world)["Runner"](), Runner(world)
    assert theirs.n_states == ours.n_states
    for label in [["e07", "e03"], [], *([f"e{n:02}"] for n in range(30))]:
        assert theirs.transition(theirs.state, ["lava"]) == ours.transition(ours.state, ["lava"])
        assert theirs.step(label) == (last := ours.step(label))
    assert (last.reward, last.outcome) == (20, "goal")


def test_the_python_module_takes_raw_steps():
    runner = module_of(KILN)["Runner"]()
    with pytest.raises(ValueError, match="the parameter 'first' is missing"):
        runner.step({"heat": 3})
    runner.reset(params={"first": "red"})
    assert [runner.step(step).state for step in KILN_STEPS] == [0, 1, 1, 2, 3]
    for step in ({"heat": float("nan")}, ["open(red)"]):
        with pytest.raises(ValueError, match="the reading 'heat' is missing"):
            runner.transition(0, step)


def test_the_python_module_passes_over_a_reading_that_looks_like_a_fact():
    runner = module_of(KILN)["Runner"]()
    runner.reset(params={"first": "red"})
    assert [runner.step({**step, "speed (m/s)": 0.5}).state for step in KILN_STEPS] == [0, 1, 1, 2, 3]


def test_the_python_module_takes_parameters_as_the_runner_does():
    steps = [{name.replace("red", "7"): value for name, value in step.items()} for step in KILN_STEPS]
    for runner, value in product((module_of(KILN)["Runner"](), Runner(KILN)), (7, 7.0, " 7 ")):
        runner.reset(params={"first": value})
        assert [runner.step(step).state for step in steps] == [0, 1, 1, 2, 3]
        with pytest.raises(ValueError, match="the parameter 'first'"):
            runner.reset(params={"first": None})
            runner.step(steps[0])


def test_the_python_module_takes_labels_as_the_runner_does():
    runner = module_of(library(task="u0 u1 key; u1 accept door"))["Runner"]()
    assert [runner.step(label).state for label in ({"key": False}, "key", ["door"])] == [0, 1, 2]
    with pytest.raises(RuntimeError, match="call reset"):
        runner.step([])
    for value in (0.03, float("nan")):
        with pytest.raises(ValueError, match="a proposition is true or false"):
            runner.transition(0, {"key": value})


def test_without_a_root_the_python_module_holds_every_task():
    module = module_of(Library(library(one="u0 accept a", two="u0 accept b").machines))
    assert module["Runner"]("two").step("b").outcome == "goal"
    with pytest.raises(ValueError, match="name one of the tasks"):
        module["Runner"]()


def test_names_change_only_the_strings_of_the_python_module():
    def shape(names):
        return [type(node) for node in ast.walk(ast.parse(rmlearn.export(chain_of(names), "python")))]

    assert shape(AWKWARD) == shape([f"p{n}" for n in range(len(AWKWARD))])
    runner = module_of(chain_of(AWKWARD))["Runner"]()
    assert [runner.step([name]).reward for name in AWKWARD] == [0] * (len(AWKWARD) - 1) + [1]


def test_the_python_module_imports_only_collections():
    imports = [line for line in rmlearn.export(patrol(), "python").splitlines() if "import " in line]
    assert {line.split()[1] for line in imports} == {"collections", "collections.abc"}


def test_shaping_names_the_states_of_the_flat_machine():
    world = library(low="u0 u1 a; u1 accept b; u1 reject l&!b", top="u0 u1 true low; u1 accept c")
    assert potentials(world, discount=0.5) == {"u0": 0.25, "u1": 0.5, "u2": 1, "accept": 0, "reject": 0}
    assert rmlearn.from_json(rmlearn.export(world, "json", shaping=True)) == rmlearn.flatten(world)


def test_soft_potentials_solve_the_soft_bellman_equation():
    value = potentials(library(task="u0 accept a"), temperature=0.5)["u0"]
    assert value == pytest.approx(0.5 * math.log((math.exp(1 / 0.5) + math.exp(0.9 * value / 0.5)) / 2))


def test_a_name_that_stands_for_no_format_gets_dot_and_says_so(cli, tmp_path):
    rmlearn.save(patrol(), "m.json")
    assert "Wrote DOT to m.tex" in cli("export", "m.json", "-o", "m.tex").stderr
    assert (tmp_path / "m.tex").read_text(encoding="utf-8") == rmlearn.export(patrol(), "dot")
    for arguments in ([], ["-o", "m.dot"], ["-o", "m.md", "--format", "mermaid"]):
        assert cli("export", "m.json", *arguments).stderr == ""
