"""Parallel calls for the segments of a flat machine that do several things in any order.

Where propositions fall into groups whose order never matters, each group is a branch. Otherwise the segment's own ways
through are read as a recipe. Either is only a guess until it has been run beside the segment.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.data.words import Word
from rmlearn.learn.hypothesis.assembly import assemble
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT, STAY, is_cyclic
from rmlearn.learn.hypothesis.unfolding import OUTCOME_AT, Callee
from rmlearn.learn.invention.outlines import Body, Move, Outline, calling, moves_of, region, renamed, rules_of_body
from rmlearn.learn.invention.segments import Segments
from rmlearn.model.guards import Guard, Term
from rmlearn.model.library import Library
from rmlearn.model.machines import Machine
from rmlearn.model.steps import Label
from rmlearn.model.traces import Outcome

_WORK_PER_MOVE, _WORK_PER_STEP_COMPARED = 20, 600
_OUTCOME_AT = {ACCEPT: Outcome.GOAL, REJECT: Outcome.DEAD_END}


def with_parallel_calls(outline: Outline, labels: Sequence[Label] | None, budget: Budget) -> Outline:
    """It should behave the same on these labels, by default on all."""
    names, pending, done = outline.free_names(), dict(outline.bodies), dict[str | None, Body]()
    while pending and budget.left > 0:
        owner, body = pending.popitem()
        rows, segments, entries = list(body), Segments(body), [0]
        for entry in filter(segments.following.__contains__, entries):
            if budget.left <= 0:
                break
            end = segments.following[entry]
            segment = region(body, entry, [end])
            if guess := next(_Segment(segment, budget).equivalents(labels), None) if len(segment) > 2 else None:
                new = {old: next(names) for old in ["", *guess.parts]}
                pending |= {new[old]: renamed(part, new) for old, part in guess.parts.items()}
                done[new[""]], rows[entry] = renamed(guess.root, new), (calling([new[""]], end),)
            entries += sorted({move.target for move in rows[entry]}.difference(entries))
        done[owner] = region(rows)
    return outline.with_bodies(pending | done).tidied()


class _Segment:
    """Its `table` has each state's target on each of the least labels that move it."""

    def __init__(self, body: Body, budget: Budget) -> None:
        self._body, self._budget, self._rng = body, budget, random.Random(0)
        least = {label for row in body for label in _least([m.when.present for m in row if m.target != STAY])}
        self.letters = sorted(least, key=sorted)
        budget.charge(_WORK_PER_MOVE * len(self.letters) * sum(map(len, body)))
        self.table = {state: [self._after(state, label) for label in self.letters] for state in range(len(body))}
        self.table |= {final: [final] * len(self.letters) for final in _OUTCOME_AT}

    def equivalents(self, labels: Sequence[Label] | None) -> Iterator[Outline]:
        return (guess for guess in self._guesses() if self._behaves_as(guess, labels))

    def _guesses(self) -> Iterator[Outline]:
        if any(move.call for move in moves_of(self._body)) or frozenset() in self.letters:
            return
        groups = self._independent_groups()
        if len(groups) > 1 and all(branches := [self._branch(own, frozenset().union(*groups) - own) for own in groups]):
            names = list(islice(Outline(()).free_names(), len(groups)))
            yield Outline(((calling(names, ACCEPT),),), dict(zip(names, branches, strict=True)))
        yield from (recipe for recipe in self._as_recipes() if recipe.parts)

    def _behaves_as(self, guess: Outline, labels: Sequence[Label] | None) -> bool:
        if labels is None:
            labels = [*self.letters, *(a | b for a, b in combinations(self.letters, 2))]
        machines: dict[str, Machine] = {}
        for name, body in [*guess.parts.items(), ("", guess.root)]:
            machines[name] = assemble(rules_of_body(body, ()), Library(machines).starts)
        pairs = [(0, Callee(Library(machines), "", labels).initial)]
        seen = set(pairs)
        for state, node in islice(pairs, tuning.STEPS_COMPARED // len(labels) + 1):
            self._budget.charge(_WORK_PER_STEP_COMPARED * len(labels))
            for letter, label in enumerate(labels):
                target, after = pair = self._after(state, label), node[letter]
                if OUTCOME_AT.get(after) is not _OUTCOME_AT.get(target):
                    return False
                if after not in OUTCOME_AT and pair not in seen:
                    seen.add(pair)
                    pairs.append(pair)
        return True

    def _after(self, state: int, label: Label) -> int:
        target = next((move.target for move in self._body[state] if move.when.holds(label)), STAY)
        return state if target == STAY else target

    def _independent_groups(self) -> list[frozenset[str]]:
        """Of propositions. Two letters are in one group if they share one, or if their order matters in some state.

        A letter that only ever leads to a dead end is in no group, since any branch may fear it.
        """
        table = self.table
        moving = [x for x in range(len(self.letters)) if any(row[x] not in (s, REJECT) for s, row in table.items())]
        linked = [self.letters[x] for x in moving]
        for a, b in combinations(moving, 2):
            ends = ((table[row[a]][b], table[row[b]][a]) for row in table.values())
            if any(x != y and REJECT not in (x, y) for x, y in ends):
                linked.append(self.letters[a] | self.letters[b])
        groups: list[frozenset[str]] = []
        for names in linked:
            groups = [*filter(names.isdisjoint, groups), names.union(*(group for group in groups if group & names))]
        return sorted(groups, key=sorted)

    def _branch(self, own: frozenset[str], others: frozenset[str]) -> Body:
        """What is left of the segment once the other branches are done, so that any dead end must be this one's.

        It is empty if they cannot be done first.
        """
        entry = next((s for s in self._reached(0, others) if s >= 0 and ACCEPT in self._reached(s, own)), None)
        rows = [
            tuple(
                Move(Term(move.when.present, move.when.absent - others), None, move.target)
                for move in row
                if move.target == REJECT or move.when.present.isdisjoint(others)
            )
            for row in self._body
        ]
        return () if entry is None else region(rows, entry)

    def _reached(self, state: int, group: frozenset[str]) -> Iterator[int]:
        """From that state, while only these propositions occur."""
        letters = [index for index, letter in enumerate(self.letters) if letter <= group]
        states, seen = [state], {state}
        for source in states:
            yield source
            states += (new := sorted({self.table[source][letter] for letter in letters} - seen))
            seen.update(new)

    def _as_recipes(self) -> Iterator[Outline]:
        """One that is cut back to what near misses need, and then one that is not."""
        import numpy as np

        from rmlearn.learn.invention.recipes.growing import Prices, grown, pruned
        from rmlearn.learn.invention.recipes.recipe import Recipe
        from rmlearn.learn.invention.recipes.spelling import as_outline
        from rmlearn.learn.invention.recipes.timeline import Timeline

        if not (ways := self._ways_through()):
            return
        words = [*(Word(way, Outcome.GOAL) for way in ways), *map(self._near_miss, ways * tuning.NEAR_MISSES_PER_WAY)]
        timeline, recipe = (
            Timeline(words, np.eye(len(self.letters), dtype=bool), np.zeros(len(self.letters), bool)),
            Recipe(),
        )
        recipes = []
        with self._budget.allowing(self._budget.left):
            recipes.append(recipe := grown(recipe, timeline, np.arange(len(ways)), self._budget, -math.inf))
            recipes.append(pruned(recipe, timeline, Prices(1, recipe.size, False), self._budget))
        events = [Guard((Term(letter),)) for letter in self.letters]
        yield from (as_outline(recipe, events) for recipe in reversed(recipes) if len(recipe.nodes) > 1)

    def _near_miss(self, way: tuple[int, ...]) -> Word:
        """With one step moved to another place."""
        letters, state = list(way), 0
        letters.insert(self._rng.randrange(len(way)), letters.pop(self._rng.randrange(len(way))))
        for steps, letter in enumerate(letters, 1):
            if (state := self.table[state][letter]) == ACCEPT:
                return Word(tuple(letters[:steps]), Outcome.GOAL)
        return Word(tuple(letters), Outcome.INCOMPLETE)

    def _ways_through(self) -> list[tuple[int, ...]]:
        """A random one through each move, or through many. There are none unless every move is a step to the goal."""
        onward = {s: [(x, to) for x, to in enumerate(self.table[s]) if to != s] for s in range(len(self._body))}
        back: dict[int, list[tuple[int, int]]] = {}
        for state, steps in onward.items():
            for letter, target in steps:
                back.setdefault(target, []).append((letter, state))
        is_acyclic = not is_cyclic((state, to) for state, steps in onward.items() for _, to in steps)
        if not is_acyclic or REJECT in back or not all(onward.values()) or len(back) < len(onward):
            return []
        rng = self._rng

        def walk(state: int, steps: dict[int, list[tuple[int, int]]]) -> Iterator[int]:
            while state in steps:
                letter, state = rng.choice(steps[state])
                yield letter

        moves = [(state, *step) for state, steps in onward.items() for step in steps]
        chosen = rng.sample(moves, min(len(moves), tuning.MOST_WAYS))
        ways = {(*reversed([*walk(state, back)]), letter, *walk(target, onward)) for state, letter, target in chosen}
        self._budget.charge(_WORK_PER_MOVE * sum(map(len, ways)))
        return sorted(ways, key=lambda way: (len(way), way))


def _least(labels: Sequence[Label]) -> list[Label]:
    kept: list[Label] = []
    for label in sorted(set(labels), key=len):
        if not any(other <= label for other in kept):
            kept.append(label)
    return kept
