"""Rule lists whose literals carry their own cuts.

A sketch has no final states and no rewards. Each rule gathers the steps that it takes, and so does each state for the
steps that no rule takes. The sketch fits once the steps of each of these buckets all end alike and are paid alike.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY


class Cut(NamedTuple):
    """A feature is a reading, or a proposition with the values 0 and 1."""

    feature: int
    value: float


class Literal(NamedTuple):
    """The feature is above the cut, or else it is not."""

    cut: Cut
    above: bool


When = tuple[Literal, ...]

BLANK = Cut(-1, 0)
"""Stands for a guard that is yet to be chosen, so that many can be tried at once."""


class Line(NamedTuple):
    """One rule. Where a rule stays, it may turn out to end the episode."""

    source: int
    when: When
    target: int


Sketch = tuple[Line, ...]


def states_of(sketch: Sketch) -> int:
    return 1 + max((max(line.source, line.target, 0) for line in sketch), default=0)


def cuts_of(sketch: Sketch) -> list[Cut]:
    return list(dict.fromkeys(literal.cut for line in sketch for literal in line.when))


def rewritten(sketch: Sketch, new: Callable[[Literal], Iterable[Literal]]) -> Sketch:
    return tuple(Line(s, tuple(each for literal in when for each in new(literal)), t) for s, when, t in sketch)


def with_cut(sketch: Sketch, old: Cut, new: Cut) -> Sketch:
    return rewritten(sketch, lambda literal: [Literal(new, literal.above) if literal.cut == old else literal])


def filled(sketch: Sketch, when: When) -> Sketch:
    return tidied(rewritten(sketch, lambda literal: when if literal.cut == BLANK else [literal]))


def tidied(lines: Iterable[Line]) -> Sketch:
    """With states numbered breadth first, rules for every state first, and nothing unreachable or said twice."""
    by_source: dict[int, list[Line]] = {}
    for line in lines:
        by_source.setdefault(line.source, []).append(line)
    order, kept = [EVERYWHERE, 0], {}
    for state in order:
        for _, when, target in by_source.get(state, ()):
            target = STAY if target == state else target
            if target != STAY and target not in order:
                order.append(target)
            kept.setdefault((order.index(state) - 1, tuple(sorted(set(when)))), order.index(target) - 1)
    is_alone = len(order) == 2
    return tuple(Line(0 if is_alone else source, when, target) for (source, when), target in kept.items())


def shape_of(sketch: Sketch) -> Sketch:
    """What sketches that differ only in where their cuts lie have in common."""
    return rewritten(sketch, lambda literal: [Literal(Cut(literal.cut.feature, 0), literal.above)])
