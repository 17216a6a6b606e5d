"""Prizes that shrink with time, such as MiniGrid's `1 - 0.9 * steps / limit`.

A machine could pay them only by counting steps. So the learner is shown each prize with the time taken out, and the
machine records that prizes are not to be checked. Every other reward is learned as ever, and so is which route earns
which prize.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rmlearn.learn.data.prizes.goals import Goal, goal_of
from rmlearn.learn.data.prizes.separating import Prize, settled, shrinking_prizes
from rmlearn.model.errors import InputWarning
from rmlearn.model.leniency import Leniency
from rmlearn.model.machines import Machine
from rmlearn.model.notation import abridged
from rmlearn.model.reward_logging import pays_goal_only
from rmlearn.model.trace_order import in_own_order
from rmlearn.model.traces import Trace

_PRIZES_NAMED = 8


class ShrinkingPrize(NamedTuple):
    traces: list[Trace]
    """The task's traces, with prizes that do not depend on the time."""
    warning: InputWarning


def shrinking_prize(task: str, traces: Sequence[Trace], leniency: Leniency) -> ShrinkingPrize | None:
    """None unless the prize of this task's goals depends on how long they took.

    >>> goals = [Trace([[]] * n + ["door"], "goal", rewards=[0] * n + [0.99 ** (n + 1)]) for n in (4, 9, 30)]
    >>> [trace.rewards[-1] for trace in shrinking_prize("door", goals, Leniency()).traces]
    [1.0, 1.0, 1.0]
    """
    if len({goal.prize for trace in traces if (goal := goal_of(trace, leniency))}) < 2:
        return None
    goals = [goal for trace in in_own_order(traces) if (goal := goal_of(trace, leniency))]
    max_wrong_traces = leniency.max_wrong_traces(len(traces))
    if not (prizes := shrinking_prizes(goals, leniency, max_wrong_traces)):
        return None

    def paying(amounts: Mapping[Goal, float]) -> list[Trace]:
        return [_paid(trace, own, amounts[own]) if (own := goal_of(trace, leniency)) else trace for trace in traces]

    amounts = _amounts(prizes)
    if len(different := sorted(set(amounts.values()), reverse=True)) > 1:
        listed = abridged([f"{amount:.7g}" for amount in different], _PRIZES_NAMED)
        return ShrinkingPrize(
            paying(amounts),
            InputWarning(
                f"the prize of {task!r} shrinks with time, and differs between goals that take equally long. With the "
                f"time taken out there are {len(different)} prizes, which the machine pays: {listed}. It records that "
                "they are not to be checked."
            ),
        )
    steady = paying(dict.fromkeys(goals, paid := 1.0))
    quickest, slowest = (end(goals, key=lambda goal: goal[:2]) for end in (min, max))
    # Beside other rewards the prize must keep its scale. Alone it can be the 1 that lets a task call and be called.
    if sum(not pays_goal_only(trace, trace.outcome, leniency) for trace in steady) > max_wrong_traces:
        steady = paying(dict.fromkeys(goals, paid := quickest.prize))
    return ShrinkingPrize(
        steady,
        InputWarning(
            f"the prize of {task!r} shrinks with time, from {quickest.prize:.4g} on step {quickest.steps} to "
            f"{slowest.prize:.4g} on step {slowest.steps}. So its goals are learned from their outcomes, and the "
            f"machine pays {paid:.7g} for each. It records that the prize is not to be checked."
        ),
    )


def with_unchecked_prize(machine: Machine) -> Machine:
    """For one that was learned from the traces of a `ShrinkingPrize`, so that it fits the real ones."""
    return replace(
        machine, fit=machine.fit and replace(machine.fit, leniency=replace(machine.leniency, shrinking_prize=True))
    )


def _amounts(prizes: Sequence[Prize]) -> dict[Goal, float]:
    """The full prizes. If some are unknown, all are compared on the first step by which each has been paid."""
    if all(prize.full for prize in prizes):
        full = settled(prize.full for prize in prizes if prize.full)
        return {goal: full[prize.full] for prize in prizes if prize.full for goal in prize.goals}
    steps = max(min(goal.steps for goal in prize.goals) for prize in prizes if not prize.is_steady)
    return {goal: amount for prize in prizes for amount in [prize.after(steps)] for goal in prize.goals}


def _paid(trace: Trace, goal: Goal, prize: float) -> Trace:
    assert trace.rewards is not None
    after = (prize if reward == goal.prize else reward for reward in trace.rewards[goal.steps - 1 :])
    return replace(trace, rewards=(*trace.rewards[: goal.steps - 1], *after))
