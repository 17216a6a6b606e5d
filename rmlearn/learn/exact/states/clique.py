"""A lower bound at little cost: prefixes of which no two can share a state need a state each."""

from __future__ import annotations

from rmlearn.learn.budget import SECOND, Budget
from rmlearn.learn.exact.states.prefix_tree import ROOT, PrefixTree

_MOST_WORK = SECOND // 20


def clique(tree: PrefixTree, budget: Budget) -> list[int]:
    """The nodes of such prefixes. Greedy and breadth first, because short prefixes have the most evidence."""
    members, queue = [ROOT], [ROOT]
    stop_at = budget.spent + _MOST_WORK
    for parent in queue:
        for letter, node in list(tree.edges[parent].items()):
            if budget.spent > stop_at:
                return members
            if node >= 0:
                queue.append(node)
                if not any(tree.try_merge(parent, letter, member, budget) for member in members):
                    members.append(node)
    return members
