"""The propositions that the labels have. A feature is a proposition's number."""

from __future__ import annotations

from collections.abc import Sequence

from rmlearn.learn.search.vocabulary import Guard, Literals, either_way


class Propositions(Literals):
    """For a score that reads the labels by itself."""

    def __init__(self, count: int) -> None:
        self._count = count

    def offers(self, reach: int) -> Sequence[Guard]:
        return [] if reach else [(), *either_way(range(self._count))]
