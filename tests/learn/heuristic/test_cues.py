"""Tasks that remember one of many cues, and labels with hundreds of propositions that imply one another."""

import logging
import random
from dataclasses import replace
from itertools import product

import pytest

import rmlearn
from rmlearn import Trace
from rmlearn.learn.budget import SECOND, Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.heuristic.clutter import uncluttered
from rmlearn.learn.heuristic.cues import propose_cues
from rmlearn.learn.heuristic.proposer import Request, best_proposal
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, state_count
from rmlearn.learn.hypothesis.objectives import SIZE
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.reward_amounts import spelling_of
from rmlearn.model.leniency import STRICT, Leniency

CUES, DOORS = ([frozenset([f"{kind}{n}"]) for n in range(5)] for kind in ("cue", "door"))
GATE, BELL, IDLE = (frozenset([name]) for name in ("gate", "bell", "idle"))
OBJECTS = [frozenset(each) for each in product(("red", "green", "blue"), ("key", "ball"))]
DECOYS = [frozenset([name]) for name in ("red", "green", "blue", "key", "ball")]
PICKS = [frozenset(f"pick-{name}" for name in each) for each in OBJECTS]


def episodes(count, seed=0, cues=CUES, answers=DOORS, others=(), last=False, wrong="dead-end", skill=0):
    """Any of GATE and BELL that is among the `others` has to come after the cue, or before it."""
    rng = random.Random(seed)
    for _ in range(count):
        steps, cue, outcome, has_rung, is_through = [], None, "incomplete", BELL not in others, False
        while outcome == "incomplete" and len(steps) < 14:
            steps.append(label := rng.choice([*cues, *answers, *others, *others, IDLE]))
            if label in answers and cue is not None and (is_through or GATE not in others):
                steps[-1] = label = answers[cue] if rng.random() < skill else label
                outcome = "goal" if label == answers[cue] else wrong
            if label in cues and has_rung and not is_through and (last or cue is None):
                cue = cues.index(label)
            has_rung, is_through = has_rung or label == BELL, is_through or (label == GATE and cue is not None)
        yield Trace(steps, outcome, "task")


def proposed(traces, leniency=STRICT):
    data = TaskData(list(traces), leniency, Clock())
    request = Request(Problem.of(data.sample, (), True), SIZE, 1e9)
    candidate = best_proposal(propose_cues, request, 3 * SECOND, Clock())
    return candidate, candidate and rmlearn.Library({"task": spelling_of(candidate, data).machine({})})


def cluttered(traces, seed=0):
    """Each proposition gets a random variant, and things that stay in sight for a while come and go."""
    rng = random.Random(seed)
    for trace in traces:
        steps, thing = [], rng.randrange(20)
        for label in trace.labels:
            thing = thing if rng.random() < 0.8 else rng.randrange(20)
            variants = (f"{name}-{rng.randrange(12)}" for name in sorted(label))
            steps.append({*label, *variants, f"near{thing}", f"near-kind{thing % 4}"})
        yield Trace(steps, trace.outcome, "task")


@pytest.mark.parametrize(
    ("shape", "states"),
    [
        ({}, 8),
        ({"last": True}, 8),
        ({"wrong": "incomplete"}, 7),
        ({"others": [GATE]}, 13),
        ({"others": [GATE], "last": True}, 13),
        ({"others": [BELL]}, 9),
        ({"cues": OBJECTS, "answers": PICKS, "others": DECOYS}, 9),
        ({"skill": 0.9}, 8),
    ],
    ids=["first", "last", "patient", "gate", "last before a gate", "bell", "objects and decoys", "a good agent"],
)
def test_the_true_machine_is_proposed(shape, states):
    candidate, library = proposed(episodes(600, **shape))
    assert state_count(candidate) == states
    assert rmlearn.verify(library, episodes(300, 1, **shape | {"skill": 0})).ok


def test_a_cue_that_overwrites_any_other_takes_one_rule():
    candidate, _ = proposed(episodes(400, last=True))
    assert [rule.source for rule in candidate if rule.target >= 0] == [EVERYWHERE] * 5


def test_wrong_outcomes_are_set_aside():
    traces = list(episodes(500))
    flipped = {"goal": "dead-end", "dead-end": "goal", "incomplete": "incomplete"}
    traces[::40] = [replace(trace, outcome=flipped[trace.outcome]) for trace in traces[::40]]
    assert rmlearn.verify(proposed(traces, Leniency(noise=0.05))[1], episodes(300, 1)).ok


def test_rewards_stand_in_for_endings():
    def paid(count, seed):
        rng = random.Random(seed)
        for _ in range(count):
            steps, rewards, cue = rng.choices([*CUES, *DOORS], k=12), [], None
            for label in steps:
                rewards.append(0 if label in CUES or cue is None else 1 if label == DOORS[cue] else -1)
                cue = CUES.index(label) if label in CUES else cue
            yield Trace(steps, "incomplete", "task", rewards)

    assert rmlearn.verify(proposed(paid(200, 0))[1], paid(100, 1)).ok


def test_nothing_is_proposed_where_no_cue_decides():
    rng = random.Random(0)
    assert proposed(replace(each, outcome=rng.choice(["goal", "dead-end"])) for each in episodes(200))[0] is None
    assert proposed([Trace(["a"], "goal"), Trace(["b"], "goal"), Trace(["c", "c"], "dead-end")])[0] is None


def test_the_order_of_the_lines_changes_nothing():
    traces = list(episodes(300, others=[GATE]))
    assert proposed(traces)[0] == proposed(reversed(traces))[0]


def test_fit_finds_cues_among_clutter():
    library = rmlearn.fit(cluttered(episodes(500, last=True)), jobs=1, diagnose=False).library
    assert library.tested_by(["task"]) == frozenset().union(*CUES, *DOORS)
    assert rmlearn.verify(library, cluttered(episodes(200, 1, last=True), 1)).ok


def a_sequence(count, seed):
    rng, events = random.Random(seed), "abcadbdc"
    for _ in range(count):
        steps, done = [], 0
        while done < len(events) and len(steps) < 16:
            steps.append(events[done] if rng.random() < 0.5 else rng.choice("abcde"))
            done += steps[-1] == events[done]
        yield Trace(steps, "goal" if done == len(events) else "incomplete", "task")


def test_variants_are_kept_only_where_they_matter():
    """The last step has to be of the variant c-0."""
    traces = [
        Trace([*each.labels[:-1], {"c", "c-0"}], "goal") if each.outcome == "goal" else each
        for each in cluttered(a_sequence(300, 0))
    ]
    kept = uncluttered(TaskData(traces, STRICT, Clock()).sample)
    assert {*"abcd", "c-0"} <= kept
    assert not [name for name in kept if name[:2] in ("a-", "b-", "d-", "e-", "ne")]


def test_fit_learns_without_the_clutter_and_claims_no_bound_from_that(caplog):
    with caplog.at_level(logging.INFO, "rmlearn"):
        result = rmlearn.fit(cluttered(a_sequence(300, 0)), jobs=1, diagnose=False, flat=True)
    assert [each.stage for each in caplog.records if each.became_best and each.purpose == "fit"] == ["without clutter"]
    assert (result.library.tested_by(["task"]), result.library.machines["task"].fit.proved) == ({*"abcd"}, False)
    assert rmlearn.verify(result.library, cluttered(a_sequence(200, 1), 1)).ok
