"""Clauses that spare the solver machines it need not look at.

Each family leaves at least one spelling of every smallest machine, so "unsatisfiable" is still a proof: if any
machine within the bound fits, a smallest one does.
"""

from __future__ import annotations

from itertools import pairwise

from rmlearn.learn.exact.slots import Slots
from rmlearn.learn.exact.solver import Clauses
from rmlearn.learn.hypothesis.candidates import ACCEPT, STAY

_MOST_LETTERS_TO_SORT_BY = 128
"""Sorting takes clauses for every letter, which beyond this cost more than they save."""


def prune(slots: Slots) -> None:
    prune_window(slots)
    slots.solver.add(states_with_rules_are_entered(slots))
    slots.solver.add(the_goal_has_a_rule(slots))


def prune_window(slots: Slots) -> None:
    """The families that hold for any part of a machine."""
    for family in (
        rules_are_sorted_by_source,
        staying_is_spelled_one_way,
        stay_rules_shield_a_later_rule,
        independent_neighbours_are_sorted,
    ):
        slots.solver.add(family(slots))


def rules_are_sorted_by_source(slots: Slots) -> Clauses:
    """Symmetry breaking: used slots come first, with the rules for every state at their head."""
    for first, second in pairwise(slots.row):
        yield first.used, -second.used
        for state, variable in second.source.items():
            yield -variable, *(other for earlier, other in first.source.items() if earlier <= state)
        for state, variable in first.source.items():
            yield -variable, -second.used, *(other for later, other in second.source.items() if later >= state)


def states_with_rules_are_entered(slots: Slots) -> Clauses:
    """A rule leaves a state other than the initial one only if another rule targets it."""
    for slot in slots.row:
        for state in slots.states[1:]:
            yield -slot.source[state], *(other.target[state] for other in slots.row if other is not slot)


def staying_is_spelled_one_way(slots: Slots) -> Clauses:
    """A rule with no call says "stay" rather than name its own source as target."""
    for slot in slots.row:
        for state in slots.states:
            yield -slot.source[state], -slot.target[state], -slot.plain


def the_goal_has_a_rule(slots: Slots) -> Clauses:
    if ACCEPT in slots.problem.needed_finals:
        yield [slot.target[ACCEPT] for slot in slots.row]


def stay_rules_shield_a_later_rule(slots: Slots) -> Clauses:
    """Staying is what happens anyway, so it is never the last word on a state, unless it is there to pay."""
    if slots.problem.sample.levels:
        return
    for slot, after in pairwise(slots.row):
        yield -slot.target[STAY], after.used
        for state in slots.states:
            yield -slot.target[STAY], -slot.source[state], after.source[state]
    for last in slots.row[-1:]:
        yield (-last.target[STAY],)


def independent_neighbours_are_sorted(slots: Slots) -> Clauses:
    """Symmetry breaking: of two adjacent rules of a state that share no label, the one with the lowest is first.

    Also, the second of two adjacent rules matches some label that the first leaves to it.
    """
    solver, letters = slots.solver, range(len(slots.problem.sample.alphabet))
    if len(letters) > _MOST_LETTERS_TO_SORT_BY:
        return
    matches = [slots.matches(letter) for letter in letters]
    for index, (first, second) in enumerate(pairwise(slots.row)):
        same_source, in_order = solver.variables(2)
        shared, left_over = solver.variables(len(matches)), solver.variables(len(matches))
        for state in first.source:
            yield -first.source[state], -second.source[state], same_source
        yield -same_source, in_order, *shared
        yield -same_source, *left_over
        excused = -in_order
        for match, is_shared, is_left_over in zip(matches, shared, left_over, strict=True):
            in_first, in_second = match[index : index + 2]
            yield from ((-is_shared, in_first), (-is_shared, in_second))
            yield from ((-is_left_over, -in_first), (-is_left_over, in_second))
            # The second rule may match a letter once the first has matched it or a lower one.
            excused_before, excused = excused, solver.variable()
            yield -excused, excused_before, in_first
            yield -in_second, excused
