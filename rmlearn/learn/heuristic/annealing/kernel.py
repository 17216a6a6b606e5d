"""Simulated annealing on rule lists, compiled.

A machine here has no final states. It is scored by how well its state predicts the end of the episode: the entropy of
the endings in each bucket, a bucket being a state with a kind of letter or with a call that returns. Unlike a count
of errors, this rewards partial progress. Once every bucket is pure, the machine fits. Rewards count as further
kinds of ending. Where words run on past their end, each state is a single bucket, for the words that stop in it.

Agents tend to act differently in different states, so the entropy of the next event can be added as a guide.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rmlearn.learn.compiling import compiled, inner
from rmlearn.learn.heuristic.annealing.arrays import DIES, GOES_ON, Array, Steps

MAX_STATES = 64
MAX_RULES = 192
SOURCE, FIRST, SECOND, CALL, TARGET = range(5)
"""The columns of a rule. FIRST and SECOND are literals. CALL counts callees from 1, and is 0 for none."""
DICE_PER_MOVE = 8
STAGES = 3

_CALL_SHIFT = 6
_MOVES_PER_FLAG = 23


class Weights(NamedTuple):
    """In nats."""

    size: float
    state: float
    endings: float
    events: float
    temperature: float
    noise: float = 0.0
    """Up to this share of a bucket can end with no rule of its own. Not in nats."""


class Scratch(NamedTuple):
    draft: Array
    """As the rules, with one more row."""
    table: Array
    endings: Array
    events: Array
    numbers: Array
    """By state."""
    costs: Array
    """Two rows, by stage."""


@compiled
def tally(steps: Steps, rules: Array, count: int, states: int, table: Array, endings: Array, events: Array) -> int:
    """Fill in the table, and add all words to the counts. Returns how many a call gets wrong."""
    _tabulate(steps, rules, count, states, table)
    return _replay(steps, table, 0, len(steps.ending), endings, events)


@inner
def _tabulate(steps: Steps, rules: Array, count: int, states: int, table: Array) -> None:
    """Each entry is the target, with the callee in the bits above it."""
    for state in range(states):
        for letter in range(table.shape[1]):
            table[state, letter] = state
    for rule in range(count - 1, -1, -1):
        source, first, second, call = rules[rule, SOURCE], rules[rule, FIRST], rules[rule, SECOND], rules[rule, CALL]
        action = rules[rule, TARGET] + (call << _CALL_SHIFT)
        for letter in range(int(steps.ignores_empty_steps), table.shape[1]):
            if steps.holds[first, letter] & steps.holds[second, letter] and (
                call == 0 or steps.starts[call - 1, letter]
            ):
                table[source, letter] = action


@inner
def _replay(steps: Steps, table: Array, first_word: int, last_word: int, endings: Array, events: Array) -> int:
    """Add these words to the counts. Returns how many a call gets wrong, whatever its target."""
    if steps.may_end_early:
        return _replay_to_the_end(steps, table, first_word, last_word, endings, events)
    letters, run_end, onset, kind, marks = steps.letter, steps.run_end, steps.onset, steps.kind, steps.mark
    spoiled = 0
    for word in range(first_word, last_word):
        at, end, ending = np.uint32(steps.bounds[word]), np.uint32(steps.bounds[word + 1]), steps.ending[word]
        state, bucket, mark = np.uint32(0), np.uint32(0), np.uint32(0)
        source = state
        while at < end:
            letter = np.uint32(letters[at])
            action = np.uint32(table[state, letter])
            events[state, np.uint32(onset[at])] += 1
            source, bucket, mark = state, np.uint32(kind[letter]), np.uint32(marks[at])
            if action == state:
                after = np.uint32(run_end[at])
                endings[state, bucket, mark] += after - at
                at = after
            elif action < MAX_STATES:
                endings[state, bucket, mark] += 1
                state, at = action, np.uint32(at + 1)
            else:
                callee = (action >> _CALL_SHIFT) - 1
                jump = steps.jump[callee, at]
                if jump <= 0:
                    spoiled += ending != GOES_ON if jump == 0 else ending != DIES or -jump != end
                    ending = GOES_ON
                    break
                bucket = np.uint32(steps.kinds + callee)
                endings[state, bucket, GOES_ON] += 1
                state, at = np.uint32(action & (MAX_STATES - 1)), np.uint32(jump)
        if ending != GOES_ON:
            endings[source, bucket, mark] -= 1
            endings[source, bucket, ending] += 1
    return spoiled


@inner
def _replay_to_the_end(steps: Steps, table: Array, first: int, last: int, endings: Array, events: Array) -> int:
    """A word's outcome counts for its last state. Leaving a state counts as going on, since a final one holds."""
    spoiled = 0
    for word in range(first, last):
        at, end, ending, state = steps.bounds[word], steps.bounds[word + 1], steps.ending[word], 0
        while at < end:
            action = table[state, steps.letter[at]]
            events[state, steps.onset[at]] += 1
            if action == state:
                at = steps.run_end[at]
                continue
            at = at + 1 if action < MAX_STATES else steps.jump[(action >> _CALL_SHIFT) - 1, at]
            if at <= 0:
                spoiled += ending != (DIES if at else GOES_ON)
                ending = GOES_ON
                break
            endings[state, 0, GOES_ON] += 1
            state = action & (MAX_STATES - 1)
        endings[state, 0, ending] += 1
    return spoiled


@inner
def _total(endings: Array, state: int, bucket: int) -> int:
    total = 0
    for mark in range(endings.shape[2]):
        total += endings[state, bucket, mark]
    return total


@inner
def _surprise(states: int, endings: Array, events: Array, n_log_n: Array, weights: Weights) -> float:
    of_endings, of_events = 0.0, 0.0
    for state in range(states):
        for bucket in range(endings.shape[1]):
            total = _total(endings, state, bucket)
            if total > endings[state, bucket, GOES_ON]:
                of_endings += n_log_n[total]
                for mark in range(endings.shape[2]):
                    of_endings -= n_log_n[endings[state, bucket, mark]]
        if weights.events:
            total = 0
            for event in range(events.shape[1] - 1):
                total += events[state, event]
                of_events -= n_log_n[events[state, event]]
            of_events += n_log_n[total]
    return weights.endings * of_endings + weights.events * of_events


@inner
def _price(rules: Array, count: int, states: int, endings: Array, weights: Weights) -> float:
    """Of the states that words visit, their rules, and the rules to final states that they would need."""
    visited, size, used = 0, 0.0, 0
    for state in range(states):
        for bucket in range(endings.shape[1]):
            total = _total(endings, state, bucket)
            if total:
                visited |= 1 << state
                few = weights.noise * total
                # Dead ends are mostly the same in every state, and then cost one rule in all.
                size += 2 * (endings[state, bucket, 1] > few) + 0.25 * (endings[state, bucket, 2] > few)
        used += visited >> state & 1
    for rule in range(count):
        if visited >> rules[rule, SOURCE] & 1:
            size += 1 + (rules[rule, FIRST] > 0) + (rules[rule, SECOND] > 0)
    return weights.size * size + weights.state * used


@inner
def _fill(row: Array, value: float) -> None:
    for index in range(len(row)):
        row[index] = value


@inner
def _put(rules: Array, at: int, source: int, first: int, second: int, call: int, target: int) -> int:
    rules[at, SOURCE], rules[at, FIRST], rules[at, SECOND] = source, first, second
    rules[at, CALL], rules[at, TARGET] = call, target
    return at + 1


@inner
def _copy_rules(rules: Array, count: int, source: int, copy: int) -> int:
    for rule in range(count):
        if rules[rule, SOURCE] == source and count < MAX_RULES - 2:
            count = _put(rules, count, copy, rules[rule, 1], rules[rule, 2], rules[rule, CALL], rules[rule, TARGET])
    return count


@inner
def _mutate(steps: Steps, rules: Array, count: int, states: int, dice: Array) -> int:
    """Make one random change, in which state number `states` is a new one. Returns the number of rules."""
    state, other, new = dice[1] % states, dice[2] % states, states
    rule = dice[3] % max(count, 1)
    literals, callees = len(steps.holds), len(steps.starts)
    first, call = 1 + dice[4] % (literals // 2) * 2, 0
    if callees and dice[5] % 3 == 0:
        first, call = 0, 1 + dice[4] % callees
    elif not steps.ignores_empty_steps and dice[5] % 4 == 1:
        first = dice[4] % literals
    move = dice[0] % 20 if count else dice[0] % 3
    if move == 0:  # A way into a new state with no rules.
        return _put(rules, count, state, first, 0, call, new)
    if move == 1:  # Split a state by whether something has happened in it.
        return _put(rules, _copy_rules(rules, count, state, new), state, first, 0, call, new)
    if move <= 4:  # A new rule.
        return _put(rules, count, state, first, 0, call, other)
    if move == 5:  # A way into a copy of another state.
        return _put(rules, _copy_rules(rules, count, other, new), state, first, 0, call, new)
    if move == 6:  # A detour in two steps.
        count = _put(rules, count, state, first, 0, call, new)
        return _put(rules, count, new, 1 + dice[6] % (literals // 2) * 2, 0, 0, other)
    source, target = rules[rule, SOURCE], rules[rule, TARGET]
    if move == 7:  # Split a state by the way into it.
        count = _copy_rules(rules, count, target, new)
        rules[rule, TARGET] = new
    elif move == 8:  # One more stage after a rule.
        rules[rule, TARGET] = new
        count = _put(rules, count, new, first, 0, call, target)
    elif move == 9:  # One more stage before a rule.
        rules[rule, SOURCE] = new
        count = _put(rules, count, source, first, 0, call, new)
    elif move == 10:  # One more stage before all of a state's rules.
        for each in range(count):
            if rules[each, SOURCE] == source:
                rules[each, SOURCE] = new
        count = _put(rules, count, source, first, 0, call, new)
    elif move <= 12:
        rules[rule, TARGET] = other if dice[6] % 8 else new
    elif move == 13:
        rules[rule, SOURCE] = other
    elif move == 14:
        rules[rule, FIRST], rules[rule, SECOND], rules[rule, CALL] = first, 0, call
    elif move == 15:
        rules[rule, SECOND] = 0 if rules[rule, SECOND] else dice[4] % literals
    elif move == 16:  # Give a rule priority, or put before it a variant with one more literal.
        _put(rules, count, source, rules[rule, FIRST], rules[rule, SECOND], rules[rule, CALL], target)
        if dice[6] % 2:
            rules[count, SECOND], rules[count, TARGET] = dice[4] % literals, other
        for column in range(5):
            moved = rules[count, column]
            for each in range(count, 0, -1):
                rules[each, column] = rules[each - 1, column]
            rules[0, column] = moved
        if dice[6] % 2 == 0:
            rules[rule + 1, SOURCE] = new
        count += 1
    elif move == 17:  # A rule of a state that nothing enters is as good as gone.
        rules[rule, SOURCE] = new
    else:  # Merge two states, often neighbours. The one that stays keeps its own rules, the other's, or both.
        kept, gone = (
            (min(source, target), max(source, target)) if move == 18 else (min(state, other), max(state, other))
        )
        for each in range(count):
            if rules[each, TARGET] == gone:
                rules[each, TARGET] = kept
            if rules[each, SOURCE] == kept and dice[6] % 3 == 0:
                rules[each, SOURCE] = new
            elif rules[each, SOURCE] == gone and dice[6] % 3 < 2:
                rules[each, SOURCE] = kept
            if rules[each, SOURCE] == rules[each, TARGET] == kept and rules[each, CALL] == 0:
                rules[each, SOURCE] = new
    return count


@inner
def _add_a_flag(steps: Steps, rules: Array, count: int, states: int, dice: Array, copy: Array) -> tuple[int, int]:
    """Double a region, to remember whether something has happened in it, and let only the copy leave it.

    This is how "in any order" grows by one more thing. Returns the numbers of rules and states.
    """
    literal = 1 + dice[4] % (len(steps.holds) // 2) * 2
    entry = dice[1] % states if dice[5] % 2 else 0
    beyond = dice[2] % (states + 1)
    _fill(copy, -1)
    copy[entry], total, known = states, states + 1, states
    while known < total:
        known = total
        for rule in range(count):
            source, target = rules[rule, SOURCE], rules[rule, TARGET]
            if copy[source] >= 0 and copy[target] < 0 and target != beyond and total < MAX_STATES:
                copy[target] = total
                total += 1
    if total >= MAX_STATES - 1 or 2 * count + total - states > MAX_RULES - 3:
        return count, states
    for rule in range(count):
        source, first, target = rules[rule, SOURCE], rules[rule, FIRST], rules[rule, TARGET]
        if copy[source] >= 0:
            onward = copy[target] if copy[target] >= 0 else target
            count = _put(rules, count, copy[source], first, rules[rule, SECOND], rules[rule, CALL], onward)
            if first == literal and copy[target] >= 0:
                rules[rule, TARGET] = onward
            elif copy[target] < 0:
                rules[rule, SOURCE] = total
    for state in range(states):
        if copy[state] >= 0:
            count = _put(rules, count, state, literal, 0, 0, copy[state])
    return count, total


@inner
def _tidy(draft: Array, count: int, states: int, endings: Array, rules: Array, number: Array) -> tuple[int, int]:
    """Copy the rules of the states that words visit, numbering states without gaps. Returns both counts."""
    _fill(number, -1)
    number[0] = 0
    for rule in range(count):
        source = draft[rule, SOURCE]
        total = 0
        for bucket in range(endings.shape[1]):
            total += _total(endings, source, bucket)
        if total:
            number[source] = number[draft[rule, TARGET]] = 0
        else:
            draft[rule, SOURCE] = -1
    used, kept = 0, 0
    for state in range(states):
        if number[state] == 0:
            number[state] = used
            used += 1
    for rule in range(count):
        if draft[rule, SOURCE] >= 0:
            source, target = number[draft[rule, SOURCE]], number[draft[rule, TARGET]]
            kept = _put(rules, kept, source, draft[rule, FIRST], draft[rule, SECOND], draft[rule, CALL], target)
    return kept, used


@compiled
def anneal(
    steps: Steps, rules: Array, count: int, states: int, weights: Weights, dice: Array, n_log_n: Array, scratch: Scratch
) -> tuple[int, int, int]:
    """Try a move per row of dice but the first, in place. Returns the numbers of rules, states and runs read."""
    draft, table, endings, events, numbers, costs = scratch
    current, drafted = costs[0], costs[1]
    _fill(current, np.inf)
    score, read, words = np.inf, 0, len(steps.ending)
    for move in range(len(dice)):
        for rule in range(count):
            for column in range(5):
                draft[rule, column] = rules[rule, column]
        size, room = count, states + 1
        if move and dice[move, 0] % _MOVES_PER_FLAG == 0:
            size, room = _add_a_flag(steps, draft, count, states, dice[move], numbers)
            room += 1
        elif move:
            size = _mutate(steps, draft, count, states, dice[move])
        if size > MAX_RULES - 3:
            continue
        _tabulate(steps, draft, size, room, table)
        read += size * table.shape[1] // 4
        for state in range(room):
            for bucket in range(endings.shape[1]):
                for mark in range(steps.marks):
                    endings[state, bucket, mark] = 0
            for event in range(events.shape[1]):
                events[state, event] = 0
        leeway = -weights.temperature * np.log((dice[move, 7] + 1) / 2**31)
        done, spoiled = 0, 0
        # Most moves do harm that shows on a few words already.
        for stage in range(STAGES):
            upto = words >> 2 * (STAGES - 1 - stage)
            spoiled += _replay(steps, table, done, upto, endings, events)
            read += steps.runs_before[upto] - steps.runs_before[done]
            done = upto
            drafted[stage] = _surprise(room, endings, events, n_log_n, weights) + 8 * weights.endings * spoiled
            if drafted[stage] > current[stage] + leeway + (2 * weights.size if stage < STAGES - 1 else np.inf):
                break
        else:
            total = drafted[-1] + _price(draft, size, room, endings, weights)
            if total <= score + leeway:
                kept, used = _tidy(draft, size, room, endings, draft, numbers)
                if used < MAX_STATES - 1:
                    score, count, states = total, kept, used
                    for rule in range(count):
                        for column in range(5):
                            rules[rule, column] = draft[rule, column]
                    for stage in range(STAGES):
                        current[stage] = drafted[stage]
    return count, states, read
