"""Traces drawn from a machine."""

import json
import os
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from machine_samples import doubling, two_stop_patrol
from strategies import PROPOSITIONS, hierarchies
from support import all_labels, command, crafting_world, library, single_labels, steps, write_traces

import rmlearn
from rmlearn import InputError, Trace, compare, sample


@given(hierarchies(), st.none() | st.lists(st.sampled_from(all_labels(PROPOSITIONS)), min_size=1))
def test_every_trace_fits_and_keeps_to_the_labels(world, labels):
    traces = sample(world, 30, labels=labels)
    assert len(traces) == 30 and all(trace.labels for trace in traces)
    assert rmlearn.verify(world, traces).ok
    assert {label for trace in traces for label in trace.labels} <= set(labels or all_labels(world.propositions))


@pytest.mark.parametrize(
    "edges",
    [
        "u0 u1 key&!lava; u1 accept door&!lava; u0 reject lava; u1 reject lava",
        "u0 u1 key; u1 u0 drop&!door; u1 accept door",
        "u0 u1 a; u1 accept b; u1 u0 !b",
        "u0 u1 zone; u1 accept !zone",
        "u0 u1 a|b; u1 accept c&d; u1 reject a&!c|a&!d",
        "u0 u1 a; u1 reject b",
    ],
)
@pytest.mark.filterwarnings("ignore:no trace of")
def test_fitting_a_sample_gives_the_machine_back(edges):
    world = library(t=edges)
    assert compare(world, rmlearn.fit(sample(world), jobs=1).library).equivalent


def test_fitting_a_sample_with_callees_gives_the_hierarchy_back():
    world = crafting_world()
    traces = sample(world, 200, task="crate", with_callees=True)
    assert Counter(trace.task for trace in traces) == dict.fromkeys(["plank", "ingot", "nails", "crate"], 200)
    assert compare(world, rmlearn.fit(traces, jobs=1).library).equivalent


def test_near_misses_leave_out_each_step_of_a_long_task():
    names = "abcdefghijkl"

    def chain(needed):
        states = [*(f"u{n}" for n in range(len(needed))), "accept"]
        return library(t=";".join(f"{states[n]} {states[n + 1]} {name}" for n, name in enumerate(needed)))

    traces = sample(chain(names), labels=single_labels(names))
    assert min(Counter(trace.outcome for trace in traces)[kind] for kind in ("goal", "incomplete")) >= 100
    for name in names:
        mismatches = rmlearn.verify(chain(names.replace(name, "")), traces).mismatches
        assert any(mismatch.found == "goal" for mismatch in mismatches), name


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_shows_which_of_two_calls_wins_when_both_are_due(seed):
    parts = {"x": "u0 u1 a; u1 u2 b; u2 accept c", "y": "u0 u1 d; u1 u2 e; u2 accept f"}
    neither, first, second = (
        library(**parts, t=f"u0 u1 {to_x} x; u0 u2 {to_y} y; u1 accept true y; u2 accept true x")
        for to_x, to_y in (("!d", "!a"), ("true", "!a"), ("!d", "true"))
    )
    traces = sample(neither, seed=seed)
    assert not rmlearn.verify(first, traces).ok and not rmlearn.verify(second, traces).ok


def test_rewards_are_written_where_outcomes_do_not_imply_them():
    paid = {reward for trace in sample(two_stop_patrol(), 40) for reward in trace.rewards}
    assert paid == {0, 2, -1, -0.25} and rmlearn.verify(two_stop_patrol(), sample(two_stop_patrol(), 40)).ok
    assert all(set(trace.rewards) == {0} for trace in sample(library(t=""), 10))
    assert all(trace.rewards is None for trace in sample(library(t="u0 accept a"), 10))


def test_a_guard_that_chance_would_never_meet():
    world = library(t="u0 accept " + "&".join(f"p{n}" for n in range(100)))
    traces = sample(world, 100)
    assert any(trace.outcome == "goal" for trace in traces)
    assert any(len(label) == 99 for trace in traces for label in trace.labels)


def test_the_seed_alone_decides_the_output(tmp_path):
    rmlearn.save(crafting_world().select("crate"), path := tmp_path / "m.json")
    outputs = [
        command("sample", path, "-n", 40, "--seed", seed, env=os.environ | {"PYTHONHASHSEED": hashing}).stdout
        for seed, hashing in ((1, "1"), (1, "2"), (2, "1"))
    ]
    assert outputs[0] == outputs[1] != outputs[2]
    assert len(outputs[0].splitlines()) == 40


def test_the_command_asks_for_a_task_and_keeps_to_the_labels(cli, tmp_path):
    rmlearn.save(crafting_world(), "m.json")
    result = cli("sample", "m.json")
    assert (result.exit_code, result.stdout) == (2, "") and "--task" in result.stderr
    write_traces(tmp_path / "seen.jsonl", [Trace(steps("tree,coin saw"), "goal")])
    lines = cli("sample", "m.json", "--task", "plank", "-n", 20, "--labels-from", "seen.jsonl").stdout.splitlines()
    assert {tuple(label) for line in lines for label in json.loads(line)["trace"]} == {("coin", "tree"), ("saw",)}
    with pytest.raises(InputError, match="at least 0"):
        sample(two_stop_patrol(), -1)


def test_a_task_too_large_to_make_flat_is_refused(monkeypatch):
    monkeypatch.setattr("rmlearn.model.flat.MAX_FLAT_STATES", 50)
    with pytest.raises(InputError, match="more than 50 states"):
        sample(doubling(40))
