"""What each column of a table is for: what the user said, else its name and, in doubt, its first cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from rmlearn.formats.traces.csv_cells import are_vectors, flag, is_missing, is_number
from rmlearn.formats.traces.endings import FLAGS
from rmlearn.formats.traces.names import MAX_PROPOSITIONS, Vocabulary, listed, may_be_logged, resembles, warn
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import (
    is_action,
    is_ambiguous,
    is_bookkeeping,
    is_counter,
    is_logging_field,
    is_reward_field,
    plain,
)
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.steps import about_numbers

_ID = "(id|no|nr|num|number|index|idx)"
_SPELLINGS = {
    "outcome": "outcomes? caseoutcome result status",
    "episode": f"episodes?{_ID}? caseconceptname (ep|trace|trajectory|traj|rollout|case){_ID}? (run|trial){_ID}? id",
    "step": f"(time)?steps?{_ID}?",
    "time": "timetimestamp timestamp (event|date)time(stamp)? ts|time (complete|end)time(stamp)? starttime(stamp)? "
    "(created|logged)at date",
    "task": "tasks? task(name|id)",
    "reward": "rewards? stepreward|rew",
    "events": "events?(names?)? conceptname activit(y|ies)(name)? labels? propositions?|props observables?|symbols?",
} | {role: " ".join(names) for role, names in FLAGS.items()}
"""For each role, the names that can stand for it, best first."""
_SOURCE = re.compile(f"env(ironment)?{_ID}?|(worker|run|trial){_ID}")
_SOURCE_UNLESS_FLAGS = re.compile("seed|run|worker|trial")
_BITS = {"0", "1", "True", "False", "TRUE", "FALSE", "true", "false"}
_COSTS = re.compile("(step)?(costs?|penalty|payoff)")
_LIST_OF_STEPS = re.compile(r"\[\s*(\[|\{|(frozen)?set\()")
_MOST_KINDS_OF_SLIP = 5
_LARGEST_SHARE_OF_SLIPS = 0.1


class NotSteps(InputError):
    """A table of something else, such as a learning curve."""


@dataclass
class Columns:
    """Positions in a row."""

    roles: dict[str, int]
    sources: list[int] = field(default_factory=list)
    """These tell environments or runs apart, each of which may number its episodes by itself."""
    propositions: list[int] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    """Readings, or probabilities."""
    params: list[int] = field(default_factory=list)
    ignored: list[int] = field(default_factory=list)
    unread: list[int] = field(default_factory=list)
    """The ignored columns that the user did not ask to ignore."""
    unread_numbers: tuple[str, ...] = ()
    """The names of those among them whose numbers could be about the world."""

    @property
    def about_unread_numbers(self) -> str:
        """A further sentence for a message, or none."""
        return f". {about_numbers(self.unread_numbers[0])}" if self.unread_numbers else ""

    @property
    def key(self) -> list[int]:
        """The columns that tell episodes apart."""
        return [*(self.roles[role] for role in ("task", "episode") if role in self.roles), *self.sources]


def is_spelt_like(name: str, role: str) -> bool:
    return bool(re.fullmatch(_SPELLINGS[role].replace(" ", "|"), plain(name)))


def _candidates(names: Sequence[str], options: ReadingOptions) -> dict[str, list[int]]:
    """For each role, the columns that have the best claim to it."""
    given = {name: "events" if role == "event" else role for role, name in options.columns}
    taken = {*given, *options.readings}
    spelt = ["" if name.startswith("#") or name in taken or options.ignores(name) else plain(name) for name in names]
    candidates = {}
    for role, patterns in _SPELLINGS.items():
        found = [index for index, name in enumerate(names) if given.get(name) == role]
        for pattern in patterns.split():
            found = found or [index for index, name in enumerate(spelt) if re.fullmatch(pattern, name)]
        if found:
            candidates[role] = [index for index in found if spelt[index] == role] or found
    return candidates


def missing_from_header(names: Sequence[str], options: ReadingOptions) -> list[str]:
    found = {*_candidates(names, options), *({"t"} & set(map(plain, names)))}
    needs = {"outcome": {"outcome", "terminated"}, "episode": {"episode", "step", "t"}}
    return [need for need, roles in needs.items() if found.isdisjoint(roles)]


def _roles(names: Sequence[str], values: Sequence[Counter[str]], options: ReadingOptions) -> dict[str, int]:
    found = _candidates(names, options)
    given = {role for role, indices in found.items() if options.role_of(names[indices[0]])}
    unused = ["outcome"] if "outcome" not in found or given & {"outcome", "terminated"} == {"terminated"} else [*FLAGS]
    for role in {"events", "time"} & found.keys() - given:
        if (cells := values[found[role][0]]) and cells.keys() <= _BITS:
            unused.append(role)  # It is a proposition that happens to have such a name.
    unused += ["time"] * ("step" in found and "time" not in given)
    for role in (role for role in found if role not in unused and len(found[role]) > 1):
        pair = " and ".join(quoted(names[index]) for index in found[role][:2])
        raise InputError(f"both {pair} could be the {role} column: choose with --column {role}=NAME")
    roles = {role: indices[0] for role, indices in found.items() if role not in unused}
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
    return roles


def assign(names: Sequence[str], rows: Sequence[Sequence[str]], vocabulary: Vocabulary) -> Columns:
    _check_names(names, options := vocabulary.options)
    values = [Counter(cell for row in rows if not is_missing(cell := row[index])) for index in range(len(names))]
    columns = Columns(roles := _roles(names, values, options))
    unread, takes_numbers = columns.unread, bool(options.readings or options.probabilities)
    for index, name in enumerate(names):
        spelt, role, cells = plain(name), options.role_of(name), values[index]
        are_flags = all(flag(cell) is not None for cell in cells)
        has_numbers = takes_numbers and _are_numbers(cells, is_full=cells.total() == len(rows))
        if vocabulary.ignores(name) or (name.startswith("#") and not role and name not in options.readings):
            columns.ignored.append(index)
        elif index in roles.values() or (spelt == "truncated" and "terminated" in roles and not role):
            continue
        elif name in options.readings or (role == "proposition" and options.probabilities and has_numbers):
            columns.numbers.append(index)
        elif role:
            places = {"proposition": columns.propositions, "env": columns.sources, "param": columns.params}
            places.get(role, unread).append(index)
        elif spelt == "t" and "step" not in roles and not (are_flags and "episode" in roles):
            roles["step"] = index
        elif _SOURCE.fullmatch(spelt) or (_SOURCE_UNLESS_FLAGS.fullmatch(spelt) and not are_flags):
            columns.sources.append(index)
        elif re.fullmatch(r"(Unnamed: \d+)?", name):  # A data frame's index comes first, and has no name.
            unread += [index] * (index > 0 and bool(cells))
        elif "reward" not in roles and _may_be_rewards(name, cells):
            raise InputError(
                f"the column {quoted(name)} may hold the rewards. If so, add --column reward={name}, with costs as "
                f"negative numbers. If not, add --ignore {name}, or for a measurement --readings {name}"
            )
        elif are_flags and is_ambiguous(name):
            raise may_be_logged("column", name)
        elif is_logging_field(name) or is_action(name) or name.startswith("@@"):  # pm4py marks its counters so.
            unread.append(index)
        elif has_numbers and (
            options.reads(name) or (options.probabilities and (spelt == "t" or not is_counter(name)))
        ):
            columns.numbers.append(index)
        elif are_flags or ("events" not in roles and _may_be_slips(cells)):  # The row with a slip is then refused.
            columns.propositions.append(index)
        else:
            unread.append(index)
    if {"step", "time"} <= roles.keys() and not options.role_of(names[roles["time"]]):
        unread.append(roles.pop("time"))
    columns.ignored += unread
    numeric = (names[index] for index in unread if _are_numbers(values[index], is_full=True))
    # Whoever asks for readings may well mean a `score` too.
    columns.unread_numbers = tuple(
        name for name in numeric if name and (not is_bookkeeping(name) or (options.readings and is_ambiguous(name)))
    )
    _check_roles(columns, names, values, vocabulary)
    return columns


def _check_names(names: Sequence[str], options: ReadingOptions) -> None:
    if len(names) > MAX_PROPOSITIONS:
        raise InputError(f"there are more than {MAX_PROPOSITIONS:,} columns, which is the limit")
    for name, count in Counter(filter(None, names)).items():
        if count > 1 and not options.ignores(name):
            raise InputError(f"there are {count} columns named {quoted(name)}: keep one")
    for role, name in options.columns:
        if name in options.expected and name not in names and role != "proposition":
            raise InputError(f"there is no column {quoted(name)} to be the {role}. The columns are {listed(names)}")


def _are_numbers(cells: Counter[str], is_full: bool) -> bool:
    """A few cells may be slips, which are refused with their line. Ones among empty cells are ticks."""
    are_ticks = not is_full and all(flag(cell) is not None for cell in cells)
    return not are_ticks and 2 * sum(count for cell, count in cells.items() if is_number(cell)) > cells.total()


def _may_be_slips(cells: Counter[str]) -> bool:
    strays = [cell for cell in cells if flag(cell) is None]
    truths = set(map(flag, cells)) - {None}
    if not truths or len(strays) > _MOST_KINDS_OF_SLIP:
        return False
    is_two_valued = len(truths) == len(strays) == 1
    return is_two_valued or sum(map(cells.__getitem__, strays)) <= max(1, _LARGEST_SHARE_OF_SLIPS * cells.total())


def _may_be_rewards(name: str, cells: Counter[str]) -> bool:
    is_named_so = is_reward_field(name) or _COSTS.fullmatch(plain(name))
    return bool(is_named_so) and any(is_number(cell) and flag(cell) is None for cell in cells)


def _check_roles(
    columns: Columns, names: Sequence[str], values: Sequence[Counter[str]], vocabulary: Vocabulary
) -> None:
    if "episode" not in columns.roles and "step" not in columns.roles:
        raise NotSteps("there is no episode or step column to tell episodes apart: name one with --column episode=NAME")
    if "events" not in columns.roles and not columns.propositions and not columns.numbers:
        texts = [names[i] for i in columns.unread if any(flag(c) is None and not is_number(c) for c in values[i])]
        problem = "no column says what happened"
        if texts:
            raise InputError(f"{problem}. If one of {listed(texts)} names the events, add --column event=NAME")
        advice = columns.about_unread_numbers
        raise NotSteps(f"{problem}: add a 0/1 column for each proposition, or one named 'events'{advice}")
    for index in columns.propositions:
        for role in ("reward", "task", "episode"):
            if role not in columns.roles and resembles(names[index], role):
                warn(f"{vocabulary.where}: the column {quoted(names[index])} is not read as the {role}: is it a slip?")
