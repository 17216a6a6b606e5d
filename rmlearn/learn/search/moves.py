"""The named moves. Each lists the drafts that are one such change away, and leaves a hole for any new literal.

An ending is a rule with a negative target. Under a score that reads each rule's outcome off its steps, that is STAY.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, permutations, product
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, REJECT, STAY, Candidate, NumberedRule, inner_states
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
            yield from (merged(draft, source, target, silent) for silent in (source, None))


def merge(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """Any two states become one."""
    return (merged(draft, gone, kept, gone) for gone, kept in permutations(range(inner_states(draft)), 2))


def share(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """One rule for every state takes the place of several with its guard."""
    for rule in draft:
        if rule.call is None and len(others := [each for each in draft if each[1:4] != rule[1:4]]) < len(draft) - 1:
            yield (rule._replace(source=EVERYWHERE), *others)


# Rearranging.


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


# Adding states that act otherwise at once. A mere copy gains nothing under a score that takes endings at their word.


def interpose(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """One rule gets a step before it, or after it. Or it comes twice, with the step after it in between."""
    new = inner_states(draft)
    for index, rule in _of_states(draft):
        first = _with(draft, index, rule._replace(target=new))
        yield (*_with(draft, index, parts.rule(rule.source, new)), rule._replace(source=new))
        yield (*first, parts.rule(new, rule.target))
        for second in _copied(draft, rule.target, new):
            yield (*first, second._replace(target=new + 1), rule._replace(source=new + 1))


def require(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """The rules with one guard, or into one state, act only once the hole has held. So grows "in any order"."""
    for guard in dict.fromkeys(rule[1:4] for _, rule in _of_states(draft)):
        yield _gated(draft, parts, 0, [rule for _, rule in _of_states(draft) if rule[1:4] == guard], waits=False)
    yield from _gates_after(0, draft, parts)


def require_later(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """The same, where the hole counts only from some state on."""
    for entry in range(1, inner_states(draft)):
        yield from _gates_after(entry, draft, parts)


def vary(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """One of the rules into a state leads to a copy of it, which lacks a rule or has another guard in one."""
    for index, rule in _joining(draft):
        row = _copied(draft, rule.target, new := inner_states(draft))
        for place, onward in enumerate(row):
            for varied in (_with(row, place), _with(row, place, parts.reguarded(onward))):
                yield (*_with(draft, index, rule._replace(target=new)), *varied)


def divide_goals(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """One of the rules into a state leads into a copy of all, which takes one way to the goal, and has no other."""
    new, goals = inner_states(draft), dict.fromkeys(rule[1:4] for rule in draft if rule.target == ACCEPT)
    for (index, rule), goal, rejects in product(_joining(draft), goals, (False, True)):
        own = _with(draft, index, rule._replace(target=rule.target + new))
        others = (r for r in draft if r.source >= 0 and r[1:] != (*goal, REJECT))
        copies = (r._replace(source=r.source + new, target=r.target + new * (r.target >= 0)) for r in others)
        is_lost = {r: r.target == ACCEPT and (r[1:4] == goal) == (r.source < new) for r in (*own, *copies)}
        yield tuple(r._replace(target=REJECT) if lost else r for r, lost in is_lost.items() if rejects or not lost)


def diverge(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """A part of what a rule takes leads to a copy of its target with the opposite endings, or with just one."""
    new, opposite = inner_states(draft), {ACCEPT: REJECT, REJECT: ACCEPT}
    for index, rule in _of_states(draft):
        if endings := [each for each in _copied(draft, rule.target, new) if each.target in opposite]:
            forked = _with(draft, index, parts.narrowed(rule)._replace(target=new), rule)
            yield (
                *forked,
                *(r._replace(target=opposite.get(r.target, r.target)) for r in _copied(draft, rule.target, new)),
            )
            yield from ((*forked, ending) for ending in endings)


def decide(conditions: int, draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """Whether one of the conditions holds beside a rule's guard decides what the next step needs."""
    new = inner_states(draft)
    for (index, rule), bit in product(_of_states(draft), bits(conditions)):
        row, plain = _copied(draft, rule.target, new), _without(rule, bit)
        for place, onward in enumerate(row):
            for part in (plain._replace(present=plain.present | bit), plain._replace(absent=plain.absent | bit)):
                forked = _with(draft, index, part._replace(target=new), plain)
                yield (*forked, *_with(row, place, parts.reguarded(onward)))


def add_route(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """Two steps from any state, of which the second is like one that there is."""
    new = inner_states(draft)
    for state, rule in product(range(new), dict.fromkeys(rule._replace(source=new) for _, rule in _of_states(draft))):
        yield (*draft, parts.rule(state, new), rule)


def commute(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """Two steps in a row may also be taken in the other order."""
    new = inner_states(draft)
    for (_place, first), (_other, second) in permutations(_of_states(draft), 2):
        if first.target == second.source:
            yield (
                *draft,
                second._replace(source=first.source, target=new),
                first._replace(source=new, target=second.target),
            )


def overtake(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """Together with the hole, a step may be taken one state early."""
    for (_place, first), (_other, second) in permutations(_of_states(draft), 2):
        if first.target == second.source:
            yield (parts.narrowed(second)._replace(source=first.source), *draft)


def lapse(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """A step is undone, or fatal, once a condition is over that it needed. That may be a new one."""
    for index, rule in _of_states(draft):
        own = bits(rule.present) if rule.present.bit_count() > 1 else ()
        for bit, fallback in product((parts.hole, *own), (rule.source, REJECT)) if rule.target > rule.source else ():
            needing = _with(draft, index, rule._replace(present=rule.present | bit))
            # Behind the relapse the condition is sure to hold, so no rule there needs to test it.
            rest = (_without(r, bit) if r.source == rule.target and r.present & ~bit else r for r in needing)
            yield (NumberedRule(rule.target, 0, bit, None, fallback), *rest)


def exempt(draft: Candidate, _: Parts) -> Iterator[Candidate]:
    """A rule for every state spares one."""
    states = range(inner_states(draft))
    for (index, rule), spared in product(enumerate(draft), states):
        if rule.source == EVERYWHERE:
            yield (*(rule._replace(source=state) for state in states if state != spared), *_with(draft, index))


def shortcut(draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    """One rule takes the place of all that lies between two states. That is how a call comes to stand for it."""
    for state in range(inner_states(draft)):
        for target in (*_reached(draft, state)[1:], ACCEPT):
            yield (parts.rule(state, target), *(r for r in draft if r.source != state or r.target == REJECT))


SIMPLIFYING: Sequence[Move] = delete, widen, skip, share
"""Every draft that a descent takes up is first rid of what these can remove at a gain."""
NEAR: Sequence[Move] = reguard, narrow, add_ending, insert, swap
"""These make no cycle. A long sequence shows only near its full length, and until then cycles would lead astray."""
FAR: Sequence[Move] = add_rule, branch, remember, merge, retarget, relocate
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


def _of_states(draft: Candidate) -> list[tuple[int, NumberedRule]]:
    return [(index, rule) for index, rule in enumerate(draft) if rule.source != EVERYWHERE]


def _joining(draft: Candidate) -> list[tuple[int, NumberedRule]]:
    """Those that lead into a state which other rules lead into too."""
    targets = [rule.target for rule in draft if rule.target >= 0]
    return [(index, rule) for index, rule in _of_states(draft) if targets.count(rule.target) > 1]


def _gates_after(entry: int, draft: Candidate, parts: Parts) -> Iterator[Candidate]:
    for target, waits in product((*range(entry + 1, inner_states(draft)), ACCEPT), (False, True)):
        yield _gated(draft, parts, entry, [rule for _, rule in _of_states(draft) if rule.target == target], waits)


def _gated(draft: Candidate, parts: Parts, entry: int, gates: list[NumberedRule], waits: bool) -> Candidate:
    """The states from the entry up to the gates are doubled. If it `waits`, the hole may come after a gate too."""
    region = _reached(tuple(rule for rule in draft if rule not in gates), entry)
    copy = {state: number for number, state in enumerate(region, inner_states(draft))}
    gates, late = [rule for rule in gates if rule.source in copy], inner_states(draft) + len(region)
    copies = (
        rule._replace(source=copy[rule.source], target=rule.target if rule in gates else copy.get(rule[4], rule[4]))
        for rule in draft
        if rule.source in copy
    )
    kept = (rule._replace(target=late) if rule in gates else rule for rule in draft if waits or rule not in gates)
    ways_across = (parts.rule(state, copy[state]) for state in region)
    return (*kept, *ways_across, *copies, *(parts.rule(late, rule.target) for rule in gates[:1]))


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


def merged(draft: Candidate, one: int, other: int, silent: int | None) -> Candidate:
    """The `silent` one of the two loses its rules, and so do both those between them."""
    new = {max(one, other): min(one, other)}
    kept = (rule for rule in draft if rule.source != silent and {rule.source, rule.target} != {one, other})
    return tuple(r._replace(source=new.get(r.source, r.source), target=new.get(r.target, r.target)) for r in kept)
