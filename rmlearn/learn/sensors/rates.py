"""Each detector's rates of misses and false alarms, given the machine.

A miss shows where the machine must have moved though nothing was detected, and as a gap in a run of one label. The
first is sound but scarce. The second is plentiful, but leans on how runs are modelled, and so counts for less.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import median_low

import numpy as np

from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.arrays import Array
from rmlearn.learn.data.detections import Detections
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.search.drafts import tested
from rmlearn.learn.sensors.chains import Chain
from rmlearn.learn.sensors.denoising import likely_labels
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
_FAR_MORE_MISSES, _CLEARLY_MORE_MISSES = 1.5, 0.05
"""As a factor, and as a difference of shares."""


def estimated(
    detections: Detections, labels: Array | None, flat: Candidate, names: Sequence[str], clock: Clock | None
) -> tuple[Rates, ...]:
    """For the propositions that the draft tests: outcomes say nothing of others. With no `clock` they are rough."""
    if not (columns := [column for column, bit in enumerate(detections.bits) if bit & tested(flat)]):
        return ()
    detections = detections.of(columns) if labels is None else detections
    labels = likely_labels(detections) if labels is None else labels
    background, budget = _background(detections, labels), Budget(clock or Clock())
    # Each of those doubles the states. Propositions that last are true so often that fewer steps will do.
    detections = detections.within(_STEPS_USED // 2 ** len(background) if clock else _STEPS_IN_A_HURRY)
    guided, free = (Chain(detections, labels, budget, guide, background) for guide in (flat, ()))
    if clock:
        slopes = [_slope(guided, misses) - (1 - _WEIGHT_OF_GAPS) * _slope(free, misses) for misses in _MISSES_TRIED]
        guided.misses = _expected_misses(np.array(slopes))
        guided.fit(2 * _ROUNDS, with_misses=False)
    else:
        guided.fit(_ROUNDS)
    shares = zip(detections.bits, guided.misses, guided.false_alarms, guided.shares @ labels, strict=True)
    return tuple(
        Rates(names[bit.bit_length() - 1], *(float(f"{min(share, 1):.3g}") for share in own))
        for bit, *own in shares
        if bit & tested(flat)
    )


def often_missed(rates: Sequence[Rates]) -> Iterator[str]:
    """The detectors that seem to miss far more than the others. A step that the agent sometimes skips looks so too.

    >>> list(often_missed([Rates("key", 0.1, 0, 0), Rates("torch", 0.2, 0, 0), Rates("door", 0.11, 0, 0)]))
    ['torch']
    """
    usual = median_low(each.misses for each in rates) if rates else 0
    return (each.name for each in rates if each.misses > max(_FAR_MORE_MISSES * usual, usual + _CLEARLY_MORE_MISSES))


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
