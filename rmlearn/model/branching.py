"""All that one step can do in a position, over all labels: each set of edges that a label can take, with its guard."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from rmlearn.model import running
from rmlearn.model.errors import InputError
from rmlearn.model.guards import TRUE, Guard
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge
from rmlearn.model.running import Taken
from rmlearn.model.stacks import Fork, Frame, Top, running_frames

MAX_FORK_CASES = 2_500
"""One label may move any subset of k branches. That makes 2^k cases in a state, and 3^k in all the states after it."""

_Undecided = tuple[tuple[Frame, bool], ...]
"""The frames that still have to read the label, and whether each must take an edge."""


class TooLarge(InputError):
    """There are too many states or cases to go through them all."""


class Branching:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._options = cache(self._options_at)

    def cases(self, top: Top) -> list[tuple[Taken, Guard]]:
        """Those with the fewest edges come first, and staying idle is left out. No two hold on the same label.

        Once a machine rejects, it does not matter what the others do, so their edges may be missing.
        """
        found: list[tuple[Taken, Guard]] = []
        is_forked = isinstance(top, Fork)
        for taken, guard in self._search(tuple((frame, not is_forked) for frame in running_frames(top))):
            found.append((taken, guard))
            if len(found) > MAX_FORK_CASES and (is_forked or any(len(e.callees) > 1 for e in taken.values())):
                raise TooLarge(
                    f"{top.machine!r} runs so many machines side by side that one step can go more than "
                    f"{MAX_FORK_CASES} ways"
                )
        return sorted(found, key=lambda case: len(case[0]))

    def _search(self, frames: _Undecided) -> Iterator[tuple[Taken, Guard]]:
        """Depth first, deciding one frame at a time. A callee's first edge applies only within its callers' guards."""
        open_cases: list[tuple[dict[Frame, Edge], tuple[Frame, ...], Guard, _Undecided | None]]
        open_cases = [({}, (), TRUE, frames)]
        while open_cases:
            taken, idle, context, undecided = open_cases.pop()
            if not undecided:
                if taken:
                    yield taken, context
                continue
            (frame, must_move), rest = undecided[0], undecided[1:]
            if frame in taken or frame in idle:
                if frame in taken or not must_move:
                    open_cases.append((taken, idle, context, rest))
                continue
            for edge, when, started in self._options(frame, must_move):
                if guard := context & when:
                    if edge is None:
                        open_cases.append((taken, (*idle, frame), guard, rest))
                    else:
                        onward = None if started is None else started + rest
                        open_cases.append((taken | {frame: edge}, idle, guard, onward))

    def _options_at(self, frame: Frame, must_move: bool) -> list[tuple[Edge | None, Guard, _Undecided | None]]:
        """Last first: each edge or none, when it applies, and the callees that it starts, or None if it rejects."""
        library, machine = self._library, self._library.machines[frame.machine]
        options: list[tuple[Edge | None, Guard, _Undecided | None]] = []
        for edge in machine.outgoing[frame.state]:
            is_alone = len(edge.callees) < 2
            started = tuple((running.initial_frame(library, callee), is_alone) for callee in edge.callees)
            rejects = edge.call is None and edge.target == machine.rejecting
            options.append((edge, edge.guard if is_alone else library.trigger(edge), None if rejects else started))
        if not must_move:
            moving = (term for edge in machine.outgoing[frame.state] for term in library.trigger(edge).terms)
            options.append((None, TRUE - Guard(tuple(moving)), ()))
        return options[::-1]
