"""Which model of the detectors the search goes by. The outcomes decide, under the machine of a first climb."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress

from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.likelihood.denoising import Denoised, denoised
from rmlearn.learn.likelihood.detections import Array, Detections
from rmlearn.learn.likelihood.drafts import Draft
from rmlearn.learn.likelihood.evidence import Evidence
from rmlearn.learn.likelihood.scoring import Scorer
from rmlearn.learn.likelihood.search import Search

_CLEAR_GAIN = 10.0
"""In nats."""
_STRAYS_OF_POOR_PROBABILITIES = 0.05
"""A share of the traces. Beyond it, a detector's errors may last, and each step of one must not be trusted anew."""


def started(detections: Detections, start: Draft, clock: Clock, rng: random.Random) -> tuple[Search, Array | None]:
    """A search after its first climb, and the `labels` of its model. Raises Stopped if there is no time to begin."""
    models = denoised(detections, clock)
    truth, labels = next(models)
    search = Search(Scorer(Evidence(truth, detections), clock), start, rng)
    with suppress(Stopped):
        draft = search.climb_once()
        first = search.scorer.fitted(draft, is_eager=False)
        to_beat = first.score + _CLEAR_GAIN
        for other in _others(detections, models, first.model.strays, clock):
            scorer = Scorer(Evidence(other.truth, detections), clock)
            if (score := scorer.fitted(draft, is_eager=False).score) > to_beat:
                (better := Search(scorer, start, rng)).offer(scorer.fitted(draft).model, rounds=0)
                search, labels, to_beat = better, other.labels, score
    return search, labels


def _others(detections: Detections, models: Iterator[Denoised], strays: float, clock: Clock) -> Iterator[Denoised]:
    yield from models
    if detections.are_probabilities and strays > _STRAYS_OF_POOR_PROBABILITIES:
        yield from denoised(detections.as_labels(), clock)
