"""The search under the belief score, as functions that a worker can run. Each returns its best if the clock stops."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock, Stopped
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.data.detections import Detections
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search.descent import Descent
from rmlearn.learn.search.restarts import search
from rmlearn.learn.search.scores.belief.evidence import Evidence
from rmlearn.learn.search.scores.belief.flat import Surroundings
from rmlearn.learn.search.scores.belief.score import Belief
from rmlearn.learn.search.scores.belief.weighing import Scales
from rmlearn.learn.sensors.denoising import Denoised, denoised


class Standing(NamedTuple):
    """Where one task's search has got to."""

    evidence: Evidence
    labels: Array | None
    """As `Denoised` has them."""
    around: Surroundings
    best: Candidate
    ends: dict[Candidate, float]
    """As `Belief` has them."""
    has_ended: bool = False

    def score(self, clock: Clock, seed: object) -> Belief:
        return Belief(Scales(self.evidence, self.around, Budget(clock)), random.Random(str(seed)), dict(self.ends))


def descended(
    detections: Detections, around: Surroundings, start: Candidate, work: float, clock: Clock, seed: int
) -> Standing:
    """One descent under the likeliest model of the detectors. The outcomes then choose among those models."""
    models = denoised(detections, Budget(clock))
    truth, labels = next(models)
    standing = Standing(Evidence(truth, detections), labels, around, start, {})
    score = standing.score(clock, seed)
    with suppress(Stopped):
        with score.budget.allowing(work):
            for each in (*score.approaches(0, start), score):
                for draft in Descent(each).path(standing.best):
                    standing = standing._replace(best=draft, ends=score.ends)
        first = score.scales.on_outcomes(standing.best)
        to_beat = first.cost - tuning.GAIN_OF_ANOTHER_DENOISING
        for truth, labels in _others(detections, models, first.parameters.strays, score.budget):
            evidence = Evidence(truth, detections)
            if (cost := Scales(evidence, around, score.budget).on_outcomes(standing.best).cost) < to_beat:
                standing, to_beat = standing._replace(evidence=evidence, labels=labels, ends={}), cost
    return standing


def _others(detections: Detections, models: Iterator[Denoised], strays: float, budget: Budget) -> Iterator[Denoised]:
    yield from models
    if detections.are_probabilities and strays > tuning.STRAYS_OF_POOR_PROBABILITIES:
        yield from denoised(detections.as_labels(), budget)


def searched(standing: Standing, work: float, clock: Clock, seed: object) -> Standing:
    score = standing.score(clock, seed)
    with suppress(Stopped), score.budget.allowing(work):
        for draft in search(standing.best, score, score.rng):
            standing = standing._replace(best=draft, ends=score.ends)
        return standing._replace(has_ended=True)
    return standing
