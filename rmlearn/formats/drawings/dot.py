"""Drawings in Graphviz's language. Shapes and line styles carry the meaning, so they survive printing in grey."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pydot

from rmlearn.formats.drawings import marks
from rmlearn.formats.drawings.marks import CALL, DEAD_END, DOUBT, GOAL, Arrow, ArrowKind, Node, NodeKind, Panel

_FONT = "Helvetica"
_BOX = {"shape": "box", "margin": "0.09,0.04", "height": 0.28, "color": CALL}
_NODES: dict[NodeKind, dict[str, Any]] = {
    "start": {"shape": "point", "width": 0.06},
    "state": {},
    "states": {"shape": "box", "style": "rounded,dashed", "color": "grey40", "margin": "0.1,0.05", "height": 0.36},
    "goal": {"shape": "doublecircle", "style": "filled", "color": GOAL, "fillcolor": marks.GOAL_FILL},
    "dead_end": {
        "shape": "octagon",
        "margin": 0,
        "style": "filled",
        "color": DEAD_END,
        "fillcolor": marks.DEAD_END_FILL,
    },
    "copy": {"style": "dotted", "fontcolor": "grey40"},
    "dots": {"shape": "plaintext", "width": 0},
    "bar": {"shape": "box", "style": "filled", "color": CALL, "label": '""', "width": 0.05, "height": 0.7, "margin": 0},
    "event": _BOX | {"style": "rounded,filled", "fillcolor": marks.CALL_FILL},
    "callee": _BOX | {"style": "rounded,dashed", "fontcolor": CALL},
    "assumed": _BOX | {"style": "rounded,filled,dotted", "color": DOUBT, "fillcolor": marks.DOUBT_FILL},
}
_ARROWS: dict[ArrowKind, dict[str, Any]] = {
    "start": {},
    "step": {},
    "call": {"style": "dashed", "penwidth": 1.4, "color": CALL, "fontcolor": CALL},
    "fatal": {"penwidth": 0.7, "color": DEAD_END, "fontcolor": DEAD_END},
    "branch": {"color": CALL, "arrowsize": 0.6, "tailport": "e", "headport": "w"},
    "assumed": {"style": "dotted", "penwidth": 1.6, "color": DOUBT, "fontcolor": DOUBT},
}
_LONGEST_NAME_IN_A_CIRCLE = 5
"""A circle around a longer name would dwarf the others, so that gets an ellipse."""
_FEW_BRANCHES = 4
"""More need room to fan out from their bar."""


def to_dot(panels: Sequence[Panel], for_picture: bool = False) -> str:
    """One cluster per panel. The last is on top. For a picture, a self-loop is split in two at its label."""
    # Labels keep states apart, but the arrows between boxes have none.
    gap = 0.55 if any(arrow.kind == "branch" for panel in panels for arrow in panel.arrows) else 0.35
    graph = pydot.Dot("machines", rankdir="LR", fontname=_FONT, fontsize=13, nodesep=0.25, ranksep=gap)
    graph.set_node_defaults(fontname=_FONT, fontsize=11, shape="circle", width=0.42, height=0.42, margin=0.03)
    graph.set_edge_defaults(fontname=_FONT, fontsize=11, arrowsize=0.7)
    if notes := [note for panel in panels for note in panel.notes]:
        graph.obj_dict["attributes"].update(label=_label([*notes, ""], "\\l"), labeljust="l", fontsize=10)
    for panel in panels:
        graph.add_subgraph(_cluster(panel, for_picture))
    return graph.to_string(indent="  ")


def _cluster(panel: Panel, for_picture: bool) -> pydot.Subgraph:
    title = _label(panel.title, "\\l")
    cluster = pydot.Subgraph(
        f"cluster_{panel.id}", label=title, labeljust="l", labelloc="t", fontsize=13, style="rounded", color="grey70"
    )
    # Graphviz stacks rows from the bottom up, and tells the ways back by a search from the first node.
    later_rows = [node for node in panel.nodes if node.kind in ("dots", "states")]
    for node in [*reversed(later_rows), *(node for node in panel.nodes if node not in later_rows)]:
        cluster.add_node(pydot.Node(node.id, **_node_style(node)))
    # Shared edges start level with the initial state, or they would stretch the arrow that leads there.
    columns = [[panel.arrows[0].target, node.id] for node in panel.nodes if node.kind == "states"]
    order, bars = _order_from_the_start(panel), {node.id for node in panel.nodes if node.kind == "bar"}
    degree = Counter(end for arrow in panel.arrows for end in arrow[:2])
    for number, arrow in enumerate(panel.arrows):
        source, target = arrow[:2]
        style: dict[str, Any] = _ARROWS[arrow.kind] | ({"label": _label(arrow.lines)} if arrow.lines else {})
        if for_picture and source == target:
            columns.append([_add_loop(cluster, arrow, f"{panel.id}_loop{number}"), source])
            continue
        if arrow.kind == "branch":
            is_crowded = any(end in bars and degree[end] > _FEW_BRANCHES + 1 for end in (source, target))
            style |= {"minlen": 1 + is_crowded, "arrowhead": "none" if target in bars else "normal"}
        elif order.get(source, math.inf) < order.get(target, math.inf) and arrow.kind != "fatal":
            style["weight"] = 100  # This keeps the way to the goal straight, and bends the ways back.
        cluster.add_edge(pydot.Edge(source, target, **style))
    for number, ids in enumerate(columns):
        cluster.add_subgraph(column := pydot.Subgraph(f"{panel.id}_column{number}", rank="same"))
        for id in ids:
            column.add_node(pydot.Node(id))
    return cluster


def _node_style(node: Node) -> dict[str, Any]:
    style: dict[str, Any] = _NODES[node.kind] | ({"label": _label(node.lines)} if node.lines else {})
    if node.kind in ("state", "copy", "goal") and len(node.lines[0]) > _LONGEST_NAME_IN_A_CIRCLE:
        style |= {"shape": "ellipse", "peripheries": 2 if node.kind == "goal" else 1}
    return style


def _add_loop(cluster: pydot.Subgraph, loop: Arrow, id: str) -> str:
    """Graphviz keeps no room beside a self-loop's label, so that becomes a node through which the loop passes."""
    style = _ARROWS["assumed"] if loop.kind == "assumed" else {}
    cluster.add_node(pydot.Node(id, label=_label(loop.lines), shape="plaintext", height=0))
    cluster.add_edge(pydot.Edge(id, loop.source, weight=10, dir="none", **style))
    cluster.add_edge(pydot.Edge(id, loop.source, weight=10, **style))
    return id


def _order_from_the_start(panel: Panel) -> dict[str, int]:
    """The number of each reachable node, breadth first."""
    import networkx as nx

    starts = [arrow.source for arrow in panel.arrows if arrow.kind == "start"]
    layers = nx.bfs_layers(nx.DiGraph(arrow[:2] for arrow in panel.arrows), starts)
    return {node: number for number, node in enumerate(node for layer in layers for node in layer)}


def _label(lines: list[str], line_break: str = "\\n") -> str:
    """A quoted string that Graphviz shows as it is: it would read backslashes and entities as markup."""
    escaped = (re.sub(r"&(?=#?\w*;)", "&amp;", line).replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + line_break.join(escaped) + '"'
