"""Passes of the kernel over one tree with one score, and the automata that they give."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.heuristic.merging import kernel
from rmlearn.learn.heuristic.merging.kernel import GOES_ON, NONE, TARGET, TRAFFIC, USES, Desk, Policy
from rmlearn.learn.heuristic.merging.scores import IMPOSSIBLE, Account, unmerged_score
from rmlearn.learn.heuristic.merging.tree import Tree
from rmlearn.learn.hypothesis.candidates import ACCEPT, FINAL_STATE, REJECT
from rmlearn.model.traces import Outcome

_WORK_PER_PAIR, _WORK_PER_ROW, _WORK_PER_PASS = 0.45, 0.03, 3000
_MOST_MOVES = 250_000
"""Of the table, for memory's sake."""
_NO_LUCK = np.zeros(1)


class Automaton(NamedTuple):
    targets: np.ndarray
    """By state and letter: a state, ACCEPT, REJECT, or NONE where the words leave a gap."""
    traffic: np.ndarray
    account: Account
    nats: float
    """What it takes to describe it, and then the words."""
    nats_for_outcomes: float
    """What it takes to describe it, and which outcomes it gets wrong."""
    forbids: bool
    """Its gaps are moves that are not allowed."""

    def is_right_on(self, word: Word) -> bool:
        state = 0
        for letter in word.letters:
            if state < 0:
                return state == NONE and word.outcome is Outcome.DEAD_END
            state = self.targets[state, letter]
        if word.outcome is Outcome.INCOMPLETE:
            return state >= 0
        return FINAL_STATE[word.outcome] == (REJECT if state == NONE else state)


class Merger:
    def __init__(self, tree: Tree, account: Account, noise: float, budget: Budget) -> None:
        self.account, self.budget, self._letters = account, budget, tree.letters
        self._score, traffic, uses = account(tree, noise)
        self._forbids = bool(uses.any())
        self.most_states = min(tuning.MOST_STATES_FOR_MERGING, _MOST_MOVES // tree.letters)
        self._first_move = self.most_states + 1
        root = self._first_move * (1 + tree.letters)
        rows = tree.rows(traffic, uses, root)
        self._score_of_the_tree, self._unmerged = unmerged_score(rows, self._score), np.pad(rows, ((root, 1), (0, 0)))
        self._unmerged[:root, TARGET], self._unmerged[-1, TARGET] = NONE, root
        self._tree, nodes = slice(root, None), len(self._unmerged) - root
        trail, pairs = np.empty((kernel.CHANGES_PER_ROW * nodes, 3), np.int32), np.empty((nodes, 2), np.int32)
        notes, counters = np.zeros((root, kernel.NOTES)), np.zeros(2, np.int64)
        self._desk = Desk(self._unmerged.copy(), notes, trail, pairs, counters, self._first_move, tree.letters)

    def completed(
        self,
        kept: np.ndarray | None = None,
        most_states: int = tuning.MOST_STATES_FOR_MERGING,
        wariness: float = tuning.WARINESS_OF_MERGES,
        luck: np.ndarray = _NO_LUCK,
    ) -> Automaton | None:
        """The words run along the `kept` targets, and what is left of them is merged. None if a limit is met."""
        kept = np.full((1, self._letters), NONE) if kept is None else kept
        most_states, rows = min(most_states, self.most_states), self._desk.rows
        if len(kept) > most_states:
            return None
        table = slice(self._first_move + (most_states + 1) * self._letters)
        rows[table], rows[self._tree], self._desk.notes[table] = self._unmerged[table], self._unmerged[self._tree], 0
        rows[self._first_move : self._first_move + kept.size, TARGET] = np.maximum(kept, NONE).ravel()
        most_pairs = int(min(self.budget.left, tuning.LONGEST_PASS_OF_MERGING) / _WORK_PER_PAIR)
        choosing = tuning.DECISIVE_MARGIN, tuning.GROWTH_OF_A_BLUE_NODE, tuning.HOPELESS_MERGE, wariness, luck
        states, gain, pairs = kernel.merge(
            self._desk, self._score, Policy(*choosing, most_states, most_pairs), len(kept)
        )
        self.budget.charge(int(_WORK_PER_PASS + _WORK_PER_PAIR * pairs + _WORK_PER_ROW * len(self._desk.pairs)))
        moves = rows[self._first_move :][: states * self._letters].reshape(states, self._letters, kernel.FIELDS)
        return self._automaton(moves, gain) if moves[:1, :, TRAFFIC].any() and gain > IMPOSSIBLE / 2 else None

    def _automaton(self, moves: np.ndarray, gain: float) -> Automaton:
        votes, traffic = moves[:, :, GOES_ON : GOES_ON + 3], moves[:, :, TRAFFIC]
        targets = np.choose(votes.argmax(axis=2), [moves[:, :, TARGET], ACCEPT, REJECT])
        targets[traffic == 0] = NONE
        targets, traffic = reachable(targets, traffic)
        left_out = moves[:, :, USES][moves[:, :, TRAFFIC] == 0].sum()
        errors = int(left_out + (votes.sum(axis=2) - votes.max(axis=2))[moves[:, :, TRAFFIC] > 0].sum())
        nats = _nats_of_targets(targets)
        goes_on = (targets >= 0)[:, (targets >= 0).any(axis=0)]
        for_outcomes = nats + nats_to_pick(int(goes_on.sum()), goes_on.size) + math.log(2) * len(targets)
        for_outcomes += nats_to_pick(errors, int(votes[:, :, 1:].sum() + left_out))
        nats -= self._score_of_the_tree + gain + self._score.per_error * left_out
        return Automaton(targets, traffic, self.account, nats, for_outcomes, self._forbids)


def reachable(targets: np.ndarray, *alike: np.ndarray) -> tuple[np.ndarray, ...]:
    """Without the states that no move leads to, in the table and in those that are laid out like it."""
    is_kept = np.bincount(targets[targets >= 0], minlength=len(targets)) > 0
    is_kept[0] = True
    numbers, targets = np.cumsum(is_kept) - 1, targets[is_kept]
    return np.where(targets >= 0, numbers[np.maximum(targets, 0)], targets), *(each[is_kept] for each in alike)


def stays(targets: np.ndarray) -> np.ndarray:
    return np.asarray(targets == np.arange(len(targets))[:, None])


def nats_to_pick(some: int, of: int) -> float:
    return math.lgamma(of + 2) - math.lgamma(some + 1) - math.lgamma(max(0, of - some) + 1)


def _nats_of_targets(targets: np.ndarray) -> float:
    """Which moves stay, and where the others lead, less what is saved since the states' numbers are arbitrary."""
    states, moves, staying = len(targets), int((targets >= 0).sum()), int(stays(targets).sum())
    return nats_to_pick(staying, moves) + (moves - staying) * math.log(states) - math.lgamma(states)
