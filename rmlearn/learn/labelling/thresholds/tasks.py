"""One task's sketch, from the raw traces that it is searched on to the machine that the learner starts from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rmlearn.learn.budget import Budget, Clock, Stopped
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.assembly import assemble, named_rules
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, STAY, NumberedRule, renumbered, size
from rmlearn.learn.labelling.thresholds.kernel import DEAD_END, GOAL
from rmlearn.learn.labelling.thresholds.scoring import TINY
from rmlearn.learn.labelling.thresholds.search import Search
from rmlearn.learn.labelling.thresholds.sketches import OTHERWISE, Cut, Literal, states_of, with_cut
from rmlearn.learn.labelling.thresholds.steps import Episode, Steps
from rmlearn.learn.request import Request
from rmlearn.model.definitions.thresholds import Threshold
from rmlearn.model.errors import InputError
from rmlearn.model.machines import Fit, Machine
from rmlearn.model.trace_order import in_own_order
from rmlearn.model.traces import Trace

MOST_STEPS = 50_000
"""Of one trace. The search takes as much time and memory for one long trace as for 64 of them."""


class Place(NamedTuple):
    """A cut by the name of its reading, since tasks may have different readings."""

    reading: str
    value: float


class Task:
    """All but `episodes` is there only once `search` has run."""

    def __init__(self, traces: Sequence[Trace], request: Request) -> None:
        self._request = request
        if longest := next((trace for trace in traces if len(trace.labels) > MOST_STEPS), None):
            raise InputError(
                f"{longest.origin}: the trace has {len(longest.labels):,} steps, but thresholds are learned from "
                f"traces of up to {MOST_STEPS:,}"
            )
        traces = in_own_order(traces)
        plain = [trace.with_labels(trace.labels) for trace in traces]
        self._data = TaskData(plain, request.leniency, request.clock, request.fatal)
        self._readings = sorted({name for trace in traces for name in trace.numbers})
        episodes = [
            Episode(word, [np.asarray(trace.numbers[name])[: len(word.letters)] for name in self._readings])
            for trace, word in zip(traces, map(self._data.word, plain), strict=True)
            if word and word.letters and self._readings
        ]
        self.episodes = sorted(episodes, key=lambda each: (each.word, each.readings[0].tobytes()))

    def search(self, known: Sequence[Place], clock: Clock) -> None:
        """Cuts that other tasks need are likely to matter here too."""
        sample, request = self._data.sample, self._request
        cuts = [self._cut(place) for place in known if place.reading in self._readings]
        self._search = Search(Steps(self.episodes, sample), sample, cuts, budget := Budget(clock), request)
        with suppress(Stopped):
            self._search.run()
        budget.clock = request.clock

    @property
    def cuts(self) -> list[Place]:
        return list(map(self._place, self._search.judge.reading_cuts(self._search.best)))

    def sides(self) -> Iterator[tuple[Place, bool]]:
        """For each literal, whether things happen above its cut. A rule that does nothing keeps them from happening."""
        sketch = self._search.best
        for (_, when, target), marks in zip(sketch, self._search.judge.verdicts(sketch), strict=False):
            acts = bool(target != STAY or marks.any())
            yield from ((self._place(cut), above == acts) for cut, above in when if cut.feature < len(self._readings))

    def values(self, reading: str) -> Array:
        return self._search.judge.steps.distinct(self._readings.index(reading))

    def harmless(self, place: Place, values: Array) -> Array:
        """Whether the sketch makes as many errors with the cut at each of these."""
        judge, sketch = self._search.judge, self._search.best
        losses = judge.losses_at(sketch, self._cut(place), values)
        return np.abs(losses - judge.loss(sketch)) < TINY

    def move(self, place: Place, value: float) -> None:
        if place in self.cuts:
            self._search.best = with_cut(self._search.best, cut := self._cut(place), Cut(cut.feature, value))

    def machine(self, thresholds: Mapping[Place, Threshold]) -> Machine | None:
        """None unless the sketch fits. It has no rewards, since the learner takes only its rules."""
        if not self._search.fits:
            return None
        propositions, sketch = self._data.sample.propositions, self._search.best
        names = [*propositions, *dict.fromkeys(thresholds[cut].name for cut in self.cuts)]

        def mask(when: Sequence[Literal], present: bool) -> int:
            return sum({1 << names.index(name) for name, holds in map(named, when) if holds == present})

        def named(literal: Literal) -> tuple[str, bool]:
            if literal.cut.feature >= len(self._readings):
                return propositions[literal.cut.feature - len(self._readings)], literal.above
            threshold = thresholds[self._place(literal.cut)]
            return threshold.name, threshold.above == literal.above

        rules = []
        for (source, when, target), marks in zip(sketch, self._search.judge.verdicts(sketch), strict=False):
            onward = ACCEPT if marks[GOAL] else REJECT if marks[DEAD_END] else target
            for state in range(states_of(sketch)) if source == OTHERWISE else [source]:
                rules.append(NumberedRule(state, mask(when, True), mask(when, False), None, onward))
        spelt = named_rules(candidate := renumbered(tuple(rules)), names)
        return replace(assemble(spelt, {}), fit=Fit("size", size(candidate), 0, "all", (), spelt))

    def _place(self, cut: Cut) -> Place:
        return Place(self._readings[cut.feature], cut.value)

    def _cut(self, place: Place) -> Cut:
        return Cut(self._readings.index(place.reading), place.value)
