"""How an agent is shown the machine's state beside what the environment shows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, get_args

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from rmlearn.model.counters import Values
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library
from rmlearn.model.stacks import Fork, Stack, stacks_within
from rmlearn.model.states import States
from rmlearn.model.traces import Outcome

Observe = Literal["nested", "beside", "one-hot"]
_Bit = tuple[str, str, bool] | Outcome
"""A machine, a state, and whether it is there or will be once its callees have accepted. Or the episode's end."""
_NO_MAXIMUM = 2**62


class Observer:
    """`space` holds what a call gives for an observation of the `inner` space, one of the `states`, and counters."""

    def __init__(self, observe: Observe, inner: spaces.Space[Any], states: States, library: Library, task: str) -> None:
        self._observe, self._inner, self._states = observe, inner, states
        self._bits = _bits(library, task) if states.table_if_any is None else None
        maxima = np.array([most or _NO_MAXIMUM for most in library.counters_of([task]).maxima.values()], np.int64)
        self.space: spaces.Space[Any]
        if observe not in get_args(Observe):
            raise InputError(f"observe is one of {', '.join(map(repr, get_args(Observe)))}, not {observe!r}")
        if observe == "one-hot":
            if not inner.is_np_flattenable or isinstance(inner, spaces.Text):
                raise InputError(f"observe='one-hot' needs observations that are numbers, not {inner}")
            box, width = spaces.flatten_space(inner), states.n_states if self._bits is None else len(self._bits)
            assert isinstance(box, spaces.Box)
            self._dtype = np.result_type(box.dtype, np.float32) if box.dtype.kind == "f" else np.dtype(np.float32)
            low, high = (
                self._joined(box.low, np.zeros(width), 0 * maxima),
                self._joined(box.high, np.ones(width), maxima),
            )
            self.space, self._width = spaces.Box(low, high, dtype=self._dtype.type), width
            return
        if states.n_states > np.iinfo(np.int64).max:
            raise InputError(f"{task!r} has too many states for a Discrete space: give observe='one-hot'")
        added: dict[str, spaces.Space[Any]] = {"machine": spaces.Discrete(states.n_states)}
        added |= {"counters": spaces.Box(0 * maxima, maxima, dtype=np.int64)} if len(maxima) else {}
        if observe == "beside" and not (isinstance(inner, spaces.Dict) and added.keys().isdisjoint(inner.spaces)):
            keys = " or ".join(map(repr, added))
            raise InputError(f"observe='beside' needs a Dict observation without the key {keys}, not {inner}")
        own = inner.spaces if observe == "beside" and isinstance(inner, spaces.Dict) else {"observation": inner}
        self.space = spaces.Dict(list({**own, **added}.items()))

    def __call__(self, observation: Any, state: int, values: Values) -> Any:
        if self._observe != "one-hot":
            own = observation if self._observe == "beside" else {"observation": observation}
            return {**own, "machine": np.int64(state)} | ({"counters": np.array(values, np.int64)} if values else {})
        hot = np.zeros(self._width)
        if self._bits is None:
            hot[state] = 1
        else:
            place = self._states.place_of(state)
            hot[[self._bits[bit] for bit in ([place] if isinstance(place, Outcome) else _bits_in(place))]] = 1
        return self._joined(spaces.flatten(self._inner, observation), hot, np.array(values))

    def _joined(self, *parts: Any) -> NDArray[Any]:
        return np.concatenate(parts, dtype=self._dtype)


def _bits(library: Library, task: str) -> dict[_Bit, int]:
    """Where the flat form is too large for a bit to each state, each machine of the hierarchy gets bits of its own."""
    bits: list[_Bit] = []
    for name in library.below([task]):
        machine = library.machines[name]
        bits += [(name, s, True) for s in machine.states if s not in (machine.accepting, machine.rejecting)]
        bits += [(name, edge.target, False) for edge in machine.edges if edge.callees]
    return {bit: number for number, bit in enumerate(dict.fromkeys([*bits, Outcome.GOAL, Outcome.DEAD_END]))}


def _bits_in(stack: Stack) -> Iterator[_Bit]:
    for *callers, top in stacks_within(stack):
        yield from ((caller.machine, caller.state, False) for caller in callers)
        yield top.machine, top.state, not isinstance(top, Fork)
