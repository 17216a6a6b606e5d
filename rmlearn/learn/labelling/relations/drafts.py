"""Machines in the making, and the changes that the search tries on them.

A draft has no final states. Each rule is judged by how well it predicts the marks of the steps that take it, so a
rule that stays may be one that accepts, rejects or pays. A change that needs a new literal leaves a hole for it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import permutations
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY

HOLE = -1
_MOST_STATES, _MOST_LITERALS = 20, 5
"""Larger machines are for the ordinary learner. Their definitions show in smaller ones."""


class DraftRule(NamedTuple):
    source: int
    literals: tuple[int, ...]
    """Twice a candidate's number, plus 1 if it is negated."""
    target: int


Draft = tuple[DraftRule, ...]
"""Sorted by source, and within a source by priority."""


def state_count(draft: Draft) -> int:
    return 1 + max([0, *(rule.target for rule in draft)])


def candidates_in(draft: Draft) -> list[int]:
    return list(dict.fromkeys(each >> 1 for rule in draft for each in rule.literals if each != HOLE))


def tidied(rules: Iterable[DraftRule], initial: int = 0) -> Draft:
    """With the states that can be reached, numbered breadth first, and without rules that repeat a guard."""
    by_source: dict[int, dict[tuple[int, ...], int]] = {}
    for source, literals, target in rules:
        by_source.setdefault(source, {}).setdefault(literals, STAY if target == source else target)
    order, number, draft = [EVERYWHERE, initial], {EVERYWHERE: EVERYWHERE, initial: 0}, []
    for state in order:
        for literals, target in by_source.get(state, {}).items():
            if target not in number:
                number[target] = len(order) - 1
                order.append(target)
            draft.append(DraftRule(number[state], literals, number[target]))
    has_one_state = len(order) == 2
    return tuple(DraftRule(0, rule.literals, STAY) for rule in draft) if has_one_state else tuple(draft)


def filled(draft: Draft, literal: int) -> Draft:
    def literals(rule: DraftRule) -> tuple[int, ...]:
        return tuple(sorted({literal if each == HOLE else each for each in rule.literals} - {0}))

    return tidied(rule._replace(literals=literals(rule)) if HOLE in rule.literals else rule for rule in draft)


def renumbered(draft: Draft, number: Mapping[int, int]) -> Draft:
    """With other candidates in the place of its own."""
    return tuple(
        rule._replace(literals=tuple(sorted(2 * number[each >> 1] + (each & 1) for each in rule.literals)))
        for rule in draft
    )


def substitutions(draft: Draft) -> Iterator[Draft]:
    """Another literal for one of a rule's, for all of them, or for one wherever it is used."""
    for index, rule in enumerate(draft):
        for literals in (*((*_without(rule.literals, each), HOLE) for each in rule.literals), (HOLE,)):
            yield _with(draft, index, rule._replace(literals=literals))
    for old in dict.fromkeys(each for rule in draft for each in rule.literals):
        yield tuple(r._replace(literals=(*_without(r.literals, old), HOLE)) if old in r.literals else r for r in draft)


def likely_extensions(draft: Draft, impure: Iterable[int]) -> Iterator[Draft]:
    """Those in which a definition that is still missing would show. `impure` has the rules that mispredict."""
    states = state_count(draft)
    yield _before(draft, EVERYWHERE if states > 1 else 0, (HOLE,), STAY)
    for index in impure:
        yield from _special_case(draft, draft[index], STAY)
    for index, rule in enumerate(draft):
        if rule.target != STAY:
            for target in {rule.target, *(next_one.target for next_one in draft if next_one.source == rule.target)}:
                yield _before(draft, rule.source, (HOLE,), target)
            if len(rule.literals) < _MOST_LITERALS:
                yield _with(draft, index, rule._replace(literals=(*rule.literals, HOLE)))
            if rule.source != EVERYWHERE:
                yield _before(draft, rule.target, (HOLE,), rule.source)
    if states < _MOST_STATES:
        for state in range(states):
            yield _with_a_stage(draft, state, [rule for rule in draft if rule.source == state and rule.target == STAY])
        yield _before(draft, states - 1, (HOLE,), states)
        yield from _with_a_flag(draft, 0)


def other_extensions(draft: Draft) -> Iterator[Draft]:
    states = state_count(draft)
    for state in range(states):
        own = [rule for rule in draft if rule.source == state]
        for target in range(states + (states < _MOST_STATES)):
            yield _before(draft, state, (HOLE,), target)
            yield tidied((*draft, DraftRule(state, (HOLE,), target)))
        if states < _MOST_STATES:
            yield _with_a_stage(draft, state, [])
            yield _with_a_stage(draft, state, own)
            yield tidied((DraftRule(state, (HOLE,), states), *draft, *(r._replace(source=states) for r in own)))
            yield from _with_a_flag(draft, state)
    for index, rule in enumerate(draft):
        if len(rule.literals) < _MOST_LITERALS:
            yield _with(draft, index, rule._replace(literals=(*rule.literals, HOLE)))
        for target in range(states):
            yield from _special_case(draft, rule, target)
    for target in range(states if states > 1 else 0):
        yield _before(draft, EVERYWHERE, (HOLE,), target)


def reductions(draft: Draft) -> Iterator[Draft]:
    """Without a state, a rule or a literal, or with one rule for every state in place of several."""
    for source, _, target in draft:
        if min(source, target) >= 0:
            yield from _merged(draft, source, target)
    for index, rule in enumerate(draft):
        yield _with(draft, index)
        for literal in rule.literals:
            yield _with(draft, index, rule._replace(literals=_without(rule.literals, literal)))
        if len(alike := [other for other in draft if other[1:] == rule[1:]]) > 1 and rule is alike[0]:
            yield tidied((rule._replace(source=EVERYWHERE), *(other for other in draft if other not in alike)))


def rearrangements(draft: Draft) -> Iterator[Draft]:
    """The same rules in another order, or between other states."""
    states = state_count(draft)
    for kept, gone in permutations(range(states), 2):
        yield next(_merged(draft, kept, gone))
    for index, rule in enumerate(draft):
        rest = draft[:index] + draft[index + 1 :]
        yield tidied((rule, *rest))
        yield tidied((*rest, rule))
        for state in range(EVERYWHERE, states):
            yield _with(draft, index, rule._replace(target=state))
            yield tidied((rule._replace(source=state), *rest))


def splits(draft: Draft) -> Iterator[Draft]:
    """A rule for all states becomes one for each, a rule leads to a copy of a state, or a literal becomes a stage."""
    states = state_count(draft)
    shared = sum(rule.source == EVERYWHERE for rule in draft)
    for index, rule in enumerate(draft):
        if index < shared:  # Those after it have to follow, to keep their order.
            copies = (other._replace(source=state) for other in draft[index:shared] for state in range(states))
            yield tidied((*draft[:index], *copies, *draft[shared:]))
        if states < _MOST_STATES:
            original = rule.source if rule.target == STAY else rule.target
            copy = [other._replace(source=states) for other in draft if other.source == original != EVERYWHERE]
            yield _with((*draft, *copy), index, rule._replace(target=states))
            for literal in rule.literals if len(rule.literals) > 1 and rule.source != EVERYWHERE else ():
                rest = DraftRule(states, _without(rule.literals, literal), original)
                yield _with(draft, index, DraftRule(rule.source, (literal,), states), rest)


def _without(literals: tuple[int, ...], literal: int) -> tuple[int, ...]:
    return tuple(each for each in literals if each != literal)


def _with(draft: Draft, index: int, *instead: DraftRule) -> Draft:
    return tidied((*draft[:index], *instead, *draft[index + 1 :]))


def _before(draft: Draft, source: int, literals: tuple[int, ...], target: int) -> Draft:
    return tidied((DraftRule(source, literals, target), *draft))


def _special_case(draft: Draft, rule: DraftRule, target: int) -> Iterator[Draft]:
    if len(rule.literals) < _MOST_LITERALS:
        yield _with(draft, draft.index(rule), DraftRule(rule.source, (*rule.literals, HOLE), target), rule)


def _with_a_stage(draft: Draft, state: int, kept: Iterable[DraftRule]) -> Draft:
    """Whatever led to the state now leads to a new one, which has the rules that are `kept`, and waits for the hole."""
    new = state_count(draft)
    rest = (rule._replace(target=new) if rule.target == state else rule for rule in draft)
    rules = (DraftRule(new, (HOLE,), state), *(rule._replace(source=new) for rule in kept), *rest)
    return tidied(rules, new if state == 0 else 0)


def _with_a_flag(draft: Draft, entry: int) -> Iterator[Draft]:
    """Each state from this one on is doubled, to remember whether the hole has held. So grows "in any order"."""
    states, region = state_count(draft), [entry]
    for state in region:
        region += {rule.target for rule in draft if rule.source == state} - {STAY, *region}
    if states + len(region) <= _MOST_STATES:
        copy = {STAY: STAY} | {state: states + index for index, state in enumerate(region)}
        copies = (DraftRule(copy[r.source], r.literals, copy[r.target]) for r in draft if r.source in region)
        yield tidied((*(DraftRule(state, (HOLE,), copy[state]) for state in region), *draft, *copies))


def _merged(draft: Draft, one: int, other: int) -> Iterator[Draft]:
    """As one state, with the rules of the first, of the second, or of both."""
    new = {max(one, other): min(one, other)}
    for silent in (other, one, None):
        rules = (r for r in draft if r.source != silent and {r.source, r.target} != {one, other})
        yield tidied(DraftRule(new.get(r.source, r.source), r.literals, new.get(r.target, r.target)) for r in rules)
