"""The tokens of a HOA file, and the Boolean formulas that its labels and its acceptance condition are made of."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import reduce
from operator import and_

from rmlearn.formats import machine_limits as limits
from rmlearn.model.errors import InputError
from rmlearn.model.guards import FALSE, TRUE, Guard, Term

_TOKEN = re.compile(r'\s*+("(?:[^"\\]++|\\.)*+"|/\*|--[A-Z]++--|[0-9]++|@?[\w.-]++:?|\S|\Z)', re.DOTALL)
_LABEL = re.compile(r"\[([^][]*+)\]")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_MOST_DIGITS = 18
MAX_TOKENS = 2_000_000
"""As many as a JSON machine file may have brackets and commas."""


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


class Tokens:
    """A cursor. `next` is the token that has not been taken yet, and is empty at the end."""

    def __init__(self, text: str) -> None:
        self._text, self._start, self._end, self._count = text, 0, 0, 0
        self.line, self.next = 1, ""
        self.take()

    def take(self) -> str:
        taken = self.next
        while (match := _TOKEN.match(self._text, self._end)) is not None:
            if self._count > MAX_TOKENS:
                raise InputError(f"there are more than {MAX_TOKENS:,} numbers, names and signs, the limit for HOA")
            self.line += self._text.count("\n", self._start, match.start(1)) if match[1] else 0
            self.next, (self._start, self._end), self._count = match[1], match.span(1), self._count + 1
            if self.next == '"':
                raise InputError("the string is never closed")
            if self.next != "/*":
                break
            self._skip_comment()
        return taken

    def _skip_comment(self) -> None:
        depth = 1
        for mark in _COMMENT_MARK.finditer(self._text, self._end):
            if not (depth := depth + (1 if mark[0] == "/*" else -1)):
                self._end = mark.end()
                return
        raise InputError("the comment is never closed")

    def takes(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def takes_text(self, text: str) -> bool:
        """Pass over these very characters, if they come next and end a line."""
        if is_next := self._text.startswith((f"{text}\n", f"{text}\r"), self._start):
            self._end = self._start + len(text)
            self.take()
        return is_next

    def in_brackets(self) -> str:
        """The text of the label that comes next, if one does."""
        match = _LABEL.match(self._text, self._start)
        return match[1] if match else ""

    def expect(self, token: str) -> None:
        if not self.takes(token):
            raise self.unexpected(token)

    def unexpected(self, wanted: str) -> InputError:
        found = f"not {self.next[:60]!r}" if self.next else "but the file ends. Is it cut off?"
        return InputError(f"expected {wanted}, {found}")

    @property
    def at_number(self) -> bool:
        is_padded = self.next.startswith("0") and self.next != "0"  # By the grammar, 01 would be two numbers.
        return self.next.isascii() and self.next.isdigit() and len(self.next) <= _MOST_DIGITS and not is_padded

    @property
    def at_string(self) -> bool:
        return self.next.startswith('"')

    @property
    def at_section(self) -> bool:
        return not self.next or self.next.endswith(":") or self.next.startswith("--")

    def number(self, what: str) -> int:
        if not self.at_number:
            raise self.unexpected(what)
        return int(self.take())

    def string(self) -> str:
        if not self.at_string:
            raise self.unexpected("a string in double quotes")
        return _ESCAPE.sub(lambda it: "\n" if it[1] == "n" else it[1], self.take()[1:-1])  # Spot writes \n.

    def formula(self, atom: Callable[[], Guard], depth: int = 0, may_negate: bool = True) -> Guard:
        """`atom` takes whatever is not a connective, a bracket or a constant."""
        terms = list(self._conjunction(atom, depth, may_negate).terms)
        while self.takes("|"):
            terms += self._conjunction(atom, depth, may_negate).terms
        return Guard(tuple(terms))

    def _conjunction(self, atom: Callable[[], Guard], depth: int, may_negate: bool) -> Guard:
        operands = [self._operand(atom, depth, may_negate)]
        while self.takes("&"):
            operands.append(self._operand(atom, depth, may_negate))
        # Most labels are literals and nothing else, which need none of the algebra of guards.
        terms = [operand.terms[0] for operand in operands if len(operand.terms) == 1]
        term = Term(frozenset().union(*(it.present for it in terms)), frozenset().union(*(it.absent for it in terms)))
        rest = (operand for operand in operands if len(operand.terms) != 1)
        return reduce(and_, rest, Guard((term,))) if term.meets(term) else FALSE

    def _operand(self, atom: Callable[[], Guard], depth: int, may_negate: bool) -> Guard:
        limits.check(depth, "levels of nesting")
        if may_negate and self.takes("!"):
            return _negated(self._operand(atom, depth + 1, may_negate))
        if self.takes("("):
            guard = self.formula(atom, depth + 1, may_negate)
            self.expect(")")
            return guard
        return TRUE if self.takes("t") else FALSE if self.takes("f") else atom()


def _negated(guard: Guard) -> Guard:
    if len(guard.terms) == 1 and len((term := guard.terms[0]).present) + len(term.absent) == 1:
        return Guard((Term(term.absent, term.present),))
    return TRUE - guard
