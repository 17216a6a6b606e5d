"""The names that Toro Icarte's text format has no room for. We keep them in a comment on its first line."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from itertools import chain
from string import ascii_letters, digits

from msgspec import field

from rmlearn.formats import legends
from rmlearn.model.errors import InputError

_MARK = "rmlearn legend: "


class Legend(legends.Legend, omit_defaults=False):
    propositions: dict[str, str] = field(default_factory=dict)
    """By letter."""
    states: dict[int, str] = field(default_factory=dict)
    """By number. Numbers that stand for the same state have the same name."""
    accepting: str | None = None
    rejecting: str | None = None

    def comment(self) -> str:
        return _MARK + self.text()


def legend_in(comment: str) -> Legend | None:
    _, mark, text = comment.partition(_MARK)
    return legends.read_legend(text, Legend) if mark else None


def letters_for(names: Sequence[str]) -> dict[str, str]:
    """One character for each name, because the loader looks for atoms as substrings of the label.

    A name that is a letter stays, and the others get a letter of their own if one is free.

    >>> letters_for(["c", "coffee", "door", "?"])
    {'c': 'c', 'coffee': 'o', 'door': 'd', '?': 'a'}
    """
    spare = chain(ascii_letters, digits, filter(str.isalpha, map(chr, range(0x100, sys.maxunicode))))
    named = {name: name for name in names if len(name) == 1 and name.isalnum()}
    waiting = [name for name in names if name not in named]
    # Initials go first, so that no name loses its own to another name's second letter.
    for length in (1, None):
        for name in waiting:
            own = (char for char in name[:length].lower() if char in ascii_letters and char not in named)
            if letter := next(own, None):
                named[letter] = name
        waiting = sorted(set(waiting).difference(named.values()))
    named.update(zip((letter for letter in spare if letter not in named), waiting, strict=False))
    letters = {name: letter for letter, name in named.items()}
    if len(letters) < len(names):
        raise InputError(f"there are too many propositions, {len(names):,}, to give each a letter")
    return {name: letters[name] for name in names}
