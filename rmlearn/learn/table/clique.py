"""A lower bound at little cost: prefixes of which no two can share a state need a state each."""

from __future__ import annotations

from rmlearn.learn.effort import SECOND, Meter
from rmlearn.learn.table.tree import ROOT, Tree

_MOST_WORK = SECOND // 20


def clique(tree: Tree, meter: Meter) -> list[tuple[int, ...]]:
    """Such prefixes, the empty one first. Greedy and breadth first, because short ones have the most evidence."""
    members: dict[int, tuple[int, ...]] = {ROOT: ()}
    queue = list(members.items())
    stop_at = meter.spent + _MOST_WORK
    for parent, prefix in queue:
        for letter, node in list(tree.edges[parent].items()):
            if meter.spent > stop_at:
                return list(members.values())
            if node >= 0:
                queue.append((node, (*prefix, letter)))
                if not any(tree.try_merge(parent, letter, member, meter) for member in members):
                    members[node] = (*prefix, letter)
    return list(members.values())
