"""Which learner a request goes to, and what is done before and after, whichever it is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from rmlearn.analysis.verify import verify
from rmlearn.learn.chance import run_with_any_chances
from rmlearn.learn.chance.signs import signs_of_chance
from rmlearn.learn.data.checks import Contradiction
from rmlearn.learn.data.shrinking_prize import shrinking_prize, with_unchecked_prize
from rmlearn.learn.diagnosis.other_options import advice_from, signs_in
from rmlearn.learn.holdout import Learner, with_a_holdout
from rmlearn.learn.labelling.fitting import fit_with_definitions
from rmlearn.learn.labelling.parameters import Parameters
from rmlearn.learn.labelling.raw_checks import check_raw, with_truth_values_apart
from rmlearn.learn.request import Request
from rmlearn.learn.results import FitResult
from rmlearn.learn.run import Learned, with_machines
from rmlearn.model.chances import refuse_chances, with_draws_settled
from rmlearn.model.errors import InputError, InputWarning, InternalError
from rmlearn.model.library import Library
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.rereading import reread
from rmlearn.model.sensing import SensingKind
from rmlearn.model.traces import Trace


def learn(request: Request, reading: ReadingOptions, label_noise: bool) -> Learned:
    """The library records how the traces were read."""
    if reading.readings:
        reading = with_truth_values_apart(reading, (trace for traces in request.tasks.values() for trace in traces))
    raw = {name: list(reread(traces, reading)) for name, traces in request.tasks.items()}
    prizes = {name: found for name in raw if (found := shrinking_prize(name, raw[name], request.leniency))}
    request = replace(request, tasks=raw | {name: found.traces for name, found in prizes.items()})
    learner: Learner = partial(_exactly, reading=reading)
    if has_sensors := reading.probabilities or label_noise:
        learner = partial(_by_likelihood, kind="label-noise" if label_noise else "probabilities")
    request = _without_chances_in_what_is_given(request)
    result, remarks = with_a_holdout(learner, request) if request.holdout else learner(request)
    paid = {name: machine for name in prizes if name in result.tasks and (machine := result.tasks[name].machine)}
    machines = {name: with_unchecked_prize(machine) for name, machine in paid.items()}
    result = with_machines(result, machines, reading=reading)
    if not has_sensors and (prizes or reading.relational or reading.readings):
        _verify_again(result, raw)
    return Learned(result, [*(found.warning for found in prizes.values()), *remarks])


def _without_chances_in_what_is_given(request: Request) -> Request:
    """A machine with chances can only be started from, and then for its states."""
    library, start = request.library or Library({}), request.start or Library({})
    refuse_chances(library, library.machines, "--library")
    own = {*request.tasks, start.default_task if len(request.tasks) == 1 else None}
    refuse_chances(start, sorted(start.machines.keys() - own), "A further machine in --start")
    return replace(request, start=request.start and with_draws_settled(request.start))


def _by_likelihood(request: Request, kind: SensingKind) -> Learned:
    from rmlearn.learn.sensors.fitting import fit_likeliest

    return fit_likeliest(request, kind)


def _exactly(request: Request, reading: ReadingOptions) -> Learned:
    if reading.relational or reading.readings:
        for traces in request.tasks.values():
            check_raw(traces, reading, request.chance or bool(request.leniency.max_wrong_traces(len(traces))))
    parameters = {name: Parameters(name, traces) for name, traces in request.tasks.items() if reading.relational}
    for each in parameters.values():
        each.check_spellings()
    try:
        result, remarks = (fit_with_definitions if reading.relational or reading.readings else run_with_any_chances)(
            request
        )
    except Contradiction as error:
        signs = list(_signs(traces := request.tasks[error.task], reading, request))
        # An error that traces the contradiction to a key that is not read gives no advice beside it.
        is_explained = not (signs or error.advice) and any(trace.ignored_fields for trace in traces)
        more = "" if is_explained else advice_from(signs, reading, request.leniency, has_guessed=True)
        raise InputError(error.cause, f"{error.advice} {more}") from None
    labelled = next((trace for traces in request.tasks.values() for trace in traces if trace.labelled), None)
    if labelled and result.library.machines and not (reading.relational or reading.readings):
        problem = "this trace is labelled with defined propositions, so the machine will not read raw steps"
        remarks.append(InputWarning(f"{labelled.origin}: {problem}. Give the machine that defines them with --start"))
    for name, each in parameters.items():
        remarks += each.remarks(result.library) if name in result.tasks and result.tasks[name].machine else ()
    unsolved = [name for name, task in result.tasks.items() if not (task.machine or task.diagnosis or task.likelihood)]
    signs = [sign for name in unsolved for sign in _signs(request.tasks[name], reading, request)]
    signs += [sign for name in unsolved if name in parameters for sign in parameters[name].signs()]
    advice = advice_from(signs, reading, request.leniency) if unsolved else ""
    return Learned(replace(result, advice=advice), remarks)


def _signs(traces: Sequence[Trace], reading: ReadingOptions, request: Request) -> Iterator[str]:
    yield from signs_in(traces, reading, request.leniency)
    if not (request.chance or request.leniency.fixed_horizon or reading.relational or reading.readings):
        yield from signs_of_chance(traces)


def _verify_again(result: FitResult, raw: Mapping[str, Sequence[Trace]]) -> None:
    """The learner saw other labels or rewards than the traces have, so its own check is not enough."""
    for name, task in result.tasks.items():
        if task.machine and task.machine.fit:
            mismatches = verify(result.library, raw[name], default_task=name).mismatches
            if len(mismatches) > task.machine.fit.set_aside:
                raise InternalError(f"the machine learned for {name!r} fails verification: {mismatches[0]}")
