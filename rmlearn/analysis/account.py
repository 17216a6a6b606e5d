"""What a machine does with one trace, step by step."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import PurePath
from typing import NamedTuple

from rmlearn.analysis.belonging import with_tasks
from rmlearn.analysis.calibration import outcomes_by_step
from rmlearn.analysis.charts import Planner, reaches_the_goal, single_steps, steps_among
from rmlearn.analysis.routes import Routes, along_routes
from rmlearn.analysis.verify import Mismatch, verify
from rmlearn.analysis.witnesses import distinct_labels
from rmlearn.model import chances, running
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge
from rmlearn.model.running import Taken
from rmlearn.model.situations import Product
from rmlearn.model.stacks import Fork, Frame, Stack
from rmlearn.model.steps import Label, Step
from rmlearn.model.traces import Outcome, Trace


class AccountedStep(NamedTuple):
    label: Label
    edges: tuple[tuple[str, Edge], ...]
    """Those taken, each with its machine, the caller's first."""
    returns: tuple[str, ...]
    """The callees that accept on this step, the innermost first."""
    stack: Stack
    """After the step."""
    reward: float
    outcome: Outcome
    steps_left: int | None
    """The fewest more to the goal, or None if it is out of reach."""
    counters: Mapping[str, int] = {}
    """After the step."""


@dataclass(frozen=True)
class Account:
    """`steps` stop where the machine ends, which is before the trace does if that goes on."""

    task: str
    trace: Trace
    steps: Sequence[AccountedStep]
    mismatch: Mismatch | None
    one_at_a_time: bool
    """In parallel calls and with counters, `steps_left` counts only on the least label of each edge."""


def explain_trace(
    library: Library,
    trace: Trace,
    *,
    task: str | None = None,
    labels: Iterable[Step] | None = None,
    default_task: str | None = None,
    fixed_horizon: bool | None = None,
    reward_tolerance: float | None = None,
) -> Account:
    """Run one trace on its task, and judge it, as `verify` does. `labels` are those that `steps_left` may count on."""
    [(task, trace)] = with_tasks(library, [trace], [] if task is None else [task], default_task)
    counts = bool(library.counters_of([task]))
    steps, is_narrowed = along_routes(
        chances.with_draws_settled(library),
        [task],
        None if counts else labels,
        partial(_accounted, library, task, trace),
    )
    if counts:
        steps, is_narrowed = (
            list(_with_counters(chances.with_draws_settled(library), task, steps, labels)),
            labels is None,
        )
    judged = verify(
        library, [replace(trace, task=task)], fixed_horizon=fixed_horizon, reward_tolerance=reward_tolerance
    )
    mismatches = _impossible(library, task, trace, steps) if library.machines[task].has_chances else judged.mismatches
    return Account(task, trace, steps, next(iter(mismatches), None), is_narrowed)


def _impossible(library: Library, task: str, trace: Trace, steps: Sequence[AccountedStep]) -> Iterator[Mismatch]:
    stacks = [running.start(library, task), *(step.stack for step in steps)]
    for number, (step, stack, outcome) in enumerate(zip(steps, stacks, outcomes_by_step(trace), strict=False), 1):
        if step.outcome is not outcome:
            yield Mismatch(task, trace.origin, number, len(trace.labels), step.label, stack, outcome, step.outcome)


def _accounted(
    library: Library, task: str, trace: Trace, routes: Routes, is_narrowed: bool
) -> tuple[list[AccountedStep], bool]:
    @cache
    def read(stack: Stack, label: Label, outcome: Outcome) -> AccountedStep:
        taken = chances.edges_taken(library, stack, label, outcome)
        move, returns = running.follow(library, stack, taken), dict[str, None]()
        _accepts(library, stack, taken, returns, {})
        returns.pop(task, None)
        edges = tuple((frame.machine, edge) for frame, edge in taken.items())
        return AccountedStep(label, edges, tuple(returns), *move, routes.steps_left(move.stack))

    stack, steps = running.start(library, task), []
    for label, outcome in zip(trace.labels, outcomes_by_step(trace), strict=True):
        steps.append(step := read(stack, label, outcome))
        stack = step.stack
        if step.outcome is not Outcome.INCOMPLETE:
            break
    return steps, is_narrowed


def _with_counters(
    library: Library, task: str, steps: Sequence[AccountedStep], given: Iterable[Step] | None
) -> Iterator[AccountedStep]:
    """Where the machine alone could reach the goal, it is the counters that say how far that is."""
    labels = single_steps(library, task) if given is None else steps_among(library, task, distinct_labels(given))
    counters, product, planner = library.counters_of([task]), Product(library, task), Planner(labels, reaches_the_goal)
    for step, (_, values) in zip(steps, counters.along(step.label for step in steps), strict=True):
        left = step.steps_left and planner.steps_left(product.at(step.stack, values))
        yield step._replace(label=counters.plain([step.label])[0], steps_left=left, counters=counters.named(values))


def _accepts(library: Library, stack: Stack, taken: Taken, returns: dict[str, None], known: dict[Stack, bool]) -> bool:
    """Whether the first machine of a stack accepts on this step. All that do go in `returns`, the innermost first."""
    *frames, top = stack
    if isinstance(top, Fork):
        state, branches = top.state, list(top.branches)
    elif edge := taken.get(top):
        state, branches = edge.target, list(library.start_branches(edge))
    else:
        return False
    for branch in branches:
        if branch not in known:
            known[branch] = _accepts(library, branch, taken, returns, known)
    if not all(map(known.__getitem__, branches)):
        return False
    for frame in (Frame(top.machine, state), *reversed(frames)):
        if frame.state != library.machines[frame.machine].accepting:
            return False
        returns[frame.machine] = None
    return True


def trace_at(traces: Iterable[Trace], line: int, file: str = "") -> Trace:
    """The one trace that starts on a line, or else has a row on it. `file` is a path or its last parts."""
    parts, found, around, starts = PurePath(file).parts, {}, {}, set()
    for trace in traces:
        if trace.origin and (not parts or PurePath(trace.origin.file).parts[-len(parts) :] == parts):
            starts.add(trace.origin.line)
            if trace.origin.line == line:
                found[trace.origin] = trace
            elif trace.origin.line < line <= trace.origin.last_line:
                around[trace.origin] = trace
    found = found or around
    if not starts:
        raise InputError(f"no trace was read from a file named {file}" if parts else "there are no traces")
    if not found:
        before = max((start for start in starts if start < line), default=0)
        nearest = f"The last before it is on line {before}" if before else f"The first is on line {min(starts)}"
        raise InputError(f"no trace starts on line {line}{f' of {file}' if parts else ''}. {nearest}")
    if len(found) > 1:
        raise InputError(f"{len(found)} files have a trace on line {line}: name one, as in --line {next(iter(found))}")
    return next(iter(found.values()))
