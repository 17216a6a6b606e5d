"""One task's traces as the learner sees them: numbered labels, no duplicates, and an order of their own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any

from rmlearn.analysis.witnesses import plainness
from rmlearn.learn.data.reward_levels import RewardLevels
from rmlearn.learn.data.words import EMPTY, Letters, Removed, Word, fewest_to_set_aside, in_order, translated, weight
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

_WORDS_FOR_FREQUENCIES = 1000
"""Frequencies only steer guesses, so they need not be exact."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Nothing here depends on the order of the traces. The words are sorted, shortest first."""

    alphabet: tuple[Label, ...]
    words: tuple[Word, ...]
    levels: RewardLevels = field(default_factory=RewardLevels)
    has_own_rewards: bool = False
    """The machine pays otherwise than 1 at the goal."""
    max_wrong_traces: int = 0
    """How many traces may be set aside."""
    already_set_aside: int = 0
    """How many of those are gone already, because no machine in question could fit them."""

    def projected(self, propositions: frozenset[str]) -> Sample | None:
        """With only these propositions in its labels, or None if the words would then contradict each other."""
        letter = letters_for({label & propositions for label in self.alphabet})
        new = [letter[label & propositions] for label in self.alphabet]
        words = (word._replace(letters=translated(word.letters, new, len(letter))) for word in self.words)
        sample = replace(self, alphabet=tuple(letter), words=in_order(words))
        return sample if sample.could_be_fitted else None

    def without(self, words: Collection[Word]) -> Sample:
        """The rest, all of which must be fitted."""
        return replace(
            self, words=tuple(word for word in self.words if word not in words), max_wrong_traces=0, already_set_aside=0
        )

    def __reduce__(self) -> tuple[type[Sample], tuple[Any, ...]]:
        return Sample, tuple(getattr(self, each.name) for each in fields(self))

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
    def letters_seen(self) -> range:
        """The empty label has a letter even if no step is empty."""
        has_empty_steps = self.has_removed_steps or any(EMPTY in word.letters for word in self.words)
        return range(0 if has_empty_steps else 1, len(self.alphabet))

    @cached_property
    def outcomes(self) -> frozenset[Outcome]:
        return frozenset(word.outcome for word in self.words)

    @cached_property
    def needed_outcomes(self) -> frozenset[Outcome]:
        """Those of which not all traces can be set aside."""
        spare = self.max_wrong_traces - self.already_set_aside
        return frozenset(o for o in self.outcomes if weight(word for word in self.words if word.outcome is o) > spare)

    @cached_property
    def failures(self) -> int:
        """How many traces do not reach the goal."""
        return weight(word for word in self.words if word.outcome is not Outcome.GOAL)

    @property
    def has_endings(self) -> bool:
        return bool(self.outcomes - {Outcome.INCOMPLETE})

    @cached_property
    def may_end_early(self) -> bool:
        return any(word.may_end_early for word in self.words)

    @cached_property
    def has_doomed_words(self) -> bool:
        return any(word.is_doomed for word in self.words)

    @cached_property
    def has_removed_steps(self) -> bool:
        return any(word.removed for word in self.words)

    @property
    def demands_only_endings(self) -> bool:
        """Whether each word says no more, and no less, than that it has its outcome on its last letter."""
        return not (self.levels or self.may_end_early or self.has_removed_steps)

    @property
    def needs_no_rule(self) -> bool:
        return not self.has_endings and not self.levels

    @cached_property
    def goals(self) -> tuple[Letters, ...]:
        """The letters of the words that reach the goal, shortest first."""
        return tuple(word.letters for word in self.words if word.outcome is Outcome.GOAL)

    @cached_property
    def goals_first(self) -> list[Word]:
        return sorted(self.words, key=lambda word: word.outcome is not Outcome.GOAL)

    @cached_property
    def deadly(self) -> tuple[str, ...]:
        """The propositions that end dead ends, and that only the traces which may be wrong survive."""
        survived, ended = Counter[str](), Counter[str]()
        for word in self.words if Outcome.DEAD_END in self.outcomes else ():
            is_dead_end = word.outcome is Outcome.DEAD_END
            last = word.letters[0 if word.may_end_early else -1 :] if is_dead_end else ()
            earlier = () if word.may_end_early else word.letters[: len(word.letters) - is_dead_end]
            for names, letters in ((ended, last), (survived, earlier)):
                names.update(dict.fromkeys(chain(*map(self.alphabet.__getitem__, set(letters))), word.copies))
        return tuple(n for n in self.propositions if survived[n] < ended[n] and survived[n] <= self.max_wrong_traces)

    @property
    def doubtful_goals(self) -> int:
        """How many goals a guess that is guided by them should allow to be wrong."""
        return min(self.max_wrong_traces, len(self.goals) // 3)

    @cached_property
    def frequencies(self) -> list[float]:
        """Each letter's share of the steps, in an even spread of the words."""
        spread = self.words[:: len(self.words) // _WORDS_FOR_FREQUENCIES + 1]
        counts = Counter(chain.from_iterable(word.letters for word in spread))
        steps = max(1, counts.total())
        return [counts[letter] / steps for letter in range(len(self.alphabet))]

    def bound_for_any_rewards(self, bound: int, price: int) -> int:
        """The search passes over machines that pay otherwise, which might fit the traces that are already set aside."""
        return (
            max(0, min(bound, price * (self.max_wrong_traces + 1)) - price * self.already_set_aside)
            if self.already_set_aside
            else bound
        )

    @cached_property
    def forced_errors(self) -> int:
        """So many traces at least have to be set aside. Counted only until that is more than are allowed."""
        return self.already_set_aside + fewest_to_set_aside(
            self.words, self.levels, self.max_wrong_traces - self.already_set_aside
        )

    @property
    def could_be_fitted(self) -> bool:
        return self.forced_errors <= self.max_wrong_traces

    @cached_property
    def without_empty_steps(self) -> Sample | None:
        """The sample as a machine that ignores empty steps sees it, or None if no such machine can fit."""
        lost = {word for word in self.words if self._needs_an_empty_step(word)}
        if self.already_set_aside + weight(lost) > self.max_wrong_traces:
            return None
        words = in_order(word.without_empty_steps() for word in self.words if not lost or word not in lost)
        sample = replace(self, words=words, already_set_aside=self.already_set_aside + weight(lost))
        return sample if (sample._with_empty_steps_paid_apart if self.levels else sample).could_be_fitted else None

    def _needs_an_empty_step(self, word: Word) -> bool:
        if word.may_end_early:
            return not (word.is_doomed or any(word.letters))
        ends_on_one = word.outcome is not Outcome.INCOMPLETE and word.letters[-1] == EMPTY
        if word.removed & Removed.REPEATS and word.outcome is not Outcome.INCOMPLETE:
            # Without the empty steps between them, an ending on the label before would be one on a repeat.
            ends_on_one |= len(events := word.without_empty_steps().letters[-2:]) > len(set(events))
        return ends_on_one or not self.levels.are_alike(word.levels_of_empty_steps)

    @property
    def _with_empty_steps_paid_apart(self) -> Sample:
        """Only for finding clashes: all empty steps get the idle reward, so they might as well be first steps."""
        words = []
        for word in self.words:
            steps = [step for step in zip(word.letters, word.rewards, strict=False) if step[0] != EMPTY]
            letters, rewards = type(word.letters)(filter(None, word.letters)), tuple(level for _, level in steps)
            words.append(word._replace(letters=letters, rewards=rewards))
            if not word.may_end_early and not self.max_wrong_traces:
                first = type(word.letters)([EMPTY])
                words += (Word(first, Outcome.INCOMPLETE, (level,)) for level in word.levels_of_empty_steps)
        return replace(self, words=in_order(words))


def letters_for(labels: Iterable[Label]) -> dict[Label, int]:
    return {label: letter for letter, label in enumerate(sorted(labels, key=plainness))}
