"""Tasks and their episodes as the agents see them: states, labels and an outcome, and nothing else."""

from __future__ import annotations

import traceback
from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import gymnasium
import numpy as np

from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.errors import InputError
from rmlearn.model.steps import Label, as_label, as_params, reward_of
from rmlearn.model.traces import Outcome, Trace
from rmlearn.rl.judging import GoalTest, Judge
from rmlearn.rl.labelling import Labelling, Naming, label_in_info, params_in_info


@dataclass(frozen=True)
class Task:
    """An environment with discrete actions, and how to read it. Episodes are cut off after `max_steps`."""

    name: str
    env: gymnasium.Env[Any, Any]
    labelling: Labelling = label_in_info
    _: KW_ONLY
    is_goal: GoalTest | None = None
    max_steps: int = 1000
    params: Naming = params_in_info

    def __post_init__(self) -> None:
        if not (self.name and isinstance(self.name, str)) or not isinstance(self.env, gymnasium.Env):
            raise InputError(f"a Task takes a name and then a Gymnasium environment, not {self.name!r}, {self.env!r}")
        if not isinstance(self.env.action_space, gymnasium.spaces.Discrete):
            raise InputError(f"tabular agents need Discrete actions, but {self.name!r} has {self.env.action_space}")
        if not (callable(self.labelling) and (self.is_goal is None or callable(self.is_goal))):
            raise InputError(f"labelling and is_goal must be functions, not {self.labelling!r} and {self.is_goal!r}")
        if not isinstance(self.max_steps, Real) or self.max_steps < 1:
            raise InputError(f"max_steps must be at least 1, not {self.max_steps!r}")

    @cached_property
    def judge(self) -> Judge:
        """One for all episodes, since what their steps paid decides whether a reward's sign can be trusted."""
        return Judge(self.is_goal)

    @property
    def actions(self) -> range:
        space = self.env.action_space
        assert isinstance(space, gymnasium.spaces.Discrete)
        return range(space.start, space.start + space.n)


class Episode:
    """Resets the task's environment. `state` is the observation in a form that can index a table."""

    def __init__(self, task: Task, seed: int | None = None) -> None:
        self.task, self._actions = task, task.actions
        try:
            observation, info = task.env.reset(seed=seed)
            self.state, self._params = _hashable(observation), as_params(task.params(observation, info))
        except Exception as error:
            raise failure_of(f"the environment of {task.name!r}", error) from error
        self.labels: list[Label] = []
        self.outcome = Outcome.INCOMPLETE
        self.is_over = False
        self._labeller: Labeller | None = None

    def label_with(self, labeller: Labeller) -> None:
        """From now on, steps are raw steps, on which its definitions are evaluated."""
        if labeller.definitions:
            self._labeller, self._params = labeller, labeller.checked_params(self._params)

    @property
    def terminated(self) -> bool:
        return self.outcome is not Outcome.INCOMPLETE

    def step(self, choice: int) -> Label:
        """Take the action of that index."""
        task, action = self.task, self._actions[choice]
        try:
            observation, reward, terminated, truncated, info = task.env.step(action)
            step = task.labelling(observation, action, info)
            step = step if self._labeller is None else self._labeller.label(step, self._params)
            self.labels.append(label := _shared_label(step if isinstance(step, frozenset) else as_label(step)))
            self.state = _hashable(observation)
            self.outcome = task.judge.outcome(terminated, reward_of(reward), info)
        except Exception as error:
            raise failure_of(f"the environment of {task.name!r}", error) from error
        self.is_over = self.terminated or bool(truncated) or len(self.labels) >= task.max_steps
        return label

    def trace(self) -> Trace:
        return Trace(self.labels, self.outcome, self.task.name, params=self._params, labelled=bool(self._labeller))


def failure_of(what: str, error: Exception) -> InputError:
    """An error in a user's code, with the line that raised it."""
    if isinstance(error, InputError):
        return InputError(f"{what}: {error}")
    frames = traceback.extract_tb(error.__traceback__)[1:]
    is_in_a_file = frames and not frames[-1].filename.startswith("<")
    where = f" at {frames[-1].filename}:{frames[-1].lineno}" if is_in_a_file else ""
    return InputError(f"{what} failed{where}: {type(error).__name__}: {error}")


# Millions of steps are kept, so equal labels should be one object.
_shared_label = lru_cache(maxsize=4096)(as_label)


def _hashable(observation: Any) -> Hashable:
    if isinstance(observation, int):
        return observation
    if isinstance(observation, np.ndarray):
        return hash(observation.tobytes())  # An image would be a large key.
    if isinstance(observation, Mapping):
        return tuple(_hashable(observation[key]) for key in sorted(observation))
    if isinstance(observation, tuple | list):
        return tuple(map(_hashable, observation))
    key: Hashable = frozenset(observation) if isinstance(observation, set) else observation
    try:
        hash(key)
    except TypeError as error:
        raise InputError(f"an observation cannot index a table ({error}): use numbers, arrays or tuples") from None
    return key
