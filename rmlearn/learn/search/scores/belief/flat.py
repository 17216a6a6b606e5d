"""What a draft does once the fixed rules come first, and each call has given way to its callee's rules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import (
    ACCEPT,
    EVERYWHERE,
    REJECT,
    STAY,
    Candidate,
    NumberedRule,
    inner_states,
    renumbered,
)


class Surroundings(NamedTuple):
    """The rules that every draft begins with, and the flat forms of the machines that it may call."""

    fixed: Candidate = ()
    callees: Mapping[str, Candidate] = {}

    def flat(self, draft: Candidate) -> Candidate:
        has_calls = self.callees and any(rule.call for rule in draft)
        return self.fixed + (self._inlined(draft) if has_calls else draft)

    def act_alike(self, one: Candidate, other: Candidate, labels: Sequence[int]) -> bool:
        """On every sequence of these labels."""
        rows, other_rows, pairs = rows_of(self.flat(one)), rows_of(self.flat(other)), [(0, 0)]
        for own, theirs in pairs:
            for pair in {(after(rows[own], own, label), after(other_rows[theirs], theirs, label)) for label in labels}:
                if min(pair) < 0 and pair[0] != pair[1]:
                    return False
                if min(pair) >= 0 and pair not in pairs:
                    pairs.append(pair)
        return True

    def _inlined(self, draft: Candidate) -> Candidate:
        """A call starts on a label that moves its callee, and the caller's rules are not read until it returns."""
        own, copies, first = list[NumberedRule](), list[NumberedRule](), inner_states(draft)
        for state, row in enumerate(rows_of(draft)):
            for rule in row:
                if rule.call is None:
                    own.append(rule._replace(source=state))
                    continue
                rows, finals = rows_of(self.callees[rule.call]), {ACCEPT: rule.target, REJECT: REJECT}
                for inner, theirs in enumerate(rows):
                    for _, present, absent, _, target in theirs:
                        target = finals.get(target, first + (inner if target == STAY else target))
                        copies.append(NumberedRule(first + inner, present, absent, None, target))
                        if inner == 0:
                            own.append(NumberedRule(state, present | rule.present, absent | rule.absent, None, target))
                first += len(rows)
        return renumbered((*own, *copies))


def rows_of(draft: Candidate) -> list[Candidate]:
    """For each state, the rules that it tries, in order."""
    shared: Candidate = ()
    rows, states = dict[int, Candidate](), 1
    for rule in draft:
        if (source := rule.source) == EVERYWHERE:
            shared += (rule,)
        else:
            rows[source] = rows.get(source, shared) + (rule,)  # noqa: RUF005
        if rule.target >= states:
            states = rule.target + 1
    return [rows.get(state, shared) for state in range(states)]


def after(row: Candidate, state: int, label: int) -> int:
    """Where the state's row leads on a certain label, given as its bits."""
    target = next((rule.target for rule in row if rule.holds(label)), STAY)
    return state if target == STAY else target
