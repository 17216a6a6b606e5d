"""Episodes of a machine with chances. Each is planned as if its draws were settled, and then they are really made."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import cycle
from random import Random

from rmlearn.model import chances, running
from rmlearn.model.library import Library
from rmlearn.model.traces import Outcome, Trace

_CHANCE_OF_ANOTHER_TRY = 0.7
"""After a planned ending that fails. So some episodes succeed at a later try, and some are left unfinished."""


def drawn_traces(
    library: Library, task: str, planned: Callable[[Library], Iterator[Trace]], rng: Random
) -> Iterator[Trace]:
    """Plans with good luck, bad luck and none take turns, so that every edge is tried."""
    machine = library.machines[task]
    lucks = {machine.ending_of(edge) for edge in machine.edges if edge.chance}
    lucks |= {Outcome.INCOMPLETE for edge in machine.edges if not edge.chance}
    plans = [planned(chances.with_draws_settled(library, luck)) for luck in sorted(lucks)]
    return (_played(library, task, next(each), rng) for each in cycle(plans))


def _played(library: Library, task: str, plan: Trace, rng: Random) -> Trace:
    labels, rewards = list(plan.labels), list[float]()
    move = running.Move(running.start(library, task), 0, Outcome.INCOMPLETE)
    for label in labels:
        weights, moves = zip(*chances.moves(library, move.stack, label), strict=True)
        [move] = rng.choices(moves, weights)
        rewards.append(move.reward)
        if move.outcome is not Outcome.INCOMPLETE:
            break
        if len(rewards) == len(labels) and len(moves) > 1 and rng.random() < _CHANCE_OF_ANOTHER_TRY:
            labels.append(label)
    pays = library.machines[task].has_own_rewards
    return Trace(labels[: len(rewards)], move.outcome, task, rewards if pays else None)
