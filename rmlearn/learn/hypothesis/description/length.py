"""The description length of a machine and of the episodes given the machine, in bits."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from weakref import WeakKeyDictionary

import numpy as np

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
from rmlearn.learn.hypothesis.description.steps import DEAD_END, GOAL, GOES_ON, OUTCOMES, Array, Steps, pack
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.tables import flat_table

_MOST_WORDS, _MOST_STEPS = 3000, 600_000
"""Every machine that is tried is run on all of them, and more would only confirm what these show."""
_FINAL_STATE = {GOAL: ACCEPT, DEAD_END: REJECT}
_DESCRIPTIONS: WeakKeyDictionary[Sample, Description] = WeakKeyDictionary()


def machine_bits(size: int, propositions: int) -> float:
    """A token per literal and per rule. A rule's token names its target, and says if it is its state's last rule.

    A machine has no more states than its size, so of two machines the smaller always has the shorter code.
    """
    return (size + 1) * math.log2(2 * propositions + 2 * (size + 3))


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
    rows = target.tolist()
    for start, end in pairwise(bounds[first : last + 1].tolist()):
        path[start:end] = list(accumulate(symbols[start : end - 1].tolist(), lambda at, on: rows[at][on], initial=0))


class Description:
    """Measures machines on some words. Lengths leave out a constant, and so compare only on the same words.

    A search passes a compiled `walk`, which the main process would take longer to import than to do without.
    """

    def __init__(
        self,
        words: Sequence[Word],
        sample: Sample,
        ignores_empty_steps: bool = False,
        walk: Callable[..., None] = _walk,
    ) -> None:
        self.steps, self._walk = pack(words, sample, ignores_empty_steps), walk
        self.propositions = len(self.steps.holds) // 2
        self._copies = np.repeat(self.steps.copies, np.diff(self.steps.bounds))

    def bits(self, candidate: Candidate, problem: Problem) -> float:
        """It does not ask whether the machine fits."""
        return machine_bits(size(candidate), self.propositions) + self.agent(candidate, problem).bits

    def agent(self, candidate: Candidate, problem: Problem | None = None) -> Agent:
        """The problem has any callees. A hierarchy that is too large to unfold is taken to predict nothing."""
        if problem is None or not calls(candidate):
            rule_at, target = self._tabulate(candidate)
            uses = self._uses(target)
            marks = self._marks(rule_at, uses, len(candidate))
            pays = np.append(self.steps.is_prize[marks.argmax(axis=1)], False)[rule_at]
            return self._agent(target, uses, pays | (target == ACCEPT))
        table = flat_table(candidate, problem)
        if table is None:
            return self.agent(())
        target = np.array(table)[:, self.steps.letter]
        return self._agent(target, self._uses(target), target == ACCEPT)

    def bits_without_a_machine(self) -> float:
        """To state the episodes, and what each step does given only its label."""
        uses = np.bincount(self.steps.symbol, self._copies)
        counts = np.zeros((self.steps.letter.max() + 1, self.steps.marks))
        np.add.at(counts, (self.steps.letter, self.steps.mark), uses)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return self.agent(()).bits - float((counts * np.log2(np.where(counts > 0, shares, 1))).sum())

    def misfits(self, rules: Candidate) -> int:
        """How many traces it misjudges, if each rule pays what most of its steps are paid."""
        rule_at, target = self._tabulate(rules)
        cell = self._path(target), self.steps.symbol
        paid, outcome = np.divmod(self.steps.mark[self.steps.symbol], OUTCOMES)
        votes = np.zeros((len(rules) + 1, paid.max() + 1))
        np.add.at(votes, (rule_at[cell], paid), self._copies)
        is_wrong = paid != votes.argmax(axis=1)[rule_at[cell]]
        for ending, final in _FINAL_STATE.items():
            is_wrong |= (outcome == ending) != (target[cell] == final)
        return int(self.steps.copies @ np.logical_or.reduceat(is_wrong, self.steps.bounds[:-1]))

    def marks(self, rules: Candidate) -> Array:
        """By rule and mark, how many steps take it."""
        rule_at, target = self._tabulate(rules)
        return self._marks(rule_at, self._uses(target), len(rules))

    def _marks(self, rule_at: Array, uses: Array, rules: int) -> Array:
        cells = (rule_at * self.steps.marks + self.steps.mark).ravel()
        return np.bincount(cells, uses.ravel(), (rules + 1) * self.steps.marks).reshape(rules + 1, -1)[:-1]

    def with_endings(self, rules: Candidate) -> Candidate:
        """Each rule accepts or rejects if most of the steps that it takes do."""
        ends = (self.marks(rules).argmax(axis=1) % OUTCOMES).tolist()
        return tuple(
            rule._replace(target=_FINAL_STATE.get(end, rule.target)) for rule, end in zip(rules, ends, strict=True)
        )

    def table_and_uses(self, rules: Candidate) -> tuple[Array, Array]:
        """By state and symbol: the target, and how many steps take it."""
        target = self._tabulate(rules)[1]
        return target, self._uses(target)

    def _tabulate(self, rules: Candidate) -> tuple[Array, Array]:
        """By state and symbol: the rule that applies, or one more than the last, and its target."""
        states = inner_states(rules)
        rule_at = np.full((states, len(self.steps.mark)), len(rules))
        for index, rule in reversed(list(enumerate(rules))):
            sources = slice(None) if rule.source == EVERYWHERE else rule.source
            rule_at[sources, self.steps.holds[literals(rule)].all(axis=0)] = index
        return rule_at, np.array([*(rule.target for rule in rules), STAY])[rule_at]

    def _path(self, target: Array) -> Array:
        path = np.zeros(len(self.steps.symbol), np.int64)
        self._walk(self.steps.bounds, self.steps.symbol, _without_finals(target), 0, len(self.steps.copies), path)
        return path

    def _uses(self, target: Array) -> Array:
        cell = self._path(target) * target.shape[1] + self.steps.symbol
        return np.bincount(cell, self._copies, target.size).astype(np.int64).reshape(target.shape)

    def _agent(self, target: Array, uses: Array, is_prize: Array) -> Agent:
        is_progress, stays = _is_progress(target, uses, is_prize), _without_finals(target) == _own_states(target)
        is_idle = stays & ~is_progress & (self.steps.mark % OUTCOMES == GOES_ON)
        return fitted_agent(self.steps, Choices(uses, is_progress, is_idle))


def literals(rule: NumberedRule) -> list[int]:
    """In falling order, numbered as in `Steps.holds`."""
    bits = reversed(range((rule.present | rule.absent).bit_length()))
    return [2 * bit + 1 + (rule.absent >> bit & 1) for bit in bits if (rule.present | rule.absent) >> bit & 1]


def _own_states(target: Array) -> Array:
    return np.arange(len(target))[:, None]


def _without_finals(target: Array) -> Array:
    return np.where(target < 0, _own_states(target), target)


def _is_progress(target: Array, uses: Array, is_prize: Array) -> Array:
    """The entries that win a prize, or that lead nearer to one that does by the ways that words take."""
    onward = _without_finals(target)
    sources, symbols = np.nonzero(uses)
    distance = np.where((is_prize & (uses > 0)).any(axis=1), 1, len(target) + 1)
    for steps in range(1, len(target)):
        nearer = sources[distance[onward[sources, symbols]] == steps]
        distance[nearer] = np.minimum(distance[nearer], steps + 1)
    return np.asarray(is_prize | (distance[onward] < distance[:, None]))
