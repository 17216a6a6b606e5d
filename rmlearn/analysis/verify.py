"""Replaying raw traces on a machine's edges. Nothing here knows how the machine was found."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rmlearn.model import running
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.library import Library, require_library
from rmlearn.model.notation import label_text, name_text
from rmlearn.model.running import Move, Stack
from rmlearn.model.traces import REWARD_TOLERANCE, Label, Origin, Outcome, Trace, numbered


@dataclass(frozen=True)
class Mismatch:
    """The first step, counted from 1, on which the machine and a trace disagree."""

    task: str
    origin: Origin | None
    step: int
    steps: int
    label: Label
    stack: Stack
    """Where the machine was when it read the label."""
    expected: Outcome | float
    found: Outcome | float

    @property
    def state(self) -> str:
        """In words, the running machine first."""
        *callers, (machine, state) = self.stack
        chain = "".join(f", called by {name_text(caller.machine)}" for caller in reversed(callers))
        return f"{name_text(state)} of {name_text(machine)}{chain}"

    def __str__(self) -> str:
        if not isinstance(self.expected, Outcome):
            difference = f"the trace pays {self.expected:g} but the machine pays {self.found:g}"
        elif self.step < self.steps:
            difference = f"the trace goes on but the machine says {self.found}"
        else:
            difference = f"the trace says {self.expected} but the machine says {self.found}"
        where = f"step {self.step} of {self.steps}, reading {label_text(self.label)} in state {self.state}"
        return f"{self.origin}: {where}: {difference}"


@dataclass
class Tally:
    """One task's traces, and those that the machine fits, by the outcome that the trace states."""

    traces: Counter[Outcome] = field(default_factory=Counter)
    fitting: Counter[Outcome] = field(default_factory=Counter)


@dataclass(frozen=True)
class Verification:
    tasks: Mapping[str, Tally]
    mismatches: Sequence[Mismatch]

    @property
    def ok(self) -> bool:
        return not self.mismatches


def verify(
    library: Library, traces: Iterable[Trace], *, tasks: Sequence[str] = (), default_task: str | None = None
) -> Verification:
    """Check that each trace reaches its outcome exactly at its last step, and is paid its rewards if it has any.

    `tasks` selects. A trace with no task belongs to `default_task`, else to the machine named like its file, else to
    the one task selected, else to the root.
    """
    require_library(library)
    selected = [library.task(name) for name in ([tasks] if isinstance(tasks, str) else tasks)]
    fallback = selected[0] if len(selected) == 1 else library.default_task
    replays: dict[str, _Replay] = {}
    tallies: dict[str, Tally] = {}
    mismatches = []
    strays: dict[str, str] = {}
    passed_over: set[str] = set()
    for trace in numbered(traces):
        task = _task_of(trace, library, default_task, fallback)
        if trace.task is None and default_task is None and trace.origin and trace.origin.task != task:
            strays[trace.origin.file] = task
        if selected and task not in selected:
            passed_over.add(task)
            continue
        if task not in replays:
            if task not in library.machines:
                raise InputError(f"{trace.origin}: there is no machine for the task {task!r}, only for {library.names}")
            replays[task], tallies[task] = _Replay(library, task), Tally()
        tallies[task].traces[trace.outcome] += 1
        if mismatch := replays[task].mismatch(trace):
            mismatches.append(mismatch)
        else:
            tallies[task].fitting[trace.outcome] += 1
    for task in selected:
        if task not in tallies:
            raise InputError(f"no trace belongs to the task {task!r}, only to {sorted({*passed_over, *tallies})}")
    if not tallies:
        raise InputError("there are no traces to verify")
    # Beside files that are named after their tasks, one that is not was probably not meant for the root.
    if len(strays) > 1 or len(tallies) > 1:
        for file, task in strays.items():
            warnings.warn(f"{file}: no machine is named like this file, so it is checked on {task!r}", InputWarning, 2)
    return Verification(dict(sorted(tallies.items())), mismatches)


def _task_of(trace: Trace, library: Library, default_task: str | None, fallback: str | None) -> str:
    like_its_file = trace.origin.task if trace.origin and trace.origin.task in library.machines else None
    for task in (trace.task, default_task, like_its_file, fallback):
        if task is not None:
            return task
    raise InputError(
        f"{trace.origin}: the trace names no task and there is no root, so select a task from {library.names}"
    )


_Moves = dict[Label, "tuple[Move, _Moves | None]"]
"""The moves out of one position that have been needed so far, each with those out of the next, if there is one."""


class _Replay:
    def __init__(self, library: Library, task: str) -> None:
        self._library, self._task = library, task
        self._start = running.start(library, task)
        self._known: dict[Stack, _Moves] = {self._start: {}}

    def mismatch(self, trace: Trace) -> Mismatch | None:
        move = before = Move(self._start, 0, Outcome.INCOMPLETE)
        moves: _Moves | None = self._known[self._start]
        rewards, step = trace.rewards, 0
        for label in trace.labels:
            if moves is None:
                break
            before = move
            move, moves = moves.get(label) or self._learn(move.stack, label)
            step += 1
            if rewards is not None and not abs(rewards[step - 1] - move.reward) <= REWARD_TOLERANCE:
                break
        expected = trace.outcome if step == len(trace.labels) else Outcome.INCOMPLETE
        difference: tuple[Outcome, Outcome] | tuple[float, float] = expected, move.outcome
        if expected is move.outcome:
            if not rewards or abs(rewards[step - 1] - move.reward) <= REWARD_TOLERANCE:
                return None
            difference = rewards[step - 1], move.reward
        label = trace.labels[step - 1]
        return Mismatch(self._task, trace.origin, step, len(trace.labels), label, before.stack, *difference)

    def _learn(self, stack: Stack, label: Label) -> tuple[Move, _Moves | None]:
        move = running.step(self._library, stack, label)
        onward = self._known.setdefault(move.stack, {}) if move.outcome is Outcome.INCOMPLETE else None
        self._known[stack][label] = move, onward
        return move, onward
