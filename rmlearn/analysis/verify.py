"""Replaying raw traces on a machine's edges. Nothing here knows how the machine was found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rmlearn.analysis.belonging import with_tasks
from rmlearn.model import running
from rmlearn.model.errors import InputError
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.notation import label_text
from rmlearn.model.reward_logging import RewardLogging, reward_logging, step_of_the_goal
from rmlearn.model.running import Move, Stack
from rmlearn.model.traces import Label, Origin, Outcome, Trace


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
    is_removed_step: bool = False
    """The label is one that the trace's file left out after this step, and that should therefore change nothing."""

    @property
    def state(self) -> str:
        """In words, the running machine first."""
        return running.position_text(self.stack)

    def __str__(self) -> str:
        if self.is_removed_step:
            removed = "repeated" if self.label else "empty"
            where = f"after step {self.step} of {self.steps}, in state {self.state}"
            return (
                f"{self.origin}: {where}: {removed} steps were removed, but {label_text(self.label)} moves the machine"
            )
        if not isinstance(self.expected, Outcome):
            difference = f"the trace pays {self.expected:.9g} but the machine pays {self.found:.9g}"
        elif self.step < self.steps and self.expected is Outcome.INCOMPLETE:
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
    allowance: int = 0
    """How many the noise excuses."""

    @property
    def misjudged(self) -> int:
        return self.traces.total() - self.fitting.total()

    @property
    def ok(self) -> bool:
        return self.misjudged <= self.allowance


@dataclass(frozen=True)
class Verification:
    tasks: Mapping[str, Tally]
    mismatches: Sequence[Mismatch]

    @property
    def ok(self) -> bool:
        """Whether no task has more mismatches than the noise allows."""
        return all(tally.ok for tally in self.tasks.values())


def verify(
    library: Library,
    traces: Iterable[Trace],
    *,
    tasks: Sequence[str] = (),
    default_task: str | None = None,
    noise: float | None = None,
    fixed_horizon: bool | None = None,
    reward_tolerance: float | None = None,
) -> Verification:
    """Check that each trace reaches its outcome exactly at its last step, and is paid its rewards if it has any.

    `tasks` selects. A trace with no task belongs to `default_task`, else to the machine named like its file, else to
    the one task selected, else to the root. The share `noise` of each task's traces may fail. With `fixed_horizon`
    the outcome may come sooner, and the steps after it are not read. These options and `reward_tolerance` default to
    those that each machine was learned with.
    """
    places: dict[int, Mismatch] = {}
    groups: dict[str, dict[int, Trace]] = {}
    for place, (task, trace) in enumerate(with_tasks(library, traces, tasks, default_task)):
        groups.setdefault(task, {})[place] = trace
    if not groups:
        raise InputError("there are no traces to verify")
    tallies: dict[str, Tally] = {}
    for task, own in sorted(groups.items()):
        leniency = library.machines[task].leniency.overridden(noise, fixed_horizon, reward_tolerance)
        judge = Judge(library, task, leniency, list(own.values()))
        tally = tallies[task] = Tally(allowance=leniency.allowance(len(own)))
        for place, trace in own.items():
            tally.traces[trace.outcome] += 1
            if mismatch := judge.mismatch(trace):
                places[place] = mismatch
            else:
                tally.fitting[trace.outcome] += 1
    return Verification(tallies, [places[place] for place in sorted(places)])


_Moves = dict[Label, "tuple[Move, _Moves | None]"]
"""The moves out of one position that have been needed so far, each with those out of the next, if there is one."""


class Judge:
    """The one definition of "fits". It takes all the task's traces to tell what their rewards mean."""

    def __init__(self, library: Library, task: str, leniency: Leniency, traces: Sequence[Trace]) -> None:
        self._library, self._task, self._leniency = library, task, leniency
        self._start = running.start(library, task)
        self._known: dict[Stack, _Moves] = {self._start: {}}
        logging = reward_logging(traces, leniency) if leniency.fixed_horizon else RewardLogging.WHEN_EARNED
        self._may_pay_late = logging is not RewardLogging.WHEN_EARNED
        # A few traces of a task that was learned with rewards of its own may pay a single 1 by chance.
        machine = library.machines[task]
        self._times_goals = logging is RewardLogging.GOAL_ONLY and not (machine.fit and machine.has_own_rewards)

    def mismatch(self, trace: Trace) -> Mismatch | None:
        has_gaps = trace.repeats_removed or trace.empty_steps_removed
        return self._on_logged_steps(trace) or (self._on_removed_steps(trace) if has_gaps else None)

    def known_end(self, trace: Trace) -> int | None:
        """The step on which a trace ends, or stops, unless it is only known to have ended by its last."""
        if trace.outcome is Outcome.INCOMPLETE or not self._leniency.fixed_horizon:
            return len(trace.labels)
        return step_of_the_goal(trace, self._leniency) if self._times_goals else None

    def _on_logged_steps(self, trace: Trace) -> Mismatch | None:
        move = before = Move(self._start, 0, Outcome.INCOMPLETE)
        moves: _Moves | None = self._known[self._start]
        rewards, step, accepts, end = trace.rewards, 0, self._leniency.accepts, self.known_end(trace)
        for label in trace.labels[:end]:
            if moves is None:
                break
            before = move
            move, moves = moves.get(label) or self._learn(move.stack, label)
            step += 1
            if rewards and rewards[step - 1] != move.reward and not accepts(rewards[step - 1], move.reward):
                break
        is_due = step == (end or len(trace.labels)) or (end is None and moves is None)
        expected = trace.outcome if is_due else Outcome.INCOMPLETE
        difference: tuple[Outcome, Outcome] | tuple[float, float] = expected, move.outcome
        if expected is move.outcome:
            if not rewards or accepts(rewards[step - 1], move.reward):
                return None
            idle = self._library.machines[self._task].idle_reward
            may_be_late = end is None and moves is None and self._may_pay_late
            if may_be_late and self._leniency.accepts_late(rewards, step, move.reward, idle):
                return None
            difference = rewards[step - 1], move.reward
        label = trace.labels[step - 1]
        return Mismatch(self._task, trace.origin, step, len(trace.labels), label, before.stack, *difference)

    def _on_removed_steps(self, trace: Trace) -> Mismatch | None:
        stack = self._start
        for step in range(len(trace.labels) + 1):
            removed = [*trace.labels[max(step - 1, 0) : step]] * trace.repeats_removed
            for label in removed + [frozenset()] * trace.empty_steps_removed:
                if (move := self._move(stack, label)).stack != stack:
                    place = self._task, trace.origin, step, len(trace.labels), label, stack
                    return Mismatch(*place, Outcome.INCOMPLETE, move.outcome, is_removed_step=True)
            if step == len(trace.labels) or (move := self._move(stack, trace.labels[step])).outcome != "incomplete":
                break
            stack = move.stack
        return None

    def _move(self, stack: Stack, label: Label) -> Move:
        return (self._known[stack].get(label) or self._learn(stack, label))[0]

    def _learn(self, stack: Stack, label: Label) -> tuple[Move, _Moves | None]:
        move = running.step(self._library, stack, label)
        onward = self._known.setdefault(move.stack, {}) if move.outcome is Outcome.INCOMPLETE else None
        self._known[stack][label] = move, onward
        return move, onward
