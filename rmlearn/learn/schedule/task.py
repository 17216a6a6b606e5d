"""The course of one task's search, from its first guesses to its last look, and when to stop."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from rmlearn.learn.budget import SECOND
from rmlearn.learn.hypothesis.objectives import SIZE
from rmlearn.learn.hypothesis.scopes import Scope
from rmlearn.learn.schedule.finishing import Finishing
from rmlearn.learn.schedule.openings import try_a_sequence, try_earlier_machine, try_fewer_propositions
from rmlearn.learn.schedule.rounds import Rounds
from rmlearn.learn.schedule.sifting import sift
from rmlearn.learn.schedule.task_state import TaskState
from rmlearn.learn.schedule.workers import Job
from rmlearn.model.machines import Rule

_TURN = 0.4 * SECOND
_TURNS_BEFORE_ROUNDS = 2
_WORK_BEFORE_SIFTING = 0.03 * SECOND
_PATIENCE_WITHOUT_A_MACHINE = 20 * SECOND
_PATIENCE_FOR_THE_LAST_RUNG = 12 * SECOND
_MOST_ERRORS_FOR_A_LONG_PROOF = 5


class Task:
    """`earlier` has the rules of a machine to start from."""

    def __init__(self, standing: TaskState, earlier: Sequence[Rule] | None) -> None:
        self._standing, self._earlier = standing, earlier
        self._rounds, self._finishing = Rounds(standing), Finishing(standing)
        self._turns: Counter[Scope] = Counter()
        self._keeps_earlier = self._is_given_up = False
        self._is_sifted = not standing.sample.max_wrong_traces
        """Whether the traces that its machine sets aside are likely to be the wrong ones."""
        self._work_for_the_proof: float | None = None
        """Set once the machine is good enough that nothing but a cheap proof is worth waiting for."""

    @property
    def is_open(self) -> bool:
        if self._is_given_up and self._standing.best is None:
            return False
        # A machine that turns have found and left does not by itself call for workers.
        may_search = self._rounds.count > 0 or self._standing.best is None or not self._is_sifted
        return self._patience() > 0 or (may_search and self._wants_to_search())

    @property
    def wants_a_turn(self) -> bool:
        return self._turns[self._standing.main_scope] < _TURNS_BEFORE_ROUNDS

    def take_turn(self) -> None:
        """A short spell in this process, which is all that most tasks need."""
        standing = self._standing
        self._turns[standing.main_scope] += 1
        if standing.sample.needs_no_rule:
            standing.proofs.record(Scope(False, standing.offer.names), standing.lower_bound)
            standing.propose(())
            return
        self._open()
        allowance = _TURN
        while allowance > 0 and (patience := self._patience()) > 0:
            allowance -= standing.advance(standing.main_scope, min(allowance, patience))
        for scope, share in standing.side_scopes().items():
            if self._patience() > 0:
                standing.advance(scope, _TURN * share)
        self.wrap_up()

    def jobs(self, leads: bool) -> list[Job]:
        """A longer round, for a task that its turns did not settle."""
        self._open()
        return self._rounds.jobs(self._patience(), self._wants_to_search(), leads)

    def give_up(self) -> None:
        """Unless the user has asked for all the time to be used."""
        self._is_given_up = not self._standing.settings.persist

    def wrap_up(self) -> None:
        if not self.is_open and not self._keeps_earlier:
            self._finishing.wrap_up()

    def widen(self) -> None:
        if not self._keeps_earlier:
            self._finishing.widen()
            self.wrap_up()

    def _open(self) -> None:
        standing = self._standing
        if self._earlier is not None and all(rule.call in (None, *standing.offer.names) for rule in self._earlier):
            self._rounds.draft, self._keeps_earlier = try_earlier_machine(standing, self._earlier)
            self._earlier = None
        if self._keeps_earlier:
            self._work_for_the_proof = _TURN
        elif standing.main_scope not in standing.climbs and standing.sample.max_wrong_traces:
            try_a_sequence(standing)
            standing.advance(standing.main_scope, _WORK_BEFORE_SIFTING)  # Small tasks need no workers.
            self._is_sifted = standing.is_settled(standing.main_scope) or sift(standing, standing.main_scope)
        elif standing.main_scope not in standing.climbs:
            spent = try_fewer_propositions(standing)
            # Ruling out every idle proposition can take very long, and will hardly change the machine.
            self._work_for_the_proof = None if spent is None else _TURN + 3 * spent
            if spent is None:
                try_a_sequence(standing)

    def _wants_to_search(self) -> bool:
        standing = self._standing
        has_hope = not self._rounds.search_has_stalled and self._work_for_the_proof is None
        return (has_hope or standing.settings.persist) and not standing.is_settled(standing.main_scope)

    def _patience(self) -> float:
        """The work that the main search may still spend without moving a bound."""
        standing, scope = self._standing, self._standing.main_scope
        if not standing.can_climb(scope):
            return 0
        if standing.settings.persist or (climb := standing.climbs.get(scope)) is None:
            return math.inf
        if self._work_for_the_proof is not None:
            return self._work_for_the_proof - climb.spent
        if standing.best is None:
            return _PATIENCE_WITHOUT_A_MACHINE - climb.idle
        if standing.best_rank.errors > _MOST_ERRORS_FOR_A_LONG_PROOF:
            return standing.settings.slack / 2 - climb.spent
        # Each rung costs several times the one before, so a proof that is many rungs away is out of reach.
        is_plain = scope.ignores_empty_steps and not scope.callees
        per_rung = 2 if is_plain and standing.settings.objective == SIZE else 1
        rungs_after_this = min((standing.limit - standing.lower_bound - 1) // per_rung, 50)
        within_reach = _PATIENCE_FOR_THE_LAST_RUNG / math.pow(4 if is_plain else 12, rungs_after_this)
        return max(standing.settings.slack / 2, within_reach) - climb.idle
