"""A task with certain labels while it is searched, and the ways in which its stages hand in machines."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby
from statistics import fmean

from rmlearn.learn import tuning
from rmlearn.learn.curriculum.aims import Aim
from rmlearn.learn.curriculum.hierarchy import Hierarchy
from rmlearn.learn.curriculum.standing import Standing
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.heuristic.proposer import Proposer
from rmlearn.learn.hypothesis.candidates import Candidate
from rmlearn.learn.hypothesis.cleaning import cleaned
from rmlearn.learn.hypothesis.memorising import memorises
from rmlearn.learn.hypothesis.objectives import Rank
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.invention.judging import Invention
from rmlearn.learn.request import Request
from rmlearn.learn.results import Finding
from rmlearn.learn.schedule.stages import Task


@dataclass
class Hopes:
    """What further search may still bring. Stages lower them, and `stopping` turns them into work."""

    for_a_proposal: bool = True
    for_a_smaller_machine: bool = True
    """None is left once the best machine explains the agent's episodes: one that is merely smaller would not."""
    work_for_the_proof: float = math.inf
    """All that the main bound search may spend."""
    failed_attempts: int = 0
    """Of proposers, since the last that improved the machine."""
    for_counters: bool | None = None
    """Whether the latest search for them showed promise. None before the first."""
    is_over: bool = False
    """Nothing more is tried, whatever time is left."""

    def expect_no_better(self, work_for_the_proof: float) -> None:
        self.for_a_proposal, self.work_for_the_proof = False, work_for_the_proof


@dataclass
class Suspicions:
    """Of faults in a task's logs. The stages in `diagnosis` raise them."""

    findings: list[Finding] = field(default_factory=list)
    shows_a_sign: bool | None = None
    """Whether the traces show one before any machine is learned. None until they are looked at."""
    rests_on_few_traces: bool = False
    was_relearned: bool = False

    @property
    def are_plain(self) -> bool:
        return any(finding.is_plain for finding in self.findings)


class LabelledTask(Task):
    """`peers` are all the tasks of its run, itself too."""

    def __init__(self, name: str, hierarchy: Hierarchy, request: Request, peers: list[LabelledTask]) -> None:
        super().__init__(name, request.clock)
        self.hierarchy, self.request, self.peers = hierarchy, request, peers
        self.standing = hierarchy.standings[name]
        self.data, self.sample, self.callees = self.standing.data, self.standing.data.sample, self.standing.callees
        self.hopes, self.suspicions = Hopes(), Suspicions()
        self.provers: dict[Scope, Prover] = {}
        self.attempts: Counter[Proposer] = Counter()
        """Each proposer counts its own, so that adding one to the plan changes nothing that the others do."""
        self.rounds = 0
        self.start: Candidate = ()
        """The machine to start from, which need not fit."""
        self.kept: Candidate | Invention | None = None
        """The user's machine, if it still fits."""
        self.is_in_doubt = False
        """A review has found that its machine may leave something out."""
        self.has_a_recipe = False
        """One that fits, and that failures have put to the test."""

    @property
    def bounds(self) -> tuple[int, int | None]:
        standing = self.standing
        size = min(standing.limit, standing.invention.rank.size) if standing.invention else standing.limit
        prover = self.provers.get(standing.main_scope)
        return prover.search.lower_bound if prover else 0, int(size) if standing.is_solved else None

    @property
    def spare_work(self) -> float:
        return tuning.SPARE_WORK / len(self.request.tasks)

    def catch_up(self) -> None:
        self.hierarchy.update_callees(self.name, self.request.unreadable.get(self.name, frozenset()))
        self.provers = {s: each for s, each in self.provers.items() if self.callees.still_holds(each.search.problem)}

    def consider(self, candidate: Candidate | None) -> bool:
        """Take a fitting machine that comes with no proof, if it is better and does not merely list the traces."""
        if candidate is None or not self.is_better(candidate):
            return False
        is_unproved = self.standing.provable_value(candidate) > self.standing.lower_bound
        if is_unproved and memorises(candidate, self.callees.problem_for(candidate)):
            self.standing.memorised = True
            return False
        return self.take(candidate)

    def is_better(self, candidate: Candidate) -> bool:
        rank = self.standing.rank(candidate)
        self.found = rank.value
        return rank < self.standing.best_rank

    def take(self, candidate: Candidate, *, is_whole: bool = False, is_given: bool = False) -> bool:
        """Make it the best machine, unless the tasks that call this one refuse.

        The aim may correct it first. One that `is_whole`, as a recipe is, lacks no rule, and one that `is_given` by the
        user stays as it is.
        """
        standing = self.standing
        if candidate == standing.best:
            return True
        standing.note(candidate := cleaned(candidate, self.data, self.callees.problem_for(candidate)))
        candidate, rank = (candidate, standing.rank(candidate)) if is_given else self._corrected(candidate, is_whole)
        if standing.best_rank < rank:
            return False
        if not (standing.invention and standing.invention.rank < rank):
            if not self.hierarchy.adopt(self.name, candidate, standing.written_rank.value - rank.value):
                standing.refused = min(standing.refused, standing.provable_value(candidate))
                return False
            standing.invention, self.improvements = None, self.improvements + 1
        standing.set_best(candidate, rank)
        self.found = rank.value
        return True

    def take_invention(self, invention: Invention) -> None:
        gain, self.found = self.standing.written_rank.value - invention.rank.value, invention.rank.value
        if gain > 0 and self.hierarchy.adopt(self.name, invention, gain):
            self.standing.invention, self.improvements = invention, self.improvements + 1

    def drop_invention(self) -> None:
        standing = self.standing
        if standing.invention and standing.best is not None and self.hierarchy.adopt(self.name, standing.best, 0):
            standing.invention = None

    def look_past_the_smallest(self) -> None:
        """From now on, machines are ranked as the aim ranks them when in doubt."""
        self.aim_at(self.standing.aim.in_doubt)

    def aim_at(self, aim: Aim) -> None:
        standing = self.standing
        if aim is standing.aim:
            return
        standing.aim = aim
        self.drop_invention()
        if (best := standing.best) is not None:
            corrected, rank = self._corrected(best, is_whole=False)
            is_taken = corrected == best or self.hierarchy.adopt(self.name, corrected, 0)
            standing.set_best(*((corrected, rank) if is_taken else (best, standing.rank(best))))

    def _corrected(self, candidate: Candidate, is_whole: bool) -> tuple[Candidate, Rank]:
        """It pays for being made safe. Likely rules are free, or else the next search would take them out again."""
        aim, problem = self.standing.aim, self.callees.problem_for(candidate)
        safe = aim.made_safe(candidate, problem)
        whole = safe if is_whole or self.clock.has_stopped() else aim.completed(safe, problem)
        return whole if whole == candidate else cleaned(whole, self.data, problem), self.standing.rank(safe)


def enrolled(task_data: Mapping[str, TaskData], aim: Aim, hierarchy: Hierarchy, request: Request) -> list[LabelledTask]:
    """Easiest first, so that most tasks find their subtasks solved."""
    reach = math.inf if request.uses_all_the_time else tuning.LARGEST_SIZE_IN_REACH_OF_A_PROOF
    tasks: list[LabelledTask] = []
    for name in sorted(task_data, key=lambda name: (_difficulty(task_data[name].sample), name)):
        request.clock.check()
        hierarchy.standings[name] = Standing(task_data[name], aim, reach)
        tasks.append(LabelledTask(name, hierarchy, request, tasks))
    return tasks


def _difficulty(sample: Sample) -> float:
    """The events in the quickest goals. A task needs at least as many as any of its subtasks."""
    quickest = sample.goals[: min(len(sample.goals) // 5 + 1, tuning.GOALS_THAT_SHOW_DIFFICULTY)]
    return fmean(sum(1 for _ in groupby(filter(None, letters))) for letters in quickest) if quickest else 0
