"""How good each state of a machine is: value iteration, as if an agent could choose every label."""

from __future__ import annotations

import math
from collections.abc import Sequence

from rmlearn.analysis.possibility import Possibility
from rmlearn.model.errors import InputError
from rmlearn.model.flat import FlatMachine
from rmlearn.model.guards import TRUE, Guard
from rmlearn.model.library import Library, require_library
from rmlearn.model.states import numbered_states
from rmlearn.model.traces import Outcome

DEFAULT_DISCOUNT = 0.9
"""It applies per edge of the machine, so it is far lower than an agent's discount per step."""


def state_values(
    library: Library, task: str | None = None, *, discount: float = DEFAULT_DISCOUNT, temperature: float = 0.0
) -> list[float]:
    """The best discounted return from each state of `Runner(library, task)`. Final states are worth 0.

    A state's choices are the distinct pairs of next state and reward that some label gives, staying idle among them.
    Above `temperature` 0, straying from a uniform choice costs that much per nat, so values fall towards the mean.
    A goal that is left to chance is one more choice.

    >>> from rmlearn.model.machines import Edge, Machine
    >>> edges = Edge("u0", "u1", Guard.of({"key": True})), Edge("u1", "out", Guard.of({"door": True}))
    >>> state_values(Library({"escape": Machine(("u0", "u1", "out"), "u0", "out", None, edges)}))
    [0.9, 1.0, 0.0]
    """
    require_library(library)
    check_discount(discount)
    check_temperature(temperature)
    if library.counters_of([task := library.task(task)]):
        raise InputError(
            f"what a state of {task!r} is worth depends on its counters: give this rmlearn.flatten(library)"
        )
    return values_of(numbered_states(library, task).table(), discount, temperature)


def values_of(flat: FlatMachine[Guard], discount: float, temperature: float = 0) -> list[float]:
    return best_returns(_choices(flat), discount, temperature)


def check_discount(discount: float) -> None:
    if not 0 <= discount < 1:
        raise InputError(f"the discount must be at least 0 and less than 1, not {discount}")


def check_temperature(temperature: float) -> None:
    if not 0 <= temperature < math.inf:
        raise InputError(f"the temperature must be a number that is at least 0, not {temperature}")


def best_returns(
    choices: Sequence[Sequence[tuple[int, float]]], discount: float, temperature: float = 0
) -> list[float]:
    """Value iteration. A choice is a next state and a reward."""
    values = [0.0] * len(choices)
    # States are numbered breadth first, so going backwards carries a reward far in one sweep.
    inner = [state for state in reversed(range(len(choices))) if choices[state]]
    settled = False
    while not settled:
        settled = True
        for state in inner:
            value = soft_maximum([reward + discount * values[after] for after, reward in choices[state]], temperature)
            if not math.isfinite(value):
                raise InputError("the rewards are too large to add up")
            settled &= math.isclose(value, values[state], rel_tol=1e-13, abs_tol=1e-15)
            values[state] = value
    return values


def soft_maximum(values: Sequence[float], temperature: float) -> float:
    """`temperature * log(mean(exp(values / temperature)))`: the maximum at 0, and the mean in the limit."""
    best = max(values)
    if not temperature:
        return best
    return best + temperature * math.log1p(sum(math.expm1((v - best) / temperature) for v in values) / len(values))


def _choices(flat: FlatMachine[Guard]) -> list[list[tuple[int, float]]]:
    possible = Possibility((flat.library, [flat.task]))
    choices = [
        {(it.target, it.reward) for it in own if not possible or possible.witness(it.when.terms) is not None}
        for own in flat.transitions
    ]
    for state in flat.stacks:
        moving = [term for it in flat.transitions[state] for term in it.when.terms]
        if possible.witness(TRUE.terms, moving) is not None:
            choices[state].add((state, float(flat.machine.idle_reward)))
        for edge in flat.machine.listed[flat.stacks[state][-1].state] if flat.machine.has_chances else ():
            if edge.chance and edge.target == flat.machine.accepting:
                choices[state].add((flat.number[Outcome.GOAL], flat.machine.reward_of(edge)))
    return list(map(sorted, choices))
