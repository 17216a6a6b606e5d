"""Evidence-driven state merging in the blue-fringe order (Lang, Pearlmutter and Price, 1998).

Red nodes of the prefix tree are the machine's states, and their other children are blue. A blue node that disagrees
with every red one turns red. Otherwise the merge of a blue node into a red one in which most endings agree is made.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise, takewhile
from operator import eq

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.exact.states.prefix_tree import ROOT, PrefixTree
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import Candidate, renumbered
from rmlearn.learn.hypothesis.tables import Entry, RuleWriter, Table

_WIDTHS = (1, 2, 4, 8, 16, 32, 64)
"""How many of the busiest blue nodes each pass compares. Narrow passes are quick, and no width is always best."""
_LEAST_SHARED = 0.4
"""Of the steps. Where words share fewer in their prefixes, as episodes do, merging has no evidence and memorises."""


def propose_by_merging(request: Request, budget: Budget) -> Iterator[Candidate]:
    problem, fewest = request.problem, math.inf
    for width in _WIDTHS:
        if (tree := PrefixTree(problem, problem.sample.words, budget)).is_contradictory:
            return
        if table := _blue_fringe(tree, width, fewest, budget):
            fewest = len(table)
            yield renumbered(RuleWriter(problem, budget).rules(table))


def is_dense(sample: Sample) -> bool:
    """Whether merging suits the words, as it does those of DFA benchmarks."""
    if not sample.demands_only_endings or sample.max_wrong_traces:
        return False
    words = sorted(word.letters for word in sample.words)
    shared = sum(sum(takewhile(bool, map(eq, a, b))) for a, b in pairwise(words))
    return int(shared) > _LEAST_SHARED * sum(map(len, words))


def _blue_fringe(tree: PrefixTree, width: int, too_many_states: float, budget: Budget) -> Table | None:
    edges, red = tree.edges, {ROOT: 0}  # Each red node has its number as a state.
    while fringe := [(node, x) for node in red for x, to in edges[node].items() if to >= 0 and to not in red]:
        budget.charge(sum(len(edges[node]) for node in red))
        merges = []
        for parent, letter in sorted(fringe, key=lambda edge: -tree.weight[edges[edge[0]][edge[1]]])[:width]:
            budget.check()
            tried = ((tree.try_merge(parent, letter, node, budget), node) for node in red)
            if not (options := [(merge.agreeing_endings, parent, letter, node) for merge, node in tried if merge]):
                red[edges[parent][letter]] = len(red)
                break
            merges += options
        else:
            merge = tree.merge(*max(merges, key=lambda option: option[0])[1:], budget)
            for kept, folded in merge.pairs if merge else ():
                tree.weight[kept] += tree.weight[folded]
        if len(red) >= too_many_states:
            return None
    return [{letter: Entry(None, red.get(to, to)) for letter, to in edges[node].items()} for node in red]
