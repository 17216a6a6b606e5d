"""What each rule of a candidate would have to pay, and the words that it then cannot serve."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from operator import getitem
from typing import TypeVar

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.reward_levels import RewardLevels, Span
from rmlearn.learn.data.words import Letters, Word
from rmlearn.learn.hypothesis.unfolding import Node, Unfolding

IDLE = -1
"""As the index of the rule that pays: none applies."""

_WORK_PER_WORD = 40

Paid = TypeVar("Paid")


class Payments:
    """`payer` gives the index of the rule that applies in a state to a letter."""

    def __init__(self, states: Unfolding[int], payer: Callable[[int, int], int], levels: RewardLevels) -> None:
        self._states, self._payer, self._levels = states, payer, levels
        self._payers: dict[tuple[Node, int], int | None] = {}

    def dispute(self, words: Iterable[Word], budget: Budget) -> list[Word]:
        """Prefixes that ask one rule for different rewards, or none."""
        lowest: dict[int, tuple[int, Word]] = {}
        highest: dict[int, tuple[int, Word]] = {}
        for word in words:
            for payer, (low, high) in self._spans(word, budget).items():
                if payer not in lowest or low < lowest[payer][0]:
                    lowest[payer] = low, word
                if payer not in highest or high > highest[payer][0]:
                    highest[payer] = high, word
                if not self._levels.are_alike((lowest[payer][0], highest[payer][0])):
                    return [self._up_to(payer, *lowest[payer]), self._up_to(payer, *highest[payer])]
        return []

    def outvoted(self, words: Sequence[Word], budget: Budget) -> list[Word]:
        """Those that are paid wrongly if each rule pays what most words ask of it."""
        spans = [self._spans(word, budget) for word in words]
        votes: dict[int, Counter[Span]] = defaultdict(Counter)
        for word, asked in zip(words, spans, strict=True):
            for payer, span in asked.items():
                votes[payer][span] += word.copies
        paid = {payer: self._levels.commonest(weights) for payer, weights in votes.items()}
        return [
            word
            for word, asked in zip(words, spans, strict=True)
            if any(low < paid[payer][0] or high > paid[payer][1] for payer, (low, high) in asked.items())
        ]

    def steps(self, letters: Letters, rewards: Sequence[Paid]) -> Iterator[tuple[Node, int, Paid]]:
        return zip(accumulate(letters, getitem, initial=self._states[0]), letters, rewards, strict=False)

    def payer_of(self, node: Node, letter: int) -> int | None:
        """None once the episode has ended."""
        if (node, letter) not in self._payers:
            state = next((state for state, other in self._states.items() if other is node), -1)
            self._payers[node, letter] = self._payer(state, letter) if state >= 0 else None
        return self._payers[node, letter]

    def _spans(self, word: Word, budget: Budget) -> dict[int, Span]:
        budget.charge(_WORK_PER_WORD + 2 * len(word.rewards))
        spans: dict[int, Span] = {}
        for node, letter, level in dict.fromkeys(self.steps(word.letters, word.rewards)):
            if (payer := self.payer_of(node, letter)) is not None:
                low, high = spans.get(payer, (level, level))
                spans[payer] = min(low, level), max(high, level)
        return spans

    def _up_to(self, payer: int, level: int, word: Word) -> Word:
        steps = enumerate(self.steps(word.letters, word.rewards), 1)
        return word.prefix(next(n for n, (at, on, paid) in steps if paid == level and self.payer_of(at, on) == payer))
