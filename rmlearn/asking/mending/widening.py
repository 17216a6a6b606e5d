"""Where labels hold several propositions at once, a correction seldom holds for just one of them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, reduce
from operator import and_

from rmlearn.model.steps import Label

_LABELS_PER_PROPOSITION = 2
"""With no more labels than this, each is best taken for an event of its own."""


class Widening:
    """Sets of letters are ints, with a bit for each."""

    def __init__(self, alphabet: Sequence[Label]) -> None:
        names = sorted(Label().union(*alphabet))
        self.is_useful = len(alphabet) > _LABELS_PER_PROPOSITION * max(len(names), 2)
        self._holding = [sum(1 << letter for letter, label in enumerate(alphabet) if name in label) for name in names]
        self._letters = range(len(alphabet))

    def around(self, letter: int, barred: Collection[int], errors: Callable[[list[int]], int]) -> list[int]:
        """The letters of a guard that holds on this one. It loses literals for as long as that adds no `errors`."""
        everything, ruled_out = (1 << len(self._letters)) - 1, sum(1 << other for other in barred)
        literals = [holding if holding >> letter & 1 else everything ^ holding for holding in self._holding]

        def members(letters: int) -> list[int]:
            return [other for other in self._letters if letters >> other & 1]

        def wider() -> Iterator[tuple[int, int, int]]:
            for index in range(len(literals)):
                letters = reduce(and_, literals[:index] + literals[index + 1 :], everything)
                if not letters & ruled_out:
                    yield errors_of(letters), -letters.bit_count(), index

        errors_of = cache(lambda letters: errors(members(letters)))
        fewest = errors_of(1 << letter)
        while (best := min(wider(), default=None)) and best[0] <= fewest:
            fewest = best[0]
            del literals[best[2]]
        return members(reduce(and_, literals, everything))
