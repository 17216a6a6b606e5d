"""How good a draft is: the entropy of the marks that its rules leave unexplained, plus its price.

Unlike a count of errors, entropy rewards partial progress. A stage that every goal passes halves the false alarms of
the last rule, wherever it belongs in the machine, and long before any episode comes out right.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rmlearn.learn.hypothesis.candidates import EVERYWHERE
from rmlearn.learn.labelling.relations import kernel, prices
from rmlearn.learn.labelling.relations.drafts import HOLE, Draft, candidates_in, state_count
from rmlearn.learn.labelling.relations.episodes import in_turns
from rmlearn.learn.labelling.relations.timelines import Array, Timelines, bit_counts

_FIRST_HEAT, _GROWTH_OF_HEATS = 24, 4
"""Literals race on a few episodes, and the best go on to more. These few suffice to keep a true one in the race."""
_SURVIVAL, _FEWEST_SURVIVORS = 8, 3
_BLOCKS_PER_CALL = 400_000
"""The clock is read between calls."""
_DRAFTS_TO_REMEMBER = 20_000
_WORK_PER_DRAFT, _WORK_PER_RULE, _WORK_PER_CALL = 300, 80, 150
_GUARDS_PER_UNIT_OF_WORK = 10
_ROUNDING = 1e-6
_NO_LITERAL = np.zeros(1, np.int64)


class Score(NamedTuple):
    entropy: float
    price: float

    @property
    def fits(self) -> bool:
        return self.entropy < _ROUNDING

    def cost(self, weight: float) -> float:
        """In nats. The weight is that of the entropy."""
        return round(weight * self.entropy + prices.NATS * self.price, 4)


class Verdict(NamedTuple):
    marks: Array
    """What each rule predicts, then what no rule does, and then what each state does."""
    impure: list[int]
    """The rules that are taken on steps with different marks."""
    uses: Array
    """In how many blocks each rule is taken."""
    is_wrong: Array
    """For each episode."""


class Scorer:
    """`holds` and `own_prices` have a row for each candidate."""

    def __init__(self, timelines: Timelines, holds: Array, own_prices: Array) -> None:
        self._timelines, self._holds, self._prices, self._budget = timelines, holds, own_prices, timelines.budget
        totals = np.add.reduceat(bit_counts(timelines.marks), timelines.bounds[:-1], axis=1).T.copy()
        sizes = np.arange(2 * totals.sum() + 1)
        self._steps = kernel.Steps(
            timelines.bounds,
            timelines.every_step,
            timelines.marks,
            totals,
            np.array([timelines.task.number_of[episode.runs[-1].mark] for episode in timelines.episodes]),
            timelines.task.may_end_early,
            sizes * np.log(np.maximum(sizes, 1)),
        )
        self._order = np.arange(len(totals))
        self._scores: dict[Draft, Score] = {}

    def verdict(self, draft: Draft, marks: Array | None = None) -> Verdict:
        """Unless the marks are given, each rule predicts its commonest."""
        rules, tally = self._prepared(draft)
        self._judged(rules, tally, _NO_LITERAL, self._order)
        marks, steps = tally.counts.argmax(axis=1) if marks is None else marks, self._steps
        if steps.may_end_early:
            is_wrong = marks[len(draft) + 1 + tally.last_state] != steps.endings
        else:
            taken = np.vstack([tally.taken, steps.every_step & ~np.bitwise_or.reduce(tally.taken)])
            wrong = (taken & ~steps.marks[marks[: len(taken)]]).any(axis=0)
            is_wrong = np.logical_or.reduceat(wrong, steps.bounds[:-1])
        kinds = np.count_nonzero(tally.counts[: len(draft)], axis=1)
        return Verdict(marks, np.flatnonzero(kinds > 1).tolist(), np.count_nonzero(tally.taken, axis=1), is_wrong)

    def focus(self, verdict: Verdict, rng: np.random.Generator) -> None:
        """Let the first heats have each outcome, both misjudged and not."""
        episodes, is_wrong = self._timelines.episodes, verdict.is_wrong.tolist()
        shuffled = rng.permutation(len(episodes)).tolist()
        self._order = np.array(in_turns(((episodes[each].outcome, is_wrong[each]), each) for each in shuffled))

    def best_literals(self, draft: Draft, literals: Array, weight: float) -> list[tuple[float, int]]:
        """The best few for the draft's hole, each after its cost."""
        rules, tally = self._prepared(draft)
        heat, everyone = _FIRST_HEAT, len(self._order)
        while True:
            heat = everyone if 2 * heat > everyone or len(literals) <= _FEWEST_SURVIVORS else heat
            entropy, price = self._judged(rules, tally, literals, self._order[:heat]).T
            costs = weight * entropy + prices.NATS * (price + prices.STATE * state_count(draft)) * heat / everyone
            best = np.argsort(costs, kind="stable")[: max(len(literals) // _SURVIVAL, _FEWEST_SURVIVORS)]
            if heat == everyone:
                return list(zip(costs[best].round(4).tolist(), literals[best].tolist(), strict=True))
            literals, heat = literals[best], heat * _GROWTH_OF_HEATS

    def score(self, draft: Draft) -> Score:
        if draft not in self._scores:
            if len(self._scores) == _DRAFTS_TO_REMEMBER:
                self._scores.clear()
            entropy, price = self._judged(*self._prepared(draft), _NO_LITERAL, self._order)[0].tolist()
            self._scores[draft] = Score(entropy, price + prices.STATE * state_count(draft))
        return self._scores[draft]

    def _judged(self, rules: kernel.Rules, tally: kernel.Tally, literals: Array, episodes: Array) -> Array:
        results = np.empty((len(literals), 2))
        at_once = 1 + _BLOCKS_PER_CALL * len(self._order) // (len(episodes) * self._timelines.blocks)
        for first in range(0, len(literals), at_once):
            part = slice(first, first + at_once)
            read = kernel.judge(
                self._steps, episodes, rules, self._holds, self._prices, literals[part], tally, results[part]
            )
            self._budget.charge(_WORK_PER_CALL + read // _GUARDS_PER_UNIT_OF_WORK)
        return results

    def _prepared(self, draft: Draft) -> tuple[kernel.Rules, kernel.Tally]:
        self._budget.charge(_WORK_PER_DRAFT + _WORK_PER_RULE * len(draft))
        states, steps = state_count(draft), self._steps
        guards = np.full((len(draft), len(steps.every_step)), ~np.uint64(0))
        by_state: list[list[int]] = [[] for _ in range(states)]
        uses = {each: [each] + [0] * len(draft) for each in candidates_in(draft)}
        for index, (source, literals, _) in enumerate(draft):
            for own in by_state if source == EVERYWHERE else [by_state[source]]:
                own.append(index)
            for literal in literals:
                if literal != HOLE:
                    guards[index] &= ~self._holds[literal >> 1] if literal & 1 else self._holds[literal >> 1]
                    uses[literal >> 1][1 + index] = 1
        rules = kernel.Rules(
            np.array([[len(own), *own] + [0] * (len(draft) - len(own)) for own in by_state], np.int64),
            np.array([rule.target for rule in draft], np.int64),
            guards,
            np.array([0 if HOLE in rule.literals else 2**64 - 1 for rule in draft], np.uint64),
            np.array(list(map(prices.price_of_rule, draft)), np.int64),
            np.array(list(uses.values()), np.int64).reshape(len(uses), len(draft) + 1),
        )
        counts = np.empty((len(draft) + 1 + states, len(steps.marks)), np.int64)
        taken, last_state = np.zeros(guards.shape, np.uint64), np.empty(len(steps.totals), np.int64)
        return rules, kernel.Tally(counts, taken, last_state, np.empty(len(steps.marks), np.int64))
