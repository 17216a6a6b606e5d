"""Raw episodes side by side in the bits of machine words, so that a draft runs on 64 of them at once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, compress, groupby, repeat
from typing import NamedTuple

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import Word
from rmlearn.model.steps import Facts
from rmlearn.model.traces import Outcome, Trace

LANES = 64
LONGEST_RUN = 4
"""A long episode is shortened to this many equal steps in a row. Few machines count further."""


class Episode(NamedTuple):
    """What a trace demands, and its raw steps."""

    word: Word
    numbers: Mapping[str, Array]
    facts: Sequence[Facts]
    params: Mapping[str, str]

    @classmethod
    def of(cls, trace: Trace, word: Word) -> Episode:
        steps = len(word.letters)
        numbers = {name: np.asarray(column)[:steps] for name, column in trace.numbers.items()}
        facts: Sequence[Facts] = trace.facts[:steps] or [()] * steps
        if steps > LANES and not numbers:
            runs = groupby(zip(word.letters, facts, word.rewards or repeat(0), strict=False))
            kept = [place < LONGEST_RUN for _, run in runs for place, _ in enumerate(run)]
            kept[-1] = True
            letters, rewards = type(word.letters)(compress(word.letters, kept)), tuple(compress(word.rewards, kept))
            word, facts = word._replace(letters=letters, rewards=rewards), list(compress(facts, kept))
        return cls(word, numbers, facts, trace.params)


class Lanes:
    """Episodes of like length share a stretch of rows, and each has a bit in them, its lane.

    They are lined up by their ends, so most rows have no ending. Arrays "by step" go episode after episode.
    """

    def __init__(self, episodes: Sequence[Episode], sample: Sample) -> None:
        self.episodes, self.sample = episodes, sample
        words = [episode.word for episode in episodes]
        self.fixed_horizon = any(word.may_end_early for word in words)
        self.lengths = lengths = np.array([len(word.letters) for word in words])
        order = np.argsort(-lengths, kind="stable")
        ends, rank = np.cumsum(lengths[order[::LANES]]), np.argsort(order)
        self.rows = int(ends[-1])
        self.first_row, self.lane = ends[rank // LANES] - lengths, rank % LANES
        """By episode."""
        self._episode = episode = np.repeat(np.arange(len(words)), lengths)
        to_go = np.cumsum(lengths)[episode] - np.arange(len(episode))
        self._places = (ends[rank // LANES][episode] - to_go) * LANES + self.lane[episode]
        self.letters = np.fromiter(chain.from_iterable(word.letters for word in words), np.int32, len(episode))
        """By step."""
        self.starts = self.packed([to_go == lengths[episode]])[:, 0]
        self.is_last = np.isin(np.arange(self.rows), ends - 1)
        may_end = (to_go == 1) | np.array([word.may_end_early for word in words])[episode]
        outcomes = np.array([(w.outcome is Outcome.GOAL, w.outcome is Outcome.DEAD_END) for w in words])
        self.marks = self.packed([to_go > 0, *(may_end & outcomes[episode].T), *self._rewards(words)])
        """Every step, goals, dead ends, the steps that have a reward, and those with each amount but the commonest."""

    def laid_out(self, by_step: Array) -> Array:
        column = np.zeros(self.rows * LANES, by_step.dtype)
        column[self._places] = by_step
        return column

    def packed(self, truths: Sequence[Array]) -> Array:
        """A column for each array of truth values by step."""
        return columns(np.array([self.laid_out(each) for each in truths]))

    def episodes_with(self, steps: Array) -> Array:
        """The numbers of those that have a bit in this column."""
        return np.unique(self._episode[np.unpackbits(steps.view(np.uint8), bitorder="little")[self._places] > 0])

    def _rewards(self, words: Sequence[Word]) -> Iterator[Array]:
        yield (is_paid := np.array([bool(word.rewards) for word in words])[self._episode])
        levels = np.fromiter(chain.from_iterable(word.rewards for word in words), int)
        amounts = np.full(len(is_paid), -1)
        amounts[is_paid] = np.array(self.sample.levels.group_of_each(), int)[levels]
        seen, counts = np.unique(amounts[is_paid], return_counts=True)
        self.amounts = seen[np.argsort(-counts, kind="stable")[:_MOST_AMOUNTS]]
        """The commonest first, as numbers that rise with the reward."""
        yield from (amounts == amount for amount in self.amounts[1:])


_MOST_AMOUNTS = 16
"""Rarer rewards are not told apart. So many are more likely to be measurements than the pay of rules."""


def columns(laid_out: Array) -> Array:
    return np.packbits(laid_out, axis=1, bitorder="little").view(np.uint64).T.copy()
