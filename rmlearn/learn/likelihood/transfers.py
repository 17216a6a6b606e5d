"""One step of a draft on a belief, as a list of transfers between registers.

A transfer moves part of a register to another: the chance that one proposition is true, times a strength. A state's
rules become a decision tree of them, which is exact if propositions are independent, however the guards overlap.
"""

from __future__ import annotations

from array import array
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT
from rmlearn.learn.likelihood.detections import DEAD_END, GOAL, Array
from rmlearn.learn.likelihood.drafts import MOST_STATES, Draft, Row
from rmlearn.learn.likelihood.evidence import Evidence

_LOST, FIRST_STATE = 2, 3
_FIRST_ARRIVAL = FIRST_STATE + MOST_STATES
"""States take their turn from the last to the first. What goes to one whose turn is still to come waits in these."""
_FIRST_BRANCH = _FIRST_ARRIVAL + MOST_STATES
REGISTERS = _FIRST_BRANCH + 32
_FINAL = {ACCEPT: GOAL, REJECT: DEAD_END}


class TooBranched(Exception):
    """A state's decision tree needs more registers than there are."""


class _Tree(NamedTuple):
    transfers: bytes
    rules: list[int]
    """For each transfer, the place in the row of the rule that it carries out, or -1."""
    waiting: frozenset[int]
    """The states for which it leaves something waiting."""


def transfers_of(draft: Draft, evidence: Evidence) -> Array:
    """Rows of a source, a target, a column, a strength, a share of attention, and whether it is exposed.

    An eager agent adds to what moves: its eagerness, times that share, times the column's onset over its usual rate. To
    make up for that on average, all that the state holds is divided by 1 plus the eagerness, in its exposed transfer.
    """
    trees, always = _trees(draft, evidence), evidence.propositions
    waiting = frozenset().union(*[tree.waiting for tree in trees])
    parts = [_clearing(always), *[tree.transfers for tree in trees], _arriving(waiting, always)]
    return np.frombuffer(b"".join(parts), np.float32).reshape(-1, 6)


def rules_of(draft: Draft, evidence: Evidence) -> dict[int, tuple[int, int]]:
    """For the transfers that carry out a rule, its row and its place there. The shared row is -1."""
    states, shared = reversed(range(len(draft.rows))), len(draft.shared)
    places = [
        (state, place) for state, tree in zip(states, _trees(draft, evidence), strict=True) for place in tree.rules
    ]
    return {
        index: (-1, place) if place < shared else (state, place - shared)
        for index, (state, place) in enumerate(places, len(_FINAL))
        if place >= 0
    }


def _trees(draft: Draft, evidence: Evidence) -> list[_Tree]:
    (rows, shared), sought = draft, _sought(draft, evidence.lasting)
    return [
        _tree(state, shared + rows[state], sought[state], evidence.propositions) for state in reversed(range(len(rows)))
    ]


def _sought(draft: Draft, lasting: int) -> list[int]:
    """For each state, the first proposition of each rule that leads on for good or nearer to the goal, echoes aside."""
    sources: dict[int, list[int]] = {}
    for state, row in enumerate(draft.rows):
        for rule in row:
            sources.setdefault(rule[2], []).append(state)
    distance, queue = {ACCEPT: 0}, [ACCEPT]
    for target in queue:
        for state in sources.get(target, ()):
            if state not in distance:
                distance[state] = distance[target] + 1
                queue.append(state)
    sought = [0] * len(draft.rows)
    for state, (row, echoes) in enumerate(zip(draft.rows, draft.echoes(lasting), strict=True)):
        for present, _, target, _ in row:
            # States are numbered breadth first, so a rule to a later one seldom closes a cycle.
            if target in distance and (target > state or distance[target] < distance[state]):
                sought[state] |= present & -present & ~echoes
    return sought


@lru_cache(16)
def _clearing(always: int) -> bytes:
    """An ending before a trace's last step counts for nothing."""
    return array("f", [number for final in _FINAL.values() for number in (final, _LOST, always, 1, 0, 0)]).tobytes()


@lru_cache(1024)
def _arriving(states: frozenset[int], always: int) -> bytes:
    rows = [(_FIRST_ARRIVAL + state, FIRST_STATE + state, always, 1, 0, 0) for state in sorted(states)]
    return array("f", [number for row in rows for number in row]).tobytes()


@lru_cache(1 << 14)
def _tree(state: int, row: Row, sought: int, always: int) -> _Tree:
    """`always` is the column that is always 1."""
    home, numbers, places = FIRST_STATE + state, array("f"), list[int]()

    def transfer(source: int, target: int, column: int, place: int = -1) -> None:
        attention = 1 / sought.bit_count() if source == home and sought >> column & 1 else 0
        strength, is_exposed = row[place].strength if place >= 0 else 1, bool(sought) and not places
        numbers.extend((source, target, column, strength, attention, is_exposed))
        places.append(place)

    def destination(place: int) -> int:
        target = row[place].target
        return _FINAL[target] if target < 0 else target + (FIRST_STATE if target > state else _FIRST_ARRIVAL)

    # A branch is a register, with the literals that each rule which may still apply has yet to test.
    branches = [(home, [(rule.present, rule.absent, place) for place, rule in enumerate(row)])]
    for register, rules in branches:
        while rules and (untested := rules[0][0] or rules[0][1]):
            bit = untested & -untested
            if_true = [(present & ~bit, absent, place) for present, absent, place in rules if not absent & bit]
            rules = [(present, absent & ~bit, place) for present, absent, place in rules if not present & bit]
            if if_true and not any(if_true[0][:2]):
                transfer(register, destination(if_true[0][2]), bit.bit_length() - 1, if_true[0][2])
            elif (branch := _FIRST_BRANCH + len(branches)) < REGISTERS:
                transfer(register, branch, bit.bit_length() - 1)
                branches.append((branch, if_true))
            else:
                raise TooBranched
        if rules:
            transfer(register, destination(rules[0][2]), always, rules[0][2])
        if register != home:
            transfer(register, home, always)
    return _Tree(numbers.tobytes(), places, frozenset(rule.target for rule in row if 0 <= rule.target <= state))
