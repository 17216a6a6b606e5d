"""From a hierarchy to one minimal machine that behaves the same on every trace."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial, reduce
from itertools import chain
from typing import Any

from rmlearn.model.flat import unfold
from rmlearn.model.guards import FALSE, Guard, Term
from rmlearn.model.library import Library, start_of
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.minimising import State, representatives
from rmlearn.model.traces import Outcome

_Exits = Mapping[State, Sequence[tuple[Guard, State, Any]]]
"""For each state, the guard, target and effect of each of its edges. An effect is a reward, or else callees."""
_Union = Callable[[tuple[Guard, ...]], Guard]


def flatten(library: Library, task: str | None = None) -> Library:
    """A task, by default the root, as one machine without calls. With neither, all but the invented ones."""
    machines = {name: _minimised(library, name) for name in tasks_to_flatten(library, task)}
    return replace(library, machines=machines, root=library.root if task is None else task)


def tasks_to_flatten(library: Library, task: str | None) -> list[str]:
    return library.tasks if task is None and library.root is None else [library.task(task)]


def first_alike(machine: Machine, starts: Mapping[str, Guard]) -> dict[str, str]:
    """For each state, the first that behaves as it does. `starts` has the labels on which each callee starts."""
    exits: dict[str, list[tuple[Guard, str, Any]]] = {state: [] for state in machine.states}
    for edge in machine.edges:
        if edge.call is None:
            exits[edge.source].append((edge.guard, edge.target, machine.reward_of(edge)))
        else:
            when = edge.guard & start_of(edge.call, starts)
            exits[edge.source].append((when, edge.target, frozenset(edge.callees)))
    return _merged(exits, {machine.accepting, machine.rejecting}, machine.idle_reward, _union)


def _minimised(library: Library, task: str) -> Machine:
    flat, original = unfold(library, task), library.machines[task]
    exits = {state: [(it.when, it.target, it.reward) for it in own] for state, own in enumerate(flat.transitions)}
    # The many copies of a callee have the same guards.
    union, simplified = cache(_union), cache(Guard.simplified)
    first = _merged(exits, exits.keys() - flat.stacks, original.idle_reward, union)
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
        for (target, reward), guard in sorted(_behaviour(exits, original.idle_reward, union, first, state)[1].items()):
            paid, is_assumed = reward if original.has_own_rewards else None, (state, target, reward) in assumed
            edges.append(Edge(name[state], name[target], simplified(guard), None, paid, is_assumed))
    accepting, rejecting = (text if end in flat.number else None for end, text in ends.items())
    fit = original.fit and original.fit.for_another_form()
    return Machine(tuple(name.values()), "u0", accepting, rejecting, tuple(edges), original.idle_reward, fit)


def _merged(exits: _Exits[State], finals: Container[Any], idle_reward: float, union: _Union) -> dict[State, State]:
    targets = {state: [target for _, target, _ in own] for state, own in exits.items()}
    return representatives(targets, finals, partial(_behaviour, exits, idle_reward, union))


def _behaviour(
    exits: _Exits[State], idle_reward: float, union: _Union, block: Mapping[State, int], state: State
) -> tuple[frozenset[Any], dict[tuple[int, Any], Guard]]:
    """The blocks to which a state moves and with what effects, and the guard of each. Staying idle is left out."""
    guards: dict[tuple[int, Any], list[Guard]] = {}
    for guard, target, effect in exits[state]:
        guards.setdefault((block[target], effect), []).append(guard)
    guards.pop((block[state], idle_reward), None)
    unions = {action: union(tuple(parts)) for action, parts in guards.items()}
    return frozenset((action, _implied_literals(guard)) for action, guard in unions.items()), unions


def _implied_literals(guard: Guard) -> Term | None:
    """Equivalent guards have the same, so most states are told apart without comparing each pair's guards."""
    return reduce(lambda a, b: Term(a.present & b.present, a.absent & b.absent), guard.terms) if guard else None


def _union(guards: tuple[Guard, ...]) -> Guard:
    terms = tuple(term for guard in guards for term in guard.terms)
    return guards[0] if len(guards) == len(terms) == 1 else FALSE | Guard(terms)
