"""The safe side. A good agent seldom answers wrongly, so few failures show all that a prize depends on."""

from __future__ import annotations

import math

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.heuristic.cues.trees import Grower, Tree

_NATS_BEYOND_CHANCE = 3
"""On top of the price of a feature, so that luck narrows about one leaf in fifty."""


def narrowed(tree: Tree, grower: Grower, prizes: list[int]) -> Tree:
    """Each prize also needs the cue and the answer that always came with it, unless chance explains those."""
    for columns in (range(grower.remembered, grower.features.shape[1]), range(grower.remembered)):
        tree = _narrowed_by(columns, tree, grower, prizes)
    return tree


def _narrowed_by(columns: range, tree: Tree, grower: Grower, prizes: list[int]) -> Tree:
    features, steps = grower.features, grower.counts.sum(axis=1)
    own = features[:, columns.start : columns.stop]

    def within(node: Tree, rows: Array, alike: Array, otherwise: Array) -> Tree:
        """In the rows that are `alike`, these columns are as the tests so far ask."""
        failures = np.where(np.isin(np.arange(len(node.counts)), prizes), 0, node.counts)
        otherwise = failures if failures.any() else otherwise
        if not node.test:
            return needing(node, rows, alike, otherwise) if node.counts.argmax() in prizes and otherwise.any() else node
        passes = features[:, node.test].all(axis=1)
        matching = features[:, [each for each in node.test if each in columns]].all(axis=1)
        others = ~matching if all(each in columns for each in node.test) else True
        first = within(node.branches[0], rows & passes, alike & matching, otherwise)
        return node._replace(branches=(first, within(node.branches[1], rows & ~passes, alike & others, otherwise)))

    def needing(leaf: Tree, rows: Array, alike: Array, otherwise: Array) -> Tree:
        always, never = np.asarray(own[rows].all(axis=0)), ~own[rows].any(axis=0)
        share = steps[alike] @ own[alike] / steps[alike].sum()
        surprise = -leaf.counts.sum() * np.log(np.where(always, share, np.where(never, 1 - share, 1)))
        if surprise[best := int(surprise.round(6).argmax())] < math.log(len(share)) + _NATS_BEYOND_CHANCE:
            return leaf
        kept = needing(leaf, rows, alike & (own[:, best] == always[best]), otherwise)
        untried = Tree(np.eye(len(otherwise))[otherwise.argmax()], 0)
        return Tree(leaf.counts, leaf.cost, (columns[best],), (kept, untried)[:: 1 if always[best] else -1])

    everything = np.ones(len(features), bool)
    return within(tree, everything, everything, np.zeros(len(tree.counts)))
