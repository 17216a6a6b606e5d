"""What a picture of a library shows: a panel for each machine that is not drawn inside its caller."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from rmlearn.formats.abridging import (
    ABOUT_ASSUMED,
    SHORTENED,
    Machines,
    callees_first,
    has_assumed_steps,
    with_short_guards,
    without_common_dead_end,
)
from rmlearn.formats.drawings.branches import Branches, Parts, parts_to_draw_inside
from rmlearn.formats.drawings.marks import Arrow, Node, Panel, formula_lines, marked
from rmlearn.formats.drawings.rows import in_rows
from rmlearn.formats.text import tariff_text
from rmlearn.model.counters import Counters
from rmlearn.model.guards import FALSE, TRUE, Guard, Term
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.notation import LOGIC, counters_text, effect_text, name_text, printable, reward_text

_MOST_STATES_TO_LIST = 4
"""More names would stretch the box that holds them."""
_LONGEST_NOTE = 80
_CHECKED_FIRST = "(checked first)"
_BOXES = "A box counts once all boxes that point to it are done. Otherwise the order is free."


def panels(shown: Library | Machines, every_edge: bool = False) -> list[Panel]:
    """Callees first. With `every_edge` there is one for each machine, with its edges as the file has them."""
    machines, fatal = callees_first(shown) if isinstance(shown, Library) else shown, FALSE
    if not every_edge:
        machines, fatal = without_common_dead_end(machines)
    short = with_short_guards(machines, shown) if isinstance(shown, Library) and not every_edge else machines
    parts = {} if every_edge else parts_to_draw_inside(short)
    # A lone machine of two states is clear as it is, but in a hierarchy the repetition adds up.
    fewest = math.inf if every_edge else 3 if len(machines) == 1 else 2
    drawn = [
        _panel(f"m{number}", name, machine, _shared_edges(machine, fewest), parts)
        for number, (name, machine) in enumerate(short.items())
        if name not in parts
    ]
    if fatal:
        _add_common_dead_end(drawn[-1], fatal)
    if isinstance(shown, Library) and shown.counters:
        drawn[-1].notes.extend(_counter_notes(shown.counters))
    if any(node.kind in ("event", "callee", "assumed") for panel in drawn for node in panel.nodes):
        drawn[-1].notes.append(_BOXES)
    if short != machines:
        drawn[-1].notes.append(SHORTENED)
    if has_assumed_steps(short):
        drawn[-1].notes.append(ABOUT_ASSUMED)
    return drawn if every_edge else list(map(in_rows, drawn))


def _counter_notes(counters: Counters) -> Iterator[str]:
    yield from textwrap.wrap("Counters: " + ", ".join(counters_text(counters)), _LONGEST_NOTE, break_on_hyphens=False)
    yield from (": ".join(effect_text(effect, LOGIC)) for effect in counters.effects)


def _panel(prefix: str, name: str, machine: Machine, shared: list[list[Edge]], parts: Parts) -> Panel:
    ids = {state: f"{prefix}_{number}" for number, state in enumerate(machine.states)}
    nodes = [Node(f"{prefix}_start", "start", []), *(_node(machine, state, ids[state]) for state in ids)]
    arrows = [Arrow(nodes[0].id, ids[machine.initial], "start", [])]
    drawn_once = {edge for group in shared for edge in group}
    tested_first = _tested_first(shared)
    for number, edge in enumerate(machine.edges):
        if edge not in drawn_once:
            short = replace(edge, guard=_without_negations(edge.guard, tested_first.get(edge.source, Term())))
            if len(edge.callees) > 1 or edge.call in parts:
                branches = Branches(f"{prefix}_call{number}", edge.callees, parts)
                first, *rest = branches.between(ids[edge.source], ids[edge.target], _condition(short))
                arrows += [marked(first, edge), *rest]
                nodes += branches.nodes
            else:
                arrows.append(marked(_arrow(machine, short, ids[edge.source], ids[edge.target]), edge))
    for number, group in enumerate(shared):
        nodes.append(node := Node(f"{prefix}_any{number}", "states", _sources(machine, group)))
        edge = group[0]
        arrow = _arrow(machine, edge, node.id, node.id if edge.source == edge.target else ids[edge.target])
        arrows.append(arrow._replace(lines=[*arrow.lines, _CHECKED_FIRST]))
    usual = f"pays {reward_text(machine.idle_reward)} a step unless marked" if machine.idle_reward else ""
    title = [printable(name) + " (invented)" * machine.invented, *filter(None, [tariff_text(machine) or usual])]
    return Panel(prefix, title, nodes, arrows, [])


def _add_common_dead_end(panel: Panel, fatal: Guard) -> None:
    anywhere = Node(f"{panel.id}_anywhere", "states", ["anywhere"])
    end = next((node for node in panel.nodes if node.kind == "dead_end"), None)
    if end is None:
        panel.nodes.append(end := Node(f"{panel.id}_end", "dead_end", ["dead", "end"]))
    panel.nodes.append(anywhere)
    panel.arrows.append(Arrow(anywhere.id, end.id, "fatal", [*formula_lines(fatal), _CHECKED_FIRST]))


def _node(machine: Machine, state: str, id: str) -> Node:
    if state == machine.accepting:
        return Node(id, "goal", ["goal" if state == "accept" else printable(state)])
    if state == machine.rejecting:
        return Node(id, "dead_end", ["dead", "end"] if state == "reject" else [printable(state)])
    return Node(id, "state", [printable(state)])


def _condition(call: Edge) -> list[str]:
    first, *rest = formula_lines(call.guard)
    return [] if call.guard == TRUE else [f"if {first}", *rest]


def _arrow(machine: Machine, edge: Edge, source: str, target: str) -> Arrow:
    if edge.call is not None:
        return Arrow(source, target, "call", [f"call {name_text(edge.callees[0])}", *_condition(edge)])
    lines, reward = formula_lines(edge.guard), machine.reward_of(edge)
    is_remarkable = reward != machine.idle_reward or edge.target == machine.accepting
    if machine.has_own_rewards and machine.tariff is None and is_remarkable:
        lines.append(f"pays {reward_text(reward)}")
    if edge.chance:
        lines.append(f"chance {edge.chance:g}")
    elif machine.has_chances and any(it.chance and edge.guard.implies(it.guard) for it in machine.listed[edge.source]):
        lines.append("otherwise")
    return Arrow(source, target, "fatal" if edge.target == machine.rejecting else "step", lines)


def _meets_a_chance(machine: Machine, edge: Edge) -> bool:
    return machine.has_chances and any(it.chance and it.guard.meets(edge.guard) for it in machine.listed[edge.source])


def _shared_edges(machine: Machine, fewest: float) -> list[list[Edge]]:
    """Groups of edges that say the same in many states, such as that lava is fatal or that a pit costs 1."""
    groups: dict[tuple[frozenset[Term], bool, float], list[Edge]] = {}
    for edge in machine.edges:
        if (
            edge.call is None
            and edge.target in (edge.source, machine.rejecting)
            and not edge.assumed
            and not _meets_a_chance(machine, edge)
        ):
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
