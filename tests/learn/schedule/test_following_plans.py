"""The loop, on plans whose stages only say that they ran."""

import logging
from functools import partial

import pytest

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.request import Request
from rmlearn.learn.schedule.stages import Phase, Stage, Task
from rmlearn.learn.schedule.workers import Job


def follow(plan, clock=None, names="ab"):
    request = Request({}, clock=clock or Clock())
    tasks = [Task(name, request.clock) for name in names]
    return request.follow(plan, tasks), tasks


def saying(said, name, **options):
    return Stage(name, lambda task: said.append(f"{name} {task.name}"), **options)


def test_a_phase_waits_until_no_task_has_an_earlier_stage_due():
    said = []
    turn = [saying(said, "guess"), saying(said, "turn", once_per=lambda _: "parts b" in said)]
    has_ended, _ = follow({Phase.TURN: turn, Phase.PARTS: [saying(said, "parts", when=[lambda t: t.name == "b"])]})
    assert has_ended
    assert said == ["guess a", "turn a", "guess b", "turn b", "parts b", "turn b", "turn a"]


def test_the_jobs_of_a_round_are_all_handed_over_before_any_is_merged(caplog):
    said = []

    def hand_over(task):
        said.append(f"handed {task.name}")
        return [Job("guess", partial(Budget(task.clock).charge, 7), lambda _: said.append(f"merged {task.name}"))]

    with caplog.at_level(logging.INFO, "rmlearn"):
        follow({Phase.ROUND: [Stage("round", hand_over)]})
    assert said == ["handed a", "handed b", "merged a", "merged b"]
    assert [(each.task, each.stage, each.proposer, each.work) for each in caplog.records] == [
        ("a", "round", "guess", 7), ("b", "round", "guess", 7),
    ]  # fmt: skip


@pytest.mark.usefixtures("counted_time")
def test_a_task_that_would_use_all_the_time_leaves_some_to_the_others():
    def search(task):
        while task.name == "a":
            Budget(task.clock).charge(10**6)

    has_ended, tasks = follow({Phase.TURN: [Stage("search", search, shares_time=True)]}, Clock(3))
    assert has_ended
    assert [(task.was_cut_short, "search" in task.done) for task in tasks] == [(True, True), (False, True)]


def test_ctrl_c_ends_the_loop_before_the_next_stage():
    said = []
    plan = {Phase.TURN: [Stage("interrupted", lambda task: task.clock.interrupted.set()), saying(said, "next")]}
    assert not follow(plan)[0]
    assert not said
