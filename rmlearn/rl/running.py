"""The product of an environment and a machine, as an environment."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

import gymnasium

from rmlearn.formats.machine_json import to_document
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.states import numbered_states
from rmlearn.model.steps import Step, as_label, reward_of
from rmlearn.model.traces import Outcome
from rmlearn.rl.judging import GoalTest, Judge
from rmlearn.rl.labelling import Info, Labelling, Naming, label_in_info, params_at_reset, params_in_info
from rmlearn.rl.observing import Observe, Observer
from rmlearn.rl.resets import ResetCheck
from rmlearn.rl.shaping import Shaping, check_shaping
from rmlearn.rl.specs import GivenLibrary, function_from, library_from, spec_of
from rmlearn.rl.stepping import stepper_for


class RunMachine(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Adds the machine's state and counters to each observation, pays its reward, and ends when either side does.

    In `info`, `progress` and `dead_ends` hold those of `labels` that would now be better than waiting, or fatal. By
    default the labels are each proposition alone, and the least that satisfies each guard. A task that is too large to
    make flat runs too, but without `progress`, `counterfactual` and `shaping`. The environment decides an ending that
    the machine leaves to chance, and advice counts on luck.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        library: GivenLibrary,
        labelling: Labelling | str = label_in_info,
        *,
        task: str | None = None,
        is_goal: GoalTest | str | None = None,
        shaping: Shaping | Mapping[str, Any] | None = None,
        labels: Iterable[Step] | None = None,
        params: Naming | str = params_in_info,
        observe: Observe = "nested",
    ) -> None:
        library = library_from(library)
        task = library.task(task)
        self._labelling, self._naming = function_from(labelling), function_from(params)
        self._judge, self._labeller = Judge(function_from(is_goal)), Labeller.of(library, task)
        given = None if labels is None else list(dict.fromkeys(map(as_label, labels)))
        shaping = Shaping(**shaping) if isinstance(shaping, Mapping) else shaping
        check_shaping(shaping)
        self._machine = stepper_for(library, task, given, shaping)
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            library=to_document(library),
            labelling=spec_of(self._labelling),
            task=task,
            is_goal=spec_of(is_goal),
            shaping=shaping and asdict(shaping),
            labels=None if given is None else list(map(sorted, given)),
            params=spec_of(self._naming),
            observe=observe,
            _disable_deepcopy=True,
        )
        super().__init__(env)
        self._resets = ResetCheck(env, "RunMachine")
        self._observer = Observer(observe, env.observation_space, numbered_states(library, task), library, task)
        self.observation_space = self._observer.space
        self._params: dict[str, str] = {}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._machine.reset()
        self._resets.reset()
        if self._labeller.params:
            self._params = self._labeller.checked_params(params_at_reset(self._naming, observation, info, options))
        # A vector environment batches the infos of resets and steps together, so a key must keep its type.
        return self._observed(observation), info | self._machine.advice() | {"label": frozenset()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        observation, env_reward, terminated, truncated, info = self.env.step(action)
        self._resets.step(terminated or truncated)
        label = self._labeller.label(self._labelling(observation, action, info), self._params)
        paid = reward_of(env_reward)
        added: Info = {"label": label, "env_reward": paid}
        reward, outcome, experience = self._machine.step(
            label, bool(terminated), partial(self._judge.outcome, terminated, paid, info)
        )
        if experience is not None:
            added["counterfactual"] = {name: array.copy() for name, array in experience._asdict().items()}
        # Any step may be the last, since a time limit outside this wrapper can truncate it.
        added |= {"outcome": outcome, "is_success": self._is_success(outcome, terminated, paid, info)}
        info = info | added | self._machine.advice()
        terminated = bool(terminated) or outcome is not Outcome.INCOMPLETE
        return self._observed(observation), reward, terminated, truncated, info

    def _observed(self, observation: Any) -> Any:
        return self._observer(observation, self._machine.state, self._machine.values)

    def _is_success(self, outcome: Outcome, terminated: bool, env_reward: float, info: Info) -> bool:
        """The sign of a reward is only a guess, so the machine's verdict comes before it."""
        verdict = self._judge.verdict(terminated, env_reward, info)
        if outcome is not Outcome.INCOMPLETE and (verdict is None or not terminated):
            return outcome is Outcome.GOAL
        return bool(self._judge.guess(env_reward) if terminated and verdict is None else verdict)
