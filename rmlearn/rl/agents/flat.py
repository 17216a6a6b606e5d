"""Q-learning on pairs of an environment's state and a machine's."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from rmlearn.model.chances import refuse_chances
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.errors import InputError
from rmlearn.model.flattening import flatten
from rmlearn.model.library import Library, require_library
from rmlearn.model.states import numbered_states
from rmlearn.rl.agents.tabular import Learning, Values, choose
from rmlearn.rl.episodes import Episode, Task
from rmlearn.rl.shaping import Shaping
from rmlearn.rl.table import Experience, MachineTable


class QAgent:
    """Learns from the rewards of the machine that is named like the task.

    With `counterfactual`, each step teaches every state of the machine (CRM, Toro Icarte et al., JAIR 2022).
    Counters are unrolled into states, as by `flatten`.
    """

    def __init__(
        self,
        task: Task,
        library: Library,
        learning: Learning | None = None,
        *,
        counterfactual: bool = True,
        shaping: Shaping | None = None,
    ) -> None:
        require_library(library)
        refuse_chances(library, [library.task(task.name)], "A tabular agent")
        if library.counters_of([library.task(task.name)]):
            library = flatten(library, task.name)
        self.task, self.table = task, MachineTable(numbered_states(library, task.name).table(), shaping)
        self._labeller = Labeller.of(library, task.name)
        self.learning = learning = learning or Learning()
        if shaping and shaping.discount != learning.discount:
            raise InputError(f"shaping needs the agent's discount, {learning.discount}, not {shaping.discount}")
        self._counterfactual, self._rng = counterfactual, random.Random(learning.seed)
        initial = np.full((len(task.actions), self.table.n_states), float(learning.initial_value))
        self.learned: defaultdict[Hashable, Values] = defaultdict(initial.copy)

    def values(self, state: Hashable) -> Values:
        """By action, then by state of the machine."""
        return self.learned[state]

    def play(self, episode: Episode, learn: bool = True) -> None:
        """Act until the episode or the machine ends. Without `learn`, act greedily and change nothing."""
        episode.label_with(self._labeller)
        place, has_ended = 0, False
        epsilon = self.learning.epsilon if learn else 0
        while not (episode.is_over or has_ended):
            state = episode.state
            action = choose(self.values(state)[:, place].tolist(), epsilon, self._rng)
            label = episode.step(action)
            if learn:
                experience = self.table.experience(place, label, episode.terminated)
                if self._counterfactual:
                    self._learn_everywhere(state, action, episode.state, experience)
                else:
                    self._learn_here(state, action, episode.state, experience, place)
            place, _, _ = move = self.table.moves(label)[place]
            has_ended = move.done

    def _best(self, values: Values) -> Values:
        """The value of a state, from those of its actions along the first axis."""
        best: Values = values.max(axis=0)
        return best

    def _learn_everywhere(self, state: Hashable, action: int, after: Hashable, step: Experience) -> None:
        onward = self._best(self.values(after))[step.next_state] * ~step.terminated
        error = step.reward + self.learning.discount * onward - self.values(state)[action]
        self.learned[state][action] += self.learning.rate * error * step.valid

    def _learn_here(self, state: Hashable, action: int, after: Hashable, step: Experience, place: int) -> None:
        onward = 0 if step.terminated[place] else self._best(self.values(after)[:, step.next_state[place]])
        error = step.reward[place] + self.learning.discount * onward - self.values(state)[action, place]
        self.learned[state][action, place] += self.learning.rate * error
