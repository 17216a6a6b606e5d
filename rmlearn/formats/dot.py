"""Machines as Graphviz drawings. Shapes and line styles carry the meaning, so they survive printing in grey."""

from __future__ import annotations

import re
from typing import Any

import pydot

from rmlearn.model.guards import TRUE
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.notation import LOGIC, name_text, printable, term_text

_FONT = "Helvetica"
_CALL, _GOAL, _DEAD_END = "#1f5fa8", "#1b7837", "#b2182b"


def to_dot(library: Library) -> str:
    """One cluster per machine, callers above their callees."""
    graph = pydot.Dot("machines", rankdir="LR", fontname=_FONT, fontsize=13, nodesep=0.3, ranksep=0.3)
    graph.set_node_defaults(fontname=_FONT, fontsize=11, shape="circle", width=0.42, margin=0.03)
    graph.set_edge_defaults(fontname=_FONT, fontsize=11, arrowsize=0.7)
    for number, name in enumerate(library.starts):
        graph.add_subgraph(_cluster(f"m{number}", name, library.machines[name]))
    return graph.to_string(indent="  ")


def _cluster(prefix: str, name: str, machine: Machine) -> pydot.Subgraph:
    title = [printable(name)] + ([f"pays {machine.idle_reward:g} where no edge applies"] if machine.idle_reward else [])
    cluster = pydot.Subgraph(f"cluster_{prefix}", label=_label(*title), labeljust="l", style="rounded", color="grey70")
    # Names are data, and DOT gives meaning to colons and to words such as "node", so ids are generated.
    node = {state: f"{prefix}_{number}" for number, state in enumerate(machine.states)}
    cluster.add_node(pydot.Node(f"{prefix}_start", shape="point", width=0.06))
    for state in machine.states:
        cluster.add_node(pydot.Node(node[state], **_state_style(machine, state)))
    cluster.add_edge(pydot.Edge(f"{prefix}_start", node[machine.initial]))
    for edge in machine.edges:
        cluster.add_edge(pydot.Edge(node[edge.source], node[edge.target], **_edge_style(machine, edge)))
    return cluster


def _state_style(machine: Machine, state: str) -> dict[str, Any]:
    if state == machine.accepting:
        label = _label("goal" if state == "accept" else printable(state))
        return {"label": label, "shape": "doublecircle", "style": "filled", "color": _GOAL, "fillcolor": "#e3f3e1"}
    if state == machine.rejecting:
        label = _label("dead", "end") if state == "reject" else _label(printable(state))
        outline = {"shape": "octagon", "regular": "true", "margin": "0"}
        return {"label": label, **outline, "style": "filled", "color": _DEAD_END, "fillcolor": "#fbe3e1"}
    return {"label": _label(printable(state))}


def _edge_style(machine: Machine, edge: Edge) -> dict[str, Any]:
    terms = [term_text(term, LOGIC) for term in edge.guard.terms] or ["false"]
    lines = [terms[0], *(f"\N{LOGICAL OR} {term}" for term in terms[1:])]
    if edge.reward is not None:
        lines.append(f"pays {edge.reward:g}")
    if edge.call is not None:
        condition = [] if edge.guard == TRUE else [f"if {lines[0]}", *lines[1:]]
        label = _label(f"call {name_text(edge.call)}", *condition)
        return {"label": label, "style": "dashed", "penwidth": "1.4", "color": _CALL, "fontcolor": _CALL}
    if edge.target == machine.rejecting:
        return {"label": _label(*lines), "color": _DEAD_END, "fontcolor": _DEAD_END, "penwidth": "0.7"}
    # The weight keeps the way to the goal straight.
    return {"label": _label(*lines), "weight": "4"}


def _label(*lines: str) -> str:
    """A quoted string that Graphviz shows as it is: it would read backslashes and entities as markup."""
    escaped = (re.sub(r"&(?=#?\w+;)", "&amp;", line).replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(escaped) + '"'
