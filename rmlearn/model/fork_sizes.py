"""How large parallel calls are when they are made flat, told from their shape. Finding out takes many seconds."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

from rmlearn.model.library import Library


class ForkSize(NamedTuple):
    """A callee with n steps of its own is before one of them or done, and may take each or not: 2n + 1 ways."""

    steps: tuple[int, ...] = ()

    @property
    def cases(self) -> int:
        """The edges, and staying idle in each state."""
        return math.prod(2 * n + 1 for n in self.steps)

    @property
    def edges(self) -> int:
        return self.cases - self._states

    @property
    def literals(self) -> int:
        """Each edge tests every callee that is not done.

        >>> ForkSize((1, 1)).edges, ForkSize((1, 1)).literals
        (5, 8)
        """
        cases, states = self.cases, self._states
        return sum(cases // (2 * n + 1) * 2 * n - states // (n + 1) * n for n in self.steps)

    @property
    def _states(self) -> int:
        return math.prod(n + 1 for n in self.steps)


def largest_fork(library: Library, task: str, at_least: bool = False) -> ForkSize:
    """Steps that wait for the same events as one another, or as another callee's, may go together, and are left out.

    With `at_least`, so are those whose events another callee tests at all, since they may bar each other.
    """
    tested: dict[str, frozenset[str]] = {}
    events: dict[str, set[frozenset[str]]] = {}
    forks = [ForkSize()]
    for name in library.below([task]):
        machine = library.machines[name]
        steps = {e.source: e for e in machine.edges if not e.call and e.target not in (e.source, machine.rejecting)}
        events[name] = {edge.guard.terms[0].present for edge in steps.values() if edge.guard}
        events[name].update(*map(events.__getitem__, machine.callees))
        own = frozenset[str]().union(*(edge.guard.propositions for edge in machine.edges))
        tested[name] = own.union(*map(tested.__getitem__, machine.callees))
        for callees in {edge.callees for edge in machine.edges if len(edge.callees) > 1}:
            waiting = Counter(event for callee in callees for event in events[callee])
            testing = Counter(each for callee in callees for each in tested[callee] if at_least)
            free = {e for e in waiting if waiting[e] == 1 and all(testing[each] < 2 for each in e)}
            forks.append(ForkSize(tuple(len(free & events[callee]) for callee in callees)))
    return max(forks, key=lambda fork: (fork.cases, fork.steps))
