"""A hidden Markov model of the true labels behind the detections, fitted by expectation maximisation."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import GOES_ON, Array
from rmlearn.learn.data.detections import Detections
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search.scores.belief.flat import after, rows_of
from rmlearn.learn.search.scores.belief.transfers import FINAL
from rmlearn.learn.sensors.chain_kernel import smooth

_LEAST = 1e-6
"""No chance is taken to be nearer than this to 0 or 1."""
_LARGEST_EXPONENT = 60
"""Single precision ends at 88."""
_PRIOR_EVENTS = 15
"""Each estimate is drawn to that of the other states or propositions, as if by so many more events."""
_FIRST_FALSE, _FIRST_STAY = 0.3, 0.3
"""Where EM starts: the share of detections that are false, and the chance that a label lasts. It soon moves on."""
_MOST_FALSE = 0.95
"""Of a proposition's detections. A model that called them all false would pass nothing on to the search."""
_CELLS_PER_WORK = 10


class Chain:
    """`labels` has a row of 0s and 1s for each label that can be true, the empty one first.

    With a flat `draft`, labels come at different rates in each of its states, and must lead to the traces' outcomes.
    The `background` has the columns that last while others come and go. Rates depend on their last values too.
    """

    def __init__(
        self,
        detections: Detections,
        labels: Array,
        budget: Budget,
        draft: Candidate = (),
        background: Sequence[int] = (),
    ) -> None:
        self.detections, self.labels, self._budget = detections, labels, budget
        self._detected = detections.seen.mean(0, float).clip(_LEAST, 1 - _LEAST)
        self.misses = np.full_like(self._detected, detections.misses)
        self.false_alarms = _FIRST_FALSE * np.minimum(self._detected, 0.1)
        self._endings = detections.endings if draft else np.full_like(detections.endings, GOES_ON)
        self._moves, self._says = _remembering(*_moves(draft, labels, detections), labels[:, list(background)])
        self.shares = np.exp(labels @ _logit(self._detected))
        """Of the steps, for each label."""
        self.shares /= self.shares.sum()
        self._fresh, self._stay = np.tile(self.shares, (len(self._moves), 1)), np.full((2, len(labels)), _FIRST_STAY)
        self.log_likelihood, self._posteriors = 0.0, np.zeros((3, 0, len(labels)))

    @property
    def truth(self) -> Array:
        """By step and proposition, the probability that it is true, and that its label is new as well."""
        new, old = self._posteriors[:2] @ self.labels
        return np.stack([new + old, new], 2)

    def fit(self, rounds: int, with_misses: bool = True, with_rates: bool = True) -> None:
        for _ in range(rounds):
            self._budget.charge(
                len(self.detections.seen) * (self._moves.size + 4 * len(self.labels)) // _CELLS_PER_WORK
            )
            self._fit_labels()
            if with_rates and not self.detections.are_probabilities:
                self._fit_rates(with_misses)

    def counts(self) -> tuple[Array, Array]:
        """For each proposition, on how many steps it was true, and on how many of those it was detected."""
        new, old = self._posteriors[:2]
        hits = ((new + old).T @ self.detections.seen * self.labels).sum(0, float)
        return self.shares @ self.labels * len(new), hits

    def log_odds(self) -> Array:
        """By step and proposition, how much likelier the detector's output is if the proposition is true."""
        seen = self.detections.seen
        if self.detections.are_probabilities:
            return (_logit(seen.clip(_LEAST, 1 - _LEAST)) - _logit(self._detected)).astype(np.float32)
        silent, fired = np.log(self.misses / (1 - self.false_alarms)), np.log((1 - self.misses) / self.false_alarms)
        odds: Array = seen * (fired - silent).astype(np.float32) + silent.astype(np.float32)
        return odds

    def fits(self, labels: Array) -> Array:
        """By step, how much likelier the detections are under each of these labels than under the empty one."""
        fits: Array = np.exp((self.log_odds() @ labels.T).clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))
        return fits

    def _fit_labels(self) -> None:
        fits, bounds = self.fits(self.labels), self.detections.bounds
        self._posteriors, drawn = np.zeros((3, *fits.shape), np.float32), np.zeros(self._moves.shape)
        # The empty label has no need to last, and if it did, EM could not tell that from being drawn again.
        self._stay[:, 0] = 0
        self.log_likelihood = smooth(
            fits, bounds, self._endings, self._moves, self._says, self._fresh, self._stay, self._posteriors, drawn
        )
        if not self.detections.are_probabilities:
            of_nothing = self._detected @ _logit(self.false_alarms) + np.log1p(-self.false_alarms).sum()
            self.log_likelihood += len(fits) * of_nothing
        new, old, second = counts = (np.ones(len(fits), np.float32) @ self._posteriors).astype(float)
        self.shares = (new + old + _LEAST) / len(fits)
        stayed = np.stack([second, old - second]).clip(0)
        could = np.maximum(counts[:2] - self._posteriors[:2, bounds[1:] - 1].sum(1), stayed)
        usual = (stayed[:, 1:].sum(1, keepdims=True) + 0.1) / (could[:, 1:].sum(1, keepdims=True) + 1)
        self._stay = (stayed + _PRIOR_EVENTS * usual) / (could + _PRIOR_EVENTS)
        fresh = drawn + _PRIOR_EVENTS * (new + 1) / (new + 1).sum()
        self._fresh = fresh / fresh.sum(1, keepdims=True)

    def _fit_rates(self, with_misses: bool) -> None:
        (true, hits), steps = self.counts(), len(self.detections.seen)
        if with_misses:
            usual = ((true - hits).sum() + 0.1) / (true.sum() + 1)
            self.misses = ((true - hits + 2 * _PRIOR_EVENTS * usual) / (true + 2 * _PRIOR_EVENTS)).clip(_LEAST, 0.5)
        alarms, false = (self._detected * steps - hits).clip(0), (steps - true).clip(1)
        weight = _PRIOR_EVENTS / max(np.median(alarms / false), _PRIOR_EVENTS / steps)
        rates = (alarms + weight * np.median(alarms / false)) / (false + weight)
        self.false_alarms = np.minimum(rates, np.minimum(_MOST_FALSE * self._detected, 0.4)).clip(_LEAST)


def _logit(chance: Array) -> Array:
    odds: Array = np.log(chance / (1 - chance))
    return odds


def _moves(draft: Candidate, labels: Array, detections: Detections) -> tuple[Array, Array]:
    """By state and label, the next state and the outcome. If traces may end early, the final states are two more."""
    masks = [sum(detections.bits[column] for column in np.flatnonzero(label)) for label in labels]
    table = [[after(row, state, mask) for mask in masks] for state, row in enumerate(rows_of(draft))]
    lasting = [*FINAL] if draft and detections.may_end_early.any() else []
    moves = np.array(table + [[final] * len(masks) for final in lasting], np.int64)
    has_ended = [moves == final for final in FINAL]
    finals = [len(table), len(table) + 1] if lasting else [-1, -1]
    return np.select(has_ended, finals, moves), np.select(has_ended, [*FINAL.values()], GOES_ON)


def _remembering(moves: Array, says: Array, kept: Array) -> tuple[Array, Array]:
    """Each state once for each value that the last label gave to the `kept` columns, starting with all false."""
    values, value_of = np.unique(kept @ 2 ** np.arange(kept.shape[1]), return_inverse=True)
    moves = np.where(moves < 0, moves, moves * len(values) + value_of)
    return moves.repeat(len(values), 0), says.repeat(len(values), 0)
