"""What a file in Toro Icarte's text format means as one of our machines.

The first edge that applies wins, and where none does the episode is a dead end. The format does not tell goals from
dead ends, so without our legend an ending is judged by what it pays. `dialects` brings its variants to this form.

The original loader differs in two ways. Where no edge applies it may pay a terminal edge's reward, and we pay 0. Of two
edges between the same states, or to terminal ones, it keeps the last, and we keep both.
"""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.icarte.dialects import File, in_standard_form
from rmlearn.formats.icarte.rewards import Pay
from rmlearn.formats.icarte.syntax import Row, guard_of, on_line, parse
from rmlearn.formats.legends import unused
from rmlearn.model.errors import InputWarning
from rmlearn.model.guards import TRUE, Guard, TermIndex
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.notation import printable, reward_text
from rmlearn.model.work import limited_work


class _Written(NamedTuple):
    """An edge whose guard may overlap those before it."""

    line: int
    edge: Edge


def from_icarte(text: str, path: Path) -> Library:
    """Without a legend, the task is named after the file."""
    library, file = read_icarte(text, printable(path.stem))
    for doubt in (*file.doubts, *_doubts(file)):
        warnings.warn(f"{path}: {doubt}", InputWarning, 3)
    return library


def read_icarte(text: str, task: str) -> tuple[Library, File]:
    file = in_standard_form(parse(text, task))
    with limited_work(limits.STEPS_TO_LOAD, "check"):
        machine = _machine(file)
        library = file.legend.library_of(machine, file.legend.propositions.values())
    limits.check_library(library)
    limits.check_spelled_out([machine])
    return library, file


def _machine(file: File) -> Machine:
    legend, taken = file.legend, set(file.legend.states.values())
    goal = unused("accept", taken) if legend.accepting is None else legend.accepting
    dead_end = unused("reject", taken) if legend.rejecting is None else legend.rejecting
    by_source: dict[int, list[Row]] = {}
    for row in sorted(file.rows, key=lambda row: row.source):
        by_source.setdefault(row.source, []).append(row)
    names, least = _state_names(file, by_source, (goal, dead_end)), _least_reward_of_a_goal(file)

    def written(row: Row) -> _Written:
        target = names.get(row.target, goal if file.is_over_events or row.reward >= least else dead_end)
        with on_line(row.line):
            guard = guard_of(row.formula, legend.propositions)
            if row.pay.when != "True":
                guard &= guard_of(row.pay.when, legend.propositions)
        return _Written(row.line, Edge(names[row.source], target, guard, reward=row.reward))

    ways = {names[n]: list(map(written, rows)) for n, rows in by_source.items() if names[n] not in (goal, dead_end)}
    idle_reward = _idle_reward(ways)
    edges = tuple(edge for state in ways for edge in _exclusive_edges(ways[state], idle_reward, dead_end))
    if not idle_reward and all(edge.reward == (edge.target == goal) for edge in edges):
        edges = tuple(replace(edge, reward=None) for edge in edges)  # So that other machines can call this one.
    used = {edge.target for edge in edges} | {legend.accepting, legend.rejecting}
    accepting, rejecting = (state if state in used else None for state in (goal, dead_end))
    states = (*ways, *(state for state in (accepting, rejecting) if state is not None))
    return Machine(states, names[file.initial], accepting, rejecting, edges, idle_reward)


def _state_names(file: File, by_source: dict[int, list[Row]], finals: tuple[str, str]) -> dict[int, str]:
    """A stand-in shares the name of its state, unless an edit has made the two behave differently."""
    given = file.legend.states
    names = {state: given[state] for state in file.terminals if given.get(state) in finals}
    behaviours = {name: [(state, "True", Pay(0.0))] for state, name in names.items()}
    taken = {*given.values(), *finals}
    for state, rows in by_source.items():
        name, behaviour = given.get(state), [(row.target, row.formula, row.pay) for row in rows]
        if name is not None and name not in finals:
            behaviours.setdefault(name, behaviour)
        if name is None or behaviours.get(name) != behaviour:
            taken.add(name := unused(f"u{state}", taken))
        names[state] = name
    return names


def _unnamed_endings(file: File) -> list[float]:
    """What the edges pay that end the episode in a way that no legend explains."""
    finals = {file.legend.accepting, file.legend.rejecting} - {None}
    unnamed = {state for state in file.terminals if file.legend.states.get(state) not in finals}
    return [row.reward for row in file.rows if row.target in unnamed]


def _least_reward_of_a_goal(file: File) -> float:
    """Any positive reward marks a goal. With only costs, the cheapest ending does, unless it is a penalty."""
    endings = _unnamed_endings(file)
    if positive := [reward for reward in endings if reward > 0]:
        return min(positive)
    steps = [row.reward for row in file.rows if row.target not in file.terminals]
    if endings and steps and max(steps) <= 0 and min(endings + steps) < 0 and max(endings) >= min(steps):
        return max(endings)
    return math.inf


def _idle_reward(ways: dict[str, list[_Written]]) -> float:
    """Self-loops that pay this need no edge. Any choice behaves the same, so take the one that leaves least to say."""
    loops = [(n, edge) for way in ways.values() for n, (_, edge) in enumerate(way) if edge.source == edge.target]
    catch_alls = [edge for n, edge in loops if n and edge.guard == TRUE]
    on_nothing = [edge for _, edge in loops if edge.guard.holds(frozenset())]
    votes = Counter(edge.reward or 0.0 for edge in catch_alls or on_nothing)
    return max(votes, key=votes.__getitem__, default=0.0)


def _exclusive_edges(way: list[_Written], idle_reward: float, dead_end: str) -> Iterator[Edge]:
    guards = [edge.guard for _, edge in way]
    terms = [term for guard in guards for term in guard.terms]
    owners = [number for number, guard in enumerate(guards) for _ in guard.terms]
    index, are_disjoint = TermIndex(terms), True
    for number, (line, edge) in enumerate(way):
        with on_line(line):
            met = [place for term in edge.guard.terms for place in index.meeting(term)]
            are_disjoint &= len(met) == len(edge.guard.terms)
            if (edge.target, edge.reward) == (edge.source, idle_reward):
                continue
            guard = edge.guard
            for earlier in sorted({owners[place] for place in met if owners[place] < number}):
                if guard.meets(guards[earlier]):
                    guard -= guards[earlier]
        if guard:
            yield replace(edge, guard=guard)
    # Terms that share no label cover them all if their shares add up, which spares the algebra.
    is_covered = are_disjoint and sum(Fraction(1, 2 ** len(term.present | term.absent)) for term in terms) == 1
    if TRUE not in guards and not is_covered:
        with on_line(way[0].line):
            rest = (TRUE - Guard(tuple(terms))).simplified()
        if rest:
            yield Edge(way[0].edge.source, dead_end, rest, reward=0.0)


def _doubts(file: File) -> Iterator[str]:
    """Where this reading may differ from what the author meant, or from what the original loader does."""
    if row := next((row for row in file.rows if row.pay.function), None):
        yield f"line {row.line}: rewards such as {row.pay.function}() depend on the environment, and are read as 0"
    if (row := max(file.rows, key=lambda row: row.pay.spread, default=None)) and row.pay.spread:
        yield (
            f"line {row.line}: noisy rewards are read as their means. "
            f"To judge traces that have the noise, add --reward-tolerance {reward_text(row.pay.spread)}"
        )
    if row := next((row for row in file.rows if " " in row.formula), None):
        yield f"line {row.line}: spaces in a formula are ignored, but the original loader takes them as part of a name"
    first_steps = (guard_of(row.formula, file.legend.propositions) for row in file.rows if row.source == file.initial)
    if not any(guard.holds(frozenset()) for guard in first_steps):
        yield (
            "no edge of the initial state applies to a step on which nothing is true, so such a step is a dead end. "
            f"To wait instead, give each state a last edge such as ({file.initial},{file.initial},'True',"
            "ConstantRewardFunction(0))"
        )
    seen: dict[tuple[int, int | None], int] = {}
    for row in () if file.is_over_events else file.rows:
        first = seen.setdefault((row.source, None if row.target in file.terminals else row.target), row.line)
        if first != row.line:
            yield (
                f"lines {first} and {row.line}: both edges are read, though the original loader keeps only the last "
                "edge between two states, and counts all terminal states as one"
            )
            break
    if (endings := _unnamed_endings(file)) and max(endings) <= 0:
        least = _least_reward_of_a_goal(file)
        goals = "none is" if least == math.inf else f"those that pay {reward_text(least)} are"
        yield f"no edge into a terminal state pays more than 0, so {goals} read as reaching the goal"
