"""The likelihood of the endings, where each rule ends the episode with chances of its own.

`Chance` is all that the outcomes say. They hardly show the early steps of a long task, since an agent that has missed
one soon catches up. `ChanceAndAgent` also hears what the agent did.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import DEAD_END, GOAL, GOES_ON, Array
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, STAY, Candidate, renumbered
from rmlearn.learn.hypothesis.description.length import Description
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.search.score import Patience, Score
from rmlearn.learn.search.scores.agent import AgentScore
from rmlearn.learn.search.scores.endings import PRICE_OF_A_PART, Endings, kernel

SHARES_OF_THE_PRICE = 0.4, 0.2, 0.7
"""With which attempts grow a draft, in turn. Of two steps that shift the odds together, the first seldom pays alone."""


def nats(counts: Array) -> Array:
    """To state the outcomes of some steps, and each chance to the precision that so many allow. Axis 1 has outcomes.

    >>> nats(np.array([[9, 0, 0], [3, 7, 0]])).round(1).tolist()
    [0.0, 8.3]
    """
    steps = np.maximum(counts.sum(axis=1), 1)
    entropy = steps * np.log(steps) - (counts * np.log(np.maximum(counts, 1))).sum(axis=1)
    chances = np.maximum(np.count_nonzero(counts, axis=1) - 1, 0)
    return np.asarray(np.where(chances, entropy + chances * (tuning.PRICE_OF_A_CHANCE + np.log(steps) / 2), 0))


class Chance(Endings):
    """No episode is misjudged, so there is no fit to strive for. The episodes must have no rewards."""

    def outcomes(self, draft: Candidate) -> Array:
        """For each rule, and then for each state's steps that no rule takes: how many have each outcome."""
        return _by_outcome(self._run(draft)[0])[:, :, 0]

    def is_nearly_certain(self, draft: Candidate) -> bool:
        """What it leaves to chance may then be just a rare rule that the search has missed."""
        return bool(
            self.loss(draft) < tuning.NATS_PER_ENDING_WHEN_NEARLY_CERTAIN * self.outcomes(draft)[:, GOAL:].sum()
        )

    def fits(self, draft: Candidate) -> bool:
        return False

    def approaches(self, attempt: int, best: Candidate) -> Sequence[Score]:
        return [Chance(self.counting, thrift=SHARES_OF_THE_PRICE[attempt // 2 % len(SHARES_OF_THE_PRICE)])]

    def patience(self, best: Candidate) -> Patience:
        return Patience(*tuning.PATIENCE_UNDER_CHANCE)

    def _loss(self, counts: Array, strays: Array) -> Array:
        endings = _by_outcome(counts)
        return np.asarray((nats(endings) + strays[:, [kernel.GOAL]] * endings[:, GOAL:].sum(axis=1)).sum(axis=0))

    def _price(self, draft: Candidate) -> float:
        """Among hundreds of propositions, some would narrow a guard to good effect by luck alone."""
        further = sum(max(0, (rule.present | rule.absent).bit_count() - 1) for rule in draft)
        to_name_one = math.log(2 * self.vocabulary.hole.bit_length())
        return super()._price(draft) + further * max(0, to_name_one - PRICE_OF_A_PART)

    def _with_misfit(self, losses: Array) -> Array:
        return losses


def _by_outcome(counts: Array) -> Array:
    """From the kernel's marks."""
    endings = counts[:, [kernel.ALL, kernel.GOAL, kernel.DEAD_END]].astype(np.int64)
    endings[:, GOES_ON] -= endings[:, GOAL] + endings[:, DEAD_END]
    return endings


class ChanceAndAgent(AgentScore):
    """A rule that accepts here merely may do so, and otherwise stays."""

    def __init__(self, description: Description, problem: Problem, budget: Budget) -> None:
        super().__init__(description, problem, budget)
        self.allows_misfits, self.bits_per_misfit = True, 0
        steps = description.steps
        self._every = np.bincount(steps.mark[steps.symbol], np.repeat(steps.copies, np.diff(steps.bounds)), steps.marks)
        self._outcomes = cache(self._count)

    def bits(self, draft: Candidate) -> float:
        return super().bits(draft) + float(nats(self._outcomes(draft)).sum()) / math.log(2)

    def with_endings(self, wiring: Candidate, by_majority: Candidate = ()) -> Candidate:
        """However seldom a rule reaches the goal, the agent is after it. One that also leads on has to say where."""
        rules = []
        for rule, counts in zip(wiring, self._outcomes(wiring), strict=False):
            is_final = counts[GOAL:].any() and (rule.target == STAY or not counts[GOES_ON])
            rules.append(rule._replace(target=ACCEPT if counts[GOAL] else REJECT) if is_final else rule)
        return renumbered(tuple(rules))

    def made_safe(self, draft: Candidate) -> Candidate:
        """The safeguards find the goal by the rules' targets, and so would miss one that a rule may lead on from."""
        goals = self._outcomes(draft)[:, GOAL]
        leads_on = any(count and rule.target >= 0 for rule, count in zip(draft, goals, strict=False))
        return draft if leads_on else super().made_safe(draft)

    def _count(self, draft: Candidate) -> Array:
        """By rule, and then for the steps that no rule takes."""
        counts = self._description.marks(draft)
        return np.vstack([counts, self._every - counts.sum(axis=0)])
