"""From an outline to named machines. A part is named after what it does, unless a machine that does it exists."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import count

from rmlearn.learn.hypothesis.assembly import Spelling, start_of_machine
from rmlearn.learn.hypothesis.candidates import REJECT, STAY
from rmlearn.learn.invention.outlines import Body, Outline, moves_of, renamed, rules_of_body
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine, Tariff, callees_of

_MOST_WORDS, _LONGEST_NAME = 3, 32
"""A name has to fit on an edge of a picture."""


def spelt(
    outline: Outline,
    task: str,
    tariff: Tariff | None,
    library: Library,
    reusable: Collection[str],
    taken: Collection[str],
) -> dict[str, Spelling]:
    """The new machines, callees first and the task's last. `reusable` are the library's that can stand for a part."""
    known = {_behaviour(library.machines[name]): name for name in sorted(reusable, reverse=True)}
    starts, names, new = dict(library.starts), dict[str, str](), dict[str, Spelling]()
    for part, body in outline.parts.items():
        body = renamed(body, names)
        spelling = Spelling(rules_of_body(body, outline.dangers), invented=True)
        machine = spelling.machine(starts)
        if (name := known.get(_behaviour(machine))) is None:
            name = next(name for name in _names_for(body) if not (name in starts or name in taken or name == task))
            new[name], starts[name] = spelling, start_of_machine(machine, starts)
        names[part] = name
    return new | {task: Spelling(rules_of_body(renamed(outline.root, names), outline.dangers), tariff=tariff)}


def with_machines(library: Library, spellings: Mapping[str, Spelling]) -> dict[str, Machine]:
    """The library's machines, and these in place of any of their names. They come callees first."""
    machines, starts = dict(library.machines), dict(library.starts)
    for name, spelling in spellings.items():
        machines[name] = spelling.machine(starts)
        starts[name] = start_of_machine(machines[name], starts)
    return machines


def _behaviour(machine: Machine) -> object:
    return machine.initial, machine.accepting, frozenset(replace(edge, reward=None) for edge in machine.edges)


def _names_for(body: Body) -> Iterator[str]:
    """Its own events in order, such as "iron-table", or else its callees. Repeats are counted, as in "coin-x4"."""
    moves = [move for move in moves_of(body) if move.target not in (REJECT, STAY)]
    steps = [name for move in moves for name in sorted(move.when.present)]
    steps = steps or [name for move in moves for name in callees_of(move.call)] or ["wait"]
    words = list(dict.fromkeys(steps))
    if len(words) == 1 < len(steps) == len(body):
        base, _, times = words[0].rpartition("-x")
        name = f"{base}-x{int(times) * len(steps)}" if base and times.isdecimal() else f"{words[0]}-x{len(steps)}"
    else:
        name = "-".join(words)
    is_hard_to_read = len(words) > 2 and any("-" in word for word in words)
    if len(words) > _MOST_WORDS or len(name) > _LONGEST_NAME or is_hard_to_read:
        name = f"{words[0]}-to-{words[-1]}"
    name = name if len(name) <= _LONGEST_NAME else words[-1][:_LONGEST_NAME]
    yield name
    yield from (f"{name}-{number}" for number in count(2))
