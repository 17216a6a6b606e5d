"""What is known about one task: its best machine, its lower bounds, and the searches that are under way.

The main search makes two guesses that are usually right and much cheaper: that empty steps do not matter, and that
only likely callees are called. Wider scopes drop a guess. The best machine wins wherever it was found, and each bound
is reported with the scope in which it was proved.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget, Clock
from rmlearn.learn.data.task_data import TaskData
from rmlearn.learn.exact.bound_search import Prover
from rmlearn.learn.heuristic.annealing import propose_by_annealing
from rmlearn.learn.heuristic.proposer import Proposer
from rmlearn.learn.hypothesis.candidates import Candidate, calls
from rmlearn.learn.hypothesis.cleaning import cleaned
from rmlearn.learn.hypothesis.memorising import memorises
from rmlearn.learn.hypothesis.objectives import DESCRIPTION, NO_MACHINE, SIZE, STATES, Objective, Rank
from rmlearn.learn.hypothesis.scopes import LowerBounds, Scope
from rmlearn.learn.invention.judging import Invention
from rmlearn.learn.schedule.callees import Callees
from rmlearn.learn.schedule.workers import Job, Workers
from rmlearn.model.library import Library
from rmlearn.model.machines import Fit, Machine, Rule
from rmlearn.model.traces import Outcome


@dataclass(frozen=True)
class Settings:
    objective: Objective | None
    """By default each task gets its likeliest machine: see `describing`."""
    clock: Clock
    seed: int
    uses_all_the_time: bool
    """The search goes on even when bounds have stopped moving."""
    spare_work: float
    """Each task's part of `tuning.SPARE_WORK`."""
    workers: Workers
    unreadable: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """For each task, the definitions whose parameters or readings its traces lack."""

    def run(self, jobs: list[Job]) -> None:
        self.workers.run(jobs, self.clock)
        for job in jobs:
            if not job.is_needless():
                job.merge(job.result)


class TaskState:
    """`adopt` is shown each better machine with its gain in value, and may refuse it."""

    def __init__(
        self, data: TaskData, settings: Settings, adopt: Callable[[Candidate | Invention, float], bool]
    ) -> None:
        self.data, self.sample, self.settings, self._adopt = data, data.sample, settings, adopt
        self.objective = settings.objective or SIZE
        self.may_describe = settings.objective in (None, DESCRIPTION)
        self.may_describe &= any(word.letters for word in self.sample.words)
        self.wants_a_proof = settings.objective != DESCRIPTION
        self.is_described = False
        """No shorter description is expected, and a machine that is merely smaller would not be taken."""
        self.callees = Callees(self.sample)
        self.best: Candidate | None = None
        self.best_rank = NO_MACHINE
        self.provable_rank = NO_MACHINE
        """That of the best machine, by what bounds speak of."""
        self.smallest: Candidate | None = None
        """The machine of the lowest provable value that was found. It may be the best one."""
        self.best_scope = Scope(self.sample.without_empty_steps is not None, frozenset())
        self.invention: Invention | None = None
        """A hierarchy that is better than `best`, and stands in its place. No bound speaks of it."""
        self.limit = math.inf
        """The lowest provable value of any machine known to fit, even one that was refused."""
        self.bounds = LowerBounds(for_any_scope=self.objective.provable.floor(self.sample))
        self.provers: dict[Scope, Prover] = {}
        self.memorised = False
        """A machine was proposed that does no more than list the traces."""
        self.has_a_recipe = False
        """One that fits, and that failures have put to the test."""
        self.is_beyond_flat_searches = False
        """That recipe stands for more flat states than they would find."""
        self.is_suspect = False
        """The diagnosis has found plain signs of a fault in the logs."""
        self.attempts: Counter[Proposer] = Counter()
        """Each proposer counts its own, so that adding one to the schedule changes nothing that the others do."""
        self.rounds = self.failed_attempts = 0
        """The failed attempts of proposers are counted since the last that improved the machine."""
        self.work_for_the_proof: float | None = None
        """Set once no better machine is expected, so that only a cheap proof is worth waiting for."""

    @property
    def main_scope(self) -> Scope:
        return self.best_scope.with_callees(self.callees.likely | self.best_scope.callees)

    @property
    def widest_scope(self) -> Scope:
        return Scope(False, self.callees.names)

    @property
    def is_solved(self) -> bool:
        return self.best is not None or self.invention is not None

    @property
    def is_proved(self) -> bool:
        return self.wants_a_proof and self.provable_rank.value <= self.lower_bound

    @property
    def claimed(self) -> Objective:
        """What the machine is said to minimise. A description that may well be the smallest machine counts as that."""
        if self.objective != DESCRIPTION or not self.wants_a_proof:
            return self.objective
        return SIZE if not self.is_solved or (self.may_be_proved and not self.invention) else DESCRIPTION

    @property
    def may_be_proved(self) -> bool:
        """No machine is known to be smaller than the best flat one, and that is small enough for a proof."""
        reach = math.inf if self.settings.uses_all_the_time else tuning.LARGEST_SIZE_IN_REACH_OF_A_PROOF
        return self.wants_a_proof and self.provable_rank.value <= min(self.limit, reach)

    @property
    def was_searched_for_a_description(self) -> bool:
        return self.objective == DESCRIPTION and bool(self.attempts[propose_by_annealing])

    @property
    def size_so_far(self) -> int | None:
        size = min(self.limit, self.invention.rank.size) if self.invention else self.limit
        return int(size) if self.is_solved else None

    @property
    def written_rank(self) -> Rank:
        """Of what would be written now."""
        return self.invention.rank if self.invention else self.best_rank

    @property
    def lower_bound(self) -> int:
        return self.bounds.lower_bound(self.main_scope)

    def is_settled(self, scope: Scope) -> bool:
        return self.bounds.lower_bound(scope) >= self.limit

    def can_raise_bound(self, scope: Scope) -> bool:
        return not self.is_settled(scope) and not (scope in self.provers and self.provers[scope].is_too_large)

    def prover(self, scope: Scope) -> Prover:
        """The scope's own, told of all that has been proved elsewhere."""
        if scope not in self.provers:
            self.provers[scope] = Prover(self.callees.problem(scope), self.objective.provable, self.settings.clock)
        search = self.provers[scope].search
        search.lower_bound = max(search.lower_bound, self.bounds.lower_bound(scope))
        return self.provers[scope]

    def prove(self, scope: Scope, work: float, reserve: float = 0) -> int:
        """Run the scope's bound search here and now. Returns the work spent."""
        prover = self.prover(scope)
        before = prover.spent
        self.absorb(scope, prover.run(self.limit, work, reserve))
        self.settings.clock.check()
        return prover.spent - before

    def absorb(self, scope: Scope, prover: Prover) -> None:
        """Take in what a bound search has found and proved. One that ran elsewhere comes back as a copy."""
        prover.search.problem, prover.search.budget.clock = self.provers[scope].search.problem, self.settings.clock
        self.provers[scope] = prover
        self.bounds.record(scope, prover.search.lower_bound)
        found, prover.found = prover.found, None
        if found is not None:
            self._note(found)
            if self.rank(found) < self.best_rank:
                self.take(found)

    def consider(self, candidate: Candidate | None) -> bool:
        """Take a fitting machine that comes with no proof, if it is better and does not merely list the traces."""
        if candidate is None or not self.rank(candidate) < self.best_rank:
            return False
        if self.provable_value(candidate) > self.lower_bound and memorises(
            candidate, self.callees.problem_for(candidate)
        ):
            self.memorised = True
            return False
        return self.take(candidate)

    def take(self, candidate: Candidate, *, is_whole: bool = False, is_given: bool = False) -> bool:
        """Make it the best machine, unless the tasks that call this one refuse.

        A description is first made safe and gets its likely rules. One that `is_whole`, as a recipe is, lacks no rule,
        and one that `is_given` by the user stays as it is.
        """
        if candidate == self.best:
            return True
        candidate = cleaned(candidate, self.data, self.callees.problem_for(candidate))
        self._note(candidate)
        if self.objective == DESCRIPTION and not is_given:
            candidate, rank = self._corrected(candidate, is_whole)
            if self.best_rank < rank:
                return False
        else:
            rank = self.rank(candidate)
        if not (self.invention and self.invention.rank < rank):
            if not self._adopt(candidate, self.written_rank.value - rank.value):
                return False
            self.invention = None
        self._set_best(candidate, rank)
        return True

    def _set_best(self, candidate: Candidate, rank: Rank) -> None:
        self.best, self.best_rank, self.best_scope = candidate, rank, self.callees.scope_of(candidate)
        self.provable_rank = rank if self.objective != DESCRIPTION else self._provable_rank(candidate)

    def _note(self, fitting: Candidate) -> None:
        if (value := self.provable_value(fitting)) < self.limit:
            self.limit, self.smallest = value, fitting

    def _corrected(self, candidate: Candidate, is_whole: bool = False) -> tuple[Candidate, Rank]:
        """It pays for being made safe. Likely rules are free, or else the next search would take them out again."""
        from rmlearn.learn.hypothesis.description.corrections import made_safe, with_likely_rules

        problem = self.callees.problem_for(candidate)
        safe = made_safe(candidate, problem)
        likely = safe if is_whole or self.settings.clock.has_stopped() else with_likely_rules(safe, problem)
        return likely if likely == candidate else cleaned(likely, self.data, problem), self.rank(safe)

    def start_describing(self) -> None:
        """From now on machines are ranked by their descriptions."""
        if self.objective != DESCRIPTION:
            self.objective = DESCRIPTION
            self.drop_invention()
            if (best := self.best) is not None:
                corrected, rank = self._corrected(best)
                is_taken = corrected == best or self._adopt(corrected, 0)
                self._set_best(*((corrected, rank) if is_taken else (best, self.rank(best))))

    def take_invention(self, invention: Invention) -> None:
        gain = self.written_rank.value - invention.rank.value
        if gain > 0 and self._adopt(invention, gain):
            self.invention = invention

    def drop_invention(self) -> None:
        if self.invention and self.best is not None and self._adopt(self.best, 0):
            self.invention = None

    def shows_purpose(self) -> bool:
        """Whether the agent favours what brings the best machine nearer to its goal."""
        from rmlearn.learn.hypothesis.description.length import description_of

        best = self.best
        return bool(best and description_of(self.sample).agent(best, self.callees.problem_for(best)).has_purpose)

    def meets(self, conditions: Iterable[Callable[[TaskState], bool]]) -> bool:
        return all(condition(self) for condition in conditions)

    def give_up(self) -> None:
        """Leave the search to whatever a time limit allows."""
        self.work_for_the_proof = 0

    def forget(self, changed: Set[str], library: Library) -> None:
        """These machines have changed, so what was worked out about calling them no longer holds."""
        self.callees.withdraw(changed)
        self.smallest = None if calls(self.smallest or ()) & changed else self.smallest
        self.bounds.forget(changed)
        self.provers = {scope: prover for scope, prover in self.provers.items() if not scope.callees & changed}
        if self.invention and self.best_scope.callees & changed:  # Nobody has checked that it still fits.
            self.best, self.best_rank, self.provable_rank, self.limit = None, NO_MACHINE, NO_MACHINE, math.inf
            self.best_scope = self.best_scope.with_callees(frozenset())
        if self.best is not None and self.best_scope.callees & changed:  # It still fits, but its class may differ.
            self.callees.extend(library, self.best_scope.callees)
            self._set_best(self.best, self.rank(self.best))
            self.limit = self.provable_rank.value
            if self.objective == DESCRIPTION and self.smallest:
                self._note(self.smallest)

    def rank(self, candidate: Candidate) -> Rank:
        return self.objective.rank(candidate, self.callees.problem_for(candidate), Budget(Clock()))

    def provable_value(self, candidate: Candidate) -> float:
        return self._provable_rank(candidate).value

    def _provable_rank(self, candidate: Candidate) -> Rank:
        return self.objective.provable.rank(candidate, self.callees.problem_for(candidate), Budget(Clock()))

    @property
    def value_of_fatal_rules(self) -> int:
        """What they add at the least. They are no part of any candidate."""
        if self.objective == STATES:
            return bool(self.data.fatal) and Outcome.DEAD_END not in self.sample.outcomes
        return sum(rule.size for rule in self.data.fatal.rules(None))

    def reported_bound(self, lower_bound: int) -> int:
        bound = self.sample.bound_for_any_rewards(lower_bound, self.claimed.price) + self.value_of_fatal_rules
        return 0 if self.claimed == DESCRIPTION else bound

    def record_of(self, machine: Machine, rules: tuple[Rule, ...]) -> Fit:
        """For the machine that stands for the task now."""
        if self.invention is None:
            return self.record(machine, rules, self.best_rank, *self.bounds.strongest(self.best_scope))
        value, errors, _ = self.invention.rank
        value += self.value_of_fatal_rules * (self.objective == SIZE)
        return Fit(
            self.objective.name, int(value), 0, "all", (), rules, errors, self.data.leniency, self.data.fatal.names
        )

    def record(self, machine: Machine, rules: tuple[Rule, ...], rank: Rank, scope: Scope, lower_bound: int) -> Fit:
        """What the file says of how the machine was learned."""
        measures, objective = {SIZE: sum(rule.size for rule in rules), STATES: len(machine.states)}, self.claimed
        value = measures[objective] + objective.price * rank.errors if objective in measures else rank.value
        claim = self.reported_bound(lower_bound), scope.machine_class, tuple(sorted(scope.callees))
        return Fit(objective.name, int(value), *claim, rules, rank.errors, self.data.leniency, self.data.fatal.names)
