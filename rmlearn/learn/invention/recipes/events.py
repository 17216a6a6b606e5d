"""The guards that a recipe's nodes may wait for: propositions, and pairs of them where those are not enough."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, permutations

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.data.arrays import Array, presence
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.invention.recipes.recipe import Recipe
from rmlearn.learn.invention.recipes.timeline import Timeline
from rmlearn.model.guards import Guard


def table_of(events: Sequence[Guard], sample: Sample) -> Array:
    """By event and letter, whether it holds."""
    holds = dict(zip(sample.propositions, presence(sample), strict=True))
    table = np.zeros((len(events), len(sample.alphabet)), bool)
    for row, event in zip(table, events, strict=True):
        for term in event.terms:
            row |= np.all([holds[name] == value for name, value in term.literals.items()], axis=0)
    return table


class Events:
    def __init__(self, sample: Sample) -> None:
        goals = sample.goals[
            :: len(sample.goals) // tuning.GOALS_THAT_SHOW_EVENTS + 1 if sample.max_wrong_traces else 1
        ][: tuning.GOALS_THAT_SHOW_EVENTS]
        self._letters = np.fromiter(chain.from_iterable(goals), int)
        self._goal, self._goals = np.repeat(np.arange(len(goals)), list(map(len, goals))), len(goals)
        self._nearly_all = 1 - sample.doubtful_goals / len(sample.goals)
        self._holds = dict(zip(sample.propositions, presence(sample), strict=True))
        options = ((Guard.of({name: True}), letters) for name, letters in self._holds.items())
        self.singles = self._shown(options, tuning.LEAST_SHARE_FOR_AN_EVENT)

    def conjunctions(self) -> list[Guard]:
        """A proposition with or without another, where the goals all show that."""
        names, holds = (
            [name for event in self.singles[: tuning.MOST_EVENTS_TO_PAIR] for name in event.propositions],
            self._holds,
        )
        pairs = (
            (Guard.of({a: True, b: value}), holds[a] & (holds[b] == value))
            for a, b in permutations(names, 2)
            if (holds[a] & holds[b]).any() and (holds[a] & ~holds[b]).any()
            for value in (True, False)
        )
        return self._shown(pairs, self._nearly_all)

    def _shown(self, options: Iterable[tuple[Guard, Array]], least_share: float) -> list[Guard]:
        """Those that most goals show come first, and among them the rarest."""
        times = {event: np.bincount(self._goal, holds[self._letters], self._goals) for event, holds in options}
        share = {event: np.count_nonzero(each) / len(each) for event, each in times.items()}
        shown = (event for event in times if share[event] >= least_share)
        return sorted(shown, key=lambda event: (-share[event], times[event].sum()))[: tuning.MOST_EVENTS]


def alternatives(events: Sequence[Guard], recipe: Recipe, timeline: Timeline) -> list[Guard]:
    """Pairs of which every goal shows one or the other in the time that it has for some node, or just before that.

    Each event is in one pair at most.
    """
    goals = np.flatnonzero(timeline.is_goal & (timeline.earliest(recipe)[-1] < timeline.never))
    earliest = timeline.earliest(recipe, goals)
    evidence = np.zeros((len(events), len(events)))
    for node, *ends in zip(recipe.nodes, *timeline.latest(recipe, goals), strict=True):
        first = timeline.after[:, timeline.ready(node.needs, earliest, timeline.start[goals])]
        for lacks in ((first >= end).astype(np.float32) for end in ends):
            by_chance = np.outer(lacks.sum(axis=1), lacks.sum(axis=1)) / max(1, len(goals))
            evidence = np.maximum(evidence, by_chance * (lacks @ lacks.T == 0))
    pairs = []
    while evidence.max() >= tuning.LEAST_GOALS_WITH_NEITHER:
        pair = list(divmod(int(evidence.argmax()), len(events)))
        pairs.append(events[pair[0]] | events[pair[1]])
        evidence[pair] = evidence[:, pair] = 0
    return pairs
