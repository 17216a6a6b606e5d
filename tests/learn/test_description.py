"""`--minimize description`, and what `size` says where it would mislead."""

import math
import random
import warnings

import pytest
from support import (
    all_labels,
    crafting_world,
    equivalent,
    guided,
    library,
    logged_on,
    mislabelled,
    record,
    sample_of,
    single_labels,
    write_traces,
)

import rmlearn
from rmlearn import Runner, Trace
from rmlearn.learn.budget import SECOND, Budget, Clock
from rmlearn.learn.heuristic.annealing import propose_by_annealing
from rmlearn.learn.heuristic.proposer import Request, best_proposal
from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, REJECT, NumberedRule, size
from rmlearn.learn.hypothesis.description import corrections
from rmlearn.learn.hypothesis.description.analogies import with_likely_setbacks
from rmlearn.learn.hypothesis.description.length import description_of
from rmlearn.learn.hypothesis.disassembly import as_candidate, rules_of
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, SIZE
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import Callee
from rmlearn.learn.search.descent import Descent
from rmlearn.learn.search.scores.agent import AgentScore

pytestmark = pytest.mark.filterwarnings("ignore::rmlearn.InputWarning")

LABELS = single_labels("abcdef")


@pytest.fixture(autouse=True)
def little_confirming(monkeypatch):
    """Most of a search goes on making sure that nothing better turns up."""
    monkeypatch.setattr("rmlearn.learn.tuning.IDLE_ATTEMPTS", 2)


def chain(events):
    states = [f"u{index}" for index in range(len(events))] + ["accept"]
    return library(task=";".join(f"{states[n]} {states[n + 1]} {event}" for n, event in enumerate(events)))


def purposeful(events, count, seed=0, world=None, length=None):
    """Episodes of an agent whose skill differs each time, and which aims at these events in turn."""
    rng, runner = random.Random(seed), Runner(world or chain(events))
    for _ in range(count):
        skill, labels, done = rng.uniform(0.3, 0.9), [], 0
        runner.reset()
        while runner.outcome == "incomplete" and len(labels) < (length or rng.uniform(1.5, 9) * len(events)):
            labels.append({events[done]} if rng.random() < skill else rng.choice(LABELS))
            done = min(done + (events[done] in labels[-1]), len(events) - 1)
            runner.step(labels[-1])
        yield Trace(labels, runner.outcome)


def test_steps_that_no_failure_shows_to_be_needed_are_learned_and_named():
    traces = list(purposeful("abcde", 150, length=60))
    traces.append(Trace(["a", "b"], "incomplete"))
    smallest = rmlearn.fit(traces, minimize="size").library.machines["task"]
    assert (len(smallest.states) < 6, smallest.fit.verdict) == (True, "open")
    assert equivalent(chain("abcde"), rmlearn.fit(traces).library, LABELS)


def test_successes_alone_give_the_whole_task(cli, tmp_path):
    runs = write_traces(tmp_path / "task.jsonl", purposeful("abcd", 40, length=99))
    assert "no claim" in cli("fit", runs, "-o", "m.json").stdout
    learned = rmlearn.load("m.json")
    assert equivalent(chain("abcd"), learned, LABELS)
    assert (learned.machines["task"].fit.objective, learned.machines["task"].fit.proved) == ("description", False)
    assert cli("fit", runs, "--minimize", "size", "-o", "m.json").exit_code == 0


@pytest.mark.parametrize("text", ["u0 u1 a; u1 accept b; u1 u0 c&!b", "u0 u1 a; u0 reject c&!a; u1 u2 b; u2 accept a"])
def test_with_a_random_agent_it_is_the_smallest_machine(text):
    traces = record(library(task=text), LABELS, count=200, length=30)
    by_size, by_description = (rmlearn.fit(traces, minimize=name).library for name in ("size", "description"))
    assert by_description.machines["task"].edges == by_size.machines["task"].edges


def test_a_habit_that_some_goal_breaks_adds_no_state():
    truth = chain("ac")
    traces = [*purposeful("abc", 200, world=truth), *purposeful("ac", 4, seed=1)]
    assert equivalent(truth, rmlearn.fit(traces, minimize="description").library, LABELS)


def test_it_works_with_noise():
    traces = mislabelled(list(purposeful("abcab", 200)), range(0, 200, 25))
    result = rmlearn.fit(traces, minimize="description", noise=0.1)
    assert equivalent(chain("abcab"), result.library, LABELS)
    assert len(result.tasks["task"].set_aside) == 8


@pytest.mark.parametrize("minimize", [None, "description"])
def test_it_works_with_a_fixed_horizon(minimize):
    traces = logged_on([*purposeful("abcd", 100, length=20), Trace(["a", "b"], "incomplete")], LABELS, 20)
    smallest, likeliest = (rmlearn.fit(traces, fixed_horizon=True, minimize=m).library for m in ("size", minimize))
    assert [equivalent(chain("abcd"), each, LABELS) for each in (smallest, likeliest)] == [False, True]


@pytest.mark.parametrize("start", ["", "abcabab"], ids=["from nothing", "from a flat machine"])
def test_annealing_describes_with_calls(start):
    part, sample = library(ab="u0 u1 a; u1 accept b"), sample_of(list(purposeful("abcabab", 60, length=99)))
    problem = Problem(sample, (Callee(part, "ab", sample.alphabet),), True)
    flat = as_candidate(rules_of(chain(start).machines["task"], {}), sample.propositions) if start else ()
    found = best_proposal(propose_by_annealing, Request(problem, DESCRIPTION, math.inf, flat), SECOND, Clock())
    assert [rule.call for rule in found] == ["ab", None, "ab", "ab"]


def test_the_agent_can_drive_the_descent_too():
    sample = sample_of(list(purposeful("ab", 40, length=99)))
    score = AgentScore(description_of(sample), Problem(sample, (), False), Budget(Clock()))
    *_, found = Descent(score).path((NumberedRule(0, 0b10, 0, None, ACCEPT),))
    assert found == as_candidate(rules_of(chain("ab").machines["task"], {}), sample.propositions)


def test_a_curriculum_of_successes_gives_the_true_hierarchy():
    world = crafting_world()
    traces = [t for task in ("ingot", "nails") for t in guided(world, task, count=100) if t.outcome == "goal"]
    learned = rmlearn.fit(traces).library
    assert learned.machines["nails"].callees == ("ingot",)
    assert equivalent(world, learned, single_labels(learned.propositions), "nails")


def test_a_chain_of_many_states():
    rng = random.Random(0)
    events = [rng.choice("abcd") for _ in range(64)]
    assert equivalent(chain(events), rmlearn.fit(purposeful(events, 40, length=999), diagnose=False).library, LABELS)


def test_a_true_chain_is_not_taken_for_memorising():
    traces = record(chain("ab" * 13 + "c"), single_labels("abc"), count=50, length=240)
    assert len(rmlearn.fit(traces, flat=True, diagnose=False).library.machines["task"].states) == 28


def test_guards_of_three_literals_among_many_propositions_at_once():
    truth, labels = chain(["a&b&!c", "d&e&a", "c&!d&b"]), all_labels("abcde")
    problem = Problem(sample_of(record(truth, labels, count=300, length=40)), (), True)
    found = best_proposal(propose_by_annealing, Request(problem, SIZE, math.inf), 3 * SECOND, Clock())
    assert (size(found), problem.fits(found, Budget(Clock()))) == (12, True)


def test_a_guard_that_is_fatal_in_like_states_is_fatal_where_it_was_never_met():
    words = ["a x", "a y", "a z", "b y", "b z"]
    sample = sample_of(
        [Trace(word.split(), "goal" if word in ("a x", "b y") else "dead-end") for word in words]
        + [Trace(["c", "x"], "dead-end"), Trace(["c", "y"], "dead-end"), Trace(["c", "w"], "goal")]
    )
    cues = "u0 u1 a; u0 u2 b&!a; u0 u3 c&!a&!b"
    world = library(
        m=f"{cues}; u1 accept x; u1 reject y&!x|z&!x; u2 accept y; u2 reject z&!y; u3 reject x|y; u3 accept w&!x&!y"
    )
    before = as_candidate(rules_of(world.machines["m"], world.starts), sample.propositions)
    after = with_likely_setbacks(before, description_of(sample))
    added = sorted((rule.source, sample.propositions[rule.present.bit_length() - 1]) for rule in {*after} - {*before})
    assert added == [(1, "w"), (2, "w"), (2, "x"), (3, "z")]


@pytest.mark.parametrize(
    "traces",
    [
        [Trace([[]], "goal")],
        [Trace(["a"], "goal")],
        [Trace([], "incomplete")],
        [Trace([[], []], "goal"), Trace([[]], "incomplete")],
    ],
)
def test_the_least_of_traces_are_fitted(traces):
    assert rmlearn.verify(rmlearn.fit(traces, minimize="description", diagnose=False).library, traces).ok


def test_idle_steps_that_come_by_chance_are_not_named():
    with warnings.catch_warnings(action="error"):
        assert rmlearn.fit(record(chain("abc"), LABELS, count=300, length=200)).solved


def test_a_likely_dead_end_that_some_trace_contradicts_is_not_added(monkeypatch):
    everywhere = (NumberedRule(EVERYWHERE, 1, 0, None, REJECT),)
    monkeypatch.setattr(corrections, "with_likely_setbacks", lambda rules, _: everywhere + rules)
    assert equivalent(chain("bc"), rmlearn.fit(purposeful("bc", 100), minimize="description").library, LABELS)
