"""Forward-backward over the true label and a machine's state together, compiled.

A label is drawn from its state's row of `fresh`. It then lasts for another step with a chance from `stay`, which has a
row for its first step and one for the later ones. Otherwise the next is drawn.
"""

from __future__ import annotations

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.search.scores.belief.kernel import vectorised

_WRONG_OUTCOME = 1e-4
"""The chance of an outcome other than the machine's, so that no trace is impossible."""


@vectorised
def smooth(
    fits: Array,
    bounds: Array,
    endings: Array,
    moves: Array,
    says: Array,
    fresh: Array,
    stay: Array,
    out: Array,
    drawn: Array,
) -> float:
    """The log-likelihood. `fits` has each label's on each step, and `moves` the next state, or -1 if there is none.

    `says` has the outcome after each move.
    `out` gets, by step and label, the posteriors of a first step, of a later one, and of a first one that has a second.
    `drawn` gets how often each label was drawn in each state.
    """
    states, labels = moves.shape
    total, longest = 0.0, 0
    for trace in range(len(endings)):
        longest = max(longest, bounds[trace + 1] - bounds[trace])
    lasting, drawing = np.zeros((longest + 1, states, labels)), np.zeros((longest + 1, states))
    if_lasting, if_drawing = np.zeros((2, states, labels)), np.zeros((2, states))
    shrink = np.ones(longest + 1)
    for trace in range(len(endings)):
        first, last = bounds[trace], bounds[trace + 1] - bounds[trace] - 1
        drawing[0, 0] = 1
        for step in range(last + 1):
            for state in range(states):
                drawing[step + 1, state] = 0
                for label in range(labels):
                    lasting[step + 1, state, label] = 0
            mass = 1e-100
            for state in range(states):
                for label in range(labels):
                    fit, target = fits[first + step, label] * shrink[step], moves[state, label]
                    new, old = drawing[step, state] * fresh[state, label] * fit, lasting[step, state, label] * fit
                    if step == last:
                        mass += (new + old) * (1 if says[state, label] == endings[trace] else _WRONG_OUTCOME)
                    elif target >= 0:
                        stays = new * stay[0, label] + old * stay[1, label]
                        mass += new + old
                        lasting[step + 1, target, label] += stays
                        drawing[step + 1, target] += new + old - stays
            shrink[step + 1] = 1 / mass
            total += np.log(mass)
        for step in range(last, -1, -1):
            now, after = step & 1, ~step & 1
            for state in range(states):
                if_drawing[now, state] = 0
                for label in range(labels):
                    fit, target = fits[first + step, label] * shrink[step + 1], moves[state, label]
                    stays = ends = 0.0
                    if step == last:
                        stays = ends = fit * (1 if says[state, label] == endings[trace] else _WRONG_OUTCOME)
                    elif target >= 0:
                        stays, ends = fit * if_lasting[after, target, label], fit * if_drawing[after, target]
                    if_new = fresh[state, label] * (ends + stay[0, label] * (stays - ends))
                    if_lasting[now, state, label] = ends + stay[1, label] * (stays - ends)
                    if_drawing[now, state] += if_new
                    new = drawing[step, state] * shrink[step]
                    drawn[state, label] += new * if_new
                    out[0, first + step, label] += new * if_new
                    out[1, first + step, label] += (
                        lasting[step, state, label] * shrink[step] * if_lasting[now, state, label]
                    )
                    if step < last:
                        out[2, first + step, label] += new * fresh[state, label] * stay[0, label] * stays
    return total
