"""A task's behaviour on the labels that were seen, as one flat transition table with no two states alike."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from rmlearn.analysis.witnesses import plainness
from rmlearn.model import running
from rmlearn.model.errors import InputError
from rmlearn.model.flattening import MAX_FLAT_STATES, Place, place_after
from rmlearn.model.graphs import distances
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.notation import name_text
from rmlearn.model.traces import Label, Outcome

MAX_CELLS = 2_000_000

GOAL, DEAD_END = -1, -2
"""As states. The others count from 0, the initial one."""
ENDS = {GOAL: Outcome.GOAL, DEAD_END: Outcome.DEAD_END}

Letters = tuple[int, ...]
"""Labels by their index in the alphabet."""
Effect = tuple[int, float]
"""The next state and the reward."""

Spot = TypeVar("Spot", bound=Hashable)


class Table:
    """`rows[state][letter]` is an effect. Rewards are all 0 unless the machine has its own and they are recorded."""

    def __init__(
        self, library: Library, task: str, labels: Iterable[Label], records_rewards: bool, leniency: Leniency
    ) -> None:
        self.alphabet = sorted(set(labels), key=plainness)
        self.has_rewards = records_rewards and library.machines[task].has_own_rewards
        self.leniency, self.idle_reward = leniency, library.machines[task].idle_reward
        stacks, rows = self._unfold(library, task)
        block = _blocks(rows)
        first = sorted({number: state for state, number in reversed(block.items()) if state >= 0}.values())
        self.rows = [[(block[target], reward) for target, reward in rows[state]] for state in first]
        self._stacks = [stacks[state] for state in first]

    @cached_property
    def kinds(self) -> list[int]:
        """The first of each set of letters that no state tells apart."""
        columns = list(enumerate(zip(*self.rows, strict=True)))
        return sorted({column: letter for letter, column in reversed(columns)}.values())

    def name(self, state: int) -> str:
        """Within a call, each caller is named with the state to which it will return."""
        if state in ENDS:
            return f"the {'goal' if state == GOAL else 'dead end'}"
        *callers, running_now = self._stacks[state]
        chain = (f"called by {name_text(name)} on the way to {name_text(target)}" for name, target in reversed(callers))
        own = name_text(running_now.state)
        return f"{own} of {name_text(running_now.machine)} ({', '.join(chain)})" if callers else own

    def run(self, letters: Iterable[int], state: int = 0) -> Iterator[Effect]:
        """Up to the step that ends the episode."""
        for letter in letters:
            if state in ENDS:
                return
            yield (effect := self.rows[state][letter])
            state = effect[0]

    def states_on(self, letters: Iterable[int]) -> list[int]:
        """The state before each step, and after the last."""
        return [0, *(state for state, _ in self.run(letters))]

    def onward(self, state: int) -> Iterator[tuple[int, int]]:
        """A letter for each way on from the state, with its target."""
        return ((letter, self.rows[state][letter][0]) for letter in ([] if state in ENDS else self.kinds))

    def look_different(self, a: Effect, b: Effect) -> bool:
        """Whether a recording of this one step would tell the effects apart."""
        return a != b and (min(a[0], 0) != min(b[0], 0) or not self.leniency.accepts(a[1], b[1]))

    def _unfold(self, library: Library, task: str) -> tuple[list[running.Stack], list[list[Effect]]]:
        tested = library.tested_by([task])
        seen_as = [label & tested for label in self.alphabet]
        stacks = [running.start(library, task)]
        number: dict[Place, int] = {stacks[0]: 0} | {outcome: state for state, outcome in ENDS.items()}
        rows = []
        for stack in stacks:
            if len(stacks) > MAX_FLAT_STATES or len(stacks) * len(seen_as) > MAX_CELLS:
                raise InputError(
                    f"{task!r} is too large to question: made flat, it has more than {MAX_FLAT_STATES} states, "
                    f"or more than {MAX_CELLS} pairs of a state and a label"
                )
            effects = {}
            for label in dict.fromkeys(seen_as):
                move = running.step(library, stack, label)
                if (place := place_after(move)) not in number:
                    number[place] = len(stacks)
                    stacks.append(move.stack)
                effects[label] = number[place], move.reward if self.has_rewards else 0.0
            rows.append([effects[label] for label in seen_as])
        return stacks, rows


def outcome_in(state: int) -> Outcome:
    return ENDS.get(state, Outcome.INCOMPLETE)


def shortest(
    start: Spot, onward: Callable[[Spot], Iterable[tuple[int, Spot]]], is_wanted: Callable[[Spot], bool]
) -> Letters | None:
    """The letters of a shortest way to a spot that is wanted, breadth first."""
    came_by: dict[Spot, tuple[Spot, int] | None] = {start: None}
    spots = [start]
    for spot in spots:
        if is_wanted(spot):
            letters = []
            while step := came_by[spot]:
                spot, letter = step
                letters.append(letter)
            return tuple(reversed(letters))
        for letter, after in onward(spot):
            if after not in came_by:
                came_by[after] = spot, letter
                spots.append(after)
    return None


def _blocks(rows: Sequence[Sequence[Effect]]) -> dict[int, int]:
    """Moore's refinement. Starting from the distances to the goal spares a long chain one round per state."""
    sources: dict[int, set[int]] = {}
    for state, row in enumerate(rows):
        for target, _ in row:
            sources.setdefault(target, set()).add(state)
    distance = distances(GOAL, lambda target: sources.get(target, ()))
    signatures: list[Hashable] = [distance.get(state) for state in range(len(rows))]
    while True:
        numbers = {signature: number for number, signature in enumerate(dict.fromkeys(signatures))}
        block = dict(enumerate(map(numbers.__getitem__, signatures))) | {end: end for end in ENDS}
        signatures = [(block[state], *((block[t], reward) for t, reward in row)) for state, row in enumerate(rows)]
        if len(set(signatures)) == len(numbers):
            return block
