"""The search for registers: one is added or chosen anew at a time, for as long as the tree gets cheaper by it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from rmlearn.learn.data.arrays import Array
from rmlearn.learn.heuristic.cues.answers import cues_of_the_answers
from rmlearn.learn.heuristic.cues.caution import narrowed
from rmlearn.learn.heuristic.cues.climbing import Climber, without_part
from rmlearn.learn.heuristic.cues.decisions import ALWAYS, Decisions
from rmlearn.learn.heuristic.cues.promise import Promise
from rmlearn.learn.heuristic.cues.registers import Memory, Register, any_of, parts_of
from rmlearn.learn.heuristic.cues.trees import Grower, Tree

Registers = tuple[Register, ...]

_MOST_REGISTERS, _MOST_WITHOUT_A_CUE = 4, 2
"""Their product is the machine. More are the steps of a recipe or a sequence, which other searches find sooner."""
_WORTH_OF_A_FIT = 120
"""In nats. The last cases may be too rare to pay for their tests. But enough tests would fit anything."""
_SHARE_OF_A_NEAR_FIT = 0.05
"""Of the words, which a tree may misjudge for an exact one to be worth growing."""
_SHARE_OF_A_PLAIN_GAIN = 0.6
"""The rest is most often what further parts borrow from a register that is yet to come."""
_PRICES_OF_A_SURE_CUE = 3
"""Of a feature. Among all pairs of a cue and an answer, luck alone is worth two."""
_LAST_OF_A_WAY = 2
"""So many of a climb's registers get a tree, beside its first. A promise is rough, and a climb may go too far."""
_WORK_PER_DECISION = 8


class Reading(NamedTuple):
    """The tree's features are the plain ones of the step's label, and then of each register's."""

    registers: Registers
    tree: Tree
    cost: float


def features_of(decisions: Decisions, letters: Array) -> Array:
    """For each row of letters, which are a step's own and then those of the registers."""
    return decisions.holds[:, : decisions.plain][letters].reshape(len(letters), -1)


class Search:
    def __init__(self, decisions: Decisions) -> None:
        self._decisions, self._memory = decisions, Memory(decisions)
        self._reading, self._climber = cache(self._new_reading), cache(self._new_climber)

    @cached_property
    def _cues(self) -> dict[int, float]:
        return cues_of_the_answers(self._decisions, self._memory)

    def readings(self) -> Iterator[Reading]:
        """Ever cheaper ones that remember a cue, and tell all the decisions but those that may be wrong."""
        prizes, best = self._decisions.prizes, None
        for each in self.descent() if self._has_a_choice() else ():
            if each.tree.errors <= self._decisions.sample.max_wrong_traces and self._holds_a_cue(each):
                best, grower = each, self._grower(each.registers)
                yield best._replace(tree=narrowed(best.tree, grower, prizes))
        if best and not best.tree.errors and (tree := grower.regrown(best.tree, prizes)) is not best.tree:
            yield best._replace(tree=narrowed(tree, grower, prizes))

    def _has_a_choice(self) -> bool:
        """A wrong answer has been given, or else it is beyond chance that several answers each have their cue."""
        decisions = self._decisions
        return (
            decisions.can_go_wrong()
            or sum(nats > _PRICES_OF_A_SURE_CUE * decisions.price for nats in self._cues.values()) > 1
        )

    def descent(self) -> Iterator[Reading]:
        best = self._reading(())
        while better := next((each for each in self._neighbours(best) if each.cost < best.cost - 1e-6), None):
            yield (best := better)

    def _holds_a_cue(self, reading: Reading) -> bool:
        """Whether it matters what some register holds, and not only that it is set."""
        return any(self._asked_of(register, reading) for register in reading.registers)

    def _asked_of(self, register: Register, reading: Reading) -> list[int]:
        tested = (divmod(feature, self._decisions.plain) for feature in sorted(reading.tree.tested))
        return [each for place, each in tested if place == 1 + reading.registers.index(register) and each != ALWAYS]

    def _neighbours(self, best: Reading) -> Iterator[Reading]:
        """A register is added before the others are refined, or they would take on a little of its job."""
        registers = best.registers
        for old in registers:
            yield from (self._reading(_with(registers, old, new)) for new in self._variants(old, best))
        for one, other in combinations(registers, 2):
            if one not in other.chain() and other not in one.chain():
                both = one._replace(trigger=one.trigger + other.trigger)
                yield self._reading(_with(_with(registers, other, both), one, both))
        if best.tree.errors and len(registers) < (_MOST_REGISTERS if self._holds_a_cue(best) else _MOST_WITHOUT_A_CUE):
            yield self._with_one_more(best)
        for afresh, old in product((False, True) if best.tree.errors else (False,), registers):
            climber = self._climber(tuple(each for each in registers if each != old))
            found = _tried(climber, climber.starts if afresh else [old])
            yield self._cheapest(_with(registers, old, new) for new in found)
        for old in registers:
            shorter = (without_part(part, old) for part in old.trigger if len(old.trigger) > 1)
            yield from (self._reading(_with(registers, old, new)) for new in shorter)

    def _variants(self, register: Register, reading: Reading) -> Iterator[Register | None]:
        """None in its place, the same cues at other times, or just the cues that the tree asks about."""
        yield None
        yield from (register._replace(until=until) for until in (ALWAYS, None))
        yield register._replace(after=None)
        yield from (register._replace(after=each) for each in reading.registers if register not in each.chain())
        if asked := self._asked_of(register, reading):
            yield register._replace(trigger=any_of(asked))

    def _with_one_more(self, best: Reading) -> Reading:
        """One with a single part is taken if it does most of what any does."""
        registers, climber = best.registers, self._climber(best.registers)
        found = [new for new in _tried(climber, climber.starts) if new not in registers]
        plain, any_at_all = (
            self._cheapest((*registers, new) for new in found if new.parts <= most) for most in (1, math.inf)
        )
        return (
            plain if best.cost - plain.cost > _SHARE_OF_A_PLAIN_GAIN * (best.cost - any_at_all.cost) > 0 else any_at_all
        )

    def _cheapest(self, choices: Iterable[Registers]) -> Reading:
        return min(map(self._reading, choices), key=lambda each: each.cost, default=self._reading(()))

    def _grower(self, registers: Registers) -> Grower:
        decisions = self._decisions
        letters, row = np.unique(self._letters(registers), axis=0, return_inverse=True)
        counts = np.zeros((len(letters), len(decisions.endings)))
        np.add.at(counts, (row.ravel(), decisions.mark), 1)
        decisions.budget.charge(_WORK_PER_DECISION * len(row))
        usable = np.flatnonzero(np.concatenate(list(map(decisions.standing_out, letters.T))))
        features = features_of(decisions, letters)
        return Grower(features, counts, decisions.budget, decisions.pairable, decisions.plain, usable)

    def _new_reading(self, registers: Registers) -> Reading:
        decisions, grower = self._decisions, self._grower(registers)
        tree, words = grower.cheapest(decisions.prizes), len(decisions.bounds) - 1
        if tree.errors <= _SHARE_OF_A_NEAR_FIT * words and not decisions.sample.max_wrong_traces:
            tree = grower.exact(decisions.prizes, tree.cost + _WORTH_OF_A_FIT) or tree
        # Of two that read alike, the one that keeps its first cue takes fewer rules.
        parts = parts_of(registers) + sum(each.until != ALWAYS for each in registers) / 2
        return Reading(registers, tree, tree.cost + decisions.price * parts + _WORTH_OF_A_FIT * bool(tree.errors))

    def _letters(self, registers: Registers) -> Array:
        decisions = self._decisions
        return np.column_stack([decisions.letter[decisions.step], *map(self._memory.held, registers)])

    def _new_climber(self, others: Registers) -> Climber:
        decisions = self._decisions
        chances = np.zeros((len(decisions.step), len(decisions.endings)))
        for leaf, rows in self._reading(others).tree.leaves(features_of(decisions, self._letters(others))):
            chances[rows] = leaf.counts / leaf.counts.sum()
        return Climber(decisions, self._memory, Promise(decisions, self._memory, chances), others, list(self._cues))


def _tried(climber: Climber, starts: Iterable[Register]) -> Iterator[Register]:
    for start in starts:
        yield from (start, *climber.way_up(start)[-_LAST_OF_A_WAY:])


def _with(registers: Registers, old: Register, new: Register | None) -> Registers:
    """With the new one in the old one's place, also where others come after it."""
    return tuple(dict.fromkeys(filter(None, (each.replacing(old, new) for each in registers))))
