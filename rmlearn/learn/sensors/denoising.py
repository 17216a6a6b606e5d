"""What the detections say about the true labels before any machine is known.

Labels tend to last for some steps, and in most worlds few propositions hold together. So a lone detection beside
another's long run is probably false, and a gap within a run is probably a miss.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rmlearn.learn.budget import Budget
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.data.detections import Detections
from rmlearn.learn.sensors.chains import Chain

_ROUNDS = 12
"""Of expectation maximisation. Later ones only creep along a ridge."""
_FURTHER_ROUNDS, _STEPS_IN_FURTHER_ROUNDS = 30, 800_000
"""For the model that is used. Along that ridge lies the rate of false alarms, which matters most under heavy noise."""
_CLOSE_CALL = 0.005
"""In nats for each step. Under heavy noise, labels that exclude each other look nearly independent."""
_MOST_COMBINATIONS = 64
"""Labels of several propositions. Where more are common, each proposition is taken by itself."""
_TIMES_TO_ADD_LABELS = 3
_PRICE_OF_A_LABEL = 8.0
"""In nats. Among a hundred candidates, false alarms that coincide seldom gain as much."""


class Denoised(NamedTuple):
    truth: Array
    """As `Chain.truth`."""
    labels: Array | None
    """The true labels that occur, or None if propositions are better taken as independent."""


def denoised(detections: Detections, budget: Budget) -> Iterator[Denoised]:
    """Under each model that the detections allow, the likeliest first. Only the outcomes can choose among them."""
    count, steps, joint = detections.seen.shape[1], len(detections.seen), _joint_chain(detections, budget)
    apart = [_fitted(detections.of([column]), np.eye(2, 1, -1, np.float32), budget) for column in range(count)]
    independent = Denoised(np.concatenate([chain.truth for chain in apart], 1), None)
    price = _PRICE_OF_A_LABEL * (len(joint.labels) - count - 1)
    lead = joint.log_likelihood - price - sum(chain.log_likelihood for chain in apart)
    if detections.are_probabilities:
        yield Denoised(joint.truth, joint.labels) if lead > 0 else independent
        return
    if lead > -_CLOSE_CALL * steps:
        joint.fit(min(_FURTHER_ROUNDS, _STEPS_IN_FURTHER_ROUNDS // steps))
        yield Denoised(joint.truth, joint.labels)
    if lead < _CLOSE_CALL * steps:
        yield independent
        # By itself, a proposition cannot tell its false alarms from brief events. Beside the others it can.
        for column, chain in enumerate(apart):
            chain.misses, chain.false_alarms = joint.misses[[column]], joint.false_alarms[[column]]
            chain.fit(_ROUNDS, with_rates=False)
        yield Denoised(np.concatenate([chain.truth for chain in apart], 1), None)


def likely_labels(detections: Detections) -> Array:
    """For independent propositions. Without a machine, a brief one cannot be told from false alarms, so none is cut."""
    count = detections.seen.shape[1]
    alone = np.eye(count + 1, count, -1, np.float32)
    return np.vstack([alone, _commonest(detections.seen > 0)[:_MOST_COMBINATIONS]])


def _joint_chain(detections: Detections, budget: Budget) -> Chain:
    """Its labels are the empty one, each proposition alone, and the combinations that are needed."""
    count = detections.seen.shape[1]
    chain = _fitted(detections, np.eye(count + 1, count, -1, np.float32), budget)
    for _ in range(_TIMES_TO_ADD_LABELS):
        if not (missing := _missing_labels(chain)[: count + 1 + _MOST_COMBINATIONS - len(chain.labels)]):
            break
        chain = _fitted(detections, np.vstack([chain.labels, *missing]), budget)
    return chain


def _commonest(detected: Array) -> Array:
    """The labels of several propositions that were detected most often."""
    rows, counts = np.unique(np.packbits(detected[detected.sum(1) > 1], axis=1), axis=0, return_counts=True)
    often = rows[np.argsort(-counts, kind="stable")[: 2 * _MOST_COMBINATIONS]]
    return np.unpackbits(often, axis=1, count=detected.shape[1]).astype(np.float32)


def _fitted(detections: Detections, labels: Array, budget: Budget) -> Chain:
    chain = Chain(detections, labels, budget)
    chain.fit(_ROUNDS)
    return chain


def _missing_labels(chain: Chain) -> list[Array]:
    """Those that would pay for themselves if they were mixed in at some share, the best first."""
    known = {label.tobytes() for label in chain.labels}
    candidates = _commonest(chain.log_odds() > 1)
    ratios = chain.fits(candidates) / (chain.fits(chain.labels) @ chain.shares.astype(np.float32))[:, None]
    gains = np.max([np.log1p(share * (ratios - 1)).sum(0, float) for share in (1e-4, 1e-3, 1e-2)], axis=0)
    worthwhile = (candidates[index] for index in np.argsort(-gains, kind="stable") if gains[index] > _PRICE_OF_A_LABEL)
    return [label for label in worthwhile if label.tobytes() not in known]
