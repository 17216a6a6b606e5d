"""From a hierarchy to one machine that behaves the same on every trace, with no two states alike."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterator
from itertools import count

from rmlearn.model import running
from rmlearn.model.errors import InputError
from rmlearn.model.guards import FALSE, TRUE, Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.running import Move, Stack
from rmlearn.model.traces import Outcome

MAX_FLAT_STATES = 20_000

Place = Stack | Outcome
"""A state of the flat machine: a position in the hierarchy, or the way the episode ended."""
_Graph = dict[Place, list[tuple[Guard, Place, float]]]
_Behaviour = dict[tuple[int, float], Guard]


def flatten(library: Library, task: str | None = None) -> Library:
    """A task, by default the root, as one machine without calls. With neither, every task."""
    top = library.root if task is None else library.task(task)
    names = library.machines if top is None else [top]
    return Library({name: _flat_machine(library, name) for name in names}, top, library.propositions)


def place_after(move: Move) -> Place:
    return move.stack if move.outcome is Outcome.INCOMPLETE else move.outcome


def unfold(library: Library, task: str) -> _Graph:
    """Every place that some trace reaches, breadth first, with the guard, place and reward of each way out."""
    graph: _Graph = {running.start(library, task): []}
    queue = deque(graph)
    while queue:
        stack = queue.popleft()
        if isinstance(stack, Outcome):
            continue
        for guard, taken in _edge_chains(library, *stack[-1]):
            move = running.follow(library, stack, taken)
            graph[stack].append((guard, place := place_after(move), move.reward))
            if place not in graph:
                graph[place] = []
                queue.append(place)
        if len(graph) > MAX_FLAT_STATES:
            raise InputError(f"made flat, {task!r} would have more than {MAX_FLAT_STATES} states")
    return graph


def _edge_chains(library: Library, name: str, state: str) -> Iterator[tuple[Guard, list[Edge]]]:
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
    block = _merge_alike(graph, original.idle_reward)
    first_of = {number: place for place, number in reversed(block.items())}
    members = sorted(first_of.items())
    if not original.callees and len(members) == len(original.states):
        return original
    inner = count()
    finals: dict[Place, str] = {Outcome.GOAL: "accept", Outcome.DEAD_END: "reject"}
    name = {number: finals.get(place) or f"u{next(inner)}" for number, place in members}
    edges = [
        Edge(name[number], name[target], guard.simplified(), reward=reward if original.has_own_rewards else None)
        for number, place in members
        for (target, reward), guard in sorted(_behaviour(graph, block, place, original.idle_reward).items())
    ]
    accepting, rejecting = (state if place in graph else None for place, state in finals.items())
    states = (
        *(state for state in name.values() if state not in finals.values()),
        *filter(None, (accepting, rejecting)),
    )
    return Machine(states, "u0", accepting, rejecting, tuple(edges), original.idle_reward)


def _merge_alike(graph: _Graph, idle_reward: float) -> dict[Place, int]:
    """Moore's refinement, with guards compared by meaning. Blocks are numbered in the order of the graph."""
    # Starting from the distances to the ends spares a long chain one round per state.
    distances = [_distances_to(end, graph) for end in (Outcome.GOAL, Outcome.DEAD_END)]
    block = _numbered({place: tuple(distance.get(place) for distance in distances) for place in graph})
    while True:
        kinds: dict[Hashable, list[_Behaviour]] = {}
        signatures: dict[Place, Hashable] = {}
        for place in graph:
            behaviour = _behaviour(graph, block, place, idle_reward)
            alike = kinds.setdefault(key := (block[place], frozenset(behaviour)), [])
            index = next((n for n, other in enumerate(alike) if _are_equivalent(behaviour, other)), len(alike))
            if index == len(alike):
                alike.append(behaviour)
            signatures[place] = key, index
        refined = _numbered(signatures)
        if refined == block:
            return block
        block = refined


def _behaviour(graph: _Graph, block: dict[Place, int], place: Place, idle_reward: float) -> _Behaviour:
    """When a place moves to which block for what reward, leaving out what is the same as staying idle."""
    guards: _Behaviour = {}
    for guard, target, reward in graph[place]:
        guards[block[target], reward] = guards.get((block[target], reward), FALSE) | guard
    guards.pop((block[place], idle_reward), None)
    return guards


def _are_equivalent(a: _Behaviour, b: _Behaviour) -> bool:
    return all(guard.implies(b[action]) and b[action].implies(guard) for action, guard in a.items())


def _numbered(signatures: dict[Place, Hashable]) -> dict[Place, int]:
    numbers: dict[Hashable, int] = {}
    return {place: numbers.setdefault(signature, len(numbers)) for place, signature in signatures.items()}


def _distances_to(end: Outcome, graph: _Graph) -> dict[Place, int]:
    sources: dict[Place, list[Place]] = {}
    for place, ways_out in graph.items():
        for _, target, _ in ways_out:
            sources.setdefault(target, []).append(place)
    distance: dict[Place, int] = {end: 0}
    queue = deque(distance)
    while queue:
        place = queue.popleft()
        for source in sources.get(place, ()):
            if source not in distance:
                distance[source] = distance[place] + 1
                queue.append(source)
    return distance
