"""Searching on part of a large sample, to which the episodes that the result then misjudges are added.

Every candidate that a search tries is run on all of its episodes, and a few hundred show all but the rarest rules.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

Episode = TypeVar("Episode")
Found = TypeVar("Found")


def on_a_working_set(
    first: Sequence[Episode],
    start: Found,
    search: Callable[[Sequence[Episode], Found], Iterable[Found]],
    misjudged: Callable[[Found], Iterable[Episode]],
    added_at_once: int,
) -> Iterator[Found]:
    """All that the search yields. It starts again, from its latest result, when that misjudges other episodes.

    `misjudged` speaks of the whole sample, and gives none for a result that more episodes would not help.

    >>> def divisors(numbers, start):
    ...     yield next(n for n in range(start, 0, -1) if not any(each % n for each in numbers))
    >>> list(on_a_working_set([24], 24, divisors, lambda n: [each for each in (24, 36, 30) if each % n], 1))
    [24, 12, 6]
    """
    episodes, new = list[Episode](), list(first)
    while new:
        episodes, new = [*episodes, *new], []
        known = set(episodes)
        for start in search(episodes, start):  # noqa: B020
            yield start
            if new := list(islice((each for each in misjudged(start) if each not in known), added_at_once)):
                break
