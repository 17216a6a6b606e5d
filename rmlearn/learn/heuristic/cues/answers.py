"""Which features are cues, as the prizes alone show it: each way to earn one comes after a cue of its own."""

from __future__ import annotations

import numpy as np

from rmlearn.learn.heuristic.cues.decisions import Decisions
from rmlearn.learn.heuristic.cues.registers import Memory
from rmlearn.learn.heuristic.cues.trees import PRODUCTS_PER_UNIT_OF_WORK, choice_gains

_MOST_PRIZES = 1000
_LEAST_NATS = 4
"""Less than a feature's price, since a guess costs only one tree, and a cue that is left out spoils it."""


def cues_of_the_answers(decisions: Decisions, memory: Memory) -> dict[int, float]:
    """Each with its nats. Pairs of a cue and an answer cover the prizes, and wider features then have none left."""
    rows = np.flatnonzero(np.isin(decisions.mark, decisions.prizes))
    rows = rows[:: len(rows) // _MOST_PRIZES + 1]
    answers = decisions.holds[np.ix_(decisions.letter[decisions.step[rows]], decisions.answers)]
    if not answers.any():
        return {}
    answers, shown = answers[:, answers.any(axis=0)], memory.showings(rows)
    decisions.budget.charge(answers.size * shown.shape[1] // PRODUCTS_PER_UNIT_OF_WORK)
    both = answers.T.astype(np.float32) @ shown.astype(np.float32)
    gains = choice_gains(both, answers.sum(axis=0), shown.sum(axis=0), len(rows))
    cues, is_covered = dict[int, float](), np.zeros(len(rows), bool)
    for answer in np.argsort(-gains.max(axis=1), kind="stable"):
        column = int(gains[answer].argmax())
        own = answers[:, answer] & shown[:, column]
        if gains[answer, column] >= _LEAST_NATS and 2 * (own & is_covered).sum() < own.sum():
            cues.setdefault(memory.feature_of(column), float(gains[answer, column]))
            is_covered |= answers[:, answer]
    return cues
