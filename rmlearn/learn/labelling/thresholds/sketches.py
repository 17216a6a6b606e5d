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

OTHERWISE = -2
"""As a source: every state, but after its own rules. So a limit that gives way to the goal is still one rule."""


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
    """In the order of priority, with states numbered breadth first, and with nothing unreachable or said twice."""
    by_source: dict[int, list[Line]] = {}
    for line in lines:
        by_source.setdefault(line.source, []).append(line)
    order = [EVERYWHERE, 0, OTHERWISE]
    for state in order:
        order += dict.fromkeys(line.target for line in by_source.get(state, ()) if line.target not in (STAY, *order))
    order.remove(OTHERWISE)
    number = {state: index for index, state in enumerate(order[1:])}
    if len(number) == 1:
        number |= {EVERYWHERE: 0, OTHERWISE: 0}
    kept: dict[tuple[int, When], int] = {}
    for state in (*order, OTHERWISE):
        for _, when, target in by_source.get(state, ()):
            source = number.get(state, state)
            stays = target == STAY or number[target] == source
            kept.setdefault((source, tuple(sorted(set(when)))), STAY if stays else number[target])
    return tuple(Line(source, when, target) for (source, when), target in kept.items())


def shape_of(sketch: Sketch) -> Sketch:
    """What sketches that differ only in where their cuts lie have in common."""
    return rewritten(sketch, lambda literal: [Literal(Cut(literal.cut.feature, 0), literal.above)])
