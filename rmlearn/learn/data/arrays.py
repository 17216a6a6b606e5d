"""What every array form of the words shares. Importing it loads numpy, which the quickest runs do without."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from rmlearn.model.traces import Outcome

Array = NDArray[Any]

OUTCOMES = 3
GOES_ON, GOAL, DEAD_END = range(OUTCOMES)
ENDING = {Outcome.INCOMPLETE: GOES_ON, Outcome.GOAL: GOAL, Outcome.DEAD_END: DEAD_END}
