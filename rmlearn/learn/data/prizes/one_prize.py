"""Whether some goals have one prize that shrinks with time. A longer route that pays less is no such thing."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import StatisticsError, correlation

from rmlearn.learn.data.checks import MOST_REWARDS
from rmlearn.learn.data.prizes.curves import ROUNDING_IN_LOGS, Point
from rmlearn.learn.data.prizes.goals import Goal, by_prize
from rmlearn.learn.data.prizes.routes import exits_tell_apart, routes_tell_apart
from rmlearn.model.leniency import STRICT, Leniency
from rmlearn.model.steps import Label

MANY_PRIZES = 6
"""So many fall into the order of their steps by chance once in 720 times. Fewer must also follow a formula."""
_CLEAR_TREND = -0.5
"""A correlation of prizes with steps. Episodes with step limits of their own blur it, but not this far."""
_NEARLY_ALL = 0.9

_Prizes = Sequence[Sequence[Goal]]


def decided_by_steps(goals: Sequence[Goal], max_wrong_traces: int) -> _Prizes | None:
    """The goals by their prizes, if the steps decide those, and more steps never get more. Wrong ones are left out."""
    falling = _longest_fall(goals)
    is_decided = len(goals) - len(falling) <= min(max_wrong_traces, len(goals) // 3)
    return by_prize(falling, STRICT) if is_decided else None


def falls_by_a_formula(prizes: _Prizes) -> bool:
    """Unless each has a route of its own, and looks chosen: it is round, or comes up again like nearly all others."""
    if not _follow_a_formula(prizes):
        return False
    look_chosen = _are_round(prizes, digits=1) or _share_that_recurs(prizes) >= _NEARLY_ALL
    return not (look_chosen and routes_tell_apart(prizes))


def falls_in_its_own_way(prizes: _Prizes) -> bool:
    """With no formula to go by, any sign that they belong to routes is enough to keep them apart."""
    return len(prizes) >= MANY_PRIZES and not belong_to_routes(prizes)


def belong_to_routes(prizes: _Prizes, with_counts: bool = False) -> bool:
    """Prizes that are each paid once are told apart by chance events too, so those need more."""
    if exits_tell_apart(prizes):
        return True
    return (_share_that_recurs(prizes) >= 1 / 2 or _are_round(prizes, digits=2)) and routes_tell_apart(
        prizes, with_counts
    )


def falls_on_the_whole(goals: Sequence[Goal], leniency: Leniency, max_wrong_traces: int) -> bool:
    """For prizes that the steps do not decide, as when each episode has a limit of its own."""
    prizes = by_prize(goals, leniency)
    is_beyond_machines = len(prizes) > MOST_REWARDS + max_wrong_traces or _waiting_costs(prizes, max_wrong_traces)
    return len(prizes) >= MANY_PRIZES and is_beyond_machines and _tend_to_fall(goals)


def _longest_fall(goals: Sequence[Goal]) -> list[Goal]:
    """The most goals among which the steps decide the prize, and more steps never get more."""
    by_steps: dict[int, list[Goal]] = defaultdict(list)
    for goal in sorted(goals, key=lambda goal: goal[:2]):
        by_steps[goal.steps].append(goal)
    ends: list[float] = []
    ranked = []
    for alike in by_steps.values():
        usual = alike[len(alike) // 2].prize
        for goal in (goal for goal in alike if STRICT.accepts(goal.prize, usual)):
            place = bisect_right(ends, -usual)
            ends[place : place + 1] = [-usual]
            ranked.append((place, goal))
    fall: list[Goal] = []
    for place, goal in reversed(ranked):
        if place == len(ends) - 1 - len(fall):
            fall.append(goal)
    return fall


def _follow_a_formula(prizes: _Prizes) -> bool:
    """Whether each step takes off the same amount, or the same share. Two prizes must start from a full 1."""
    if len(prizes) < 2:
        return False
    if any(len({goal.steps for goal in goals}) > 1 for goals in prizes):
        return _are_a_rounded_line(prizes)
    points = sorted((goals[0].steps, goals[0].prize) for goals in prizes)
    points = [(0, 1.0)] * (len(points) == 2) + points
    if _lie_on_a_line(points, ROUNDING_IN_LOGS * max(abs(prize) for _, prize in points)):
        return True
    return points[-1][1] > 0 and _lie_on_a_line([(at, math.log(prize)) for at, prize in points], ROUNDING_IN_LOGS)


def _are_a_rounded_line(prizes: _Prizes) -> bool:
    """Whether they go down by one in their last decimal place, at even intervals. Two could be a deadline."""
    amounts = sorted(goals[0].prize for goals in prizes)
    unit = min(higher - lower for lower, higher in pairwise(amounts))
    is_a_decimal_place = unit < 1 - ROUNDING_IN_LOGS and STRICT.accepts(unit, 10.0 ** round(math.log10(unit)))
    points = sorted({(goal.steps, goal.prize) for goals in prizes for goal in goals})
    return len(amounts) > 2 and is_a_decimal_place and _lie_on_a_line(points, unit)


def _lie_on_a_line(points: Sequence[Point], tolerance: float) -> bool:
    (start, first), (end, last) = points[0], points[-1]
    return all(abs(first + (last - first) * (at - start) / (end - start) - value) <= tolerance for at, value in points)


def _are_round(prizes: _Prizes, digits: int) -> bool:
    return all(STRICT.accepts(goal.prize, float(f"{goal.prize:.{digits}g}")) for goal, *_ in prizes)


def _share_that_recurs(prizes: _Prizes) -> float:
    return sum(len(goals) for goals in prizes if len(goals) > 1) / sum(map(len, prizes))


def _waiting_costs(prizes: _Prizes, max_wrong_traces: int) -> bool:
    """Whether the very same events get many different prizes, so that only the empty steps between them can matter."""
    paid: dict[tuple[Label, ...], set[int]] = defaultdict(set)
    for prize, goals in enumerate(prizes):
        for goal in goals:
            paid[tuple(filter(None, goal.labels))].add(prize)
    return sum(len(different) - 1 for different in paid.values()) >= MANY_PRIZES + max_wrong_traces


def _tend_to_fall(goals: Sequence[Goal]) -> bool:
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
