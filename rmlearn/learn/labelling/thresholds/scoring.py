"""How good a sketch is: as it stands, with other guards in its blank, or with one cut elsewhere."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.hypothesis.candidates import STAY
from rmlearn.learn.labelling.thresholds import kernel
from rmlearn.learn.labelling.thresholds.kernel import ALL, DEAD_END, GOAL, PAID
from rmlearn.learn.labelling.thresholds.sketches import (
    BLANK,
    OTHERWISE,
    Cut,
    Sketch,
    When,
    cuts_of,
    states_of,
    with_cut,
)
from rmlearn.learn.labelling.thresholds.steps import Steps

TINY = 1e-6
"""Scores that differ by less are equal."""
_PRICE_OF_SIZE, _PRICE_OF_A_STATE, _PRICE_OF_A_CUT = 2.0, 2.0, 3.0
"""In nats, and together about what one misjudged step costs. A cut also pays for naming its reading."""
_PRICE_OF_BLOCKING = 5.0
"""For a rule that only keeps later ones from applying. It can save a literal, but stands in the way of new rules."""
_TIE_BREAK = 0.01
"""So that a rule which ends the episode leads to no state, and one for every state comes first if it can."""
_PRICE_OF_AN_ERROR = 2.5
"""Among thousands of cuts, some explain two wrong outcomes by chance. So a new cut has to explain three."""
_STRAY_MARK = 0.5
"""In nats, for an ending or a reward that no rule brought about."""
_UNEXPLAINED_REWARD = 4.0
"""In nats: the entropy of a reward that comes on one step in twenty."""
_OPTIONS_AT_ONCE = 128
"""So that the counts stay in the processor's nearest cache."""
_WORK_PER_RUN, _WORK_PER_ROW, _WORK_PER_OPTION, _WORK_PER_COMPARED_WORD = 600, 0.15, 0.008, 0.3
_GUARDS_TO_REMEMBER, _SKETCHES_TO_REMEMBER = 256, 4096


class Options(NamedTuple):
    """Guards for a blank, with their words in the chunks that the kernel takes."""

    whens: Sequence[When]
    chunks: Sequence[Array]


class Scorer:
    """A score is a loss plus a price, which `thrift` scales.

    The loss is the entropy in the buckets, which rewards partial progress. With `counts_errors` it is a price for each
    step that differs from most in its bucket.
    """

    def __init__(self, steps: Steps, budget: Budget, thrift: float = 1, counts_errors: bool = False) -> None:
        self.steps, self.budget, self._thrift, self._counts_errors = steps, budget, thrift, counts_errors
        self._guard = lru_cache(_GUARDS_TO_REMEMBER)(self._new_guard)
        self._assess = lru_cache(_SKETCHES_TO_REMEMBER)(self._loss_and_score)
        self._no_option = np.zeros((steps.words, 1), np.uint64)
        rewards = int(np.unpackbits(steps.marks[:, PAID + 1 :].copy().view(np.uint8)).sum()) / len(steps.episodes)
        self._vain_ending = _STRAY_MARK + _UNEXPLAINED_REWARD * rewards
        """At a fixed horizon. It must not pay to end an episode just to be rid of its rewards."""

    def loss(self, sketch: Sketch) -> float:
        return self._assess(sketch)[0]

    def score(self, sketch: Sketch) -> float:
        return self._assess(sketch)[1]

    def price_of(self, when: When, known: Iterable[Cut] = ()) -> float:
        """Of a guard, in a sketch that has paid for these cuts already."""
        cuts = {cut for cut, _ in when if cut.feature < self.steps.readings}.difference(known)
        cut_price = _PRICE_OF_A_CUT + math.log(self.steps.readings)
        return self._thrift * (_PRICE_OF_SIZE * len(when) + cut_price * len(cuts))

    def reading_cuts(self, sketch: Sketch) -> list[Cut]:
        return [cut for cut in cuts_of(sketch) if cut.feature < self.steps.readings]

    def verdicts(self, sketch: Sketch) -> Array:
        """For each rule and then each state, the marks that it brings about: those that most of its steps have."""
        counts = self._run(sketch, self._no_option)[0][:, :, 0]
        steps = counts[:, np.where(np.arange(counts.shape[1]) < PAID, ALL, PAID)]
        verdicts: Array = (2 * counts > steps) & (self._strays(sketch) == 0)
        verdicts[:, [ALL, PAID]] = False
        return verdicts

    def misjudged(self, sketch: Sketch) -> Array:
        """The numbers of those traces."""
        steps, wrong = self.steps, np.zeros(self.steps.words, np.uint64)
        buckets = self._run(sketch, self._no_option)[1], self.verdicts(sketch), self._strays(sketch)
        for taken, verdict, strays in zip(*buckets, strict=True):
            if strays[ALL] and not verdict[[GOAL, DEAD_END]].any():
                wrong |= taken
            asked = taken * steps.is_last if steps.fixed_horizon and not strays[ALL] else taken
            for mark in (GOAL, DEAD_END, *range(PAID + 1, len(verdict))):
                judged = asked if mark < PAID else taken & steps.marks[:, PAID]
                wrong |= judged & (~steps.marks[:, mark] if verdict[mark] else steps.marks[:, mark])
        return steps.traces_with(wrong)

    def options(self, whens: Sequence[When]) -> Options:
        chunks = (whens[start : start + _OPTIONS_AT_ONCE] for start in range(0, len(whens), _OPTIONS_AT_ONCE))
        return Options(whens, [np.stack([self._guard(when) for when in chunk], axis=1) for chunk in chunks])

    def losses_with(self, blank: Sketch, chunks: Iterable[Array]) -> Array:
        strays = self._strays(blank)
        return np.concatenate([self._losses(self._run(blank, chunk)[0], strays) for chunk in chunks])

    def losses_at(self, sketch: Sketch, cut: Cut, values: Array) -> Array:
        above = np.array([self._above(Cut(cut.feature, value)) for value in values.tolist()])
        return self.losses_with(with_cut(sketch, cut, BLANK), [above.T.copy()])

    def _loss_and_score(self, sketch: Sketch) -> tuple[float, float]:
        counts = self._run(sketch, self._no_option)[0]
        loss = float(self._losses(counts, self._strays(sketch))[0])
        counts[:, [ALL, PAID]] = 0
        frame = _PRICE_OF_SIZE * len(sketch) + _PRICE_OF_A_STATE * states_of(sketch)
        for line, marks in zip(sketch, counts.sum(axis=(1, 2)).tolist(), strict=False):
            frame += _TIE_BREAK * (line.source == OTHERWISE)
            frame += _TIE_BREAK if line.target != STAY else 0 if marks else _PRICE_OF_BLOCKING
        literals = tuple(literal for line in sketch for literal in line.when)
        return loss, loss + self._thrift * frame + self.price_of(literals)

    def _losses(self, counts: Array, strays: Array) -> Array:
        kernel.add_losses(counts, strays, self._counts_errors, losses := np.zeros(counts.shape[2]))
        return losses * _PRICE_OF_AN_ERROR if self._counts_errors else losses

    def _above(self, cut: Cut) -> Array:
        self.budget.charge(int(_WORK_PER_COMPARED_WORD * self.steps.words))
        return self.steps.above(*cut)

    def _new_guard(self, when: When) -> Array:
        guard = np.full(self.steps.words, ~np.uint64(0))
        for cut, above in when:
            if cut != BLANK:
                guard &= self._above(cut) if above else ~self._above(cut)
        return guard

    def _strays(self, sketch: Sketch) -> Array:
        """At a fixed horizon, a rule ends the episode if and only if it stays."""
        strays = np.zeros((len(sketch) + states_of(sketch), self.steps.marks.shape[1]))
        strays[len(sketch) :, GOAL:] = 1 if self._counts_errors else _STRAY_MARK
        for index, line in enumerate(sketch if self.steps.fixed_horizon else ()):
            if line.target == STAY:
                strays[index, ALL] = 1 if self._counts_errors else self._vain_ending
            else:
                strays[index, [GOAL, DEAD_END]] = strays[-1, GOAL]
        return strays

    def _run(self, sketch: Sketch, options: Array) -> tuple[Array, Array]:
        """At a fixed horizon a rule that stays leads to a state that has no rows. Others count only last steps."""
        steps, states, horizon = self.steps, states_of(sketch), self.steps.fixed_horizon
        rows = []
        for bucket, (source, when, target) in enumerate(sketch):
            sign = next((1 if above else -1 for cut, above in when if cut == BLANK), 0)
            for state in range(states) if source < 0 else [source]:
                onward = target if target != STAY else states if horizon else state
                rows.append((state, onward, bucket, bucket, sign, horizon and target != STAY))
        rows += [(state, state, len(sketch) + state, len(sketch), 0, horizon) for state in range(states)]
        guards = np.array([*(self._guard(line.when) for line in sketch), self._guard(())])
        counts = np.zeros((len(sketch) + states, steps.marks.shape[1], options.shape[1]), np.uint64)
        taken = np.zeros((len(counts), steps.words), np.uint64)
        scratch = np.zeros((3, states + 1, options.shape[1]), np.uint64)
        kernel.count(np.array(rows), guards, options, steps.starts, steps.is_last, steps.marks, counts, taken, scratch)
        per_word = _WORK_PER_ROW + _WORK_PER_OPTION * options.shape[1]
        self.budget.charge(int(_WORK_PER_RUN + len(rows) * steps.words * per_word))
        return counts, taken
