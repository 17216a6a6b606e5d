"""Why a task has no machine, or a bloated one: a brief, more lenient run shows what a small machine would ask for."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from rmlearn.analysis.verify import Mismatch, verify
from rmlearn.learn import tuning
from rmlearn.learn.data.task_data import TaskData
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
from rmlearn.learn.diagnosis.doubts import has_lonely_rules, rules_share_a_witness
from rmlearn.learn.diagnosis.signs import end_at_random, only_the_prize_varies, seem_to_run_on
from rmlearn.learn.hypothesis.candidates import calls
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, SIZE, STATES
from rmlearn.learn.hypothesis.reward_amounts import spelling_of
from rmlearn.learn.results import Diagnosis, FitResult, verified_result
from rmlearn.learn.schedule.curriculum import Curriculum
from rmlearn.learn.schedule.given import Earlier
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.model.leniency import Leniency, share_for
from rmlearn.model.library import Library
from rmlearn.model.traces import Outcome

_MOST_NOISE = 0.25
"""A machine that misjudges more than this explains too little to be worth showing."""
_SHARE_THAT_IS_FEW = 0.01
"""A recipe that misjudges no more of the traces is hardly a near miss of some other task."""
_TRACES_PER_SIZE_OF_A_RECIPE = 2
"""With fewer, one could be made to fit nearly all of them by chance."""
_LEAST_TRACES_TO_DOUBT, _LEAST_SIZE_TO_DOUBT = 20, 7
"""With fewer traces every rule rests on few, and a smaller machine cannot be much bloated."""
_UNSOLVED_TASKS_TO_DOUBT_AT_ONCE = 3
"""One task may just be hard, but so many point to the logs."""
_LEAST_RUNNING_ON_TO_BE_SURE = 20
"""Fewer could be rare but real behaviour, for which the search must go on."""


class _Finding(NamedTuple):
    diagnosis: Diagnosis
    library: Library
    mismatches: Sequence[Mismatch]
    blames_only_lines: bool

    @property
    def value(self) -> int:
        return self.diagnosis.size + SIZE.price * len(self.mismatches)


class Diagnoser:
    """If the user `insists` on every line, no task is given up for a few that look wrong."""

    def __init__(self, curriculum: Curriculum, insists: bool) -> None:
        self._curriculum, self._insists = curriculum, insists
        self._found: dict[str, list[_Finding]] = {}
        self._examined: set[tuple[str, bool]] = set()
        self._glanced_at: set[tuple[str, Leniency]] = set()
        self._described: set[str] = set()
        self._rounds = 0
        curriculum.before_a_long_search = self._before_a_long_search

    def before_a_round(self) -> None:
        """A search that fails uses all the time there is, so this cannot wait until its end."""
        whole = self._curriculum
        unsolved = [state.data for state in whole.tasks.values() if not state.is_solved]
        if self._rounds or len(unsolved) >= _UNSOLVED_TASKS_TO_DOUBT_AT_ONCE or any(map(_shows_a_sign, unsolved)):
            self.examine()
        elif whole.settings.uses_all_the_time:
            self._examine_the_solved()
        for name, state in whole.tasks.items():
            if whole.settings.uses_all_the_time:  # The first round may outlast a short time limit.
                self._before_a_long_search(name)
            if self._rounds and state.is_suspect and not state.is_solved:
                state.give_up()
        self._rounds += 1

    def examine(self) -> None:
        """The tasks that are in doubt: each once while it has no machine, and once when it has."""
        tasks = self._curriculum.tasks
        unsolved = [name for name in tasks if not tasks[name].is_solved]
        self._try_everything([name for name in unsolved if self._is_new(name, False)])
        for name in unsolved:
            if tasks[name].was_searched_for_a_description and name not in self._found and name not in self._described:
                self._described.add(name)
                self._try([name], _with_noise(tasks[name].data.leniency), as_asked=True)
        self._examine_the_solved()

    def _examine_the_solved(self) -> None:
        tasks = self._curriculum.tasks
        names = [name for name in tasks if _could_be_bloated(tasks[name]) and (name, True) not in self._examined]
        signalled = [name for name in names if _shows_a_sign(tasks[name].data) and self._is_new(name, False)]
        self._try_everything([name for name in signalled if not tasks[name].invention])
        for name in names:
            state = tasks[name]
            is_suspect = has_lonely_rules(state) or rules_share_a_witness(state, self._curriculum.settings.clock)
            # A recipe or a large machine has room to fit a wrong trace without any rule that is there for it alone.
            is_a_recipe = state.has_a_recipe and not (state.is_proved or state.best_scope.callees)
            if is_suspect or is_a_recipe or state.best is None or name in signalled or _is_large(state):
                self._glance(name)
            if is_suspect and self._is_new(name, True) and not self.diagnosis(name):
                self._try([name], _with_noise(state.data.leniency), as_asked=True)

    def _is_new(self, task: str, is_solved: bool) -> bool:
        is_new = (task, is_solved) not in self._examined
        self._examined.add((task, is_solved))
        return is_new

    def _try_everything(self, names: Sequence[str]) -> None:
        for leniency in _more_lenient(self._curriculum.tasks[names[0]].data.leniency) if names else ():
            self._try_recipes(names, leniency)
            self._try(names, leniency)

    def _before_a_long_search(self, task: str) -> None:
        if not self._curriculum.tasks[task].is_solved:
            self._glance(task)

    def _glance(self, task: str) -> None:
        """Only for a recipe, which is quick, since most such tasks are merely large."""
        data = self._curriculum.tasks[task].data
        for leniency in _more_lenient(data.leniency):
            if leniency == _with_noise(data.leniency) or _shows_a_sign(data):
                self._try_recipes([task], leniency)

    def _try_recipes(self, names: Sequence[str], leniency: Leniency) -> None:
        new = [name for name in names if (name, leniency) not in self._glanced_at]
        self._glanced_at.update((name, leniency) for name in new)
        self._try(new, leniency, only_recipes=True)

    def diagnosis(self, task: str) -> Diagnosis | None:
        """Only one whose machine is clearly better than the task's own, even with the price of its suspects."""
        # The smallest may lack steps that the agent heeds, and then a larger one is tried.
        found = sorted(self._found.get(task, ()), key=lambda finding: finding.value)
        return next(filter(None, (self._if_it_is_better(task, finding) for finding in found)), None)

    def _if_it_is_better(self, task: str, finding: _Finding) -> Diagnosis | None:
        state, whole, found = self._curriculum.tasks[task], self._curriculum.hierarchy.library, finding.diagnosis
        if not state.is_solved:
            return found
        own = Bulk.of(whole, task)
        if not finding.blames_only_lines:
            size = own.size if state.objective == STATES else (state.size_so_far or 0) + state.value_of_fatal_rules
            return found if finding.value + (finding.value if found.ignores_rewards else SIZE.price) <= size else None
        further = len(finding.mismatches) - state.written_rank.errors
        if further < 1 or had_a_reason_to_go_on(finding.mismatches):
            return None
        if not is_simpler(finding.library, whole, task, state.sample, further):
            return None
        if is_bloat(Bulk.of(finding.library, task), own, finding.mismatches):
            return replace(found, shows_bloat=True)
        return None if agree(finding.mismatches) else found

    def _could_gain(self, task: str, leniency: Leniency) -> bool:
        data = self._curriculum.tasks[task].data
        if leniency.fixed_horizon and data.fatal:
            return False
        if leniency.reward_tolerance != data.leniency.reward_tolerance:
            has_goals = data.has_own_rewards and Outcome.GOAL in data.sample.outcomes
            return has_goals and (task not in self._found or only_the_prize_varies(data))
        # One wrong trace can look like one that runs on, so a few of those are weighed against noise.
        return task not in self._found or not (self._curriculum.tasks[task].is_suspect or leniency.fixed_horizon)

    def _try(
        self, names: Sequence[str], leniency: Leniency, only_recipes: bool = False, as_asked: bool = False
    ) -> None:
        """All in one curriculum, since a task may be small only once its subtasks are.

        The smallest machine is the quickest to find. But a likelier one can only be weighed against its like.
        """
        if not (names := [name for name in names if as_asked or self._could_gain(name, leniency)]):
            return
        whole = self._curriculum
        given = {name: whole.tasks[name].data for name in names}
        task_data = {n: TaskData(d.traces, leniency, whole.settings.clock, d.fatal.names) for n, d in given.items()}
        task_data = {n: d for n, d in task_data.items() if d.sample.could_be_fitted and not d.has_an_untimed_prize}
        first, lent = whole.tasks[names[0]], whole.hierarchy.without(names)
        is_described = as_asked and first.objective == DESCRIPTION
        objective = whole.settings.objective if is_described else first.objective.provable
        if as_asked and first.was_searched_for_a_description:
            # The turns found no machine for this task, so they would find none without its wrong lines either.
            objective, best = DESCRIPTION, first.best or ()
            earlier = Earlier(spelling_of(best, first.data).rules, None, calls(best), is_a_guess=True)
            lent = lent._replace(earlier={names[0]: earlier})
        trial = Curriculum(task_data, lent, replace(whole.settings, objective=objective, uses_all_the_time=False))
        try:
            (trial.glance_at_recipes if only_recipes else trial.take_turns)()
        finally:  # When the time runs out, what was found until then still helps.
            result = verified_result(trial)
            for name in result.tasks:
                self._consider(name, leniency, result, only_recipes)

    def _consider(self, name: str, leniency: Leniency, result: FitResult, is_a_recipe: bool) -> None:
        """The machine has to need the options that it was learned with, and to keep most goals."""
        task, data = result.tasks[name], self._curriculum.tasks[name].data
        if task.machine is None:
            return
        given, traces = data.leniency, data.traces
        strictly = verify(result.library, traces, default_task=name, **asdict(given))
        leniently = verify(result.library, traces, default_task=name, **asdict(leniency))
        tally = leniently.tasks[name]
        if strictly.ok or 2 * tally.fitting[Outcome.GOAL] < tally.traces[Outcome.GOAL] - 1:
            return
        if leniency.noise > given.noise and not could_be_slips(traces, leniently.mismatches):
            return
        size = Bulk.of(result.library, name).size
        if is_a_recipe and not _is_convincing(size, len(traces), leniently.mismatches):
            return
        if ignores_rewards := leniency.reward_tolerance != given.reward_tolerance:
            is_sure = only_the_prize_varies(data)
        elif leniency.fixed_horizon != given.fixed_horizon:
            set_aside = set(task.set_aside)
            early = [mismatch for mismatch in strictly.mismatches if mismatch.origin not in set_aside]
            if len(early) <= tally.misjudged or not seem_to_run_on(traces, early):
                return
            is_sure = len(early) >= _LEAST_RUNNING_ON_TO_BE_SURE
        else:
            is_sure = are_plainly_slips(leniently.mismatches) and not self._insists
        # Rare but real behaviour can look like a fault, so it takes this further sign to give a task up.
        self._curriculum.tasks[name].is_suspect |= is_sure
        noise = max(given.noise, share_for(tally.misjudged, task.traces))
        found = Diagnosis(task.machine, task.set_aside, noise, leniency.fixed_horizon, ignores_rewards, size)
        only_lines = leniency == _with_noise(given)
        self._found.setdefault(name, []).append(_Finding(found, result.library, leniently.mismatches, only_lines))


def _is_convincing(size: int, traces: int, mismatches: Sequence[Mismatch]) -> bool:
    """A recipe comes near many a task that is none. So it needs ample traces, and errors that are rare or telling."""
    is_rare = len(mismatches) <= 1 + traces * _SHARE_THAT_IS_FEW and all(m.step == m.steps for m in mismatches)
    return traces >= _TRACES_PER_SIZE_OF_A_RECIPE * size and (is_rare or were_mislabelled(mismatches))


def _shows_a_sign(data: TaskData) -> bool:
    return only_the_prize_varies(data) or (not data.leniency.fixed_horizon and end_at_random(data.traces))


def _could_be_bloated(state: TaskState) -> bool:
    is_ample = len(state.data.traces) >= _LEAST_TRACES_TO_DOUBT
    return state.is_solved and is_ample and state.written_rank.size >= _LEAST_SIZE_TO_DOUBT


def _is_large(state: TaskState) -> bool:
    return state.written_rank.size > tuning.LARGEST_SIZE_BEYOND_SUSPICION


def _with_noise(given: Leniency) -> Leniency:
    return replace(given, noise=max(given.noise, _MOST_NOISE))


def _more_lenient(given: Leniency) -> Iterator[Leniency]:
    noisy = _with_noise(given)
    kinds = [replace(given, fixed_horizon=True), noisy, replace(noisy, fixed_horizon=True)]
    return (each for each in dict.fromkeys([*kinds, replace(given, reward_tolerance=math.inf)]) if each != given)
