"""How a task and its parts are done, in words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby

from rmlearn.analysis.explain import Explanation
from rmlearn.analysis.landmarks import Landmark
from rmlearn.cli.reports.wording import call_text, guard_text, names_text
from rmlearn.formats.abridging import ASSUMED, mark_of
from rmlearn.model.guards import TRUE, Guard, GuardTooLarge
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.notation import name_text
from rmlearn.model.stacks import Frame

_WIDEST_NAME = 30
"""A longer name does not push every other line to the right."""


def recipe_lines(explanation: Explanation, library: Library) -> Iterator[str]:
    """One line for each machine, callers first."""
    stages: Mapping[str, Sequence[Landmark]]
    stages = {name: task.landmarks for name, task in explanation.tasks.items()} | dict(explanation.parts)
    titles = {name: name_text(name) + " (invented)" * library.machines[name].invented + ":" for name in stages}
    width = min(max(map(len, titles.values())), _WIDEST_NAME)
    height: dict[str, int] = {}
    for name in library.below(stages):
        height[name] = 1 + max(map(height.__getitem__, library.machines[name].callees), default=0)
    for name in sorted(height, key=lambda name: (-height[name], name)):
        machine = library.machines[name]
        sources = (Frame(name, state) for state in (machine.initial, *(mark.state for mark in stages[name])))
        steps = [
            _stage_text(mark, machine, source.state, explanation.states[source].hazards.fatal)
            for mark, source in zip(stages[name], sources, strict=False)
        ]
        runs = [text + _times(len(list(run))) for text, run in groupby(steps)]
        yield f"  {titles[name]:{width}} " + ("first " * (len(runs) > 1) + "; then ".join(runs) or "cannot be done")


def landmark_text(landmark: Landmark, machine: Machine) -> str:
    """Where it is, and how it is reached."""
    return _arrival_text(landmark, machine) + f" {ASSUMED}" * all(edge.assumed for edge in landmark.arrivals)


def _arrival_text(landmark: Landmark, machine: Machine) -> str:
    place = "the goal" if landmark.state == machine.accepting else name_text(landmark.state)
    # A callee's callees would bury the calls that the machine's own edges make.
    calls = [name for name in landmark.completes if name in machine.callees] or landmark.completes
    sees, last_calls = names_text(landmark.sees), sorted({tuple(sorted(edge.callees)) for edge in landmark.arrivals})
    if calls:
        order = " in any order" * (len(calls) > 1 and last_calls == [tuple(calls)])
        return f"{place} by completing {names_text(calls)}{order}" + (f", which needs {sees}" if sees else "")
    if sees:
        return f"{place} after seeing {sees}"
    terms = dict.fromkeys(term for edge in landmark.arrivals if edge.call is None for term in edge.guard.terms)
    alone = [callees[0] for callees in last_calls if len(callees) == 1]
    ways = [f"by completing {names_text(alone, 'or')}"] if alone else []
    ways += [f"by completing {call_text(callees)}" for callees in last_calls if len(callees) > 1]
    ways += [f"on {guard_text(Guard(tuple(terms)))}"] if terms else []
    return f"{place} {', or '.join(ways)}"


def _stage_text(landmark: Landmark, machine: Machine, source: str, fatal: Guard) -> str:
    if any(edge.source != source for edge in landmark.arrivals):
        return f"reach {landmark_text(landmark, machine)}"
    return ", or ".join(dict.fromkeys(_edge_text(edge, fatal) + mark_of(edge) for edge in landmark.arrivals))


def _edge_text(edge: Edge, fatal: Guard) -> str:
    """What is fatal is listed apart, so the guard leaves it out."""
    guard = edge.guard
    with suppress(GuardTooLarge):
        guard = guard.simplified(TRUE - fatal)
    if edge.call is None:
        return f"see {guard_text(guard)}"
    return f"do {call_text(edge.callees)}" + ("" if guard == TRUE else f", starting on {guard_text(guard)}")


def _times(count: int) -> str:
    return {1: "", 2: " twice"}.get(count, f" {count:,} times")
