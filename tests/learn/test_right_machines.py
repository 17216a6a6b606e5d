"""Machines that fit the traces and would still be wrong: idle calls, planted literals, twins, and step counters."""

import random
from dataclasses import replace

import pytest
from support import (
    all_labels,
    completed_calls,
    equivalent,
    library,
    record,
    run,
    sample_of,
    single_labels,
    steps,
    write_traces,
)

import rmlearn
from rmlearn import InputError, InputWarning, Trace

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")


def with_lava(*events):
    states = [f"u{index}" for index in range(len(events))] + ["accept"]
    return ";".join(
        f"{a} {b} {event}&!lava; {a} reject lava" for a, b, event in zip(states, states[1:], events, strict=False)
    )


@pytest.mark.parametrize("options", [{}, {"minimize": "states"}, {"noise": 0.02}], ids=str)
def test_no_task_calls_another_just_to_die(options):
    world = library(plank=with_lava("tree", "saw"), exit=with_lava("gate"))
    traces = record(world, single_labels(["tree", "saw", "lava"]), 60, task="plank")
    traces += record(world, single_labels(["gate", "coin", "lava"]), 60, task="exit")
    learned = rmlearn.fit(traces, **options).library
    assert (learned.machines["exit"].callees, learned.machines["exit"].fit.proved) == ((), True)
    assert run(learned, "tree saw", "exit") == ("incomplete", 2)


@pytest.mark.parametrize("seed", range(4))
def test_every_call_in_a_random_curriculum_is_completed(seed):
    rng, traces = random.Random(seed), {}
    for task in "vwxyz":
        events = rng.sample("abcdefg", rng.randint(1, 2))
        world = library(**{task: with_lava(*events)})
        traces[task] = record(world, single_labels([*events, "coin", "lava"]), 60, seed=seed)
    learned = rmlearn.fit([trace for own in traces.values() for trace in own]).library
    for task, machine in learned.machines.items():
        calling = {(edge.source, edge.call, edge.target) for edge in machine.edges if edge.call}
        assert calling == completed_calls(learned, task, traces[task])


def test_a_machine_to_start_from_is_not_kept_with_an_idle_call():
    start = library(plank=with_lava("tree", "saw"), exit="u0 accept gate; u0 accept !gate plank")
    traces = record(start, single_labels(["gate", "coin", "lava"]), 60)
    assert rmlearn.fit(traces, start=start).library.machines["exit"].callees == ()


def test_a_proposition_that_always_holds_is_in_no_guard():
    truth = library(task="u0 reject !a|!b|c|d")
    labels = [label | {"always"} for label in [*all_labels("abcd"), *[frozenset("ab")] * 30]]
    machine = rmlearn.fit(record(truth, labels, 300)).library.machines["task"]
    assert machine.fit.value == 6
    assert not any("always" in edge.guard.propositions for edge in machine.edges)


@pytest.mark.usefixtures("brief_searches")
def test_states_that_behave_alike_are_written_once():
    rest = [f"u{n} u{n + 1} {event}" for n, event in enumerate("cdecdecdec", 3)]
    twins = library(task=";".join(["u0 u1 a; u0 u2 b&!a; u1 u3 e; u2 u3 e", *rest, "u13 accept a"]))
    traces = record(twins, single_labels("abcde"), 400, length=150)
    learned = rmlearn.fit(traces, start=twins, flat=True, diagnose=False).library
    assert len(learned.machines["task"].states) == len(twins.machines["task"].states) - 1
    assert equivalent(twins, learned, single_labels("abcde"))


COMPRESSED = [
    Trace(list(word), outcome, repeats_removed=True, empty_steps_removed=True)
    for word, outcome in [("abc", "goal"), ("bac", "goal"), ("ac", "incomplete"), ("bc", "incomplete")]
]


@pytest.mark.parametrize("options", [{}, {"minimize": "states"}, {"noise": 0.1}], ids=str)
def test_a_machine_is_blind_to_the_steps_that_were_removed(options):
    learned, rng = rmlearn.fit(COMPRESSED, **options).library, random.Random(0)
    for trace in COMPRESSED * 10:
        labels = [step for label in trace.labels for step in [[]] * rng.randrange(2) + [label] * rng.randint(1, 3)]
        assert run(learned, labels)[0] == trace.outcome


def test_verify_refuses_a_step_counter_where_steps_were_removed():
    counter = library(task="u0 u1 true; u1 u2 true; u2 accept true")
    assert rmlearn.verify(counter, [Trace(trace.labels, trace.outcome) for trace in COMPRESSED]).ok
    mismatch = rmlearn.verify(counter, [replace(COMPRESSED[0], empty_steps_removed=False)]).mismatches[0]
    assert str(mismatch).endswith(
        "after step 1 of 3, in state u1 of task: repeated steps were removed, but {a} moves the machine"
    )


KEY_DOOR = record(library(task="u0 u1 key; u1 accept door"), single_labels(["key", "door", "coin"]), 100)


def flagged(name):
    return [replace(t, labels=[*t.labels[:-1], t.labels[-1] | {name}]) if t.outcome == "goal" else t for t in KEY_DOOR]


def test_a_proposition_that_gives_the_goal_away_is_named_and_can_be_ignored(cli, tmp_path):
    runs = write_traces(tmp_path / "runs.jsonl", flagged("won"))
    assert "'won' holds on exactly the goals' last steps, so the machine for 'task'" in cli("fit", runs).stderr
    assert cli("fit", runs, "--ignore", "w*", "-o", "m.json").exit_code == 0
    learned = rmlearn.load("m.json")
    assert (learned.propositions, learned.reading.ignore) == (("coin", "door", "key"), ("w*",))
    assert "won" not in cli("suggest", "m.json", runs).stdout
    assert rmlearn.fit(flagged("won"), ignore="w*").library == learned


def test_a_logging_field_in_a_guard_is_named():
    traces = [Trace(steps("a is_done"), "dead-end"), Trace(steps("a a"), "incomplete"), Trace(["is_done"], "dead-end")]
    with pytest.warns(InputWarning, match="tests 'is_done', which logs use for a reward or an ending"):
        rmlearn.fit(traces)


def test_goals_alone_are_remarked_on():
    with pytest.warns(InputWarning, match="no trace of 'task' failed"):
        rmlearn.fit([trace for trace in KEY_DOOR if trace.outcome == "goal"], minimize="size")


def test_an_ignored_key_that_tells_clashing_traces_apart_is_named():
    def trace(number, event):
        mission = "ab"[number % 2]
        fields = (("episode", str(number)), ("mission", mission))
        return Trace([event], "goal" if event == mission else "incomplete", ignored_fields=fields)

    with pytest.raises(InputError, match="differ in 'mission'") as caught:
        rmlearn.fit([trace(number, event) for number, event in enumerate("aabb" * 5)])
    assert "--noise" not in str(caught.value)


def test_very_long_traces_get_their_machine():
    rng, truth = random.Random(0), library(task=with_lava("a", "b"))
    short = record(truth, single_labels(["a", "b", "lava"]), 40, length=6)
    padded = [[step for label in t.labels for step in [*rng.choices("xyz", k=3000), label]] for t in short]
    learned = rmlearn.fit([Trace(labels, t.outcome) for labels, t in zip(padded, short, strict=True)], diagnose=False)
    assert equivalent(truth, learned.library, single_labels(["a", "b", "lava", "x"]))


def test_an_empty_step_between_equal_labels_matters_where_repeats_were_removed():
    traces = [Trace(steps("a - a"), "goal", repeats_removed=True), Trace(["a"], "incomplete", repeats_removed=True)]
    assert sample_of(traces).without_empty_steps is None
    assert rmlearn.fit(traces).library.machines["task"].fit.proved
