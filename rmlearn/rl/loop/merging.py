"""Each task is fitted by itself, so the machines that were invented for it must find names beside all the others."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from itertools import chain, count

from rmlearn.learn.curriculum.given import with_callees_renamed
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine


def merged(machines: Mapping[str, Machine], learned: Library, task: str, tasks: Container[str]) -> dict[str, Machine]:
    """With the task's new machine and those invented for it. One whose name is taken gets a number."""
    result = only_for((name for name, each in machines.items() if name != task and not each.invented), machines)
    names = {name: name for name in (*machines, *learned.machines)}
    for name in learned.below([task]):
        machine = with_callees_renamed(learned.machines[name], names)
        if machine.invented:
            choices = chain([name], (f"{name}-{number}" for number in count(2)))
            names[name] = next(new for new in choices if new not in tasks and result.get(new, machine) == machine)
        result.setdefault(names[name], machine)
    return result


def only_for(tasks: Iterable[str], machines: Mapping[str, Machine]) -> dict[str, Machine]:
    """These tasks and what they call, in the order that they had."""
    kept = set(Library(machines).below(tasks))
    return {name: machine for name, machine in machines.items() if name in kept}
