"""How well a draft foretells the marks of the steps, which are their outcomes and rewards, in compiled code.

A rule ends the episode, or pays, as most of the steps that it takes do, and the other steps are errors. Unlike a
count of errors, the entropy of the marks rewards a draft that is only partly right.

Where words run on past their end, it is states that are final: those in which most visits last to an outcome.
"""

from __future__ import annotations

import numpy as np

from rmlearn.learn.compiling import inner
from rmlearn.learn.data.arrays import DEAD_END, GOES_ON, OUTCOMES, Array
from rmlearn.learn.hypothesis.description.steps import Steps
from rmlearn.learn.search.annealing.running import DEAD_IN_A_CALL, FIRST_RULE, NO_RULE, Extent, Run


@inner
def judge_rules(steps: Steps, run: Run, extent: Extent, ending: Array, marks: Array) -> tuple[float, int]:
    """Give each rule its verdict, and count its `marks`. Returns their entropy, and the errors.

    Where words run on, `ending` is that of each position.
    """
    _clear(marks, FIRST_RULE + extent.rules)
    for state in range(extent.positions):
        for symbol in range(len(steps.mark)):
            if run.uses[state, symbol]:
                rule, mark, target = run.rule[state, symbol], steps.mark[symbol], run.target[state, symbol]
                if steps.may_end_early:
                    mark += ending[target] * (target != state) - mark % OUTCOMES
                    if rule == NO_RULE and ending[state]:
                        continue
                marks[rule, mark] += run.uses[state, symbol]
    entropy, errors = 0.0, 0
    for rule in range(FIRST_RULE + extent.rules):
        best = _commonest(marks, rule, OUTCOMES if rule < FIRST_RULE else 1)  # Only a rule can end as it likes.
        best += DEAD_END * (rule == DEAD_IN_A_CALL)
        total = _total(marks, rule)
        run.verdict[rule] = best if total else -1
        errors += total - marks[rule, best]
        entropy += _entropy(marks, rule, total)
    return entropy, errors


@inner
def judge_states(steps: Steps, words: int, run: Run, extent: Extent, ending: Array, marks: Array) -> tuple[float, int]:
    """Give each position its `ending`, after so many words. Returns the entropy of how visits end, and the errors."""
    _clear(marks, extent.positions)
    for word in range(words):
        marks[0, GOES_ON] += steps.copies[word]
    for state in range(extent.positions):
        for symbol in range(len(steps.mark)):
            uses, target = run.uses[state, symbol], run.target[state, symbol]
            marks[target, GOES_ON] -= uses * (target == state)
            marks[target, steps.mark[symbol] % OUTCOMES] += uses
    entropy, errors = 0.0, 0
    for state in range(extent.positions):
        may_be_final = 0 < state < extent.states
        ending[state] = _commonest(marks, state, 1) if may_be_final else DEAD_END * (state == extent.states)
        total = _total(marks, state)
        errors += total - marks[state, ending[state]]
        entropy += _entropy(marks, state, total)
    return entropy, errors


@inner
def list_misjudged(steps: Steps, run: Run, wrong: Array) -> int:
    """Each such word with its first wrong step. Returns how many there are."""
    found = 0
    for word in range(len(steps.copies)):
        state, end = 0, steps.bounds[word + 1]
        for step in range(steps.bounds[word], end):
            symbol = steps.symbol[step]
            verdict, mark = run.verdict[run.rule[state, symbol]], steps.mark[symbol]
            has_ended = steps.may_end_early and verdict % OUTCOMES != GOES_ON
            if has_ended:
                mark += steps.mark[steps.symbol[end - 1]] % OUTCOMES - mark % OUTCOMES
            if mark != verdict:
                wrong[found, 0], wrong[found, 1] = word, step
                found += 1
            if mark != verdict or has_ended:
                break
            state = run.target[state, symbol]
    return found


@inner
def _clear(marks: Array, rows: int) -> None:
    for row in range(rows):
        for mark in range(marks.shape[1]):
            marks[row, mark] = 0


@inner
def _total(marks: Array, row: int) -> int:
    total = 0
    for mark in range(marks.shape[1]):
        total += marks[row, mark]
    return total


@inner
def _commonest(marks: Array, row: int, stride: int) -> int:
    best = 0
    for mark in range(stride, marks.shape[1], stride):
        best = mark if marks[row, mark] > marks[row, best] else best
    return best


@inner
def _entropy(marks: Array, row: int, total: int) -> float:
    entropy = 0.0
    for mark in range(marks.shape[1]):
        if 0 < marks[row, mark] < total:
            entropy += marks[row, mark] * np.log(total / marks[row, mark])
    return entropy
