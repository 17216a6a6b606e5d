"""Short episodes of a task with counters. Their comparisons come from the steps before, so each one can happen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import sub

from rmlearn.analysis.charts import Aim, Chart, reaches_the_goal
from rmlearn.learn.results import Way
from rmlearn.model.ceilings import tight
from rmlearn.model.counters import Values
from rmlearn.model.situations import Product
from rmlearn.model.steps import Label
from rmlearn.model.sweeps import Outlook, Sweep, outlook_of
from rmlearn.model.traces import Outcome
from rmlearn.model.ways import letters_of
from rmlearn.verdicts.disagreements import Episodes, Labels
from rmlearn.verdicts.places import Node
from rmlearn.verdicts.record import Record
from rmlearn.verdicts.recounting import Recounted

_STEPS_TO_SWEEP, _COUNTERS_THAT_HALVE_THEM = 16_000, 4
"""For each rival. One that differs only further off than this reaches is taken not to."""
_WORK_PER_CELL = 30
_Spot = tuple[Node, Node, Values] | None
"""The machine, a rival, and the machine's counters. None stands for a step on which the two differ."""


class CountedEpisodes(Episodes):
    _is_searchable = True

    def __init__(self, record: Record) -> None:
        super().__init__(record)
        self._counters = tight(record.places.counters)
        self._outlook = outlook_of(self._counters)

    def _ways_over(self, labels: Sequence[Label]) -> Iterator[Way]:
        record = self._record
        machine, start = record.places.library.machines[record.task], Product(record.places.library, record.task).start
        amounts = (machine.reward_of(edge) for edge in machine.edges if edge.target != machine.accepting)
        aims: dict[float | None, Aim] = {None: reaches_the_goal} if machine.accepting else {}
        aims |= {amount: _paying(amount) for amount in amounts if record.earns(amount)}
        for amount, aim in aims.items():
            record.places.budget.check()
            chart = Chart(start, labels, until=aim)
            if way := next(chart.distances(aim).ways(start), None):
                yield Way(self._tested(way), amount, is_shortest=len(way) <= chart.exhaustive_to + 1)

    def _shortest_disagreement(self, rival: Node, labels: Sequence[Label]) -> Labels | None:
        def onward(spot: _Spot) -> Iterator[tuple[int, _Spot]]:
            assert spot is not None
            ours, theirs, values = spot
            self._record.places.budget.charge(_WORK_PER_CELL * len(labels))
            self._record.places.budget.check()
            for letter, label in enumerate(labels):
                read, after = self._counters.step(values, label)
                if self._differ(ours, theirs, read):
                    yield letter, None
                elif not ours[read].has_ended:
                    yield letter, (ours[read], theirs[read], after)

        first: _Spot = self._start, rival, self._counters.start
        steps = int(_STEPS_TO_SWEEP / (1 + len(self._counters.maxima) / _COUNTERS_THAT_HALVE_THEM))
        for layer in (sweep := Sweep(first, onward, self._outlook_at, steps, len(labels))):
            if None in layer:
                return self._counters.labels(map(labels.__getitem__, letters_of(sweep.ways[None])))
        return None

    def _outlook_at(self, spot: _Spot) -> Outlook:
        """Other counters show only after their values have parted, which may be at a maximum that is far up."""
        if spot is None:
            return None, float("inf")
        ours, theirs, values = spot
        kind, promise = self._outlook(values)
        if not isinstance(theirs, Recounted):
            return (ours, theirs, kind), promise
        gaps = tuple(map(sub, values, theirs.held))
        return (ours, kind, gaps), promise + len(values) * any(gaps)


def _paying(amount: float) -> Aim:
    return lambda move: move.reward == amount and move.outcome is Outcome.INCOMPLETE
