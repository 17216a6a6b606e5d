"""Which of a library's machines each trace is about."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from rmlearn.model.definitions.labeller import Labeller
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.library import Library, require_library
from rmlearn.model.rereading import reread
from rmlearn.model.traces import Trace, numbered


def with_tasks(
    library: Library, traces: Iterable[Trace], tasks: Sequence[str] = (), default_task: str | None = None
) -> Iterator[tuple[str, Trace]]:
    """The traces of the selected `tasks`, by default all, each with its task, an origin, and the machines' labels.

    A trace with no task belongs to `default_task`, else to the machine named like its file, else to the one task
    selected, else to the root.
    """
    require_library(library)
    selected = [library.task(name) for name in ([tasks] if isinstance(tasks, str) else tasks)]
    fallback = selected[0] if len(selected) == 1 else library.default_task
    strays: dict[str, str] = {}
    taken: set[str] = set()
    passed_over: set[str] = set()
    labeller_of = cache(partial(Labeller.of, library))
    for trace in reread(numbered(traces), library.reading):
        task = _task_of(trace, library, default_task, fallback)
        if trace.task is None and default_task is None and trace.origin and trace.origin.task != task:
            strays[trace.origin.file] = task
        if selected and task not in selected:
            passed_over.add(task)
            continue
        if task not in library.machines:
            raise InputError(f"{trace.origin}: there is no machine for the task {task!r}, only for {library.names}")
        taken.add(task)
        yield task, labeller_of(task).trace(trace)
    for task in selected:
        if task not in taken:
            raise InputError(f"no trace belongs to the task {task!r}, only to {sorted(passed_over | taken)}")
    # Beside files that are named after their tasks, one that is not was probably not meant for the root.
    if len(strays) > 1 or len(taken) > 1:
        for file, task in strays.items():
            warnings.warn(f"{file}: no machine is named like this file, so it is checked on {task!r}", InputWarning, 3)


def _task_of(trace: Trace, library: Library, default_task: str | None, fallback: str | None) -> str:
    like_its_file = trace.origin.task if trace.origin and trace.origin.task in library.machines else None
    for task in (trace.task, default_task, like_its_file, fallback):
        if task is not None:
            return task
    raise InputError(
        f"{trace.origin}: the trace names no task and there is no root, so select a task from {library.names}"
    )
