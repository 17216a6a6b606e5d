"""Drawing the parts of a move at random, in compiled code."""

from __future__ import annotations

import numpy as np

from rmlearn.learn.compiling import inner
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.description.steps import Steps
from rmlearn.learn.search.annealing.rows import CALL, DRAWN, GUARD, SOURCE, TARGET, set_literal, width_of
from rmlearn.learn.search.annealing.running import Callees


@inner
def below(limit: int) -> int:
    return int(np.random.random() * limit)


@inner
def chance(probability: float) -> bool:
    return np.random.random() < probability


@inner
def random_rule(rules: Array, count: int, column: int, state: int) -> int:
    """One whose source, or target, is that state. If there is none, any."""
    chosen, found = below(count), 0
    for rule in range(count):
        if rules[rule, column] == state:
            found += 1
            chosen = rule if chance(1 / found) else chosen
    return chosen


@inner
def random_state(rules: Array, count: int, states: int, near: int, is_forward: bool) -> int:
    """Mostly one a few rules ahead or behind, since most edges are short."""
    if not is_forward and chance(1 / 4):
        return 0 if chance(1 / 4) else below(states)
    here = SOURCE if is_forward or chance(2 / 3) else TARGET
    while count and chance(2 / 3):
        rule = random_rule(rules, count, here, near)
        if rules[rule, here] == near and rules[rule, 1 - here] >= 0:
            near = rules[rule, 1 - here]
    return near


@inner
def draw_guard(steps: Steps, callees: Callees, rules: Array, count: int, symbol: int, call: int) -> None:
    """One that holds on the symbol, for a rule with that call. Tasks reuse their guards, so it is often another's."""
    rules[DRAWN, CALL] = call
    for _ in range(count if steps.has_conjunctions and chance(1 / 4) else 0):
        rule, holds = below(count), True
        for column in range(GUARD, rules.shape[1]):
            rules[DRAWN, column] = rules[rule, column]
            holds &= steps.holds[rules[rule, column], symbol]
        if holds:
            return
    for column in range(GUARD, rules.shape[1]):
        rules[DRAWN, column] = 0
    if callees.needs_a_literal[call] or (not call and chance(7 / 8)):
        rules[DRAWN, GUARD] = _random_literal(steps.holds, symbol, 1.0)
    while steps.has_conjunctions and not call and chance(1 / 2):
        set_literal(rules, DRAWN, width_of(rules, DRAWN), _random_literal(steps.holds, symbol, 2 / 3))


@inner
def random_callee(callees: Callees, symbol: int) -> int:
    """One that starts on the symbol, or 0."""
    chosen, found = 0, 0
    for callee in range(1, len(callees.needs_a_literal)):
        if callees.onward[callees.bounds[callee], symbol]:
            found += 1
            chosen = callee if chance(1 / found) else chosen
    return chosen


@inner
def _random_literal(holds: Array, symbol: int, chance_of_positive: float) -> int:
    """One that is true of the symbol, or 0."""
    chosen, found = 0, 0
    for literal in range(1 if chance(chance_of_positive) else 2, len(holds), 2):
        if holds[literal, symbol]:
            found += 1
            chosen = literal if chance(1 / found) else chosen
    return chosen
