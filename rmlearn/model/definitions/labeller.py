"""From raw steps to labels. It stands in front of the learner, of all that reads traces, and of the runner."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import repeat
from typing import Any

from rmlearn.model.counters import NO_COUNTERS, Counters
from rmlearn.model.definitions import Definition, RawStep
from rmlearn.model.errors import InputError, quoted
from rmlearn.model.facts import Fact, fact_of
from rmlearn.model.library import Library
from rmlearn.model.reading_options import NO_OPTIONS, ReadingOptions
from rmlearn.model.steps import Label, Step, as_label, as_params, has_keys, is_number, number_of
from rmlearn.model.traces import Trace

_STEPS_TO_REMEMBER = 4096


class Labeller:
    """A label is a step's plain propositions, its facts that are `kept`, and the definitions that hold.

    Comparisons depend on the steps before, so only `trace` adds them. For a single step, `counters.step` does.
    """

    def __init__(
        self,
        definitions: Mapping[str, Definition],
        reading: ReadingOptions = NO_OPTIONS,
        kept: Iterable[str] = (),
        counters: Counters = NO_COUNTERS,
    ) -> None:
        self.definitions, self._reading, self.counters = definitions, reading, counters
        self.params = frozenset[str]().union(*(each.params for each in definitions.values()))
        self.readings = frozenset[str]().union(*(each.readings for each in definitions.values()))
        arities = {relation: arity for each in definitions.values() for relation, arity in each.arities.items()}
        self._facts = _FactsInUse(arities, (name for name in kept if name not in definitions))
        self._shared: dict[Label, Label] = {}
        self._index = lru_cache(1)(self._new_index)
        self._label = self._new_label if self.readings else lru_cache(_STEPS_TO_REMEMBER)(self._new_label)

    def __reduce__(self) -> tuple[type[Labeller], tuple[Any, ...]]:
        """Runners are copied and sent to other processes, which the caches would not survive."""
        return Labeller, (self.definitions, self._reading, tuple(self._facts.kept.values()), self.counters)

    @classmethod
    def of(cls, library: Library, task: str | None = None) -> Labeller:
        """With the definitions and counters of this task and its callees. With no task, those of every machine."""
        read = library.read_by(tasks := list(library.machines) if task is None else [task])
        definitions = {name: each for name, each in library.definitions.items() if name in read}
        return cls(definitions, library.reading, read, library.counters_of(tasks))

    def checked_params(self, params: Mapping[str, object] | None) -> dict[str, str]:
        """An episode's parameters as `label` takes them. All that the definitions read must be there."""
        given = as_params(params)
        if missing := self.params - given.keys():
            raise InputError(f"the parameter {quoted(min(missing))} is missing, which the machine's guards refer to")
        return given

    def label(self, step: Step, params: Mapping[str, str] | None = None) -> Label:
        """Of one step as users write it: a collection of names, or a mapping that may hold readings."""
        reading, numbers = self._reading, {}
        if (reading.readings or reading.ignore or self.readings) and has_keys(step):
            items = {name: value for name, value in step.items() if not reading.ignores(str(name))}
            numbers = {name: number_of(name, items.pop(name)) for name in self.readings if name in items}
            step = {name: value for name, value in items.items() if not (is_number(value) and reading.reads(name))}
        if reading.probabilities and has_keys(step) and any(is_number(v) and 0 < v < 1 for v in dict(step).values()):
            raise InputError("this step holds probabilities: run them with BeliefRunner or RunBelief, or round them")
        label = as_label(step)
        if not self.definitions and not reading.relational:
            return label
        self._check(numbers, params := params or {})
        facts = frozenset(filter(None, map(self._facts.__getitem__, label)))
        plain = label.difference(self._facts.all_seen) if reading.relational else label
        return self._label(plain, facts, tuple(numbers.items()), tuple(params.items()))

    def labels(self, trace: Trace) -> tuple[Label, ...]:
        """Of a trace that was read with the options that the definitions need."""
        if trace.labelled or not trace.labels or not (self.definitions or (trace.facts and self._facts.kept)):
            return trace.labels
        try:
            self._check(trace.numbers, trace.params)
            names = sorted(self.readings)
            columns = [zip(repeat(name), trace.numbers[name]) for name in names]
            numbers = zip(*columns, strict=True) if names else repeat(())
            params = repeat(tuple(trace.params.items()) if self.params else ())
            return tuple(map(self._label, trace.labels, self._facts_along(trace), numbers, params))
        except InputError as error:
            raise InputError(f"{trace.origin}: {error}" if trace.origin else str(error)) from None

    def trace(self, trace: Trace) -> Trace:
        """With its labels in place of its raw steps. Probabilities stay, as they are about the labels."""
        if not trace.labelled and (self.definitions or trace.facts or (trace.numbers and not trace.is_uncertain)):
            trace = trace.with_labels(self.labels(trace))
        return counted(trace, self.counters)

    def folded_into(self, trace: Trace) -> Trace:
        """Still raw, but with these definitions among its plain propositions, for a search for others."""
        return trace if (labels := self.labels(trace)) is trace.labels else replace(trace, labels=labels)

    def _check(self, numbers: Mapping[str, object], params: Mapping[str, str]) -> None:
        if not params.keys() >= self.params:
            self.checked_params(params)
        if missing := self.readings - numbers.keys():
            raise InputError(f"the reading {quoted(min(missing))} is missing, which the machine's guards refer to")

    def _facts_along(self, trace: Trace) -> Iterator[frozenset[Fact]]:
        last, in_use = None, frozenset[Fact]()
        for facts in trace.facts or repeat(()):
            if facts is not last:
                last, in_use = facts, frozenset(filter(None, map(self._facts.__getitem__, facts)))
            yield in_use

    def _new_index(self, facts: frozenset[Fact]) -> tuple[dict[str, set[tuple[str, ...]]], list[str]]:
        index: dict[str, set[tuple[str, ...]]] = {relation: set() for relation in self._facts.arities}
        for relation, objects in facts:
            index.setdefault(relation, set()).add(objects)
        return index, [name for fact, name in self._facts.kept.items() if fact in facts]

    def _new_label(
        self,
        plain: Label,
        facts: frozenset[Fact],
        numbers: tuple[tuple[str, float], ...],
        params: tuple[tuple[str, str], ...],
    ) -> Label:
        index, kept = self._index(facts)
        step = RawStep(plain, index, dict(numbers), dict(params))
        true = [name for name, definition in self.definitions.items() if definition.holds(step)]
        label = plain.difference(self.definitions).union(true, kept)
        return self._shared.setdefault(label, label)


def counted(trace: Trace, counters: Counters) -> Trace:
    """With the comparisons that hold on each step, in place of any that its labels had."""
    if not counters:
        return trace
    copied = Trace.__new__(Trace)
    vars(copied).update(vars(trace), labels=counters.labels(trace.labels))
    return copied


def definitions_of(libraries: Iterable[Library]) -> dict[str, Definition]:
    """A definition's name is its text, so no two libraries disagree about one."""
    return {name: each for library in libraries for name, each in library.definitions.items()}


def evaluable(definitions: Mapping[str, Definition], trace: Trace) -> dict[str, Definition]:
    """Those whose parameters and readings a trace has. Each task may have its own."""
    return {
        name: each
        for name, each in definitions.items()
        if trace.params.keys() >= each.params and trace.numbers.keys() >= each.readings
    }


def labels_for(libraries: Sequence[Library], traces: Iterable[Trace]) -> Iterator[Label]:
    """Each step's label for all these machines at once. A trace of one of their tasks must have what that needs."""
    definitions = definitions_of(libraries)
    tested = [name for library in libraries for name in library.read_by(library.machines)]
    labeller_of = cache(lambda names: Labeller({name: definitions[name] for name in names}, kept=tested))

    @cache
    def needed_by(task: str | None) -> set[str]:
        tasks = ((library, task if task in library.machines else library.default_task) for library in libraries)
        return {name for library, own in tasks if own for name in library.read_by([own]) if name in definitions}

    for trace in traces:
        yield from labeller_of(frozenset(needed_by(trace.task)).union(evaluable(definitions, trace))).labels(trace)


class _FactsInUse(dict[str, Fact | None]):
    """The fact that each name spells, or None if neither a definition nor a guard reads it."""

    def __init__(self, arities: Mapping[str, int], kept: Iterable[str]) -> None:
        self.arities = arities
        self.kept = {fact: name for name in sorted(kept) if (fact := fact_of(name))}
        self.all_seen: set[str] = set()

    def __missing__(self, name: str) -> Fact | None:
        if fact := fact_of(name):
            self.all_seen.add(name)
            if (arity := self.arities.get(fact.relation, len(fact.objects))) != len(fact.objects):
                raise InputError(
                    f"the relation {quoted(fact.relation)} has two arities: {quoted(name)} here, but {arity} in the "
                    "machine's guards"
                )
        return self.setdefault(name, fact if fact and (fact.relation in self.arities or fact in self.kept) else None)
