"""A machine as arrays over its states, worked out once per label, so that a step costs one look-up."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rmlearn.model.chances import draws
from rmlearn.model.flat import FlatMachine, StepResult
from rmlearn.model.guards import Guard
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome
from rmlearn.rl.shaping import Shaping, check_shaping

_LABELS_TO_REMEMBER = 20_000
"""With many counters, nearly every step is read with other comparisons."""


class Experience(NamedTuple):
    """What one step of the environment would have been in each state of the machine."""

    next_state: NDArray[np.intp]
    reward: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    valid: NDArray[np.bool_]
    """False for final states, and where it is not known whether the environment would have gone on."""


class MachineTable:
    """The steps of a task's `flat` form, from all its states at once. `inner` marks the states that are not final."""

    def __init__(self, flat: FlatMachine[Guard], shaping: Shaping | None = None) -> None:
        check_shaping(shaping)
        self.flat, self.n_states, library = flat, flat.n_states, flat.library
        self.inner = np.array([state in self.flat.stacks for state in range(self.n_states)])
        self._tested = frozenset(library.propositions).union(library.counters.comparisons)
        self._potentials = np.array(shaping.potentials(library, flat.task)) if shaping else np.zeros(self.n_states)
        self._discount = shaping.discount if shaping else 1.0
        self._moves: dict[Label, list[StepResult]] = {}
        self._experience: dict[tuple[Label, bool, bool], Experience] = {}

    def moves(self, label: Label) -> list[StepResult]:
        """From each state, with the machine's own reward."""
        if label not in self._moves and (label := label & self._tested) not in self._moves:
            if len(self._moves) >= _LABELS_TO_REMEMBER:
                self._moves.clear()
                self._experience.clear()
            self._moves[label] = [self.flat.step(state, label) for state in range(self.n_states)]
        return self._moves[label]

    def experience(self, state: int, label: Label, terminated: bool) -> Experience:
        """With shaped rewards. `state` is the actual one, and `terminated` is the environment's word."""
        key = label & self._tested, terminated, terminated and self.moves(label)[state].done
        if key not in self._experience:
            self._experience[key] = self._work_out(self.moves(label), *key[1:])
        return self._experience[key]

    def with_a_draw(self, state: int, label: Label, terminated: bool, drawn: Outcome) -> Experience:
        """For a machine with chances. Only the actual state's draw is known, so any other that makes one is invalid."""
        flat, moves = self.flat, list(self.moves(label))
        moves[state] = flat.step(state, label, drawn)
        experience = self._work_out(moves, terminated, terminated and moves[state].done)
        unknown = [n for n, stack in flat.stacks.items() if n != state and draws(flat.library, stack, label)]
        return experience._replace(valid=experience.valid & ~np.isin(range(self.n_states), unknown))

    def _work_out(self, moves: list[StepResult], terminated: bool, machine_agrees: bool) -> Experience:
        next_state = np.array([move.state for move in moves])
        ends = ~self.inner[next_state]
        potential_after = np.where(ends | terminated, 0, self._potentials[next_state])
        reward = [move.reward for move in moves] + self._discount * potential_after - self._potentials
        # An environment that stops because this task is over might have gone on in another state, or might not.
        return Experience(next_state, reward, ends | terminated, self.inner & ends if machine_agrees else self.inner)
