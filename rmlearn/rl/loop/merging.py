"""Each task is fitted by itself, so the machines that were invented for it must find names beside all the others."""

from __future__ import annotations

from collections.abc import Container, Mapping
from itertools import chain, count

from rmlearn.learn.schedule.given import with_callees_renamed
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine


def merged(machines: Mapping[str, Machine], learned: Library, task: str, tasks: Container[str]) -> dict[str, Machine]:
    """With the task's machine and those invented for it. One whose name stands for something else gets a number."""
    result, names = dict(machines), {name: name for name in (*machines, *learned.machines)}
    for name in learned.below([task]):
        machine = with_callees_renamed(learned.machines[name], names)
        if machine.invented:
            choices = chain([name], (f"{name}-{number}" for number in count(2)))
            names[name] = next(new for new in choices if new not in tasks and result.get(new, machine) == machine)
        result.setdefault(names[name], machine)
    return result
