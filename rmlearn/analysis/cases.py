"""The few things that a label can do in a state: take one chain of edges, or none.

That depends only on the running machine and its state, so it is worked out once however many callers lead there.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from rmlearn.analysis.witnesses import plainness, witness
from rmlearn.model import running
from rmlearn.model.branching import Branching
from rmlearn.model.guards import TRUE, Term
from rmlearn.model.library import Library
from rmlearn.model.running import Taken, Top
from rmlearn.model.traces import Label


class Case(NamedTuple):
    """The labels that satisfy one of `terms` and none of `avoiding` take the edges `taken`."""

    taken: Taken
    terms: Sequence[Term]
    avoiding: Sequence[Term] = ()

    def shared_label(self, other: Case) -> Label | None:
        both = (a.both(b) for a in self.terms for b in other.terms if a.meets(b))
        return witness(both, [*self.avoiding, *other.avoiding] if self.avoiding else other.avoiding)


class Cases:
    """The cases of each state of a library, over all labels or over those given."""

    def __init__(self, library: Library, labels: Sequence[Label] | None = None) -> None:
        self.library, self.labels = library, labels
        self._branching = Branching(library)
        self.at = cache(self._at)
        self.taken_by_each_label = cache(self._taken_by_each_label)

    def examples(self, frame: Top) -> list[tuple[Taken, list[Label]]]:
        """Each case that can occur, with its labels among those given, or else a plain one for each of its terms."""
        if self.labels is None:
            found = ((case, {witness([term], case.avoiding) for term in case.terms}) for case in self.at(frame))
            cases = ((case.taken, [label for label in labels if label is not None]) for case, labels in found)
            return [(taken, sorted(labels, key=plainness)) for taken, labels in cases if labels]
        groups: dict[int, tuple[Taken, list[Label]]] = {}
        for label, taken in zip(self.labels, self.taken_by_each_label(frame), strict=True):
            groups.setdefault(id(taken), (taken, []))[1].append(label)
        return list(groups.values())

    def _at(self, frame: Top) -> list[Case]:
        """The last case is staying idle. It may hold no label at all."""
        moving = [Case(taken, guard.terms) for taken, guard in self._branching.cases(frame)]
        return [*moving, Case({}, TRUE.terms, [term for case in moving for term in case.terms])]

    def _taken_by_each_label(self, frame: Top) -> list[Taken]:
        """Labels that take the same edges share one list."""
        shared: dict[tuple[int, ...], Taken] = {}
        chains = (running.edges_taken(self.library, frame, label) for label in self.labels or ())
        return [shared.setdefault(tuple(map(id, taken.values())), taken) for taken in chains]


def joint_cases(a: Cases, at_a: Top, b: Cases, at_b: Top) -> Iterator[tuple[Label, Taken, Taken]]:
    """One label for each combination of what two machines can do on the same step."""
    if a.labels is None:
        for one in a.at(at_a):
            for other in b.at(at_b):
                if (label := one.shared_label(other)) is not None:
                    yield label, one.taken, other.taken
        return
    seen = set()
    for label, by_a, by_b in zip(a.labels, a.taken_by_each_label(at_a), b.taken_by_each_label(at_b), strict=True):
        if (combination := (id(by_a), id(by_b))) not in seen:
            seen.add(combination)
            yield label, by_a, by_b
