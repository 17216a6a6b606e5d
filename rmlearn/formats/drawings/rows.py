"""A long chain of states is broken into rows, like a text, so that it fits a page."""

from __future__ import annotations

from rmlearn.formats.drawings.marks import Arrow, Node, Panel

# Widths are in characters.
_WIDTH_OF_A_PAGE = 100
_WIDTH_OF_A_STATE = 10


def in_rows(panel: Panel) -> Panel:
    """A row ends in a dotted copy of the state with which the next begins. Any other shape of panel stays as it is."""
    start, *arrows = panel.arrows
    shared = {node.id for node in panel.nodes if node.kind == "states"}
    onward = {arrow.source: arrow for arrow in arrows if arrow.source not in shared}
    chain = [start]
    while chain[-1].target in onward:
        chain.append(onward.pop(chain[-1].target))
    rest = [arrow for arrow in arrows if arrow.source in shared]
    width = sum(_WIDTH_OF_A_STATE + max(map(len, arrow.lines), default=0) for arrow in chain[1:])
    if len({arrow.target for arrow in chain}) + len(rest) != len(panel.arrows) or width <= 1.5 * _WIDTH_OF_A_PAGE:
        return panel
    # With an even number, steps that alternate stay in their columns.
    per_row = 2 * max(1, round(_WIDTH_OF_A_PAGE * len(chain) / width / 2))
    nodes, continued = {node.id: node for node in panel.nodes}, []
    for number in range(per_row, len(chain) - 1, per_row):
        state = chain[number].target
        copy, dots = Node(f"{state}_copy", "copy", nodes[state].lines), Node(f"{state}_dots", "dots", ["…"])
        nodes |= {copy.id: copy, dots.id: dots}
        chain[number] = chain[number]._replace(target=copy.id)
        continued.append(Arrow(dots.id, state, "start", []))
    return panel._replace(nodes=list(nodes.values()), arrows=[*chain, *continued, *rest])
