"""Words as a prefix tree in which nodes can be merged, and the merges undone. For machines that make no call."""

from __future__ import annotations

from collections.abc import Iterable

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.hypothesis.candidates import FINAL_STATE
from rmlearn.learn.hypothesis.problem import Problem

ROOT = 0

_WORK_PER_STEP = 6
_WORK_PER_MERGE = 20
_WORK_PER_PAIR = 6


class PrefixTree:
    def __init__(self, problem: Problem, words: Iterable[Word], budget: Budget) -> None:
        self.edges: list[dict[int, int]] = [{}]
        """By node and letter: a node, or ACCEPT or REJECT, which are negative."""
        self.weight = [0]
        """How many words pass through each node."""
        self.is_contradictory = False
        self._ignores = problem.ignores
        self._trail: list[tuple[dict[int, int], int, int | None]] = []
        for word in words:
            self.add(word, budget)

    def add(self, word: Word, budget: Budget) -> None:
        """Only while nothing is merged."""
        budget.charge(_WORK_PER_STEP * len(word.letters))
        letters = [letter for letter in word.letters if not self._ignores(letter)]
        final = FINAL_STATE.get(word.outcome)
        if final is not None and self._ignores(word.letters[-1]):
            self.is_contradictory = True
        node = ROOT
        for read, letter in enumerate(letters, 1):
            self.weight[node] += 1
            end = final if read == len(letters) else None
            node = self.edges[node].setdefault(letter, end or len(self.edges))
            if node == len(self.edges):
                self.edges.append({})
                self.weight.append(0)
            if (node if node < 0 else None) != end:
                self.is_contradictory = True
                return

    @property
    def mark(self) -> int:
        """For `undo`."""
        return len(self._trail)

    def merge(self, parent: int, letter: int, into: int, budget: Budget) -> int:
        """Lead an edge to `into`, and fold the subtree that it led to onto what follows there.

        Returns how many pairs of nodes became one, or 0 if two words then disagree. It can be undone.
        """
        edges, trail = self.edges, self._trail
        pairs = [(into, edges[parent][letter])]
        trail.append((edges[parent], letter, edges[parent][letter]))
        edges[parent][letter] = into
        for done, (kept, folded) in enumerate(pairs):
            row = edges[kept]
            for letter, child in edges[folded].items():
                if (twin := row.get(letter)) is None:
                    row[letter] = child
                    trail.append((row, letter, None))
                elif twin >= 0 and child >= 0:
                    pairs.append((twin, child))
                elif twin != child:
                    budget.charge(_WORK_PER_MERGE + _WORK_PER_PAIR * done)
                    return 0
        budget.charge(_WORK_PER_MERGE + _WORK_PER_PAIR * len(pairs))
        return len(pairs)

    def undo(self, mark: int) -> None:
        for row, letter, before in reversed(self._trail[mark:]):
            if before is None:
                del row[letter]
            else:
                row[letter] = before
        del self._trail[mark:]

    def try_merge(self, parent: int, letter: int, into: int, budget: Budget) -> int:
        mark = self.mark
        try:
            return self.merge(parent, letter, into, budget)
        finally:
            self.undo(mark)
