"""Definitions over relations, such as `some X: at(X) & dest(X)`. A feature is a conjunction's atoms."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby

import numpy as np

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.search.lanes import Lanes
from rmlearn.learn.search.literals.defined import Defined
from rmlearn.learn.search.literals.relations import kernel, landmarks, prices
from rmlearn.learn.search.literals.relations.pool import Pool
from rmlearn.learn.search.literals.relations.timelines import BLOCK, Atoms, Timelines
from rmlearn.learn.search.vocabulary import Guard, either_way
from rmlearn.model.definitions import Definition
from rmlearn.model.definitions.relations import Conjunction

CONJUNCTIONS_BY_REACH = (600, 0.3 * SECOND), (8000, 1.5 * SECOND), (60_000, 5 * SECOND)
"""How many more are listed at each reach, and with how much work at most."""

_FACTS_AT_ONCE = 6_000_000
"""Indexing more would take over half a gigabyte. A working set has fewer."""
_WORK_PER_STEP = 0.002


class Relations(Defined):
    def __init__(self, lanes: Lanes, known: Sequence[Atoms], budget: Budget) -> None:
        super().__init__(lanes, known, budget)
        parts = np.cumsum([sum(map(len, episode.facts)) for episode in lanes.episodes]) // _FACTS_AT_ONCE
        by_part = groupby(zip(parts.tolist(), lanes.episodes, strict=True), lambda each: each[0])
        self._parts = [Timelines([episode for _, episode in own], budget) for _, own in by_part]
        blocks = -(-lanes.lengths // BLOCK)
        episode = np.repeat(np.arange(len(blocks)), blocks)
        offset = BLOCK * (np.arange(len(episode)) - np.searchsorted(episode, episode))
        self._layout = (
            (lanes.lengths[episode] - offset).clip(0, BLOCK),
            lanes.first_row[episode] + offset,
            lanes.lane[episode],
        )
        self._numbers: dict[Atoms, int] = {}
        self._listed = [1]
        self.relatives = cache(self._relatives)  # type: ignore[method-assign]

    @cached_property
    def _pool(self) -> Pool:
        return Pool(self._parts[0])

    def offers(self, reach: int) -> Sequence[Guard]:
        if reach >= len(CONJUNCTIONS_BY_REACH):
            return []
        while len(self._listed) <= reach + 1:
            self._pool.list_more(*CONJUNCTIONS_BY_REACH[len(self._listed) - 1])
            self._listed.append(len(self._pool))
        params = set(self._parts[0].params)
        known = [atoms for atoms in self.known if not reach and Conjunction.of(atoms).params <= params]
        return either_way([*known, *map(self._spelt, range(self._listed[reach], self._listed[reach + 1]))])

    def truths(self, features: Sequence[Atoms]) -> Array:
        if len(self._parts) > 1 or not all(map(self._numbers.__contains__, features)):
            timelines = np.array([np.concatenate([part.of(atoms) for part in self._parts]) for atoms in features])
        else:
            timelines = self._pool.holds[[self._numbers[atoms] for atoms in features]]
        self.budget.charge(int(_WORK_PER_STEP * len(self.lanes.letters) * (len(features) + 16)))
        kernel.transpose(
            timelines.T.copy(), *self._layout, out := np.zeros((self.lanes.rows, len(features)), np.uint64)
        )
        return out

    def price(self, feature: Atoms, beside: Collection[Atoms] = ()) -> float:
        number = self._numbers.get(feature)
        return prices.NATS * float(prices.price_of(feature) if number is None else self._pool.prices[number])

    def definition(self, feature: Atoms) -> Definition:
        """One that was offered may since have been given a cheaper spelling."""
        return self._pool.definition(self._spelt(self._numbers[feature]) if feature in self._numbers else feature)

    def shown_by_successes(
        self, tested: Guard, fits_with: Callable[[Mapping[Atoms, Atoms]], bool]
    ) -> Mapping[Atoms, Atoms]:
        sample = self.lanes.sample
        noise = sample.max_wrong_traces / sum(word.copies for word in sample.words)
        return landmarks.shown_by_successes(self._parts[0], self._pool, tested, fits_with, noise)

    def _relatives(self, feature: Atoms) -> Sequence[Atoms]:
        numbers = self._pool.relatives(self._pool.number_of(feature))
        return [self._spelt(number) for number in dict.fromkeys(numbers) if number]

    def _spelt(self, number: int) -> Atoms:
        self._numbers[atoms := self._pool.spellings[number][0]] = number
        return atoms
