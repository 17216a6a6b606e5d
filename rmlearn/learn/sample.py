"""One task's traces as the learner sees them: numbered labels, no duplicates, and an order of their own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from rmlearn.learn.effort import Clock
from rmlearn.model.traces import Label, Outcome, Trace

_WORDS_FOR_FREQUENCIES = 1000

EMPTY = 0
"""The letter of the empty label, in every alphabet."""

Letters = bytes | tuple[int, ...]
"""An array of bytes if the alphabet allows, which is small, and is compared, filtered and pickled in one go."""


class Word(NamedTuple):
    """A trace in which each label has become its letter: its index in the alphabet."""

    letters: Letters
    outcome: Outcome


@dataclass(frozen=True)
class Sample:
    """Nothing here depends on the order of the traces. The words are sorted, shortest first."""

    alphabet: tuple[Label, ...]
    words: tuple[Word, ...]

    @classmethod
    def of(cls, traces: Sequence[Trace], clock: Clock | None = None) -> Sample:
        def in_time() -> Iterator[Trace]:
            for trace in traces:
                if clock is not None:
                    clock.check()
                yield trace

        labels: set[Label] = {frozenset()}
        for trace in in_time():
            labels.update(trace.labels)
        letter = _letters_for(labels)
        words = (Word(_array(map(letter.__getitem__, t.labels), len(letter)), t.outcome) for t in in_time())
        return cls(tuple(letter), _in_order(words))

    def projected(self, propositions: frozenset[str]) -> Sample | None:
        """With only these propositions in its labels, or None if the words would then contradict each other."""
        letter = _letters_for({label & propositions for label in self.alphabet})
        new = [letter[label & propositions] for label in self.alphabet]
        words = _in_order(Word(_array(map(new.__getitem__, old), len(letter)), outcome) for old, outcome in self.words)
        return None if contradiction(words) else Sample(tuple(letter), words)

    def __reduce__(self) -> tuple[type[Sample], tuple[tuple[Label, ...], tuple[Word, ...]]]:
        return Sample, (self.alphabet, self.words)

    @cached_property
    def propositions(self) -> tuple[str, ...]:
        return tuple(sorted(frozenset().union(*self.alphabet)))

    @cached_property
    def masks(self) -> tuple[int, ...]:
        """Each label with a bit per proposition."""
        bit = {name: 1 << index for index, name in enumerate(self.propositions)}
        return tuple(sum(bit[name] for name in label) for label in self.alphabet)

    @cached_property
    def letters_with(self) -> list[int]:
        """For each proposition, a bit per letter."""
        bits = {name: bytearray(len(self.alphabet) // 8 + 1) for name in self.propositions}
        for letter, label in enumerate(self.alphabet):
            for name in label:
                bits[name][letter >> 3] |= 1 << (letter & 7)
        return [int.from_bytes(row, "little") for row in bits.values()]

    @cached_property
    def lone_propositions(self) -> list[int]:
        """The indices of those that occur in just one label."""
        labels_with = Counter(chain.from_iterable(self.alphabet))
        return [index for index, name in enumerate(self.propositions) if labels_with[name] == 1]

    @cached_property
    def outcomes(self) -> frozenset[Outcome]:
        return frozenset(word.outcome for word in self.words)

    @property
    def has_endings(self) -> bool:
        return bool(self.outcomes - {Outcome.INCOMPLETE})

    @cached_property
    def goals(self) -> tuple[Letters, ...]:
        """The letters of the words that reach the goal, shortest first."""
        return tuple(letters for letters, outcome in self.words if outcome is Outcome.GOAL)

    @cached_property
    def frequencies(self) -> list[float]:
        """Each letter's share of the steps, in an even spread of the words."""
        spread = self.words[:: len(self.words) // _WORDS_FOR_FREQUENCIES + 1]
        counts = Counter(chain.from_iterable(word.letters for word in spread))
        return [counts[letter] / max(1, counts.total()) for letter in range(len(self.alphabet))]

    @cached_property
    def without_empty_steps(self) -> Sample | None:
        """The sample as a machine that ignores empty steps sees it, or None if no such machine can fit."""
        if any(word.outcome is not Outcome.INCOMPLETE and word.letters[-1] == EMPTY for word in self.words):
            return None
        words = _in_order(Word(_without_empty(letters), outcome) for letters, outcome in self.words)
        return None if contradiction(words) else Sample(self.alphabet, words)


def contradiction(words: Iterable[Word]) -> tuple[Word, Word] | None:
    """Two distinct words of which the first ends where the second has another outcome, or goes on."""
    # Sorted, a word comes right before those that extend it.
    for first, second in pairwise(sorted(words)):
        if first.letters == second.letters:
            return first, second
        if first.outcome is not Outcome.INCOMPLETE and second.letters[: len(first.letters)] == first.letters:
            return first, second
    return None


def _letters_for(labels: set[Label]) -> dict[Label, int]:
    return {label: letter for letter, label in enumerate(sorted(labels, key=lambda label: (len(label), sorted(label))))}


def _array(letters: Iterable[int], alphabet_size: int) -> Letters:
    return bytes(letters) if alphabet_size <= 256 else tuple(letters)


def _without_empty(letters: Letters) -> Letters:
    return letters.replace(bytes([EMPTY]), b"") if isinstance(letters, bytes) else tuple(filter(None, letters))


def _in_order(words: Iterable[Word]) -> tuple[Word, ...]:
    return tuple(sorted(sorted(set(words)), key=lambda word: len(word.letters)))
