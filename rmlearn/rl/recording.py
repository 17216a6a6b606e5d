"""Writing episodes to a trace file as they end."""

from __future__ import annotations

import gzip
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, SupportsFloat

import gymnasium
import msgspec

from rmlearn.formats.files import PathLike, append, unreadable
from rmlearn.formats.trace_lines import to_line
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.formats.traces.opening import BYTE_ORDER_MARK, GZIP_ERRORS, is_gzipped, open_text
from rmlearn.formats.traces.recognition import family_named_by
from rmlearn.formats.traces.records import Records
from rmlearn.model.errors import InputError
from rmlearn.model.logging_fields import is_ambiguous, is_bookkeeping, is_counter, may_be_a_score
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.steps import Label, Step, as_label, as_params, has_keys, is_number, number_of, reward_of
from rmlearn.model.traces import Origin, Outcome, Trace
from rmlearn.rl.belief import RunBelief
from rmlearn.rl.judging import GoalTest, Judge
from rmlearn.rl.labelling import Info, Labelling, Naming, label_in_info, params_at_reset, params_in_info
from rmlearn.rl.resets import ResetCheck, is_wrapped_in
from rmlearn.rl.running import RunMachine
from rmlearn.rl.specs import function_from, spec_of


class _Step(NamedTuple):
    label: Label
    numbers: dict[str, float]
    reward: float
    bookkeeping: frozenset[str]
    """These are written as keys, so that reading does not take them for propositions."""


class RecordTraces(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Appends each episode to the trace file at `path`, which many environments and processes may share.

    An episode that is truncated, or left by `reset` or `close`, is incomplete. With `rewards`, those of the
    environment are recorded too. `readings` are shell-style patterns for the keys of a step whose numbers are kept.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        path: PathLike,
        labelling: Labelling | str = label_in_info,
        *,
        task: str | None = None,
        is_goal: GoalTest | str | None = None,
        rewards: bool = False,
        params: Naming | str = params_in_info,
        readings: str | Iterable[str] = (),
    ) -> None:
        self._labelling, self._naming = function_from(labelling), function_from(params)
        self._judge, self._reading = Judge(function_from(is_goal)), ReadingOptions.given(readings=readings)
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            path=os.fspath(path),
            labelling=spec_of(self._labelling),
            task=task,
            is_goal=spec_of(is_goal),
            rewards=rewards,
            params=spec_of(self._naming),
            readings=list(self._reading.readings),
            _disable_deepcopy=True,
        )
        super().__init__(env)
        for runner in (RunMachine, RunBelief):
            if is_wrapped_in(env, runner):
                raise InputError(
                    "this would record the machine's verdicts as if they were the environment's. "
                    f"Wrap the other way round: {runner.__name__}(RecordTraces(env, ...), ...)"
                )
        self._resets = ResetCheck(env, "RecordTraces")
        self._path, self._task, self._keeps_rewards = Path(path).absolute(), task, rewards
        self._steps: list[_Step] = []
        self._params: dict[str, str] = {}
        self._has_ended = False
        _require_json_lines(self._path)
        append(self._path, b"")  # A path that cannot be written should fail now, not after an episode.

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self._write(Outcome.INCOMPLETE)
        self._resets.reset()
        observation, info = self.env.reset(seed=seed, options=options)
        self._params = as_params(params_at_reset(self._naming, observation, info, options))
        self._has_ended = False
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._resets.step(terminated or truncated)
        # Some environments allow steps after the end. Those belong to no episode.
        if not self._has_ended:
            try:
                label, numbers = self._split(step := self._labelling(observation, action, info))
                outcome = self._judge.outcome(terminated, paid := reward_of(reward), info)
            except BaseException:
                # A caller that carries on must not get a trace with a step missing.
                self._steps, self._has_ended = [], True
                raise
            self._steps.append(_Step(label, numbers, paid, _bookkeeping_in(step)))
            if truncated or outcome is not Outcome.INCOMPLETE:
                self._has_ended = True
                self._write(outcome)
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        self._write(Outcome.INCOMPLETE)
        super().close()

    def _split(self, step: Step) -> tuple[Label, dict[str, float]]:
        """The propositions that are true, and the readings."""
        items = dict(step.items()) if has_keys(step) else {}
        numbers = {key: value for key, value in items.items() if is_number(value) and self._reading.reads(str(key))}
        for key, value in items.items():
            if key not in numbers and is_number(value) and math.isfinite(value) and value not in (0, 1):
                raise InputError(
                    f"{key!r} is {value}, but a proposition is true or false. To record numbers, give readings={key!r}"
                )
        if self._steps and (changed := numbers.keys() ^ self._steps[0].numbers.keys()):
            raise InputError(f"the reading {min(changed)!r} is missing from some steps: give it on every step")
        label = as_label({key: items[key] for key in items.keys() - numbers} if items else step)
        return label, {key: number_of(key, value) for key, value in numbers.items()}

    def _write(self, outcome: Outcome) -> None:
        steps, self._steps = self._steps, []
        if steps:
            labels, rewards = [step.label for step in steps], [step.reward for step in steps]
            numbers = {name: [step.numbers[name] for step in steps] for name in steps[0].numbers}
            paid = rewards if self._keeps_rewards else None
            keys = frozenset[str]().union(*(step.bookkeeping for step in steps))
            trace = Trace(labels, outcome, self._task, paid, params=self._params, numbers=numbers, zero_one_keys=keys)
            append_trace(self._path, trace)


def _bookkeeping_in(step: Step) -> frozenset[str]:
    return frozenset(
        key
        for key, value in (step.items() if has_keys(step) else ())
        if isinstance(key, str)
        and (is_number(value) if is_counter(key) else may_be_a_score(key) if is_ambiguous(key) else is_bookkeeping(key))
    )


def _require_json_lines(path: Path) -> None:
    if family_named_by(path) == "csv":
        raise InputError(f"{path}: traces are recorded as JSON Lines, so give it a name that ends in .jsonl")
    try:
        if path.is_file():
            with open_text(path) as file:
                if first := next(filter(None, (line.lstrip(BYTE_ORDER_MARK).strip() for line in file)), None):
                    Records(Vocabulary(ReadingOptions(ignore=("*",)))).trace(first, Origin(str(path), 1))
    except (InputError, msgspec.DecodeError, UnicodeError, *GZIP_ERRORS):
        raise InputError(f"{path} holds something other than traces as JSON Lines: choose another name") from None
    except OSError as error:
        raise unreadable(path, error) from None


def append_trace(path: Path, trace: Trace) -> None:
    """One write at the end of the file, so a crash loses nothing and writers do not mix their lines."""
    line = f"{to_line(trace)}\n".encode()
    append(path, gzip.compress(line, mtime=0) if is_gzipped(path) else line)
