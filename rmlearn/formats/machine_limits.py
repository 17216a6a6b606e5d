"""How large a machine file may be. Each limit is checked before the work or the memory that it bounds is spent."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from rmlearn.model.errors import InputError
from rmlearn.model.fork_sizes import largest_fork
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine

LIMITS = {
    "bytes": 32 * 2**20,
    "brackets and commas": 2_000_000,
    "lines": 500_000,
    "levels of nesting": 64,
    "machines": 10_000,
    "states": 100_000,
    "edges and rules": 200_000,
    "conjunctions": 200_000,
    "literals": 2_000_000,
    "propositions": 100_000,
    "definitions": 10_000,
    "counters": 1_000,
    "effects": 10_000,
    "characters in a definition": 10_000,
    "patterns and columns": 20_000,
    "levels of calls": 200,
}
_SIGNS_PER_EDGE = 5
"""The brackets and commas of an edge, besides one for each literal. HOA has more."""
STEPS_TO_LOAD = 40_000_000
STEPS_TO_EXPORT = 120_000_000


def exceeded(what: str) -> InputError:
    return InputError(f"there are more than {LIMITS[what]:,} {what}, which is the limit for a machine file")


def check(count: int, what: str) -> None:
    if count > LIMITS[what]:
        raise exceeded(what)


def check_text(text: str) -> None:
    """Parsed, a pair of brackets takes thirty times the memory that it takes as text."""
    check(len(text), "bytes")
    check(sum(map(text.count, "[{,")), "brackets and commas")


def check_nesting(document: Any) -> None:
    level, depth = [document], 0
    while level := [value for value in level if isinstance(value, dict | list)]:
        check(depth := depth + 1, "levels of nesting")
        level = [item for value in level for item in (value.values() if isinstance(value, dict) else value)]


def check_library(library: Library) -> None:
    check(len(library.propositions), "propositions")
    depth: dict[str, int] = {}
    for name in library.starts:
        depth[name] = max((1 + depth[callee] for callee in library.machines[name].callees), default=0)
        check(depth[name], "levels of calls")


def check_spelled_out(machines: Iterable[Machine]) -> None:
    """Flattening and legends repeat names on many edges, so a small file can become a vast one."""
    size = 0
    for edge in (edge for machine in machines for edge in machine.edges):
        names = (name for term in edge.guard.terms for name in term.present | term.absent)
        check_export(size := size + len(edge.source) + len(edge.target) + sum(map(len, names)))


def check_before_flattening(library: Library, task: str) -> None:
    fork = largest_fork(library, task, at_least=True)
    if _SIGNS_PER_EDGE * fork.edges + fork.literals > LIMITS["brackets and commas"]:
        raise InputError(
            f"made flat, {task!r} would have about {Decimal(fork.edges):,.6g} edges or more, which is too much for a "
            "machine file. Keep the hierarchy, as JSON or with --format python"
        )


def read_back(text: str, read: Callable[[str], object]) -> str:
    """The text, once it is known to load. Only reading can tell, since the work on its guards is limited too."""
    try:
        check(len(text.encode()), "bytes")
        read(text)
    except (InputError, UnicodeError) as error:
        raise InputError(f"the machine was not written, since it could not be read back: {error}") from None
    return text


def check_export(size: int) -> None:
    if size > LIMITS["bytes"]:
        raise InputError(f"written out in full, the machine would take more than {LIMITS['bytes']:,} bytes")
