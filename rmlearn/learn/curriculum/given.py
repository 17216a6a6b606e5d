"""Machines that the user brings along, made ready to stand beside the tasks being learned."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from itertools import count
from operator import or_
from types import MappingProxyType
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.hypothesis.disassembly import rules_of
from rmlearn.learn.invention.judging import parts_of
from rmlearn.learn.invention.outlines import Outline, outline_of
from rmlearn.learn.request import Request
from rmlearn.model.branching import Branching
from rmlearn.model.counters import NO_COUNTERS, Counters
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.flat import FlatMachine
from rmlearn.model.flattening import flatten
from rmlearn.model.guards import FALSE, Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Call, Machine, Rule, call_to, callees_of
from rmlearn.model.renaming import beside


class Earlier(NamedTuple):
    """A task's machine to start from."""

    rules: tuple[Rule, ...]
    """If it is a hierarchy, these are of its flat form, or there are none if that is large."""
    outline: Outline | None
    """If it has invented parts or parallel calls."""
    callees: frozenset[str]
    """The finished machines that it needs."""
    is_a_guess: bool = False
    """It is only a first candidate. One from the user is kept for as long as it fits."""


class Given(NamedTuple):
    library: Library
    """The machines to keep."""
    callable: frozenset[str] | None
    """Those of them that may be called. None forbids all calls, between tasks too."""
    earlier: Mapping[str, Earlier]
    start: Library = Library({})
    """Those machines, under the names of their tasks, with what they call."""
    remarks: tuple[InputWarning, ...] = ()
    counters: Counters = NO_COUNTERS
    """Of the machines to keep."""
    counted_starts: Mapping[str, Library] = MappingProxyType({})
    """By task, where the machine to start from stands behind counters."""


def prepare(request: Request, propositions: Mapping[str, Collection[str]]) -> Given:
    """Given each task's propositions. The machines to start from that are for none of them join the library."""
    library, start, flat = request.library, request.start, request.flat
    names = {} if start is None else _earlier_names(start, propositions)
    start, counters = beside(start or Library({}), (library or Library({})).counters)
    counted = {
        task: Library({**start.machines, task: start.machines[name]}, counters=start.counters)
        for task, name in names.items()
        if start.counters_of([name])
    }
    relearned, names = {*propositions, *names.values()}, {t: name for t, name in names.items() if t not in counted}
    if flat:
        own = Library({task: machine for task, name in names.items() if (machine := flat_form(start, name))})
        names = {task: names[task] for task in own.machines}
    else:
        own = Library({**start.machines, **{task: start.machines[name] for task, name in names.items()}})
    earlier = {task: earlier_machine(own, task)._replace(is_a_guess=request.start_is_a_guess) for task in names}
    if flat:
        return Given(Library({}), None, earlier, own, counted_starts=counted)
    kept, others = _without(_pooled(library or Library({}), start, propositions), relearned, library)
    counters = counters.behind(kept.tested_by(kept.machines))
    counting = [name for name in others if counters.behind(kept.tested_by([name]))]
    survivors = [name for name in others if not _dies_on(kept, name, request.fatal)]
    remarks = [*_about_the_useless(library or Library({}), others, set[str]().union(*propositions.values()))]
    remarks += (f"the machine {name!r} is not called, as it can survive what is fatal" for name in survivors)
    remarks += (
        f"the machine {name!r} is not called, as it has counters"
        for name in counting
        if library and name in library.machines
    )
    callable_ = frozenset(others).difference(survivors, counting)
    return Given(kept, callable_, earlier, own, tuple(map(InputWarning, remarks)), counters, counted)


def earlier_machine(library: Library, task: str) -> Earlier:
    machine, parts = library.machines[task], parts_of(library, task)
    callees = frozenset(callee for name in [task, *parts] for callee in library.machines[name].callees) - {*parts}
    if not parts and not any(len(edge.callees) > 1 for edge in machine.edges):
        return Earlier(rules_of(machine, library.starts), None, callees)
    flat = flat_form(library, task, tuning.MOST_STATES_FOR_A_FLAT_RIVAL)
    return Earlier(rules_of(flat, {}) if flat else (), outline_of(library, task), callees)


def flat_form(library: Library, task: str, most_states: int = tuning.MOST_STATES_TO_UNFOLD) -> Machine | None:
    """None if parallel calls make it too large to be a useful start."""
    edges = (edge for name in library.below([task]) for edge in library.machines[name].edges)
    if any(len(edge.callees) > 1 for edge in edges):
        try:
            FlatMachine(library, task, Branching(library).cases, most_states)
        except InputError:
            return None
    return flatten(library, task).machines[task]


def _dies_on(library: Library, name: str, fatal: Collection[str]) -> bool:
    """A caller's rules are not read during a call, so a callee must itself end on what is fatal, in every state."""
    for machine in map(library.machines.__getitem__, library.below([name]) if fatal else ()):
        for state in set(machine.states) - {machine.accepting, machine.rejecting}:
            dying = (edge for edge in machine.outgoing[state] if edge.target == machine.rejecting and not edge.call)
            if not Guard.of(*({each: True} for each in fatal)).implies(reduce(or_, (e.guard for e in dying), FALSE)):
                return False
    return True


def _earlier_names(start: Library, tasks: Collection[str]) -> dict[str, str]:
    """A lone task with no machine of its name, as when a file was renamed, starts from the root."""
    if names := {task: task for task in tasks if task in start.machines}:
        return names
    if len(tasks) == 1 and start.default_task is not None:
        return dict.fromkeys(tasks, start.default_task)
    raise InputError(f"the machines to start from ({start.names}) are for none of the tasks in the traces")


def _pooled(library: Library, start: Library, tasks: Collection[str]) -> Library:
    for name in start.machines.keys() & library.machines.keys() - set(tasks):
        if start.machines[name].edges != library.machines[name].edges:
            raise InputError(
                f"the library and the machines to start from disagree about {name!r}: give only one of them"
            )
    return Library({**start.machines, **library.machines}, None, start.propositions + library.propositions)


def _without(library: Library, relearned: Collection[str], offered: Library | None) -> tuple[Library, list[str]]:
    """An old machine of a task that is learned anew stays, under another name, only if a kept machine calls it.

    So does an invented machine, under its own name, unless it was offered.
    """
    is_wanted = {*library.tasks, *(offered.machines if offered else ())}.difference(relearned).__contains__
    others = list(filter(is_wanted, library.machines))
    names = {name: name for name in others}
    for name in library.below(others):
        names[name] = free_name(name, {*library.machines, *relearned}) if name in relearned else name
    kept = {new: with_callees_renamed(library.machines[old], names) for old, new in names.items()}
    return Library(kept, None, library.propositions), others


def free_name(task: str, taken: Collection[str]) -> str:
    """For a task's old machine."""
    spellings = (f"{task} (library{f' {n}' if n > 1 else ''})" for n in count(1))
    return next(name for name in spellings if name not in taken)


def _about_the_useless(library: Library, names: Collection[str], exact: set[str]) -> Iterator[str]:
    seen = {name.casefold().strip(): name for name in sorted(exact)}
    for name in (name for name in library.machines if name in names):
        machine = library.machines[name]
        unseen = sorted(set().union(*(edge.guard.propositions for edge in machine.edges)) - exact)
        if machine.accepting is None:
            problem = "has no accepting state, so a call to it would never return"
        elif near := [(tested, seen[key]) for tested in unseen if (key := tested.casefold().strip()) in seen]:
            problem = f"tests {near[0][0]!r}, which the traces spell {near[0][1]!r}"
        else:
            continue
        yield f"the library's machine {name!r} {problem}"


def with_callees_renamed(machine: Machine, names: dict[str, str]) -> Machine:
    def new(call: Call) -> Call:
        return call_to(names.get(callee, callee) for callee in callees_of(call))

    fit = machine.fit and replace(
        machine.fit,
        callable=tuple(sorted(names[name] for name in machine.fit.callable if name in names)),
        rules=tuple(replace(rule, call=new(rule.call)) for rule in machine.fit.rules),
    )
    return replace(machine, edges=tuple(replace(edge, call=new(edge.call)) for edge in machine.edges), fit=fit)
