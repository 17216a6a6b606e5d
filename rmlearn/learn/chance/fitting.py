"""A whole run with `--chance`. Each task gets an ordinary machine, or else one with chances, verified by replay."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from rmlearn.analysis.calibration import likelihood_of_chances
from rmlearn.learn import tuning
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.learn.chance.estimating import machine_of
from rmlearn.learn.chance.rivals import doubts_about, with_assumed_steps
from rmlearn.learn.chance.searching import score_of, without_endings
from rmlearn.learn.chance.signs import clashing_events
from rmlearn.learn.chance.stages import EXAMINING, SEARCHING, ChancyTask
from rmlearn.learn.curriculum.given import Given, flat_form, prepare
from rmlearn.learn.data.checks import Contradiction, checked_data
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.diagnosis.blame import Bulk
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.disassembly import as_candidate, rules_of
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult, TaskResult
from rmlearn.learn.run import Learned, run
from rmlearn.learn.schedule.stages import ONLY_TURNS
from rmlearn.learn.sensors.tariffs import tariff_of
from rmlearn.model.errors import InputError
from rmlearn.model.exclusive import exclusive_groups
from rmlearn.model.leniency import STRICT
from rmlearn.model.library import Library, on_top
from rmlearn.model.machines import Machine, VerdictName
from rmlearn.model.renaming import beside


def fit_with_chances(request: Request) -> Learned:
    """The ordinary learner goes first where no traces clash, since it finds shapes that no other search would."""
    data = {name: _outcomes_alone(name, request) for name in request.tasks}
    given = prepare(request, {name: each.sample.propositions for name, each in data.items()})
    consistent = [name for name in data if _could_be_fitted(name, request)]
    is_doubtful = all(clashing_events(data[name].sample) for name in consistent)
    phases = ONLY_TURNS.intersection(request.phases) if is_doubtful else request.phases
    brief = replace(request, clock=request.clock.part(tuning.SHARE_WITHOUT_CHANCE / (1 + is_doubtful)), phases=phases)
    ordinary = _ordinary(consistent, replace(brief, diagnose=False, uses_all_the_time=False))
    tasks: list[ChancyTask] = []
    for name in (name for name in data if _can_have_chances(name, data[name], request, name in consistent)):
        tasks.append(ChancyTask(name, data[name], _start(name, given, data[name]), request, is_local=not tasks))
    tasks = _in_need_of_chance(tasks, ordinary.result)
    has_ended = replace(request, clock=request.clock.part(tuning.SHARE_FOR_CHANCE)).follow(SEARCHING, tasks)
    request.follow(EXAMINING, tasks if request.diagnose else [])
    chancy = {
        task.name for task in tasks if task.needs_chance and task.standing and not task.standing.is_nearly_certain
    }
    in_full = _ordinary(certain := [name for name in consistent if name not in chancy], request)
    if _solved(in_full.result) >= _solved(ordinary.result).intersection(certain):
        ordinary = in_full
    tasks = _in_need_of_chance(tasks, ordinary.result)
    result = _joined(ordinary.result, {task.name: _verified(task, request, has_ended) for task in tasks}, given, data)
    timed_out = not request.clock.interrupted.is_set() and (result.timed_out or not has_ended)
    return Learned(replace(result, timed_out=timed_out), ordinary.remarks or list(given.remarks))


def _outcomes_alone(name: str, request: Request) -> TaskData:
    traces = [replace(trace, rewards=None) if trace.rewards else trace for trace in request.tasks[name]]
    return TaskData(traces, STRICT, request.clock, request.fatal)


def _could_be_fitted(name: str, request: Request) -> bool:
    with suppress(Contradiction):
        return bool(checked_data(name, request.tasks[name], request.leniency, request.clock, request.fatal))
    return False


def _can_have_chances(name: str, data: TaskData, request: Request, is_consistent: bool) -> bool:
    """It has endings, and rewards that depend on nothing else. If not, it has to be fitted as it is."""
    try:
        tariff_of(name, request.tasks[name], request.leniency)
    except InputError:
        if not is_consistent:
            raise
        return False
    return data.sample.has_endings or not is_consistent


def _ordinary(names: Collection[str], request: Request) -> Learned:
    """The old machines of the other tasks are about to be replaced, so nothing may call them."""
    others = request.tasks.keys() - set(names)
    start, library = (each and _without(each, others) for each in (request.start, request.library))
    if start and start.machines.keys().isdisjoint(names) and len(request.tasks) > 1:
        start = None
    with suppress(Stopped):
        if names:
            tasks = {name: request.tasks[name] for name in names}
            return run(replace(request, tasks=tasks, start=start, library=library))
    return Learned(FitResult(Library({}), {}, "likelihood", timed_out=bool(names)), [])


def _without(library: Library, tasks: Set[str]) -> Library:
    """Nor the machines that call them."""
    kept = {name: each for name, each in library.machines.items() if tasks.isdisjoint(library.below([name]))}
    return replace(library, machines=kept, root=library.root if library.root in kept else None)


def _solved(result: FitResult) -> set[str]:
    return {name for name, task in result.tasks.items() if task.machine}


def _start(name: str, given: Given, data: TaskData) -> Candidate:
    flat = flat_form(given.start, name) if name in given.earlier else None
    return without_endings(as_candidate(rules_of(flat, {}), data.sample.propositions)) if flat else ()


def _in_need_of_chance(tasks: Sequence[ChancyTask], ordinary: FitResult) -> list[ChancyTask]:
    """An ordinary machine that fits its callers' traces too is beyond doubt."""
    library, solved = ordinary.library, _solved(ordinary)
    called = {callee for machine in library.machines.values() for callee in machine.callees}
    for task in tasks:
        task.size_without_chance = Bulk.of(library, task.name).size if task.name in solved else math.inf
    return [task for task in tasks if task.needs_chance and task.name not in called]


def _verified(task: ChancyTask, request: Request, has_ended: bool) -> TaskResult:
    name, traces = task.name, request.tasks[task.name]
    unsolved = TaskResult(None, 0, "all", len(traces))
    if task.standing is None or not task.sample.has_endings:
        return unsolved
    score, fatal = score_of(task.sample, Clock()), task.data.fatal

    def built(draft: Candidate) -> Machine:
        return machine_of(draft, score.outcomes(draft), task.sample.propositions, fatal.rules(None))

    machine = with_assumed_steps(built(task.standing.best), task.rivals)
    doubts = doubts_about(name, machine, map(built, task.rivals.close), task.sample)
    machine = replace(machine, tariff=tariff_of(name, traces, request.leniency))
    found = likelihood_of_chances(Library({name: machine}), name, traces, request.leniency)
    is_useful = found.beats_the_baseline and found.log_likelihood > found.baseline + tuning.PRICE_OF_A_CHANCE
    if request.diagnose and not is_useful:
        return replace(unsolved, likelihood=found) if has_ended else unsolved
    is_checked = has_ended and task.rivals.is_complete
    verdict: VerdictName | None = ("settled" if is_checked and not doubts else "open") if request.diagnose else None
    assert machine.fit is not None
    fit = replace(machine.fit, leniency=request.leniency, fatal=fatal.names, verdict=verdict, doubts=doubts)
    machine = replace(machine, fit=replace(fit, set_aside=len(found.unexplained)))
    aside = tuple(trace.origin for trace in found.unexplained if trace.origin)
    return replace(unsolved, machine=machine, set_aside=aside, likelihood=found, is_fully_checked=is_checked)


def _joined(
    ordinary: FitResult, own: Mapping[str, TaskResult], given: Given, data: Mapping[str, TaskData]
) -> FitResult:
    found = replace(ordinary, tasks={**ordinary.tasks, **own}).covering({name: data[name].traces for name in data})
    tasks = dict(sorted(found.tasks.items(), key=lambda item: item[1].machine is None))
    kept = ordinary.library.below(name for name in ordinary.library.tasks if name not in own)
    solved = {name: task.machine for name, task in tasks.items() if task.machine}
    brought, counters = beside(replace(given.library, counters=given.counters), ordinary.library.counters)
    machines = {**brought.machines, **{name: ordinary.library.machines[name] for name in kept}, **solved}
    seen = tuple(set(brought.propositions).union(*(data[name].sample.propositions for name in solved)))
    library = Library(machines, on_top(solved, machines), seen, counters=counters)
    labels = chain.from_iterable(each.labels for each in data.values())
    library = replace(library, exclusive=exclusive_groups(labels, library.tested_by(machines)))
    is_ordinary = ordinary.tasks.keys() - own.keys()
    return replace(
        ordinary, library=library, tasks=tasks, objective=ordinary.objective if is_ordinary else "likelihood"
    )
