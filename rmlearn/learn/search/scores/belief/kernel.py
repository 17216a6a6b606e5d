"""The forward and backward passes of the search, compiled.

A belief is held in registers, and one step of a machine is a list of transfers between them: see `transfers.py`.
Many traces run side by side in lanes, so that each transfer is a few vector instructions.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from rmlearn.learn.compiling import compiled_in_full
from rmlearn.learn.data.arrays import GOES_ON, Array
from rmlearn.learn.search.scores.belief.transfers import FIRST_STATE, REGISTERS

_FLOOR, _CEILING = np.float32(1e-15), np.float32(1e30)
_FLOOR_OF_WORTH = 1e-100
"""Floors keep numbers clear of the subnormal range, where some processors are a hundred times slower."""

vectorised = partial(compiled_in_full, fastmath=True)


@vectorised
def _factors(transfers: Array, chances: Array, strengths: Array) -> Array:
    """For each transfer, what moves and what stays: each as a constant, a share of `seen`, and a share of the onset."""
    factors = np.zeros((len(transfers), 6), np.float32)
    for index in range(len(transfers)):
        strength, attention, is_exposed = strengths[int(transfers[index, 3])], transfers[index, 4], transfers[index, 5]
        column = 2 * int(transfers[index, 2]) + (attention > 0)
        usual = 1 / (1 + is_exposed * chances[column, 2])
        low, span = usual * chances[column, 0], usual * (chances[column, 1] - chances[column, 0])
        extra = usual * attention * chances[column, 2] / chances[column, 3]
        factors[index, 0], factors[index, 3] = strength * low, usual - strength * low
        factors[index, 1], factors[index, 4] = strength * span, -strength * span
        factors[index, 2], factors[index, 5] = strength * extra, extra - strength * extra
    return factors


@vectorised
def forward(
    seen: Array,
    ends: Array,
    transfers: Array,
    states: int,
    chances: Array,
    strengths: Array,
    baseline: Array,
    strays: float,
    tape: Array,
    out: Array,
) -> float:
    """The log-likelihood. `out` gets each trace's probability, if the share `strays` of them follow the baseline.

    A `tape` with any room gets what each transfer found in its source.
    """
    lanes, factors = np.uint64(seen.shape[3]), _factors(transfers, chances, strengths)
    belief = np.zeros((REGISTERS, seen.shape[3]), np.float32)
    for lane in range(lanes):
        belief[FIRST_STATE, lane] = 1
    total, trace = 0.0, 0
    for step in range(len(seen)):
        for index in range(len(transfers)):
            source, target = np.uint64(transfers[index, 0]), np.uint64(transfers[index, 1])
            column = np.uint64(transfers[index, 2])
            a, b, c = factors[index, 0], factors[index, 1], factors[index, 2]
            d, e, f = factors[index, 3], factors[index, 4], factors[index, 5]
            if len(tape):
                for lane in range(lanes):
                    tape[step, index, lane] = belief[source, lane]
            for lane in range(lanes):
                held, true, onset = belief[source, lane], seen[step, column, 0, lane], seen[step, column, 1, lane]
                belief[source, lane] = min(max(held * (d + e * true + f * onset), _FLOOR), _CEILING)
                belief[target, lane] += held * (a + b * true + c * onset)
        while trace < len(ends) and ends[trace, 0] == step:
            at, ending, going_on = ends[trace, 1], ends[trace, 2], 0.0
            for state in range(FIRST_STATE, FIRST_STATE + states):
                going_on += belief[state, at]
                belief[state, at] = 0
            belief[FIRST_STATE, at] = 1
            out[trace] = (1 - strays) * (going_on if ending == GOES_ON else belief[ending, at]) + strays * baseline[
                trace
            ]
            total += np.log(out[trace])
            trace += 1
    return total


@vectorised
def backward(
    seen: Array,
    ends: Array,
    transfers: Array,
    states: int,
    chances: Array,
    strengths: Array,
    weights: Array,
    tape: Array,
    sums: Array,
) -> None:
    """Add to `sums` the gradient in each transfer's factors. `weights` is the gradient in each trace's probability."""
    lanes, factors = np.uint64(seen.shape[3]), _factors(transfers, chances, strengths)
    worth = np.zeros((REGISTERS, seen.shape[3]))
    trace = len(ends) - 1
    for step in range(len(seen) - 1, -1, -1):
        while trace >= 0 and ends[trace, 0] == step:
            at, ending = ends[trace, 1], ends[trace, 2]
            for register in range(FIRST_STATE + states):
                is_due = register >= FIRST_STATE if ending == GOES_ON else register == ending
                worth[register, at] = weights[trace] * is_due
            trace -= 1
        for index in range(len(transfers) - 1, -1, -1):
            source, target = np.uint64(transfers[index, 0]), np.uint64(transfers[index, 1])
            column = np.uint64(transfers[index, 2])
            a, b, c = factors[index, 0], factors[index, 1], factors[index, 2]
            d, e, f = factors[index, 3], factors[index, 4], factors[index, 5]
            in_a = in_b = in_c = in_d = in_e = in_f = 0.0
            for lane in range(lanes):
                held, true, onset = tape[step, index, lane], seen[step, column, 0, lane], seen[step, column, 1, lane]
                there, here = worth[target, lane], worth[source, lane]
                in_a, in_b, in_c = in_a + held * there, in_b + held * there * true, in_c + held * there * onset
                in_d, in_e, in_f = in_d + held * here, in_e + held * here * true, in_f + held * here * onset
                both = there * (a + b * true + c * onset) + here * (d + e * true + f * onset)
                worth[source, lane] = max(both, _FLOOR_OF_WORTH)
            for place, part in enumerate((in_a, in_b, in_c, in_d, in_e, in_f)):
                sums[index, place] += part
