"""Simulated annealing on rule lists, compiled.

A machine here has no final states. A rule ends the episode, or pays, as most of the steps that it takes do, and the
other steps are errors. The entropy of those marks rewards a machine that is only partly right.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rmlearn.learn.compiling import compiled, inner
from rmlearn.learn.hypothesis.candidates import (
    EVERYWHERE,
    STAY,
)
from rmlearn.learn.hypothesis.description.agent import FIRMEST_HABIT, NATS_PER_HABIT, NATS_PER_HABIT_IN_FAILURES
from rmlearn.learn.hypothesis.description.length import TOKENS_PER_REPEAT
from rmlearn.learn.hypothesis.description.steps import OUTCOMES, Array, Steps

SOURCE, TARGET, GUARD = range(3)
"""The columns of a rule. Those from GUARD on hold literals in falling order, and then zeros."""
STAGES = 4
"""A move is tried on a 64th of the words, a 16th, a quarter and all. Most do harm that shows early."""
ADD, DELETE, REGUARD, EDIT, RETARGET, SHARE, SPREAD = range(7)
"""The moves that change rules. `_move` explains them."""
REMEMBER, UNROLL, FORK, INSERT, COMMUTE, SKIP, MERGE, ZIP = range(7, 15)
"""The moves that add or remove states."""

_DELETED = -2
"""As a source."""
_DRAWN = -1
"""The last row holds no rule, but the guard that was drawn for the move."""
_FEWEST_WORDS = 8
"""A stage with fewer says too little to be worth scoring."""
_TIE = 1 / 64
"""Added to the size for each state and negative literal, since of two machines of one size the plainer is likelier."""
_WORK_PER_MOVE, _WORK_PER_RULE = 500, 10
"""Work is counted in entries of a table that are read."""


class Score(NamedTuple):
    """What the annealer minimises, in nats."""

    per_size: float
    per_error: float
    is_exploring: bool
    """Let each rule be taken at a rate of its own. Then a right step gains even while the goal is far off."""
    shortens_repeats: bool
    """Count the size as it is stated in a description."""
    landmarks: Array
    """By symbol, a bit for each proposition that it shows, of those that no way to a prize may lack."""
    per_bypass: float
    """For each that some way does lack."""
    skill: Array
    """This and the rest are an agent's."""
    background: Array
    share: Array
    liking: Array


class Run(NamedTuple):
    """A machine's table, and what the words make of it."""

    rule: Array
    """By state and symbol. Rules count from 1 here, and 0 is for none."""
    target: Array
    uses: Array
    marks: Array
    """By rule and mark."""
    verdict: Array
    """By rule, its commonest mark, or -1 if no step takes it."""
    cost: Array
    """By stage, the score without the machine's size."""


class Scratch(NamedTuple):
    draft: Array
    """As large as the rules."""
    path: Array
    """By step."""
    wrong: Array
    """By word, two numbers."""
    is_progress: Array
    """By state and symbol."""
    numbers: Array
    """Four rows, each longer than a table has entries."""
    rates: Array
    """Two rows, by rule."""


# Running a machine.


@compiled
def walk(bounds: Array, symbols: Array, target: Array, first: int, last: int, path: Array) -> None:
    """Write down the state in which each step of those words is read."""
    for word in range(first, last):
        state = 0
        for step in range(bounds[word], bounds[word + 1]):
            path[step] = state
            state = target[state, symbols[step]]


@compiled
def add_detours(steps: Steps, last: int, path: Array, target: Array, fit: Array, value: Array, gain: Array) -> None:
    """Sum up, by state, symbol and new target, how much better the rest of each word would fit from that target.

    `target` and `fit`, a log probability, are by symbol and state. `value` is two rows of scratch, by state.
    """
    for word in range(last):
        for state in range(target.shape[1]):
            value[steps.bounds[word + 1] % 2, state] = 0
        for step in range(steps.bounds[word + 1] - 1, steps.bounds[word] - 1, -1):
            symbol, source, after, before = steps.symbol[step], path[step], value[1 - step % 2], value[step % 2]
            now = after[target[symbol, source]]
            for state in range(target.shape[1]):
                gain[source, symbol, state] += steps.copies[word] * (after[state] - now)
                before[state] = fit[symbol, state] + after[target[symbol, state]]


@inner
def _tabulate(holds: Array, rules: Array, count: int, states: int, run: Run, applies: Array) -> None:
    symbols = holds.shape[1]
    for state in range(states):
        for symbol in range(symbols):
            run.rule[state, symbol], run.target[state, symbol], run.uses[state, symbol] = 0, state, 0
    for is_shared in range(2):
        for rule in range(count - 1, -1, -1):
            source, target = rules[rule, SOURCE], rules[rule, TARGET]
            if source == _DELETED or (source == EVERYWHERE) != is_shared:
                continue
            for symbol in range(symbols):
                applies[symbol] = holds[rules[rule, GUARD], symbol]
            for column in range(GUARD + 1, GUARD + _width(rules, rule)):
                for symbol in range(symbols):
                    applies[symbol] &= holds[rules[rule, column], symbol]
            for state in range(max(source, 0), states if is_shared else source + 1):
                for symbol in range(symbols):
                    if applies[symbol]:
                        run.rule[state, symbol] = rule + 1
                        run.target[state, symbol] = state if target == STAY else target


@inner
def _replay(steps: Steps, target: Array, uses: Array, first: int, last: int) -> None:
    for word in range(first, last):
        state, copies = np.uint64(0), steps.copies[word]  # Unsigned indices spare Numba a test for wrapping around.
        for step in range(np.uint64(steps.bounds[word]), np.uint64(steps.bounds[word + 1])):
            uses[state, steps.symbol[step]] += copies
            state = np.uint64(target[state, steps.symbol[step]])


@inner
def _inherit_uses(run: Run, kept: Run, states: int) -> bool:
    """If the words take the same ways as before, they need no replay. Says whether they do."""
    for state in range(states):
        for symbol in range(run.uses.shape[1]):
            if kept.uses[state, symbol] and kept.target[state, symbol] != run.target[state, symbol]:
                return False
    for state in range(states):
        for symbol in range(run.uses.shape[1]):
            run.uses[state, symbol] = kept.uses[state, symbol]
    return True


# Scoring it.


@inner
def _judge_marks(mark_of: Array, run: Run, count: int, states: int) -> tuple[float, int]:
    """Give each rule its verdict. Returns the entropy of the marks, and the errors."""
    marks = run.marks
    for rule in range(count + 1):
        for mark in range(marks.shape[1]):
            marks[rule, mark] = 0
    for state in range(states):
        for symbol in range(len(mark_of)):
            if run.uses[state, symbol]:
                marks[run.rule[state, symbol], mark_of[symbol]] += run.uses[state, symbol]
    entropy, errors = 0.0, 0
    for rule in range(count + 1):
        total, best = 0, 0
        for mark in range(marks.shape[1]):
            total += marks[rule, mark]
            if marks[rule, mark] > marks[rule, best] and (rule or mark % OUTCOMES == 0):  # Only a rule can end.
                best = mark
        run.verdict[rule] = best if total else -1
        errors += total - marks[rule, best]
        for mark in range(marks.shape[1] if marks[rule, best] < total else 0):
            if marks[rule, mark]:
                entropy += marks[rule, mark] * np.log(total / marks[rule, mark])
    return entropy, errors


@inner
def _saved_by_rates(bounds: Array, background: Array, run: Run, states: int, rates: Array) -> float:
    """The nats that the episodes' code would save if each state took each rule at a rate of its own."""
    seen, expected, saved = rates[0], rates[1], 0.0
    for state in range(states):
        for context in range(len(bounds) - 1):
            events = 0
            for symbol in range(bounds[context], bounds[context + 1]):
                events += run.uses[state, symbol]
            for symbol in range(bounds[context], bounds[context + 1] if events else 0):
                seen[run.rule[state, symbol]] += run.uses[state, symbol]
                expected[run.rule[state, symbol]] += events * background[symbol]
        for symbol in range(bounds[0], len(background)):
            rule = run.rule[state, symbol]
            if seen[rule]:
                saved += seen[rule] * np.log(seen[rule] / expected[rule])
            seen[rule] = expected[rule] = 0
    return saved


@inner
def _mark_progress(target: Array, uses: Array, states: int, is_progress: Array, numbers: Array) -> None:
    """To the entries that accept, add those that lead nearer to one by the ways that words take."""
    distance, queue, last_into, earlier = numbers[0], numbers[1], numbers[2], numbers[3]
    symbols, found = target.shape[1], 0
    for state in range(states):
        distance[state], last_into[state] = states + 1, -1
    for state in range(states):
        for symbol in range(symbols):
            to = target[state, symbol]
            if uses[state, symbol] and is_progress[state, symbol]:
                distance[state] = 1
            elif uses[state, symbol] and to != state:
                earlier[state * symbols + symbol], last_into[to] = last_into[to], state * symbols + symbol
        queue[found] = state
        found += distance[state] == 1
    for done in range(states):
        edge = last_into[queue[done]] if done < found else -1
        while edge >= 0:
            if distance[edge // symbols] > states:
                distance[edge // symbols], queue[found] = distance[queue[done]] + 1, edge // symbols
                found += 1
            edge = earlier[edge]
    for state in range(states):
        for symbol in range(symbols):
            is_progress[state, symbol] |= distance[target[state, symbol]] < distance[state]


@inner
def _mark_prizes(is_prize: Array, run: Run, count: int, states: int, wins: Array) -> None:
    """The rule with the most prizes counts too, so that a machine with errors still has one to draw near to."""
    likeliest, most_prizes = -1, 0
    for rule in range(1, count + 1):
        for mark in range(len(is_prize)):
            if is_prize[mark] and run.marks[rule, mark] > most_prizes:
                likeliest, most_prizes = rule, run.marks[rule, mark]
    for state in range(states):
        for symbol in range(wins.shape[1]):
            rule = run.rule[state, symbol]
            wins[state, symbol] = rule > 0 and (rule == likeliest or is_prize[max(0, run.verdict[rule])])


@inner
def _saved_by_progress(steps: Steps, score: Score, run: Run, states: int, is_progress: Array) -> float:
    """The nats that the episodes' code saves over the background alone."""
    saved, bounds = 0.0, steps.context_bounds
    for context in range(len(bounds) - 1):
        skill = score.skill[context]
        aimless, attempts, per_event = np.log(1 - skill), 0.0, steps.attempts_per_event[context]
        price = NATS_PER_HABIT_IN_FAILURES if steps.bits_if_blind[context] < np.inf else NATS_PER_HABIT
        for state in range(states if skill else 0):
            hits, misses, chance, wanted = 0, 0, 0.0, 0.0
            for symbol in range(bounds[context], bounds[context + 1]):
                if is_progress[state, symbol]:
                    hits += run.uses[state, symbol]
                    chance += score.background[symbol]
                    wanted += score.background[symbol] * score.liking[symbol]
                else:
                    misses += run.uses[state, symbol]
            saved += misses * aimless if chance else 0.0
            liking, gain, habits = 0.0, 0.0, 0
            for symbol in range(bounds[context], bounds[context + 1] if hits else 0):
                uses, share = run.uses[state, symbol], score.share[symbol]
                if is_progress[state, symbol]:
                    if uses and liking != score.liking[symbol]:
                        liking = score.liking[symbol]
                        gain = np.log(1 - skill + skill * liking / wanted)
                    saved += uses * gain
                elif uses > 3 and run.target[state, symbol] == state and steps.mark[symbol] % OUTCOMES == 0:
                    kept = min(hits, uses - (misses - uses) * share / max(1 - chance - share, 1e-12))
                    odds = 1 + skill / ((1 - skill) * share)
                    if kept * odds > price and 1 - chance - share > 1e-6:
                        attempts = attempts or _events(run.uses, states, bounds, context) * per_event
                        occasions = min(hits, max(kept, attempts))
                        rate = min(kept / occasions, FIRMEST_HABIT)
                        pays = kept * np.log(odds * rate / (habits + 1)) + (occasions - kept) * np.log(1 - rate)
                        habits += pays > price
                        saved += max(0.0, pays - price)
    return saved


@inner
def _events(uses: Array, states: int, bounds: Array, context: int) -> int:
    events = 0
    for state in range(states):
        for symbol in range(bounds[context], bounds[context + 1]):
            events += uses[state, symbol]
    return events


@inner
def _width(rules: Array, rule: int) -> int:
    width = 0
    while GUARD + width < rules.shape[1] and rules[rule, GUARD + width]:
        width += 1
    return width


@inner
def _size(rules: Array, count: int, verdict: Array, needs_positive_literals: bool) -> float:
    """Of the rules that words take. It is infinite if one is not allowed."""
    size = 0.0
    for rule in range(count):
        if verdict[rule + 1] >= 0:
            width, positives = _width(rules, rule), 0
            for column in range(GUARD, GUARD + width):
                positives += rules[rule, column] % 2
            size += np.inf if needs_positive_literals and not positives else 1 + width + _TIE * (width - positives)
    return size


@inner
def _saved_by_repeats(rules: Array, count: int, states: int, verdict: Array, numbers: Array) -> int:
    """Of the size. Rules are chained by their targets, so that each is compared with only a few."""
    last_into, earlier, saved = numbers[0], numbers[1], 0
    for target in range(states + OUTCOMES):
        last_into[target] = -1
    for rule in range(count):
        ending = verdict[rule + 1] % OUTCOMES
        if verdict[rule + 1] >= 0 and (ending or STAY != rules[rule, TARGET] != rules[rule, SOURCE]):
            target = states + ending if ending else rules[rule, TARGET]
            other = earlier[rule] = last_into[target]
            last_into[target] = rule
            while other >= 0 and not _same_guard(rules, rule, other):
                other = earlier[other]
            saved += 1 + _width(rules, rule) - TOKENS_PER_REPEAT if other >= 0 else 0
    return saved


@inner
def _bypasses(steps: Steps, landmarks: Array, run: Run, states: int, shown: Array) -> int:
    """How many landmarks some way to a prize lacks. `shown` gets, by state, those that every way there has."""
    for state in range(states):
        shown[state] = -1 if state else 0
    wanted, at_a_prize, has_changed = 0, -1, True
    while has_changed:
        has_changed = False
        for state in range(states):
            for symbol in range(len(landmarks)):
                rule, target, so_far = run.rule[state, symbol], run.target[state, symbol], shown[state]
                wanted |= landmarks[symbol]
                if run.verdict[rule] >= 0:
                    so_far |= landmarks[symbol]
                    at_a_prize &= so_far if rule and steps.is_prize[run.verdict[rule]] else -1
                    has_changed |= (shown[target] & ~so_far) != 0
                    shown[target] &= so_far
    lacking, count = wanted & ~at_a_prize, 0
    while lacking:
        lacking, count = lacking & (lacking - 1), count + 1
    return count


# Drawing at random.


@inner
def _below(limit: int) -> int:
    return int(np.random.random() * limit)


@inner
def _chance(probability: float) -> bool:
    return np.random.random() < probability


@inner
def _random_rule(rules: Array, count: int, column: int, state: int) -> int:
    """One whose source, or target, is that state. If there is none, any."""
    chosen, found = _below(count), 0
    for rule in range(count):
        if rules[rule, column] == state:
            found += 1
            chosen = rule if _chance(1 / found) else chosen
    return chosen


@inner
def _random_state(rules: Array, count: int, states: int, near: int, is_forward: bool) -> int:
    """Mostly one a few rules ahead or behind, since most edges are short."""
    if not is_forward and _chance(1 / 4):
        return 0 if _chance(1 / 4) else _below(states)
    here = SOURCE if is_forward or _chance(2 / 3) else TARGET
    while count and _chance(2 / 3):
        rule = _random_rule(rules, count, here, near)
        if rules[rule, here] == near and rules[rule, 1 - here] >= 0:
            near = rules[rule, 1 - here]
    return near


@inner
def _random_literal(holds: Array, symbol: int, chance_of_positive: float) -> int:
    """One that is true of the symbol, or 0."""
    chosen, found = 0, 0
    for literal in range(1 if _chance(chance_of_positive) else 2, len(holds), 2):
        if holds[literal, symbol]:
            found += 1
            chosen = literal if _chance(1 / found) else chosen
    return chosen


@inner
def _set_literal(rules: Array, rule: int, place: int, literal: int) -> None:
    """The guard is then sorted and rid of repeats, so that equal guards look alike."""
    rules[rule, min(GUARD + place, rules.shape[1] - 1)] = literal
    for a in range(GUARD, rules.shape[1]):
        for b in range(a + 1, rules.shape[1]):
            high, low = max(rules[rule, a], rules[rule, b]), min(rules[rule, a], rules[rule, b])
            rules[rule, a] = high
            rules[rule, b] = low if low < high else 0


@inner
def _draw_guard(steps: Steps, rules: Array, count: int, symbol: int) -> None:
    """One that holds on the symbol. Tasks reuse their guards, so it is often another rule's."""
    for _ in range(count if steps.has_conjunctions and _chance(1 / 4) else 0):
        rule, holds = _below(count), True
        for column in range(GUARD, rules.shape[1]):
            rules[_DRAWN, column] = rules[rule, column]
            holds &= steps.holds[rules[rule, column], symbol]
        if holds:
            return
    for column in range(GUARD, rules.shape[1]):
        rules[_DRAWN, column] = 0
    if steps.ignores_empty_steps or _chance(7 / 8):
        rules[_DRAWN, GUARD] = _random_literal(steps.holds, symbol, 1.0)
    while steps.has_conjunctions and _chance(1 / 2):
        _set_literal(rules, _DRAWN, _width(rules, _DRAWN), _random_literal(steps.holds, symbol, 2 / 3))


# Moves.


@inner
def _append(rules: Array, count: int, like: int, source: int, target: int) -> int:
    """Add a rule with the guard of rule `like`, if there is room. Returns the new count."""
    for column in range(GUARD, rules.shape[1]):
        rules[count, column] = rules[like, column]
    rules[count, SOURCE], rules[count, TARGET] = source, target
    return min(count + 1, len(rules) - 2)


@inner
def _to_front(rules: Array, rule: int) -> None:
    for later in range(rule, 0, -1):
        for column in range(rules.shape[1]):
            rules[later, column], rules[later - 1, column] = rules[later - 1, column], rules[later, column]


@inner
def _same_guard(rules: Array, a: int, b: int) -> bool:
    column = GUARD
    while column < rules.shape[1] and rules[a, column] == rules[b, column]:
        column += 1
    return column == rules.shape[1]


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
                count = _append(rules, count, rule, twin[source], twin[target] or target)
    return count, states + found


@inner
def _remember(rules: Array, count: int, states: int, first: int, toggles: bool, numbers: Array) -> tuple[int, int]:
    """Double a region, to remember whether the drawn guard has held. The simplest case is one more step."""
    twin, before, exits_lost = numbers[0], count, int(3 * np.random.random()) / 2
    count, total = _copy_region(rules, count, states, first, numbers)
    for rule in range(before):
        source, target = rules[rule, SOURCE], rules[rule, TARGET]
        if source >= 0 and twin[source]:
            if _same_guard(rules, rule, _DRAWN):
                rules[rule, TARGET] = twin[target] or twin[source]
            elif (target == source or not twin[target]) and _chance(exits_lost):
                rules[rule, SOURCE] = _DELETED
    for state in range(states):
        if twin[state]:
            count = _append(rules, count, _DRAWN, state, twin[state])
            if toggles:
                count = _append(rules, count, _DRAWN, twin[state], state)
    return count, total


@inner
def _merge(rules: Array, count: int, gone: int, kept: int) -> None:
    """The state that is kept may inherit the other's rules. The initial state keeps its number."""
    inherits = _chance(1 / 2)
    for rule in range(count):
        if rules[rule, SOURCE] == gone and not inherits:
            rules[rule, SOURCE] = _DELETED
        for column in range(GUARD):
            if rules[rule, column] == max(gone, kept):
                rules[rule, column] = min(gone, kept)


@inner
def _move(
    steps: Steps,
    move: int,
    is_forward: bool,
    rules: Array,
    count: int,
    states: int,
    state: int,
    symbol: int,
    numbers: Array,
) -> tuple[int, int]:
    """Change the machine, mostly near a step that reads `symbol` in `state`. Returns its rule and state counts."""
    _draw_guard(steps, rules, count, symbol)
    rule = _random_rule(rules, count, SOURCE, state) if _chance(1 / 2) else _below(count)
    source, target = rules[rule, SOURCE], rules[rule, TARGET]
    other = _random_state(rules, count, states, source if count and source >= 0 and move != ADD else state, is_forward)
    if move == REMEMBER:
        return _remember(
            rules, count, states, 0 if _chance(1 / 8) else state, not is_forward and _chance(1 / 8), numbers
        )
    if move == ADD or not count or source == _DELETED:
        count = _append(rules, count, _DRAWN, state, other if move == ADD else state)
        _to_front(rules, count - 1 if _chance(1 / 2) else 0)
    elif move == DELETE:
        rules[rule, SOURCE] = _DELETED
    elif move == REGUARD:
        count = _append(rules, count, _DRAWN, source, target)
        rules[rule, SOURCE] = _DELETED
    elif move == EDIT:  # Add, drop or replace a literal.
        literal, width = 0 if _chance(1 / 3) else 1 + _below(len(steps.holds) - 1), _width(rules, rule)
        _set_literal(rules, rule, width if literal and _chance(2 / 3) else _below(width), literal)
    elif move == RETARGET:
        rules[rule, TARGET] = other
    elif move == SPREAD:  # Give every state a copy of the rule, after its own rules.
        for each in range(states):
            count = _append(rules, count, rule, each, each if target == source else target)
        rules[rule, SOURCE] = _DELETED if source == EVERYWHERE else source
    elif source == EVERYWHERE:
        pass
    elif move == SHARE:  # Make the rule hold in every state, before their own rules.
        rules[rule, SOURCE] = EVERYWHERE
        rules[rule, TARGET] = STAY if target == source else target
    elif move in (UNROLL, FORK):  # Give the rule, or a part of it, its own copy of what follows.
        count, total = _copy_region(rules, count, states, target, numbers)
        if move == FORK:
            count = _append(rules, count, rule, source, target)
            _set_literal(rules, rule, _width(rules, rule), 1 + _below(len(steps.holds) - 1))
        rules[rule, TARGET] = states
        return count, total
    elif move == INSERT:  # Put one more step on a way into the state.
        rule = _random_rule(rules, count, TARGET, state)
        if rules[rule, TARGET] == state:
            rules[rule, TARGET] = states
            return _append(rules, count, _DRAWN, states, state), states + 1
    elif move == COMMUTE:  # Allow two steps in the other order too, or only.
        second = _random_rule(rules, count, SOURCE, target)
        if rules[second, SOURCE] == target:
            count = _append(rules, count, second, source, states)
            count = _append(rules, count, rule, states, rules[second, TARGET])
            rules[rule, SOURCE] = _DELETED if _chance(1 / 3) else source
            return count, states + 1
    elif move == SKIP:
        rules[rule, SOURCE] = _DELETED
        _merge(rules, count, source, target)
    elif move == MERGE:
        _merge(rules, count, source, other)
    elif move == ZIP:  # Merge two states that wait for the same thing.
        for _ in range(count):
            alike = _below(count)
            if rules[alike, SOURCE] >= 0 and rules[alike, SOURCE] != source and _same_guard(rules, rule, alike):
                _merge(rules, count, source, rules[alike, SOURCE])
                break
    return count, states


# Annealing.


@inner
def _number_states(uses: Array, states: int, number: Array) -> int:
    """Number those that words visit without gaps, and the others STAY. Returns how many are visited."""
    visited = 0
    for state in range(states):
        total = 0
        for symbol in range(uses.shape[1]):
            total += uses[state, symbol]
        number[state] = visited if total else STAY
        visited += total > 0
    return visited


@inner
def _tidy(run: Run, draft: Array, count: int, rules: Array, number: Array) -> int:
    """Copy the rules that words take, with the states' new numbers. Returns how many there are."""
    kept = 0
    for rule in range(count):
        if run.verdict[rule + 1] >= 0:
            source = EVERYWHERE if draft[rule, SOURCE] == EVERYWHERE else number[draft[rule, SOURCE]]
            target = STAY if draft[rule, TARGET] == STAY else number[draft[rule, TARGET]]
            for column in range(GUARD, rules.shape[1]):
                rules[kept, column] = draft[rule, column]
            rules[kept, SOURCE] = source
            rules[kept, TARGET] = source if target == STAY else target
            kept += 1
    return kept


@inner
def _list_misjudged(steps: Steps, run: Run, wrong: Array) -> int:
    """Each such word with its first wrong step. Returns how many there are."""
    found = 0
    for word in range(len(steps.copies)):
        state = 0
        for step in range(steps.bounds[word], steps.bounds[word + 1]):
            symbol = steps.symbol[step]
            if steps.mark[symbol] != run.verdict[run.rule[state, symbol]]:
                wrong[found, 0], wrong[found, 1] = word, step
                found += 1
                break
            state = run.target[state, symbol]
    return found


@inner
def _keep(run: Run, kept: Run, count: int, states: int) -> None:
    for state in range(states):
        for symbol in range(run.uses.shape[1]):
            kept.rule[state, symbol], kept.uses[state, symbol] = run.rule[state, symbol], run.uses[state, symbol]
            kept.target[state, symbol] = run.target[state, symbol]
    for rule in range(count + 1):
        kept.verdict[rule] = run.verdict[rule]
    for stage in range(STAGES):
        kept.cost[stage] = run.cost[stage]


@compiled
def anneal(
    steps: Steps,
    score: Score,
    rules: Array,
    count: int,
    states: int,
    hints: Array,
    moves: Array,
    is_forward: bool,
    temperature: float,
    seed: int,
    work: int,
    run: Run,
    kept: Run,
    scratch: Scratch,
) -> tuple[int, int, float, int, int]:
    """Try to add each hint, and then random moves, until `work` is done or the machine has outgrown the arrays.

    Changes `rules`, and leaves their run in `kept`. Returns the rule and state counts, score, moves made and work.
    """
    np.random.seed(seed)
    draft, path, wrong, numbers = scratch.draft, scratch.path, scratch.wrong, scratch.numbers
    words, kept_total, kept_errors, misjudged, made, done = len(steps.copies), 0.0, 0, 0, 0, 0
    is_scored = False
    while not is_scored or (done < work and 4 * states <= len(run.uses)):  # Two moves can each double the states.
        for rule in range(count):
            for column in range(rules.shape[1]):
                draft[rule, column] = rules[rule, column]
        new_count, new_states, is_repair = count, states, made < len(hints) or (misjudged > 0 and _chance(1 / 2))
        if is_scored and made < len(hints):
            for column in range(rules.shape[1]):
                draft[count, column] = hints[made, column]
            if max(hints[made, SOURCE], hints[made, TARGET]) < states:
                new_count = min(count + 1, len(rules) - 2)
                _to_front(draft, new_count - 1)
        elif is_scored:
            which = _below(misjudged if is_repair else words)
            word = wrong[which, 0] if is_repair else which
            end = wrong[which, 1] + 1 if is_repair else steps.bounds[word + 1]
            # The latest steps are the least understood.
            step = end - 1 - _below(min(end - steps.bounds[word], int(4096 ** np.random.random())))
            walk(steps.bounds, steps.symbol, kept.target, word, word + 1, path)
            for _ in range(2 if _chance(1 / 4) else 1):  # Some moves pay only with a second, just after the first.
                state, symbol = states if new_states > states else path[step], steps.symbol[step]
                new_count, new_states = _move(
                    steps, moves[_below(len(moves))], is_forward, draft, new_count, new_states, state, symbol, numbers
                )
                step = min(step + 1 + _chance(1 / 2), end - 1)
            done += steps.bounds[word + 1] - steps.bounds[word]
        made += is_scored
        _tabulate(steps.holds, draft, new_count, new_states, run, numbers[0])
        cells = (new_states + new_count // 2) * len(steps.mark)
        done += _WORK_PER_MOVE + cells + _WORK_PER_RULE * new_count
        leeway = -temperature * np.log(1 - np.random.random())
        is_replayed = not (is_scored and _inherit_uses(run, kept, states))
        read, errors = 0 if is_replayed else words, 0
        for stage in range(0 if is_replayed else STAGES - 1, STAGES):
            upto = words >> 2 * (STAGES - 1 - stage)
            if upto < min(words, _FEWEST_WORDS):
                continue
            _replay(steps, run.target, run.uses, read, upto)
            done += 2 * (steps.bounds[upto] - steps.bounds[read] + cells)
            read = upto
            entropy, errors = _judge_marks(steps.mark, run, new_count, new_states)
            if score.is_exploring:
                saved = _saved_by_rates(steps.context_bounds, score.background, run, new_states, scratch.rates)
            else:
                _mark_prizes(steps.is_prize, run, new_count, new_states, scratch.is_progress)
                _mark_progress(run.target, run.uses, new_states, scratch.is_progress, numbers)
                saved = _saved_by_progress(steps, score, run, new_states, scratch.is_progress)
            run.cost[stage] = entropy + score.per_error * errors - saved
            # A new rule has to show its worth early, unless it is meant for an error that these words may lack.
            must_gain = (
                new_count > count and read >= 4 * _FEWEST_WORDS and not (is_repair and misjudged * read < 4 * words)
            )
            margin = -1e-6 if must_gain else leeway + score.per_size
            if is_scored and read < words and run.cost[stage] > kept.cost[stage] + margin:
                break
        else:
            size = _size(draft, new_count, run.verdict, steps.ignores_empty_steps)
            if score.shortens_repeats:
                size -= _saved_by_repeats(draft, new_count, new_states, run.verdict, numbers)
            visited = _number_states(run.uses, new_states, numbers[0])
            total = run.cost[-1] + score.per_size * (size + _TIE * visited)
            if score.per_bypass and not (is_scored and total > kept_total + leeway):
                total += score.per_bypass * _bypasses(steps, score.landmarks, run, new_states, numbers[1])
                done += 2 * cells
            if is_scored and total > kept_total + leeway:
                continue
            if errors != kept_errors:
                misjudged = _list_misjudged(steps, run, wrong)
                done += len(path)
            count, states = _tidy(run, draft, new_count, rules, numbers[0]), visited
            kept_total, kept_errors = total, errors
            # The kept run must match the rules' numbering, and have a cost for every stage.
            is_scored = states == new_states and (is_replayed or run.cost[-1] == kept.cost[-1])
            if is_replayed:
                _keep(run, kept, new_count, new_states)
    return count, states, kept_total, made, done
