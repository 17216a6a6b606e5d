"""Which column has which role: the one that the user named, else the best spelt of those whose cells suit the role."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

from rmlearn.formats.traces.csv_cells import are_flags, are_vectors, is_date, is_duration
from rmlearn.formats.traces.csv_lifecycle import is_transition
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import END_FLAGS, SPELLINGS, best_names, is_logging_field, meanings_of, plain
from rmlearn.model.reading_options import ReadingOptions

MASKS = ("mask", "padding")
"""A row is padding where the first is false, or where the second is true."""
_ROLES = ("outcome", "episode", "step", "time", "task", "reward", "events", "lifecycle", *END_FLAGS, *MASKS)
_ENOUGH = {
    "outcome": ("outcome", "terminated", "done success", "done truncated", "done fatal"),
    "episode": ("episode", "step", "done", "first", "reset", "terminated truncated"),
}
"""For what every table must tell, each set of roles that does. `terminated` alone would miss the time-outs."""
_BITS = {"0", "1", "True", "False", "TRUE", "FALSE", "true", "false"}
_LIST_OF_STEPS = re.compile(r"\[\s*(\[|\{|(frozen)?set\()")
_AFTER_THE_ACTION = re.compile(r"next(?:[./]|_(?=(?:obs|observations?|states?)(?:\b|_)))(.+)", re.IGNORECASE)

Values = Sequence[Counter[str]]
"""For each column, how often each cell that is not missing occurs in the first rows."""


def as_read(names: Sequence[str], options: ReadingOptions) -> list[str]:
    """The header, with names for unnamed columns as pandas gives them.

    A row that holds a whole transition has some columns twice. The later one is read, under the other's name.

    >>> as_read(["", "key", "next.key", "next.reward", "obs_0", "next_obs_0"], ReadingOptions())
    ['Unnamed: 0', '#key', 'key', 'next.reward', '#obs_0', 'obs_0']
    """
    renamed: dict[str, str] = {}
    for name in names:
        earlier = match[1] if (match := _AFTER_THE_ACTION.fullmatch(name)) else None
        is_settled = options.role_of(name) or name in options.readings or options.ignores(name)
        if earlier and earlier not in renamed and earlier in names and not (is_settled or options.ignores(earlier)):
            renamed |= {name: earlier, earlier: f"#{earlier}"}
    return [renamed.get(name, name) or f"Unnamed: {index}" for index, name in enumerate(names)]


def missing_from_header(names: Sequence[str], options: ReadingOptions) -> list[str]:
    return lacking(_claims(names, options), options)


def lacking(roles: Iterable[str], options: ReadingOptions) -> list[str]:
    """Which of `outcome` and `episode` a table with these roles can neither read nor work out."""
    found = {*roles, *(["fatal"] if options.named("fatal") else [])}
    return [need for need, ways in _ENOUGH.items() if not any(found.issuperset(way.split()) for way in ways)]


def roles_of(names: Sequence[str], values: Values, options: ReadingOptions, without: Collection[str]) -> dict[str, int]:
    """`without` are roles that the table has been found not to have."""
    claims = _claims(names, options, lambda role, index: role not in without and _suits(role, index, names, values))
    if lacking(claims, options):  # A flag that is needed has a stray value, which will be refused with its line.
        claims |= {role: indices for role, indices in _claims(names, options).items() if role in END_FLAGS}
    given = {role for role, indices in claims.items() if options.role_of(names[indices[0]])}
    if "outcome" not in given and "terminated" in given:
        claims.pop("outcome", None)
    is_needless = {
        "success": "outcome" in claims,
        "time": "step" in claims and "time" not in given,
        "lifecycle": "events" not in claims,
        "padding": "mask" in claims and "padding" not in given,
        "mask": "padding" in given,
    }
    roles = {role: indices[0] for role, indices in claims.items() if not is_needless.get(role)}
    for role in (role for role in roles if len(claims[role]) > 1):
        pair = " and ".join(quoted(names[index]) for index in claims[role][:2])
        raise InputError(f"both {pair} could be the {role} column: choose with --column {role}=NAME")
    _refuse_arrays(roles, names, values, options)
    return roles


def _claims(
    names: Sequence[str], options: ReadingOptions, suits: Callable[[str, int], bool] = lambda *_: True
) -> dict[str, list[int]]:
    """For each role, the columns that have the best claim to it."""
    given = {name: "events" if role == "event" else role for role, name in options.columns}
    free = {
        name: index
        for index, name in enumerate(names)
        if meanings_of(name) and not (name.startswith("#") or name in options.readings or options.ignores(name))
    }
    claims = {}
    for role in _ROLES:
        # One flag can say two things, as where every termination is a success.
        shares = {None, *END_FLAGS, "fatal"} if role in END_FLAGS else {None}
        spelt = [name for name in free if given.get(name) in shares and role in meanings_of(name)]
        best = best_names(SPELLINGS[role], [name for name in spelt if suits(role, free[name])]) if spelt else []
        best = [name for name in best if plain(name) == role] or best
        if found := [i for i, name in enumerate(names) if given.get(name) == role] or [free[name] for name in best]:
            claims[role] = found
    return claims


def _suits(role: str, index: int, names: Sequence[str], values: Values) -> bool:
    """A proposition may happen to have the name of a role."""
    name, cells = plain(names[index]), values[index]
    match role:
        case "events" if _are_bits(cells):
            has_rivals = any(map(_may_be_proposition, names, values))
            return cells.keys() <= {"0", "1"} and (name.startswith(("event", "activit", "concept")) or not has_rivals)
        case "time" if name.startswith("unnamed"):
            return any(is_date(cell) or is_duration(cell) for cell in cells)
        case "time":
            return not _are_bits(cells)
        case "lifecycle":
            return any(map(is_transition, cells)) and (name.startswith("lifecycle") or all(map(is_transition, cells)))
    return role not in (*END_FLAGS, *MASKS) or role == "success" or are_flags(cells)


def _may_be_proposition(name: str, cells: Counter[str]) -> bool:
    has_other_use = is_logging_field(name) or not meanings_of(name).isdisjoint({"events", "episode", "env", "task"})
    return _are_bits(cells) and not has_other_use


def _are_bits(cells: Counter[str]) -> bool:
    return bool(cells) and cells.keys() <= _BITS


def _refuse_arrays(roles: dict[str, int], names: Sequence[str], values: Values, options: ReadingOptions) -> None:
    for index in (roles[role] for role in ("episode", "step", "events") if role in roles):
        if any(map(_LIST_OF_STEPS.match, values[index])) and options.role_of(names[index]) != "event":
            raise InputError(
                f"the column {quoted(names[index])} holds whole episodes, but a row is one step. Write a row per step, "
                'or JSON Lines with each episode\'s list of steps under "trace"'
            )
    if "events" in roles and are_vectors(values[roles["events"]]):
        raise InputError(
            f"the column {quoted(names[roles['events']])} holds vectors of truth values, which name no events. Give "
            "each proposition a 0/1 column, or in Python make each episode with Trace(vectors, outcome, names=[...])"
        )
