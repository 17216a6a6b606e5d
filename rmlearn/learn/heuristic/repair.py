"""Mending a machine that nearly fits, by SAT on a window of a few states while the rest stay frozen.

It takes a fraction of the time that annealing from the same machine does, and needs no compiled code.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from operator import getitem

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.exact.actions import Action, Actions
from rmlearn.learn.exact.pruning import prune_window
from rmlearn.learn.exact.runs import Runs
from rmlearn.learn.exact.slots import Slots, Window
from rmlearn.learn.exact.solver import Solver, TooLarge
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY, Candidate, inner_states, renumbered, size
from rmlearn.learn.hypothesis.problem import Problem


def propose_repair(request: Request, budget: Budget) -> Iterator[Candidate]:
    """A fitting candidate that differs from the start in one window and at most one new state."""
    problem, candidate = request.problem, request.start
    words = problem.counterexamples(candidate, budget)
    suspects = list(dict.fromkeys(state for word in words for state in _visited(problem, candidate, word)[::-1]))
    new = inner_states(candidate)
    windows = [{state} for state in suspects] + [states for states in _windows(candidate) if len(states) > 1]
    for states in windows:
        if budget.left > 0 and not states.isdisjoint(suspects):
            room = size(_rules_of(candidate, states)) + tuning.ROOM_FOR_A_REPAIR
            if mended := _rewrites(problem, candidate, states | {new}, room, budget):
                yield mended[-1]
                return


def _visited(problem: Problem, candidate: Candidate, word: Word) -> list[int]:
    """The states, each once, in the order in which the word reaches them."""
    states = problem.unfold(candidate)
    nodes = list(accumulate(word.letters, getitem, initial=states[0]))
    number = {node: state for state, node in states.items() if state >= 0}
    return list(dict.fromkeys(number[node] for node in nodes if node in number))


def _rules_of(candidate: Candidate, states: set[int]) -> Candidate:
    return tuple(rule for rule in candidate if rule.source in states)


def _windows(candidate: Candidate) -> list[set[int]]:
    """For each state with rules: it and, breadth first, as many of the states after it as there is room for."""
    windows = []
    for first in sorted({rule.source for rule in candidate} - {EVERYWHERE}):
        states = [first]
        for state in states:
            for rule in _rules_of(candidate, {state}):
                is_new = rule.target >= 0 and rule.target not in states
                if is_new and size(_rules_of(candidate, {*states, rule.target})) <= tuning.LARGEST_WINDOW:
                    states.append(rule.target)
        windows.append(set(states))
    return windows


def _rewrites(problem: Problem, candidate: Candidate, states: set[int], room: int, budget: Budget) -> list[Candidate]:
    """Ever smaller fitting candidates in which these states have new rules, of at most size `room` in all."""
    frozen = tuple(rule for rule in candidate if rule.source not in states)
    window, found = Window(states, max(inner_states(candidate), max(states) + 1)), []
    with suppress(TooLarge), budget.allowing(tuning.WORK_FOR_A_WINDOW):
        for rewritten in _solve(problem, frozen, window, room, budget):
            found.append(rewritten)
    return found


def _solve(problem: Problem, frozen: Candidate, window: Window, room: int, budget: Budget) -> Iterator[Candidate]:
    solver = Solver(budget)
    slots = Slots(solver, problem, max(room, 1), window)
    prune_window(slots)
    free = Actions(slots)
    columns: dict[int, list[Action]] = {}

    def actions_on(letter: int) -> list[Action]:
        if letter not in columns:
            columns[letter] = [action(state, letter) for state in slots.states]
        return columns[letter]

    def action(state: int, letter: int) -> Action:
        rule = problem.first_rule(frozen, state, letter)
        if rule is None and state in window.sources:
            return free.of(state, letter)
        target = state if rule is None or rule.target == STAY else rule.target
        call: dict[str | None, int] = {rule.call: solver.true} if rule and rule.call is not None else {}
        return Action({target: solver.true}, call, {rule: solver.true})

    runs = Runs(solver, problem, slots.states, actions_on, numbers_states=False)
    while room >= 0 and (model := solver.solve([-slots.larger_than[room]])):
        inside = slots.read(model)
        candidate = tuple(sorted(frozen + inside, key=lambda rule: rule.source))
        words = problem.counterexamples(candidate, budget)
        if not words and problem.completes_its_calls(candidate, budget):
            yield renumbered(candidate)
            room = size(inside) - 1
        elif not words:
            slots.exclude(model)
        for word in words:
            runs.add(word)
