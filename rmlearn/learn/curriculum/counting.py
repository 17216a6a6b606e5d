"""The stages that give a task a machine behind counters, where that is the shorter description."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate
from operator import getitem

from rmlearn.learn import tuning
from rmlearn.learn.budget import Clock
from rmlearn.learn.counting.found import Attempt, Found
from rmlearn.learn.counting.judging import Judged, judged
from rmlearn.learn.curriculum.attempts import has_convinced
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.data.random_ends import end_at_random
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import EMPTY
from rmlearn.learn.hypothesis.assembly import Spelling
from rmlearn.learn.hypothesis.disassembly import as_candidate, rules_of
from rmlearn.learn.hypothesis.unfolding import Node
from rmlearn.learn.invention.judging import Invention, as_a_call
from rmlearn.learn.schedule.workers import Job
from rmlearn.model.ceilings import bounded, highest
from rmlearn.model.errors import InputError
from rmlearn.model.flattening import without_calls
from rmlearn.model.library import Library
from rmlearn.model.machines import Fit
from rmlearn.model.renaming import beside
from rmlearn.model.traces import Outcome
from rmlearn.model.unrolling import unrolled


def may_count(task: LabelledTask) -> bool:
    """A counter cannot tell how many steps a log has left out, and a timer would explain away logs that run on."""
    sample = task.sample
    is_suited = task.standing.aim.counts and bool(sample.propositions) and not sample.has_removed_steps
    has_a_horizon = len(set(map(len, sample.goals))) == 1 and not sample.may_end_early
    return is_suited and not (has_a_horizon and end_at_random(t for t in task.data.traces if t.outcome is Outcome.GOAL))


def is_untried(task: LabelledTask) -> bool:
    return task.hopes.for_counters is None


def has_counters(task: LabelledTask) -> bool:
    return bool(task.standing.invention and task.standing.invention.counters)


def has_a_ladder(task: LabelledTask) -> bool:
    """Somewhere along the shortest success, one event after another of the same kind would lead its machine on."""
    standing, sample = task.standing, task.sample
    if standing.invention:
        rules, problem = as_a_call(task.hierarchy.library, task.name, sample)
    else:
        problem = task.callees.problem_for(rules := standing.best or ())
    letters = [*sample.goals, sample.words[-1].letters][0]
    nodes: Iterable[Node] = accumulate(letters, getitem, initial=problem.unfold(rules)[0])
    steps = {(id(node), on): node for node, letter in zip(nodes, letters, strict=False) for on in (letter, EMPTY)}
    rungs = max(tuning.RUNGS_THAT_SUGGEST_A_COUNTER, int(tuning.SHARE_OF_THE_WAY_IN_A_LADDER * len(dict(steps.keys()))))
    ladders = (accumulate([letter] * rungs, getitem, initial=node) for (_, letter), node in steps.items())
    return any(len(set(map(id, each))) > rungs for each in ladders)


def try_counters(task: LabelledTask) -> None:
    """Here and now, after a clear sign. A ladder makes a faint one clear."""
    from rmlearn.learn.counting.signs import Sign, counts_matter

    is_a_ladder = has_a_ladder(task)
    sign = counts_matter(task.sample, 1 if is_a_ladder else tuning.HEAD_START_OF_COUNTS)
    if sign is Sign.CLEAR or (sign and is_a_ladder):
        attempt = _search(task.sample, task.request.seed, task.clock)
        task.hopes.is_over = _merge(task, attempt, _judged(task, attempt))


def among(others: list[Job], task: LabelledTask) -> list[Job]:
    """A round's jobs, with two searches for counters beside the first.

    Only one of two jobs may call the other off, or timing would decide. The brief search has that right if it is
    hopeful. The full one follows if that showed promise, and only backs up the first job. Any of the three that
    convinces calls off the rest.
    """
    if task.standing.is_solved or not may_count(task):
        return others
    from rmlearn.learn.counting.signs import counts_matter

    is_hopeful = task.rounds > 0 or (counts_matter(task.sample) if is_untried(task) else task.hopes.for_counters)
    if not (is_hopeful or is_untried(task)):
        return others
    (brief, brief_convinces), (full, full_convinces) = _job(task, is_brief=True), _job(task, is_brief=False)
    first_convinces = [has_convinced(first, task) for first in others[:1]]
    full.needless_if += [*first_convinces, lambda: brief.result and not brief.result.shows_promise]
    brief.needless_if += [] if is_hopeful else first_convinces
    for first in others[:1] if is_hopeful else ():
        first.needless_if.append(brief_convinces)
    for later in others[1:]:
        later.needless_if += [*first_convinces, brief_convinces]
        later.needless_if.append(lambda: brief.result and brief.result.shows_promise and full_convinces())
    return [brief, *others[:1], full, *others[1:]] if is_hopeful else [*others[:1], brief, full, *others[1:]]


def _job(task: LabelledTask, is_brief: bool) -> tuple[Job, Callable[[], bool]]:
    """With a test of whether it has ended with a convincing machine."""
    search = partial(_search, task.sample, (task.request.seed, task.rounds, is_brief), task.clock, is_brief)
    verdict = cache(lambda: _judged(task, job.result))
    job = Job("counters", search, lambda attempt: _merge(task, attempt, verdict()))
    return job, lambda: bool(job.result and (found := verdict()) and found.is_convincing)


def starts_with_counters(task: LabelledTask) -> bool:
    return task.name in task.hierarchy.given.counted_starts and task.standing.aim.counts


def keep_the_counters(task: LabelledTask) -> None:
    """Those of the machine to start from, if it still fits."""
    start = without_calls(task.hierarchy.given.counted_starts[task.name], task.name)
    fatal = task.data.fatal.names
    rules = tuple(rule for rule in rules_of(start.machines[task.name], {}) if rule.when.present.isdisjoint(fatal))
    found = Found(start.counters_of([task.name]), rules, is_well_tested=True)
    if verdict := judged(found, task.data):
        task.hopes.is_over = _take(task, verdict)
    task.kept = task.standing.invention


def _search(sample: Sample, seed: object, clock: Clock, is_brief: bool = False) -> Attempt:
    # Only the process that runs the search imports Numba.
    from rmlearn.learn.counting.searching import find_counters

    return find_counters(sample, tuning.STRETCHES_FOR_COUNTERS[: -1 if is_brief else None], seed, clock)


def _judged(task: LabelledTask, attempt: Attempt | None) -> Judged | None:
    return judged(attempt.found, task.data) if attempt and attempt.found else None


def _merge(task: LabelledTask, attempt: Attempt | None, verdict: Judged | None) -> bool:
    """Returns whether the task now has a convincing machine with counters."""
    task.hopes.for_counters = attempt is not None and attempt.shows_promise
    if not (verdict and _take(task, verdict)):
        return False
    task.is_in_doubt |= not (verdict.is_convincing or task.standing.best)
    return verdict.is_convincing


def _take(task: LabelledTask, verdict: Judged) -> bool:
    counters, spelling, rank, _ = verdict
    task.look_past_the_smallest()
    machine = replace(spelling.machine({}), fit=Fit("size", spelling.size, 0, "all", (), spelling.rules))
    library = Library({task.name: machine}, counters=counters)
    if task.request.flat:
        return _take_unrolled(task, library)
    library, _ = beside(library, task.hierarchy.counters)
    fit = library.machines[task.name].fit
    assert fit is not None
    task.take_invention(new := Invention({task.name: Spelling(fit.rules, *spelling[1:])}, rank, library.counters))
    return task.standing.invention is new


def _take_unrolled(task: LabelledTask, library: Library) -> bool:
    counters = library.counters_of([task.name])
    bound = max(highest(counters, (trace.labels for trace in task.data.traces)).values(), default=1)
    with suppress(InputError):  # It may be too large.
        rules = rules_of(unrolled(replace(library, counters=bounded(counters, bound)), task.name, None), {})
        flat = as_candidate(rules, task.sample.propositions)
        return task.is_better(flat) and task.take(flat, is_given=True)
    return False
