"""A task's behaviour on the labels that were seen, as a minimal transition table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from rmlearn.analysis.cases import Cases
from rmlearn.analysis.possibility import Possibility
from rmlearn.analysis.witnesses import plainness
from rmlearn.learn.hypothesis.candidates import ACCEPT, FINAL_STATE
from rmlearn.model.errors import InputError
from rmlearn.model.flat import MAX_FLAT_STATES, FlatMachine
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.minimising import representatives
from rmlearn.model.notation import name_text
from rmlearn.model.stacks import Fork, position_text
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome
from rmlearn.model.ways import Letters

MAX_CELLS = 2_000_000
"""Each cell is a pair of a state and a label, and there are rivals for every one."""

ENDS = {state: outcome for outcome, state in FINAL_STATE.items()}
"""The final states are the learner's, and are below 0. The others count from 0, which is the initial one."""

Effect = tuple[int, float]
"""The next state and the reward."""


class TooLargeToQuestion(InputError):
    """Made flat, the task has more states or cells than can be listed."""


class Table:
    """`rows[state][letter]` is an effect. Rewards are all 0 unless the machine has its own and they are recorded."""

    def __init__(
        self, library: Library, task: str, labels: Iterable[Label], records_rewards: bool, leniency: Leniency
    ) -> None:
        self.alphabet = sorted(set(labels), key=plainness)
        self.has_rewards = records_rewards and library.machines[task].has_own_rewards
        self.letter_of = {label: letter for letter, label in enumerate(self.alphabet)}
        self.leniency, tested = leniency, library.tested_by([task])
        seen_as = [label & tested for label in self.alphabet]
        distinct = list(dict.fromkeys(seen_as))
        cases = Cases(library, distinct, Possibility())
        try:
            flat = FlatMachine(library, task, cases.examples, MAX_CELLS // max(len(seen_as), 1))
        except InputError:
            raise TooLargeToQuestion(
                f"{task!r} is too large to question: made flat, it has more than {MAX_FLAT_STATES} states, "
                f"or more than {MAX_CELLS} pairs of a state and a label"
            ) from None

        def row(number: Mapping[int, int], state: int, labels: list[Label] = distinct) -> tuple[Effect, ...]:
            effects: dict[Label, Effect] = {}
            for _, when, target, reward, _ in flat.transitions[state]:
                effects |= dict.fromkeys(when, (number[target], reward if self.has_rewards else 0.0))
            return tuple(map(effects.__getitem__, labels)) if effects else ()

        targets = {state: [transition.target for transition in own] for state, own in enumerate(flat.transitions)}
        first = representatives(targets, targets.keys() - flat.stacks, lambda block, state: (row(block, state), {}))
        kept = [state for state in flat.stacks if first[state] == state]
        number = {state: index for index, state in enumerate(kept)}
        number |= {flat.number[outcome]: end for end, outcome in ENDS.items() if outcome in flat.number}
        merged = {state: number[first[state]] for state in first}
        self.rows = [row(merged, state, seen_as) for state in kept]
        self._stacks = [flat.stacks[state] for state in kept]

    @cached_property
    def kinds(self) -> list[int]:
        """The first of each set of letters that no state tells apart."""
        columns = list(enumerate(zip(*self.rows, strict=True)))
        return sorted({column: letter for letter, column in reversed(columns)}.values())

    def name(self, state: int) -> str:
        """Within a call, each caller is named with the state to which it will return."""
        if state in ENDS:
            return f"the {'goal' if state == ACCEPT else 'dead end'}"
        *callers, running_now = self._stacks[state]
        if isinstance(running_now, Fork):
            return f"({position_text(self._stacks[state])})"
        chain = (f"called by {name_text(it.machine)} on the way to {name_text(it.state)}" for it in reversed(callers))
        own = name_text(running_now.state)
        return f"{own} of {name_text(running_now.machine)} ({', '.join(chain)})" if callers else own

    def run(self, letters: Iterable[int], state: int = 0) -> Iterator[Effect]:
        """Up to the step that ends the episode."""
        for letter in letters:
            if state in ENDS:
                return
            yield (effect := self.rows[state][letter])
            state = effect[0]

    def labels(self, letters: Iterable[int]) -> tuple[Label, ...]:
        return tuple(self.alphabet[letter] for letter in letters)

    def until_the_end(self, letters: Letters) -> Letters:
        """Without those that come after the episode has ended."""
        return letters[: len(self.states_on(letters)) - 1]

    def states_on(self, letters: Iterable[int]) -> list[int]:
        """The state before each step, and after the last."""
        return [0, *(state for state, _ in self.run(letters))]

    def onward(self, state: int) -> Iterator[tuple[int, int]]:
        """A letter for each way on from the state, with its target."""
        return ((letter, self.rows[state][letter][0]) for letter in ([] if state in ENDS else self.kinds))

    def look_different(self, a: Effect, b: Effect) -> bool:
        """Whether a recording of this one step would tell the effects apart."""
        return a != b and (min(a[0], 0) != min(b[0], 0) or not self.leniency.accepts(a[1], b[1]))


def outcome_in(state: int) -> Outcome:
    return ENDS.get(state, Outcome.INCOMPLETE)
