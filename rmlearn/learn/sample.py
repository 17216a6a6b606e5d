"""One task's traces as the learner sees them: numbered labels, no duplicates, and an order of their own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from rmlearn.model.traces import Label, Outcome, Trace

EMPTY = 0
"""The letter of the empty label, in every alphabet."""


class Word(NamedTuple):
    """A trace in which each label has become its letter: its index in the alphabet."""

    letters: tuple[int, ...]
    outcome: Outcome


@dataclass(frozen=True)
class Sample:
    """Nothing here depends on the order of the traces. The words are sorted, shortest first."""

    alphabet: tuple[Label, ...]
    words: tuple[Word, ...]

    @classmethod
    def of(cls, traces: Sequence[Trace]) -> Sample:
        labels: set[Label] = {frozenset()}
        labels.update(*(trace.labels for trace in traces))
        alphabet = tuple(sorted(labels, key=lambda label: (len(label), sorted(label))))
        letter = {label: index for index, label in enumerate(alphabet)}.__getitem__
        return cls(alphabet, _in_order(Word(tuple(map(letter, trace.labels)), trace.outcome) for trace in traces))

    @cached_property
    def propositions(self) -> tuple[str, ...]:
        return tuple(sorted(frozenset().union(*self.alphabet)))

    @cached_property
    def masks(self) -> tuple[int, ...]:
        """Each label with a bit per proposition."""
        bit = {name: 1 << index for index, name in enumerate(self.propositions)}
        return tuple(sum(bit[name] for name in label) for label in self.alphabet)

    @cached_property
    def lone_propositions(self) -> list[int]:
        """The indices of those that occur in just one label."""
        labels_with = Counter(chain.from_iterable(self.alphabet))
        return [index for index, name in enumerate(self.propositions) if labels_with[name] == 1]

    @cached_property
    def outcomes(self) -> frozenset[Outcome]:
        return frozenset(word.outcome for word in self.words)

    @cached_property
    def goals(self) -> tuple[tuple[int, ...], ...]:
        """The letters of the words that reach the goal, shortest first."""
        return tuple(letters for letters, outcome in self.words if outcome is Outcome.GOAL)

    @cached_property
    def frequencies(self) -> list[float]:
        """Each letter's share of all steps."""
        counts = Counter(chain.from_iterable(word.letters for word in self.words))
        return [counts[letter] / max(1, counts.total()) for letter in range(len(self.alphabet))]

    @cached_property
    def without_empty_steps(self) -> Sample | None:
        """The sample as a machine that ignores empty steps sees it, or None if no such machine can fit."""
        if any(word.outcome is not Outcome.INCOMPLETE and word.letters[-1] == EMPTY for word in self.words):
            return None
        words = _in_order(Word(tuple(filter(None, letters)), outcome) for letters, outcome in self.words)
        return None if contradiction(words) else Sample(self.alphabet, words)


def contradiction(words: Iterable[Word]) -> tuple[Word, Word] | None:
    """Two distinct words of which the first ends where the second has another outcome, or goes on."""
    # Sorted, a word comes right before those that extend it. Incomplete ones come first among equals.
    for first, second in pairwise(sorted(words, key=lambda w: (w.letters, w.outcome is not Outcome.INCOMPLETE, w))):
        if first.letters == second.letters:
            return first, second
        if first.outcome is not Outcome.INCOMPLETE and second.letters[: len(first.letters)] == first.letters:
            return first, second
    return None


def _in_order(words: Iterable[Word]) -> tuple[Word, ...]:
    return tuple(sorted(set(words), key=lambda word: (len(word.letters), word)))
