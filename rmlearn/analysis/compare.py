"""Whether two machines give the same outcomes and rewards on every trace, and if not, a shortest that shows it."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from rmlearn.analysis.cases import Cases, joint_cases
from rmlearn.analysis.counted_differences import PairSearch, with_common_names
from rmlearn.analysis.possibility import Possibility
from rmlearn.analysis.witnesses import distinct_labels, plainness
from rmlearn.model import chances, running
from rmlearn.model.branching import TooLarge
from rmlearn.model.errors import InputError
from rmlearn.model.flat import MAX_FLAT_STATES
from rmlearn.model.guards import Term
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library, require_library
from rmlearn.model.running import Taken
from rmlearn.model.situations import Product
from rmlearn.model.stacks import Stack, Top
from rmlearn.model.steps import Label, Step
from rmlearn.model.traces import REWARD_TOLERANCE, Outcome


class Verdict(NamedTuple):
    """What one machine makes of the last step of a trace. `stack` is where it read that step."""

    task: str
    stack: Stack
    outcome: Outcome
    reward: float
    chances: Mapping[Outcome, float]
    """Of each outcome that the step can have. `outcome` is the likeliest."""


@dataclass(frozen=True)
class Difference:
    """The machines agree on every step of `trace` but the last, and if it `is_shortest`, on every shorter trace."""

    trace: tuple[Label, ...]
    a: Verdict
    b: Verdict
    is_shortest: bool = True
    """False only where counters take too many values to go through them all."""


@dataclass(frozen=True)
class Comparison:
    """`tasks` holds the pairs of tasks compared, and `differences` one for each pair that differs, shortest first."""

    tasks: Sequence[tuple[str, str]]
    differences: Sequence[Difference]

    @property
    def equivalent(self) -> bool:
        return not self.differences

    @property
    def trace(self) -> tuple[Label, ...] | None:
        """A shortest trace on which the machines differ."""
        return self.differences[0].trace if self.differences else None

    def __bool__(self) -> bool:
        return self.equivalent


def compare(
    a: Library,
    b: Library,
    *,
    task: str | None = None,
    labels: Iterable[Step] | None = None,
    reward_tolerance: float = 0,
    chance_tolerance: float = 0,
) -> Comparison:
    """Compare outcomes and rewards exactly, on all traces or on those made of `labels`.

    Without `task` it compares the roots, whatever their names, or if one is missing the tasks in common.
    Each step's rewards may differ by `reward_tolerance`, so with infinity only outcomes count. Its chances
    of each outcome may differ by `chance_tolerance`.
    """
    require_library(a)
    require_library(b)
    tolerance = Leniency(reward_tolerance=reward_tolerance).reward_tolerance
    if not 0 <= chance_tolerance <= 1:
        raise InputError(f"the chance tolerance must be from 0 to 1, not {chance_tolerance:g}")
    a, b = map(chances.with_draws_apart, (a, b))
    pairs = _paired_tasks(a, b, task)
    alphabet = None if labels is None else _told_apart(distinct_labels(labels), {*a.propositions, *b.propositions})
    possible = Possibility((a, [x for x, _ in pairs]), (b, [y for _, y in pairs]))
    search = _Search(Cases(a, alphabet, possible), Cases(b, alphabet, possible), tolerance, chance_tolerance)
    numbers: dict[Hashable, int] = {}
    found = []
    for x, y in pairs:
        if a.counters_of([x]) or b.counters_of([y]):
            found.append(_difference_with_counters(a, x, b, y, alphabet, tolerance))
        elif _shape(a, x, numbers) != _shape(b, y, numbers):
            found.append(search.difference(x, y))
    return Comparison(pairs, sorted(filter(None, found), key=lambda difference: len(difference.trace)))


def _difference_with_counters(
    a: Library, x: str, b: Library, y: str, labels: Sequence[Label] | None, tolerance: float
) -> Difference | None:
    for library, task in ((a, x), (b, y)):
        chances.refuse_chances(library, [task], "Comparing with a machine that has counters")
    labels = labels and list(dict.fromkeys(a.counters.plain(b.counters.plain(labels))))
    if _agree_on_any_comparisons(a, x, b, y, labels, tolerance):
        return None
    ours, theirs, margin = Product(a, x), Product(b, y), tolerance + REWARD_TOLERANCE
    possible = Possibility((a, [x]), (b, [y]))
    if (found := PairSearch(ours, theirs, labels, possible, margin).difference()) is None:
        return None
    return Difference(
        found.trace, _verdict_after(a, x, found.trace), _verdict_after(b, y, found.trace), found.is_shortest
    )


def _agree_on_any_comparisons(
    a: Library, x: str, b: Library, y: str, labels: Sequence[Label] | None, tolerance: float
) -> bool:
    """Then they agree on those that episodes give, however many values the counters can take."""
    numbers: dict[Hashable, int] = {}
    read = a.read_by([x]) | b.read_by([y])
    if not (ours := with_common_names(a, x, labels, numbers)) or not (
        theirs := with_common_names(b, y, labels, numbers)
    ):
        return a.select(x) == b.select(y)
    if _shape(ours, x, numbers) == _shape(theirs, y, numbers):
        return True
    within = [Term(label & read, read - label) for label in labels or ()]
    possible = Possibility((ours, [x]), (theirs, [y]), within=within)
    with suppress(TooLarge):
        return not _Search(Cases(ours, None, possible), Cases(theirs, None, possible), tolerance, 0).difference(x, y)
    return False


def _verdict_after(library: Library, task: str, trace: Sequence[Label]) -> Verdict:
    stack, (*before, last) = running.start(library, task), library.counters_of([task]).labels(trace)
    for label in before:
        stack = running.step(library, stack, label).stack
    return _verdict(library, task, stack, last)


def _paired_tasks(a: Library, b: Library, task: str | None) -> list[tuple[str, str]]:
    if task is not None:
        for side, library in (("first", a), ("second", b)):
            if task not in library.machines:
                raise InputError(f"the {side} has no machine for the task {task!r}, only for {library.names}")
        return [(task, task)]
    if a.default_task is not None and b.default_task is not None:
        return [(a.default_task, b.default_task)]
    # Parts that were invented apart may share a name by chance.
    if common := sorted(set(a.tasks) & set(b.tasks)):
        return [(name, name) for name in common]
    raise InputError(f"no task is in common: the first has {a.names}, and the second has {b.names}")


def _told_apart(labels: Sequence[Label], propositions: set[str]) -> list[Label]:
    """Of the labels that agree on these propositions, the first."""
    kept: dict[Label, Label] = {}
    for label in labels:
        kept.setdefault(label & propositions, label)
    return list(kept.values())


def _shape(library: Library, task: str, numbers: dict[Hashable, int]) -> Hashable:
    """Tasks that are written alike need no search, however many states their calls unfold to.

    Machines are known by their shapes, numbered in `numbers`, so what invented parts are named does not matter.
    """
    shapes: dict[str, int] = {}
    for name in library.below([task]):
        machine = library.machines[name]
        edges = frozenset(
            (edge.source, edge.target, edge.guard, edge.reward, frozenset(map(shapes.__getitem__, edge.callees)))
            for edge in machine.edges
        )
        in_order = machine.edges if machine.has_chances else ()
        shape = machine.initial, machine.accepting, machine.rejecting, edges, in_order
        shapes[name] = numbers.setdefault(shape, len(numbers))
    return shapes[task], library.machines[task].idle_reward, library.machines[task].tariff


class _Visit(NamedTuple):
    a: Stack
    b: Stack
    label: Label = frozenset()
    before: _Visit | None = None

    def trace(self) -> list[Label]:
        visit, labels = self, []
        while visit.before is not None:
            labels.append(visit.label)
            visit = visit.before
        return labels[::-1]


def _verdict(library: Library, task: str, stack: Stack, label: Label) -> Verdict:
    found = chances.chances(library, stack, label)
    move = chances.step(library, stack, label, max(found, key=found.__getitem__))
    return Verdict(task, stack, move.outcome, move.reward, found)


def _too_large(task: str, cause: str, visit: _Visit) -> TooLarge:
    agreement = f". They agree on all traces of up to {len(visit.trace())} steps" if visit.before else ""
    return TooLarge(f"{task!r} is too large to compare: {cause}{agreement}")


class _Search:
    """Hopcroft and Karp's test, breadth first.

    A pair of positions is skipped if earlier pairs link them. Whatever tells it apart tells one of those apart no
    later, so the first difference is a shortest, and there are fewer visits than the two machines have states.
    Rewards that are each close to the next need not be close, so with a tolerance only a repeated pair is skipped.
    """

    def __init__(self, a: Cases, b: Cases, tolerance: float, chance_tolerance: float) -> None:
        self._a, self._b, self._margin = a, b, tolerance + REWARD_TOLERANCE
        self._chance_margin = chance_tolerance + REWARD_TOLERANCE
        self._is_transitive = tolerance in (0, math.inf) and not chance_tolerance
        self._steps = cache(self._plainest_steps)

    def difference(self, task_a: str, task_b: str) -> Difference | None:
        from networkx.utils import UnionFind

        a, b = self._a.library, self._b.library
        visits = [_Visit(running.start(a, task_a), running.start(b, task_b))]
        linked, has_chances = UnionFind(), a.machines[task_a].has_chances or b.machines[task_b].has_chances
        linked.union(*self._keys(visits[0].a, visits[0].b))
        for visit in visits:
            try:
                steps = self._steps(visit.a[-1], visit.b[-1])
            except TooLarge as error:
                raise _too_large(task_a, error.cause, visit) from None
            for label, by_a, by_b in steps:
                x, y = running.follow(a, visit.a, by_a), running.follow(b, visit.b, by_b)
                if has_chances or x.outcome is not y.outcome or abs(x.reward - y.reward) > self._margin:
                    if self._differ(visit, label):
                        verdicts = _verdict(a, task_a, visit.a, label), _verdict(b, task_b, visit.b, label)
                        return Difference((*visit.trace(), label), *verdicts)
                    if any(
                        Outcome.INCOMPLETE not in chances.chances(*at, label) for at in ((a, visit.a), (b, visit.b))
                    ):
                        continue
                ours, theirs = self._keys(x.stack, y.stack)
                if x.outcome is Outcome.INCOMPLETE and linked[ours] != linked[theirs]:
                    linked.union(ours, theirs)
                    visits.append(_Visit(x.stack, y.stack, label, visit))
            if len(visits) > 2 * MAX_FLAT_STATES:
                cause = f"made flat, it would have more than {MAX_FLAT_STATES} states in one of the two"
                if not self._is_transitive:
                    cause = f"traces reach more than {2 * MAX_FLAT_STATES} pairs of states"
                raise _too_large(task_a, cause, visit)
        return None

    def _differ(self, visit: _Visit, label: Label) -> bool:
        """In the chance of an outcome, or in the mean reward for one that both can have."""
        sides = (self._a.library, visit.a), (self._b.library, visit.b)
        ours, theirs = (list(chances.moves(*side, label)) for side in sides)
        for outcome in Outcome:
            x, y = ([(p, move.reward) for p, move in moves if move.outcome is outcome] for moves in (ours, theirs))
            p, q = (sum(p for p, _ in each) for each in (x, y))
            if abs(p - q) > self._chance_margin:
                return True
            if x and y and abs(sum(w / p * paid for w, paid in x) - sum(w / q * paid for w, paid in y)) > self._margin:
                return True
        return False

    def _keys(self, a: Stack, b: Stack) -> tuple[Hashable, Hashable]:
        """The two positions as elements to link. With a tolerance each pair has its own, so no links form chains."""
        return (("a", a), ("b", b)) if self._is_transitive else (("a", a, b), ("b", a, b))

    def _plainest_steps(self, at_a: Top, at_b: Top) -> list[tuple[Label, Taken, Taken]]:
        return sorted(joint_cases(self._a, at_a, self._b, at_b), key=lambda step: plainness(step[0]))
