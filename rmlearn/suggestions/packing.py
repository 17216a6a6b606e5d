"""Making one episode settle many doubts: detours that the machine ignores, and that some rivals cannot."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from rmlearn.learn.budget import SECOND
from rmlearn.model.ways import Letters, shortest, shortest_escape
from rmlearn.suggestions.crowd import Crowd
from rmlearn.suggestions.rivals import copy_of
from rmlearn.suggestions.table import Table

MOST_EXTRA_STEPS = 16
"""Someone has to play the episode, so it must stay short."""
_WORK_PER_EPISODE = SECOND // 2
"""Packing only saves questions, so it gets a small part of the budget for one."""


class Packer:
    def __init__(self, table: Table, room: int) -> None:
        self._table, self._room = table, room
        self._loops = cache(self._find_loops)
        self._probe = cache(self._find_probe)

    def packed(self, letters: Letters, crowd: Crowd, lead: int) -> Letters:
        """With the changes that make it refute more of the crowd. `lead` is the rival that it must still refute."""
        longest, limit = len(letters) + self._room, crowd.budget.spent + _WORK_PER_EPISODE
        score, states = crowd.refuted_by(letters).bit_count(), self._table.states_on(letters)
        # From the end, so that a change moves no step that is still to come.
        for index in reversed(range(len(letters))):
            if crowd.budget.spent > limit:
                break
            for change in (self._with_a_twin, self._with_a_detour, self._with_loops):
                for changed in change(letters, index, states[index], crowd, longest - len(letters)):
                    refuted = crowd.refuted_by(changed)
                    if refuted & lead and refuted.bit_count() > score:
                        letters, score = changed, refuted.bit_count()
                        break
        return letters

    def _with_a_twin(self, letters: Letters, index: int, state: int, crowd: Crowd, room: int) -> Iterator[Letters]:
        """Another letter in this step's place that the machine treats alike, and that more rivals do not."""
        row = self._table.rows[state]
        twins = (letter for letter, effect in enumerate(row) if effect == row[letters[index]])
        twin = max(twins, key=lambda letter: crowd.changers(state, letter).bit_count())
        if twin != letters[index] and crowd.changers(state, twin):
            yield (*letters[:index], twin, *letters[index + 1 :])

    def _with_a_detour(self, letters: Letters, index: int, state: int, crowd: Crowd, room: int) -> Iterator[Letters]:
        """Before this step: idle letters that are in doubt, then probes for the rivals that are now elsewhere."""
        before = letters[:index]
        staying = [letter for letter, (target, _) in enumerate(self._table.rows[state]) if target == state]
        idle = [
            letter for at in (state, copy_of(self._table, state)) for letter in staying if crowd.changers(at, letter)
        ]
        for how_many in dict.fromkeys(min(len(idle), most) for most in (room * 2 // 3, room // 4, 0)):
            detour = tuple(idle[:how_many])
            while room > len(detour):
                elsewhere = crowd.states_after(before + detour)
                probes = (self._probe(state, other % len(self._table.rows)) for other in elsewhere)
                probe = min(filter(None, probes), key=len, default=())
                if not probe or len(detour + probe) > room:
                    break
                detour += probe
            if detour:
                yield before + detour + letters[index:]

    def _with_loops(self, letters: Letters, index: int, state: int, crowd: Crowd, room: int) -> Iterator[Letters]:
        """Before this step: ways out of the state and back, of which each must refute more."""
        if not (loops := self._loops(state)):
            return
        best, score = letters, crowd.refuted_by(letters).bit_count()
        for loop in loops:
            longer = best[:index] + loop + best[index:]
            if len(longer) <= len(letters) + room and (refuted := crowd.refuted_by(longer).bit_count()) > score:
                best, score = longer, refuted
        if best != letters:
            yield best

    def _find_loops(self, state: int) -> list[Letters]:
        leaving = ((letter, target) for letter, target in self._table.onward(state) if target != state)
        ways_back = ((letter, shortest(target, self._table.onward, state.__eq__)) for letter, target in leaving)
        return sorted(((letter, *way) for letter, way in ways_back if way), key=len)

    def _find_probe(self, state: int, other: int) -> Letters | None:
        """Letters that leave `state` where it is, and on which a machine that is in `other` gives itself away."""
        rows = self._table.rows
        idle = [letter for letter, target in self._table.onward(state) if target == state]

        def onward(theirs: int) -> Iterator[tuple[int, int | None]]:
            for letter in idle:
                shows = self._table.look_different(rows[state][letter], rows[theirs][letter])
                yield letter, None if shows else rows[theirs][letter][0]

        return shortest_escape(other, onward)
