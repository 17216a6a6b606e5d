"""A whole run on traces from unreliable detectors: each task by itself and flat, then verified by a belief replay."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from rmlearn.analysis.likelihood import likelihood
from rmlearn.analysis.verify import Tally
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.holdout import split
from rmlearn.learn.hypothesis.assembly import assemble, named_rules
from rmlearn.learn.hypothesis.candidates import REJECT
from rmlearn.learn.likelihood import rates
from rmlearn.learn.likelihood.detections import check_limits, detections_of, propositions_of
from rmlearn.learn.likelihood.drafts import Draft, SoftRule
from rmlearn.learn.likelihood.rivals import Rivals
from rmlearn.learn.likelihood.starting import started
from rmlearn.learn.likelihood.tariffs import tariff_of
from rmlearn.learn.likelihood.verdicts import is_open, misfit_of, often_missed
from rmlearn.learn.results import FitResult, TaskResult
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library, on_top
from rmlearn.model.machines import Fit, Tariff, VerdictName
from rmlearn.model.sensing import Rates, Sensing, SensingKind
from rmlearn.model.traces import Trace

_SHARE_FOR_THE_SEARCH, _SHARE_FOR_THE_RIVALS = 0.8, 0.4
"""Of a task's time, and of what is then left. The rest is for the rates and for verifying."""

_MOST_MISSES_TO_SETTLE = 0.4
"""Where a detector misses more, whole steps of the task can go unseen, and no rival would show it."""


class _Likeliest(NamedTuple):
    draft: Draft
    price: float
    rates: tuple[Rates, ...]
    rivals: Rivals | None
    """None if there was nothing to search."""


def fit_likeliest(
    groups: Mapping[str, Sequence[Trace]],
    kind: SensingKind,
    *,
    leniency: Leniency,
    fatal: Sequence[str],
    holdout: float,
    clock: Clock,
    seed: int,
    diagnose: bool,
) -> FitResult:
    learners, results = {}, {}
    for name, traces in groups.items():
        check_limits(name, traces)
        tariff = tariff_of(name, traces, leniency)
        learners[name] = _Learner(name, kind, leniency, tariff, sorted(set(fatal)), seed, diagnose)
    # Tasks with short traces tend to be easy, and leave their time to the others.
    queue = sorted(groups, key=lambda name: (sum(len(trace.labels) for trace in groups[name]), name))
    for done, name in enumerate(queue):
        own_clock = clock.part(2 / (len(queue) - done + 1))
        tally = learners[name].held_out(groups[name], holdout, own_clock.part(0.5)) if holdout else None
        results[name] = learners[name].learn(groups[name], own_clock, tally)
    results = dict(sorted(results.items(), key=lambda item: (item[1].machine is None, item[0])))
    machines = {name: result.machine for name, result in results.items() if result.machine}
    propositions = {proposition for name in machines for proposition in propositions_of(groups[name])}
    library = Library(machines, on_top(machines, machines), tuple(propositions))
    timed_out = any(learner.was_stopped for learner in learners.values()) and not clock.interrupted.is_set()
    return FitResult(library, results, "likelihood", timed_out)


@dataclass
class _Learner:
    task: str
    kind: SensingKind
    leniency: Leniency
    tariff: Tariff | None
    fatal: Sequence[str]
    seed: int
    gives_verdicts: bool
    was_stopped: bool = False

    def held_out(self, traces: Sequence[Trace], share: float, clock: Clock) -> Tally | None:
        kept, others = split(traces, share, random.Random(f"{self.seed} {self.task}"))
        if not others or (machine := self.learn(kept, clock).machine) is None:
            return None
        return Tally.by_likelihood(others, likelihood(Library({self.task: machine}), self.task, others, self.leniency))

    def learn(self, traces: Sequence[Trace], clock: Clock, held_out: Tally | None = None) -> TaskResult:
        """With how a machine did that was learned without some of the traces, if there is one."""
        names = sorted({*propositions_of(traces), *self.fatal})
        unsolved, self.was_stopped = TaskResult(None, 0, "all", len(traces), holdout=held_out), True
        try:
            draft, price, estimates, rivals = self._likeliest(traces, names, clock)
        except Stopped:
            return unsolved
        rules, sensing = named_rules(draft.candidate, names), Sensing(self.kind, 0, 0, estimates)
        fit = Fit("likelihood", draft.size, 0, "all", (), rules, 0, self.leniency, tuple(self.fatal), sensing=sensing)
        machine = replace(assemble(rules, {}), fit=fit, tariff=self.tariff)
        found = likelihood(Library({self.task: machine}), self.task, traces, self.leniency)
        is_useful = machine.edges and found.beats_the_baseline and found.log_likelihood - price > found.baseline
        if not (is_useful and rivals):
            return unsolved if self.was_stopped else replace(unsolved, likelihood=found)
        if misfit := misfit_of(found, rivals):
            return unsolved if self.was_stopped else replace(unsolved, likelihood=replace(found, misfit=misfit))
        is_in_doubt = is_open(rivals) or self.was_stopped or bool(held_out and not held_out.ok)
        is_in_doubt |= any(rates.misses > _MOST_MISSES_TO_SETTLE for rates in estimates)
        sensing = replace(sensing, log_likelihood=round(found.log_likelihood, 1), baseline=round(found.baseline, 1))
        verdict: VerdictName | None = ("open" if is_in_doubt else "settled") if self.gives_verdicts else None
        others = (named_rules(each.candidate, names) for each in (rivals.close or rivals.nearest) * is_in_doubt)
        return replace(
            unsolved,
            machine=replace(
                machine, fit=replace(fit, set_aside=len(found.unexplained), sensing=sensing, verdict=verdict)
            ),
            set_aside=tuple(trace.origin for trace in found.unexplained if trace.origin),
            likelihood=found,
            rivals=tuple(replace(assemble(each, {}), tariff=self.tariff) for each in others),
        )

    def _likeliest(self, traces: Sequence[Trace], names: list[str], clock: Clock) -> _Likeliest:
        """Raises Stopped if the time runs out before there is any."""
        start = Draft(shared=tuple(SoftRule(1 << names.index(name), 0, REJECT) for name in self.fatal))
        if not names or not any(trace.labels for trace in traces):
            self.was_stopped = False
            return _Likeliest(start, 0, (), None)
        rng, searching = random.Random(self.seed), clock.part(_SHARE_FOR_THE_SEARCH)
        searching.check()
        detections = detections_of(traces, names, self.kind == "probabilities", rng)
        search, labels = started(detections, start, searching, rng)
        with suppress(Stopped):
            search.run()
            self.was_stopped = False
        if search.best is None:
            raise Stopped
        draft, rivals = search.best.model.draft, Rivals(search, clock.part(_SHARE_FOR_THE_RIVALS), rng)
        estimates = rates.estimated(detections, labels, draft, names, clock) if self.kind == "label-noise" else ()
        for name in often_missed(estimates):
            rivals.doubt_steps_on(1 << names.index(name))
        return _Likeliest(draft, search.best.price, estimates, rivals)
