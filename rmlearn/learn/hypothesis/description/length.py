"""The description length of a machine and of the episodes given the machine, in bits."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rmlearn.learn import tuning
from rmlearn.learn.data.arrays import DEAD_END, GOAL, OUTCOMES, Array
from rmlearn.learn.data.sample import Sample
from rmlearn.learn.data.words import Word
from rmlearn.learn.hypothesis.candidates import (
    ACCEPT,
    EVERYWHERE,
    REJECT,
    STAY,
    Candidate,
    NumberedRule,
    calls,
    inner_states,
    size,
)
from rmlearn.learn.hypothesis.description.agent import Agent, Choices, fitted_agent
from rmlearn.learn.hypothesis.description.labels import Labels
from rmlearn.learn.hypothesis.description.steps import pack
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import flat_table

TOKENS_PER_REPEAT = 1
"""One names any of the rules before."""
_MOST_WORDS, _MOST_STEPS = 3000, 600_000
"""Every machine that is tried is run on all of them, and more would only confirm what these show."""
FINAL_TARGET = {GOAL: ACCEPT, DEAD_END: REJECT}
_DESCRIPTIONS: WeakKeyDictionary[Sample, Description] = WeakKeyDictionary()


class Replay(NamedTuple):
    """A machine's table, and what the words make of it."""

    target: Array
    """By state and symbol, as `Description.onward` has it."""
    is_prize: Array
    """By state and symbol."""
    distance: Array
    """By state, the steps to a prize by the ways that words take. With no way, it is more than there are states."""
    path: Array
    """By step, the state in which it is read."""
    choices: Choices


def machine_bits(size: float, propositions: int) -> float:
    """A token per literal and per rule. A rule's token names its target, and says if it is its state's last rule."""
    return (size + 1) * math.log2(2 * propositions + 2 * (size + 3))


def stated_size(rules: Candidate) -> float:
    """The tokens that it takes, if a rule with the guard and the target of an earlier one only points to that.

    What is fatal, or sets the task back, in one state is thus likelier to do so in the next than anything else is.
    """
    distinct = {rule._replace(source=rule.source * (rule.target == STAY)) for rule in rules}
    return size(tuple(distinct)) + TOKENS_PER_REPEAT * (len(rules) - len(distinct))


def description_of(sample: Sample) -> Description:
    """The one by which the sample's machines are ranked. Its words must keep their empty steps."""
    if sample not in _DESCRIPTIONS:
        _DESCRIPTIONS[sample] = Description(spread(sample), sample)
    return _DESCRIPTIONS[sample]


def spread(sample: Sample) -> list[Word]:
    """The words that have steps, or an even spread of them if they are very many."""
    words = [word for word in sample.words if word.letters]
    return words[:: max(len(words) // _MOST_WORDS, sum(len(word.letters) for word in words) // _MOST_STEPS) + 1]


def _walk(bounds: Array, symbols: Array, target: Array, first: int, last: int, path: Array) -> None:
    """Write down the state in which each step is read."""
    # Most steps of real traces move no state at all.
    moves = (target != _own_states(target)).any(axis=0)[symbols]
    before = np.append(0, np.cumsum(moves))
    rows, moving, ends = target.tolist(), symbols[moves].tolist(), before[bounds[first : last + 1]].tolist()
    states: list[int] = []
    for start, end in pairwise(ends):
        states += accumulate(moving[start:end], lambda at, on: rows[at][on], initial=0)
    steps = slice(bounds[first], bounds[last])
    word = np.repeat(np.arange(last - first), np.diff(bounds[first : last + 1]))
    path[steps] = np.array(states)[before[steps] - ends[0] + word]


class Description:
    """Measures machines on some words. Lengths leave out a constant, and so compare only on the same words.

    A search passes a compiled `walk`, which the main process would take longer to import than to do without.
    """

    def __init__(self, words: Sequence[Word], sample: Sample, walk: Callable[..., None] = _walk) -> None:
        self.labels, self._walk = Labels(words, sample), walk
        self.steps = pack(words, sample, self.labels)
        self.afterlives = (REJECT, ACCEPT) if sample.may_end_early else ()
        """Where words run on, every table ends with a row for each of these. Its steps are no purposeful choice."""
        self.propositions = len(self.steps.holds) // 2
        self._copies = np.repeat(self.steps.copies, np.diff(self.steps.bounds))

    def bits(self, candidate: Candidate, problem: Problem | None = None) -> float:
        """It does not ask whether the machine fits."""
        return machine_bits(stated_size(candidate), self.propositions) + self.agent(candidate, problem).bits

    def agent(self, candidate: Candidate, problem: Problem | None = None) -> Agent:
        """A hierarchy that is too large to unfold is taken to predict nothing."""
        replay = self.replay(candidate, problem)
        return fitted_agent(self.steps, replay.choices) if replay else self.agent(())

    def replay(self, candidate: Candidate, problem: Problem | None = None) -> Replay | None:
        """The problem has any callees. None for a hierarchy that is too large to unfold."""
        if (tables := self._tabulate_calls(candidate, problem, tuning.MOST_STATES_TO_UNFOLD)) is None:
            return None
        rule_at, target = tables
        path = self._path(target)
        verdicts = self._marks(rule_at, self._uses(target, path), len(candidate)).argmax(axis=1)
        return self._replay(target, path, (target == ACCEPT) | np.append(self.steps.is_prize[verdicts], False)[rule_at])

    def replay_of_a_table(self, targets: Sequence[Sequence[int]], prizes: Sequence[Sequence[bool]]) -> Replay:
        """For a machine that is given by state and letter."""
        is_prize, target = (np.array(table)[:, self.steps.letter] for table in (prizes, targets))
        is_prize, target = self._with_afterlives(is_prize, target, 0)
        return self._replay(target, self._path(target), is_prize > 0)

    def _replay(self, target: Array, path: Array, is_prize: Array) -> Replay:
        onward, uses = self.onward(target), self._uses(target, path)
        distance = _distances(onward, uses, is_prize)
        is_progress = (is_prize & self._goes_on(target)[:, None]) | (distance[onward] < distance[:, None])
        is_idle = (onward == _own_states(target)) & ~is_progress & (target != REJECT)
        return Replay(onward, is_prize, distance, path, Choices(uses, is_progress, is_idle))

    def bits_without_a_machine(self) -> float:
        """To state the episodes, and what each step does given only its label."""
        uses = np.bincount(self.steps.symbol, self._copies)
        counts = np.zeros((self.steps.letter.max() + 1, self.steps.marks))
        np.add.at(counts, (self.steps.letter, self.steps.mark), uses)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return self.agent(()).bits - float((counts * np.log2(np.where(counts > 0, shares, 1))).sum())

    def misfits(self, rules: Candidate, problem: Problem | None = None) -> int:
        """How many traces it misjudges, if each rule pays what most of its steps are paid."""
        tables = self._tabulate_calls(rules, problem, sys.maxsize)
        assert tables is not None
        rule_at, target = tables
        cell = self._path(target), self.steps.symbol
        paid, outcome = np.divmod(self.steps.mark[self.steps.symbol], OUTCOMES)
        votes, is_paid = np.zeros((len(rules) + 1, paid.max() + 1)), self._goes_on(target)[cell[0]]
        np.add.at(votes, (rule_at[cell], paid), self._copies * is_paid)
        is_wrong = is_paid & (paid != votes.argmax(axis=1)[rule_at[cell]])
        judged = self.steps.bounds[1:] - 1 if self.afterlives else slice(None)
        for ending, final in FINAL_TARGET.items():
            is_wrong[judged] |= ((outcome == ending) != (target[cell] == final))[judged]
        return int(self.steps.copies @ np.logical_or.reduceat(is_wrong, self.steps.bounds[:-1]))

    def marks(self, rules: Candidate) -> Array:
        """By rule and mark, how many steps take it."""
        rule_at, target = self.tabulate(rules)
        return self._marks(rule_at, self._uses(target, self._path(target)), len(rules))

    def _marks(self, rule_at: Array, uses: Array, rules: int) -> Array:
        cells = (rule_at * self.steps.marks + self.steps.mark).ravel()
        return np.bincount(cells, uses.ravel(), (rules + 1) * self.steps.marks).reshape(rules + 1, -1)[:-1]

    def rules_taken(self, rules: Candidate) -> Array:
        """By step, the index of its rule, or one more than the last."""
        rule_at, target = self.tabulate(rules)
        return np.asarray(rule_at[self._path(target), self.steps.symbol])

    def prizes(self, rules: Candidate) -> list[bool]:
        """By rule, whether most of the steps that it takes win one."""
        prizes: list[bool] = self.steps.is_prize[self.marks(rules).argmax(axis=1)].tolist()
        return prizes

    def applying(self, rules: Candidate) -> Candidate:
        """Those that are the first to hold on some label."""
        return tuple(rules[index] for index in np.unique(self.tabulate(rules)[0]).tolist() if index < len(rules))

    def holds(self, rule: NumberedRule) -> Array:
        """By symbol, whether its guard does."""
        return np.asarray(self.steps.holds[literals(rule)].all(axis=0))

    def tabulate(self, rules: Candidate) -> tuple[Array, Array]:
        """By state and symbol: the rule that applies, or one more than the last, and its target."""
        states = inner_states(rules)
        rule_at = np.full((states, len(self.steps.mark)), len(rules))
        for index, rule in reversed(list(enumerate(rules))):
            sources = slice(None) if rule.source == EVERYWHERE else rule.source
            rule_at[sources, self.holds(rule)] = index
        return self._with_afterlives(rule_at, np.array([*(rule.target for rule in rules), STAY])[rule_at], len(rules))

    def onward(self, target: Array) -> Array:
        """The table with states alone. A step that ends the episode stays, unless there is an afterlife to go to."""
        for row, final in enumerate(self.afterlives, len(target) - len(self.afterlives)):
            target = np.where(target == final, row, target)
        return np.where(target < 0, _own_states(target), target)

    def _tabulate_calls(self, rules: Candidate, problem: Problem | None, most: int) -> tuple[Array, Array] | None:
        """A machine that calls is unfolded into at most so many states. It has one tariff, so no rule is named."""
        if problem is None or not calls(rules):
            return self.tabulate(rules)
        if (table := flat_table(rules, problem, most)) is None:
            return None
        target = np.array(table)[:, self.steps.letter]
        return self._with_afterlives(np.full(target.shape, len(rules)), target, len(rules))

    def _with_afterlives(self, rule_at: Array, target: Array, no_rule: int) -> tuple[Array, Array]:
        rows = np.repeat(np.array(self.afterlives, np.int64)[:, None], target.shape[1], axis=1)
        return np.vstack([rule_at, np.full_like(rows, no_rule)]), np.vstack([target, rows])

    def _goes_on(self, target: Array) -> Array:
        """By row."""
        return np.arange(len(target)) < len(target) - len(self.afterlives)

    def _path(self, target: Array) -> Array:
        path = np.zeros(len(self.steps.symbol), np.int64)
        onward = np.ascontiguousarray(self.onward(target))
        self._walk(self.steps.bounds, self.steps.symbol, onward, 0, len(self.steps.copies), path)
        return path

    def _uses(self, target: Array, path: Array) -> Array:
        cell = path * target.shape[1] + self.steps.symbol
        return np.bincount(cell, self._copies, target.size).astype(np.int64).reshape(target.shape)


def literals(rule: NumberedRule) -> list[int]:
    """In falling order, numbered as in `Steps.holds`."""
    bits = reversed(range((rule.present | rule.absent).bit_length()))
    return [2 * bit + 1 + (rule.absent >> bit & 1) for bit in bits if (rule.present | rule.absent) >> bit & 1]


def _own_states(target: Array) -> Array:
    return np.arange(len(target))[:, None]


def _distances(onward: Array, uses: Array, is_prize: Array) -> Array:
    sources, symbols = np.nonzero(uses)
    targets = onward[sources, symbols]
    distance = np.where((is_prize & (uses > 0)).any(axis=1), 1, len(onward) + 1)
    for steps in range(1, len(onward)):
        if not len(nearer := sources[distance[targets] == steps]):
            break
        distance[nearer] = np.minimum(distance[nearer], steps + 1)
    return distance
