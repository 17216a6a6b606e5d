"""The product of an environment and a machine, where detectors leave the machine's state uncertain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import gymnasium
import numpy as np

from rmlearn.formats.machine_json import to_document
from rmlearn.model.belief import BeliefRunner
from rmlearn.model.errors import InputError
from rmlearn.model.steps import reward_of
from rmlearn.rl.labelling import Info, Labelling, label_in_info
from rmlearn.rl.resets import ResetCheck
from rmlearn.rl.shaping import Shaping, check_shaping
from rmlearn.rl.specs import GivenLibrary, function_from, library_from, spec_of


class RunBelief(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Observes `{"observation": ..., "belief": probabilities of the states}`, and pays the expected reward and shaping.

    `labelling` gives a step as `BeliefRunner` takes it. By default the environment terminates when the task ends, so
    an episode that goes on has not ended. For one that does not, `ends_at` is how sure the machine must be to end it.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        library: GivenLibrary,
        labelling: Labelling | str = label_in_info,
        *,
        task: str | None = None,
        shaping: Shaping | Mapping[str, Any] | None = None,
        ends_at: float | None = None,
        label_noise: bool = True,
    ) -> None:
        library, labelling = library_from(library), function_from(labelling)
        shaping = Shaping(**shaping) if isinstance(shaping, Mapping) else shaping
        check_shaping(shaping)
        if ends_at is not None and not 0 < ends_at <= 1:
            raise InputError(f"ends_at is a probability above 0, such as 0.95, not {ends_at!r}")
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            library=to_document(library),
            labelling=spec_of(labelling),
            task=task,
            shaping=shaping and asdict(shaping),
            ends_at=ends_at,
            label_noise=label_noise,
            _disable_deepcopy=True,
        )
        super().__init__(env)
        potentials, self._discount = (shaping.potentials(library, task), shaping.discount) if shaping else (None, 1.0)
        self._runner = BeliefRunner(
            library, task, label_noise=label_noise, potentials=potentials, discount=self._discount
        )
        self._labelling, self._ends_at, self._resets = labelling, ends_at, ResetCheck(env, "RunBelief")
        self.observation_space = gymnasium.spaces.Dict(
            observation=env.observation_space, belief=gymnasium.spaces.Box(0, 1, (self._runner.n_states,))
        )

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._resets.reset()
        self._runner.reset()
        return self._observe(observation), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        observation, env_reward, terminated, truncated, info = self.env.step(action)
        self._resets.step(terminated or truncated)
        ended = bool(terminated) if self._ends_at is None else None
        _, reward, shaping, goal, dead_end = self._runner.step(self._labelling(observation, action, info), ended)
        terminated = bool(terminated or np.float32(goal + dead_end) >= (self._ends_at or 1))
        if terminated and not ended:  # An episode that has ended has no potential, whatever is still believed.
            shaping -= self._discount * self._runner.potential
        info = info | {"goal": goal, "dead_end": dead_end, "shaping": shaping, "env_reward": reward_of(env_reward)}
        return self._observe(observation), reward + shaping, terminated, truncated, info

    def _observe(self, observation: Any) -> dict[str, Any]:
        return {"observation": observation, "belief": np.array(self._runner.belief, np.float32)}
