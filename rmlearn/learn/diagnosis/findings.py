"""Whether a machine that was learned more leniently shows a fault in the logs."""

from __future__ import annotations

from dataclasses import asdict, replace

from rmlearn.analysis.verify import verify
from rmlearn.learn.curriculum.aims import Aim
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.diagnosis.blame import (
    Bulk,
    agree,
    are_plainly_slips,
    could_be_slips,
    had_a_reason_to_go_on,
    is_bloat,
    is_simpler,
    were_mislabelled,
)
from rmlearn.learn.diagnosis.signs import only_the_prize_varies, seem_to_run_on
from rmlearn.learn.hypothesis.candidates import size
from rmlearn.learn.hypothesis.objectives import SIZE
from rmlearn.learn.results import Diagnosis, Finding, FitResult
from rmlearn.model.leniency import Leniency, share_for
from rmlearn.model.traces import Outcome

_MOST_NOISE = 0.25
"""A machine that misjudges more than this explains too little to be worth showing."""
_SHARE_THAT_IS_FEW = 0.01
"""A recipe that misjudges no more of the traces is hardly a near miss of some other task."""
_TRACES_PER_SIZE_OF_A_RECIPE = 2
"""With fewer, one could be made to fit nearly all of them by chance."""
_LEAST_RUNNING_ON_TO_BE_SURE = 20
"""Fewer could be rare but real behaviour, for which the search must go on."""


def with_most_noise(given: Leniency) -> Leniency:
    return replace(given, noise=max(given.noise, _MOST_NOISE))


def finding_of(task: LabelledTask, leniency: Leniency, result: FitResult) -> Finding | None:
    """The result's machine has to need the options that it was learned with, and to keep most goals."""
    if (lenient := result.tasks.get(task.name)) is None or lenient.machine is None:
        return None
    given, traces = task.data.leniency, task.data.traces
    strictly = verify(result.library, traces, default_task=task.name, **asdict(given))
    leniently = verify(result.library, traces, default_task=task.name, **asdict(leniency))
    tally, mismatches = leniently.tasks[task.name], leniently.mismatches
    if strictly.ok or 2 * tally.fitting[Outcome.GOAL] < tally.traces[Outcome.GOAL] - 1:
        return None
    if leniency.noise > given.noise and not could_be_slips(traces, mismatches):
        return None
    if ignores_rewards := leniency.reward_tolerance != given.reward_tolerance:
        is_plain = only_the_prize_varies(task.data)
    elif leniency.fixed_horizon != given.fixed_horizon:
        set_aside = set(lenient.set_aside)
        early = [mismatch for mismatch in strictly.mismatches if mismatch.origin not in set_aside]
        if len(early) <= tally.misjudged or not seem_to_run_on(traces, early):
            return None
        is_plain = len(early) >= _LEAST_RUNNING_ON_TO_BE_SURE
    else:
        insists_on_every_line = task.request.insists and not given.noise
        is_plain = are_plainly_slips(mismatches) and not insists_on_every_line
    noise, bulk = max(given.noise, share_for(tally.misjudged, len(traces))), Bulk.of(result.library, task.name)
    found = Diagnosis(lenient.machine, lenient.set_aside, noise, leniency.fixed_horizon, ignores_rewards, bulk.size)
    return Finding(found, result.library, mismatches, leniency == with_most_noise(given), is_plain)


def is_convincing_as_a_recipe(finding: Finding, traces: int) -> bool:
    """A recipe comes near many a task that is none. So it needs ample traces, and errors that are rare or telling."""
    mismatches = finding.mismatches
    is_rare = len(mismatches) <= 1 + traces * _SHARE_THAT_IS_FEW and all(m.step == m.steps for m in mismatches)
    return traces >= _TRACES_PER_SIZE_OF_A_RECIPE * finding.diagnosis.size and (is_rare or were_mislabelled(mismatches))


def diagnosis_of(task: LabelledTask) -> Diagnosis | None:
    """Only one whose machine is clearly better than the task's own, even with the price of its suspects."""
    # The smallest may lack steps that the agent heeds, and then a larger one is tried.
    findings = sorted(task.suspicions.findings, key=_value)
    return next(filter(None, (_if_it_is_better(task, finding) for finding in findings)), None)


def _value(finding: Finding) -> int:
    return finding.diagnosis.size + SIZE.price * len(finding.mismatches)


def _if_it_is_better(task: LabelledTask, finding: Finding) -> Diagnosis | None:
    standing, whole, found = task.standing, task.hierarchy.library, finding.diagnosis
    if not standing.is_solved:
        return found
    own, errors = Bulk.of(whole, task.name), standing.written_rank.errors
    if not finding.blames_only_lines:
        smallest = size(standing.smallest) + Aim().value_of_fatal_rules(task.data) if standing.smallest else own.size
        margin = _value(finding) if found.ignores_rewards else SIZE.price
        return found if _value(finding) + margin <= min(own.size, smallest) + SIZE.price * errors else None
    further = len(finding.mismatches) - errors
    if further < 1 or had_a_reason_to_go_on(finding.mismatches):
        return None
    if not is_simpler(finding.library, whole, task.name, task.sample, further):
        return None
    if is_bloat(Bulk.of(finding.library, task.name), own, finding.mismatches):
        return replace(found, shows_bloat=True)
    return None if agree(finding.mismatches) else found
