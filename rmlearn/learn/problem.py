"""What one search is about: the words to fit, the machines on offer, and the class of machines allowed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from operator import getitem

from rmlearn.learn.automata import DEAD_END, GOAL, OUTCOME_AT, OVERRUN, Callee, Node, Unfolding
from rmlearn.learn.candidates import ACCEPT, EVERYWHERE, REJECT, STAY, Candidate, Line
from rmlearn.learn.effort import Meter
from rmlearn.learn.sample import Letters, Sample, Word
from rmlearn.model.traces import Outcome

_LETTERS_READ_PER_UNIT_OF_WORK = 3
_WORK_PER_WORD = 6
_WORK_PER_NEW_ACTION = 15
_WORDS_TRIED_FOR_A_SHORTER_ONE = 30


@dataclass(frozen=True)
class Problem:
    """With `ignores_empty_steps`, no rule may apply to the empty label, and `sample` need not hold such steps."""

    sample: Sample
    callees: tuple[Callee, ...]
    ignores_empty_steps: bool

    @classmethod
    def of(cls, sample: Sample, callees: tuple[Callee, ...], ignores_empty_steps: bool) -> Problem:
        """With the empty steps dropped, where nothing could see them."""
        # A callee that heeds empty steps can be started by a rule that does not, and then must see them.
        if ignores_empty_steps and all(callee.ignores_empty_steps for callee in callees):
            sample = sample.without_empty_steps or sample
        return cls(sample, callees, ignores_empty_steps)

    @property
    def finals(self) -> list[int]:
        """The final states that the words call for."""
        ends = {ACCEPT: Outcome.GOAL, REJECT: Outcome.DEAD_END}
        return [state for state, outcome in ends.items() if outcome in self.sample.outcomes]

    @property
    def needed_finals(self) -> list[int]:
        """Those that every fitting machine has. A dead end may instead come from a callee."""
        return [state for state in self.finals if state == ACCEPT or not self.callees]

    @cached_property
    def callee(self) -> dict[str, Callee]:
        return {callee.name: callee for callee in self.callees}

    def __reduce__(self) -> tuple[type[Problem], tuple[Sample, tuple[Callee, ...], bool]]:
        return Problem, (self.sample, self.callees, self.ignores_empty_steps)

    def first_rule(self, candidate: Candidate, state: int, letter: int) -> Line | None:
        mask = self.sample.masks[letter]
        for line in candidate:
            applies = line.source in (state, EVERYWHERE) and line.holds(mask)
            if applies and (line.call is None or self.callee[line.call].starts_on[letter]):
                return line
        return None

    def unfold(self, candidate: Candidate) -> Unfolding[int]:
        """The candidate's states by number."""

        def from_state(state: int, letter: int) -> Node:
            line = self.first_rule(candidate, state, letter)
            if line is None or line.call is None:
                return states[state if line is None or line.target == STAY else line.target]
            return from_call((self.callee[line.call].initial, line.target), letter)

        def from_call(call: tuple[Node, int], letter: int) -> Node:
            inner, target = call[0][letter], call[1]
            return states[target] if inner is GOAL else DEAD_END if inner is DEAD_END else in_calls[inner, target]

        states, in_calls = Unfolding(from_state), Unfolding(from_call)
        states.update({ACCEPT: GOAL, REJECT: DEAD_END})
        return states

    def states_visited(self, candidate: Candidate, word: Word) -> list[int]:
        """Each once, in the order in which the word reaches them."""
        states = self.unfold(candidate)
        nodes = list(accumulate(word.letters, getitem, initial=states[0]))
        number = {node: state for state, node in states.items() if state >= 0}
        return list(dict.fromkeys(number[node] for node in nodes if node in number))

    def misjudged(self, candidate: Candidate, meter: Meter) -> Iterator[Word]:
        initial = self.unfold(candidate)[0]
        for word in self.sample.words:
            meter.charge(_WORK_PER_WORD + len(word.letters) // _LETTERS_READ_PER_UNIT_OF_WORK)
            if OUTCOME_AT.get(initial.after(word.letters), Outcome.INCOMPLETE) is not word.outcome:
                yield word

    def counterexample(self, candidate: Candidate, meter: Meter) -> Word | None:
        """A short prefix that the candidate misjudges, with its true outcome. None if it fits."""
        states = self.unfold(candidate)
        initial = states[0]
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
        meter.charge(work + _WORK_PER_NEW_ACTION * sum(len(node) for state, node in states.items() if state >= 0))
        return shortest


def _steps_to_end(node: Node, letters: Letters) -> int:
    steps = 0
    while node not in OUTCOME_AT:
        node = node[letters[steps]]
        steps += 1
    return steps
