"""Replaying a belief on traces from unreliable detectors. Nothing here knows how the machine was found."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from rmlearn.model.belief import UncertainMachine
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.machines import Count, Edge
from rmlearn.model.reward_logging import step_of_the_ending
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
_ROUNDS_FOR_THE_BASELINE = 30
"""Of expectation maximisation, where a fixed horizon hides on which step a trace ended."""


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


class Draws(NamedTuple):
    """What became of an edge with a chance on the steps that tried it, and the baseline's mean chance on those."""

    edge: Edge
    outcomes: Count
    baseline: float


@dataclass(frozen=True)
class Likelihood:
    """In nats, of each trace's outcome on its last step and none before. At a fixed horizon, it may come sooner."""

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
    draws: tuple[Draws, ...] | None = None
    """For a machine with chances. Its baseline also reads a step that closes goals and dead ends alike."""

    @property
    def calibration_errors(self) -> tuple[float, float]:
        """The machine's and the baseline's: how far a chance is from the share that came true, in the mean of tries."""
        draws = self.draws or ()
        gaps = [[abs(taken - tries * p) for p in (edge.chance or 0, usual)] for edge, (taken, tries), usual in draws]
        tries = max(1, sum(each.outcomes.tries for each in draws))
        return sum(own for own, _ in gaps) / tries, sum(usual for _, usual in gaps) / tries

    @property
    def beats_the_baseline(self) -> bool:
        return self.log_likelihood > self.baseline and self.gain_on_outcomes > -_SLACK_FOR_OUTCOMES


class Baseline:
    """Every step has the same chance of each ending. `idle` is what the machine pays for a step that goes on."""

    def __init__(self, traces: Sequence[Trace], leniency: Leniency, idle: float) -> None:
        self.step_of_the_ending = partial(step_of_the_ending, leniency=leniency, idle=idle)
        self.outcomes = Counter(trace.outcome for trace in traces if trace.labels)
        known = sum(self.step_of_the_ending(trace) or 0 for trace in traces)
        horizons = Counter(len(trace.labels) for trace in traces if self.step_of_the_ending(trace) is None)
        endings = self.outcomes.total() - self.outcomes[Outcome.INCOMPLETE]
        steps: float = max(1, known + sum(horizons.elements()))
        for _ in range(_ROUNDS_FOR_THE_BASELINE if horizons else 0):
            steps = known + sum(count * _mean_step(endings / steps, horizon) for horizon, count in horizons.items())
        self._chances = {outcome: self.outcomes[outcome] / steps for outcome in Outcome}
        self.cut_off = 1 if leniency.fixed_horizon else self._chances[Outcome.INCOMPLETE]
        """The chance that a trace stops on a step without an ending."""
        self._chances[Outcome.INCOMPLETE] = max(1 - endings / steps, 0)

    def chance(self, steps: int, outcome: Outcome, may_end_early: bool = False) -> float:
        going_on = self._chances[Outcome.INCOMPLETE]
        if may_end_early and outcome is not Outcome.INCOMPLETE:
            return self._chances[outcome] and self._chances[outcome] * (1 - going_on**steps) / (1 - going_on)
        return going_on ** (steps - 1) * self._chances[outcome] if steps else 1.0

    def of(self, trace: Trace) -> float:
        end = self.step_of_the_ending(trace)
        return self.chance(end or len(trace.labels), trace.outcome, end is None)


def _mean_step(hazard: float, horizon: int) -> float:
    """Of an ending that has this chance on each step, and came by the horizon."""
    never = max(1 - hazard, 0) ** horizon
    return 1 / hazard - horizon * never / (1 - never)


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
    machine = UncertainMachine(library, task, favour)
    baseline = Baseline(traces, leniency, library.machines[task].idle_reward)
    rates = {} if any(trace.is_uncertain for trace in traces) else machine.recorded_rates() or {}
    given_label = cache(lambda label: machine.given_label(label, rates))
    total = of_baseline = of_outcomes = uncertainty = 0.0
    unexplained = []
    for trace in filter(lambda trace: trace.labels, traces):
        columns = machine.names if trace.is_uncertain else ()
        steps = list(zip(*map(trace.column, columns), strict=True) if columns else map(given_label, trace.labels))
        end, usual = baseline.step_of_the_ending(trace), baseline.of(trace)
        is_timed = end is not None and end < len(steps)
        chances, surprise = _replay(machine, trace, steps[:end], leniency, leniency.fixed_horizon and not is_timed)
        total += math.log(mixed(chances[trace.outcome], usual))
        of_baseline += math.log(mixed(usual, usual))
        if chances[trace.outcome] <= _STRAYS * usual:
            unexplained.append(surprise)
        if is_timed:  # The other outcomes had until the horizon too.
            chances, _ = _replay(machine, replace(trace, rewards=None), steps, leniency, may_end_early=True)
        either = {o: mixed(chances[o], baseline.chance(len(steps), o, leniency.fixed_horizon)) for o in Outcome}
        either[Outcome.INCOMPLETE] = max(either[Outcome.INCOMPLETE] * baseline.cut_off, math.ulp(0))
        of_outcomes += math.log(either[trace.outcome]) - math.log(sum(either.values()))
        uncertainty -= math.log(baseline.outcomes[trace.outcome] / baseline.outcomes.total())
    unexplained.sort(key=lambda each: place_in_the_files(each.origin))
    return Likelihood(total, of_baseline, of_outcomes + uncertainty, tuple(unexplained), favour, uncertainty)


def _replay(
    machine: UncertainMachine, trace: Trace, steps: Sequence[tuple[float, ...]], leniency: Leniency, may_end_early: bool
) -> tuple[dict[Outcome, float], Unexplained]:
    """The probability of each outcome on the last of the steps, or by then, and the step that was least expected."""
    outcomes, last = machine.flat.outcomes, len(steps)
    belief, so_far, least = [1.0], 1.0, (math.inf, 0)
    chances = dict.fromkeys(Outcome, 0.0)

    def is_as_logged(reward: float, step: int) -> bool:
        is_unchecked = step == last and trace.outcome is Outcome.GOAL and leniency.shrinking_prize
        return not trace.rewards or is_unchecked or leniency.accepts(trace.rewards[step - 1], reward)

    for step, probabilities in enumerate(steps, 1):
        after = [0.0] * len(outcomes)
        for share, ways in machine.ways(belief, probabilities):
            for chance, target, reward in ways:
                if step < last and outcomes[target] is Outcome.INCOMPLETE:
                    if not trace.rewards or trace.rewards[step - 1] == reward or is_as_logged(reward, step):
                        after[target] += share * chance
                elif step == last or may_end_early:
                    is_ruled_out = outcomes[target] is trace.outcome and not is_as_logged(reward, last)
                    chances[outcomes[target]] += 0 if is_ruled_out else so_far * share * chance
        expected = sum(after) if step < last else chances[trace.outcome] / so_far
        so_far, least = so_far * expected, min(least, (expected, step))
        if step == last or not so_far:
            break
        belief = [share / expected for share in after]
    if may_end_early and trace.outcome is not Outcome.INCOMPLETE:
        least = chances[trace.outcome], last  # No one step had to go on.
    return chances, Unexplained(trace.origin, trace.outcome, least[1], last, least[0])
