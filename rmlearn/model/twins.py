"""The states of one machine that behave alike, told by their guards and without running any call."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial, reduce
from typing import Any

from rmlearn.model.guards import FALSE, Guard, Term
from rmlearn.model.library import start_of
from rmlearn.model.machines import Machine
from rmlearn.model.minimising import State, representatives

_Exits = Mapping[State, Sequence[tuple[Guard, State, Any]]]
"""For each state, the guard, target and effect of each of its edges. An effect is a reward, or else callees."""
_Union = Callable[[tuple[Guard, ...]], Guard]


def first_alike(machine: Machine, starts: Mapping[str, Guard]) -> dict[str, str]:
    """For each state, the first that behaves as it does. `starts` has the labels on which each callee starts."""
    exits: dict[str, list[tuple[Guard, str, Any]]] = {state: [] for state in machine.states}
    for edge in machine.edges:
        if edge.call is None:
            exits[edge.source].append((edge.guard, edge.target, machine.reward_of(edge)))
        else:
            when = edge.guard & start_of(edge.call, starts)
            exits[edge.source].append((when, edge.target, frozenset(edge.callees)))
    return merged(exits, {machine.accepting, machine.rejecting}, machine.idle_reward, union_of)


def merged(exits: _Exits[State], finals: Container[Any], idle_reward: float, union: _Union) -> dict[State, State]:
    targets = {state: [target for _, target, _ in own] for state, own in exits.items()}
    return representatives(targets, finals, partial(behaviour, exits, idle_reward, union))


def behaviour(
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


def union_of(guards: tuple[Guard, ...]) -> Guard:
    terms = tuple(term for guard in guards for term in guard.terms)
    return guards[0] if len(guards) == len(terms) == 1 else FALSE | Guard(terms)
