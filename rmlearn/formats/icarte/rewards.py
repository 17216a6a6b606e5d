"""What an edge pays in Toro Icarte's text format, and in its dialects. Arguments must be literals.

As in stochastic-reward-machines, `LabelRewardFunction({'h': 1})` pays for the first formula that holds, or else 0, and
`NoisyContRewardFunction` and `NoisyContLabelRewardFunction` are read as their means. A reward that reads the
environment, such as `RewardControl()`, is 0.
"""

from __future__ import annotations

import ast
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from rmlearn.model.errors import InputError

_CALL = re.compile(r"(\w++)\s*+\((.*)\)")
_LONGEST_ARGUMENTS = 10_000
"""Python's parser takes hundreds of bytes of memory for each character."""
_EXPECTED = {
    "ConstantRewardFunction": "a finite number",
    "NoisyContRewardFunction": "a mean and a spread, such as (1, 0.1)",
    "LabelRewardFunction": "a reward for each formula, such as ({'a': 1, 'b': 0})",
    "NoisyContLabelRewardFunction": "a mean and a spread for each formula, such as ({'a': (1, 0.1)})",
}


class Pay(NamedTuple):
    amount: float
    when: str = "True"
    """A formula that must hold as well as the edge's own."""
    spread: float = 0
    """How far uniform noise can take the reward from `amount`."""
    function: str | None = None
    """The name of a function that reads the environment. Its `amount` is 0."""


def is_plain_number(text: str) -> bool:
    return not text.endswith(")")


def pays_of(text: str) -> list[Pay]:
    """The first that applies wins, and the last always applies.

    >>> [pay[:3] for pay in pays_of("NoisyContLabelRewardFunction({'h': (1.5, 0.1)})")]
    [(1.5, 'h', 0.1), (0.0, 'True', 0)]
    """
    call = _CALL.fullmatch(text)
    function, arguments = call.groups() if call else ("ConstantRewardFunction", text)
    if function not in _EXPECTED:
        if arguments.strip():
            raise InputError(f"the reward function {function[:60]} is none of {', '.join(_EXPECTED)}")
        return [Pay(0.0, function=function)]
    with suppress(ValueError, TypeError, AttributeError, SyntaxError, OverflowError, RecursionError, MemoryError):
        return list(_pays(function, arguments))
    raise InputError(f"expected {function} with {_EXPECTED[function]}, not {text[:60]!r}")


def _pays(function: str, arguments: str) -> Iterator[Pay]:
    if function == "ConstantRewardFunction":
        yield Pay(_finite(arguments))
        return
    if len(arguments) > _LONGEST_ARGUMENTS:
        raise InputError(f"a reward function's arguments may take at most {_LONGEST_ARGUMENTS:,} characters")
    with warnings.catch_warnings(action="ignore"):
        value = ast.literal_eval(f"({arguments})")
    for when, paid in value.items() if "Label" in function else [("True", value)]:
        amount, spread = paid if "Noisy" in function else (paid, 0)
        yield Pay(_finite(amount), when.strip(), abs(_finite(spread)))
    if "Label" in function:
        yield Pay(0.0)


def _finite(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError
    return number
