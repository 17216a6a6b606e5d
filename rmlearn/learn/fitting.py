"""A whole run: check the input, learn, verify, and report."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass

from rmlearn.analysis.verify import verify
from rmlearn.learn.curriculum import Curriculum, Progress
from rmlearn.learn.effort import SECOND, Clock, Stopped
from rmlearn.learn.given import prepare
from rmlearn.learn.inputs import by_task, checked_sample
from rmlearn.learn.objectives import OBJECTIVES
from rmlearn.learn.standing import Settings
from rmlearn.learn.workers import Workers
from rmlearn.model.errors import InputError, InputWarning, InternalError
from rmlearn.model.library import Library, require_library
from rmlearn.model.machines import Machine, MachineClass, ObjectiveName
from rmlearn.model.traces import Trace

LONGEST_RUN_WITHOUT_A_LIMIT = 60
_SLACK_FOR_ALL_TASKS = 2 * SECOND
_SECONDS_BETWEEN_REPORTS = 0.1


@dataclass(frozen=True)
class TaskResult:
    """`machine` fits all `traces`, and is None if none was found. `machine.fit` says what was proved."""

    machine: Machine | None
    lower_bound: int
    machine_class: MachineClass
    """The class for which the bound holds."""
    traces: int
    memorised: bool = False
    """Machines were found, but none that does more than list the traces."""


@dataclass(frozen=True)
class FitResult:
    library: Library
    """The verified machines of the solved tasks, and those that were given."""
    tasks: Mapping[str, TaskResult]
    """Callees first, unsolved tasks last. Empty if the time ran out while the traces were being read."""
    objective: ObjectiveName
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
    start: Library | None = None,
    minimize: ObjectiveName = "size",
    time_limit: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> FitResult:
    """Learn the smallest machine for each task, or for those named, and verify it on the traces.

    A trace with no task belongs to `default_task`, else to the task named after its file, else to "task".
    Tasks may call each other and the machines of `library`, unless `flat`. With a `time_limit`, in seconds, unproved
    tasks use all of it. Without one, the run ends when bounds stop moving, and after a minute at the latest.
    Hard tasks are worked on in up to `jobs` processes, by default one per core, or else on `executor`.

    >>> episodes = [Trace(["key", "door"], "goal"), Trace(["door", "key"], "incomplete")]
    >>> episodes.append(Trace(["key", "key", [], "door"], "goal"))
    >>> machine = fit(episodes).library.machines["task"]
    >>> machine.fit.value, machine.fit.proved
    (3, True)
    """
    _check_options(flat, library, start, minimize, time_limit, jobs)
    clock = Clock(LONGEST_RUN_WITHOUT_A_LIMIT if time_limit is None else time_limit)
    try:
        groups = by_task(traces, [tasks] if isinstance(tasks, str) else tasks, default_task, clock)
        samples = {name: checked_sample(group, clock) for name, group in groups.items()}
        slack = _SLACK_FOR_ALL_TASKS / len(groups)
        settings = Settings(OBJECTIVES[minimize], clock, seed, persist=time_limit is not None, slack=slack)
        curriculum = Curriculum(samples, prepare(library, start, samples, flat), settings)
    except Stopped:
        return FitResult(Library({}), {}, minimize, timed_out=True)
    for name, sample in samples.items():
        if not sample.goals:
            warnings.warn(f"no trace of {name!r} reached a goal, so it gets no accepting state", InputWarning, 2)

    def learn_and_verify() -> FitResult:
        given_propositions, timed_out = curriculum.library.propositions, False
        try:
            with closing(Workers(jobs, executor, clock)) as workers:
                curriculum.run(workers)
        except Stopped:
            timed_out = not clock.interrupted.is_set()
        return _verified_result(curriculum, groups, given_propositions, minimize, timed_out)

    def show_progress() -> None:
        if on_progress is not None and curriculum.progress is not None and not clock.interrupted.is_set():
            on_progress(curriculum.progress)

    result = _in_a_thread(learn_and_verify, clock, show_progress)
    for name, standing in curriculum.standings.items():
        if standing.value is not None and standing.limit < standing.value:
            reason = "but tasks that call it would then misjudge their traces, or its guards are too long to write"
            warnings.warn(f"a smaller machine fits the traces of {name!r}, {reason}", InputWarning, 2)
    if clock.interrupted.is_set():
        raise Interrupted(result)
    return result


def _check_options(
    flat: bool,
    library: Library | None,
    start: Library | None,
    minimize: str,
    time_limit: float | None,
    jobs: int | None,
) -> None:
    for given in (library, start):
        if given is not None:
            require_library(given)
    if flat and library is not None:
        raise InputError("a flat machine makes no calls, so it has no use for a library")
    if minimize not in OBJECTIVES:
        raise InputError(f"minimize must be one of {', '.join(OBJECTIVES)}, not {minimize!r}")
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise InputError(f"the time limit must be a positive number of seconds, not {time_limit}")
    if jobs is not None and jobs < 1:
        raise InputError(f"the number of jobs must be at least 1, not {jobs}")


def _in_a_thread(work: Callable[[], FitResult], clock: Clock, meanwhile: Callable[[], None]) -> FitResult:
    """On the main thread PySAT takes over SIGINT, and Ctrl-C could strike between any two lines.

    In a thread of its own the learner is only ever asked to stop, and goes on to verify what it has.
    """
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(work)
        while not future.done():
            try:
                if wait([future], _SECONDS_BETWEEN_REPORTS).not_done:
                    meanwhile()
            except BaseException as error:
                clock.interrupted.set()
                if not isinstance(error, KeyboardInterrupt):
                    raise
    return future.result()


def _verified_result(
    curriculum: Curriculum,
    groups: Mapping[str, list[Trace]],
    given_propositions: Sequence[str],
    objective: ObjectiveName,
    timed_out: bool,
) -> FitResult:
    machines, standings = curriculum.machines(), curriculum.standings
    solved = [name for name in curriculum.library.starts if name in groups]
    on_top = set(solved).difference(*(machine.callees for machine in machines.values()))
    propositions = set(given_propositions).union(*(standings[name].sample.propositions for name in solved))
    library = Library(machines, on_top.pop() if len(on_top) == 1 else None, tuple(propositions))
    results = {}
    for name in solved:
        for mismatch in verify(library, groups[name], default_task=name).mismatches:
            raise InternalError(f"the machine learned for {name!r} fails verification: {mismatch}")
        proof = machines[name].fit
        assert proof is not None
        results[name] = TaskResult(machines[name], proof.lower_bound, proof.machine_class, len(groups[name]))
    for name, standing in standings.items():
        if name not in results:
            results[name] = TaskResult(
                None, standing.lower_bound, standing.main_scope.machine_class, len(groups[name]), standing.memorised
            )
    return FitResult(library, results, objective, timed_out)
