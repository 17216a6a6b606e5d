"""What one task's traces have already shown."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from rmlearn.analysis.demands import Demands
from rmlearn.analysis.verify import Judge
from rmlearn.model.traces import Outcome, Trace
from rmlearn.model.ways import Letters
from rmlearn.suggestions.table import Table, outcome_in


class Requirement(NamedTuple):
    """An episode that every rival must fit."""

    letters: Letters
    demands: Demands

    @classmethod
    def predicted(cls, table: Table, letters: Letters) -> Requirement:
        """What a recording of these letters will show if the machine is right."""
        effects = list(table.run(letters))
        rewards = tuple(reward for _, reward in effects) if table.has_rewards else None
        outcome = outcome_in(effects[-1][0] if effects else 0)
        return cls(letters, Demands(len(letters), outcome, rewards, table.leniency, table.leniency.fixed_horizon))


class Evidence:
    """A trace that the machine misjudges is no requirement, but what it tried or answered is not asked again."""

    def __init__(self, table: Table, traces: Sequence[Trace], judge: Judge) -> None:
        self.fitting: list[Trace] = []
        self.misjudged: list[Trace] = []
        self.tried: set[tuple[int, int]] = set()
        """Pairs of a state and a letter."""
        self._ended: set[Letters] = set()
        words: set[Letters] = set()
        found: dict[Requirement, None] = {}
        for trace in traces:
            letters = tuple(map(table.letter_of.__getitem__, trace.labels))
            self.tried.update(zip(table.states_on(letters)[:-1], letters, strict=False))
            if trace.outcome is not Outcome.INCOMPLETE:
                self._ended.add(letters)
            if trace.outcome is Outcome.INCOMPLETE or not table.leniency.fixed_horizon:
                words.add(letters)
            if judge.mismatch(trace):
                self.misjudged.append(trace)
            else:
                self.fitting.append(trace)
                demands = judge.demands(trace)
                found[Requirement(letters[: demands.steps], demands)] = None
        self.requirements = sorted(found, key=lambda it: (it.demands.outcome is not Outcome.GOAL, len(it.letters)))
        """Short goals come first, because they refute the most rivals for the least work."""
        self._words = sorted(words)

    def answers(self, letters: Letters) -> bool:
        """Whether some trace starts with these letters, or ended on the way through them."""
        index = bisect_left(self._words, letters)
        if index < len(self._words) and self._words[index][: len(letters)] == letters:
            return True
        return any(letters[: length + 1] in self._ended for length in range(len(letters)))
