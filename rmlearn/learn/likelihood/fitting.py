"""A whole run on traces from unreliable detectors: each task by itself and flat, then verified by a belief replay."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from rmlearn.analysis.likelihood import likelihood
from rmlearn.analysis.verify import Tally
from rmlearn.learn.budget import Clock, Stopped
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
from rmlearn.model.sensing import Rates, Sensing, SensingKind
from rmlearn.model.traces import Trace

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
    learners, results = {}, {}
    for name, traces in groups.items():
        check_limits(name, traces)
        learners[name] = _Learner(name, kind, leniency, tariff_of(name, traces, leniency), sorted(set(fatal)), seed)
    # Tasks with short traces tend to be easy, and leave their time to the others.
    queue = sorted(groups, key=lambda name: (sum(len(trace.labels) for trace in groups[name]), name))
    for done, name in enumerate(queue):
        own_clock = clock.part(2 / (len(queue) - done + 1))
        tally = learners[name].held_out(groups[name], holdout, own_clock.part(0.5)) if holdout else None
        results[name] = replace(learners[name].learn(groups[name], own_clock), holdout=tally)
        # On a first run, compiling may have used up this task's share.
        if not done and len(queue) > 1 and learners[name].was_stopped:
            queue.append(name)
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
    was_stopped: bool = False

    def held_out(self, traces: Sequence[Trace], share: float, clock: Clock) -> Tally | None:
        kept, others = split(traces, share, random.Random(f"{self.seed} {self.task}"))
        if not others or (machine := self.learn(kept, clock).machine) is None:
            return None
        return Tally.by_likelihood(others, likelihood(Library({self.task: machine}), self.task, others, self.leniency))

    def learn(self, traces: Sequence[Trace], clock: Clock) -> TaskResult:
        names, unsolved = sorted({*propositions_of(traces), *self.fatal}), TaskResult(None, 0, "all", len(traces))
        self.was_stopped = True
        try:
            draft, price, estimates = self._likeliest(traces, names, clock)
        except Stopped:
            return unsolved
        rules, sensing = named_rules(draft.candidate, names), Sensing(self.kind, 0, 0, estimates)
        fit = Fit("likelihood", draft.size, 0, "all", (), rules, 0, self.leniency, tuple(self.fatal), sensing=sensing)
        machine = replace(assemble(rules, {}), fit=fit, tariff=self.tariff)
        found = likelihood(Library({self.task: machine}), self.task, traces, self.leniency)
        if not (machine.edges and found.beats_the_baseline and found.log_likelihood - price > found.baseline):
            return unsolved if self.was_stopped else replace(unsolved, likelihood=found)
        sensing = replace(sensing, log_likelihood=round(found.log_likelihood, 1), baseline=round(found.baseline, 1))
        machine = replace(machine, fit=replace(fit, set_aside=len(found.unexplained), sensing=sensing))
        origins = tuple(trace.origin for trace in found.unexplained if trace.origin)
        return replace(unsolved, machine=machine, set_aside=origins, likelihood=found)

    def _likeliest(
        self, traces: Sequence[Trace], names: list[str], clock: Clock
    ) -> tuple[Draft, float, tuple[Rates, ...]]:
        """With its price. Raises Stopped if the time runs out before there is any."""
        start = Draft(shared=tuple(SoftRule(1 << names.index(name), 0, REJECT) for name in self.fatal))
        if not names or not any(trace.labels for trace in traces):
            self.was_stopped = False
            return start, 0, ()
        rng, searching = random.Random(self.seed), clock.part(_SHARE_FOR_THE_SEARCH)
        searching.check()
        detections = detections_of(traces, names, self.kind == "probabilities", rng)
        truth, labels = denoised(detections, searching)
        search = Search(Scorer(Evidence(truth, detections), searching), start, rng)
        with suppress(Stopped):
            search.run()
            self.was_stopped = False
        if search.best is None:
            raise Stopped
        draft, has_rates = search.best.model.draft, self.kind == "label-noise"
        return draft, search.best.price, rates.estimated(detections, labels, draft, names, clock) if has_rates else ()
