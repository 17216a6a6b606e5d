"""Arrays, pycrm and NetworkX, and the formats that are not read. benchmarks/other_tools.py runs JAX and pycrm."""

import ast
import io
import json
import pickle
import re
import sys
from dataclasses import replace
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from machine_samples import AWKWARD, any_order, chain_of, patrol, worlds
from strategies import PROPOSITIONS
from support import ROOT, all_labels, library, machine

import rmlearn
from rmlearn import Guard, InputError, Library, Runner
from rmlearn.model.definitions.relations import Conjunction
from rmlearn.model.definitions.thresholds import Threshold
from rmlearn.model.machines import Tariff
from rmlearn.model.reading_options import ReadingOptions

ENDINGS = ["incomplete", "goal", "dead-end"]
DOCUMENTED_STEP = re.search(r"^def step\(.*?\n\n", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.M | re.S)[0]


def runner_on_names(world):
    return Runner(Library(world.machines, world.root))


def arrays_of(world):
    return dict(np.load(io.BytesIO(rmlearn.export(world, "npz"))))


def assert_arrays_step_alike(world, labels):
    """Every state reads every label, all in one call of the function in the docs."""
    machine, runner = arrays_of(world), runner_on_names(world)
    exec(DOCUMENTED_STEP, documented := {"np": np})
    names = json.loads(machine["legend"].item()).get("propositions", [])
    cases = [(state, label) for state in range(runner.n_states) for label in labels]
    rows = np.array([[name in label for name in names] for _, label in cases], bool)
    states, rewards, endings = documented["step"](machine, np.array([state for state, _ in cases]), rows)
    results = list(zip(states, rewards, [ENDINGS[ending] for ending in endings], strict=True))
    assert results == [runner.transition(*case) for case in cases]


def assert_pycrm_runs_alike(world, labels):
    """By that package's rules: the first formula that holds wins, one must hold, and -1 is the terminal state."""
    with pytest.MonkeyPatch.context() as patch:
        base = type("RewardMachine", (), {"__init__": lambda self, env_prop_enum: None})
        patch.setitem(sys.modules, "pycrm.automaton", SimpleNamespace(RewardMachine=base))
        exec(rmlearn.export(world, "pycrm"), module := {})
    machine, runner = module["Machine"](), runner_on_names(world)
    targets, rewards = machine._get_state_transition_function(), machine._get_reward_transition_function()
    assert all(re.fullmatch(r"(?!(AND|OR|NOT|N?Z)$)[A-Z][A-Z0-9_]*", event.name) for event in module["Event"])
    pairs = [(machine.u_0, 0)]
    for theirs, ours in pairs:
        for label in labels:
            values = {event.name: event.value in label for event in module["Event"]}
            formula = next(formula for formula in targets[theirs] if eval(formula or "True", {}, values))
            target, result = targets[theirs][formula], runner.transition(ours, label)
            assert (rewards[theirs][formula], target == -1) == (result.reward, result.done)
            if not result.done and (target, result.state) not in pairs:
                pairs.append((target, result.state))


both = pytest.mark.parametrize("check", [assert_arrays_step_alike, assert_pycrm_runs_alike], ids=["npz", "pycrm"])


@both
@settings(max_examples=20)
@given(world=worlds)
def test_an_export_behaves_as_the_runner_does(check, world):
    check(world, all_labels(PROPOSITIONS))


@both
def test_parallel_calls_and_a_tariff_are_spelled_out(check, paid_in_any_order):
    check(paid_in_any_order, all_labels(paid_in_any_order.propositions))


@both
def test_names_stay_text(check):
    names = [*AWKWARD, "or", "Not", "z", "Event", "key", "KEY", "key_2", "a / (Z)", np.str_("numpy")]
    check(chain_of(names), [{name} for name in names])


@pytest.fixture
def paid_in_any_order():
    world = any_order(3)
    root = replace(world.machines[world.root], tariff=Tariff(-1, 20, -10))
    return replace(world, machines={**world.machines, world.root: root})


@pytest.fixture
def defined():
    hot, served = Threshold.parse("heat > 80.5"), Conjunction.parse("some X: at(X) & !empty(X) & wants($guest,X)")
    definitions = {each.name: each for each in (hot, served)}
    return replace(chain_of(list(definitions)), definitions=definitions, reading=ReadingOptions(readings=("*",)))


@pytest.mark.parametrize("format", ["hoa", "icarte"])
def test_definitions_come_back_from_the_legend(defined, format, tmp_path):
    (tmp_path / "theirs").write_text(rmlearn.export(defined, format))
    assert rmlearn.load(tmp_path / "theirs") == defined


@both
def test_to_other_tools_a_definition_is_a_name(check, defined):
    check(defined, all_labels(defined.definitions))


@pytest.mark.parametrize("format", ["dot", "json", "text", "mermaid", "python", "icarte", "hoa", "pycrm"])
def test_every_text_format_takes_definitions_under_parallel_calls_with_a_tariff(defined, format):
    parts = {f"part{n}": chain_of([name]).machines[name] for n, name in enumerate(defined.definitions)}
    top = replace(machine("u0 accept true part0 part1"), tariff=Tariff(-1, 20, -10))
    text = rmlearn.export(replace(defined, machines={**parts, "top": top}, root="top"), format)
    assert "80.5" in text and "20" in text


def test_every_legend_lists_the_definitions(defined):
    in_pycrm = ast.literal_eval(re.search("LEGEND = (.*)", rmlearn.export(defined, "pycrm"))[1])
    texts = arrays_of(defined)["legend"].item(), rmlearn.to_networkx(defined).graph["legend"]
    expected = json.loads(rmlearn.to_json(defined))["definitions"]
    assert [legend["definitions"] for legend in (in_pycrm, *map(json.loads, texts))] == [expected] * 3


def test_arrays_do_not_grow_with_the_number_of_labels():
    hazards = [f"h{n}" for n in range(60)]
    world = library(task=f"u0 reject {'|'.join(hazards)}; u0 accept a&!{'&!'.join(hazards)}")
    assert_arrays_step_alike(world, [{"a"}, set(), *({"a", hazard} for hazard in hazards)])
    assert len((arrays := arrays_of(world))["tests"]) < 200
    assert list(arrays["propositions"]) == sorted(["a", *hazards])


def test_the_command_writes_the_same_arrays_each_time(cli, tmp_path):
    rmlearn.save(patrol(), tmp_path / "m.json")
    assert cli("export", "m.json", "-o", "m.npz").exit_code == 0
    assert (tmp_path / "m.npz").read_bytes() == rmlearn.export(patrol(), "npz")


@pytest.mark.parametrize("format", ["npz", "pycrm", "hoa"])
def test_a_format_for_one_task_asks_which(format):
    several = Library(library(a="u0 accept a", b="u0 accept b").machines)
    with pytest.raises(InputError, match="name one of 'a', 'b'"):
        rmlearn.export(several, format)
    assert rmlearn.export(several, format, task="b")


def test_a_graph_has_the_states_and_edges_of_the_machine():
    graph, machine = rmlearn.to_networkx(patrol()), patrol().machines["patrol"]
    edges = {(a, b, Guard.of(*json.loads(it["when"])), it["reward"]) for a, b, it in graph.edges(data=True)}
    assert edges == {(edge.source, edge.target, edge.guard, machine.reward_of(edge)) for edge in machine.edges}
    assert (graph.graph["initial"], graph.graph["idle_reward"]) == ("u0", -0.25)


def test_a_graph_shows_calls_unless_it_is_made_flat(paid_in_any_order):
    graph = rmlearn.to_networkx(paid_in_any_order)
    (call,) = graph["u0"]["accept"].values()
    assert (len(json.loads(call["call"])), call["reward"], graph.nodes["accept"]["outcome"]) == (3, 20, "goal")
    assert len(rmlearn.to_networkx(rmlearn.flatten(paid_in_any_order))) == 2**3 + 1


def test_networkx_can_write_the_graph():
    graph = rmlearn.to_networkx(chain_of(AWKWARD))
    assert list(graph) == [*AWKWARD, "accept"]
    assert nx.utils.graphs_equal(nx.node_link_graph(json.loads(json.dumps(nx.node_link_data(graph)))), graph)
    assert len(nx.parse_graphml("".join(nx.generate_graphml(rmlearn.to_networkx(patrol())))).edges) == 7


@pytest.mark.parametrize("read", [rmlearn.load, rmlearn.read_traces])
@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b'// A DFA\ndigraph "g" {\n  s0 -> s1 [label="a"];\n}\n', "DOT"),
        (b"1,0;0,0;0,1\n1,1\n---\n0,0;0,0\n---\nF,G,&\n---\np,q\n", "Scarlet"),
        (b"1;0;1::1\r\n---\r\n0;0::0\r\n", "Scarlet"),
        (b"1,0;0,1\n" * 50_000 + b"---\n0,0\n", "Scarlet"),
        (b"never { /* F a */\nT0_init:\n", "never claim"),
        (b"DFA for formula with free variables: A\nInitial state: 0\n", "MONA"),
        (b'<?xml version="1.0"?><structure><type>fa</type></structure>', "JFLAP"),
        (b'<?xml version="1.0"?>\n<log xes.version="1.0"><trace/></log>', "XES"),
        (b"PAR1\x15\x04\x15\x90", "Parquet"),
        (pickle.dumps([["a"]]), "pickle"),
        (rmlearn.export(patrol(), "npz"), "NumPy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(tmp_path, read, content, name):
    (tmp_path / "theirs").write_bytes(content)
    with pytest.raises(InputError, match=f"theirs: this is .*{name}.*, which rmlearn does not read"):
        read(tmp_path / "theirs")
