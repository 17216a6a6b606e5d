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


def presence(sample: Sample) -> Array:
    """By proposition and letter, whether it holds."""
    width = len(sample.alphabet) // 8 + 1
    packed = np.frombuffer(b"".join(each.to_bytes(width, "little") for each in sample.letters_with), np.uint8)
    return np.unpackbits(packed.reshape(-1, width), axis=1, count=len(sample.alphabet), bitorder="little").view(bool)


def labels_as_rows(sample: Sample) -> Array:
    """By letter: True, and then whether each proposition holds."""
    return np.ascontiguousarray(np.insert(presence(sample), 0, True, axis=0).T)
