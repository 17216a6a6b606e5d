"""A prize that shrinks with time, such as MiniGrid's `1 - 0.9 * steps / limit`.

A machine could pay it only by counting steps. So the learner is shown one prize for every goal, and the machine records
that the prize is not to be checked. Every other reward is learned as ever. Prizes that depend on the route are a
machine's own business, so they must not be taken for this, although a longer route often pays less.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import StatisticsError, correlation
from typing import NamedTuple

from rmlearn.learn.data.checks import MOST_REWARDS
from rmlearn.learn.data.reward_levels import number_rewards
from rmlearn.model.errors import InputWarning
from rmlearn.model.leniency import STRICT, Leniency
from rmlearn.model.machines import Machine
from rmlearn.model.reward_logging import pays_goal_only
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome, Trace

_MANY_PRIZES = 6
"""So many fall into the order of their steps by chance once in 720 times. Fewer must also follow a formula."""
_CLEAR_TREND = -0.5
"""A correlation of prizes with steps. Episodes with step limits of their own blur it, but not this far."""
_ROUNDING_IN_LOGS = 1e-4
"""A prize that was logged to four decimals is within this share of its formula."""


class _Goal(NamedTuple):
    steps: int
    prize: float
    labels: tuple[Label, ...]


class ShrinkingPrize(NamedTuple):
    traces: list[Trace]
    """The task's traces, with one prize for every goal."""
    warning: InputWarning


def shrinking_prize(task: str, traces: Sequence[Trace], leniency: Leniency) -> ShrinkingPrize | None:
    """None unless the prize of this task's goals depends on how long they took.

    >>> goals = [Trace([[]] * n + ["door"], "goal", rewards=[0] * n + [0.99 ** (n + 1)]) for n in (4, 9, 30)]
    >>> [trace.rewards[-1] for trace in shrinking_prize("door", goals, Leniency()).traces]
    [1.0, 1.0, 1.0]
    """
    goals = {index: goal for index, trace in enumerate(traces) if (goal := _goal(trace, leniency))}
    max_wrong_traces = leniency.max_wrong_traces(len(traces))
    if not _shrinks(list(goals.values()), leniency, max_wrong_traces):
        return None

    def paying(prize: float) -> list[Trace]:
        return [_paid(trace, goals[index], prize) if index in goals else trace for index, trace in enumerate(traces)]

    steady, paid = paying(1.0), 1.0
    quickest, slowest = min(goals.values()), max(goals.values())
    # Beside other rewards the prize must keep its scale. Alone it can be the 1 that lets a task call and be called.
    if sum(not pays_goal_only(trace, trace.outcome, leniency) for trace in steady) > max_wrong_traces:
        steady = paying(paid := quickest.prize)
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


def _goal(trace: Trace, leniency: Leniency) -> _Goal | None:
    """A log that runs on shows the step of its goal by its largest reward."""
    if trace.outcome is not Outcome.GOAL or not trace.rewards:
        return None
    steps = trace.rewards.index(max(trace.rewards)) + 1 if leniency.fixed_horizon else len(trace.rewards)
    return _Goal(steps, trace.rewards[steps - 1], trace.labels[:steps])


def _paid(trace: Trace, goal: _Goal, prize: float) -> Trace:
    assert trace.rewards is not None
    after = (prize if reward == goal.prize else reward for reward in trace.rewards[goal.steps - 1 :])
    return replace(trace, rewards=(*trace.rewards[: goal.steps - 1], *after))


def _shrinks(goals: Sequence[_Goal], leniency: Leniency, max_wrong_traces: int) -> bool:
    tolerated = _by_prize(goals, leniency)
    if len(tolerated) < 2:
        return False
    falling = _longest_fall(goals)
    if len(goals) - len(falling) <= min(max_wrong_traces, len(goals) // 3):
        prizes = _by_prize(falling, STRICT)
        if len(prizes) >= _MANY_PRIZES:
            return not _routes_tell_apart(prizes) or min(map(len, prizes.values())) == 1
        return _follow_a_formula(prizes) and not (_routes_tell_apart(prizes) and _look_chosen(prizes))
    is_beyond_machines = len(tolerated) > MOST_REWARDS + max_wrong_traces or _waiting_costs(tolerated, max_wrong_traces)
    return len(tolerated) >= _MANY_PRIZES and is_beyond_machines and _tend_to_fall(goals)


def _by_prize(goals: Sequence[_Goal], leniency: Leniency) -> dict[int, list[_Goal]]:
    """The goals that one amount could pay."""
    level, levels = number_rewards((goal.prize for goal in goals), leniency)
    group, groups = levels.group_of_each(), defaultdict(list)
    for goal in goals:
        groups[group[level[goal.prize]]].append(goal)
    return groups


def _longest_fall(goals: Sequence[_Goal]) -> list[_Goal]:
    """The most goals among which the steps decide the prize, and more steps never get more."""
    by_steps: dict[int, list[_Goal]] = defaultdict(list)
    for goal in sorted(goals):
        by_steps[goal.steps].append(goal)
    ends: list[float] = []
    ranked = []
    for alike in by_steps.values():
        usual = alike[len(alike) // 2].prize
        for goal in (goal for goal in alike if STRICT.accepts(goal.prize, usual)):
            place = bisect_right(ends, -usual)
            ends[place : place + 1] = [-usual]
            ranked.append((place, goal))
    fall: list[_Goal] = []
    for place, goal in reversed(ranked):
        if place == len(ends) - 1 - len(fall):
            fall.append(goal)
    return fall


def _follow_a_formula(prizes: Mapping[int, list[_Goal]]) -> bool:
    """Whether each step takes off the same amount, or the same share. Two prizes must start from a full 1."""
    if len(prizes) < 2:
        return False
    if any(len({goal.steps for goal in goals}) > 1 for goals in prizes.values()):
        return _are_a_rounded_line(prizes)
    points = sorted((goals[0].steps, goals[0].prize) for goals in prizes.values())
    points = [(0, 1.0)] * (len(points) == 2) + points
    if _lie_on_a_line(points, _ROUNDING_IN_LOGS * max(abs(prize) for _, prize in points)):
        return True
    return points[-1][1] > 0 and _lie_on_a_line([(at, math.log(prize)) for at, prize in points], _ROUNDING_IN_LOGS)


def _are_a_rounded_line(prizes: Mapping[int, list[_Goal]]) -> bool:
    """Whether they go down by one in their last decimal place, at even intervals. Two could be a deadline."""
    amounts = sorted(goals[0].prize for goals in prizes.values())
    unit = min(higher - lower for lower, higher in pairwise(amounts))
    is_a_decimal_place = unit < 1 - _ROUNDING_IN_LOGS and STRICT.accepts(unit, 10.0 ** round(math.log10(unit)))
    points = sorted({(goal.steps, goal.prize) for goals in prizes.values() for goal in goals})
    return len(amounts) > 2 and is_a_decimal_place and _lie_on_a_line(points, unit)


def _lie_on_a_line(points: Sequence[tuple[int, float]], tolerance: float) -> bool:
    (start, first), (end, last) = points[0], points[-1]
    return all(abs(first + (last - first) * (at - start) / (end - start) - value) <= tolerance for at, value in points)


def _routes_tell_apart(prizes: Mapping[int, list[_Goal]]) -> bool:
    """Whether the goals of each prize share events, orders of events or a last step that mark it off from the rest."""

    def marks(goal: _Goal) -> set[tuple[str | None, str | None]]:
        events = list(dict.fromkeys(name for label in goal.labels for name in sorted(label)))
        return {*pairwise(events), *((None, name) for name in events), *((name, None) for name in goal.labels[-1])}

    return len({frozenset(set.intersection(*map(marks, goals))) for goals in prizes.values()}) == len(prizes)


def _look_chosen(prizes: Mapping[int, list[_Goal]]) -> bool:
    """Whether the amounts all come up again, or are all as round as a designer's."""
    is_round = (STRICT.accepts(goal.prize, float(f"{goal.prize:.1g}")) for goal, *_ in prizes.values())
    return min(map(len, prizes.values())) > 1 or all(is_round)


def _waiting_costs(prizes: Mapping[int, list[_Goal]], max_wrong_traces: int) -> bool:
    """Whether the very same events get many different prizes, so that only the empty steps between them can matter."""
    paid: dict[tuple[Label, ...], set[int]] = defaultdict(set)
    for prize, goals in prizes.items():
        for goal in goals:
            paid[tuple(filter(None, goal.labels))].add(prize)
    return sum(len(different) - 1 for different in paid.values()) >= _MANY_PRIZES + max_wrong_traces


def _tend_to_fall(goals: Sequence[_Goal]) -> bool:
    """Also within the busier half of the prizes' range, which two routes with measured prizes would not show."""
    middle = min(goal.prize for goal in goals) / 2 + max(goal.prize for goal in goals) / 2
    halves = [goal for goal in goals if goal.prize <= middle], [goal for goal in goals if goal.prize > middle]
    try:
        trends = [
            correlation([g.steps for g in half], [g.prize for g in half]) for half in (goals, max(halves, key=len))
        ]
    except StatisticsError:  # All took equally long.
        return False
    return max(trends) <= _CLEAR_TREND
