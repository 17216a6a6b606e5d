"""What listings and pictures leave out, or say only once. The results are for reading, and are never run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from rmlearn.model.guards import FALSE, TRUE, Guard, Term
from rmlearn.model.library import Library, start_of
from rmlearn.model.machines import Edge, Machine

Machines = Mapping[str, Machine]

SHORTENED = "Guards are shortened for the labels seen."
ASSUMED = "(assumed)"
ABOUT_ASSUMED = "An assumed step is one that only the agent's behaviour suggests. The outcomes fit without it."
ABOUT_CHANCES = "Where a chance fails, the machine takes the next edge that applies, or stays."


def callees_first(library: Library) -> Machines:
    return {name: library.machines[name] for name in library.starts}


def mark_of(edge: Edge) -> str:
    return f" {ASSUMED}" * edge.assumed


def has_assumed_steps(machines: Machines) -> bool:
    return any(edge.assumed for machine in machines.values() for edge in machine.edges)


def with_short_guards(machines: Machines, library: Library) -> Machines:
    """Without what only concerns propositions that never occurred together, as `¬pickup` in `dropoff ∧ ¬pickup`."""
    groups: dict[str, set[int]] = {}
    for number, group in enumerate(library.exclusive):
        for name in group:
            groups.setdefault(name, set()).add(number)

    @cache
    def are_apart(a: str, b: str) -> bool:
        return a != b and not groups.get(a, set()).isdisjoint(groups.get(b, ()))

    def short(edge: Edge) -> Guard:
        # A call applies only where a callee starts, which may rule a proposition out as well.
        starts, terms = start_of(edge.call, library.starts).terms, []
        for term in edge.guard.terms:
            if not any(are_apart(a, b) for a in term.present for b in term.present):
                ways = [term.present | start.present for start in starts]
                needless = {b for b in term.absent if all(any(are_apart(a, b) for a in way) for way in ways)}
                terms.append(Term(term.present, term.absent - needless))
        return edge.guard if tuple(terms) == edge.guard.terms else FALSE | Guard(tuple(terms))

    return _with_guards(machines, short) if groups else machines


def without_common_dead_end(machines: Machines) -> tuple[Machines, Guard]:
    """The machines on the labels that are left once the propositions that are fatal everywhere are ruled out."""
    edges = [edge for machine in machines.values() for edge in machine.edges]
    if len(machines) < 2 or any(edge.reward is not None or edge.chance for edge in edges):
        return machines, FALSE
    # A call passes the label on to its callees, where it is fatal in turn.
    fatal_by_state = (
        {term for edge in edges if edge.call or edge.target == machine.rejecting for term in edge.guard.terms}
        for machine in machines.values()
        for state, edges in machine.outgoing.items()
        if state not in (machine.accepting, machine.rejecting)
    )
    fatal = frozenset(name for machine in machines.values() for e in machine.edges for name in e.guard.propositions)
    for terms in fatal_by_state:
        if Term() not in terms:
            fatal &= {name for term in terms if len(term.present) == 1 and not term.absent for name in term.present}

    def rest(edge: Edge) -> Guard:
        return Guard(tuple(Term(t.present, t.absent - fatal) for t in edge.guard.terms if fatal.isdisjoint(t.present)))

    if not fatal:
        return machines, FALSE
    safe = {name: _without_unused_dead_end(machine) for name, machine in _with_guards(machines, rest).items()}
    return safe, Guard.of(*({name: True} for name in sorted(fatal)))


def steps_of(machine: Machine) -> list[Edge] | None:
    """The edges of an invented machine that only does one thing after another, in that order."""
    steps: list[Edge] = []
    state = machine.initial
    while len(edges := machine.outgoing[state]) == 1 and len(steps) < len(machine.edges):
        steps += edges
        state = edges[0].target
    is_chain = state == machine.accepting and len(steps) == len(machine.edges)
    is_plain = not machine.has_own_rewards and all(step.call is None or step.guard == TRUE for step in steps)
    return steps if machine.invented and is_chain and is_plain else None


def _with_guards(machines: Machines, guard_of: Callable[[Edge], Guard]) -> Machines:
    """An edge goes if that leaves nothing of its guard."""

    def edges(machine: Machine) -> tuple[Edge, ...]:
        return tuple(replace(e, guard=guard) for e in machine.edges if (guard := guard_of(e)) or not e.guard)

    return {name: replace(machine, edges=edges(machine)) for name, machine in machines.items()}


def _without_unused_dead_end(machine: Machine) -> Machine:
    if any(edge.target == machine.rejecting for edge in machine.edges):
        return machine
    return replace(machine, states=tuple(s for s in machine.states if s != machine.rejecting), rejecting=None)
