"""What is known about one task: its best machine, and its lower bounds.

The main search makes two guesses that are usually right and much cheaper: that empty steps do not matter, and that
only likely callees are called. Wider scopes drop a guess. The best machine wins wherever it was found, and each bound
is reported with the scope in which it was proved.
"""

from __future__ import annotations

import math
from collections.abc import Set

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.curriculum.aims import Aim
from rmlearn.learn.curriculum.callees import Callees
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.hypothesis.candidates import Candidate, calls
from rmlearn.learn.hypothesis.objectives import NO_MACHINE, Rank
from rmlearn.learn.hypothesis.scopes import LowerBounds, Scope
from rmlearn.learn.invention.judging import Invention
from rmlearn.model.library import Library


class Standing:
    """No machine above `reach` could be proved minimal in the time there is."""

    def __init__(self, data: TaskData, aim: Aim, reach: float) -> None:
        self.data, self.aim, self._reach = data, aim, reach
        self.callees = Callees(data.sample)
        self.best: Candidate | None = None
        self.best_rank = NO_MACHINE
        self.best_scope = Scope(data.sample.without_empty_steps is not None, frozenset())
        self.upper_bound = math.inf
        """The best machine's value by the measure that bounds speak of."""
        self.smallest: Candidate | None = None
        """The fitting machine that is lowest by that measure, even if it was refused."""
        self.limit = math.inf
        """Its value, below which the bound searches look."""
        self.refused = math.inf
        """The lowest such value of a machine that could not be written, or that the task's callers spoke against."""
        self.invention: Invention | None = None
        """A hierarchy that is better than `best`, and stands in its place. No bound speaks of it."""
        self.bounds = LowerBounds(for_any_scope=aim.objective.provable.floor(data.sample))
        self.memorised = False
        """A machine was proposed that does no more than list the traces."""

    @property
    def main_scope(self) -> Scope:
        return self.best_scope.with_callees(self.callees.likely | self.best_scope.callees)

    @property
    def widest_scope(self) -> Scope:
        return Scope(False, self.callees.names)

    @property
    def lower_bound(self) -> int:
        return self.bounds.lower_bound(self.main_scope)

    @property
    def is_solved(self) -> bool:
        return self.best is not None or self.invention is not None

    @property
    def is_proved(self) -> bool:
        return self.aim.proves and self.upper_bound <= self.lower_bound

    @property
    def may_be_proved(self) -> bool:
        """No machine is known to be smaller than the best flat one, and that is small enough for a proof."""
        return self.aim.proves and self.upper_bound <= min(self.limit, self._reach)

    @property
    def written_rank(self) -> Rank:
        """Of what would be written now."""
        return self.invention.rank if self.invention else self.best_rank

    def is_exhausted(self, scope: Scope) -> bool:
        """It is proved to hold no machine below the limit."""
        return self.bounds.lower_bound(scope) >= self.limit

    def rank(self, candidate: Candidate) -> Rank:
        return self.aim.objective.rank(candidate, self.callees.problem_for(candidate), Budget(Clock()))

    def provable_value(self, candidate: Candidate) -> float:
        return self.aim.objective.provable.rank(candidate, self.callees.problem_for(candidate), Budget(Clock())).value

    def note(self, fitting: Candidate) -> None:
        if (value := self.provable_value(fitting)) < self.limit:
            self.limit, self.smallest = value, fitting

    def set_best(self, candidate: Candidate, rank: Rank) -> None:
        self.best, self.best_rank, self.best_scope = candidate, rank, self.callees.scope_of(candidate)
        self.upper_bound = self.provable_value(candidate)

    def forget(self, changed: Set[str], library: Library) -> None:
        """These machines have changed, so what was worked out about calling them no longer holds."""
        self.callees.withdraw(changed)
        self.smallest = None if calls(self.smallest or ()) & changed else self.smallest
        self.bounds.forget(changed)
        if self.best is None or not self.best_scope.callees & changed:
            return
        if self.invention:  # Nobody has checked that the flat machine still fits.
            self.best, self.best_rank, self.upper_bound, self.limit = None, NO_MACHINE, math.inf, math.inf
            self.best_scope = self.best_scope.with_callees(frozenset())
        else:  # It still fits, but its class may differ.
            self.callees.extend(library, self.best_scope.callees)
            self.set_best(self.best, self.rank(self.best))
            self.limit = self.upper_bound
            if self.smallest:
                self.note(self.smallest)
