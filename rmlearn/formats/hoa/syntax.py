"""From the text of a HOA file to a deterministic automaton.

Nondeterministic and alternating automata are refused, as are several in one file, and what HOA forbids: a repeated
header or alias, an unlisted state, a state's label beside its edges', edges with and without labels, and a negated
acceptance condition.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from operator import and_
from typing import Any, NamedTuple

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.hoa.grammar import DETERMINISE, Source, unquoted
from rmlearn.formats.hoa.legend import LEGEND, Legend, legend_of, staying
from rmlearn.model.errors import InputError
from rmlearn.model.guards import FALSE, TRUE, Guard, Term, first_overlap
from rmlearn.model.notation import label_text

FINITE = "rmlearn-words: finite"
"""The header line that says what HOA has no way to say: that this is an automaton on finite words."""
_REPEATABLE = "Start:", "Alias:", "properties:"
_REFERRED_TO = "States:", "AP:"
"""Items may come in any order, so these are read first."""


class Move(NamedTuple):
    source: int
    guard: Guard
    target: int
    marks: frozenset[int]
    """The acceptance sets that are written on the edge itself."""


@dataclass
class State:
    name: str | None = None
    marks: frozenset[int] = frozenset()
    moves: list[Move] = field(default_factory=list)
    stays: bool = False
    """Whether it stays where none of its moves applies. Only our own files say so."""


@dataclass
class Automaton:
    initial: int
    states: dict[int, State]
    propositions: list[str]
    acceptance: Guard
    """Over names such as "0" and "!0", each true of a run that is in that set, or outside it, infinitely often."""
    properties: set[str]
    is_finite: bool
    legend: Legend | None


def is_hoa(text: str) -> bool:
    return re.match(r"\s*+(HOA:|/\*.*?\*/\s*+HOA:)", text[:100_000], re.DOTALL) is not None


def parse(text: str) -> Automaton:
    source = Source()
    try:
        header, *states = source.tree(source.without_comments(text), "automaton").children
        return _Reader(source, [item.children for item in header.children]).automaton(states)
    except InputError as error:
        raise InputError(f"line {source.line}: {error}") from None


class _Reader:
    """It checks what the grammar cannot: that numbers are in range, and that the automaton is deterministic."""

    def __init__(self, source: Source, items: list[list[Any]]) -> None:
        self.source = source
        self.initial: int | None = None
        self.propositions: list[str] = []
        self.aliases: dict[str, Guard] = {}
        self.labels: dict[str, Guard] = {}
        self.properties: set[str] = set()
        self.acceptance: Guard | None = None
        self.legend: Legend | None = None
        self.n_states: int | None = None
        self.n_sets = self.n_moves = self.n_literals = 0
        self.item_names: set[str] = set()
        for name, *values in sorted(items, key=lambda item: item[0] not in _REFERRED_TO):
            source.line = name.line
            if name in self.item_names and name not in _REPEATABLE:
                raise InputError(f"the header has {name} twice")
            self.item_names.add(name)
            self._add_item(name, values)

    def automaton(self, trees: list[Any]) -> Automaton:
        if self.acceptance is None or self.initial is None:
            raise InputError(f"the header has no {'Start:' if self.acceptance is not None else 'Acceptance:'}")
        limits.check(len(trees), "states")
        states: dict[int, State] = {}
        for label, token, name, marks, *edges in (tree.children for tree in trees):
            if (number := self._state_number(token)) in states:
                raise InputError(f"the state {number} is listed twice")
            state = states[number] = State(name and unquoted(name), self._marks(marks))
            if fault := self._add_moves(number, state, label, [edge.children for edge in edges]):
                self.source.line = token.line
                raise InputError(f"the state {number} {fault}")
        targets = (move.target for state in states.values() for move in state.moves)
        for number in chain([self.initial], targets, range(self.n_states or 0)):
            if number not in states:
                raise InputError(f"the state {number} is never listed. For one with no edges, write `State: {number}`")
        is_finite = FINITE.split()[0] in self.item_names
        facts = self.propositions, self.acceptance, self.properties, is_finite, self.legend
        return Automaton(self.initial, states, *facts)

    def _add_item(self, name: str, values: list[Any]) -> None:
        """The format lets a reader skip any item whose name is in lower case."""
        if name == "States:":
            self.n_states = int(values[0])
        elif name == "Start:":
            if self.initial not in (None, int(values[0])):
                raise InputError(f"the automaton is nondeterministic: it has two initial states. {DETERMINISE}")
            self.initial = self._state_number(values[0])
        elif name == "AP:":
            limits.check(count := int(values[0]), "propositions")
            self.propositions = list(map(unquoted, values[1:]))
            if len(self.propositions) != count:
                raise InputError(f"AP: announces {count} propositions, but lists {len(self.propositions)}")
            if repeated := [each for each, times in Counter(self.propositions).items() if times > 1]:
                raise InputError(f"AP: lists {repeated[0]!r} twice")
        elif name == "Alias:":
            if values[0] in self.aliases:
                raise InputError(f"the alias {values[0]} is defined twice")
            self.aliases[values[0]] = self._guard(values[1])
        elif name == "Acceptance:":
            self.n_sets = int(values[0])
            self.acceptance = self._guard(values[1])
        elif name == LEGEND:
            self.legend = legend_of(unquoted(values[0]))
        elif name == "properties:":
            self.properties.update(values)

    def _add_moves(self, number: int, state: State, own_label: Any, edges: list[list[Any]]) -> str | None:
        """Returns what is wrong with them as a whole."""
        labels = [label for label, _, _ in edges if label]
        if own_label and labels:
            self.source.line = labels[0].line
            raise InputError(f"the state {number} has a label, so its edges can have none")
        if 0 < len(labels) < len(edges):
            return "has some edges with labels and some without"
        if edges and not (own_label or labels) and len(edges) != 2 ** len(self.propositions):
            return f"has {len(edges)} edges without labels, not one for each set of the propositions"
        if self.legend and len(labels) > 1 and edges[-1][2] is None:
            state.stays = f"{labels[-1]} {edges[-1][1]}" == staying([each[1:-1] for each in labels[:-1]], number)
        for position, (label, target, marks) in enumerate(edges[:-1] if state.stays else edges):
            guard = self._label(label or own_label) if label or own_label else self._implicit(position)
            state.moves.append(Move(number, guard, self._state_number(target), self._marks(marks)))
            self.n_moves += 1
            self.n_literals += sum(len(term.present) + len(term.absent) or 1 for term in guard.terms)
            limits.check(self.n_moves, "edges and rules")
            limits.check(self.n_literals, "literals")
        return _overlap(state.moves)

    def _label(self, token: Any) -> Guard:
        if token.value not in self.labels:
            self.source.line = token.line
            self.labels[token.value] = self._guard(self.source.tree(token.value, "label").children[0])
        return self.labels[token.value]

    def _implicit(self, position: int) -> Guard:
        """Edges without labels stand for every label in turn, counting in binary."""
        return Guard.of({name: bool(position >> bit & 1) for bit, name in enumerate(self.propositions)})

    def _guard(self, node: Any, depth: int = 0) -> Guard:
        """Of a label, or of the acceptance condition."""
        if isinstance(node, str):
            return self._atom(node)
        if node.data == "recurrence":
            recurs, outside, number = node.children
            return Guard.of({f"{outside or ''}{self._set(number)}": recurs == "Inf"})
        limits.check(depth := depth + (len(node.children) == 1), "levels of nesting")
        operands = [self._guard(child, depth) for child in node.children]
        if node.data == "negation":
            return TRUE - operands[0]
        if node.data == "conjunction":
            return reduce(and_, operands)
        return Guard(tuple(term for operand in operands for term in operand.terms))

    def _atom(self, token: str) -> Guard:
        if token in self.aliases:
            return self.aliases[token] | FALSE  # Unlike a mere copy, a union is charged for.
        if token.startswith("@"):
            raise InputError(f"the alias {token[:60]} is used before it is defined")
        if token in ("t", "f"):
            return TRUE if token == "t" else FALSE
        literals = [each.strip() for each in token.split("&")]
        present = frozenset(self._proposition(each) for each in literals if each[0] != "!")
        absent = frozenset(self._proposition(each[1:]) for each in literals if each[0] == "!")
        return Guard((Term(present, absent),)) if present.isdisjoint(absent) else FALSE

    def _proposition(self, number: str) -> str:
        return self.propositions[_below(number, len(self.propositions), "a proposition's number", "AP:")]

    def _state_number(self, token: Any) -> int:
        self.source.line = token.line
        if self.n_states is not None and int(token) >= self.n_states:
            raise InputError(f"there is no state {token}, as States: announces {self.n_states}")
        return int(token)

    def _marks(self, tree: Any) -> frozenset[int]:
        return frozenset(map(self._set, tree.children if tree else ()))

    def _set(self, token: str) -> int:
        return _below(token, self.n_sets, "an acceptance set's number", "Acceptance:")


def _below(token: str, count: int, what: str, item: str) -> int:
    if int(token) >= count:
        raise InputError(f"expected {what} below the {count} that {item} announces, not {token}")
    return int(token)


def _overlap(moves: list[Move]) -> str | None:
    """Two edges that do the same may overlap."""
    terms: dict[tuple[int, frozenset[int]], list[Term]] = {}
    for move in moves:
        terms.setdefault((move.target, move.marks), []).extend(move.guard.terms)
    targets, guards = [target for target, _ in terms], [Guard(tuple(own)) for own in terms.values()]
    if (pair := first_overlap(guards)) is None:
        return None
    a, b = pair
    label = label_text((guards[a] & guards[b]).terms[0].present)
    return f"is nondeterministic: the edges to {targets[a]} and {targets[b]} both apply to {label}. {DETERMINISE}"
