"""Equivalence, and the shortest trace that shows a difference."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from machine_samples import doubling
from strategies import PROPOSITIONS, guards, hierarchies
from support import all_labels, library, machine, paying, steps, write_traces

import rmlearn
from rmlearn import Guard, InputError, Library, Runner, Trace, compare
from rmlearn.analysis.witnesses import witness

LABELS = all_labels(PROPOSITIONS)


def shortest_by_enumeration(a, b, labels):
    x, y = Runner(a), Runner(b)
    depths = [((0, 0), 1)]
    for (p, q), depth in depths:
        for label in labels:
            one, other = x.transition(p, label), y.transition(q, label)
            if one[1:] != other[1:]:
                return depth
            if not one.done and all(pair != (one.state, other.state) for pair, _ in depths):
                depths.append(((one.state, other.state), depth + 1))
    return None


def results(world, trace):
    runner = Runner(world)
    return [runner.step(label)[1:] for label in trace]


def with_edge(world, name, index, **changes):
    edges = list(world.machines[name].edges)
    edges[index] = replace(edges[index], **changes)
    return Library({**world.machines, name: replace(world.machines[name], edges=tuple(edges))}, world.root)


@st.composite
def near_pairs(draw):
    """A hierarchy, and its flat form with one edge led elsewhere or paid otherwise."""
    world = draw(hierarchies())
    flat = rmlearn.flatten(world)
    top = flat.machines[flat.root]
    if top.edges:
        change = draw(st.sampled_from([{"reward": 0.5}, *({"target": state} for state in top.states)]))
        flat = with_edge(flat, flat.root, draw(st.integers(0, len(top.edges) - 1)), **change)
    return world, flat


@given(
    near_pairs() | st.tuples(hierarchies(), hierarchies()), st.none() | st.lists(st.sampled_from(LABELS), min_size=1)
)
def test_the_answer_is_that_of_enumeration(pair, labels):
    result = compare(*pair, labels=labels)
    assert (result.trace and len(result.trace)) == shortest_by_enumeration(*pair, labels or LABELS)
    if not result.equivalent:
        one, other = (results(world, result.trace) for world in pair)
        [difference] = result.differences
        assert one[:-1] == other[:-1]
        assert one[-1] == (difference.a.reward, difference.a.outcome) != other[-1]
        assert other[-1] == (difference.b.reward, difference.b.outcome)
        assert set(result.trace) <= set(labels or LABELS)


@given(guards, guards)
def test_a_witness_is_found_whenever_there_is_one(wanted, avoided):
    labels = [label for label in LABELS if wanted.holds(label) and not avoided.holds(label)]
    assert witness(wanted.terms, avoided.terms) in (labels or [None])


def test_idle_rewards_count_only_where_a_label_can_be_idle():
    waiting, busy = machine("u0 accept a"), machine("u0 accept a&b|a&!b; u0 reject !a&c|!a&!c")
    for one, equivalent in ((waiting, False), (busy, True)):
        assert compare(Library({"t": one}), Library({"t": replace(one, idle_reward=-1)})).equivalent is equivalent


def test_a_paying_self_loop_equals_an_idle_reward():
    looping = with_edge(library(t="u0 accept a; u0 u0 !a"), "t", 1, reward=-0.1)
    assert compare(looping, Library({"t": replace(machine("u0 accept a"), idle_reward=-0.1)}))


def test_a_hundred_propositions_are_not_enumerated():
    pairs = [f"a{n}&b{n}" for n in range(50)]
    whole = library(t="u0 u1 go; u1 accept " + "|".join(pairs))
    split = with_edge(whole, "t", 1, guard=machine("u0 u1 " + "|".join(f"{p}&c|{p}&!c" for p in pairs)).edges[0].guard)
    assert compare(whole, split).equivalent
    assert compare(whole, library(t="u0 u1 go; u1 accept " + "|".join(pairs[1:]))).trace == ({"go"}, {"a0", "b0"})
    everything = Guard.of({f"p{n}": True for n in range(100)})
    assert compare(with_edge(whole, "t", 0, guard=everything), library(t="")).trace[0] == everything.propositions


def test_a_hierarchy_too_large_to_flatten(monkeypatch):
    assert compare(doubling(40), doubling(40)).equivalent
    assert compare(doubling(40), doubling(40, "u0 accept a; u0 reject b&!a")).trace == ({"b"},)
    monkeypatch.setattr("rmlearn.analysis.compare.MAX_FLAT_STATES", 50)
    with pytest.raises(InputError, match="agree on all traces of up to 99 steps"):
        compare(doubling(40), doubling(40, "u0 accept a&b|a&!b"))


def test_which_tasks_are_compared():
    a, b, c = machine("u0 accept a"), machine("u0 accept b"), machine("u0 accept c")
    assert compare(Library({"x": a}), Library({"y": a})).tasks == [("x", "y")]
    left, right = Library({"x": a, "y": b, "z": c}), Library({"x": a, "y": c, "w": c}, "w")
    assert compare(left, right).tasks == [("x", "x"), ("y", "y")]
    assert [difference.a.task for difference in compare(left, right).differences] == ["y"]
    assert compare(left, right, task="x").equivalent
    with pytest.raises(InputError, match="second has no machine for the task 'z'"):
        compare(left, right, task="z")
    with pytest.raises(InputError, match="no task is in common"):
        compare(left, Library({"v": a}))


@pytest.mark.parametrize("labels", [[], "key"])
def test_labels_that_would_make_anything_equivalent_are_refused(labels):
    with pytest.raises(InputError):
        compare(library(t="u0 accept key"), library(t=""), labels=labels)


def test_the_command_shows_a_shortest_difference(cli):
    rmlearn.save(library(key="u0 accept key", t="u0 u1 true key; u1 accept door"), "a.json")
    rmlearn.save(library(t="u0 u1 key; u1 accept door&!lava; u1 reject lava&door"), "b.json")
    result = cli("compare", "a.json", "b.json")
    assert result.exit_code == 1
    assert result.stdout.splitlines()[:4] == [
        "t: different. A shortest trace that shows it has 2 steps:",
        "  {key} {door, lava}",
        "  a.json says goal and pays 1, reading the last step in u1 of t",
        "  b.json says dead-end and pays 0, reading the last step in u1 of t",
    ]
    assert "--labels-from" in result.stdout
    report = json.loads(cli("compare", "a.json", "b.json", "--json").stdout)
    assert (report["equivalent"], report["trace"]) == (False, [["key"], ["door", "lava"]])
    stack = [{"machine": "t", "state": "u1"}]
    assert report["differences"][0]["b"] == {
        "task": "t",
        "stack": stack,
        "outcome": "dead-end",
        "reward": 0,
        "chances": {"dead-end": 1},
    }


def test_the_command_keeps_to_the_labels_of_all_the_files_given(cli, tmp_path):
    rmlearn.save(library(t="u0 accept a"), "a.json")
    rmlearn.save(library(other="u0 accept a&!b"), "b.json")
    write_traces(tmp_path / "apart.jsonl", [Trace(steps("b - a"), "goal", "unknown")])
    write_traces(tmp_path / "together.jsonl", [Trace(steps("a,b"), "goal")])
    write_traces(tmp_path / "none.jsonl", [Trace([], "incomplete")])
    arguments = "compare", "a.json", "b.json", "--labels-from"
    result = cli(*arguments, "apart.jsonl")
    assert result.exit_code == 0
    assert "t against other: equivalent" in result.stdout and "3 labels" in result.stdout
    assert cli(*arguments, "together.jsonl", "--labels-from", "apart.jsonl").exit_code == 1
    for refused in (["none.jsonl"], ["missing.jsonl"], ["apart.jsonl", "--task", "t"]):
        result = cli(*arguments, *refused)
        assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.parametrize("command", ["compare a.json a.json", "sample a.json", "explain a.json"])
def test_labels_of_another_world_get_a_warning(cli, tmp_path, command):
    rmlearn.save(library(t="u0 u1 a; u1 accept b"), "a.json")
    for trace, is_foreign in (("x - y", True), ("x a", False)):
        write_traces(tmp_path / "labels.jsonl", [Trace(steps(trace), "incomplete")])
        result = cli(*command.split(), "--labels-from", "labels.jsonl")
        assert (result.exit_code, "that an edge tests, such as 'a'" in result.stderr) == (0, is_foreign)


def test_rewards_may_differ_by_the_tolerance(cli):
    for name, world in {"a": paying("u0 accept a", [1], idle=-0.1), "b": library(task="u0 accept a")}.items():
        rmlearn.save(world, name)
    results = [cli("compare", "a", "b", "--reward-tolerance", amount) for amount in (0, 0.05, 0.1, "inf", -1, "nan")]
    assert [result.exit_code for result in results] == [1, 1, 0, 0, 2, 2]
    assert "rewards within 0.1" in results[2].stdout and "same outcomes on every trace" in results[3].stdout
    assert not compare(rmlearn.load("a"), library(task="u0 accept b"), reward_tolerance=float("inf"))


def test_small_differences_do_not_add_up_to_hide_a_large_one():
    """The pairs of states that are reached first link u1 of one to u2 of the other, and pay within 1 of each other."""
    a = paying("u0 u1 a|d; u0 u2 !a&!d&b|!a&!d&c; u1 accept z; u2 accept z", [0, 0, 0, 2])
    b = paying("u0 u1 a|b&!d; u0 u2 !a&!b&c|!a&d; u1 accept z; u2 accept z", [0, 0, 1, 3])
    assert compare(a, b, labels=list("abcdz"), reward_tolerance=1).trace == ({"d"}, {"z"})
    assert compare(a, b, labels=list("abcz"), reward_tolerance=1)
