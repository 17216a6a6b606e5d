"""A task as NumPy arrays, with which many environments step at once.

A table with a column for each label doubles with every proposition. So each state is instead the root of a decision
diagram: a node tests one proposition, and a leaf holds the next state and the reward. A leaf leads back to itself, so
that all environments can take the same number of branches, as compiled code needs.
"""

from __future__ import annotations

import io
from typing import NamedTuple

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.legends import Legend
from rmlearn.model.guards import Term
from rmlearn.model.library import Library
from rmlearn.model.states import numbered_states
from rmlearn.model.traces import Outcome
from rmlearn.model.work import GUARD_BUDGET

_ENDINGS = {Outcome.INCOMPLETE: 0, Outcome.GOAL: 1, Outcome.DEAD_END: 2}
_STEPS_PER_NODE, _STEPS_PER_CASE = 150, 25
"""Dear enough that the budget of an export bounds its memory as well."""

_Result = tuple[int, float]
"""The next state, and the reward."""


class _Node(NamedTuple):
    """The conjunctions that may still hold, less the literals that are known to, and the result if none does."""

    cases: tuple[tuple[Term, _Result], ...]
    otherwise: _Result

    def given(self, name: str, value: bool) -> _Node:
        left = []
        for term, result in self.cases:
            if name not in (term.absent if value else term.present):
                if name in (term.present if value else term.absent):
                    term = Term(term.present - {name}, term.absent - {name})
                left.append((term, result))
        return _settled(left, self.otherwise)


class _Legend(Legend):
    propositions: tuple[str, ...] = ()
    """NumPy's own strings lose any NUL at their end."""


def to_npz(library: Library) -> bytes:
    """The default task, with its states numbered as the runner numbers them."""
    import numpy as np

    flat, names = numbered_states(library).table(), library.propositions
    nodes = [
        _settled(
            [(term, (it.target, it.reward)) for it in transitions for term in it.when.terms],
            (state, float(flat.machine.idle_reward) if state in flat.stacks else 0.0),
        )
        for state, transitions in enumerate(flat.transitions)
    ]
    tests, branches = _grow(nodes, {name: column for column, name in enumerate(names)})
    level, depth = set(range(len(flat.transitions))), 0
    while level := {child for node in level if nodes[node].cases for child in branches[node]}:
        depth += 1
    limits.check_export(len(names) * max(map(len, names), default=0))  # Every name is padded to the longest.
    np.savez_compressed(
        file := io.BytesIO(),
        propositions=np.array(names, str),
        tests=np.array(tests, np.int32),
        branches=np.array(branches, np.int32),
        depth=np.int32(depth),
        transitions=np.array([node.otherwise[0] for node in nodes], np.int32),
        rewards=np.array([node.otherwise[1] for node in nodes], np.float64),
        endings=np.array([_ENDINGS[outcome] for outcome in flat.outcomes], np.int8),
        legend=np.array(_Legend.of(library, propositions=names).text()),
    )
    return file.getvalue()


def _settled(cases: list[tuple[Term, _Result]], otherwise: _Result) -> _Node:
    """Edges exclude each other, so a conjunction that is known to hold decides."""
    for term, result in cases:
        if not term.present and not term.absent:
            return _Node((), result)
    return _Node(tuple(cases), otherwise)


def _grow(nodes: list[_Node], columns: dict[str, int]) -> tuple[list[int], list[list[int]]]:
    """Add all that lies below these nodes, each node once. Returns each one's test and its two branches."""
    number = {node: n for n, node in enumerate(nodes)}
    tests, branches = [], []
    for n, node in enumerate(nodes):
        if not node.cases:
            tests.append(0)
            branches.append([n, n])
            continue
        sizes = [len(term.present) + len(term.absent) for term, _ in node.cases]
        if budget := GUARD_BUDGET.get():
            budget.spend(_STEPS_PER_NODE + _STEPS_PER_CASE * len(sizes) + sum(sizes))
        # Finishing with the shortest conjunction first leaves few different remainders.
        name = next(iter(node.cases[sizes.index(min(sizes))][0].literals))
        tests.append(columns[name])
        branches.append([])
        for child in (node.given(name, False), node.given(name, True)):
            branches[n].append(number.setdefault(child, len(nodes)))
            if branches[n][-1] == len(nodes):
                nodes.append(child)
    return tests, branches
