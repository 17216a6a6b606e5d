"""The machine's side of `RunMachine`: its step in every state at once, and its advice about labels."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from rmlearn.analysis.charts import single_steps
from rmlearn.analysis.onward import guide_to
from rmlearn.analysis.prospects import Potentials
from rmlearn.analysis.values import values_of
from rmlearn.model.branching import TooLarge
from rmlearn.model.ceilings import bounded, combinations
from rmlearn.model.chances import chances
from rmlearn.model.counters import Values
from rmlearn.model.flat import MAX_FLAT_STATES, StepResult, numbered_step
from rmlearn.model.library import Library
from rmlearn.model.states import numbered_states
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome
from rmlearn.rl.labelling import Info
from rmlearn.rl.shaping import Shaping
from rmlearn.rl.table import Experience, MachineTable

_DISCOUNT_FOR_ADVICE = 0.9
"""It must be below 1, so that a step towards the goal is better than waiting."""
_STATES_TO_REMEMBER = 50_000
"""A vast hierarchy never stops reaching new states."""


def stepper_for(library: Library, task: str, labels: Sequence[Label] | None, shaping: Shaping | None) -> Stepper:
    """`labels` are those that advice is about."""
    if shaping is not None and numbered_states(library, task).table_if_any is None:
        raise TooLarge(f"shaping needs a value for each state, but {task!r} is too large to make flat")
    if library.counters_of([task]):
        return _CountingStepper(library, task, single_steps(library, task) if labels is None else labels, shaping)
    return Stepper(library, task, _least_labels(library, task) if labels is None else labels, shaping)


class Stepper:
    """It is in a `state`, with the `values` of any counters."""

    def __init__(self, library: Library, task: str, labels: Sequence[Label], shaping: Shaping | None) -> None:
        self._library, self._labels, self._counters = library, labels, library.counters_of([task])
        self._states, self._has_chances = numbered_states(library, task), library.machines[task].has_chances
        self._table = None if (flat := self._states.table_if_any) is None else MachineTable(flat, shaping)
        self._worth = [] if flat is None else values_of(flat, _DISCOUNT_FOR_ADVICE)
        self._advice: dict[tuple[int, Values], Info] = {}
        self.reset()

    def reset(self) -> None:
        self.state, self.values = 0, self._counters.start

    def step(
        self, label: Label, terminated: bool, judge: Callable[[], Outcome]
    ) -> tuple[float, Outcome, Experience | None]:
        """The reward with any shaping, the outcome, and unless the states are too many, this step in each.

        `judge` gives the environment's outcome, which decides one that is left to chance.
        """
        state, (read, values) = self.state, self._counters.step(self.values, label)
        drawn = self._drawn(read, judge) if self._has_chances else None
        if self._table is None or drawn:
            (self.state, reward, outcome), experience = (
                numbered_step(self._library, self._states, state, read, drawn),
                None,
            )
        else:
            self.state, _, outcome = self._table.moves(read)[state]
        if self._table is not None:
            plain = (
                self._table.with_a_draw(state, read, terminated, drawn)
                if drawn
                else self._table.experience(state, read, terminated)
            )
            experience = self._with_counters(plain, values)
            reward = float(experience.reward[state])
        self.values = values
        return reward, outcome, experience

    def _drawn(self, label: Label, judge: Callable[[], Outcome]) -> Outcome:
        """A step that has to end the episode is no goal unless the environment says so."""
        place = self._states.place_of(self.state)
        if isinstance(place, Outcome) or len(possible := chances(self._library, place, label)) == 1:
            return Outcome.INCOMPLETE
        return next(outcome for outcome in (judge(), Outcome.INCOMPLETE, Outcome.DEAD_END) if outcome in possible)

    def _with_counters(self, experience: Experience, after: Values) -> Experience:
        return experience

    def advice(self) -> Info:
        if (key := (self.state, self.values)) in self._advice:
            return self._advice[key]
        labels = [] if isinstance(self._states.place_of(self.state), Outcome) else self._labels
        read = {label: self._counters.step(self.values, label)[0] for label in labels}
        moves = {
            label: numbered_step(self._library, self._states, self.state, read[label], Outcome.GOAL) for label in labels
        }
        advice = {"dead_ends": tuple(label for label in labels if moves[label].outcome is Outcome.DEAD_END)}
        if (progress := self._progress(moves)) is not None:
            advice["progress"] = tuple(progress)
        return self._advice.setdefault(key, advice) if len(self._advice) < _STATES_TO_REMEMBER else advice

    def _progress(self, moves: dict[Label, StepResult]) -> list[Label] | None:
        if self._table is None:
            return None
        waiting = self._table.flat.machine.idle_reward + _DISCOUNT_FOR_ADVICE * self._worth[self.state]
        return [
            label
            for label, (after, reward, outcome) in moves.items()
            if outcome is not Outcome.DEAD_END and reward + _DISCOUNT_FOR_ADVICE * self._worth[after] > waiting
        ]


class _CountingStepper(Stepper):
    """Counters follow from the labels alone, so a step changes them in the same way in every state."""

    def __init__(self, library: Library, task: str, labels: Sequence[Label], shaping: Shaping | None) -> None:
        super().__init__(library, task, labels, None)
        self._potentials = Potentials(library, task, shaping.per_edge, shaping.temperature) if shaping else None
        self._discount = shaping.discount if shaping else 1.0
        is_small = self._states.n_states * combinations(bounded(self._counters)) <= MAX_FLAT_STATES
        self._guide = guide_to(library, task) if is_small else None

    def _with_counters(self, experience: Experience, after: Values) -> Experience:
        if self._potentials is None:
            return experience
        before, onward = (np.array(self._potentials.at(values)) for values in (self.values, after))
        gain = self._discount * np.where(experience.terminated, 0, onward[experience.next_state]) - before
        return experience._replace(reward=experience.reward + gain)

    def _progress(self, moves: dict[Label, StepResult]) -> list[Label] | None:
        if self._guide is None:
            return None
        place = self._states.place_of(self.state)
        return [] if isinstance(place, Outcome) else self._guide.onward(place, self.values, list(moves))


def _least_labels(library: Library, task: str) -> list[Label]:
    edges = (edge for name in library.below([task]) for edge in library.machines[name].edges)
    labels = {term.present for edge in edges for term in library.trigger(edge).terms}
    return sorted(labels | {frozenset([name]) for name in library.propositions}, key=sorted)
