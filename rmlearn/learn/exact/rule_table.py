"""The syntax of a machine as SAT variables, where no two propositions hold together: one cell per state and letter.

This is for machines that make no call and ignore empty steps, so each rule has a positive literal. A second one would
make it match nothing, and a negative one would change nothing. So each rule of a smallest machine has size 2 and
matches one letter, and of two rules that apply to the same state and letter the second could be dropped. What is left
to choose is which cells hold a rule, and its target. Unlike in slots, a rule then has one place only, so the solver
need not rule it out again in each of the others.
"""

from __future__ import annotations

from rmlearn.learn.data.words import EMPTY
from rmlearn.learn.exact.actions import Action
from rmlearn.learn.exact.slots import states_for
from rmlearn.learn.exact.solver import Clauses, Solver, exactly_one
from rmlearn.learn.hypothesis.candidates import EVERYWHERE, STAY, Candidate, NumberedRule
from rmlearn.learn.hypothesis.problem import Problem


class RuleTable:
    """Room for any machine of up to `size`. A rule for every state has a cell of its own."""

    def __init__(self, solver: Solver, problem: Problem, size: int) -> None:
        self.solver, self.problem, self.size = solver, problem, size
        self.states = states_for(problem, size // 2)
        self.negative_literals: list[int] = []
        letters = [letter for letter in range(len(problem.sample.alphabet)) if letter != EMPTY]
        sources, targets = (EVERYWHERE, *self.states), (*self.states, *problem.finals)
        self._has_rule = {(source, letter): solver.variable() for source in sources for letter in letters}
        self._target = {
            (source, letter): {target: solver.variable() for target in (*targets, *[STAY] * (source == EVERYWHERE))}
            for source, letter in self._has_rule
        }
        """For a state, where it goes on the letter by whichever rule. For every state, the target of that rule."""
        self._actions = {EMPTY: [Action({state: solver.true}, {}, {None: solver.true}) for state in self.states]}
        for letter in letters:
            self._actions[letter] = [self._action(state, letter) for state in self.states]
            solver.add(self._only_a_rule_moves_a_state(letter))
            if not problem.sample.levels:
                solver.add(self._no_rule_stays(letter))
        solver.add(self._states_with_rules_are_entered())
        more_rules_than = solver.counter(list(self._has_rule.values()), size // 2)
        self.larger_than = [more_rules_than[each // 2] for each in range(size + 1)]
        solver.add([[-self.larger_than[size]]])

    @staticmethod
    def suits(problem: Problem) -> bool:
        return problem.every_rule_has_a_literal and all(len(label) <= 1 for label in problem.sample.alphabet)

    def actions_on(self, letter: int) -> list[Action]:
        return self._actions[letter]

    def read(self, model: list[int]) -> Candidate:
        return tuple(
            NumberedRule(source, self.problem.sample.masks[letter], 0, None, STAY if target == source else target)
            for (source, letter), has_rule in self._has_rule.items()
            if model[has_rule] > 0
            for target, chosen in self._target[source, letter].items()
            if model[chosen] > 0
        )

    def exclude(self, model: list[int], with_extensions: bool = False) -> None:
        """Rule out only this very set of rules, even if asked for more, since each further one makes a true rival."""
        values = [model[has_rule] for has_rule in self._has_rule.values()]
        for cell, has_rule in self._has_rule.items():
            values += [chosen for chosen in self._target[cell].values() if model[has_rule] > 0 and model[chosen] > 0]
        self.solver.add([[-value for value in values]])

    def _action(self, state: int, letter: int) -> Action:
        action = Action(self._target[state, letter], {}, {})
        if self.problem.sample.levels:
            action.payer.update({(source, letter): self._has_rule[source, letter] for source in (EVERYWHERE, state)})
            action.payer[None] = self.solver.variable()
            self.solver.add([tuple(action.payer.values())])
        return action

    def _only_a_rule_moves_a_state(self, letter: int) -> Clauses:
        """A rule for every state comes first, so no state has one of its own beside it."""
        is_shared, shared_target = self._has_rule[EVERYWHERE, letter], self._target[EVERYWHERE, letter]
        yield from exactly_one([-is_shared, *shared_target.values()])
        for state in self.states:
            has_rule, target = self._has_rule[state, letter], self._target[state, letter]
            yield from exactly_one(target.values())
            yield target[state], has_rule, is_shared
            yield -has_rule, -is_shared
            for to, chosen in shared_target.items():
                yield -chosen, target[state if to == STAY else to]

    def _no_rule_stays(self, letter: int) -> Clauses:
        """With no later rule to shield, it could only be there to pay."""
        yield (-self._target[EVERYWHERE, letter][STAY],)
        for state in self.states:
            yield -self._has_rule[state, letter], -self._target[state, letter][state]

    def _states_with_rules_are_entered(self) -> Clauses:
        """The rules of a state that no other leads to could be dropped."""
        for state in self.states[1:]:
            is_entered = self.solver.variable()
            yield -is_entered, *(target[state] for (source, _), target in self._target.items() if source != state)
            yield from ((-has_rule, is_entered) for (source, _), has_rule in self._has_rule.items() if source == state)
