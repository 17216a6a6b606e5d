"""The few things that a label can do in a position: take one set of edges, or none.

That depends only on the machines that are running, so it is worked out once however many callers lead there.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count, filterfalse
from typing import NamedTuple

from rmlearn.analysis.possibility import Possibility
from rmlearn.analysis.witnesses import plainness
from rmlearn.model import running
from rmlearn.model.branching import Branching
from rmlearn.model.guards import TRUE, Term, TermIndex
from rmlearn.model.library import Library
from rmlearn.model.running import Taken
from rmlearn.model.stacks import Frame, Top, running_frames
from rmlearn.model.steps import Label


class Case(NamedTuple):
    """The labels that satisfy one of `terms` and none of `avoiding` take the edges `taken`."""

    taken: Taken
    terms: Sequence[Term]
    avoiding: Sequence[Term] = ()


class Cases:
    """The cases of each position of a library, over the labels given or else over all that are `possible`."""

    def __init__(self, library: Library, labels: Sequence[Label] | None, possible: Possibility) -> None:
        self.library, self.labels, self.possible = library, labels, possible
        self._branching = Branching(library)
        self.edges_taken = running.edge_finder(library)
        self.at = cache(self._at)
        self.taken_by_each_label = cache(self._taken_by_each_label)
        self._moving = cache(self._labels_that_move)
        self._having: dict[str, list[int]] = {}
        for place, label in enumerate(labels or ()):
            for name in label:
                self._having.setdefault(name, []).append(place)

    def examples(self, top: Top) -> list[tuple[Taken, list[Label]]]:
        """Each case that can occur, with its labels among those given, or else a plain one for each of its terms."""
        if self.labels is None:
            witness = self.possible.witness
            found = ((case, {witness([term], case.avoiding) for term in case.terms}) for case in self.at(top))
            cases = ((case.taken, [label for label in labels if label is not None]) for case, labels in found)
            return [(taken, sorted(labels, key=plainness)) for taken, labels in cases if labels]
        groups: dict[int, tuple[int, Taken, list[Label]]] = {}
        moves, idle = dict(self.shared_moves(top)), list(self.labels)
        for place, taken in moves.items():
            groups.setdefault(id(taken), (place, taken, []))[2].append(self.labels[place])
        for place in reversed(moves):  # Most labels do nothing in most states, so those are not gone through.
            del idle[place]
        staying: list[tuple[int, Taken, list[Label]]] = [(next(filterfalse(moves.__contains__, count())), {}, idle)]
        return [(taken, labels) for _, taken, labels in sorted([*groups.values(), *staying]) if labels]

    def moves(self, top: Top) -> Iterator[tuple[int, Taken]]:
        """The place of each of the given labels that takes any edge, in order. It is shown only to those it moves."""
        moved: dict[int, list[Frame]] = {}
        for frame in running_frames(top) if self.labels else ():
            for place in self._moving(frame):
                moved.setdefault(place, []).append(frame)
        labels = self.labels or ()
        return ((place, self.edges_taken(moved[place], labels[place])) for place in sorted(moved))

    def shared_moves(self, top: Top) -> Iterator[tuple[int, Taken]]:
        """The `moves`, among which labels that take the same edges share one mapping."""
        shared: dict[tuple[object, ...], Taken] = {}
        for place, taken in self.moves(top):
            yield place, shared.setdefault((*map(id, taken.values()), *taken), taken)

    def _labels_that_move(self, frame: Frame) -> set[int]:
        labels, found = self.labels or (), set[int]()
        for edge in self.library.machines[frame.machine].outgoing[frame.state]:
            for term in self.library.trigger(edge).terms:
                places = self._having.get(min(term.present), ()) if term.present else range(len(labels))
                found.update(place for place in places if term.holds(labels[place]))
        return found

    def _at(self, top: Top) -> list[Case]:
        """The last case is staying idle. It may hold no label at all."""
        moving = [Case(taken, guard.terms) for taken, guard in self._branching.cases(top)]
        return [*moving, Case({}, TRUE.terms, [term for case in moving for term in case.terms])]

    def _taken_by_each_label(self, top: Top) -> list[Taken]:
        steps: list[Taken] = [{}] * len(self.labels or ())
        for place, taken in self.shared_moves(top):
            steps[place] = taken
        return steps


def has_parallel_calls(library: Library, tasks: Iterable[str]) -> bool:
    return any(len(edge.callees) > 1 for name in library.below(tasks) for edge in library.machines[name].edges)


def least_labels(library: Library, tasks: Iterable[str]) -> list[Label]:
    """One thing at a time: the empty label, each proposition alone, and the least on which each edge applies."""
    names = library.below(tasks)
    triggers = (library.trigger(edge) for name in names for edge in library.machines[name].edges)
    least = {term.present for trigger in triggers for term in trigger.terms}
    least |= {frozenset(), *(frozenset([name]) for name in library.tested_by(names))}
    return sorted(set(map(Possibility((library, names)).nearest, sorted(least, key=plainness))), key=plainness)


def usual_labels(library: Library, tasks: Iterable[str]) -> list[Label]:
    """The least labels, less any that join propositions which never occurred together in the traces."""
    groups = [frozenset(group) for group in library.exclusive]
    labels = least_labels(library, tasks)
    return [label for label in labels if len(label) < 2 or all(len(label & group) < 2 for group in groups)]


def joint_cases(a: Cases, at_a: Top, b: Cases, at_b: Top) -> Iterator[tuple[Label, Taken, Taken]]:
    """One label for each combination of what two machines can do on the same step."""
    if a.labels is None:
        for terms, avoiding, by_a, by_b in _meetings(a.at(at_a), b.at(at_b)):
            if (label := a.possible.witness(terms, avoiding)) is not None:
                yield label, by_a, by_b
        return
    seen = set()
    for label, by_a, by_b in zip(a.labels, a.taken_by_each_label(at_a), b.taken_by_each_label(at_b), strict=True):
        if (combination := (id(by_a), id(by_b))) not in seen:
            seen.add(combination)
            yield label, by_a, by_b


def _meetings(a: list[Case], b: list[Case]) -> Iterator[tuple[Sequence[Term], Sequence[Term], Taken, Taken]]:
    """The pairs of cases that may share a label, with what it must satisfy and avoid. Most pairs share none."""
    *moving_a, idle_a = a
    *moving_b, idle_b = b
    owners, index = [n for n, case in enumerate(moving_b) for _ in case.terms], TermIndex(idle_b.avoiding)
    met_by_b: list[list[Term]] = [[] for _ in moving_b]
    for case in moving_a:
        shared: dict[int, list[Term]] = {}
        met = []
        for term in case.terms:
            for place in index.meeting(term):
                met.append(other := idle_b.avoiding[place])
                met_by_b[owners[place]].append(term)
                shared.setdefault(owners[place], []).append(term.both(other))
        yield from ((terms, (), case.taken, moving_b[n].taken) for n, terms in shared.items())
        yield case.terms, met, case.taken, {}
    yield from ((case.terms, met, {}, case.taken) for case, met in zip(moving_b, met_by_b, strict=True))
    yield TRUE.terms, [*idle_a.avoiding, *idle_b.avoiding], {}, {}
