"""Callees that many callers share are run, numbered and explained once, however deep the layers go."""

import copy
import json
import random
from dataclasses import replace

import pytest
from machine_samples import any_order, braid, tech_tree
from strategies import PROPOSITIONS, parallel_hierarchy
from support import all_labels, library, reached, single_labels, write_traces

import rmlearn
from rmlearn import Runner, Trace
from rmlearn.analysis import joins
from rmlearn.analysis.routes import Routes
from rmlearn.formats import python_module
from rmlearn.model import numbering, states
from rmlearn.model.flat import FlatSearch, unfold
from rmlearn.model.machines import Tariff


def way_through(world):
    return [[name] for name in world.starts if name != "top"]


def module_runner(world):
    exec(rmlearn.export(world, "python"), module := {})
    return module["Runner"]()


@pytest.fixture
def no_search(monkeypatch):
    monkeypatch.setattr(states, "_MOST_WORK", -1)


def test_forty_layers_load_run_and_fit(no_search):
    world = rmlearn.from_json(rmlearn.to_json(braid(40, "xy")))
    ours, theirs, way = Runner(world), module_runner(world), way_through(world)
    for label in way:
        state = ours.state
        assert ours.step(label) == theirs.step(label) == ours.transition(state, label)
        assert ours.state != state < ours.n_states and len(repr(ours.stack)) < 200_000
        if label == ["x00"]:
            assert copy.deepcopy(ours).stack == ours.stack
    assert ours.outcome == "goal"
    assert rmlearn.verify(world, [Trace(way, "goal"), Trace(way[1:], "incomplete")]).ok


def test_forty_layers_are_explained(cli, tmp_path):
    world = braid(40, "xy")
    top = replace(world.machines["top"], tariff=Tariff(-1, 100, 0))
    rmlearn.save(replace(world, machines={**world.machines, "top": top}), "m.json")
    write_traces(tmp_path / "t.jsonl", [Trace(way_through(world)[:3], "incomplete")])
    assert json.loads(cli("explain", "m.json", "--json").stdout)["tasks"]["top"]["steps"] == 40
    report = cli("explain", "m.json", "t.jsonl", "--line", 1, "--json").stdout
    assert [step["steps_left"] for step in json.loads(report)["steps"]] == [40, 39, 39] and "same_as" in report


def test_a_hundred_things_in_any_order_need_no_search(monkeypatch):
    monkeypatch.setattr(joins, "_WORK_PER_SEARCH", 0)
    monkeypatch.delattr(FlatSearch, "expand")
    world = any_order(100)
    assert rmlearn.explain(world).tasks["top"].steps == 100
    assert Runner(world).step("e42").state < Runner(world).n_states == 2**100 + 2


def test_things_that_share_a_workbench_need_no_search(monkeypatch):
    monkeypatch.setattr(joins, "_WORK_PER_SEARCH", 0)
    parts = {f"m{n}": f"u0 u1 e{n}; u1 u2 bench; u2 accept {'table' if n % 2 else 'bench'}" for n in range(40)}
    assert rmlearn.explain(library(**parts, top=f"u0 accept true {' '.join(parts)}")).tasks["top"].steps == 43


def test_a_few_long_branches_are_seen_to_be_too_many_states_without_a_search(monkeypatch):
    monkeypatch.delattr(FlatSearch, "expand")
    chains = {f"{name}{n}": [f"{name}{n - 1}" if n else "root"] for name in "abcdef" for n in range(5)}
    runner = Runner(tech_tree({"root": []} | chains))
    assert 0 < runner.step("root").state < runner.n_states


def test_the_runner_searches_only_as_far_as_it_has_to_and_numbers_as_flattening_does():
    world = braid(6)
    runner, flat, search = Runner(world), unfold(world), states.numbered_states(world)._search
    assert runner.reset() == 0 and len(search.places) == 1
    assert runner.step("x00").state == flat.number[runner.stack] and len(search.places) < flat.n_states / 4
    assert runner.n_states == flat.n_states and search.places == flat.places


def test_tables_of_a_wide_call_are_numbered_as_the_runner_is(no_search):
    world = any_order(3)
    runner, values = Runner(world), rmlearn.state_values(world)
    assert len(values) == runner.n_states == 10
    assert (values[runner.step("e01").state], values[runner.step("lava").state]) == (1, 0)


@pytest.mark.parametrize("most_bits", [-1, numbering._MOST_BITS], ids=["listing", "digits"])
@pytest.mark.parametrize("most_states", [1, 4])
def test_states_past_the_search_have_numbers_of_their_own_in_the_module_too(monkeypatch, most_bits, most_states):
    monkeypatch.setattr(numbering, "_MOST_BITS", most_bits)
    monkeypatch.setattr("rmlearn.model.flat.MAX_FLAT_STATES", most_states)
    monkeypatch.setattr(python_module, "_MOST_EDGES_IN_A_TABLE", -1)
    for world in map(parallel_hierarchy, range(7)):
        numbered, places = states.numbered_states(world), list(reached(world, labels := all_labels(PROPOSITIONS)))
        numbers, ours, theirs = list(map(numbered.number_of, places)), Runner(world), module_runner(world)
        assert list(map(numbered.place_of, numbers)) == places and max(numbers) < ours.n_states == theirs.n_states
        assert all(ours.transition(n, label) == theirs.transition(n, label) for n in numbers for label in labels)


def random_recipe(rng):
    """Some things share an event, take two, or come back to where they were, so not all are independent."""
    texts = {}
    for number in range(5):
        event, other = (rng.choice([f"e{number}"] * 5 + ["e0", "e0", "e1", "e0|e4", "e1&!e2", "!e3"]) for _ in range(2))
        call = " ".join(rng.sample(sorted(texts), min(number, rng.choice([0, 1, 2, 2]))))
        first = f"{rng.choice(['true'] * 4 + ['!e1'])} {call}" if call else other
        tail = rng.choice([f"u1 accept {event}"] * 3 + [f"u1 u2 {event}; u2 accept {first}"])
        texts[f"m{number}"] = f"u0 u1 {first}; {tail}" + rng.choice([""] * 5 + ["; u1 u0 e2&!e1&e3&!e0&!e4"])
    return library(**texts, top="u0 accept true m2 m3 m4")


def test_distances_without_a_search_are_those_with_one(monkeypatch):
    rng, spared = random.Random(0), 0
    tree = tech_tree({"e0": [], "e1": ["e0"], "e2": ["e0"], "e3": ["e1", "e2"], "e4": ["e0"]}, fatal="e5")
    for number in range(30):
        try:
            world = random_recipe(rng) if number else tree
        except rmlearn.InputError:
            continue
        events = single_labels([f"e{n}" for n in range(5)])
        places = [place for place in reached(world, events) if not isinstance(place, str)]
        for labels in (events, None):
            quick = Routes(world, ["top"], labels)
            found = list(map(quick.steps_left, places))
            forks = [place[-1].branches for place in places if isinstance(place[-1], rmlearn.Fork)]
            spared += sum(quick.joins._without_a_search(each) is not None for each in forks)
            with monkeypatch.context() as patch:
                patch.setattr(joins.Joins, "_without_a_search", lambda *_: None)
                assert found == list(map(Routes(world, ["top"], labels).steps_left, places))
    assert spared > 30
