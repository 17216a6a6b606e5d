"""Short episodes: the ways to a machine's rewards, and those on which a rival disagrees with it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, compress, islice

from rmlearn.learn.budget import SECOND
from rmlearn.learn.results import Way
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome
from rmlearn.model.ways import breadth_first, shortest_escape
from rmlearn.verdicts.changes import Change
from rmlearn.verdicts.places import Node, moves_along
from rmlearn.verdicts.record import Record

Labels = tuple[Label, ...]

_WORK_TO_LIST_THE_PLACES = 0.1 * SECOND
"""Enough for six things in any order. In a larger hierarchy, episodes are cut from the recorded ones."""
_EPISODES_TO_CUT = 4
_WORK_PER_CELL = 25


class Episodes:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._start: Node = record.places.start

    @cached_property
    def _is_searchable(self) -> bool:
        """Whether there is time to visit every place."""
        places = self._record.places

        def onward(node: Node) -> Iterator[tuple[int, Node]]:
            places.budget.check()
            return ((letter, node[label]) for letter, label in enumerate(self._record.plainest_labels()))

        if not places.library.machines[self._record.task].callees:
            return True
        with places.budget.allowing(_WORK_TO_LIST_THE_PLACES):
            return all(breadth_first(self._start, onward))
        return False

    def ways(self) -> tuple[Way, ...]:
        """To the goal, and to each amount that other steps earn. Labels keep only what the machine tests."""
        record = self._record
        if not self._is_searchable:
            goals = (each.labels for each in record.episodes if each.demands.outcome is Outcome.GOAL)
            cut = (_moving(self._start, labels) for labels in islice(goals, _EPISODES_TO_CUT))
            return tuple(Way(self._tested(way), None, is_shortest=False) for way in sorted(cut, key=len)[:1])
        found = chain.from_iterable(map(self._ways_over, record.labels_of_one_episode()))
        ways: dict[float | None, Way] = {}
        for way in sorted(found, key=lambda way: len(way.labels)):
            ways.setdefault(way.reward, way)
        goal = ways.pop(None, None)
        return *filter(None, [goal]), *(way for way in ways.values() if not goal or way.labels != goal.labels)

    def _ways_over(self, labels: Sequence[Label]) -> Iterator[Way]:
        """A shortest one to each step that is paid."""
        paths: dict[Node, Labels] = {self._start: ()}
        for node in (queue := list(paths)):
            for label in labels:
                after, paid = node[label], node.pays[label]
                if after.outcome is Outcome.GOAL:
                    yield Way(self._tested((*paths[node], label)), None)
                if self._record.earns(paid) and after.outcome is not Outcome.DEAD_END:
                    yield Way(self._tested((*paths[node], label)), paid)
                if after not in paths and not after.has_ended:
                    paths[after] = (*paths[node], label)
                    queue.append(after)

    def _tested(self, labels: Labels) -> Labels:
        return tuple(label & self._record.tested for label in labels)

    def disagreement(self, rival: Node, change: Change | None, names: frozenset[str]) -> Labels | None:
        """It ends on the first step on which the two differ. None if there is none, or none was found."""
        if self._is_searchable:
            found = (self._shortest_disagreement(rival, each) for each in self._record.labels_of_one_episode(names))
            return min(filter(None, found), key=len, default=None)
        for labels in islice(self._showing(change, names), _EPISODES_TO_CUT):
            for cut in (_moving(rival, labels), _moving(self._start, labels)):
                if steps := self.steps_until_they_differ(rival, cut):
                    return cut[:steps]
        return None

    def steps_until_they_differ(self, rival: Node, labels: Labels) -> int | None:
        self._record.places.budget.charge(_WORK_PER_CELL * len(labels))
        steps = zip(self._start.along(labels), rival.along(labels), labels, strict=False)
        return next((step for step, each in enumerate(steps, 1) if self._differ(*each)), None)

    def _differ(self, ours: Node, theirs: Node, label: Label) -> bool:
        if ours[label].outcome is not theirs[label].outcome:
            return True
        return self._record.has_rewards and not self._record.leniency.accepts(ours.pays[label], theirs.pays[label])

    def _shortest_disagreement(self, rival: Node, labels: Sequence[Label]) -> Labels | None:
        def onward(pair: tuple[Node, Node]) -> Iterator[tuple[int, tuple[Node, Node] | None]]:
            self._record.places.budget.charge(_WORK_PER_CELL * len(labels))
            self._record.places.budget.check()
            for letter, label in enumerate(labels):
                if self._differ(*pair, label):
                    yield letter, None
                elif not pair[0][label].has_ended:
                    yield letter, (pair[0][label], pair[1][label])

        letters = shortest_escape((self._start, rival), onward)
        return None if letters is None else tuple(map(labels.__getitem__, letters))

    def _showing(self, change: Change | None, names: frozenset[str]) -> Iterator[Labels]:
        """Recorded episodes, with a step put in where it would bring out the change."""
        record = self._record
        if change is None:
            yield from (episode.labels for episode in record.episodes)
            return
        own = record.places.edge_from
        steps = [label for label in record.plainest_labels(names) if change.concerns(label, own(change.frame, label))]
        for index in chain.from_iterable(chain.from_iterable(record.tried[change.frame].values())):
            episode = record.episodes[index]
            for at in record.chances(change, episode)[:1]:
                step = [label for label in steps if record.constants.isdisjoint(label ^ episode.labels[at])][:1]
                yield (*episode.labels[:at], *step, *episode.labels[at:])


def _moving(start: Node, labels: Labels) -> Labels:
    """Without the steps on which the machine stays."""
    return tuple(compress(labels, moves_along(start, labels)))
