"""Soft Q-learning that starts from solved subtasks and learns only the correction.

Adamczyk et al., "Utilizing Prior Solutions for Reward Shaping and Composition in Entropy-Regularized Reinforcement
Learning", AAAI 2023: for a combination F of soft values, the optimum is F + K, where K is the optimum of a corrective
task whose reward is F's Bellman error and whose prior policy is F's. F's soft value plus K's under that prior is the
soft value of F + K, so one backup of K is one ordinary backup of the sum.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rmlearn.model.errors import InputError
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine
from rmlearn.model.stacks import Fork, Stack
from rmlearn.model.traces import Outcome
from rmlearn.rl.agents.flat import QAgent
from rmlearn.rl.agents.tabular import Learning, Values
from rmlearn.rl.episodes import Task
from rmlearn.rl.shaping import Shaping


class _Part(NamedTuple):
    """In some state of the task, a subtask stands at `place`, and what follows it is worth `weight`."""

    agent: SoftQAgent
    place: int
    weight: float


class SoftQAgent(QAgent):
    """Straying from a uniform policy costs `temperature` per nat. `values` is `combination` plus `learned`.

    `subtasks` are agents that have learned machines which this task calls. They should learn no more after this.
    """

    def __init__(
        self,
        task: Task,
        library: Library,
        learning: Learning | None = None,
        *,
        temperature: float = 1e-4,
        subtasks: Iterable[SoftQAgent] = (),
        counterfactual: bool = True,
        shaping: Shaping | None = None,
    ) -> None:
        solved = {agent.task.name: agent for agent in subtasks}
        super().__init__(task, library, learning, counterfactual=counterfactual, shaping=shaping)
        if not temperature > 0:
            raise InputError(f"the temperature must be above 0, not {temperature}. At 0, use QAgent")
        if solved and library.counters_of([task.name]):
            raise InputError(f"subtasks= does not work with the counters of {task.name!r}, which are unrolled")
        library = self.table.flat.library
        callees = library.machines[task.name].callees
        if strays := sorted(solved.keys() - set(callees)):
            raise InputError(f"{task.name!r} does not call {strays[0]!r}. It calls {list(callees)}")
        self.temperature = temperature
        typical = {name: agent.typical_value() for name, agent in solved.items()}
        typical = dict.fromkeys(callees, max(typical.values(), default=0)) | typical
        ahead = _worth_ahead(library.machines[task.name], typical) if solved else {}
        self._parts = [
            [] if isinstance(place, Outcome) else list(_parts(library, place, solved, typical, ahead))
            for place in self.table.flat.places
        ]
        self._combinations: dict[Hashable, Values] = {}

    def values(self, state: Hashable) -> Values:
        return self.combination(state) + self.learned[state]

    def combination(self, state: Hashable) -> Values:
        """For each action and state of the machine, the best of the subtasks that are under way or could start."""
        if state not in self._combinations:
            combined = self._combinations[state] = np.zeros_like(self.learned[state])
            for place, parts in enumerate(self._parts):
                if parts:
                    combined[:, place] = np.max([p.weight * p.agent.values(state)[:, p.place] for p in parts], axis=0)
        return self._combinations[state]

    def typical_value(self) -> float:
        """At the start of the task, as a mean over the states that the agent has met."""
        return sum(float(self._best(self.values(state)[:, 0])) for state in self.learned) / (len(self.learned) or 1)

    def _best(self, values: Values) -> Values:
        soft: Values = np.logaddexp.reduce(values / self.temperature, axis=0) - np.log(len(values))
        return self.temperature * soft


def _parts(
    library: Library, stack: Stack, solved: dict[str, SoftQAgent], typical: dict[str, float], ahead: dict[str, float]
) -> Iterator[_Part]:
    own, called = stack[0], stack[1:]
    if called or isinstance(own, Fork):
        calls = [(own.state, own.branches if isinstance(own, Fork) else (called,))]
    else:
        edges = library.machines[own.machine].outgoing[own.state]
        calls = [(edge.target, library.start_branches(edge)) for edge in edges]
    for state, branches in calls:
        for branch in branches:
            if agent := solved.get(branch[0].machine):
                others = math.prod(typical[other[0].machine] for other in branches if other != branch)
                yield _Part(agent, agent.table.flat.number[branch], others * ahead[state])


def _worth_ahead(machine: Machine, typical: dict[str, float]) -> dict[str, float]:
    """For each of the machine's own states, the product of typical values along the best way to the goal."""
    worth = {state: float(state == machine.accepting) for state in machine.states}
    for _ in machine.states:
        for edge in machine.edges:
            own = math.prod(map(typical.__getitem__, edge.callees)) if edge.call else max(typical.values(), default=0)
            worth[edge.source] = max(worth[edge.source], own * worth[edge.target])
    return worth
