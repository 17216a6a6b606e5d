"""One step of a flat draft on a belief, as a list of transfers between registers.

A transfer moves part of a register to another: the chance that one proposition is true, times a strength. A state's
rules become a decision tree of them, which is exact if propositions are independent, however the guards overlap.
"""

from __future__ import annotations

from array import array
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rmlearn.learn.data.arrays import DEAD_END, GOAL, GOES_ON, OUTCOMES, Array
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, STAY, Candidate
from rmlearn.learn.search.drafts import tested
from rmlearn.learn.search.scores.belief.flat import rows_of
from rmlearn.learn.search.scores.belief.graph import graph_of

MOST_STATES = 64
"""Not counting the final ones."""
_LOST, FIRST_STATE = GOES_ON, OUTCOMES
_FIRST_ARRIVAL = FIRST_STATE + MOST_STATES
"""States take their turn from the last to the first. What goes to one whose turn is still to come waits in these."""
_FIRST_BRANCH = _FIRST_ARRIVAL + MOST_STATES
REGISTERS = _FIRST_BRANCH + 32
FINAL = {ACCEPT: GOAL, REJECT: DEAD_END}


class TooLarge(Exception):
    """A draft needs more registers than there are."""


class Transfers(NamedTuple):
    table: Array
    """Rows of a source, a target, a column, the place of a strength, a share of attention, and whether it is exposed.

    An eager agent adds to what moves: its eagerness, times that share, times the column's onset over its usual rate. To
    make up for that on average, all that the state holds is divided by 1 plus the eagerness, in its exposed transfer.
    """
    states: int


def transfers_of(flat: Candidate, propositions: int, lasting: int) -> Transfers:
    if len(rows := rows_of(flat)) > MOST_STATES:
        raise TooLarge
    sought = _sought(flat, len(rows), lasting)
    trees = [_tree(state, rows[state], sought[state], propositions) for state in reversed(range(len(rows)))]
    waiting = frozenset().union(*[states for _, states in trees])
    parts = [_clearing(propositions), *[tree for tree, _ in trees], _arriving(waiting, propositions)]
    return Transfers(np.frombuffer(b"".join(parts), np.float32).reshape(-1, 6), len(rows))


def fits(flat: Candidate) -> bool:
    """Whether there are registers enough for it."""
    try:
        transfers_of(flat, tested(flat).bit_length(), 0)
    except TooLarge:
        return False
    return True


def _sought(flat: Candidate, states: int, lasting: int) -> list[int]:
    """For each state, the first proposition of each rule that leads onward.

    One that lasts and led into the state is left out, since it may simply not have ended yet.
    """
    (entering, onward, _), sought = graph_of(flat), [0] * states
    for place in onward:
        state, present, _, _, _ = flat[place]
        sought[state] |= present & -present & ~(lasting and lasting & entering.get(state, 0))
    return sought


@lru_cache(16)
def _clearing(always: int) -> bytes:
    """An ending counts for nothing if it came before a step on which the column after `always` is 1."""
    return array("f", [number for final in FINAL.values() for number in (final, _LOST, always + 1, 0, 0, 0)]).tobytes()


@lru_cache(1024)
def _arriving(states: frozenset[int], always: int) -> bytes:
    rows = [(_FIRST_ARRIVAL + state, FIRST_STATE + state, always, 0, 0, 0) for state in sorted(states)]
    return array("f", [number for row in rows for number in row]).tobytes()


@lru_cache(1 << 14)
def _tree(state: int, row: Candidate, sought: int, always: int) -> tuple[bytes, frozenset[int]]:
    """With the states for which it leaves something waiting. `always` is the column that is always 1."""
    home, numbers = FIRST_STATE + state, array("f")

    def transfer(source: int, target: int, column: int, strength: int = 0) -> None:
        attention = 1 / sought.bit_count() if source == home and sought >> column & 1 else 0
        numbers.extend((source, target, column, strength, attention, bool(sought) and not numbers))

    def carry_out(place: int, source: int, column: int) -> None:
        _, present, _, _, target = row[place]
        if target in FINAL:
            is_lone = present.bit_count() == 1
            transfer(source, FINAL[target], column, is_lone * (FINAL[target] * always + present.bit_length() - 1))
        else:
            transfer(source, targets[place] + (FIRST_STATE if target > state else _FIRST_ARRIVAL), column)

    targets = [state if rule.target == STAY else rule.target for rule in row]
    # A branch is a register, with the literals that each rule which may still apply has yet to test.
    branches = [(home, [(rule.present, rule.absent, place) for place, rule in enumerate(row)])]
    for register, rules in branches:
        while rules and (untested := rules[0][0] or rules[0][1]):
            bit = untested & -untested
            if_true = [(present & ~bit, absent, place) for present, absent, place in rules if not absent & bit]
            rules = [(present, absent & ~bit, place) for present, absent, place in rules if not present & bit]
            if if_true and not any(if_true[0][:2]):
                carry_out(if_true[0][2], register, bit.bit_length() - 1)
            elif (branch := _FIRST_BRANCH + len(branches)) < REGISTERS:
                transfer(register, branch, bit.bit_length() - 1)
                branches.append((branch, if_true))
            else:
                raise TooLarge
        if rules:
            carry_out(rules[0][2], register, always)
        if register != home:
            transfer(register, home, always)
    return numbers.tobytes(), frozenset(target for target in targets if 0 <= target <= state)
