"""With a judge, a few recordings end in the true machine."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest
from judges import Truthful, steps
from support import all_labels, equivalent, library, paying, record, single_labels

import rmlearn
from rmlearn import Trace
from rmlearn.asking.inquiry import Inquiry
from rmlearn.asking.record import Record
from rmlearn.learn.request import Request

CHAIN = library(task="u0 u1 a; u1 u2 b; u2 accept c")


def asked(judge, *recordings, **options):
    traces = [judge.play(steps(text)) if isinstance(text, str) else text for text in recordings]
    return rmlearn.fit(traces, ask=judge, jobs=1, **options)


def test_a_habit_is_dropped_and_a_hidden_step_is_found():
    result = asked(judge := Truthful(CHAIN), "d a b c", "d a b - c", "d a")
    assert equivalent(result.library, CHAIN, single_labels("abcd"))
    task = result.tasks["task"]
    assert (task.machine.fit.verdict, task.machine.fit.proved, task.traces) == ("settled", True, 3 + len(judge.asked))
    assert (result.asking.questions, result.asking.unfinished, result.timed_out) == (len(judge.asked), (), False)


def test_without_a_recorded_goal_it_explores():
    lock = library(task="u0 u1 a; u1 u2 b; u1 u0 a&!b; u2 accept b; u2 u0 a&!b")
    assert equivalent(asked(Truthful(lock), "a a", "b a").library, lock, steps("a b"))


def test_exploring_ends_when_no_walk_is_new(monkeypatch):
    monkeypatch.setattr("rmlearn.asking.mending.mender._STEPS_ASKED_PER_STEP_OF_A_WALK", 10**6)
    with pytest.warns(rmlearn.InputWarning, match="no edges"):
        result = asked(Truthful(CHAIN), "a a")
    assert (result.solved, result.timed_out) == (False, False)


@pytest.mark.parametrize("seed", range(6))
def test_mending_alone_learns_a_random_table(seed):
    """Every other judge puts an empty step before each event."""
    rng, names = random.Random(seed), [*(f"u{state}" for state in range(6)), "accept"]
    edges = [f"{source} {target} a&!b&!c" for source, target in pairwise(names)]
    for source in names[:-1]:
        edges += [f"{source} {rng.choice([*names[:-1], 'reject'])} {guard}" for guard in ("b&!c", "c")]
    world = (lambda labels: [step for label in labels for step in (frozenset(), label)]) if seed % 2 else tuple
    judge = Truthful(truth := library(task="; ".join(edges)), world=world)
    known = Record([judge.play(steps(label)) for label in "abc"])

    def ask(question):
        known.add(answer := replace(judge(question), asked=True), question.labels)
        return answer

    inquiry = Inquiry(rmlearn.Library({}), "task", known, ask, Request({}))
    assert inquiry.stands()
    assert equivalent(inquiry.library, truth, steps("a b c"))


def test_a_deadline_that_no_recording_missed():
    truth = library(task="u0 u1 a; u1 accept b; u1 u2 !a&!b; u2 accept b; u2 u1 a&!b; u2 u0 !a&!b")
    assert equivalent(asked(Truthful(truth), "c a b", "b a c b").library, truth, steps("a b c"))


def test_guards_over_several_propositions():
    truth, labels = library(task="u0 u1 a&!b; u1 accept b&c"), all_labels("abc")
    assert equivalent(asked(Truthful(truth), *record(truth, labels, count=4, length=20)).library, truth, labels)


def test_a_hierarchy_is_mended_from_the_bottom_and_keeps_its_calls():
    truth = library(plank="u0 u1 tree; u1 accept saw", box="u0 u1 true plank; u1 u2 true plank; u2 accept nail")
    judge = Truthful(truth)
    plank, box = steps("nail tree saw"), steps("tree saw tree saw nail")
    result = asked(judge, judge.play(plank, "plank"), judge.play(plank[:2], "plank"), judge.play(box, "box"))
    assert all(equivalent(result.library, truth, plank, task) for task in truth.machines)
    assert result.library.machines["box"].callees == ("plank",)


def test_rewards_of_a_task_with_no_end():
    truth = paying("u0 u1 a; u1 u2 b; u2 u0 c", [-1, 0.5, 3], idle=-1)
    result = asked(Truthful(truth, paid=True), "a b c a", "- a b")
    assert equivalent(result.library, truth, single_labels("abc"))


def test_what_is_fatal_is_not_asked_about():
    truth = library(task="u0 u1 a&!x; u1 accept b&!x; u0 reject x; u1 reject x")
    result = asked(judge := Truthful(truth), "a b", "a x", fatal="x")
    assert equivalent(result.library, truth, steps("a b x"))
    assert not any("x" in label for _, labels in judge.asked for label in labels)


def test_with_noise_a_wrong_recording_is_outvoted():
    traces = [*record(CHAIN, steps("a b c"), count=19, length=6), Trace(steps("b b a"), "goal", "task")]
    result = asked(Truthful(CHAIN), *traces, noise=0.1)
    assert equivalent(result.library, CHAIN, steps("a b c"))
    assert [origin.line for origin in result.tasks["task"].set_aside] == [20]


def test_with_noise_questions_are_asked_although_the_draft_found_nothing(monkeypatch):
    monkeypatch.setattr("rmlearn.asking.loop.Loop._draft", lambda loop: None)
    monkeypatch.setattr("rmlearn.asking.loop.refit", lambda *_: pytest.fail("no search is needed"))
    result = asked(Truthful(CHAIN), "a b c", "b c", noise=0.01, minimize="size")
    assert equivalent(result.library, CHAIN, steps("a b c"))


def test_answers_at_a_fixed_horizon():
    judge = Truthful(CHAIN)

    def logged_to_the_end(question):
        return Trace(question.labels, judge(question).outcome)

    result = rmlearn.fit([Trace(steps("a b c a"), "goal")], ask=logged_to_the_end, fixed_horizon=True, jobs=1)
    assert equivalent(result.library, CHAIN, steps("a b c"))


def test_a_world_that_allows_only_some_episodes():
    def no_repeats(labels):
        return None if any(a == b for a, b in pairwise(labels)) else labels

    result = asked(Truthful(CHAIN, world=no_repeats), "d a b c", "d a")
    assert equivalent(result.library, CHAIN, steps("a b c d"))
    assert result.asking.impossible


def test_the_nearest_episode_may_hold_new_labels():
    def with_walking(labels):
        return [step for label in labels for step in (frozenset(["walk"]), label)][:12]

    result = asked(Truthful(CHAIN, world=with_walking), "a b c")
    assert equivalent(result.library, CHAIN, steps("a b c walk"))


def test_a_judge_that_can_play_nothing_adds_no_trace():
    result = asked(Truthful(CHAIN, world=lambda labels: None), "a b c", "a b")
    assert (result.solved, result.tasks["task"].traces) == (True, 2)
    assert result.asking.impossible == result.asking.questions > 0


def test_questions_name_definitions_and_answers_may_be_raw():
    def kiln(*events):
        return [{"heat": 90.0 if "hot" in each else 20.0, "out": "out" in each} for each in events]

    def play(events):
        hot = next((step for step, each in enumerate(events) if "hot" in each), len(events))
        end = next((step for step, each in enumerate(events) if step > hot and "out" in each), None)
        return Trace(kiln(*events), "incomplete") if end is None else Trace(kiln(*events[: end + 1]), "goal")

    def ask(question):
        assert question.labelled
        return play([{name if name == "out" else "hot" for name in label} for label in question.labels])

    traces = [play(steps(text)) for text in ("- out", "out - out", "hot out", "- hot - out", "- - out", "hot -")]
    result = rmlearn.fit(traces, ask=ask, readings="heat", jobs=1)
    assert result.asking.questions
    assert rmlearn.verify(result.library, [play(steps(text)) for text in ("out hot hot - out", "out out hot")]).ok
