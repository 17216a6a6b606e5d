"""Decision trees that pay for each test, in nats. A test may pair a feature of the step with one that is remembered."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import Array

_MOST_REMEMBERED = 96
"""The features to pair a step's own with. Rarer ones cannot be the cues of many steps."""
PRODUCTS_PER_UNIT_OF_WORK = 3000
_ENTRIES_PER_UNIT_OF_WORK, _WORK_PER_NODE = 80, 2000


class Tree(NamedTuple):
    """A leaf has no test."""

    counts: Array
    """By mark, the steps that come here."""
    cost: float
    test: tuple[int, ...] = ()
    """The features that must all hold for the first of the branches."""
    branches: tuple[Tree, ...] = ()

    def leaves(self, features: Array, rows: Array | None = None) -> Iterator[tuple[Tree, Array]]:
        """Each with the rows of the features that come to it."""
        rows = np.arange(len(features)) if rows is None else rows
        if not self.test:
            yield self, rows
            return
        passes = features[:, self.test][rows].all(axis=1)
        for branch, own in zip(self.branches, (passes, ~passes), strict=True):
            yield from branch.leaves(features, rows[own])

    @property
    def errors(self) -> int:
        return sum(each.errors for each in self.branches) if self.test else int(self.counts.sum() - self.counts.max())

    @property
    def tested(self) -> list[int]:
        """From the root down."""
        return list(dict.fromkeys(chain(self.test, *(branch.tested for branch in self.branches))))


class Grower(NamedTuple):
    """The columns of `features` from `remembered` on may be paired with those that are `pairable`."""

    features: Array
    counts: Array
    """By row and mark."""
    budget: Budget
    pairable: Array = np.zeros(0, int)
    remembered: int = 0
    usable: Array | None = None
    """The columns that may be tested, if not all."""
    is_exact: bool = False
    trusts_choices: bool = False
    """A pair also gains by how well its remembered half tells which of the prizes was earned."""

    def cheapest(self, wanted: Sequence[int] = ()) -> Tree:
        """Of the tree that takes the most telling test each time, and those that cover one wanted mark case by case.

        Where an agent mostly chooses well, each right choice tells little, and only all of them leave the wrong ones.
        """
        rows = np.arange(len(self.features))
        best = self._grown(rows, None, math.inf)
        for mark in wanted:
            best = min(best, self._grown(rows, mark, best.cost), key=lambda tree: tree.cost)
        return best

    def exact(self, wanted: Sequence[int], to_beat: float) -> Tree | None:
        """One with no errors. It covers a wanted mark if there is any, so that what was never tried earns nothing."""
        best, marks = None, list[int | None](wanted) or [None]
        for trusts_choices, mark in product((True, False), marks):
            grower = self._replace(is_exact=True, trusts_choices=trusts_choices)
            if (tree := grower._grown(np.arange(len(self.features)), mark, to_beat)).cost < to_beat:
                best, to_beat = tree, tree.cost
        return best

    def regrown(self, tree: Tree, wanted: Sequence[int]) -> Tree:
        """An exact tree does without one feature after another. A greedy choice falls for one that is nearly right."""
        grower, tried = self, set[int]()
        while untried := [each for each in tree.tested if each not in tried]:
            tried.add(untried[0])
            usable = np.arange(self.features.shape[1]) if grower.usable is None else grower.usable
            without = grower._replace(usable=usable[usable != untried[0]])
            if better := without.exact(wanted, tree.cost - 1):
                grower, tree = without, better
        return tree

    def _grown(self, rows: Array, wanted: int | None, to_beat: float, is_a_case: bool = False) -> Tree:
        """A case is what has passed a paired test."""
        total = self.counts[rows].sum(axis=0)
        leaf, price = Tree(total, float(_entropy(total))), 1 + math.log(self.features.shape[1])
        leaf = leaf._replace(cost=math.inf) if self.is_exact and leaf.errors else leaf
        to_beat, wanted = min(to_beat, leaf.cost), wanted if wanted is not None and total[wanted] else None
        if to_beat <= price:
            return leaf
        test, gain = self._best_test(rows, total, wanted, price, is_a_case)
        price *= len(test)
        # A test that nearly pays may lead to others that do.
        if gain <= (price / 2 if wanted is None and not self.is_exact else 0):
            return leaf
        passes = self.features[:, test][rows].all(axis=1)
        first = self._grown(rows[passes], wanted, to_beat - price, is_a_case or len(test) > 1)
        second = self._grown(rows[~passes], wanted, to_beat - price - first.cost, is_a_case)
        cost = price + first.cost + second.cost
        return Tree(total, cost, test, (first, second)) if cost < leaf.cost else leaf

    def _best_test(
        self, rows: Array, total: Array, wanted: int | None, price: float, is_a_case: bool
    ) -> tuple[tuple[int, ...], float]:
        counts = self.counts[rows]
        counts = counts[:, total > 0] if wanted is None else np.column_stack([counts[:, wanted], counts.sum(axis=1)])
        total, gains_of = counts.sum(axis=0), _gains if wanted is None else gains_for_one_mark
        columns = np.arange(self.features.shape[1]) if self.usable is None else self.usable
        # Counts are whole, so their sums are exact in whatever order they are made.
        features, counts = self.features[rows][:, columns].astype(np.float32), counts.astype(np.float32)
        passing, by_mark = features.sum(axis=0), counts.T @ features
        gains = gains_of(by_mark, total)
        # Before there is a case, exceptions would chip the failures off, and leave all that was never tried a prize.
        if wanted is not None and (is_a_case or gains.max() <= 0):
            gains = np.maximum(gains, gains_of(total[:, None] - by_mark, total))
        varying = np.flatnonzero((passing > 0) & (passing < len(rows)))
        own, others = varying[np.isin(columns[varying], self.pairable)], varying[columns[varying] >= self.remembered]
        others = commonest(others, passing[others])
        pairs = len(own) * len(others) * len(total)
        products = pairs * len(rows) // PRODUCTS_PER_UNIT_OF_WORK
        self.budget.charge(_WORK_PER_NODE + features.size // _ENTRIES_PER_UNIT_OF_WORK + products + pairs // 2)
        self.budget.check()
        if pairs:
            left, right = features[:, own].T, features[:, others]
            both = np.stack([(left * column) @ right for column in counts.T])
            paired = gains_of(both, total)
            if wanted is not None and self.trusts_choices:
                paired = np.where(
                    paired > 0, paired + choice_gains(both[0], by_mark[0, own], by_mark[0, others], total[0]), 0
                )
            if paired.max() - price * (wanted is None) > gains.max():
                first, second = np.unravel_index(paired.argmax(), paired.shape)
                return (int(columns[own[first]]), int(columns[others[second]])), float(paired.max())
        return (int(columns[gains.argmax()]),), float(gains.max())


def commonest(features: Array, uses: Array) -> Array:
    return np.sort(features[np.argsort(-uses, kind="stable")[:_MOST_REMEMBERED]])


def _gains(passing: Array, total: Array) -> Array:
    """For tests that so many steps pass, by mark first. Rounding keeps ties from depending on the computer."""
    passing = passing.astype(float)
    failing = total.reshape(-1, *[1] * (passing.ndim - 1)) - passing
    return np.asarray((_entropy(total) - _entropy(passing) - _entropy(failing)).round(6))


def gains_for_one_mark(passing: Array, total: Array) -> Array:
    """As in FOIL (Quinlan, 1990). The counts are those of the mark, and of all."""
    wanted, steps = passing.astype(float)
    return np.asarray((wanted * np.log(np.maximum(wanted, 1) / np.maximum(steps, 1) * total[1] / total[0])).round(6))


def choice_gains(both: Array, answers: Array, cues: Array, prizes: float) -> Array:
    """By answer and cue, given how many prizes had both, that answer and that cue."""
    passing = np.stack([both, np.broadcast_to(cues, both.shape)])
    return gains_for_one_mark(passing, np.stack([np.maximum(answers, 1), np.full(len(answers), prizes)])[..., None])


def _entropy(counts: Array) -> Array:
    """Of all the steps together, whose counts are by mark first."""
    steps = counts.sum(axis=0)
    return np.asarray(steps * np.log(np.maximum(steps, 1)) - (counts * np.log(np.maximum(counts, 1))).sum(axis=0))
