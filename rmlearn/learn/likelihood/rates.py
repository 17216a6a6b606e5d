"""Each detector's rates of misses and false alarms, given the machine.

A miss shows where the machine must have moved though nothing was detected, and as a gap in a run of one label. The
first is sound but scarce. The second is plentiful, but leans on how runs are modelled, and so counts for less.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.likelihood.chains import Chain
from rmlearn.learn.likelihood.denoising import likely_labels
from rmlearn.learn.likelihood.detections import Array, Detections
from rmlearn.learn.likelihood.drafts import Draft
from rmlearn.model.sensing import Rates

_MISSES_TRIED = np.array([0.002, 0.02, 0.06, 0.12, 0.2, 0.32, 0.5])
_ROUNDS = 5
"""Of expectation maximisation, at each of those rates. Each starts from the one before."""
_WEIGHT_OF_GAPS = 0.15
"""With runs of a step or two, gaps suggest half the true rate. With long runs they are precise even at this weight."""
_CHANCE_OF_OWN_RATE = 0.05
"""That a detector misses at a rate other than the common one, before the traces are seen. Most say little about it."""
_MOST_BACKGROUND = 3
"""With more, too few steps would be left."""
_LEAST_LASTING = 0.02
"""The covariance of a detection with the next. A proposition with less is too rare or too brief to matter."""
_STEPS_USED = 60_000
"""They hold a thousand events or so, which give a rate to a few points."""
_STEPS_IN_A_HURRY = 10_000
"""A machine that the clock cut short still needs rates, if only rough ones."""


def estimated(
    detections: Detections, labels: Array | None, draft: Draft, names: Sequence[str], clock: Clock
) -> tuple[Rates, ...]:
    """For the propositions that the draft tests. The outcomes say nothing of the others."""
    tested = [column for column, bit in enumerate(detections.bits) if bit & draft.tested]
    if not tested:
        return ()
    detections = detections.of(tested) if labels is None else detections
    labels = likely_labels(detections) if labels is None else labels
    background = _background(detections, labels)
    # Each of those doubles the states. Propositions that last are true so often that fewer steps will do.
    detections = detections.within(_STEPS_USED // 2 ** len(background))
    try:
        guided, free = (Chain(detections, labels, clock, guide, background) for guide in (draft, None))
        slopes = [_slope(guided, misses) - (1 - _WEIGHT_OF_GAPS) * _slope(free, misses) for misses in _MISSES_TRIED]
        guided.misses = _expected_misses(np.array(slopes))
        guided.fit(2 * _ROUNDS, with_misses=False)
    except Stopped:
        detections = detections.within(_STEPS_IN_A_HURRY)
        guided = Chain(detections, labels, Clock(), draft, background)
        guided.fit(_ROUNDS)
    shares = zip(detections.bits, guided.misses, guided.false_alarms, guided.shares @ labels, strict=True)
    return tuple(
        Rates(names[bit.bit_length() - 1], *(float(f"{min(share, 1):.3g}") for share in own))
        for bit, *own in shares
        if bit & draft.tested
    )


def _background(detections: Detections, labels: Array) -> list[int]:
    """The columns that last longest among those that hold beside others.

    A chain that forgot them whenever another event came would rather put that event down to the detectors.
    """
    seen = detections.seen - detections.seen.mean(0)
    lasting = (seen[1:] * seen[:-1]).mean(0) * labels[labels.sum(1) > 1].any(0)
    return [int(column) for column in np.argsort(-lasting)[:_MOST_BACKGROUND] if lasting[column] > _LEAST_LASTING]


def _slope(chain: Chain, misses: float) -> Array:
    """Of the log-likelihood in the log-odds of each proposition's misses, with all else fitted to that rate."""
    chain.misses = np.full_like(chain.misses, misses)
    chain.fit(_ROUNDS * (3 if misses == _MISSES_TRIED[0] else 1), with_misses=False)
    true, hits = chain.counts()
    slope: Array = (1 - misses) * true - hits
    return slope


def _expected_misses(slopes: Array) -> Array:
    """Posterior means, where each proposition has either a common rate or one of its own."""
    rates = np.geomspace(_MISSES_TRIED[0], _MISSES_TRIED[-1], 200)
    widths = np.gradient(np.log(rates / (1 - rates)))[:, None]
    curves = np.cumsum(np.stack([np.interp(rates, _MISSES_TRIED, slope) for slope in slopes.T], 1) * widths, 0)
    likelihoods = np.exp(curves - curves.max(0))
    prior = rates / rates.sum()  # Uniform, since the rates are spaced geometrically.
    own, common = _CHANCE_OF_OWN_RATE * (prior @ likelihoods), (1 - _CHANCE_OF_OWN_RATE) * likelihoods
    own_means = (prior * rates) @ likelihoods / (prior @ likelihoods)
    of_common = np.log(own + common).sum(1) + np.log(prior)
    posterior = np.exp(of_common - of_common.max())
    means: Array = posterior @ ((own * own_means + common * rates[:, None]) / (own + common)) / posterior.sum()
    return means
