"""One task's steps as arrays: their features, and the marks that say how each ends and what it is paid."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import Word
from rmlearn.model.traces import Outcome

LANES = 64
_AGREEMENT_OF_A_CLOCK = 0.75
"""The share of steps on which its upper half goes with the later half. Chance gives a half."""
_FEATURES_TO_REMEMBER = 12
"""Those of one sketch."""


class Episode(NamedTuple):
    word: Word
    readings: Sequence[Array]
    """Each has a value for each letter."""


class Steps:
    """Traces of like length share a block of words. They are lined up by their ends, so most words have no ending.

    The features are the readings, and then the sample's propositions.
    """

    def __init__(self, episodes: Sequence[Episode], sample: Sample) -> None:
        self.episodes, self._sample = episodes, sample
        self.fixed_horizon = any(word.may_end_early for word, _ in episodes)
        self.readings = len(episodes[0].readings)
        self.features = self.readings + len(sample.propositions)
        lengths = np.array([len(word.letters) for word, _ in episodes])
        order = np.argsort(-lengths, kind="stable")
        ends, rank = np.cumsum(lengths[order[::LANES]]), np.argsort(order)
        self.words = int(ends[-1])
        self._trace = trace = np.repeat(np.arange(len(episodes)), lengths)
        to_go = np.cumsum(lengths)[trace] - np.arange(len(trace))
        self._places = (ends[rank // LANES][trace] - to_go) * LANES + (rank % LANES)[trace]
        self._letters = np.fromiter(chain.from_iterable(word.letters for word, _ in episodes), np.int32, len(trace))
        self._column = lru_cache(_FEATURES_TO_REMEMBER)(lambda feature: self._laid_out(self.values(feature)))
        self.distinct = lru_cache(_FEATURES_TO_REMEMBER)(lambda feature: np.unique(self.values(feature)))
        self.starts = self._packed(to_go == lengths[trace])
        self.is_last = np.isin(np.arange(self.words), ends - 1)
        may_end = (to_go == 1) | np.array([word.may_end_early for word, _ in episodes])[trace]
        outcomes = np.array([(w.outcome is Outcome.GOAL, w.outcome is Outcome.DEAD_END) for w, _ in episodes])
        marks = chain([to_go > 0], may_end & outcomes[trace].T, self._rewards())
        self.marks = np.stack([*map(self._packed, marks)], axis=1)
        """In the kernel's order."""

    def values(self, feature: int) -> Array:
        """Trace after trace."""
        if feature < self.readings:
            return np.concatenate([readings[feature] for _, readings in self.episodes])
        name = self._sample.propositions[feature - self.readings]
        return np.array([name in label for label in self._sample.alphabet])[self._letters]

    def above(self, feature: int, value: float) -> Array:
        return np.packbits(self._column(feature) > value, bitorder="little").view(np.uint64)

    def clocks(self) -> set[int]:
        """The readings that mostly rise, or mostly fall, with the time since the episode began."""
        time = np.arange(len(self._trace)) - np.searchsorted(self._trace, self._trace)
        is_late, columns = time > np.median(time), enumerate(map(self.values, range(self.readings)))
        agreements = {feature: np.mean((values > np.median(values)) == is_late) for feature, values in columns}
        return {feature for feature, share in agreements.items() if max(share, 1 - share) > _AGREEMENT_OF_A_CLOCK}

    def traces_with(self, steps: Array) -> Array:
        return np.unique(self._trace[np.unpackbits(steps.view(np.uint8), bitorder="little")[self._places] > 0])

    def _rewards(self) -> Iterator[Array]:
        """The steps that have a reward, and then those with each amount but the commonest."""
        yield (is_paid := np.array([bool(word.rewards) for word, _ in self.episodes])[self._trace])
        levels = np.fromiter(chain.from_iterable(word.rewards for word, _ in self.episodes), int)
        amounts = np.full(len(is_paid), -1)
        amounts[is_paid] = np.array(self._sample.levels.group_of_each(), int)[levels]
        seen, counts = np.unique(amounts[is_paid], return_counts=True)
        yield from (amounts == amount for amount in seen[np.argsort(-counts, kind="stable")[1:]])

    def _laid_out(self, values: Array) -> Array:
        column = np.zeros(self.words * LANES, values.dtype)
        column[self._places] = values
        return column

    def _packed(self, truths: Array) -> Array:
        return np.packbits(self._laid_out(truths), bitorder="little").view(np.uint64)
