"""The product of an environment and a machine, as an environment."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import gymnasium

from rmlearn.analysis.values import values_of
from rmlearn.formats.machine_json import to_document
from rmlearn.model.branching import TooLarge
from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.flat import numbered_step
from rmlearn.model.library import Library
from rmlearn.model.states import numbered_states
from rmlearn.model.steps import Label, Step, as_label, reward_of
from rmlearn.model.traces import Outcome
from rmlearn.rl.judging import GoalTest, Judge
from rmlearn.rl.labelling import Info, Labelling, Naming, label_in_info, params_at_reset, params_in_info
from rmlearn.rl.observing import Observe, Observer
from rmlearn.rl.resets import ResetCheck
from rmlearn.rl.shaping import Shaping
from rmlearn.rl.specs import GivenLibrary, function_from, library_from, spec_of
from rmlearn.rl.table import MachineTable

_DISCOUNT_FOR_ADVICE = 0.9
"""It must be below 1, so that a step towards the goal is better than waiting."""
_STATES_TO_REMEMBER = 50_000
"""A vast hierarchy never stops reaching new states."""


class RunMachine(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Adds the machine's state to each observation, pays the machine's reward, and ends when either side does.

    In `info`, `progress` and `dead_ends` hold those of `labels` that would now be better than waiting, or fatal. By
    default the labels are each proposition alone, and the least that satisfies each guard. A task that is too large to
    make flat runs too, but without `progress`, `counterfactual` and `shaping`.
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
        self._library = library = library_from(library)
        task = library.task(task)
        self._labelling, self._naming = function_from(labelling), function_from(params)
        self._judge, self._labeller = Judge(function_from(is_goal)), Labeller.of(library, task)
        self._labels = _least_labels(library, task) if labels is None else list(dict.fromkeys(map(as_label, labels)))
        self._states = states = numbered_states(library, task)
        shaping = Shaping(**shaping) if isinstance(shaping, Mapping) else shaping
        self._table = None if (flat := states.table_if_any) is None else MachineTable(flat, shaping)
        if self._table is None and shaping is not None:
            raise TooLarge(f"shaping needs a value for each state, but {task!r} is too large to make flat")
        self._values = [] if flat is None else values_of(flat, _DISCOUNT_FOR_ADVICE)
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            library=to_document(library),
            labelling=spec_of(self._labelling),
            task=task,
            is_goal=spec_of(is_goal),
            shaping=shaping and asdict(shaping),
            labels=None if labels is None else list(map(sorted, self._labels)),
            params=spec_of(self._naming),
            observe=observe,
            _disable_deepcopy=True,
        )
        super().__init__(env)
        self._resets = ResetCheck(env, "RunMachine")
        self._observer = Observer(observe, env.observation_space, states, library, task)
        self.observation_space = self._observer.space
        self._state, self._params = 0, dict[str, str]()
        self._advice: dict[int, Info] = {}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._state = 0
        self._resets.reset()
        if self._labeller.params:
            self._params = self._labeller.checked_params(params_at_reset(self._naming, observation, info, options))
        # A vector environment batches the infos of resets and steps together, so a key must keep its type.
        return self._observer(observation, 0), info | self._advise(0) | {"label": frozenset()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        observation, env_reward, terminated, truncated, info = self.env.step(action)
        self._resets.step(terminated or truncated)
        label, state = self._labeller.label(self._labelling(observation, action, info), self._params), self._state
        paid = reward_of(env_reward)
        added: Info = {"label": label, "env_reward": paid}
        if self._table is None:
            self._state, reward, outcome = numbered_step(self._library, self._states, state, label)
        else:
            experience = self._table.experience(state, label, bool(terminated))
            (self._state, _, outcome), reward = self._table.moves(label)[state], float(experience.reward[state])
            added["counterfactual"] = {name: array.copy() for name, array in experience._asdict().items()}
        # Any step may be the last, since a time limit outside this wrapper can truncate it.
        added |= {"outcome": outcome, "is_success": self._is_success(outcome, terminated, paid, info)}
        info = info | added | self._advise(self._state)
        terminated = bool(terminated) or outcome is not Outcome.INCOMPLETE
        return self._observer(observation, self._state), reward, terminated, truncated, info

    def _is_success(self, outcome: Outcome, terminated: bool, env_reward: float, info: Info) -> bool:
        """The sign of a reward is only a guess, so the machine's verdict comes before it."""
        verdict = self._judge.verdict(terminated, env_reward, info)
        if outcome is not Outcome.INCOMPLETE and (verdict is None or not terminated):
            return outcome is Outcome.GOAL
        return bool(self._judge.guess(env_reward) if terminated and verdict is None else verdict)

    def _advise(self, state: int) -> Info:
        if state in self._advice:
            return self._advice[state]
        labels = [] if isinstance(self._states.place_of(state), Outcome) else self._labels
        moves = {label: numbered_step(self._library, self._states, state, label) for label in labels}
        advice = {"dead_ends": tuple(label for label in labels if moves[label].outcome is Outcome.DEAD_END)}
        if self._table is not None:
            waiting = self._table.flat.machine.idle_reward + _DISCOUNT_FOR_ADVICE * self._values[state]
            advice["progress"] = tuple(
                label
                for label, (after, reward, outcome) in moves.items()
                if outcome is not Outcome.DEAD_END and reward + _DISCOUNT_FOR_ADVICE * self._values[after] > waiting
            )
        return self._advice.setdefault(state, advice) if len(self._advice) < _STATES_TO_REMEMBER else advice


def _least_labels(library: Library, task: str) -> list[Label]:
    edges = (edge for name in library.below([task]) for edge in library.machines[name].edges)
    labels = {term.present for edge in edges for term in library.trigger(edge).terms}
    return sorted(labels | {frozenset([name]) for name in library.propositions}, key=sorted)
