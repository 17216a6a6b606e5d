"""Words laid end to end, so that one look-up moves all of them on to their next event of a kind.

A word of n letters has n + 2 slots: its start, the time after each letter, and never. A time is a slot's index.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.data.words import Word
from rmlearn.learn.hypothesis.candidates import members
from rmlearn.learn.invention.recipes.recipe import Recipe
from rmlearn.model.traces import Outcome

_FITTING_ROUNDS = 8
"""Of expectation maximisation, for the agent's skill. It only has to be about right."""


class Timeline:
    """`holds` says, by event and letter, whether the letter shows the event. Each word is a goal or incomplete.

    An event that `is_scenery` is taken to be there at all times, so that it is never a surprise, nor an agent's choice.
    """

    def __init__(self, words: Sequence[Word], holds: Array, is_scenery: Array) -> None:
        lengths = np.array([len(word.letters) for word in words])
        self.never = (np.cumsum(lengths + 2) - 1).astype(np.int32)
        self.start = (self.never - lengths - 1).astype(np.int32)
        self.is_goal = np.array([word.outcome is Outcome.GOAL for word in words])
        self.copies = np.array([word.copies for word in words])
        self._may_end_early = np.array([word.may_end_early for word in words])
        slots = np.arange(self.never[-1] + 1, dtype=np.int32)
        self._is_step = np.ones(len(slots), bool)
        self._is_step[self.start] = self._is_step[self.never] = False
        self._shows = np.zeros((len(holds), len(slots)), bool)
        self._shows[:, self._is_step] = holds[:, np.fromiter(chain.from_iterable(w.letters for w in words), int)]
        self.frequency = np.where(is_scenery, 1, self._shows.sum(axis=1) / max(1, lengths.sum()))
        # A script plays on after a slip, so only episodes that succeed show what the agent takes to be ready.
        self._shows_choices = self.is_goal & ~np.array([word.asked for word in words])
        self._is_choice = self._is_step & np.repeat(self._shows_choices, lengths + 2)
        stops = self._shows | ~self._is_step
        onward = np.minimum.accumulate(np.where(stops, slots, slots[-1])[:, ::-1], axis=1)[:, ::-1]
        self.after = np.roll(onward, -1, axis=1)
        """By event and time: the first later time at which the event has just happened."""
        self.before = np.roll(np.maximum.accumulate(np.where(stops, slots, 0), axis=1), 1, axis=1)
        """The last earlier such time, or else the word's start."""
        self.after[:, self.never], self.before[:, self.start] = self.never, self.start

    def earliest(self, recipe: Recipe, words: Array | slice = slice(None)) -> Array:
        """By node and word, when it is done."""
        start = self.start[words]
        times = np.empty((len(recipe.nodes), len(start)), np.int32)
        for index, (event, needs) in enumerate(recipe.nodes):
            ready = self.ready(needs, times, start)
            times[index] = ready if index + 1 == len(times) else self.after[event].take(ready)
        return times

    def latest(self, recipe: Recipe, words: Array) -> tuple[Array, Array]:
        """By node and goal: the last time at which it could be done, and the time before which it must be."""
        deadline = np.tile(self.never[words], (len(recipe.nodes), 1))
        times = deadline.copy()
        for index, (event, needs) in reversed(list(enumerate(recipe.nodes))):
            if index + 1 < len(times):
                times[index] = self.before[event].take(deadline[index])
            for need in members(needs):
                np.minimum(deadline[need], times[index], out=deadline[need])
        return times, deadline

    def is_misjudged(self, done: Array) -> Array:
        """By word, given when a recipe is done."""
        is_in_time = (done == self.never - 1) | (self._may_end_early & (done < self.never))
        return np.asarray(np.where(self.is_goal, ~is_in_time, done < self.never))

    def fault(self, done: Array) -> float:
        """The traces that are misjudged. Each counts for more if the recipe is done far too soon."""
        return float(self.copies @ (self.is_misjudged(done) * np.log2(2 + self.never - done)))

    def bits_saved(self, recipe: Recipe, times: Array) -> float:
        """In stating the words, if the agent sometimes picks a node that is ready, and else any event.

        It picks any of them, or else keeps to one order. An order that is merely its habit thus needs no stating.
        """
        opened = [self.ready(node.needs, times, self.start) for node in recipe.nodes[:-1]]
        if not opened or not self._shows_choices.any():
            return 0
        slots, done = len(self._is_step), times[:-1].ravel()
        changes = np.bincount(np.concatenate(opened), minlength=slots) - np.bincount(done, minlength=slots)
        choices = np.roll(np.cumsum(changes), 1) * self._is_choice
        rarity = 1 / self.frequency[[node.event for node in recipe.nodes[:-1]]]
        hits = np.bincount(done, np.repeat(rarity, len(self.start)), slots) * self._is_choice
        steps, own = int(np.count_nonzero(choices)), times[:-1, self._shows_choices]
        order = np.argsort(own.sum(axis=1, dtype=np.int64), kind="stable")
        latest = np.maximum.accumulate(own[order])
        is_next = (np.diff(latest, axis=0, prepend=-1) > 0) & self._is_choice[latest]
        in_order = np.repeat(rarity[order], is_next.sum(axis=1))
        return max(0.0, _saved(hits[hits > 0] / choices[hits > 0], steps), _saved(in_order, steps))

    @staticmethod
    def ready(needs: int, times: Array, start: Array) -> Array:
        if needs.bit_count() > 1:
            return np.asarray(times[list(members(needs))].max(axis=0))
        return np.asarray(times[needs.bit_length() - 1]) if needs else start


def _saved(odds: Array, steps: int) -> float:
    """`odds` says, for each step that an agent with a purpose could have taken, how much likelier that makes it."""
    skill = 0.5
    for _ in range(_FITTING_ROUNDS):
        skill = (skill * odds / (1 - skill + skill * odds)).sum() / (steps + 1)
    return float(np.log2(1 - skill + skill * odds).sum() + (steps - len(odds)) * np.log2(1 - skill))
