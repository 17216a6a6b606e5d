"""The states through which every way to a machine's goal must pass. Between two of them lies a segment."""

from __future__ import annotations

from functools import reduce
from operator import and_

from rmlearn.learn.hypothesis.candidates import ACCEPT
from rmlearn.learn.invention.outlines import Body


class Segments:
    """The post-dominators of a body. A state from which the goal is out of reach has none."""

    def __init__(self, body: Body) -> None:
        sources: dict[int, set[int]] = {}
        for state, row in enumerate(body):
            for move in row:
                sources.setdefault(move.target, set()).add(state)
        order, self.passed = [ACCEPT], {ACCEPT: 0}
        """For each state, a bit for itself and for each later one that it must pass."""
        for state in order:
            for source in sorted(sources.get(state, set()) - self.passed.keys()):
                order.append(source)
                self.passed[source] = -1
        has_changed = True
        while has_changed:
            has_changed = False
            for state in order[1:]:
                passed = reduce(and_, (self.passed.get(move.target, -1) for move in body[state])) | 1 << state
                has_changed |= passed != self.passed[state]
                self.passed[state] = passed
        by_passed = {passed: state for state, passed in self.passed.items()}
        self.following = {state: by_passed[self.passed[state] & ~(1 << state)] for state in order[1:]}
        """The first of those, at which the state's segment ends."""

    def onward(self, state: int) -> list[int]:
        """The state, and all that it must pass, in order, up to the goal."""
        states = [state] if state in self.passed else []
        while states and states[-1] != ACCEPT:
            states.append(self.following[states[-1]])
        return states
