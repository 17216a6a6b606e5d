"""An outline is a hierarchy in the making: a root and the nameless parts that it calls, each as rules by state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from typing import NamedTuple

from rmlearn.learn.hypothesis.assembly import name_of, number_of
from rmlearn.learn.hypothesis.candidates import ACCEPT, EVERYWHERE, REJECT, STAY
from rmlearn.learn.hypothesis.disassembly import rules_of
from rmlearn.learn.invention.judging import parts_of
from rmlearn.model.guards import Term
from rmlearn.model.library import Library
from rmlearn.model.machines import Call, Rule, call_to, callees_of


class Move(NamedTuple):
    """A rule of one state. States count from 0, the initial one."""

    when: Term
    call: Call
    target: int

    @property
    def size(self) -> int:
        return max(1, len(callees_of(self.call))) + len(self.when.present) + len(self.when.absent)


Row = tuple[Move, ...]
"""A state's moves, of which the first that applies wins."""
Body = tuple[Row, ...]

ALWAYS = Term()


@dataclass(frozen=True)
class Outline:
    root: Body
    parts: Mapping[str, Body] = field(default_factory=dict)
    """A call to any other name is to a finished machine."""
    dangers: tuple[Term, ...] = ()
    """They reject in every state. A caller's rules are not read during a call, so each part repeats them."""

    @classmethod
    def of(cls, root: Body, parts: Mapping[str, Body] | None = None) -> Outline:
        """The moves to a dead end with which every state starts become dangers."""
        bodies = cls(root, parts or {}).bodies
        fatal = [_leading_rejections(row) for body in bodies.values() for row in body]
        dangers = tuple(move for move in fatal[0] if all(move in moves for moves in fatal))
        rest = {name: tuple(tuple(m for m in row if m not in dangers) for row in body) for name, body in bodies.items()}
        return cls(rest.pop(None), {str(name): body for name, body in rest.items()}, tuple(m.when for m in dangers))

    @property
    def bodies(self) -> dict[str | None, Body]:
        """The root's name is None."""
        return dict([(None, self.root), *self.parts.items()])

    @property
    def size_of_dangers(self) -> int:
        return sum(Move(danger, None, REJECT).size for danger in self.dangers)

    @property
    def size(self) -> int:
        return sum(body_size(body) + self.size_of_dangers for body in self.bodies.values())

    @property
    def is_plain(self) -> bool:
        """Whether it is an ordinary machine, with no part and no parallel call."""
        return not self.parts and not any(isinstance(move.call, tuple) for move in moves_of(self.root))

    def with_bodies(self, bodies: Mapping[str | None, Body]) -> Outline:
        parts = {name: body for name, body in bodies.items() if name is not None}
        return Outline(bodies.get(None, self.root), {**self.parts, **parts}, self.dangers)

    def free_names(self) -> Iterator[str]:
        """No machine in a file can have one, so they stand for parts until those are named."""
        return (name for number in count() if (name := f"\ud800{number}") not in self.parts)

    def tidied(self) -> Outline:
        """With equal parts as one, and none that is unused, only passes a call on, or is better written out."""
        outline = self._without_unused_parts()
        first: dict[Body, str] = {}
        names = {name: _passes_on_to(body) or first.setdefault(body, name) for name, body in outline.parts.items()}
        if any(old != new for old, new in names.items()):
            return outline.with_bodies({name: renamed(body, names) for name, body in outline.bodies.items()}).tidied()
        uses = Counter(name for body in outline.bodies.values() for m in moves_of(body) for name in callees_of(m.call))
        for name in (name for name in outline.parts if uses[name] == 1):
            written_out = {caller: _inlined(body, name, outline.parts[name]) for caller, body in outline.bodies.items()}
            if (smaller := outline.with_bodies(written_out)._without_unused_parts()).size < outline.size:
                return smaller.tidied()
        return outline

    def _without_unused_parts(self) -> Outline:
        """The rest come callees first."""
        used: dict[str, Body] = {}

        def add_callees_of(body: Body) -> None:
            for name in (name for move in moves_of(body) for name in callees_of(move.call)):
                if name in self.parts and name not in used:
                    add_callees_of(self.parts[name])
                    used[name] = self.parts[name]

        add_callees_of(self.root)
        return replace(self, parts=used)


def moves_of(body: Iterable[Row]) -> Iterator[Move]:
    return (move for row in body for move in row)


def body_size(body: Body) -> int:
    return sum(move.size for move in moves_of(body))


def calling(names: Iterable[str], target: int) -> Move:
    return Move(ALWAYS, call_to(sorted(set(names))), target)


def region(rows: Sequence[Row], entry: int = 0, exits: Container[int] = (), first: Row | None = None) -> Body:
    """What can happen from a state until an exit, which accepts. If `first` is given, it starts with only those moves.

    States are numbered as they are reached, so regions of one shape are equal.
    """
    pending, number = [rows[entry] if first is None else first], {entry: 0} if first is None else {}

    def moved(move: Move) -> Move:
        if move.target in exits:
            return move._replace(target=ACCEPT)
        if move.target >= 0 and number.setdefault(move.target, len(pending)) == len(pending):
            pending.append(rows[move.target])
        return move._replace(target=number.get(move.target, move.target))

    return tuple(tuple(dict.fromkeys(map(moved, row))) for row in pending)


def renamed(body: Body, names: Mapping[str, str]) -> Body:
    def move(old: Move) -> Move:
        return old._replace(call=call_to(sorted({names.get(name, name) for name in callees_of(old.call)})))

    return tuple(tuple(map(move, row)) for row in body)


def body_of(rules: Sequence[Rule]) -> Body:
    """The states must be named as in learned machines. A rule for every state is repeated in each."""
    states = 1 + max([0, *(number_of(state) for rule in rules for state in (rule.source, rule.target))])
    rows: list[list[Move]] = [[] for _ in range(states)]
    for rule in rules:
        for state in range(states) if rule.source is None else [number_of(rule.source)]:
            stays = number_of(rule.target) == state and rule.call is None
            rows[state].append(Move(rule.when, rule.call, STAY if stays else number_of(rule.target)))
    return region([tuple(row) for row in rows])


def outline_of(library: Library, task: str) -> Outline:
    """The task, with the invented machines that it calls as its parts."""
    nameless = dict(zip(parts_of(library, task), Outline(()).free_names(), strict=False))
    bodies = {name: body_of(rules_of(library.machines[name], library.starts)) for name in [task, *nameless]}
    parts = {new: renamed(bodies[old], nameless) for old, new in nameless.items()}
    return Outline.of(renamed(bodies[task], nameless), parts).tidied()


def rules_of_body(body: Body, dangers: Sequence[Term]) -> tuple[Rule, ...]:
    everywhere = [(EVERYWHERE, Move(danger, None, REJECT)) for danger in dangers]
    moves = everywhere + [(state, move) for state, row in enumerate(body) for move in row]
    return tuple(Rule(name_of(state), move.when, name_of(move.target), move.call) for state, move in moves)


def _leading_rejections(row: Row) -> list[Move]:
    return list(takewhile(lambda move: move.target == REJECT and move.call is None, row))


def _passes_on_to(body: Body) -> str | None:
    call = body[0][0].call if body[0] else None
    return call if isinstance(call, str) and body == ((calling([call], ACCEPT),),) else None


def _inlined(body: Body, name: str, part: Body) -> Body:
    """A callee that stays leaves the label to its caller's later moves, so such a part is left alone."""
    for state, row in enumerate(body):
        for place, call in enumerate(row):
            if call[:2] == (ALWAYS, name) and all(move.target != STAY for move in part[0]):
                shift = {ACCEPT: call.target} | {number: len(body) + number for number in range(len(part))}
                rows = [tuple(move._replace(target=shift.get(move.target, move.target)) for move in r) for r in part]
                return region([*body[:state], row[:place] + rows[0] + row[place + 1 :], *body[state + 1 :], *rows])
    return body
