"""The machines that one task may call, and the problems that they make."""

from __future__ import annotations

from collections.abc import Set

from rmlearn.learn import tuning
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.hypothesis.candidates import Candidate, calls
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.hypothesis.unfolding import GOAL, Callee
from rmlearn.model.library import Library


class Callees:
    """`likely` callees run to acceptance somewhere in each of the task's shortest goals, as a subtask would."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._callees: dict[str, Callee] = {}
        self.likely: frozenset[str] = frozenset()

    @property
    def names(self) -> frozenset[str]:
        return frozenset(self._callees)

    def extend(self, library: Library, names: Set[str]) -> None:
        sample = self._sample
        may_fail = min(sample.doubtful_goals, 10 * tuning.GOALS_THAT_SHOW_CALLEES)
        for name in sorted(names - self.names):
            callee = self._callees[name] = Callee(library, name, self._sample.alphabet)
            goals = ((callee.ignores_empty_steps and sample.without_empty_steps) or sample).goals
            words = goals[: tuning.GOALS_THAT_SHOW_CALLEES + may_fail]
            if sum(not any(how is GOAL for _, _, how in callee.runs(word)) for word in words) <= may_fail:
                self.likely |= {name}

    def withdraw(self, names: Set[str]) -> None:
        self._callees = {name: callee for name, callee in self._callees.items() if name not in names}
        self.likely -= names

    def of(self, scope: Scope) -> tuple[Callee, ...]:
        return tuple(self._callees[name] for name in sorted(scope.callees))

    def problem(self, scope: Scope) -> Problem:
        return Problem.of(self._sample, self.of(scope), scope.ignores_empty_steps)

    def problem_for(self, candidate: Candidate) -> Problem:
        """One in which the candidate can be judged on all the steps."""
        return self.problem(Scope(False, calls(candidate)))

    def still_holds(self, problem: Problem) -> bool:
        """Whether none of its callees has changed since it was made."""
        return all(self._callees.get(callee.name) is callee for callee in problem.callees)

    def scope_of(self, candidate: Candidate) -> Scope:
        """The narrowest scope that holds the candidate."""
        ignores_empty_steps = all(
            rule.present or (rule.call is not None and self._callees[rule.call].ignores_empty_steps)
            for rule in candidate
        )
        return Scope(ignores_empty_steps, calls(candidate))
