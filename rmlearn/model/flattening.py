"""From a hierarchy to one machine that behaves the same on every trace, with no two states alike."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import count
from typing import Any

from rmlearn.model import running
from rmlearn.model.errors import InputError
from rmlearn.model.guards import FALSE, TRUE, Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.running import Move, Stack
from rmlearn.model.traces import Outcome

MAX_FLAT_STATES = 20_000
MAX_FLAT_TERMS = 500_000
"""Conjunctions, over all guards."""
MAX_FLAT_FRAMES = 5_000_000
"""Each edge leads to a stack of calls. This bounds the sum of their depths."""

Place = Stack | Outcome
"""A state of the flat machine: a position in the hierarchy, or the way the episode ended."""
_Graph = dict[Any, list[tuple[Guard, Any, Any]]]
"""For each state, the guard, target and effect of each way out. An effect is a reward, or else a callee."""
_Blocks = dict[Any, int]
_Behaviour = dict[tuple[int, Any], Guard]


def flatten(library: Library, task: str | None = None) -> Library:
    """A task, by default the root, as one machine without calls. With neither, every task."""
    top = library.root if task is None else library.task(task)
    names = library.machines if top is None else [top]
    return Library({name: _flat_machine(library, name) for name in names}, top, library.propositions, library.reading)


def first_alike(machine: Machine, starts: Mapping[str, Guard]) -> dict[str, str]:
    """For each state, the first that behaves as it does. `starts` has the labels on which each callee starts."""
    graph: _Graph = {state: [] for state in machine.states}
    for edge in machine.edges:
        if edge.call is None:
            graph[edge.source].append((edge.guard, edge.target, machine.reward_of(edge)))
        else:
            graph[edge.source].append((edge.guard & starts[edge.call], edge.target, edge.call))
    finals = {machine.accepting, machine.rejecting}
    block = _merge_alike(graph, partial(_behaviour, graph, machine.idle_reward, _union), finals)
    first = {number: state for state, number in reversed(block.items())}
    return {state: first[number] for state, number in block.items()}


def place_after(move: Move) -> Place:
    return move.stack if move.outcome is Outcome.INCOMPLETE else move.outcome


def unfold(library: Library, task: str) -> _Graph:
    """Every place that some trace reaches, breadth first, with the guard, place and reward of each way out."""
    graph: _Graph = {running.start(library, task): []}
    queue, terms, frames = deque(graph), 0, 0
    chains_at = cache(lambda frame: list(edge_chains(library, *frame)))
    while queue:
        stack = queue.popleft()
        if isinstance(stack, Outcome):
            continue
        for guard, taken in chains_at(stack[-1]):
            move = running.follow(library, stack, taken)
            graph[stack].append((guard, place := place_after(move), move.reward))
            terms, frames = terms + len(guard.terms), frames + len(move.stack)
            if place not in graph:
                graph[place] = []
                queue.append(place)
        for size, limit, what in (
            (len(graph), MAX_FLAT_STATES, "states"),
            (terms, MAX_FLAT_TERMS, "conjunctions in its guards"),
            (frames, MAX_FLAT_FRAMES, "open calls, summed over its edges"),
        ):
            if size > limit:
                raise InputError(f"made flat, {task!r} would have more than {limit} {what}")
    return graph


def edge_chains(library: Library, name: str, state: str) -> Iterator[tuple[Guard, list[Edge]]]:
    """The edges that one label can take together. The guards of the callers are the context of a callee's first."""
    open_chains: list[tuple[Guard, list[Edge]]] = [(TRUE, [])]
    for context, taken in open_chains:
        if taken:
            if taken[-1].call is None:
                yield context, taken
                continue
            name, state = taken[-1].call, library.machines[taken[-1].call].initial
        edges = library.machines[name].outgoing[state]
        open_chains += [(guard, [*taken, edge]) for edge in edges if (guard := context & edge.guard)]


def _flat_machine(library: Library, task: str) -> Machine:
    original, graph = library.machines[task], unfold(library, task)
    # The many copies of a callee have the same guards.
    union, simplified = cache(_union), cache(Guard.simplified)
    behaviour = partial(_behaviour, graph, original.idle_reward, union)
    block = _merge_alike(graph, behaviour, set(Outcome))
    first_of = {number: place for place, number in reversed(block.items())}
    members = sorted(first_of.items())
    if not original.callees and len(members) == len(original.states):
        return original
    inner = count()
    finals: dict[Place, str] = {Outcome.GOAL: "accept", Outcome.DEAD_END: "reject"}
    name = {number: finals.get(place) or f"u{next(inner)}" for number, place in members}
    edges = [
        Edge(name[number], name[target], simplified(guard), reward=reward if original.has_own_rewards else None)
        for number, place in members
        for (target, reward), guard in sorted(behaviour(block, place).items())
    ]
    accepting, rejecting = (state if place in graph else None for place, state in finals.items())
    states = (
        *(state for state in name.values() if state not in finals.values()),
        *filter(None, (accepting, rejecting)),
    )
    return Machine(states, "u0", accepting, rejecting, tuple(edges), original.idle_reward)


def _union(guards: tuple[Guard, ...]) -> Guard:
    return FALSE | Guard(tuple(term for guard in guards for term in guard.terms))


def _merge_alike(graph: _Graph, behaviour: Callable[[_Blocks, Place], _Behaviour], finals: set[Any]) -> _Blocks:
    """Partition refinement, with guards compared by meaning. Blocks are numbered in the order of the graph.

    As in Hopcroft's algorithm the largest part of a block keeps its number, so that few places need another look.
    """
    sources: dict[Place, set[Place]] = {place: {place} for place in graph}
    for place, ways_out in graph.items():
        for _, target, _ in ways_out:
            sources[target].add(place)
    block = _numbered({place: place if place in finals else None for place in graph})
    members, unsure = _grouped(graph, block), set(graph)
    while unsure:
        moved = []
        for number, places in _grouped(unsure, block).items():
            *smaller, members[number] = _split(members[number], places, partial(behaviour, block))
            moved += smaller
        for part in moved:
            block.update(dict.fromkeys(part, len(members)))
            members[len(members)] = part
        unsure = {source for part in moved for place in part for source in sources[place]}
    return _numbered(block)


def _split(members: set[Place], unsure: set[Place], behaviour: Callable[[Place], _Behaviour]) -> list[set[Place]]:
    """The groups that behave alike, largest last. It uses up `members`, of which all but `unsure` are alike."""
    members -= unsure
    kinds: dict[Hashable, list[tuple[_Behaviour, set[Place]]]] = {}
    if members:
        members.add(one := members.pop())
        kinds[frozenset(behaviour(one))] = [(behaviour(one), members)]
    for place in unsure:
        alike = kinds.setdefault(frozenset(own := behaviour(place)), [])
        if (group := next((group for other, group in alike if _are_equivalent(own, other)), None)) is None:
            alike.append((own, group := set()))
        group.add(place)
    return sorted((group for alike in kinds.values() for _, group in alike), key=len)


def _behaviour(
    graph: _Graph, idle_reward: float, union: Callable[[tuple[Guard, ...]], Guard], block: _Blocks, place: Place
) -> _Behaviour:
    """When a place moves to which block for what reward, leaving out what is the same as staying idle."""
    guards: dict[tuple[int, float], list[Guard]] = {}
    for guard, target, reward in graph[place]:
        guards.setdefault((block[target], reward), []).append(guard)
    guards.pop((block[place], idle_reward), None)
    return {action: union(tuple(parts)) for action, parts in guards.items()}


def _are_equivalent(a: _Behaviour, b: _Behaviour) -> bool:
    return a == b or all(guard.implies(b[action]) and b[action].implies(guard) for action, guard in a.items())


def _numbered(signatures: Mapping[Place, Hashable]) -> _Blocks:
    numbers: dict[Hashable, int] = {}
    return {place: numbers.setdefault(signature, len(numbers)) for place, signature in signatures.items()}


def _grouped(places: Iterable[Place], block: _Blocks) -> dict[int, set[Place]]:
    groups: dict[int, set[Place]] = {}
    for place in places:
        groups.setdefault(block[place], set()).add(place)
    return groups
