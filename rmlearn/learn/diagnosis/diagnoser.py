"""Why a task has no machine, or a bloated one: a brief, more lenient run shows what a small machine would ask for."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from rmlearn.analysis.verify import Mismatch, verify
from rmlearn.learn import options
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.diagnosis.doubts import weak_rules
from rmlearn.learn.diagnosis.signs import (
    could_be_slips,
    end_at_random,
    only_the_prize_varies,
    seem_to_run_on,
    were_mislabelled,
)
from rmlearn.learn.hypothesis.objectives import DESCRIPTION
from rmlearn.learn.results import Diagnosis, FitResult, total_size, verified_result
from rmlearn.learn.schedule.curriculum import Curriculum
from rmlearn.model.leniency import Leniency, share_for
from rmlearn.model.machines import Machine
from rmlearn.model.traces import Outcome

_MOST_NOISE = 0.25
"""A machine that misjudges more than this explains too little to be worth showing."""
_SHARE_THAT_IS_FEW = 0.01
"""A rule that no more of the traces need may be there only for wrong ones."""
_SHARE_OF_WEAK_RULES = 0.1
"""A large machine that is right has fewer that only one trace needs."""
_LEAST_TRACES_TO_DOUBT, _LEAST_SIZE_TO_DOUBT = 20, 7
"""With fewer traces every rule rests on few, and a smaller machine cannot be much bloated."""
_UNSOLVED_TASKS_TO_DOUBT_AT_ONCE = 3
"""One task may just be hard, but so many point to the logs."""
_LEAST_RUNNING_ON_TO_BE_SURE, _LEAST_SUSPECTS_TO_BE_SURE = 20, 3
"""Fewer could be rare but real behaviour, for which the search must go on."""


class Diagnoser:
    def __init__(self, curriculum: Curriculum) -> None:
        self._curriculum = curriculum
        self._found: dict[str, Diagnosis] = {}
        self._examined: set[str] = set()
        self._glanced_at: set[tuple[str, Leniency]] = set()
        self._rounds = 0
        curriculum.before_a_long_search = self._before_a_long_search

    def before_a_round(self) -> None:
        """A search that fails uses all the time there is, so this cannot wait until its end."""
        whole = self._curriculum
        unsolved = [state.data for state in whole.tasks.values() if not state.is_solved]
        if self._rounds or len(unsolved) >= _UNSOLVED_TASKS_TO_DOUBT_AT_ONCE or any(map(_shows_a_sign, unsolved)):
            self.examine()
        for name, state in whole.tasks.items():
            if whole.settings.uses_all_the_time:  # The first round may outlast a short time limit.
                self._before_a_long_search(name)
            if self._rounds and state.is_suspect and not state.is_solved:
                state.give_up()
        self._rounds += 1

    def examine(self) -> None:
        """The tasks that are in doubt, each once."""
        names = [name for name in self._curriculum.tasks if name not in self._examined and self._is_in_doubt(name)]
        if names:
            self._examined.update(names)
            for leniency in _more_lenient(self._curriculum.tasks[names[0]].data.leniency):
                self._try_recipes(names, leniency)
                self._try(names, leniency)
        for name, state in self._curriculum.tasks.items():
            # A large flat machine has room to fit a wrong trace without any rule that is there for it alone.
            is_large = state.best_rank.size > options.LARGEST_SIZE_BEYOND_SUSPICION
            if is_large and state.invention is None and not state.has_a_recipe:
                self._glance(name)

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
        found, state = self._found.get(task), self._curriculum.tasks[task]
        if found is None or (size := state.size_so_far) is None:
            return found
        margin = _value(found) if found.ignores_rewards else state.objective.provable.price
        return found if _value(found) + margin <= size + state.value_of_fatal_rules else None

    def _could_gain(self, task: str, leniency: Leniency) -> bool:
        data = self._curriculum.tasks[task].data
        if leniency.fixed_horizon and data.fatal:
            return False
        if leniency.reward_tolerance != data.leniency.reward_tolerance:
            has_goals = data.has_own_rewards and Outcome.GOAL in data.sample.outcomes
            return has_goals and (task not in self._found or only_the_prize_varies(data))
        # One wrong trace can look like one that runs on, so a few of those are weighed against noise.
        return task not in self._found or not (self._curriculum.tasks[task].is_suspect or leniency.fixed_horizon)

    def _is_in_doubt(self, task: str) -> bool:
        traces = len((state := self._curriculum.tasks[task]).data.traces)
        is_large = state.best_rank.size > options.LARGEST_SIZE_BEYOND_SUSPICION
        if state.invention is not None and (state.best is None or is_large):
            return False
        if state.best is None:
            return True
        if traces < _LEAST_TRACES_TO_DOUBT or state.best_rank.size < _LEAST_SIZE_TO_DOUBT:
            return False
        if state.objective == DESCRIPTION:
            return False  # It is not meant to be the smallest, and its weak rules are named anyway.
        # A large machine has rare rules in any case, so there it takes many that are very rare.
        few = 1 if is_large else 1 + int(traces * _SHARE_THAT_IS_FEW)
        weak = (index for index, words in weak_rules(state, few, self._curriculum.settings.clock) if words)
        return _shows_a_sign(state.data) or len(list(weak)) > is_large * _SHARE_OF_WEAK_RULES * len(state.best)

    def _try(self, names: Sequence[str], leniency: Leniency, only_recipes: bool = False) -> None:
        """All in one curriculum, since a task may be small only once its subtasks are."""
        if not (names := [name for name in names if self._could_gain(name, leniency)]):
            return
        whole = self._curriculum
        given = {name: whole.tasks[name].data for name in names}
        task_data = {n: TaskData(d.traces, leniency, whole.settings.clock, d.fatal.names) for n, d in given.items()}
        task_data = {n: d for n, d in task_data.items() if d.sample.could_be_fitted and not d.has_an_untimed_prize}
        settings = replace(whole.settings, objective=whole.tasks[names[0]].objective.provable, uses_all_the_time=False)
        trial = Curriculum(task_data, whole.hierarchy.without(names), settings)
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
        if is_a_recipe and not _is_convincing(task.machine, len(traces), leniently.mismatches):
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
            is_sure = tally.misjudged >= _LEAST_SUSPECTS_TO_BE_SURE and were_mislabelled(leniently.mismatches)
        # Rare but real behaviour can look like a fault, so it takes this further sign to give a task up.
        self._curriculum.tasks[name].is_suspect |= is_sure
        noise = max(given.noise, share_for(tally.misjudged, task.traces))
        found = Diagnosis(task.machine, task.set_aside, noise, leniency.fixed_horizon, ignores_rewards)
        self._found[name] = min(self._found.get(name, found), found, key=_value)


def _is_convincing(recipe: Machine, traces: int, mismatches: Sequence[Mismatch]) -> bool:
    """A recipe comes near many a task that is none. So it needs ample traces, and errors that are rare or telling."""
    is_rare = len(mismatches) <= 1 + traces * _SHARE_THAT_IS_FEW and all(m.step == m.steps for m in mismatches)
    return traces >= options.TRACES_PER_RULE * total_size(recipe) and (is_rare or were_mislabelled(mismatches))


def _shows_a_sign(data: TaskData) -> bool:
    return only_the_prize_varies(data) or (not data.leniency.fixed_horizon and end_at_random(data.traces))


def _value(diagnosis: Diagnosis) -> int:
    assert diagnosis.machine.fit is not None
    return diagnosis.machine.fit.value


def _with_noise(given: Leniency) -> Leniency:
    return replace(given, noise=max(given.noise, _MOST_NOISE))


def _more_lenient(given: Leniency) -> Iterator[Leniency]:
    noisy = _with_noise(given)
    kinds = [replace(given, fixed_horizon=True), noisy, replace(noisy, fixed_horizon=True)]
    return (each for each in dict.fromkeys([*kinds, replace(given, reward_tolerance=math.inf)]) if each != given)
