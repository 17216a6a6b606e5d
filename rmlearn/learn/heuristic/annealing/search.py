"""One attempt of local search: grow states eagerly, merge back those that do not pay, and let SAT finish the job."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

import numpy as np

from rmlearn.learn.budget import Budget, Stopped
from rmlearn.learn.heuristic.annealing.annealer import Annealer
from rmlearn.learn.heuristic.annealing.kernel import Weights
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.heuristic.windows import repaired, shrunk
from rmlearn.learn.hypothesis.candidates import Candidate, size
from rmlearn.learn.hypothesis.objectives import NO_MACHINE, STATES, Objective, Rank
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.trimming import trimmed

_GUIDANCE = (1.0, 0.0, 0.4, 0.0)
"""How much the attempts, in turn, heed what the agent does next. It is a great help, or none, or misleading."""
_SHARE_FOR_SAT = 0.2
"""For windows, which take the last few steps that random moves are slow to hit on."""
_CYCLES_WITHOUT_GAIN = 2
"""After these, a fresh attempt is the better bet."""
_MOST_RULES_TO_TRIM = 50
"""Each cut is tried on every word, so a larger machine would take many times as long as the annealing did."""
_NEAR_MISS = 6
"""With more errors than this, one window is unlikely to repair a machine."""
_WORDS_ADDED_AT_ONCE = 20
"""Misjudged words mostly show the same fault."""


def search(request: Request, budget: Budget) -> Iterator[Candidate]:
    problem, _, _, draft, seed, number = request
    objective = request.objective.provable
    if not problem.sample.propositions:
        return
    attempt = (_NoisyAttempt if problem.sample.max_wrong_traces else _Attempt)(problem, objective, budget)
    work_for_sat = budget.left * _SHARE_FOR_SAT
    with suppress(Stopped), budget.allowing(budget.left - work_for_sat):
        attempt.anneal(draft, np.random.default_rng([seed % 2**64, number]), _GUIDANCE[number % len(_GUIDANCE)])
    windows, best = Budget(budget.clock), attempt.best
    with windows.allowing(work_for_sat):
        if best is None and attempt.nearest is not None:
            best = repaired(problem, attempt.nearest, windows)
        if best is not None:
            yield best
            yield shrunk(problem.fitted_by(best, windows), best, objective, windows, seed + number)


class _Attempt:
    def __init__(self, problem: Problem, objective: Objective, budget: Budget) -> None:
        self._problem, self._objective, self._budget = problem, objective, budget
        self.best: Candidate | None = None
        self.nearest: Candidate | None = None
        self._errors_of_nearest = _NEAR_MISS

    def anneal(self, draft: Candidate, rng: np.random.Generator, guidance: float) -> None:
        annealer = Annealer(self._problem, rng, self._budget)
        annealer.load(draft)
        if draft and self._problem.tolerates(draft, self._budget):
            self.best = draft
        # A draft is first only mended, which keeps more of it.
        phases = self._phases(guidance, rng)[-1:] if draft else []
        stale = 0
        while self._budget.left > 0 and stale < _CYCLES_WITHOUT_GAIN:
            before = self.best
            for weights, moves in phases or self._phases(guidance, rng):
                annealer.run(weights, moves)
                self._inspect(annealer)
            phases = []
            stale = stale + 1 if self.best is not None and self.best is before else 0

    def _rank(self, candidate: Candidate) -> Rank:
        return self._objective.rank(candidate, self._problem, self._budget)

    def _phases(self, guidance: float, rng: np.random.Generator) -> list[tuple[Weights, int]]:
        """Grow while states are cheap, settle once they are not, then insist on every word."""
        propositions = len(self._problem.sample.propositions)
        price = rng.uniform(0.8, 1.6) + 1.5 * guidance
        # A state's events can always be fitted a little better by chance, the more so the more there are.
        by_chance = guidance * min(propositions, 30) / 2
        per_size, state = (0.2, 3.0) if self._objective == STATES else (1.0, 0.0)
        scale = 1000 * max(1, min(propositions + len(self._problem.callees), 30) // 10)
        return [
            (Weights(per_size * price, state * price + by_chance, 1.0, guidance, rng.uniform(2, 3)), 24 * scale),
            (Weights(per_size * 2, state * 2, 4.0, 0.0, 1.5), 10 * scale),
            (Weights(per_size * 2, state * 2, 20.0, 0.0, 0.8), 6 * scale),
        ]

    def _inspect(self, annealer: Annealer) -> None:
        if (errors := annealer.errors()) > self._errors_of_nearest:
            return
        candidate = annealer.candidate()
        misjudged = list(islice(self._problem.misjudged(candidate, self._budget), _WORDS_ADDED_AT_ONCE))
        if misjudged:
            annealer.add_words(misjudged)
            self.nearest, self._errors_of_nearest = candidate, max(errors, 1)
        elif self._rank(candidate) < (NO_MACHINE if self.best is None else self._rank(self.best)):
            self.best = candidate


class _NoisyAttempt(_Attempt):
    """Never insists on every word. What it finds is trimmed of the rules that save less than they cost."""

    def _phases(self, guidance: float, rng: np.random.Generator) -> list[tuple[Weights, int]]:
        (growing, moves), *_ = super()._phases(guidance, rng)
        per_size, state = (0.4, 6.0) if self._objective == STATES else (3.0, 0.0)
        settling = Weights(per_size, state, 1.0, 0.0, 1.0, noise=0.5)
        return [(growing._replace(size=growing.size * 1.5, noise=0.5), moves // 6), (settling, moves // 12)]

    def _inspect(self, annealer: Annealer) -> None:
        budget = Budget(self._budget.clock)  # Of its own, since the last candidate comes when the work has run out.

        @cache
        def cost(each: Candidate) -> tuple[int, int, int]:
            errors = self._problem.errors(each, budget)
            return self._objective.measure(each, self._problem) + self._objective.price * errors, errors, size(each)

        if len(candidate := annealer.candidate()) > _MOST_RULES_TO_TRIM:
            return
        candidate = trimmed(candidate, self._problem, budget, lambda a, b: cost(a) < cost(b))
        self._budget.charge(budget.spent)
        if self._rank(candidate) < (NO_MACHINE if self.best is None else self._rank(self.best)):
            self.best = candidate
