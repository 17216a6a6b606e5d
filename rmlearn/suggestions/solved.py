"""Rivals from the learner's own formula: whatever else of about the machine's size fits, however unlike it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from rmlearn.learn.budget import SECOND, Budget, Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.exact.counterexamples import Counterexamples
from rmlearn.learn.exact.size_search import Formula
from rmlearn.learn.exact.solver import TooLarge
from rmlearn.learn.hypothesis.assembly import assemble, named_rules
from rmlearn.learn.hypothesis.candidates import Candidate, size
from rmlearn.learn.hypothesis.disassembly import rules_of
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import Callee
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library
from rmlearn.model.traces import Trace
from rmlearn.suggestions.rivals import Rival, replacing
from rmlearn.suggestions.table import Table

_EXTRA_SIZES = (0, 2)
"""A rival that is larger by 2 has one more rule with one literal."""
# The solver takes most of the time of `suggest`. These keep it to small machines, and to a fraction of a second.
_LARGEST_SIZE = 20
_WORK_PER_SIZE = SECOND // 4
_MOST_RIVALS_PER_SIZE = 40
_MOST_CELLS = 5_000


def of_similar_size(library: Library, task: str, table: Table, traces: Sequence[Trace]) -> Iterator[Rival]:
    """Those that turn up within a fixed amount of work. They call only what the machine calls."""
    machine = library.machines[task]
    if any(len(edge.callees) > 1 for edge in machine.edges):  # The formula has no parallel calls.
        return
    own_size = sum(rule.size for rule in rules_of(machine, library.starts))
    if table.has_rewards or own_size > _LARGEST_SIZE or len(table.rows) * len(table.alphabet) > _MOST_CELLS:
        return
    if not (sample := TaskData(traces, table.leniency, Clock()).sample).has_endings:
        return
    callees = tuple(Callee(library, name, sample.alphabet) for name in machine.callees)
    heeds_empty_steps = any(library.trigger(edge).holds(frozenset()) for edge in machine.edges)
    problem = Problem.of(sample, callees, ignores_empty_steps=not heeds_empty_steps)
    below = {name: library.machines[name] for name in library.below([task])}
    counterexamples = Counterexamples()
    for extra in _EXTRA_SIZES:
        for candidate in _fitting(problem, max(own_size + extra, 1), counterexamples):
            # Its guards may be too long to write, or it may be too large made flat.
            with suppress(InputError):
                other = assemble(named_rules(candidate, sample.propositions), library.starts)
                theirs = Table(Library(below | {task: other}), task, table.alphabet, False, table.leniency)
                text = partial("it has size {}, and the machine {}".format, size(candidate), own_size)
                yield Rival((replacing(table, theirs),), text)


def _fitting(problem: Problem, largest: int, counterexamples: Counterexamples) -> list[Candidate]:
    found: list[Candidate] = []
    budget = Budget(Clock())
    with suppress(TooLarge), budget.allowing(_WORK_PER_SIZE):
        formula = Formula(problem, largest, counterexamples, budget)
        while len(found) < _MOST_RIVALS_PER_SIZE and (candidate := formula.find(largest)):
            found.append(candidate)
            formula.exclude_last_found()
    return sorted(found, key=size)
