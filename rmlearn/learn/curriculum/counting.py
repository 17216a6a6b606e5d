"""The stages that give a task a machine behind counters, where that is the shorter description."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from operator import getitem

from rmlearn.learn import tuning
from rmlearn.learn.budget import Clock
from rmlearn.learn.counting.found import Attempt, Found
from rmlearn.learn.counting.judging import judged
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
    """A ladder is a sign in itself. Without one, a faint sign is not enough for a task that has a machine."""
    from rmlearn.learn.counting.signs import Sign, counts_matter

    is_a_ladder = has_a_ladder(task)
    sign = counts_matter(task.sample, 1 if is_a_ladder else tuning.HEAD_START_OF_COUNTS)
    if sign is Sign.CLEAR or (sign and (is_a_ladder or not task.standing.is_solved)):
        first, *later = tuning.FIRST_STRETCHES_FOR_COUNTERS
        first = first if sign is Sign.CLEAR else first._replace(share_to_explain=tuning.SHARE_TO_CONFIRM_A_FAINT_SIGN)
        attempt = _search(task.sample, [first, *later], task.request.seed, task.clock)
        if attempt.found and sign is Sign.FAINT:  # Counts can stand in for states, if the agent keeps to few ways.
            attempt = attempt._replace(found=attempt.found._replace(is_well_tested=False))
        if attempt.found or attempt.shows_promise or sign is Sign.CLEAR:  # Otherwise timers are still untried.
            _merge(task, attempt)


def among(others: list[Job], task: LabelledTask) -> list[Job]:
    """A round's jobs, with an attempt at counters. If the outcomes have put those to the test, later jobs are needless.

    It comes first if the last attempt showed promise, or a round has failed. Otherwise it only backs up the first job.
    """
    is_hopeful = task.hopes.for_counters or task.rounds > 0
    if task.standing.is_solved or not may_count(task) or not (is_hopeful or is_untried(task)):
        return others
    seed, stretches, place = task.request.seed + 1 + task.rounds, tuning.LATER_STRETCHES_FOR_COUNTERS, 1 - is_hopeful
    job = Job("counters", partial(_search, task.sample, stretches, seed, task.clock), partial(_merge, task))
    job.needless_if += [has_convinced(other, task) for other in others[:place]]
    for other in others[place:]:
        other.needless_if.append(lambda: job.is_needless() or _is_well_tested(job.result))
    return [*others[:place], job, *others[place:]]


def _is_well_tested(attempt: Attempt | None) -> bool:
    return bool(attempt and attempt.found and attempt.found.is_well_tested)


def starts_with_counters(task: LabelledTask) -> bool:
    return task.name in task.hierarchy.given.counted_starts and task.standing.aim.counts


def keep_the_counters(task: LabelledTask) -> None:
    """Those of the machine to start from, if it still fits."""
    start = without_calls(task.hierarchy.given.counted_starts[task.name], task.name)
    fatal = task.data.fatal.names
    rules = tuple(rule for rule in rules_of(start.machines[task.name], {}) if rule.when.present.isdisjoint(fatal))
    _take(task, Found(start.counters_of([task.name]), rules, is_well_tested=True))
    task.kept = task.standing.invention


def _search(sample: Sample, stretches: Sequence[tuning.Stretch], seed: int, clock: Clock) -> Attempt:
    # Only the process that runs the search imports Numba.
    from rmlearn.learn.counting.searching import find_counters

    return find_counters(sample, stretches, seed, clock)


def _merge(task: LabelledTask, attempt: Attempt | None) -> None:
    task.hopes.for_counters = attempt is not None and attempt.shows_promise
    if attempt and attempt.found:
        _take(task, attempt.found)


def _take(task: LabelledTask, found: Found) -> None:
    is_contested = task.standing.is_solved or not found.is_well_tested
    if (verdict := judged(found, task.data, is_contested)) is None:
        return
    spelling, rank = verdict
    task.look_past_the_smallest()
    machine = replace(spelling.machine({}), fit=Fit("size", spelling.size, 0, "all", (), spelling.rules))
    library = Library({task.name: machine}, counters=found.counters)
    if task.request.flat:
        is_taken = _take_unrolled(task, library)
    else:
        library, _ = beside(library, task.hierarchy.counters)
        fit = library.machines[task.name].fit
        assert fit is not None
        task.take_invention(new := Invention({task.name: Spelling(fit.rules, *spelling[1:])}, rank, library.counters))
        is_taken = task.standing.invention is new
    task.hopes.is_over = is_taken and found.is_well_tested
    task.is_in_doubt |= is_taken and not (found.is_well_tested or task.standing.best)


def _take_unrolled(task: LabelledTask, library: Library) -> bool:
    counters = library.counters_of([task.name])
    bound = max(highest(counters, (trace.labels for trace in task.data.traces)).values(), default=1)
    with suppress(InputError):  # It may be too large.
        rules = rules_of(unrolled(replace(library, counters=bounded(counters, bound)), task.name, None), {})
        flat = as_candidate(rules, task.sample.propositions)
        return task.is_better(flat) and task.take(flat, is_given=True)
    return False
