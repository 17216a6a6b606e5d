"""The propositions that the labels have. A feature is a proposition's number."""

from __future__ import annotations

from collections.abc import Sequence

from rmlearn.learn.data.arrays import Array, presence
from rmlearn.learn.search.lanes import Lanes
from rmlearn.learn.search.vocabulary import Guard, Literals, either_way


class Propositions(Literals):
    """A score that reads the labels by itself needs no `lanes`."""

    def __init__(self, count: int, lanes: Lanes | None = None) -> None:
        self._count, self._lanes = count, lanes

    def offers(self, reach: int) -> Sequence[Guard]:
        return [] if reach else [(), *either_way(range(self._count))]

    def truths(self, features: Sequence[int]) -> Array:
        lanes = self._lanes
        assert lanes is not None
        by_letter = presence(lanes.sample)[list(features)]
        return lanes.packed([row[lanes.letters] for row in by_letter])
