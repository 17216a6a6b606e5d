"""Rule lists over one sample's numbering."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from rmlearn.model.traces import Outcome

EVERYWHERE = -1
"""As a source. States count from 0, the initial one."""
STAY, ACCEPT, REJECT = -1, -2, -3
"""As targets."""
FINAL_STATE = {Outcome.GOAL: ACCEPT, Outcome.DEAD_END: REJECT}


class NumberedRule(NamedTuple):
    """One rule. `present` and `absent` have a bit per proposition."""

    source: int
    present: int
    absent: int
    call: str | None
    target: int

    def holds(self, mask: int) -> bool:
        return mask & self.present == self.present and not mask & self.absent


Candidate = tuple[NumberedRule, ...]
"""Sorted by source, and within a source by priority."""


def members(mask: int) -> Iterator[int]:
    """
    >>> list(members(0b1010))
    [1, 3]
    """
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def size(candidate: Candidate) -> int:
    return sum(1 + (rule.present | rule.absent).bit_count() for rule in candidate)


def negations(candidate: Candidate) -> int:
    return sum(rule.absent.bit_count() for rule in candidate)


def calls(candidate: Candidate) -> frozenset[str]:
    return frozenset(rule.call for rule in candidate if rule.call is not None)


def renumbered(candidate: Candidate) -> Candidate:
    """The same machine with its states numbered breadth first, and without the rules of states that none enters."""
    by_source: dict[int, list[NumberedRule]] = {}
    for rule in candidate:
        by_source.setdefault(rule.source, []).append(rule)
    order, number, rules = [EVERYWHERE, 0], {EVERYWHERE: EVERYWHERE, 0: 0}, []
    for state in order:
        for rule in by_source.get(state, ()):
            if rule.target > 0 and rule.target not in number:
                number[rule.target] = len(order) - 1
                order.append(rule.target)
            source, target = number[state], number.get(rule.target, rule.target)
            rules.append(
                rule if source == state and target == rule.target else NumberedRule(source, *rule[1:4], target)
            )
    return tuple(rules)


def has_cycles(candidate: Candidate) -> bool:
    """Other than staying. A rule for every state that leads somewhere makes one."""
    edges = {(rule.source, rule.target) for rule in candidate if rule.source != rule.target >= 0}
    return any(source == EVERYWHERE for source, _ in edges) or is_cyclic(edges)


def is_cyclic(edges: Iterable[tuple[int, int]]) -> bool:
    sorter = TopologicalSorter[int]()
    for source, target in edges:
        sorter.add(target, source)
    try:
        sorter.prepare()
    except CycleError:
        return True
    return False


def state_count(candidate: Candidate) -> int:
    """All states, final ones included."""
    return len({0} | {state for rule in candidate for state in (rule.source, rule.target)} - {EVERYWHERE, STAY})


def inner_states(candidate: Candidate) -> int:
    """One more than the highest number of a state."""
    return 1 + max([0, *(max(rule.source, rule.target) for rule in candidate)])
