"""Replaying traces on a machine with chances: how likely they were, and whether the chances come true."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial

from rmlearn.analysis.likelihood import Draws, Likelihood, Unexplained, mixed
from rmlearn.model import chances, running
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.machines import Count
from rmlearn.model.stacks import Stack
from rmlearn.model.steps import Label
from rmlearn.model.trace_order import in_own_order, place_in_the_files
from rmlearn.model.traces import Outcome, Trace

_Steps = Counter[tuple[Stack, Label, Outcome]]
"""How often each label was read in each position, by how that step left the episode."""
_LastSteps = Counter[tuple[Stack | None, Label, Outcome]]
"""The same for the steps on which traces stop. The position is None if the machine had ended before."""


def outcomes_by_step(trace: Trace) -> list[Outcome]:
    return [*[Outcome.INCOMPLETE] * (len(trace.labels) - 1), trace.outcome][: len(trace.labels)]


def likelihood_of_chances(library: Library, task: str, traces: Sequence[Trace], leniency: Leniency) -> Likelihood:
    traces = [trace for trace in in_own_order(traces) if trace.labels]
    usual, steps, last_steps = _baseline(traces), _Steps(), _LastSteps()
    moves = cache(lambda stack, label: list(chances.moves(library, stack, label)))
    total = of_baseline = 0.0
    unexplained = []
    for trace in traces:
        stack, outcomes, by_step = running.start(library, task), outcomes_by_step(trace), []
        for step, (label, outcome) in enumerate(zip(trace.labels, outcomes, strict=True)):
            steps[stack, label, outcome] += 1
            possible = [each for each in moves(stack, label) if each[1].outcome is outcome]
            if trace.rewards and not (outcome is Outcome.GOAL and leniency.shrinking_prize):
                by_step.append(sum(p for p, move in possible if leniency.accepts(trace.rewards[step], move.reward)))
            else:
                by_step.append(sum(p for p, _ in possible))
            if not possible or outcome is not Outcome.INCOMPLETE or step + 1 == len(outcomes):
                break
            stack = possible[0][1].stack
        baseline = math.prod(map(usual, trace.labels, outcomes))
        total += math.log(mixed(math.prod(by_step), baseline))
        of_baseline += math.log(mixed(baseline, baseline))
        if not all(by_step):
            unexplained.append(Unexplained(trace.origin, trace.outcome, by_step.index(0) + 1, len(outcomes), 0))
        last_steps[stack if len(by_step) == len(outcomes) else None, trace.labels[-1], trace.outcome] += 1
    unexplained.sort(key=lambda each: place_in_the_files(each.origin))
    of_outcomes, uncertainty = _of_the_outcomes(library, steps, last_steps)
    found = total, of_baseline, of_outcomes + uncertainty, tuple(unexplained), 1, uncertainty
    return Likelihood(*found, draws=_draws(library, task, steps, usual))


def _of_the_outcomes(library: Library, steps: _Steps, last_steps: _LastSteps) -> tuple[float, float]:
    """Their log-likelihood, given where each trace stops, and what their shares alone would leave open.

    A trace that stops without an ending was cut off. That has a rate of its own after a draw, as when there is one try.
    """
    chances_at = cache(lambda stack, label: chances.chances(library, stack, label) if stack else {})
    going_on, cut_off, shares = Counter[bool](), Counter[bool](), Counter[Outcome]()
    for counted, tally in ((steps, going_on), (last_steps, cut_off)):
        for (stack, label, outcome), count in counted.items():
            tally[len(chances_at(stack, label)) > 1] += count * (outcome is Outcome.INCOMPLETE)
    for (*_, outcome), count in last_steps.items():
        shares[outcome] += count
    total = uncertainty = 0.0
    for (stack, label, outcome), count in last_steps.items():
        is_a_draw, share = len(weights := dict(chances_at(stack, label))) > 1, shares[outcome] / shares.total()
        if Outcome.INCOMPLETE in weights:
            weights[Outcome.INCOMPLETE] *= cut_off[is_a_draw] / max(1, going_on[is_a_draw])
        total += count * math.log(mixed(weights.get(outcome, 0) and weights[outcome] / sum(weights.values()), share))
        uncertainty -= count * math.log(share)
    return total, uncertainty


def _baseline(traces: Sequence[Trace]) -> Callable[[Label, Outcome], float]:
    """The chance of a step's outcome, knowing only whether it is marked as the last.

    Many logs close each run with a step such as `end`. Reading that is no feat, so the baseline does it too.
    """
    endings: dict[str, set[Outcome]] = {}
    steps = Counter(step for trace in traces for step in zip(trace.labels, outcomes_by_step(trace), strict=True))
    for label, outcome in steps:
        for name in label:
            endings.setdefault(name, set()).add(outcome)
    marks = {name for name, outcomes in endings.items() if outcomes == {Outcome.GOAL, Outcome.DEAD_END}}
    counts = {is_plain: Counter[Outcome]() for is_plain in (False, True)}
    for (label, outcome), count in steps.items():
        counts[marks.isdisjoint(label)][outcome] += count
    return cache(lambda label, outcome: (own := counts[marks.isdisjoint(label)])[outcome] / own.total())


def _draws(library: Library, task: str, steps: _Steps, usual: Callable[[Label, Outcome], float]) -> tuple[Draws, ...]:
    machine = library.machines[task]
    taken, tries, expected = Counter[int](), Counter[int](), defaultdict[int, float](float)
    for (stack, label, outcome), count in steps.items():
        left, chance = 1.0, partial(usual, label)
        for edge in chances.draws(library, stack, label):
            ending = machine.ending_of(edge)
            tries[id(edge)] += count
            expected[id(edge)] += count * min(1, chance(ending) / left)
            if ending is outcome:
                taken[id(edge)] += count
                break
            left = max(left - chance(ending), math.ulp(1))
    tried = ((edge, id(edge)) for edge in machine.edges if tries[id(edge)])
    return tuple(Draws(edge, Count(taken[key], tries[key]), expected[key] / tries[key]) for edge, key in tried)
