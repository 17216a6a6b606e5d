"""Writing episodes to a trace file as they end."""

from __future__ import annotations

import gzip
import os
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import msgspec

from rmlearn.formats.files import PathLike, unreadable, unwritable
from rmlearn.formats.trace_lines import to_line
from rmlearn.formats.traces.names import Vocabulary
from rmlearn.formats.traces.opening import BYTE_ORDER_MARK, GZIP_ERRORS, is_gzipped, open_text
from rmlearn.formats.traces.recognition import family_named_by
from rmlearn.formats.traces.records import Records
from rmlearn.model.errors import InputError
from rmlearn.model.traces import Label, Origin, Outcome, Trace, as_label
from rmlearn.rl.judging import GoalTest, Judge
from rmlearn.rl.labelling import Info, Labelling, label_in_info
from rmlearn.rl.resets import ResetCheck, is_wrapped_in
from rmlearn.rl.running import RunMachine


class RecordTraces(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Appends each episode to the trace file at `path`, which many environments and processes may share.

    An episode that is truncated, or left by `reset` or `close`, is incomplete. With `rewards`, those of the
    environment are recorded too.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        path: PathLike,
        labelling: Labelling = label_in_info,
        *,
        task: str | None = None,
        is_goal: GoalTest | None = None,
        rewards: bool = False,
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, path=path, labelling=labelling, task=task, is_goal=is_goal, rewards=rewards, _disable_deepcopy=True
        )
        super().__init__(env)
        if is_wrapped_in(env, RunMachine):
            raise InputError(
                "this would record the machine's verdicts as if they were the environment's. "
                "Wrap the other way round: RunMachine(RecordTraces(env, ...), ...)"
            )
        self._resets = ResetCheck(env, "RecordTraces")
        self._path, self._task, self._keeps_rewards = Path(path).absolute(), task, rewards
        self._labelling, self._judge = labelling, Judge(is_goal)
        self._labels: list[Label] = []
        self._rewards: list[float] = []
        self._has_ended = False
        _require_json_lines(self._path)
        append(self._path, b"")  # A path that cannot be written should fail now, not after an episode.

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self._write(Outcome.INCOMPLETE)
        self._has_ended = False
        self._resets.reset()
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._resets.step(terminated or truncated)
        # Some environments allow steps after the end. Those belong to no episode.
        if not self._has_ended:
            try:
                label = as_label(self._labelling(observation, action, info))
                outcome = self._judge.outcome(terminated, float(reward), info)
            except BaseException:
                # A caller that carries on must not get a trace with a step missing.
                self._labels, self._rewards, self._has_ended = [], [], True
                raise
            self._labels.append(label)
            self._rewards.append(float(reward))
            if truncated or outcome is not Outcome.INCOMPLETE:
                self._has_ended = True
                self._write(outcome)
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        self._write(Outcome.INCOMPLETE)
        super().close()

    def _write(self, outcome: Outcome) -> None:
        trace = Trace(self._labels, outcome, self._task, self._rewards if self._keeps_rewards else None)
        self._labels, self._rewards = [], []
        if trace.labels:
            append_trace(self._path, trace)


def _require_json_lines(path: Path) -> None:
    if family_named_by(path) == "csv":
        raise InputError(f"{path}: traces are recorded as JSON Lines, so give it a name that ends in .jsonl")
    try:
        if path.is_file():
            with open_text(path) as file:
                if first := next(filter(None, (line.lstrip(BYTE_ORDER_MARK).strip() for line in file)), None):
                    Records(Vocabulary()).trace(first, Origin(str(path), 1))
    except (InputError, msgspec.DecodeError, UnicodeError, *GZIP_ERRORS):
        raise InputError(f"{path} holds something other than traces as JSON Lines: choose another name") from None
    except OSError as error:
        raise unreadable(path, error) from None


def append_trace(path: Path, trace: Trace) -> None:
    """One write at the end of the file, so a crash loses nothing and writers do not mix their lines."""
    line = f"{to_line(trace)}\n".encode()
    append(path, gzip.compress(line, mtime=0) if is_gzipped(path) else line)


def append(path: Path, data: bytes) -> None:
    try:
        with path.open("a+b") as file:
            if data and file.tell() and not is_gzipped(path):
                # Editors and other programs may leave the last line open. A spare blank line is harmless.
                file.seek(-1, os.SEEK_END)
                data = data if file.read(1) == b"\n" else b"\n" + data
            file.write(data)
    except OSError as error:
        raise unwritable(path, error) from None
