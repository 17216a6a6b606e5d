"""The inverse of flattening: a smaller hierarchy that behaves as a machine does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from rmlearn.analysis.assumptions import with_assumptions_of
from rmlearn.analysis.compare import compare
from rmlearn.analysis.witnesses import distinct_labels
from rmlearn.learn.budget import SECOND, Budget, Clock
from rmlearn.learn.hypothesis.assembly import Spelling
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT
from rmlearn.learn.hypothesis.disassembly import rules_of
from rmlearn.learn.hypothesis.objectives import SIZE
from rmlearn.learn.invention.judging import size_of_parts
from rmlearn.learn.invention.naming import spelt, with_machines
from rmlearn.learn.invention.outlines import Move, Outline, body_of, moves_of, outline_of, region
from rmlearn.learn.invention.products import with_parallel_calls
from rmlearn.learn.invention.repeats import with_repeats_as_parts
from rmlearn.model.chances import refuse_chances
from rmlearn.model.counters import NO_COUNTERS
from rmlearn.model.errors import InputError
from rmlearn.model.flattening import flatten
from rmlearn.model.guards import GuardTooLarge
from rmlearn.model.library import Library, require_library
from rmlearn.model.machines import Machine, Tariff
from rmlearn.model.steps import Label, Step
from rmlearn.model.traces import Outcome

_WORK_PER_MACHINE = 30 * SECOND
_MOST_MOVES_TO_SHORTEN = 5000
"""Dropping the literals that only keep edges apart takes time in the square of a state's edges."""


def factor(library: Library, task: str | None = None, *, labels: Iterable[Step] | None = None) -> Library:
    """A task, by default the root, as a smaller hierarchy of invented machines. With neither, every task.

    It has been checked to behave the same on all traces, or on those made of `labels`. A machine for which none is
    found stays as it is.
    """
    require_library(library)
    library, alphabet = library.select(task), None if labels is None else distinct_labels(labels)
    refuse_chances(library, library.tasks, "--factored")
    if (counters := library.counters) and labels is not None:
        raise InputError("--factored with --labels-from does not work with counters, whose comparisons no label holds")
    library = replace(library, counters=NO_COUNTERS)  # To a machine, comparisons are propositions like any other.
    for name in library.tasks:
        library = _smaller(library, name, alphabet) or library
    return replace(library, counters=counters)


def _smaller(library: Library, task: str, labels: Sequence[Label] | None) -> Library | None:
    machine, tariff = library.machines[task], tariff_paid_by(library.machines[task])
    if machine.has_own_rewards and tariff is None:
        return None
    minimal = machine if machine.callees else flatten(library, task).machines[task]
    size = _size(library, task) if _is_short(_edges_of(machine)) else None
    reusable = [name for name, other in library.machines.items() if other.invented]
    with (budget := Budget(Clock())).allowing(_WORK_PER_MACHINE), suppress(GuardTooLarge):
        for outline in _outlines(library, task, minimal, labels, budget):
            spellings = spelt(outline, task, tariff, library, reusable, ())
            machines = with_machines(library, spellings)
            machines[task] = _with_the_record_of(machine, machines[task], spellings[task], outline.size)
            factored = replace(library, machines=machines)
            is_smaller = not outline.is_plain and (size is None or _size(factored, task) < size)
            if is_smaller and compare(library, factored, task=task, labels=labels):
                return with_assumptions_of(library, factored, task, labels)
    return None


def _size(library: Library, task: str) -> int:
    return sum(rule.size for rule in rules_of(library.machines[task], library.starts)) + size_of_parts(library, task)


def _outlines(
    library: Library, task: str, machine: Machine, labels: Sequence[Label] | None, budget: Budget
) -> Iterator[Outline]:
    """First with parallel calls, which are guesses, and then without."""
    edges = _edges_of(machine)
    parallel = with_parallel_calls(edges, labels, budget)
    if parallel.parts and _is_short(parallel):
        written = Library(with_machines(library, spelt(parallel, task, None, library, (), ())))
        unrecorded = {name: replace(each, fit=None) for name, each in written.machines.items()}
        yield with_repeats_as_parts(outline_of(Library(unrecorded), task), labels, budget)
    if _is_short(edges):
        yield with_repeats_as_parts(Outline.of(body_of(rules_of(machine, library.starts))), labels, budget)


def _edges_of(machine: Machine) -> Outline:
    """With a move for each conjunction. They exclude each other, so the dead ends can come first."""
    number = {state: index for index, state in enumerate(machine.states)}
    target = number | {machine.accepting: ACCEPT, machine.rejecting: REJECT}
    rows = [
        tuple(
            Move(term, edge.call, target[edge.target])
            for edge in sorted(machine.outgoing[state], key=lambda edge: edge.target != machine.rejecting)
            for term in edge.guard.terms
            if edge.call or edge.target != state
        )
        for state in machine.states
    ]
    return Outline.of(region(rows, number[machine.initial]))


def _is_short(outline: Outline) -> bool:
    return sum(1 for body in outline.bodies.values() for _ in moves_of(body)) <= _MOST_MOVES_TO_SHORTEN


def tariff_paid_by(machine: Machine) -> Tariff | None:
    """The one that pays as the machine's edges do, if they have rewards of their own and there is one."""
    if machine.tariff or not machine.has_own_rewards:
        return machine.tariff
    ends = {machine.accepting: Outcome.GOAL, machine.rejecting: Outcome.DEAD_END}
    paid = {ends.get(edge.target, Outcome.INCOMPLETE): machine.reward_of(edge) for edge in machine.edges}
    tariff = Tariff(machine.idle_reward, paid.get(Outcome.GOAL, 1), paid.get(Outcome.DEAD_END, machine.idle_reward))
    is_alike = (machine.reward_of(e) == tariff.pays(ends.get(e.target, Outcome.INCOMPLETE)) for e in machine.edges)
    return tariff if all(is_alike) else None


def _with_the_record_of(old: Machine, new: Machine, spelling: Spelling, size: int) -> Machine:
    fit = old.fit and old.fit.for_another_form(spelling.rules)
    if fit and fit.objective in ("size", "states"):
        fit = replace(fit, objective="size", value=size + SIZE.price * fit.set_aside)
    return replace(new, fit=fit)
