"""From the text of a HOA file to a deterministic automaton. The grammar is at https://adl.github.io/hoaf/."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.hoa.legend import LEGEND, Legend, legend_of, staying
from rmlearn.formats.hoa.tokens import Tokens
from rmlearn.model.errors import InputError
from rmlearn.model.guards import FALSE, Guard, Term, first_overlap
from rmlearn.model.notation import label_text

FINITE = "rmlearn-words: finite"
"""The header line that says what HOA has no way to say: that this is an automaton on finite words."""
_DETERMINISE = "Make it deterministic first, as Spot's `autfilt -D --generic` does"
_REPEATABLE = "Start:", "Alias:", "properties:"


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
    tokens = Tokens(text)
    try:
        return _Parser(tokens).automaton()
    except InputError as error:
        raise InputError(f"line {tokens.line}: {error}") from None


class _Parser:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.starts: set[int] = set()
        self.propositions: list[str] = []
        self.aliases: dict[str, Guard] = {}
        self.properties: set[str] = set()
        self.acceptance: Guard | None = None
        self.legend: Legend | None = None
        self.is_finite = False
        self.n_states: int | None = None
        self.n_sets = self.n_moves = 0

    def automaton(self) -> Automaton:
        tokens = self.tokens
        tokens.expect("HOA:")
        if not re.fullmatch(r"v1(\.\d+)?", tokens.next):
            raise tokens.unexpected("the version v1")
        tokens.take()
        items = {"HOA:"}
        while tokens.next != "--BODY--":
            if tokens.next in items and tokens.next not in _REPEATABLE:
                raise InputError(f"the header has {tokens.next} twice")
            items.add(tokens.next)
            self._header_item()
        if self.acceptance is None or not self.starts:
            raise InputError(f"the header has no {'Start:' if self.acceptance is not None else 'Acceptance:'}")
        self.aliases = {name: self._named(guard) for name, guard in self.aliases.items()}
        tokens.take()
        states = self._body()
        if tokens.next == "HOA:":
            raise InputError("a second automaton starts here, but a file holds one task")
        if tokens.next:
            raise tokens.unexpected("nothing after --END--")
        (initial,) = self.starts
        targets = (move.target for state in states.values() for move in state.moves)
        for number in chain([initial], targets, range(self.n_states or 0)):
            if number not in states:
                raise InputError(f"the state {number} is never listed. For one with no edges, write `State: {number}`")
        facts = self.propositions, self.acceptance, self.properties, self.is_finite, self.legend
        return Automaton(initial, states, *facts)

    def _header_item(self) -> None:
        tokens = self.tokens
        if tokens.takes("States:"):
            self.n_states = tokens.number("the number of states")
        elif tokens.takes("Start:"):
            if self.starts and tokens.next not in map(str, self.starts):
                raise InputError(f"the automaton is nondeterministic: it has two initial states. {_DETERMINISE}")
            self.starts.add(self._state_number())
        elif tokens.takes("AP:"):
            self._propositions()
        elif tokens.takes("Alias:"):
            if not re.fullmatch(r"@[\w-]+", tokens.next):
                raise tokens.unexpected("an alias's name, which starts with @")
            if tokens.next in self.aliases:
                raise InputError(f"the alias {tokens.next} is defined twice")
            name = tokens.take()
            self.aliases[name] = tokens.formula(self._unnamed_proposition)
        elif tokens.takes("Acceptance:"):
            self.n_sets = tokens.number("the number of acceptance sets")
            self.acceptance = tokens.formula(self._recurrence, may_negate=False)
        elif tokens.takes(LEGEND):
            self.legend = legend_of(tokens.string())
        elif tokens.takes(FINITE.split()[0]):
            tokens.expect(FINITE.split()[1])
            self.is_finite = True
        elif re.fullmatch(r"[a-z_][\w.-]*:", tokens.next):
            # The format lets a reader skip any item whose name is in lower case.
            name = tokens.take()
            while not tokens.at_section:
                value = tokens.take()
                self.properties.update([value] if name == "properties:" else [])
        else:
            raise tokens.unexpected("a header item that we know, or --BODY--")

    def _propositions(self) -> None:
        limits.check(count := self.tokens.number("the number of propositions"), "propositions")
        self.propositions = [self.tokens.string() for _ in range(count)]
        for name, times in Counter(self.propositions).items():
            if times > 1:
                raise InputError(f"AP: lists {name!r} twice")

    def _body(self) -> dict[int, State]:
        tokens, states = self.tokens, dict[int, State]()
        while not tokens.takes("--END--"):
            line = tokens.line
            if not tokens.takes("State:"):
                raise tokens.unexpected("State: or --END--")
            label, number = self._label(), self._state_number()
            state = State(tokens.string() if tokens.at_string else None, self._marks())
            unlabelled = self._add_moves(number, state, label)
            fault = "is listed twice" if number in states else None
            if 0 < unlabelled < len(state.moves) + state.stays:
                fault = "has some edges with labels and some without"
            elif unlabelled and unlabelled != 2 ** len(self.propositions):
                fault = f"has {unlabelled} edges without labels, not one for each set of the propositions"
            if fault := fault or _overlap(state.moves):
                tokens.line = line
                raise InputError(f"the state {number} {fault}")
            states[number] = state
            limits.check(len(states), "states")
        return states

    def _add_moves(self, number: int, state: State, label: Guard | None) -> int:
        """`label` is the state's own. Returns how many edges have none at all."""
        tokens, texts, length, unlabelled = self.tokens, list[str](), 0, 0
        while not tokens.at_section:
            if label is not None and tokens.next == "[":
                raise InputError(f"the state {number} has a label, so its edges can have none")
            text = tokens.in_brackets()
            if self.legend and len(text) > length > 0 and tokens.takes_text(staying(texts, number)):
                state.stays = True
                break
            texts.append(text)
            length += len(text) + 1
            if (guard := self._label()) is None and (guard := label) is None:
                guard, unlabelled = self._implicit(unlabelled), unlabelled + 1
            state.moves.append(Move(number, guard, self._state_number(), self._marks()))
            self.n_moves += 1
            limits.check(self.n_moves, "edges and rules")
        return unlabelled

    def _state_number(self) -> int:
        if self.tokens.at_number and self.n_states is not None and int(self.tokens.next) >= self.n_states:
            raise InputError(f"there is no state {self.tokens.next}, as States: announces {self.n_states}")
        number = self.tokens.number("a state's number")
        if self.tokens.next == "&":
            raise InputError(f"the automaton is alternating: it goes to several states at once. {_DETERMINISE}")
        return number

    def _label(self) -> Guard | None:
        if not self.tokens.takes("["):
            return None
        guard = self.tokens.formula(self._proposition)
        self.tokens.expect("]")
        return guard

    def _implicit(self, position: int) -> Guard:
        """Edges without labels stand for every label in turn, counting in binary."""
        limits.check((self.n_moves + 1) * len(self.propositions), "literals")
        return Guard.of({name: bool(position >> bit & 1) for bit, name in enumerate(self.propositions)})

    def _proposition(self) -> Guard:
        if self.tokens.next in self.aliases:
            return self._alias()
        index = self._index(len(self.propositions), "a proposition's number", "AP:")
        return Guard.of({self.propositions[index]: True})

    def _unnamed_proposition(self) -> Guard:
        """An alias may come before the names do, so it is read over their numbers."""
        if self.tokens.next in self.aliases:
            return self._alias()
        return Guard.of({str(self.tokens.number("a proposition's number or an earlier alias")): True})

    def _alias(self) -> Guard:
        return self.aliases[self.tokens.take()] | FALSE  # Unlike a mere copy, a union is charged for.

    def _named(self, alias: Guard) -> Guard:
        names = self.propositions
        if (last := max(map(int, alias.propositions), default=-1)) >= len(names):
            raise InputError(f"an alias uses the proposition {last}, but AP: announces only {len(names)}")
        return Guard.of(*({names[int(n)]: value for n, value in term.literals.items()} for term in alias.terms))

    def _recurrence(self) -> Guard:
        if self.tokens.next not in ("Inf", "Fin"):
            raise self.tokens.unexpected("Inf or Fin")
        recurs = self.tokens.take() == "Inf"
        self.tokens.expect("(")
        name = "!" * self.tokens.takes("!") + str(self._set())
        self.tokens.expect(")")
        return Guard.of({name: recurs})

    def _marks(self) -> frozenset[int]:
        marks = set()
        if self.tokens.takes("{"):
            while not self.tokens.takes("}"):
                marks.add(self._set())
        return frozenset(marks)

    def _set(self) -> int:
        return self._index(self.n_sets, "an acceptance set's number", "Acceptance:")

    def _index(self, count: int, what: str, item: str) -> int:
        if not self.tokens.at_number or int(self.tokens.next) >= count:
            raise self.tokens.unexpected(f"{what} below the {count} that {item} announces")
        return int(self.tokens.take())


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
    return f"is nondeterministic: the edges to {targets[a]} and {targets[b]} both apply to {label}. {_DETERMINISE}"
