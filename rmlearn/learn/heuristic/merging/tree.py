"""Words as the rows of a prefix tree."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, takewhile
from operator import eq

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.heuristic.merging.kernel import (
    DEAD_ENDS,
    DEGREE,
    FIELDS,
    FIRST_MOVE,
    GOALS,
    GOES_ON,
    LETTER,
    NONE,
    SIBLING,
    TARGET,
    TOTAL_USES,
    TRAFFIC,
    USES,
)
from rmlearn.learn.heuristic.merging.signs import end_marker
from rmlearn.model.traces import Outcome

_WORK_PER_STEP = 4


class Tree:
    """Node 0 is the root. Each other node is also the move that leads to it."""

    def __init__(self, words: Sequence[Word], letters: int, budget: Budget) -> None:
        self.words, self.letters, self.end_marker = words, letters, end_marker(words)
        spelled = sorted(words)
        lengths = [len(word.letters) for word in spelled]
        budget.charge(_WORK_PER_STEP * sum(lengths))
        self._parents, self._letters, self._nodes = _numbered(spelled)
        # These have an entry for each step of each word, as the nodes do.
        self._copies = np.repeat([word.copies for word in spelled], lengths)
        is_last = np.isin(np.arange(len(self._nodes)), np.cumsum(lengths) - 1)
        self.of_a_goal = np.repeat([word.outcome is Outcome.GOAL for word in spelled], lengths)
        self.kills = is_last & np.repeat([word.outcome is Outcome.DEAD_END for word in spelled], lengths)
        self.goes_on = ~(self.kills | is_last & self.of_a_goal)

    def rows(self, traffic: np.ndarray, uses: np.ndarray, first_row: int) -> np.ndarray:
        """The arguments say which steps count as such. Copies of a word count only where they may be set aside."""
        rows, parents = np.zeros((len(self._parents), FIELDS), np.int32), self._parents[1:]
        wins = ~(self.goes_on | self.kills)
        endings = {GOES_ON: self.goes_on, GOALS: wins, DEAD_ENDS: self.kills}
        for field, steps in {TRAFFIC: traffic, USES: uses, **endings}.items():
            rows[:, field] = np.bincount(self._nodes, steps * self._copies if field in endings else steps, len(rows))
        rows[:, TOTAL_USES] = np.bincount(parents, rows[1:, USES], len(rows))
        rows[:, DEGREE] = np.bincount(parents, rows[1:, USES] > 0, len(rows))
        rows[:, LETTER], rows[:, [SIBLING, FIRST_MOVE]] = self._letters, NONE
        rows[:, TARGET] = np.where(rows[:, GOES_ON] > 0, first_row + np.arange(len(rows)), NONE)
        moves = 1 + np.argsort(parents, kind="stable")
        is_first = np.diff(self._parents[moves], prepend=NONE) > 0
        rows[self._parents[moves[is_first]], FIRST_MOVE] = first_row + moves[is_first]
        rows[moves[:-1], SIBLING] = np.where(is_first[1:], NONE, first_row + moves[1:])
        return rows


def _numbered(spelled: Sequence[Word]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's parent and letter, and the node of each step. A word shares most with the one sorted before it."""
    parents, letters, paths = [NONE], [0], list[list[int]]()
    path, before = [0], spelled[0].letters[:0]
    for word in spelled:
        shared = int(sum(takewhile(bool, map(eq, before, word.letters))))
        path = [*path[: shared + 1], *range(len(parents), len(parents) + len(word.letters) - shared)]
        parents += path[shared:-1]
        letters += word.letters[shared:]
        paths.append(path[1:])
        before = word.letters
    return np.array(parents), np.array(letters), np.fromiter(chain.from_iterable(paths), np.int64)
