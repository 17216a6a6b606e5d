"""Searching on part of a large sample, to which the episodes that the result then misjudges are added.

Every candidate that a search tries is run on all of its episodes, and a few hundred show all but the rarest rules.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice, zip_longest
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


def in_turns(items: Iterable[tuple[Hashable, Episode]]) -> list[Episode]:
    """So that any first few show every group.

    >>> in_turns([("a", 1), ("a", 2), ("a", 3), ("b", 4)])
    [1, 4, 2, 3]
    """
    groups: dict[Hashable, list[Episode]] = defaultdict(list)
    for group, item in items:
        groups[group].append(item)
    return [item for turn in zip_longest(*groups.values()) for item in turn if item is not None]
