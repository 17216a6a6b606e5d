"""Labelled traces of a task with counters.

An agent heads for the goal or the next reward, and strays more in some episodes than in others. Now and then it does
one thing many times over, so that stocks fill up and timers run out. Episodes are its ways, whole or spoiled.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from random import Random

from rmlearn.analysis.charts import Chart, Distances, earning_in, reaches_the_goal, single_steps
from rmlearn.analysis.walks import STROLL, Spot, Walk, Walker
from rmlearn.model.ceilings import bounded
from rmlearn.model.library import Library
from rmlearn.model.situations import Product, Situation
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

_MOST_STRAYING, _CHANCE_OF_HASTE = 0.7, 0.25
_CHANCE_OF_A_BURST, _LONGEST_BURST = 0.15, 50
_SITUATIONS_TO_REMEMBER = 50_000


class CountingWalker(Walker):
    def __init__(self, library: Library, task: str, labels: Sequence[Label] | None, rng: Random) -> None:
        steps = single_steps(library, task) if labels is None else list(dict.fromkeys(library.counters.plain(labels)))
        super().__init__(library, task, steps, rng, makes_labels_up=labels is None)
        ceilings = bounded(library.counters_of([task])).maxima.values()
        self._burst = min(_LONGEST_BURST, 2 + max(most or 0 for most in ceilings))
        self._chart_anew()

    def _chart_anew(self) -> None:
        self._product = Product(self._library, self._task)
        chart = Chart(self._product.start, self._labels)
        self._to_die = chart.distances(lambda move: move.outcome is Outcome.DEAD_END)
        self._to_gain = chart.distances(reaches_the_goal)
        if not self._to_gain.steps:
            self._to_gain = chart.distances(earning_in(self._library, self._task))
        self._charted = len(self._product)

    def _beginning(self) -> Spot:
        if len(self._product) > self._charted + _SITUATIONS_TO_REMEMBER:
            self._chart_anew()
        return self._product.start

    def _way(self, start: Spot) -> list[Label]:
        return self._towards(self._to_gain, start)

    def _fatal(self, walk: Walk, way: list[Label]) -> None:
        """It may take many steps to run out of something."""
        self._follow(walk, way[: self._rng.randrange(len(way))])
        if walk.position is not None:
            self._follow(walk, self._towards(self._to_die, walk.position))

    def _towards(self, distances: Distances, start: Spot) -> list[Label]:
        """Off the chart, it goes through the steps of a shortest way from the beginning, which mostly still do."""
        rng, walk = self._rng, Walk(start)
        plan = next(distances.ways(self._product.start), ())
        by_rote, straying = cycle(plan), rng.uniform(0, _MOST_STRAYING) if plan else 1
        patience = rng.randint(2, 6) * (len(plan) + STROLL)
        while isinstance(here := walk.position, Situation) and len(walk.labels) < patience:
            if rng.random() >= straying:
                label = rng.choice(distances.next_steps(here) or [next(by_rote)])
                walk.read(self._too_soon(distances, here, label) or label)
                continue
            label = rng.choice(self._labels)
            for _ in range(rng.randint(1, self._burst) if rng.random() < _CHANCE_OF_A_BURST else 1):
                if walk.position is not None and walk.position[label][0].outcome is not Outcome.DEAD_END:
                    walk.read(label)
            patience -= walk.position is here
        return walk.labels or [self._filler()]

    def _too_soon(self, distances: Distances, here: Situation, label: Label) -> Label | None:
        """Now and then, where this step would reach a price or a constant, the one that should come after it."""
        after = here[label][1]
        if after is None or after.outlook[0] == here.outlook[0] or self._rng.random() >= _CHANCE_OF_HASTE:
            return None
        return self._rng.choice(distances.next_steps(after) or [label])
