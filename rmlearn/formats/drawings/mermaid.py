"""Drawings as Mermaid flowcharts, which GitHub and many editors show inside Markdown."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rmlearn.formats.drawings import marks
from rmlearn.formats.drawings.marks import CALL, DEAD_END, DOUBT, GOAL, ArrowKind, NodeKind, Panel

_SHAPES: dict[NodeKind, tuple[str, str]] = {
    "start": ("((", "))"),
    "state": ("([", "])"),
    "states": ("(", ")"),
    "goal": ("(((", ")))"),
    "dead_end": ("{{", "}}"),
    "copy": ("([", "])"),
    "dots": ("[", "]"),
    "bar": ("[", "]"),
    "event": ("(", ")"),
    "callee": ("(", ")"),
    "assumed": ("(", ")"),
}
_NODE_STYLES: dict[NodeKind, str] = {
    "start": "fill:#000,stroke:#000",
    "states": "fill:none,stroke-dasharray:4",
    "goal": f"fill:{marks.GOAL_FILL},stroke:{GOAL},color:#000",
    "dead_end": f"fill:{marks.DEAD_END_FILL},stroke:{DEAD_END},color:#000",
    "copy": "fill:none,stroke-dasharray:2",
    "dots": "fill:none,stroke:none",
    "bar": f"fill:{CALL},stroke:{CALL}",
    "event": f"fill:{marks.CALL_FILL},stroke:{CALL},color:#000",
    "callee": f"fill:none,stroke:{CALL},stroke-dasharray:4",
    "assumed": f"fill:{marks.DOUBT_FILL},stroke:{DOUBT},color:#000,stroke-dasharray:2",
}
_ARROW_COLOURS: dict[ArrowKind, str] = {"call": CALL, "fatal": DEAD_END, "branch": CALL, "assumed": DOUBT}
# Even in quotes Mermaid reads HTML, Markdown, formulas, icons and its own directives, so little is left unescaped.
_MARKUP = re.compile(
    r"""
    [^\w ¬∧\N{LOGICAL OR},.()-]
    | (?<![^\W_])_ | _(?![^\W_])      # Emphasis, which cannot start inside a word
    | ^[ -] | (?<=\d)[.)](?!\d)       # Lists
    | (?<=www)\.                      # Links
    | (?<=direction)[ ]               # A statement, wherever it stands
    | (?<=[ ])[ ] | [ ]$              # Spaces that HTML would drop
    """,
    re.VERBOSE,
)


def to_mermaid(panels: Sequence[Panel]) -> str:
    """One subgraph per machine. The last is on top."""
    lines = ["flowchart TB"]
    for panel in reversed(panels):
        lines += [f"  subgraph {panel.id}[{_label([', '.join(panel.title)])}]", "    direction LR"]
        for node in panel.nodes:
            opening, closing = _SHAPES[node.kind]
            style = f":::{node.kind}" if node.kind in _NODE_STYLES else ""
            lines.append(f"    {node.id}{opening}{_label(node.lines)}{closing}{style}")
        for arrow in panel.arrows:
            label = f"|{_label(arrow.lines)}|" if arrow.lines else ""
            line = "-.->" if arrow.kind in ("call", "assumed") else "-->"
            lines.append(f"    {arrow.source} {line}{label} {arrow.target}")
        lines.append("  end")
    stacked = [panel.id for panel in reversed(panels)]
    if notes := [note for panel in panels for note in panel.notes]:
        lines += [f"  notes[{_label(notes)}]", "  style notes fill:none,stroke:none"]
        stacked.append("notes")
    if len(stacked) > 1:
        lines.append("  " + " ~~~ ".join(stacked))  # Unseen links stack the machines.
    kinds = {node.kind for panel in panels for node in panel.nodes}
    lines += [f"  classDef {kind} {style}" for kind, style in _NODE_STYLES.items() if kind in kinds]
    arrows = [arrow for panel in reversed(panels) for arrow in panel.arrows]
    for kind, colour in _ARROW_COLOURS.items():
        if numbers := ",".join(str(number) for number, arrow in enumerate(arrows) if arrow.kind == kind):
            lines.append(f"  linkStyle {numbers} stroke:{colour}")
    return "\n".join(lines) + "\n"


def _label(lines: list[str]) -> str:
    escaped = (_MARKUP.sub(lambda char: f"#{ord(char[0])};", line) for line in lines)
    return '"' + ("<br>".join(escaped) or " ") + '"'
