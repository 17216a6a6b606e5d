"""Machines that the user brings along, made ready to stand beside the tasks being learned."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from itertools import count

from rmlearn.model.library import Library
from rmlearn.model.machines import Machine


def prepare_library(library: Library, tasks: Collection[str]) -> tuple[Library, set[str]]:
    """The machines to keep, and the names of those that may be called.

    A task with traces is learned anew. Its old machine stays, under another name, only if a kept machine calls it.
    """
    others = [name for name in library.machines if name not in tasks]
    names = {name: name for name in others}
    for name in library.below(others):
        if name in tasks:
            spellings = (f"{name} (library{f' {n}' if n > 1 else ''})" for n in count(1))
            names[name] = next(new for new in spellings if new not in library.machines and new not in tasks)
    kept = {new: _renamed(library.machines[old], names) for old, new in names.items()}
    return Library(kept, None, library.propositions), {name for name in others if not kept[name].has_own_rewards}


def _renamed(machine: Machine, names: dict[str, str]) -> Machine:
    def new(call: str | None) -> str | None:
        return None if call is None else names.get(call, call)

    fit = machine.fit and replace(
        machine.fit,
        callable=tuple(sorted(names[name] for name in machine.fit.callable if name in names)),
        rules=tuple(replace(rule, call=new(rule.call)) for rule in machine.fit.rules),
    )
    return replace(machine, edges=tuple(replace(edge, call=new(edge.call)) for edge in machine.edges), fit=fit)
