"""A task as NumPy arrays, with which many environments step at once.

A table with a column for each label doubles with every proposition. So each state is instead the root of a decision
diagram: a node tests one proposition, and a leaf holds the next state and the reward. A leaf leads back to itself, so
that all environments can take the same number of branches, as compiled code needs.
"""

from __future__ import annotations

import io
from collections.abc import Iterable
from typing import Any, NamedTuple

from rmlearn.analysis.outlooks import Outlook, state_outlooks
from rmlearn.formats import machine_limits as limits
from rmlearn.formats.legends import Legend
from rmlearn.model.chances import draws, moves, with_draws_apart
from rmlearn.model.flat import FlatMachine, Transition
from rmlearn.model.guards import Guard, Term
from rmlearn.model.library import Library
from rmlearn.model.states import numbered_states
from rmlearn.model.traces import Outcome, Trace
from rmlearn.model.work import GUARD_BUDGET

_ENDINGS = {Outcome.INCOMPLETE: 0, Outcome.GOAL: 1, Outcome.DEAD_END: 2}
_STEPS_PER_NODE, _STEPS_PER_CASE = 150, 25
"""Dear enough that the budget of an export bounds its memory as well."""


class _Result(NamedTuple):
    state: int
    reward: float
    draws: tuple[tuple[float, float], ...] = ((0, 0), (0, 0))
    """For the goal and for a dead end: the probability that the step ends so by chance instead, and its reward."""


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


def to_npz(library: Library, traces: Iterable[Trace] | None = None) -> bytes:
    """The default task, with its states numbered as the runner numbers them."""
    import numpy as np

    flat, names = numbered_states(with_draws_apart(library)).table(), library.propositions
    nodes = [
        _settled(
            [(term, _result(flat, it, term)) for it in transitions for term in it.when.terms],
            _Result(state, float(flat.machine.idle_reward) if state in flat.stacks else 0.0),
        )
        for state, transitions in enumerate(flat.transitions)
    ]
    tests, branches = _grow(nodes, {name: column for column, name in enumerate(names)})
    level, depth = set(range(len(flat.transitions))), 0
    while level := {child for node in level if nodes[node].cases for child in branches[node]}:
        depth += 1
    limits.check_export(len(names) * max(map(len, names), default=0))  # Every name is padded to the longest.
    more: dict[str, Any] = {}
    if flat.machine.has_chances:
        more["chances"], more["chance_rewards"] = np.array([node.otherwise.draws for node in nodes], float).transpose(
            2, 0, 1
        )
    if traces is not None:
        found = state_outlooks(library, traces, flat.task)
        outlooks = [found.get(state, Outlook()) for state in range(flat.n_states)]
        more["episodes"] = np.array([each.episodes for each in outlooks], np.int64)
        more |= {
            name: np.array([getattr(each, name) for each in outlooks], float) for name in ("success", "steps_to_go")
        }
    np.savez_compressed(
        file := io.BytesIO(),
        propositions=np.array(names, str),
        tests=np.array(tests, np.int32),
        branches=np.array(branches, np.int32),
        depth=np.int32(depth),
        transitions=np.array([node.otherwise.state for node in nodes], np.int32),
        rewards=np.array([node.otherwise.reward for node in nodes], np.float64),
        endings=np.array([_ENDINGS[outcome] for outcome in flat.outcomes], np.int8),
        legend=np.array(_Legend.of(library, propositions=names).text()),
        **more,
    )
    return file.getvalue()


def _result(flat: FlatMachine[Guard], transition: Transition[Guard], term: Term) -> _Result:
    if not flat.machine.has_chances:
        return _Result(transition.target, transition.reward)
    at = flat.library, flat.stacks[transition.source], term.present
    drawn, endings = list(moves(*at))[: len(draws(*at))], []
    for outcome in (Outcome.GOAL, Outcome.DEAD_END):
        own = [(probability, move.reward) for probability, move in drawn if move.outcome is outcome]
        total = sum(probability for probability, _ in own)
        endings.append((total, sum(probability / total * reward for probability, reward in own)))
    return _Result(transition.target, transition.reward, tuple(endings))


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
