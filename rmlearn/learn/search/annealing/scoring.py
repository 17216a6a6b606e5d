"""What the annealer minimises, in nats: a cost on the words, and a price for the draft itself."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rmlearn.learn.compiling import inner
from rmlearn.learn.data.arrays import DEAD_END, OUTCOMES, Array
from rmlearn.learn.hypothesis.candidates import STAY
from rmlearn.learn.hypothesis.description.length import TOKENS_PER_REPEAT
from rmlearn.learn.hypothesis.description.steps import Steps
from rmlearn.learn.search.annealing.endings import judge_rules, judge_states
from rmlearn.learn.search.annealing.episodes import (
    Traits,
    bypasses,
    mark_prizes,
    mark_progress,
    saved_by_purpose,
    saved_by_rates,
)
from rmlearn.learn.search.annealing.rows import CALL, GUARD, SOURCE, TARGET, same_guard, width_of
from rmlearn.learn.search.annealing.running import FIRST_RULE, Callees, Extent, Run, number_states

SIZE_FOR_A_TIE = 1 / 64
"""For each state, negative literal, and rule for every state but a dead end. Of one size, the plainer is likelier."""


class Prices(NamedTuple):
    per_size: float
    per_state: float
    per_error: float
    per_bypass: float
    """For each landmark that some way to a prize lacks."""
    landmarks: Array
    """By symbol, a bit for each landmark that it shows."""
    shortens_repeats: bool
    """Count the size as it is stated in a description."""
    is_exploring: bool
    """Let each rule be taken at a rate of its own. Then a right step gains even while the goal is far off."""
    agent: Traits


class Tallies(NamedTuple):
    """Scratch space for scoring."""

    marks: Array
    """By rule or position, and by mark."""
    is_progress: Array
    """By position and symbol."""
    numbers: Array
    """Four rows, each longer than a table has entries."""
    rates: Array
    """Two rows, by rule."""


@inner
def cost_on_words(
    steps: Steps, words: int, prices: Prices, run: Run, extent: Extent, tallies: Tallies
) -> tuple[float, int]:
    """Of the first so many, which the run has replayed. Returns their errors too, and gives each rule its verdict."""
    marks, is_progress, ending = tallies.marks, tallies.is_progress, tallies.numbers[0]
    of_states, wrong_visits = 0.0, 0
    if steps.may_end_early:
        of_states, wrong_visits = judge_states(steps, words, run, extent, ending, marks)
    of_rules, wrong_steps = judge_rules(steps, run, extent, ending, marks)
    if prices.is_exploring:
        saved = saved_by_rates(steps.context_bounds, prices.agent.background, run, extent.positions, tallies.rates)
    else:
        mark_prizes(steps.is_prize, marks, run, extent, is_progress)
        mark_progress(run.target, run.uses, extent.positions, is_progress, tallies.numbers)
        saved = saved_by_purpose(steps, prices.agent, run, extent.positions, is_progress)
    errors = wrong_visits + wrong_steps
    return of_states + of_rules + prices.per_error * errors - saved, errors


@inner
def price_of_draft(
    steps: Steps,
    callees: Callees,
    prices: Prices,
    rules: Array,
    run: Run,
    extent: Extent,
    tallies: Tallies,
    most: float,
) -> float:
    """Of the rules and states that words take. Above `most` it is not worked out in full."""
    number = tallies.numbers[2]
    visited = number_states(run, extent, steps.may_end_early, number)
    size = _size(rules, extent.rules, run.verdict, callees.needs_a_literal, number) + SIZE_FOR_A_TIE * visited
    if prices.shortens_repeats:
        size -= _saved_by_repeats(rules, extent, run.verdict, tallies.numbers)
    price = prices.per_size * size + prices.per_state * visited
    if prices.per_bypass and price <= most:
        price += prices.per_bypass * bypasses(steps, prices.landmarks, run, extent.positions, number)
    return price


@inner
def _size(rules: Array, count: int, verdict: Array, needs_a_literal: Array, number: Array) -> float:
    """It is infinite if a rule lacks a literal that it needs, or makes a call that no word completes."""
    size = 0.0
    for rule in range(count):
        source, call = rules[rule, SOURCE], rules[rule, CALL]
        if verdict[FIRST_RULE + rule] >= 0:
            width, positives = width_of(rules, rule), 0
            for column in range(GUARD, GUARD + width):
                positives += rules[rule, column] % 2
            is_allowed = positives or not needs_a_literal[call]
            oddities = width - positives + (source < 0 and verdict[FIRST_RULE + rule] % OUTCOMES != DEAD_END)
            size += 1 + width + SIZE_FOR_A_TIE * oddities if is_allowed else np.inf
        elif call and source >= 0 and number[source] != STAY:
            size = np.inf
    return size


@inner
def _saved_by_repeats(rules: Array, extent: Extent, verdict: Array, numbers: Array) -> int:
    """Of the size. Rules are chained by their targets, so that each is compared with only a few."""
    last_into, earlier, saved = numbers[0], numbers[1], 0
    for target in range(extent.states + OUTCOMES):
        last_into[target] = -1
    for rule in range(extent.rules):
        ending = verdict[FIRST_RULE + rule] % OUTCOMES
        if verdict[FIRST_RULE + rule] >= 0 and (ending or STAY != rules[rule, TARGET] != rules[rule, SOURCE]):
            target = extent.states + ending if ending else rules[rule, TARGET]
            other = earlier[rule] = last_into[target]
            last_into[target] = rule
            while other >= 0 and not same_guard(rules, rule, other):
                other = earlier[other]
            saved += 1 + width_of(rules, rule) - TOKENS_PER_REPEAT if other >= 0 else 0
    return saved
