"""Which traces take which edges. An edge that few take rests on little evidence."""

from __future__ import annotations

from collections.abc import Iterable

from rmlearn.model import chances, running
from rmlearn.model.library import Library
from rmlearn.model.traces import Origin, Trace

EdgeKey = tuple[str, int]
"""A machine's name, and an index into its `edges`."""


def edge_support(library: Library, traces: Iterable[tuple[str, Trace]]) -> dict[EdgeKey, list[Origin]]:
    """Each trace comes with its task, and also counts for the edges that it takes in that task's callees."""
    machines = library.machines
    indices = {(name, id(edge)): index for name in machines for index, edge in enumerate(machines[name].edges)}
    found: dict[EdgeKey, list[Origin]] = {(name, n): [] for name in machines for n in range(len(machines[name].edges))}
    starts = {name: running.Position(library, running.start(library, name)) for name in machines}
    for task, trace in traces:
        assert trace.origin is not None
        position, used = starts[task], set()
        for step, label in enumerate(trace.labels, 1):
            _, onward, edges = position[label]
            if step == len(trace.labels) and machines[task].has_chances:
                edges = chances.edges_taken(library, position.stack, label, trace.outcome)
            for (name, _), edge in edges.items():
                used.add((name, indices[name, id(edge)]))
            if onward is None:
                break
            position = onward
        for key in used:
            found[key].append(trace.origin)
    return found
