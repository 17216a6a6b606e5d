"""A proposition about objects, such as `open($first)` or `some X: at(X) & dest(X)`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from operator import itemgetter
from typing import Any, ClassVar, Literal, NamedTuple, Self

from rmlearn.model.definitions import RawStep
from rmlearn.model.errors import InputError, quoted

MAX_ATOMS, MAX_ARITY = 8, 16
MAX_JOINS = 3
"""So many atoms may bring in new variables. Each can multiply the bindings by the number of a step's facts."""

_BARE = r"\w[\w./+-]*"
WORD = rf'(?:{_BARE}|"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{{4}})+")'
_ARGUMENT = rf"\$?{WORD}"
_QUANTIFIER = re.compile(rf"\s*some((?:\s+{_BARE})+)\s*:")
_ATOM = re.compile(rf"\s*(!?)\s*({WORD})\(\s*({_ARGUMENT}(?:\s*,\s*{_ARGUMENT})*)\s*\)\s*(&|\Z)")


class Argument(NamedTuple):
    role: Literal["variable", "parameter", "constant"]
    name: str


class Atom(NamedTuple):
    relation: str
    arguments: tuple[Argument, ...]
    negated: bool = False

    @property
    def variables(self) -> tuple[Argument, ...]:
        return tuple(dict.fromkeys(each for each in self.arguments if each.role == "variable"))


@dataclass(frozen=True)
class Conjunction:
    """It holds on a step if its variables can stand for objects, not necessarily different, that make every atom true.

    >>> untidy = Conjunction.parse("some X Y: wanted(X, Y) & !on(X, Y)")
    >>> untidy.name
    'some X Y: wanted(X,Y) & !on(X,Y)'
    >>> untidy.holds(RawStep(frozenset(), {"on": {("a", "b")}, "wanted": {("a", "c")}}, {}, {}))
    True
    """

    kind: ClassVar[str] = "relational"
    atoms: tuple[Atom, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.atoms) <= MAX_ATOMS or any(len(atom.arguments) > MAX_ARITY for atom in self.atoms):
            raise InputError(f"a definition has 1 to {MAX_ATOMS} atoms, each of at most {MAX_ARITY} objects")
        if any(len(atom.arguments) != self.arities[atom.relation] for atom in self.atoms):
            raise InputError(f"a relation has two arities in {quoted(self.name)}")
        bound: set[Argument] = set()
        joins = 0
        for atom in _positive_first(self.atoms):
            if not bound.issuperset(atom.variables):
                if atom.negated:
                    raise InputError(f"in {quoted(self.name)}, each variable must occur in an atom that is not negated")
                bound.update(atom.variables)
                joins += 1
        if joins > MAX_JOINS:
            raise InputError(f"more than {MAX_JOINS} atoms bring in new variables in {quoted(self.name)}")

    def __reduce__(self) -> tuple[type[Conjunction], tuple[Any, ...]]:
        return Conjunction, (self.atoms,)

    @classmethod
    def parse(cls, text: str) -> Self:
        """A name is a variable only if `some` declares it. Names in double quotes are read as in JSON."""
        quantifier = _QUANTIFIER.match(text)
        declared, position = (quantifier[1].split(), quantifier.end()) if quantifier else ([], 0)
        atoms: list[Atom] = []
        while len(atoms) <= MAX_ATOMS:
            if (match := _ATOM.match(text, position)) is None:
                raise InputError(f"a definition is written like 'some X: at(X) & !locked(X,$key)', not {quoted(text)}")
            arguments = tuple(_argument(word, declared) for word in re.findall(_ARGUMENT, match[3]))
            atoms.append(Atom(unquoted(match[2]), arguments, bool(match[1])))
            if not match[4]:
                break
            position = match.end()
        return cls(tuple(atoms))

    @classmethod
    def of(cls, atoms: Sequence[Atom]) -> Self:
        """With its variables renamed to the usual ones."""
        return cls(_with_usual_variables(atoms))

    @cached_property
    def name(self) -> str:
        def text(atom: Atom) -> str:
            return f"{'!' * atom.negated}{as_word(atom.relation)}({','.join(map(word, atom.arguments))})"

        def word(argument: Argument) -> str:
            role, name = argument
            return (
                f'"{name}"' if role == "constant" and name in variables else "$" * (role == "parameter") + as_word(name)
            )

        variables = [name for role, name in self._arguments if role == "variable"]
        return f"some {' '.join(variables)}: " * bool(variables) + " & ".join(map(text, self.atoms))

    @cached_property
    def arities(self) -> Mapping[str, int]:
        return {atom.relation: len(atom.arguments) for atom in self.atoms}

    @property
    def readings(self) -> frozenset[str]:
        return frozenset()

    @cached_property
    def params(self) -> frozenset[str]:
        return frozenset(name for role, name in self._arguments if role == "parameter")

    def holds(self, step: RawStep) -> bool:
        """The join starts from the relation with the fewest facts, which on most steps has none."""
        facts = step.facts
        _, joins = min(self._plans.items(), key=lambda plan: len(facts.get(plan[0], ())))
        given = tuple([step.params[name] if role == "parameter" else name for role, name in self._given])
        rows: Iterator[_Row] = iter([given])
        for join in joins:
            rows = join.extended(rows, facts.get(join.atom.relation, frozenset()))
            if (first := next(rows, None)) is None:
                return False
            rows = chain([first], rows)
        return True

    def python(self) -> str:
        """
        >>> print(Conjunction.parse("some X: at(X) & !near(X,$home)").python())
        any((x0, params['home'],) not in facts.get('near', ()) for (x0,) in facts.get('at', ()))
        """
        code = {each: f"params[{each.name!r}]" if each.role == "parameter" else repr(each.name) for each in self._given}
        names, loops, tests = (f"x{number}" for number in count()), "", list[str]()
        for atom in _positive_first(self.atoms):
            facts = f"facts.get({atom.relation!r}, ())"
            if all(each in code for each in atom.arguments):
                objects = ", ".join(code[each] for each in atom.arguments)
                tests.append(f"({objects},) {'not in' if atom.negated else 'in'} {facts}")
                continue
            own = [(each, next(names)) for each in atom.arguments]
            tests += [f"{name} == {code[each]}" for each, name in own if code.setdefault(each, name) != name]
            loops += f" for ({', '.join(name for _, name in own)},) in {facts}"
        test = " and ".join(tests) or "True"
        return f"any({test}{loops})" if loops else f"({test})"

    def to_document(self) -> dict[str, Any]:
        """Its name says all."""
        return {}

    @classmethod
    def from_document(cls, name: str, document: Mapping[str, Any]) -> Self:
        if document:
            raise InputError(f"a relational definition has no key {quoted(min(document))}: its name says all")
        if (conjunction := cls.parse(name)).name != name:
            raise InputError(f"write the definition {quoted(name)} as {conjunction.name!r}")
        return conjunction

    @cached_property
    def _arguments(self) -> tuple[Argument, ...]:
        return tuple(dict.fromkeys(each for atom in self.atoms for each in atom.arguments))

    @cached_property
    def _given(self) -> list[Argument]:
        return [each for each in self._arguments if each.role != "variable"]

    @cached_property
    def _plans(self) -> dict[str, list[_Join]]:
        """For each relation that a join can start from, the steps of that join."""
        starts = [atom for atom in self.atoms if not atom.negated] or self.atoms
        return {first.relation: list(self._plan(first)) for first in starts}

    def _plan(self, atom: Atom) -> Iterator[_Join]:
        """Atoms that only test go as early as they can, and then those that share a variable with what is bound."""
        columns, rest = list(self._given), list(self.atoms)
        while True:
            yield (join := _Join(atom, columns))
            columns += () if join.only_tests else atom.arguments
            rest.remove(atom)
            if not rest:
                return
            tests = (each for each in rest if set(each.variables) <= set(columns))
            positive = (each for each in rest if not each.negated)
            atom = next(chain(tests, sorted(positive, key=lambda each: set(each.variables).isdisjoint(columns))))


_Row = tuple[str, ...]


class _Join:
    """One atom's part in a join. A row has an object for each of the `columns`."""

    def __init__(self, atom: Atom, columns: Sequence[Argument]) -> None:
        known = [place for place, each in enumerate(atom.arguments) if each in columns]
        self.atom, self.only_tests = atom, len(known) == len(atom.arguments)
        self._in_row, self._in_fact = _picker([columns.index(atom.arguments[p]) for p in known]), _picker(known)
        firsts = [atom.arguments.index(each) for each in atom.arguments]
        self._with_repeats_equal = _picker(firsts) if len(set(firsts)) < len(firsts) else None

    def extended(self, rows: Iterator[_Row], facts: Set[_Row]) -> Iterator[_Row]:
        """One at a time, since all of them can be the product of the relations' sizes, and the first is enough."""
        in_row, in_fact = self._in_row, self._in_fact
        if self.only_tests:
            return (row for row in rows if (in_row(row) in facts) != self.atom.negated)
        index: dict[_Row, list[_Row]] = {}
        for objects in facts:
            if self._with_repeats_equal is None or self._with_repeats_equal(objects) == objects:
                index.setdefault(in_fact(objects), []).append(objects)
        return (row + objects for row in rows for objects in index.get(in_row(row), ()))


def _picker(places: Sequence[int]) -> Callable[[_Row], _Row]:
    """It gives a tuple however few the places are."""
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def _positive_first(atoms: Sequence[Atom]) -> list[Atom]:
    return sorted(atoms, key=lambda atom: atom.negated)


def _with_usual_variables(atoms: Sequence[Atom]) -> tuple[Atom, ...]:
    """X, Y and Z in the order in which they appear, passing over any that is the name of a constant."""
    constants = {name for atom in atoms for role, name in atom.arguments if role == "constant"}
    free = (name for name in chain("XYZ", (f"X{number}" for number in count(1))) if name not in constants)
    variables = dict.fromkeys(each for atom in atoms for each in atom.variables)
    new = {each: Argument("variable", name) for each, name in zip(variables, free, strict=False)}
    return tuple(atom._replace(arguments=tuple(new.get(each, each) for each in atom.arguments)) for atom in atoms)


def _argument(word: str, declared: Sequence[str]) -> Argument:
    if word.startswith("$"):
        return Argument("parameter", unquoted(word[1:]))
    return Argument("variable", word) if word in declared else Argument("constant", unquoted(word))


def as_word(name: str) -> str:
    return name if re.fullmatch(_BARE, name) else json.dumps(name, ensure_ascii=not name.isprintable())


def unquoted(word: str) -> str:
    return str(json.loads(word)) if word.startswith('"') else word
