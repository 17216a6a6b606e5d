"""A whole run on traces from unreliable detectors: each task by itself and flat, then verified by a belief replay."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from rmlearn.analysis.likelihood import Likelihood, likelihood
from rmlearn.analysis.verify import Tally
from rmlearn.learn.budget import SECOND, Budget, Clock, Stopped
from rmlearn.learn.holdout import split
from rmlearn.learn.hypothesis.assembly import assemble, named_rules
from rmlearn.learn.hypothesis.candidates import REJECT
from rmlearn.learn.likelihood import rates
from rmlearn.learn.likelihood.denoising import denoised
from rmlearn.learn.likelihood.detections import check_limits, detections_of, propositions_of
from rmlearn.learn.likelihood.drafts import Draft, SoftRule
from rmlearn.learn.likelihood.evidence import Evidence
from rmlearn.learn.likelihood.scoring import Scorer
from rmlearn.learn.likelihood.search import Search
from rmlearn.learn.likelihood.tariffs import tariff_of
from rmlearn.learn.results import FitResult, TaskResult
from rmlearn.model.leniency import Leniency
from rmlearn.model.library import Library, on_top
from rmlearn.model.machines import Fit, Tariff
from rmlearn.model.sensing import Sensing, SensingKind
from rmlearn.model.traces import Trace

_MOST_WORK = 40 * SECOND
"""For all tasks' searches, if there is no time limit. So a hard run ends by itself, and the same on any computer."""
_SHARE_FOR_THE_SEARCH = 0.85
"""Of a task's time. The rest is for the rates and for verifying."""


def fit_likeliest(
    groups: Mapping[str, Sequence[Trace]],
    kind: SensingKind,
    *,
    leniency: Leniency,
    fatal: Sequence[str],
    holdout: float,
    clock: Clock,
    seed: int,
) -> FitResult:
    learners = {}
    for name, traces in groups.items():
        check_limits(name, traces)
        learners[name] = _Learner(name, kind, leniency, tariff_of(name, traces, leniency), sorted(set(fatal)), seed)
    results = {}
    # Tasks with short traces tend to be easy, and leave their time to the others.
    for done, name in enumerate(sorted(groups, key=lambda name: sum(len(trace.labels) for trace in groups[name]))):
        own_clock = clock.part(1 / (len(groups) - done))
        tally = learners[name].held_out(groups[name], holdout, own_clock.part(0.5)) if holdout else None
        results[name] = replace(learners[name].learn(groups[name], own_clock), holdout=tally)
    results = dict(sorted(results.items(), key=lambda item: (item[1].machine is None, item[0])))
    machines = {name: result.machine for name, result in results.items() if result.machine}
    propositions = {proposition for name in machines for proposition in propositions_of(groups[name])}
    timed_out = any(learner.was_stopped for learner in learners.values()) and not clock.interrupted.is_set()
    return FitResult(
        Library(machines, on_top(machines, machines), tuple(propositions)), results, "likelihood", timed_out
    )


@dataclass
class _Learner:
    task: str
    kind: SensingKind
    leniency: Leniency
    tariff: Tariff | None
    fatal: Sequence[str]
    seed: int
    was_stopped: bool = False

    def held_out(self, traces: Sequence[Trace], share: float, clock: Clock) -> Tally | None:
        kept, held_out = split(traces, share, random.Random(f"{self.seed} {self.task}"))
        if not held_out or (machine := self.learn(kept, clock).machine) is None:
            return None
        return Tally.by_likelihood(
            held_out, likelihood(Library({self.task: machine}), self.task, held_out, self.leniency)
        )

    def learn(self, traces: Sequence[Trace], clock: Clock) -> TaskResult:
        names, rng = sorted({*propositions_of(traces), *self.fatal}), random.Random(self.seed)
        draft = Draft(shared=tuple(SoftRule(1 << names.index(name), 0, REJECT) for name in self.fatal))
        unsolved, price, estimates = TaskResult(None, 0, "all", len(traces)), 0.0, ()
        if names and any(trace.labels for trace in traces):
            budget = Budget(clock.part(_SHARE_FOR_THE_SEARCH))
            try:
                detections = detections_of(traces, names, self.kind == "probabilities", rng)
                truth, labels = denoised(detections, budget)
                search = Search(Scorer(Evidence(truth, detections), budget), draft, rng)
                with suppress(Stopped), budget.allowing(_MOST_WORK):
                    search.run()
                self.was_stopped |= budget.clock.has_stopped()
                if search.best is None:
                    return unsolved
                draft, price = search.best.model.draft, search.best.price
                if self.kind == "label-noise":
                    estimates = rates.estimated(detections, labels, draft, names, Budget(clock))
            except Stopped:
                self.was_stopped = True
                return unsolved
        rules = named_rules(draft.candidate, names)
        sensing = Sensing(self.kind, 0, 0, estimates)
        fit = Fit("likelihood", draft.size, 0, "all", (), rules, 0, self.leniency, tuple(self.fatal), sensing=sensing)
        machine = replace(assemble(rules, {}), fit=fit, tariff=self.tariff)
        found = likelihood(Library({self.task: machine}), self.task, traces, self.leniency)
        if not (machine.edges and found.beats_the_baseline and found.log_likelihood - price > found.baseline):
            return replace(unsolved, likelihood=found)
        origins = tuple(trace.origin for trace in found.unexplained if trace.origin)
        return replace(
            unsolved, machine=replace(machine, fit=_recording(fit, found)), set_aside=origins, likelihood=found
        )


def _recording(fit: Fit, found: Likelihood) -> Fit:
    assert fit.sensing is not None
    sensing = replace(fit.sensing, log_likelihood=round(found.log_likelihood, 1), baseline=round(found.baseline, 1))
    return replace(fit, set_aside=len(found.unexplained), sensing=sensing)
