"""The compiled search seen from Python: short slices, a working set of words, and candidates in and out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.heuristic.annealing import kernel
from rmlearn.learn.heuristic.annealing.arrays import (
    DIES,
    REACHES_GOAL,
    Array,
    Steps,
    letter_kinds,
    marks_of_levels,
    pack,
    presence,
)
from rmlearn.learn.heuristic.annealing.kernel import MAX_RULES, MAX_STATES, Scratch, Weights
from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, REJECT, Candidate, inner_states, renumbered
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import Entry, RuleWriter

_MOST_WORDS, _MOST_STEPS = 800, 120_000
"""Every move replays the working words, and more of them seldom change which move is best."""
_RUNS_READ_PER_UNIT_OF_WORK = 34
_WORK_PER_MOVE = 15
_WORK_PER_SLICE = SECOND // 20
_FINAL_STATE = {REACHES_GOAL: ACCEPT, DIES: REJECT}


class Annealer:
    """Works on a random part of a large sample. Words that it then misjudges are added with `add_words`."""

    def __init__(self, problem: Problem, rng: np.random.Generator, budget: Budget) -> None:
        self._problem, self._rng, self._budget = problem, rng, budget
        self._present = presence(problem)
        self._marks = marks_of_levels(problem)
        self._kinds = letter_kinds(problem, self._present, self._marks)
        self._writer = RuleWriter(problem, budget)
        self._rules = np.zeros((MAX_RULES, 5), np.int32)
        self._count, self._states = 0, 1
        self._words: list[Word] = []
        words = [word for word in problem.sample.words if word.letters]
        chosen = [words[index] for index in rng.permutation(len(words))[:_MOST_WORDS]]
        steps_so_far = np.cumsum([len(word.letters) for word in chosen])
        self.add_words(chosen[: np.searchsorted(steps_so_far, _MOST_STEPS) + 1])

    def add_words(self, words: Iterable[Word]) -> None:
        known, words = set(self._words), list(words)
        words += [word.with_removed_steps() for word in words if word.removed]
        if new := [word for word in words if word not in known]:
            self._words += new
            self._steps = pack(self._problem, self._words, self._present, self._kinds, self._marks)
            counts = np.arange(len(self._steps.letter) + len(self._words) + 1)
            self._n_log_n = counts * np.log(np.maximum(counts, 1))
            self._budget.charge((len(self._steps.letter) + 1) * (1 + 2 * len(self._problem.callees)))

    def load(self, candidate: Candidate) -> None:
        """Take over what the search can hold of a candidate: no final states, and two literals to a rule."""
        states = inner_states(candidate)
        finals = {ACCEPT: states, REJECT: states + 1} if self._steps.may_end_early else {}
        rows = list(self._rows(candidate, states, finals))
        states += len(finals)
        if states < MAX_STATES - 1 and len(rows) < MAX_RULES - 3:
            self._rules[: len(rows)] = np.reshape(rows, (-1, 5))
            self._count, self._states = len(rows), states

    def run(self, weights: Weights, moves: int) -> None:
        """Stops early when the budget runs out."""
        in_slice = 50
        while moves > 0 and self._budget.left > 0:
            dice = self._rng.integers(0, 2**31, (min(in_slice, moves) + 1, kernel.DICE_PER_MOVE))
            self._count, self._states, read = kernel.anneal(
                self._steps, self._rules, self._count, self._states, weights, dice, self._n_log_n, self._scratch()
            )
            work = read // _RUNS_READ_PER_UNIT_OF_WORK + len(dice) * _WORK_PER_MOVE
            self._budget.charge(work)
            moves -= in_slice
            in_slice = max(10, _WORK_PER_SLICE * len(dice) // work)

    def errors(self) -> int:
        """About how many of the working words it misjudges."""
        _, endings, _, spoiled = self._counts(self._steps, len(self._present) + 1)
        return int((endings.sum(axis=2) - endings.max(axis=2)).sum()) + spoiled

    def candidate(self) -> Candidate:
        """Rules that do what the search's machine does on the working words, and end where most of those end."""
        letters, callees = len(self._kinds), self._problem.callees
        by_letter = self._steps._replace(
            kind=np.arange(letters, dtype=np.int32), kinds=letters, onset=self._steps.letter
        )
        table, endings, uses, _ = self._counts(by_letter, letters)
        if (
            self._problem.sample.max_wrong_traces and not self._steps.may_end_early
        ):  # A rare letter's own words are too few to ask.
            buckets = [*self._kinds, *range(self._steps.kinds, self._steps.kinds + len(callees))]
            endings = self._counts(self._steps, len(self._present) + 1)[1][:, buckets]
        rows: list[dict[int, Entry]] = [{} for _ in range(self._states)]
        for state, letter in np.argwhere(uses).tolist():
            if self._problem.ignores(letter):
                continue  # A word that ends there needs a call to end it.
            call, target = divmod(int(table[state, letter]), MAX_STATES)
            bucket = (target, 0) if self._steps.may_end_early else (state, letters + call - 1 if call else letter)
            target = _FINAL_STATE.get(int(endings[bucket].argmax()), target)
            rows[state][letter] = Entry(callees[call - 1].name if call else None, target)
        return renumbered(self._writer.rules(rows, self._words))

    def _counts(self, steps: Steps, events: int) -> tuple[Array, Array, Array, int]:
        table, endings, uses = _blank_counts(steps, self._states, events)
        return table, endings, uses, kernel.tally(steps, self._rules, self._count, self._states, table, endings, uses)

    def _scratch(self) -> Scratch:
        draft, counts = (
            np.zeros((MAX_RULES + 1, 5), np.int32),
            _blank_counts(self._steps, MAX_STATES, len(self._present) + 1),
        )
        return Scratch(draft, *counts, np.zeros(MAX_STATES, np.int64), np.zeros((2, kernel.STAGES)))

    def _rows(self, candidate: Candidate, states: int, finals: dict[int, int]) -> Iterator[list[int]]:
        callees = [None, *self._problem.callee]
        for rule in candidate:
            if rule.target in (ACCEPT, REJECT) and rule.call is None and not finals:
                continue
            bits = range(len(self._present))
            literals = [2 * bit + 1 for bit in bits if rule.present >> bit & 1]
            literals += [2 * bit + 2 for bit in bits if rule.absent >> bit & 1]
            for source in range(states) if rule.source == EVERYWHERE else [rule.source]:
                target = finals.get(rule.target, source) if rule.target < 0 else rule.target
                yield [source, *[*literals, 0, 0][:2], callees.index(rule.call), target]


def _blank_counts(steps: Steps, states: int, events: int) -> tuple[Array, Array, Array]:
    """By state: a table, the endings in each bucket, and the events."""
    table, endings = (states, steps.holds.shape[1]), (states, steps.kinds + len(steps.starts), steps.marks)
    return np.zeros(table, np.int32), np.zeros(endings, np.int32), np.zeros((states, events), np.int32)
