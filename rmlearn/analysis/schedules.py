"""The fewest labels that do some steps, of which each waits for others, where one label may do several at once."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from operator import or_

_MOST_WORK = 200_000
"""In steps that are tried on a label. With one label the work is the steps times their depth."""


class Schedule:
    """Sets of labels and sets of steps are integers, with a bit for each.

    >>> schedule, bench, table = Schedule(), 1, 2
    >>> paper = schedule.add(bench, after=0)
    >>> book, sign = schedule.add(table, after=paper), schedule.add(bench, after=schedule.add(table, after=0))
    >>> schedule.length()
    3
    """

    def __init__(self) -> None:
        self._steps: dict[tuple[int, int], int] = {}

    def add(self, labels: int, after: int) -> int:
        """A step that any of these labels does once those `after` are done. Returns them with it."""
        return after | self._steps.setdefault((labels, after), 1 << len(self._steps))

    def length(self) -> int | None:
        """Breadth first. None if that is too much work."""
        everything, level, length, work = (1 << len(self._steps)) - 1, {0}, 0, 0
        while everything not in level:
            if (work := work + len(level) * len(self._steps)) > _MOST_WORK:
                return None
            level, length = {later for done in level for later in self._after_one_label(done)}, length + 1
        return length

    def _after_one_label(self, done: int) -> Iterable[int]:
        ready = [(labels, step) for (labels, after), step in self._steps.items() if not (step & done or after & ~done)]
        untried = reduce(or_, (labels for labels, _ in ready))
        while label := untried & -untried:
            untried ^= label
            yield done | sum(step for labels, step in ready if labels & label)
