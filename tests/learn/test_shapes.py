"""Kinds of task that must come out right with no options."""

import pytest
from support import all_labels, equivalent, library, record, single_labels, steps

import rmlearn
from rmlearn import Trace

SHAPES = {
    "a cycle": ("u0 u1 key; u1 u0 drop&!door; u1 accept door", 6),
    "empty steps matter": ("u0 u1 jump; u1 accept grab; u1 u0 !grab&!jump", 6),
    "a guard that is only a negation": ("u0 u1 zone; u1 u2 !zone; u2 accept bell", 6),
    "repeats count": ("u0 u1 knock; u1 u2 knock; u2 accept door", 6),
    "or, and, and a dead end in one state": ("u0 u1 axe|saw; u1 accept tree&day&!wolf; u1 reject wolf&!day", 11),
    "fatal everywhere": ("u0 u1 key&!lava; u1 accept door&!lava; u0 reject lava; u1 reject lava", 6),
    "a trap that is no dead end": ("u0 u1 mud; u0 accept door&!mud", 4),
}

pytestmark = pytest.mark.filterwarnings("ignore:no trace of .* failed")


@pytest.mark.parametrize("shape", SHAPES)
def test_the_true_machine_is_found_and_proved(shape):
    text, size = SHAPES[shape]
    truth = library(task=text)
    labels = all_labels(truth.propositions)
    learned = rmlearn.fit(record(truth, labels + [frozenset()] * 3, count=600)).library
    assert equivalent(truth, learned, labels)
    assert learned.machines["task"].fit.value == learned.machines["task"].fit.lower_bound == size


def test_a_smaller_machine_that_heeds_empty_steps_beats_one_that_ignores_them():
    # With no empty step in sight, "anything but a" can also be spelled as b or c or d.
    truth = library(task="u0 u1 a; u1 accept !a")
    fit = rmlearn.fit(record(truth, single_labels("abcd")[1:])).library.machines["task"].fit
    assert (fit.value, fit.lower_bound, fit.machine_class) == (3, 3, "all")


@pytest.mark.usefixtures("counted_time")
def test_a_long_sequence_is_found_though_it_cannot_be_proved():
    order = "abababababababc"
    truth = library(task=";".join(f"u{n} u{n + 1} {name}" for n, name in enumerate(order)) + "; u15 accept z")
    labels = single_labels("abcz")
    learned = rmlearn.fit(record(truth, labels, length=140), time_limit=1).library
    assert equivalent(truth, learned, labels)
    assert not learned.machines["task"].fit.proved


def test_prefixes_of_goals_serve_as_the_negative_examples():
    words = ["key door", "coin key door", "door key door", "key coin door", "coin door key door"]
    learned = rmlearn.fit(Trace(steps(word), "goal") for word in words).library
    assert equivalent(library(task="u0 u1 key; u1 accept door"), learned, single_labels(["key", "door", "coin"]))


@pytest.mark.parametrize(("outcome", "size"), [("dead-end", 2), ("incomplete", 0)])
def test_without_goals_there_is_a_warning_and_no_accepting_state(outcome, size):
    traces = [Trace(["key", "lava"], outcome), Trace(["lava"], outcome), Trace(["key", "key"], "incomplete")]
    with pytest.warns(rmlearn.InputWarning, match="no trace of 'task' reached a goal"):
        machine = rmlearn.fit(traces, diagnose=False).library.machines["task"]
    assert (machine.accepting, machine.fit.value, machine.fit.proved) == (None, size, True)


def test_traces_without_any_proposition_can_still_be_counted():
    machine = rmlearn.fit([Trace([[], [], []], "goal")], minimize="size").library.machines["task"]
    assert (machine.fit.value, machine.fit.machine_class, machine.fit.proved) == (3, "all", True)


def test_a_tie_goes_to_the_machine_that_is_harder_to_satisfy():
    # No trace does one part twice, so "both, in any order" and "either, twice" fit equally well.
    parts = library(x="u0 u1 a; u1 accept b", y="u0 u1 c; u1 accept d")
    goals = ["a b c d", "c d a b", "a d c b c b a d", "c b a d a d c b", "b d a a b b c c d", "d b c c d d a a b"]
    goals += ["a c b d c d", "c a d b a b", "c d b d a b", "a b d b c d"]
    traces = [Trace(steps(word), "goal", "both") for word in goals]
    either_twice = "u0 u1 true x; u0 u1 !a y; u1 accept true x; u1 accept !a y"
    assert rmlearn.verify(library(x="u0 u1 a; u1 accept b", y="u0 u1 c; u1 accept d", both=either_twice), traces).ok
    for seed in range(4):
        learned = rmlearn.fit(traces, library=parts, seed=seed).library
        assert rmlearn.verify(
            learned, [Trace(steps("a b a b"), "incomplete"), Trace(steps("c d c d"), "incomplete")]
        ).ok


def test_a_tie_goes_to_the_machine_with_fewer_negations():
    traces = [Trace(steps("a a b"), "goal"), Trace(steps("b"), "goal")]
    for seed in range(4):
        assert rmlearn.to_text(rmlearn.fit(traces, seed=seed).library) == "task\n  u0 -> accept  b\n"
