"""Drawings in Graphviz's language. Shapes and line styles carry the meaning, so they survive printing in grey."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any

import pydot

from rmlearn.formats.drawings.panels import CALL, DEAD_END, DEAD_END_FILL, GOAL, GOAL_FILL, ArrowKind, NodeKind, Panel

_FONT = "Helvetica"
_NODES: dict[NodeKind, dict[str, Any]] = {
    "start": {"shape": "point", "width": 0.06},
    "state": {},
    "states": {"shape": "box", "style": "rounded,dashed", "color": "grey40", "margin": "0.1,0.05", "height": 0.36},
    "goal": {"shape": "doublecircle", "style": "filled", "color": GOAL, "fillcolor": GOAL_FILL},
    "dead_end": {"shape": "octagon", "margin": 0, "style": "filled", "color": DEAD_END, "fillcolor": DEAD_END_FILL},
}
_ARROWS: dict[ArrowKind, dict[str, Any]] = {
    "start": {},
    "step": {},
    "call": {"style": "dashed", "penwidth": 1.4, "color": CALL, "fontcolor": CALL},
    "fatal": {"penwidth": 0.7, "color": DEAD_END, "fontcolor": DEAD_END},
}
_LONGEST_NAME_IN_A_CIRCLE = 5
"""A circle around a longer name would dwarf the others, so that gets an ellipse."""


def to_dot(panels: Iterable[Panel]) -> str:
    """One cluster per machine. The last is on top."""
    graph = pydot.Dot("machines", rankdir="LR", fontname=_FONT, fontsize=13, nodesep=0.3, ranksep=0.4)
    graph.set_node_defaults(fontname=_FONT, fontsize=11, shape="circle", width=0.42, height=0.42, margin=0.03)
    graph.set_edge_defaults(fontname=_FONT, fontsize=11, arrowsize=0.7)
    for panel in panels:
        graph.add_subgraph(_cluster(panel))
    return graph.to_string(indent="  ")


def _cluster(panel: Panel) -> pydot.Subgraph:
    title = _label(panel.title, "\\l")
    cluster = pydot.Subgraph(f"cluster_{panel.id}", label=title, labeljust="l", style="rounded", color="grey70")
    for node in panel.nodes:
        style: dict[str, Any] = _NODES[node.kind] | ({"label": _label(node.lines)} if node.lines else {})
        if node.kind in ("state", "goal") and len(node.lines[0]) > _LONGEST_NAME_IN_A_CIRCLE:
            style |= {"shape": "ellipse", "peripheries": 2 if node.kind == "goal" else 1}
        cluster.add_node(pydot.Node(node.id, **style))
    order = _order_from_the_start(panel)
    for arrow in panel.arrows:
        is_onward = order.get(arrow.source, math.inf) < order.get(arrow.target, math.inf) and arrow.kind != "fatal"
        style = _ARROWS[arrow.kind] | ({"label": _label(arrow.lines)} if arrow.lines else {})
        # The weight keeps the way to the goal straight, and bends the ways back.
        cluster.add_edge(pydot.Edge(arrow.source, arrow.target, weight=100 if is_onward else 1, **style))
    if shared := [node.id for node in panel.nodes if node.kind == "states"]:
        # Level with the initial state, or they would stretch the arrow that leads there.
        cluster.add_subgraph(column := pydot.Subgraph(f"{panel.id}_first", rank="same"))
        for id in (panel.arrows[0].target, *shared):
            column.add_node(pydot.Node(id))
    return cluster


def _order_from_the_start(panel: Panel) -> dict[str, int]:
    """The number of each reachable node, breadth first."""
    import networkx as nx

    reached = nx.bfs_tree(nx.DiGraph((arrow.source, arrow.target) for arrow in panel.arrows), panel.nodes[0].id)
    return {node: number for number, node in enumerate(reached)}


def _label(lines: list[str], line_break: str = "\\n") -> str:
    """A quoted string that Graphviz shows as it is: it would read backslashes and entities as markup."""
    escaped = (re.sub(r"&(?=#?\w*;)", "&amp;", line).replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + line_break.join(escaped) + '"'
