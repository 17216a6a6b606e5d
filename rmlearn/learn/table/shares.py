"""A budget within a budget."""

from __future__ import annotations

from rmlearn.learn.effort import Meter


class Share(Meter):
    """It has a limit of its own, and passes its charges on."""

    def __init__(self, whole: Meter) -> None:
        super().__init__(whole.clock)
        self._whole = whole

    def charge(self, work: int) -> None:
        self.spent += work
        self._whole.charge(work)
