"""State minimisation by partition refinement, for machines over guards and for tables over labels."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from rmlearn.model.guards import Guard

State = TypeVar("State", bound=Hashable)
Behaviour = tuple[Hashable, Mapping[Any, Guard]]
"""What a state does in one step: a part that is compared by equality, and guards that are compared by meaning."""


def representatives(
    targets: Mapping[State, Iterable[State]],
    finals: Container[State],
    behaviour: Callable[[Mapping[State, int], State], Behaviour],
) -> dict[State, State]:
    """For each state, the first that is equivalent to it. `behaviour` is given the block that each state is in so far.

    As in Hopcroft's algorithm the largest part of a block keeps its number, so that few states need another look.
    """
    sources = {state: {state} for state in targets}
    for state, successors in targets.items():
        for target in successors:
            sources[target].add(state)
    block = {state: number if state in finals else 0 for number, state in enumerate(targets, 1)}
    members, unsure, unused = _grouped(targets, block), set(targets), len(targets) + 1
    while unsure:
        moved = []
        for number, states in _grouped(unsure, block).items():
            *smaller, members[number] = _split(members[number], states, partial(behaviour, block))
            moved += smaller
        for part in moved:
            block.update(dict.fromkeys(part, unused))
            members[unused], unused = part, unused + 1
        unsure = {source for part in moved for state in part for source in sources[state]}
    first: dict[int, State] = {}
    return {state: first.setdefault(number, state) for state, number in block.items()}


def _split(members: set[State], unsure: set[State], behaviour: Callable[[State], Behaviour]) -> list[set[State]]:
    """The groups that behave alike, largest last. It uses up `members`, of which all but `unsure` are alike."""
    members -= unsure
    kinds: dict[Hashable, list[tuple[Mapping[Any, Guard], set[State]]]] = {}
    if members:
        members.add(one := members.pop())
        kind, guards = behaviour(one)
        kinds[kind] = [(guards, members)]
    for kind, guards, state in ((*behaviour(state), state) for state in unsure):
        alike = kinds.setdefault(kind, [])
        if (group := next((group for others, group in alike if _are_equivalent(guards, others)), None)) is None:
            alike.append((guards, group := set()))
        group.add(state)
    return sorted((group for alike in kinds.values() for _, group in alike), key=len)


def _are_equivalent(a: Mapping[Any, Guard], b: Mapping[Any, Guard]) -> bool:
    return a == b or all(guard.implies(b[action]) and b[action].implies(guard) for action, guard in a.items())


def _grouped(states: Iterable[State], block: Mapping[State, int]) -> dict[int, set[State]]:
    groups: dict[int, set[State]] = {}
    for state in states:
        groups.setdefault(block[state], set()).add(state)
    return groups
