"""Exact search by merging states, with backtracking, in the manner of Lang's exbar.

Red nodes are the states so far, and blue ones are their other children. Each blue node either merges into a red one
or turns red, which fills in one entry of the table. States are numbered as they turn red, so no machine is met twice.
Each merge brings the evidence of whole subtrees together. Where words are dense, that leaves so few choices that the
search is over before a formula could be written down.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.exact.states.prefix_tree import ROOT, PrefixTree
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import Entry, RuleWriter, Table
from rmlearn.model.traces import Outcome

_BLUE_NODES_COMPARED = 64
"""The busiest have the fewest options, so looking further seldom finds a tighter choice."""
_MOST_STEPS = 60_000
"""Merges fold whole subtrees, so a larger tree makes each slower and refutes few more."""
_WORK_PER_EDGE = 4


@dataclass
class _Choice:
    """What may become of the blue node at the end of one edge."""

    parent: int
    letter: int
    options: list[int]
    """The nodes that the edge may yet lead to, best last. The blue node itself stands for turning red."""
    mark: int
    reds: int
    refused: dict[int, int]
    """For blue nodes, a bit per state that they cannot merge into. Further merges never lift a refusal."""


class Merging:
    """The machines with up to so many inner states and no call. Plain data, so that it can be pickled."""

    fills_every_gap = True

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self._problem = problem
        self.tree = PrefixTree(problem, _affordable(problem.sample.words), budget)
        self.allow(1)

    def allow(self, states: int) -> None:
        self._states = states
        self._start_again()

    def release_solver(self) -> None:
        """It has none."""

    def find(self, budget: Budget) -> Candidate | None:
        """Where the tree holds only part of the sample, it grows by the words that candidates misjudge."""
        while (table := self._next_table(budget)) is not None:
            candidate = RuleWriter(self._problem, budget).rules(table)
            if not (words := self._problem.counterexamples(candidate, budget)):
                return candidate
            self._start_again()
            self.tree.add(words[0], budget)
        return None

    def _next_table(self, budget: Budget) -> Table | None:
        while not self._is_exhausted and not self.tree.is_contradictory:
            budget.check()
            if (choice := self._tightest_choice(budget)) is None:
                return self._table()
            self._choices.append(choice)
            self._take_next_option(budget)
        return None

    def _start_again(self) -> None:
        self.tree.undo(0)
        self._red = [ROOT]
        self._choices: list[_Choice] = []
        self._is_exhausted = False

    def _tightest_choice(self, budget: Budget) -> _Choice | None:
        """That of the blue node with the fewest options, and of those the one with the most words."""
        tree, red = self.tree, self._red
        refused = dict(self._choices[-1].refused) if self._choices else {}
        best: _Choice | None = None
        for parent, letter, blue in self._blue_edges(budget)[:_BLUE_NODES_COMPARED]:
            merges: list[tuple[int, int]] = []
            for state, node in enumerate(red):
                if refused.get(blue, 0) >> state & 1:
                    continue
                if not (pairs := tree.try_merge(parent, letter, node, budget)):
                    refused[blue] = refused.get(blue, 0) | 1 << state
                    continue
                merges.append((pairs, node))
                if best and len(merges) >= len(best.options):
                    break
            else:
                best = _Choice(parent, letter, [node for _, node in sorted(merges)], tree.mark, len(red), refused)
                if not merges:
                    break
        if best and len(red) < self._states:
            best.options.insert(0, tree.edges[best.parent][best.letter])
        return best

    def _blue_edges(self, budget: Budget) -> list[tuple[int, int, int]]:
        red = set(self._red)
        edges = [(node, letter, child) for node in self._red for letter, child in self.tree.edges[node].items()]
        budget.charge(_WORK_PER_EDGE * len(edges))
        blue = [edge for edge in edges if edge[2] >= 0 and edge[2] not in red]
        return sorted(blue, key=lambda edge: -self.tree.weight[edge[2]])

    def _take_next_option(self, budget: Budget) -> None:
        while self._choices and not self._choices[-1].options:
            self._choices.pop()
        if not self._choices:
            self._is_exhausted = True
            return
        choice = self._choices[-1]
        self.tree.undo(choice.mark)
        del self._red[choice.reds :]
        if (node := choice.options.pop()) in self._red:
            self.tree.merge(choice.parent, choice.letter, node, budget)
        else:
            self._red.append(node)

    def _table(self) -> Table:
        state = {node: number for number, node in enumerate(self._red)}
        return [
            {letter: Entry(None, state.get(child, child)) for letter, child in self.tree.edges[node].items()}
            for node in self._red
        ]


def _affordable(words: Iterable[Word]) -> Iterable[Word]:
    """The shortest words of each outcome, since only different outcomes tell nodes apart."""
    steps = dict.fromkeys(Outcome, 0)
    for word in words:
        steps[word.outcome] += len(word.letters)
        if steps[word.outcome] * len(steps) <= _MOST_STEPS:
            yield word
