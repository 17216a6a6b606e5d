"""A budget within a budget."""

from __future__ import annotations

from rmlearn.learn.budget import Budget


class Share(Budget):
    """It has a limit of its own, and passes its charges on."""

    def __init__(self, whole: Budget) -> None:
        super().__init__(whole.clock)
        self._whole = whole

    def charge(self, work: int) -> None:
        self.spent += work
        self._whole.charge(work)
