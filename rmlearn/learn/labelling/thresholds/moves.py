"""The neighbours of a sketch. One that grows it leaves the new guard blank, for the scorer to choose."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations

from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY
from rmlearn.learn.labelling.thresholds.sketches import BLANK, Line, Literal, Sketch, rewritten, states_of, tidied

_NEW = (Literal(BLANK, True),)
_MOST_LITERALS = 6
"""A box in three readings."""
_MOST_STATES_TO_DOUBLE = 4


def with_other_guards(sketch: Sketch) -> Iterator[Sketch]:
    """One literal gives way, in one rule or in all that have it."""
    for index, line in enumerate(sketch):
        for literal in line.when:
            yield _with(sketch, index, line._replace(when=(*(each for each in line.when if each != literal), *_NEW)))
        if len(line.when) > 1:
            yield _with(sketch, index, line._replace(when=_NEW))
    literals = [literal for line in sketch for literal in line.when]
    for old in dict.fromkeys(literal for literal in literals if literals.count(literal) > 1):
        yield rewritten(sketch, lambda literal: _NEW if literal == old else [literal])  # noqa: B023


def with_more_rules(sketch: Sketch) -> Iterator[Sketch]:
    """A longer guard, an exception to a rule, or a rule between the states that there are."""
    states = states_of(sketch)
    for index, line in enumerate(sketch):
        if len(line.when) < _MOST_LITERALS:
            narrower = line._replace(when=line.when + _NEW)
            yield _with(sketch, index, narrower)
            yield _with(sketch, index, narrower._replace(target=STAY), line)
    literals = [line.when for line in sketch]
    for when in dict.fromkeys(when for when in literals if literals.count(when) > 1 and len(when) < _MOST_LITERALS):
        yield tuple(line._replace(when=when + _NEW) if line.when == when else line for line in sketch)
    for source in range(EVERYWHERE if states > 1 else 0, states):
        yield (Line(source, _NEW, STAY), *sketch)
        if any(line.source == source for line in sketch):
            yield (*sketch, Line(source, _NEW, STAY))
        for target in range(states):
            if target != source and (source != EVERYWHERE or target == 0):
                yield (*sketch, Line(source, _NEW, target))


def with_more_states(sketch: Sketch) -> Iterator[Sketch]:
    new = states_of(sketch)
    for state in range(new):
        own = [line for line in sketch if line.source == state]
        others = [line for line in sketch if line.source != state]
        later = [line._replace(source=new) for line in own]
        # A stage goes in front of the state, with none of its rules, with those that make no progress, or with all.
        for kept in dict.fromkeys(((), tuple(line for line in own if line.target < state), tuple(own))):
            yield (*others, *kept, Line(state, _NEW, new), *later)
        # The same, where some of its endings hold in every state.
        for line in own:
            if line.target == STAY and len(own) > 1:
                rest = (each for each in later if each.when != line.when)
                yield (*others, line._replace(source=EVERYWHERE), Line(state, _NEW, new), *rest)
        # A trap, from which none of its rules is taken any more.
        if own:
            yield (*sketch, Line(state, _NEW, new))
    if 1 < new <= _MOST_STATES_TO_DOUBLE:
        # Something else has to happen too, at any time.
        copy = [Line(s + new, when, t if t == STAY else t + new) for s, when, t in sketch if s != EVERYWHERE]
        yield (*sketch, *(Line(state, _NEW, state + new) for state in range(new)), *copy)


def simplified(sketch: Sketch) -> Iterator[Sketch]:
    """Without a rule, a literal or a state, or with one rule for every state in place of several."""
    for index, line in enumerate(sketch):
        yield tidied(_with(sketch, index))
        if line.target != STAY:
            yield tidied(_with(sketch, index, line._replace(target=STAY)))
        for literal in line.when:
            yield tidied(_with(sketch, index, line._replace(when=tuple(each for each in line.when if each != literal))))
        if line.source != EVERYWHERE and len(alike := [each for each in sketch if each.when == line.when]) > 1:
            yield tidied((line._replace(source=EVERYWHERE), *(each for each in sketch if each not in alike)))
    for gone, kept in permutations(range(states_of(sketch)), 2):
        yield without_state(sketch, gone, kept)


def rewired(sketch: Sketch) -> Iterator[Sketch]:
    """A rule gets another target, source or priority, or two rules trade their guards."""
    states = states_of(sketch)
    for index, line in enumerate(sketch):
        rest = _with(sketch, index)
        for state in range(EVERYWHERE, states):
            yield tidied(_with(sketch, index, line._replace(target=state)))
            yield tidied((line._replace(source=state), *rest))
            yield tidied((*rest, line._replace(source=state)))
        for place, other in enumerate(sketch[:index]):
            if STAY not in (line.target, other.target):
                yield tidied(
                    _with(_with(sketch, index, line._replace(when=other.when)), place, other._replace(when=line.when))
                )


def without_state(sketch: Sketch, gone: int, kept: int) -> Sketch:
    """What led to the one leads to the other."""
    names = {kept: 0} if gone == 0 else {gone: kept}
    return tidied(Line(names.get(s, s), when, names.get(t, t)) for s, when, t in sketch if s != gone)


def _with(sketch: Sketch, index: int, *lines: Line) -> Sketch:
    return (*sketch[:index], *lines, *sketch[index + 1 :])
