"""Words as clauses: the machine's run on each must end as the word does, and no sooner.

Words share their prefixes in a tree. A callee is already known, so where a call that starts at some step ends, and
how, is computed beforehand: a call is a jump down the tree, and the prefixes that it passes have no state.
A word that may end early, or that may be set aside, says less about its prefixes, so it has a path to itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain

from rmlearn.learn.data.words import Word
from rmlearn.learn.exact.actions import Action
from rmlearn.learn.exact.reward_clauses import RewardClauses
from rmlearn.learn.exact.solver import Clauses, Solver, TooLarge, at_most_one, exactly_one
from rmlearn.learn.hypothesis.candidates import FINAL_STATE, REJECT
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import DEAD_END, GOAL, first_move_on_a_removed_step
from rmlearn.model.traces import Outcome

_PREFIXES_THAT_NUMBER_THE_STATES = 64
"""A few short words already fix the numbering, and further clauses would only slow the solver."""
_LONGEST_WORD = 5_000
"""A solver cannot be stopped while it analyses a conflict, which takes time quadratic in the longest word."""


@dataclass(slots=True)
class Prefix:
    state: dict[int, int]
    """A variable for each state that is allowed here."""
    visited: int
    """No call is running here, so the machine has a state."""
    children: dict[int, Prefix] = field(default_factory=dict)
    action: Action | None = None
    """What the machine does on the last letter. Kept only where a call could start."""
    ways_in: list[int] = field(default_factory=list)
    """The step and the calls that would bring the machine here."""


class Runs:
    """`actions_on` gives each state's action on a letter."""

    def __init__(
        self,
        solver: Solver,
        problem: Problem,
        states: range,
        actions_on: Callable[[int], list[Action]],
        numbers_states: bool = True,
    ) -> None:
        self._solver, self._problem, self.states, self.actions_on = solver, problem, states, actions_on
        self._root = Prefix({0: self._solver.true}, self._solver.true)
        self._seen = [self._solver.true if state == 0 else -self._solver.true for state in states]
        self._prefixes_to_order = _PREFIXES_THAT_NUMBER_THE_STATES if numbers_states else 0
        self._demands = RewardClauses(solver, problem.sample.levels)

    def add(self, word: Word, kept: int | None = None) -> None:
        """With `kept`, the word counts only if that variable holds."""
        if len(word.letters) > _LONGEST_WORD:
            raise TooLarge
        counts = kept or self._solver.true
        path, known = self._extend_tree(Prefix({0: counts}, counts) if kept or word.may_end_early else self._root, word)
        for index in range(known, len(word.letters)):
            self._solver.add(self._step(path[index], word.letters[index], path[index + 1]))
        self._solver.add(self._jumps(word, path, known))
        self._solver.add(self._payments(word, path))
        if word.removed:
            self._solver.add(self._removed_steps_change_nothing(word, path))
        for prefix in path[known + 1 :]:
            if 0 in prefix.state and self._prefixes_to_order:
                self._prefixes_to_order -= 1
                self._solver.add(self._states_are_numbered_as_they_are_visited(prefix))

    def stop_numbering(self) -> None:
        """Further words say nothing of how the states are numbered."""
        self._prefixes_to_order = 0

    def _extend_tree(self, root: Prefix, word: Word) -> tuple[list[Prefix], int]:
        """All prefixes of the word, and how many of its letters were in the tree before."""
        solver, path, known = self._solver, [root], 0
        states = [*self.states, FINAL_STATE[word.ending]] if word.may_end_early else self.states
        for read, letter in enumerate(word.letters, 1):
            children = path[-1].children
            if letter in children:
                known = read
            elif read == len(word.letters) and word.outcome is not Outcome.INCOMPLETE:
                children[letter] = Prefix({FINAL_STATE[word.outcome]: root.visited}, root.visited)
            else:
                children[letter] = Prefix({state: solver.variable() for state in states}, solver.variable())
            path.append(children[letter])
        return path, known

    def _step(self, here: Prefix, letter: int, there: Prefix) -> Clauses:
        """Unless a call starts, the machine moves to the target of its state's action."""
        yield -there.visited, *there.state.values()
        for is_there in there.state.values():
            yield -is_there, there.visited
        actions = self.actions_on(letter)
        inner = {state: is_here for state, is_here in here.state.items() if state >= 0}
        finals = {state: is_here for state, is_here in here.state.items() if state < 0}
        yield from ((-is_here, there.state[state]) for state, is_here in finals.items())
        if not any(action.call for action in actions):
            for state, is_here in inner.items():
                yield from _arrive(is_here, actions[state].target, there)
            yield -here.visited, there.visited
            there.ways_in.append(here.visited)
            return
        there.action = taken = Action(
            {target: self._solver.variable() for target in dict.fromkeys(chain(*(a.target for a in actions)))},
            {name: self._solver.variable() for name in dict.fromkeys(chain([None], *(a.call for a in actions)))},
            {},
        )
        yield from ((-is_here, taken.call[None]) for is_here in finals.values())
        for state, is_here in inner.items():
            for target, variable in actions[state].target.items():
                yield -is_here, -variable, taken.target[target]
            for name, variable in (actions[state].call or {None: self._solver.true}).items():
                yield -is_here, -variable, taken.call[name]
        yield from exactly_one([-here.visited, *taken.call.values()])
        yield from _arrive(taken.call[None], taken.target, there)
        yield -taken.call[None], there.visited
        there.ways_in.append(taken.call[None])

    def _jumps(self, word: Word, path: list[Prefix], known: int) -> Clauses:
        """A call arrives where its callee accepts.

        A callee may reject only on a dead-end word's last step. Only an incomplete word may end during a call.
        """
        for callee in self._problem.callees:
            endings = {start: (end, how) for starts, end, how in callee.runs(word.letters) for start in starts}
            for start, prefix in enumerate(path[1:]):
                if prefix.action is None or callee.name not in prefix.action.call:
                    continue
                called = prefix.action.call[callee.name]
                if start not in endings:
                    if word.outcome is not Outcome.INCOMPLETE:
                        yield (-called,)
                    continue
                end, how = endings[start]
                if end <= known:
                    continue
                if how is not DEAD_END:
                    yield from _arrive(called, prefix.action.target, path[end])
                    yield -called, path[end].visited
                    path[end].ways_in.append(called)
                elif REJECT not in path[end].state:
                    yield (-called,)
                elif word.may_end_early:
                    yield -called, path[end].state[REJECT]
                    path[end].ways_in.append(called)

    def _removed_steps_change_nothing(self, word: Word, path: list[Prefix]) -> Clauses:
        """On a letter that was left out, a state stays and starts no call that lasts. A running callee stays too."""
        callee = self._problem.callee
        for steps, prefix in enumerate(path):
            for letter in word.removed_after(steps):
                for state, is_here in prefix.state.items():
                    if state >= 0:
                        action = self.actions_on(letter)[state]
                        yield -is_here, action.target.get(state, -self._solver.true)
                        for name, called in action.call.items():
                            if name is not None and callee[name].initial[letter] is not GOAL:
                                yield -is_here, -called
            for name, called in prefix.action.call.items() if prefix.action else ():
                if name is not None:
                    started = callee[name].initial[word.letters[steps - 1]]
                    if first_move_on_a_removed_step(started, word, steps) is not None:
                        yield (-called,)

    def _payments(self, word: Word, path: list[Prefix]) -> list[tuple[int, int]]:
        """Until the machine has ended, each step asks its reward of the rule that applies."""
        return [
            (-is_here, self._demands.on_step(state, letter, level, self.actions_on(letter)[state].payer))
            for here, letter, level in zip(path, word.letters, word.rewards, strict=False)
            for state, is_here in here.state.items()
            if state >= 0
        ]

    def _states_are_numbered_as_they_are_visited(self, prefix: Prefix) -> Clauses:
        """Symmetry breaking: taking prefixes in the order they were added, state q is seen only after q - 1.

        This fixes the first word's states at once, which numbering by the order of the rules would not.
        """
        yield -prefix.visited, *prefix.ways_in
        yield from at_most_one(prefix.state.values())
        before, self._seen = self._seen, [self._solver.true, *self._solver.variables(len(self._seen) - 1)]
        for state in self.states[1:]:
            yield -prefix.state[state], before[state - 1]
            yield -self._seen[state], before[state], prefix.state[state]
            yield self._seen[state], -before[state]
            yield self._seen[state], -prefix.state[state]


def short_goals_first(words: Iterable[Word]) -> list[Word]:
    """The order in which to add words, because short goals pin down the numbering of the states soonest."""
    return sorted(words, key=lambda word: (word.outcome is not Outcome.GOAL, len(word.letters)))


def _arrive(condition: int, targets: dict[int, int], there: Prefix) -> list[tuple[int, ...]]:
    """Given the condition, the chosen target is the state at `there`, and so must be one that is allowed there."""
    state = there.state
    return [(-condition, -chosen, state[q]) if q in state else (-condition, -chosen) for q, chosen in targets.items()]
