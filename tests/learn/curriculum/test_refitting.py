"""Starting from an earlier machine."""

from dataclasses import replace

import pytest
from hypothesis import given
from strategies import hierarchies
from support import CRAFTING, KEY_DOOR, all_labels, crafting_world, equivalent, guided, library, record, single_labels

import rmlearn
from rmlearn import Library
from rmlearn.learn.hypothesis.assembly import assemble
from rmlearn.learn.hypothesis.disassembly import rules_of
from rmlearn.learn.request import Request
from rmlearn.learn.schedule.workers import Workers

LABELS = single_labels("abcde")

pytestmark = pytest.mark.filterwarnings("ignore:no trace of .* failed")


@pytest.fixture(autouse=True)
def no_long_rounds(monkeypatch):
    monkeypatch.setattr(Workers, "run", lambda *_: pytest.fail("an earlier machine should spare the search"))


@pytest.fixture(scope="module")
def raft():
    world = crafting_world()
    return rmlearn.flatten(world, "raft"), guided(world, "raft", count=600)


def test_a_large_machine_that_still_fits_is_kept(raft):
    truth, traces = raft
    refitted = rmlearn.fit(traces, start=truth)
    assert equivalent(truth, refitted.library, single_labels(truth.propositions))
    assert not refitted.tasks["raft"].machine.fit.proved


@pytest.mark.usefixtures("counted_time")
def test_a_large_machine_that_no_longer_fits_is_repaired(raft, monkeypatch):
    truth, traces = raft
    machine = truth.machines["raft"]
    edges = tuple(
        replace(e, guard=rmlearn.Guard.of({"coin": True})) if e.target == "accept" else e for e in machine.edges
    )
    refitted = rmlearn.fit(traces, start=Library({"raft": replace(machine, edges=edges)}), time_limit=0.7).library
    assert equivalent(truth, refitted, single_labels(truth.propositions))


def test_a_hierarchy_that_still_fits_keeps_its_edges_and_is_proved_again(crafting):
    refitted = rmlearn.fit(rmlearn.read_traces(CRAFTING), start=crafting.library)
    for name, task in refitted.tasks.items():
        assert (task.machine.edges, task.machine.fit.proved) == (crafting.library.machines[name].edges, True)


def test_machines_that_get_no_traces_are_kept_and_called(crafting):
    refitted = rmlearn.fit(rmlearn.read_traces(CRAFTING / "raft.jsonl"), start=crafting.library).library
    assert (set(refitted.machines), refitted.machines["raft"].callees) == (set(crafting.tasks), ("crate", "rope"))


def test_with_flat_the_earlier_hierarchy_is_flattened(crafting):
    refitted = rmlearn.fit(rmlearn.read_traces(CRAFTING / "raft.jsonl"), start=crafting.library, flat=True).library
    assert (list(refitted.machines), len(refitted.machines["raft"].states)) == (["raft"], 14)


def test_edited_edges_count_and_not_the_rules_recorded_beside_them():
    traces = [rmlearn.Trace([["c"], ["a", "b"]], "goal", "m"), rmlearn.Trace([["a", "b"]], "goal", "m")]
    learned = rmlearn.fit(traces, minimize="size").library.machines["m"]
    (other,) = {"a", "b"} - learned.edges[0].guard.propositions
    edges = (replace(learned.edges[0], guard=rmlearn.Guard.of({other: True})),)
    assert (
        rmlearn.fit(traces, minimize="size", start=Library({"m": replace(learned, edges=edges)}))
        .library.machines["m"]
        .edges
        == edges
    )


def test_a_machine_that_fits_is_kept_however_few_the_traces():
    chain = library(m=";".join(f"u{n} u{n + 1} a" for n in range(39)) + "; u39 accept a")
    traces = [rmlearn.Trace(["a"] * 40, "goal", "m"), rmlearn.Trace([[]] * 50, "incomplete", "m")]
    assert rmlearn.fit(traces, start=chain).tasks["m"].machine.edges == chain.machines["m"].edges


@given(hierarchies())
def test_rules_recovered_from_edges_behave_like_them(world):
    machine = assemble(rules_of(world.machines[world.root], world.starts), world.starts)
    assert equivalent(world, Library({**world.machines, world.root: machine}, world.root), all_labels("abc"))


def test_literals_that_only_keep_edges_apart_cost_a_handwritten_machine_nothing():
    world = library(
        m="u0 u1 a&!z; u0 u2 b&!a&!z; u0 reject z; u1 accept b&!z; u1 reject z; u2 accept a&!z; u2 reject z"
    )
    assert sum(rule.size for rule in rules_of(world.machines["m"], world.starts)) == 10


def test_an_earlier_proof_is_not_trusted():
    start = rmlearn.fit(record(library(m="u0 u1 a; u1 accept b"), LABELS)).library
    fit = (
        rmlearn.fit([rmlearn.Trace(["a", "a", "b"], "goal", "m")], minimize="size", start=start)
        .library.machines["m"]
        .fit
    )
    assert (fit.value, fit.lower_bound) == (2, 2)


def test_a_lone_task_starts_from_the_root_and_several_need_their_names():
    start = library(old="u0 u1 a; u1 accept b")
    assert list(rmlearn.fit(record(library(new="u0 u1 a; u1 accept b"), LABELS), start=start).library.machines) == [
        "new"
    ]
    with pytest.raises(rmlearn.InputError, match="for none of the tasks"):
        rmlearn.fit(rmlearn.read_traces(CRAFTING, KEY_DOOR), start=start)


@pytest.mark.parametrize("flat", [False, True])
def test_a_run_that_is_stopped_at_once_keeps_every_machine_that_fits(crafting, monkeypatch, flat):
    monkeypatch.setattr(Request, "follow", lambda *_: False)
    traces = [*rmlearn.read_traces(CRAFTING), rmlearn.Trace(["magic"], "goal", "rope")]
    result = rmlearn.fit(traces, start=crafting.library, flat=flat)
    assert [name for name, task in result.tasks.items() if task.machine is None] == ["rope"]
    assert result.library.machines["raft"].callees == (() if flat else ("crate", "rope (library)"))
    assert equivalent(crafting.library, result.library, single_labels(result.library.propositions), "raft")
