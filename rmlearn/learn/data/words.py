"""Traces as the learner sees them, and the ways in which two of them can rule each other out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import IntFlag
from typing import NamedTuple

from rmlearn.learn.data.reward_levels import RewardLevels
from rmlearn.model.traces import Outcome

EMPTY = 0
"""The letter of the empty label, in every alphabet."""

Letters = bytes | tuple[int, ...]
"""An array of bytes if the alphabet allows, which is small, and is compared, filtered and pickled in one go."""


class Removed(IntFlag):
    """The kinds of step that a trace's file has left out. The machine must stay where it is on them."""

    NOTHING = 0
    REPEATS = 1
    EMPTY_STEPS = 2


class Word(NamedTuple):
    """All that one trace demands of a machine. Each label has become its letter: its index in the alphabet."""

    letters: Letters
    outcome: Outcome
    rewards: tuple[int, ...] = ()
    """The level that each step must be paid, or none if the outcome implies them."""
    may_end_early: bool = False
    """The machine may reach the outcome before the last letter, and then reads no further."""
    removed: Removed = Removed.NOTHING
    asked: bool = False
    """It answers a question, so its steps are no agent's choice."""
    copies: int = 1
    """How many traces it stands for."""

    @property
    def is_doomed(self) -> bool:
        """A fatal step came next, in a log that runs on. So the machine may reach a dead end, but not the goal."""
        return self.may_end_early and self.outcome is Outcome.INCOMPLETE

    @property
    def ending(self) -> Outcome:
        """The one way in which the machine may end."""
        return Outcome.DEAD_END if self.is_doomed else self.outcome

    def prefix(self, length: int) -> Word:
        """As much of the word as is needed to say what its first steps say."""
        if self.may_end_early or length >= len(self.letters):
            return self
        return Word(self.letters[:length], Outcome.INCOMPLETE, self.rewards[:length], removed=self.removed)

    def removed_after(self, steps: int) -> list[int]:
        """The letters that may have been left out after so many steps."""
        repeat = [self.letters[steps - 1]] if steps and self.removed & Removed.REPEATS else []
        return repeat + [EMPTY] * bool(self.removed & Removed.EMPTY_STEPS)

    def with_removed_steps(self) -> Word:
        """With one of each put back wherever the episode went on."""
        letters = self.removed_after(0)
        for steps, letter in enumerate(self.letters, 1):
            has_ended = steps == len(self.letters) and self.outcome is not Outcome.INCOMPLETE
            letters += [letter] if has_ended else [letter, *self.removed_after(steps)]
        return Word(type(self.letters)(letters), self.outcome, (), self.may_end_early)

    @property
    def levels_of_empty_steps(self) -> set[int]:
        return {level for letter, level in zip(self.letters, self.rewards, strict=False) if letter == EMPTY}

    def without_empty_steps(self) -> Word:
        """An empty step is kept only if it widens the range of what such steps are paid."""
        letters, outcome, rewards, may_end_early, removed, asked, copies = self
        if not rewards:
            rest = letters.replace(bytes([EMPTY]), b"") if isinstance(letters, bytes) else tuple(filter(None, letters))
            return Word(rest, outcome, (), may_end_early, removed, asked, copies)
        steps: list[tuple[int, int]] = []
        low, high = max(rewards), -1
        for letter, level in zip(letters, rewards, strict=True):
            if letter != EMPTY or not low <= level <= high:
                steps.append((letter, level))
                if letter == EMPTY:
                    low, high = min(low, level), max(high, level)
        kept, levels = zip(*steps, strict=True)
        return Word(type(letters)(kept), outcome, levels, may_end_early, removed, asked, copies)


def as_letters(letters: Iterable[int], alphabet_size: int) -> Letters:
    return bytes(letters) if alphabet_size <= 256 else tuple(letters)


def translated(letters: Letters, new: list[int], alphabet_size: int) -> Letters:
    if isinstance(letters, bytes):
        return letters.translate(bytes(new).ljust(256, b"\0"))
    return as_letters(map(new.__getitem__, letters), alphabet_size)


def weight(words: Iterable[Word]) -> int:
    """How many traces they stand for."""
    return sum(word.copies for word in words)


def in_order(words: Iterable[Word]) -> tuple[Word, ...]:
    """Equal words as one, shortest first."""
    copies: Counter[tuple[Letters, Outcome, tuple[int, ...], bool, Removed, bool]] = Counter()
    for word in words:
        copies[word[:6]] += word.copies
    return tuple(sorted((Word(*key, copies[key]) for key in sorted(copies)), key=lambda word: len(word.letters)))


def clashes(words: Iterable[Word], levels: RewardLevels) -> Iterator[tuple[Word, Word]]:
    """Pairs that no machine fits both of: one ends where the other does not, or equal steps pay differently."""
    ended: list[Word] = []
    last_paid: Word | None = None
    # Sorted, a word comes right before those that extend it.
    for word in sorted(words):
        while ended and word.letters[: len(ended[-1].letters)] != ended[-1].letters:
            ended.pop()
        for first in ended:
            if first.outcome is not word.ending or not (word.may_end_early or first.letters == word.letters):
                yield first, word
        if word.outcome is not Outcome.INCOMPLETE:
            ended.append(word)
        if word.rewards and not word.may_end_early:
            if last_paid is not None and step_paid_differently(last_paid, word, levels) is not None:
                yield last_paid, word
            last_paid = word


def step_paid_differently(a: Word, b: Word, levels: RewardLevels) -> int | None:
    """The index of the first such step among those that the words start with alike."""
    for index, (x, y, *asked) in enumerate(zip(a.letters, b.letters, a.rewards, b.rewards, strict=False)):
        if x != y:
            break
        if not levels.are_alike(asked):
            return index
    return None


def fewest_to_set_aside(words: Iterable[Word], levels: RewardLevels, enough: int) -> int:
    """A lower bound in traces, from clashes that share none. Counts no further than just above `enough`."""
    used: Counter[Word] = Counter()
    pairs = 0
    for a, b in clashes(words, levels):
        both = min(a.copies - used[a], b.copies - used[b])
        used.update({a: both, b: both})
        if (pairs := pairs + both) > enough:
            break
    return pairs
