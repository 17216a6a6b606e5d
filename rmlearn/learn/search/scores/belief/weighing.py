"""How likely a draft makes the traces, and expectation maximisation of all that is not its structure.

The outcomes alone say little about a step that detectors often miss and that an agent seldom skips. So the agent may
also be eager: propositions that lead towards the goal then start more often than usual. One number for the whole
machine says by how much. It is near 0 for an agent that acts at random.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import GOAL, GOES_ON, Array
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search.scores.belief import kernel
from rmlearn.learn.search.scores.belief.evidence import LANES, Evidence
from rmlearn.learn.search.scores.belief.flat import Surroundings
from rmlearn.learn.search.scores.belief.prices import price_of
from rmlearn.learn.search.scores.belief.transfers import TooLarge, Transfers, transfers_of

TRACES_AT_PLAIN_PRICES = 400
"""With more, prices grow as the square root. What the model gets slightly wrong would otherwise buy states."""
EVENTS_BEFORE_CALIBRATION = 5.0
"""Calibration starts from the denoised probabilities, as if they had been right on so many events."""
FIRST_STRAYS, FEWEST_STRAYS, MOST_STRAYS = 0.2, 0.005, 0.9
FIRST_EAGERNESS, MOST_EAGERNESS = 0.01, 2.0
"""Both are fitted. At these limits a move can still gain, and nothing overflows."""
LEAST_ONSETS = 1e-3
"""A rarer proposition would earn too much from the few steps on which it starts."""
ROUNDS_OF_CALIBRATION = 12
_WORK_PER_RULE, _WORK_PER_PASS, _WORK_PER_ROUND = 80, 120, 3000
_TRANSFERS_PER_WORK = 7
_NO_TAPE = np.zeros((0, 0, 0), np.float32)


class Parameters(NamedTuple):
    chances: Array
    """Two rows to a column, of which the second is for where the agent seeks it.

    A row has the chances that it is true when it is seen as 0 and as 1, the eagerness, and its rate of onsets.
    """
    strengths: Array
    """By ending and proposition, the chance that a rule which needs just that proposition acts when it applies.

    Below 1 the ending is soft: it can be right about only some of what leads to it, which rewards half a machine.
    """
    strays: float
    """The share of traces that follow the baseline, and not the draft. So no one trace can rule a draft out."""
    least_eagerness: float = 0


class Weighed(NamedTuple):
    draft: Candidate
    parameters: Parameters
    by_batch: list[float]
    """The log-likelihoods."""
    price: float

    @property
    def cost(self) -> float:
        return self.price - sum(self.by_batch)


class Scales:
    """Weighs drafts on the evidence. One that is too large for the registers has no chance at all."""

    def __init__(self, evidence: Evidence, around: Surroundings, budget: Budget, share_of_prices: float = 1) -> None:
        self.evidence, self.around, self.budget = evidence, around, budget
        self.unit = share_of_prices * math.sqrt(max(1, evidence.traces / TRACES_AT_PLAIN_PRICES))
        """What prices and margins are multiplied by."""
        self._out = np.zeros(max(len(batch.ends) for batch in evidence.batches))

    def uncalibrated(self, eagerness: float = FIRST_EAGERNESS) -> Parameters:
        """With sure endings, and the detectors taken at their word."""
        no_counts = np.zeros((2 * self.evidence.propositions, 2))
        chances = self._chances(no_counts, no_counts, eagerness)
        return Parameters(chances, np.ones(self.evidence.hazards.size, np.float32), FIRST_STRAYS)

    def softened(self, least_eagerness: float) -> Parameters:
        """A stage in front of an ending makes it about twice as sure as it was alone."""
        strengths = (2 * self.evidence.hazards).clip(0, 0.9).astype(np.float32)
        strengths[GOES_ON] = 1
        first = self.uncalibrated(max(FIRST_EAGERNESS, least_eagerness))
        return first._replace(strengths=strengths.ravel(), least_eagerness=least_eagerness)

    def tuned(self, draft: Candidate, parameters: Parameters, rounds: int = ROUNDS_OF_CALIBRATION) -> Weighed:
        """A strength of 1 and an eagerness of 0 stay so."""
        try:
            transfers = self._transfers(draft)
        except TooLarge:
            return Weighed(draft, parameters, [-math.inf] * len(self.evidence.batches), self.price(draft))
        for _ in range(rounds):
            parameters = self._improved(parameters, transfers)
        by_batch = [self._forward(parameters, transfers, index) for index in range(len(self.evidence.batches))]
        return Weighed(draft, parameters, by_batch, self.price(draft))

    def on_outcomes(self, draft: Candidate) -> Weighed:
        """With no credit for predicting the agent."""
        return self.tuned(draft, self.uncalibrated(eagerness=0))

    def price(self, draft: Candidate) -> float:
        return self.unit * price_of(draft, self.evidence.lasting)

    def gain(self, draft: Candidate, current: Weighed, to_beat: float, first: int = 0) -> float | None:
        """Over the current draft, all else being equal. None once the batches so far, from `first` on, fall behind."""
        try:
            transfers, count = self._transfers(draft), len(current.by_batch)
        except TooLarge:
            return None
        dearer, gain = self.price(draft) - current.price, 0.0
        for done in range(1, count + 1):
            index = (first + done) % count
            gain += self._forward(current.parameters, transfers, index) - current.by_batch[index]
            if gain <= (to_beat + dearer) * done / count:
                return None
        return gain - dearer

    def doubtful_goals(self, weighed: Weighed) -> float:
        """In about how many of the goal traces an event on the way is in doubt.

        Misses are taken from the last events alone. Elsewhere they cannot be told from skipping a needless step.
        """
        table, doubts = self._transfers(weighed.draft).table, [0.0]
        for _, target, column, *_ in table[table[:, 4] > 0].astype(int):
            low, high = weighed.parameters.chances[2 * column + 1, :2]
            true = np.interp(self.evidence.table[:, column, 0], (0, 1), (low * (target == GOAL), high))
            doubts.append(true @ (1 - true) / (true.sum() + 1))
        return max(doubts) * self.evidence.goals

    def _transfers(self, draft: Candidate) -> Transfers:
        flat = self.around.flat(draft)
        self.budget.charge(_WORK_PER_RULE * len(flat))
        return transfers_of(flat, self.evidence.propositions, self.evidence.lasting)

    def _forward(self, parameters: Parameters, transfers: Transfers, index: int, tape: Array = _NO_TAPE) -> float:
        (seen, ends, baseline), (chances, strengths, strays, _) = self.evidence.batches[index], parameters
        self.budget.charge(_WORK_PER_PASS + len(seen) * len(transfers.table) // _TRANSFERS_PER_WORK)
        total: float = kernel.forward(seen, ends, *transfers, chances, strengths, baseline, strays, tape, self._out)
        return total

    def _improved(self, parameters: Parameters, transfers: Transfers) -> Parameters:
        (chances, strengths, _, least), table = parameters, transfers.table
        gradients, strays = self._gradients(parameters, transfers)
        places, attention, is_exposed = table[:, 3].astype(int), table[:, 4], table[:, 5]
        columns, strength = 2 * table[:, 2].astype(int) + (attention > 0), strengths[places, None]
        low, high, eagerness, onsets = chances[columns].T.astype(float)
        # The three columns of these are for steps that are seen as 0, seen as 1, and sought out by the agent.
        moving, staying = np.split(gradients / (1 + is_exposed * eagerness)[:, None], 2, axis=1)
        for part in (moving, staying):
            part[:, 0] = (part[:, 0] - part[:, 1]).clip(0)
        chance = np.stack([low, high, attention * eagerness / onsets], 1)
        acted = chance * moving * strength
        true = acted + chance * staying * (1 - strength)
        tested = (true + staying * (1 - chance))[:, :2]
        some, every = (np.bincount(places, each.sum(1), len(strengths)) for each in (acted, true))
        strengths = ((some + strengths) / (every + 1)).astype(np.float32)
        by_column = columns == np.arange(2 * self.evidence.propositions)[:, None]
        sought, exposed = true[:, 2].sum(), (tested.sum(1) + true[:, 2]) @ is_exposed
        eager = (sought + FIRST_EAGERNESS * (eagerness[0] > 0)) / (max(exposed - sought, 0) + 1)
        chances = self._chances(by_column @ true[:, :2], by_column @ tested, min(max(eager, least), MOST_EAGERNESS))
        return Parameters(
            chances, strengths, min(max(strays / self.evidence.traces, FEWEST_STRAYS), MOST_STRAYS), least
        )

    def _gradients(self, parameters: Parameters, transfers: Transfers) -> tuple[Array, float]:
        """Of the log-likelihood in each transfer's factors, and the expected number of strays."""
        (chances, strengths, share, _), strays = parameters, 0.0
        gradients = np.zeros((len(transfers.table), 6))
        for index, (seen, ends, baseline) in enumerate(self.evidence.batches):
            self.budget.charge(_WORK_PER_ROUND // len(self.evidence.batches) + len(seen) * len(gradients) // 2)
            tape = np.empty((len(seen), len(gradients), LANES), np.float32)
            self._forward(parameters, transfers, index, tape)
            weights = 1 / self._out[: len(ends)]
            kernel.backward(seen, ends, *transfers, chances, strengths, weights * (1 - share), tape, gradients)
            strays += share * float(weights @ baseline)
        return gradients, strays

    def _chances(self, true: Array, tested: Array, eagerness: float) -> Array:
        frequency = self.evidence.frequencies.clip(1e-6, 1 - 1e-6).repeat(2)
        weight = EVENTS_BEFORE_CALIBRATION * np.stack([(1 - frequency) / frequency, np.ones_like(frequency)], 1).clip(1)
        chances = np.tile(np.array([0, 1, eagerness, 1], np.float32), (len(frequency) + 4, 1))
        # EM cannot leave 0 or 1, so the prior allows for one error in a hundred events.
        prior = self.evidence.ranges.repeat(2, 0).clip(0.01 * frequency[:, None], 0.99)
        # What the agent seeks is true more often than a detector assumes. Without this, a true stage may seem to lose.
        prior[1::2, 1] = 0.99
        chances[:-4, :2] = (true + weight * prior) / (tested + weight)
        chances[:-4, 3] = self.evidence.onsets.clip(LEAST_ONSETS).repeat(2)
        return chances
