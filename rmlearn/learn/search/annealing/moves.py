"""The annealer's moves, with how often each is drawn. Those that `search.moves` has too have the same names."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rmlearn.learn.compiling import inner
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, STAY
from rmlearn.learn.hypothesis.description.steps import Steps
from rmlearn.learn.search.annealing.drawing import below, chance, draw_guard, random_callee, random_rule, random_state
from rmlearn.learn.search.annealing.rows import (
    CALL,
    DELETED,
    DRAWN,
    SOURCE,
    TARGET,
    append,
    same_guard,
    set_literal,
    to_front,
    width_of,
)
from rmlearn.learn.search.annealing.running import Callees

ADD_RULE, DELETE, REGUARD, NARROW, WIDEN, RETARGET, SHARE, SPREAD, DELEGATE = range(9)
REMEMBER, UNROLL, INSERT, BRANCH, SKIP, ZIP = range(9, 15)

GROWING_MOVES = {ADD_RULE: 3, REMEMBER: 5, INSERT: 3, UNROLL: 1}
MENDING_MOVES = {DELETE: 1, REGUARD: 1, RETARGET: 1, SKIP: 1}
CYCLE_MOVES = {RETARGET: 2, SHARE: 1, SPREAD: 1, ZIP: 2}
CONJUNCTION_MOVES = {NARROW: 3, WIDEN: 1}
"""For labels with several propositions."""
EMPTY_STEP_MOVES = {NARROW: 1, WIDEN: 1}
"""For guards that may hold on an empty step, such as a negative literal alone."""
CALL_MOVES = {DELEGATE: 3}
RUN_ON_MOVES = {BRANCH: 3}
"""For words that run on past their end, where each ending needs a state."""


class Mix(NamedTuple):
    moves: Array
    """Each as often as its weight says."""
    is_forward: bool
    """No move is to make a cycle."""


def mix_for(steps: Steps, callees: Callees, is_forward: bool, is_exploring: bool) -> Mix:
    weights = GROWING_MOVES | MENDING_MOVES | ({} if is_forward else CYCLE_MOVES)
    weights |= CALL_MOVES if len(callees.onward) else {}
    weights |= {} if callees.needs_a_literal[0] else EMPTY_STEP_MOVES
    weights |= (CONJUNCTION_MOVES if steps.has_conjunctions else {}) | (RUN_ON_MOVES if steps.may_end_early else {})
    # A rule for every state overrides all others, so it stands in the way of growth, and leads out of a final state.
    if is_exploring or steps.may_end_early:
        weights[SHARE] = 0
    return Mix(np.repeat(list(weights), list(weights.values())), is_forward)


@inner
def make_move(
    steps: Steps,
    callees: Callees,
    move: int,
    is_forward: bool,
    rules: Array,
    count: int,
    states: int,
    state: int,
    symbol: int,
    numbers: Array,
) -> tuple[int, int]:
    """Change the draft, mostly near a step that reads `symbol` in `state`. Returns its rule and state counts."""
    call = random_callee(callees, symbol) if len(callees.onward) and chance(1 / 2) else 0
    draw_guard(steps, callees, rules, count, symbol, call)
    rule = random_rule(rules, count, SOURCE, state) if chance(1 / 2) else below(count)
    source, target = rules[rule, SOURCE], rules[rule, TARGET]
    near = source if count and source >= 0 and move != ADD_RULE else state
    other = random_state(rules, count, states, near, is_forward)
    literal = 1 + below(len(steps.holds) - 1)
    if move == REMEMBER:
        first, toggles = 0 if chance(1 / 8) else state, not is_forward and chance(1 / 8)
        return _remember(rules, count, states, first, toggles, numbers)
    if move == BRANCH:  # A way into a new state with no rules.
        return append(rules, count, DRAWN, state, states), states + 1
    if move == ADD_RULE or not count or source == DELETED:
        count = append(rules, count, DRAWN, state, other if move == ADD_RULE else state)
        to_front(rules, count - 1 if chance(1 / 2) else 0)
    elif move == DELETE:
        rules[rule, SOURCE] = DELETED
    elif move == NARROW:  # One more literal, or another in place of one.
        set_literal(rules, rule, width_of(rules, rule) if chance(2 / 3) else below(width_of(rules, rule)), literal)
    elif move == WIDEN:
        set_literal(rules, rule, below(width_of(rules, rule)), 0)
    elif move == RETARGET:
        rules[rule, TARGET] = other
    elif move == REGUARD and not (call and source == EVERYWHERE):
        count = append(rules, count, DRAWN, source, target)
        rules[rule, SOURCE] = DELETED
    elif move == SPREAD:  # Give every state a copy of the rule, after its own rules.
        for each in range(states):
            count = append(rules, count, rule, each, each if target == source else target)
        rules[rule, SOURCE] = DELETED if source == EVERYWHERE else source
    elif source == EVERYWHERE:
        pass
    elif move == SHARE and not rules[rule, CALL]:  # Make the rule hold in every state, before their own rules.
        rules[rule, SOURCE] = EVERYWHERE
        rules[rule, TARGET] = STAY if target == source else target
    elif move == UNROLL:  # Give the rule its own copy of what follows.
        count, total = _copy_region(rules, count, states, target, numbers)
        rules[rule, TARGET] = states
        return count, total
    elif move == INSERT:  # Put one more step on a way into the state.
        rule = random_rule(rules, count, TARGET, state)
        if rules[rule, TARGET] == state:
            rules[rule, TARGET] = states
            return append(rules, count, DRAWN, states, state), states + 1
    elif move == SKIP:  # The two ends of the rule become one state.
        rules[rule, SOURCE] = DELETED
        _merge(rules, count, source, target)
    elif move == ZIP:  # Merge two states that wait for the same thing.
        for _ in range(count):
            alike = below(count)
            if rules[alike, SOURCE] >= 0 and rules[alike, SOURCE] != source and same_guard(rules, rule, alike):
                _merge(rules, count, source, rules[alike, SOURCE])
                break
    return count, states


@inner
def delegate(
    steps: Steps, callees: Callees, rules: Array, count: int, states: int, path: Array, step: int, end: int
) -> int:
    """Call a machine from that step of a word, and go on where the `path` is once it accepts. Returns the count."""
    call, state, row = random_callee(callees, steps.symbol[step]), path[step], 0
    draw_guard(steps, callees, rules, 0, steps.symbol[step], call)
    while call and row >= 0 and step < end:
        row, step = callees.onward[callees.bounds[call] + row, steps.symbol[step]], step + 1
    if row == ACCEPT and path[step] < states:
        count = append(rules, count, DRAWN, state, path[step])
        to_front(rules, count - 1)
    return count


@inner
def _copy_region(rules: Array, count: int, states: int, first: int, numbers: Array) -> tuple[int, int]:
    """Copy a state, and often those that follow it. `numbers[0]` gets each state's copy, or 0."""
    twin, queue = numbers[0], numbers[1]
    for state in range(states):
        twin[state] = 0
    wanted = min(states, 1 / (1 - np.random.random()))  # So a large region, which is slow to try, is rare.
    twin[first], queue[0], found = states, first, 1
    for done in range(states):
        for rule in range(count if done < found else 0):
            source, target = rules[rule, SOURCE], rules[rule, TARGET]
            if source == queue[done]:
                if found + 1 <= wanted and not twin[target]:
                    twin[target], queue[found] = states + found, target
                    found += 1
                count = append(rules, count, rule, twin[source], twin[target] or target)
    return count, states + found


@inner
def _remember(rules: Array, count: int, states: int, first: int, toggles: bool, numbers: Array) -> tuple[int, int]:
    """Double a region, to remember whether the drawn guard has held. The simplest case is one more step."""
    twin, before, exits_lost = numbers[0], count, int(3 * np.random.random()) / 2
    count, total = _copy_region(rules, count, states, first, numbers)
    for rule in range(before):
        source, target = rules[rule, SOURCE], rules[rule, TARGET]
        if source >= 0 and twin[source]:
            if same_guard(rules, rule, DRAWN):
                rules[rule, TARGET] = twin[target] or twin[source]
            elif (target == source or not twin[target]) and chance(exits_lost):
                rules[rule, SOURCE] = DELETED
    for state in range(states):
        if twin[state]:
            count = append(rules, count, DRAWN, state, twin[state])
            if toggles:
                count = append(rules, count, DRAWN, twin[state], state)
    return count, total


@inner
def _merge(rules: Array, count: int, gone: int, kept: int) -> None:
    """The state that is kept may inherit the other's rules. The initial state keeps its number."""
    inherits = chance(1 / 2)
    for rule in range(count):
        if rules[rule, SOURCE] == gone and not inherits:
            rules[rule, SOURCE] = DELETED
        for column in range(CALL):
            if rules[rule, column] == max(gone, kept):
                rules[rule, column] = min(gone, kept)
