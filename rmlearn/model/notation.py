"""Names and guards as people read them. Any string is a valid name, so odd ones are quoted.

A defined proposition's name is its text, so its look alone tells how to print it.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rmlearn.model.counters import Comparison, Counters, Effect
from rmlearn.model.definitions.parameters import ParameterValue
from rmlearn.model.definitions.relations import Conjunction
from rmlearn.model.errors import InputError
from rmlearn.model.guards import Term
from rmlearn.model.steps import Label


class Connectives(NamedTuple):
    negation: str
    conjunction: str
    at_most: str = "<="
    at_least: str = ">="
    differs: str = "!="


ASCII = Connectives("!", " & ")
LOGIC = Connectives("¬", " ∧ ", "≤", "≥", "≠")

_COMPARISON = re.compile(r"(.+) ([<>]) (-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)", re.DOTALL)
_CONNECTIVE_OR_QUOTE = re.compile(r'"(?:[^"\\]|\\.)*"|!| & ')


def printable(text: str) -> str:
    r"""With line breaks, terminal escapes and the like spelled out.

    >>> print(printable("a\nb"))
    a\nb
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def name_text(name: str) -> str:
    """
    >>> print(name_text("milk-bucket"), name_text("a & b"), name_text("true"), name_text("open($first)"))
    milk-bucket "a & b" "true" open($first)
    """
    if comparison := _COMPARISON.fullmatch(name):
        return f"{_word(comparison[1])} {comparison[2]} {comparison[3]}"
    if count := Comparison.spelt_by(name):
        return f"{_word(count.counter)} >= {count.at_least}"
    return name if _is_formula(name) or _parameter_value(name) else _word(name)


def _word(name: str) -> str:
    return name if re.fullmatch(r"\w[\w.:/-]*", name) and name != "true" else f'"{printable(name)}"'


@lru_cache(1024)
def _is_formula(name: str) -> bool:
    try:
        return name.endswith(")") and Conjunction.parse(name).name == name
    except InputError:
        return False


def _parameter_value(name: str) -> ParameterValue | None:
    found = ParameterValue.spelt_by(name)
    return found if found and found.name == name else None


def _literal_text(name: str, value: bool, connectives: Connectives) -> str:
    if not value and (setting := _parameter_value(name)):
        return setting.text(connectives.differs)
    if not value and (comparison := _COMPARISON.fullmatch(name)):
        opposite = connectives.at_most if comparison[2] == ">" else connectives.at_least
        return f"{_word(comparison[1])} {opposite} {comparison[3]}"
    if count := Comparison.spelt_by(name):
        return f"{_word(count.counter)} {connectives.at_least if value else '<'} {count.at_least}"
    text = name_text(name)
    if _is_formula(name):
        signs = {"!": connectives.negation, " & ": connectives.conjunction}
        text = _CONNECTIVE_OR_QUOTE.sub(lambda match: signs.get(match[0], match[0]), name)
        text = f"({text})" if " " in name or name.startswith("!") else text
    return text if value else connectives.negation + text


def term_text(term: Term, connectives: Connectives = ASCII) -> str:
    """
    >>> print(term_text(Term.of({"open($first)": True, "angle > 1": False, "some X: at(X) & !dest(X)": False})))
    open($first) & angle <= 1 & !(some X: at(X) & !dest(X))
    """
    return connectives.conjunction.join(literal_texts(term, connectives)) or "true"


def literal_texts(term: Term, connectives: Connectives) -> list[str]:
    """What happens comes before what the counters hold."""
    literals = sorted(term.literals.items(), key=lambda literal: bool(Comparison.spelt_by(literal[0])))
    return [_literal_text(name, value, connectives) for name, value in literals]


def counters_text(counters: Counters) -> list[str]:
    """
    >>> counters_text(Counters({"wood": 9, "time": None, "stone": 9}))
    ['wood, stone (at most 9)', 'time (no maximum)']
    """
    groups: dict[str, list[str]] = {}
    for name, most in counters.maxima.items():
        groups.setdefault("no maximum" if most is None else f"at most {most}", []).append(_word(name))
    return [f"{', '.join(names)} ({limit})" for limit, names in groups.items()]


def effect_text(effect: Effect, connectives: Connectives = ASCII) -> tuple[str, str]:
    """When it happens, and what it does.

    >>> effect_text(Effect.of({"saw": True}, {"log": -1, "plank": 2, "nail": -3, "rest": None}))
    ('saw', 'takes 1 log and 3 nail, adds 2 plank, resets rest')
    """
    deeds = {
        "takes": [f"{amount} {_word(name)}" for name, amount in effect.takes.items()],
        "adds": [f"{amount} {_word(name)}" for name, amount in effect.adds.items()],
        "resets": list(map(_word, effect.resets)),
    }
    when = term_text(effect.when, connectives)
    if all(map(Comparison.spelt_by, effect.when.literals)):
        when = f"every step with {when}" if effect.when.literals else "every step"
    return when, ", ".join(f"{verb} {' and '.join(objects)}" for verb, objects in deeds.items() if objects)


def reward_text(reward: float) -> str:
    """For people: without floating-point dust. What gets executed takes `repr`.

    >>> print(reward_text(2.0), reward_text(0.1 + 0.2), reward_text(1000001))
    2 0.3 1000001
    """
    return f"{reward + 0.0:.12g}"


def abridged(items: Sequence[object], most: int) -> str:
    """
    >>> abridged(["a", "b", "c"], most=2)
    'a, b and 1 more'
    """
    return ", ".join(map(str, items[:most])) + f" and {len(items) - most} more" * (len(items) > most)


def label_text(label: Label) -> str:
    return "{" + ", ".join(map(name_text, sorted(label))) + "}"
