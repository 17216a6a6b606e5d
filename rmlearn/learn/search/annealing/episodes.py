"""How well a draft foretells what the agent does, in compiled code.

This is the code of `hypothesis.description.agent`, for an agent that is held fixed. A state here is any position.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rmlearn.learn.compiling import inner
from rmlearn.learn.data.arrays import OUTCOMES, Array
from rmlearn.learn.hypothesis.description.agent import FIRMEST_HABIT, NATS_PER_HABIT, NATS_PER_HABIT_IN_FAILURES
from rmlearn.learn.hypothesis.description.steps import Steps
from rmlearn.learn.search.annealing.running import FIRST_RULE, Extent, Run


class Traits(NamedTuple):
    """As in `Agent`."""

    skill: Array
    background: Array
    share: Array
    liking: Array


@inner
def saved_by_rates(bounds: Array, background: Array, run: Run, states: int, rates: Array) -> float:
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
def mark_prizes(is_prize: Array, marks: Array, run: Run, extent: Extent, wins: Array) -> None:
    """The rule with the most prizes counts too, so that a machine with errors still has one to draw near to."""
    likeliest, most_prizes = -1, 0
    for rule in range(FIRST_RULE, FIRST_RULE + extent.rules):
        for mark in range(len(is_prize)):
            if is_prize[mark] and marks[rule, mark] > most_prizes:
                likeliest, most_prizes = rule, marks[rule, mark]
    for state in range(extent.positions):
        for symbol in range(wins.shape[1]):
            rule = run.rule[state, symbol]
            wins[state, symbol] = rule >= FIRST_RULE and (rule == likeliest or is_prize[max(0, run.verdict[rule])])


@inner
def mark_progress(target: Array, uses: Array, states: int, is_progress: Array, numbers: Array) -> None:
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
def saved_by_purpose(steps: Steps, agent: Traits, run: Run, states: int, is_progress: Array) -> float:
    """The nats that the episodes' code saves over the background alone."""
    saved, bounds = 0.0, steps.context_bounds
    for context in range(len(bounds) - 1):
        skill = agent.skill[context]
        aimless, attempts, per_event = np.log(1 - skill), 0.0, steps.attempts_per_event[context]
        price = NATS_PER_HABIT_IN_FAILURES if steps.bits_if_blind[context] < np.inf else NATS_PER_HABIT
        for state in range(states if skill else 0):
            hits, misses, chance, wanted = 0, 0, 0.0, 0.0
            for symbol in range(bounds[context], bounds[context + 1]):
                if is_progress[state, symbol]:
                    hits += run.uses[state, symbol]
                    chance += agent.background[symbol]
                    wanted += agent.background[symbol] * agent.liking[symbol]
                else:
                    misses += run.uses[state, symbol]
            saved += misses * aimless if chance else 0.0
            liking, gain, habits = 0.0, 0.0, 0
            for symbol in range(bounds[context], bounds[context + 1] if hits else 0):
                uses, share = run.uses[state, symbol], agent.share[symbol]
                if is_progress[state, symbol]:
                    if uses and liking != agent.liking[symbol]:
                        liking = agent.liking[symbol]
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
def bypasses(steps: Steps, landmarks: Array, run: Run, states: int, shown: Array) -> int:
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
                    at_a_prize &= so_far if rule >= FIRST_RULE and steps.is_prize[run.verdict[rule]] else -1
                    has_changed |= (shown[target] & ~so_far) != 0
                    shown[target] &= so_far
    lacking, count = wanted & ~at_a_prize, 0
    while lacking:
        lacking, count = lacking & (lacking - 1), count + 1
    return count
