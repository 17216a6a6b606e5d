"""A whole run: check the input, learn, verify, and report."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from rmlearn.analysis.verify import verify
from rmlearn.learn.curriculum import Curriculum, Progress
from rmlearn.learn.effort import SECOND, Clock, Stopped
from rmlearn.learn.given import prepare_library
from rmlearn.learn.inputs import by_task, checked_sample
from rmlearn.learn.task import Settings
from rmlearn.model.errors import InputError, InputWarning, InternalError
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine
from rmlearn.model.traces import Trace

LONGEST_RUN_WITHOUT_A_LIMIT = 60
_SLACK_FOR_ALL_TASKS = 2 * SECOND
_SECONDS_BETWEEN_REPORTS = 0.1


@dataclass(frozen=True)
class TaskResult:
    """`machine` fits all `traces`, and is None if none was found. `machine.fit` says what was proved."""

    machine: Machine | None
    lower_bound: int
    traces: int


@dataclass(frozen=True)
class FitResult:
    library: Library
    """The verified machines of the solved tasks, and those that were given."""
    tasks: Mapping[str, TaskResult]
    """Callees first, unsolved tasks last. Empty if the time ran out while the traces were being read."""
    timed_out: bool = False

    @property
    def solved(self) -> bool:
        """Whether every task has a machine, proved minimal or not."""
        return bool(self.tasks) and all(task.machine is not None for task in self.tasks.values())


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during `fit`. `result` holds the verified machines found until then."""

    def __init__(self, result: FitResult) -> None:
        super().__init__()
        self.result = result


def fit(
    traces: Iterable[Trace],
    *,
    tasks: Sequence[str] = (),
    default_task: str | None = None,
    flat: bool = False,
    library: Library | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    on_progress: Callable[[Progress], None] | None = None,
) -> FitResult:
    """Learn the smallest machine for each task, or for those named, and verify it on the traces.

    A trace with no task belongs to `default_task`, else to the task named after its file, else to "task".
    Tasks may call each other and the machines of `library`, unless `flat`. With a `time_limit`, in seconds, unproved
    tasks use all of it. Without one, the run ends when bounds stop moving, and after a minute at the latest.

    >>> episodes = [Trace(["key", "door"], "goal"), Trace(["door", "key"], "incomplete")]
    >>> episodes.append(Trace(["key", "key", [], "door"], "goal"))
    >>> machine = fit(episodes).library.machines["task"]
    >>> machine.fit.value, machine.fit.proved
    (3, True)
    """
    if flat and library is not None:
        raise InputError("a flat machine makes no calls, so it has no use for a library")
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise InputError(f"the time limit must be a positive number of seconds, not {time_limit}")
    clock = Clock(LONGEST_RUN_WITHOUT_A_LIMIT if time_limit is None else time_limit)
    try:
        groups = by_task(traces, [tasks] if isinstance(tasks, str) else tasks, default_task, clock)
        samples = {}
        for name, group in groups.items():
            clock.check()
            samples[name] = checked_sample(group)
    except Stopped:
        return FitResult(Library({}), {}, timed_out=True)
    for name in groups:
        if not samples[name].goals:
            warnings.warn(f"no trace of {name!r} reached a goal, so it gets no accepting state", InputWarning, 2)
    given, callable = prepare_library(library or Library({}), groups.keys())
    settings = Settings(clock, seed, persist=time_limit is not None, slack=_SLACK_FOR_ALL_TASKS / len(groups))
    curriculum = Curriculum(samples, given, None if flat else callable, settings)
    finished = _run_in_a_thread(curriculum, clock, on_progress)
    result = _verified_result(curriculum, groups, given, timed_out=not finished and not clock.interrupted.is_set())
    if clock.interrupted.is_set():
        raise Interrupted(result)
    return result


def _run_in_a_thread(curriculum: Curriculum, clock: Clock, on_progress: Callable[[Progress], None] | None) -> bool:
    """Whether the run ended by itself.

    On the main thread PySAT takes over SIGINT, and Ctrl-C could strike between any two lines. In a thread of its own
    the learner is only ever asked to stop.
    """
    with ThreadPoolExecutor(1) as executor:
        try:
            run = executor.submit(curriculum.run)
            while wait([run], _SECONDS_BETWEEN_REPORTS).not_done:
                if on_progress is not None and curriculum.progress is not None:
                    on_progress(curriculum.progress)
            run.result()
        except Stopped:
            return False
        except BaseException as error:
            clock.interrupted.set()
            if not isinstance(error, KeyboardInterrupt):
                raise
            return False
    return True


def _verified_result(
    curriculum: Curriculum, groups: Mapping[str, list[Trace]], given: Library, timed_out: bool
) -> FitResult:
    machines = curriculum.machines()
    solved = [name for name in curriculum.library.starts if name in groups]
    on_top = set(solved).difference(*(machine.callees for machine in machines.values()))
    propositions = set(given.propositions).union(*(curriculum.tasks[name].sample.propositions for name in solved))
    library = Library(machines, on_top.pop() if len(on_top) == 1 else None, tuple(propositions))
    results = {}
    for name in solved:
        for mismatch in verify(library, groups[name], default_task=name).mismatches:
            raise InternalError(f"the machine learned for {name!r} fails verification: {mismatch}")
        proof = machines[name].fit
        assert proof is not None
        results[name] = TaskResult(machines[name], proof.lower_bound, len(groups[name]))
    for name, task in curriculum.tasks.items():
        if name not in results:
            results[name] = TaskResult(None, task.proofs.lower_bound(task.main_scope), len(groups[name]))
    return FitResult(library, results, timed_out)
