"""From a hierarchy to one minimal machine that behaves the same on every trace."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from itertools import chain

from rmlearn.model.errors import InputError
from rmlearn.model.flat import unfold
from rmlearn.model.guards import Guard
from rmlearn.model.library import Library, require_library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.traces import Outcome
from rmlearn.model.twins import behaviour, merged, union_of
from rmlearn.model.unrolling import unrolled


def flatten(library: Library, task: str | None = None, *, bound: int | None = None) -> Library:
    """A task, by default the root, as one machine without calls or counters. With neither, all but the invented ones.

    Counters are unrolled up to their maxima or the `bound`. Where that cuts one short, there is a warning.
    """
    require_library(library)
    if bound is not None and not (isinstance(bound, int) and bound >= 1):
        raise InputError(f"the bound must be a whole number that is at least 1, not {bound!r}")
    machines = {}
    for name in tasks_to_flatten(library, task):
        machines[name] = unrolled(library, name, bound) if library.counters_of([name]) else _minimised(library, name)
    return replace(library, machines=machines, root=library.root if task is None else task)


def without_calls(library: Library, task: str) -> Library:
    """As one machine that still has its counters."""
    return replace(library, machines={task: _minimised(library, task)}, root=task)


def tasks_to_flatten(library: Library, task: str | None) -> list[str]:
    return library.tasks if task is None and library.root is None else [library.task(task)]


def _minimised(library: Library, task: str) -> Machine:
    if library.machines[task].has_chances:  # It makes no calls.
        return library.machines[task]
    flat, original = unfold(library, task), library.machines[task]
    exits = {state: [(it.when, it.target, it.reward) for it in own] for state, own in enumerate(flat.transitions)}
    # The many copies of a callee have the same guards.
    union, simplified = cache(union_of), cache(Guard.simplified)
    first = merged(exits, exits.keys() - flat.stacks, original.idle_reward, union)
    is_plain = not (original.callees or original.tariff or original.invented)
    if is_plain and len(set(first.values())) == len(original.states):
        return original
    inner = [state for state in flat.stacks if first[state] == state]
    ends = {Outcome.GOAL: "accept", Outcome.DEAD_END: "reject"}
    name = {state: f"u{number}" for number, state in enumerate(inner)}
    name |= {flat.number[end]: text for end, text in ends.items() if end in flat.number}
    assumed = {
        (first[it.source], first[it.target], it.reward)
        for it in chain.from_iterable(flat.transitions)
        if any(edge.assumed for edge in it.taken.values())
    }
    edges = []
    for state in inner:
        for (target, reward), guard in sorted(behaviour(exits, original.idle_reward, union, first, state)[1].items()):
            paid, is_assumed = reward if original.has_own_rewards else None, (state, target, reward) in assumed
            edges.append(Edge(name[state], name[target], simplified(guard), None, paid, is_assumed))
    accepting, rejecting = (text if end in flat.number else None for end, text in ends.items())
    fit = original.fit and original.fit.for_another_form()
    return Machine(tuple(name.values()), "u0", accepting, rejecting, tuple(edges), original.idle_reward, fit)
