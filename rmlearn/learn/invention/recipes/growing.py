"""Growing a recipe until it asks for all that the goals have in common, and cutting back what does not pay.

An event may be put before a node if every goal shows it in time, and it then needs all the nodes that every goal has
done by then. The event that chance explains worst goes in first, so that coincidences find the room taken.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import members
from rmlearn.learn.invention.recipes.recipe import Node, Recipe
from rmlearn.learn.invention.recipes.timeline import Timeline

_TIE = 1 / 4
"""Of a unit of size. In a task that can end on several steps, one that nothing shows to be needed is one more."""
_WORK_PER_NODE = 250
_CELLS_PER_UNIT_OF_WORK = 40


class Prices(NamedTuple):
    """In bits."""

    size: float
    error: float
    heeds_the_agent: bool
    """What a node saves in stating the episodes counts for it."""


class _Addition(NamedTuple):
    surprise: float
    """The bits that it would take to put it down to chance."""
    node: Node
    before: int


def grown(
    recipe: Recipe,
    timeline: Timeline,
    goals: Array,
    budget: Budget,
    least_surprise: float = tuning.LEAST_SURPRISE_OF_A_NODE,
) -> Recipe:
    """The recipe must be done in time in each of these goals, which come shortest first."""

    def fault(recipe: Recipe) -> float:
        budget.charge(_work_to_run(recipe, timeline))
        return timeline.fault(timeline.earliest(recipe)[-1])

    with budget.allowing(budget.left * tuning.SHARE_FOR_GROWING):
        while additions := sorted(_Room(recipe, timeline, goals, budget).additions(), reverse=True):
            if additions[0].surprise >= least_surprise:
                recipe = recipe.with_node(*additions[0][1:])
                continue
            if not (so_far := fault(recipe)):
                break
            stricter = min((recipe.with_node(*each[1:]) for each in additions[: tuning.ADDITIONS_TRIED]), key=fault)
            if fault(stricter) == so_far:
                break
            recipe = stricter
    return recipe


class _Room:
    """The time that a recipe leaves to spare in some goals."""

    def __init__(self, recipe: Recipe, timeline: Timeline, goals: Array, budget: Budget) -> None:
        budget.check()
        self._recipe, self._timeline, self._budget, self._start = recipe, timeline, budget, timeline.start[goals]
        self._earliest = timeline.earliest(recipe, goals)[:-1]
        self._latest, self._deadline = timeline.latest(recipe, goals)

    def additions(self) -> Iterator[_Addition]:
        recipe, earliest, due = self._recipe, self._earliest, self._timeline.before[:, self._latest]
        self._budget.charge(2 * len(self._latest) * _WORK_PER_NODE + due.size // _CELLS_PER_UNIT_OF_WORK)
        events, befores = np.nonzero((due > self._start).all(axis=2))
        due, few = due[events, befores], slice(tuning.GOALS_FOR_A_FIRST_LOOK)
        is_other = ~_descendants(recipe)[:, :-1]
        could_need = (earliest[None, :, few] < due[:, None, few]).all(axis=2) & is_other[befores]
        self._budget.charge(len(due) * _WORK_PER_NODE // 4 + could_need.size // 4)
        for event, before, time, allowed in zip(events.tolist(), befores.tolist(), due, could_need, strict=True):
            if not recipe.demands(Node(event, _as_set(allowed)), before):
                self._budget.charge(4 * _WORK_PER_NODE + earliest.size // _CELLS_PER_UNIT_OF_WORK)
                strictest = Node(event, _as_set(allowed & (earliest < time).all(axis=1)))
                if not recipe.demands(strictest, before):
                    in_time = _as_set(is_other[before] & (earliest < self._latest[before]).all(axis=1))
                    yield self._smallest_step(strictest, before, in_time)

    def _smallest_step(self, strictest: Node, before: int, in_time: int) -> _Addition:
        """One need at a time is added, so that a coincidence cannot slip in beside a true one."""
        recipe, event = self._recipe, strictest.event
        alike = [node for node in members(in_time & ~strictest.needs) if recipe.nodes[node].event == event]
        kept = recipe.nodes[alike[-1]].needs if alike else 0
        ready = self._timeline.ready(kept, self._earliest, self._start)
        known = self._surprise(event, ready, self._deadline[alike[-1]]) if alike else 0
        if alike and recipe.implied[before] >> alike[-1] & 1:
            known = self._surprise(event, ready, self._latest[before])
        elif alike:
            return _Addition(self._surprise(event, ready, self._latest[before]) - known, Node(event, kept), before)
        needs = [kept | 1 << node for node in members(recipe.latest_of(strictest.needs))]
        options = [node for node in (Node(event, each) for each in needs) if not recipe.demands(node, before)]
        times = (
            (self._timeline.ready(node.needs, self._earliest, self._start), node) for node in options or [strictest]
        )
        return max(_Addition(self._surprise(event, t, self._latest[before]) - known, node, before) for t, node in times)

    def _surprise(self, event: int, ready: Array, deadline: Array) -> float:
        """That every goal shows the event between these two times."""
        return -float(np.log2(1 - (1 - self._timeline.frequency[event]) ** (deadline - ready - 1)).sum())


def _work_to_run(recipe: Recipe, timeline: Timeline) -> int:
    return len(recipe.nodes) * (_WORK_PER_NODE + len(timeline.start) // 10)


def _descendants(recipe: Recipe) -> Array:
    """By node, itself and those that need it."""
    width = len(recipe.nodes) // 8 + 1
    rows = b"".join((nodes | 1 << index).to_bytes(width, "little") for index, nodes in enumerate(recipe.ancestors))
    bits = np.unpackbits(np.frombuffer(rows, np.uint8).reshape(-1, width), axis=1, bitorder="little")
    return bits[:, : len(recipe.nodes)].T.astype(bool)


def _as_set(nodes: Array) -> int:
    return int.from_bytes(np.packbits(nodes, bitorder="little").tobytes(), "little")


def pruned(recipe: Recipe, timeline: Timeline, prices: Prices, budget: Budget) -> Recipe:
    """Without the nodes and needs that cost more than they explain, as far as the work allows."""

    def cost(recipe: Recipe, to_beat: float) -> float:
        budget.charge(_work_to_run(recipe, timeline))
        times = timeline.earliest(recipe)
        last_steps = recipe.nodes[-1].needs.bit_count()
        bits = prices.size * (recipe.size - _TIE * max(2, last_steps)) + prices.error * timeline.fault(times[-1])
        if not prices.heeds_the_agent or bits - most_saved > to_beat:
            return bits
        budget.charge(timeline.after.shape[1] // 4)
        return bits - timeline.bits_saved(recipe, times)

    most_saved = 2 * timeline.bits_saved(recipe, timeline.earliest(recipe))
    best, index, since_last_cut = cost(recipe, math.inf), 0, 0
    fits = not timeline.fault(timeline.earliest(recipe)[-1])
    while since_last_cut < len(recipe.nodes) - 1 and budget.left > 0:
        index, since_last_cut = (index + 1) % (len(recipe.nodes) - 1), since_last_cut + 1
        for simpler in _simplifications(recipe, index, keeps_chains=fits):
            if (bits := cost(simpler, best)) < best:
                recipe, best, since_last_cut = simpler, bits, 0
                break
    return recipe


def _simplifications(recipe: Recipe, index: int, keeps_chains: bool) -> Iterator[Recipe]:
    """Freeing the order within a plain chain adds to the size, so only a misjudged word could call for it."""
    yield recipe.without_node(index)
    for twin in recipe.twins_of(index):
        yield recipe.with_merged(index, twin)
    for need in members(needs := recipe.nodes[index].needs):
        if not (keeps_chains and needs == 1 << need and sum(node.needs >> need & 1 for node in recipe.nodes) == 1):
            yield recipe.without_need(index, need)
        if needs != 1 << need and recipe.nodes[-1].needs.bit_count() > 1:
            yield recipe.with_need_left_to_the_end(index, need)
