"""Rule lists as this search changes them: a row for each state, and endings that may be only partly sure."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import EVERYWHERE, Candidate, NumberedRule

MOST_STATES = 64
"""Not counting the final ones."""


class SoftRule(NamedTuple):
    """`present` and `absent` have a bit per proposition. The target is a state, ACCEPT or REJECT."""

    present: int
    absent: int
    target: int
    strength: float = 1.0
    """The chance that it acts when it applies. Below 1, an ending can be right about only some of what leads to it."""


Row = tuple[SoftRule, ...]


class Draft(NamedTuple):
    rows: tuple[Row, ...] = ((),)
    """The first is the initial state's."""
    shared: Row = ()
    """The rules for every state, which come first."""

    @property
    def size(self) -> int:
        return sum([1 + (rule[0] | rule[1]).bit_count() for row in (self.shared, *self.rows) for rule in row])

    @property
    def rules(self) -> list[SoftRule]:
        return [rule for row in (self.shared, *self.rows) for rule in row]

    @property
    def spelling(self) -> Draft:
        """The same for drafts that differ only in their strengths and in the order of their rules."""
        hard = self.hardened()
        return tidied([sorted(row) for row in hard.rows], tuple(sorted(hard.shared)))

    @property
    def tested(self) -> int:
        return reduce(or_, (rule.present | rule.absent for rule in self.rules), 0)

    @property
    def candidate(self) -> Candidate:
        rows = [(EVERYWHERE, self.shared), *enumerate(self.rows)]
        return tuple(NumberedRule(source, *rule[:2], None, rule.target) for source, row in rows for rule in row)

    @property
    def traps(self) -> int:
        """How many states, other than the initial one, have no way to an ending by rules of their own."""
        trapped, before = set(range(len(self.rows))), -1
        while len(trapped) != before and (before := len(trapped)):
            for state in sorted(trapped, reverse=True):
                if any(rule[2] not in trapped for rule in self.rows[state]):
                    trapped.remove(state)
        return len(trapped - {0})

    def echoes(self, lasting: int, least_literals: int = 1) -> list[int]:
        """For each state, those of the lasting propositions that lead into it, and so may simply not have ended yet."""
        entering = [0] * len(self.rows)
        for row in self.rows:
            for present, _, target, _ in row:
                if target >= 0 and present.bit_count() >= least_literals:
                    entering[target] |= present & lasting
        return entering

    def after(self, state: int, label: int) -> int:
        """The next state on a certain label, given as its bits."""
        rules = self.shared + self.rows[state]
        return next((target for present, absent, target, _ in rules if label & (present | absent) == present), state)

    def acts_like(self, other: Draft, labels: Sequence[int]) -> bool:
        """On every sequence of these labels."""
        pairs = [(0, 0)]
        for own, others in pairs:
            for pair in {(self.after(own, label), other.after(others, label)) for label in labels}:
                if min(pair) < 0 and pair[0] != pair[1]:
                    return False
                if min(pair) >= 0 and pair not in pairs:
                    pairs.append(pair)
        return True

    def hardened(self) -> Draft:
        shared, *rows = (tuple(SoftRule(*rule[:3]) for rule in row) for row in (self.shared, *self.rows))
        return Draft(tuple(rows), shared)


def tidied(rows: Sequence[Sequence[SoftRule]], shared: Row) -> Draft:
    """With the states numbered breadth first, and without those that nothing enters, or rules that never act."""
    order, number = [0], {0: 0}
    shared_guards: list[tuple[int, int]] = []

    def renumbered(row: Sequence[SoftRule], state: int | None) -> Row:
        kept, guards = [], list(shared_guards)
        for rule in row:
            if (target := rule[2]) == state or (guard := rule[:2]) in guards:
                continue
            guards.append(guard)
            if target >= 0 and (new := number.setdefault(target, len(order))) == len(order):
                order.append(target)
            kept.append(rule if target < 0 or new == target else SoftRule(rule[0], rule[1], new))
        return tuple(kept)

    shared = renumbered(shared, None)
    shared_guards += [rule[:2] for rule in shared]
    return Draft(tuple([renumbered(rows[state], state) for state in order]), shared)
