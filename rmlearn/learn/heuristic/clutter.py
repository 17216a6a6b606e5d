"""Which of hundreds of propositions are clutter: scenery that outcomes ignore, and needless variants of others.

A proposition matters if it comes at other times than its parent does, or if more goals show it than chance explains.
Its parent is the narrowest proposition that it implies, as `key_red` implies `key`, or else any step at all.
"""

from __future__ import annotations

from itertools import chain

import numpy as np

from rmlearn.learn.data.arrays import DEAD_END, ENDING, GOAL, Array, labels_as_rows
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.hypothesis.description.length import spread

_MOST_TO_KEEP = 40
"""The searches are about as quick on so many as on a task's own."""
_DEVIATIONS = 3.5
"""So far from chance, hardly one of hundreds is there by luck."""
_SHARE_OF_A_VARIANT = 0.3
"""Of its parent's steps. One with more has few siblings, which are cheap to keep."""
_STEPS_THAT_LAST = 2
"""On average, for scenery. What is over sooner is an event, which may matter although the outcomes hardly show it."""
_STEPS_BEFORE_THE_END = 0, 1, 2, 3, 5, 9, 17, 33
"""Where the stretches of a goal begin, in each of which the steps are counted."""


def uncluttered(sample: Sample) -> frozenset[str]:
    """The propositions to keep."""
    counts = _Counts(sample)
    overall = counts.deviations(np.zeros(len(counts.steps), int))
    parent = counts.parents()
    beside_its_parent = counts.deviations(parent)
    is_minor = (parent > 0) & (counts.steps < _SHARE_OF_A_VARIANT * counts.steps[parent])
    is_distinct = ~is_minor | (beside_its_parent > _DEVIATIONS)
    is_distinct[0] = False
    kept, events = is_distinct & (overall > _DEVIATIONS), is_distinct & (counts.lasts < _STEPS_THAT_LAST)
    kept = kept | events if (kept | events).sum() <= _MOST_TO_KEEP else kept
    # A group adds nothing to members that are kept, once one of them has shown that it does not act as one.
    for group in np.unique(parent[kept & (beside_its_parent > _DEVIATIONS)]):
        kept[group] &= not counts.are_all_of(group, kept & ~is_minor & counts.implies[:, group])
    merit = np.minimum(overall, np.where(is_minor, beside_its_parent, np.inf)).round(6)
    best = [each for each in np.argsort(-merit, kind="stable") if kept[each]][:_MOST_TO_KEEP]
    return frozenset(sample.propositions[each - 1] for each in best)


class _Counts:
    """Column 0 stands for any step, and the propositions follow."""

    def __init__(self, sample: Sample) -> None:
        words, holds = spread(sample), labels_as_rows(sample)
        lengths = np.array([len(word.letters) for word in words])
        letter = np.fromiter(chain.from_iterable(word.letters for word in words), np.int64)
        ends, endings = np.cumsum(lengths), np.array([ENDING[word.outcome] for word in words])
        left, ending = np.repeat(ends, lengths) - np.arange(len(letter)) - 1, np.repeat(endings, lengths)
        # The last two stretches are the dead ends' last steps, and all other steps of failures.
        stretches = len(_STEPS_BEFORE_THE_END) + 2
        of_a_failure = stretches - 1 - ((ending == DEAD_END) & (left == 0))
        stretch = np.where(ending == GOAL, np.searchsorted(_STEPS_BEFORE_THE_END, left, "right") - 1, of_a_failure)
        uses = np.bincount(stretch * len(holds) + letter, minlength=stretches * len(holds)).reshape(stretches, -1)
        # Counts are whole, so their sums are exact in whatever order they are made.
        self._holds = holds.astype(np.float32)
        self._by_stretch = (uses.astype(np.float32) @ self._holds).astype(float)
        self._uses, self.steps, by_step = uses.sum(axis=0), self._by_stretch.sum(axis=0), holds[letter]
        self.lasts = self.steps / np.maximum(1, by_step[0] + (by_step[1:] & ~by_step[:-1]).sum(axis=0))
        self._by_goal = np.add.reduceat(by_step, ends - lengths, dtype=np.int32)[endings == GOAL]
        together = (self._holds.T * self._uses.astype(np.float32)) @ self._holds
        self._order = np.argsort(-self.steps, kind="stable").argsort()
        self.implies = (together == self.steps[:, None]) & (self._order < self._order[:, None])
        """By column and column. Of two that hold on the same steps, only the second implies the first."""

    def parents(self) -> Array:
        return np.asarray(np.where(self.implies, self._order, -1).argmax(axis=1))

    def are_all_of(self, group: int, members: Array) -> bool:
        return bool(self._uses @ self._holds[:, members].any(axis=1) == self.steps[group])

    def deviations(self, parent: Array) -> Array:
        """By column, how far it is from being a random share of its parent's steps. A run of steps is one chance."""
        share = self.steps / np.maximum(self.steps[parent], 1)
        seen, chances = self._by_stretch, self._by_stretch[:, parent]
        misfit = sum(
            2 * (found * np.log(np.maximum(found, 1e-9) / np.maximum(chances * part, 1e-9))).sum(axis=0)
            for found, part in ((seen, share), (chances - seen, 1 - share))
        )
        # A G-test, made normal as Wilson and Hilferty did.
        freedom, lasts = np.maximum((chances > 0).sum(axis=0) - 1, 1), np.maximum(self.lasts, 1)
        spread_of_it = 2 / (9 * freedom)
        timing = (np.cbrt(misfit / (2 * lasts - 1) / freedom) - 1 + spread_of_it) / np.sqrt(spread_of_it)
        lacking = ((1 - share) ** (self._by_goal[:, parent] / lasts)).sum(axis=0)
        need = (lacking - (self._by_goal == 0).sum(axis=0)) / np.sqrt(lacking + 1)
        return np.asarray(np.maximum(timing, need))
