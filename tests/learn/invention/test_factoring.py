"""From a flat machine to a smaller hierarchy that behaves the same."""

import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from machine_samples import any_order, doubling, tech_tree
from strategies import parallel_hierarchy
from support import all_labels, equivalent, library, paying, single_labels

import rmlearn
from rmlearn import Library
from rmlearn.learn.hypothesis.disassembly import rules_of
from rmlearn.learn.invention.factoring import factor
from rmlearn.model.machines import Tariff

HIERARCHIES = {
    "any order": any_order(5),
    "shared prerequisites": tech_tree({"a": [], "b": [], "c": ["a", "b"], "d": ["b"], "e": ["c"]}),
    "one event for two branches": library(
        milk="u0 u1 iron; u1 u2 table; u2 accept cow",
        sugar="u0 u1 cane; u1 accept table",
        m="u0 accept true milk sugar",
    ),
    "branches with a cycle and a choice": library(
        carry="u0 u1 cup; u1 u0 bump&!desk; u1 accept desk",
        cut="u0 u1 axe|saw; u1 accept tree",
        m="u0 accept true carry cut",
    ),
    "a branch with a dead end of its own": library(
        x="u0 u1 ore; u1 accept smelt; u1 reject rain&!smelt", y="u0 u1 tree; u1 accept saw", m="u0 accept true x y"
    ),
    "one danger for two branches, at different times": library(
        x="u0 reject rain; u0 u1 a&!rain; u1 accept b",
        y="u0 u1 c; u1 accept d; u1 reject rain&!d",
        z="u0 accept e",
        m="u0 u1 true x y z; u1 accept f",
    ),
    "a step of one branch that is fatal to another": library(
        x="u0 u1 glue; u1 accept dry; u1 reject saw&!dry", y="u0 u1 tree; u1 accept saw", m="u0 accept true x y"
    ),
    "repeats within repeats": doubling(4),
    "a repeat with a cycle": library(
        lock="u0 u1 a; u1 accept b; u1 u0 c&!b", m="u0 u1 true lock; u1 u2 d; u2 accept true lock"
    ),
    "one after the other, either way": library(
        x="u0 u1 a; u1 accept b",
        y="u0 u1 c; u1 accept d",
        m="u0 u1 true x; u0 u2 !a y; u1 accept true y; u2 accept true x",
    ),
}


def size(world):
    return sum(rule.size for machine in world.machines.values() for rule in rules_of(machine, world.starts))


@pytest.mark.parametrize("kind", HIERARCHIES)
def test_flattening_is_undone(kind):
    world = HIERARCHIES[kind]
    factored = factor(flat := rmlearn.flatten(world))
    assert size(factored) <= size(world) < size(flat)
    assert equivalent(world, factored, all_labels(world.propositions))
    assert factored.tasks == [world.root]


@pytest.mark.parametrize("seed", range(8))
def test_branches_are_found_wherever_their_dead_ends_lie(seed):
    rng, branches = random.Random(seed), {}
    for name in "xyz":
        edges = []
        for state, target in (("u0", "u1"), ("u1", "accept")):
            danger = rng.choice([None, "rain", "wolf"])
            edges += [f"{state} {target} {name}{state}" + f"&!{danger}; {state} reject {danger}" * bool(danger)]
        branches[name] = "; ".join(edges)
    world = library(**branches, m="u0 u1 true x y z; u1 accept end")
    factored = factor(rmlearn.flatten(world))
    assert len(factored.machines["m"].callees) == 3 and rmlearn.compare(world, factored)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_factoring_keeps_behaviour_and_never_adds_size(seed):
    flat = rmlearn.flatten(parallel_hierarchy(seed))
    factored = factor(flat)
    assert equivalent(flat, factored, all_labels(flat.propositions))
    assert factored == flat or size(factored) < size(flat)


def test_a_machine_with_no_parts_stays_as_it_is():
    world = library(task="u0 u1 key; u1 u0 drop&!door; u1 accept door")
    assert factor(world) == world


def test_events_that_take_turns_are_parallel_only_on_labels_that_never_hold_both():
    flat = library(task="u0 u1 a; u0 u2 b&!a; u1 u3 b; u2 u3 a; u3 accept exit")
    assert factor(flat) == flat
    factored = factor(flat, labels=single_labels(flat.propositions))
    assert factored.machines["task"].edges[0].call == ("a", "b")


def test_a_step_cost_and_a_prize_become_the_roots_and_other_rewards_keep_it_flat():
    twice = "u0 u1 a; u1 u2 b; u2 u3 a; u3 accept b"
    factored = factor(flat := paying(twice, [-1, -1, -1, 9], idle=-1))
    assert factored.machines["task"].tariff == Tariff(-1, 9, -1) and rmlearn.compare(flat, factored)
    assert factor(varied := paying(twice, [-1, 3, -1, 9], idle=-1)) == varied


def test_each_task_of_a_library_is_factored_and_parts_are_shared():
    tasks = {name: library(m=f"u0 u1 a; u1 u2 b; u2 u3 {name}; u3 u4 a; u4 accept b").machines["m"] for name in "xy"}
    factored = factor(Library(tasks))
    assert {name: machine.callees for name, machine in factored.machines.items()} == {
        "a-b": (),
        "x": ("a-b",),
        "y": ("a-b",),
    }


def test_a_learned_machine_keeps_how_it_judges_traces_and_loses_its_bound():
    flat = library(task="u0 u1 a; u1 u2 b; u2 u3 a; u3 accept b")
    fit = rmlearn.Fit("size", 8, 8, "all", (), (), leniency=replace(flat.machines["task"].leniency, fixed_horizon=True))
    new = factor(Library({"task": replace(flat.machines["task"], fit=fit)}, "task")).machines["task"].fit
    assert (new.value, new.lower_bound, new.leniency) == (6, 0, fit.leniency)


def test_a_choice_of_events_for_one_step_is_no_part():
    lock = library(task="u0 u1 a; u1 u2 b; u1 u0 c&!b|d&!b; u2 u3 a; u2 u0 c&!a|d&!a; u3 accept e; u3 u0 c&!e|d&!e")
    assert factor(lock) == lock
