"""What every array form of the words shares. Importing it loads numpy, which the quickest runs do without."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmlearn.learn.data.sample import Sample
from rmlearn.model.traces import Outcome

Array = NDArray[Any]

OUTCOMES = 3
GOES_ON, GOAL, DEAD_END = range(OUTCOMES)
ENDING = {Outcome.INCOMPLETE: GOES_ON, Outcome.GOAL: GOAL, Outcome.DEAD_END: DEAD_END}


def labels_as_rows(sample: Sample) -> Array:
    """By letter: True, and then whether each proposition holds."""
    column = {name: number for number, name in enumerate(sample.propositions, 1)}
    holds = np.zeros((len(sample.alphabet), len(column) + 1), bool)
    for letter, label in enumerate(sample.alphabet):
        holds[letter, [0, *map(column.__getitem__, label)]] = True
    return holds
