"""What one search is about: the words to fit, the machines on offer, and the class of machines allowed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from rmlearn.learn.automata import DEAD_END, GOAL, OUTCOME_AT, OVERRUN, Callee, Node, Unfolding
from rmlearn.learn.candidates import ACCEPT, EVERYWHERE, REJECT, STAY, Candidate
from rmlearn.learn.effort import Meter
from rmlearn.learn.sample import Sample, Word
from rmlearn.model.traces import Outcome

_LETTERS_READ_PER_UNIT_OF_WORK = 3
_WORK_PER_WORD = 6
_WORDS_TRIED_FOR_A_SHORTER_ONE = 30


@dataclass(frozen=True)
class Problem:
    """With `ignores_empty_steps`, no rule may apply to the empty label, and `sample` need not hold such steps."""

    sample: Sample
    callees: tuple[Callee, ...]
    ignores_empty_steps: bool

    @cached_property
    def callee(self) -> dict[str, Callee]:
        return {callee.name: callee for callee in self.callees}

    def unfold(self, candidate: Candidate) -> Node:
        """The candidate's initial state."""

        def from_state(state: int, letter: int) -> Node:
            mask = self.sample.masks[letter]
            for line in candidate:
                if line.source in (state, EVERYWHERE) and line.holds(mask):
                    if line.call is None:
                        return states[state if line.target == STAY else line.target]
                    if self.callee[line.call].starts_on[letter]:
                        return from_call((self.callee[line.call].initial, line.target), letter)
            return states[state]

        def from_call(call: tuple[Node, int], letter: int) -> Node:
            inner, target = call[0][letter], call[1]
            return states[target] if inner is GOAL else DEAD_END if inner is DEAD_END else in_calls[inner, target]

        states, in_calls = Unfolding(from_state), Unfolding(from_call)
        states.update({ACCEPT: GOAL, REJECT: DEAD_END})
        return states[0]

    def counterexample(self, candidate: Candidate, meter: Meter) -> Word | None:
        """A short prefix that the candidate misjudges, with its true outcome. None if it fits."""
        initial = self.unfold(candidate)
        shortest: Word | None = None
        work, patience = 0, _WORDS_TRIED_FOR_A_SHORTER_ONE
        for letters, outcome in self.sample.words:
            if shortest is not None:
                if (patience := patience - 1) < 0:
                    break
                letters, outcome = letters[: len(shortest.letters) - 1], Outcome.INCOMPLETE
            work += _WORK_PER_WORD + len(letters) // _LETTERS_READ_PER_UNIT_OF_WORK
            end = initial.after(letters)
            if end is OVERRUN:
                shortest = Word(letters[: _steps_to_end(initial, letters)], Outcome.INCOMPLETE)
            elif OUTCOME_AT.get(end, Outcome.INCOMPLETE) is not outcome:
                shortest = Word(letters, outcome)
        meter.charge(work)
        return shortest


def _steps_to_end(node: Node, letters: tuple[int, ...]) -> int:
    steps = 0
    while node not in OUTCOME_AT:
        node = node[letters[steps]]
        steps += 1
    return steps
