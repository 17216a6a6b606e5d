"""The lines of Toro Icarte's text format. Its own loader evaluates them as Python; here they are only matched."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice
from typing import NamedTuple

from rmlearn.formats import machine_limits as limits
from rmlearn.formats.icarte.legend import Legend, legend_in
from rmlearn.formats.icarte.rewards import Pay, is_plain_number, pays_of
from rmlearn.model.errors import InputError
from rmlearn.model.guards import Guard

_STATE = r"\s*+(-?\d{1,18})\s*+"
_EDGE = re.compile(rf"""\({_STATE},{_STATE},\s*+('[^']*+'|"[^"]*+")\s*+,(.+)\)""")
_ESCAPE = re.compile(r"\\x([0-9a-f]{2})|\\u([0-9a-f]{4})|\\U000([0-9a-f]{5})")


class Row(NamedTuple):
    line: int
    source: int
    target: int
    formula: str
    pay: Pay
    is_plain: bool
    """Whether the reward is a bare number."""

    @property
    def reward(self) -> float:
        return self.pay.amount


class File(NamedTuple):
    initial: int
    terminals: set[int] | None
    """None where the file has no line for them."""
    rows: list[Row]
    legend: Legend
    first_line: int


class _Line(NamedTuple):
    number: int
    code: str
    comment: str


def is_icarte(text: str) -> bool:
    """Whether, comments aside, it starts with a number."""
    return re.match(r"(?:\s++|#[^\r\n]*+)*+-?\d", text) is not None


@contextmanager
def on_line(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None


def parse(text: str, task: str) -> File:
    """`task` is for a file without a legend."""
    limits.check_text(text)
    lines = _lines(text)
    first, *second = islice(lines, 2)
    with on_line(first.number):
        initial, legend = _initial_state(first.code), legend_in(first.comment) or Legend(task)
        if not second:
            raise InputError("the list of terminal states must follow the initial state")
    if "'" in second[0].code or '"' in second[0].code:
        return File(initial, None, list(_rows(chain(second, lines))), legend, first.number)
    with on_line(second[0].number):
        terminals = set(_terminal_states(second[0].code))
    return File(initial, terminals, list(_rows(lines)), legend, first.number)


def guard_of(formula: str, names: Mapping[str, str]) -> Guard:
    """An atom that `names` lacks is its own name.

    >>> [term.literals for term in guard_of("k&!lava|False|a&!a", {"k": "key"}).terms]
    [{'key': True, 'lava': False}]
    """
    conjunctions = (_conjunction(text, names) for text in formula.split("|"))
    return Guard.of(*(literals for literals in conjunctions if literals is not None))


def _lines(text: str) -> Iterator[_Line]:
    """Those that hold more than a comment."""
    for number, line in enumerate(re.finditer(r"([^#\r\n]*+)([^\r\n]*+)(?:\r\n?|\n|\Z)", text), 1):
        limits.check(number, "lines")
        if code := line[1].strip():
            yield _Line(number, code, line[2])


def _initial_state(code: str) -> int:
    if not re.fullmatch(_STATE, code):
        raise InputError(f"a machine file starts with {{, or with the initial state's number, not with {code[:60]!r}")
    return int(code)


def _terminal_states(code: str) -> list[int]:
    inside = code[1:-1].strip().removesuffix(",")
    states = inside.split(",") if inside else []
    if code[0] + code[-1] not in ("[]", "()", "{}") or not all(re.fullmatch(_STATE, state) for state in states):
        raise InputError(f"expected the list of terminal states, such as [2] or [], not {code[:60]!r}")
    return [int(state.strip()) for state in states]


def _rows(lines: Iterator[_Line]) -> Iterator[Row]:
    """An edge whose reward depends on the label becomes a row for each case."""
    size = conjunctions = literals = 0
    for line in lines:
        with on_line(line.number):
            if not (parts := _EDGE.fullmatch(line.code)):
                example = "(0,1,'a&!b',ConstantRewardFunction(0))"
                raise InputError(f"expected an edge such as {example}, not {line.code[:60]!r}")
            source, target, quoted, reward = parts.groups()
            reward = reward.strip().removesuffix(",").rstrip()
            pays = pays_of(reward)
        formula = _ESCAPE.sub(lambda escape: chr(int(escape[0][2:], 16)), quoted[1:-1])
        for pay in pays:
            limits.check(size := size + len(formula), "bytes")
            limits.check(conjunctions := conjunctions + 1 + formula.count("|"), "conjunctions")
            limits.check(literals := literals + formula.count("&"), "literals")
            yield Row(line.number, int(source), int(target), formula, pay, is_plain_number(reward))


def _conjunction(text: str, names: Mapping[str, str]) -> dict[str, bool] | None:
    """None if no label satisfies it."""
    literals: dict[str, bool] = {}
    is_possible = True
    for literal in text.split("&"):
        atom = literal.lstrip("! \t").rstrip()
        if not re.fullmatch(r"\w[\w.:/-]*", atom):
            raise InputError(
                f"{literal[:60]!r} is not a proposition. A formula joins names with !, & and |, and has no brackets"
            )
        value = literal.count("!") % 2 == 0
        if atom in ("True", "False"):
            is_possible &= value == (atom == "True")
        else:
            is_possible &= literals.setdefault(names.get(atom, atom), value) == value
            limits.check(len(literals), "propositions")
    return literals if is_possible else None
