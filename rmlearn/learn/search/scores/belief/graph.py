"""How the states of a draft lead to one another by their own rules."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, Candidate

_Edges = tuple[tuple[int, int], ...]
_ends = itemgetter(0, 4)


class Graph(NamedTuple):
    entering: dict[int, int]
    """For each state, the propositions on which rules lead into it."""
    onward: Sequence[int]
    """The places of the rules that lead on for good, or nearer to the goal."""
    traps: int
    """How many states, other than the initial one, have no way to an ending."""


@lru_cache(2)
def graph_of(draft: Candidate) -> Graph:
    entering: dict[int, int] = {}
    for source, present, _, _, target in draft:
        if source >= 0 and target >= 0:
            entering[target] = entering.get(target, 0) | present
    return Graph(entering, *_ways(tuple(map(_ends, draft))))


@lru_cache(1 << 13)
def _ways(edges: _Edges) -> tuple[Sequence[int], int]:
    """All the drafts that fill one hole have the same edges."""
    distance = _distances(edges, [ACCEPT])
    # States are numbered breadth first, so a rule to a later one seldom closes a cycle.
    onward = [
        place
        for place, (source, target) in enumerate(edges)
        if source >= 0 and target in distance and (target > source or distance[target] < distance[source])
    ]
    return onward, len({target for _, target in edges if target > 0}.difference(_distances(edges, [ACCEPT, REJECT])))


def _distances(edges: _Edges, queue: list[int]) -> dict[int, int]:
    """The fewest steps to one of these, from each state that can get there."""
    sources: dict[int, list[int]] = {}
    for source, target in edges:
        if source >= 0:
            sources.setdefault(target, []).append(source)
    distance = dict.fromkeys(queue, 0)
    for target in queue:
        for state in sources.get(target, ()):
            if state not in distance:
                distance[state] = distance[target] + 1
                queue.append(state)
    return distance
