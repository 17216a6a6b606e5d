"""Endings that are left to chance.

A state's edges are tried in order, and one with a chance is taken only that often. Such an edge ends the episode, so
while an episode goes on, its state follows from its labels and the certain edges, which are all that `running` knows.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rmlearn.model import running
from rmlearn.model.errors import InputError
from rmlearn.model.guards import FALSE, TRUE, Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Count, Edge, Machine
from rmlearn.model.running import Move, Taken
from rmlearn.model.stacks import Frame, Stack
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

_STANDARD_ERRORS = 1.96
"""An interval then holds the true chance 95 times in 100."""


def draws(library: Library, stack: Stack, label: Label) -> list[Edge]:
    """The edges with a chance that a step tries, in order."""
    found, top = list[Edge](), stack[-1]
    for edge in library.machines[top.machine].listed[top.state]:
        if edge.guard.holds(label):
            if edge.chance is None:
                break
            found.append(edge)
    return found


def moves(library: Library, stack: Stack, label: Label) -> Iterator[tuple[float, Move]]:
    """All that a step can do, with its probability."""
    left, top = 1.0, stack[-1]
    for edge in draws(library, stack, label):
        assert edge.chance is not None
        yield left * edge.chance, running.follow(library, stack, {Frame(top.machine, top.state): edge})
        if not (left := left * (1 - edge.chance)):
            return
    yield left, running.step(library, stack, label)


def chances(library: Library, stack: Stack, label: Label) -> dict[Outcome, float]:
    """Of each outcome that a step can have."""
    found: dict[Outcome, float] = {}
    for probability, move in moves(library, stack, label):
        found[move.outcome] = found.get(move.outcome, 0) + probability
    return found


def step(library: Library, stack: Stack, label: Label, outcome: Outcome | None) -> Move:
    """With that outcome, if it can have it. Otherwise the episode goes on if it can, or ends in the likelier way."""
    if not library.machines[stack[0].machine].has_chances:
        return running.step(library, stack, label)
    possible = list(moves(library, stack, label))
    return max(possible, key=lambda it: (it[1].outcome is outcome, it[1].outcome is Outcome.INCOMPLETE, it[0]))[1]


def edges_taken(library: Library, stack: Stack, label: Label, outcome: Outcome) -> Taken:
    """By a step that is known to have had this outcome."""
    top = stack[-1]
    for edge in draws(library, stack, label):
        if library.machines[top.machine].ending_of(edge) is outcome:
            return {Frame(top.machine, top.state): edge}
    return running.edges_taken(library, top, label)


def with_draws_settled(library: Library, outcome: Outcome = Outcome.GOAL) -> Library:
    """Without chances: every draw for that outcome succeeds, and every other fails."""
    changed = {name: _settled(machine, outcome) for name, machine in library.machines.items() if machine.has_chances}
    return replace(library, machines={**library.machines, **changed}) if changed else library


def _settled(machine: Machine, outcome: Outcome) -> Machine:
    final = {Outcome.GOAL: machine.accepting, Outcome.DEAD_END: machine.rejecting}.get(outcome)
    edges, taken = [], dict.fromkeys(machine.states, FALSE)
    for edge in machine.edges:
        if edge.chance is None or edge.target == final:
            guard = (edge.guard - taken[edge.source]).simplified() if taken[edge.source].meets(edge.guard) else None
            taken[edge.source] |= edge.guard
            edges.append(replace(edge, guard=edge.guard if guard is None else guard, chance=None, count=None))
    return replace(machine, edges=tuple(edge for edge in edges if edge.guard))


def with_draws_apart(library: Library) -> Library:
    """The same behaviour, where all the labels of a certain edge, and all that stay idle, make the same draws.

    So whatever goes through the cases of a step meets every combination of draws.
    """
    changed = {name: _apart(machine) for name, machine in library.machines.items() if machine.has_chances}
    return replace(library, machines={**library.machines, **changed}) if changed else library


def _apart(machine: Machine) -> Machine:
    edges: list[Edge] = []
    for state, certain in machine.outgoing.items():
        drawn, earlier = [], FALSE
        for edge in machine.listed[state]:
            if edge.chance is None:
                earlier |= edge.guard
            else:
                drawn.append(replace(edge, guard=edge.guard - earlier))
        idle = (TRUE - earlier) & Guard(tuple(term for edge in drawn for term in edge.guard.terms))
        parts = [*certain, Edge(state, state, idle, reward=None if machine.tariff else machine.idle_reward)]
        for edge in drawn:
            sides = ((part, guard) for part in parts for guard in (part.guard & edge.guard, part.guard - edge.guard))
            parts = [replace(part, guard=guard) for part, guard in sides if guard]
        edges += [*drawn, *(part for part in parts if part.guard)]
    return replace(machine, edges=tuple(edges))


def refuse_chances(library: Library, tasks: Iterable[str], what: str) -> None:
    for task in tasks:
        if library.machines[task].has_chances:
            raise InputError(f"{what} does not work with chances, which the machine {task!r} has on its edges")


def interval(count: Count) -> tuple[float, float]:
    """Wilson's, for the chance behind it.

    >>> [round(end, 2) for end in interval(Count(7, 10))]
    [0.4, 0.89]
    """
    (taken, tries), square = count, _STANDARD_ERRORS**2
    reach = _STANDARD_ERRORS * math.sqrt(taken * (tries - taken) / tries + square / 4)
    middle = taken + square / 2
    return max(0, (middle - reach) / (tries + square)), min(1, (middle + reach) / (tries + square))


def count_text(count: Count) -> str:
    """
    >>> count_text(Count(7, 10))
    '7 of 10, 0.4 to 0.89'
    """
    return "{} of {}, {:.2g} to {:.2g}".format(*count, *interval(count))


def chance_text(edge: Edge) -> str:
    """Empty for a certain edge."""
    return (
        ""
        if edge.chance is None
        else f"chance {edge.chance:g}" + (f" ({count_text(edge.count)})" if edge.count else "")
    )
