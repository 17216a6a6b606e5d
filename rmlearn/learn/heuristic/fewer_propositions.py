"""A guess at the few propositions that matter among many. Every idle one multiplies the solver's choices."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from statistics import fmean

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import EMPTY, Letters
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import Candidate, members
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.model.traces import Outcome


def propose_with_fewer_propositions(request: Request, budget: Budget) -> Iterator[Candidate]:
    """The smallest machine over the propositions that look relevant, unless the traces then contradict each other."""
    whole = request.problem
    relevant = _relevant(whole)
    if relevant is None or (sample := whole.sample.projected(relevant)) is None:
        return
    problem = Problem.of(
        sample, tuple(callee.over(sample.alphabet) for callee in whole.callees), whole.ignores_empty_steps
    )
    if problem.every_rule_has_a_literal and sample.without_empty_steps is None:
        return
    places = [whole.sample.propositions.index(name) for name in sample.propositions]

    def lifted(mask: int) -> int:
        return sum(1 << places[place] for place in members(mask))

    if found := Prover(problem, request.objective.provable, budget.clock).run(request.limit, budget.left).found:
        yield tuple(rule._replace(present=lifted(rule.present), absent=lifted(rule.absent)) for rule in found)


def _relevant(problem: Problem) -> frozenset[str] | None:
    sample, of_callees = problem.sample, frozenset[str]().union(*(callee.propositions for callee in problem.callees))
    if (steps := fmean([len(word.letters) for word in sample.words] or [0])) > tuning.LONG_WORD:
        return of_callees.union(_rare(sample, steps))
    if len(sample.propositions) < tuning.MANY_PROPOSITIONS:
        return None
    relevant = of_callees.union(_overrepresented(sample))
    return relevant if len(relevant) <= len(sample.propositions) / 2 else None


def _rare(sample: Sample, steps: float) -> Iterator[str]:
    """An episode that takes so many steps is not waiting for something that happens all the time."""
    shares: dict[str, float] = defaultdict(float)
    for label, share in zip(sample.alphabet, sample.frequencies, strict=True):
        for name in label:
            shares[name] += share
    return (name for name, share in shares.items() if share * steps < tuning.LONG_WORD / 10)


def _overrepresented(sample: Sample) -> Iterator[str]:
    """Those that the last steps, or the whole, of goals or dead ends hold far more often than chance would have it."""
    alphabet = sample.alphabet
    background = _within_budget(
        word.letters for word in sample.words[:: -(len(sample.words) // tuning.WORDS_TO_COUNT_IN + 1)]
    )
    steps = sum(map(len, background))
    holds = Counter(name for letter in chain(*background) for name in alphabet[letter])
    changes = (pair for letters in background for pair in pairwise((EMPTY, *letters)))
    begins = Counter(name for before, letter in changes for name in alphabet[letter] - alphabet[before])
    for outcome in (Outcome.GOAL, Outcome.DEAD_END):
        words = _within_budget(word.letters for word in sample.words if word.outcome is outcome)
        at_the_end = Counter(name for letters in words for name in alphabet[letters[-1]])
        anywhere = Counter(name for letters in words for name in set().union(*map(alphabet.__getitem__, set(letters))))
        for name in anywhere:
            share, rate = holds[name] / steps, begins[name] / steps
            by_chance = [1 - (1 - share) * (1 - rate) ** (len(letters) - 1) for letters in words]
            if _is_surprising(at_the_end[name], [share] * len(words)) or _is_surprising(anywhere[name], by_chance):
                yield name


def _within_budget(words: Iterable[Letters]) -> list[Letters]:
    chosen: list[Letters] = []
    steps = 0
    for letters in words:
        if len(chosen) == tuning.WORDS_TO_COUNT_IN or steps > tuning.STEPS_TO_COUNT_IN:
            break
        chosen.append(letters)
        steps += len(letters)
    return chosen


def _is_surprising(count: int, chances: Sequence[float]) -> bool:
    return count - math.fsum(chances) > tuning.DEVIATIONS_OF_RELEVANCE * math.sqrt(
        1 + math.fsum(p * (1 - p) for p in chances)
    )
