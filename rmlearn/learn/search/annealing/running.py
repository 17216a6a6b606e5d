"""Running a draft on the words, in compiled code.

A draft becomes a table, in which each call is unfolded into positions of its own. So a score needs to know only how
often each entry of the table is used, whatever the draft calls.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rmlearn.learn.compiling import compiled, inner
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, REJECT, STAY
from rmlearn.learn.hypothesis.description.steps import Steps
from rmlearn.learn.search.annealing.rows import CALL, DELETED, GUARD, SOURCE, TARGET, width_of

NO_RULE, ON_IN_A_CALL, DEAD_IN_A_CALL, FIRST_RULE = range(4)
"""What answers for an entry of the table. A rule that calls answers only for the steps on which its callee accepts."""


class Callees(NamedTuple):
    bounds: Array
    """Callee c has the rows bounds[c] to bounds[c + 1] of `onward`. Callee 0 stands for no call, and has none."""
    onward: Array
    """By row and symbol: ACCEPT, REJECT or another of the callee's rows. Its row 0 is for before it has started."""
    needs_a_literal: Array
    """By callee, whether a rule needs a positive one in order to ignore empty steps."""


class Extent(NamedTuple):
    rules: int
    states: int
    positions: int
    """The table's rows: the states and then, if there are callees, the dead end of all calls and each call's rows."""


class Run(NamedTuple):
    """A draft's table, and what the words make of it."""

    rule: Array
    """By position and symbol, like the next two."""
    target: Array
    uses: Array
    verdict: Array
    """By what answers for an entry, the mark that it is taken to have, or -1 if no step takes it."""


@inner
def tabulate(holds: Array, callees: Callees, rules: Array, count: int, states: int, run: Run, applies: Array) -> Extent:
    """It counts the positions even where the table has no room for them."""
    symbols, positions = holds.shape[1], states + (len(callees.onward) > 0)
    for state in range(positions):
        for symbol in range(symbols):
            run.rule[state, symbol], run.target[state, symbol], run.uses[state, symbol] = NO_RULE, state, 0
    for is_shared in range(2):
        for rule in range(count - 1, -1, -1):
            source, target = rules[rule, SOURCE], rules[rule, TARGET]
            if source == DELETED or (source == EVERYWHERE) != is_shared:
                continue
            for symbol in range(symbols):
                applies[symbol] = holds[rules[rule, GUARD], symbol]
            for column in range(GUARD + 1, GUARD + width_of(rules, rule)):
                for symbol in range(symbols):
                    applies[symbol] &= holds[rules[rule, column], symbol]
            if rules[rule, CALL]:
                positions = _unfold(callees, rules, rule, states, positions, run, applies)
                continue
            for state in range(max(source, 0), states if is_shared else source + 1):
                for symbol in range(symbols):
                    if applies[symbol]:
                        run.rule[state, symbol] = FIRST_RULE + rule
                        run.target[state, symbol] = state if target == STAY else target
    return Extent(count, states, positions)


@inner
def _unfold(callees: Callees, rules: Array, rule: int, dead_end: int, positions: int, run: Run, applies: Array) -> int:
    """Give the rule's call positions of its own. Returns how many the table then has."""
    first = callees.bounds[rules[rule, CALL]]
    rows, offset = callees.bounds[rules[rule, CALL] + 1] - first, positions - 1
    for row in range(rows if offset + rows <= len(run.uses) else 0):
        position = offset + row if row else rules[rule, SOURCE]
        for symbol in range(run.uses.shape[1]):
            after = callees.onward[first + row, symbol]
            if row or (after and applies[symbol]):
                answers, target = NO_RULE if after == row else ON_IN_A_CALL, offset + after
                if after == ACCEPT:
                    answers, target = FIRST_RULE + rule, rules[rule, TARGET]
                elif after == REJECT:
                    answers, target = DEAD_IN_A_CALL, dead_end
                run.rule[position, symbol], run.target[position, symbol] = answers, target
                run.uses[position, symbol] = 0
    return offset + rows


@inner
def replay(steps: Steps, target: Array, uses: Array, first: int, last: int) -> None:
    for word in range(first, last):
        state, copies = np.uint64(0), steps.copies[word]  # Unsigned indices spare Numba a test for wrapping around.
        for step in range(np.uint64(steps.bounds[word]), np.uint64(steps.bounds[word + 1])):
            uses[state, steps.symbol[step]] += copies
            state = np.uint64(target[state, steps.symbol[step]])


@compiled
def walk(bounds: Array, symbols: Array, target: Array, first: int, last: int, path: Array) -> None:
    """Write down the state in which each step of those words is read."""
    for word in range(first, last):
        state = 0
        for step in range(bounds[word], bounds[word + 1]):
            path[step] = state
            state = target[state, symbols[step]]


@inner
def inherit_uses(run: Run, kept: Run, positions: int) -> bool:
    """If the words take the same ways as in the kept run, they need no replay. Says whether they do."""
    for state in range(positions):
        for symbol in range(run.uses.shape[1]):
            if kept.uses[state, symbol] and kept.target[state, symbol] != run.target[state, symbol]:
                return False
    for state in range(positions):
        for symbol in range(run.uses.shape[1]):
            run.uses[state, symbol] = kept.uses[state, symbol]
    return True


@inner
def keep(run: Run, kept: Run, extent: Extent) -> None:
    for state in range(extent.positions):
        for symbol in range(run.uses.shape[1]):
            kept.rule[state, symbol], kept.uses[state, symbol] = run.rule[state, symbol], run.uses[state, symbol]
            kept.target[state, symbol] = run.target[state, symbol]
    for rule in range(FIRST_RULE + extent.rules):
        kept.verdict[rule] = run.verdict[rule]


@inner
def number_states(run: Run, extent: Extent, counts_arrivals: bool, number: Array) -> int:
    """Number those in which words read a step, or also arrive, without gaps, and the others STAY. Returns how many."""
    visited = 0
    for state in range(extent.positions):
        number[state] = 0
    for state in range(extent.positions):
        for symbol in range(run.uses.shape[1]):
            number[state] += run.uses[state, symbol]
            if counts_arrivals:
                number[run.target[state, symbol]] += run.uses[state, symbol]
    for state in range(extent.states):
        is_visited = number[state] > 0
        number[state] = visited if is_visited else STAY
        visited += is_visited
    return visited
