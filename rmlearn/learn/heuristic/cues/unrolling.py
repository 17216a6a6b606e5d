"""From registers and their tree to a flat machine, with a state for each content that makes a difference."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from operator import eq

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.data.arrays import DEAD_END, GOAL, Array
from rmlearn.learn.heuristic.cues.decisions import ALWAYS, Decisions
from rmlearn.learn.heuristic.cues.registers import Memory
from rmlearn.learn.heuristic.cues.search import Reading, features_of
from rmlearn.learn.hypothesis.candidates import (
    ACCEPT,
    EVERYWHERE,
    REJECT,
    STAY,
    Candidate,
    NumberedRule,
    inner_states,
    renumbered,
)
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import Entry, RuleWriter
from rmlearn.model.minimising import Behaviour, representatives

_FINAL_STATE = {GOAL: ACCEPT, DEAD_END: REJECT}
_WORK_PER_CELL = 10

Contents = tuple[tuple[int, bool], ...]
"""For each register, a letter that stands for what it holds or else -1, and whether it is fixed."""


def unrolled(reading: Reading, decisions: Decisions, problem: Problem) -> Candidate | None:
    """None if it would have too many states."""
    product = _Product(reading, decisions)
    if (rows := product.rows()) is None:
        return None

    def behaviour(block: Mapping[int, int], state: int) -> Behaviour:
        return tuple((block[target], mark) for target, mark in rows.get(state, ())), {}

    targets = {state: [target for target, _ in rows.get(state, ())] for state in (*rows, ACCEPT, REJECT)}
    first = representatives(targets, (ACCEPT, REJECT), behaviour)
    number = {state: index for index, state in enumerate(state for state in rows if first[state] == state)}
    decisions.budget.charge(_WORK_PER_CELL * len(number) * len(product.kind))
    table = []
    for state in number:
        entries = [Entry(None, number.get(first[target], target)) for target, _ in rows[state]]
        table.append({letter: entries[kind] for letter, kind in enumerate(product.kind) if not problem.ignores(letter)})
    writer = RuleWriter(problem, decisions.budget, decisions.propositions_behind(product.features))
    return _shared(renumbered(writer.rules(table, problem.sample.words)), problem, product.letters.tolist())


def _shared(candidate: Candidate, problem: Problem, letters: Sequence[int]) -> Candidate:
    """A cue that overwrites every other takes one rule for every state. The letters show whether it does."""

    def targets(rules: Candidate) -> Iterator[int]:
        for state, letter in ((state, letter) for state in range(states) for letter in letters):
            rule = problem.first_rule(rules, state, letter)
            yield state if rule is None or rule.target == STAY else rule.target

    states, uses = inner_states(candidate), Counter(rule[1:] for rule in candidate if rule.target >= 0)
    common = [NumberedRule(EVERYWHERE, *rest) for rest, count in uses.items() if count == states - 1 > 1]
    shared = (*common, *(rule for rule in candidate if rule._replace(source=EVERYWHERE) not in common))
    is_alike = common and not problem.sample.levels and all(map(eq, targets(shared), targets(candidate)))
    return renumbered(shared) if is_alike else candidate


class _Product:
    """Letters of one `kind` do the same in every state."""

    def __init__(self, reading: Reading, decisions: Decisions) -> None:
        self._reading, self._decisions, holds = reading, decisions, decisions.holds[:-1]
        self._registers = list(dict.fromkeys(each for register in reading.registers for each in register.chain()))
        tested = [divmod(feature, decisions.plain) for feature in sorted(reading.tree.tested)]
        own, *theirs = ([f for at, f in tested if at == place] for place in range(len(reading.registers) + 1))
        self._stands_for = []
        """By register and letter, what it would take: the first letter that looks alike, or -1 if it is no cue."""
        for register in self._registers:
            features = theirs[reading.registers.index(register)] if register in reading.registers else []
            first, alike = _kinds(holds[:, [ALWAYS, *features]])
            self._stands_for.append(np.where(Memory(decisions).letters(register.trigger), first[alike], -1))
        fixing = [register.until for register in self._registers if register.until is not None]
        triggers = (feature for register in self._registers for _, feature in register.trigger)
        self.features = {*own, *chain(*theirs), *fixing, *triggers}
        self.letters, kind = _kinds(np.column_stack([decisions.decides, holds[:, own + fixing], *self._stands_for]))
        self.kind: list[int] = kind.tolist()

    def rows(self) -> dict[int, list[tuple[int, int]]] | None:
        """By state and kind, the target and the mark."""
        start: Contents = ((-1, False),) * len(self._registers)
        number, rows = {start: 0}, dict[int, list[tuple[int, int]]]()
        for contents in (queue := [start]):
            self._decisions.budget.charge(_WORK_PER_CELL * len(self.letters) * len(self._registers))
            row = rows[number[contents]] = []
            for letter, mark in zip(self.letters.tolist(), self._marks(contents).tolist(), strict=True):
                if (target := _FINAL_STATE.get(self._decisions.endings[mark])) is None:
                    after = self._after(contents, letter)
                    if (target := number.setdefault(after, len(queue))) == len(queue):
                        queue.append(after)
                row.append((target, mark))
            if len(queue) > tuning.MOST_STATES_TO_UNFOLD:
                return None
        return rows

    def _marks(self, contents: Contents) -> Array:
        decisions = self._decisions
        held = (contents[self._registers.index(register)][0] for register in self._reading.registers)
        letters = np.column_stack([self.letters, *(np.full(len(self.letters), each) for each in held)])
        marks = np.zeros(len(letters), int)
        for leaf, rows in self._reading.tree.leaves(features_of(decisions, letters)):
            marks[rows] = leaf.counts.argmax()
        return np.where(decisions.decides[self.letters], marks, decisions.usual)

    def _after(self, contents: Contents, letter: int) -> Contents:
        after = []
        for register, stands_for, (held, is_fixed) in zip(self._registers, self._stands_for, contents, strict=True):
            is_fixed |= held >= 0 and register.until is not None and bool(self._decisions.holds[letter, register.until])
            is_armed = register.after is None or contents[self._registers.index(register.after)][0] >= 0
            takes = is_armed and not is_fixed and stands_for[letter] >= 0
            after.append((int(stands_for[letter]), register.until == ALWAYS) if takes else (held, is_fixed))
        return tuple(after)


def _kinds(rows: Array) -> tuple[Array, Array]:
    """The first of each set of equal rows, and by row the number of its set."""
    _, first, kind = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return first, kind.ravel()
