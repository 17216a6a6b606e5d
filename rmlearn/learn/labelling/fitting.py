"""A run on raw traces: choose definitions, label the traces with them, and learn as ever."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace

from rmlearn.analysis.verify import verify
from rmlearn.learn.budget import Stopped
from rmlearn.learn.chance import run_with_any_chances
from rmlearn.learn.data.checks import Contradiction, checked_data
from rmlearn.learn.labelling.choosing import by_name, relabelled, spelt_by
from rmlearn.learn.labelling.renaming import recentred_cuts, with_definitions_replaced
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult
from rmlearn.learn.run import Learned, with_machines
from rmlearn.learn.schedule.stages import Phase
from rmlearn.model.definitions import Definition
from rmlearn.model.definitions.labeller import definitions_of, evaluable
from rmlearn.model.errors import InputError
from rmlearn.model.library import Library
from rmlearn.model.renaming import merged

_SHARE_FOR_CHOOSING = 0.7
"""Of the time. The rest is for the machines over the chosen definitions."""


def fit_with_definitions(request: Request) -> Learned:
    """The library has the definitions that its machines use."""
    stated = {name: found for name in request.fatal if (found := spelt_by(name, request))}
    _check_stated(stated, request)
    request = replace(request, fatal=[stated[name].name if name in stated else name for name in request.fatal])
    given = definitions_of(filter(None, (request.library, request.start))) | by_name(stated.values())
    for name, traces in relabelled(request, given).items():
        with suppress(Contradiction):  # Other faults, as in the rewards, are none that a definition could mend.
            checked_data(name, traces, request.leniency, request.clock, request.fatal)
    definitions, guided, was_cut_short = given, request, False
    if not (_is_partly_labelled(request, given) or _start_still_fits(request)) and Phase.TURN in request.phases:
        from rmlearn.learn.labelling.chooser import choose

        with suppress(Stopped):
            choice, was_cut_short = choose(replace(request, clock=request.clock.part(_SHARE_FOR_CHOOSING)), given)
            definitions, guided = by_name(choice.definitions), _starting_from(choice.start, request)
    try:
        learned = _over(definitions, guided)
    except Stopped:
        learned = Learned(_nothing(request), [])
    result, remarks = _with_cuts_centred(learned, guided, given)
    if len(result.tasks) < len(request.tasks) and (was_cut_short or request.clock.has_stopped()):
        result = replace(result, timed_out=not request.clock.interrupted.is_set())
    return Learned(result.covering(request.tasks), remarks)


def _check_stated(fatal: Mapping[str, Definition], request: Request) -> None:
    """Every task's machine tests what is fatal, so every task needs its parameters and readings."""
    for trace in (trace for traces in request.tasks.values() for trace in traces) if fatal else ():
        if trace.labels and not trace.labelled and (lacking := fatal.keys() - evaluable(fatal, trace).keys()):
            raise InputError(
                f"{trace.origin}: this trace lacks a parameter or reading that --fatal {min(lacking)!r} refers to. "
                "What is fatal holds for every task, so learn this one in a run of its own"
            )


def _is_partly_labelled(request: Request, given: Mapping[str, Definition]) -> bool:
    """Such traces, as the answers to `suggest` are, can only be judged with the definitions that labelled them."""
    traces = [trace for traces in request.tasks.values() for trace in traces]
    labelled = next((trace for trace in traces if trace.labelled), None)
    if labelled and not given:
        raise InputError(
            f"{labelled.origin}: this trace is labelled with defined propositions, and has no raw steps to choose "
            "any on. Give the machine that defines them with --start, or record the episode raw"
        )
    return labelled is not None


def _starting_from(guess: Library | None, request: Request) -> Request:
    """The user's machines to start from then join the library, which keeps those that are not learned anew."""
    if guess is None:
        return request
    start, library = request.start, request.library
    if start and not request.flat and start.machines.keys() & request.tasks.keys():
        library = merged(library or Library({}), start)
    return replace(request, library=library, start=guess, start_is_a_guess=True)


def _with_cuts_centred(learned: Learned, request: Request, given: Mapping[str, Definition]) -> Learned:
    """A cut that moves changes the labels, on which the bounds were proved. So then the run is repeated, once."""
    moved = recentred_cuts(learned.result, request, given)
    if any(each.name != name for name, each in moved.items()):
        start = with_definitions_replaced(learned.result, moved).library
        with suppress(Stopped):
            again = _over({**given, **start.definitions}, replace(request, start=start, start_is_a_guess=False))
            if again.result.library.machines.keys() >= start.machines.keys():
                learned, moved = again, recentred_cuts(again.result, request, given)
    unmoved = {name: each for name, each in moved.items() if each.name == name}
    return learned._replace(result=with_definitions_replaced(learned.result, unmoved))


def _start_still_fits(request: Request) -> bool:
    if (start := request.start) is None:
        return False
    try:
        return all(
            verify(start, traces, default_task=name, **asdict(request.leniency)).ok
            for name, traces in request.tasks.items()
        )
    except InputError:  # It has no machine for a task, or reads what the traces lack.
        return False


def _over(definitions: Mapping[str, Definition], request: Request) -> Learned:
    """Labels that contradict each other are no fault of the traces here: the right definitions were not found."""
    tasks, start = relabelled(request, definitions), request.start
    unreadable = {
        name: frozenset(definitions).difference(*(evaluable(definitions, trace) for trace in traces))
        for name, traces in request.tasks.items()
        if not all(trace.labelled for trace in traces)
    }
    request = replace(request, unreadable=unreadable)
    while tasks:
        try:
            result, remarks = run_with_any_chances(replace(request, tasks=tasks, start=start, defined=definitions))
            return Learned(with_machines(result, {}, definitions=definitions), remarks)
        except Contradiction as error:
            del tasks[error.task]
            start = start if start and start.machines.keys() & tasks.keys() else None
    return Learned(_nothing(request), [])


def _nothing(request: Request) -> FitResult:
    return FitResult(Library({}), {}, request.minimize or "size")
