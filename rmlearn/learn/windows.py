"""SAT on a few states of a large machine, with the rest frozen: to shrink one that fits, or to mend a near miss."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress

from rmlearn.learn.actions import Action, Actions
from rmlearn.learn.candidates import EVERYWHERE, STAY, Candidate, inner_states, renumbered, size
from rmlearn.learn.effort import SECOND, Meter
from rmlearn.learn.objectives import Objective
from rmlearn.learn.problem import Problem
from rmlearn.learn.pruning import prune_window
from rmlearn.learn.runs import Runs
from rmlearn.learn.slots import Slots, Window
from rmlearn.learn.solver import Solver, TooLarge

_LARGEST_WINDOW = 8
"""In size. A single state is tried however large it is."""
_ROOM_FOR_A_REPAIR = 4
_WORK_PER_WINDOW = SECOND // 5


def shrunk(problem: Problem, candidate: Candidate, objective: Objective, meter: Meter, seed: int) -> Candidate:
    """The best that windows make of a fitting candidate before the meter runs out."""
    tried: set[Candidate] = set()
    while meter.left > 0:
        windows = [states for states in _windows(candidate) if _rules_of(candidate, states) not in tried]
        if not windows:
            break
        states = random.Random(seed + len(tried)).choice(windows)
        tried.add(inside := _rules_of(candidate, states))
        for smaller in _rewrites(problem, candidate, states, size(inside) - 1, meter):
            candidate = min(candidate, smaller, key=lambda each: objective.rank(each, problem, meter))
    return candidate


def repaired(problem: Problem, candidate: Candidate, meter: Meter) -> Candidate | None:
    """A fitting candidate that differs in one window and at most one new state, if one is found in time."""
    words = problem.counterexamples(candidate, meter)
    if not words:
        return candidate if problem.completes_its_calls(candidate, meter) else None
    suspects = list(dict.fromkeys(state for word in words for state in problem.states_visited(candidate, word)[::-1]))
    new = inner_states(candidate)
    windows = [{state} for state in suspects] + [states for states in _windows(candidate) if len(states) > 1]
    for states in windows:
        if meter.left > 0 and not states.isdisjoint(suspects):
            room = size(_rules_of(candidate, states)) + _ROOM_FOR_A_REPAIR
            if mended := list(_rewrites(problem, candidate, states | {new}, room, meter)):
                return mended[-1]
    return None


def _rules_of(candidate: Candidate, states: set[int]) -> Candidate:
    return tuple(line for line in candidate if line.source in states)


def _windows(candidate: Candidate) -> list[set[int]]:
    """For each state with rules: it and, breadth first, as many of the states after it as there is room for."""
    windows = []
    for first in sorted({line.source for line in candidate} - {EVERYWHERE}):
        states = [first]
        for state in states:
            for line in _rules_of(candidate, {state}):
                is_new = line.target >= 0 and line.target not in states
                if is_new and size(_rules_of(candidate, {*states, line.target})) <= _LARGEST_WINDOW:
                    states.append(line.target)
        windows.append(set(states))
    return windows


def _rewrites(problem: Problem, candidate: Candidate, states: set[int], room: int, whole: Meter) -> Iterator[Candidate]:
    """Ever smaller fitting candidates in which these states have new rules, of at most size `room` in all."""
    frozen = tuple(line for line in candidate if line.source not in states)
    meter = Meter(whole.clock)
    window = Window(states, max(inner_states(candidate), max(states) + 1))
    with suppress(TooLarge), meter.allowing(min(whole.left, _WORK_PER_WINDOW)):
        yield from _solve(problem, frozen, window, room, meter)
    whole.charge(meter.spent + 1)


def _solve(problem: Problem, frozen: Candidate, window: Window, room: int, meter: Meter) -> Iterator[Candidate]:
    solver = Solver(meter)
    slots = Slots(solver, problem, max(room, 1), window)
    prune_window(slots)
    free = Actions(slots)
    columns: dict[int, list[Action]] = {}

    def actions_on(letter: int) -> list[Action]:
        if letter not in columns:
            columns[letter] = [action(state, letter) for state in slots.states]
        return columns[letter]

    def action(state: int, letter: int) -> Action:
        line = problem.first_rule(frozen, state, letter)
        if line is None and state in window.sources:
            return free.of(state, letter)
        target = state if line is None or line.target == STAY else line.target
        call: dict[str | None, int] = {line.call: solver.true} if line and line.call is not None else {}
        return Action({target: solver.true}, call, {line: solver.true})

    runs = Runs(solver, problem, slots.states, actions_on, numbers_states=False)
    while room >= 0 and (model := solver.solve([-slots.larger_than[room]])):
        inside = slots.read(model)
        candidate = tuple(sorted(frozen + inside, key=lambda line: line.source))
        words = problem.counterexamples(candidate, meter)
        if not words and problem.completes_its_calls(candidate, meter):
            yield renumbered(candidate)
            room = size(inside) - 1
        elif not words:
            slots.exclude(model)
        for word in words:
            runs.add(word)
