"""The drafts that are one change away from a given one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, product

from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, REJECT
from rmlearn.learn.likelihood.detections import DEAD_END, GOAL
from rmlearn.learn.likelihood.drafts import Draft, Row, SoftRule, tidied
from rmlearn.learn.likelihood.evidence import Evidence

Move = Callable[[], Draft]
"""Most are never tried, so each is made only when it is called."""

_MOST_LITERALS = 4
_ENDING_ODDS = 1.5
"""A proposition may end an episode only if endings come with it so much more often than with any step."""


class Moves:
    """The first `fixed` of the shared rules are left as they are. Unless `is_soft`, new endings have full strength."""

    def __init__(self, draft: Draft, evidence: Evidence, fixed: int, is_soft: bool) -> None:
        self._rows, self._shared = draft.rows, draft.shared
        self._new, self._states = len(draft.rows), range(len(draft.rows))
        self._events = [1 << column for column in range(evidence.propositions)]
        self._rules = [(state, place, rule) for state, row in enumerate(draft.rows) for place, rule in enumerate(row)]
        self._shared_rules = [(EVERYWHERE, place, rule) for place, rule in enumerate(draft.shared)][fixed:]
        self._labels, self._lasting = evidence.labels, evidence.lasting
        self._endings = [
            SoftRule(1 << column, 0, final, min(2 * float(hazard), 0.9) if is_soft else 1.0)
            for final, end in ((ACCEPT, GOAL), (REJECT, DEAD_END))
            for column, hazard in enumerate(evidence.hazards[end])
            if hazard > _ENDING_ODDS * evidence.chances[end]
        ]

    def widening(self) -> Iterator[Move]:
        for state, place, rule in self._rules + self._shared_rules:
            for bit in self._events:
                if bit & (rule.present | rule.absent) and bit != rule.present:
                    wider = rule._replace(present=rule.present & ~bit, absent=rule.absent & ~bit)
                    yield partial(self._replaced, state, place, wider)

    def simplifying(self) -> Iterator[Move]:
        yield from self.widening()
        for state, place, rule in self._rules:
            yield partial(self._replaced, state, place)
            if rule.target >= 0:
                yield partial(self._merged, state, rule.target, self._rows[rule.target])
                yield partial(self._merged, state, rule.target, self._rows[state] + self._rows[rule.target])
        for state, place, _ in self._shared_rules:
            yield partial(self._replaced, state, place)
        onward = [[rule for rule in row if not 0 <= rule.target < state] for state, row in enumerate(self._rows)]
        yield partial(tidied, onward, self._shared)
        goals = {rule.present for rule in self._endings if rule.target == ACCEPT}
        for rule in dict.fromkeys([*self._endings, *(rule for *_, rule in self._rules if rule.target == REJECT)]):
            if rule.present not in goals:
                yield partial(self._sharing, rule)

    def skipping(self, event: int) -> Iterator[Move]:
        """A step onward on this event is no longer needed."""
        for state, _, rule in self._rules:
            if rule.present & event and rule.target > state:
                yield partial(self._merged, state, rule.target, self._rows[rule.target])

    def growing(self) -> Iterator[Move]:
        """These add states, and are how a machine is first found."""
        for state, rule in product(self._states, self._endings):
            yield partial(self._added, state, rule)
        for state, place, rule in self._rules:
            for second in self._rows[rule.target] if rule.target >= 0 else ():
                once_more = [(SoftRule(*second[:2], self._new + 1),), (rule,)]
                yield partial(self._replaced, state, place, rule._replace(target=self._new), new=once_more)
        for event in self._events:
            for target in (*self._states, ACCEPT):
                yield partial(self._with_stage_before, target, event)
            for state, place, rule in self._rules:
                before = SoftRule(event, 0, self._new)
                yield partial(self._replaced, state, place, before, new=[(rule,)])
                after = rule._replace(present=event, absent=0)
                yield partial(self._replaced, state, place, SoftRule(*rule[:2], self._new), new=[(after,)])
            for guard in dict.fromkeys(rule.present for *_, rule in self._rules):
                yield partial(self._with_flag, 0, event, partial(_tests, guard), False)
            for gate, waits in product((*self._states[1:], ACCEPT), (False, True)):
                yield partial(self._with_flag, 0, event, partial(_leads_to, gate), waits)

    def rewiring(self) -> Iterator[Move]:
        entries = Counter(rule.target for *_, rule in self._rules)
        goals = dict.fromkeys(rule.present for *_, rule in self._rules if rule.target == ACCEPT)
        for state, place, rule in self._rules:
            others = self._rows[state][:place] + self._rows[state][place + 1 :]
            yield partial(self._with_row, state, (rule, *others))
            for target in (*self._states, ACCEPT, REJECT):
                strength = rule.strength if target < 0 else 1.0
                yield partial(self._replaced, state, place, SoftRule(*rule[:2], target, strength))
                if target >= 0 and target != state:
                    yield partial(self._moved, state, place, target)
            for event in self._events:
                yield partial(self._replaced, state, place, rule._replace(present=event, absent=0))
                yield from self._narrowed(state, place, rule, event)
            if rule.target >= 0:
                yield from self._splits(state, place, rule)
                for second in self._rows[rule.target]:
                    both = second._replace(present=rule.present | second.present, absent=0)
                    yield partial(self._with_row, state, (both, *self._rows[state]))
                for guard, rejects in product(goals if entries[rule.target] > 1 else (), (False, True)):
                    yield partial(self._with_own_goal, state, place, guard, rejects)
        for kept, gone in combinations(self._states, 2):
            for row in (self._rows[kept], self._rows[gone], self._rows[kept] + self._rows[gone]):
                yield partial(self._merged, kept, gone, row)
        for state, event in product(self._states, self._events):
            yield partial(self._added, state, SoftRule(event, 0, self._new), [()])
            for target in self._states:
                yield partial(self._added, state, SoftRule(event, 0, target))
        for event in self._events:
            yield partial(self._sharing, SoftRule(event, 0, 0))
        for (_, place, _), state in product(self._shared_rules, self._states):
            yield partial(self._unshared, place, state)
        for shared, event in product(self._shared_rules, self._events):
            yield from self._narrowed(*shared, event)

    def conditioning(self) -> Iterator[Move]:
        """A rule comes to depend on a proposition that is seen beside its own."""
        for state, place, rule, event in self._conditions():
            yield from self._narrowed(state, place, rule, event)
            for fallback in (state, REJECT) if event & self._lasting and 0 <= state < rule.target else ():
                yield partial(self._for_as_long_as, event, state, place, fallback)
        yield from self._forks(self._with_other_endings)

    def forking(self) -> Iterator[Move]:
        """Such a proposition decides which event is needed next. These are many."""
        return self._forks(self._with_another_event)

    def far(self) -> Iterator[Move]:
        """These are many, and seldom help."""
        for state, place, rule in self._rules:
            for absent in (0, rule.present):
                later = rule._replace(present=0, absent=absent)
                yield partial(self._replaced, state, place, SoftRule(*rule[:2], self._new), new=[(later,)])
                for target in self._states if rule.target >= 0 else ():
                    yield partial(self._added, rule.target, SoftRule(0, absent, target))
        for state, event in product(self._states, self._events):
            for target in (*self._states, ACCEPT, REJECT):
                yield partial(self._added, state, SoftRule(0, event, target))
            for rule in dict.fromkeys([*(rule for *_, rule in self._rules), *self._endings]):
                yield partial(self._added, state, SoftRule(event, 0, self._new), [(rule,)])
            for gate, waits in product((*self._states[state + 1 :], ACCEPT), (False, True)) if state else ():
                yield partial(self._with_flag, state, event, partial(_leads_to, gate), waits)

    def _narrowed(self, state: int, place: int, rule: SoftRule, event: int) -> Iterator[Move]:
        if not event & (tested := rule.present | rule.absent) and tested.bit_count() < _MOST_LITERALS:
            yield partial(self._replaced, state, place, rule._replace(present=rule.present | event))
            yield partial(self._replaced, state, place, rule._replace(absent=rule.absent | event))

    def _conditions(self) -> Iterator[tuple[int, int, SoftRule, int]]:
        """Each rule, with each proposition that has been seen together with another that the rule needs."""
        for (state, place, rule), event in product(self._rules + self._shared_rules, self._events):
            both = rule.present | event
            if both != event and not event & rule.absent and any(label & both == both for label in self._labels):
                yield state, place, rule, event

    def _forks(self, variants: Callable[[Row], Iterator[Row]]) -> Iterator[Move]:
        """With a condition or without it, a rule leads to a new state, which is a variant of its old target."""
        for state, place, rule, event in self._conditions():
            if state != EVERYWHERE and rule.target >= 0 and not event & rule.present:
                guards = (rule.present | event, rule.absent), (rule.present, rule.absent | event)
                for guard, row in product(guards, variants(self._rows[rule.target])):
                    yield partial(self._replaced, state, place, SoftRule(*guard, self._new), rule, new=[row])

    def _with_other_endings(self, row: Row) -> Iterator[Row]:
        """Goals and dead ends are swapped, or there is just one ending."""
        if any(rule.target < 0 for rule in row):
            opposite = {ACCEPT: REJECT, REJECT: ACCEPT}
            yield tuple(SoftRule(*rule[:2], opposite.get(rule.target, rule.target)) for rule in row)
            yield from ((SoftRule(*ending[:3]),) for ending in self._endings)

    def _with_another_event(self, row: Row) -> Iterator[Row]:
        for index, event in product(range(len(row)), self._events):
            yield (*row[:index], row[index]._replace(present=event, absent=0), *row[index + 1 :])

    def _splits(self, state: int, place: int, rule: SoftRule) -> Iterator[Move]:
        """The rule leads to a state of its own, which differs from its old target in one rule."""
        row, own = self._rows[rule.target], rule._replace(target=self._new)
        for index, onward in enumerate(row):
            others = row[:index] + row[index + 1 :]
            yield partial(self._replaced, state, place, own, new=[others])
            for event in self._events:
                yield partial(
                    self._replaced, state, place, own, new=[(*others, onward._replace(present=event, absent=0))]
                )

    def _with_row(self, state: int, row: Row, new: Sequence[Row] = ()) -> Draft:
        return tidied([*self._rows[:state], row, *self._rows[state + 1 :], *new], self._shared)

    def _replaced(self, state: int, place: int, *rules: SoftRule, new: Sequence[Row] = ()) -> Draft:
        row = self._shared if state == EVERYWHERE else self._rows[state]
        row = row[:place] + rules + row[place + 1 :]
        return tidied(self._rows, row) if state == EVERYWHERE else self._with_row(state, row, new)

    def _added(self, state: int, rule: SoftRule, new: Sequence[Row] = ()) -> Draft:
        return self._with_row(state, (*self._rows[state], rule), new)

    def _for_as_long_as(self, event: int, state: int, place: int, fallback: int) -> Draft:
        """The rule needs the event, and its target falls back once the event is over."""
        rows, rule = [list(row) for row in self._rows], self._rows[state][place]
        rows[state][place] = rule._replace(present=rule.present | event)
        # Behind the relapse the event is sure to hold, so no rule there needs to test it.
        rest = (own._replace(present=own.present & ~event or own.present) for own in rows[rule.target])
        rows[rule.target] = [SoftRule(0, event, fallback), *rest]
        return tidied(rows, self._shared)

    def _moved(self, state: int, place: int, other: int) -> Draft:
        rows = [list(row) for row in self._rows]
        rows[other].append(rows[state].pop(place))
        return tidied(rows, self._shared)

    def _sharing(self, rule: SoftRule) -> Draft:
        rows = [[own for own in row if own[:2] != rule[:2]] for row in self._rows]
        return tidied(rows, (*self._shared, rule))

    def _unshared(self, place: int, exempt: int) -> Draft:
        rows = [row if state == exempt else (self._shared[place], *row) for state, row in enumerate(self._rows)]
        return tidied(rows, self._shared[:place] + self._shared[place + 1 :])

    def _merged(self, one: int, other: int, row: Row) -> Draft:
        kept, gone = sorted((one, other))
        rows = [*self._rows[:kept], row, *self._rows[kept + 1 :]]
        rows = [tuple(rule._replace(target=kept) if rule.target == gone else rule for rule in own) for own in rows]
        return tidied(rows, self._shared)

    def _with_stage_before(self, target: int, event: int) -> Draft:
        """Every way into the target needs one more event."""
        if target >= 0:
            return self._with_row(target, (SoftRule(event, 0, self._new),), [self._rows[target]])
        strength = max((rule.strength for *_, rule in self._rules if rule.target == target), default=1.0)
        rows = [
            [SoftRule(*rule[:2], self._new) if rule.target == target else rule for rule in row] for row in self._rows
        ]
        return tidied([*rows, [SoftRule(event, 0, target, strength)]], self._shared)

    def _with_own_goal(self, state: int, place: int, guard: int, rejects: bool) -> Draft:
        """The rule leads into a copy of the machine, which takes one way to the goal for itself, and has no other."""

        def ending(row: Row, is_copy: bool) -> list[SoftRule]:
            lost = [rule for rule in row if rule.target == ACCEPT and (rule.present == guard) != is_copy]
            kept = [rule for rule in row if rule not in lost and not (is_copy and rule[::2] == (guard, REJECT))]
            onward = [
                SoftRule(*rule[:2], rule.target + self._new) if is_copy and rule.target >= 0 else rule for rule in kept
            ]
            return onward + [rule._replace(target=REJECT) for rule in lost if rejects]

        rule = self._rows[state][place]
        rows = [ending(row, is_copy) for is_copy in (False, True) for row in self._rows]
        rows[state][rows[state].index(rule)] = rule._replace(target=rule.target + self._new)
        return tidied(rows, self._shared)

    def _with_flag(self, entry: int, event: int, is_gate: Callable[[SoftRule], bool], waits: bool) -> Draft:
        """Double the states from the entry up to some rules, to remember an event that those rules then need.

        This is how "in any order" grows by one thing. If it `waits`, the event may come after the rules as well.
        """
        region = [entry]
        for state in region:
            onward = (rule.target for rule in self._rows[state] if rule.target >= 0 and not is_gate(rule))
            region += [target for target in dict.fromkeys(onward) if target not in region]
        copy = {state: self._new + index for index, state in enumerate(region)}
        rows, waiting = [*self._rows, *[()] * len(region)], list[SoftRule]()
        for state in region:
            rows[copy[state]] = tuple(
                rule if rule.target < 0 or is_gate(rule) else SoftRule(rule[0], rule[1], copy[rule.target])
                for rule in self._rows[state]
            )
            own = []
            for rule, copied in zip(self._rows[state], rows[copy[state]], strict=True):
                if not is_gate(rule):
                    own.append(copied if rule.present == event else rule)
                elif waits:
                    own.append(SoftRule(rule[0], rule[1], len(rows)))
                    waiting = [rule._replace(present=event, absent=0)]
            is_taken = any(rule[:2] == (event, 0) for rule in own)
            rows[state] = (*own, *[SoftRule(event, 0, copy[state])] * (not is_taken))
        return tidied([*rows, waiting], self._shared)


def _tests(present: int, rule: SoftRule) -> bool:
    return rule.present == present


def _leads_to(target: int, rule: SoftRule) -> bool:
    return rule.target == target
