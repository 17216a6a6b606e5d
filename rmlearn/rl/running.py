"""The product of an environment and a machine, as an environment."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import gymnasium
import numpy as np

from rmlearn.analysis.values import state_values
from rmlearn.model.flat import FlatMachine
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library
from rmlearn.model.traces import Label, Outcome, Step, as_label
from rmlearn.rl.judging import GoalTest, Judge
from rmlearn.rl.labelling import Info, Labelling, label_in_info
from rmlearn.rl.resets import ResetCheck
from rmlearn.rl.shaping import Shaping
from rmlearn.rl.table import MachineTable

_DISCOUNT_FOR_ADVICE = 0.9
"""It must be below 1, so that a step towards the goal is better than waiting."""


class RunMachine(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Observes `{"observation": ..., "machine": state}`, pays the machine's reward, and ends when either side does.

    In `info`, `progress` and `dead_ends` hold those of `labels` that would now be better than waiting, or fatal. By
    default the labels are each proposition alone, and the least that satisfies each guard.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        library: Library,
        labelling: Labelling = label_in_info,
        *,
        task: str | None = None,
        is_goal: GoalTest | None = None,
        shaping: Shaping | None = None,
        labels: Iterable[Step] | None = None,
    ) -> None:
        self._table = MachineTable(library, task, shaping)
        task = library.task(task)
        self._labels = _least_labels(self._table.flat) if labels is None else list(dict.fromkeys(map(as_label, labels)))
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            library=library,
            labelling=labelling,
            task=task,
            is_goal=is_goal,
            shaping=shaping,
            labels=self._labels,
            _disable_deepcopy=True,
        )
        super().__init__(env)
        self._resets = ResetCheck(env, "RunMachine")
        self.observation_space = gymnasium.spaces.Dict(
            observation=env.observation_space, machine=gymnasium.spaces.Discrete(self._table.n_states)
        )
        self._labelling, self._judge, self._state = labelling, Judge(is_goal), 0
        values = state_values(library, task, discount=_DISCOUNT_FOR_ADVICE)
        idle_reward = library.machines[task].idle_reward
        self._advice = [self._advise(state, values, idle_reward) for state in range(self._table.n_states)]

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._state = 0
        self._resets.reset()
        # A vector environment batches the infos of resets and steps together, so a key must keep its type.
        return self._observe(observation), info | self._advice[0] | {"label": frozenset()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        observation, env_reward, terminated, truncated, info = self.env.step(action)
        self._resets.step(terminated or truncated)
        label, state = as_label(self._labelling(observation, action, info)), self._state
        experience = self._table.experience(state, label, bool(terminated))
        self._state, _, outcome = self._table.moves(label)[state]
        # Any step may be the last, since a time limit outside this wrapper can truncate it.
        info = info | {"is_success": self._is_success(outcome, terminated, float(env_reward), info)}
        info = info | self._advice[self._state]
        info |= {
            "label": label,
            "outcome": outcome,
            "env_reward": float(env_reward),
            "counterfactual": {name: array.copy() for name, array in experience._asdict().items()},
        }
        reward, terminated = float(experience.reward[state]), bool(experience.terminated[state])
        return self._observe(observation), reward, terminated, truncated, info

    def _is_success(self, outcome: Outcome, terminated: bool, env_reward: float, info: Info) -> bool:
        """The sign of a reward is only a guess, so the machine's verdict comes before it."""
        verdict = self._judge.verdict(terminated, env_reward, info)
        if outcome is not Outcome.INCOMPLETE and (verdict is None or not terminated):
            return outcome is Outcome.GOAL
        return bool(self._judge.guess(env_reward) if terminated and verdict is None else verdict)

    def _observe(self, observation: Any) -> dict[str, Any]:
        return {"observation": observation, "machine": np.int64(self._state)}

    def _advise(self, state: int, values: list[float], idle_reward: float) -> Info:
        progress, dead_ends = [], []
        for label in self._labels if self._table.inner[state] else ():
            after, reward, outcome = self._table.moves(label)[state]
            if outcome is Outcome.DEAD_END:
                dead_ends.append(label)
            elif reward + _DISCOUNT_FOR_ADVICE * values[after] > idle_reward + _DISCOUNT_FOR_ADVICE * values[state]:
                progress.append(label)
        return {"progress": tuple(progress), "dead_ends": tuple(dead_ends)}


def _least_labels(flat: FlatMachine[Guard]) -> list[Label]:
    labels = {term.present for own in flat.transitions for transition in own for term in transition.when.terms}
    return sorted(labels | {frozenset([name]) for name in flat.library.propositions}, key=sorted)
