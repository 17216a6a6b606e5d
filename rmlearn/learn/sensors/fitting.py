"""A whole run on traces from unreliable detectors. Each machine is verified by a belief replay on the raw traces."""

from __future__ import annotations

from dataclasses import replace

from rmlearn.analysis.likelihood import likelihood
from rmlearn.learn.curriculum.given import prepare
from rmlearn.learn.data.detections import propositions_of
from rmlearn.learn.hypothesis.assembly import assemble, named_rules
from rmlearn.learn.hypothesis.candidates import size
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult, TaskResult
from rmlearn.learn.run import Learned
from rmlearn.learn.search.scores.belief.transfers import MOST_STATES
from rmlearn.learn.sensors.rates import estimated
from rmlearn.learn.sensors.stages import EXAMINING, SEARCHING, SensedTask
from rmlearn.learn.sensors.verdicts import is_open, misfit_of
from rmlearn.model.errors import InputWarning
from rmlearn.model.library import Library, on_top
from rmlearn.model.machines import Fit, VerdictName
from rmlearn.model.sensing import Sensing, SensingKind

SHARE_FOR_THE_SEARCH_UNDER_A_BELIEF = 0.8
"""Of the time. The rest is for the rates, the rivals and verifying."""


def fit_likeliest(request: Request, kind: SensingKind) -> Learned:
    propositions = {name: propositions_of(traces) for name, traces in request.tasks.items()}
    given = prepare(request, propositions)
    queue = sorted(request.tasks, key=lambda name: (sum(len(trace.labels) for trace in request.tasks[name]), name))
    tasks = [SensedTask(name, request, kind, given, is_local=name == queue[0]) for name in queue]
    has_ended = replace(request, clock=request.clock.part(SHARE_FOR_THE_SEARCH_UNDER_A_BELIEF)).follow(SEARCHING, tasks)
    request.follow(EXAMINING, tasks)
    results = {task.name: _verified(task, given.library, request) for task in tasks}
    results = dict(sorted(results.items(), key=lambda item: (item[1].machine is None, item[0])))
    solved = {name: result.machine for name, result in results.items() if result.machine}
    machines, seen = {**given.library.machines, **solved}, (propositions[name] for name in solved)
    library = Library(machines, on_top(solved, machines), tuple(set(given.library.propositions).union(*seen)))
    result = FitResult(library, results, "likelihood", not has_ended and not request.clock.interrupted.is_set())
    problem = f"is not used: with unreliable labels, a flat form may have at most {MOST_STATES} states"
    unused = sorted({name for task in tasks for name in task.too_large})
    return Learned(result, [*given.remarks, *(InputWarning(f"the machine {name!r} {problem}") for name in unused)])


def _verified(task: SensedTask, library: Library, request: Request) -> TaskResult:
    unsolved, standing, rivals = TaskResult(None, 0, "all", len(task.traces)), task.standing, task.rivals
    if standing is None and task.has_steps:
        return unsolved
    draft, rates = task.around.fixed + (standing.best if standing else ()), task.rates
    if standing and rates is None:
        rates = estimated(task.detections, standing.labels, task.around.flat(standing.best), task.names, None)
    rules, sensing = named_rules(draft, task.names), Sensing(task.kind, 0, 0, rates or ())
    fatal = tuple(sorted(set(request.fatal)))
    fit = Fit("likelihood", size(draft), 0, "all", (), rules, 0, task.leniency, fatal, sensing=sensing)
    machine = replace(assemble(rules, library.starts), fit=fit, tariff=task.tariff)
    found = likelihood(Library({**library.machines, task.name: machine}), task.name, task.traces, task.leniency)
    is_useful = (
        standing
        and machine.edges
        and found.beats_the_baseline
        and found.log_likelihood - standing.price > found.baseline
    )
    if (misfit := misfit_of(found, rivals) if is_useful else None) or not is_useful:
        return unsolved if task.is_searching else replace(unsolved, likelihood=replace(found, misfit=misfit))
    is_in_doubt = is_open(rivals, sensing.rates) or task.is_searching
    sensing = replace(sensing, log_likelihood=round(found.log_likelihood, 1), baseline=round(found.baseline, 1))
    verdict: VerdictName | None = ("open" if is_in_doubt else "settled") if request.diagnose else None
    others = (task.around.fixed + each for each in (rivals.close or rivals.nearest) if is_in_doubt)
    return replace(
        unsolved,
        machine=replace(machine, fit=replace(fit, set_aside=len(found.unexplained), sensing=sensing, verdict=verdict)),
        set_aside=tuple(trace.origin for trace in found.unexplained if trace.origin),
        likelihood=found,
        rivals=tuple(
            replace(assemble(named_rules(each, task.names), library.starts), tariff=task.tariff) for each in others
        ),
    )
