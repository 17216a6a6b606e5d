"""Which labels lead onward from a position, for a planner that can bring labels about."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

from rmlearn.analysis.cases import usual_labels
from rmlearn.analysis.charts import Aim, Planner, earning_in, reaches_the_goal, single_steps
from rmlearn.analysis.routes import Routes
from rmlearn.analysis.values import DEFAULT_DISCOUNT, best_returns
from rmlearn.analysis.witnesses import plainness
from rmlearn.model import running
from rmlearn.model.chances import with_draws_settled
from rmlearn.model.counters import Values
from rmlearn.model.library import Library
from rmlearn.model.running import Move
from rmlearn.model.situations import Product
from rmlearn.model.stacks import Stack
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

_ALPHABETS_TO_REMEMBER = 16
_SITUATIONS_TO_REMEMBER = 100_000
_ROUNDING = 1e-9
_SCALE = 1e200
"""Value iteration takes tiny values for settled, and a reward may be thousands of steps away."""


def guide_to(library: Library, task: str) -> Guide:
    return (_CountingGuide if library.counters_of([task]) else Guide)(with_draws_settled(library), task)


class Guide:
    """Nothing is worked out until it is first asked."""

    def __init__(self, library: Library, task: str) -> None:
        self._library, self._task = library, task
        self._routes = lru_cache(_ALPHABETS_TO_REMEMBER)(self._new_routes)
        self._values = lru_cache(_ALPHABETS_TO_REMEMBER)(self._new_values)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._library, self._task)

    @cached_property
    def usual_labels(self) -> list[Label]:
        return usual_labels(self._library, [self._task])

    @cached_property
    def _tested(self) -> frozenset[str]:
        return self._library.read_by([self._task])

    def onward(self, stack: Stack, values: Values, labels: Sequence[Label]) -> list[Label]:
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


class _CountingGuide(Guide):
    """With no goal in reach, it heads for the nearest step that earns something."""

    @cached_property
    def usual_labels(self) -> list[Label]:
        return single_steps(self._library, self._task)

    @cached_property
    def _planning(self) -> tuple[Product, Callable[[frozenset[Label], Aim], Planner]]:
        new = lru_cache(_ALPHABETS_TO_REMEMBER)(lambda labels, aim: Planner(sorted(labels, key=plainness), aim))
        return Product(self._library, self._task), new

    @cached_property
    def _aims(self) -> list[Aim]:
        machine, earning = self._library.machines[self._task], earning_in(self._library, self._task)
        pays_on_the_way = machine.has_own_rewards and not machine.tariff
        return [reaches_the_goal] * (machine.accepting is not None) + [earning] * pays_on_the_way

    def onward(self, stack: Stack, values: Values, labels: Sequence[Label]) -> list[Label]:
        if len(self._planning[0]) > _SITUATIONS_TO_REMEMBER:
            del self._planning
        product, planner_for = self._planning
        situation, given = product.at(stack, values), frozenset(label & self._tested for label in labels)
        for aim in self._aims if given else ():
            for alphabet in (given, given.union(self.usual_labels)):
                if (planner := planner_for(alphabet, aim)).steps_left(situation):
                    return [label for label in labels if planner.leads_on(situation, label & self._tested)]
        return []
