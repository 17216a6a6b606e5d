"""The annealing loop, compiled: make a move, run the draft, and keep it if it costs little enough."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rmlearn.learn.compiling import compiled, inner
from rmlearn.learn.data.arrays import OUTCOMES, Array
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY
from rmlearn.learn.hypothesis.description.steps import Steps
from rmlearn.learn.search.annealing.drawing import below, chance
from rmlearn.learn.search.annealing.endings import list_misjudged
from rmlearn.learn.search.annealing.moves import DELEGATE, Mix, delegate, make_move
from rmlearn.learn.search.annealing.rows import CALL, SOURCE, TARGET, to_front
from rmlearn.learn.search.annealing.running import (
    FIRST_RULE,
    Callees,
    Extent,
    Run,
    inherit_uses,
    keep,
    number_states,
    replay,
    tabulate,
    walk,
)
from rmlearn.learn.search.annealing.scoring import Prices, Tallies, cost_on_words, price_of_draft
from rmlearn.learn.tuning import FEWEST_WORDS_IN_A_STAGE, FURTHEST_STEP_BACK, STAGES_OF_A_MOVE

_WORK_PER_MOVE, _WORK_PER_RULE = 500, 10
"""Work is counted in entries of a table that are read."""


class Workspace(NamedTuple):
    rules: Array
    """Those that are kept."""
    endings: Array
    """By such rule, the outcome that it stands for."""
    kept: Run
    draft: Array
    """The rules after a move."""
    run: Run
    costs: Array
    """By stage, for the kept rules and for the draft."""
    path: Array
    """By step, and one more."""
    wrong: Array
    """By word, two numbers."""
    numbers: Array
    """Two rows, by state or symbol."""
    tallies: Tallies


@compiled
def anneal(
    steps: Steps,
    callees: Callees,
    prices: Prices,
    mix: Mix,
    space: Workspace,
    count: int,
    states: int,
    hints: Array,
    temperature: float,
    seed: int,
    work: int,
) -> tuple[Extent, float, int, int]:
    """Try to add each hint, and then random moves, until `work` is done or the rules have outgrown the workspace.

    Returns the extent and the cost of the rules that it leaves there, the moves made, and the work done.
    """
    np.random.seed(seed)
    rules, draft, run, kept, numbers = space.rules, space.draft, space.run, space.kept, space.numbers
    kept_costs, costs, words = space.costs[0], space.costs[1], len(steps.copies)
    positions, kept_total, kept_errors, misjudged, made, done, is_scored = states, 0.0, 0, 0, 0, 0, False
    # Two moves can each double the states.
    while not is_scored or (done < work and 3 * states + positions < len(run.uses)):
        for rule in range(count):
            for column in range(rules.shape[1]):
                draft[rule, column] = rules[rule, column]
        new_count, new_states, is_repair = count, states, made < len(hints) or (misjudged > 0 and chance(1 / 2))
        move = mix.moves[below(len(mix.moves))]
        if is_scored and made < len(hints):
            new_count = _add_hint(draft, count, states, hints[made])
        elif is_scored:
            which = below(misjudged if is_repair else words)
            word = space.wrong[which, 0] if is_repair else which
            last = space.wrong[which, 1] if is_repair else steps.bounds[word + 1] - 1
            new_count, new_states = _move_near(steps, callees, mix, move, space, count, states, word, last)
            done += steps.bounds[word + 1] - steps.bounds[word]
        made += is_scored
        extent = tabulate(steps.holds, callees, draft, new_count, new_states, run, numbers[0])
        cells = (extent.positions + new_count // 2) * len(steps.mark)
        done += _WORK_PER_MOVE + cells + _WORK_PER_RULE * new_count
        if extent.positions > len(run.uses):
            continue
        leeway = -temperature * np.log(1 - np.random.random())
        is_replayed = not (is_scored and inherit_uses(run, kept, positions))
        read, errors = 0 if is_replayed else words, 0
        for stage in range(0 if is_replayed else STAGES_OF_A_MOVE - 1, STAGES_OF_A_MOVE):
            upto = words >> 2 * (STAGES_OF_A_MOVE - 1 - stage)
            if upto < min(words, FEWEST_WORDS_IN_A_STAGE):
                continue
            replay(steps, run.target, run.uses, read, upto)
            done += 2 * (steps.bounds[upto] - steps.bounds[read] + cells)
            read = upto
            costs[stage], errors = cost_on_words(steps, read, prices, run, extent, space.tallies)
            # A new rule has to show its worth early, unless it is meant for an error that these words may lack.
            must_gain = new_count > count and move != DELEGATE and read >= 4 * FEWEST_WORDS_IN_A_STAGE
            must_gain &= not (is_repair and misjudged * read < 4 * words)
            margin = -1e-6 if must_gain else leeway + prices.per_size
            if is_scored and read < words and costs[stage] > kept_costs[stage] + margin:
                break
        else:
            most = kept_total + leeway - costs[-1] if is_scored else np.inf
            price = price_of_draft(steps, callees, prices, draft, run, extent, space.tallies, most)
            if price > most:
                continue
            done += 2 * cells
            if errors != kept_errors:
                misjudged = list_misjudged(steps, run, space.wrong)
                done += len(space.path)
            count, states = _tidy(space, extent, steps.may_end_early)
            kept_total, kept_errors = costs[-1] + price, errors
            # The kept run must match the rules' numbering, and have a cost for every stage.
            is_scored = states == new_states and (is_replayed or costs[-1] == kept_costs[-1])
            is_scored &= price < np.inf or count == new_count
            if is_replayed:
                positions = extent.positions
                keep(run, kept, extent)
                for stage in range(STAGES_OF_A_MOVE):
                    kept_costs[stage] = costs[stage]
    return Extent(count, states, positions), kept_total, made, done


@inner
def _add_hint(draft: Array, count: int, states: int, hint: Array) -> int:
    if max(hint[SOURCE], hint[TARGET]) < states:
        for column in range(draft.shape[1]):
            draft[count, column] = hint[column]
        count = min(count + 1, len(draft) - 2)
        to_front(draft, count - 1)
    return count


@inner
def _move_near(
    steps: Steps, callees: Callees, mix: Mix, move: int, space: Workspace, count: int, states: int, word: int, last: int
) -> tuple[int, int]:
    """At a step of the word up to the `last`. Returns the draft's rule and state counts."""
    path, first, end, total = space.path, steps.bounds[word], steps.bounds[word + 1], states
    step = last - below(min(last + 1 - first, int(FURTHEST_STEP_BACK ** np.random.random())))
    walk(steps.bounds, steps.symbol, space.kept.target, word, word + 1, path)
    path[end] = space.kept.target[path[end - 1], steps.symbol[end - 1]]
    for _ in range(2 if chance(1 / 4) else 1):  # Some moves pay only with a second, just after the first.
        while path[step] >= states:  # Within a call, the step that counts is the one that made it.
            step -= 1
        if move == DELEGATE:
            count = delegate(steps, callees, space.draft, count, states, path, step, end)
        else:
            state, symbol = states if total > states else path[step], steps.symbol[step]
            count, total = make_move(
                steps, callees, move, mix.is_forward, space.draft, count, total, state, symbol, space.numbers
            )
        move, step = mix.moves[below(len(mix.moves))], min(step + 1 + chance(1 / 2), last)
    return count, total


@inner
def _tidy(space: Workspace, extent: Extent, may_end_early: bool) -> tuple[int, int]:
    """Keep the draft's rules that words take, and number its states without gaps. Returns both counts."""
    draft, rules, number, count = space.draft, space.rules, space.numbers[0], 0
    states = number_states(space.run, extent, may_end_early, number)
    for rule in range(extent.rules):
        if space.run.verdict[FIRST_RULE + rule] >= 0:
            source = EVERYWHERE if draft[rule, SOURCE] == EVERYWHERE else number[draft[rule, SOURCE]]
            target = STAY if draft[rule, TARGET] == STAY else number[draft[rule, TARGET]]
            for column in range(CALL, rules.shape[1]):
                rules[count, column] = draft[rule, column]
            rules[count, SOURCE], rules[count, TARGET] = source, source if target == STAY else target
            space.endings[count] = space.run.verdict[FIRST_RULE + rule] % OUTCOMES
            count += 1
    return count, states
