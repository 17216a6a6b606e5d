"""What goals did on their way, and whether that accounts for their prizes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from rmlearn.learn.data.prizes.goals import Goal

Mark = tuple[str, str, str | int]
"""Something that a route shows: its kind, an event, and for some kinds another event or a count."""

_MOST_EVENTS_IN_PAIRS = 12
_CHANCE_OF_A_FALSE_MARK = 1e-3


def marks_of(goal: Goal, with_counts: bool = False) -> set[Mark]:
    """Counts are of use only where they cannot be a mere clock."""
    counts = Counter(name for label in goal.labels for name in sorted(label))
    pairs = combinations(counts, 2) if len(counts) <= _MOST_EVENTS_IN_PAIRS else pairwise(counts)
    marks: set[Mark] = {("has", name, "") for name in counts} | {("ends", name, "") for name in goal.labels[-1]}
    marks.update(("before", *pair) for pair in pairs)
    return marks.union(("times", *each) for each in counts.items()) if with_counts else marks


def routes_tell_apart(prizes: Sequence[Sequence[Goal]], with_counts: bool = False) -> bool:
    """Whether the goals of each prize share marks, and lack others, as no goal of another prize does."""
    marks = [{frozenset(marks_of(goal, with_counts)) for goal in goals} for goals in prizes]
    for own in marks:
        shared, shown = frozenset.intersection(*own), frozenset[Mark]().union(*own)
        if any(shared <= other <= shown for others in marks if others is not own for other in others):
            return False
    return True


def a_mark_parts_any_two(prizes: Sequence[Sequence[Goal]]) -> bool:
    """Whether all goals of one of the two have it, and none of the other. Chance seldom gives that."""
    marks = [[marks_of(goal, with_counts=True) for goal in goals] for goals in prizes]
    ranges = [(set.intersection(*own), set.union(*own)) for own in marks]
    return all(a - other_shown or b - shown for (a, shown), (b, other_shown) in combinations(ranges, 2))


def exits_tell_apart(prizes: Sequence[Sequence[Goal]]) -> bool:
    """Whether no event ends the goals of two prizes."""
    endings = [{name for goal in goals for name in goal.labels[-1]} for goals in prizes]
    return all(endings) and sum(map(len, endings)) == len(set[str]().union(*endings))


def parted_by_route(goals: Sequence[Goal], with_counts: bool) -> tuple[list[Goal], list[Goal]] | None:
    """Those with some mark and those without, if one side is paid more in a way that the time does not explain."""
    marks = [marks_of(goal, with_counts) for goal in goals]
    every = sorted(mark for mark, count in Counter(m for own in marks for m in own).items() if count < len(goals))

    def sides(mark: Mark) -> tuple[list[Goal], list[Goal]]:
        having = [goal for goal, own in zip(goals, marks, strict=True) if mark in own]
        return having, [goal for goal, own in zip(goals, marks, strict=True) if mark not in own]

    for mark in every:
        if mark[0] == "ends" and _are_paid_apart(*(both := sides(mark))) and exits_tell_apart(both):
            return both
    wins, losses = Counter[Mark](), Counter[Mark]()
    for better, worse in _neighbours(goals):
        wins.update(marks[better] - marks[worse])
        losses.update(marks[worse] - marks[better])
    surprise, best = max(((_surprise(wins[mark], losses[mark]), mark) for mark in every), default=(0, None))
    return sides(best) if best and surprise > math.log(len(every) / _CHANCE_OF_A_FALSE_MARK) else None


def _are_paid_apart(one: Sequence[Goal], other: Sequence[Goal]) -> bool:
    a, b = ([goal.prize for goal in side] for side in (one, other))
    return min(a) > max(b) or min(b) > max(a)


def _neighbours(goals: Sequence[Goal]) -> Iterator[tuple[int, int]]:
    """The places of goals that took about as long, that of the better paid first."""
    for one, other in pairwise(sorted(range(len(goals)), key=lambda place: goals[place].steps)):
        if goals[one].prize != goals[other].prize:
            yield (one, other) if goals[one].prize > goals[other].prize else (other, one)


def _surprise(wins: int, losses: int) -> float:
    """In nats, that a fair coin falls so unevenly."""
    return sum(count * math.log(2 * count / (wins + losses)) for count in (wins, losses) if count)
