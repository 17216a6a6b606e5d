"""Replaying raw traces on a machine's edges. Nothing here knows how the machine was found."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rmlearn.analysis.belonging import with_tasks
from rmlearn.analysis.calibration import likelihood_of_chances
from rmlearn.analysis.demands import Demands
from rmlearn.analysis.likelihood import Baseline, Likelihood, likelihood, mixed
from rmlearn.analysis.witness_check import WitnessCheck, check_witness
from rmlearn.model import running
from rmlearn.model.chances import refuse_chances
from rmlearn.model.counters import Comparison
from rmlearn.model.errors import InputError
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library
from rmlearn.model.notation import label_text
from rmlearn.model.reward_logging import RewardLogging, reward_logging, step_of_the_goal
from rmlearn.model.stacks import Stack, position_text
from rmlearn.model.steps import Label
from rmlearn.model.traces import Origin, Outcome, Trace

_PLAINLY_CLEAN = 10.0
"""In nats. Labels that make the outcomes this much likelier when they are taken at their word have no noise."""


@dataclass(frozen=True)
class Mismatch:
    """The first step, counted from 1, on which the machine and a trace disagree."""

    task: str
    origin: Origin | None
    step: int
    steps: int
    label: Label
    stack: Stack
    """Where the machine was when it read the label."""
    expected: Outcome | float
    found: Outcome | float
    is_removed_step: bool = False
    """The label is one that the trace's file left out after this step, and that should therefore change nothing."""

    @property
    def state(self) -> str:
        """In words, the running machine first."""
        return position_text(self.stack)

    def __str__(self) -> str:
        if self.is_removed_step:
            removed = "repeated" if any(not Comparison.spelt_by(name) for name in self.label) else "empty"
            where = f"after step {self.step} of {self.steps}, in state {self.state}"
            return (
                f"{self.origin}: {where}: {removed} steps were removed, but {label_text(self.label)} moves the machine"
            )
        if not isinstance(self.expected, Outcome):
            difference = f"the trace pays {self.expected:.9g} but the machine pays {self.found:.9g}"
        elif self.step < self.steps and self.expected is Outcome.INCOMPLETE:
            difference = f"the trace goes on but the machine says {self.found}"
        else:
            difference = f"the trace says {self.expected} but the machine says {self.found}"
        where = f"step {self.step} of {self.steps}, reading {label_text(self.label)} in state {self.state}"
        return f"{self.origin}: {where}: {difference}"


@dataclass
class Tally:
    """One task's traces, and those that the machine fits, by the outcome that the trace states."""

    traces: Counter[Outcome] = field(default_factory=Counter)
    fitting: Counter[Outcome] = field(default_factory=Counter)
    allowance: int = 0
    """How many of the traces may be misjudged, given the noise."""
    likelihood: Likelihood | None = None
    """For traces from unreliable detectors. Those that the machine explains then count as fitting."""
    fitting_as_labelled: int | None = None
    """For such traces, how many fit exactly if their labels are taken at their word, and probabilities rounded."""
    witness: WitnessCheck | None = None
    """For a machine that has one, on traces with clean labels."""

    @classmethod
    def by_likelihood(cls, traces: Sequence[Trace], found: Likelihood) -> Tally:
        outcomes = Counter(trace.outcome for trace in traces)
        return cls(outcomes, outcomes - Counter(trace.outcome for trace in found.unexplained), likelihood=found)

    @property
    def misjudged(self) -> int:
        return self.traces.total() - self.fitting.total()

    @property
    def baseline(self) -> int:
        """How many traces have the commonest outcome."""
        return max(self.traces.values(), default=0)

    @property
    def beats_the_baseline(self) -> bool:
        """Where all traces end alike, naming that outcome is no rival: a machine also has to say when."""
        if self.likelihood:
            return self.likelihood.beats_the_baseline
        return self.fitting.total() > (self.baseline if self.baseline < self.traces.total() else 0)

    @property
    def ok(self) -> bool:
        return self.likelihood.beats_the_baseline if self.likelihood else self.misjudged <= self.allowance


@dataclass(frozen=True)
class Verification:
    tasks: Mapping[str, Tally]
    mismatches: Sequence[Mismatch]

    @property
    def ok(self) -> bool:
        """Whether no task has more mismatches than the noise allows, fails by likelihood, or has a false witness."""
        return all(tally.ok and not (tally.witness and tally.witness.fault) for tally in self.tasks.values())


def verify(
    library: Library,
    traces: Iterable[Trace],
    *,
    tasks: Sequence[str] = (),
    default_task: str | None = None,
    noise: float | None = None,
    fixed_horizon: bool | None = None,
    reward_tolerance: float | None = None,
    shrinking_prize: bool | None = None,
    label_noise: bool | None = None,
) -> Verification:
    """Check that each trace reaches its outcome exactly at its last step, and is paid its rewards if it has any.

    `tasks` selects. A trace with no task belongs to `default_task`, else to the machine named like its file, else to
    the one task selected, else to the root. The share `noise` of each task's traces may fail. With `fixed_horizon`
    the outcome may come sooner, and the steps after it are not read. These options and `reward_tolerance` default to
    those that each machine was learned with.

    Traces with probabilities are judged by their likelihood. So are plain labels on a machine that was learned with
    label noise, unless they are plainly clean. `label_noise` settles that either way. If it is False, probabilities
    are rounded. A machine with chances is judged by likelihood too.
    """
    places: dict[int, Mismatch] = {}
    groups: dict[str, dict[int, Trace]] = {}
    for place, (task, trace) in enumerate(with_tasks(library, traces, tasks, default_task)):
        groups.setdefault(task, {})[place] = trace
    if not groups:
        raise InputError("there are no traces to verify")
    tallies: dict[str, Tally] = {}
    for task, own in sorted(groups.items()):
        recorded, theirs = library.machines[task].leniency, list(own.values())
        leniency = recorded.overridden(noise, fixed_horizon, reward_tolerance, shrinking_prize)
        if library.machines[task].has_chances:
            tallies[task] = Tally.by_likelihood(theirs, _with_chances(library, task, theirs, leniency, label_noise))
            continue
        mismatches = list(map(Judge(library, task, leniency, theirs).mismatch, theirs))
        if found := _likelihood_if_unreliable(library, task, theirs, mismatches, leniency, label_noise):
            is_paid_on_the_way = any(edge.reward is not None for edge in library.machines[task].edges)
            if noise or (leniency.fixed_horizon and is_paid_on_the_way):
                option = "--noise" if noise else "For a machine with rewards on its edges, --fixed-horizon"
                raise InputError(
                    f"{option} does not work with --probabilities or label noise, by which {task!r} is judged"
                )
            tallies[task] = Tally.by_likelihood(theirs, found)
            tallies[task].fitting_as_labelled = mismatches.count(None)
            continue
        tally = tallies[task] = Tally(allowance=leniency.max_wrong_traces(len(own)))
        for (place, trace), mismatch in zip(own.items(), mismatches, strict=True):
            tally.traces[trace.outcome] += 1
            if mismatch:
                places[place] = mismatch
            else:
                tally.fitting[trace.outcome] += 1
        tally.witness = _checked_witness(library, task, leniency, theirs, mismatches)
    return Verification(tallies, [places[place] for place in sorted(places)])


def _checked_witness(
    library: Library, task: str, leniency: Leniency, traces: Sequence[Trace], mismatches: Sequence[Mismatch | None]
) -> WitnessCheck | None:
    """It speaks of traces that are read as its own were. Others, such as noisy ones, cannot contradict or back it."""
    if (fit := library.machines[task].fit) is None or fit.witness is None:
        return None
    judged = list(zip(traces, mismatches, strict=True)) if leniency == fit.leniency else []
    fitting, misjudged = ([trace for trace, found in judged if bool(found) is wrong] for wrong in (False, True))
    return check_witness(fit.witness, fit.leniency, Judge(library, task, fit.leniency, ()).mismatch, fitting, misjudged)


def _with_chances(
    library: Library, task: str, traces: Sequence[Trace], leniency: Leniency, label_noise: bool | None
) -> Likelihood:
    options = {"--noise": leniency.noise, "--fixed-horizon": leniency.fixed_horizon, "--label-noise": label_noise}
    options["--probabilities"] = label_noise is None and any(trace.is_uncertain for trace in traces)
    for option in filter(options.get, options):
        refuse_chances(library, [task], option)
    return likelihood_of_chances(library, task, traces, leniency)


def _likelihood_if_unreliable(
    library: Library,
    task: str,
    traces: Sequence[Trace],
    mismatches: Sequence[Mismatch | None],
    leniency: Leniency,
    label_noise: bool | None,
) -> Likelihood | None:
    sensing = (fit := library.machines[task].fit) and fit.sensing
    has_rates = bool(sensing and sensing.kind == "label-noise")
    if label_noise is False:
        return None
    if any(trace.is_uncertain for trace in traces):
        if label_noise:
            raise InputError("--probabilities does not work with --label-noise: a step holds one or the other")
        return likelihood(library, task, traces, leniency)
    if label_noise and not has_rates:
        raise InputError(f"--label-noise needs the rates that fit --label-noise records, and {task!r} has none")
    if not label_noise and not (has_rates and any(mismatches)):
        return None
    found = likelihood(library, task, traces, leniency)
    baseline = Baseline(traces, leniency, library.machines[task].idle_reward)
    if_clean = sum(
        math.log(mixed(mismatch is None, baseline.of(trace)))
        for trace, mismatch in zip(traces, mismatches, strict=True)
    )
    return found if label_noise or if_clean < found.log_likelihood + _PLAINLY_CLEAN else None


class Judge:
    """The one definition of "fits". It takes all the task's traces to tell what their rewards mean."""

    def __init__(self, library: Library, task: str, leniency: Leniency, traces: Sequence[Trace]) -> None:
        self._task, self._leniency, machine = task, leniency, library.machines[task]
        self._start = running.Position(library, running.start(library, task))
        self._counters = library.counters_of([task])
        logging = reward_logging(traces, leniency) if leniency.fixed_horizon else RewardLogging.WHEN_EARNED
        self._reward_after_end = None if logging is RewardLogging.WHEN_EARNED else machine.idle_reward
        # A few traces of a task that was learned with rewards of its own may pay a single 1 by chance.
        self._times_goals = logging is RewardLogging.GOAL_ONLY and not (machine.fit and machine.has_own_rewards)

    def demands(self, trace: Trace) -> Demands:
        end: int | None = len(trace.labels)
        if trace.outcome is not Outcome.INCOMPLETE and self._leniency.fixed_horizon:
            end = step_of_the_goal(trace, self._leniency) if self._times_goals else None
        gaps = trace.repeats_removed, trace.empty_steps_removed
        if end is None:
            late = self._reward_after_end
            return Demands(len(trace.labels), trace.outcome, trace.rewards, self._leniency, True, late, *gaps)
        return Demands(end, trace.outcome, trace.rewards and trace.rewards[:end], self._leniency, False, None, *gaps)

    def mismatch(self, trace: Trace) -> Mismatch | None:
        demands, has_gaps = self.demands(trace), trace.repeats_removed or trace.empty_steps_removed
        return self._on_logged_steps(trace, demands) or (self._on_removed_steps(trace, demands) if has_gaps else None)

    def _on_logged_steps(self, trace: Trace, demands: Demands) -> Mismatch | None:
        position, rewards, last = self._start, demands.rewards, demands.steps
        for step, label in enumerate(trace.labels[:last], 1):
            move, onward, _ = position[label]
            if onward is None or step == last or (rewards and rewards[step - 1] != move.reward):
                if unmet := demands.unmet(step, move.outcome, move.reward):
                    return Mismatch(self._task, trace.origin, step, len(trace.labels), label, position.stack, *unmet)
                if onward is None:
                    break
            position = onward
        return None

    def _on_removed_steps(self, trace: Trace, demands: Demands) -> Mismatch | None:
        position, gaps = self._start, demands.removed_along(trace.labels, self._counters)
        for step, (logged, removed) in enumerate(zip((None, *trace.labels), gaps, strict=True)):
            if (onward := position if logged is None else position[logged][1]) is None:
                break
            position = onward
            for label, is_counted in removed:
                if (move := position[label][0]).stack != position.stack or is_counted:
                    place = self._task, trace.origin, step, len(trace.labels), label, position.stack
                    return Mismatch(*place, Outcome.INCOMPLETE, move.outcome, is_removed_step=True)
        return None
