"""The named moves. Each lists the drafts that are one such change away, and leaves a hole for any new literal.

An ending is a rule with a negative target. Under a score that reads each rule's outcome off its steps, that is STAY.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, permutations, product
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY, Candidate, NumberedRule, inner_states
from rmlearn.learn.search.drafts import bits, tidied

MOST_LITERALS = 6
"""In a guard. That is a box in three readings."""


class Parts(NamedTuple):
    """What new rules are made of."""

    hole: int
    endings: Sequence[int]

    def rule(self, source: int, target: int) -> NumberedRule:
        return NumberedRule(source, self.hole, 0, None, target)

    def narrowed(self, rule: NumberedRule) -> NumberedRule:
        return rule._replace(present=rule.present | self.hole)

    def reguarded(self, rule: NumberedRule) -> NumberedRule:
        return self.rule(rule.source, rule.target)


Move = Callable[[Candidate, Parts], Iterator[Candidate]]


def neighbours(draft: Candidate, moves: Iterable[Move], parts: Parts) -> list[Candidate]:
    found = dict.fromkeys(map(tidied, dict.fromkeys(each for move in moves for each in move(draft, parts))))
    return [each for each in found if each != draft]


# Changing guards.


def reguard(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """A whole guard gives way, or one of its literals, in one rule or in all that have it."""
    for index, rule in enumerate(draft):
        yield _with(draft, index, parts.reguarded(rule))
        for bit in bits(rule.present | rule.absent):
            yield _with(draft, index, parts.narrowed(_without(rule, bit)))
            yield tuple(parts.narrowed(_without(r, bit)) if _agree(r, rule, bit) else r for r in draft)


def narrow(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """One more literal, in one rule or in all that have the same guard."""
    for index, rule in _with_room(draft):
        yield _with(draft, index, parts.narrowed(rule))
        yield tuple(parts.narrowed(each) if each[1:4] == rule[1:4] else each for each in draft)


def widen(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    for index, rule in enumerate(draft):
        for bit in bits(rule.present | rule.absent):
            yield _with(draft, index, _without(rule, bit))


# Adding rules.


def add_ending(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """Before or after the other rules of the last state, or of all states."""
    for source, ending in product((EVERYWHERE, inner_states(draft) - 1), parts.endings):
        yield from ((parts.rule(source, ending), *draft), (*draft, parts.rule(source, ending)))


def add_rule(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """Between any of the states that there are, or from all of them back to the start."""
    states = range(inner_states(draft))
    for source, target in product(states, (*states, *parts.endings)):
        yield (parts.rule(source, target), *draft)
        if target < 0:
            yield (*draft, parts.rule(source, target))
    yield (parts.rule(EVERYWHERE, 0), *draft)


def add_exception(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """A part of what a rule takes ends the episode instead."""
    for (index, rule), ending in product(_with_room(draft), parts.endings):
        yield _with(draft, index, parts.narrowed(rule)._replace(target=ending), rule)


# Adding states.


def insert(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """A state waits for something before its rules apply, or before those that lead on do. Or an ending waits."""
    new = inner_states(draft)
    for state in range(new):
        own, later = _rules_of(draft, state), (*_moved(draft, state, new), parts.rule(state, new))
        yield later
        yield (*(rule for rule in own if rule.target < state), *later)
        for ending in (rule for rule in own if rule.target < 0 and len(own) > 1):
            yield (ending._replace(source=EVERYWHERE), *later)
    for index, rule in enumerate(draft):
        if rule.target < 0 <= rule.source:
            yield (*_with(draft, index, rule._replace(target=new)), parts.rule(new, rule.target))


def branch(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """A way into a trap, or into a copy of the state. Or a rule that stays has to be armed anew each time."""
    new = inner_states(draft)
    for state in range(new):
        yield (parts.rule(state, new), *draft)
        yield (*draft, parts.rule(state, new), *_copied(draft, state, new))
    for index, rule in enumerate(draft):
        for target in sorted({0, rule.source}) if rule.target == STAY < rule.source else ():
            yield (*_with(draft, index, rule._replace(target=new)), parts.rule(new, target))


def remember(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """The states from one on are doubled, to remember whether the hole has held. So grows "in any order"."""
    new = inner_states(draft)
    for entry in range(new):
        region = _reached(draft, entry)
        copy = {state: new + index for index, state in enumerate(region)}
        copies = (r._replace(source=copy[r.source], target=copy.get(r.target, r.target)) for r in draft if r[0] in copy)
        yield (*draft, *(parts.rule(state, copy[state]) for state in region), *copies)


def fork(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """A part of what a rule takes leads to a copy of its target."""
    new = inner_states(draft)
    for index, rule in _with_room(draft):
        if rule.target >= 0:
            part = parts.narrowed(rule)._replace(target=new)
            yield (*_with(draft, index, part, rule), *_copied(draft, rule.target, new))


def unroll(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """A rule leads to a copy of its target, or one of its literals becomes a step of its own."""
    new = inner_states(draft)
    for index, rule in enumerate(draft):
        if rule.source >= 0:
            original = rule.source if rule.target == STAY else rule.target
            yield (*_with(draft, index, rule._replace(target=new)), *_copied(draft, original, new))
            for bit in bits(rule.present | rule.absent) if _literals(rule) > 1 else ():
                first = _without(rule, ~bit)._replace(call=None, target=new)
                yield _with(draft, index, first, _without(rule, bit)._replace(source=new, target=original))


# Removing.


def delete(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """A rule, or only where it leads."""
    for index, rule in enumerate(draft):
        yield _with(draft, index)
        if rule.target >= 0 and STAY in parts.endings:
            yield _with(draft, index, rule._replace(target=STAY))


def skip(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """The two ends of a rule become one state."""
    for source, target in dict.fromkeys((rule.source, rule.target) for rule in draft):
        if min(source, target) >= 0:
            yield from (_merged(draft, source, target, silent) for silent in (source, None))


def merge(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """Any two states become one."""
    return (_merged(draft, gone, kept, gone) for gone, kept in permutations(range(inner_states(draft)), 2))


def share(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """One rule for every state takes the place of several with its guard."""
    for rule in draft:
        if rule.call is None and len(others := [each for each in draft if each[1:4] != rule[1:4]]) < len(draft) - 1:
            yield (rule._replace(source=EVERYWHERE), *others)


# Rearranging.


def spread(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """A rule for every state comes after each state's own rules instead."""
    for index, rule in enumerate(draft):
        if rule.source == EVERYWHERE:
            yield (*_with(draft, index), *(rule._replace(source=state) for state in range(inner_states(draft))))


def swap(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """Two steps trade their guards."""
    for (first, one), (second, other) in combinations(enumerate(draft), 2):
        if min(one.target, other.target) >= 0:
            traded = _with(draft, first, other._replace(source=one.source, target=one.target))
            yield _with(traded, second, one._replace(source=other.source, target=other.target))


def retarget(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    for (index, rule), target in product(enumerate(draft), (*range(inner_states(draft)), *parts.endings)):
        yield _with(draft, index, rule._replace(target=target))


def relocate(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """A rule becomes the first or the last of any state."""
    for (index, rule), state in product(enumerate(draft), range(EVERYWHERE, inner_states(draft))):
        if state >= 0 or rule.call is None:
            moved, rest = rule._replace(source=state), _with(draft, index)
            yield from ((moved, *rest), (*rest, moved))


SIMPLIFYING: Sequence[Move] = delete, widen, skip, share
"""Every draft that a descent takes up is first rid of what these can remove at a gain."""
NEAR: Sequence[Move] = reguard, narrow, add_ending, insert, swap, spread
"""These make no cycle. A long sequence shows only near its full length, and until then cycles would lead astray."""
FAR: Sequence[Move] = add_rule, add_exception, branch, remember, fork, unroll, merge, retarget, relocate
RESHAPING: Sequence[Move] = reguard, swap, merge, retarget, relocate
"""These add nothing."""


def _with(draft: Candidate, index: int, *instead: NumberedRule) -> Candidate:
    return (*draft[:index], *instead, *draft[index + 1 :])


def _without(rule: NumberedRule, mask: int) -> NumberedRule:
    return rule._replace(present=rule.present & ~mask, absent=rule.absent & ~mask)


def _agree(one: NumberedRule, other: NumberedRule, bit: int) -> bool:
    return bool((one.present & other.present | one.absent & other.absent) & bit)


def _literals(rule: NumberedRule) -> int:
    return (rule.present | rule.absent).bit_count()


def _with_room(draft: Candidate) -> list[tuple[int, NumberedRule]]:
    return [(index, rule) for index, rule in enumerate(draft) if _literals(rule) < MOST_LITERALS]


def _rules_of(draft: Candidate, state: int) -> Candidate:
    return tuple(rule for rule in draft if rule.source == state)


def _copied(draft: Candidate, state: int, copy: int) -> Candidate:
    return _moved(_rules_of(draft, state), state, copy) if state >= 0 else ()


def _moved(draft: Candidate, old: int, new: int) -> Candidate:
    return tuple(rule._replace(source=new) if rule.source == old else rule for rule in draft)


def _reached(draft: Candidate, entry: int) -> list[int]:
    region = [entry]
    for state in region:
        region += dict.fromkeys(r.target for r in _rules_of(draft, state) if r.target >= 0 and r.target not in region)
    return region


def _merged(draft: Candidate, one: int, other: int, silent: int | None) -> Candidate:
    """The `silent` one of the two loses its rules, and so do both those between them."""
    new = {max(one, other): min(one, other)}
    kept = (rule for rule in draft if rule.source != silent and {rule.source, rule.target} != {one, other})
    return tuple(r._replace(source=new.get(r.source, r.source), target=new.get(r.target, r.target)) for r in kept)
