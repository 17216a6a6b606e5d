"""Words laid end to end in arrays, with all that the compiled search wants to know about each step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rmlearn.learn.data.words import EMPTY, Word
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import GOAL
from rmlearn.model.traces import Outcome

Array = NDArray[Any]

GOES_ON, REACHES_GOAL, DIES = 0, 1, 2
"""What a step can be seen to do. Higher marks go on too, but are paid otherwise than most steps."""
_ENDING = {Outcome.INCOMPLETE: GOES_ON, Outcome.GOAL: REACHES_GOAL, Outcome.DEAD_END: DIES}

_MOST_KINDS, _MOST_REWARDS = 40, 16
"""Every move clears and sums a counter for each kind and reward, so more would slow the search."""
_NATS_PER_KIND = 2
"""About what it takes to say which proposition splits a kind."""


class Steps(NamedTuple):
    bounds: Array
    """Word w is steps bounds[w] to bounds[w + 1]."""
    runs_before: Array
    """By word, how many runs of one letter come before it: a run costs the search as much as a step."""
    ending: Array
    """By word."""
    letter: Array
    mark: Array
    """GOES_ON, or higher by what the step is paid."""
    marks: int
    run_end: Array
    """The next step with another letter or mark, or else the word's last step."""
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
    may_end_early: bool


def presence(problem: Problem) -> Array:
    """By proposition and letter."""
    sample = problem.sample
    index = {name: number for number, name in enumerate(sample.propositions)}
    present = np.zeros((len(index), len(sample.alphabet)), bool)
    for letter, label in enumerate(sample.alphabet):
        present[[index[name] for name in label], letter] = True
    return present


def marks_of_levels(problem: Problem) -> Array:
    """Levels that one reward can pay share a mark."""
    sample = problem.sample
    if sample.may_end_early:  # Which steps were still paid by the machine is not known.
        return np.zeros(len(sample.levels), np.int32)
    group = sample.levels.group_of_each()
    uses = Counter(group[level] for word in sample.words for level in word.rewards)
    mark = {name: DIES + rank if rank else GOES_ON for rank, (name, _) in enumerate(uses.most_common(_MOST_REWARDS))}
    return np.array([mark.get(name, GOES_ON) for name in group], np.int32)


def letter_kinds(problem: Problem, present: Array, mark_of: Array) -> Array:
    """Greedily split the alphabet by the propositions that say most about the end of an episode, and its rewards."""
    words = [word for word in problem.sample.words if word.letters]
    marks, endings = _marks(words, mark_of), np.array([_ENDING[word.outcome] for word in words])
    last = np.cumsum([len(word.letters) for word in words]) - 1
    marks[last] = np.where(endings, endings, marks[last])
    counts = np.zeros((present.shape[1], mark_of.max(initial=DIES) + 1))
    np.add.at(counts, (_letters(words), marks), 1)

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


def pack(problem: Problem, words: Sequence[Word], present: Array, kind: Array, mark_of: Array) -> Steps:
    """The words must not be empty."""
    letter, mark = _letters(words), _marks(words, mark_of)
    bounds = np.cumsum([0, *(len(word.letters) for word in words)]).astype(np.int32)
    before = np.roll(letter, 1)
    before[bounds[:-1]] = EMPTY
    changes = np.flatnonzero((letter != before) | (mark != np.roll(mark, 1)))
    run_starts = np.unique(np.concatenate([changes, bounds, bounds[1:] - 1]))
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
        mark=mark,
        marks=int(mark_of.max(initial=DIES)) + 1,
        run_end=run_end.astype(np.int32),
        onset=new.argmax(axis=0)[pair_of_step.ravel()].astype(np.int32),
        jump=jump,
        holds=holds,
        starts=np.array([callee.starts_on for callee in problem.callees], np.uint8).reshape(-1, present.shape[1]),
        kind=kind,
        kinds=int(kind.max()) + 1,
        ignores_empty_steps=problem.ignores_empty_steps,
        may_end_early=problem.sample.may_end_early,
    )


def _letters(words: Sequence[Word]) -> Array:
    return np.fromiter(chain.from_iterable(word.letters for word in words), np.int32)


def _marks(words: Sequence[Word], mark_of: Array) -> Array:
    if not len(mark_of):
        return np.zeros(sum(len(word.letters) for word in words), np.int32)
    return np.concatenate(
        [mark_of[list(w.rewards)] if w.rewards else np.zeros(len(w.letters), np.int32) for w in words]
    )
