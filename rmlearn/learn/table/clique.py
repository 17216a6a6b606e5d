"""A lower bound at little cost: prefixes of which no two can share a state need a state each."""

from __future__ import annotations

from rmlearn.learn.effort import SECOND, Meter
from rmlearn.learn.table.tree import ROOT, Tree

_MOST_WORK = SECOND // 20


def clique(tree: Tree, meter: Meter) -> list[int]:
    """The nodes of such prefixes. Greedy and breadth first, because short prefixes have the most evidence."""
    members, queue = [ROOT], [ROOT]
    stop_at = meter.spent + _MOST_WORK
    for parent in queue:
        for letter, node in list(tree.edges[parent].items()):
            if meter.spent > stop_at:
                return members
            if node >= 0:
                queue.append(node)
                if not any(tree.try_merge(parent, letter, member, meter) for member in members):
                    members.append(node)
    return members
