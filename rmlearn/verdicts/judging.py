"""A whole run: learn, and then give each task's machine its verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from rmlearn.learn.budget import SECOND, Budget, Clock, Stopped
from rmlearn.learn.diagnosis.blame import Bulk
from rmlearn.learn.learners import learn
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult, TaskResult, Way
from rmlearn.learn.run import SECONDS_OF_GRACE, Learned, with_machines
from rmlearn.model.chances import with_draws_settled
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library
from rmlearn.model.machines import Edge, Machine
from rmlearn.model.questions import Question
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.traces import Outcome, Trace
from rmlearn.verdicts.changes import Change
from rmlearn.verdicts.hearing import Hearing
from rmlearn.verdicts.places import Places
from rmlearn.verdicts.record import Record
from rmlearn.verdicts.refusals import warnings_of_refusals, without_the_refused
from rmlearn.verdicts.rivals import Rival, Rivals

_SECONDS_KEPT_PER_TASK, _MOST_OF_THE_TIME_KEPT = 0.2, 0.05
"""A search with a time limit uses it up, so this much is held back for the verdicts."""
_SECONDS_WITHOUT_A_LIMIT = 5
_TRACES_TO_TRY_FIRST = 2000
_WORK_FOR_THE_REPLAY = 1.5 * SECOND
"""Only parallel calls with dozens of branches need more, since nearly every step then leads to a new place."""
_WORK_FOR_THE_RIVALS, _FURTHER_WORK_PER_REPLAY = 1 * SECOND, 1
"""Most tasks need a tenth of it. A hierarchy that is slow to replay was slower still to learn."""


@dataclass
class _Finding:
    is_complete: bool = False
    is_open: bool = False
    ways: tuple[Way, ...] = ()
    doubts: tuple[Question, ...] = ()
    rivals: list[Rival] = field(default_factory=list)
    """Those that fit and disagree."""


def learn_and_judge(request: Request, reading: ReadingOptions, label_noise: bool) -> Learned:
    sooner = request.clock.extended(-_SECONDS_KEPT_PER_TASK * len(request.tasks) * request.diagnose)
    clock = max(sooner, request.clock.part(1 - _MOST_OF_THE_TIME_KEPT), key=lambda each: each.deadline)
    result, remarks = learn(replace(request, clock=clock), reading, label_noise)
    result = judged(result, request)
    return Learned(result, [*remarks, *warnings_of_refusals(result, request.leniency)])


def judged(result: FitResult, request: Request) -> FitResult:
    """What `learn` returned for this request. Under unreliable labels the learner gives the verdict itself."""
    if not request.diagnose:
        return result
    result = without_the_refused(result, request.insists)
    # Verifying may have used up what was kept of a time limit. Without one, the search's minute is no promise.
    grace = SECONDS_OF_GRACE if request.uses_all_the_time else _SECONDS_WITHOUT_A_LIMIT
    overdue = max(0, Clock(0).deadline - request.clock.deadline)
    clock, findings = request.clock.extended(overdue + grace), dict[str, _Finding]()
    for name in result.library.starts:
        if name in result.tasks and result.tasks[name].machine:
            findings[name] = _examined(name, result, request.tasks[name], findings, clock)
    result = with_machines(result, dict(_marked(result, findings)))
    told = {n: replace(result.tasks[n], ways=f.ways, is_fully_checked=f.is_complete) for n, f in findings.items()}
    return replace(result, tasks={**result.tasks, **told})


def _examined(
    name: str, result: FitResult, traces: Sequence[Trace], earlier: Mapping[str, _Finding], clock: Clock
) -> _Finding:
    """A rival that some of the traces refute needs no others, so of very many the shortest are tried first."""
    is_plain = not (result.library.definitions or result.library.machines[name].leniency.fixed_horizon)
    some = _shortest_of(traces) if is_plain else []
    if some and (finding := _heard(name, result, some, earlier, clock)).is_complete and not finding.rivals:
        return finding
    return _heard(name, result, traces, earlier, clock)


def _shortest_of(traces: Sequence[Trace]) -> list[Trace]:
    """Of each outcome, if those are a small part of the traces and have all their labels."""
    if len(traces) < _TRACES_TO_TRY_FIRST * len(Outcome):
        return []
    lengths = {outcome: sorted(len(t.labels) for t in traces if t.outcome is outcome) for outcome in Outcome}
    longest = {outcome: each[:_TRACES_TO_TRY_FIRST][-1] for outcome, each in lengths.items() if each}
    some = [trace for trace in traces if len(trace.labels) <= longest[trace.outcome]]
    theirs, every = (set(chain.from_iterable(trace.labels for trace in each)) for each in (some, traces))
    return some if 2 * len(some) < len(traces) and theirs == every else []


def _heard(
    name: str, result: FitResult, traces: Sequence[Trace], earlier: Mapping[str, _Finding], clock: Clock
) -> _Finding:
    library, task, budget, finding = result.library, result.tasks[name], Budget(clock), _Finding()
    if clock.has_stopped():
        return finding
    fit = (machine := library.machines[name]).fit
    assert fit is not None
    if machine.has_chances:
        return _with_chances(name, result, traces, budget)
    record = Record(Places(library, name, budget), name, task.invented, traces)
    hearing = Hearing(record, fit.set_aside < fit.leniency.max_wrong_traces(task.traces) and fit.set_aside > 0)
    callees = [earlier[callee] for callee in machine.callees if callee in earlier]
    with suppress(Stopped):
        finding.ways = hearing.episodes.ways()
        if fit.sensing:
            with budget.allowing(_WORK_FOR_THE_RIVALS):
                hearing.take_as_fitting(_from_the_search(name, task, library, budget))
            finding.is_complete = True
        elif _is_replayed(record, budget):
            is_called = any(name in other.callees for other in library.machines.values())
            with budget.allowing(_WORK_FOR_THE_RIVALS + _FURTHER_WORK_PER_REPLAY * budget.spent):
                rivals = Rivals(record)
                hearing.hear(rivals.without_a_step())
                hearing.hear(_from_the_search(name, task, library, budget))
                hearing.hear(_inherited(callees))
                hearing.hear(rivals.others(), until_it_is_plain=not is_called)
                hearing.hear(rivals.far_fetched() if record.is_thin and not hearing.doubts else ())
                finding.is_complete = all(callee.is_complete for callee in callees)
    budget.clock = Clock()  # Putting what was found into words takes no time to speak of.
    finding.is_open, finding.rivals = hearing.is_open, [doubt.rival for doubt in hearing.doubts]
    finding.doubts = hearing.questions() if hearing.is_open else ()
    return finding


def _with_chances(name: str, result: FitResult, traces: Sequence[Trace], budget: Budget) -> _Finding:
    """Its learner gave the verdict. The ways are those of an agent that is lucky."""
    finding = _Finding(result.tasks[name].is_fully_checked)
    with suppress(Stopped):
        record = Record(Places(with_draws_settled(result.library), name, budget), name, (), traces)
        finding.ways = Hearing(record, False).episodes.ways()
    return finding


def _is_replayed(record: Record, budget: Budget) -> bool:
    with budget.allowing(_WORK_FOR_THE_REPLAY):
        record.replay()
        return True
    return False


def _from_the_search(name: str, task: TaskResult, library: Library, budget: Budget) -> Iterator[Rival]:
    for machine in task.rivals:
        with suppress(InputError):  # Its guards may overlap, if a callee has changed since.
            theirs = Library({**{n: library.machines[n] for n in library.below(machine.callees)}, name: machine})
            size, own = Bulk.of(theirs, name).size, Bulk.of(library, name).size
            text = partial("it has size {}, and this one {}".format, size, own)
            odds = 1 / (1 + max(0, size - own)) ** 2
            yield Rival(Places(theirs, name, budget).start, text, odds, names=theirs.tested_by([name]))


def _inherited(callees: Sequence[_Finding]) -> Iterator[Rival]:
    """What a callee's traces leave open is open for its caller too, unless the caller's traces decide it."""
    rivals = {id(rival.change): rival for callee in callees for rival in callee.rivals}
    return (replace(rival, spares=None) for rival in rivals.values() if isinstance(rival.change, Change))


def _marked(result: FitResult, findings: Mapping[str, _Finding]) -> Iterator[tuple[str, Machine]]:
    """The machines with their verdicts. An edge of a shared part is assumed only if no task's outcomes need it."""
    spared: dict[str, set[Edge]] = {}
    for name, finding in findings.items():
        for part in (name, *result.tasks[name].invented):
            own = (r.spares for r in finding.rivals if isinstance(r.change, Change) and r.change.frame.machine == part)
            edges = set(filter(None, own))
            spared[part] = spared.get(part, edges) & edges
    for name, edges in spared.items():
        if (machine := result.library.machines[name]).has_chances:
            continue
        machine = replace(machine, edges=tuple(replace(edge, assumed=edge in edges) for edge in machine.edges))
        if name in findings and (fit := machine.fit):
            finding = findings[name]
            if fit.sensing:
                fit = replace(fit, doubts=fit.doubts or finding.doubts * (fit.verdict == "open"))
            else:
                is_settled = finding.is_complete and not finding.is_open
                fit = replace(fit, verdict="settled" if is_settled else "open", doubts=finding.doubts)
            machine = replace(machine, fit=fit)
        yield name, machine
