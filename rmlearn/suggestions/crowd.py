"""Running thousands of rivals at once: a set of rivals is an integer, with one bit for each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rmlearn.learn.budget import Budget
from rmlearn.learn.hypothesis.candidates import ACCEPT
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome
from rmlearn.model.ways import Letters, shared_start
from rmlearn.suggestions.evidence import Requirement
from rmlearn.suggestions.rivals import Edit, Rival, unedited
from rmlearn.suggestions.table import ENDS, Effect, Table, outcome_in

# These are charged to the budget, and stand for the time that each operation takes.
_WORK_PER_CELL = 8
_WORK_PER_GROUP_MOVED = 20

Spread = dict[int, int]
"""For each state, the rivals that are in it and have fitted the episode so far."""
Trail = list[tuple[Spread, int]]
"""The spread before each step of an episode, with the work that it took to get there."""
Cell = tuple[Effect | None, int, dict[Effect, int]]
"""The machine's own effect if it has that state, the rivals that have another, and those by their effect."""


class Crowd:
    """`alive` holds the rivals that nothing has refuted."""

    def __init__(self, table: Table, rivals: Sequence[Rival], budget: Budget) -> None:
        self.table, self.rivals, self.budget = table, rivals, budget
        self.alive = (1 << len(rivals)) - 1
        edits: dict[int, Edit] = {}
        users: dict[int, int] = defaultdict(int)
        for index, rival in enumerate(rivals):
            for edit in rival.edits:
                edits[id(edit)] = edit
                users[id(edit)] |= 1 << index
        self._changes: dict[tuple[int, int], dict[Effect, int]] = defaultdict(lambda: defaultdict(int))
        self._changers: dict[tuple[int, int], int] = defaultdict(int)
        for key, edit in edits.items():
            budget.charge(_WORK_PER_CELL * (len(edit) + 5))
            for cell, effect in edit.items():
                self._changes[cell][effect] |= users[key]
                self._changers[cell] |= users[key]
        self._columns: list[dict[int, Cell]] = [{} for _ in table.alphabet]
        self._last_run: tuple[int, Letters, Trail] = 0, (), []

    def changers(self, state: int, letter: int) -> int:
        """The living rivals that have edited this cell."""
        return self._changers.get((state, letter), 0) & self.alive

    def face(self, requirements: Iterable[Requirement]) -> None:
        for requirement in requirements:
            if not self.alive:
                return
            self.alive &= self._run(requirement, [])[0]

    def refuted_by(self, letters: Letters) -> int:
        """The living rivals that a recording of these letters will refute, if the machine is right."""
        return self.alive & ~self._run_as_predicted(letters)[0]

    def states_after(self, letters: Letters) -> list[int]:
        """Where the rivals are that have agreed with the machine on these letters."""
        return list(self._run_as_predicted(letters)[1])

    def _run_as_predicted(self, letters: Letters) -> tuple[int, Spread]:
        """Packing changes an episode from its end, so each run goes on from where it parts with the one before."""
        alive, before, trail = self._last_run
        is_of_use = alive == self.alive and not self.table.leniency.fixed_horizon
        del trail[1 + shared_start(before[:-1], letters[:-1]) if is_of_use else 0 :]
        self._last_run = self.alive, letters, trail
        return self._run(Requirement.predicted(self.table, letters), trail)

    def _run(self, requirement: Requirement, trail: Trail) -> tuple[int, Spread]:
        """The living rivals that fit the requirement, and where those are that have not ended. It extends the trail."""
        letters, demands = requirement
        pays, has_gaps = self.table.has_rewards, demands.repeats_removed or demands.empty_steps_removed
        rewards = demands.rewards if pays else None
        if not trail:
            trail.append((self._unmoved({0: self.alive}, demands.removed_after(None)), 0))
        (spread, work), ended_well, idle = trail[-1], 0, set[object]()
        for step in range(len(trail) - 1, len(letters)):
            if (seen := (letters[step], rewards[step]) if rewards else letters[step]) not in idle:
                after: Spread = {}
                work += len(moves := self._moves(spread, letters[step]))
                for (target, paid), members in moves:
                    if target in ENDS or (rewards and paid != rewards[step]):
                        # A table without rewards stands for a machine that pays 1 at the goal.
                        if demands.unmet(step + 1, outcome_in(target), paid if pays else target == ACCEPT):
                            continue
                        if target in ENDS:
                            ended_well |= members
                            continue
                    after[target] = after[target] | members if target in after else members
                if has_gaps:
                    after = self._unmoved(after, demands.removed_after(self.table.alphabet[letters[step]]))
                # Most steps of real traces move nothing, and will move nothing until something else has.
                idle = idle | {seen} if after == spread else set()
                spread = after
            trail.append((spread, work))
        self.budget.charge(len(letters) + _WORK_PER_GROUP_MOVED * work)
        may_go_on = demands.outcome_due(len(letters), has_ended=False) is Outcome.INCOMPLETE
        return sum(spread.values()) if may_go_on else ended_well, spread

    def _unmoved(self, spread: Spread, labels: list[Label]) -> Spread:
        """The rivals that none of these labels moves. No rival has edited a label that is not in the alphabet."""
        for letter in (self.table.letter_of[label] for label in labels if label in self.table.letter_of):
            spread = {
                state: staying
                for state, members in spread.items()
                if (staying := sum(part for (to, _), part in self._moves({state: members}, letter) if to == state))
            }
        return spread

    def _moves(self, spread: Spread, letter: int) -> list[tuple[Effect, int]]:
        """Each effect that the letter has, with the rivals for which it has it."""
        moves, column = [], self._columns[letter]
        for state, members in spread.items():
            usual, changers, changes = column.get(state) or column.setdefault(state, self._cell(state, letter))
            if changed := members & changers:
                members ^= changed
                moves += [(effect, part) for effect, users in changes.items() if (part := changed & users)]
            if members:
                assert usual is not None
                moves.append((usual, members))
        return moves

    def _cell(self, state: int, letter: int) -> Cell:
        usual = unedited(self.table, state, letter) if state < 2 * len(self.table.rows) else None
        return usual, self._changers.get((state, letter), 0), self._changes.get((state, letter), {})
