"""The neighbours of a sketch. One that needs a new guard leaves it blank, for the scorer to choose."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY
from rmlearn.learn.labelling.thresholds.sketches import (
    BLANK,
    OTHERWISE,
    Line,
    Literal,
    Sketch,
    rewritten,
    states_of,
    tidied,
)

_NEW = (Literal(BLANK, True),)
_MOST_LITERALS = 6
"""A box in three readings."""
_MOST_STATES_TO_DOUBLE = 4

Move = Callable[[Sketch], Iterator[Sketch]]


def other_guards(sketch: Sketch) -> Iterator[Sketch]:
    """A whole guard gives way, or one literal, in one rule or in all that have it."""
    for index, line in enumerate(sketch):
        for literal in line.when if len(line.when) > 1 else ():
            yield _with(sketch, index, line._replace(when=(*(each for each in line.when if each != literal), *_NEW)))
        yield _with(sketch, index, line._replace(when=_NEW))
    literals = [literal for line in sketch for literal in line.when]
    for old in dict.fromkeys(literal for literal in literals if literals.count(literal) > 1):
        yield rewritten(sketch, lambda literal: _NEW if literal == old else [literal])  # noqa: B023


def with_partner(sketch: Sketch, old: Literal, new: Literal) -> Iterator[Sketch]:
    """The new literal and another take the place of the old one."""
    if any(old in line.when for line in sketch):
        yield rewritten(sketch, lambda literal: (new, *_NEW) if literal == old else [literal])


def longer_guards(sketch: Sketch) -> Iterator[Sketch]:
    """In one rule, or in all that have the same guard."""
    for index, line in enumerate(sketch):
        if len(line.when) < _MOST_LITERALS:
            yield _with(sketch, index, line._replace(when=line.when + _NEW))
            yield tuple(each._replace(when=each.when + _NEW) if each.when == line.when else each for each in sketch)


def more_endings(sketch: Sketch) -> Iterator[Sketch]:
    """A rule that stays, before or after the others of the last state, or of all states."""
    for source in (EVERYWHERE, states_of(sketch) - 1):
        yield from ((Line(source, _NEW, STAY), *sketch), (*sketch, Line(source, _NEW, STAY)))


def more_rules(sketch: Sketch) -> Iterator[Sketch]:
    """An exception to a rule, or a rule between any of the states that there are."""
    states = states_of(sketch)
    for index, line in enumerate(sketch):
        if len(line.when) < _MOST_LITERALS:
            yield _with(sketch, index, Line(line.source, line.when + _NEW, STAY), line)
    for source in range(states):
        yield (Line(source, _NEW, STAY), *sketch)
        for target in range(states):
            yield (*sketch, Line(source, _NEW, STAY if target == source else target))
    if states > 1:
        yield (*sketch, Line(EVERYWHERE, _NEW, 0))


def more_stages(sketch: Sketch) -> Iterator[Sketch]:
    """A state has to wait for something before its rules apply. One of its endings may apply everywhere instead.

    Or what seemed to be an ending is only the last stage but one.
    """
    new = states_of(sketch)
    for state in range(new):
        yield (*_moved(sketch, state, new), Line(state, _NEW, new))
        own = [line for line in sketch if line.source == state]
        for ending in (line for line in own if line.target == STAY and len(own) > 1):
            lifted = tuple(line._replace(source=EVERYWHERE) if line == ending else line for line in sketch)
            yield (*_moved(lifted, state, new), Line(state, _NEW, new))
    for index, line in enumerate(sketch):
        if line.target == STAY and line.source >= 0:
            yield (*_with(sketch, index, line._replace(target=new)), Line(new, _NEW, STAY))


def more_states(sketch: Sketch) -> Iterator[Sketch]:
    new = states_of(sketch)
    for state in range(new):
        own, entry = tuple(line for line in sketch if line.source == state), Line(state, _NEW, new)
        # A stage in front of the state keeps its rules that make no progress, or all of them.
        for kept in filter(None, (tuple(line for line in own if line.target < state), own)):
            yield (*_moved(sketch, state, new), *kept, entry)
        if own:
            yield (*sketch, entry)  # A trap.
    for index, line in enumerate(sketch):
        if line.target == STAY and line.source >= 0:
            # A reward is not paid again until something else has happened.
            for target in {0, line.source}:
                yield (*_with(sketch, index, line._replace(target=new)), Line(new, _NEW, target))
    if 1 < new <= _MOST_STATES_TO_DOUBLE:
        # Something else has to happen too, at any time.
        copy = [Line(s + new, when, t if t == STAY else t + new) for s, when, t in sketch if s >= 0]
        yield (*sketch, *(Line(state, _NEW, state + new) for state in range(new)), *copy)


def fewer_parts(sketch: Sketch) -> Iterator[Sketch]:
    """Without a rule, its move, a literal or a stage, or with one rule for every state in place of several."""
    for index, line in enumerate(sketch):
        yield _with(sketch, index)
        for literal in line.when:
            yield _with(sketch, index, line._replace(when=tuple(each for each in line.when if each != literal)))
        if line.target != STAY:
            yield _with(sketch, index, line._replace(target=STAY))
        if line.target != STAY and line.source >= 0:
            yield _merged(sketch, line.source, line.target)
        if len(alike := [each for each in sketch if each.when == line.when]) > 1:
            yield (line._replace(source=EVERYWHERE), *(each for each in sketch if each not in alike))


def reordered(sketch: Sketch) -> Iterator[Sketch]:
    """Two stages trade their guards, or a rule for every state goes to the other side of their own rules."""
    for index, line in enumerate(sketch):
        if line.source < 0:
            yield _with(sketch, index, line._replace(source=OTHERWISE if line.source == EVERYWHERE else EVERYWHERE))
    for (first, one), (second, other) in combinations(enumerate(sketch), 2):
        if STAY not in (one.target, other.target):
            yield _with(_with(sketch, first, one._replace(when=other.when)), second, other._replace(when=one.when))


def unblocked(sketch: Sketch) -> Iterator[Sketch]:
    """A rule of one literal that stays becomes its negation in a later rule."""
    for (first, one), (second, other) in combinations(enumerate(sketch), 2):
        if one.target == STAY and len(one.when) == 1 and one.source in (EVERYWHERE, other.source):
            negation = Literal(one.when[0].cut, not one.when[0].above)
            yield _with(_with(sketch, second, other._replace(when=(*other.when, negation))), first)


def rewired(sketch: Sketch) -> Iterator[Sketch]:
    """Two states become one, or a rule gets another target, source or priority."""
    states = states_of(sketch)
    yield from (_merged(sketch, gone, kept) for gone, kept in permutations(range(states), 2))
    for index, line in enumerate(sketch):
        rest = _with(sketch, index)
        yield from (_with(sketch, index, line._replace(target=state)) for state in range(states))
        for state in range(EVERYWHERE, states):
            yield from ((line._replace(source=state), *rest), (*rest, line._replace(source=state)))


class Moves(NamedTuple):
    growing: Sequence[Move]
    """Each of these leaves a blank, as `other_guards` does."""
    reshaping: Sequence[Move]


CHAINS = Moves((longer_guards, more_endings, more_stages), (fewer_parts, reordered, unblocked))
"""A long sequence shows only once it has about its full length. Until then, loops would do better, and lead astray."""
ALL = Moves((*CHAINS.growing, more_rules, more_states), (*CHAINS.reshaping, rewired))


def neighbours(sketch: Sketch, moves: Sequence[Move]) -> list[Sketch]:
    return list(dict.fromkeys(tidied(each) for move in moves for each in move(sketch)))


def _merged(sketch: Sketch, gone: int, kept: int) -> Sketch:
    """What led to the one leads to the other."""
    names = {kept: 0} if gone == 0 else {gone: kept}
    return tuple(Line(names.get(s, s), when, names.get(t, t)) for s, when, t in sketch if s != gone)


def _moved(sketch: Sketch, old: int, new: int) -> Sketch:
    return tuple(line._replace(source=new) if line.source == old else line for line in sketch)


def _with(sketch: Sketch, index: int, *lines: Line) -> Sketch:
    return (*sketch[:index], *lines, *sketch[index + 1 :])
