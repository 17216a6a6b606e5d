"""What each column of a table is for: what the user said, else its name and, in doubt, its first cells.

The first rows decide which columns hold truth values. Other values there are strays, and so errors, if they are of a
few kinds and fill one cell or a small share of the column, or if the column has only two values. So a distance from 1
to 4 is data. Zeros and ones are two codes under `event` or `activity`, and under `label` or `symbol` if no other column
holds truth values. `true` and `false` are always a proposition.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from rmlearn.formats.traces.csv_cells import are_flags, are_vectors, flag, is_missing, is_number
from rmlearn.formats.traces.csv_roles import Values, lacking, roles_of
from rmlearn.formats.traces.names import MAX_PROPOSITIONS, Vocabulary, listed, may_be_logged, resembles, warn
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import is_action, is_ambiguous, is_bookkeeping, is_logging_field, meanings_of, plain
from rmlearn.model.reading_options import ReadingOptions
from rmlearn.model.steps import about_numbers

_USES = {"proposition": "propositions", "fatal": "propositions", "env": "sources", "param": "params"}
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

    def grouped(self, rows: Iterable[Sequence[str]]) -> list[list[Sequence[str]]]:
        groups: dict[tuple[str, ...], list[Sequence[str]]] = {}
        key = self.key
        for row in rows:
            groups.setdefault(tuple([row[index] for index in key]), []).append(row)
        return list(groups.values())


def values_in(rows: Sequence[Sequence[str]], width: int) -> Values:
    counts = [Counter(cells) for cells in zip(*rows, strict=True)] or [Counter[str]()] * width
    return [Counter({cell: count for cell, count in each.items() if not is_missing(cell)}) for each in counts]


def assign(
    names: Sequence[str], values: Values, rows: int, vocabulary: Vocabulary, without: Collection[str] = ()
) -> Columns:
    """`values` are those of the first `rows`. `without` are roles that the table has been found not to have."""
    _check_names(names, options := vocabulary.options)
    columns = Columns(roles := roles_of(names, values, options, without))
    for index, (name, cells) in enumerate(zip(names, values, strict=True)):
        if vocabulary.ignores(name) or (name[0] == "#" and not options.role_of(name) and name not in options.readings):
            columns.ignored.append(index)
        elif index not in roles.values() and (use := _use_of(name, cells, cells.total() == rows, roles, options)):
            getattr(columns, use).append(index)
    columns.ignored += columns.unread
    numeric = (names[index] for index in columns.unread if _are_numbers(values[index], is_full=True))
    # Whoever asks for readings may well mean a `score` too.
    columns.unread_numbers = tuple(
        name for name in numeric if not is_bookkeeping(name) or (options.readings and is_ambiguous(name))
    )
    return columns


def _use_of(name: str, cells: Counter[str], is_full: bool, roles: Collection[str], options: ReadingOptions) -> str:
    """The list in `Columns` for a column that has none of the `roles`, or "" for one that holds no data."""
    has_numbers = bool(options.readings or options.probabilities) and _are_numbers(cells, is_full)
    role = options.role_of(name)
    if name in options.readings or (role == "proposition" and options.probabilities and has_numbers):
        return "numbers"
    use = _USES.get(role, "unread") if role else _use_by_name(name, cells, "reward" in roles)
    if use is not None:
        return use
    is_probability = options.probabilities and (plain(name) == "t" or not is_bookkeeping(name))
    if has_numbers and (options.reads(name) or is_probability):
        return "numbers"
    # A row with a slip is refused when it is read.
    return "propositions" if are_flags(cells) or ("events" not in roles and _may_be_slips(cells)) else "unread"


def _use_by_name(name: str, cells: Counter[str], has_rewards: bool) -> str | None:
    meanings = meanings_of(name)
    if "env" in meanings or ("env, unless true or false" in meanings and not are_flags(cells)):
        return "sources"
    if name.startswith("Unnamed: "):  # A data frame's index comes first.
        return "unread" if cells and name != "Unnamed: 0" else ""
    is_counter = "numbering" in meanings or name.startswith("@@")  # pm4py marks its counters so.
    is_lost_reward = not has_rewards and may_be_rewards(name, cells)
    is_vector = "events" in meanings and are_vectors(cells)
    return "unread" if is_logging_field(name) or is_action(name) or is_counter or is_lost_reward or is_vector else None


def _check_names(names: Sequence[str], options: ReadingOptions) -> None:
    if len(names) > MAX_PROPOSITIONS:
        raise InputError(f"there are more than {MAX_PROPOSITIONS:,} columns, which is the limit")
    for name, count in Counter(names).items():
        if count > 1 and not options.ignores(name):
            raise InputError(f"there are {count} columns named {quoted(name)}: keep one")
    for role, name in options.columns:
        if name in options.expected and name not in names and role != "proposition":
            raise InputError(f"there is no column {quoted(name)} to be the {role}. The columns are {listed(names)}")


def _are_numbers(cells: Counter[str], is_full: bool) -> bool:
    """A few cells may be slips, which are refused with their line. Ones among empty cells are ticks."""
    are_ticks = not is_full and are_flags(cells)
    return not are_ticks and 2 * sum(count for cell, count in cells.items() if is_number(cell)) > cells.total()


def _may_be_slips(cells: Counter[str]) -> bool:
    strays = list(islice((cell for cell in cells if flag(cell) is None), _MOST_KINDS_OF_SLIP + 1))
    if len(strays) > _MOST_KINDS_OF_SLIP or not (truths := set(map(flag, cells)) - {None}):
        return False
    is_two_valued = len(truths) == len(strays) == 1
    return is_two_valued or sum(map(cells.__getitem__, strays)) <= max(1, _LARGEST_SHARE_OF_SLIPS * cells.total())


def may_be_rewards(name: str, cells: Iterable[str]) -> bool:
    is_named_so = not meanings_of(name).isdisjoint({"payment", "cost"})
    return is_named_so and any(is_number(cell) and flag(cell) is None for cell in cells)


def refuse_lost_rewards(name: str, cells: Iterable[str]) -> None:
    if may_be_rewards(name, cells):
        raise InputError(
            f"the column {quoted(name)} may hold the rewards. If so, add --column reward={name}, with costs as "
            f"negative numbers. If not, add --ignore {name}, or for a measurement --readings {name}"
        )


def check_columns(columns: Columns, names: Sequence[str], values: Values, vocabulary: Vocabulary) -> None:
    for index in (index for index in columns.unread if not vocabulary.options.role_of(names[index])):
        if "reward" not in columns.roles:
            refuse_lost_rewards(names[index], values[index])
        if is_ambiguous(names[index]) and are_flags(values[index]):
            raise may_be_logged("column", names[index])
    for need in lacking(columns.roles, vocabulary.options):
        raise NotSteps(f"there is no {need} column: name one with --column {need}=NAME")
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
