"""What one search is about: the words to fit, the machines that may be called, and the class of machines allowed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import EMPTY, Letters, Word, weight
from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, FINAL_STATE, REJECT, STAY, Candidate, NumberedRule
from rmlearn.learn.hypothesis.payments import IDLE, Payments
from rmlearn.learn.hypothesis.unfolding import (
    DEAD_END,
    GOAL,
    OUTCOME_AT,
    Callee,
    Node,
    Unfolding,
    first_move_on_a_removed_step,
    outcome_of,
)
from rmlearn.model.traces import Outcome

_LETTERS_READ_PER_UNIT_OF_WORK = 3
_WORK_PER_WORD = 6
_WORK_PER_NEW_ACTION = 15
_WORDS_TRIED_FOR_A_SHORTER_ONE = 30
"""A shorter counterexample makes a smaller formula, which is worth a few more runs."""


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

    def ignores(self, letter: int) -> bool:
        """Whether no rule may apply to the letter."""
        return self.ignores_empty_steps and letter == EMPTY

    def needs_positive_literal(self, call: str | None) -> bool:
        """To keep a rule with that call in the problem's class."""
        return self.ignores_empty_steps and (call is None or not self.callee[call].ignores_empty_steps)

    @property
    def every_rule_has_a_literal(self) -> bool:
        return self.ignores_empty_steps and not self.callees

    @property
    def finals(self) -> list[int]:
        """The final states that the words call for."""
        endings = self.sample.outcomes | ({Outcome.DEAD_END} if self.sample.has_doomed_words else set())
        return [state for outcome, state in FINAL_STATE.items() if outcome in endings]

    @property
    def needed_finals(self) -> list[int]:
        """Those that every fitting machine has. A dead end may instead come from a callee."""
        needed = (state for outcome, state in FINAL_STATE.items() if outcome in self.sample.needed_outcomes)
        return [state for state in needed if state == ACCEPT or not self.callees]

    @property
    def counted_finals(self) -> list[int]:
        """Those that count among every fitting machine's states. A doomed word may share the fatal rules' dead end."""
        return list(dict.fromkeys([*self.needed_finals, *[REJECT] * self.sample.has_doomed_words]))

    @cached_property
    def callee(self) -> dict[str, Callee]:
        return {callee.name: callee for callee in self.callees}

    def __reduce__(self) -> tuple[type[Problem], tuple[Sample, tuple[Callee, ...], bool]]:
        return Problem, (self.sample, self.callees, self.ignores_empty_steps)

    def first_rule(self, candidate: Candidate, state: int, letter: int) -> NumberedRule | None:
        mask = self.sample.masks[letter]
        for rule in candidate:
            applies = rule.source in (state, EVERYWHERE) and rule.holds(mask)
            if applies and (rule.call is None or self.callee[rule.call].starts_on[letter]):
                return rule
        return None

    def unfold(self, candidate: Candidate) -> Unfolding[int]:
        """The candidate's states by number."""
        by_state: dict[int, Candidate] = {}

        def from_state(state: int, letter: int) -> Node:
            if state not in by_state:
                by_state[state] = tuple(rule for rule in candidate if rule.source in (state, EVERYWHERE))
            rule = self.first_rule(by_state[state], state, letter)
            if rule is None or rule.call is None:
                return states[state if rule is None or rule.target == STAY else rule.target]
            return from_call((self.callee[rule.call].initial, rule.target), letter)

        def from_call(call: tuple[Node, int], letter: int) -> Node:
            inner, target = call[0][letter], call[1]
            return states[target] if inner is GOAL else DEAD_END if inner is DEAD_END else in_calls[inner, target]

        states, in_calls = Unfolding(from_state), Unfolding(from_call)
        states.update({ACCEPT: GOAL, REJECT: DEAD_END})
        return states

    def payments(self, candidate: Candidate) -> Payments:
        def payer(state: int, letter: int) -> int:
            rule = self.first_rule(candidate, state, letter)
            return IDLE if rule is None else candidate.index(rule)

        return Payments(self.unfold(candidate), payer, self.sample.levels)

    def misjudged(self, candidate: Candidate, budget: Budget) -> Iterator[Word]:
        """Where words ask a rule for different rewards, the majority is taken to be right."""
        initial, rest = self.unfold(candidate)[0], []
        for word in self.sample.words:
            budget.charge(_WORK_PER_WORD + len(word.letters) // _LETTERS_READ_PER_UNIT_OF_WORK)
            if outcome_of(initial, word.letters, word) is not word.outcome or (
                word.removed and first_move_on_a_removed_step(initial, word) is not None
            ):
                yield word
            elif word.rewards:
                rest.append(word)
        if rest:
            yield from self.payments(candidate).outvoted(rest, budget)

    def errors(self, candidate: Candidate, budget: Budget) -> int:
        """How many traces it would have to set aside."""
        return self.sample.already_set_aside + weight(self.misjudged(candidate, budget))

    def fitted_by(self, candidate: Candidate, budget: Budget) -> Problem:
        """Only the words that the candidate fits, of which none may then be set aside."""
        if not self.sample.max_wrong_traces:
            return self
        return replace(self, sample=self.sample.without(set(self.misjudged(candidate, budget))))

    def counterexamples(self, candidate: Candidate, budget: Budget) -> list[Word]:
        """Short prefixes that the candidate cannot all fit: one for an outcome, two for a reward. None if it fits."""
        if word := self._misjudged_prefix(candidate, budget):
            return [word]
        return self.payments(candidate).dispute(self.sample.words, budget) if self.sample.levels else []

    def fits(self, candidate: Candidate, budget: Budget) -> bool:
        return not self.counterexamples(candidate, budget) and self.completes_its_calls(candidate, budget)

    def completes_its_calls(self, candidate: Candidate, budget: Budget) -> bool:
        """Whether each edge that calls is followed to the callee's goal by some word that the candidate fits.

        A call that is only there to die in the callee would pay for the callee's goal, which no trace says it should.
        """
        pending = {(rule.source, rule.call, rule.target) for rule in candidate if rule.call is not None}
        if not pending:
            return True
        first_rule = cache(partial(self.first_rule, candidate))
        for word in self.fitted_by(candidate, budget).sample.goals_first:
            budget.charge(_WORK_PER_WORD + len(word.letters))
            state, rule, in_call = 0, None, None
            for letter in word.letters:
                if in_call is None:
                    if state < 0:
                        break
                    if (rule := first_rule(state, letter)) is None or rule.target == STAY:
                        continue
                    state, in_call = rule.target, None if rule.call is None else self.callee[rule.call].initial
                if rule and rule.call is not None and in_call is not None and (in_call := in_call[letter]) is GOAL:
                    pending.discard((rule.source, rule.call, rule.target))
                    in_call = None
            if not pending:
                return True
        return False

    def tolerates(self, candidate: Candidate, budget: Budget) -> bool:
        """Whether it fits all the words but those that may be set aside."""
        if not self.sample.max_wrong_traces:
            return self.fits(candidate, budget)
        return self.errors(candidate, budget) <= self.sample.max_wrong_traces and self.completes_its_calls(
            candidate, budget
        )

    def _misjudged_prefix(self, candidate: Candidate, budget: Budget) -> Word | None:
        cannot_end = all(rule.call is None and rule.target >= STAY for rule in candidate)
        if cannot_end and not self.sample.has_endings and not self.sample.has_removed_steps:
            return None
        states = self.unfold(candidate)
        initial = states[0]
        shortest: Word | None = None
        work, patience = 0, _WORDS_TRIED_FOR_A_SHORTER_ONE
        for word in self.sample.words:
            letters, outcome = word.letters, word.outcome
            if shortest is not None:
                if (patience := patience - 1) < 0:
                    break
                if word.may_end_early:
                    continue
                letters, outcome = letters[: len(shortest.letters) - 1], Outcome.INCOMPLETE
            work += _WORK_PER_WORD + len(letters) // _LETTERS_READ_PER_UNIT_OF_WORK
            found = outcome_of(initial, letters, word)
            if found is not outcome:
                shortest = word.prefix(len(letters) if found is not None else _steps_to_end(initial, letters))
            elif (
                word.removed and shortest is None and (steps := first_move_on_a_removed_step(initial, word)) is not None
            ):
                shortest = word.prefix(steps)
        budget.charge(work + _WORK_PER_NEW_ACTION * sum(len(node) for state, node in states.items() if state >= 0))
        return shortest


def _steps_to_end(node: Node, letters: Letters) -> int:
    steps = 0
    while node not in OUTCOME_AT:
        node = node[letters[steps]]
        steps += 1
    return steps
