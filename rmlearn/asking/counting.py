"""When to break off the questions about a table, and look for counters.

Mending cannot invent a counter. It would add a state for each value, and never finish if there is no maximum.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rmlearn.learn.budget import Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.plans import aim_and_plan
from rmlearn.learn.request import Request
from rmlearn.model.library import Library
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.traces import Trace

_FEWEST_STATES = 7
"""A smaller table is soon mended, and the search in earnest that follows can find its counters."""
_FEWEST_TRACES, _GROWTH = 100, 3
"""Searches on fewer mostly fail, and so does one on nearly the same traces as the last."""
_MOST_SEARCHES = 3
"""For one task. Counts also seem to matter in some that have none, and a search takes seconds."""


class MayCount(Exception):
    """The task's machine has no counters, and its traces suggest some."""


class Lookout:
    """It looks at a task's traces before a question, and again whenever there are far more."""

    def __init__(self, request: Request, reading: ReadingOptions) -> None:
        self._request, self._seen, self._searches = request, Counter[str](), Counter[str]()
        self._may_count = aim_and_plan(request)[0].counts and not (
            request.flat or reading.relational or reading.readings
        )

    def check(self, library: Library, task: str, traces: Sequence[Trace]) -> None:
        """Raises MayCount."""
        machine = library.machines.get(task)
        if machine and library.counters_of([task]):  # If a refit loses them, the task is looked at afresh.
            del self._seen[task], self._searches[task]
        elif not (machine and len(machine.states) < _FEWEST_STATES) and self._is_due(task, len(traces)):
            from rmlearn.learn.counting.signs import counts_matter  # It loads numpy.

            self._seen[task] = len(traces)
            sample = TaskData(traces, self._request.leniency, Clock(), self._request.fatal).sample
            if sample.propositions and not sample.has_removed_steps and counts_matter(sample):
                self._searches[task] += 1
                raise MayCount

    def _is_due(self, task: str, traces: int) -> bool:
        has_grown = traces >= max(_FEWEST_TRACES, _GROWTH * self._seen[task])
        return self._may_count and has_grown and self._searches[task] < _MOST_SEARCHES
