"""What goes wrong in a state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from rmlearn.analysis.cases import has_parallel_calls
from rmlearn.analysis.routes import Routes
from rmlearn.model import running
from rmlearn.model.guards import Guard, Term
from rmlearn.model.machines import Call, callees_of
from rmlearn.model.running import Taken
from rmlearn.model.stacks import Frame
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome


@dataclass(frozen=True)
class Hazards:
    fatal: Guard
    """The labels that make the episode a dead end on the spot."""
    fatal_calls: tuple[Call, ...]
    """The calls that can start here and make it one when they return."""
    hopeless: Guard
    """The labels after which it goes on, but the state's machine can no longer accept."""
    setback: Guard
    """The labels after which it still can, but needs more steps than before."""


def hazards_at(routes: Routes, frame: Frame) -> Hazards:
    library, labels = routes.library, routes.cases.labels
    fatal: list[Term] = []
    hopeless: list[Term] = []
    setback: list[Term] = []
    fatal_calls: set[Call] = set()
    followed = {id(leg.taken): leg for leg in routes.legs[frame]}  # That takes long where calls are many.
    for taken, terms in _moves(routes, frame):
        leg = followed.get(id(taken))
        stack = running.return_from_calls(library, leg.stack) if leg else running.follow(library, (frame,), taken).stack
        if running.outcome_of(library, stack) is Outcome.DEAD_END:
            fatal += terms
        elif (steps := routes.steps_left(stack)) is not None:
            setback += terms if steps > routes.distance[frame] else ()
        elif dying := {name for name, state in routes.resumed(stack) if state == library.machines[name].rejecting}:
            fatal_calls |= {edge.call for source, edge in taken.items() if source.machine in dying}
        elif frame in routes.distance:
            hopeless += terms
    calls = tuple(sorted(fatal_calls, key=callees_of))
    return Hazards(_plain(fatal, labels), calls, _plain(hopeless, labels), _plain(setback, labels))


def _moves(routes: Routes, frame: Frame) -> Iterator[tuple[Taken, Sequence[Term]]]:
    """The edges that a label can take together, and when."""
    library, labels = routes.library, routes.cases.labels
    edges = library.machines[frame.machine].outgoing[frame.state]
    if labels is not None and has_parallel_calls(library, [frame.machine] if any(e.call for e in edges) else []):
        # Its cases over all labels may be too many to list, so each label stands for itself.
        tested = library.tested_by([frame.machine])
        for leg in routes.legs[frame]:
            if leg.taken:
                yield leg.taken, [Term(label & tested, tested - label) for label in leg.labels]
        return
    for taken, terms, _ in routes.cases.at(frame)[:-1]:
        if labels is not None:
            terms = [term for term in terms if any(map(term.holds, labels))]
        elif possible := routes.cases.possible:
            terms = [term for term in terms if possible.witness([term]) is not None]
        if terms:
            yield taken, terms


def _plain(terms: Sequence[Term], labels: Sequence[Label] | None) -> Guard:
    guard = _simplified(tuple(dict.fromkeys(terms)))
    if labels is None or not guard:
        return guard
    others = [label for label in labels if not guard.holds(label)]
    return _simplified(tuple(_widened(term, others) for term in guard.terms))


@lru_cache(maxsize=256)
def _simplified(terms: tuple[Term, ...]) -> Guard:
    return Guard(terms).simplified()


def _widened(term: Term, others: Sequence[Label]) -> Term:
    """Without the negations that none of these labels calls for."""
    others = [label for label in others if term.present <= label]
    term = Term(term.present, term.absent.intersection(chain.from_iterable(others)))
    for name in sorted(term.absent):
        if not any(map((wider := Term(term.present, term.absent - {name})).holds, others)):
            term = wider
    return term
