"""What one task's traces have already shown."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from rmlearn.analysis.verify import Judge
from rmlearn.model.traces import Outcome, Trace
from rmlearn.suggestions.table import Effect, Letters, Table, outcome_in


class Witness(NamedTuple):
    """An episode that every rival must fit."""

    letters: Letters
    outcome: Outcome
    rewards: tuple[float, ...] | None = None
    runs_on: bool = False
    """The outcome may have come before the last letter."""

    @classmethod
    def predicted(cls, table: Table, letters: Letters) -> Witness:
        """What a recording of these letters will show if the machine is right."""
        effects = list(table.run(letters))
        rewards = tuple(reward for _, reward in effects) if table.has_rewards else None
        return cls(letters, _outcome_of(effects), rewards, table.leniency.fixed_horizon)


class Evidence:
    """A trace that the machine misjudges is no witness, but what it tried or answered is not asked again."""

    def __init__(self, table: Table, traces: Sequence[Trace], judge: Judge) -> None:
        letter_of = {label: letter for letter, label in enumerate(table.alphabet)}
        self.fitting: list[Trace] = []
        self.misjudged: list[Trace] = []
        self.tried: set[tuple[int, int]] = set()
        """Pairs of a state and a letter."""
        self._ended: set[Letters] = set()
        words: set[Letters] = set()
        witnesses: dict[Witness, None] = {}
        for trace in traces:
            letters = tuple(map(letter_of.__getitem__, trace.labels))
            effects = list(table.run(letters))
            self.tried.update(zip([0, *(state for state, _ in effects[:-1])], letters, strict=False))
            if trace.outcome is not Outcome.INCOMPLETE:
                self._ended.add(letters)
            if trace.outcome is Outcome.INCOMPLETE or not table.leniency.fixed_horizon:
                words.add(letters)
            if judge.mismatch(trace):
                self.misjudged.append(trace)
            else:
                self.fitting.append(trace)
                witnesses[_as_witness(table, trace, letters, effects, judge.known_end(trace))] = None
        self.witnesses = sorted(witnesses, key=lambda it: (it.outcome is not Outcome.GOAL, len(it.letters)))
        """Short goals first, which refute the most for the least."""
        self._words = sorted(words)

    def answers(self, letters: Letters) -> bool:
        """Whether some trace starts with these letters, or ended on the way through them."""
        index = bisect_left(self._words, letters)
        if index < len(self._words) and self._words[index][: len(letters)] == letters:
            return True
        return any(letters[: length + 1] in self._ended for length in range(len(letters)))


def _outcome_of(effects: Sequence[Effect]) -> Outcome:
    return outcome_in(effects[-1][0] if effects else 0)


def _as_witness(table: Table, trace: Trace, letters: Letters, effects: Sequence[Effect], end: int | None) -> Witness:
    rewards = trace.rewards[:end] if trace.rewards and table.has_rewards else None
    # A prize that is logged at the horizon says nothing of the step on which it was earned.
    if rewards and not table.leniency.accepts(rewards[len(effects) - 1], effects[-1][1]):
        rewards = None
    return Witness(letters[:end], trace.outcome, rewards, runs_on=end is None)
