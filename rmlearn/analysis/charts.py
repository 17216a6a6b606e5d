"""Ways through a task with counters, found among the situations that a sweep can afford to list."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from rmlearn.analysis.cases import usual_labels
from rmlearn.analysis.possibility import Possibility
from rmlearn.analysis.witnesses import plainness
from rmlearn.model.library import Library
from rmlearn.model.running import Move
from rmlearn.model.situations import Situation
from rmlearn.model.steps import Label
from rmlearn.model.sweeps import Sweep
from rmlearn.model.traces import REWARD_TOLERANCE, Outcome
from rmlearn.model.ways import distances_to

_STEPS_TO_SWEEP = 30_000
"""About a second's work, if all are needed."""

Aim = Callable[[Move], bool]
"""Whether a step is the one that a way is to end with."""


def reaches_the_goal(move: Move) -> bool:
    return move.outcome is Outcome.GOAL


def earning_in(library: Library, task: str) -> Aim:
    """A step that pays more than an idle one, and is no dead end."""
    idle = library.machines[task].idle_reward + REWARD_TOLERANCE
    return lambda move: move.reward > idle and move.outcome is not Outcome.DEAD_END


def single_steps(library: Library, task: str) -> list[Label]:
    """One thing at a time: the empty label, each proposition alone, and the least for each edge and each effect."""
    counters, possible = library.counters_of([task]), Possibility((library, [task]))
    least = [*(effect.when.present for effect in counters.effects), *(frozenset([name]) for name in counters.inputs)]
    return steps_among(library, task, [*usual_labels(library, [task]), *map(possible.nearest, counters.plain(least))])


def steps_among(library: Library, task: str, labels: Sequence[Label]) -> list[Label]:
    """Of the labels that the task reads alike, the plainest. They hold no comparisons."""
    read, plain = library.read_by([task]), library.counters.plain(labels)
    return sorted({label & read: label for label in sorted(plain, key=plainness)[::-1]}.values(), key=plainness)


def least_of(labels: Sequence[Label]) -> list[Label]:
    """Without those that only add propositions to another."""
    return [label for label in labels if not any(other < label for other in labels)]


class Chart:
    """The situations that follow from a start, each with its `depth`. It stops at the depth where an aim is met."""

    def __init__(self, start: Situation, labels: Sequence[Label], until: Aim | None = None) -> None:
        self.start, self.labels, self.depth = start, labels, dict[Situation, int]()
        sweep = Sweep(start, self._onward, attrgetter("outlook"), _STEPS_TO_SWEEP, len(labels))
        for depth, layer in enumerate(sweep):
            self.depth |= dict.fromkeys(layer, depth)
            if until and any(self._meets(situation, until) for situation in layer):
                break
        self.exhaustive_to = sweep.exhaustive_to

    def _onward(self, situation: Situation) -> Iterator[tuple[int, Situation]]:
        steps = (situation[label][1] for label in self.labels)
        return ((letter, after) for letter, after in enumerate(steps) if after is not None)

    def _meets(self, situation: Situation, aim: Aim) -> bool:
        return any(aim(situation[label][0]) for label in self.labels)

    def distances(self, aim: Aim) -> Distances:
        nearest = {situation: 1 for situation in self.depth if self._meets(situation, aim)}
        steps = ((situation, after) for situation in self.depth for _, after in self._onward(situation))
        return Distances(self.labels, aim, distances_to(nearest, steps))


class Distances:
    """`steps` has the fewest that are known to meet the aim, for each situation from which a way is known."""

    def __init__(self, labels: Sequence[Label], aim: Aim, steps: dict[Situation, int]) -> None:
        self.labels, self.aim, self.steps = labels, aim, steps

    def leads_on(self, situation: Situation, label: Label) -> bool:
        move, after, _ = situation[label]
        return self.aim(move) or (after in self.steps and self.steps[after] < self.steps.get(situation, 0))

    def next_steps(self, situation: Situation) -> list[Label]:
        return least_of([label for label in self.labels if self.leads_on(situation, label)])

    def ways(self, start: Situation) -> Iterator[tuple[Label, ...]]:
        """Depth first."""
        way: list[Label] = []
        open_steps = [(start, iter(self.next_steps(start)))]
        while open_steps:
            situation, labels = open_steps[-1]
            if (label := next(labels, None)) is None:
                open_steps.pop()
                continue
            way[len(open_steps) - 1 :] = [label]
            move, after, _ = situation[label]
            if after is None or self.aim(move):
                yield tuple(way)
            else:
                open_steps.append((after, iter(self.next_steps(after))))


class Planner(Distances):
    """It searches from each situation that it is asked about, unless that lies on a way which it has found before."""

    def __init__(self, labels: Sequence[Label], aim: Aim) -> None:
        super().__init__(labels, aim, {})
        self._hopeless: set[Situation] = set()

    def steps_left(self, situation: Situation) -> int | None:
        if situation not in self.steps and situation not in self._hopeless:
            chart = Chart(situation, self.labels, until=self.aim)
            found = chart.distances(self.aim).steps
            if situation not in found:
                self._hopeless.update(chart.depth)
            for each, steps in found.items():
                if chart.depth[each] + steps == found[situation]:
                    self.steps[each] = min(steps, self.steps.get(each, steps))
        return self.steps.get(situation)
