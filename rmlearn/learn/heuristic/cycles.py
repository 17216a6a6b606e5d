"""A guess for tasks whose state is a few independent counts, some of which wrap round, as toggles and dials do.

Every such event changes the state, and none is progress by itself, so the other searches have no gradient to follow.
What the goals' counts have in common is plain to see, though, and the machine is the product of those counters.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.heuristic.proposer import Request
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, Candidate, renumbered
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import Entry, RuleWriter, Table
from rmlearn.model.traces import Outcome

_LONGEST_CYCLE = 6
_GOALS_THAT_SHOW_A_CYCLE = 8
"""Each would be at the wrong place in it at least half of the time, if it did not count."""
_WORDS = 1000
"""A spread of so many shows which counters matter."""
_WORK_PER_STEP = 5


class _Counter(NamedTuple):
    """Of the steps that hold a proposition. It is ready at `wanted`, and wraps round at `cycle` or else stays there."""

    name: str
    wanted: int
    cycle: int | None = None

    @property
    def states(self) -> int:
        return self.cycle or self.wanted + 1

    def after(self, count: int) -> int:
        return count % self.cycle if self.cycle else min(count, self.wanted)


def propose_cycles(request: Request, budget: Budget) -> Iterator[Candidate]:
    problem, sample = request.problem, request.problem.sample
    if not sample.goals or not (last := reduce(and_, (sample.alphabet[goal[-1]] for goal in sample.goals))):
        return
    at_goals, elsewhere = _counts(sample, last, budget)
    options_left, chosen = list(_shared_by(at_goals, sample.propositions)), list[_Counter]()
    # Counters of one task tend to be alike, so a cycle that one of them shows plainly is taken for the others too.
    cycles = {each.cycle for each in options_left if _is_no_coincidence(each, at_goals)}
    for each in sorted(options_left, key=lambda each: -each.states):
        if each in options_left and each.cycle in cycles:
            chosen.append(each)
            elsewhere = [n for n in elsewhere if each.after(n[each.name]) == each.wanted]
            options_left = [other for other in options_left if other.name != each.name]
    while elsewhere and options_left:
        budget.charge(len(options_left) * len(elsewhere))
        unexplained = {each: [n for n in elsewhere if each.after(n[each.name]) == each.wanted] for each in options_left}
        chosen.append(best := min(unexplained, key=lambda each: (len(unexplained[each]), each.states)))
        elsewhere, options_left = unexplained[best], [each for each in options_left if each.name != best.name]
    is_small = math.prod(each.states for each in chosen) <= tuning.MOST_STATES_TO_UNFOLD
    if not elsewhere and is_small and any(each.cycle for each in chosen):
        rows = _product(chosen, last, problem, budget)
        if problem.tolerates(candidate := renumbered(RuleWriter(problem, budget).rules(rows)), budget):
            yield candidate


def _counts(sample: Sample, last: frozenset[str], budget: Budget) -> tuple[list[Counter[str]], list[Counter[str]]]:
    """Before each step that holds all that the goals' last steps do: where it is the goal, and where it is not."""
    at_goals, elsewhere = list[Counter[str]](), list[Counter[str]]()
    for word in sample.words[:: len(sample.words) // _WORDS + 1]:
        budget.check()
        budget.charge(_WORK_PER_STEP * len(word.letters))
        counts = Counter[str]()
        for step, label in enumerate(map(sample.alphabet.__getitem__, word.letters), 1):
            outcome = word.outcome if step == len(word.letters) else Outcome.INCOMPLETE
            if last <= label and outcome is not Outcome.DEAD_END:
                (at_goals if outcome is Outcome.GOAL else elsewhere).append(counts.copy())
            for name in label:
                counts[name] += 1
    return at_goals, elsewhere


def _shared_by(goals: Sequence[Counter[str]], names: Sequence[str]) -> Iterator[_Counter]:
    for name in names if goals else ():
        counts = {goal[name] for goal in goals}
        if min(counts):
            yield _Counter(name, min(counts))
        for cycle in range(2, _LONGEST_CYCLE + 1):
            if len(counts) > 1 == len({count % cycle for count in counts}):
                yield _Counter(name, min(counts) % cycle, cycle)


def _is_no_coincidence(counter: _Counter, goals: Sequence[Counter[str]]) -> bool:
    """Many goals went round it more or less often than most, so it counts even if no failure shows that."""
    counts = Counter(goal[counter.name] for goal in goals)
    return bool(counter.cycle) and len(goals) - max(counts.values()) >= _GOALS_THAT_SHOW_A_CYCLE


def _product(counters: Sequence[_Counter], last: frozenset[str], problem: Problem, budget: Budget) -> Table:
    sample, ready, states = problem.sample, tuple(each.wanted for each in counters), [(0,) * len(counters)]
    names = last.union(sample.deadly, (each.name for each in counters))
    shown = {letter: label & names for letter, label in enumerate(sample.alphabet) if not problem.ignores(letter)}
    number, rows = {states[0]: 0}, []
    for state in states:
        budget.check()
        budget.charge(_WORK_PER_STEP * len(shown))
        entries = {}
        for label in dict.fromkeys(shown.values()):
            after = tuple(each.after(n + (each.name in label)) for each, n in zip(counters, state, strict=True))
            if number.setdefault(after, len(states)) == len(states):
                states.append(after)
            is_goal, is_deadly = state == ready and last <= label, not label.isdisjoint(sample.deadly)
            entries[label] = Entry(None, REJECT if is_deadly else ACCEPT if is_goal else number[after])
        rows.append({letter: entries[label] for letter, label in shown.items()})
    return rows
