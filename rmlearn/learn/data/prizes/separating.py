"""Sorting goals into prizes, so that two goals share one only if the time accounts for all that they differ by."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from rmlearn.learn.data.checks import MOST_REWARDS
from rmlearn.learn.data.prizes import one_prize
from rmlearn.learn.data.prizes.curves import Curve, Estimate, FittedCurve, curve_through_all, curves_through
from rmlearn.learn.data.prizes.goals import Goal, by_prize
from rmlearn.learn.data.prizes.routes import a_mark_parts_any_two, exits_tell_apart, parted_by_route
from rmlearn.model.leniency import Leniency

_SHARE_ON_CURVES = 0.5
"""Of the different prizes. The others are those of rare routes, and of routes whose prize does not shrink."""
_PRIZES_PER_CURVE = 3
"""Steady prizes that are evenly spaced lie on many lines too, but on no fewer than there are prizes."""
_DIGITS = 4
"""Of a full prize that is worked out from a single goal."""


class Prize(NamedTuple):
    goals: Sequence[Goal]
    full: Estimate | None = None
    """What it is before any time has passed, if that is known."""
    is_steady: bool = False

    def after(self, steps: int) -> float:
        """What the goals got that took most nearly so long."""
        nearest = min(abs(goal.steps - steps) for goal in self.goals)
        return median(goal.prize for goal in self.goals if abs(goal.steps - steps) == nearest)


def shrinking_prizes(goals: Sequence[Goal], leniency: Leniency, max_wrong_traces: int) -> list[Prize] | None:
    """None unless the time has a part in what the goals are paid."""
    amounts = by_prize(goals, leniency)
    if len(amounts) < 2:
        return None
    decided = one_prize.decided_by_steps(goals, max_wrong_traces)
    if decided and one_prize.falls_by_a_formula(decided):
        return _with_rare_routes_apart(goals, [goal for alike in decided for goal in alike])
    if len(amounts) <= MOST_REWARDS and one_prize.belong_to_routes(amounts, with_counts=not decided):
        return None
    on_curves = _on_curves(goals, leniency, max_wrong_traces)
    if on_curves and a_mark_parts_any_two([prize.goals for prize in on_curves]):
        return on_curves
    if sides := parted_by_route(goals, with_counts=not decided):
        parts = [shrinking_prizes(side, leniency, max_wrong_traces) for side in sides]
        both = (part or _steady(side, leniency) for part, side in zip(parts, sides, strict=True))
        return [prize for prizes in both for prize in prizes] if any(parts) else on_curves
    if decided:
        return [Prize(goals)] if one_prize.falls_in_its_own_way(decided) else None
    return on_curves or ([Prize(goals)] if one_prize.falls_on_the_whole(goals, leniency, max_wrong_traces) else None)


def settled(estimates: Iterable[Estimate]) -> dict[Estimate, float]:
    """A short amount for each, which is the same for those that their errors cannot tell apart.

    >>> list(settled([Estimate(0.4991, 0.01), Estimate(0.503, 0.02), Estimate(0.6, 0.001)]).values())
    [0.6, 0.5, 0.5]
    """
    amounts: dict[Estimate, float] = {}
    for each in sorted(set(estimates), key=lambda each: (each.error, each.value)):
        known = (amount for other, amount in amounts.items() if abs(amount - each.value) <= each.error + other.error)
        short = (float(f"{each.value:.{digits}g}") for digits in range(1, 18))
        amounts[each] = next(known, next(amount for amount in short if abs(amount - each.value) <= each.error))
    return amounts


def _steady(goals: Sequence[Goal], leniency: Leniency) -> list[Prize]:
    groups = by_prize(goals, leniency)
    return [Prize(alike, Estimate(median(goal.prize for goal in alike)), is_steady=True) for alike in groups]


def _with_rare_routes_apart(goals: Sequence[Goal], usual: Sequence[Goal]) -> list[Prize]:
    """The few goals that are off the formula may be wrong, but not if they end in a way of their own."""
    fitted, endings = curve_through_all({goal[:2] for goal in usual}), _endings(usual)
    rare = [goal for goal in goals if not goal.labels[-1] <= endings]
    rest = [goal for goal in goals if goal.labels[-1] <= endings]
    return [Prize(rest, fitted.full), *_scaled(rare, fitted.curve)]


def _on_curves(goals: Sequence[Goal], leniency: Leniency, max_wrong_traces: int) -> list[Prize] | None:
    """Curves that start from the same full prize differ only in their episodes' step limits, or else by exit."""
    amounts = {goal.prize for goal in goals}
    most = min(len(amounts) // _PRIZES_PER_CURVE, MOST_REWARDS)
    curves = curves_through({goal[:2] for goal in goals}, leniency.reward_tolerance, most)
    if len({prize for each in curves for _, prize in each.points}) < _SHARE_ON_CURVES * len(amounts):
        return None
    full = settled(each.full for each in curves)
    has_limits = len(set(full.values())) < len(curves)
    near = [[each for each in curves if each.is_near(*goal[:2])] for goal in goals]
    endings = {each: _endings(goal for goal, own in zip(goals, near, strict=True) if own == [each]) for each in curves}
    strays = near.count([])
    members: dict[float, list[Goal]] = {amount: [] for amount in full.values()}
    others: list[Goal] = []
    for goal, own in zip(goals, near, strict=True):
        # Where curves cross, only the ending shows to which a goal belongs.
        options = [each for each in own or curves if goal.labels[-1] <= endings[each]] or own
        nearest = min(options, key=lambda each: abs(each.curve.at(goal.steps) - goal.prize), default=None)
        if nearest and not own and strays > max_wrong_traces and not _is_at_its_floor(goal, nearest):
            nearest = nearest if has_limits and goal.prize <= full[nearest.full] else None
        (members[full[nearest.full]] if nearest else others).append(goal)
    apart = [own for alike in members.values() for own in _by_exit(alike, endings.values())]
    errors = {amount: estimate.error for estimate, amount in reversed(full.items())}
    prizes = [Prize(own, Estimate(amount, errors[amount])) for amount, own in members.items() if own]
    prizes = [Prize(own) for own in apart] if len(apart) > len(prizes) else prizes
    rare: list[Goal] = []
    for prize in _steady(others, leniency):
        if len({goal.steps for goal in prize.goals}) > 1:
            prizes.append(prize)
        else:
            rare += prize.goals
    prizes += _scaled(rare, curves[0].curve)
    return prizes if len(prizes) <= MOST_REWARDS else None


def _by_exit(goals: Sequence[Goal], endings: Iterable[frozenset[str]]) -> list[Sequence[Goal]]:
    """Those of each curve, if every curve has an exit of its own: the exit then decides how fast the prize shrinks."""
    parts: list[Sequence[Goal]] = [[goal for goal in goals if goal.labels[-1] <= each] for each in endings]
    parts = list(filter(None, parts))
    return parts if sum(map(len, parts)) == len(goals) and exits_tell_apart(parts) else [goals]


def _is_at_its_floor(goal: Goal, fitted: FittedCurve) -> bool:
    steps, prize = max(fitted.points)
    return goal.steps > steps and fitted.curve.at(goal.steps) <= goal.prize <= prize


def _scaled(goals: Sequence[Goal], curve: Curve) -> Iterator[Prize]:
    """Too few for a curve of their own, they are taken to lose the same share as on this one, or the same amount."""
    options = [[_rounded(goal.prize + curve.at(0) - curve.at(goal.steps)) for goal in goals]]
    if all(curve.at(goal.steps) > 0 for goal in goals):
        options.insert(0, [_rounded(goal.prize * curve.at(0) / curve.at(goal.steps)) for goal in goals])
    amounts = min(options, key=lambda amounts: len(set(amounts)))
    for amount in sorted(set(amounts)):
        yield Prize([goal for goal, own in zip(goals, amounts, strict=True) if own == amount], Estimate(amount))


def _endings(goals: Iterable[Goal]) -> frozenset[str]:
    return frozenset[str]().union(*(goal.labels[-1] for goal in goals))


def _rounded(amount: float) -> float:
    return float(f"{amount:.{_DIGITS}g}")
