"""A register holds the label of an earlier step. What it holds at each decision is found without running a machine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.heuristic.cues.decisions import ALWAYS, Decisions

Part = tuple[Literal["or", "and", "and not"], int]
"""Of a trigger, with its feature. They are applied in order."""

_STEPS_PER_UNIT_OF_WORK, _WORK_PER_DECISION, _WORK_PER_CALL = 30, 0.5, 600


class Register(NamedTuple):
    """It takes the label of each step on which its trigger holds, once the register that it comes `after` is set."""

    trigger: tuple[Part, ...]
    until: int | None = ALWAYS
    """Once it is set, a step with this feature fixes it. ALWAYS keeps the first cue, and None the last."""
    after: Register | None = None

    def chain(self) -> Iterator[Register]:
        """Those that it comes after, and then itself."""
        yield from self.after.chain() if self.after else ()
        yield self

    @property
    def parts(self) -> int:
        return len(self.trigger) + (self.until not in (None, ALWAYS))

    def replacing(self, old: Register, new: Register | None) -> Register | None:
        return new if self == old else self._replace(after=self.after and self.after.replacing(old, new))


def any_of(features: Iterable[int]) -> tuple[Part, ...]:
    return tuple(("or", feature) for feature in features)


def parts_of(registers: Sequence[Register]) -> int:
    return sum(each.parts for each in {each for register in registers for each in register.chain()})


class Memory:
    def __init__(self, decisions: Decisions) -> None:
        self._decisions, self._never = decisions, len(decisions.letter)
        self._steps_with = lru_cache(8)(self._find_steps_with)

    def letters(self, trigger: Sequence[Part]) -> Array:
        """By letter, whether it holds."""
        holds = self._decisions.holds[:-1]
        found = np.zeros(len(holds), bool)
        for kind, feature in trigger:
            found = found | holds[:, feature] if kind == "or" else found & (holds[:, feature] == (kind == "and"))
        return found

    def held(self, register: Register, rows: Array | slice = slice(None)) -> Array:
        """The letter at each of these decisions, or -1."""
        decisions, triggers, set_at = self._decisions, self._steps_with(register.trigger), self._set_at(register)
        limit, word = decisions.step[rows], decisions.word[rows]
        decisions.budget.charge(_WORK_PER_CALL + int(_WORK_PER_DECISION * len(limit)))
        is_set = set_at[word] < limit
        if register.until == ALWAYS:
            latest = set_at[word]
        else:
            if register.until is not None:
                limit = np.minimum(limit, self._next(any_of([register.until]), set_at + 1)[word])
            latest = triggers[np.searchsorted(triggers, limit) - 1]
        return np.where(is_set, decisions.letter.take(latest, mode="clip"), -1)

    def showings(self, rows: Array) -> Array:
        """By decision, three columns for each feature: whether it was shown before, shown early, and shown lately."""
        decisions, columns = self._decisions, []
        now, start = decisions.step[rows], decisions.bounds[decisions.word[rows]]
        for feature in range(1, decisions.holds.shape[1]):
            decisions.budget.charge(_WORK_PER_CALL + len(rows))
            steps = self._steps_with(any_of([feature]))
            first, last = steps[np.searchsorted(steps, start)], steps[np.searchsorted(steps, now) - 1]
            columns.append(shown := first < now)
            for wait in (first - start, now - last):
                columns.append(shown & (wait <= np.sort(wait[shown])[shown.sum() // 3]) if shown.any() else shown)
        return np.array(columns, bool).reshape(len(columns), len(rows)).T

    @staticmethod
    def feature_of(column: int) -> int:
        return 1 + column // 3

    def _set_at(self, register: Register) -> Array:
        """By word, the step."""
        bounds = self._decisions.bounds
        found = self._next(register.trigger, self._set_at(register.after) + 1 if register.after else bounds[:-1])
        return np.where(found < bounds[1:], found, self._never)

    def _next(self, trigger: tuple[Part, ...], starts: Array) -> Array:
        steps = self._steps_with(trigger)
        return steps.take(np.searchsorted(steps, starts), mode="clip")

    def _find_steps_with(self, trigger: tuple[Part, ...]) -> Array:
        """In order, and then one that never comes."""
        decisions = self._decisions
        decisions.budget.charge((self._never + len(trigger) * len(decisions.holds)) // _STEPS_PER_UNIT_OF_WORK)
        return np.append(np.flatnonzero(self.letters(trigger)[decisions.letter]), self._never)
