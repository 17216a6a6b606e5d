"""Which labels lead onward from a position, for a planner that can bring labels about."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

from rmlearn.analysis.cases import usual_labels
from rmlearn.analysis.routes import Routes
from rmlearn.analysis.values import DEFAULT_DISCOUNT, best_returns
from rmlearn.analysis.witnesses import plainness
from rmlearn.model import running
from rmlearn.model.library import Library
from rmlearn.model.running import Move
from rmlearn.model.stacks import Stack
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

_ALPHABETS_TO_REMEMBER = 16
_ROUNDING = 1e-9
_SCALE = 1e200
"""Value iteration takes tiny values for settled, and a reward may be thousands of steps away."""


class Guide:
    """Nothing is worked out until it is first asked."""

    def __init__(self, library: Library, task: str) -> None:
        self._library, self._task = library, task
        self._routes = lru_cache(_ALPHABETS_TO_REMEMBER)(self._new_routes)
        self._values = lru_cache(_ALPHABETS_TO_REMEMBER)(self._new_values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Guide, (self._library, self._task)

    @cached_property
    def usual_labels(self) -> list[Label]:
        return usual_labels(self._library, [self._task])

    @cached_property
    def _tested(self) -> frozenset[str]:
        return self._library.tested_by([self._task])

    def onward(self, stack: Stack, labels: Sequence[Label]) -> list[Label]:
        """The rest of the way counts on these labels alone if they are enough, and else on the usual ones too."""
        given = frozenset(label & self._tested for label in labels)
        alphabets = [given, given.union(self.usual_labels)] if given else []
        for test in (self._nearer_the_goal, self._better_than_waiting):
            for alphabet in alphabets:
                if leads_on := test(stack, alphabet):
                    edges_taken = self._routes(alphabet).cases.edges_taken
                    steps = ((label, edges_taken(stack[-1], label & self._tested)) for label in labels)
                    return [label for label, taken in steps if leads_on(running.follow(self._library, stack, taken))]
        return []

    def _nearer_the_goal(self, stack: Stack, alphabet: frozenset[Label]) -> Callable[[Move], bool] | None:
        routes = self._routes(alphabet)
        if (steps := routes.steps_left(stack)) is None:
            return None
        return lambda move: move.outcome is not Outcome.DEAD_END and routes.steps_left(move.stack) == steps - 1

    def _better_than_waiting(self, stack: Stack, alphabet: frozenset[Label]) -> Callable[[Move], bool] | None:
        """A dead end never leads onward, even where waiting costs more."""
        machine = self._library.machines[self._task]
        if not machine.has_own_rewards or machine.tariff:
            return None
        values = self._values(alphabet)
        if not (here := values.get(stack, 0)):
            return None
        return lambda move: (
            move.outcome is Outcome.INCOMPLETE
            and _SCALE * (move.reward - machine.idle_reward) + DEFAULT_DISCOUNT * values[move.stack]
            > DEFAULT_DISCOUNT * here * (1 + _ROUNDING)
        )

    def _new_routes(self, alphabet: frozenset[Label]) -> Routes:
        return Routes(self._library, [self._task], sorted(alphabet, key=plainness))

    def _new_values(self, alphabet: frozenset[Label]) -> dict[Stack, float]:
        """What each state of a machine without calls can earn over waiting, without ending the episode."""
        legs, machine = self._routes(alphabet).legs, self._library.machines[self._task]
        number = {frame: row for row, frame in enumerate(legs)}
        choices = [[(row, 0.0)] for row in number.values()]
        for leg in chain.from_iterable(legs.values()):
            if leg.taken and leg.target in number:
                gain = machine.reward_of(leg.taken[leg.source]) - machine.idle_reward
                choices[number[leg.source]].append((number[leg.target], _SCALE * gain))
        return {(frame,): value for frame, value in zip(legs, best_returns(choices, DEFAULT_DISCOUNT), strict=True)}
