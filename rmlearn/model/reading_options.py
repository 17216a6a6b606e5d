"""What users say about their trace files: which names to leave out, and which column is for what."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache

from rmlearn.model.errors import InputError
from rmlearn.model.traces import Label, Trace, quoted

ROLES = ("episode", "outcome", "step", "time", "event", "events", "proposition", "reward", "task", "env", "terminated",
         "success")  # fmt: skip
_ROLES_OF_MANY = ("proposition", "env")


@dataclass(frozen=True)
class ReadingOptions:
    """A machine file records `ignore` and `columns`, so that later commands read traces as `fit` did."""

    ignore: tuple[str, ...] = ()
    """Shell-style patterns for columns, keys of steps, and propositions."""
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of a role and a name."""
    expected: frozenset[str] = field(default=frozenset(), compare=False, kw_only=True)
    """The patterns and names that were given for these very files, which must therefore hold them."""

    def __post_init__(self) -> None:
        for name in (*self.ignore, *(name for _, name in self.columns)):
            if not isinstance(name, str) or not name:
                raise InputError(f"a column or a pattern to ignore needs a name, not {name!r}")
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

    @classmethod
    def given(
        cls,
        ignore: str | Iterable[str] = (),
        columns: Mapping[str, str | Iterable[str]] | Iterable[tuple[str, str]] | None = None,
    ) -> ReadingOptions:
        """As a user gives them now. Unlike recorded ones, they are reported if they match nothing."""
        items = columns.items() if isinstance(columns, Mapping) else columns or ()
        pairs = tuple(dict.fromkeys((role, name) for role, names in items for name in _several(names)))
        patterns = _several(ignore)
        return cls(patterns, pairs, expected=frozenset([*patterns, *(name for _, name in pairs)]))

    def over(self, recorded: ReadingOptions) -> ReadingOptions:
        """Both together. Where they differ about a role or a column, these win."""
        roles, names = {role for role, _ in self.columns} - {*_ROLES_OF_MANY}, {name for _, name in self.columns}
        roles |= {"event", "events"} if roles & {"event", "events"} else set()
        kept = [
            pair for pair in recorded.columns if not (pair[0] in roles or pair[1] in names or self.ignores(pair[1]))
        ]
        return replace(self, ignore=_several(recorded.ignore + self.ignore), columns=(*kept, *self.columns))

    def named(self, role: str) -> list[str]:
        return list(dict.fromkeys(name for its_role, name in self.columns if its_role == role))

    def role_of(self, name: str) -> str | None:
        return next((role for role, its_name in self.columns if its_name == name), None)

    def patterns_for(self, name: str) -> list[str]:
        """A name such as `at[1]` matches itself, though as a pattern it would not."""
        return [pattern for pattern in self.ignore if name == pattern or fnmatchcase(name, pattern)]

    def ignores(self, name: str) -> bool:
        """A name that was given a role is kept, so that `*` can stand for all the rest."""
        return bool(self.patterns_for(name)) and not self.role_of(name)

    def without_ignored(self, traces: Iterable[Trace]) -> Iterator[Trace]:
        """For traces that are in memory already.

        >>> next(ReadingOptions(("is_*",)).without_ignored([Trace([["key", "is_last"]], "goal")])).labels
        (frozenset({'key'}),)
        """

        @cache
        def kept(label: Label) -> Label:
            return frozenset(name for name in label if not self.ignores(name))

        for trace in traces:
            yield replace(trace, labels=tuple(map(kept, trace.labels))) if self.ignore else trace


def _several(names: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names)) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)


NO_OPTIONS = ReadingOptions()
