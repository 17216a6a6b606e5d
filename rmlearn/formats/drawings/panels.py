"""What a picture of a machine shows, whichever language it is then written in."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from rmlearn.model.guards import TRUE, Guard, Term
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.notation import LOGIC, name_text, printable, reward_text, term_text

CALL, GOAL, DEAD_END = "#1f5fa8", "#1b7837", "#b2182b"
GOAL_FILL, DEAD_END_FILL = "#e3f3e1", "#fbe3e1"

# Longer texts stretch the boxes and arrows that carry them.
_MOST_STATES_TO_LIST = 4
_LONGEST_LINE = 28
_OR = " \N{LOGICAL OR} "

NodeKind = Literal["start", "state", "goal", "dead_end", "states"]
ArrowKind = Literal["start", "step", "call", "fatal"]


class Node(NamedTuple):
    id: str
    kind: NodeKind
    lines: list[str]


class Arrow(NamedTuple):
    source: str
    target: str
    kind: ArrowKind
    lines: list[str]


class Panel(NamedTuple):
    """One machine. Names are data, and diagram languages give meaning to many words, so ids are generated."""

    id: str
    title: list[str]
    nodes: list[Node]
    arrows: list[Arrow]


def panels(machines: Mapping[str, Machine], every_edge: bool = False) -> list[Panel]:
    # A lone machine of two states is clear as it is, but in a hierarchy the repetition adds up.
    fewest = math.inf if every_edge else 3 if len(machines) == 1 else 2
    return [
        _panel(f"m{number}", name, machine, _shared_edges(machine, fewest))
        for number, (name, machine) in enumerate(machines.items())
    ]


def _panel(prefix: str, name: str, machine: Machine, shared: list[list[Edge]]) -> Panel:
    ids = {state: f"{prefix}_{number}" for number, state in enumerate(machine.states)}
    nodes = [Node(f"{prefix}_start", "start", []), *(_node(machine, state, ids[state]) for state in ids)]
    arrows = [Arrow(nodes[0].id, ids[machine.initial], "start", [])]
    drawn_once = {edge for group in shared for edge in group}
    tested_first = _tested_first(shared)
    for edge in machine.edges:
        if edge not in drawn_once:
            short = replace(edge, guard=_without_negations(edge.guard, tested_first.get(edge.source, Term())))
            arrows.append(_arrow(machine, short, ids[edge.source], ids[edge.target]))
    for number, group in enumerate(shared):
        nodes.append(node := Node(f"{prefix}_any{number}", "states", _sources(machine, group)))
        edge = group[0]
        arrow = _arrow(machine, edge, node.id, node.id if edge.source == edge.target else ids[edge.target])
        arrows.append(arrow._replace(lines=[*arrow.lines, "(checked first)"]))
    idle = [f"pays {reward_text(machine.idle_reward)} where no edge applies"] if machine.idle_reward else []
    return Panel(prefix, [printable(name), *idle], nodes, arrows)


def _node(machine: Machine, state: str, id: str) -> Node:
    if state == machine.accepting:
        return Node(id, "goal", ["goal" if state == "accept" else printable(state)])
    if state == machine.rejecting:
        return Node(id, "dead_end", ["dead", "end"] if state == "reject" else [printable(state)])
    return Node(id, "state", [printable(state)])


def _arrow(machine: Machine, edge: Edge, source: str, target: str) -> Arrow:
    lines = _formula(edge.guard)
    if edge.call is not None:
        condition = [] if edge.guard == TRUE else [f"if {lines[0]}", *lines[1:]]
        return Arrow(source, target, "call", [f"call {name_text(edge.call)}", *condition])
    reward = machine.reward_of(edge)
    if machine.has_own_rewards and (reward or machine.idle_reward or edge.target == machine.accepting):
        lines.append(f"pays {reward_text(reward)}")
    return Arrow(source, target, "fatal" if edge.target == machine.rejecting else "step", lines)


def _formula(guard: Guard) -> list[str]:
    """A line to a conjunction. Long ones are broken between literals, and then bracketed if there are several."""
    terms = [[term_text(Term.of({name: value}), LOGIC) for name, value in t.literals.items()] for t in guard.terms]
    if all(len(literals) == 1 for literals in terms):
        return _wrapped([literal for (literal,) in terms] or ["false"], _OR)
    formula: list[str] = []
    for literals in terms:
        lines = _wrapped(literals or ["true"], LOGIC.conjunction)
        if len(lines) > 1 and len(terms) > 1:
            lines = [f"({lines[0]}", *lines[1:-1], f"{lines[-1]})"]
        formula += [(_OR.lstrip() if formula else "") + lines[0], *lines[1:]]
    return formula


def _wrapped(parts: list[str], connective: str) -> list[str]:
    lines = parts[:1]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) > _LONGEST_LINE:
            lines.append(connective.lstrip() + part)
        else:
            lines[-1] += connective + part
    return lines


def _shared_edges(machine: Machine, fewest: float) -> list[list[Edge]]:
    """Groups of edges that say the same in many states, such as that lava is fatal or that a pit costs 1."""
    groups: dict[tuple[frozenset[Term], bool, float], list[Edge]] = {}
    for edge in machine.edges:
        if edge.call is None and edge.target in (edge.source, machine.rejecting):
            key = frozenset(edge.guard.terms), edge.source == edge.target, machine.reward_of(edge)
            groups.setdefault(key, []).append(edge)
    inner = len(_inner_states(machine))
    return [
        group
        for (terms, _, _), group in groups.items()
        if terms and len(group) >= fewest and min(len(group), inner - len(group)) <= _MOST_STATES_TO_LIST
    ]


def _inner_states(machine: Machine) -> list[str]:
    return [state for state in machine.states if state not in (machine.accepting, machine.rejecting)]


def _sources(machine: Machine, group: list[Edge]) -> list[str]:
    sources = dict.fromkeys(edge.source for edge in group)
    others = [state for state in _inner_states(machine) if state not in sources]
    if not others:
        return ["any state"]
    if len(sources) <= _MOST_STATES_TO_LIST:
        return ["any of", ", ".join(map(name_text, sources))]
    return ["any state but", ", ".join(map(name_text, others))]


def _tested_first(shared: list[list[Edge]]) -> dict[str, Term]:
    """For each state, the literals that are enough by themselves to take a shared edge."""
    literals: dict[str, Term] = {}
    for edge in (edge for group in shared for edge in group):
        for term in edge.guard.terms:
            if len(term.literals) == 1:
                literals[edge.source] = literals.get(edge.source, Term()).both(term)
    return literals


def _without_negations(guard: Guard, literals: Term) -> Guard:
    return Guard(tuple(Term(term.present - literals.absent, term.absent - literals.present) for term in guard.terms))
