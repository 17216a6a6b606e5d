"""Running thousands of rivals at once: a set of rivals is an integer, with one bit for each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rmlearn.learn.budget import Budget
from rmlearn.learn.hypothesis.candidates import ACCEPT
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome
from rmlearn.model.ways import Letters
from rmlearn.suggestions.evidence import Witness
from rmlearn.suggestions.rivals import Edit, Rival, unedited
from rmlearn.suggestions.table import ENDS, Effect, Table, outcome_in

# These are charged to the budget, and stand for the time that each operation takes.
_WORK_PER_CELL = 8
_WORK_PER_GROUP_MOVED = 20

Spread = dict[int, int]
"""For each state, the rivals that are in it and have fitted the episode so far."""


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

    def changers(self, state: int, letter: int) -> int:
        """The living rivals that have edited this cell."""
        return self._changers.get((state, letter), 0) & self.alive

    def face(self, witnesses: Iterable[Witness]) -> None:
        for witness in witnesses:
            if not self.alive:
                return
            self.alive &= self._run(witness)[0]

    def refuted_by(self, letters: Letters) -> int:
        """The living rivals that a recording of these letters will refute, if the machine is right."""
        return self.alive & ~self._run(Witness.predicted(self.table, letters))[0]

    def states_after(self, letters: Letters) -> list[int]:
        """Where the rivals are that have agreed with the machine on these letters."""
        return list(self._run(Witness.predicted(self.table, letters))[1])

    def _run(self, witness: Witness) -> tuple[int, Spread]:
        """The living rivals that fit the witness, and where those are that have not ended."""
        letters, demands = witness
        pays, has_gaps = self.table.has_rewards, demands.repeats_removed or demands.empty_steps_removed
        rewards = demands.rewards if pays else None
        spread, ended_well, work = self._unmoved({0: self.alive}, demands.removed_after(None)), 0, 0
        idle: set[object] = set()
        for step, seen in enumerate(zip(letters, rewards, strict=True) if rewards else letters):
            if seen in idle:
                continue
            after: Spread = {}
            for (target, paid), members in self._moves(spread, letters[step]):
                work += 1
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
            if after == spread:
                idle.add(seen)
            else:
                idle.clear()
            spread = after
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

    def _moves(self, spread: Spread, letter: int) -> Iterator[tuple[Effect, int]]:
        """Each effect that the letter has, with the rivals for which it has it."""
        for state, members in spread.items():
            if changed := members & self._changers.get((state, letter), 0):
                members ^= changed
                for effect, users in self._changes[state, letter].items():
                    if part := changed & users:
                        yield effect, part
            if members:
                yield unedited(self.table, state, letter), members
