"""Words laid end to end in arrays, with all that the compiled search wants to know about each step."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rmlearn.learn.automata import GOAL
from rmlearn.learn.problem import Problem
from rmlearn.learn.sample import EMPTY, Word
from rmlearn.model.traces import Outcome

Array = NDArray[Any]

GOES_ON, REACHES_GOAL, DIES = 0, 1, 2
_ENDING = {Outcome.INCOMPLETE: GOES_ON, Outcome.GOAL: REACHES_GOAL, Outcome.DEAD_END: DIES}

_MOST_KINDS = 40
_NATS_PER_KIND = 2


class Steps(NamedTuple):
    bounds: Array
    """Word w is steps bounds[w] to bounds[w + 1]."""
    runs_before: Array
    """By word, how many runs of one letter come before it: a run costs the search as much as a step."""
    ending: Array
    """By word."""
    letter: Array
    run_end: Array
    """The next step with another letter, or else the word's last step."""
    onset: Array
    """A proposition that has just become true, or the number of propositions if none has."""
    jump: Array
    """By callee and step: the step after a call from there accepts, minus that if it rejects, or 0 if it never ends."""
    holds: Array
    """By literal and letter. Literal 0 is true, 2p + 1 says that p is present and 2p + 2 that it is absent."""
    starts: Array
    """By callee and letter."""
    kind: Array
    """By letter. Letters of one kind agree on the propositions that bear on whether an episode ends."""
    kinds: int
    ignores_empty_steps: bool


def presence(problem: Problem) -> Array:
    """By proposition and letter."""
    sample = problem.sample
    index = {name: number for number, name in enumerate(sample.propositions)}
    present = np.zeros((len(index), len(sample.alphabet)), bool)
    for letter, label in enumerate(sample.alphabet):
        present[[index[name] for name in label], letter] = True
    return present


def letter_kinds(problem: Problem, present: Array) -> Array:
    """Greedily split the alphabet by the propositions that say most about the end of an episode."""
    words = problem.sample.words
    counts = np.zeros((present.shape[1], 3))
    counts[:, GOES_ON] = np.bincount(_letters(words), minlength=len(counts))
    for letters, outcome in words:
        if outcome is not Outcome.INCOMPLETE:
            counts[letters[-1], [GOES_ON, _ENDING[outcome]]] += -1, 1

    def cost(kind: Array) -> float:
        table = np.stack([np.bincount(kind, column) for column in counts.T], axis=1)
        shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
        entropy = -(table * np.log(np.where(table > 0, shares, 1))).sum()
        return round(float(entropy), 6) + _NATS_PER_KIND * int(table[:, 1:].any(axis=1).sum())

    kind = np.zeros(len(counts), np.int64)
    while len(present) and kind.max() < _MOST_KINDS // 2:
        finer = min((2 * kind + row for row in present), key=cost)
        if cost(finer) >= cost(kind):
            break
        kind = np.unique(finer, return_inverse=True)[1]
    return kind.astype(np.int32)


def pack(problem: Problem, words: Sequence[Word], present: Array, kind: Array) -> Steps:
    """The words must not be empty."""
    letter = _letters(words)
    bounds = np.cumsum([0, *(len(word.letters) for word in words)]).astype(np.int32)
    before = np.roll(letter, 1)
    before[bounds[:-1]] = EMPTY
    run_starts = np.unique(np.concatenate([np.flatnonzero(letter != before), bounds, bounds[1:] - 1]))
    run_end = run_starts[np.searchsorted(run_starts, np.arange(len(letter)), side="right")]
    pairs, pair_of_step = np.unique(np.stack([before, letter]), axis=1, return_inverse=True)
    new = np.vstack([present[:, pairs[1]] & ~present[:, pairs[0]], np.ones(pairs.shape[1], bool)])
    holds = np.ones((2 * len(present) + 1, present.shape[1]), np.uint8)
    holds[1::2], holds[2::2] = present, ~present
    jump = np.zeros((len(problem.callees), len(letter)), np.int32)
    for row, callee in zip(jump, problem.callees, strict=True):
        for first, word in zip(bounds, words, strict=False):
            for starts, end, how in callee.runs(word.letters):
                row[first + np.array(starts)] = first + end if how is GOAL else -(first + end)
    return Steps(
        bounds=bounds,
        runs_before=np.searchsorted(run_starts, bounds),
        ending=np.array([_ENDING[word.outcome] for word in words], np.int32),
        letter=letter,
        run_end=run_end.astype(np.int32),
        onset=new.argmax(axis=0)[pair_of_step.ravel()].astype(np.int32),
        jump=jump,
        holds=holds,
        starts=np.array([callee.starts_on for callee in problem.callees], np.uint8).reshape(-1, present.shape[1]),
        kind=kind,
        kinds=int(kind.max()) + 1,
        ignores_empty_steps=problem.ignores_empty_steps,
    )


def _letters(words: Sequence[Word]) -> Array:
    return np.fromiter(chain.from_iterable(word.letters for word in words), np.int32)
