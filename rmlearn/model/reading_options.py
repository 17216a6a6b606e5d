"""What users say about their trace files: which names to leave out, and what the others stand for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from rmlearn.model.errors import InputError, quoted
from rmlearn.model.logging_fields import is_bookkeeping

ROLES = ("episode", "outcome", "step", "time", "event", "events", "proposition", "reward", "task", "env", "terminated",
         "success", "truncated", "done", "fatal", "first", "reset", "mask", "padding", "lifecycle",
         "param")  # fmt: skip
_ROLES_OF_MANY = ("proposition", "env", "param", "fatal")


@dataclass(frozen=True)
class ReadingOptions:
    """A machine file records them, so that later commands read traces as `fit` did."""

    ignore: tuple[str, ...] = ()
    """Shell-style patterns for columns, keys of steps, and propositions."""
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of a role and a name."""
    relational: bool = False
    """A name such as `on(a,b)` is a relation between objects."""
    readings: tuple[str, ...] = ()
    """Shell-style patterns for the keys and columns whose numbers are measurements."""
    probabilities: bool = False
    """Each number in a step is the probability that its proposition holds."""
    tested: frozenset[str] = field(default=frozenset(), kw_only=True, repr=False)
    """What a library's guards take for true or false, which is then no reading. `on(` stands for a whole relation."""
    expected: frozenset[str] = field(default=frozenset(), compare=False, kw_only=True)
    """The patterns and names that were given for these very files, which must therefore hold them."""

    def __post_init__(self) -> None:
        for name in (*self.ignore, *self.readings, *(name for _, name in self.columns)):
            if not isinstance(name, str) or not name:
                raise InputError(f"a column or a pattern needs a name, not {name!r}")
        roles: dict[str, str] = {}
        for role, name in self.columns:
            if role not in ROLES:
                raise InputError(f"the role {quoted(str(role))} is none of {', '.join(ROLES)}")
            if roles.setdefault(name, role) != role:
                raise InputError(f"the column {quoted(name)} cannot be both the {roles[name]} and the {role}")
            if role not in _ROLES_OF_MANY and len(self.named(role)) > 1:
                raise InputError(
                    f"only one column can be the {role}, not {' and '.join(map(quoted, self.named(role)))}"
                )
        if self.named("event") and self.named("events"):
            raise InputError("only one column can name the events: give it the role event or events, not both")
        if self.probabilities and (self.readings or self.relational):
            other = "--readings" if self.readings else "--relational"
            raise InputError(f"--probabilities does not work with {other}: definitions are evaluated on certain steps")
        for name in set(self.readings) & {*self.ignore, *roles}:
            other = f"--column {roles[name]}={name}" if name in roles else f"--ignore {name}"
            raise InputError(f"--readings {name} does not work with {other}: give one of them")

    @classmethod
    def given(
        cls,
        ignore: str | Iterable[str] = (),
        columns: Mapping[str, str | Iterable[str]] | Iterable[tuple[str, str]] | None = None,
        relational: bool = False,
        readings: str | Iterable[str] = (),
        probabilities: bool = False,
    ) -> ReadingOptions:
        """As a user gives them now. Unlike recorded ones, they are reported if they match nothing."""
        items = columns.items() if isinstance(columns, Mapping) else columns or ()
        pairs = tuple(dict.fromkeys((role, name) for role, names in items for name in _several(names)))
        ignore, readings = _several(ignore), _several(readings)
        expected = frozenset([*ignore, *readings, *(name for _, name in pairs)])
        return cls(ignore, pairs, bool(relational), readings, bool(probabilities), expected=expected)

    def over(self, recorded: ReadingOptions) -> ReadingOptions:
        """Both together. Where they differ about a role or a column, these win."""
        roles, names = {role for role, _ in self.columns} - {*_ROLES_OF_MANY}, {name for _, name in self.columns}
        roles |= {"event", "events"} if roles & {"event", "events"} else set()
        kept = [
            (role, name)
            for role, name in recorded.columns
            if not (role in roles or name in names or name in self.readings or self.ignores(name))
        ]
        columns = (*kept, *self.columns)
        if set(columns) == set(recorded.columns):
            columns = recorded.columns
        return replace(
            self,
            ignore=_several([*(each for each in recorded.ignore if each not in self.readings), *self.ignore]),
            columns=columns,
            relational=self.relational or recorded.relational,
            readings=_several([*(r for r in recorded.readings if r not in {*names, *self.ignore}), *self.readings]),
            probabilities=self.probabilities or recorded.probabilities,
            tested=self.tested | recorded.tested,
        )

    def named(self, role: str) -> list[str]:
        return list(dict.fromkeys(name for its_role, name in self.columns if its_role == role))

    def role_of(self, name: str) -> str | None:
        return next((role for role, its_name in self.columns if its_name == name), None)

    def patterns_for(self, name: str) -> list[str]:
        """A name such as `at[1]` matches itself, though as a pattern it would not."""
        return [pattern for pattern in self.ignore if name == pattern or fnmatchcase(name, pattern)]

    def ignores(self, name: str) -> bool:
        """A name that was given a role or as a reading is kept, so that `*` can stand for all the rest."""
        return bool(self.ignore and self.patterns_for(name)) and not self.role_of(name) and name not in self.readings

    def reads(self, name: str) -> bool:
        """Whether numbers under this name are readings. A pattern passes over bookkeeping, roles and what is tested."""
        if name in self.readings:
            return not self.role_of(name)
        relation, bracket, _ = name.partition("(")
        if name in self.tested or relation.strip() + bracket in self.tested:
            return False
        matches = any(fnmatchcase(name, pattern) for pattern in self.readings)
        return matches and not (self.role_of(name) or self.ignores(name) or is_bookkeeping(name))


def _several(names: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names)) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)


NO_OPTIONS = ReadingOptions()
