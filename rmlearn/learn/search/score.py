"""The seam for what the search minimises."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, Candidate
from rmlearn.learn.search import moves
from rmlearn.learn.search.drafts import replaced, tested, tidied
from rmlearn.learn.search.moves import Move
from rmlearn.learn.search.vocabulary import Offers, Vocabulary


class Patience(NamedTuple):
    """The search ends when either has gone by without a better draft."""

    attempts: float
    work: float = math.inf
    reach: int = 2
    """The furthest at which offers are tried meanwhile."""


class Score:
    """It needs only `cost`. The rest lets it be quicker, or lead the search by what it knows."""

    endings: Sequence[int] = ACCEPT, REJECT
    """The targets that a new ending may have."""
    least_gain = 1e-6
    takes_detours = True
    """A shake ends with a move that need not gain."""
    judges_approaches = False
    """Each draft on the way down under a gentler score may become the best, and not just the last."""

    def __init__(self, vocabulary: Vocabulary, budget: Budget) -> None:
        self.vocabulary, self.budget = vocabulary, budget

    def cost(self, draft: Candidate) -> float:
        """In nats, with the price of the draft. It is asked often for the same draft, and charges the budget."""
        raise NotImplementedError

    def gains(self, new: Candidate, old: Candidate) -> bool:
        return self.cost(new) < self.cost(old) - self.least_gain

    def extensions(self, draft: Candidate) -> Iterable[tuple[int, Offers]]:
        """Larger features, each batch for the one with that bit. They come before any move, until one batch gains."""
        return ()

    def neighbourhoods(self, draft: Candidate) -> Iterable[Sequence[Move]]:
        """The moves to try. Each group is tried only if those before it gained nothing."""
        return moves.NEAR, moves.FAR

    def promising(
        self, current: Candidate, neighbours: Sequence[Candidate], offers: Sequence[Offers], barred: Collection[object]
    ) -> Iterator[Sequence[Candidate]]:
        """The neighbours that are worth polishing, with their holes filled, and with no feature of a barred family.

        They come in batches, and the descent asks for no more once one has gained.
        """
        hole = self.vocabulary.hole
        guards = [self.vocabulary.masks(each.kind, guard) for each in offers for guard in each.guards]
        guards = [masks for masks in guards if not self.vocabulary.is_barred(masks[0] | masks[1], barred)]
        filled = (
            replaced(each, hole, *masks)
            for each in neighbours
            for masks in (guards if tested(each) & hole else [(0, 0)])
        )
        yield sorted(dict.fromkeys(map(tidied, filled)), key=self.cost)[: tuning.NEIGHBOURS_TO_POLISH]

    def approaches(self, attempt: int, best: Candidate) -> Sequence[Score]:
        """Gentler scores, under which an attempt descends before it does under this one.

        Even attempts begin near the best draft. Odd ones begin from nothing, and here have some features barred.
        """
        return ()

    def is_worth_a_descent(self, draft: Candidate, best: Candidate) -> bool:
        """Of what came of those."""
        return True

    def patience(self, best: Candidate) -> Patience:
        return Patience(9)
