"""Assumed steps, which only the agent's behaviour suggests, carried over to another form of a machine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rmlearn.analysis.cases import least_labels
from rmlearn.model import running
from rmlearn.model.flat import MAX_FLAT_STATES
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge
from rmlearn.model.steps import Label


def assumed_edges(library: Library, names: Sequence[str]) -> list[tuple[str, Edge]]:
    """Those of these machines, each with its machine's name."""
    return [(name, edge) for name in names for edge in library.machines[name].edges if edge.assumed]


def with_assumptions_of(old: Library, new: Library, task: str, labels: Sequence[Label] | None) -> Library:
    """The two must be equivalent on the labels. An edge without a call is assumed if a step that it stands for is."""
    if not assumed_edges(old, old.below([task])):
        return new
    # Where several things happen on one step, it would not be clear which of them is the assumed one.
    labels = least_labels(old, [task]) if labels is None else labels
    a, b = (running.Position(library, running.start(library, task)) for library in (old, new))
    pairs, met, marked = [(a, b)], {(a.stack, b.stack)}, set[tuple[str, Edge]]()
    for a, b in pairs:
        for label in labels:
            (_, after_a, by_a), (_, after_b, by_b) = a[label], b[label]
            if any(edge.assumed for edge in by_a.values()):
                marked.update((frame.machine, edge) for frame, edge in by_b.items() if edge.call is None)
            if after_a is None or after_b is None or len(met) > MAX_FLAT_STATES:
                continue
            if (stacks := (after_a.stack, after_b.stack)) not in met:
                met.add(stacks)
                pairs.append((after_a, after_b))
    machines = dict(new.machines)
    for name in {name for name, _ in marked if new.machines[name] != old.machines.get(name)}:
        edges = (replace(edge, assumed=(name, edge) in marked) for edge in machines[name].edges)
        machines[name] = replace(machines[name], edges=tuple(edges))
    return replace(new, machines=machines)
