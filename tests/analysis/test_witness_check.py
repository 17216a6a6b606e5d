"""`verify` checks a witness by replay, and accepts none that claims too much."""

import pytest
from judges import steps
from support import ROOT

import rmlearn
from rmlearn import InputError, Outcome, Trace
from rmlearn.analysis.observations import differ
from rmlearn.model.leniency import STRICT, Leniency
from rmlearn.model.witness import Observation

STORED = (ROOT / "tests" / "data" / "version-4-witness.json").read_text()
GOAL = Trace(steps("key door"), "goal")
ANSWERS = [GOAL, Trace(steps("door key"), "incomplete"), Trace(steps("lava"), "dead-end")]


def edited(old, new):
    assert old in STORED
    return rmlearn.from_json(STORED.replace(old, new))


@pytest.mark.parametrize(("traces", "is_backed"), [(ANSWERS, True), (ANSWERS[:2], False), (ANSWERS[1:], False)])
def test_a_witness_holds_and_is_backed_only_by_traces_that_show_all_of_it(traces, is_backed):
    verification = rmlearn.verify(rmlearn.from_json(STORED), traces)
    check = verification.tasks["door"].witness
    assert (verification.ok, check.fault, check.is_backed) == (True, None, is_backed)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"states": 4', '"states": 5', "it claims 5 states, and shows 4"),
        ('"outcome": "incomplete"', '"outcome": "dead-end"', "does not fit experiment 0"),
        ('{"trace": [["key"]]}', '{"trace": [["door"]]}', "does not fit experiment 1"),
        ('"steps": 1, "outcome": "incomplete"', '"steps": 0, "outcome": "incomplete"', "tells prefix 0 from prefix 1"),
        ('{"trace": [["key"]]}', '{"trace": [["key"]]}, {"trace": []}', "tells prefix 0 from prefix 2"),
        ('"prefix": 1,', '"prefix": 0, "rewards": [0],', "does not fit experiment 1"),
    ],
)
def test_an_edited_witness_proves_nothing(old, new, fault):
    verification = rmlearn.verify(edited(old, new), [GOAL])
    assert not verification.ok
    assert fault in verification.tasks["door"].witness.fault


def test_a_final_state_does_not_count_as_a_prefix_too():
    library = edited('{"trace": [["key"]]}', '{"trace": [["key"], ["door"]]}')
    text = rmlearn.to_json(library).replace('"steps": 1, "outcome": "goal"', '"steps": 0, "outcome": "goal"')
    assert "goes on after prefix 1" in rmlearn.verify(rmlearn.from_json(text), [GOAL]).tasks["door"].witness.fault


def test_a_trace_that_contradicts_an_experiment_is_named_unless_it_may_be_noise():
    library, wrong = rmlearn.from_json(STORED), Trace(steps("key door key"), "incomplete")
    assert "traces:2 contradicts" in rmlearn.verify(library, [GOAL, wrong]).tasks["door"].witness.fault
    assert rmlearn.verify(library, [GOAL, wrong], noise=0.5).tasks["door"].witness.fault is None
    assert rmlearn.verify(library, [Trace(steps("key key"), "goal")]).tasks["door"].witness.fault is None


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"prefix": 1,', '"prefix": 2,', "not listed"),
        ('"prefix": 1,', '"prefix": -1,', ">= 0"),
        ('"steps": 1, "outcome": "goal"', '"steps": 2, "outcome": "goal"', "more steps"),
        ('"steps": 1, "outcome": "dead-end"', '"steps": 0, "outcome": "dead-end"', "without a step"),
        ('"prefix": 1,', '"prefix": 1, "rewards": [1],', "2 steps in all, but 1 rewards"),
        ('{"trace": []}', ",".join(['{"trace": []}'] * 5000), "5,000 prefixes"),
    ],
    ids=lambda text: text[:30],
)
def test_a_malformed_witness_is_refused(old, new, cause):
    with pytest.raises(InputError, match=cause):
        edited(old, new)


@pytest.mark.parametrize(
    ("a", "b", "leniency", "expected"),
    [
        ((2, "goal"), (3, "goal"), STRICT, True),
        ((2, "goal"), (3, "goal"), Leniency(fixed_horizon=True), False),
        ((2, "goal"), (3, "dead-end"), Leniency(fixed_horizon=True), True),
        ((2, "goal"), (1, "incomplete"), STRICT, False),
        ((1, "incomplete", (5, 0)), (1, "incomplete", (0,)), STRICT, False),
        ((1, "incomplete", (1,)), (2, "incomplete", (0, 0)), Leniency(reward_tolerance=0.4), True),
        ((1, "incomplete", (1,)), (2, "incomplete", (0, 0)), Leniency(reward_tolerance=0.5), False),
        ((1, "goal", (0.9,)), (1, "goal", (0.8,)), Leniency(shrinking_prize=True), False),
    ],
)
def test_observations_differ_only_if_no_state_could_give_both(a, b, leniency, expected):
    a, b = (Observation(count, Outcome(outcome), *rewards) for count, outcome, *rewards in (a, b))
    assert differ(a, b, leniency) == differ(b, a, leniency) == expected
