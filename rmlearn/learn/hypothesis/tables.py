"""From a table with gaps to a short list of rules, by greedy covering.

Sets of letters are ints with a bit per letter. A gap is free: it follows whichever rule happens to hold on it, or
else stays.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import EMPTY, Word
from rmlearn.learn.hypothesis.candidates import (
    ACCEPT,
    EVERYWHERE,
    REJECT,
    STAY,
    Candidate,
    NumberedRule,
    calls,
    members,
    renumbered,
    size,
)
from rmlearn.learn.hypothesis.pay_groups import pay_groups
from rmlearn.learn.hypothesis.problem import Problem
from rmlearn.learn.hypothesis.unfolding import DEAD_END, GOAL
from rmlearn.model.errors import InternalError

_WORK_PER_LITERAL_TRIED = 3
_WORK_PER_LETTER = 15
_WORK_PER_PAID_STEP = 6


class Entry(NamedTuple):
    """What one state does on one letter."""

    call: str | None
    target: int
    pay: int = 0
    """Entries that differ in this cannot share a rule. 0 is paid like an idle step."""


Table = Sequence[dict[int, Entry]]
"""Each state's entries by letter. State 0 is the initial one."""

_Demands = dict[Entry, int]
"""For one state, the letters on which each entry is needed."""

_STAYING = Entry(None, STAY)


class RuleWriter:
    """Guards test only the `propositions`, if any are given. These must tell apart all letters that a state does."""

    def __init__(self, problem: Problem, budget: Budget, propositions: Sequence[int] | None = None) -> None:
        budget.charge(_WORK_PER_LETTER * len(problem.sample.masks))
        self._budget = budget
        self._problem = problem
        self._everything = (1 << len(problem.sample.masks)) - 1
        self._letters_with = problem.sample.letters_with
        self._propositions = range(len(self._letters_with)) if propositions is None else propositions
        self._starts: dict[str | None, int] = {None: self._everything}
        for callee in problem.callees:
            self._starts[callee.name] = int("".join("01"[starts] for starts in reversed(callee.starts_on)), 2)

    def rules(self, table: Table, words: Sequence[Word] = ()) -> Candidate:
        """Rules that agree with every entry of the table, and can pay what these words ask of it."""
        pay: dict[tuple[int, int], int] = {}
        if self._problem.sample.levels:
            self._budget.charge(_WORK_PER_PAID_STEP * sum(len(word.rewards) for word in words))
            pay = pay_groups(self._problem, [{letter: e.target for letter, e in row.items()} for row in table], words)
        rows = [_demands(state, row, pay) for state, row in enumerate(table)]
        shared: Candidate = ()
        own = self._rules_of_each_state(rows)
        anywhere = {entry for row in rows for entry in row if entry.call is None and entry.target < 0} - {_STAYING}
        for entry in sorted(anywhere):
            if common := self._rules_for_every_state(entry, rows):
                taken = reduce(or_, map(self._letters_taken_by, common))
                rest = [{entry: letters & ~taken for entry, letters in row.items()} for row in rows]
                if size(common + (fewer := self._rules_of_each_state(rest))) < size(own):
                    shared, own, rows = shared + common, fewer, rest
        return shared + own

    def _rules_for_every_state(self, entry: Entry, rows: list[_Demands]) -> Candidate:
        """Cover the letters on which several states need the entry, and none needs another."""
        once = twice = others = 0
        for row in rows:
            twice |= once & row.get(entry, 0)
            once |= row.get(entry, 0)
            others |= _letters_of_others(row, entry)
        return tuple(self._cover(EVERYWHERE, {entry: twice & ~others, _STAYING: others}))

    def _rules_of_each_state(self, rows: list[_Demands]) -> Candidate:
        return tuple(rule for state, row in enumerate(rows) for rule in self._rules_of_a_state(state, row))

    def _rules_of_a_state(self, state: int, demands: _Demands) -> Candidate:
        """A last rule with no literal may serve most letters, which greedy covering would take one at a time."""
        usual = max(demands, key=lambda entry: demands[entry].bit_count(), default=_STAYING)
        if usual == _STAYING or usual.call or self._problem.ignores_empty_steps:
            return tuple(self._cover(state, demands))
        with_a_default = (*self._cover(state, demands, usual), NumberedRule(state, 0, 0, None, usual.target))
        greedy: Candidate = ()
        for rule in self._cover(state, demands):
            if size(greedy := (*greedy, rule)) > size(with_a_default):
                return with_a_default
        return greedy

    def _cover(self, source: int, demands: _Demands, default: Entry = _STAYING) -> Iterator[NumberedRule]:
        """Write the rule that serves the most letters for its size. Later rules are free to hold on those too."""
        while options := [
            (*self._grow(source, entry, letters, _letters_of_others(demands, entry)), letters)
            for entry, letters in demands.items()
            if letters and entry != default
        ]:
            rule, served, wanted = max(options, key=lambda option: option[1].bit_count() / size(option[:1]))
            if not served & wanted:
                raise InternalError("a table asks for an action that no rule of its class can take")
            yield rule
            demands = {entry: letters & ~served for entry, letters in demands.items()}

    def _grow(self, source: int, entry: Entry, wanted: int, barred: int) -> tuple[NumberedRule, int]:
        """A rule that takes no barred letter, and the wanted letters that it takes."""
        rule = NumberedRule(source, 0, 0, entry.call, entry.target)
        barred &= self._starts[entry.call]
        if self._problem.needs_positive_literal(entry.call):
            barred |= 1 << EMPTY
        still_barred = barred
        while still_barred:
            bit, is_present = self._best_literal(wanted, still_barred)
            holds = self._letters_with[bit] if is_present else ~self._letters_with[bit]
            wanted, still_barred = wanted & holds, still_barred & holds
            rule = rule._replace(present=rule.present | is_present << bit, absent=rule.absent | (not is_present) << bit)
        # An early literal may have been made needless by later ones.
        for bit in members(rule.present | rule.absent):
            shorter = rule._replace(present=rule.present & ~(1 << bit), absent=rule.absent & ~(1 << bit))
            if not self._letters_in_guard(shorter) & barred:
                rule = shorter
        return rule, self._letters_taken_by(rule)

    def _best_literal(self, wanted: int, barred: int) -> tuple[int, bool]:
        """The one that leaves the greatest share of wanted letters, then the most, and then a positive one."""
        self._budget.charge(2 * len(self._propositions) * _WORK_PER_LITERAL_TRIED)
        all_wanted, all_barred = wanted.bit_count(), barred.bit_count()
        best, best_score = (0, True), (0.0, 0, False)
        for bit in self._propositions:
            letters = self._letters_with[bit]
            good, bad = (wanted & letters).bit_count(), (barred & letters).bit_count()
            for is_present, kept, left in ((True, good, bad), (False, all_wanted - good, all_barred - bad)):
                if kept and left < all_barred and (score := (kept / (kept + left), kept, is_present)) > best_score:
                    best, best_score = (bit, is_present), score
        return best

    def _letters_taken_by(self, rule: NumberedRule) -> int:
        return self._starts[rule.call] & self._letters_in_guard(rule)

    def _letters_in_guard(self, rule: NumberedRule) -> int:
        letters = self._everything
        for bit in members(rule.present):
            letters &= self._letters_with[bit]
        for bit in members(rule.absent):
            letters &= ~self._letters_with[bit]
        return letters


def without_calls(candidate: Candidate, problem: Problem, budget: Budget) -> Candidate | None:
    """One that does the same on the sample's letters, unless it would have too many states."""
    if not calls(candidate):
        return candidate
    if (table := flat_table(candidate, problem)) is None:
        return None
    rows = [{letter: Entry(None, to) for letter, to in enumerate(row) if not problem.ignores(letter)} for row in table]
    return renumbered(RuleWriter(problem, budget).rules(rows))


def flat_table(
    candidate: Candidate, problem: Problem, most_states: int = tuning.MOST_STATES_TO_UNFOLD
) -> list[list[int]] | None:
    """By letter, the target of each position that the candidate can reach, calls in progress included, if not many."""
    nodes = [problem.unfold(candidate)[0]]
    number, rows = {GOAL: ACCEPT, DEAD_END: REJECT, nodes[0]: 0}, []
    for node in nodes:
        targets = [node[letter] for letter in range(len(problem.sample.alphabet))]
        for target in targets:
            if number.setdefault(target, len(nodes)) == len(nodes):
                nodes.append(target)
        rows.append([number[target] for target in targets])
        if len(nodes) > most_states:
            return None
    return rows


def _demands(state: int, row: dict[int, Entry], pay: Mapping[tuple[int, int], int]) -> _Demands:
    demands: _Demands = {}
    for letter, (call, target, _) in sorted(row.items()):
        needed = Entry(call, STAY if (call, target) == (None, state) else target, pay.get((state, letter), 0))
        demands[needed] = demands.get(needed, 0) | 1 << letter
    return demands


def _letters_of_others(demands: _Demands, entry: Entry) -> int:
    return sum(letters for other, letters in demands.items() if other != entry)
