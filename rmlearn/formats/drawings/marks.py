"""What drawings are made of, whichever language they are then written in."""

from __future__ import annotations

from typing import Literal, NamedTuple

from rmlearn.formats.abridging import ASSUMED
from rmlearn.model.guards import Guard
from rmlearn.model.machines import Edge
from rmlearn.model.notation import LOGIC, literal_texts

CALL, GOAL, DEAD_END, DOUBT = "#1f5fa8", "#1b7837", "#b2182b", "#a35a00"
CALL_FILL, GOAL_FILL, DEAD_END_FILL, DOUBT_FILL = "#e6eef8", "#e3f3e1", "#fbe3e1", "#fdf0dc"

_LONGEST_LINE = 28
"""Longer lines stretch the boxes and arrows that carry them."""
_OR = " \N{LOGICAL OR} "

NodeKind = Literal["start", "state", "goal", "dead_end", "states", "copy", "dots", "bar", "event", "callee", "assumed"]
"""A bar is a fork or a join. Between the two, boxes stand for the events and the callees that a call waits for."""
ArrowKind = Literal["start", "step", "call", "fatal", "branch", "assumed"]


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
    notes: list[str]
    """What a reader must know about the whole drawing."""


def marked(arrow: Arrow, edge: Edge) -> Arrow:
    """As assumed, if the edge is. It says so in words too, for print in grey."""
    return arrow._replace(kind="assumed", lines=[*arrow.lines, ASSUMED]) if edge.assumed else arrow


def formula_lines(guard: Guard) -> list[str]:
    """A line to a conjunction, unless many differ in just one literal. Long ones are broken between literals."""
    terms = [literal_texts(term, LOGIC) for term in guard.terms]
    if all(len(literals) == 1 for literals in terms):
        return _wrapped([literal for (literal,) in terms] or ["false"], _OR)
    common = [literal for literal in terms[0] if all(literal in literals for literals in terms)]
    if common and len(terms) > 2 and all(len(literals) == len(common) + 1 for literals in terms):
        either = _wrapped([literal for literals in terms for literal in literals if literal not in common], _OR)
        return [*_wrapped(common, LOGIC.conjunction), *_bracketed(either, LOGIC.conjunction.lstrip())]
    formula: list[str] = []
    for literals in terms:
        lines = _wrapped(literals or ["true"], LOGIC.conjunction)
        if len(lines) > 1 and len(terms) > 1:
            lines = _bracketed(lines)
        formula += [(_OR.lstrip() if formula else "") + lines[0], *lines[1:]]
    return formula


def _bracketed(lines: list[str], before: str = "") -> list[str]:
    opened = [f"{before}({lines[0]}", *lines[1:]]
    return [*opened[:-1], f"{opened[-1]})"]


def _wrapped(parts: list[str], connective: str) -> list[str]:
    lines = parts[:1]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) > _LONGEST_LINE:
            lines.append(connective.lstrip() + part)
        else:
            lines[-1] += connective + part
    return lines
