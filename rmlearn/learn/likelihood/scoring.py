"""How likely a draft makes the traces, and expectation maximisation of all that is not its structure.

The outcomes alone say little about a step that detectors often miss and that an agent seldom skips. So the agent may
also be eager: propositions that lead towards the goal then start more often than usual. One number for the whole
machine says by how much. It is near 0 for an agent that acts at random.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rmlearn.learn.budget import Clock
from rmlearn.learn.hypothesis.candidates import ACCEPT
from rmlearn.learn.likelihood import kernel
from rmlearn.learn.likelihood.detections import GOAL, Array
from rmlearn.learn.likelihood.drafts import Draft
from rmlearn.learn.likelihood.evidence import LANES, Evidence
from rmlearn.learn.likelihood.transfers import rules_of, transfers_of

_PRICE_OF_A_RULE, _PRICE_OF_A_LITERAL, _PRICE_OF_A_PROPOSITION = 5.5, 6.0, 2.0
"""In nats. A rule comes with one literal. The best of the hundreds that could be added seldom gains this by chance."""
_PRICE_OF_A_QUIRK = 40.0
"""For a state that is a trap, and for a rule that acts on an echo or on an empty step. They gain this much just from
quirks of the agent: the first takes in its less eager episodes, and the others time its way to the next object.
A relapse is no quirk: it falls back once a condition is over that held beside the event that led into the state."""
_PRICE_OF_A_REPEAT = 8.0
"""On top, for a step onward on the very event that led into its state. A second detection filters out false alarms."""
_TRACES_AT_THOSE_PRICES = 400
"""With more, prices grow as the square root. What the model gets slightly wrong would otherwise buy states."""
_PRIOR_EVENTS = 5.0
"""Calibration starts from the denoised probabilities, as if they had been right on so many events."""
_FIRST_STRAYS, _FEWEST_STRAYS, _MOST_STRAYS = 0.2, 0.005, 0.9
_FIRST_EAGERNESS, _MOST_EAGERNESS = 0.01, 2.0
"""Both are fitted. At these limits a move can still gain, and nothing overflows."""
_LEAST_ONSETS = 1e-3
"""A rarer proposition would earn too much from the few steps on which it starts."""
_ROUNDS_FROM_SCRATCH = 12
_NO_TAPE = np.zeros((0, 0, 0), np.float32)


class Model(NamedTuple):
    draft: Draft
    chances: Array
    """Two rows to a column, of which the second is for where the agent seeks it.

    A row has the chances that it is true when it is seen as 0 and as 1, the eagerness, and its rate of onsets.
    """
    strays: float
    """The share of traces that follow the baseline, and not the draft. So no one trace can rule a draft out."""
    least_eagerness: float = 0


class Scored(NamedTuple):
    model: Model
    by_batch: list[float]
    """The log-likelihoods."""
    price: float

    @property
    def score(self) -> float:
        return sum(self.by_batch) - self.price


class Scorer:
    def __init__(self, evidence: Evidence, clock: Clock, share_of_the_prices: float = 1) -> None:
        self.evidence, self._clock = evidence, clock
        self.scale = share_of_the_prices * math.sqrt(max(1, evidence.traces / _TRACES_AT_THOSE_PRICES))
        self._out = np.zeros(max(len(batch.ends) for batch in evidence.batches))
        self._strays, self._floors = 0.0, list[Array]()

    def first_model(self, draft: Draft, eagerness: float = _FIRST_EAGERNESS, least: float = 0) -> Model:
        no_counts = np.zeros((2 * self.evidence.propositions, 2))
        return Model(draft, self._chances(no_counts, no_counts, max(eagerness, least)), _FIRST_STRAYS, least)

    def fitted(self, draft: Draft, is_eager: bool = True) -> Scored:
        """Tuned from scratch. Unless the agent `is_eager`, only the outcomes count."""
        return self.tuned(self.first_model(draft, _FIRST_EAGERNESS * is_eager), _ROUNDS_FROM_SCRATCH, is_soft=False)

    def uncalibrated(self, model: Model) -> Model:
        """With hard endings, and the detectors taken at their word."""
        chances = self.first_model(model.draft, float(model.chances[0, 2])).chances
        return model._replace(draft=model.draft.hardened(), chances=chances)

    def price(self, draft: Draft) -> float:
        price = _PRICE_OF_A_PROPOSITION * draft.tested.bit_count() + _PRICE_OF_A_QUIRK * draft.traps
        lasting = self.evidence.lasting
        entering, conditions = [*draft.echoes(~0), 0], [*draft.echoes(lasting, least_literals=2), 0]
        for state, row in enumerate((draft.shared, *draft.rows), -1):
            for present, absent, target, _ in row:
                is_a_relapse = absent & conditions[state] and ACCEPT != target < state
                price += _PRICE_OF_A_RULE + _PRICE_OF_A_LITERAL * max((present | absent).bit_count() - 1, 0)
                if present & entering[state] & lasting or not (present or is_a_relapse):
                    price += _PRICE_OF_A_QUIRK
                elif present & entering[state] and (target > state or target == ACCEPT):
                    price += _PRICE_OF_A_REPEAT
        return self.scale * price

    def doubtful_goals(self, model: Model) -> float:
        """In about how many of the goal traces an event on the way is in doubt.

        Misses are taken from the last events alone. Elsewhere they cannot be told from skipping a needless step.
        """
        transfers = transfers_of(model.draft, self.evidence)
        doubts = [0.0]
        for _, target, column, *_ in transfers[transfers[:, 4] > 0].astype(int):
            low, high = model.chances[2 * column + 1, :2]
            true = np.interp(self.evidence.table[:, column, 0], (0, 1), (low * (target == GOAL), high))
            doubts.append(true @ (1 - true) / (true.sum() + 1))
        return max(doubts) * self.evidence.goals

    def scored(self, model: Model) -> Scored:
        transfers = transfers_of(model.draft, self.evidence)
        by_batch = [self._forward(model, transfers, index) for index in range(len(self.evidence.batches))]
        return Scored(model, by_batch, self.price(model.draft))

    def gain(self, draft: Draft, current: Scored, to_beat: float, first: int) -> float | None:
        """Over the current draft, all else being equal. None once the batches so far, from `first` on, fall behind."""
        self._clock.check()
        model, count = Model(draft, *current.model[1:]), len(current.by_batch)
        transfers = transfers_of(draft, self.evidence)
        dearer, gain = self.price(draft) - current.price, 0.0
        for done in range(1, count + 1):
            index = (first + done) % count
            gain += self._forward(model, transfers, index) - current.by_batch[index]
            if gain <= (to_beat + dearer) * done / count:
                return None
        return gain - dearer

    def tuned(self, model: Model, rounds: int, is_soft: bool) -> Scored:
        """Strengths change only if it `is_soft`. An eagerness of 0 stays so."""
        for _ in range(rounds):
            model = self._improved(model, is_soft)
        return self.scored(model)

    def _forward(self, model: Model, transfers: Array, index: int, tape: Array = _NO_TAPE) -> float:
        (seen, ends, _), (draft, chances, strays, _) = self.evidence.batches[index], model
        if self._strays != strays:
            self._strays, self._floors = strays, [b.baseline * strays / (1 - strays) for b in self.evidence.batches]
        total: float = kernel.forward(
            seen, ends, transfers, len(draft.rows), chances, self._floors[index], tape, self._out
        )
        return total + len(ends) * math.log1p(-strays)

    def _improved(self, model: Model, is_soft: bool) -> Model:
        draft, chances, _, least = model
        transfers = transfers_of(draft, self.evidence)
        gradients, strays = self._gradients(model, transfers)
        strength, attention, is_exposed = transfers[:, 3:4], transfers[:, 4], transfers[:, 5]
        columns = 2 * transfers[:, 2].astype(int) + (attention > 0)
        low, high, eagerness, onsets = chances[columns].T.astype(float)
        # The three columns of these are for steps that are seen as 0, seen as 1, and sought out by the agent.
        moving, staying = np.split(gradients / (1 + is_exposed * eagerness)[:, None], 2, axis=1)
        for part in (moving, staying):
            part[:, 0] = (part[:, 0] - part[:, 1]).clip(0)
        chance = np.stack([low, high, attention * eagerness / onsets], 1)
        acted = chance * moving * strength
        true = acted + chance * staying * (1 - strength)
        tested = (true + staying * (1 - chance))[:, :2]
        if is_soft:
            draft = _with_strengths(draft, rules_of(draft, self.evidence), acted.sum(1), true.sum(1))
        by_column = columns == np.arange(2 * self.evidence.propositions)[:, None]
        sought, exposed = true[:, 2].sum(), (tested.sum(1) + true[:, 2]) @ is_exposed
        eager = (sought + _FIRST_EAGERNESS * (eagerness[0] > 0)) / (max(exposed - sought, 0) + 1)
        chances = self._chances(by_column @ true[:, :2], by_column @ tested, min(max(eager, least), _MOST_EAGERNESS))
        return Model(draft, chances, min(max(strays / self.evidence.traces, _FEWEST_STRAYS), _MOST_STRAYS), least)

    def _gradients(self, model: Model, transfers: Array) -> tuple[Array, float]:
        """Of the log-likelihood in each transfer's factors, and the expected number of strays."""
        gradients, strays = np.zeros((len(transfers), 6)), 0.0
        for index, (seen, ends, _) in enumerate(self.evidence.batches):
            self._clock.check()
            tape = np.empty((len(seen), len(transfers), LANES), np.float32)
            self._forward(model, transfers, index, tape)
            weights = 1 / (self._out[: len(ends)] + self._floors[index])
            kernel.backward(seen, ends, transfers, len(model.draft.rows), model.chances, weights, tape, gradients)
            strays += float(weights @ self._floors[index])
        return gradients, strays

    def _chances(self, true: Array, tested: Array, eagerness: float) -> Array:
        frequency = self.evidence.frequencies.clip(1e-6, 1 - 1e-6).repeat(2)
        weight = _PRIOR_EVENTS * np.stack([(1 - frequency) / frequency, np.ones_like(frequency)], 1).clip(1)
        chances = np.ones((len(frequency) + 2, 4), np.float32)
        # EM cannot leave 0 or 1, so the prior allows for one error in a hundred events.
        prior = self.evidence.ranges.repeat(2, 0).clip(0.01 * frequency[:, None], 0.99)
        # What the agent seeks is true more often than a detector assumes. Without this, a true stage may seem to lose.
        prior[1::2, 1] = 0.99
        chances[:-2, :2] = (true + weight * prior) / (tested + weight)
        chances[:, 2], chances[:-2, 3] = eagerness, self.evidence.onsets.clip(_LEAST_ONSETS).repeat(2)
        return chances


def _with_strengths(draft: Draft, rules: dict[int, tuple[int, int]], acted: Array, applied: Array) -> Draft:
    totals: dict[tuple[int, int], tuple[float, float]] = {}
    for index, place in rules.items():
        before = totals.get(place, (0.5, 1.0))
        totals[place] = before[0] + acted[index], before[1] + applied[index]
    rows = [list(row) for row in (*draft.rows, draft.shared)]
    for (row, index), (some, every) in totals.items():
        if rows[row][index].target < 0:
            rows[row][index] = rows[row][index]._replace(strength=float(some / every))
    return Draft(tuple(map(tuple, rows[:-1])), tuple(rows[-1]))
