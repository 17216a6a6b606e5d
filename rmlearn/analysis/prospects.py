"""What the situations of a task with counters are worth to an agent that can choose each step."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from itertools import product

from rmlearn.analysis.charts import Chart, earning_in, least_of, reaches_the_goal, single_steps
from rmlearn.analysis.returns import LONGEST_WAY, Play
from rmlearn.analysis.values import check_discount, check_temperature
from rmlearn.model.branching import TooLarge
from rmlearn.model.ceilings import bounded, combinations
from rmlearn.model.counters import Values
from rmlearn.model.errors import InputError
from rmlearn.model.flat import MAX_FLAT_STATES
from rmlearn.model.library import Library
from rmlearn.model.situations import Product, Situation
from rmlearn.model.states import numbered_states
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome


class Prospects:
    """From the start of a task. Without `pays`, a situation is worth what its distance to the goal says."""

    def __init__(self, library: Library, task: str, labels: Sequence[Label], discount: float, pays: bool) -> None:
        self.chart = chart = Chart(Product(library, task).start, labels)
        self.to_goal, self._discount, self._pays = chart.distances(reaches_the_goal), discount, pays
        self.first = {each.stack[0]: each for each in reversed(chart.depth) if len(each.stack) == 1}
        """For each state of the task's own machine, the situation in which it is reached soonest."""
        if pays:
            self._to_prize = chart.distances(earning_in(library, task)).steps
            self.values = returns_of(chart.depth, labels, discount)
        else:
            self.values = {each: discount ** (steps - 1) for each, steps in self.to_goal.steps.items()}

    def best(self, situation: Situation) -> list[Label]:
        """Far from a reward values round to the same, so of those it keeps the ones that lead nearest to one."""
        if not self._pays:
            return self.to_goal.next_steps(situation)
        steps = {label: situation[label] for label in self.chart.labels}
        gains = {label: move.reward + self._discount * self._value(after) for label, (move, after, _) in steps.items()}
        most = max(gains.values())
        best = {label: steps[label][1] for label in gains if math.isclose(gains[label], most)}
        far = {label: 0 if after is None else self._to_prize.get(after, math.inf) for label, after in best.items()}
        return least_of([label for label in best if far[label] == min(far.values())])

    def _value(self, situation: Situation | None) -> float:
        return 0.0 if situation is None else self.values.get(situation, 0.0)

    def play(self) -> Play | None:
        """None if the task pays only at the goal, or the play is too long to list."""
        labels: list[Label] = []
        visited: dict[Situation | None, int] = {}
        situation: Situation | None = self.chart.start
        while situation is not None and situation not in visited:
            if not self._pays or len(labels) > LONGEST_WAY or situation not in self.values:
                return None
            visited[situation] = len(labels)
            labels.append(self.best(situation)[0])
            situation = situation[labels[-1]][1]
        loop = visited.get(situation, len(labels))
        return Play(tuple(labels[:loop]), tuple(labels[loop:]))


class Potentials:
    """A value for each of the runner's states with any values of the counters, if one thing happens at a time.

    Counters that can go further than there is room for count as full. Raises TooLarge if that is not enough.
    """

    def __init__(self, library: Library, task: str, discount: float, temperature: float) -> None:
        check_discount(discount)
        check_temperature(temperature)
        self._places, own = numbered_states(library, task).table().places, library.counters_of([task])
        stacks = [place for place in self._places if not isinstance(place, Outcome)]
        for counters in (bounded(own), bounded(own, 1)):
            if (size := len(stacks) * combinations(counters)) <= MAX_FLAT_STATES:
                break
        else:
            raise TooLarge(
                f"shaping needs a value for each state, but with its counters {task!r} has {size:,} states, and the "
                f"limit is {MAX_FLAT_STATES:,}"
            )
        self._counters, known = counters, Product(library, task, counters).known
        grid = product(stacks, product(*(range(1 + (most or 0)) for most in counters.maxima.values())))
        found = returns_of([known(*each) for each in grid], single_steps(library, task), discount, temperature)
        self._values = {(situation.stack, situation.values_held): value for situation, value in found.items()}

    def at(self, values: Values) -> list[float]:
        """By state. Final ones are worth 0."""
        values = self._counters.clipped(values)
        return [0.0 if isinstance(place, Outcome) else self._values[place, values] for place in self._places]


def returns_of(
    situations: Collection[Situation], labels: Sequence[Label], discount: float, temperature: float = 0
) -> dict[Situation, float]:
    """Value iteration, in arrays since there may be thousands. An end, and any situation not given, is worth 0."""
    import numpy as np

    rows: dict[Situation | None, int] = {situation: row for row, situation in enumerate(situations, 1)}
    targets = np.array([[rows.get(each[label][1], 0) for each in situations] for label in labels])
    rewards = np.array([[each[label][0].reward for each in situations] for label in labels])
    values = np.zeros(len(rows) + 1)
    while True:
        with np.errstate(all="ignore"):
            gains = rewards + discount * values[targets]
            best = gains.max(axis=0)
            if temperature:
                best += temperature * np.log1p(np.expm1((gains - best) / temperature).mean(axis=0))
        if not np.isfinite(best).all():
            raise InputError("the rewards are too large to add up")
        is_settled, values[1:] = (np.abs(best - values[1:]) <= 1e-12 * np.abs(best) + 1e-200).all(), best
        if is_settled:
            return dict(zip(situations, best.tolist(), strict=True))
