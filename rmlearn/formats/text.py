"""Machines as plain text, for the terminal."""

from __future__ import annotations

from rmlearn.model.library import Library
from rmlearn.model.machines import Machine
from rmlearn.model.notation import name_text, printable, term_text


def to_text(library: Library) -> str:
    """One block per machine, callees first, with a line per edge."""
    return "\n".join(f"{printable(name)}\n{_edges(library.machines[name])}" for name in library.starts)


def _edges(machine: Machine) -> str:
    moves = [f"{name_text(edge.source)} -> {name_text(edge.target)}" for edge in machine.edges]
    lines = []
    for move, edge in zip(moves, machine.edges, strict=True):
        text = " | ".join(map(term_text, edge.guard.terms)) or "false"
        if edge.call is not None:
            text = f"call {name_text(edge.call)}" + ("" if text == "true" else f" if {text}")
        if edge.reward is not None:
            text += f", pays {edge.reward:g}"
        lines.append(f"  {move:{max(map(len, moves))}}  {text}\n")
    return "".join(lines) or "  no edges\n"
