"""State merging for a whole problem: its likeliest table, and the bits by which such machines are ranked."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import Word, weight
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.heuristic.merging.choosing import Choice, likeliest
from rmlearn.learn.heuristic.merging.merger import Automaton, Merger
from rmlearn.learn.heuristic.merging.scores import Account, endings
from rmlearn.learn.heuristic.merging.search import improved
from rmlearn.learn.heuristic.merging.tree import Tree
from rmlearn.learn.heuristic.merging.writing import rules_of, targets_of
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import Candidate, state_count
from rmlearn.learn.hypothesis.objectives import STATES
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.search.working_set import on_a_working_set

_BITS_WITHOUT_A_TABLE = 10**9


class TableBits:
    """The measure of an objective: the bits to describe a machine as a table, and then the words by one account."""

    def __init__(self, words: Sequence[Word], sample: Sample, account: Account) -> None:
        self._arguments = words, sample, account

    def __reduce__(self) -> tuple[type[TableBits], tuple[Sequence[Word], Sample, Account]]:
        return TableBits, self._arguments

    def by(self, account: Account) -> TableBits:
        return TableBits(*self._arguments[:2], account)

    def merger(self, budget: Budget, least_noise: float = 0) -> Merger:
        words, sample, account = self._arguments
        return Merger(Tree(words, len(sample.alphabet), budget), account, max(least_noise, _noise_in(sample)), budget)

    @cached_property
    def _merger(self) -> Merger:
        return self.merger(Budget(Clock()))

    def __call__(self, candidate: Candidate, problem: Problem) -> int:
        """Where gaps are forbidden, a machine pays for each move that it allows though no word makes it."""
        if (targets := targets_of(candidate, problem)) is None or not (automaton := self._merger.completed(targets)):
            return _BITS_WITHOUT_A_TABLE
        seen = problem.sample.letters_seen
        unused = automaton.forbids * max(0, (targets[:, seen] >= 0).sum() - (automaton.targets >= 0).sum())
        return round((automaton.nats + unused * math.log(targets.size)) / math.log(2))


class Table(NamedTuple):
    candidate: Candidate
    choice: Choice
    bits: TableBits

    def is_bloated(self, budget: Budget) -> bool:
        """Whether it would be far shorter if a few outcomes were wrong."""
        own = self.choice.automaton
        lenient = self.bits.merger(budget, tuning.SUSPECTED_NOISE).completed(most_states=len(own.targets))
        return lenient is not None and lenient.nats_for_outcomes < tuning.SHARE_THAT_SHOWS_BLOAT * own.nats_for_outcomes


def likeliest_table(problem: Problem, seed: int, budget: Budget) -> Table | None:
    """It fits. Of a large sample, some words are merged first, and then those too that the result misjudges."""
    sample, rng = problem.sample, np.random.default_rng(abs(seed))

    def search(words: Sequence[Word], _: Table | None) -> Iterator[Table]:
        if choice := likeliest(Tree(words, len(sample.alphabet), budget), _noise_in(sample), rng, budget):
            bits = TableBits(words, sample, choice.automaton.account)
            yield Table(_finished(choice.automaton, problem, budget), choice, bits)

    def misjudged(table: Table | None) -> Iterator[Word]:
        if table and table.choice.generalises and len(first) < len(sample.words) and not sample.max_wrong_traces:
            yield from problem.misjudged(table.candidate, budget)

    first = sample.words[:: sum(len(word.letters) for word in sample.words) // tuning.MOST_STEPS_FOR_MERGING + 1]
    *_, table = None, *on_a_working_set(first, None, search, misjudged, len(first))
    return table if table and problem.tolerates(table.candidate, budget) else None


def proposals(request: Request, budget: Budget) -> Iterator[Candidate]:
    """The search goes on from a table that is ranked as one. For other objectives, a table's gaps are filled too."""
    problem, bits, seed = request.problem, request.objective.measure, request.seed + request.attempt
    start, found = request.start, list[Candidate]()
    if not isinstance(bits, TableBits):
        if not (table := likeliest_table(problem, seed, budget)):
            return
        yield (start := table.candidate)
        found, bits = [start], table.bits.by(endings)
    merger = bits.merger(budget)
    if automaton := merger.completed(targets_of(start, problem)):
        patience = math.inf if request.attempt else tuning.PATIENCE_OF_MERGING
        found.append(
            _finished(improved(automaton, merger, np.random.default_rng(abs(seed)), patience), problem, budget)
        )
    if fitting := [candidate for candidate in found if problem.tolerates(candidate, budget)]:
        yield min(fitting, key=lambda candidate: request.objective.rank(candidate, problem, budget))


def _finished(automaton: Automaton, problem: Problem, budget: Budget) -> Candidate:
    """Where only the outcomes speak, the fewest states are the likeliest, and the exact search can reach a few."""
    candidate = rules_of(automaton, problem, budget)
    if automaton.forbids or problem.sample.max_wrong_traces or len(automaton.targets) > tuning.MOST_STATES_TO_FINISH:
        return candidate
    return Prover(problem, STATES, budget.clock).run(state_count(candidate), tuning.TURN).found or candidate


def _noise_in(sample: Sample) -> float:
    allowed = (sample.max_wrong_traces - sample.already_set_aside) / weight(sample.words)
    return min(allowed, 0.5) * tuning.SHARE_OF_THE_NOISE_EXPECTED
