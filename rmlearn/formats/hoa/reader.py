"""A deterministic automaton in HOA as one of our machines. Where no edge applies, the episode is a dead end."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.hoa.acceptance import Endings, endings, moves_taken
from rmlearn.formats.hoa.legend import Legend
from rmlearn.formats.hoa.syntax import Automaton, parse
from rmlearn.formats.legends import unused
from rmlearn.model.errors import InputError, InputWarning
from rmlearn.model.guards import FALSE, TRUE, Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.notation import printable
from rmlearn.model.traces import Outcome
from rmlearn.model.work import limited_work


def from_hoa(text: str, path: Path) -> Library:
    """Without a legend, the task is named after the file."""
    library, doubt = read_hoa(text, printable(path.stem))
    if doubt:
        warnings.warn(f"{path}: {doubt}", InputWarning, 3)
    return library


def read_hoa(text: str, task: str) -> tuple[Library, str | None]:
    """The machine, and any doubt about how it was read."""
    with limited_work(limits.STEPS_TO_LOAD, "check"):
        automaton = parse(text)
        legend, ends = automaton.legend or Legend(task), endings(automaton)
        machine = _machine(automaton, legend, ends)
        library = legend.library_of(machine, automaton.propositions)
    limits.check_library(library)
    limits.check_spelled_out([machine])
    return library, ends.doubt


def _machine(automaton: Automaton, legend: Legend, ends: Endings) -> Machine:
    # Other tools name states by formulas, and may give two the same name.
    given = {n: state.name for n, state in automaton.states.items() if automaton.legend and state.name is not None}
    going_on = (move.target for move in moves_taken(automaton, ends) if ends.of(move) is Outcome.INCOMPLETE)
    taken = set(given.values())

    def name_of(number: int | None, otherwise: str) -> str:
        return given[number] if number is not None and number in given else unused(otherwise, taken)

    names = {n: name_of(n, f"u{n}") for n in sorted({automaton.initial, *going_on})}
    goal, dead_end = name_of(legend.accepting, "accept"), name_of(legend.rejecting, "reject")

    def edges_of(source: int) -> Iterator[Edge]:
        state, guards = automaton.states[source], dict[tuple[str, float | None], Guard]()
        moves, count = state.moves, len(state.moves) + state.stays
        rewards = legend.rewards.get(source, []) if legend.rewards else [None] * count
        if len(rewards) != count:
            raise InputError(f"the state {source} has {count} edges, but the legend has {len(rewards)} rewards")
        for move, reward in zip(moves, rewards, strict=False):
            if move.guard:
                outcome = ends.of(move)
                target = goal if outcome is Outcome.GOAL else dead_end if outcome is Outcome.DEAD_END else None
                action = names[move.target] if target is None else target, reward
                guards[action] = Guard(guards.get(action, FALSE).terms + move.guard.terms)
        written = Guard(tuple(term for move in moves for term in move.guard.terms))
        if not state.stays and not TRUE.implies(written):
            guards[dead_end, None] = (guards.get((dead_end, None), FALSE) | (TRUE - written)).simplified()
        for (target, reward), guard in guards.items():
            if (target, reward or 0) != (names[source], legend.idle_reward):
                yield Edge(names[source], target, guard, reward=reward)

    edges = tuple(edge for source in names for edge in edges_of(source))
    used = {edge.target for edge in edges} - set(names.values())
    accepting = goal if goal in used or legend.accepting is not None else None
    rejecting = dead_end if dead_end in used or legend.rejecting is not None else None
    states = (*names.values(), *(state for state in (accepting, rejecting) if state is not None))
    return Machine(states, names[automaton.initial], accepting, rejecting, edges, legend.idle_reward)
