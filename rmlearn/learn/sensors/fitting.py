"""A whole run on traces from unreliable detectors. Each machine is verified by a belief replay on the raw traces."""

from __future__ import annotations

from dataclasses import replace

from rmlearn.analysis.likelihood import likelihood
from rmlearn.learn import tuning
from rmlearn.learn.curriculum.given import prepare
from rmlearn.learn.data.detections import propositions_of
from rmlearn.learn.hypothesis.assembly import assemble, named_rules
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult, TaskResult
from rmlearn.learn.run import Learned
from rmlearn.learn.search.scores.belief.transfers import MOST_STATES
from rmlearn.learn.sensors.stages import EXAMINING, SEARCHING, SensedTask
from rmlearn.learn.sensors.verdicts import is_open, misfit_of
from rmlearn.model.errors import InputWarning
from rmlearn.model.library import Library, on_top
from rmlearn.model.machines import Fit, Machine, Rule, VerdictName
from rmlearn.model.sensing import Sensing, SensingKind


def fit_likeliest(request: Request, kind: SensingKind) -> Learned:
    propositions = {name: propositions_of(traces) for name, traces in request.tasks.items()}
    given = prepare(request, propositions)
    queue = sorted(request.tasks, key=lambda name: (sum(len(trace.labels) for trace in request.tasks[name]), name))
    tasks = [SensedTask(name, request, kind, given, is_local=name == queue[0]) for name in queue]
    has_ended = replace(request, clock=request.clock.part(tuning.SHARE_UNDER_A_BELIEF)).follow(SEARCHING, tasks)
    request.follow(EXAMINING, tasks)
    results = {task.name: _verified(task, given.library, request) for task in tasks}
    results = dict(sorted(results.items(), key=lambda item: (item[1].machine is None, item[0])))
    solved = {name: result.machine for name, result in results.items() if result.machine}
    machines, seen = {**given.library.machines, **solved}, (propositions[name] for name in solved)
    names = tuple(set(given.library.propositions).union(*seen))
    library = Library(machines, on_top(solved, machines), names, counters=given.counters)
    result = FitResult(library, results, "likelihood", not has_ended and not request.clock.interrupted.is_set())
    problem = f"is not used: with unreliable labels, a flat form may have at most {MOST_STATES} states"
    unused = sorted({name for task in tasks for name in task.too_large})
    return Learned(result, [*given.remarks, *(InputWarning(f"the machine {name!r} {problem}") for name in unused)])


def _verified(task: SensedTask, library: Library, request: Request) -> TaskResult:
    def machine_of(draft: Candidate) -> tuple[Machine, tuple[Rule, ...]]:
        rules = named_rules(task.around.fixed + draft, task.names)
        return replace(assemble(rules, library.starts), tariff=task.tariff), rules

    unsolved, rivals, was_stopped = TaskResult(None, 0, "all", len(task.traces)), task.rivals, not task.has_ended
    if was_stopped and not task.best:
        return unsolved
    (machine, rules), sensing = machine_of(task.best), Sensing(task.kind, 0, 0, task.known_rates())
    size, fatal = sum(rule.size for rule in rules), tuple(sorted(set(request.fatal)))
    fit = Fit("likelihood", size, 0, "all", (), rules, 0, task.leniency, fatal, sensing=sensing)
    alone = Library({**library.machines, task.name: replace(machine, fit=fit)})
    found = likelihood(alone, task.name, task.traces, task.leniency)
    is_useful = machine.edges and found.beats_the_baseline and found.log_likelihood - task.price > found.baseline
    misfit = misfit_of(found, rivals) if is_useful else None
    if misfit or not is_useful:
        return unsolved if was_stopped else replace(unsolved, likelihood=replace(found, misfit=misfit))
    is_in_doubt = was_stopped or is_open(rivals, sensing.rates)
    sensing = replace(sensing, log_likelihood=round(found.log_likelihood, 1), baseline=round(found.baseline, 1))
    verdict: VerdictName | None = ("open" if is_in_doubt else "settled") if request.diagnose else None
    return replace(
        unsolved,
        machine=replace(machine, fit=replace(fit, set_aside=len(found.unexplained), sensing=sensing, verdict=verdict)),
        set_aside=tuple(trace.origin for trace in found.unexplained if trace.origin),
        likelihood=found,
        rivals=tuple(machine_of(each)[0] for each in rivals.close or rivals.nearest if is_in_doubt),
    )
