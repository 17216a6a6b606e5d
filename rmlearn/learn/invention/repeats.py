"""Parts for what an outline does more than once.

A stretch starts with some moves of a state, and runs through one segment after another. Stretches of one shape can be
calls to one part. As in grammar-based compression, the shape that saves most is taken out, again and again.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from rmlearn.learn import tuning
from rmlearn.learn.budget import Budget
from rmlearn.learn.hypothesis.candidates import ACCEPT, REJECT
from rmlearn.learn.invention.outlines import Body, Move, Outline, Row, body_size, calling, region
from rmlearn.learn.invention.segments import Segments
from rmlearn.model.guards import Term
from rmlearn.model.steps import Label

Overlap = Callable[[Term, Term], bool]
"""Whether a label that matters satisfies both."""

_WORK_PER_STRETCH, _WORK_PER_MOVE = 25, 150


class _Stretch(NamedTuple):
    owner: str | None
    entry: int
    first: Row | None
    """The entry's moves that belong to it, unless all do."""
    exit: int
    states: int
    """A bit for each state at which one of its segments starts."""


def with_repeats_as_parts(outline: Outline, labels: Sequence[Label] | None, budget: Budget) -> Outline:
    """It behaves the same on these labels, by default on all. When the work runs out, it is as far as it has got."""

    @cache
    def overlap(a: Term, b: Term) -> bool:
        return a.meets(b) and (labels is None or any(map(a.both(b).holds, labels)))

    outline = outline.with_bodies(
        {name: _in_a_fixed_order(body, overlap) for name, body in outline.bodies.items()}
    ).tidied()
    while budget.left > 0:
        options = []
        for stretches in _commonest_shapes(outline, overlap, budget):
            budget.charge(_WORK_PER_MOVE * outline.size)
            options.append(_taken_out(outline, stretches))
        if (best := min(options, key=lambda option: option.size, default=outline)).size >= outline.size:
            break
        outline = best
    return outline


def _commonest_shapes(outline: Outline, overlap: Overlap, budget: Budget) -> list[list[_Stretch]]:
    shapes: dict[Hashable, int] = {}
    found: dict[int, tuple[int, list[_Stretch]]] = {}
    for owner, body in outline.bodies.items():
        segments = Segments(body)
        segment = {state: region(body, state, [following]) for state, following in segments.following.items()}
        known = {state: (shapes.setdefault(rows, len(shapes)), body_size(rows)) for state, rows in segment.items()}
        for entry, first, end in _beginnings(body, segments, overlap):
            rows = region(body, entry, [end], first)
            shape, size = shapes.setdefault(rows, len(shapes)), body_size(rows)
            onward, states = segments.onward(end), (first is None) << entry
            budget.charge(_WORK_PER_MOVE * size + _WORK_PER_STRETCH * len(onward))
            # A call in place of a single step would be smaller, but harder to read.
            if len(rows) > 1 or any(isinstance(move.call, tuple) for move in rows[0]):
                found.setdefault(shape, (size, []))[1].append(_Stretch(owner, entry, first, end, states))
            for state, end in pairwise(onward):
                shape, size = shapes.setdefault((shape, known[state][0]), len(shapes)), size + known[state][1]
                states |= 1 << state
                found.setdefault(shape, (size, []))[1].append(_Stretch(owner, entry, first, end, states))
    apart = [(size, _not_overlapping(stretches)) for size, stretches in found.values() if len(stretches) > 1]
    saved = [(len(stretches) * (size - 1) - size, stretches) for size, stretches in apart if len(stretches) > 1]
    saved.sort(key=lambda option: -option[0])
    return [stretches for size, stretches in saved[: tuning.SHAPES_TRIED] if size >= 0]


def _beginnings(body: Body, segments: Segments, overlap: Overlap) -> Iterator[tuple[int, Row | None, int]]:
    """A state, those of its moves that must pass some later state, and the first such state."""
    for entry, following in segments.following.items():
        yield entry, None, following
        row, seen = body[entry], {body[entry]}
        for move in row if len(row) > 1 else ():
            for end in segments.onward(move.target):
                first = tuple(other for other in row if _must_pass(other, end, segments))
                if first not in seen and _could_be_adjacent(first, row, overlap):
                    seen.add(first)
                    yield entry, first, end
                if end == following:
                    break


def _must_pass(move: Move, state: int, segments: Segments) -> bool:
    return move.target in segments.passed and (state == ACCEPT or bool(segments.passed[move.target] >> state & 1))


def _could_be_adjacent(moves: Row, row: Row, overlap: Overlap) -> bool:
    """One call takes their place, so no other move between them may take a label from a later one."""
    start = row.index(moves[0])
    between = [(place, other) for place, other in enumerate(row) if place > start and other not in moves]
    return not any(move in moves and overlap(other.when, move.when) for place, other in between for move in row[place:])


def _not_overlapping(stretches: list[_Stretch]) -> list[_Stretch]:
    kept, taken = [], dict.fromkeys((stretch.owner for stretch in stretches), 0)
    for stretch in stretches:
        if not stretch.states & taken[stretch.owner]:
            kept.append(stretch)
            taken[stretch.owner] |= stretch.states
    return kept


def _taken_out(outline: Outline, stretches: list[_Stretch]) -> Outline:
    bodies, names = outline.bodies, outline.free_names()
    rows = {stretch.owner: list(bodies[stretch.owner]) for stretch in stretches}
    parts: dict[Body, str] = {}
    for owner, entry, first, end, _ in stretches:
        row, part = rows[owner][entry], region(bodies[owner], entry, [end], first)
        moves = bodies[owner][entry] if first is None else first
        if all(move in row for move in moves):
            call = calling([parts.get(part) or parts.setdefault(part, next(names))], end)
            rows[owner][entry] = tuple(call if move == moves[0] else move for move in row if move not in moves[1:])
    changed = {owner: region(own) for owner, own in rows.items()}
    return outline.with_bodies(changed | {name: part for part, name in parts.items()}).tidied()


def _in_a_fixed_order(body: Body, overlap: Overlap) -> Body:
    """Moves whose order does not matter are sorted, so that stretches which differ only in that are of one shape.

    Those that no label takes are left out.
    """

    def key(move: Move) -> tuple[bool, list[str], list[str], str]:
        return move.target != REJECT, sorted(move.when.present), sorted(move.when.absent), str(move.call)

    def in_order(row: Row) -> Row:
        moves: list[Move] = []
        for move in (move for move in row if overlap(move.when, move.when)):
            place = len(moves)
            while (
                place
                and key(move) < key(last := moves[place - 1])
                and (last[1:] == move[1:] or not overlap(last.when, move.when))
            ):
                place -= 1
            moves.insert(place, move)
        return tuple(moves)

    return region([in_order(row) for row in body])
