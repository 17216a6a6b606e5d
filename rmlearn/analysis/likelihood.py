"""Replaying a belief on traces from unreliable detectors. Nothing here knows how the machine was found."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from rmlearn.model.belief import UncertainMachine
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.trace_order import in_own_order, place_in_the_files
from rmlearn.model.traces import Origin, Outcome, Trace

_STRAYS = 0.01
"""The share of traces that are taken to follow the baseline, so that one impossible trace does not decide all."""
_SLACK_FOR_OUTCOMES = 10.0
"""In nats. Where nearly all traces end alike, a true machine can do this much worse than their shares by chance."""
_FAVOURS = 3, 9, 27
"""Detectors do not know that the agent is after the next step. Over many, their doubts would bury a true machine."""
_DISFAVOURS = 1 / 3, 1 / 9
"""Where labels last, one begins far less often than it holds, so a lone detection is more often false than it seems."""
_TRACES_TO_CHOOSE_BY, _CLEAR_GAIN = 100, 20.0
"""Each favour must gain so many nats on so many traces. So a short task's probabilities are left as they are."""


class Unexplained(NamedTuple):
    """A trace that the baseline makes a hundred times likelier. A true machine leaves at most 1% of traces so."""

    origin: Origin | None
    outcome: Outcome
    step: int
    """The one, counted from 1, that surprised the machine most."""
    steps: int
    chance: float
    """That the machine gave to what happened on that step, its reward included."""

    def __str__(self) -> str:
        happened = f"says {self.outcome}" if self.step == self.steps else "goes on"
        where = f"{self.origin}: step {self.step} of {self.steps}"
        return f"{where}: the trace {happened}, which the machine gives a chance of {self.chance:.2g}"


@dataclass(frozen=True)
class Likelihood:
    """In nats, of each trace's outcome on its last step and none before."""

    log_likelihood: float
    baseline: float
    """The same if every step had the same chance of each ending, whatever its label."""
    gain_on_outcomes: float
    """Over the outcomes' shares, if it is given when each trace stops. Shuffled outcomes make it negative."""
    unexplained: tuple[Unexplained, ...]
    favour: float
    """By how much the odds of steps towards the goal were multiplied: more for an agent that seeks them out."""
    uncertainty: float
    """What the outcomes' shares leave open, and so the most that the gain on outcomes could be."""
    misfit: str | None = None
    """Why `fit` did not keep a machine that beats the baseline by more than its price."""

    @property
    def beats_the_baseline(self) -> bool:
        return self.log_likelihood > self.baseline and self.gain_on_outcomes > -_SLACK_FOR_OUTCOMES


class Baseline:
    def __init__(self, traces: Sequence[Trace]) -> None:
        self.outcomes = Counter(trace.outcome for trace in traces if trace.labels)
        steps = max(1, sum(len(trace.labels) for trace in traces))
        self._chances = {outcome: self.outcomes[outcome] / steps for outcome in Outcome}
        self.cut_off = self._chances.pop(Outcome.INCOMPLETE)
        """The chance that a trace stops on a step without an ending."""
        self._chances[Outcome.INCOMPLETE] = 1 - (self.outcomes.total() - self.outcomes[Outcome.INCOMPLETE]) / steps

    def chance(self, steps: int, outcome: Outcome) -> float:
        return self._chances[Outcome.INCOMPLETE] ** (steps - 1) * self._chances[outcome] if steps else 1.0


def mixed(chance: float, baseline: float) -> float:
    """A trace's probability, given the machine's and the baseline's."""
    return max((1 - _STRAYS) * chance + _STRAYS * baseline, math.ulp(0))


def likelihood(library: Library, task: str, traces: Sequence[Trace], leniency: Leniency) -> Likelihood:
    """Traces with probabilities are read by those. Plain labels are weighed by the machine's rates, if it has any."""
    traces = in_own_order(traces)
    sample = traces[:: math.ceil(len(traces) / _TRACES_TO_CHOOSE_BY) or 1]
    best = _weighed(library, task, sample, leniency, 1)
    for favours in (_FAVOURS, _DISFAVOURS):
        for favour in favours if best.favour == 1 else ():
            found = _weighed(library, task, sample, leniency, favour)
            if found.log_likelihood < best.log_likelihood + _CLEAR_GAIN:
                break
            best = found
    return best if len(sample) == len(traces) else _weighed(library, task, traces, leniency, best.favour)


def _weighed(library: Library, task: str, traces: Sequence[Trace], leniency: Leniency, favour: float) -> Likelihood:
    machine, baseline = UncertainMachine(library, task, favour), Baseline(traces)
    rates = {} if any(trace.is_uncertain for trace in traces) else machine.recorded_rates() or {}
    given_label = cache(lambda label: machine.given_label(label, rates))
    total = of_baseline = of_outcomes = uncertainty = 0.0
    unexplained = []
    for trace in filter(lambda trace: trace.labels, traces):
        columns = machine.names if trace.is_uncertain else ()
        steps = zip(*map(trace.column, columns), strict=True) if columns else map(given_label, trace.labels)
        chances, surprise = _replay(machine, trace, steps, leniency)
        usual = {outcome: baseline.chance(len(trace.labels), outcome) for outcome in Outcome}
        either = {outcome: mixed(chances[outcome], usual[outcome]) for outcome in Outcome}
        total += math.log(either[trace.outcome])
        of_baseline += math.log(mixed(usual[trace.outcome], usual[trace.outcome]))
        either[Outcome.INCOMPLETE] = max(either[Outcome.INCOMPLETE] * baseline.cut_off, math.ulp(0))
        of_outcomes += math.log(either[trace.outcome]) - math.log(sum(either.values()))
        uncertainty -= math.log(baseline.outcomes[trace.outcome] / baseline.outcomes.total())
        if chances[trace.outcome] <= _STRAYS * usual[trace.outcome]:
            unexplained.append(surprise)
    unexplained.sort(key=lambda each: place_in_the_files(each.origin))
    return Likelihood(total, of_baseline, of_outcomes + uncertainty, tuple(unexplained), favour, uncertainty)


def _replay(
    machine: UncertainMachine, trace: Trace, steps: Iterable[tuple[float, ...]], leniency: Leniency
) -> tuple[dict[Outcome, float], Unexplained]:
    """The probability of each outcome on the last step and none before, and the step that was least expected."""
    outcomes, last = machine.flat.outcomes, len(trace.labels)
    belief, so_far, least = [1.0], 1.0, (math.inf, 0)
    chances = dict.fromkeys(Outcome, 0.0)
    for step, probabilities in enumerate(steps, 1):
        due, after = trace.outcome if step == last else Outcome.INCOMPLETE, [0.0] * len(outcomes)
        is_paid = trace.rewards and not (due is Outcome.GOAL and leniency.shrinking_prize)
        logged = trace.rewards[step - 1] if trace.rewards and is_paid else None
        for share, ways in machine.ways(belief, probabilities):
            for chance, target, reward in ways:
                if outcomes[target] is not due:
                    chances[outcomes[target]] += so_far * share * chance * (step == last)
                elif logged is None or logged == reward or leniency.accepts(logged, reward):
                    after[target] += share * chance
        expected = sum(after)
        so_far, least = so_far * expected, min(least, (expected, step))
        if not expected:
            break
        belief = [share / expected for share in after]
    chances[trace.outcome] = so_far
    return chances, Unexplained(trace.origin, trace.outcome, least[1], last, least[0])
